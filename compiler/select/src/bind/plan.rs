//! What is worth trying for each input of an operation.

use tram_osal::{BinaryOp, Flat, Node, Primitive, Samples};

use super::samples::draw;
use crate::catalogue::{Part, Pattern};
use crate::expression::Evaluator;
use crate::tuning::SAMPLES;
use crate::word::Word;

/// What an input is used for, which tells what LLVM may have made of it.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Roles {
    count: bool,
    bound: bool,
    addend: bool,
    factor: bool,
    mask: bool,
    /// The constants by which it is shifted left; negative for right.
    pub shifts: Vec<i32>,
}

/// For each input that a part reads.
pub(super) struct Plan {
    pub roles: Vec<Roles>,
    /// An earlier one that it seems to be interchangeable with.
    pub twins: Vec<Option<usize>>,
}

impl Plan {
    pub fn new(part: &Part, pattern: &Pattern, word: Word) -> Self {
        let prunes_twins = !pattern.wants_every_binding();
        let (mut evaluator, mut random) = (Evaluator::default(), Samples::new(1));
        let roles: Vec<_> = part.support.iter().map(|&input| Roles::of(&part.flat, input)).collect();
        let mut interchange = |first: usize, second: usize| {
            (0..SAMPLES).all(|_| {
                let mut inputs = draw(&mut random, pattern.input_count, &[], word);
                let straight = evaluator.run(&part.flat, &inputs);
                inputs.swap(part.support[first], part.support[second]);
                straight == evaluator.run(&part.flat, &inputs)
            })
        };
        let twin =
            |at: usize| (0..at).rfind(|&other| prunes_twins && roles[other] == roles[at] && interchange(other, at));
        Self { twins: (0..roles.len()).map(twin).collect(), roles }
    }
}

/// The constant by which a node shifts left, filling with zeros; negative for right.
pub(super) fn fixed_shift(flat: &Flat, node: &Node) -> Option<i32> {
    match (node.primitive, flat.nodes[*node.operands.get(1)?].primitive) {
        (Primitive::Binary(BinaryOp::Shl), Primitive::Constant(count)) if (1..node.width.into()).contains(&count) => {
            Some(count as i32)
        }
        (Primitive::Binary(BinaryOp::ShrU), Primitive::Constant(count)) if (1..node.width.into()).contains(&count) => {
            Some(-(count as i32))
        }
        _ => None,
    }
}

impl Roles {
    pub fn of(flat: &Flat, input: usize) -> Self {
        let mut roles = Self::default();
        // The nodes that are the input, or are made from it and constants alone.
        let mut is_derived = Vec::new();
        for node in &flat.nodes {
            let derived = |index: usize| node.operands.get(index).is_some_and(|operand| is_derived[operand.index()]);
            let reads = (0..3).any(derived);
            match node.primitive {
                Primitive::Binary(BinaryOp::Shl | BinaryOp::Shr | BinaryOp::ShrU) => roles.count |= derived(1),
                Primitive::Binary(BinaryOp::Add | BinaryOp::Sub) => roles.addend |= reads,
                Primitive::Binary(BinaryOp::Mul) => roles.factor |= reads,
                Primitive::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) => roles.mask |= reads,
                Primitive::Compare(_) => roles.bound |= reads,
                _ => {}
            }
            roles.shifts.extend(fixed_shift(flat, node).filter(|_| derived(0)));
            let is_fixed = |index: usize| matches!(flat.nodes[node.operands[index]].primitive, Primitive::Constant(_));
            let follows = reads && (0..node.operands.len()).all(|index| derived(index) || is_fixed(index));
            is_derived.push(follows || node.primitive == Primitive::Input(input));
        }
        roles
    }

    /// The constants to try, given those of the code: its own, the neutral ones, and what may have become its own.
    pub fn constants(&self, written: &[u64], word: Word) -> Vec<u64> {
        let neutral = [(true, 0), (self.mask, word.ones()), (self.factor, 1)];
        let origins = written.iter().flat_map(|&bits| {
            let is_count = bits < word.bits.into();
            let is_field =
                ((bits >> (bits.trailing_zeros() % u64::BITS)).wrapping_add(1) & word.ones()).is_power_of_two();
            [
                (self.addend, bits.wrapping_neg()),
                (self.mask, !bits),
                (self.bound, bits.wrapping_add(1)),
                (self.bound, bits.wrapping_sub(1)),
                (self.factor && is_count, 1 << (bits % 64)),
                (self.count && bits < 32, 32_u64.wrapping_sub(bits)),
                (self.count && is_count, u64::from(word.bits).wrapping_sub(bits)),
                (self.count && is_field, bits.count_ones().into()),
                (self.count && is_field, bits.trailing_zeros().min(word.bits).into()),
            ]
        });
        let mut constants = written.to_vec();
        for (applies, bits) in neutral.into_iter().chain(origins) {
            if applies && !constants.contains(&(bits & word.ones())) {
                constants.push(bits & word.ones());
            }
        }
        constants
    }
}
