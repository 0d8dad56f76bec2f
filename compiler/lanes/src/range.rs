//! The values that a lane can hold. They show where arithmetic that C does in `int` fits narrower lanes.

use tram_osal::{BinaryOp, KnownBits, mask};

use crate::lane::LaneOp;

/// The lane equals some number from `low` to `high`, modulo its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    low: i128,
    high: i128,
    bits: u32,
}

impl Range {
    pub fn full(bits: u32) -> Self {
        Self { low: 0, high: mask(bits).into(), bits }
    }

    fn new((low, high): (i128, i128), bits: u32) -> Self {
        let is_narrow = high.checked_sub(low).is_some_and(|span| span < 1 << bits);
        let start = low.rem_euclid(1 << bits);
        if is_narrow { Self { low: start, high: start + (high - low), bits } } else { Self::full(bits) }
    }

    pub fn of_constants(lanes: &[u64], bits: u32) -> Self {
        let each = lanes.iter().map(|&lane| Self::new((lane.into(), lane.into()), bits));
        each.reduce(Self::either).unwrap_or(Self::full(bits))
    }

    /// The least and the greatest value, read as signed or as unsigned.
    pub fn bounds(self, signed: bool) -> (i128, i128) {
        let (size, least) = (1 << self.bits, if signed { -(1 << (self.bits - 1)) } else { 0 });
        let low = (self.low - least).rem_euclid(size) + least;
        let high = low + (self.high - self.low);
        if high < least + size { (low, high) } else { (least, least + size - 1) }
    }

    /// Whether cutting the value to so many bits, and extending it in this way, gives it back.
    pub fn fits(self, bits: u32, signed: bool) -> bool {
        let ((low, high), (least, most)) = (self.bounds(signed), Self::full(bits).bounds(signed));
        least <= low && high <= most
    }

    pub fn may_be_negative(self) -> bool {
        self.bounds(true).0 < 0
    }

    pub fn known(self) -> KnownBits {
        let needed = |signed| (1..self.bits).find(|&bits| self.fits(bits, signed)).unwrap_or(self.bits);
        KnownBits::new(self.bits, !mask(needed(false)), self.bits - needed(true))
    }

    pub fn either(self, other: Self) -> Self {
        let hull = |signed| {
            let (first, second) = (self.bounds(signed), other.bounds(signed));
            (first.0.min(second.0), first.1.max(second.1))
        };
        let (unsigned, signed) = (hull(false), hull(true));
        Self::new(if unsigned.1 - unsigned.0 <= signed.1 - signed.0 { unsigned } else { signed }, self.bits)
    }

    /// The better of two ranges of one value.
    pub fn both(self, other: Self) -> Self {
        std::cmp::min_by_key(self, other, |range| range.high - range.low)
    }

    /// The bounds nearest to zero, which make the smallest products.
    fn tightest(self) -> (i128, i128) {
        let size = |(low, high): (i128, i128)| (high - low, low.abs().max(high));
        std::cmp::min_by_key(self.bounds(false), self.bounds(true), |&bounds| size(bounds))
    }

    /// That of a result of so many bits.
    pub fn of(op: LaneOp, operands: &[Self], bits: u32) -> Self {
        match (op, operands) {
            (LaneOp::Select, [_, yes, no]) => yes.either(*no),
            _ => Self::result_bounds(op, operands, bits).map_or(Self::full(bits), |bounds| Self::new(bounds, bits)),
        }
    }

    fn result_bounds(op: LaneOp, operands: &[Self], bits: u32) -> Option<(i128, i128)> {
        use BinaryOp::*;
        let corners = |a: (i128, i128), b: (i128, i128), apply: fn(i128, i128) -> Option<i128>| {
            let all = [apply(a.0, b.0)?, apply(a.0, b.1)?, apply(a.1, b.0)?, apply(a.1, b.1)?];
            Some((*all.iter().min()?, *all.iter().max()?))
        };
        let count = |range: &Self| Some(range.bounds(false)).filter(|count| count.1 < bits.into());
        let any_count = |range: &Self| count(range).unwrap_or((0, i128::from(bits) - 1));
        let positive = |range: &Self, signed| Some(range.bounds(signed)).filter(|bounds| bounds.0 > 0);
        match (op, operands) {
            (LaneOp::Truncate, [a]) => Some((a.low, a.high)),
            (LaneOp::Extend { signed }, [a]) => Some(a.bounds(signed)),
            (LaneOp::Abs, [a]) => {
                let (low, high) = a.bounds(true);
                Some((0.max(low).max(-high), high.max(-low)))
            }
            (LaneOp::Min { signed }, [a, b]) => corners(a.bounds(signed), b.bounds(signed), |a, b| Some(a.min(b))),
            (LaneOp::Max { signed }, [a, b]) => corners(a.bounds(signed), b.bounds(signed), |a, b| Some(a.max(b))),
            (LaneOp::Saturating { subtracts: true, signed: false }, [a, _]) => Some((0, a.bounds(false).1)),
            (LaneOp::Binary(op), [a, b]) => match op {
                Add => Some((a.low + b.low, a.high + b.high)),
                Sub => Some((a.low - b.high, a.high - b.low)),
                Mul => corners(a.tightest(), b.tightest(), i128::checked_mul),
                Shl => corners(a.tightest(), count(b)?, |a, count| a.checked_mul(1 << count)),
                Shr | ShrU => corners(a.bounds(op == Shr), any_count(b), |a, count| Some(a >> count)),
                Div | DivU => corners(a.bounds(op == Div), positive(b, op == Div)?, i128::checked_div),
                RemU => Some((0, positive(b, false)?.1 - 1)),
                Rem => positive(b, true).map(|(_, most)| (if a.may_be_negative() { 1 - most } else { 0 }, most - 1)),
                And if bits > 1 && a.bounds(false).1.min(b.bounds(false).1) < 1 << (bits - 1) => {
                    Some((0, a.bounds(false).1.min(b.bounds(false).1)))
                }
                // Flipping or setting bits within a mask, as `255 - x` does.
                And | Or | Xor => {
                    let needed = |signed| (1..bits).find(|&bits| a.fits(bits, signed) && b.fits(bits, signed));
                    let signed = needed(false).is_none();
                    Some(Self::full(needed(signed)?).bounds(signed))
                }
            },
            _ => None,
        }
    }
}
