//! The files that a run reads, as they were then.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tram_support::CacheKey;

use crate::document::{Stamp, absolute, stamp};

/// They are looked at every second, so a larger file is known by its size and its date.
const LARGEST_READ: u64 = 1 << 20;

#[derive(Clone, Default)]
pub(super) struct Inputs(BTreeMap<PathBuf, Stamp>);

impl Inputs {
    /// Adds files that are yet to be read.
    pub fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.0.entry(path).or_insert_with_key(|path| mark(path));
        }
    }

    /// Adds files that have been read at some time after `start`. One that was written since then counts as changed.
    pub fn add_read(&mut self, paths: impl IntoIterator<Item = PathBuf>, start: SystemTime) {
        let is_settled = |path: &Path| {
            let written = path.metadata().and_then(|metadata| metadata.modified());
            !written.is_ok_and(|written| (start..=SystemTime::now()).contains(&written))
        };
        for path in paths {
            self.0.entry(path).or_insert_with_key(|path| mark(path).filter(|_| is_settled(path)));
        }
    }

    pub fn keep_only(&mut self, paths: &[PathBuf]) {
        self.0.retain(|path, _| paths.contains(path));
    }

    /// Drops those at or below these paths, which are absolute and without links.
    pub fn forget(&mut self, paths: &[PathBuf]) {
        self.0.retain(|input, _| {
            let input = input.canonicalize().unwrap_or_else(|_| absolute(input));
            !paths.iter().any(|path| input.starts_with(path))
        });
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.0.keys().cloned()
    }

    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, then)| mark(path) != *then)
    }

    /// Adds their contents to a hash.
    pub fn hash(&self, key: CacheKey) -> CacheKey {
        key.with(format!("{:?}", self.0))
    }
}

fn mark(path: &Path) -> Stamp {
    match path.metadata() {
        Ok(large) if large.len() > LARGEST_READ => Some(format!("{} {:?}", large.len(), large.modified().ok())),
        _ => stamp(path),
    }
}
