//! Writes the LLVM instructions for the choices of one web, and adds up what they cost.
//!
//! The old instructions stay, and LLVM removes those that are dead. So whatever is left to LLVM finds its operands as
//! before; where one of those has registers now, its line is replaced by one that gathers it from them. The code for
//! an instruction follows its line, and that for a derived node stands with the instruction that needs it.

mod builder;
mod memory;
mod totals;

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_osal::{BinaryOp, signed};

use crate::catalogue::{Argument, Call, Layout, Slot};
use crate::cover::{Application, Arrangement, Choice, Cover, Goal, Operand, Sums};
use crate::graph::{Id, Kind, Root, RootKind};
use crate::lane::LaneOp;
use crate::llvm::{Edits, Function, Position, Type};
use crate::read::Web;
use crate::tuning::LANE_MOVE;

/// The names of a value's registers, that of its first lanes first.
type Registers = Rc<[String]>;

/// One way to compute a web.
#[derive(Default)]
pub struct Code {
    pub edits: Edits,
    pub cost: f32,
    /// The operations that it uses, by their places in the catalogue.
    pub operations: BTreeSet<usize>,
    /// The instructions that it leaves to LLVM.
    pub fallbacks: Vec<Id>,
    /// Whether an access is not aligned as the machine needs.
    pub is_unaligned: bool,
}

/// Where code goes, and how often it will run once LLVM has hoisted it.
#[derive(Clone, Copy)]
struct Site {
    at: Position,
    weight: f32,
}

struct Emitter<'e, 'a, 'm, 'o> {
    function: &'e Function<'a>,
    cover: &'e mut Cover<'a, 'm, 'o>,
    sums: Option<Sums>,
    code: Code,
    /// Starts the new names, so that those of two webs differ.
    prefix: usize,
    written: FxHashMap<(Position, String), String>,
    priced: FxHashSet<String>,
    registers: FxHashMap<(Goal, Position), Registers>,
    totals: FxHashMap<Id, String>,
    exported: FxHashSet<Id>,
    named_phis: FxHashSet<Id>,
    /// The phis whose lines are yet to be written, with their names.
    phis: Vec<(Id, Registers)>,
}

/// Nothing if a sum cannot be held as `sums` would have it.
pub fn emit<'a>(function: &Function<'a>, cover: &mut Cover<'a, '_, '_>, web: &Web, sums: Option<Sums>) -> Option<Code> {
    let (code, written, priced, registers, totals, exported, named_phis, phis) = Default::default();
    let prefix = web.number;
    let mut emitter =
        Emitter { function, cover, sums, code, prefix, written, priced, registers, totals, exported, named_phis, phis };
    for &id in &web.nodes {
        if emitter.is_volatile_load(id) {
            emitter.export(id, true)?;
        }
    }
    web.roots.iter().try_for_each(|root| emitter.root(root))?;
    while let Some((id, names)) = emitter.phis.pop() {
        emitter.complete_phi(id, &names)?;
    }
    Some(emitter.code)
}

impl Emitter<'_, '_, '_, '_> {
    fn root(&mut self, root: &Root) -> Option<()> {
        let site = Site { at: Position::before(root.line), weight: self.function.weight(root.line) };
        let exact = self.cover.exact(root.operand).filter(|&goal| self.cover.cost(goal).is_some());
        match (root.kind, exact) {
            (RootKind::Store, Some(goal)) => self.store(root, goal, site),
            (RootKind::Reduce(LaneOp::Binary(BinaryOp::Add)), _) if self.sums.is_some() => self.finish_sum(root, site),
            (RootKind::Reduce(op), Some(_)) => self.fold(root, op, site),
            (RootKind::Foreign { in_register: true }, _) => self.export(root.operand, true),
            _ => {
                let is_one_lane =
                    self.function.text.instruction(root.line).is_some_and(|it| it.opcode == "extractelement");
                let lanes = if is_one_lane { 1 } else { self.cover.graph[root.operand].lanes };
                self.code.cost += site.weight * lanes as f32 * LANE_MOVE;
                self.export(root.operand, false)
            }
        }
    }

    /// Where the code for a node goes, if something here needs it.
    fn site_of(&self, id: Id, here: Site) -> Site {
        let node = &self.cover.graph[id];
        Site { at: node.line.map_or(here.at, |line| self.function.after(line)), weight: node.weight }
    }

    fn registers(&mut self, goal: Goal, here: Site) -> Option<Registers> {
        let site = self.site_of(goal.node, here);
        if let Some(registers) = self.registers.get(&(goal, site.at)) {
            return Some(registers.clone());
        }
        let node = self.cover.graph[goal.node].clone();
        let parts = self.cover.register().parts(node.lanes, goal.bits)? as usize;
        let registers: Registers = match (&*self.cover.choice(goal)?, &node.kind) {
            (Choice::Same(other), _) => self.registers(*other, site)?,
            (Choice::Apply(application), _) => {
                let operands = self.operands(application, site)?;
                let members = self.cover.catalogue().views[application.view].members.clone();
                let part = |part: usize| {
                    let (callee, layout) = &members[part % members.len()];
                    self.call(*callee, arguments(layout, &operands, part, ""), site)
                };
                (0..parts).map(part).collect()
            }
            (Choice::Arrange(operands, arrangements), _) => {
                let sources = operands.iter().map(|&it| self.registers(it, site)).collect::<Option<Vec<_>>>()?.concat();
                arrangements.iter().map(|it| self.arrange(it, &sources, goal.bits, site)).collect::<Option<_>>()?
            }
            (Choice::Fallback, _) => self.import(goal, site)?,
            (Choice::Source, Kind::Constant(lanes)) => {
                let extend = |&lane: &u64| if goal.signed { signed(lane, node.bits) as u64 } else { lane };
                let lanes = Vec::from_iter(lanes.iter().map(extend));
                lanes.chunks(lanes.len() / parts).map(|lanes| self.constant(lanes, goal.bits, site)).collect()
            }
            (Choice::Source, Kind::Splat(scalar)) => {
                vec![self.splat(*scalar, goal.bits, goal.signed, site); parts].into()
            }
            (Choice::Source, Kind::Load) => self.load(goal.node, parts, site)?,
            (Choice::Source, _) => self.phi(goal.node, parts),
        };
        self.registers.insert((goal, site.at), registers.clone());
        Some(registers)
    }

    /// What each role is given. A scalar or a constant is one name, for all parts.
    fn operands(&mut self, application: &Application, site: Site) -> Option<Vec<Registers>> {
        let roles = self.cover.catalogue().views[application.view].layout().roles.clone();
        let operand = |(operand, role): (&Operand, crate::catalogue::Role)| match *operand {
            Operand::Lanes(goal) => self.registers(goal, site),
            Operand::Constant(bits) if role.is_scalar => Some([signed(bits, role.bits).to_string()].into()),
            Operand::Constant(bits) => {
                let lanes = vec![bits; (self.cover.register().bits / role.bits) as usize];
                Some([self.constant(&lanes, role.bits, site)].into())
            }
            Operand::Scalar(id, signed) => {
                let Kind::Splat(scalar) = self.cover.graph[id].kind else { return None };
                Some(
                    [self.convert(scalar.text, scalar.ty, Type::scalar(role.bits), signed, self.site_of(id, site))]
                        .into(),
                )
            }
        };
        application.operands.iter().zip(roles).map(operand).collect()
    }

    fn arrange(&mut self, arrangement: &Arrangement, sources: &[String], bits: u32, site: Site) -> Option<String> {
        match arrangement {
            Arrangement::Copy(source) => Some(sources[*source].clone()),
            Arrangement::Calls(calls) => {
                let call = |(call, taken): &(Call, Vec<usize>)| {
                    self.call_whole(call, &Vec::from_iter(taken.iter().map(|&it| &sources[it])), site)
                };
                let mut results = Vec::from_iter(calls.iter().map(call)).into_iter();
                let first = results.next()?;
                results.try_fold(first, |merged, next| self.binary(BinaryOp::Or, 8, merged, next, site))
            }
            Arrangement::ByLanes(taken, mask) => {
                let ty = Type::vector(bits, mask.len() as u32);
                let [a, b] = taken.map(|source| self.convert_register(&sources[source], ty, site));
                self.code.cost += site.weight * 2.0 * LANE_MOVE * mask.len() as f32;
                let picked = self.shuffle(ty, &a, &b, mask.iter().copied(), site);
                Some(self.convert_to_register(&picked, ty, site))
            }
        }
    }

    fn call_whole(&mut self, call: &Call, registers: &[&String], site: Site) -> String {
        let argument = |argument: &Argument| match argument {
            Argument::Register(index) => registers[*index % registers.len()].clone(),
            Argument::Bytes(bytes) => self.constant_bytes(bytes, site),
            Argument::Scalar(value) => value.to_string(),
        };
        let arguments = call.arguments.iter().map(argument).collect();
        self.call(call.callee, arguments, site)
    }

    fn phi(&mut self, id: Id, parts: usize) -> Registers {
        let names: Registers =
            (0..parts).map(|part| format!("%lanes.{}.phi.{}.{part}", self.prefix, id.index())).collect();
        if self.named_phis.insert(id) {
            self.phis.push((id, names.clone()));
        }
        names
    }

    fn complete_phi(&mut self, id: Id, names: &[String]) -> Option<()> {
        let node = self.cover.graph[id].clone();
        let Kind::Phi(blocks) = &node.kind else { return None };
        let is_sum = self.sums.as_ref().is_some_and(|sums| sums.carries(id));
        let mut entries = vec![Vec::new(); names.len()];
        for (&operand, block) in node.operands.iter().zip(blocks.iter()) {
            let at = self.function.end_of(block)?;
            let site = Site { at, weight: self.function.weight(at.line()) };
            let values = if is_sum {
                [self.total(operand, site)?].into()
            } else {
                self.registers(self.cover.natural(operand)?, site)?
            };
            entries
                .iter_mut()
                .zip(values.iter())
                .for_each(|(entries, value)| entries.push(format!("[ {value}, {block} ]")));
        }
        let ty = if is_sum { self.sum_type(id) } else { self.register_type() };
        for (name, entries) in names.iter().zip(entries) {
            self.code.edits.add(Position::beside_phi(node.line?), format!("{name} = phi {ty} {}", entries.join(", ")));
        }
        Some(())
    }

    /// Takes a value that LLVM computes into registers.
    fn import(&mut self, goal: Goal, site: Site) -> Option<Registers> {
        let node = self.cover.graph[goal.node].clone();
        if node.kind != (Kind::Foreign { in_register: true }) {
            self.code.cost += node.weight * node.lanes as f32 * LANE_MOVE;
        }
        self.keep(goal.node)?;
        let (value, ty) = (node.value?, Type::vector(goal.bits, node.lanes));
        let whole = self.convert(value.text, value.ty, ty, goal.signed, site);
        let lanes = self.cover.register().bits / goal.bits;
        let part = |first: u32| {
            let taken = if lanes == node.lanes {
                whole.clone()
            } else {
                self.shuffle(ty, &whole, "poison", (first..first + lanes).map(Some), site)
            };
            self.convert_to_register(&taken, Type::vector(goal.bits, lanes), site)
        };
        Some((0..node.lanes).step_by(lanes as usize).map(part).collect())
    }

    /// Leaves an instruction to LLVM.
    fn keep(&mut self, id: Id) -> Option<()> {
        let node = self.cover.graph[id].clone();
        if !self.exported.insert(id) || matches!(node.kind, Kind::Foreign { .. }) {
            return Some(());
        }
        self.code.cost += crate::scalar_cost(&node);
        self.code.fallbacks.push(id);
        for &operand in &node.operands {
            self.code.cost += node.weight * node.lanes as f32 * LANE_MOVE;
            self.export(operand, false)?;
        }
        Some(())
    }

    /// Sees that LLVM's own code finds a value under its old name.
    fn export(&mut self, id: Id, wants_register: bool) -> Option<()> {
        let node = self.cover.graph[id].clone();
        let (Some(value), Some(line), false) = (node.value, node.line, self.exported.contains(&id)) else {
            return Some(());
        };
        let is_easier_by_lanes = matches!(node.kind, Kind::Load | Kind::Splat(_) | Kind::Single(_)) && !wants_register;
        if is_easier_by_lanes {
            return Some(());
        }
        let natural = self.cover.natural(id);
        let has_registers = |goal: &Goal| self.cover.choice(*goal).is_some_and(|it| !matches!(*it, Choice::Fallback));
        let Some(goal) = natural.filter(has_registers) else { return self.keep(id) };
        self.exported.insert(id);
        let site = Site { at: self.function.after(line), weight: node.weight };
        let registers = self.registers(goal, site)?;
        let part = Type::vector(goal.bits, node.lanes / registers.len() as u32);
        let mut gathered = self.convert_register(&registers[0], part, site);
        for (count, register) in (1..).zip(&registers[1..]) {
            let (lanes, next) = (part.lanes?, self.convert_register(register, part, site));
            let (before, all) = (count * lanes, (count + 1) * lanes);
            let next =
                self.shuffle(part, &next, "poison", (0..before).map(|it| Some(it).filter(|&it| it < lanes)), site);
            gathered = self.shuffle(Type::vector(goal.bits, before), &gathered, &next, (0..all).map(Some), site);
        }
        let gathered = self.convert(&gathered, Type::vector(goal.bits, node.lanes), value.ty, false, site);
        self.redefine(line, value.ty, &gathered, site)
    }
}

/// The inputs of one run of an operation, which makes this part of its result.
fn arguments(layout: &Layout, operands: &[Registers], part: usize, accumulator: &str) -> Vec<String> {
    let is_map = matches!(layout.shape, crate::catalogue::Shape::Map { .. });
    let register = |role: usize, piece: u32| {
        let (names, bits) = (&operands[role], layout.roles[role].bits as usize);
        let index = if is_map { part * bits / layout.element as usize + piece as usize } else { part };
        names[index % names.len()].clone()
    };
    let argument = |slot: &Slot| match *slot {
        Slot::Role(role) => register(role, 0),
        Slot::Piece(piece) => register(0, piece),
        Slot::Accumulator => accumulator.to_owned(),
    };
    layout.slots.iter().map(argument).collect()
}
