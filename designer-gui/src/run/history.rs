//! The designs tried, and what each has measured.

use std::sync::Arc;

use tram_compiler::Sources;

use super::outcome::Outcome;
use crate::document::Design;

/// A design that has run the program to its end.
pub(crate) struct Trial {
    pub design: Design,
    /// The edit that led to it.
    pub change: String,
    pub cycles: u64,
    pub microseconds: f64,
    pub area: u32,
    pub instruction_bits: u32,
}

#[derive(Default)]
pub(crate) struct History {
    sources: Sources,
    trials: Vec<Trial>,
    /// The places of the last trial and of the one before it.
    last_trials: [Option<usize>; 2],
}

impl History {
    /// `change` names the edit that led to the outcome's design.
    pub fn record(&mut self, outcome: &Arc<Outcome>, change: &str) {
        // The cycles of different programs cannot be compared.
        if self.sources != outcome.sources {
            *self = Self { sources: outcome.sources.clone(), ..Self::default() };
        }
        if !outcome.is_comparable() {
            return;
        }
        // Work on operations that the machine does not have makes no new design.
        let (cycles, cost) = (outcome.statistics.cycles, outcome.estimate.total);
        let (microseconds, area) = (cost.microseconds(cycles), cost.area(outcome.statistics.code_bytes));
        let is_same = |trial: &Trial| {
            let is_alike =
                trial.design.machine == outcome.design.machine && (trial.cycles, trial.area) == (cycles, area);
            is_alike || trial.design == outcome.design
        };
        let known = self.trials.iter().position(is_same);
        let index = known.unwrap_or(self.trials.len());
        if known.is_none() {
            self.trials.push(Trial {
                design: outcome.design.clone(),
                change: change.to_owned(),
                cycles,
                microseconds,
                area,
                instruction_bits: outcome.estimate.instruction_bits,
            });
        }
        let trial = &mut self.trials[index];
        (trial.design, trial.cycles, trial.microseconds, trial.area) =
            (outcome.design.clone(), cycles, microseconds, area);
        if self.last_trials[0] != Some(index) {
            self.last_trials = [Some(index), self.last_trials[0]];
        }
    }

    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// The design that ran before the last one.
    pub fn previous(&self) -> Option<&Trial> {
        self.trials.get(self.last_trials[1]?)
    }
}
