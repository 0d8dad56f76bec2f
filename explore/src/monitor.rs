//! Watching and stopping a search from another thread.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use tram_support::{Activity, Diagnostic};

/// A handle on a running search. Its clones watch the same one.
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    activity: Activity,
    progress: Arc<Mutex<Progress>>,
}

/// How far a search has come.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing, in a few words.
    pub stage: String,
    /// The machines tried so far, those before a resumption included.
    pub evaluated: usize,
    /// How many of them failed.
    pub failed: usize,
    /// The share of its budget that is spent, 0 to 1.
    pub fraction: f32,
    /// The cycles of the fastest machine.
    pub fewest_cycles: Option<u64>,
}

impl Monitor {
    /// A monitor that setting this flag cancels, as a signal handler may.
    pub fn with_flag(cancelled: Arc<AtomicBool>) -> Self {
        Self { activity: Activity::with_flag(cancelled), ..Self::default() }
    }

    /// A monitor that is cancelled along with this thread's [`Activity`].
    pub fn current() -> Self {
        Self { activity: Activity::current(), ..Self::default() }
    }

    /// Asks the search to stop soon.
    pub fn cancel(&self) {
        self.activity.cancel();
    }

    /// Whether it was asked to stop.
    pub fn is_cancelled(&self) -> bool {
        self.activity.is_cancelled()
    }

    /// Does `work` so that cancelling the search also ends the compilations and the tools that it runs.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.activity.during(work)
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress.lock().unwrap_or_else(PoisonError::into_inner));
    }

    pub(crate) fn enter(&self, stage: &str) {
        self.update(|progress| progress.stage = stage.into());
    }

    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        if self.is_cancelled() {
            Err(Diagnostic::error(Activity::CANCELLED, "the search was cancelled"))
        } else {
            Ok(())
        }
    }
}
