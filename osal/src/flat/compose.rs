//! Flat forms put together from others, for the prover.
//!
//! Nothing is simplified or dropped, so these lack the invariants of an operation's own form. That is the point: a
//! division whose result nobody reads still stops the run on a machine that performs it.

use index_vec::IndexVec;

use super::{Flat, Node, NodeId, Ports};
use crate::Primitive;

impl Flat {
    /// Adds an input of 32 bits.
    pub fn add_input(&mut self, index: usize) -> NodeId {
        self.add_word(Primitive::Input(index))
    }

    /// Adds a constant of 32 bits.
    pub fn add_constant(&mut self, word: u32) -> NodeId {
        self.add_word(Primitive::Constant(word.into()))
    }

    fn add_word(&mut self, primitive: Primitive) -> NodeId {
        self.nodes.push(Node { primitive, operands: [].into_iter().collect(), width: 32 })
    }

    /// Adds all that `callee` does with these inputs, which must be as wide as its own. Gives its outputs.
    pub fn add_call(&mut self, callee: &Self, inputs: &[NodeId]) -> Vec<NodeId> {
        let mut renamed: IndexVec<NodeId, NodeId> = IndexVec::with_capacity(callee.nodes.len());
        for node in &callee.nodes {
            let operands = node.operands.iter().map(|&operand| renamed[operand]).collect();
            renamed.push(match node.primitive {
                Primitive::Input(index) => inputs[index],
                _ => self.nodes.push(Node { operands, ..*node }),
            });
        }
        callee.outputs.iter().map(|&output| renamed[output]).collect()
    }

    /// The form that this one is when the inputs on two ports trade places, if they have as many limbs.
    pub fn with_operands_swapped(&self, ports: &Ports, first: usize, second: usize) -> Option<Self> {
        let (first, second) = (ports.input_limbs(first), ports.input_limbs(second));
        if first.len() != second.len() {
            return None;
        }
        let mut swapped = self.clone();
        for node in &mut swapped.nodes {
            match &mut node.primitive {
                Primitive::Input(index) if first.contains(index) => *index = *index - first.start + second.start,
                Primitive::Input(index) if second.contains(index) => *index = *index - second.start + first.start,
                _ => {}
            }
        }
        Some(swapped)
    }
}
