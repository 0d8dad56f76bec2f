//! Every machine that a search has tried, kept in a folder as numbered jobs and their results.
//!
//! A job is written before it is launched and a result appears in one step, so the folder is whole whenever the search
//! is killed. No machine is evaluated twice.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tram_adf::Machine;
use tram_osal::{Module, Operation, Opset};
use tram_support::{Diagnostic, Diagnostics};

use super::job::{POLL, too_slow};
use super::{Figures, Job, Launcher, Outcome, Usage, Workload};
use crate::{Limits, Monitor, stored};

/// A machine to try, and how the search came to it.
#[derive(Clone)]
pub(crate) struct Proposal {
    pub machine: Machine,
    pub parent: Option<usize>,
    pub change: String,
}

pub(crate) struct Entry {
    pub proposal: Proposal,
    /// None until it has been evaluated.
    pub outcome: Option<Outcome>,
}

impl Entry {
    pub fn passed(&self) -> Option<(&Figures, &Usage)> {
        match self.outcome.as_ref()? {
            Outcome::Passed { figures, usage } => Some((figures, usage)),
            Outcome::Failed { .. } => None,
        }
    }

    pub fn failure(&self) -> Option<&str> {
        if let Some(Outcome::Failed { cause }) = &self.outcome { Some(cause) } else { None }
    }
}

pub(crate) struct Archive<'a> {
    pub entries: Vec<Entry>,
    pub monitor: &'a Monitor,
    pub launcher: Launcher,
    /// Evaluations at once, where the launcher leaves that to tram.
    pub width: usize,
    /// How long one evaluation may take.
    pub time_limit: Duration,
    /// When evaluations stop, even those under way.
    pub deadline: Option<Instant>,
    /// How many machines it takes.
    pub capacity: usize,
    /// The share of the budget that is spent after so many evaluations.
    pub fraction: Box<dyn Fn(usize) -> f32 + 'a>,
    /// The task's operations, and those of `suggested`.
    pub opset: Opset,
    suggested: Module,
    base: Opset,
    /// The largest job array that the launcher has not been refused.
    array_size: usize,
    folder: PathBuf,
    workload: Workload,
}

impl<'a> Archive<'a> {
    /// Reads what the folder holds already.
    pub fn open(folder: &Path, workload: Workload, opset: &Opset, monitor: &'a Monitor) -> Result<Self, Diagnostics> {
        stored::create_folder(folder)?;
        let mut archive = Self {
            entries: Vec::new(),
            monitor,
            launcher: Launcher::default(),
            width: std::thread::available_parallelism().map_or(1, usize::from),
            time_limit: Duration::from_secs(600),
            deadline: None,
            capacity: usize::MAX,
            fraction: Box::new(|_| 0.0),
            opset: opset.clone(),
            suggested: Module::new("suggested"),
            base: opset.clone(),
            array_size: usize::MAX,
            folder: std::path::absolute(folder).map_err(|error| Diagnostic::io("find", folder, &error))?,
            workload,
        };
        while archive.job_path(archive.entries.len()).exists() {
            let number = archive.entries.len();
            let job = Job::load(&archive.job_path(number))?;
            let (machine, operations) = job.design()?;
            archive.learn(operations.operations());
            let proposal = Proposal { machine, parent: job.parent, change: job.change };
            // A result that a power cut has damaged is simply made again.
            archive.entries.push(Entry { proposal, outcome: stored::read(&archive.result_path(number)).ok() });
        }
        Ok(archive)
    }

    /// Has the machines that ran out of time tried again, if they now get more.
    pub fn retry_slow(&mut self) -> Result<(), Diagnostic> {
        for number in 0..self.entries.len() {
            let Some(cause) = self.entries[number].failure() else { continue };
            let allowed = Job::load(&self.job_path(number))?.time_limit;
            if allowed < self.time_limit.as_secs() && cause == too_slow(allowed) {
                self.entries[number].outcome = None;
            }
        }
        Ok(())
    }

    /// Makes suggested operations available to machines.
    pub fn learn<'o>(&mut self, operations: impl IntoIterator<Item = &'o Operation>) {
        let known = self.suggested.operations().len();
        for operation in operations {
            if self.suggested.operations().iter().all(|it| it.name != operation.name) {
                self.suggested.push(operation.clone());
            }
        }
        if self.suggested.operations().len() > known {
            self.opset = self.base.with_module(self.suggested.clone());
        }
    }

    /// Every operation that has been learnt, in this run or an earlier one.
    pub fn suggested(&self) -> &[Operation] {
        self.suggested.operations()
    }

    /// The suggested operations that the machine has.
    pub fn operations_of(&self, machine: &Machine) -> Module {
        let mut own: Vec<_> =
            self.suggested.operations().iter().filter(|it| machine.units_with(&it.name).next().is_some()).collect();
        own.sort_by_key(|operation| &operation.name);
        let mut module = Module::new("suggested");
        own.into_iter().for_each(|operation| module.push(operation.clone()));
        module
    }

    /// Whether the machine's suggested operations are within the limits. Those of an earlier run need not be.
    pub fn obeys(&self, machine: &Machine, limits: Option<&Limits>) -> bool {
        self.suggested().iter().all(|operation| {
            machine.units_with(&operation.name).all(|(unit, id)| {
                let latency = machine.units[unit].operations[id].writes.iter().map(|usage| usage.end()).max();
                limits.is_some_and(|limits| limits.admit(operation, latency.unwrap_or(0)))
            })
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.monitor.is_cancelled() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn find(&self, machine: &Machine) -> Option<usize> {
        self.entries.iter().position(|entry| entry.proposal.machine == *machine)
    }

    pub fn passed(&self) -> impl Iterator<Item = (usize, &Figures, &Usage)> {
        self.entries.iter().enumerate().filter_map(|(number, entry)| entry.passed().map(|it| (number, it.0, it.1)))
    }

    /// Records a machine whose outcome is known, unless it is there already.
    pub fn record(&mut self, proposal: Proposal, outcome: Outcome) -> Result<(), Diagnostic> {
        if let Some(number) = self.add(proposal)?.filter(|&number| self.entries[number].outcome.is_none()) {
            stored::write(&self.result_path(number), &outcome)?;
            self.entries[number].outcome = Some(outcome);
        }
        self.publish();
        Ok(())
    }

    /// Evaluates the machines that have no result yet. Gives the number of each that passed.
    pub fn evaluate(&mut self, proposals: Vec<Proposal>) -> Result<Vec<Option<usize>>, Diagnostic> {
        let numbers = proposals.into_iter().map(|proposal| self.add(proposal)).collect::<Result<Vec<_>, _>>()?;
        self.finish()?;
        Ok(numbers.into_iter().map(|number| number.filter(|&it| self.entries[it].passed().is_some())).collect())
    }

    /// Runs every job that has no result.
    fn finish(&mut self) -> Result<(), Diagnostic> {
        let mut pending: Vec<_> = (0..self.entries.len()).filter(|&it| self.entries[it].outcome.is_none()).collect();
        if pending.is_empty() || self.is_stopped() {
            return Ok(());
        }
        for &number in &pending {
            // An earlier run may have written it, from another working folder.
            self.write_job(number)?;
            let _ = std::fs::remove_file(Job::marker_path(&self.result_path(number)));
            // A launcher would take a damaged result for the end of its job.
            let _ = std::fs::remove_file(self.result_path(number));
        }
        let jobs: Vec<_> = pending.iter().map(|&number| self.job_path(number)).collect();
        let (launcher, width, stop) = (self.launcher.clone(), self.width, Monitor::default());
        let mut array_size = self.array_size;
        let log = std::thread::scope(|scope| {
            let launched = scope.spawn(|| launcher.run(&jobs, width, &mut array_size, &stop));
            while !launched.is_finished() {
                std::thread::sleep(POLL);
                self.collect(&mut pending);
                if self.is_stopped() {
                    stop.cancel();
                }
            }
            launched.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        self.array_size = array_size;
        self.collect(&mut pending);

        let mut never_ran = None;
        for number in pending {
            let result = self.result_path(number);
            let has_started = std::fs::remove_file(Job::marker_path(&result)).is_ok();
            if self.is_stopped() {
                continue;
            }
            if has_started {
                let outcome = Outcome::Failed { cause: format!("it ended without a result\n{log}").trim().into() };
                stored::write(&result, &outcome)?;
                self.entries[number].outcome = Some(outcome);
            } else {
                never_ran = Some(self.job_path(number));
            }
        }
        never_ran.map_or(Ok(()), |job| {
            self.workload.check_inputs()?;
            Err(Diagnostic::error("launcher", format!("the launcher did not run {}\n{log}", job.display()).trim())
                .with_remedy(
                    "check its options, and that every node sees tram and this folder; then run again to resume",
                ))
        })
    }

    fn collect(&mut self, pending: &mut Vec<usize>) {
        pending.retain(|&number| {
            self.entries[number].outcome = stored::read(&self.result_path(number)).ok();
            self.entries[number].outcome.is_none()
        });
        self.publish();
    }

    fn publish(&self) {
        let evaluated = self.entries.iter().filter(|entry| entry.outcome.is_some()).count();
        self.monitor.update(|progress| {
            progress.evaluated = evaluated;
            progress.failed = evaluated - self.passed().count();
            progress.fraction = (self.fraction)(evaluated).min(1.0);
            progress.fewest_cycles = self.passed().map(|(_, figures, _)| figures.cycles).min();
        });
    }

    fn add(&mut self, proposal: Proposal) -> Result<Option<usize>, Diagnostic> {
        let (known, number) = (self.find(&proposal.machine), self.entries.len());
        if known.is_some() || number > 0 && (number >= self.capacity || self.is_stopped()) {
            return Ok(known);
        }
        // A result whose job was deleted must not pass for that of another machine.
        let _ = std::fs::remove_file(self.result_path(number));
        self.entries.push(Entry { proposal, outcome: None });
        self.write_job(number)?;
        Ok(Some(number))
    }

    fn write_job(&self, number: usize) -> Result<(), Diagnostic> {
        let Proposal { machine, parent, change } = &self.entries[number].proposal;
        let job = Job {
            change: change.clone(),
            parent: *parent,
            time_limit: self.time_limit.as_secs(),
            workload: self.workload.clone(),
            operations: self.operations_of(machine).to_xml(),
            machine: machine.to_xml(),
        };
        stored::write(&self.job_path(number), &job)
    }

    pub fn job_path(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number:04}.job.json"))
    }

    fn result_path(&self, number: usize) -> PathBuf {
        Job::result_path(&self.job_path(number))
    }
}
