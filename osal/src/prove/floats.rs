//! Floats. Comparisons and signs are circuits. Arithmetic is an unknown function, except where it cannot round: with a
//! neutral operand, and on small integers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::circuit::{Bit, FALSE};
use super::unknown::Unknown;
use super::words::{Word, Words, constant, resized, shifted, value};
use crate::compute::{float_bits, float_value};
use crate::{BinaryOp, Comparison, FloatComparison, FloatOp, Primitive};

/// The significant bits of a single float.
const SINGLE_PRECISION: usize = 24;

/// What is known of the words that hold floats.
#[derive(Default)]
pub(super) struct Floats {
    /// Results of arithmetic, in which any NaN is the canonical one.
    results: FxHashSet<Word>,
    /// For a result that differs from an operand only in which NaN it is, that operand.
    sources: FxHashMap<Word, Word>,
    /// For a single float that is exactly an integer from 0 to 2^62, that integer.
    integers: FxHashMap<Word, Word>,
}

fn negated(word: &Word) -> Word {
    let sign = word.len() - 1;
    [&word[..sign], &[!word[sign]]].concat().into()
}

fn absolute(word: &Word) -> Word {
    resized(&word[..word.len() - 1], word.len(), false)
}

fn is_constant(word: &Word, number: f64) -> bool {
    value(word) == Some(float_bits(number, word.len() as u32))
}

/// For a float that is 1, 2, 4 and so on, its exponent.
fn power_of_two(word: &Word) -> Option<usize> {
    let number = float_value(value(word)?, word.len() as u32);
    (0..62).find(|&exponent| number == (1_u64 << exponent) as f64)
}

/// How many low bits of the word can be set.
fn length(word: &Word) -> usize {
    word.iter().rposition(|&bit| bit != FALSE).map_or(0, |top| top + 1)
}

impl Words {
    pub fn float(&mut self, operator: FloatOp, operands: &[Word]) -> Word {
        let source = |word: &Word| self.floats.sources.get(word).unwrap_or(word).clone();
        match (operator, operands) {
            (FloatOp::Neg, [a]) => negated(a),
            (FloatOp::Abs, [a]) => absolute(a),
            (FloatOp::Sub, [a, b]) => self.arithmetic(FloatOp::Add, vec![source(a), negated(&source(b))]),
            _ => self.arithmetic(operator, operands.iter().map(source).collect()),
        }
    }

    fn arithmetic(&mut self, operator: FloatOp, operands: Vec<Word>) -> Word {
        if let (FloatOp::Add | FloatOp::Mul, [a, b]) = (operator, &operands[..])
            && let Some(result) =
                self.without_rounding(operator, a, b).or_else(|| self.without_rounding(operator, b, a))
        {
            return result;
        }
        let width = operands[0].len();
        let result = self.unknown(Unknown::Primitive(Primitive::Float(operator)), operands, width);
        self.floats.results.insert(result.clone());
        result
    }

    /// A sum or a product, if what it is before rounding is known.
    fn without_rounding(&mut self, operator: FloatOp, a: &Word, b: &Word) -> Option<Word> {
        if is_constant(b, if operator == FloatOp::Add { -0.0 } else { 1.0 }) {
            return Some(self.as_result(a));
        }
        let integer = self.floats.integers.get(a)?.clone();
        let whole = if operator == FloatOp::Add {
            let addend = self.floats.integers.get(b)?.clone();
            self.add(&integer, &addend, false)
        } else {
            let exponent = power_of_two(b).filter(|exponent| length(&integer) + exponent < 64)?;
            shifted(BinaryOp::Shl, &integer, exponent)
        };
        Some(self.single_from_integer(whole))
    }

    /// What arithmetic that changes no number makes of the word.
    fn as_result(&mut self, word: &Word) -> Word {
        if self.floats.results.contains(word) {
            return word.clone();
        }
        let is_nan = self.is_nan(word);
        let result = self.choose(is_nan, &constant(float_bits(f64::NAN, word.len() as u32), word.len()), word);
        self.floats.sources.insert(result.clone(), word.clone());
        result
    }

    /// The single float nearest to a signed integer of 64 bits.
    pub fn single_from_integer(&mut self, integer: Word) -> Word {
        let result = self.unknown(Unknown::NearestSingle, vec![integer.clone()], 32);
        self.floats.results.insert(result.clone());
        let lowest = integer.iter().position(|&bit| bit != FALSE).unwrap_or(0);
        if length(&integer) <= (lowest + SINGLE_PRECISION).min(62) {
            self.floats.integers.insert(result.clone(), integer);
        }
        result
    }

    fn is_nan(&mut self, word: &Word) -> Bit {
        let infinity = constant(float_bits(f64::INFINITY, word.len() as u32), word.len());
        self.compare(Comparison::GtU, &absolute(word), &infinity)
    }

    pub fn compare_floats(&mut self, comparison: FloatComparison, a: &Word, b: &Word) -> Bit {
        let nans = [self.is_nan(a), self.is_nan(b)];
        let (unordered, less, greater) = (self.circuit.any(&nans), self.is_below(a, b), self.is_below(b, a));
        let unless_less = self.circuit.choose(greater, Bit::of(comparison.greater), Bit::of(comparison.equal));
        let if_ordered = self.circuit.choose(less, Bit::of(comparison.less), unless_less);
        self.circuit.choose(unordered, Bit::of(comparison.unordered), if_ordered)
    }

    /// `a < b`, where neither is a NaN.
    fn is_below(&mut self, a: &Word, b: &Word) -> Bit {
        let (sign, left, right) = (a.len() - 1, absolute(a), absolute(b));
        let (smaller, larger) =
            (self.compare(Comparison::GtU, &right, &left), self.compare(Comparison::GtU, &left, &right));
        let nonzero = [self.circuit.any(&left), self.circuit.any(&right)];
        let not_both_zero = self.circuit.any(&nonzero);
        let if_negative = self.circuit.choose(b[sign], larger, not_both_zero);
        let if_positive = self.circuit.and(!b[sign], smaller);
        self.circuit.choose(a[sign], if_negative, if_positive)
    }
}
