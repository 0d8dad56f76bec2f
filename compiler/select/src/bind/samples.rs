//! One cone's results on sample inputs.

use smallvec::SmallVec;
use tram_osal::{BinaryOp, Flat, Node, Primitive};

use super::Shape;
use crate::catalogue::Traits;
use crate::expression::Evaluator;
use crate::tuning::{MOST_CONSTANTS, SAMPLES};
use crate::word::Word;

type Words = SmallVec<[u64; 4]>;

pub(super) struct Samples<'a> {
    pub shape: &'a Shape,
    pub flat: Flat,
    /// Those of the cone, nearest the root first.
    pub constants: Vec<u64>,
    /// Values of the leaves, and the result for them. All but the first are made when first needed.
    samples: Vec<(Words, u64)>,
    word: Word,
    evaluator: Evaluator,
    random: tram_osal::Samples,
}

/// Words that are likely to reach the corners of an expression with these constants.
pub(super) fn draw(random: &mut tram_osal::Samples, count: usize, constants: &[u64], word: Word) -> Words {
    random.integers(count, word.bits, constants).into()
}

impl<'a> Samples<'a> {
    pub fn new(shape: &'a Shape, flat: Flat, word: Word) -> Self {
        let mut constants = Vec::new();
        for node in flat.nodes.iter().rev() {
            if let Primitive::Constant(bits) = node.primitive
                && constants.len() < MOST_CONSTANTS
                && !constants.contains(&(bits & word.ones()))
            {
                constants.push(bits & word.ones());
            }
        }
        let (evaluator, random) = (Evaluator::default(), tram_osal::Samples::new(1));
        let mut samples = Self { shape, flat, constants, samples: Vec::new(), word, evaluator, random };
        let first = shape.leaves.iter().map(|_| samples.random.uniform(word.bits)).collect();
        samples.add(first);
        samples
    }

    /// The leaves made to fit what is known of them and what the cone requires, and the result.
    fn evaluate(&mut self, mut leaves: Words) -> (Words, u64) {
        let mut result = 0;
        // What is out of range is mostly too large.
        for _ in 0..=self.word.bits {
            leaves.iter_mut().zip(&self.shape.leaves).for_each(|(bits, known)| *bits = known.impose(*bits));
            result = self.evaluator.run(&self.flat, &leaves) & self.shape.demanded;
            if !self.evaluator.is_out_of_range {
                return (leaves, result);
            }
            leaves.iter_mut().for_each(|bits| *bits >>= 1);
        }
        self.samples.first().cloned().unwrap_or((leaves, result))
    }

    pub fn add(&mut self, leaves: Words) {
        let sample = self.evaluate(leaves);
        self.samples.push(sample);
    }

    /// The traits, with carries as they are seen to happen, and with anything that can make a mask as a decision.
    pub fn observed_traits(&mut self) -> Traits {
        let written = Traits::of(&self.flat);
        let (leaves, result) = self.samples[0].clone();
        let (mut carries_up, mut carries_down) = (false, false);
        for place in [2, 13] {
            let mut flipped = leaves.clone();
            let plain = flipped
                .iter_mut()
                .zip(&self.shape.leaves)
                .filter(|(_, known)| place + known.sign_copies() < self.word.bits - 1);
            plain.for_each(|(word, _)| *word ^= 1 << place);
            let changed = self.evaluate(flipped).1 ^ result;
            carries_up |= changed >> place > 1;
            carries_down |= changed.trailing_zeros() < place;
        }
        let spreads = |node: &Node| {
            matches!(node.primitive, Primitive::Binary(BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shr))
                || matches!(
                    node.primitive,
                    Primitive::SignExtend | Primitive::Constant(31 | 63 | 0xffff_ffff | u64::MAX)
                )
        };
        Traits { carries_up, carries_down, decides: written.decides || self.flat.nodes.iter().any(spreads), ..written }
    }

    /// The bits in which `compute`, given the leaves, differs from the cone, if `allowed` and the same every time.
    pub fn difference(
        &mut self,
        allowed: impl Fn(u64) -> bool,
        mut compute: impl FnMut(&mut Evaluator, &[u64]) -> u64,
    ) -> Option<u64> {
        let mut difference = None;
        for index in 0..self.samples.len().max(SAMPLES) {
            if index == self.samples.len() {
                let leaves = draw(&mut self.random, self.shape.leaves.len(), &self.constants, self.word);
                self.add(leaves);
            }
            let (leaves, result) = &self.samples[index];
            let bits = compute(&mut self.evaluator, leaves) & self.shape.demanded ^ result;
            if !allowed(bits) || *difference.get_or_insert(bits) != bits {
                // A sample that dismisses one assignment tends to dismiss the next.
                self.samples.swap(0, index);
                return None;
            }
        }
        difference
    }
}
