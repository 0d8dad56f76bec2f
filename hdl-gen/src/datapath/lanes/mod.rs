//! The logic of operations on vectors.
//!
//! A flat form takes each lane out of its limb, extends it to a word, computes on words, and packs the results again.
//! Here the taking and the packing become wires, and each operator gets only the bits that its operands have. Lanes of
//! any widths that lie in the same ports share one [adder and one shifter](fields), and a port's results share their
//! [multiplexer](merge).

mod fields;
mod merge;
mod wiring;

use tram_osal::{BinaryOp, Comparison, Primitive};

pub(super) use fields::{Field, build_fields};
pub(super) use merge::merge_results;
pub(super) use wiring::{join, segments};

use super::operators::{self, Logic, signed_multiplier};
use crate::arithmetic::integer::TILE_BITS;
use crate::netlist::{Bits, ones};
use wiring::{Number, changes, pieces};

/// A constant whose bits change more often than this is compared by a carry chain.
const FEW_CHANGES: usize = 3;

/// The logic of a pure primitive that has operands.
pub(super) fn logic<'a>(primitive: Primitive, operands: &[Bits<'a>], width: u32) -> Logic<'a> {
    use BinaryOp::*;
    let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
    // Where the result wraps, either reading of an operand is right.
    let wrapping = |value| Number::new(value, true);
    let narrowed = match primitive {
        Primitive::Binary(operator @ (And | Or | Xor)) => Some(Logic::Plain(bitwise(operator, a, b))),
        Primitive::Binary(operator @ (Add | Sub)) => Some(sum(operator, wrapping(a), wrapping(b), width)),
        Primitive::Binary(Mul) => product(wrapping(a), wrapping(b), width),
        Primitive::Binary(operator @ (Shr | ShrU)) => right_shift(Number::new(a, operator == Shr), b, width),
        Primitive::Compare(comparison) => Some(compare(comparison, a, b)),
        Primitive::Select => {
            Some(Logic::Plain(bit_by_bit(wrapping(b), wrapping(operands[2]), width, |b, c| a.mux(b, c))))
        }
        _ => None,
    };
    narrowed.unwrap_or_else(|| operators::logic(primitive, operands, width))
}

fn bit_by_bit<'a>(a: Number<'a>, b: Number<'a>, width: u32, gate: impl Fn(Bits<'a>, Bits<'a>) -> Bits<'a>) -> Bits<'a> {
    let (narrow, signed) = a.common(b);
    Number { bits: gate(a.at(narrow), b.at(narrow)), signed }.at(width)
}

/// Where each bit has a constant on one side, as in masking and packing, it is only wires.
fn bitwise<'a>(operator: BinaryOp, a: Bits<'a>, b: Bits<'a>) -> Bits<'a> {
    let gate = |a: Bits<'a>, b: Bits<'a>| match operator {
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        _ => a ^ b,
    };
    let mut cuts = vec![a.width];
    for value in [a, b] {
        let mut low = 0;
        for piece in pieces(value) {
            cuts.extend(changes(piece.value().unwrap_or(0), piece.width).chain([0]).map(|bit| low + bit));
            low += piece.width;
        }
    }
    let pairs: Vec<_> = segments(cuts).into_iter().map(|(low, bits)| [a, b].map(|it| it.slice(low, bits))).collect();
    if pairs.iter().all(|pair| pair.iter().any(|side| side.value().is_some())) {
        return join(pairs.into_iter().map(|[a, b]| gate(a, b)));
    }
    bit_by_bit(Number::new(a, true), Number::new(b, true), a.width, gate)
}

fn sum<'a>(operator: BinaryOp, a: Number<'a>, b: Number<'a>, width: u32) -> Logic<'a> {
    let subtracts = operator == BinaryOp::Sub;
    if subtracts && a.constant() == Some(0) && b.bits.width == 1 && !b.signed {
        return Logic::Plain(b.bits.sign_extend(width));
    }
    if let Some(field) = Field::sum(a, b, subtracts, subtracts, move |exact| exact.at(width)) {
        return Logic::Field(field);
    }
    let (common, signed) = a.common(b);
    let narrow = width.min(common + 1);
    operators::logic(Primitive::Binary(operator), &[a.at(narrow), b.at(narrow)], narrow)
        .map(move |bits| Number { bits, signed: signed || subtracts }.at(width))
}

/// None unless it is a job for one DSP block.
fn product<'a>(a: Number<'a>, b: Number<'a>, width: u32) -> Option<Logic<'a>> {
    let suits = |it: Number| it.constant().is_none() && (2..TILE_BITS).contains(&it.bits.width);
    let (a, b) = if a.bits.net <= b.bits.net { (a, b) } else { (b, a) };
    (suits(a) && suits(b)).then(|| signed_multiplier([a.bits, b.bits], [a.extension(), b.extension()], width))
}

/// None unless it shifts a field of a port by any count, rather than by whole lanes.
fn right_shift<'a>(value: Number<'a>, count: Bits<'a>, width: u32) -> Option<Logic<'a>> {
    let count = Number::new(count.resize(width.ilog2()), false).bits;
    Field::right_shift(value, count, width).filter(|_| count.bit(0).value().is_none()).map(Logic::Field)
}

fn compare<'a>(comparison: Comparison, a: Bits<'a>, b: Bits<'a>) -> Logic<'a> {
    use Comparison::*;
    let [a, b] = [a, b].map(|value| Number::new(value, !matches!(comparison, GtU | GeU)));
    let (width, signed) = a.common(b);
    if matches!(comparison, Eq | Ne) {
        // By bytes, which lanes of other widths compare too.
        let byte = |it: Number<'a>, low: u32| it.at(width).slice(low, (width - low).min(8));
        let differs = a.bits.builder().any_of((0..width).step_by(8).map(|low| !byte(a, low).equals(byte(b, low))));
        return Logic::Plain(if comparison == Ne { differs } else { !differs });
    }
    let or_equal = matches!(comparison, Ge | GeU);
    match (a.constant(), b.constant()) {
        (_, Some(bound)) => return Logic::Plain(at_least(a, bound + i128::from(!or_equal))),
        (Some(bound), _) => return Logic::Plain(!at_least(b, bound + i128::from(or_equal))),
        _ => {}
    }
    if let Some(field) = Field::sum(a, b, true, or_equal, |difference| !difference.bits.sign()) {
        return Logic::Field(field);
    }
    let comparison = [[GtU, GeU], [Gt, Ge]][usize::from(signed)][usize::from(or_equal)];
    operators::logic(Primitive::Compare(comparison), &[a.at(width), b.at(width)], 1)
}

/// The bounds of saturation are about powers of two, so that a few of the top bits decide.
fn at_least(number: Number, bound: i128) -> Bits {
    let Number { bits, signed } = number;
    let bias = if signed { 1 << (bits.width - 1) } else { 0 };
    let biased = |low: u32, width: u32| match bits.slice(low, width) {
        top if signed && low + width == bits.width && width == 1 => !top,
        top if signed && low + width == bits.width => (!top.sign()).above(top.resize(width - 1)),
        part => part,
    };
    let Some(bound) = u128::try_from(bound + bias).ok().filter(|bound| (1..=ones(bits.width)).contains(bound)) else {
        return bits.builder().bit(bound + bias <= 0);
    };
    let low = bound.trailing_zeros();
    if changes(bound >> low, bits.width - low).count() > FEW_CHANGES {
        return !biased(0, bits.width).less(bits.like(bound));
    }
    let runs = segments(changes(bound, bits.width).chain([low, bits.width]));
    runs.into_iter().fold(bits.builder().bit(true), |below, (low, width)| match bound >> low & 1 {
        1 => !(!biased(low, width)).any() & below,
        _ => biased(low, width).any() | below,
    })
}
