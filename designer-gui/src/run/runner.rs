//! Compiling and simulating in the background.

use std::sync::Arc;

use tram_compiler::Sources;
use tram_osal::Opset;

use super::history::History;
use super::outcome::Outcome;
use crate::document::{Design, Stamp, stamp};
use crate::job::Job;

#[derive(Default)]
pub(crate) struct Runner {
    pub sources: Sources,
    /// Runs wait for the user, instead of following each edit.
    pub is_manual: bool,
    is_requested: bool,
    job: Option<Job<Outcome>>,
    /// What the last job was started for, and the edit that had led there.
    attempt: Option<(Design, Sources, String)>,
    /// The source files as they were then.
    stamps: Vec<Stamp>,
    /// They have changed on disk since the attempt, and since the outcome.
    is_attempt_stale: bool,
    is_outcome_stale: bool,
    /// The attempt is not of the present design and sources.
    is_outdated: bool,
    /// The job has been cancelled for a newer one. The compiler cannot be interrupted, so that one waits its turn.
    is_superseded: bool,
    failure: Option<String>,
    outcome: Option<Arc<Outcome>>,
    pub history: History,
}

impl Runner {
    pub fn new(sources: Sources) -> Self {
        Self { sources, ..Self::default() }
    }

    /// Keeps the program, and forgets all its runs.
    pub fn forget(&mut self) {
        *self = Self { is_manual: self.is_manual, ..Self::new(std::mem::take(&mut self.sources)) };
    }

    pub fn request(&mut self) {
        self.is_requested = true;
    }

    pub fn cancel(&mut self) {
        (self.job, self.is_requested) = (None, false);
    }

    /// Looks whether the source files are still those of the last run.
    pub fn follow_disk(&mut self) {
        if self.attempt.as_ref().is_some_and(|(_, sources, _)| stamps(sources) != self.stamps) {
            (self.is_attempt_stale, self.is_outcome_stale) = (true, true);
        }
    }

    /// `change` names the last edit, and is absent while one is being made.
    pub fn update(&mut self, context: &egui::Context, design: &Design, opset: &Opset, change: Option<&str>) {
        match Job::finished(&mut self.job).filter(|_| !self.is_superseded) {
            Some(Ok(outcome)) => self.record(outcome),
            Some(Err(problem)) => self.failure = Some(problem),
            None => {}
        }
        if self.sources.files.is_empty() {
            return self.forget();
        }
        self.is_outdated = self.is_attempt_stale
            || self.attempt.as_ref().is_none_or(|old| (&old.0, &old.1) != (design, &self.sources));
        let is_due = self.is_requested || self.is_outdated && !self.is_manual;
        let Some(change) = change.filter(|_| is_due) else { return };
        if let Some(job) = &self.job {
            job.cancel();
            (self.is_superseded, self.is_requested) = (true, true);
            return;
        }
        (self.is_superseded, self.is_requested, self.is_outdated, self.failure) = (false, false, false, None);
        (self.stamps, self.is_attempt_stale) = (stamps(&self.sources), false);
        self.attempt = Some((design.clone(), self.sources.clone(), change.to_owned()));
        let (design, opset, sources) = (design.clone(), opset.clone(), self.sources.clone());
        self.job = Some(Job::spawn(context, move |progress| Outcome::of(design, opset, sources, progress)));
    }

    fn record(&mut self, outcome: Outcome) {
        let outcome = Arc::new(outcome);
        self.history.record(&outcome, self.attempt.as_ref().map_or("", |attempt| &attempt.2));
        (self.outcome, self.is_outcome_stale) = (Some(outcome), self.is_attempt_stale);
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some() || self.is_requested
    }

    pub fn activity(&self) -> Option<String> {
        self.job.as_ref().map(Job::progress)
    }

    /// Why the present design has not compiled the present sources.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref().filter(|_| !self.is_outdated)
    }

    /// The last run, which may be of an earlier design.
    pub fn outcome(&self) -> Option<&Arc<Outcome>> {
        self.outcome.as_ref()
    }

    pub fn outcome_for(&self, design: &Design) -> Option<&Arc<Outcome>> {
        let outcome = self.outcome().filter(|_| !self.is_outcome_stale);
        outcome.filter(|outcome| outcome.design == *design && outcome.sources == self.sources)
    }
}

fn stamps(sources: &Sources) -> Vec<Stamp> {
    sources.files.iter().map(|path| stamp(path)).collect()
}
