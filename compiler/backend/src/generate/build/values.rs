//! The values of a region: constants, and those that wait in memory. Neither costs anything until it is read.

use tram_osal::{BinaryOp, OpId};

use super::Builder;
use crate::generate::convention::MemorySlot;
use crate::generate::pool::Purpose;
use tram_interface::Constant;
use tram_ir::{Operand, Type, Value};
use tram_schedule::{Backing, Immediate, Node, NodeId, Val, ValueInfo};
use tram_target::{ClassId, Memory, Range, RegisterClass, Source};

/// How a value that no node makes yet is to be made.
#[derive(Clone, Copy)]
pub(super) enum Pending {
    Load(MemorySlot),
    Compute(i64),
}

/// What a slot holds, and the nodes that a store to it must follow.
pub(super) struct Contents {
    pub value: Val,
    pub last_accesses: Vec<(NodeId, i32)>,
    pub is_original: bool,
}

impl<'a> Builder<'a, '_> {
    /// A value in which only so many low bits can be set.
    pub fn new_narrow_value(&mut self, ty: Type, bits: u32) -> Val {
        self.region.values.push(ValueInfo { ty, ..ValueInfo::computed(bits) })
    }

    pub fn new_value(&mut self, ty: Type) -> Val {
        self.region.values.push(ValueInfo::of_type(self.target, ty))
    }

    fn class_of(&self, value: Val) -> &'a RegisterClass {
        self.target.class_of(self.region.values[value].ty)
    }

    pub fn word(&mut self, number: impl Into<i64>) -> Val {
        let word = self.target.wrap(number.into());
        self.constant(Immediate::Word(word), Range::only(word))
    }

    pub fn constant(&mut self, immediate: Immediate, range: Range) -> Val {
        if let Some(&value) = self.constants.get(&immediate) {
            return value;
        }
        let value = match self.target.immediates.can_carry(range) {
            true => self.region.values.push(ValueInfo::immediate(self.target, immediate, range)),
            false => self.costly_constant(immediate, range),
        };
        self.constants.insert(immediate, value);
        if let Immediate::Word(word) = immediate {
            self.sums.note_constant(value, word as u32);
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
        let bits = if matches!(immediate, Immediate::Word(_)) {
            self.target.word_bits
        } else {
            range.bits(self.target.word_bits)
        };
        let value = self.region.values.push(ValueInfo { backing: Some(backing), ..ValueInfo::computed(bits) });
        self.pending.insert(value, pending);
        value
    }

    fn goes_in_table(&mut self, word: i64) -> bool {
        let address = self.target.wrap(self.shared.pool.peek(Immediate::Word(word)).into());
        let (computing, loading) =
            (self.target.recipe(word).len() as u32, 1 + self.target.recipe(address).len() as u32);
        let Operand::Const(word) = Operand::number(word) else { return computing > loading };
        let constant = Constant { word, operations_to_compute: computing, operations_to_load: loading };
        self.shared.hooks.constant_in_table(&constant, computing > loading)
    }

    /// An operand in a place that wants a value of this class.
    pub fn operand_for(&mut self, operand: Operand, class: ClassId) -> Val {
        let ty = self.target.classes[class].ty;
        match operand {
            Operand::Undefined if class != ClassId::WORDS => {
                self.region.values.push(ValueInfo::anything(self.target, ty))
            }
            Operand::Const(_) if class != ClassId::WORDS => {
                let address = self.shared.pool.address(Purpose::Zeros(class));
                let backing = Some(Backing::Memory { address, ready: 0 });
                let zeros = self.region.values.push(ValueInfo { backing, ..ValueInfo::of_type(self.target, ty) });
                self.pending.insert(zeros, Pending::Load(MemorySlot::Fixed(address)));
                zeros
            }
            _ => self.operand(operand),
        }
    }

    /// The class of a value of the function.
    pub fn class(&self, value: Value) -> ClassId {
        self.target.class_id(self.plan.function.types[value])
    }

    /// A value, or else a word.
    pub fn operand(&mut self, operand: Operand) -> Val {
        match operand {
            Operand::Value(value) => self.values[&value],
            Operand::Const(word) => self.word(word as i32),
            Operand::Long(word) => self.word(word),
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

    /// The offset is signed.
    pub fn offset(&mut self, base: Val, offset: u32) -> Val {
        if offset == 0 {
            return base;
        }
        if let Some(&sum) = self.offsets.get(&(base, offset)) {
            return sum;
        }
        let (add, word) =
            (self.target.binary(BinaryOp::Add).expect("the verdict demands addition"), self.word(offset as i32));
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
                let loads = self.load(slot, value);
                self.memory_slots
                    .entry(slot)
                    .and_modify(|contents| contents.last_accesses = loads.into_iter().map(|load| (load, 0)).collect());
            }
            Some(Pending::Compute(word)) => self.follow_recipe(self.target.recipe(word), None, Some(value)),
        }
    }

    /// Adds the nodes that load a value, and gives those that read memory.
    fn load(&mut self, slot: MemorySlot, value: Val) -> Vec<NodeId> {
        let class = self.class_of(value);
        let Memory::ByWords { insert, .. } = class.memory else {
            let address = self.address(slot, 0);
            return vec![self.emit(class.load, &[address], &[value])];
        };
        let (mut vector, mut loads) = (self.region.values.push(ValueInfo::anything(self.target, class.ty)), Vec::new());
        let mut words = self.target.words_of(class, 0).peekable();
        while let Some((index, offset)) = words.next() {
            let (address, word) = (self.address(slot, offset), self.new_value(Type::WORD));
            loads.push(self.emit(class.load, &[address], &[word]));
            let inputs = [vector, self.word(index), word];
            vector = if words.peek().is_some() { self.new_value(class.ty) } else { value };
            self.emit(insert, &inputs, &[vector]);
        }
        loads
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

    /// Of the byte so far into a slot.
    fn address(&mut self, slot: MemorySlot, within: u32) -> Val {
        let address = match slot {
            MemorySlot::Frame(offset) => {
                return self.offset(self.frame_base.expect("a function with a frame knows its base"), offset + within);
            }
            MemorySlot::Fixed(address) => self.target.wrap(i64::from(address) + i64::from(within)),
        };
        if self.target.can_carry(address) {
            return self.word(address);
        }
        // The table cannot hold its own addresses.
        let value = self.new_value(Type::WORD);
        self.follow_recipe(self.target.recipe(address), None, Some(value));
        value
    }

    /// Has a slot hold a value by the next exit.
    pub fn store(&mut self, slot: MemorySlot, value: Val) {
        if let Some(old) = self.memory_slots.get(&slot).map(|contents| contents.value) {
            if old == value {
                return;
            }
            self.make(old);
        }
        let class = self.class_of(value);
        let parts = match class.memory {
            Memory::Whole { .. } => vec![(0, value)],
            Memory::ByWords { extract, .. } => {
                let words = self.target.words_of(class, 0);
                let extracted = |(index, offset)| {
                    let index = self.word(index);
                    (offset, self.compute(extract, &[value, index]))
                };
                words.map(extracted).collect()
            }
        };
        let mut stores = Vec::new();
        for (offset, part) in parts {
            let address = self.address(slot, offset);
            stores.push(self.emit(class.store, &[address, part], &[]));
        }
        let last_accesses = stores.iter().map(|&store| (store, 1)).collect();
        let old = self.memory_slots.insert(slot, Contents { value, last_accesses, is_original: false });
        for store in stores {
            self.region.nodes[store].after.extend(old.iter().flat_map(|old| &old.last_accesses));
            self.keep_in_place(store);
            self.effects.push(store);
        }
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
