//! Which bits of a value are known, and which are ever looked at.
//!
//! The flat form's builder, the prover, the compiler and the JIT all reason by these rules. Every answer is
//! conservative: a bit that is not known to be clear may be clear all the same, and a demanded bit may not matter.
//!
//! ```
//! use tram_osal::{BitAnalysis, KnownBits, Opset};
//!
//! let opset = Opset::shipped();
//! let shift = opset.flatten(opset.require("shru")?)?;
//! let by_24 = BitAnalysis::new(&shift, |input| (input == 1).then_some(24));
//! // `x >> 24` is a byte, and its lowest bit is bit 24 of `x`.
//! assert_eq!(by_24.known(|_| KnownBits::unknown(32))[0].significant(), 8);
//! assert_eq!(by_24.demanded(2, |_| 1)[0], 1 << 24);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod demanded;
mod known;

pub use known::KnownBits;
use smallvec::{SmallVec, smallvec};

use crate::{Flat, Node, NodeId, Primitive, mask};

/// Something for each node. Most flat forms are short.
type PerNode<T> = SmallVec<[T; 16]>;

/// Follows bits through a flat form of which some inputs are constants.
pub struct BitAnalysis<'a> {
    flat: &'a Flat,
    constants: PerNode<Option<u64>>,
}

impl<'a> BitAnalysis<'a> {
    /// `constant_input` gives the value of each input that has only one.
    pub fn new(flat: &'a Flat, constant_input: impl Fn(usize) -> Option<u64>) -> Self {
        let mut analysis = Self { flat, constants: PerNode::new() };
        for node in &flat.nodes {
            let value = match node.primitive {
                Primitive::Input(index) => constant_input(index).map(|value| value & mask(node.width)),
                _ => analysis.fold(node),
            };
            analysis.constants.push(value);
        }
        analysis
    }

    /// The value of a node, if the constant inputs decide it.
    pub fn constant(&self, node: NodeId) -> Option<u64> {
        self.constants[node.index()]
    }

    /// What is known of each output, given what is known of each input.
    pub fn known(&self, input: impl Fn(usize) -> KnownBits) -> SmallVec<[KnownBits; 2]> {
        let mut known = PerNode::new();
        for (id, node) in self.flat.nodes.iter_enumerated() {
            known.push(match (self.constant(id), node.primitive) {
                (Some(value), _) => KnownBits::constant(value, node.width),
                (None, Primitive::Input(index)) => input(index).read_as(node.width),
                (None, _) => KnownBits::of_node(node, |operand| known[operand.index()], self.second_operand(node)),
            });
        }
        self.flat.outputs.iter().map(|output| known[output.index()]).collect()
    }

    /// The bits of each of the `inputs` that can change an effect, or the bits that `output` gives for each output.
    pub fn demanded(&self, inputs: usize, output: impl Fn(usize) -> u64) -> SmallVec<[u64; 4]> {
        let mut of_nodes: PerNode<u64> = smallvec![0; self.flat.nodes.len()];
        for (index, node) in self.flat.outputs.iter().enumerate() {
            of_nodes[node.index()] |= output(index);
        }
        let mut of_inputs = smallvec![0; inputs];
        // Backwards, so that all users of a node have been seen before it is.
        for (id, node) in self.flat.nodes.iter_enumerated().rev() {
            let bits = of_nodes[id.index()] & mask(node.width);
            if let Primitive::Input(index) = node.primitive {
                of_inputs[index] |= bits;
            }
            let second = self.second_operand(node);
            for (index, &operand) in node.operands.iter().enumerate() {
                let width = self.flat.nodes[operand].width;
                of_nodes[operand.index()] |= demanded::of_operand(node.primitive, index, width, bits, second);
            }
        }
        of_inputs
    }

    /// The node's second operand, if that is constant: a shift's count, or a mask.
    fn second_operand(&self, node: &Node) -> Option<u64> {
        self.constant(*node.operands.get(1)?)
    }

    fn fold(&self, node: &Node) -> Option<u64> {
        let mut values = [0; 3];
        for (value, &operand) in values.iter_mut().zip(&node.operands) {
            *value = self.constant(operand)?;
        }
        let operand_width = node.operands.first().map_or(0, |&first| self.flat.nodes[first].width);
        node.primitive.compute(node.width, operand_width, values)
    }
}
