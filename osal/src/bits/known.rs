//! Known bits: the facts, and how each primitive passes them on.

use crate::{BinaryOp, Node, NodeId, Primitive, mask, signed};

/// What holds for every value that something of up to 64 bits can take: which bits are clear, and how far the sign
/// is copied. A sign-extended byte in a word has no clear bits and 24 copies; a zero-extended one has 24 and 23.
///
/// Each of the two facts includes what follows from the other, so equal knowledge compares equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KnownBits {
    /// Has no bit above the width.
    zeros: u64,
    /// Is below the width, or 0.
    copies: u32,
    width: u32,
}

impl KnownBits {
    /// A value whose `zeros` are clear, and in which `copies` bits below the top one equal it.
    pub fn new(width: u32, zeros: u64, copies: u32) -> Self {
        let copies = copies.min(width.saturating_sub(1));
        let sign_and_copies = mask(width) & !mask(width.saturating_sub(copies + 1));
        if zeros & sign_and_copies == 0 {
            return Self { zeros: zeros & mask(width), copies, width };
        }
        let zeros = zeros & mask(width) | sign_and_copies;
        Self { zeros, copies: leading_ones(zeros, width) - 1, width }
    }

    /// A value that may be anything.
    pub const fn unknown(width: u32) -> Self {
        Self { zeros: 0, copies: 0, width }
    }

    /// A value below 2 to the power of `significant`.
    pub fn unsigned(significant: u32, width: u32) -> Self {
        Self::new(width, !mask(significant), 0)
    }

    /// This one value.
    pub fn constant(value: u64, width: u32) -> Self {
        Self::new(width, !value, leading_ones(value, width).saturating_sub(1))
    }

    /// The bits in the value.
    pub fn width(self) -> u32 {
        self.width
    }

    /// The bits that are clear.
    pub fn zeros(self) -> u64 {
        self.zeros
    }

    /// How many bits below the top one equal it.
    pub fn sign_copies(self) -> u32 {
        self.copies
    }

    /// How many low bits may be set.
    pub fn significant(self) -> u32 {
        self.width - self.leading_zeros()
    }

    /// Whether the value is 0 or 1.
    pub fn is_flag(self) -> bool {
        self.significant() <= 1
    }

    /// A value like this one of which the facts hold; the value itself if they do already.
    pub fn impose(self, value: u64) -> u64 {
        signed(value, self.width - self.copies) as u64 & mask(self.width) & !self.zeros
    }

    /// What still holds if the bits outside `kept` change.
    pub fn within(self, kept: u64) -> Self {
        let copies_kept = leading_ones(kept, self.width).saturating_sub(1);
        Self::new(self.width, self.zeros & kept, self.copies.min(copies_kept))
    }

    /// What holds for a value that is one or the other.
    pub fn either(self, other: Self) -> Self {
        Self::new(self.width, self.zeros & other.zeros, self.copies.min(other.copies))
    }

    /// The value cut or zero-extended.
    pub fn resize(self, width: u32) -> Self {
        if width <= self.width { self.truncate(width) } else { Self::new(width, self.zeros | !mask(self.width), 0) }
    }

    /// The value as a port of this width holds it. Nothing is assumed of how a wider port is filled.
    pub fn read_as(self, width: u32) -> Self {
        if width <= self.width { self.truncate(width) } else { Self::new(width, self.zeros, 0) }
    }

    /// The result of an operator on two values of one width. `second` is the value of `b`, if that is constant.
    pub fn binary(operator: BinaryOp, a: Self, b: Self, second: Option<u64>) -> Self {
        let width = a.width;
        let common_copies = a.copies.min(b.copies);
        let common_trailing = a.trailing_zeros().min(b.trailing_zeros());
        let count = second.map(|count| (count % u64::from(width)) as u32);
        match (operator, count) {
            (BinaryOp::And, _) => Self::new(width, a.zeros | b.zeros, common_copies),
            (BinaryOp::Or | BinaryOp::Xor, _) => a.either(b),
            // No place has two set bits, so nothing carries.
            (BinaryOp::Add, _) if a.zeros | b.zeros == mask(width) => a.either(b),
            (BinaryOp::Add, _) => {
                let significant = a.significant().max(b.significant()) + 1;
                Self::between(width, common_trailing, significant, common_copies.saturating_sub(1))
            }
            (BinaryOp::Sub, _) => Self::between(width, common_trailing, width, common_copies.saturating_sub(1)),
            (BinaryOp::Mul, _) => {
                // The factors' lengths add up, whether they are read as unsigned or as signed.
                let trailing = a.trailing_zeros() + b.trailing_zeros();
                let significant = a.significant() + b.significant();
                Self::between(width, trailing, significant, (a.copies + b.copies).saturating_sub(width))
            }
            (BinaryOp::Shl, Some(count)) => {
                Self::new(width, !(a.may_be_set() << count), a.copies.saturating_sub(count))
            }
            (BinaryOp::ShrU, Some(count)) => Self::new(width, !(a.may_be_set() >> count), 0),
            (BinaryOp::Shr, Some(count)) => {
                Self::new(width, (signed(a.zeros, width) >> count) as u64, a.copies + count)
            }
            (BinaryOp::ShrU, None) => Self::between(width, 0, a.significant(), 0),
            (BinaryOp::Shr, None) => Self::between(width, 0, a.significant(), a.copies),
            _ => Self::unknown(width),
        }
    }

    /// The result of a node, from what is known of its operands. `second` is as for [`binary`](Self::binary).
    pub(crate) fn of_node(node: &Node, of: impl Fn(NodeId) -> Self, second: Option<u64>) -> Self {
        match (node.primitive, &node.operands[..]) {
            (Primitive::Constant(value), _) => Self::constant(value, node.width),
            (Primitive::Binary(operator), &[a, b]) => Self::binary(operator, of(a), of(b), second),
            (Primitive::Select, &[_, if_set, if_clear]) => of(if_set).either(of(if_clear)),
            (Primitive::Truncate | Primitive::ZeroExtend, &[a]) => of(a).resize(node.width),
            (Primitive::SignExtend, &[a]) => of(a).sign_extend(node.width),
            (Primitive::Lookup(table), _) => table.known(),
            _ => Self::unknown(node.width),
        }
    }

    /// A value whose set bits lie from place `low` to below place `high`.
    fn between(width: u32, low: u32, high: u32, copies: u32) -> Self {
        Self::new(width, mask(low) | !mask(high), copies)
    }

    fn truncate(self, width: u32) -> Self {
        Self::new(width, self.zeros, self.copies.saturating_sub(self.width - width))
    }

    fn sign_extend(self, width: u32) -> Self {
        Self::new(width, signed(self.zeros, self.width) as u64, self.copies + width - self.width)
    }

    fn may_be_set(self) -> u64 {
        mask(self.width) & !self.zeros
    }

    fn leading_zeros(self) -> u32 {
        leading_ones(self.zeros, self.width)
    }

    fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }
}

/// The set bits in a row from the top of the low `width` bits.
fn leading_ones(bits: u64, width: u32) -> u32 {
    bits.unbounded_shl(u64::BITS - width).leading_ones()
}
