//! The operation sets that a document finds by itself, and how they have changed on disk.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Document, Stamp, Whereabouts, stamp};
use crate::widgets::file_name;

/// The search path at one moment, without the document's own files.
#[derive(Default)]
pub(crate) struct SearchPath {
    folders: Vec<PathBuf>,
    files: BTreeMap<PathBuf, Stamp>,
}

impl SearchPath {
    /// What to watch. A folder's date changes when it gains or loses a file.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().chain(self.files.keys()).cloned()
    }

    /// A sentence on a file that differs, if one does.
    pub fn news_since(&self, earlier: &Self) -> Option<String> {
        let read = self.files.iter().find_map(|(path, stamp)| match earlier.files.get(path) {
            None => Some(format!("Read {}, which is new on disk", file_name(path))),
            Some(old) => (old != stamp).then(|| format!("Reloaded {}, which changed on disk", file_name(path))),
        });
        let gone = earlier.files.keys().find(|path| !self.files.contains_key(*path));
        read.or(gone.map(|path| format!("{} is no longer on disk", file_name(path))))
    }
}

impl Document {
    /// Take it before the [base](Self::base), so that a change in between is seen later.
    pub fn search_path(&self) -> SearchPath {
        let Whereabouts { machine, sets } = self.whereabouts();
        let (folders, files) = tram_osal::Search { files: &[], machine: machine.as_deref(), skipped: &sets }.places();
        SearchPath { folders, files: files.into_iter().map(|path| (path.clone(), stamp(&path))).collect() }
    }
}
