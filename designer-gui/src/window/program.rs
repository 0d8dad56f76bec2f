//! Choosing the program, and finding again how it was last set up.

use std::path::PathBuf;

use super::Designer;
use crate::Setup;
use crate::widgets::Tone;

impl Designer {
    /// Fills in what the user has left open: the files that last ran on this design, and the options that these had.
    pub(super) fn recall_program(&mut self) {
        if let Some(recalled) = self.settings.recall(self.document.path(), &self.runner.setup) {
            if !recalled.is_bare() {
                self.notice.get_or_insert((Tone::Good, "The program has the options that it had last time".into()));
            }
            self.runner.setup = recalled;
        }
    }

    /// A design that is opened brings its own program, if it has one.
    pub(super) fn take_up_program(&mut self) {
        let own = self.settings.recall(self.document.path(), &Setup::default());
        if let Some(own) = own.filter(|own| !own.files.is_empty()) {
            self.runner.setup = own;
        }
    }

    pub(super) fn add_sources(&mut self, paths: Vec<PathBuf>) {
        add_new(&mut self.runner.setup.files, paths);
        self.recall_program();
        self.runner.request();
    }
}

pub(super) fn add_new(known: &mut Vec<PathBuf>, paths: Vec<PathBuf>) {
    for path in paths {
        let is_known = known.iter().any(|known| *known == path || tram_support::is_same_file(known, &path));
        known.extend((!is_known).then_some(path));
    }
}
