//! Multipliers, dividers and shifters.

use tram_program::encoding::index_bits;

use crate::netlist::Bits;

/// The low `width` bits of an unsigned product, summed from `rows` partial products.
pub(crate) fn multiply<'a>(a: Bits<'a>, b: Bits<'a>, width: u32, rows: u32) -> Bits<'a> {
    let used = b.width.min(width);
    let step = used.div_ceil(rows);
    let mut product = a.multiply(b.resize(step), width).named(if step < used { "partial_product" } else { "product" });
    for low in (step..used).step_by(step as usize) {
        let partial = a.multiply(b.slice(low, step.min(used - low)), width - low).named("partial_product");
        product = (product.top(width - low) + partial).named("partial_sum").above(product.resize(low));
    }
    product.named("product")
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
pub(crate) fn divide<'a>(a: Bits<'a>, b: Bits<'a>, signed: Bits<'a>) -> [Bits<'a>; 2] {
    let (a_negative, b_negative) = (signed & a.sign(), signed & b.sign());
    let dividend = a.negate_if(a_negative).named("dividend");
    let divisor = b.negate_if(b_negative).named("divisor");

    // After n steps the remainder has n bits, so a step subtracts only that many and asks that the others be zero.
    let mut state: Option<(Bits, Bits)> = None;
    for known in 1..=a.width {
        let next = dividend.bit(a.width - known);
        let partial = state.map_or(next, |(_, remainder)| remainder.above(next));
        let trial = (partial.resize(known + 1) - divisor.resize(known).resize(known + 1)).named("trial");
        let too_large = if known < b.width { trial.sign() | divisor.top(b.width - known).any() } else { trial.sign() };
        let remainder = too_large.named("restore").mux(partial, trial.resize(known)).named("partial_remainder");
        let quotient = state.map_or(!too_large, |(quotient, _)| quotient.above(!too_large));
        state = Some((quotient.named("partial_quotient"), remainder));
    }
    let (quotient, remainder) = state.expect("a value has at least one bit");
    [quotient.negate_if(a_negative ^ b_negative).named("quotient"), remainder.negate_if(a_negative).named("remainder")]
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
