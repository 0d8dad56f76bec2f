//! Random regions that can be run: they touch only the rig's array, and exit `n` jumps to the label `n`.

use fastrand::Rng;
use tram_ir::{Line, Type};
use tram_osal::{BinaryOp, OpId};
use tram_schedule::{Exit, Guard, Immediate, Label, Node, NodeId, Region, Val, ValueInfo, Work};
use tram_target::{ClassId, Meaning, Range, Target, WORD_BITS};

use crate::rig::{ADDRESSES, ARRAY, ARRAY_WORDS, PASSED};

struct Writer<'a> {
    target: &'a Target<'a>,
    rng: &'a mut Rng,
    region: Region,
    /// What may be read, oldest first.
    values: Vec<Val>,
    /// The same for those that are wider than a word.
    vectors: Vec<Val>,
    /// The nodes with effects since the last exit.
    effects: Vec<NodeId>,
    /// The last store, and the loads after it, each with the delay that a store owes it.
    accesses: Vec<(NodeId, i32)>,
    last_output: Option<NodeId>,
}

pub fn region(target: &Target, rng: &mut Rng) -> Region {
    let mut region = Region { shares_operands: true, ..Region::default() };
    let values: Vec<_> = (0..PASSED).map(|_| region.values.push(ValueInfo::computed(WORD_BITS))).collect();
    region.entry = target.registers.iter().copied().zip(values.clone()).collect();

    let mut writer =
        Writer { target, rng, region, values, vectors: vec![], effects: vec![], accesses: vec![], last_output: None };
    for _ in 0..writer.rng.usize(15..45) {
        if !target.wide_classes().is_empty() && writer.rng.u8(..4) > 0 {
            writer.operate_on_vectors();
        }
        match writer.rng.u8(..16) {
            0..6 => _ = writer.operate(|_| true),
            6..9 => writer.load(),
            9..12 => writer.store(),
            12 => writer.output(),
            13 | 14 if target.control.predicated_buses != 0 => writer.select(),
            _ => writer.side_exit(),
        }
    }
    writer.vectors.clone().into_iter().for_each(|vector| writer.observe(vector));
    writer.exit(None);
    writer.region.confine_faults(target);
    writer.region
}

impl Writer<'_> {
    fn word(&mut self, word: u32) -> Val {
        let (target, word) = (self.target, self.target.wrap(word.into()));
        let is_same = |info: &ValueInfo| info.immediate.is_some_and(|(known, _)| known == Immediate::Word(word));
        let known = self.region.values.position(is_same);
        known.unwrap_or_else(|| {
            self.region.values.push(ValueInfo::immediate(target, Immediate::Word(word), Range::only(word)))
        })
    }

    fn value(&mut self) -> Val {
        // Recent values make chains, and old ones press on the registers.
        let oldest = if self.rng.bool() { self.values.len() - PASSED } else { 0 };
        self.values[self.rng.usize(oldest..self.values.len())]
    }

    fn operand(&mut self) -> Val {
        let word = self.rng.u32(..) >> self.rng.u32(..32);
        if self.rng.u8(..5) == 0 && self.target.can_carry(self.target.wrap(word.into())) {
            self.word(word)
        } else {
            self.value()
        }
    }

    fn result(&mut self, bits: u32) -> Val {
        self.region.values.push(ValueInfo::computed(bits))
    }

    fn node(&self, op: OpId, inputs: &[Val], outputs: &[Val]) -> Node {
        Node::new(Work::chosen(self.target, op), inputs, outputs, Line::default())
    }

    fn binary(&mut self, op: OpId, left: Val, right: u32) -> Val {
        let (right, result) = (self.word(right), self.result(WORD_BITS));
        self.region.nodes.push(self.node(op, &[left, right], &[result]));
        result
    }

    /// Adds a pure operation with one result.
    fn operate(&mut self, suits: impl Fn(Meaning) -> bool) -> Val {
        let target = self.target;
        let is_plain = |op: &OpId| {
            let (operation, definition) = (&target.operations[op], target.opset.operation(*op));
            let is_integer = definition.operands().all(|operand| !operand.ty.is_float());
            suits(operation.meaning) && operation.effects.is_harmless() && is_integer && definition.outputs.len() == 1
        };
        let op = self.rng.choice(target.selectable().filter(is_plain).collect::<Vec<_>>()).expect("it can compare");
        let binding = &target.operations[&op].bindings[0];
        let inputs: Vec<_> = binding.inputs.iter().map(|_| self.operand()).collect();
        let result = self.result(binding.outputs[0].bits);
        self.region.nodes.push(self.node(op, &inputs, &[result]));
        self.values.push(result);
        result
    }

    /// Adds a pure operation with a vector operand, or a selection of vectors.
    fn operate_on_vectors(&mut self) {
        let target = self.target;
        let is_possible = |op: &OpId| {
            let operation = &target.operations[op];
            let reads_words = operation.bindings[0].inputs.iter().all(|input| input.class == ClassId::WORDS);
            operation.effects.is_harmless() && (reads_words || !self.vectors.is_empty())
        };
        let choices: Vec<_> = target.vector_operations().filter(is_possible).collect();
        let op = self.rng.choice(choices).expect("it can make a vector of a word");
        let (binding, ty) = (&target.operations[&op].bindings[0], target.wide_classes()[0].ty);
        if !self.vectors.is_empty() && self.rng.u8(..8) == 0 {
            let (inputs, guard) = ([self.vector(), self.vector()], Some(self.guard()));
            let result = self.region.values.push(ValueInfo::of_type(target, ty));
            self.region.nodes.push(Node { guard, ..Node::new(Work::Select, &inputs, &[result], Line::default()) });
            return self.vectors.push(result);
        }
        let inputs: Vec<_> = binding
            .inputs
            .iter()
            .map(|it| if it.class == ClassId::WORDS { self.value() } else { self.vector() })
            .collect();
        let is_word = binding.outputs[0].class == ClassId::WORDS;
        let result = self.region.values.push(ValueInfo::of_type(target, if is_word { Type::WORD } else { ty }));
        self.region.nodes.push(self.node(op, &inputs, &[result]));
        if is_word { &mut self.values } else { &mut self.vectors }.push(result);
    }

    fn vector(&mut self) -> Val {
        self.vectors[self.rng.usize(..self.vectors.len())]
    }

    /// Prints a sum of all the bytes of a vector, which so has to live until here.
    fn observe(&mut self, vector: Val) {
        let (op, sum) = (self.target.opset.find("DOT8X16").expect("it is shipped"), self.result(WORD_BITS));
        self.region.nodes.push(self.node(op, &[vector, vector], &[sum]));
        self.print(sum);
    }

    fn guard(&mut self) -> Guard {
        Guard { value: self.operate(|meaning| matches!(meaning, Meaning::Compare(..))), inverted: self.rng.bool() }
    }

    fn address(&mut self) -> Val {
        match [BinaryOp::And, BinaryOp::Add].map(|operator| self.target.binary(operator)) {
            [Some(and), Some(add)] if self.rng.bool() => {
                let index = self.value();
                let offset = self.binary(and, index, 4 * (ARRAY_WORDS - 1));
                self.binary(add, offset, ARRAY)
            }
            _ => {
                let index = self.rng.u32(..ARRAY_WORDS);
                self.word(ARRAY + 4 * index)
            }
        }
    }

    fn load(&mut self) {
        let (address, result) = (self.address(), self.result(WORD_BITS));
        let mut load = self.node(self.target.words().load, &[address], &[result]);
        load.after.extend(self.accesses.first().filter(|&&(_, delay)| delay > 0));
        load.past_exits = if self.rng.bool() { self.region.exits.len() } else { 0 };
        self.accesses.push((self.region.nodes.push(load), 0));
        self.values.push(result);
    }

    fn store(&mut self) {
        let (op, inputs) = (self.target.words().store, [self.address(), self.operand()]);
        let mut store = self.node(op, &inputs, &[]);
        let guardable = self.target.guardable(op, None);
        if guardable != 0 && self.rng.u8(..3) == 0 {
            (store.work, store.guard) = (Work::Operation(op, guardable), Some(self.guard()));
        }
        store.after = std::mem::take(&mut self.accesses);
        let store = self.add_effect(store);
        self.accesses.push((store, 1));
    }

    fn output(&mut self) {
        let value = self.value();
        self.print(value);
    }

    fn print(&mut self, value: Val) {
        let Some(op) = self.target.opset.find("STDOUT").filter(|&op| self.target.is_selectable(op)) else { return };
        let mut output = self.node(op, &[value], &[]);
        output.after.extend(self.last_output.map(|last| (last, 1)));
        self.last_output = Some(self.add_effect(output));
    }

    fn add_effect(&mut self, node: Node) -> NodeId {
        let id = self.region.nodes.push(Node { past_exits: self.region.exits.len(), ..node });
        self.effects.push(id);
        id
    }

    fn select(&mut self) {
        let (inputs, guard, result) = ([self.operand(), self.operand()], self.guard(), self.result(WORD_BITS));
        let select = Node::new(Work::Select, &inputs, &[result], Line::default());
        self.region.nodes.push(Node { guard: Some(guard), ..select });
        self.values.push(result);
    }

    fn side_exit(&mut self) {
        let guard = self.guard();
        if self.target.control.guarded_jumps[usize::from(guard.inverted)] {
            self.exit(Some(guard));
        }
    }

    fn exit(&mut self, guard: Option<Guard>) {
        let past_exits = self.region.exits.len();
        let address = self.region.values.push(ValueInfo::immediate(
            self.target,
            Immediate::Address(Label::new(past_exits)),
            ADDRESSES,
        ));
        let jump = Node { guard, past_exits, ..self.node(self.target.control.jump, &[address], &[]) };
        let transfer = Some(self.region.nodes.push(jump));

        let registers = &self.target.registers[..PASSED];
        let bindings = registers.iter().map(|&cell| (cell, self.value())).collect();
        let effects = std::mem::take(&mut self.effects);
        self.region.exits.push(Exit { transfer, effects, bindings, frequency: 1.0, ..Exit::default() });
    }
}
