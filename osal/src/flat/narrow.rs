//! Computes in 32 bits what is written in 64, where the result is the same.
//!
//! So one definition can be exact for lanes of any width, and narrow lanes still cost no more than they need.

use super::NodeId;
use super::builder::Builder;
use crate::{BinaryOp, Comparison, KnownBits, Primitive};

/// How a value that fits 32 bits is extended from them.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Signed,
    Unsigned,
}

fn fit(known: KnownBits) -> Option<Fit> {
    if known.sign_copies() >= 32 { Some(Fit::Signed) } else { (known.significant() <= 32).then_some(Fit::Unsigned) }
}

impl Builder {
    pub(super) fn narrow(&mut self, primitive: Primitive, operands: &[NodeId]) -> Option<NodeId> {
        use BinaryOp::*;
        use Primitive::{Binary, Compare, Select};

        let &[.., a, b] = operands else { return None };
        if self.width(a) != 64 || self.width(b) != 64 {
            return None;
        }
        let (left, right, second) = (self.known(a), self.known(b), self.bits(b));
        let is_short_shift = second.is_some_and(|count| count < 32);
        let (narrowed, fit) = match primitive {
            Binary(operator @ (Add | Sub | Mul | And | Or | Xor | Shl)) if operator != Shl || is_short_shift => {
                (primitive, fit(KnownBits::binary(operator, left, right, second))?)
            }
            Binary(Shr | ShrU) if is_short_shift && left.significant() <= 32 => (Binary(ShrU), Fit::Unsigned),
            Binary(Shr) if is_short_shift => (primitive, fit(left)?),
            Select => (primitive, fit(left.either(right))?),
            Compare(comparison) => match (comparison, fit(left.either(right))?) {
                (Comparison::Gt, Fit::Unsigned) => (Compare(Comparison::GtU), Fit::Unsigned),
                (Comparison::Ge, Fit::Unsigned) => (Compare(Comparison::GeU), Fit::Unsigned),
                (_, fit) => (primitive, fit),
            },
            _ => return None,
        };
        let mut operands = operands.to_vec();
        operands.iter_mut().rev().take(2).for_each(|operand| *operand = self.resize(*operand, 32));
        if let Compare(_) = narrowed {
            return Some(self.add(narrowed, &operands, 1));
        }
        let result = self.add(narrowed, &operands, 32);
        Some(if fit == Fit::Signed { self.resize_signed(result, 64) } else { self.resize(result, 64) })
    }
}
