//! The primitives as circuits.
//!
//! Sums and products are first brought to a polynomial, so that every association of them gives the same gates. What
//! is too hard for a solver (a product of variables, a quotient, a float, memory) is an *unknown function*, of which
//! only a few true axioms are stated. That can lose a proof, but never makes a false one.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tram_osal::{BinaryOp, Comparison, FloatComparison, FloatOp, Primitive, mask};

use super::circuit::{Bit, Circuit, FALSE, TRUE};

/// Lowest bit first.
pub(super) type Word = Rc<[Bit]>;
/// The coefficient of each product of words.
type Polynomial = BTreeMap<Vec<Word>, u64>;

/// Larger products are not multiplied out.
const MOST_TERMS: usize = 32;
const HIGHEST_DEGREE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unknown {
    Product,
    HighProduct { signed: bool },
    FloatLess,
    FloatEqual,
    Primitive(Primitive),
}

pub(super) struct Words {
    pub circuit: Circuit,
    polynomials: FxHashMap<Word, Polynomial>,
    applications: Vec<(Unknown, Vec<Word>, Word)>,
}

fn constant(bits: u64, width: usize) -> Word {
    (0..width).map(|index| Bit::of(bits >> index & 1 == 1)).collect()
}

fn value(word: &[Bit]) -> Option<u64> {
    word.iter().rev().try_fold(0, |bits, &bit| (bit <= TRUE).then_some(bits << 1 | u64::from(bit == TRUE)))
}

fn resized(word: &[Bit], width: usize, signed: bool) -> Word {
    let fill = if signed { word[word.len() - 1] } else { FALSE };
    word.iter().copied().chain(std::iter::repeat(fill)).take(width).collect()
}

fn shifted(operator: BinaryOp, word: &[Bit], count: usize) -> Word {
    match operator {
        BinaryOp::Shl => std::iter::repeat_n(FALSE, count).chain(word.iter().copied()).take(word.len()).collect(),
        _ => resized(&word[count..], word.len(), operator == BinaryOp::Shr),
    }
}

impl Words {
    pub fn new() -> Self {
        Self { circuit: Circuit::new(), polynomials: FxHashMap::default(), applications: Vec::new() }
    }

    /// A primitive other than an input or an effect.
    pub fn apply(&mut self, primitive: Primitive, operands: &[Word], width: usize) -> Word {
        match (primitive, operands) {
            (Primitive::Constant(bits), _) => constant(bits, width),
            (Primitive::Binary(operator), [a, b]) => self.binary(operator, a, b),
            (Primitive::Compare(comparison), [a, b]) => [self.compare(comparison, a, b)].into(),
            (Primitive::Select, [condition, yes, no]) => self.zip(yes, no, |it, a, b| it.choose(condition[0], a, b)),
            (Primitive::Truncate | Primitive::ZeroExtend, [a]) => resized(a, width, false),
            (Primitive::SignExtend, [a]) => resized(a, width, true),
            (Primitive::Float(FloatOp::Neg), [a]) => [&a[..width - 1], &[!a[width - 1]]].concat().into(),
            (Primitive::Float(FloatOp::Abs), [a]) => resized(&a[..width - 1], width, false),
            (Primitive::FloatCompare(comparison), [a, b]) => [self.compare_floats(comparison, a, b)].into(),
            _ => self.unknown(Unknown::Primitive(primitive), operands.to_vec(), width),
        }
    }

    fn zip(&mut self, a: &[Bit], b: &[Bit], gate: impl Fn(&mut Circuit, Bit, Bit) -> Bit) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(&mut self.circuit, a, b)).collect()
    }

    fn binary(&mut self, operator: BinaryOp, a: &Word, b: &Word) -> Word {
        let width = a.len();
        if let Some(bits) = value(a).zip(value(b)).and_then(|(a, b)| operator.compute(width as u32, a, b)) {
            return constant(bits, width);
        }
        match operator {
            BinaryOp::And => self.zip(a, b, Circuit::and),
            BinaryOp::Or => self.zip(a, b, Circuit::or),
            BinaryOp::Xor if value(b) == Some(mask(width as u32)) => {
                let (inverse, sum) = (self.zip(a, b, Circuit::xor), self.sum(b, a, u64::MAX));
                self.polynomials.entry(inverse.clone()).or_insert(sum);
                inverse
            }
            BinaryOp::Xor => self.zip(a, b, Circuit::xor),
            BinaryOp::Add => self.build(self.sum(a, b, 1), width),
            BinaryOp::Sub => self.build(self.sum(a, b, u64::MAX), width),
            BinaryOp::Mul => self.wide_product(a, b).unwrap_or_else(|| self.build(self.product(a, b), width)),
            BinaryOp::Div | BinaryOp::DivU => {
                self.unknown(Unknown::Primitive(Primitive::Binary(operator)), vec![a.clone(), b.clone()], width)
            }
            BinaryOp::Rem | BinaryOp::RemU => {
                let quotient =
                    self.binary(if operator == BinaryOp::Rem { BinaryOp::Div } else { BinaryOp::DivU }, a, b);
                let whole = self.binary(BinaryOp::Mul, &quotient, b);
                self.binary(BinaryOp::Sub, a, &whole)
            }
            BinaryOp::Shl | BinaryOp::Shr | BinaryOp::ShrU => self.shift(operator, a, &b[..width.ilog2() as usize]),
        }
    }

    fn shift(&mut self, operator: BinaryOp, word: &Word, count: &[Bit]) -> Word {
        let result = count.iter().enumerate().fold(word.clone(), |word, (stage, &taken)| {
            self.zip(&shifted(operator, &word, 1 << stage), &word, |it, yes, no| it.choose(taken, yes, no))
        });
        if let (BinaryOp::Shl, Some(count)) = (operator, value(count)) {
            let product = self.product(word, &constant(1 << count, word.len()));
            self.polynomials.entry(result.clone()).or_insert(product);
        }
        result
    }

    fn compare(&mut self, comparison: Comparison, a: &Word, b: &Word) -> Bit {
        match comparison {
            Comparison::Eq => self.circuit.equal(a, b),
            Comparison::Ne => !self.circuit.equal(a, b),
            Comparison::Ge => !self.compare(Comparison::Gt, b, a),
            Comparison::GeU => !self.compare(Comparison::GtU, b, a),
            Comparison::Gt | Comparison::GtU => (0..a.len()).fold(FALSE, |greater, index| {
                let is_sign = comparison == Comparison::Gt && index + 1 == a.len();
                let differ = self.circuit.xor(a[index], b[index]);
                self.circuit.choose(differ, if is_sign { b[index] } else { a[index] }, greater)
            }),
        }
    }

    fn compare_floats(&mut self, comparison: FloatComparison, a: &Word, b: &Word) -> Bit {
        let mut test = |function, a: &Word, b: &Word| self.unknown(function, vec![a.clone(), b.clone()], 1)[0];
        let outcomes = [
            (test(Unknown::FloatEqual, a, b), comparison.equal),
            (test(Unknown::FloatLess, a, b), comparison.less),
            (test(Unknown::FloatLess, b, a), comparison.greater),
        ];
        let ordered = self.circuit.xor(outcomes[1].0, outcomes[2].0);
        let if_ordered = self.circuit.choose(outcomes[1].0, Bit::of(outcomes[1].1), Bit::of(outcomes[2].1));
        let otherwise = self.circuit.choose(outcomes[0].0, Bit::of(outcomes[0].1), Bit::of(comparison.unordered));
        self.circuit.choose(ordered, if_ordered, otherwise)
    }

    fn polynomial(&self, word: &Word) -> Polynomial {
        match value(word) {
            Some(bits) => [(Vec::new(), bits)].into(),
            None => self.polynomials.get(word).cloned().unwrap_or_else(|| [(vec![word.clone()], 1)].into()),
        }
    }

    /// `a + factor * b`
    fn sum(&self, a: &Word, b: &Word, factor: u64) -> Polynomial {
        let mut sum = self.polynomial(a);
        for (factors, coefficient) in self.polynomial(b) {
            let total = sum.entry(factors).or_default();
            *total = total.wrapping_add(coefficient.wrapping_mul(factor));
        }
        sum
    }

    fn product(&self, a: &Word, b: &Word) -> Polynomial {
        let (mut left, mut right) = (self.polynomial(a), self.polynomial(b));
        let degree = |it: &Polynomial| it.keys().map(Vec::len).max().unwrap_or(0);
        if left.len() * right.len() > MOST_TERMS || degree(&left) + degree(&right) > HIGHEST_DEGREE {
            [left, right] = [a, b].map(|word| [(vec![word.clone()], 1)].into());
        }
        let mut product = Polynomial::new();
        for ((first, a), (second, b)) in left.iter().flat_map(|term| right.iter().map(move |other| (term, other))) {
            let mut factors = [&first[..], second].concat();
            factors.sort();
            let total = product.entry(factors).or_default();
            *total = total.wrapping_add(a.wrapping_mul(*b));
        }
        product
    }

    /// Adds up the terms, each once for every signed digit of its coefficient, and those with a plus first.
    fn build(&mut self, mut polynomial: Polynomial, width: usize) -> Word {
        polynomial.retain(|_, coefficient| *coefficient & mask(width as u32) != 0);
        let mut addends = Vec::new();
        for (factors, &coefficient) in &polynomial {
            let term = match &factors[..] {
                [] => {
                    addends.push((false, constant(coefficient, width)));
                    continue;
                }
                [word] => word.clone(),
                _ => self.unknown(Unknown::Product, factors.clone(), width),
            };
            let mut rest = coefficient;
            while let Some(place) = Some(rest.trailing_zeros() as usize).filter(|&place| place < width) {
                let is_negative = rest >> place & 3 == 3 && place + 1 < width;
                addends.push((is_negative, shifted(BinaryOp::Shl, &term, place)));
                rest = if is_negative { rest.wrapping_add(1 << place) } else { rest - (1 << place) };
            }
        }
        addends.sort_by_key(|(is_negative, _)| *is_negative);
        let sum =
            addends.iter().fold(constant(0, width), |sum, (is_negative, word)| self.add(&sum, word, *is_negative));
        self.polynomials.entry(sum.clone()).or_insert(polynomial);
        sum
    }

    fn add(&mut self, a: &[Bit], b: &[Bit], subtracts: bool) -> Word {
        let mut carry = Bit::of(subtracts);
        let column = |(&a, &b): (&Bit, &Bit)| {
            let b = if subtracts { !b } else { b };
            let half = self.circuit.xor(a, b);
            let sum = self.circuit.xor(half, carry);
            carry = self.circuit.majority(a, b, carry);
            sum
        };
        a.iter().zip(b).map(column).collect()
    }

    /// The 64-bit product of two words that are extended alike, with the same low word as a plain product.
    fn wide_product(&mut self, a: &Word, b: &Word) -> Option<Word> {
        let extends = |word: &Word, signed| word.len() == 64 && resized(&word[..32], 64, signed) == *word;
        let signed = [false, true].into_iter().find(|&signed| extends(a, signed) && extends(b, signed))?;
        let [a, b] = [a, b].map(|word| resized(word, 32, false));
        let low = self.binary(BinaryOp::Mul, &a, &b);
        let high = self.unknown(Unknown::HighProduct { signed }, vec![a, b], 32);
        Some([&low[..], &high].concat().into())
    }

    /// The high word of a product from four products of half words, which is how a machine without one computes it.
    fn high_by_halves(&mut self, a: &Word, b: &Word, signed: bool) -> Word {
        let low = |word: &Word| resized(&word[..16], 32, false);
        let high = |word: &Word| resized(&word[16..], 32, signed);
        let mut multiply_add = |a: Word, b: Word, addend: Word| {
            let product = self.binary(BinaryOp::Mul, &a, &b);
            self.binary(BinaryOp::Add, &product, &addend)
        };
        let bottom = multiply_add(low(a), low(b), constant(0, 32));
        let first = multiply_add(high(a), low(b), resized(&bottom[16..], 32, false));
        let second = multiply_add(low(a), high(b), low(&first));
        let top = multiply_add(high(a), high(b), high(&first));
        self.binary(BinaryOp::Add, &top, &high(&second))
    }

    fn unknown(&mut self, function: Unknown, mut operands: Vec<Word>, width: usize) -> Word {
        if function.commutes() {
            operands.sort();
        }
        let mut same =
            self.applications.iter().filter(|(other, _, result)| *other == function && result.len() == width);
        if let Some((_, _, result)) = same.find(|(_, others, _)| *others == operands) {
            return result.clone();
        }
        let result: Word = (0..width).map(|_| self.circuit.free()).collect();
        self.applications.push((function, operands, result.clone()));
        result
    }

    /// What is true of the unknown functions: equal operands give equal results, and a high product is made of halves.
    pub fn axioms(&mut self) -> Vec<Bit> {
        let mut axioms = Vec::new();
        let has_products = self.applications.iter().filter(|(function, ..)| *function == Unknown::Product).count() > 3;
        for (function, operands, result) in self.applications.clone() {
            if let (Unknown::HighProduct { signed }, [a, b]) = (function, &operands[..])
                && (has_products || value(a).or(value(b)).is_some())
            {
                for halves in [self.high_by_halves(a, b, signed), self.high_by_halves(b, a, signed)] {
                    axioms.push(self.circuit.equal(&result, &halves));
                }
            }
        }
        let applications = self.applications.clone();
        for (index, (function, operands, result)) in applications.iter().enumerate() {
            let widths = |words: &[Word]| words.iter().map(|word| word.len()).collect::<Vec<_>>();
            for (_, others, other_result) in applications[..index].iter().filter(|(other, others, other_result)| {
                other == function && widths(others) == widths(operands) && other_result.len() == result.len()
            }) {
                let swapped =
                    (function.commutes() && others.len() == 2).then(|| others.iter().rev().cloned().collect());
                for others in std::iter::once(others.clone()).chain(swapped) {
                    axioms.push(self.congruence(*function, (operands, result), (&others, other_result)));
                }
            }
        }
        axioms
    }

    /// Each bit of a product depends only on the operands' bits up to its own.
    fn congruence(&mut self, function: Unknown, first: (&[Word], &Word), second: (&[Word], &Word)) -> Bit {
        let stride = if function == Unknown::Product { 1 } else { 64 };
        let (mut same_operands, mut holds) = (TRUE, TRUE);
        for start in (0..first.1.len()).step_by(stride) {
            let span = |word: &Word| word[start..word.len().min(start + stride)].to_vec();
            for (a, b) in first.0.iter().zip(second.0) {
                let same = self.circuit.equal(&span(a), &span(b));
                same_operands = self.circuit.and(same_operands, same);
            }
            let same_result = self.circuit.equal(&span(first.1), &span(second.1));
            let implied = self.circuit.or(!same_operands, same_result);
            holds = self.circuit.and(holds, implied);
        }
        holds
    }
}

impl Unknown {
    fn commutes(self) -> bool {
        matches!(self, Self::Product | Self::HighProduct { .. } | Self::FloatEqual)
            || matches!(self, Self::Primitive(Primitive::Float(FloatOp::Add | FloatOp::Mul)))
    }
}
