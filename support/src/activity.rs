//! Long work that another thread can watch and cancel, with the tools that it runs.
//!
//! An [`Activity`] belongs to the thread while [`during`](Activity::during) runs, so that the layers between a window
//! and a tool need not pass it down. Work that goes to another thread must take it along. In a pool that steals work,
//! that holds for every piece that looks at it: a thread may run one activity's piece while it waits within another's.

use std::cell::RefCell;
use std::io;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};

use crate::Diagnostic;
use crate::children::{Children, POLL};

thread_local! {
    static CURRENT: RefCell<Activity> = RefCell::default();
}

/// A handle on some work. Its clones are on the same work.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    cancelled: Arc<AtomicBool>,
    stage: Arc<Mutex<String>>,
}

impl Activity {
    /// The code of the error with which cancelled work ends.
    pub const CANCELLED: &str = "cancelled";

    /// One that setting this flag cancels, as a signal handler may.
    pub fn with_flag(cancelled: Arc<AtomicBool>) -> Self {
        Self { cancelled, ..Self::default() }
    }

    /// What this thread is working for. Outside [`during`](Self::during), it is one that nobody watches.
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// Does `work` as a part of this activity.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Outer(Activity);
        impl Drop for Outer {
            fn drop(&mut self) {
                CURRENT.set(self.0.clone());
            }
        }
        let _outer = Outer(CURRENT.replace(self.clone()));
        work()
    }

    /// Asks the work to stop soon. This cannot be taken back.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether it was asked to stop.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Set once it was asked to stop.
    pub fn flag(&self) -> &AtomicBool {
        &self.cancelled
    }

    /// Fails once it was asked to stop, so that `?` ends the work.
    pub fn check(&self) -> Result<(), Diagnostic> {
        if self.is_cancelled() { Err(Diagnostic::error(Self::CANCELLED, "the work was cancelled")) } else { Ok(()) }
    }

    /// Says in a few words what is being done now.
    pub fn enter(&self, stage: impl Into<String>) {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage.into();
    }

    /// What was last [entered](Self::enter).
    pub fn stage(&self) -> String {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Runs a tool and captures what it prints. If the current activity is cancelled, the tool and the processes that it
/// has started are ended, and the error is of the kind [`io::ErrorKind::Interrupted`].
pub fn output_of(command: &mut Command) -> io::Result<Output> {
    let activity = &Activity::current();
    let check = || activity.check().map_err(|problem| io::Error::new(io::ErrorKind::Interrupted, problem.message));
    check()?;
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (mut family, (running, ended)) = (Children::from_one(&child), mpsc::channel::<()>());
    let output = std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if activity.is_cancelled() {
                    family.end();
                }
            }
        });
        let _running = running;
        child.wait_with_output()
    });
    check().and(output)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::{Cache, CacheKey, Scratch};

    #[test]
    fn cancelling_ends_a_tool_and_its_children_and_no_other_tool() {
        let (scratch, activity) = (Scratch::new().unwrap(), Activity::default());
        let shell = |script| output_of(Command::new("sh").args(["-c", script]).current_dir(scratch.path()));
        std::thread::scope(|scope| {
            let other = scope.spawn(|| shell("until [ -e over ]; do sleep 0.02; done; echo spared"));
            scope.spawn(|| {
                while !scratch.path().join("started").exists() {
                    std::thread::sleep(POLL);
                }
                activity.cancel();
            });
            // The grandchild holds the pipes, so this returns only when it has gone too.
            let ended = activity.during(|| shell("sleep 100000 & : > started; wait"));
            std::fs::write(scratch.path().join("over"), "").unwrap();
            assert_eq!(ended.unwrap_err().kind(), io::ErrorKind::Interrupted);
            assert_eq!(other.join().unwrap().unwrap().stdout, b"spared\n");
        });
        assert!(!Activity::current().is_cancelled());
    }

    #[test]
    fn what_cancelled_work_has_built_is_not_cached() {
        let (scratch, activity) = (Scratch::new().unwrap(), Activity::default());
        let cache = Cache::at(scratch.path());
        let entry = |text: &str, then: &dyn Fn()| {
            let build = |folder: &Path| crate::write_atomic(folder.join("file"), text).map(|()| then());
            cache.get_or_build("test", &CacheKey::new(), build)
        };
        let cancelled = activity.during(|| entry("half", &|| activity.cancel()));
        assert_eq!(cancelled.unwrap_err().code, Activity::CANCELLED);
        assert_eq!(std::fs::read(entry("whole", &|| ()).unwrap().join("file")).unwrap(), b"whole");
    }
}
