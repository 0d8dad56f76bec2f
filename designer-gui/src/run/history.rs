//! The designs tried, what each has measured, and which of them is the baseline.
//!
//! Figures belong to one program: to its sources, headers, options and inputs. When that changes, the designs stay and
//! their figures are no longer given out. The baseline is then measured again, and the others on request.

use std::sync::Arc;

use tram_explore::Measurement;
use tram_osal::Opset;
use tram_support::{CacheKey, Diagnostic};

use super::outcome::Outcome;
use crate::document::Design;
use crate::job::Job;
use crate::widgets::cause_and_remedy;

/// A design is given up if it takes this many times the cycles of the present one, and also more than the second figure.
const SLOWEST: (u64, u64) = (2000, 100_000_000);

pub(crate) struct Trial {
    pub design: Design,
    pub opset: Opset,
    /// The edit that led to it, or where it is from.
    pub change: String,
    /// The fingerprint of the program that it last ran, and what came of that.
    run: Option<(String, Result<Run, String>)>,
}

/// What is kept of an outcome.
#[derive(Clone)]
pub(crate) struct Run {
    pub figures: Arc<Measurement>,
    /// Otherwise its cycles are those of a part, and say nothing.
    pub is_whole: bool,
    /// A hash of what it printed and returned.
    pub result: String,
}

impl Run {
    /// None for a table.
    pub(super) fn of(outcome: &Outcome) -> Option<Self> {
        let result = CacheKey::new().with(&outcome.output).with(format!("{:?}", outcome.statistics.exit_code));
        Some(Self { figures: outcome.measurement.clone()?, is_whole: outcome.is_whole(), result: result.to_string() })
    }
}

#[derive(Default)]
pub(crate) struct History {
    /// That of the program that last ran on a machine.
    fingerprint: String,
    trials: Vec<Trial>,
    /// The places of the last trial and of the one before it.
    last_trials: [Option<usize>; 2],
    pinned: Option<usize>,
    /// Those that are to be measured, besides the pinned one.
    wanted: Vec<usize>,
    job: Option<Job<Run>>,
    measuring: usize,
}

impl History {
    /// `change` names the edit that led to the outcome's design.
    pub(super) fn record(&mut self, outcome: &Outcome, change: &str) {
        let Some(run) = Run::of(outcome) else { return };
        if self.fingerprint != outcome.fingerprint {
            (self.fingerprint, self.job) = (outcome.fingerprint.clone(), None);
            // That change may be why they failed.
            self.trials.iter_mut().for_each(|trial| _ = trial.run.take_if(|(_, run)| run.is_err()));
        }
        // Work on operations that the machine does not have makes no new design.
        let is_alike = |trial: &Trial| {
            let is_unchanged = |name: &str| {
                let [old, new] = [&trial.opset, &outcome.opset].map(|set| set.find(name).map(|id| set.operation(id)));
                old == new
            };
            trial.design.machine == outcome.design.machine && trial.design.machine.operation_names().all(is_unchanged)
        };
        let index =
            self.trials.iter().position(is_alike).unwrap_or_else(|| self.add(&outcome.design, &outcome.opset, change));
        let keeps_whole = !run.is_whole && self.figures(index).is_some();
        let trial = &mut self.trials[index];
        (trial.design, trial.opset) = (outcome.design.clone(), outcome.opset.clone());
        if !keeps_whole {
            trial.run = Some((self.fingerprint.clone(), Ok(run)));
        }
        if self.last_trials[0] != Some(index) {
            self.last_trials = [Some(index), self.last_trials[0]];
        }
    }

    fn add(&mut self, design: &Design, opset: &Opset, change: &str) -> usize {
        self.trials.push(Trial { design: design.clone(), opset: opset.clone(), change: change.into(), run: None });
        self.trials.len() - 1
    }

    /// Measures what is wanted, one design at a time. `present` is the run whose program is meant. There is none while
    /// that run is out of date or under way, and nothing else may then take time from it.
    pub(super) fn update(&mut self, context: &egui::Context, present: Option<&Arc<Outcome>>) {
        let Some(present) = present.filter(|outcome| outcome.fingerprint == self.fingerprint) else {
            self.job = None;
            return;
        };
        if let Some(result) = Job::finished(&mut self.job) {
            self.trials[self.measuring].run = Some((self.fingerprint.clone(), result));
        }
        let is_due = |&index: &usize| match self.run(index) {
            Some(Ok(run)) => present.is_whole() && !run.is_whole,
            known => known.is_none(),
        };
        let due: Vec<_> = self.pinned.into_iter().chain(self.wanted.iter().copied()).filter(is_due).collect();
        self.wanted.retain(|index| due.contains(index));
        match due.first() {
            None => self.job = None,
            Some(&index) if self.job.is_none() || index != self.measuring => {
                let (present, Trial { design, opset, .. }) = (present.clone(), &self.trials[index]);
                let (design, opset) = (design.clone(), opset.clone());
                (self.job, self.measuring) =
                    (Some(Job::spawn(context, move |_| measure(&present, design, opset))), index);
            }
            Some(_) => {}
        }
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some()
    }

    /// Whether this trial is being measured.
    pub fn is_measuring(&self, index: usize) -> bool {
        self.is_busy() && self.measuring == index
    }

    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// What a trial did with the present program, or why it did nothing. None if it has not been tried on that.
    pub fn run(&self, index: usize) -> Option<&Result<Run, String>> {
        self.trials[index].run.as_ref().filter(|(program, _)| *program == self.fingerprint).map(|(_, run)| run)
    }

    /// Its figures, if it has run the present program to its end.
    pub fn figures(&self, index: usize) -> Option<&Measurement> {
        self.run(index)?.as_ref().ok().filter(|run| run.is_whole).map(|run| &*run.figures)
    }

    /// Asks for a trial to be measured, unless it has been. Tells whether that is news.
    pub fn want(&mut self, index: usize) -> bool {
        let is_open = self.run(index).is_none_or(|run| run.as_ref().is_ok_and(|run| !run.is_whole));
        let is_new = is_open && !self.wanted.contains(&index);
        self.wanted.extend(is_new.then_some(index));
        is_new
    }

    /// The trial that ran last.
    pub fn last(&self) -> Option<usize> {
        self.last_trials[0]
    }

    pub fn pinned(&self) -> Option<usize> {
        self.pinned
    }

    pub fn pinned_design(&self) -> Option<&Design> {
        Some(&self.trials[self.pinned?].design)
    }

    pub fn pin(&mut self, index: Option<usize>) {
        self.pinned = index;
    }

    /// Pins a design that need not have been tried. `origin` says where it is from.
    pub fn pin_design(&mut self, design: &Design, opset: &Opset, origin: &str) {
        let known = self.trials.iter().position(|trial| trial.design == *design);
        self.pinned = Some(known.unwrap_or_else(|| self.add(design, opset, origin)));
    }

    /// The pinned trial, or else the one that ran before the last.
    pub fn baseline(&self) -> Option<usize> {
        self.pinned.or(self.last_trials[1])
    }

    /// The figures that those of the last run are held against.
    pub fn reference(&self) -> Option<&Measurement> {
        self.figures(self.baseline().filter(|&index| Some(index) != self.last())?)
    }
}

/// Beside a partial run only the hardware can be compared, for which compiling is enough.
fn measure(present: &Outcome, design: Design, opset: Opset) -> Result<Run, String> {
    let cycles = present.statistics.cycles.saturating_mul(SLOWEST.0).max(SLOWEST.1);
    let outcome = present.again_on(design, opset, Some(if present.is_whole() { cycles } else { 0 }));
    let outcome = outcome.map_err(|problems| {
        let cause = problems.into_iter().find(Diagnostic::is_error).map(|problem| cause_and_remedy(&problem));
        format!("The program cannot be compiled for it: {}", cause.unwrap_or_default())
    })?;
    match (&outcome.fault, Run::of(&outcome)) {
        // A part of a run need not have come to every file.
        _ if outcome.is_whole() && outcome.fingerprint != present.fingerprint => {
            Err("It has read other files than the present design, or they changed meanwhile".into())
        }
        (_, Some(run)) if run.is_whole || !present.is_whole() => Ok(run),
        (Some(fault), _) => Err(format!("The program stops with an error on it: {}", fault.problem.message)),
        _ => Err(format!("The program has not ended on it after {} cycles", tram_support::grouped(cycles))),
    }
}
