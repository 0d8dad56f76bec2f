//! Temporary files and folders. Each goes when it is dropped, and all are on one list, so that a program that a
//! signal is ending can remove them without waiting for the threads that own them.

use std::collections::BTreeSet;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use crate::Diagnostic;

/// A path is made and listed, or removed and struck off, under this lock.
static LISTED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn listed() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    LISTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A temporary folder or file.
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    /// A new folder in the system's temporary folder.
    pub fn new() -> Result<Self, Diagnostic> {
        Self::within(&std::env::temp_dir())
    }

    /// A new, hidden folder in `parent`.
    pub fn within(parent: &Path) -> Result<Self, Diagnostic> {
        let made = Self::make(parent, |path| fs::DirBuilder::new().mode(0o700).create(path));
        Ok(made.map_err(|error| Diagnostic::io("write in", parent, &error))?.0)
    }

    /// Where it is, as an absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Has `create` make a file or folder under a fresh name in `parent`.
    pub(crate) fn make<T>(parent: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        let mut listed = listed();
        // Unlike `tempfile_in`, this adds no temporary name to an error, and leaves the permissions to `create`.
        let (made, path) = tempfile::Builder::new().prefix(".tram-").make_in(parent, create)?.keep()?;
        listed.insert(path.clone());
        Ok((Self(path), made))
    }

    /// Makes a folder of a given name, which is temporary until it is [kept](Self::keep_as).
    pub(crate) fn at(path: &Path) -> io::Result<Self> {
        let mut listed = listed();
        fs::create_dir(path)?;
        listed.insert(path.to_owned());
        Ok(Self(path.to_owned()))
    }

    /// Makes it permanent under this name, which may be its own.
    pub(crate) fn keep_as(self, path: &Path) -> io::Result<()> {
        let mut listed = listed();
        fs::rename(&self.0, path)?;
        listed.remove(&self.0);
        Ok(())
    }
}

impl AsRef<Path> for Scratch {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut listed = listed();
        if listed.remove(&self.0) {
            let _ = remove(&self.0);
        }
    }
}

/// The temporary files of a process that is about to end. While this exists, a thread that would make, keep or drop
/// one waits.
pub struct Leftovers(MutexGuard<'static, BTreeSet<PathBuf>>);

impl Leftovers {
    /// Takes them from their owners.
    pub fn seize() -> Self {
        Self(listed())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes them, as far as it can.
    pub fn remove(&self) {
        self.0.iter().for_each(|path| drop(remove(path)));
    }
}

/// Removes a file or a whole folder, if it is there.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
