//! SAT sweeping: proves intermediate values equal one at a time, so that what is built on them shares its gates.
//!
//! A sum of four distances is too hard to prove symmetric as a whole, and easy once each distance is.

use rustc_hash::FxHashMap;

use super::circuit::{Answer, Circuit};
use super::words::Word;

/// The budget of one attempt, and how many may be made and fail.
const CONFLICTS: u32 = 2_000;
const MOST_ATTEMPTS: u32 = 256;
const MOST_FAILURES: u32 = 16;

#[derive(Default)]
pub(super) struct Sweep {
    /// What each gate gives in 64 random trials.
    trials: Vec<u64>,
    /// The first word that gave these values.
    first: FxHashMap<Vec<u64>, Word>,
    attempts: u32,
    failures: u32,
}

impl Sweep {
    /// An earlier word that is proved to equal this one, or else this one.
    pub fn merge(&mut self, circuit: &mut Circuit, word: Word) -> Word {
        if self.attempts == MOST_ATTEMPTS || self.failures == MOST_FAILURES {
            return word;
        }
        let values = circuit.simulate(&mut self.trials, &word);
        let earlier = self.first.entry(values).or_insert_with(|| word.clone()).clone();
        if earlier == word {
            return word;
        }
        self.attempts += 1;
        let differ = !circuit.equal(&earlier, &word);
        if matches!(circuit.solve(&[differ], CONFLICTS), Answer::Never) {
            return earlier;
        }
        self.failures += 1;
        word
    }
}
