//! What programs leave unsaid: an instruction's template, and the socket at each end of each move.
//!
//! Choosing sockets is a matching in which some moves may share one. Moves that compete for no socket are searched
//! apart, the most constrained first, so the first guess is nearly always right.

use tram_adf::{Direction, Endpoint, Extension, Machine, SocketId, Template, TemplateId};

use super::Problem;
use crate::{Instruction, Move, Source};

/// The search for one group of moves gives up after this many guesses, which only hopeless cases reach.
const MOST_GUESSES: u32 = 10_000;

/// The hardware that carries out one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// Its template; none on a machine that declares none.
    pub template: Option<TemplateId>,
    /// The sockets of each move, in the order of [`Instruction::moves`]. A register's socket tells its port.
    pub sockets: Vec<MoveSockets>,
}

/// The two ends of one move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MoveSockets {
    /// The socket that drives the bus; none for a short immediate.
    pub source: Option<SocketId>,
    /// The socket that reads it.
    pub destination: SocketId,
}

/// Chooses the instruction's template and sockets. The problem is not fatal if the only obstacle is a socket that
/// different units or files share, because simulation ignores that; hardware cannot.
pub fn assign(instruction: &Instruction, machine: &Machine) -> Result<Assignment, Problem> {
    let template = choose_template(instruction, machine)?;
    let mut sources = choose_sockets(&instruction.moves, Direction::Output, machine);
    let destinations = choose_sockets(&instruction.moves, Direction::Input, machine);
    if let Err(problem) = &destinations
        && (problem.fatal || sources.is_ok())
    {
        sources = Err(problem.clone());
    }
    let ends = sources?.into_iter().zip(destinations?.into_iter().flatten());
    Ok(Assignment {
        template,
        sockets: ends.map(|(source, destination)| MoveSockets { source, destination }).collect(),
    })
}

fn choose_template(instruction: &Instruction, machine: &Machine) -> Result<Option<TemplateId>, Problem> {
    let longs = &instruction.long_immediates;
    if longs.is_empty() && machine.templates.is_empty() {
        return Ok(None);
    }
    let mut units: Vec<_> = longs.iter().map(|long| long.unit).collect();
    units.sort_unstable();
    let loads_them = |template: &Template| template.destinations() == units;
    let holds_them = |template: &Template| {
        longs.iter().all(|long| {
            let unit = &machine.files[long.unit];
            long.value.fits(template.width(long.unit), unit.immediate.unwrap_or(Extension::Zero), unit.width)
        })
    };
    let is_free = |template: &Template| !instruction.moves.iter().any(|transport| template.occupies(transport.bus));
    if let Some(id) = machine.templates.position(|t| loads_them(t) && holds_them(t) && is_free(t)) {
        return Ok(Some(id));
    }
    let names: Vec<_> = units.iter().map(|&unit| format!("`{}`", machine.files[unit].name)).collect();
    let names = names.join(" and ");
    let (message, remedy) = if longs.is_empty() {
        ("the machine has no template without long immediates".into(), "add a template with no slots")
    } else if !machine.templates.iter().any(loads_them) {
        (format!("no template loads exactly {names}"), "load the immediates in separate instructions")
    } else if !machine.templates.iter().any(|template| loads_them(template) && holds_them(template)) {
        (
            format!("no template for {names} is wide enough"),
            "build the constant from smaller ones, or widen the template",
        )
    } else {
        (format!("the template for {names} needs a bus that carries a move"), "leave the template's buses empty")
    };
    Err(Problem::fatal("template-missing", message, remedy))
}

/// One end of a move, looking for a socket.
struct Claim<'a> {
    index: usize,
    transport: &'a Move,
    endpoint: Endpoint,
    candidates: Vec<SocketId>,
}

/// The socket of each move at one of its ends.
fn choose_sockets(moves: &[Move], direction: Direction, machine: &Machine) -> Result<Vec<Option<SocketId>>, Problem> {
    let claims: Vec<Claim> = (moves.iter().enumerate())
        .filter_map(|(index, transport)| {
            let endpoint = match (direction, transport.source) {
                (Direction::Input, _) => transport.destination,
                (Direction::Output, Source::Endpoint(source)) => source,
                (Direction::Output, Source::Immediate(_)) => return None,
            };
            let reachable = |&socket: &SocketId| machine.sockets[socket].touches(transport.bus);
            let candidates = machine.sockets_of(endpoint, direction).filter(reachable).collect();
            Some(Claim { index, transport, endpoint, candidates })
        })
        .collect();

    let mut sockets = vec![None; moves.len()];
    let mut unplaced: Vec<&Claim> = claims.iter().collect();
    let mut contested = None;
    while let Some(first) = unplaced.pop() {
        let mut group = vec![first];
        let mut next = 0;
        while let Some(&member) = group.get(next) {
            let competes =
                |other: &mut &Claim| other.candidates.iter().any(|socket| member.candidates.contains(socket));
            group.extend(unplaced.extract_if(.., competes));
            next += 1;
        }
        match Search::run(&group, direction) {
            Some(chosen) => group.iter().zip(chosen).for_each(|(claim, socket)| sockets[claim.index] = socket),
            None => {
                let problem = explain(&group, direction, machine);
                if problem.fatal {
                    return Err(problem);
                }
                contested = Some(problem);
            }
        }
    }
    contested.map_or(Ok(sockets), Err)
}

/// Why the claims cannot all be served: a register file has too few ports, or else different parts share a socket.
fn explain(group: &[&Claim], direction: Direction, machine: &Machine) -> Problem {
    let verb = if direction == Direction::Input { "write" } else { "read" };
    for claim in group {
        if claim.candidates.is_empty() {
            let bus = &machine.buses[claim.transport.bus].name;
            let message = format!("bus `{bus}` cannot {verb} `{}`", machine.endpoint_name(claim.endpoint));
            return Problem::fatal("move-unconnected", message, "use another bus");
        }
        let Endpoint::Register(file, _) = claim.endpoint else { continue };
        let of_file = |other: &&Claim| matches!(other.endpoint, Endpoint::Register(other, _) if other == file);
        let rivals: Vec<&Claim> = group.iter().copied().filter(of_file).collect();
        if rivals[0].index == claim.index && Search::run(&rivals, direction).is_none() {
            let name = &machine.files[file].name;
            let message = format!("`{name}` has too few {verb} ports on these buses for {} moves", rivals.len());
            return Problem::fatal("register-ports", message, "put one of the moves into another instruction");
        }
    }
    let names: Vec<_> = group.iter().map(|claim| format!("`{}`", machine.endpoint_name(claim.endpoint))).collect();
    let socket = &machine.sockets[group[0].candidates[0]].name;
    let message = format!("the moves that {verb} {} compete for socket `{socket}`", names.join(" and "));
    Problem::doubt("socket-shared", message, "put one of the moves into another instruction")
}

struct Search<'a> {
    claims: &'a [&'a Claim<'a>],
    direction: Direction,
    chosen: Vec<Option<SocketId>>,
    guesses: u32,
}

impl<'a> Search<'a> {
    fn run(claims: &'a [&'a Claim<'a>], direction: Direction) -> Option<Vec<Option<SocketId>>> {
        let mut search = Self { claims, direction, chosen: vec![None; claims.len()], guesses: 0 };
        search.complete().then_some(search.chosen)
    }

    fn users(&self, socket: SocketId) -> impl Iterator<Item = &Claim<'a>> {
        self.claims
            .iter()
            .zip(&self.chosen)
            .filter(move |(_, chosen)| **chosen == Some(socket))
            .map(|(claim, _)| *claim)
    }

    fn options(&self, claim: &Claim) -> impl Iterator<Item = SocketId> {
        let can_share = move |user: &Claim| {
            user.transport.excludes(claim.transport)
                || (self.direction == Direction::Output && user.endpoint == claim.endpoint)
        };
        claim.candidates.iter().copied().filter(move |&socket| self.users(socket).all(can_share))
    }

    /// Whether the two sockets are unused and wanted by the same claims, so that trying one is trying both.
    fn alike(&self, a: SocketId, b: SocketId) -> bool {
        self.users(a).chain(self.users(b)).next().is_none()
            && self.claims.iter().all(|claim| claim.candidates.contains(&a) == claim.candidates.contains(&b))
    }

    fn complete(&mut self) -> bool {
        let open = (0..self.claims.len()).filter(|&index| self.chosen[index].is_none());
        let Some(next) = open.min_by_key(|&index| self.options(self.claims[index]).count()) else { return true };
        let mut options: Vec<SocketId> = self.options(self.claims[next]).collect();
        options.sort_by_key(|&socket| self.users(socket).next().is_none());
        for (tried, &socket) in options.iter().enumerate() {
            if self.guesses >= MOST_GUESSES || options[..tried].iter().any(|&other| self.alike(socket, other)) {
                continue;
            }
            self.guesses += 1;
            self.chosen[next] = Some(socket);
            if self.complete() {
                return true;
            }
            self.chosen[next] = None;
        }
        false
    }
}
