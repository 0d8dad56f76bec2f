//! Flat forms put together from others, for the prover.
//!
//! Nothing is simplified or dropped, so these lack the invariants of an operation's own form. That is the point: a
//! division whose result nobody reads still stops the run on a machine that performs it.

use std::ops::Range;

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::{Flat, Node, NodeId, Ports};
use crate::{Primitive, Storage};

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

    /// The form that this one is when two of its inputs, of one limb each, trade places.
    #[must_use]
    pub fn with_inputs_swapped(&self, first: usize, second: usize) -> Self {
        self.with_limbs_swapped(first..first + 1, second..second + 1)
    }

    /// The form that this one is when the inputs on two ports trade places, if they have as many limbs.
    pub fn with_operands_swapped(&self, ports: &Ports, first: usize, second: usize) -> Option<Self> {
        let (first, second) = (ports.input_limbs(first), ports.input_limbs(second));
        (first.len() == second.len()).then(|| self.with_limbs_swapped(first, second))
    }

    fn with_limbs_swapped(&self, first: Range<usize>, second: Range<usize>) -> Self {
        let mut swapped = self.clone();
        for node in &mut swapped.nodes {
            match &mut node.primitive {
                Primitive::Input(index) if first.contains(index) => *index = *index - first.start + second.start,
                Primitive::Input(index) if second.contains(index) => *index = *index - second.start + first.start,
                _ => {}
            }
        }
        swapped
    }

    /// This form as a function of its declared state, if it reaches that by fixed indices alone.
    ///
    /// Entry `k` of those that it reads or writes is input `inputs + k`. What each holds afterwards follows the
    /// form's own outputs, in the same order.
    pub fn with_state_as_operands(&self, inputs: usize) -> Option<(Self, Vec<(Storage, usize)>)> {
        // Which entry a node reads or writes.
        let entry = |node: &Node| {
            let (storage, index) = match node.primitive {
                Primitive::ReadStorage(storage) => (storage, node.operands.first()),
                Primitive::WriteStorage(storage) => (storage, node.operands.get(1)),
                _ => return None,
            };
            Some(match index.map(|&index| self.nodes[index].primitive) {
                None => Some((storage, 0)),
                Some(Primitive::Constant(index)) => Some((storage, index as usize)),
                Some(_) => None,
            })
        };
        let mut entries: Vec<_> = self.nodes.iter().filter_map(entry).collect::<Option<_>>()?;
        entries.sort();
        entries.dedup();

        let mut pure = Self::default();
        let input = |((storage, _), index): (&(Storage, usize), usize)| {
            pure.nodes.push(Node {
                primitive: Primitive::Input(index),
                operands: [].into_iter().collect(),
                width: storage.width(),
            })
        };
        let before: Vec<_> = entries.iter().zip(inputs..).map(input).collect();
        let mut after = before.clone();
        let mut renamed: IndexVec<NodeId, NodeId> = IndexVec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let operands: SmallVec<_> = node.operands.iter().map(|&operand| renamed[operand]).collect();
            let place = entry(node).flatten().and_then(|entry| entries.binary_search(&entry).ok());
            if let (Primitive::WriteStorage(_), Some(place)) = (node.primitive, place) {
                after[place] = operands[0];
            }
            renamed.push(place.map_or_else(|| pure.nodes.push(Node { operands, ..*node }), |place| before[place]));
        }
        pure.outputs = self.outputs.iter().map(|&output| renamed[output]).chain(after).collect();
        Some((pure, entries))
    }
}
