//! The legality checker. It sees only the machine and the finished program, so it is an independent judge of any
//! scheduler, and it takes time in proportion to the program.
//!
//! A *fatal* problem means that the program cannot be loaded. The others are what OpenASIP lets pass in silence, or
//! would only meet while running. They are warnings for a program written by hand, and bugs in a compiled one.
//!
//! A program can be legal and still not run: its operations may lack behaviour, or it may be for other timing.

mod assign;
mod instruction;
mod sequence;
mod timing;

use std::fmt;

use rustc_hash::FxHashMap;
use tram_adf::{Machine, OperationId, UnitId};
use tram_osal::Opset;
use tram_support::Diagnostic;

pub use assign::{Assignment, MoveSockets, assign};

use crate::{Behaviour, Move, Program, Unusable};

/// The remedy for a compiled program that does not suit its machine.
const RECOMPILE: &str = "compile the program again with `tram cc`, for this machine and any --memory";

/// The remedy for a fault in a compiled program, which may also have been edited.
pub(crate) fn or_recompile(remedy: Option<&str>) -> String {
    let otherwise = remedy.map_or(String::new(), |remedy| format!("; otherwise: {remedy}"));
    format!("if the machine has changed, {RECOMPILE}{otherwise}")
}

/// If more of a compiled program's instructions than this do not suit the machine, no edit by hand is to blame. Only
/// the first is then shown, after [`OTHER_MACHINE`].
pub(crate) const MOST_SLIPS: usize = 5;
pub(crate) const OTHER_MACHINE: &str = "the program was compiled for another machine";

/// Of more changes to a machine than this, only the number is given.
const MOST_CHANGES: usize = 20;

/// The checker stops after this many fatal problems: a program for another machine has one in every instruction.
const MOST_FATAL: usize = 100;

/// One way in which a program is illegal or doubtful.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The instruction, unless the problem concerns data or the whole program.
    pub address: Option<u32>,
    /// Whether the program cannot run at all.
    pub fatal: bool,
    /// A stable name for this kind of problem, such as `move-unconnected`.
    pub code: &'static str,
    /// The cause.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

const UNUSABLE_OPERATION: &str = "operation-unusable";

impl Problem {
    /// Whether the fault lies with an operation's definition, and not with the moves.
    pub fn is_about_definition(&self) -> bool {
        self.code == UNUSABLE_OPERATION
    }

    fn fatal(code: &'static str, message: String, remedy: &str) -> Self {
        Self { address: None, fatal: true, code, message, remedy: remedy.into() }
    }

    fn doubt(code: &'static str, message: String, remedy: &str) -> Self {
        Self { address: None, fatal: false, code, message, remedy: remedy.into() }
    }

    fn at(self, address: usize) -> Self {
        Self { address: Some(address as u32), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address {
            Some(address) => write!(f, "instruction {address}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Problem {}

impl From<Problem> for Diagnostic {
    fn from(problem: Problem) -> Self {
        let new = if problem.fatal { Diagnostic::error } else { Diagnostic::warning };
        new(problem.code, problem.to_string()).with_remedy(problem.remedy)
    }
}

/// Everything that is illegal or doubtful in the program on this machine, in order of address. Its operations need no
/// behaviour for this.
pub fn check(program: &Program, machine: &Machine, opset: &Opset) -> Vec<Problem> {
    check_legality(program, machine, &Behaviours::bind(program, machine, opset))
}

/// What [`check`] finds, and all else that keeps the program from running as it was meant to.
pub fn check_to_run(program: &Program, machine: &Machine, opset: &Opset) -> Vec<Problem> {
    // Whatever else is wrong then follows from this.
    if let Some(problem) = check_record(program, machine, opset) {
        return vec![problem];
    }
    let behaviours = Behaviours::bind(program, machine, opset);
    let mut problems = check_legality(program, machine, &behaviours);
    problems.extend(behaviours.missing.iter().cloned());
    if program.record.is_none() {
        problems.extend(timing::check(program, machine, &behaviours));
    }
    problems.sort_by_key(|problem| problem.address);
    problems
}

pub(crate) fn check_record(program: &Program, machine: &Machine, opset: &Opset) -> Option<Problem> {
    let mut changes = program.record.as_ref()?.changes(program, machine, opset);
    if changes.len() > MOST_CHANGES {
        let rest = changes.split_off(MOST_CHANGES);
        changes.push(format!("and {} more", rest.len()));
    }
    let message = match &changes[..] {
        [] => return None,
        [change] => format!("the program was compiled for another machine: {change}"),
        _ => format!("the program was compiled for another machine:\n{}", changes.join("\n")),
    };
    Some(Problem::fatal("program-stale", message, RECOMPILE))
}

fn check_legality(program: &Program, machine: &Machine, behaviours: &Behaviours) -> Vec<Problem> {
    let mut problems = behaviours.unusable.clone();
    if program.instructions.is_empty() {
        let message = "the program has no instructions".into();
        problems.push(Problem::fatal("program-empty", message, "add a `CODE` section"));
    }
    check_data(program, machine, &mut problems);
    let mut fatal = 0;
    for (address, instruction) in program.instructions.iter().enumerate() {
        for problem in instruction::check(instruction, machine, behaviours) {
            fatal += usize::from(problem.fatal);
            problems.push(problem.at(address));
        }
        if fatal >= MOST_FATAL {
            break;
        }
    }
    sequence::check(program, machine, behaviours, &mut problems);
    problems.sort_by_key(|problem| problem.address);
    problems
}

/// The operations that a program uses. One that cannot be bound is reported at its first use.
#[derive(Default)]
struct Behaviours {
    bound: FxHashMap<(UnitId, OperationId), Option<Behaviour>>,
    /// About those that make the program illegal.
    unusable: Vec<Problem>,
    /// About those that only lack behaviour.
    missing: Vec<Problem>,
}

impl Behaviours {
    fn bind(program: &Program, machine: &Machine, opset: &Opset) -> Self {
        let mut behaviours = Self::default();
        for (address, instruction) in program.instructions.iter().enumerate() {
            for (unit, operation) in instruction.moves.iter().filter_map(Move::trigger) {
                if !behaviours.bound.contains_key(&(unit, operation)) {
                    let bound = Behaviour::new(machine, opset, unit, operation);
                    let bound = bound.map_err(|cause| behaviours.report(cause, address)).ok();
                    behaviours.bound.insert((unit, operation), bound);
                }
            }
        }
        behaviours
    }

    fn report(&mut self, cause: Unusable, address: usize) {
        let remedy = match cause {
            Unusable::Undefined(_) => "name the operation's `.opp` file with --opset",
            Unusable::Misfit(_) => "correct its unit in the machine",
            Unusable::NoBehaviour(name, error) => {
                let Diagnostic { message, labels, remedy, .. } = error.into();
                let place = labels.first().map_or(String::new(), |label| format!("{}: ", label.span));
                let message = format!("{name} cannot run: {place}{message}");
                let remedy = remedy.as_deref().unwrap_or("`tram op check` says more");
                return self.missing.push(Problem::fatal(UNUSABLE_OPERATION, message, remedy).at(address));
            }
        };
        self.unusable.push(Problem::fatal(UNUSABLE_OPERATION, cause.to_string(), remedy).at(address));
    }

    fn of(&self, transport: &Move) -> Option<&Behaviour> {
        self.bound.get(&transport.trigger()?)?.as_ref()
    }
}

fn check_data(program: &Program, machine: &Machine, problems: &mut Vec<Problem>) {
    let mut blocks: Vec<_> = program.data.iter().filter(|block| block.size > 0).collect();
    blocks.sort_by_key(|block| (block.space, block.address));
    for blocks in blocks.chunk_by(|a, b| a.space == b.space) {
        let space = &machine.spaces[blocks[0].space];
        let mut free = 0;
        for block in blocks {
            let last = block.address.saturating_add(block.size - 1);
            let (cause, remedy) = if Some(block.space) == machine.instruction_space() {
                ("lies in the instruction space".into(), "put it into a data space")
            } else if block.address < space.min_address || last > space.max_address {
                let cause = format!("lies outside its addresses, {} to {}", space.min_address, space.max_address);
                (cause, "move the data, or enlarge the address space")
            } else if block.address < free {
                ("overlaps other data".into(), "move one of the two")
            } else if block.contents.len() as u64 > block.size {
                ("has more contents than room".into(), "reserve more")
            } else {
                free = last.saturating_add(1);
                continue;
            };
            let message = format!("data at {} to {last} of `{}` {cause}", block.address, space.name);
            problems.push(Problem::fatal("data-misplaced", message, remedy));
            break;
        }
    }
}
