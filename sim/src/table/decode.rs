//! From a table's instructions to steps: each one's flat form, inlined with its operands and its address folded in.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tram_adf::{IndexVec, Machine};
use tram_isa::{Argument, Behaviour, Fill, Instruction, Isa, Meaning, Place, RegisterId, RowId};
use tram_osal::{Access, BinaryOp, Comparison, Node, NodeId, Primitive, mask};
use tram_program::Pipelines;

use super::stand_in::UNIT;
use super::{Contents, ENTRY, GRANULE, Listed, MAP, MARKS, MEMORY, position};
use crate::LoadError;
use crate::decode::{MOST_STEPS, allocate, guard, intern};
use crate::interpreter::Packed;
use crate::step::{Code, Departure, Function, HostCall, Layout, NOWHERE, Role, Service, Slot, Step, Stored, Test};

/// So many instructions can be listed beyond the fixed ones, and they can have so many constants of their own.
pub(super) const ROOM: u32 = 1 << 15;

/// The temporaries, and likewise the constants, that an instruction may need for each node and operand of its meaning.
const SLOTS_PER_NODE: usize = 4;

/// The entries of [`Code::calls`].
const CYCLE: u32 = 0;
const PRINT: u32 = 1;

/// The registers come after [`NOWHERE`] and the stand-in's port.
pub(super) fn slot(register: RegisterId) -> Slot {
    2 + register.raw()
}

/// Whether the meaning needs nothing that only a function unit has.
pub(super) fn can_run(meaning: &Meaning) -> bool {
    use Primitive::*;
    meaning.flat.nodes.iter().map(|node| node.primitive).all(|primitive| {
        primitive.is_pure()
            || matches!(primitive, Load(_) | Store(_) | ProgramCounter | Jump { .. } | Require | Cycle | Print)
            || matches!(primitive, ReadStorage(_) | WriteStorage(_))
    })
}

pub(super) struct Decoder {
    /// By row. That of a compressed row has the operands of the row that it is short for.
    meanings: IndexVec<RowId, Option<Arc<Meaning>>>,
    temporaries: Range<Slot>,
    constants: FxHashMap<u64, Slot>,
    /// Once the fixed code is decoded: the slots for later constants, and how many of them are taken. The JIT's own
    /// slots follow these, so there can be no others.
    pool: Range<Slot>,
    pub pooled: u32,
}

impl Decoder {
    /// The code of the fixed instructions. Its tables have all that any row needs, so they never move.
    pub fn start(isa: &Isa, machine: &Machine, fixed: &[Listed]) -> Result<(Self, Code), LoadError> {
        let own = |(id, row): (RowId, &tram_isa::Row)| row.meaning().cloned().or_else(|| isa.short_meaning(id));
        let meanings: IndexVec<RowId, _> =
            isa.rows.iter_enumerated().map(|it| own(it).filter(can_run).map(Arc::new)).collect();
        let mut code = empty_code(isa, machine);
        for (meaning, node) in meanings.iter().flatten().flat_map(|it| it.flat.nodes.iter().map(move |node| (it, node)))
        {
            match node.primitive {
                Primitive::Load(access) | Primitive::Store(access) => _ = kind(isa, &mut code, access),
                Primitive::ReadStorage(storage) | Primitive::WriteStorage(storage) => {
                    code.storage.entry((UNIT, storage)).or_insert_with(|| {
                        let first = code.roles.len() as Slot;
                        code.roles.resize(code.roles.len() + storage.entries(), Role::State(storage.width() as u8));
                        Stored { first, is_indexed: storage.entries() > 1 }
                    });
                }
                primitive if primitive.is_pure() => _ = intern(&mut code.functions, function(meaning, node)),
                _ => {}
            }
        }
        let mut decoder = Self { meanings, temporaries: 0..0, constants: FxHashMap::default(), pool: 0..0, pooled: 0 };
        let most = isa.rows.indices().map(|row| decoder.cost(row)).max().unwrap_or(0);
        decoder.temporaries = reserve(&mut code, most);
        for (number, listed) in (0..).zip(fixed) {
            decoder.instruction(isa, &mut code, number, listed, &|address| position(fixed, address));
            if code.steps.len() > MOST_STEPS {
                return Err(LoadError::Limit(format!(
                    "the program's instructions expand to more than {MOST_STEPS} steps"
                )));
            }
        }
        decoder.pool = reserve(&mut code, ROOM.max(8 * most));
        code.capacity = fixed.len() as u32 + ROOM;
        code.departures.resize(code.capacity as usize, Departure::Other);
        code.packed = Packed::new(&code);
        Ok((decoder, code))
    }

    /// A bound on the temporaries of an instruction, and on its constants.
    pub fn cost(&self, row: RowId) -> u32 {
        let parts = self.meanings[row].as_ref().map_or(0, |it| it.flat.nodes.len() + it.outputs.len());
        (SLOTS_PER_NODE * (parts + 2)) as u32
    }

    pub fn pool(&self) -> Range<Slot> {
        self.pool.clone()
    }

    pub fn empty_pool(&mut self) {
        let pool = self.pool();
        if std::mem::take(&mut self.pooled) > 0 {
            self.constants.retain(|_, slot| !pool.contains(slot));
        }
    }

    /// Whether control can go on to the next address once the instruction's delay slots have run.
    pub fn falls_through(&self, isa: &Isa, instruction: &Instruction) -> bool {
        let long = isa.expand(instruction);
        match &self.meanings[instruction.row] {
            Some(meaning) => {
                let always_jumps =
                    |node: &Node| matches!(node.primitive, Primitive::Jump { .. }) && node.operands.len() == 1;
                !meaning.flat.nodes.iter().any(always_jumps) || links(isa, meaning, &long)
            }
            None => !matches!(isa.rows[long.row].behaviour, Behaviour::Trap | Behaviour::Unknown),
        }
    }

    /// Appends the steps of the instruction with this number. `find` gives the numbers that jumps may be linked to.
    pub fn instruction(
        &mut self,
        isa: &Isa,
        code: &mut Code,
        number: u32,
        listed: &Listed,
        find: &dyn Fn(u32) -> Option<u32>,
    ) {
        code.starts.push(code.steps.len() as u32);
        code.departures.resize(code.departures.len().max(number as usize + 1), Departure::Other);
        let next = self.temporaries.start;
        let mut writer =
            Writer { decoder: self, isa, code, address: listed.address, next, departure: Departure::Other };
        match &listed.contents {
            Contents::Instruction(instruction) => writer.instruction(instruction, find),
            Contents::Illegal(_) => writer.refuse(),
            Contents::Gap => {
                let address = writer.constant(listed.address.into());
                writer.code.steps.push(Step::Lack { address });
            }
        }
        writer.code.departures[number as usize] = writer.departure;
        code.steps.push(Step::End { is_final: false });
    }
}

fn empty_code(isa: &Isa, machine: &Machine) -> Code {
    let registers = isa.registers.indices().map(|register| Role::State(isa.bits(register) as u8));
    let mut roles: Vec<_> = [Role::Temporary, Role::State(32)].into_iter().chain(registers).collect();
    let layout = Layout {
        files: isa.files.iter().map(|file| slot(file.registers[0])).map(|first| first..first + 1).collect(),
        ports: std::iter::once(std::iter::once(1..2).collect()).collect(),
        end: roles.len() as Slot,
    };
    let operand = allocate(&mut roles, Role::Temporary);
    let call = |service, inputs, outputs| HostCall { unit: UNIT, service, inputs, outputs };
    // A return is told by the delay slots of its call.
    let delay_slots = isa.rows.iter().map(|row| row.delay_slots).max().unwrap_or(0);
    Code {
        steps: Vec::new(),
        packed: Packed::default(),
        starts: Vec::new(),
        capacity: 0,
        room: None,
        departures: Vec::new(),
        works: Vec::new(),
        without_effect: Default::default(),
        roles,
        layout,
        functions: Vec::new(),
        accesses: vec![(MAP, ENTRY), (MARKS, ENTRY)],
        windows: Vec::new(),
        limbs: Vec::new(),
        routines: Vec::new(),
        storage: BTreeMap::new(),
        calls: vec![call(Service::Cycle, vec![], vec![operand]), call(Service::Print, vec![operand], vec![])],
        pipelines: machine.units.iter().map(Pipelines::new).collect(),
        delay_slots,
        stack: (0, u64::MAX),
        counters: BTreeMap::new(),
        delay_lines: Vec::new(),
    }
}

fn reserve(code: &mut Code, count: u32) -> Range<Slot> {
    let first = code.roles.len() as Slot;
    code.roles.resize((first + count) as usize, Role::Temporary);
    first..first + count
}

fn kind(isa: &Isa, code: &mut Code, access: Access) -> u32 {
    intern(&mut code.accesses, (MEMORY, if isa.allows_unaligned { Access { alignment: 1, ..access } } else { access }))
}

fn function(meaning: &Meaning, node: &Node) -> Function {
    let operand_bits = node.operands.first().map_or(64, |&operand| meaning.flat.nodes[operand].width as u8);
    let primitive = if let Primitive::Constant(_) | Primitive::Input(_) = node.primitive {
        Primitive::Select
    } else {
        node.primitive
    };
    Function { primitive, bits: node.width as u8, operand_bits }
}

fn register_of(place: Place, long: &Instruction) -> Option<RegisterId> {
    match place {
        Place::Register(register) => Some(register),
        Place::Operand(index) => {
            if let Argument::Register(register) = long.arguments[index] {
                Some(register)
            } else {
                None
            }
        }
    }
}

/// Whether the instruction keeps something that comes from its own address, as a call does.
fn links(isa: &Isa, meaning: &Meaning, long: &Instruction) -> bool {
    let mut uses_address: IndexVec<NodeId, bool> = IndexVec::new();
    for node in &meaning.flat.nodes {
        uses_address
            .push(node.primitive == Primitive::ProgramCounter || node.operands.iter().any(|&it| uses_address[it]));
    }
    let is_kept = |place| register_of(place, long).is_some_and(|register| !isa.registers[register].is_zero);
    meaning.outputs.iter().zip(&meaning.flat.outputs).any(|(&place, &node)| uses_address[node] && is_kept(place))
}

/// What a node comes to, given an instruction's operands.
#[derive(Clone, Copy, PartialEq)]
enum Folded {
    Known(u64),
    /// The value of this node, which may be itself.
    Node(NodeId),
}

/// Makes the steps of one instruction.
struct Writer<'a> {
    decoder: &'a mut Decoder,
    isa: &'a Isa,
    code: &'a mut Code,
    address: u32,
    /// The next free temporary.
    next: Slot,
    departure: Departure,
}

/// The steps that wait until all that can fail is done.
#[derive(Default)]
struct Later {
    /// The condition, and the target.
    jump: Option<(Option<Test>, Folded)>,
    /// Each as its kind, address and value.
    stores: Vec<(u32, Slot, Slot)>,
    others: Vec<Step>,
}

impl Writer<'_> {
    fn constant(&mut self, value: u64) -> Slot {
        let Decoder { constants, pool, pooled, .. } = self.decoder;
        *constants.entry(value).or_insert_with(|| {
            if pool.start == pool.end {
                return allocate(&mut self.code.roles, Role::Constant(value));
            }
            *pooled += 1;
            self.code.roles[(pool.start + *pooled - 1) as usize] = Role::Constant(value);
            pool.start + *pooled - 1
        })
    }

    /// Appends a step that writes a new temporary, and gives that.
    fn compute(&mut self, step: impl FnOnce(Slot) -> Step) -> Slot {
        debug_assert!(self.decoder.temporaries.contains(&self.next));
        self.code.steps.push(step(self.next));
        self.next += 1;
        self.next - 1
    }

    fn with(&mut self, op: BinaryOp, bits: u8, a: Slot, b: u64) -> Slot {
        let b = self.constant(b);
        self.compute(|to| Step::Binary { op, bits, to, a, b })
    }

    fn refuse(&mut self) {
        let condition = self.constant(0);
        self.code.steps.push(Step::Require { condition });
    }

    fn instruction(&mut self, instruction: &Instruction, find: &dyn Fn(u32) -> Option<u32>) {
        let long = self.isa.expand(instruction);
        match (self.decoder.meanings[instruction.row].clone(), &self.isa.rows[long.row].behaviour) {
            (Some(meaning), _) => self.inline(&meaning, &long, find),
            (_, Behaviour::SystemCall) if self.isa.system.is_some() => self.code.steps.push(Step::SystemCall),
            (_, Behaviour::Nothing | Behaviour::Fence | Behaviour::Flush) => {}
            _ => self.refuse(),
        }
    }

    /// The value of an input, if it is the same whenever the instruction runs.
    fn known_input(&self, place: Place, long: &Instruction) -> Option<u64> {
        match place {
            Place::Operand(index) if let Argument::Number(number) = long.arguments[index] => {
                Some(self.isa.operand(long.row, index).immediate()?.value(number, self.address).into())
            }
            _ => self.isa.registers[register_of(place, long)?].is_zero.then_some(0),
        }
    }

    fn fold(&self, meaning: &Meaning, long: &Instruction) -> IndexVec<NodeId, Folded> {
        use BinaryOp::*;
        let mut folded: IndexVec<NodeId, Folded> = IndexVec::with_capacity(meaning.flat.nodes.len());
        for (id, node) in meaning.flat.nodes.iter_enumerated() {
            let [a, b, c] = [0, 1, 2].map(|index| node.operands.get(index).map_or(Folded::Known(0), |&it| folded[it]));
            let known = match (node.primitive, a, b, c) {
                (Primitive::Input(index), ..) => self.known_input(meaning.inputs[index], long),
                (Primitive::Constant(value), ..) => Some(value),
                (Primitive::ProgramCounter, ..) => Some(self.address.into()),
                (Primitive::Require, Folded::Known(1), ..) => Some(0),
                (primitive, Folded::Known(a), Folded::Known(b), Folded::Known(c)) if primitive.is_pure() => {
                    function(meaning, node).apply([a, b, c])
                }
                _ => None,
            };
            folded.push(known.map_or_else(
                || match (node.primitive, a, b) {
                    (Primitive::Select, Folded::Known(0), _) => c,
                    (Primitive::Select, Folded::Known(_), _)
                    | (Primitive::Binary(Add | Or | Xor), Folded::Known(0), _) => b,
                    (Primitive::Binary(Add | Sub | Or | Xor | Shl | Shr | ShrU), _, Folded::Known(0)) => a,
                    (Primitive::ZeroExtend, ..) => a,
                    _ => Folded::Node(id),
                },
                Folded::Known,
            ));
        }
        folded
    }

    fn inline(&mut self, meaning: &Meaning, long: &Instruction, find: &dyn Fn(u32) -> Option<u32>) {
        let (isa, nodes, folded) = (self.isa, &meaning.flat.nodes, self.fold(meaning, long));
        let outputs = meaning.outputs.iter().zip(&meaning.flat.outputs).filter_map(|(&place, &node)| {
            register_of(place, long).filter(|&it| !isa.registers[it].is_zero).map(|register| (place, register, node))
        });
        let outputs: Vec<_> = outputs.collect();
        let is_needed = needed(meaning, &folded, outputs.iter().map(|&(.., node)| node));

        let (mut slots, mut later) = (IndexVec::<NodeId, Slot>::with_capacity(nodes.len()), Later::default());
        let slot_of = |this: &mut Self, slots: &IndexVec<NodeId, Slot>, folded| match folded {
            Folded::Known(value) => this.constant(value),
            Folded::Node(id) => slots[id],
        };
        for (id, node) in nodes.iter_enumerated() {
            let own = match node.primitive {
                _ if !is_needed[id] => NOWHERE,
                Primitive::Input(index) => self.read(register_of(meaning.inputs[index], long), node.width),
                Primitive::Jump { .. } => {
                    let condition = node.operands.get(1).map_or(Folded::Known(1), |&it| folded[it]);
                    let test = if let Folded::Node(bit) = condition { Some(Test::of(slots[bit])) } else { None };
                    later.jump = (condition != Folded::Known(0)).then_some((test, folded[node.operands[0]]));
                    NOWHERE
                }
                _ => {
                    let operands =
                        [0, 1, 2].map(|at| node.operands.get(at).map(|&it| slot_of(self, &slots, folded[it])));
                    let first = operands[0].unwrap_or(NOWHERE);
                    self.primitive(meaning, node, operands.map(|operand| operand.unwrap_or(first)), &mut later)
                }
            };
            slots.push(own);
        }
        let mut writes = Vec::new();
        for &(place, register, node) in &outputs {
            let value = slot_of(self, &slots, folded[node]);
            let mut value = self.fill(place, long, register, value);
            if outputs.len() > 1 && matches!(self.code.roles[value as usize], Role::State(_)) {
                value = self.compute(|to| Step::Copy { to, from: value });
            }
            writes.push((slot(register), value));
        }
        if let Some((test, target)) = later.jump {
            let (linked, address) = (
                if let Folded::Known(address) = target { find(address as u32) } else { None },
                slot_of(self, &slots, target),
            );
            self.jump(test, linked, address, isa.rows[long.row].delay_slots);
            let is_computed = matches!(target, Folded::Node(_));
            self.departure = if links(isa, meaning, long) {
                Departure::Call
            } else if is_computed {
                Departure::Computed
            } else {
                Departure::Other
            };
        }
        self.commit(later, &writes);
    }

    fn read(&mut self, register: Option<RegisterId>, bits: u32) -> Slot {
        let register = register.expect("an immediate is folded");
        let from = slot(register);
        if bits < self.isa.bits(register) { self.compute(|to| Step::Cut { bits: bits as u8, to, from }) } else { from }
    }

    /// The whole contents of a register, of which an operand may write only the low bits.
    fn fill(&mut self, place: Place, long: &Instruction, register: RegisterId, value: Slot) -> Slot {
        let class = if let Place::Operand(index) = place { self.isa.operand(long.row, index).class() } else { None };
        let Some(class) = class.filter(|class| class.bits < self.isa.bits(register)) else { return value };
        let high = mask(self.isa.bits(register)) & !mask(class.bits);
        let b = match class.fill {
            Fill::Zeros => return value,
            Fill::Ones => self.constant(high),
            Fill::Kept => self.with(BinaryOp::And, 64, slot(register), high),
        };
        self.compute(|to| Step::Binary { op: BinaryOp::Or, bits: 64, to, a: value, b })
    }

    /// The slot of a node's value.
    fn primitive(&mut self, meaning: &Meaning, node: &Node, [a, b, c]: [Slot; 3], later: &mut Later) -> Slot {
        let whole @ Function { bits, operand_bits, .. } = function(meaning, node);
        let operand = self.code.calls[CYCLE as usize].outputs[0];
        match node.primitive {
            Primitive::Binary(op) => return self.compute(|to| Step::Binary { op, bits, to, a, b }),
            Primitive::Compare(op) => return self.compute(|to| Step::Compare { op, bits: operand_bits, to, a, b }),
            Primitive::Select => return self.compute(|to| Step::Select { to, condition: a, set: b, clear: c }),
            Primitive::FloatMulAdd => return self.compute(|to| Step::MulAdd { bits, to, operands: [a, b, c] }),
            Primitive::Truncate => return self.compute(|to| Step::Cut { bits, to, from: a }),
            Primitive::SignExtend => {
                return self.compute(|to| Step::SignExtend { from_bits: operand_bits, bits, to, from: a });
            }
            Primitive::Load(access) => {
                let kind = kind(self.isa, self.code, access);
                return self.compute(|to| Step::Load { kind, to, address: a });
            }
            Primitive::Cycle => {
                self.code.steps.push(Step::Host { call: CYCLE });
                return self.compute(|to| Step::Copy { to, from: operand });
            }
            Primitive::ReadStorage(storage) => {
                let Stored { first, is_indexed } = self.code.storage[&(UNIT, storage)];
                return self.compute(|to| {
                    if is_indexed { Step::ReadEntry { to, first, index: a } } else { Step::Copy { to, from: first } }
                });
            }
            Primitive::WriteStorage(storage) => {
                let Stored { first, is_indexed } = self.code.storage[&(UNIT, storage)];
                later.others.push(if is_indexed {
                    Step::WriteEntry { first, index: b, from: a }
                } else {
                    Step::Copy { to: first, from: a }
                });
            }
            Primitive::Store(access) => later.stores.push((kind(self.isa, self.code, access), a, b)),
            Primitive::Require => self.code.steps.push(Step::Require { condition: a }),
            Primitive::Print => {
                self.code.steps.extend([Step::Copy { to: operand, from: a }, Step::Host { call: PRINT }])
            }
            _ => {
                let function = intern(&mut self.code.functions, whole);
                return self.compute(|to| Step::Compute { function, to, a, b });
            }
        }
        NOWHERE
    }

    /// A jump to the instruction with the number `linked`, or else to whichever the map has for the address.
    fn jump(&mut self, test: Option<Test>, linked: Option<u32>, address: Slot, wait: u32) {
        if let Some(number) = linked {
            let target = self.constant(number.into());
            return guard(&mut self.code.steps, test, &[Step::Jump { target, wait }]);
        }
        let (step, start) = (self.isa.sizes[0], self.code.steps.len());
        let entry = self.with(BinaryOp::ShrU, 32, address, step.ilog2().into());
        let found = self.compute(|to| Step::Load { kind: 0, to, address: entry });
        let (odd, zero) = (self.with(BinaryOp::And, 32, address, (step - 1).into()), self.constant(0));
        let is_absent = self.compute(|to| Step::Compare { op: Comparison::Eq, bits: 32, to, a: found, b: zero });
        let either = self.compute(|to| Step::Binary { op: BinaryOp::Or, bits: 32, to, a: is_absent, b: odd });
        let lacks = self.compute(|to| Step::Compare { op: Comparison::Ne, bits: 32, to, a: either, b: zero });
        guard(&mut self.code.steps, Some(Test::of(lacks)), &[Step::Lack { address }]);
        self.code.steps.push(Step::Jump { target: found, wait });
        let steps = self.code.steps.split_off(start);
        guard(&mut self.code.steps, test, &steps);
    }

    /// Stores, and then writes registers, each of which is given as `(to, from)`.
    fn commit(&mut self, later: Later, writes: &[(Slot, Slot)]) {
        later.stores.iter().for_each(|&(kind, address, _)| self.code.steps.push(Step::Probe { kind, address }));
        for &(kind, address, value) in &later.stores {
            let (granule, size) =
                (self.with(BinaryOp::ShrU, 32, address, GRANULE.into()), self.code.accesses[kind as usize].1.maus);
            let mark = self.compute(|to| Step::Load { kind: 1, to, address: granule });
            guard(&mut self.code.steps, Some(Test::of(mark)), &[Step::Suspect { address, size }]);
            self.code.steps.push(Step::Store { kind, address, value });
        }
        self.code.steps.extend(later.others);
        let start = *self.code.starts.last().expect("this instruction has one") as usize;
        // The usual instruction can put its one result straight into its register.
        if let &[(register, from)] = writes
            && self.decoder.temporaries.contains(&from)
            && let Some(
                Step::Binary { to, .. }
                | Step::Compare { to, .. }
                | Step::Select { to, .. }
                | Step::SignExtend { to, .. }
                | Step::Compute { to, .. }
                | Step::Load { to, .. },
            ) = self.code.steps[start..].last_mut()
            && *to == from
        {
            *to = register;
        } else {
            self.code.steps.extend(writes.iter().map(|&(to, from)| Step::Copy { to, from }));
        }
    }
}

/// Which nodes need a step: those that can have an effect or fail, and what those and the outputs use.
fn needed(
    meaning: &Meaning,
    folded: &IndexVec<NodeId, Folded>,
    outputs: impl Iterator<Item = NodeId>,
) -> IndexVec<NodeId, bool> {
    let nodes = &meaning.flat.nodes;
    let acts = |(id, node): (NodeId, &Node)| {
        let may_fail = node.primitive.is_division() || matches!(node.primitive, Primitive::Load(_));
        folded[id] == Folded::Node(id) && (node.primitive.has_effect() || may_fail)
    };
    let mut needed: IndexVec<NodeId, bool> = nodes.iter_enumerated().map(acts).collect();
    let need = |needed: &mut IndexVec<NodeId, bool>, id: NodeId| {
        if let Folded::Node(source) = folded[id] {
            needed[source] = true;
        }
    };
    outputs.for_each(|output| need(&mut needed, output));
    for (id, node) in nodes.iter_enumerated().rev() {
        if needed[id] {
            node.operands.iter().for_each(|&operand| need(&mut needed, operand));
        }
    }
    needed
}
