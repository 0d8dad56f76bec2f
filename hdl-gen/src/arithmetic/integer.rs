//! Multipliers, dividers and shifters.

use tram_program::encoding::index_bits;

use super::{Looper, Recurrence};
use crate::netlist::Bits;

/// The widest unsigned operand of a DSP block.
pub(crate) const TILE_BITS: u32 = 18;

/// The low `width` bits of an unsigned product, summed from products that each fit a DSP block.
pub(crate) fn multiply<'a>(a: Bits<'a>, b: Bits<'a>, width: u32) -> Bits<'a> {
    let tiles = |value: Bits<'a>| {
        let used = value.width.min(width);
        let step = used.div_ceil(used.div_ceil(TILE_BITS));
        (0..used).step_by(step as usize).map(move |low| (low, value.slice(low, step.min(used - low))))
    };
    // Each term is the place of its lowest bit, and its value.
    let mut terms = Vec::new();
    for ((a_low, a_tile), (b_low, b_tile)) in tiles(a).flat_map(|a| tiles(b).map(move |b| (a, b))) {
        if let Some(room @ 1..) = width.checked_sub(a_low + b_low) {
            let product = a_tile.multiply(b_tile, room.min(a_tile.width + b_tile.width));
            terms.push((a_low + b_low, product.named("partial_product")));
        }
    }
    // A tree of adders, which pairs the high terms first: theirs are the shortest carry chains.
    terms.sort_by_key(|term| term.0);
    while terms.len() > 1 {
        let add = |pair: &[(u32, Bits<'a>)]| match *pair {
            [low, high] => (low.0, add_above(low.1, high.1, high.0 - low.0, width - low.0)),
            _ => pair[0],
        };
        terms = terms.rchunks(2).rev().map(add).collect();
    }
    terms[0].1.resize(width).named("product")
}

/// `low` plus `high` shifted left by `offset`, in at most `width` bits.
fn add_above<'a>(low: Bits<'a>, high: Bits<'a>, offset: u32, width: u32) -> Bits<'a> {
    let low = low.resize(width.min(low.width.max(offset + high.width) + 1));
    let sum = (low.top(low.width - offset) + high.resize(low.width - offset)).named("partial_sum");
    if offset == 0 { sum } else { sum.above(low.resize(offset)) }
}

/// Turns the unsigned product of equally wide `a` and `b` into that of values which may be negative.
pub(crate) fn correct_signs<'a>(product: Bits<'a>, [a, b]: [Bits<'a>; 2], negative: [Bits<'a>; 2]) -> Bits<'a> {
    if product.width <= a.width {
        return product;
    }
    let excess = (negative[0].mux(b, b.like(0)) + negative[1].mux(a, a.like(0))).named("sign_excess");
    let high = product.top(product.width - a.width);
    (high - excess.resize(high.width)).named("product_high").above(product.resize(a.width))
}

/// One step of restoring division: whether `divisor` goes into `partial`, and what is left.
pub(crate) fn restoring_step<'a>(partial: Bits<'a>, divisor: Bits<'a>) -> (Bits<'a>, Bits<'a>) {
    let trial = (partial.resize(partial.width + 1) - divisor.resize(partial.width + 1)).named("trial");
    (!trial.sign(), trial.sign().mux(partial, trial.resize(partial.width)).named("partial_remainder"))
}

/// The quotient, rounded towards zero, and the remainder. They are signed where the bit `signed` is 1.
pub(crate) fn divide<'a>(a: Bits<'a>, b: Bits<'a>, signed: Bits<'a>, looper: Looper<'_, 'a>) -> [Bits<'a>; 2] {
    let (a_negative, b_negative) = (signed & a.sign(), signed & b.sign());
    let dividend = a.negate_if(a_negative).named("dividend");
    let divisor = b.negate_if(b_negative).named("divisor");
    let looped = looper(Recurrence::Division, &[dividend, a.like(0), divisor], a.width);
    let (quotient, remainder) = looped.map_or_else(|| divide_in_array(dividend, divisor), |end| (end[0], end[1]));
    [quotient.negate_if(a_negative ^ b_negative).named("quotient"), remainder.negate_if(a_negative).named("remainder")]
}

fn divide_in_array<'a>(a: Bits<'a>, divisor: Bits<'a>) -> (Bits<'a>, Bits<'a>) {
    // After n steps the remainder has n bits, so a step subtracts only that many and asks that the others be zero.
    let mut state: Option<(Bits, Bits)> = None;
    for known in 1..=a.width {
        let next = a.bit(a.width - known);
        let partial = state.map_or(next, |(_, remainder)| remainder.above(next));
        let trial = (partial.resize(known + 1) - divisor.resize(known).resize(known + 1)).named("trial");
        let too_large = if known < a.width { trial.sign() | divisor.top(a.width - known).any() } else { trial.sign() };
        let remainder = too_large.named("restore").mux(partial, trial.resize(known)).named("partial_remainder");
        let quotient = state.map_or(!too_large, |(quotient, _)| quotient.above(!too_large));
        state = Some((quotient.named("partial_quotient"), remainder));
    }
    state.expect("a value has at least one bit")
}

/// `width` bits of `window`, from bit `count` up. Every shift and rotation is one choice of window.
pub(crate) fn funnel<'a>(mut window: Bits<'a>, count: Bits<'a>, width: u32) -> Bits<'a> {
    for bit in (0..count.width).rev() {
        let kept = width + (1 << bit) - 1;
        window = count.bit(bit).mux(window.slice(1 << bit, kept), window.resize(kept));
        window.named(if bit == 0 { "shifted".into() } else { format!("shifted_by_{}", 1 << bit) });
    }
    window
}

/// The word's lanes, of which there are 2^`count.width`, rotated by `count` of them towards its low or its high end.
pub(crate) fn rotate_lanes<'a>(mut word: Bits<'a>, count: Bits<'a>, goes_up: bool) -> Bits<'a> {
    for bit in (0..count.width).rev() {
        let distance = word.width >> (count.width - bit);
        let low = if goes_up { word.width - distance } else { distance };
        word = count.bit(bit).mux(word.resize(low).above(word.top(word.width - low)), word);
        word.named(format!("rotated_by_{}", 1 << bit));
    }
    word
}

/// A right shift whose lowest bit also says whether any set bit was lost.
pub(crate) fn shift_right_sticky<'a>(mut value: Bits<'a>, count: Bits<'a>) -> Bits<'a> {
    let stages = index_bits(value.width.into()).min(count.width);
    if stages < count.width {
        value = count.top(count.width - stages).any().mux(value.any().resize(value.width), value).named("aligned");
    }
    for bit in (0..stages).rev() {
        let shifted = compress(value, value.width - (1 << bit)).resize(value.width);
        value = count.bit(bit).mux(shifted, value).named("aligned");
    }
    value
}

/// The top `width` bits, the lowest of which also says whether any bit below it is set.
pub(crate) fn compress(value: Bits, width: u32) -> Bits {
    match width {
        _ if width >= value.width => value.padded(width - value.width),
        1 => value.any(),
        _ => value.top(width - 1).above(value.resize(value.width - width + 1).any()),
    }
}

/// Shifts left until the top bit is set, and says how far.
pub(crate) fn normalise(mut value: Bits) -> (Bits, Bits) {
    let mut count = Vec::new();
    for bit in (0..index_bits(value.width.into())).rev() {
        let leading_zeros = (!value.top(1 << bit).any()).named("leading_zeros");
        value = leading_zeros.mux(value.shift_left_by(1 << bit), value).named("normalised");
        count.push(leading_zeros);
    }
    (value, value.builder().concatenate(&count))
}
