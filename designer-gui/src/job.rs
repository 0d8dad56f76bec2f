//! Work on another thread, which the window polls.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver};

use tram_support::Activity;

/// Compiler passes recurse over large programs.
const STACK_BYTES: usize = 64 << 20;

/// A running task. Dropping it asks the task to stop, ends the tools that it runs, and forgets its result.
pub(crate) struct Job<T> {
    result: Receiver<Result<T, String>>,
    progress: Arc<Progress>,
}

/// The task's line to the window.
pub(crate) struct Progress {
    context: egui::Context,
    activity: Activity,
}

impl Progress {
    /// Set once the task has been cancelled.
    pub fn flag(&self) -> &AtomicBool {
        self.activity.flag()
    }

    /// Shows what the task is doing. Fails once it has been cancelled, so that `?` ends the task.
    pub fn report(&self, text: impl Into<String>) -> Result<(), String> {
        self.activity.enter(text);
        self.context.request_repaint();
        self.activity.check().map_err(|problem| problem.message)
    }
}

impl<T: Send + 'static> Job<T> {
    /// A panic in the task becomes its error, so that a bug in a library costs the user no work.
    pub fn spawn(context: &egui::Context, task: impl FnOnce(&Progress) -> Result<T, String> + Send + 'static) -> Self {
        let (sender, result) = mpsc::channel();
        let progress = Arc::new(Progress { context: context.clone(), activity: Activity::default() });
        let (line, failure) = (progress.clone(), sender.clone());
        let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| line.activity.during(|| task(&line))));
            let bug = |_| Err("This is a bug in tram. Please report it with the design and its sources.".to_owned());
            let _ = sender.send(outcome.unwrap_or_else(bug));
            line.context.request_repaint();
        });
        if let Err(error) = started {
            let _ = failure.send(Err(format!("cannot start a thread: {error}")));
        }
        Self { result, progress }
    }

    pub fn progress(&self) -> String {
        self.progress.activity.stage()
    }

    /// Asks the task to stop. Its result still arrives.
    pub fn cancel(&self) {
        self.progress.activity.cancel();
    }

    /// Empties the slot and gives the result, if its job has finished.
    pub fn finished(slot: &mut Option<Self>) -> Option<Result<T, String>> {
        let result = slot.as_ref()?.result.try_recv().ok()?;
        *slot = None;
        Some(result)
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.progress.activity.cancel();
    }
}

/// A value derived in the background from a key that keeps changing. One task runs at a time, and the last value
/// stays until the next is ready.
pub(crate) struct Derived<K, T> {
    latest: Option<(K, Result<T, String>)>,
    running: Option<Job<T>>,
    running_key: Option<K>,
}

impl<K, T> Default for Derived<K, T> {
    fn default() -> Self {
        Self { latest: None, running: None, running_key: None }
    }
}

impl<K: Clone + PartialEq, T: Send + 'static> Derived<K, T> {
    pub fn update<F>(&mut self, context: &egui::Context, key: &K, task: impl FnOnce() -> F)
    where
        F: FnOnce() -> T + Send + 'static,
    {
        if let Some(result) = Job::finished(&mut self.running) {
            self.latest = self.running_key.take().map(|key| (key, result));
        }
        if self.running.is_none() && !self.is_for(key) {
            let task = task();
            self.running = Some(Job::spawn(context, |_| Ok(task())));
            self.running_key = Some(key.clone());
        }
    }

    /// The last value, which may be for an earlier key.
    pub fn latest(&self) -> Option<&T> {
        self.latest.as_ref()?.1.as_ref().ok()
    }

    pub fn is_for(&self, key: &K) -> bool {
        self.latest.as_ref().is_some_and(|(known, _)| known == key)
    }

    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }
}
