//! Unknown functions, which stand for what is too hard for a solver or lies outside the operation.
//!
//! The result of one is a word of free bits, tied to the rest by a few true axioms. That can lose a proof, and can give
//! a counter-example that is none, but it never makes a false proof.

use super::circuit::{Bit, FALSE, TRUE};
use super::words::{Word, Words, constant, resized, shifted, sign_mask, value};
use crate::{BinaryOp, Comparison, FloatOp, Primitive, Storage};

/// Applications are compared in pairs. With more than this many, only those with the very same operands are alike.
const MOST_COMPARED: usize = 200;

/// A multiplier or a divider is thousands of gates, and a solver gets nowhere with many.
const MOST_DEFINED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unknown {
    /// The low word of the product of any number of factors.
    Product,
    HighProduct {
        signed: bool,
    },
    Quotient {
        signed: bool,
    },
    /// The single float nearest to a signed integer of 64 bits.
    NearestSingle,
    /// The addressable unit of memory at an address.
    Memory,
    /// The entry of declared state at an index.
    Storage(Storage),
    Primitive(Primitive),
}

#[derive(Clone)]
pub(super) struct Application {
    pub function: Unknown,
    pub operands: Vec<Word>,
    pub result: Word,
}

impl Unknown {
    fn commutes(self) -> bool {
        matches!(self, Self::Product | Self::HighProduct { .. })
            || matches!(self, Self::Primitive(Primitive::Float(FloatOp::Add | FloatOp::Mul)))
    }

    fn is_arithmetic(self) -> bool {
        matches!(self, Self::Product | Self::HighProduct { .. } | Self::Quotient { .. })
    }
}

impl Application {
    /// Whether the two apply one function at the same widths.
    fn is_like(&self, other: &Self) -> bool {
        self.function == other.function
            && self.result.len() == other.result.len()
            && self.operands.iter().map(|word| word.len()).eq(other.operands.iter().map(|word| word.len()))
    }
}

impl Words {
    pub fn unknown(&mut self, function: Unknown, mut operands: Vec<Word>, width: usize) -> Word {
        if function.commutes() {
            operands.sort();
        }
        let is_same =
            |it: &&Application| it.function == function && it.result.len() == width && it.operands == operands;
        if let Some(earlier) = self.applications.iter().find(is_same) {
            return earlier.result.clone();
        }
        let result = self.free(width);
        self.applications.push(Application { function, operands, result: result.clone() });
        result
    }

    /// What is true of the unknown functions.
    pub fn axioms(&mut self) -> Vec<Bit> {
        if self.applications.len() > MOST_COMPARED {
            return Vec::new();
        }
        let mut axioms = self.signed_by_unsigned();
        axioms.extend(self.high_products_by_halves());
        let applications = self.applications.clone();
        for (index, later) in applications.iter().enumerate() {
            for earlier in applications[..index].iter().filter(|earlier| earlier.is_like(later)) {
                axioms.push(self.congruence(later, earlier));
                if later.function.commutes() && later.operands.len() == 2 {
                    let operands = earlier.operands.iter().rev().cloned().collect();
                    axioms.push(self.congruence(later, &Application { operands, ..earlier.clone() }));
                }
            }
        }
        axioms
    }

    fn count(&self, function: Unknown) -> usize {
        self.applications.iter().filter(|it| it.function == function).count()
    }

    /// Ties signed high products and quotients to unsigned ones, where both kinds occur.
    fn signed_by_unsigned(&mut self) -> Vec<Bit> {
        let mut axioms = Vec::new();
        for Application { function, operands, result } in self.applications.clone() {
            match (function, &operands[..]) {
                (Unknown::HighProduct { signed: true }, [a, b])
                    if self.count(Unknown::HighProduct { signed: false }) > 0 =>
                {
                    let high = self.high_by_unsigned(a, b, [true, true]);
                    axioms.push(self.circuit.equal(&result, &high));
                }
                (Unknown::Quotient { signed: true }, [a, b]) if self.count(Unknown::Quotient { signed: false }) > 0 => {
                    let (dividend, divisor) = (self.magnitude(a), self.magnitude(b));
                    let signs_differ = self.binary(BinaryOp::Xor, a, b);
                    let quotient = self.binary(BinaryOp::DivU, &dividend, &divisor);
                    let quotient = self.with_sign(&quotient, &signs_differ);
                    axioms.push(self.circuit.equal(&result, &quotient));

                    let remainder = self.binary(BinaryOp::RemU, &dividend, &divisor);
                    let (remainder, signed) = (self.with_sign(&remainder, a), self.binary(BinaryOp::Rem, a, b));
                    axioms.push(self.circuit.equal(&signed, &remainder));
                }
                _ => {}
            }
        }
        axioms
    }

    fn magnitude(&mut self, word: &Word) -> Word {
        let negated = self.binary(BinaryOp::Sub, &constant(0, word.len()), word);
        self.choose(word[word.len() - 1], &negated, word)
    }

    /// The word, negated if `model` is negative.
    fn with_sign(&mut self, word: &Word, model: &Word) -> Word {
        let inverted = self.binary(BinaryOp::Xor, word, &sign_mask(model));
        self.binary(BinaryOp::Sub, &inverted, &sign_mask(model))
    }

    /// Says that a high product is made of four products of half words, where there may be those.
    fn high_products_by_halves(&mut self) -> Vec<Bit> {
        let mut axioms = Vec::new();
        let has_products = self.count(Unknown::Product) > 3;
        for Application { function, operands, result } in self.applications.clone() {
            if let (Unknown::HighProduct { signed }, [a, b]) = (function, &operands[..])
                && (has_products || value(a).or(value(b)).is_some())
            {
                for halves in [self.high_by_halves(a, b, signed), self.high_by_halves(b, a, signed)] {
                    axioms.push(self.circuit.equal(&result, &halves));
                }
            }
        }
        axioms
    }

    /// The high word of a product as a machine without one computes it.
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

    /// Equal operands give equal results. Each bit of a product depends only on the operands' bits up to its own.
    fn congruence(&mut self, first: &Application, second: &Application) -> Bit {
        let stride = if first.function == Unknown::Product { 1 } else { 64 };
        let (mut same_operands, mut holds) = (TRUE, TRUE);
        for start in (0..first.result.len()).step_by(stride) {
            let span = |word: &Word| word[start..word.len().min(start + stride)].to_vec();
            for (a, b) in first.operands.iter().zip(&second.operands) {
                let same = self.circuit.equal(&span(a), &span(b));
                same_operands = self.circuit.and(same_operands, same);
            }
            let same_result = self.circuit.equal(&span(&first.result), &span(&second.result));
            let implied = self.circuit.implies(same_operands, same_result);
            holds = self.circuit.and(holds, implied);
        }
        holds
    }

    /// Gives each product and quotient its real circuit. There is nothing if there are none, or too many.
    pub fn definitions(&mut self) -> Vec<Bit> {
        let arithmetic: Vec<_> = self.applications.iter().filter(|it| it.function.is_arithmetic()).cloned().collect();
        if arithmetic.iter().map(|it| it.operands.len() - 1).sum::<usize>() > MOST_DEFINED {
            return Vec::new();
        }
        arithmetic.iter().map(|application| self.definition(application)).collect()
    }

    fn definition(&mut self, Application { function, operands, result }: &Application) -> Bit {
        let (a, b) = (&operands[0], &operands[1]);
        let (is_defined, real) = match *function {
            Unknown::HighProduct { signed } => {
                let whole = self.multiplier(&resized(a, 64, signed), &resized(b, 64, signed));
                (TRUE, whole[32..].into())
            }
            Unknown::Quotient { signed: false } => (self.circuit.any(b), self.divider(a, b)),
            Unknown::Quotient { signed: true } => {
                let (dividend, divisor) = (self.magnitude(a), self.magnitude(b));
                let (quotient, signs_differ) = (self.divider(&dividend, &divisor), self.binary(BinaryOp::Xor, a, b));
                (self.circuit.any(b), self.with_sign(&quotient, &signs_differ))
            }
            _ => (TRUE, operands[1..].iter().fold(a.clone(), |product, factor| self.multiplier(&product, factor))),
        };
        let same = self.circuit.equal(result, &real);
        self.circuit.implies(is_defined, same)
    }

    fn multiplier(&mut self, a: &Word, b: &Word) -> Word {
        let zero = constant(0, a.len());
        b.iter().enumerate().fold(zero.clone(), |sum, (place, &bit)| {
            let row = self.choose(bit, &shifted(BinaryOp::Shl, a, place), &zero);
            self.add(&sum, &row, false)
        })
    }

    /// Long division, from the top bit down. The remainder has one bit more than a word.
    fn divider(&mut self, dividend: &Word, divisor: &Word) -> Word {
        let width = dividend.len();
        let (divisor, mut remainder) = (resized(divisor, width + 1, false), resized(&[FALSE], width + 1, false));
        let mut quotient = vec![FALSE; width];
        for place in (0..width).rev() {
            remainder = [&[dividend[place]], &remainder[..width]].concat().into();
            quotient[place] = self.compare(Comparison::GeU, &remainder, &divisor);
            let reduced = self.add(&remainder, &divisor, true);
            remainder = self.choose(quotient[place], &reduced, &remainder);
        }
        quotient.into()
    }
}
