//! The primitives as circuits.
//!
//! Sums and products are first brought to a polynomial, so that every association of them gives the same gates. What
//! is too hard for a solver is left to an [unknown function](super::unknown).

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::circuit::{Bit, Circuit, FALSE, TRUE};
use super::floats::Floats;
use super::unknown::{Application, Unknown};
use crate::{BinaryOp, Comparison, Primitive, Table, mask};

/// Lowest bit first.
pub(super) type Word = Rc<[Bit]>;
/// The coefficient of each product of words.
type Polynomial = BTreeMap<Vec<Word>, u64>;

/// Larger products are not multiplied out.
const MOST_TERMS: usize = 32;
const HIGHEST_DEGREE: usize = 8;

/// The bits of all the tables that become circuits. Further lookups are unknown functions.
const MOST_TABLE_BITS: usize = 1 << 17;

pub(super) struct Words {
    pub circuit: Circuit,
    polynomials: FxHashMap<Word, Polynomial>,
    pub applications: Vec<Application>,
    pub floats: Floats,
    lookups: FxHashMap<(Table, Word), Word>,
    table_bits: usize,
}

pub(super) fn constant(bits: u64, width: usize) -> Word {
    (0..width).map(|index| Bit::of(bits >> index & 1 == 1)).collect()
}

pub(super) fn value(word: &[Bit]) -> Option<u64> {
    word.iter().rev().try_fold(0, |bits, &bit| (bit <= TRUE).then_some(bits << 1 | u64::from(bit == TRUE)))
}

pub(super) fn resized(word: &[Bit], width: usize, signed: bool) -> Word {
    let fill = if signed { word[word.len() - 1] } else { FALSE };
    word.iter().copied().chain(std::iter::repeat(fill)).take(width).collect()
}

pub(super) fn shifted(operator: BinaryOp, word: &[Bit], count: usize) -> Word {
    match operator {
        BinaryOp::Shl => std::iter::repeat_n(FALSE, count).chain(word.iter().copied()).take(word.len()).collect(),
        _ => resized(&word[count..], word.len(), operator == BinaryOp::Shr),
    }
}

/// All ones if the word is negative, else zero.
pub(super) fn sign_mask(word: &[Bit]) -> Word {
    vec![word[word.len() - 1]; word.len()].into()
}

impl Words {
    pub fn new() -> Self {
        Self {
            circuit: Circuit::new(),
            polynomials: FxHashMap::default(),
            applications: Vec::new(),
            floats: Floats::default(),
            lookups: FxHashMap::default(),
            table_bits: 0,
        }
    }

    /// A primitive other than an input or an effect.
    pub fn apply(&mut self, primitive: Primitive, operands: &[Word], width: usize) -> Word {
        match (primitive, operands) {
            (Primitive::Constant(bits), _) => constant(bits, width),
            (Primitive::Binary(operator), [a, b]) => self.binary(operator, a, b),
            (Primitive::Compare(comparison), [a, b]) => [self.compare(comparison, a, b)].into(),
            (Primitive::Select, [condition, yes, no]) => self.choose(condition[0], yes, no),
            (Primitive::Truncate | Primitive::ZeroExtend, [a]) => resized(a, width, false),
            (Primitive::SignExtend, [a]) => resized(a, width, true),
            (Primitive::Lookup(table), [index]) => self.lookup(table, index),
            (Primitive::Float(operator), _) => self.float(operator, operands),
            (Primitive::IntToFloat { signed }, [a]) if width == 32 => self.single_from_integer(resized(a, 64, signed)),
            (Primitive::FloatCompare(comparison), [a, b]) => [self.compare_floats(comparison, a, b)].into(),
            _ => self.unknown(Unknown::Primitive(primitive), operands.to_vec(), width),
        }
    }

    fn lookup(&mut self, table: Table, index: &Word) -> Word {
        let (entries, width) = (table.entries(), table.width() as usize);
        if let Some(index) = value(index) {
            return constant(entries[index as usize], width);
        }
        if let Some(entry) = self.lookups.get(&(table, index.clone())) {
            return entry.clone();
        }
        if self.table_bits + entries.len() * width > MOST_TABLE_BITS {
            return self.unknown(Unknown::Primitive(Primitive::Lookup(table)), vec![index.clone()], width);
        }
        self.table_bits += entries.len() * width;
        let mut choices: Vec<_> = entries.iter().map(|&entry| constant(entry, width)).collect();
        for &bit in index.iter() {
            choices = choices.chunks(2).map(|pair| self.choose(bit, &pair[1], &pair[0])).collect();
        }
        self.lookups.insert((table, index.clone()), choices[0].clone());
        choices.swap_remove(0)
    }

    pub fn free(&mut self, width: usize) -> Word {
        (0..width).map(|_| self.circuit.free()).collect()
    }

    pub fn choose(&mut self, condition: Bit, yes: &[Bit], no: &[Bit]) -> Word {
        self.zip(yes, no, |circuit, yes, no| circuit.choose(condition, yes, no))
    }

    fn zip(&mut self, a: &[Bit], b: &[Bit], gate: impl Fn(&mut Circuit, Bit, Bit) -> Bit) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(&mut self.circuit, a, b)).collect()
    }

    pub fn binary(&mut self, operator: BinaryOp, a: &Word, b: &Word) -> Word {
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
                self.unknown(Unknown::Quotient { signed: operator == BinaryOp::Div }, vec![a.clone(), b.clone()], width)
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
            self.choose(taken, &shifted(operator, &word, 1 << stage), &word)
        });
        if let (BinaryOp::Shl, Some(count)) = (operator, value(count)) {
            let product = self.product(word, &constant(1 << count, word.len()));
            self.polynomials.entry(result.clone()).or_insert(product);
        }
        result
    }

    pub fn compare(&mut self, comparison: Comparison, a: &Word, b: &Word) -> Bit {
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

    pub fn add(&mut self, a: &[Bit], b: &[Bit], subtracts: bool) -> Word {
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

    /// The 64-bit product of two extended words, with the same low word as a plain product.
    fn wide_product(&mut self, a: &Word, b: &Word) -> Option<Word> {
        let extends = |word: &Word, signed| word.len() == 64 && resized(&word[..32], 64, signed) == *word;
        let signs = [[false, false], [true, true], [true, false], [false, true]];
        let signs = signs.into_iter().find(|&[first, second]| extends(a, first) && extends(b, second))?;
        let [a, b] = [a, b].map(|word| resized(word, 32, false));
        let low = self.binary(BinaryOp::Mul, &a, &b);
        let high = match signs {
            [true, true] => self.unknown(Unknown::HighProduct { signed: true }, vec![a, b], 32),
            _ => self.high_by_unsigned(&a, &b, signs),
        };
        Some([&low[..], &high].concat().into())
    }

    /// The high word of a product, given which factors are signed. Read as unsigned, a negative factor is too large by
    /// 2^32, which makes the high word too large by the other factor.
    pub fn high_by_unsigned(&mut self, a: &Word, b: &Word, signs: [bool; 2]) -> Word {
        let mut high = self.unknown(Unknown::HighProduct { signed: false }, vec![a.clone(), b.clone()], 32);
        for (is_signed, factor, other) in [(signs[0], a, b), (signs[1], b, a)] {
            if is_signed {
                let excess = self.binary(BinaryOp::And, &sign_mask(factor), other);
                high = self.binary(BinaryOp::Sub, &high, &excess);
            }
        }
        high
    }
}
