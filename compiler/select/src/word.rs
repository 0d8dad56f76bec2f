//! The machine's word, which is all that selection computes with. Its bits are held zero-extended.

use smallvec::SmallVec;
use tram_ir::Operand;
use tram_osal::{BinaryOp, BitAnalysis, Flat, KnownBits, Node, NodeId, Primitive};
use tram_target::Target;

/// The width of a machine's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    /// 32 or 64.
    pub bits: u32,
}

impl Word {
    /// That of a machine.
    pub fn of(target: &Target) -> Self {
        Self { bits: target.word_bits }
    }

    /// The word with every bit set.
    pub fn ones(self) -> u64 {
        tram_osal::mask(self.bits)
    }

    /// The bits of an operand that is a number.
    pub fn constant(self, operand: Operand) -> Option<u64> {
        operand.as_number().map(|number| number as u64 & self.ones())
    }

    /// The operand with these bits.
    pub fn operand(self, bits: u64) -> Operand {
        Operand::number(self.signed(bits))
    }

    /// The bits as a signed number.
    pub fn signed(self, bits: u64) -> i64 {
        let spare = u64::BITS - self.bits;
        (bits << spare) as i64 >> spare
    }

    pub(crate) fn unknown(self) -> KnownBits {
        KnownBits::unknown(self.bits)
    }

    pub(crate) fn analyse<'a>(self, flat: &'a Flat, inputs: &[Operand]) -> BitAnalysis<'a> {
        BitAnalysis::new(flat, |input| self.constant(*inputs.get(input)?))
    }

    /// What is known of each result on these operands, given the same of each input.
    pub(crate) fn known(
        self,
        flat: &Flat,
        inputs: &[Operand],
        of: impl Fn(usize) -> KnownBits,
    ) -> SmallVec<[KnownBits; 2]> {
        self.analyse(flat, inputs).known(of).into_iter().map(|result| result.resize(self.bits)).collect()
    }

    /// The bits of each operand that can change an effect, or these bits of the outputs.
    pub(crate) fn demanded(self, flat: &Flat, inputs: &[Operand], outputs: &[u64]) -> SmallVec<[u64; 4]> {
        self.analyse(flat, inputs).demanded(inputs.len(), |output| outputs.get(output).copied().unwrap_or(0))
    }

    /// The same in the `demanded` bits of its outputs, with long sums and products made short where their upper half
    /// cannot matter. To the prover, products of different widths have nothing to do with each other.
    pub(crate) fn narrowed(self, flat: Flat, demanded: u64) -> Flat {
        use BinaryOp::{Add, And, Mul, Or, Shl, Sub, Xor};
        if self.bits == u32::BITS {
            return flat;
        }
        let mut is_whole = vec![false; flat.nodes.len()];
        flat.outputs.iter().for_each(|output| is_whole[output.index()] = demanded > u32::MAX.into());
        for (id, node) in flat.nodes.iter_enumerated().rev() {
            let keeps_low = match node.primitive {
                Primitive::Binary(Add | Sub | Mul | And | Or | Xor | Shl) | Primitive::Select => !is_whole[id.index()],
                primitive => primitive == Primitive::Truncate && node.width <= u32::BITS,
            };
            node.operands.iter().for_each(|operand| is_whole[operand.index()] |= !keeps_low);
        }
        let (mut new, mut renamed) = (Flat::default(), Vec::<NodeId>::new());
        for (node, is_whole) in flat.nodes.iter().zip(is_whole) {
            let mut operands: SmallVec<[_; 3]> = node.operands.iter().map(|it| renamed[it.index()]).collect();
            let is_arithmetic = matches!(node.primitive, Primitive::Binary(Add | Sub | Mul));
            renamed.push(if is_arithmetic && node.width == u64::BITS && !is_whole {
                operands.iter_mut().for_each(|it| *it = add(&mut new, Primitive::Truncate, &[*it], u32::BITS));
                let short = add(&mut new, node.primitive, &operands, u32::BITS);
                add(&mut new, Primitive::ZeroExtend, &[short], u64::BITS)
            } else {
                add(&mut new, node.primitive, &operands, node.width)
            });
        }
        Flat { outputs: flat.outputs.iter().map(|it| renamed[it.index()]).collect(), ..new }
    }

    pub(crate) fn add_input(self, flat: &mut Flat, index: usize) -> NodeId {
        add(flat, Primitive::Input(index), &[], self.bits)
    }

    pub(crate) fn add_constant(self, flat: &mut Flat, bits: u64) -> NodeId {
        add(flat, Primitive::Constant(bits & self.ones()), &[], self.bits)
    }
}

/// Appends a node.
pub(crate) fn add(flat: &mut Flat, primitive: Primitive, operands: &[NodeId], width: u32) -> NodeId {
    flat.nodes.push(Node { primitive, operands: operands.into(), width })
}

/// Appends an operator on a node and a constant.
pub(crate) fn add_with_constant(flat: &mut Flat, operator: BinaryOp, left: NodeId, right: u64) -> NodeId {
    let width = flat.nodes[left].width;
    let right = add(flat, Primitive::Constant(right), &[], width);
    add(flat, Primitive::Binary(operator), &[left, right], width)
}

/// The node, cut or extended to a width.
pub(crate) fn resized(flat: &mut Flat, node: NodeId, width: u32, extension: Primitive) -> NodeId {
    match flat.nodes[node].width {
        own if own == width => node,
        own => add(flat, if own > width { Primitive::Truncate } else { extension }, &[node], width),
    }
}
