//! Keeps the advice for a run, which grows in the background.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use tram_adf::Machine;
use tram_compiler::Options;
use tram_explore::{Advice, AdviseOptions, Bench, Monitor, Progress};
use tram_osal::Opset;
use tram_program::Program;
use tram_run::{Launch, Subject};
use tram_sim::{Engine, Simulator, Streams};
use tram_support::Diagnostics;

use super::outcome::Outcome;
use crate::document::Design;
use crate::job::Job;

/// Undo soon comes back to a design, so some finished advice is kept.
const MOST_KEPT: usize = 8;
/// Of a run that was stopped, at most so many cycles are run again.
const LONGEST_PART: u64 = 100_000_000;

#[derive(Default)]
pub(crate) struct Adviser {
    /// The newest last. Only that one can have a job.
    cases: Vec<Case>,
}

/// The advice for one program on one design.
pub(super) struct Case {
    design: Design,
    fingerprint: String,
    max_cycles: u64,
    latest: Arc<Mutex<Latest>>,
    job: Option<Job<()>>,
    /// Why it is not complete, although nothing is being measured.
    pub interruption: Option<String>,
}

#[derive(Default)]
struct Latest {
    advice: Option<Arc<Advice>>,
    monitor: Monitor,
}

impl Case {
    fn is_for(&self, outcome: &Outcome) -> bool {
        (&self.fingerprint, self.max_cycles, &self.design)
            == (&outcome.fingerprint, max_cycles(outcome), &outcome.design)
    }

    pub fn advice(&self) -> Option<Arc<Advice>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).advice.clone()
    }

    /// None once it is over.
    pub fn progress(&self) -> Option<Progress> {
        self.job.as_ref().map(|_| self.latest.lock().unwrap_or_else(PoisonError::into_inner).monitor.progress())
    }
}

impl Adviser {
    /// `present` is the run of the present design and program. There is none while that run is out of date or under
    /// way, so an edit cancels the measuring, and the run that follows it has the computer to itself.
    pub(super) fn update(&mut self, present: Option<&Arc<Outcome>>) {
        self.cases.pop_if(|case| case.job.is_some() && !present.is_some_and(|outcome| case.is_for(outcome)));
        if let Some(case) = self.cases.last_mut()
            && let Some(Err(problem)) = Job::finished(&mut case.job)
        {
            case.interruption = Some(problem);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.cases.last().is_some_and(|case| case.job.is_some())
    }

    pub(super) fn case(&self, outcome: &Outcome) -> Option<&Case> {
        self.cases.iter().find(|case| case.is_for(outcome))
    }

    /// Keeps what has been measured so far.
    pub(super) fn stop(&mut self) {
        if let Some(case) = self.cases.last_mut().filter(|case| case.job.is_some()) {
            (case.job, case.interruption) = (None, Some("Stopped before every edit was tried".into()));
        }
    }

    pub(super) fn start(&mut self, context: &egui::Context, outcome: &Outcome) {
        self.cases.retain(|case| case.job.is_none() && !case.is_for(outcome));
        self.cases.drain(..self.cases.len().saturating_sub(MOST_KEPT));
        let mut options = AdviseOptions::default();
        // Half the cores stay free.
        options.threads = options.threads.div_ceil(2);
        let max_cycles = max_cycles(outcome);
        options.max_cycles = max_cycles;
        let (machine, opset, bench) =
            (outcome.design.machine.clone(), outcome.opset.clone(), AsRun(outcome.launch.clone()));
        let (latest, window) = (Arc::new(Mutex::new(Latest::default())), context.clone());
        let shared = latest.clone();
        let job = Job::spawn(context, move |_| {
            let (monitor, latest) = (Monitor::current(), || shared.lock().unwrap_or_else(PoisonError::into_inner));
            latest().monitor = monitor.clone();
            let observe = |advice: &Advice| {
                latest().advice = Some(Arc::new(advice.clone()));
                window.request_repaint();
            };
            let advice = tram_explore::advise(&machine, &opset, &bench, &options, &monitor, &observe);
            advice.map(drop).map_err(|problems| problems.to_string())
        });
        let (design, fingerprint) = (outcome.design.clone(), outcome.fingerprint.clone());
        self.cases.push(Case { design, fingerprint, max_cycles, latest, job: Some(job), interruption: None });
    }
}

fn max_cycles(outcome: &Outcome) -> u64 {
    if outcome.is_whole() { u64::MAX } else { outcome.statistics.cycles.min(LONGEST_PART) }
}

/// The program with the options and the surroundings of its run, so that an edit gives what it was measured to give.
struct AsRun(Launch);

impl Bench for AsRun {
    fn options(&self, machine: &Machine, opset: &Opset) -> Result<Options, Diagnostics> {
        self.0.options(machine, opset)
    }

    fn load(
        &self,
        machine: &Machine,
        opset: &Opset,
        program: &Program,
        streams: &Path,
    ) -> Result<Simulator, Diagnostics> {
        let subject = Subject::on_machine(machine, opset, program.clone());
        Ok(self.0.simulator(&subject, Engine::Jit, Streams::Aside(streams), None)?)
    }
}
