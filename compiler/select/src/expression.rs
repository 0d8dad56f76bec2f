//! Small graphs of operations, and their meaning as one flat form.
//!
//! Throughout this pass the *results* of a flat form are its outputs followed by its stores, so that a store is
//! matched like any other root.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_osal::{Flat, Node, NodeId, OpId, Primitive, mask};

use tram_ir::Op;

/// The instructions that the pass can see into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Machine(OpId),
    Select,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Arg {
    Input(usize),
    Constant(u32),
    /// Of this step, the result with this index.
    Result(u16, u16),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Step {
    pub action: Action,
    pub args: SmallVec<[Arg; 3]>,
}

/// Steps in an order in which they can run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Expression {
    pub steps: Vec<Step>,
    pub results: SmallVec<[Arg; 2]>,
}

impl Action {
    pub fn of(op: &Op) -> Option<Self> {
        match op {
            Op::Machine(id) => Some(Self::Machine(*id)),
            Op::Select => Some(Self::Select),
            _ => None,
        }
    }

    pub fn op(self) -> Op {
        match self {
            Self::Machine(id) => Op::Machine(id),
            Self::Select => Op::Select,
        }
    }
}

impl Expression {
    /// Adds a step, and gives its index.
    pub fn push(&mut self, action: Action, args: SmallVec<[Arg; 3]>) -> u16 {
        self.steps.push(Step { action, args });
        (self.steps.len() - 1) as u16
    }

    /// The steps' flat forms joined into one.
    pub fn flatten<'a>(&self, meaning: impl Fn(Action) -> &'a Flat) -> Flat {
        let mut nodes = IndexVec::new();
        let mut results: Vec<SmallVec<[NodeId; 2]>> = Vec::new();
        let node_of = |arg, nodes: &mut IndexVec<NodeId, Node>, results: &[SmallVec<[NodeId; 2]>]| match arg {
            Arg::Input(index) => nodes.push(node(Primitive::Input(index), &[], 32)),
            Arg::Constant(word) => nodes.push(node(Primitive::Constant(word.into()), &[], 32)),
            Arg::Result(step, index) => results[usize::from(step)][usize::from(index)],
        };
        for step in &self.steps {
            let flat = meaning(step.action);
            let mut renamed: IndexVec<NodeId, NodeId> = IndexVec::with_capacity(flat.nodes.len());
            for inner in &flat.nodes {
                let operands = inner.operands.iter().map(|&operand| renamed[operand]).collect();
                renamed.push(match inner.primitive {
                    Primitive::Input(index) => node_of(step.args[index], &mut nodes, &results),
                    _ => nodes.push(Node { operands, ..*inner }),
                });
            }
            results.push(flat.outputs.iter().map(|&output| renamed[output]).collect());
        }
        let outputs = self.results.iter().map(|&arg| node_of(arg, &mut nodes, &results)).collect();
        Flat { nodes, outputs }
    }
}

fn node(primitive: Primitive, operands: &[NodeId], width: u32) -> Node {
    Node { primitive, operands: operands.into(), width }
}

/// What [`Op::Select`] computes.
pub(super) fn select_flat() -> Flat {
    let mut nodes = IndexVec::new();
    let [yes, no, word] = [0, 1, 2].map(|index| nodes.push(node(Primitive::Input(index), &[], 32)));
    let condition = nodes.push(node(Primitive::Truncate, &[word], 1));
    let outputs = vec![nodes.push(node(Primitive::Select, &[condition, yes, no], 32))];
    Flat { nodes, outputs }
}

/// The flat form with its stores listed after its outputs, if it has no effect but on memory.
pub(super) fn with_stores(flat: &Flat) -> Option<Flat> {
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
pub(super) fn slice(flat: &Flat, result: usize) -> Flat {
    let mut needed: IndexVec<NodeId, bool> = flat.nodes.iter().map(|it| it.primitive == Primitive::Require).collect();
    needed[flat.outputs[result]] = true;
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
    Flat { nodes, outputs: vec![renamed[flat.outputs[result]]] }
}

/// Runs flat forms on sample inputs. Memory holds a hash of each address, and a store gives a hash of what it does.
#[derive(Default)]
pub(super) struct Evaluator {
    values: Vec<u64>,
}

impl Evaluator {
    /// The first result.
    pub fn run(&mut self, flat: &Flat, inputs: &[u32]) -> u32 {
        let hash = |word: u64| (word + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_pow(3) >> 24;
        self.values.clear();
        for node in &flat.nodes {
            let mut operands = [0; 3];
            for (value, operand) in operands.iter_mut().zip(&node.operands) {
                *value = self.values[operand.index()];
            }
            self.values.push(match node.primitive {
                Primitive::Input(index) => inputs[index].into(),
                Primitive::Constant(bits) => bits,
                Primitive::Binary(operator) => operator.compute(node.width, operands[0], operands[1]).unwrap_or(0),
                Primitive::Load(_) => hash(operands[0] & mask(32)) & mask(node.width),
                Primitive::Store(_) => hash(operands[0] & mask(32)) ^ operands[1],
                primitive => primitive.compute(node.width, flat.nodes[node.operands[0]].width, operands).unwrap_or(0),
            });
        }
        self.values[flat.outputs[0].index()] as u32
    }
}
