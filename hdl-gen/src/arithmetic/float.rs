//! IEEE 754 arithmetic at 16, 32 and 64 bits: rounding to nearest even, with subnormals and one canonical NaN.
//!
//! Each operator takes its operands apart, computes an exact or sticky significand, and ends in [`Format::round`].

use tram_osal::FloatComparison;
use tram_program::encoding::index_bits;

use super::integer::{compress, multiply as multiply_unsigned, normalise, restoring_step, shift_right_sticky};
use super::{Looper, Recurrence};
use crate::netlist::{Bits, ones};

/// The field widths of a float.
#[derive(Clone, Copy)]
struct Format {
    exponent: u32,
    fraction: u32,
}

/// A float taken apart.
struct Parts<'a> {
    sign: Bits<'a>,
    /// Biased, and 1 for a subnormal.
    exponent: Bits<'a>,
    /// With its hidden bit.
    significand: Bits<'a>,
    zero: Bits<'a>,
    infinite: Bits<'a>,
    nan: Bits<'a>,
}

/// The steps of a division or a square root of floats of this width.
pub(crate) fn digits(width: u32) -> u32 {
    Format::of(width).digits()
}

impl Format {
    fn of(width: u32) -> Self {
        let exponent = match width {
            16 => 5,
            32 => 8,
            _ => 11,
        };
        Self { exponent, fraction: width - 1 - exponent }
    }

    /// Of a quotient or a root, before it is rounded.
    fn digits(self) -> u32 {
        self.fraction + 2
    }

    fn bias(self) -> u128 {
        ones(self.exponent - 1)
    }

    /// The magnitude of infinity.
    fn infinity(self) -> u128 {
        ones(self.exponent) << self.fraction
    }

    /// Bits of a signed exponent that no operator overflows.
    fn wide_exponent(self) -> u32 {
        self.exponent + 2
    }

    fn parts(self, value: Bits) -> Parts {
        let (exponent, fraction) = (value.slice(self.fraction, self.exponent), value.resize(self.fraction));
        let normal = exponent.any().named("normal");
        let special = exponent.equals(exponent.like(ones(self.exponent))).named("special");
        Parts {
            sign: value.sign(),
            exponent: exponent.top(self.exponent - 1).above(exponent.bit(0) | !normal).named("exponent"),
            significand: normal.above(fraction).named("significand"),
            zero: (!normal & !fraction.any()).named("zero"),
            infinite: (special & !fraction.any()).named("infinite"),
            nan: (special & fraction.any()).named("nan"),
        }
    }

    /// Like [`round`](Self::round), for a signed exponent that may be below 1.
    fn round_tiny<'a>(self, exponent: Bits<'a>, significand: Bits<'a>) -> Bits<'a> {
        let shortfall = (exponent.like(1) - exponent).named("shortfall");
        let normal = shortfall.sign();
        let significand = compress(significand, self.fraction + 3);
        let significand = shift_right_sticky(significand, normal.mux(shortfall.like(0), shortfall));
        self.round(normal.mux(exponent, exponent.like(1)), significand)
    }

    /// The magnitude nearest to a significand whose top bit has this positive exponent. That bit is clear only in a
    /// zero, or where the exponent is 1.
    fn round<'a>(self, exponent: Bits<'a>, significand: Bits<'a>) -> Bits<'a> {
        let significand = compress(significand, self.fraction + 3);
        let exponent = significand.sign().mux(exponent, exponent.like(0)).named("result_exponent");
        let overflow = (!exponent.less(exponent.like(ones(self.exponent)))).named("overflow");
        let round_up = (significand.bit(1) & (significand.bit(0) | significand.bit(2))).named("round_up");
        // A carry out of the fraction raises the exponent, up to infinity, as it should.
        let truncated = exponent.resize(self.exponent).above(significand.slice(2, self.fraction));
        let rounded = truncated + round_up.resize(truncated.width);
        overflow.mux(rounded.like(self.infinity()), rounded).named("rounded")
    }

    fn pack<'a>(self, sign: Bits<'a>, magnitude: Bits<'a>, infinite: Bits<'a>, nan: Bits<'a>) -> Bits<'a> {
        let finite = sign.above(magnitude);
        let quiet_nan = finite.like(self.infinity() | 1 << (self.fraction - 1));
        let cases = [(nan, quiet_nan), (infinite, sign.above(magnitude.like(self.infinity())))];
        sign.builder().choose(&cases, finite)
    }
}

impl<'a> Parts<'a> {
    /// The significand with its top bit set, and the signed exponent of `width` bits that goes with it.
    fn normalised(&self, width: u32) -> (Bits<'a>, Bits<'a>) {
        let (significand, shift) = normalise(self.significand);
        (significand, self.exponent.resize(width) - shift.resize(width))
    }
}

fn magnitude(value: Bits) -> Bits {
    value.resize(value.width - 1)
}

pub(crate) fn negate(value: Bits) -> Bits {
    (!value.sign()).above(magnitude(value))
}

pub(crate) fn absolute(value: Bits) -> Bits {
    magnitude(value).resize(value.width)
}

pub(crate) fn add<'a>(a: Bits<'a>, b: Bits<'a>) -> Bits<'a> {
    let format = Format::of(a.width);
    let swap = magnitude(a).less(magnitude(b)).named("swap");
    let large = format.parts(swap.mux(b, a).named("larger"));
    let small = format.parts(swap.mux(a, b).named("smaller"));
    let subtract = (large.sign ^ small.sign).named("signs_differ");

    let distance = (large.exponent - small.exponent).named("distance");
    let aligned = shift_right_sticky(small.significand.padded(3), distance).resize(format.fraction + 5);
    let augend = large.significand.padded(3).resize(aligned.width);
    let mut sum = augend.add_with_carry(aligned.invert_if(subtract), subtract).named("significand_sum");
    let sign = sum.any().mux(large.sign, large.sign & small.sign);

    // Normalising stops at the smallest exponent, which leaves a subnormal as it must be.
    let mut room = large.exponent;
    for bit in (0..index_bits(sum.width.into())).rev() {
        let shift = (!sum.top(1 << bit).any() & room.top(room.width - bit).any()).named("leading_zeros");
        sum = shift.mux(sum.shift_left_by(1 << bit), sum).named("normalised");
        room = (room - shift.padded(bit).resize(room.width)).named("room");
    }
    let exponent = room.resize(room.width + 1);
    let nan = large.nan | (small.infinite & subtract);
    format.pack(sign, format.round(exponent + exponent.like(1), sum), large.infinite, nan).named("float_sum")
}

pub(crate) fn multiply<'a>(a: Bits<'a>, b: Bits<'a>) -> Bits<'a> {
    let format = Format::of(a.width);
    let (a, b, wide) = (format.parts(a), format.parts(b), format.wide_exponent());
    let (product, shift) = normalise(multiply_unsigned(a.significand, b.significand, 2 * a.significand.width));
    let sum = a.exponent.resize(wide) + b.exponent.resize(wide);
    let exponent = (sum - sum.like(format.bias() - 1) - shift.resize(wide)).named("product_exponent");
    let infinite = a.infinite | b.infinite;
    let nan = a.nan | b.nan | (infinite & (a.zero | b.zero));
    format.pack(a.sign ^ b.sign, format.round_tiny(exponent, product), infinite, nan).named("float_product")
}

pub(crate) fn divide<'a>(a: Bits<'a>, b: Bits<'a>, looper: Looper<'_, 'a>) -> Bits<'a> {
    let format = Format::of(a.width);
    let (a, b, wide) = (format.parts(a), format.parts(b), format.wide_exponent());
    let ((dividend, a_exponent), (divisor, b_exponent)) = (a.normalised(wide), b.normalised(wide));

    let (first, remainder) = restoring_step(dividend, divisor);
    let digits = format.digits();
    let start = [first.builder().constant(0, digits), remainder, divisor];
    let end = looper(Recurrence::Division, &start, digits);
    let end = end.unwrap_or_else(|| Recurrence::Division.steps(&start, digits));
    let (quotient, remainder) = (first.above(end[0]), end[1]);
    let (below_one, quotient) = (!quotient.sign(), quotient.above(remainder.any()));
    let significand = below_one.mux(quotient.shift_left_by(1), quotient);
    let exponent = a_exponent - b_exponent + a_exponent.like(format.bias()) - below_one.resize(wide);

    let rounded = format.round_tiny(exponent.named("quotient_exponent"), significand);
    let nan = a.nan | b.nan | (a.zero & b.zero) | (a.infinite & b.infinite);
    let magnitude = b.infinite.mux(rounded.like(0), rounded);
    format.pack(a.sign ^ b.sign, magnitude, a.infinite | b.zero, nan).named("float_quotient")
}

pub(crate) fn square_root<'a>(value: Bits<'a>, looper: Looper<'_, 'a>) -> Bits<'a> {
    let format = Format::of(value.width);
    let a = format.parts(value);
    let (significand, exponent) = a.normalised(format.wide_exponent());
    let doubled = (exponent + exponent.like(format.bias())).named("doubled_exponent");
    let digits = format.digits();
    let radicand = doubled.bit(0).mux(significand.padded(1), significand.resize(digits)).named("radicand");

    let start = [radicand.like(0), value.builder().constant(0, digits + 1), radicand];
    let looped = looper(Recurrence::Root, &start, digits);
    let (root, remainder) = looped.map_or_else(|| root_in_array(radicand), |end| (end[0], end[1]));
    let rounded = format.round(doubled.shift_right_by(1), root.above(remainder.any()));
    format.pack(a.sign, rounded, a.infinite, a.nan | (a.sign & !a.zero)).named("float_root")
}

/// The root and the remainder of the radicand followed by as many zeros. Each step is only as wide as it must be.
fn root_in_array(radicand: Bits) -> (Bits, Bits) {
    let (digits, one) = (radicand.width, radicand.builder().constant(1, 2));
    let radicand = radicand.padded(digits);
    let (mut root, mut remainder) = restoring_step(radicand.top(2), one);
    for known in 1..digits {
        let partial = remainder.above(radicand.slice(2 * (digits - known - 1), 2));
        let (digit, left) = restoring_step(partial, root.above(one));
        (root, remainder) = (root.above(digit).named("partial_root"), left.resize(known + 2));
    }
    (root, remainder)
}

pub(crate) fn compare<'a>(a: Bits<'a>, b: Bits<'a>, wanted: FloatComparison) -> Bits<'a> {
    let format = Format::of(a.width);
    let (left, right) = (format.parts(a), format.parts(b));
    let unordered = (left.nan | right.nan).named("unordered");
    let equal = (a.equals(b) | (left.zero & right.zero)).named("float_equal");
    let smaller = magnitude(a).less(magnitude(b));
    let below = (left.sign ^ right.sign).mux(left.sign, smaller ^ left.sign).named("float_below");

    let bit = |value| a.builder().bit(value);
    unordered.mux(bit(wanted.unordered), equal.mux(bit(wanted.equal), below.mux(bit(wanted.less), bit(wanted.greater))))
}

/// To another float format.
pub(crate) fn convert(value: Bits, width: u32) -> Bits {
    let (from, to) = (Format::of(value.width), Format::of(width));
    let a = from.parts(value);
    let rebias = to.bias().wrapping_sub(from.bias());
    let rounded = if width > value.width {
        let (significand, exponent) = a.normalised(to.wide_exponent());
        to.round(exponent + exponent.like(rebias), significand)
    } else {
        // A subnormal lies far below the narrower format's range, so it needs no normalising.
        let exponent = a.exponent.resize(from.wide_exponent());
        to.round_tiny(exponent + exponent.like(rebias), a.significand)
    };
    to.pack(a.sign, rounded, a.infinite, a.nan).named("converted")
}

/// From an equally wide integer, which is signed where the bit `signed` is 1.
pub(crate) fn from_integer<'a>(value: Bits<'a>, signed: Bits<'a>) -> Bits<'a> {
    let format = Format::of(value.width);
    let sign = signed & value.sign();
    let (significand, shift) = normalise(value.negate_if(sign).named("magnitude"));
    let shift = shift.resize(format.exponent);
    let exponent = shift.like(format.bias() + u128::from(value.width) - 1) - shift;
    sign.above(format.round(exponent, significand)).named("as_float")
}

/// To an equally wide integer, which is signed where the bit `signed` is 1: towards zero, saturated, and 0 for NaN.
pub(crate) fn to_integer<'a>(value: Bits<'a>, signed: Bits<'a>) -> Bits<'a> {
    let (format, width) = (Format::of(value.width), value.width);
    let a = format.parts(value);
    let highest = a.exponent.like(format.bias() + u128::from(width) - 1);
    let shift = (highest - a.exponent).resize(index_bits(width.into()));
    let whole = a.significand.padded(width - a.significand.width).shift_right(shift).named("whole_part");

    let nothing = a.nan | a.exponent.less(a.exponent.like(format.bias())) | (a.sign & !signed);
    let too_large = highest.less(a.exponent) | (signed & a.exponent.equals(highest));
    let limit = (a.sign | !signed).above((!a.sign).sign_extend(width - 1));
    let cases = [(nothing, value.like(0)), (too_large.named("saturate"), limit)];
    value.builder().choose(&cases, whole.negate_if(a.sign)).named("as_integer")
}
