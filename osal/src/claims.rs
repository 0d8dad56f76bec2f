//! The claims that a compiler acts on, proved when first needed.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use tram_support::{Cache, CacheKey, Diagnostic, read_bytes, write_atomic};

use crate::prove::{self, Claim, Proof};
use crate::{BinaryOp, Flat, OpId, Opset, Ports, Primitive};

/// Bitwise operations of up to this many inputs are tried for symmetry even without a mark.
const MOST_UNMARKED_INPUTS: usize = 5;

/// The marks of one operation that may fail before the rest are given up. It can have thousands.
const MOST_FAILURES: usize = 32;

/// Whether the second form of each pair may stand for the first. That does not depend on any operation set.
#[derive(Default)]
pub(crate) struct Verdicts(Mutex<FxHashMap<(Flat, Flat), bool>>);

impl Opset {
    /// Whether `new` is proved to do all that `old` does, as [`Claim::new`] states it. The answer is remembered,
    /// and kept in the user's cache if it took long.
    pub fn proves(&self, old: &Flat, new: &Flat) -> bool {
        let known = || self.verdicts().0.lock().unwrap_or_else(PoisonError::into_inner);
        let pair = (old.clone(), new.clone());
        if let Some(&verdict) = known().get(&pair) {
            return verdict;
        }
        let claim = Claim::new(old, new);
        let verdict = claim.decide_quickly().map_or_else(|| holds_slowly(claim), |proof| proof == Proof::Holds);
        known().insert(pair, verdict);
        verdict
    }

    /// The pairs of inputs, counted from 0 and in order, that are proved to trade places on word-sized ports.
    ///
    /// The pairs tried are those that the file marks, and all pairs of a small operation that is bitwise or a single
    /// operator. An operation that has no behaviour, or needs a plugin, has none.
    pub fn swaps(&self, id: OpId) -> Vec<(usize, usize)> {
        let (operation, Ok(flat)) = (self.operation(id), self.flatten(id)) else { return Vec::new() };
        let count = operation.inputs.len();
        let needs_no_mark = count <= MOST_UNMARKED_INPUTS && is_often_symmetric(&flat);
        let pairs = (0..count).flat_map(|first| (first + 1..count).map(move |second| (first, second)));
        let (mut groups, mut failures) = (Groups::new(count), 0);
        let is_proved = |&(first, second): &(usize, usize)| {
            if !groups.are_joined(first, second) && failures < MOST_FAILURES {
                // A test proves the shipped marks, so that not every compilation has to.
                let is_tested = operation.can_swap(first, second) && self.is_as_shipped(id);
                let swapped = || flat.with_operands_swapped(&Ports::words(operation), first, second);
                if is_tested || swapped().is_some_and(|swapped| self.proves(&flat, &swapped)) {
                    groups.join(first, second);
                } else {
                    failures += 1;
                }
            }
            groups.are_joined(first, second)
        };
        pairs.filter(|&(first, second)| needs_no_mark || operation.can_swap(first, second)).filter(is_proved).collect()
    }
}

fn holds_slowly(claim: Claim) -> bool {
    let holds = || claim.decide_slowly() == Proof::Holds;
    let cached = || -> Result<bool, Diagnostic> {
        let key = prove::SOURCES.into_iter().fold(CacheKey::new().with(format!("{claim:?}")), CacheKey::with);
        let cache = Cache::open()?;
        let entry =
            cache.get_or_build("proof", &key, |folder| write_atomic(folder.join("holds"), holds().to_string()))?;
        Ok(read_bytes(entry.join("holds"))? == b"true")
    };
    // Checking a machine needs no cache otherwise.
    cached().unwrap_or_else(|_| holds())
}

fn is_often_symmetric(flat: &Flat) -> bool {
    use BinaryOp::{And, Or, Xor};
    let steps: Vec<_> =
        flat.nodes.iter().map(|node| node.primitive).filter(|it| !matches!(it, Primitive::Input(_))).collect();
    let is_bitwise =
        |step: &_| matches!(step, Primitive::Constant(0 | 0xffff_ffff) | Primitive::Binary(And | Or | Xor));
    matches!(steps[..], [Primitive::Binary(operator)] if operator.is_commutative()) || steps.iter().all(is_bitwise)
}

/// Inputs that are known to trade places. Swaps compose, so any two of one group do.
pub(crate) struct Groups(Vec<usize>);

impl Groups {
    pub fn new(inputs: usize) -> Self {
        Self((0..inputs).collect())
    }

    pub fn are_joined(&self, first: usize, second: usize) -> bool {
        self.0[first] == self.0[second]
    }

    pub fn join(&mut self, first: usize, second: usize) {
        let (kept, merged) = (self.0[first], self.0[second]);
        self.0.iter_mut().filter(|group| **group == merged).for_each(|group| *group = kept);
    }
}
