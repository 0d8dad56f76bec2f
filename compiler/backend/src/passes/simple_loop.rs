//! Loops of one block, and the sums of a value and a constant within them.

use tram_osal::BinaryOp;

use tram_ir::{Block, BlockId, Condition, Edge, End, Function, Operand, Sum, Sums, Value};
use tram_target::{Meaning, Target};

/// A block that branches to itself and calls nothing.
pub(super) struct SimpleLoop<'a> {
    pub id: BlockId,
    pub block: &'a Block,
    pub repeats: Condition,
    pub probability: f32,
    pub back: &'a Edge,
    pub exit: &'a Edge,
    sums: Sums<Value>,
}

impl<'a> SimpleLoop<'a> {
    pub fn new(function: &'a Function, id: BlockId, target: &Target) -> Option<Self> {
        let block = &function.blocks[id];
        let End::Branch(condition, _, edges) = &block.end else { return None };
        let index = edges.iter().position(|edge| edge.target == id).filter(|&index| edges[1 - index].target != id)?;
        block.insts.iter().all(|inst| inst.op.is_plain()).then_some(())?;
        let (repeats, probability) = (if index == 0 { *condition } else { !*condition }, block.end.probability(index));
        let (back, exit, sums) = (&edges[index], &edges[1 - index], Sums::default());
        let mut found = Self { id, block, repeats, probability, back, exit, sums };
        for inst in block.insts.iter().filter(|inst| inst.guard.is_none()) {
            if let (Meaning::Binary(BinaryOp::Add), &[first, second]) = (target.meaning(&inst.op), &inst.inputs[..])
                && let [Some(first), Some(second)] = [first, second].map(|it| found.as_sum(it))
            {
                found.sums.note_addition(inst.outputs[0], [first, second]);
            }
        }
        Some(found)
    }

    /// An operand as a constant away from a value, or from nothing.
    pub fn as_sum(&self, operand: Operand) -> Option<Sum<Value>> {
        match operand {
            Operand::Const(word) => Some((None, word)),
            Operand::Value(value) => Some(self.sums.of(value)),
            _ => None,
        }
    }

    /// The parameters and the results of the instructions.
    pub fn definitions(&self) -> impl Iterator<Item = Value> + use<'a> {
        self.block.params.iter().chain(self.block.insts.iter().flat_map(|inst| &inst.outputs)).copied()
    }
}

/// Adds an empty block through which every edge from outside enters a loop.
pub(super) fn add_preheader(function: &mut Function, header: BlockId, iterations: f32) -> BlockId {
    let id = function.blocks.next_idx();
    let outside = function.blocks.iter_mut_enumerated().filter(|&(from, _)| from != header);
    outside
        .flat_map(|(_, block)| block.end.edges_mut())
        .filter(|edge| edge.target == header)
        .for_each(|edge| edge.target = id);
    let params: Vec<_> =
        function.blocks[header].params.clone().into_iter().map(|param| function.new_value_like(param)).collect();
    let end = End::Jump(Edge { target: header, args: params.iter().map(|&param| param.into()).collect() });
    let Block { line, frequency, .. } = function.blocks[header];
    function.blocks.push(Block { params, insts: Vec::new(), end, line, frequency: frequency / iterations })
}

pub(super) fn trip_count(probability: f32) -> f32 {
    1.0 / (1.0 - probability).max(1e-4)
}
