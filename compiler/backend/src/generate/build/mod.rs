//! Turns one trace into a region for the scheduler.

mod exits;
mod notes;
mod ordering;
mod values;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_osal::{BinaryOp, Comparison, OpId};
use tram_support::Diagnostic;

pub(super) use notes::{Known, Matter, Remark, Remarks};
use ordering::Ordering;
use values::{Contents, Pending};

use super::Shared;
use super::convention::MemorySlot;
use super::plan::Plan;
use super::traces::TraceId;
use crate::effects::UnitState;
use crate::passes::witnesses::Witnesses;
use tram_ir::{BlockId, Extent, Footprint, Function, Inst, Line, Object, Op, Operand, Sums, SymbolId, Type, Value};
use tram_schedule::{Code, Guard, Immediate, Label, Node, NodeId, Region, Val, Work};
use tram_target::{Bindings, Meaning, Target, bits, inadequate, members};

/// A scheduled region.
pub(super) struct Piece {
    pub label: Label,
    pub built: Built,
    pub code: Code,
}

impl Piece {
    /// The cycles that it takes in one call of its function, less those that its jumps skip.
    pub fn cycles(&self) -> f32 {
        let frequency = |exit: usize| self.built.origins.get(exit).map_or(0.0, |&(_, frequency)| frequency);
        let starts = [0].iter().chain(&self.code.ends);
        let own =
            starts.zip(&self.code.ends).enumerate().map(|(exit, (start, end))| (end - start) as f32 * frequency(exit));
        let taken = |jump: &Jump| (frequency(jump.exit) - frequency(jump.exit + 1)).max(0.0);
        own.sum::<f32>() - self.built.jumps.iter().map(|jump| jump.skipped as f32 * taken(jump)).sum::<f32>()
    }
}

pub(super) struct Built {
    pub region: Region,
    pub marks: Vec<Mark>,
    pub jumps: Vec<Jump>,
    /// The blocks, each with the number of exits before it.
    pub blocks: Vec<(BlockId, usize)>,
    /// For each exit, the block that the code before it counts as part of, and how often that code runs.
    pub origins: Vec<(BlockId, f32)>,
    /// The [sequence](super::Sequence) that follows the region, and its line.
    pub sequel: Option<(SymbolId, Line)>,
    /// If its function has notes.
    pub remarks: Option<Remarks>,
}

/// A label that lies some instructions before the end of an exit.
pub(super) struct Mark {
    pub label: Label,
    pub exit: usize,
    pub before: usize,
}

/// A transfer to a trace. It has a label of its own, because it may come to skip the trace's first instructions.
pub(super) struct Jump {
    pub exit: usize,
    pub label: Label,
    pub to: Label,
    pub skipped: usize,
}

struct Builder<'a, 's> {
    target: &'a Target<'a>,
    plan: &'a Plan<'a>,
    shared: &'a mut Shared<'s>,
    region: Region,
    values: FxHashMap<Value, Val>,
    constants: FxHashMap<Immediate, Val>,
    pending: FxHashMap<Val, Pending>,
    memory_slots: FxHashMap<MemorySlot, Contents>,
    sums: Sums<Val>,
    offsets: FxHashMap<(Val, u32), Val>,
    comparisons: FxHashMap<Val, (Comparison, [Val; 2])>,
    ordering: Ordering,
    /// Each with the exits before it.
    witnesses: Witnesses<usize>,
    /// The nodes with effects since the last exit.
    effects: Vec<NodeId>,
    origin: (BlockId, f32),
    origins: Vec<(BlockId, f32)>,
    stack_pointer: Option<Val>,
    frame_base: Option<Val>,
    marks: Vec<Mark>,
    jumps: Vec<Jump>,
    sequel: Option<(SymbolId, Line)>,
    remarks: Option<Remarks>,
    line: Line,
}

pub(super) fn build(plan: &Plan, shared: &mut Shared, trace: TraceId) -> Result<Built, Diagnostic> {
    let mut builder = Builder {
        target: shared.target,
        region: Region { cheap_registers: plan.cheap, shares_operands: shared.shares_operands, ..Region::default() },
        plan,
        shared,
        values: FxHashMap::default(),
        constants: FxHashMap::default(),
        pending: FxHashMap::default(),
        memory_slots: FxHashMap::default(),
        sums: Sums::default(),
        offsets: FxHashMap::default(),
        comparisons: FxHashMap::default(),
        ordering: Ordering::default(),
        witnesses: Witnesses::default(),
        effects: Vec::new(),
        origin: (Function::ENTRY, 0.0),
        origins: Vec::new(),
        stack_pointer: None,
        frame_base: None,
        marks: Vec::new(),
        jumps: Vec::new(),
        sequel: None,
        remarks: plan.has_notes.then(Remarks::default),
        line: Line::default(),
    };
    builder.enter(trace);
    let mut blocks = Vec::new();
    for &id in &plan.traces.list[trace].blocks {
        let block = &plan.function.blocks[id];
        blocks.push((id, builder.region.exits.len()));
        builder.origin = (id, block.frequency);
        block.insts.iter().try_for_each(|inst| builder.inst(inst))?;
        builder.remark(id);
        builder.end(id)?;
    }
    builder.note_backings();
    builder.region.confine_faults(builder.target);
    let remarks = builder.finish_remarks();
    let Builder { region, marks, jumps, origins, sequel, .. } = builder;
    Ok(Built { region, marks, jumps, blocks, origins, sequel, remarks })
}

impl Builder<'_, '_> {
    fn enter(&mut self, trace: TraceId) {
        let plan = self.plan;
        for &(value, place) in &plan.allocation.places[plan.traces.list[trace].entry] {
            let held = match plan.constants.get(&value) {
                Some(&word) => self.word(word),
                None if value == plan.link => {
                    self.new_narrow_value(Type::WORD, self.shared.code_range.bits(self.target.word_bits))
                }
                None => self.new_value(plan.function.types[value]),
            };
            self.values.insert(value, held);
            if let Some(slot) = place.slot {
                self.memory_slots.insert(slot, Contents { value: held, last_accesses: Vec::new(), is_original: true });
                self.pending.insert(held, Pending::Load(slot));
            }
            if let Some(cell) = place.cell {
                self.region.entry.push((cell, held));
                self.pending.remove(&held);
            }
        }
        let Some(cell) = self.shared.convention.stack_pointer else { return };
        let is_entry = trace == plan.traces.trace_of[Function::ENTRY];
        let mut pointer = self.new_value(Type::WORD);
        self.region.entry.push((cell, pointer));
        if is_entry {
            pointer = if plan.is_start { self.word(self.shared.stack.top) } else { pointer };
            pointer = self.offset(pointer, plan.frame.size.wrapping_neg());
        }
        (self.stack_pointer, self.frame_base) = (Some(pointer), Some(pointer).filter(|_| plan.frame.size > 0));
        match (plan.frame.floats, is_entry) {
            (false, _) => {}
            (true, true) => self.leave_frame_base(),
            (true, false) => {
                let base = self.new_value(Type::WORD);
                let load = self.emit(self.target.class_of(Type::WORD).load, &[pointer], &[base]);
                self.ordering.add_access(&mut self.region.nodes, load, Footprint::anywhere(false));
                self.frame_base = Some(base);
            }
        }
    }

    /// Where the stack pointer moves away from the frame, the word that it points to says where the frame is.
    fn leave_frame_base(&mut self) {
        let (true, Some(pointer), Some(base)) = (self.plan.frame.floats, self.stack_pointer, self.frame_base) else {
            return;
        };
        let store = self.emit(self.target.class_of(Type::WORD).store, &[pointer, base], &[]);
        self.ordering.add_access(&mut self.region.nodes, store, Footprint::anywhere(true));
        self.keep_in_place(store);
        self.effects.push(store);
    }

    /// Stops a node from running before the exits so far.
    fn keep_in_place(&mut self, node: NodeId) {
        self.region.nodes[node].past_exits = self.region.exits.len();
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), Diagnostic> {
        self.line = inst.line;
        let result = match inst.op {
            Op::Machine(op) | Op::Requested(op, _) => {
                self.operation(op, inst);
                return Ok(());
            }
            Op::Call | Op::CallReturningTwice | Op::StartLoop => return Ok(()),
            Op::Keep => {
                inst.inputs.iter().for_each(|&input| self.keep(input));
                return Ok(());
            }
            Op::Copy => self.operand_for(inst.inputs[0], self.class(inst.outputs[0])),
            Op::Select => {
                let [set, clear] =
                    [0, 1].map(|input| self.operand_for(inst.inputs[input], self.class(inst.outputs[0])));
                let flag = self.operand(inst.inputs[2]);
                let result = self
                    .new_narrow_value(self.plan.function.types[inst.outputs[0]], self.bits(set).max(self.bits(clear)));
                let guard = Some(Guard { value: flag, inverted: false });
                self.add_node(Node { guard, ..Node::new(Work::Select, &[set, clear], &[result], inst.line) });
                result
            }
            Op::ReturnAddress => self.values[&self.plan.link],
            Op::SaveStack => self.stack_pointer.unwrap_or_else(|| self.word(0)),
            Op::Allocate => self.allocate(inst.inputs[0])?,
            Op::RestoreStack | Op::Barrier => {
                if let (Some(_), Some(&token)) = (self.stack_pointer, inst.inputs.first()) {
                    self.stack_pointer = Some(self.operand(token));
                }
                self.effects.push(self.ordering.barrier(&mut self.region.nodes));
                return Ok(());
            }
        };
        self.values.insert(inst.outputs[0], result);
        Ok(())
    }

    /// Has the next exit wait for a value that nothing may read. One from another region is there already.
    fn keep(&mut self, operand: Operand) {
        let value = self.operand(operand);
        self.effects.extend(self.region.nodes.rposition(|node| node.outputs.contains(&value)));
    }

    fn bits(&self, value: Val) -> u32 {
        self.region.values[value].bits
    }

    fn allocate(&mut self, size: Operand) -> Result<Val, Diagnostic> {
        const HEADER: u32 = 8;
        let binary = |operator, name| {
            let cause = format!("an array of variable length takes {name}, which no unit has");
            self.target.binary(operator).ok_or_else(|| inadequate(cause, format!("add {name} to a unit")))
        };
        let align = self.shared.stack.align;
        let (subtract, mask) =
            (binary(BinaryOp::Sub, "SUB")?, (align > HEADER).then(|| binary(BinaryOp::And, "AND")).transpose()?);
        let (pointer, size) = (self.stack_pointer.expect("a program that allocates has a stack"), self.operand(size));
        let start = self.compute(subtract, &[pointer, size]);
        let mut pointer = self.offset(start, HEADER.wrapping_neg());
        if let Some(mask) = mask {
            let bits = self.word(-i64::from(align));
            pointer = self.compute(mask, &[pointer, bits]);
        }
        self.stack_pointer = Some(pointer);
        // An exit puts the pointer in its register, where the simulator checks it, before the memory is used.
        self.exit(None, Vec::new());
        self.leave_frame_base();
        Ok(start)
    }

    fn operation(&mut self, op: OpId, inst: &Inst) {
        let (operation, bindings) = (&self.target.operations[&op], self.bindings(op, inst));
        let inputs: SmallVec<[Val; 3]> = inst
            .inputs
            .iter()
            .zip(&operation.bindings[0].inputs)
            .map(|(&input, port)| self.operand_for(input, port.class))
            .collect();
        let most_bits = bits::of_bitwise(operation.meaning, |input| self.bits(inputs[input]));
        let mut outputs: SmallVec<[Val; 2]> = SmallVec::new();
        for (index, &output) in inst.outputs.iter().enumerate() {
            let bits = members(bindings).map(|binding| operation.bindings[binding].outputs[index].bits);
            let ty = self.plan.function.types[output];
            outputs.push(self.new_narrow_value(ty, bits.chain(most_bits).min().unwrap_or(self.target.bits_of(ty))));
            self.values.insert(output, outputs[index]);
        }
        let terms = |sums: &Sums<Val>| [0, 1].map(|input| sums.of(inputs[input]));
        match (self.target.meaning(&inst.op), inst.guard) {
            (Meaning::Binary(BinaryOp::Add), None) => self.sums.note_addition(outputs[0], terms(&self.sums)),
            (Meaning::Binary(BinaryOp::Sub), None) => self.sums.note_subtraction(outputs[0], terms(&self.sums)),
            (Meaning::Compare(comparison, swapped), None) => {
                let operands = [swapped, !swapped].map(|input| inputs[usize::from(input)]);
                self.comparisons.insert(outputs[0], (comparison, operands));
            }
            _ => {}
        }
        let guard = inst.guard.map(|guard| Guard { value: self.operand(guard.operand), inverted: guard.inverted });
        let id =
            self.add_node(Node { guard, ..Node::new(Work::Operation(op, bindings), &inputs, &outputs, inst.line) });
        self.order(id, inst, op, bindings);
    }

    fn order(&mut self, id: NodeId, inst: &Inst, op: OpId, bindings: Bindings) {
        let (operation, access) = (&self.target.operations[&op], inst.access.unwrap_or_default());
        let effects = operation.effects;
        let exits = self.region.exits.len();
        let vouched = self.witnesses.visit(inst, exits, self.target);
        if !self.target.can_speculate(inst) {
            self.region.nodes[id].past_exits = vouched.unwrap_or(exits);
        }
        if effects.stateful || access.volatile {
            let own = UnitState::of(self.target, op, bindings).filter(|_| !access.volatile);
            self.ordering.add_stateful(&mut self.region.nodes, id, own);
        }
        self.effects.extend((effects.is_observable() || access.volatile).then_some(id));
        if effects.writes_memory {
            self.remark_store(id, access.object);
        }
        let is_constant = matches!(access.object, Object::Symbol(symbol) if self.shared.is_constant(symbol));
        if effects.writes_memory || (effects.reads_memory && !is_constant) {
            let extent = operation.meaning.access_size().map(|size| {
                let (base, offset) = self.sums.of(self.region.nodes[id].inputs[0]);
                Extent { base, offset, size }
            });
            self.ordering.add_access(
                &mut self.region.nodes,
                id,
                Footprint { writes: effects.writes_memory, access, extent },
            );
            self.effects.extend(self.ordering.trim(&mut self.region.nodes));
        }
    }

    /// The units on which an instruction may run. Whoever made it saw to it that there are some.
    fn bindings(&self, op: OpId, inst: &Inst) -> Bindings {
        match &inst.op {
            Op::Requested(_, placement) => self.target.placed(op, placement),
            _ if inst.guard.is_some() => self.target.guardable(op, inst.access),
            _ => self.target.automatic(op, inst.access),
        }
    }
}
