//! What the window does about files that change on disk.

use std::path::PathBuf;

use egui::Context;

use super::Designer;
use super::watcher::INTERVAL;
use crate::document::{File, Outcome};
use crate::widgets::{Tone, file_name};

/// Saving to `path` would replace what another program has done to `files`.
pub(crate) struct Conflict {
    pub path: PathBuf,
    pub files: Vec<File>,
}

impl Conflict {
    /// A deleted file cannot be reloaded.
    pub fn can_reload(&self) -> bool {
        !self.files.iter().all(File::is_gone)
    }

    pub fn text(&self) -> String {
        let fate = |file: &File| if file.is_gone() { "has been deleted or moved" } else { "has changed on disk" };
        let fates: Vec<_> = self.files.iter().map(|file| format!("{} {}.", file.path.display(), fate(file))).collect();
        let choice = match self.can_reload() {
            true => "Reload takes what is on disk, and Undo brings your version back. Overwrite loses what is on disk.",
            false => "Saving writes it again.",
        };
        format!("{}\n\n{choice}", fates.join("\n"))
    }
}

impl Designer {
    /// Looks at the files when the watcher has news. A window that is in use looks anyway, since a file can change
    /// and keep its size and its date.
    pub(super) fn watch_files(&mut self, context: &Context) {
        let (now, is_dragging) = context.input(|input| (input.time, input.pointer.any_down()));
        if !is_dragging && (self.watcher.take_news() || now >= self.watched + INTERVAL.as_secs_f64()) {
            self.watched = now;
            self.follow_search_path();
            self.follow_disk();
            self.runner.follow_disk();
            self.views.hardware.follow_disk();
        }
    }

    pub(super) fn update_watcher(&mut self, context: &Context) {
        let paths = self.document.paths().chain(self.search_path.paths()).chain(self.runner.watched_paths());
        self.watcher.watch(context, paths.chain(self.views.hardware.watched_paths()).collect());
    }

    /// Has the base read again if a set on the search path has come, changed or gone.
    fn follow_search_path(&mut self) {
        let is_settled = self.base.1 == Some(self.document.whereabouts());
        if is_settled && let Some(news) = self.document.search_path().news_since(&self.search_path) {
            (self.base.1, self.notice) = (None, Some((Tone::Good, news)));
        }
    }

    pub(super) fn follow_disk(&mut self) {
        let before = self.document.design().machine.clone();
        for (file, outcome) in self.document.follow_disk() {
            let name = file_name(&file.path);
            self.notice = Some(match outcome {
                Outcome::Reloaded => (Tone::Good, format!("Reloaded {name}, which changed on disk")),
                _ if file.is_gone() => (Tone::Doubtful, format!("{name} is no longer on disk")),
                Outcome::Conflict => {
                    (Tone::Doubtful, format!("{name} changed on disk too; Save will ask which to keep"))
                }
                Outcome::Unreadable => (Tone::Doubtful, format!("{name} changed on disk and has errors: not reloaded")),
            });
        }
        self.carry_selection_over(&before);
    }

    pub(super) fn reload(&mut self, files: &[File]) {
        let before = self.document.design().machine.clone();
        for file in files.iter().filter(|file| !file.is_gone()) {
            match self.document.reload(file) {
                Ok(()) => self.notice = Some((Tone::Good, format!("Reloaded {}", file_name(&file.path)))),
                Err(problems) => self.fail("The file cannot be reloaded", problems),
            }
        }
        self.carry_selection_over(&before);
    }
}
