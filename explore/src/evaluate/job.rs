//! One evaluation as a file, which any process that sees the C sources can carry out.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tram_adf::Machine;
use tram_osal::Module;
use tram_support::{Diagnostic, Diagnostics, write_atomic};

use super::{Outcome, Workload};
use crate::{Monitor, stored};

pub(super) const POLL: Duration = Duration::from_millis(25);

/// As much as a main thread has, which is what the compiler is used to.
const STACK_BYTES: usize = 8 << 20;

/// The cause of the failure of a job that has run out of time.
pub(super) fn too_slow(seconds: u64) -> String {
    format!("it took longer than {seconds} s")
}

/// A machine to evaluate, with the programs and their right output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// How the search came to this machine.
    pub(crate) change: String,
    pub(crate) parent: Option<usize>,
    /// The seconds after which it counts as failed.
    pub(crate) time_limit: u64,
    pub(crate) workload: Workload,
    /// The `.opp` text of the suggested operations that the machine has.
    pub(crate) operations: String,
    /// The ADF text.
    pub(crate) machine: String,
}

impl Job {
    /// Reads a job's file.
    pub fn load(path: &Path) -> Result<Self, Diagnostic> {
        stored::read(path)
    }

    /// The working folder that its paths start from. [`run`](Self::run) it there.
    pub fn directory(&self) -> &Path {
        &self.workload.directory
    }

    /// Where the search looks for the result of the job in this file: `7.job.json` gives `7.result.json`.
    pub fn result_path(job: &Path) -> PathBuf {
        job.with_extension("").with_extension("result.json")
    }

    /// Exists while a job runs. Left behind, it tells a job that crashed from one that was never launched.
    pub(super) fn marker_path(result: &Path) -> PathBuf {
        result.with_extension("running")
    }

    /// The files that it reads, but for its own.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        self.workload.input_paths().map(|path| self.directory().join(path))
    }

    /// Evaluates the machine and writes the result file. A machine that fails is a result too: the error is for a file
    /// that cannot be written, and for sources that have changed. If it is cancelled, there is no result.
    pub fn run(self, result: &Path, monitor: &Monitor) -> Result<(), Diagnostic> {
        let (marker, workload) = (Self::marker_path(result), self.workload.clone());
        workload.check_inputs()?;
        write_atomic(&marker, "")?;
        // The marker stays: unless the search has stopped too, this job has died after its start.
        let Some(outcome) = self.outcome(monitor) else { return Ok(()) };
        let written = workload.check_inputs().and_then(|()| stored::write(result, &outcome));
        let _ = std::fs::remove_file(marker);
        written
    }

    /// The work has a thread of its own, so that neither a panic nor a hang in it takes the caller along.
    fn outcome(self, monitor: &Monitor) -> Option<Outcome> {
        let (started, seconds, own) = (Instant::now(), self.time_limit, Monitor::default());
        let (sender, receiver) = mpsc::channel();
        let watched = own.clone();
        let spawned = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || sender.send(self.evaluate(&watched)).is_ok());
        let result = loop {
            match (receiver.recv_timeout(POLL), &spawned) {
                (_, Err(error)) => break Err(format!("cannot start a thread: {error}")),
                (Ok(result), _) => break result.map_err(|problems| problems.to_string()),
                (Err(RecvTimeoutError::Disconnected), _) => break Err("tram panicked; this is a bug".into()),
                _ if monitor.is_cancelled() || started.elapsed().as_secs() >= seconds => {
                    break Err(too_slow(seconds));
                }
                _ => {}
            }
        };
        own.cancel();
        result.map_or_else(|cause| (!monitor.is_cancelled()).then_some(Outcome::Failed { cause }), Some)
    }

    pub(crate) fn design(&self) -> Result<(Machine, Module), Diagnostics> {
        let (machine, _) = Machine::parse("the job's machine", &self.machine)?;
        Ok((machine, Module::parse("the job's operations", &self.operations)?.0))
    }

    fn evaluate(&self, monitor: &Monitor) -> Result<Outcome, Diagnostics> {
        let (machine, operations) = self.design()?;
        self.workload.evaluate(&machine, operations, monitor)
    }
}
