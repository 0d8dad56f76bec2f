//! Which bits of a value are known, and which are ever looked at.
//!
//! LLVM uses both to rewrite: it drops a mask before a byte store, and compares bytes as unsigned. A match that is to
//! survive this has to hold only for the words that can occur, and only in the bits that matter.

use smallvec::{SmallVec, smallvec};
use tram_osal::prove::KnownBits;
use tram_osal::{BinaryOp, Flat, Node, Primitive, mask, signed};

use tram_ir::Operand;

/// What holds for every value of a word. The default knows nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Known {
    pub zeros: u32,
    /// How many bits below the top one equal it.
    pub copies: u32,
}

impl From<Known> for KnownBits {
    fn from(known: Known) -> Self {
        Self { zeros: known.zeros.into(), copies: known.copies }
    }
}

impl Known {
    /// A word like this one of which the facts hold.
    pub fn impose(self, word: u32) -> u32 {
        ((word << self.copies) as i32 >> self.copies) as u32 & !self.zeros
    }

    /// What still holds if the bits outside `kept` change.
    pub fn within(self, kept: u32) -> Self {
        Self { zeros: self.zeros & kept, copies: self.copies.min(kept.leading_ones().saturating_sub(1)) }
    }

    pub fn is_flag(self) -> bool {
        self.zeros | 1 == u32::MAX
    }

    /// The facts of a value narrower than a word are those of its zero extension.
    fn new(zeros: u32, copies: u32) -> Self {
        let copies = copies.min(31);
        let zeros = if zeros >> 31 == 1 { zeros | !(u32::MAX >> 1 >> copies) } else { zeros };
        Self { zeros, copies: copies.max(zeros.leading_ones().saturating_sub(1)) }
    }

    fn spanning(high_zeros: u32, low_zeros: u32, copies: u32) -> Self {
        Self::new(!mask(32 - high_zeros.min(32)) as u32 | mask(low_zeros.min(32)) as u32, copies)
    }

    pub fn constant(word: u32) -> Self {
        Self::new(!word, word.leading_ones().saturating_sub(1))
    }

    fn either(self, other: Self) -> Self {
        Self::new(self.zeros & other.zeros, self.copies.min(other.copies))
    }

    fn binary(operator: BinaryOp, a: Self, b: Self, count: Option<u32>) -> Self {
        let (high, low) = (|it: Self| it.zeros.leading_ones(), |it: Self| it.zeros.trailing_ones());
        let copies = a.copies.min(b.copies);
        match (operator, count) {
            (BinaryOp::And, _) => Self::new(a.zeros | b.zeros, copies),
            (BinaryOp::Or | BinaryOp::Xor, _) => a.either(b),
            (BinaryOp::Add, _) if a.zeros | b.zeros == u32::MAX => a.either(b),
            (BinaryOp::Add, _) => {
                Self::spanning(high(a).min(high(b)).saturating_sub(1), low(a).min(low(b)), copies.saturating_sub(1))
            }
            (BinaryOp::Sub, _) => Self::spanning(0, low(a).min(low(b)), copies.saturating_sub(1)),
            (BinaryOp::Mul, _) => {
                let copies = (a.copies + b.copies).saturating_sub(32);
                Self::spanning((high(a) + high(b)).saturating_sub(32), low(a) + low(b), copies)
            }
            (BinaryOp::Shl, Some(count)) => Self::new(!(!a.zeros << count), a.copies.saturating_sub(count)),
            (BinaryOp::ShrU, Some(count)) => Self::new(!(!a.zeros >> count), 0),
            (BinaryOp::Shr, Some(count)) => Self::new((a.zeros as i32 >> count) as u32, a.copies + count),
            (BinaryOp::ShrU, None) => Self::spanning(high(a), 0, 0),
            (BinaryOp::Shr, None) => Self::spanning(high(a), 0, a.copies),
            _ => Self::default(),
        }
    }
}

/// The value of each node that the constant inputs decide.
pub fn constants(flat: &Flat, inputs: &[Operand]) -> SmallVec<[Option<u64>; 16]> {
    let mut values: SmallVec<[Option<u64>; 16]> = SmallVec::new();
    for node in &flat.nodes {
        let computed = || {
            let mut operands = [0; 3];
            for (value, operand) in operands.iter_mut().zip(&node.operands) {
                *value = values[operand.index()]?;
            }
            node.primitive.compute(node.width, node.operands.first().map_or(0, |&it| flat.nodes[it].width), operands)
        };
        values.push(match node.primitive {
            Primitive::Input(index) => match inputs[index] {
                Operand::Const(word) => Some(word.into()),
                _ => None,
            },
            _ => computed(),
        });
    }
    values
}

/// What is known of each result. Of a wider node only the low word is followed.
pub fn known(flat: &Flat, inputs: &[Operand], of: impl Fn(usize) -> Known) -> SmallVec<[Known; 2]> {
    let constants = constants(flat, inputs);
    let mut all: SmallVec<[Known; 16]> = SmallVec::new();
    for (node, &constant) in flat.nodes.iter().zip(&constants) {
        let operand = |index: usize| all[node.operands[index].index()];
        let above_width = !mask(node.width) as u32;
        all.push(match (node.primitive, constant) {
            (_, Some(bits)) => Known::constant(bits as u32),
            (Primitive::Input(index), _) => of(index),
            (Primitive::Binary(operator), _) if node.width == 32 => {
                let count = constants[node.operands[1].index()].map(|count| count as u32 % 32);
                Known::binary(operator, operand(0), operand(1), count)
            }
            (Primitive::Select, _) => operand(1).either(operand(2)),
            (Primitive::Truncate | Primitive::ZeroExtend, _) if node.width >= 32 => operand(0),
            (Primitive::Truncate | Primitive::ZeroExtend, _) => Known::new(operand(0).zeros | above_width, 0),
            (Primitive::SignExtend, _) if node.width >= 32 => match flat.nodes[node.operands[0]].width {
                32.. => operand(0),
                from => Known::new(signed(operand(0).zeros.into(), from) as u32, 32 - from),
            },
            _ => Known::new(above_width, 0),
        });
    }
    flat.outputs.iter().map(|output| all[output.index()]).collect()
}

/// The bits of each input that can change an effect, or these bits of the outputs.
pub fn demanded(flat: &Flat, inputs: &[Operand], outputs: &[u32]) -> SmallVec<[u32; 4]> {
    let constants = constants(flat, inputs);
    let mut wanted: SmallVec<[u64; 16]> = smallvec![0; flat.nodes.len()];
    flat.outputs.iter().zip(outputs).for_each(|(output, &bits)| wanted[output.index()] |= u64::from(bits));
    let mut found = smallvec![0; inputs.len()];
    for (id, node) in flat.nodes.iter_enumerated().rev() {
        let bits = wanted[id.index()] & mask(node.width);
        if let Primitive::Input(index) = node.primitive {
            found[index] |= bits as u32;
        }
        let second = node.operands.get(1).and_then(|operand| constants[operand.index()]);
        for (index, &operand) in node.operands.iter().enumerate() {
            wanted[operand.index()] |= demanded_of(node, index, flat.nodes[operand].width, bits, second);
        }
    }
    found
}

/// The bits of one operand, of this width, that reach `bits` of the node, whose second operand may be constant.
fn demanded_of(node: &Node, index: usize, width: u32, bits: u64, second: Option<u64>) -> u64 {
    use BinaryOp::*;
    // A plugin's call has no bits, and takes all of its own operands.
    if width == 0 {
        return 0;
    }
    let counts = u64::from(width - 1);
    let sign_if = |is_copied: bool| u64::from(is_copied) << (width - 1);
    match (node.primitive, index, second) {
        (Primitive::Binary(Shl | Shr | ShrU), 1, _) => counts,
        (Primitive::Binary(Shl), _, Some(count)) => bits >> (count & counts),
        (Primitive::Binary(ShrU), _, Some(count)) => bits << (count & counts),
        (Primitive::Binary(Shr), _, Some(count)) => {
            bits << (count & counts) | sign_if(bits & !(mask(width) >> (count & counts)) != 0)
        }
        (Primitive::Binary(And), 0, Some(kept)) => bits & kept,
        (Primitive::Binary(Or), 0, Some(set)) => bits & !set,
        (Primitive::Binary(And | Or | Xor) | Primitive::Truncate | Primitive::ZeroExtend, ..) => bits,
        (Primitive::Binary(Add | Sub | Mul | Shl), ..) => mask(64 - bits.leading_zeros()),
        (Primitive::SignExtend, ..) => bits | sign_if(bits > mask(width)),
        (Primitive::Select, 1.., _) => bits,
        _ => u64::MAX,
    }
}
