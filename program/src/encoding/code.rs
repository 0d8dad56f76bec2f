//! The narrowest field that tells some alternatives apart and holds the payload of each.
//!
//! This is Huffman's construction with "one more than the wider of the two" in place of a sum. Payloads lie at the
//! low end of the field, so the register index and the immediate of a slot come from the same wires.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Word;

/// One alternative of a field.
#[derive(Clone, Debug)]
pub struct Alternative<T> {
    /// What it stands for.
    pub meaning: T,
    /// The bits at the low end of the field that hold a number.
    pub payload_bits: u32,
    /// The bits that identify it, as positions with their values, from the highest. The other bits are ignored.
    pub pattern: Vec<(u32, bool)>,
}

/// A field of the instruction word.
#[derive(Clone, Debug)]
pub struct Code<T> {
    /// The position of its lowest bit in the word.
    pub offset: u32,
    /// Its bits.
    pub width: u32,
    /// The first one is all zeros.
    pub alternatives: Vec<Alternative<T>>,
}

impl<T: PartialEq> Code<T> {
    /// From each meaning with the bits of its payload.
    pub(super) fn new(offset: u32, meanings: impl IntoIterator<Item = (T, u32)>) -> Self {
        let alternative = |(meaning, payload_bits)| Alternative { meaning, payload_bits, pattern: Vec::new() };
        let mut alternatives: Vec<_> = meanings.into_iter().map(alternative).collect();
        let leaves = alternatives.iter().enumerate().map(|(index, it)| Reverse((it.payload_bits, vec![index])));
        let mut trees: BinaryHeap<Reverse<(u32, Vec<usize>)>> = leaves.collect();
        let mut width = 0;
        while let Some(Reverse((narrow, first))) = trees.pop() {
            width = narrow;
            let Some(Reverse((position, second))) = trees.pop() else { break };
            let (zeros, ones) = if first < second { (first, second) } else { (second, first) };
            for (members, value) in [(&zeros, false), (&ones, true)] {
                members.iter().for_each(|&member| alternatives[member].pattern.insert(0, (position, value)));
            }
            trees.push(Reverse((position.saturating_add(1), [zeros, ones].concat())));
        }
        Self { offset, width, alternatives }
    }

    /// The meaning that the field has in a word, and its payload.
    pub fn read(&self, word: &Word) -> (T, u64)
    where
        T: Copy,
    {
        let is_present = |&(position, value): &(u32, bool)| word.get(self.offset + position, 1) == u64::from(value);
        let mut alternatives = self.alternatives.iter();
        let found = alternatives.find(|alternative| alternative.pattern.iter().all(is_present));
        let found = found.expect("each node of a Huffman tree has both branches, so any bits lead to a leaf");
        (found.meaning, word.get(self.offset, found.payload_bits))
    }

    /// The alternative with this meaning.
    pub fn find(&self, meaning: T) -> Option<&Alternative<T>> {
        self.alternatives.iter().find(|alternative| alternative.meaning == meaning)
    }

    /// The position just above it.
    pub fn end(&self) -> u32 {
        self.offset.saturating_add(self.width)
    }

    /// The width of the widest payload.
    pub fn payload_bits(&self) -> u32 {
        self.alternatives.iter().map(|alternative| alternative.payload_bits).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Code;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn is_unambiguous_and_as_narrow_as_counting_allows(payloads in prop::collection::vec(0u32..40, 1..30)) {
            let code = Code::new(0, payloads.iter().copied().enumerate());
            let values: u64 = payloads.iter().map(|bits| 1 << bits).sum();
            prop_assert_eq!(code.width, values.next_power_of_two().ilog2());
            prop_assert!(code.alternatives[0].pattern.iter().all(|&(_, value)| !value));
            for (index, one) in code.alternatives.iter().enumerate() {
                prop_assert!(one.pattern.iter().all(|(position, _)| (one.payload_bits..code.width).contains(position)));
                for other in &code.alternatives[..index] {
                    prop_assert!(one.pattern.iter().any(|&(position, value)| other.pattern.contains(&(position, !value))));
                }
            }
        }
    }
}
