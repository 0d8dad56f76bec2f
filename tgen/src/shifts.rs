//! Shifts and rotations by a constant, for machines that lack a barrel shifter.
//!
//! No DAG can say these, since the way depends on the count: a short shift is a chain of fixed ones, while a long one
//! keeps so few bits that it is quicker to carry them over one at a time.

use crate::emulate::{Builder, Emulator, Goal};
use crate::expansion::Value;
use crate::node::Node;

const X: Value = Value::Input(0);

type Way<'a> = Box<dyn Fn(&mut Builder) -> Option<Value> + 'a>;

/// Tries every way to make every constant shift once, and says whether any is better than what was known.
pub(crate) fn improve(emulator: &mut Emulator) -> bool {
    let mut improved = false;
    for name in ["SHL", "SHRU", "SHR", "ROTL"] {
        let node = Node::named(name);
        if emulator.best(Goal::Node(node)).is_some_and(|variable| variable.cost() == 1) {
            continue;
        }
        let fixed = emulator.fixed_shifts.iter().filter(|(kind, _)| *kind == node).map(|&(_, count)| count);
        let strides: Vec<_> = fixed.collect();
        for count in 1..emulator.bits() {
            for way in ways(name, count, emulator.bits(), &strides) {
                let mut builder = Builder::new(emulator);
                if let Some(result) = way(&mut builder) {
                    let candidate = builder.finish(vec![result]);
                    improved |= emulator.offer(Goal::Shift(node, count), candidate);
                }
            }
        }
    }
    improved
}

fn ways(name: &str, count: u32, bits: u32, strides: &[u32]) -> Vec<Way<'static>> {
    let (kept, ones) = (bits - count, tram_osal::mask(bits));
    let mut ways: Vec<Way> = match name {
        "SHL" => vec![
            Box::new(move |b| (0..count).try_fold(X, |x, _| b.node("ADD", x, x))),
            Box::new(move |b| b.with("MUL", X, 1 << count)),
            Box::new(move |b| b.shift("ROTL", X, count).and_then(|x| b.with("AND", x, ones << count))),
            Box::new(move |b| lift_low_bits(b, count, kept)),
        ],
        "SHRU" => vec![
            Box::new(move |b| b.shift("SHR", X, count).and_then(|x| b.with("AND", x, ones >> count))),
            Box::new(move |b| b.shift("ROTL", X, kept).and_then(|x| b.with("AND", x, ones >> count))),
            Box::new(move |b| b.shift("ROTR", X, count).and_then(|x| b.with("AND", x, ones >> count))),
            Box::new(move |b| b.with("MULHIU", X, 1 << kept)),
            Box::new(move |b| top_bit(b, X).and_then(|first| lower_high_bits(b, first, kept - 1))),
        ],
        "SHR" => vec![
            Box::new(move |b| {
                let (low, sign) = (b.shift("SHRU", X, count)?, 1 << (kept - 1));
                b.with("XOR", low, sign).and_then(|x| b.with("ADD", x, u64::wrapping_neg(sign)))
            }),
            Box::new(move |b| {
                let sign = top_bit(b, X).and_then(|bit| b.node("SUB", Value::Constant(0), bit))?;
                lower_high_bits(b, sign, kept - 1)
            }),
        ],
        _ => vec![
            Box::new(move |b| {
                let (high, low) = (b.shift("SHL", X, count)?, b.shift("SHRU", X, kept)?);
                b.node("IOR", high, low)
            }),
            Box::new(move |b| (0..count).try_fold(X, |x, _| top_bit(b, x).and_then(|bit| push_bit(b, x, bit)))),
        ],
    };
    for &stride in strides.iter().filter(|&&stride| stride < count) {
        let name = name.to_owned();
        ways.push(Box::new(move |b| b.shift(&name, X, count - stride).and_then(|x| b.shift(&name, x, stride))));
    }
    ways
}

fn top_bit(b: &mut Builder, x: Value) -> Option<Value> {
    b.with("LT", x, 0)
}

/// `2 * x + bit`
fn push_bit(b: &mut Builder, x: Value, bit: Value) -> Option<Value> {
    b.node("ADD", x, x).and_then(|doubled| b.node("ADD", doubled, bit))
}

/// Appends to `start` the `count` bits of the input that follow its top bit.
fn lower_high_bits(b: &mut Builder, start: Value, count: u32) -> Option<Value> {
    let step = |(x, result), _| {
        let x = b.node("ADD", x, x)?;
        let bit = top_bit(b, x)?;
        Some((x, push_bit(b, result, bit)?))
    };
    Some((0..count).try_fold((X, start), step)?.1)
}

/// Shifts left bit by bit: negating a lone bit sets all above it, of which one is kept.
fn lift_low_bits(b: &mut Builder, count: u32, kept: u32) -> Option<Value> {
    let mut result = None;
    for place in 0..kept {
        let bit = b.with("AND", X, 1 << place)?;
        let smeared = b.node("SUB", Value::Constant(0), bit)?;
        let lifted = b.with("AND", smeared, 1 << (place + count))?;
        result = Some(result.map_or(Some(lifted), |result| b.node("IOR", result, lifted))?);
    }
    result
}
