//! Keeps a run in the background in step with the design, the setup and the files on disk.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tram_compiler::Sources;
use tram_explore::Stimulus;
use tram_osal::Opset;
use tram_support::{Diagnostic, Diagnostics};

use super::Setup;
use super::adviser::Adviser;
use super::execute::Order;
use super::history::History;
use super::live::Live;
use super::outcome::Outcome;
use crate::document::Design;
use crate::job::Job;
use crate::widgets::grouped;

/// How long a simulation has to stop, so that a double click does not lose it.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Runner {
    pub setup: Setup,
    /// Runs wait for the user, instead of following each edit.
    pub is_manual: bool,
    pub history: History,
    pub(super) adviser: Adviser,
    /// What a setup's options make of its files, and that setup.
    sources: (Sources, Setup),
    /// The arguments and the input of that setup.
    stimulus: Stimulus,
    is_requested: bool,
    job: Option<Job<Result<Outcome, Diagnostics>>>,
    attempt: Option<Attempt>,
    /// The files have changed on disk since the attempt, and since the outcome.
    is_attempt_stale: bool,
    is_outcome_stale: bool,
    /// The attempt is not of the present design and setup.
    is_outdated: bool,
    failure: Option<Diagnostics>,
    outcome: Option<Arc<Outcome>>,
}

/// What the last job was started for.
struct Attempt {
    design: Design,
    setup: Setup,
    /// The edit that had led there.
    change: String,
    live: Live,
}

impl Runner {
    pub fn new(setup: Setup) -> Self {
        Self { setup, ..Self::default() }
    }

    /// Keeps the program, and forgets all its runs.
    pub fn forget(&mut self) {
        *self = Self { is_manual: self.is_manual, ..Self::new(std::mem::take(&mut self.setup)) };
    }

    pub fn request(&mut self) {
        self.is_requested = true;
    }

    /// Gives up a compilation, and keeps a simulation as far as it has come. Asked again later, it gives that up too,
    /// since a program that waits for a pipe or a plugin never comes to the end of a cycle.
    pub fn stop(&mut self) {
        let can_be_kept = self.live().is_some_and(|live| {
            let mut status = live.status();
            status.started.is_some() && status.stop_asked.get_or_insert_with(Instant::now).elapsed() < PATIENCE
        });
        self.job.take_if(|_| !can_be_kept);
        self.is_requested = false;
    }

    /// Looks whether the sources, the headers and the inputs are still those of the last run.
    pub fn follow_disk(&mut self) {
        // A copy, so that the run does not wait for the disk.
        let inputs = self.attempt.as_ref().map(|attempt| attempt.live.status().inputs.clone());
        if inputs.is_some_and(|inputs| inputs.have_changed()) {
            (self.is_attempt_stale, self.is_outcome_stale) = (true, true);
        }
    }

    /// Something that the design does not hold has changed, so the last run no longer counts.
    pub fn outdate(&mut self) {
        (self.is_attempt_stale, self.is_outcome_stale) = (true, true);
    }

    /// The files that this looks at.
    pub fn watched_paths(&self) -> Vec<std::path::PathBuf> {
        self.attempt.as_ref().map_or_else(Vec::new, |attempt| attempt.live.status().inputs.paths().collect())
    }

    /// `change` names the last edit, and is absent while one is being made.
    pub fn update(&mut self, context: &egui::Context, design: &Design, opset: &Opset, change: Option<&str>) {
        match Job::finished(&mut self.job) {
            Some(Ok(Ok(outcome))) => self.record(outcome),
            Some(Ok(Err(problems))) => self.failure = Some(problems),
            Some(Err(bug)) => self.failure = Some(Diagnostic::error("bug", bug).into()),
            None => {}
        }
        if self.setup.files.is_empty() {
            // The designs are still of use for the next program.
            let history = std::mem::take(&mut self.history);
            self.forget();
            self.history = history;
            return self.history.update(context, None);
        }
        if self.has_new_setup() {
            let launch = self.setup.launch().ok();
            let plain = || Sources { files: self.setup.files.clone(), ..Sources::default() };
            self.sources = (launch.as_ref().map_or_else(plain, |it| it.sources().clone()), self.setup.clone());
            self.stimulus = launch.map_or_else(Stimulus::default, |launch| Stimulus {
                arguments: launch.arguments().iter().map(|it| it.to_string_lossy().into_owned()).collect(),
                input: launch.standard_input().cloned(),
            });
        }
        self.is_outdated = self.is_attempt_stale
            || self.attempt.as_ref().is_none_or(|old| !self.is_present(&old.design, &old.setup, design));
        let is_due = self.is_requested || self.is_outdated && !self.is_manual;
        if let Some(change) = change.filter(|_| is_due) {
            self.start(context, design, opset, change);
        }
        let present = self.settled(design).cloned();
        self.history.update(context, present.as_ref());
        self.adviser.update(present.as_ref());
    }

    /// A run that is still under way is dropped, which ends it.
    fn start(&mut self, context: &egui::Context, design: &Design, opset: &Opset, change: &str) {
        self.follow_disk();
        (self.job, self.failure) = (None, None);
        (self.is_requested, self.is_outdated, self.is_attempt_stale) = (false, false, false);
        // Until this run has found its headers, they are taken to be those of the last.
        let live = Live::default();
        if let Some(last) = &self.attempt {
            live.status().inputs.add(last.live.status().inputs.paths());
        }
        let (design, opset, setup) = (design.clone(), opset.clone(), self.setup.clone());
        self.attempt =
            Some(Attempt { design: design.clone(), setup: setup.clone(), change: change.into(), live: live.clone() });
        match setup.launch() {
            Ok(launch) => {
                self.sources.0 = launch.sources().clone();
                let order = Order { design, opset, setup, limit: launch.max_cycles(), launch, is_aside: false };
                self.job = Some(Job::spawn(context, move |_| Ok(order.execute(&live))));
            }
            Err(problem) => self.failure = Some(problem.into()),
        }
    }

    /// Whether a run of `old` with `setup` is one of `design` with the present setup. A table has no use for the
    /// design's machine.
    fn is_present(&self, old: &Design, setup: &Setup, design: &Design) -> bool {
        *setup == self.setup && if setup.table.is_some() { old.modules == design.modules } else { old == design }
    }

    fn record(&mut self, outcome: Outcome) {
        let outcome = Arc::new(outcome);
        self.history.record(&outcome, self.attempt.as_ref().map_or("", |attempt| &attempt.change));
        (self.outcome, self.is_outcome_stale) = (Some(outcome), self.is_attempt_stale);
    }

    /// Whether the setup has changed since the last update.
    pub fn has_new_setup(&self) -> bool {
        self.sources.1 != self.setup && !self.setup.files.is_empty()
    }

    /// The program's files, with what the options say of them.
    pub fn sources(&self) -> &Sources {
        &self.sources.0
    }

    pub fn stimulus(&self) -> &Stimulus {
        &self.stimulus
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some() || self.is_requested
    }

    /// Whether other designs are being measured, for comparing or for advice.
    pub fn is_measuring(&self) -> bool {
        self.history.is_busy() || self.adviser.is_busy()
    }

    /// The run that other designs are measured against: that of this design's machine, unless another is under way.
    pub(super) fn settled(&self, design: &Design) -> Option<&Arc<Outcome>> {
        self.outcome_for(design).filter(|_| !self.is_busy())
    }

    /// The run that is under way.
    pub(super) fn live(&self) -> Option<&Live> {
        self.job.as_ref().and(self.attempt.as_ref()).map(|attempt| &attempt.live)
    }

    /// Whether that has been compiled.
    pub fn is_simulating(&self) -> bool {
        self.live().is_some_and(|live| live.status().started.is_some())
    }

    /// Its stage, in a few words.
    pub fn stage(&self) -> Option<String> {
        let stage = self.job.as_ref()?.progress();
        Some(if stage.is_empty() { "Compiling".into() } else { stage })
    }

    /// The same with its cycles.
    pub fn activity(&self) -> Option<String> {
        let (stage, cycles) = (self.stage()?, self.live()?.status().cycles);
        Some(if self.is_simulating() { format!("{stage}… {} cycles", grouped(cycles)) } else { stage + "…" })
    }

    /// Why the present program has not started on the present design.
    pub fn failure(&self) -> Option<&Diagnostics> {
        self.failure.as_ref().filter(|_| !self.is_outdated)
    }

    /// That in two words. What was compiled may still lack a file, or a place for a device.
    pub fn failure_title(&self) -> &'static str {
        let is_compiled = self.attempt.as_ref().is_some_and(|attempt| attempt.live.status().is_compiled);
        if is_compiled { "Not started" } else { "Not compiled" }
    }

    /// The last run, which may be of an earlier design.
    pub fn outcome(&self) -> Option<&Arc<Outcome>> {
        self.outcome.as_ref()
    }

    /// The last run, if it is of this design and the present program.
    pub fn current(&self, design: &Design) -> Option<&Arc<Outcome>> {
        let outcome = self.outcome().filter(|_| !self.is_outcome_stale);
        outcome.filter(|outcome| self.is_present(&outcome.design, &outcome.setup, design))
    }

    /// The same, if it ran on the design's machine and not on a table.
    pub fn outcome_for(&self, design: &Design) -> Option<&Arc<Outcome>> {
        self.current(design).filter(|outcome| outcome.isa().is_none())
    }
}
