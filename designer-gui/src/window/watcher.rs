//! Waking the window when a file changes, so that an idle one need not repaint to look.
//!
//! It polls sizes and dates, which also works on the network file systems that send no notifications.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use egui::Context;

/// The files are looked at so often.
pub(super) const INTERVAL: Duration = Duration::from_secs(1);

/// Its thread starts with the first file, and ends once it is dropped.
#[derive(Default)]
pub(super) struct Watcher {
    shared: Arc<Shared>,
    is_started: bool,
}

#[derive(Default)]
struct Shared {
    paths: Mutex<Vec<PathBuf>>,
    has_news: AtomicBool,
}

impl Shared {
    fn paths(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn look(&self) -> Vec<(Option<(u64, SystemTime)>, PathBuf)> {
        let mark = |path: &PathBuf| path.metadata().and_then(|it| Ok((it.len(), it.modified()?))).ok();
        // A copy, so that the window does not wait for the disk.
        let paths = self.paths().clone();
        paths.into_iter().map(|path| (mark(&path), path)).collect()
    }
}

impl Watcher {
    /// A path that is new counts as a change, since the file may have changed after it was read.
    pub fn watch(&mut self, context: &Context, paths: Vec<PathBuf>) {
        if !self.is_started && !paths.is_empty() {
            let (shared, context) = (Arc::downgrade(&self.shared), context.clone());
            let poll = move || {
                let mut known = Vec::new();
                while let Some(shared) = shared.upgrade() {
                    let found = shared.look();
                    if found != known {
                        known = found;
                        shared.has_news.store(true, Ordering::SeqCst);
                        context.request_repaint();
                    }
                    drop(shared);
                    std::thread::sleep(INTERVAL);
                }
            };
            self.is_started = std::thread::Builder::new().spawn(poll).is_ok();
        }
        *self.shared.paths() = paths;
    }

    /// Whether a file may have changed since the last call.
    pub fn take_news(&self) -> bool {
        self.shared.has_news.swap(false, Ordering::SeqCst)
    }
}
