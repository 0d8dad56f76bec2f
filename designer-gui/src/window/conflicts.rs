//! What the window does about files that change on disk.

use std::path::PathBuf;
use std::time::Duration;

use egui::Context;

use super::Designer;
use crate::document::{File, Outcome};
use crate::widgets::{Tone, file_name};

/// The files are looked at every so many seconds.
const WATCH_INTERVAL: f64 = 1.0;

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
    pub(super) fn watch_files(&mut self, context: &Context) {
        if !self.document.has_files() && self.runner.setup.files.is_empty() {
            return;
        }
        let (now, is_dragging) = context.input(|input| (input.time, input.pointer.any_down()));
        if now >= self.watched + WATCH_INTERVAL && !is_dragging {
            self.watched = now;
            self.follow_disk();
            self.runner.follow_disk();
        }
        context.request_repaint_after(Duration::from_secs_f64(WATCH_INTERVAL));
    }

    pub(super) fn follow_disk(&mut self) {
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
        self.drop_lost_selection();
    }

    pub(super) fn reload(&mut self, files: &[File]) {
        for file in files.iter().filter(|file| !file.is_gone()) {
            match self.document.reload(file) {
                Ok(()) => self.notice = Some((Tone::Good, format!("Reloaded {}", file_name(&file.path)))),
                Err(problems) => self.fail("The file cannot be reloaded", problems),
            }
        }
        self.drop_lost_selection();
    }
}
