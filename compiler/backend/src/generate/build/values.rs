//! The values of a region: constants, and words that wait in memory. Neither costs anything until it is read.

use tram_osal::{BinaryOp, OpId};

use super::Builder;
use crate::generate::convention::MemorySlot;
use crate::generate::pool::Purpose;
use tram_interface::Constant;
use tram_ir::{Operand, Type};
use tram_schedule::{Backing, Immediate, Node, NodeId, Val, ValueInfo};
use tram_target::{Range, RegisterClass, Source, WORD_BITS};

/// How a value that no node makes yet is to be made.
#[derive(Clone, Copy)]
pub(super) enum Pending {
    Load(MemorySlot),
    Compute(u32),
}

/// What a slot holds, and the nodes that a store to it must follow.
pub(super) struct Contents {
    pub value: Val,
    pub last_access: Option<(NodeId, i32)>,
    pub is_original: bool,
}

impl Builder<'_, '_> {
    /// A value in which only so many low bits can be set.
    pub fn new_narrow_value(&mut self, ty: Type, bits: u32) -> Val {
        self.region.values.push(ValueInfo { ty, ..ValueInfo::computed(bits) })
    }

    pub fn new_value(&mut self, ty: Type) -> Val {
        self.new_narrow_value(ty, ty.bits())
    }

    fn class_of(&self, value: Val) -> &RegisterClass {
        self.target.class_of(self.region.values[value].ty)
    }

    pub fn word(&mut self, word: u32) -> Val {
        self.constant(Immediate::Word(word), Range::only(word))
    }

    pub fn constant(&mut self, immediate: Immediate, range: Range) -> Val {
        if let Some(&value) = self.constants.get(&immediate) {
            return value;
        }
        let value = match self.target.immediates.can_carry(range) {
            true => self.region.values.push(ValueInfo::immediate(immediate, range)),
            false => self.costly_constant(immediate, range),
        };
        self.constants.insert(immediate, value);
        if let Immediate::Word(word) = immediate {
            self.sums.note_constant(value, word);
        }
        value
    }

    fn costly_constant(&mut self, immediate: Immediate, range: Range) -> Val {
        let (backing, pending) = match immediate {
            Immediate::Word(word) if !self.goes_in_table(word) => (Backing::Computed(word), Pending::Compute(word)),
            _ => {
                let address = self.shared.pool.address(Purpose::Constant(immediate));
                (Backing::Memory { address, ready: 0 }, Pending::Load(MemorySlot::Fixed(address)))
            }
        };
        // A computed word passes through result ports as a whole word, whatever its value.
        let bits = if matches!(immediate, Immediate::Word(_)) { WORD_BITS } else { range.bits() };
        let value = self.region.values.push(ValueInfo { backing: Some(backing), ..ValueInfo::computed(bits) });
        self.pending.insert(value, pending);
        value
    }

    fn goes_in_table(&mut self, word: u32) -> bool {
        let address = self.shared.pool.peek(Purpose::Constant(Immediate::Word(word)));
        let (computing, loading) =
            (self.target.recipe(word).len() as u32, 1 + self.target.recipe(address).len() as u32);
        let constant = Constant { word, operations_to_compute: computing, operations_to_load: loading };
        self.shared.hooks.constant_in_table(&constant, computing > loading)
    }

    pub fn operand(&mut self, operand: Operand) -> Val {
        match operand {
            Operand::Value(value) => self.values[&value],
            Operand::Const(word) => self.word(word),
            Operand::Undefined => self.word(0),
            Operand::Symbol(symbol, offset) => {
                let (label, range) = self.shared.symbol(symbol);
                let address = self.constant(Immediate::Address(label), range);
                self.offset(address, offset as u32)
            }
            Operand::Local(local, offset) => {
                let base = self.frame_base.expect("only a function with a frame has locals left");
                self.offset(base, self.plan.frame.locals[local].wrapping_add_signed(offset))
            }
        }
    }

    pub fn offset(&mut self, base: Val, offset: u32) -> Val {
        if offset == 0 {
            return base;
        }
        if let Some(&sum) = self.offsets.get(&(base, offset)) {
            return sum;
        }
        let (add, word) = (self.target.binary(BinaryOp::Add).expect("the verdict demands addition"), self.word(offset));
        let sum = self.compute(add, &[base, word]);
        self.sums.note_addition(sum, [self.sums.of(base), (None, offset)]);
        self.offsets.insert((base, offset), sum);
        sum
    }

    /// Adds an operation that the compiler chose by itself.
    pub fn emit(&mut self, op: OpId, inputs: &[Val], outputs: &[Val]) -> NodeId {
        self.add_node(Node::new(tram_schedule::Work::chosen(self.target, op), inputs, outputs, self.line))
    }

    pub fn compute(&mut self, op: OpId, inputs: &[Val]) -> Val {
        let result = self.new_value(Type::WORD);
        self.emit(op, inputs, &[result]);
        result
    }

    pub fn add_node(&mut self, node: Node) -> NodeId {
        node.reads().for_each(|value| self.make(value));
        self.region.nodes.push(node)
    }

    /// Adds the nodes that make a value, if it has none yet.
    pub fn make(&mut self, value: Val) {
        match self.pending.remove(&value) {
            None => {}
            Some(Pending::Load(slot)) => {
                let address = self.address(slot);
                let load = self.emit(self.class_of(value).load, &[address], &[value]);
                self.memory_slots.entry(slot).and_modify(|contents| contents.last_access = Some((load, 0)));
            }
            Some(Pending::Compute(word)) => self.follow_recipe(self.target.recipe(word), None, Some(value)),
        }
    }

    /// Adds the steps of a recipe that starts from `previous`.
    pub fn follow_recipe(&mut self, recipe: tram_target::Recipe, mut previous: Option<Val>, result: Option<Val>) {
        for (index, (op, sources)) in recipe.iter().enumerate() {
            let input = |source: &Source| match *source {
                Source::Word(word) => self.word(word),
                Source::Previous => previous.expect("a step follows another"),
            };
            let inputs: Vec<_> = sources.iter().map(input).collect();
            let output = result.filter(|_| index + 1 == recipe.len()).unwrap_or_else(|| self.new_value(Type::WORD));
            self.emit(*op, &inputs, &[output]);
            previous = Some(output);
        }
    }

    fn address(&mut self, slot: MemorySlot) -> Val {
        match slot {
            MemorySlot::Frame(offset) => {
                self.offset(self.frame_base.expect("a function with a frame knows its base"), offset)
            }
            MemorySlot::Fixed(address) if self.target.can_carry(address) => self.word(address),
            // The table cannot hold its own addresses.
            MemorySlot::Fixed(address) => {
                let value = self.new_value(Type::WORD);
                self.follow_recipe(self.target.recipe(address), None, Some(value));
                value
            }
        }
    }

    /// Has a slot hold a value by the next exit.
    pub fn store(&mut self, slot: MemorySlot, value: Val) {
        if let Some(old) = self.memory_slots.get(&slot).map(|contents| contents.value) {
            if old == value {
                return;
            }
            self.make(old);
        }
        let address = self.address(slot);
        let store = self.emit(self.class_of(value).store, &[address, value], &[]);
        let old = self.memory_slots.insert(slot, Contents { value, last_access: Some((store, 1)), is_original: false });
        self.region.nodes[store].after.extend(old.and_then(|old| old.last_access));
        self.keep_in_place(store);
        self.effects.push(store);
    }

    /// Lets the scheduler drop and reload the values whose slots the region leaves alone.
    pub fn note_backings(&mut self) {
        for (&slot, contents) in self.memory_slots.iter().filter(|(_, contents)| contents.is_original) {
            if let MemorySlot::Fixed(address) = slot {
                self.region.values[contents.value].backing = Some(Backing::Memory { address, ready: 0 });
            }
        }
    }
}
