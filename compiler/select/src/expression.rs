//! A few instructions apart from any block, and their meaning as one flat form.
//!
//! An expression is what is left of a part of a [`Graph`](crate::Graph) without the names of its values, so it can be
//! compared and hashed. Cones, the spellings of operations and the explorer's candidates are all expressions.
//!
//! Throughout this pass the *results* of a flat form are its outputs followed by its stores, so that a store is
//! matched like any other root.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_ir::{Op, SymbolId};
use tram_osal::{Flat, Node, NodeId, OpId, Primitive, mask};

use crate::word::{Word, add};

/// The instructions that the pass can see into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// As [`Op::Machine`].
    Machine(OpId),
    /// As [`Op::Select`].
    Select,
    /// This load from this constant array, at the sum of two offsets.
    Lookup(OpId, SymbolId),
}

/// What a step reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    /// An input of the expression.
    Input(usize),
    /// A word.
    Constant(u64),
    /// Of this step, the result with this index.
    Result(u16, u16),
}

/// One instruction of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// What it does.
    pub action: Action,
    /// Its inputs.
    pub args: SmallVec<[Arg; 3]>,
}

/// A few instructions, as a function of numbered inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Expression {
    /// In an order in which they can run.
    pub steps: Vec<Step>,
    /// Its outputs, then its stores.
    pub results: SmallVec<[Arg; 2]>,
}

impl Action {
    pub(crate) fn of(op: &Op) -> Option<Self> {
        match op {
            Op::Machine(id) => Some(Self::Machine(*id)),
            Op::Select => Some(Self::Select),
            _ => None,
        }
    }

    pub(crate) fn op(self) -> Op {
        match self {
            Self::Machine(id) | Self::Lookup(id, _) => Op::Machine(id),
            Self::Select => Op::Select,
        }
    }
}

impl Expression {
    /// Adds a step, and gives its index.
    pub(crate) fn push(&mut self, action: Action, args: SmallVec<[Arg; 3]>) -> u16 {
        self.steps.push(Step { action, args });
        (self.steps.len() - 1) as u16
    }

    /// The steps' flat forms joined into one.
    pub(crate) fn flatten<'a>(&self, word: Word, meaning: impl Fn(Action) -> &'a Flat) -> Flat {
        let mut whole = Flat { nodes: IndexVec::new(), outputs: Vec::new() };
        let mut results: Vec<Vec<NodeId>> = Vec::new();
        let node_of = |arg, whole: &mut Flat, results: &[Vec<NodeId>]| match arg {
            Arg::Input(index) => word.add_input(whole, index),
            Arg::Constant(bits) => word.add_constant(whole, bits),
            Arg::Result(step, index) => results[usize::from(step)][usize::from(index)],
        };
        for step in &self.steps {
            let inputs: SmallVec<[_; 3]> = step.args.iter().map(|&arg| node_of(arg, &mut whole, &results)).collect();
            results.push(whole.add_call(meaning(step.action), &inputs));
        }
        whole.outputs = self.results.iter().map(|&arg| node_of(arg, &mut whole, &results)).collect();
        whole
    }
}

/// What [`Op::Select`] computes.
pub(crate) fn select_flat(word: Word) -> Flat {
    let mut flat = Flat::default();
    let [yes, no, flag] = [0, 1, 2].map(|index| word.add_input(&mut flat, index));
    let condition = add(&mut flat, Primitive::Truncate, &[flag], 1);
    flat.outputs = vec![add(&mut flat, Primitive::Select, &[condition, yes, no], word.bits)];
    flat
}

/// The flat form with its stores listed after its outputs, if it has no effect but on memory.
pub(crate) fn with_stores(flat: &Flat) -> Option<Flat> {
    let mut whole = flat.clone();
    for (id, node) in flat.nodes.iter_enumerated() {
        match node.primitive {
            Primitive::Store(_) => whole.outputs.push(id),
            Primitive::Load(_) | Primitive::Require => {}
            primitive if primitive.is_pure() => {}
            _ => return None,
        }
    }
    Some(whole)
}

/// The part of a flat form that one result needs, with all that the form requires of its inputs.
pub(crate) fn slice(flat: &Flat, result: usize) -> Flat {
    needed_for(flat, &[flat.outputs[result]])
}

/// Likewise, with any nodes as the outputs.
pub(crate) fn needed_for(flat: &Flat, outputs: &[NodeId]) -> Flat {
    let mut needed: IndexVec<NodeId, bool> = flat.nodes.iter().map(|it| it.primitive == Primitive::Require).collect();
    outputs.iter().for_each(|&output| needed[output] = true);
    for (id, node) in flat.nodes.iter_enumerated().rev() {
        if needed[id] {
            node.operands.iter().for_each(|&operand| needed[operand] = true);
        }
    }
    let mut renamed: IndexVec<NodeId, NodeId> = index_vec![NodeId::new(0); flat.nodes.len()];
    let mut nodes = IndexVec::new();
    for (id, node) in flat.nodes.iter_enumerated().filter(|(id, _)| needed[*id]) {
        renamed[id] = nodes.push(Node { operands: node.operands.iter().map(|&it| renamed[it]).collect(), ..*node });
    }
    Flat { nodes, outputs: outputs.iter().map(|&output| renamed[output]).collect() }
}

/// Runs flat forms on sample inputs. Memory holds a hash of each address, and a store gives a hash of what it does.
#[derive(Default)]
pub struct Evaluator {
    values: Vec<u64>,
    /// Whether the last run had inputs that its form rules out.
    pub(crate) is_out_of_range: bool,
}

impl Evaluator {
    /// The first result.
    pub(crate) fn run(&mut self, flat: &Flat, inputs: &[u64]) -> u64 {
        self.results(flat, inputs).next().expect("a flat form has a result")
    }

    /// All results.
    pub fn results(&mut self, flat: &Flat, inputs: &[u64]) -> impl Iterator<Item = u64> {
        let hash = |word: u64| (word + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_pow(3) >> 24;
        self.values.clear();
        self.is_out_of_range = false;
        for node in &flat.nodes {
            let mut operands = [0; 3];
            for (value, operand) in operands.iter_mut().zip(&node.operands) {
                *value = self.values[operand.index()];
            }
            self.is_out_of_range |= node.primitive == Primitive::Require && operands[0] == 0;
            self.values.push(match node.primitive {
                Primitive::Input(index) => inputs[index] & mask(node.width),
                Primitive::Constant(bits) => bits,
                Primitive::Binary(operator) => operator.compute(node.width, operands[0], operands[1]).unwrap_or(0),
                Primitive::Load(_) => hash(operands[0] & mask(32)) & mask(node.width),
                Primitive::Store(_) => hash(operands[0] & mask(32)) ^ operands[1],
                primitive => primitive.compute(node.width, flat.nodes[node.operands[0]].width, operands).unwrap_or(0),
            });
        }
        flat.outputs.iter().map(|output| self.values[output.index()])
    }
}
