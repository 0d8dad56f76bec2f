//! Demanded bits: how interest in a result passes to the operands.

use crate::{BinaryOp, Primitive, mask};

/// The bits of the operand with this `index` and `width` that can reach the `result` bits of a primitive, or its
/// effect. `second` is the value of the second operand, if that is constant.
pub(super) fn of_operand(primitive: Primitive, index: usize, width: u32, result: u64, second: Option<u64>) -> u64 {
    use BinaryOp::*;
    use Primitive::{Binary, Select, SignExtend, Truncate, ZeroExtend};

    // The operand is a plugin's call, which has no bits, and takes all of its own operands.
    if width == 0 {
        return 0;
    }
    let count_mask = u64::from(width - 1);
    let sign_if = |is_copied: bool| u64::from(is_copied) << (width - 1);
    match (primitive, index, second) {
        (Binary(Shl | Shr | ShrU), 1, _) => count_mask,
        (Binary(Shl), _, Some(count)) => result >> (count & count_mask),
        (Binary(ShrU), _, Some(count)) => result << (count & count_mask),
        (Binary(Shr), _, Some(count)) => {
            let count = count & count_mask;
            let filled_with_sign = !(mask(width) >> count);
            result << count | sign_if(result & filled_with_sign != 0)
        }
        (Binary(And), 0, Some(kept)) => result & kept,
        (Binary(Or), 0, Some(set)) => result & !set,
        (Binary(And | Or | Xor) | Truncate | ZeroExtend, ..) => result,
        // Carries only go up, so nothing above the highest demanded bit matters.
        (Binary(Add | Sub | Mul | Shl), ..) => mask(u64::BITS - result.leading_zeros()),
        (SignExtend, ..) => result | sign_if(result > mask(width)),
        (Select, 1.., _) => result,
        _ => u64::MAX,
    }
}
