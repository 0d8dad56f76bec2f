//! Choosing the program, and finding again how it was last set up.

use std::path::PathBuf;

use super::Designer;
use crate::Setup;
use crate::widgets::Tone;

impl Designer {
    /// Fills in what the user has left open: the files that last ran on this design, and the options that these had.
    pub(super) fn recall_program(&mut self) {
        if let Some(recalled) = self.settings.recall(self.document.path(), &self.runner.setup) {
            let given = std::mem::replace(&mut self.runner.setup, recalled.clone());
            if (Setup { files: given.files.clone(), table: given.table.clone(), ..recalled }) != given {
                let news = if given.is_bare() { "the options" } else { "the other settings" };
                self.notice.get_or_insert((Tone::Good, format!("The program has {news} that it had last time")));
            }
        }
        self.recall_bookmarks();
    }

    fn recall_bookmarks(&mut self) {
        if let Some(bookmarks) = self.settings.bookmarks(self.document.path(), &self.runner.setup) {
            self.views.run.restore(bookmarks);
        }
    }

    pub(super) fn recall_baseline(&mut self) {
        if let Some(design) = self.settings.baseline(self.document.path(), &self.runner.setup)
            && let Ok((base, _)) = self.document.base()
        {
            self.runner.history.pin_design(&design, &design.opset(&base), "pinned last time");
        }
    }

    /// Whether the settings lack something that the user has chosen since.
    pub(super) fn has_new_choices(&self) -> bool {
        let (bookmarks, baseline) = &self.remembered;
        self.runner.has_new_setup()
            || !self.views.run.has_bookmarks(bookmarks)
            || self.runner.history.pinned_design() != baseline.as_ref()
    }

    /// A design that is opened brings its own program, if it has one.
    pub(super) fn take_up_program(&mut self) {
        let own = self.settings.recall(self.document.path(), &Setup::default());
        if let Some(own) = own.filter(|own| !own.files.is_empty()) {
            self.runner.setup = own;
        }
        self.recall_bookmarks();
        self.recall_baseline();
    }

    pub(super) fn add_sources(&mut self, paths: Vec<PathBuf>) {
        add_new(&mut self.runner.setup.files, paths);
        self.recall_program();
        if self.runner.history.pinned().is_none() {
            self.recall_baseline();
        }
        self.runner.request();
    }
}

pub(super) fn add_new(known: &mut Vec<PathBuf>, paths: Vec<PathBuf>) {
    for path in paths {
        let is_known = known.iter().any(|known| *known == path || tram_support::is_same_file(known, &path));
        known.extend((!is_known).then_some(path));
    }
}
