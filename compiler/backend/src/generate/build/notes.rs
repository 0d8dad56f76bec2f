//! The debugger's notes in the terms of a region. Nothing here adds a value or a node to it.

use rustc_hash::FxHashMap;
use tram_ir::{BlockId, End, Event, Input, Line, Object, Operand, SymbolId};
use tram_osal::BinaryOp;
use tram_schedule::{Backing, Immediate, Label, NodeId, Val, Work};
use tram_source::{Formula, MarkId, Term};
use tram_target::Meaning;

use super::Builder;
use crate::generate::convention::MemorySlot;

/// What the formula of a remark reads.
#[derive(Clone, Copy)]
pub(in crate::generate) enum Known {
    Value(Val),
    Slot(u32),
}

pub(in crate::generate) enum Matter {
    Bind(u32, Formula<Known>),
    /// With the variables that stores out of order have unsettled; none stands for any.
    Mark(MarkId, Vec<Option<SymbolId>>),
    /// By its index.
    Store(usize),
}

/// A note, with the number of exits before it.
pub(in crate::generate) struct Remark {
    pub exits: usize,
    pub only: Option<Formula<Known>>,
    pub matter: Matter,
}

pub(in crate::generate) struct Store {
    pub node: NodeId,
    pub variable: Option<SymbolId>,
    /// Its address and its size, if it is a plain one.
    pub bytes: Option<(Formula<Known>, u64)>,
    line: Line,
}

/// All that a region tells the debugger, in the source's order.
#[derive(Default)]
pub(in crate::generate) struct Remarks {
    pub list: Vec<Remark>,
    pub stores: Vec<Store>,
    /// The exits that end a hardware loop, each with the loop's start.
    pub repeats: Vec<(usize, Label)>,
    /// The exit that is a call.
    pub call: Option<usize>,
    /// Control never leaves it.
    pub is_dead_end: bool,
    /// The slots that its function takes, with those that it has added.
    pub slot_count: u32,
    /// The stores of the blocks before this one.
    settled: usize,
}

fn variable(object: Object) -> Option<SymbolId> {
    if let Object::Symbol(symbol) = object { Some(symbol) } else { None }
}

impl Builder<'_, '_> {
    pub(super) fn remark_store(&mut self, node: NodeId, object: Object) {
        if self.remarks.is_none() {
            return;
        }
        let own = &self.region.nodes[node];
        let bytes = match own.work {
            Work::Operation(op, _) if let Meaning::Store(size) = self.target.operations[&op].meaning => {
                Some((self.known(own.inputs[0]), size.into()))
            }
            _ => None,
        };
        let store = Store { node, variable: variable(object), bytes, line: own.line };
        if let Some(remarks) = &mut self.remarks {
            remarks.stores.push(store);
        }
    }

    /// Takes in the notes of a block whose instructions have been added, and whose exits have not.
    pub(super) fn remark(&mut self, id: BlockId) {
        let Some(mut remarks) = self.remarks.take() else { return };
        let (block, exits) = (&self.plan.function.blocks[id], self.region.exits.len());

        // The stores of a line are those that its notes speak of, in order, provided that they are as many.
        let mut lines = FxHashMap::<Line, (Vec<usize>, usize)>::default();
        (remarks.settled..remarks.stores.len())
            .rev()
            .for_each(|at| lines.entry(remarks.stores[at].line).or_default().0.push(at));
        let noted = || {
            block
                .notes
                .iter()
                .filter_map(|it| if let Event::Store(line, object) = it.event { Some((line, object)) } else { None })
        };
        noted().for_each(|(line, _)| lines.entry(line).or_default().1 += 1);
        lines.retain(|_, (stores, notes)| stores.len() == *notes);
        let strays = Vec::from_iter(
            (remarks.settled..remarks.stores.len()).filter(|&at| !lines.contains_key(&remarks.stores[at].line)),
        );
        let missing = noted().filter(|(line, _)| !lines.contains_key(line)).map(|(_, object)| variable(object));
        let mut doubts: Vec<_> = missing.chain(strays.iter().map(|&at| remarks.stores[at].variable)).collect();
        doubts.sort_unstable();
        doubts.dedup();

        for note in &block.notes {
            let matter = match &note.event {
                Event::Bind(slot, formula) => Matter::Bind(*slot, self.resolve(formula)),
                Event::Mark(mark) => Matter::Mark(*mark, doubts.clone()),
                Event::Store(line, _) if let Some(at) = lines.get_mut(line).and_then(|it| it.0.pop()) => {
                    Matter::Store(at)
                }
                Event::Store(..) | Event::Cut => continue,
            };
            remarks.list.push(Remark { exits, only: note.only.as_ref().map(|only| self.resolve(only)), matter });
        }
        remarks.list.extend(strays.into_iter().map(|at| Remark { exits, only: None, matter: Matter::Store(at) }));
        remarks.settled = remarks.stores.len();
        let label = self.plan.labels[self.plan.traces.trace_of[id]];
        remarks.repeats.extend(self.plan.loop_ends.contains_key(&id).then_some((exits, label)));
        remarks.call = block
            .insts
            .last()
            .is_some_and(|last| last.is_call() && self.shared.sequence(last).is_none())
            .then_some(exits);
        remarks.is_dead_end = block.end == End::Unreachable;
        self.remarks = Some(remarks);
    }

    /// A value that waits in memory throughout the region is read from there, at its start.
    pub(super) fn finish_remarks(&mut self) -> Option<Remarks> {
        let mut remarks = self.remarks.take()?;
        let (bits, mut loads, mut slots) = (self.target.word_bits, Vec::new(), FxHashMap::default());
        let is_waiting = |value: Val| self.region.entry.iter().all(|&(_, held)| held != value);
        let waiting = self.memory_slots.iter().filter(|(_, it)| it.is_original && is_waiting(it.value));
        let homes: FxHashMap<_, _> = waiting.map(|(&slot, contents)| (contents.value, slot)).collect();
        remarks.slot_count = self.plan.function.slot_count;
        for Remark { only, matter, .. } in &mut remarks.list {
            let bound = if let Matter::Bind(_, formula) = matter { Some(formula) } else { None };
            for term in bound.into_iter().chain(only).flat_map(|formula| &mut formula.0) {
                let Term::Leaf(Known::Value(value)) = *term else { continue };
                let mut address = match homes.get(&value) {
                    Some(&MemorySlot::Fixed(address)) => Term::Number(address.into()).into(),
                    Some(&MemorySlot::Frame(offset)) if !self.plan.frame.floats => self.in_frame(offset),
                    _ => continue,
                };
                *term = Term::Leaf(Known::Slot(*slots.entry(value).or_insert_with(|| {
                    address.0.push(Term::Load(bits as u8 / 8));
                    loads.push(Remark { exits: 0, only: None, matter: Matter::Bind(remarks.slot_count, address) });
                    remarks.slot_count += 1;
                    remarks.slot_count - 1
                })));
            }
        }
        remarks.list.splice(..0, loads);
        Some(remarks)
    }

    fn in_frame(&self, offset: u32) -> Formula<Known> {
        let base = self.frame_base.map(|base| self.known(base)).unwrap_or_default();
        base.with(BinaryOp::Add, self.target.word_bits, Term::Number(offset.into()).into())
    }

    fn known(&self, value: Val) -> Formula<Known> {
        let info = self.region.values[value];
        match (info.immediate, info.backing) {
            (Some((Immediate::Word(word), _)), _) | (_, Some(Backing::Computed(word))) => {
                Term::Number(self.target.unsigned(word)).into()
            }
            _ if info.ty.bits() > self.target.word_bits => Formula::default(),
            _ => Formula::of(Known::Value(value)),
        }
    }

    fn resolve(&self, formula: &Formula<Input>) -> Formula<Known> {
        formula.substitute(|input| match input {
            Input::Slot(slot) => Formula::of(Known::Slot(slot)),
            Input::Operand(Operand::Value(value)) => {
                self.values.get(&value).map(|&it| self.known(it)).unwrap_or_default()
            }
            Input::Operand(Operand::Local(local, offset)) if let Some(start) = self.plan.frame.locals.get(local) => {
                self.in_frame(start.wrapping_add_signed(offset))
            }
            Input::Operand(other) => {
                other.as_number().map(|it| Term::Number(self.target.unsigned(it)).into()).unwrap_or_default()
            }
        })
    }
}
