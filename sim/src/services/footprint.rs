//! Which of the host's files a program has read and changed, and the copies that take the changes of a rehearsal.
//!
//! Paths here are absolute and without links. In a rehearsal, a path is copied when the program first changes it. From
//! then on it and all below it are only among the copies, so a file that is missing there has been removed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use tram_support::{Diagnostic, Scratch};

use super::Errno;

/// Later files that are read are not noted.
const MOST_READ: usize = 256;

/// What a program does with a name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
    /// Writing that starts by emptying the file.
    Overwrite,
    /// Making or removing an entry, which does not follow a link.
    Entry,
    /// The same where a folder goes with all that is in it.
    Tree,
}

#[derive(Default)]
pub(super) struct Footprint {
    read: BTreeSet<PathBuf>,
    changed: BTreeSet<PathBuf>,
    /// In a rehearsal, what stands for the host's root.
    copies: Option<Scratch>,
}

impl Footprint {
    pub fn of_rehearsal() -> Result<Self, Diagnostic> {
        Ok(Self { copies: Some(Scratch::new()?), ..Self::default() })
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        self.read.iter().filter(|path| !self.is_changed(path)).cloned().collect()
    }

    pub fn changed(&self) -> Vec<PathBuf> {
        self.changed.iter().cloned().collect()
    }

    /// Each file that a rehearsal has written and kept, with its copy.
    pub fn outputs(&self) -> Vec<(PathBuf, PathBuf)> {
        let (mut files, mut open) = (Vec::new(), Vec::from_iter(self.changed.iter().cloned()));
        while let Some(path) = open.pop() {
            let Some(copy) = self.copy_of(&path) else { break };
            match copy.symlink_metadata() {
                Ok(entry) if entry.is_file() => files.push((path, copy)),
                Ok(entry) if entry.is_dir() => {
                    open.extend(copy.read_dir().into_iter().flatten().flatten().map(|it| path.join(it.file_name())));
                }
                _ => {}
            }
        }
        files.sort();
        files.dedup();
        files
    }

    /// Notes an access to `name` in `folder`, which lies at `root`. Gives the place to make it instead, if there is one.
    pub fn note(
        &mut self,
        folder: &Dir,
        root: &Path,
        name: &Path,
        access: Access,
    ) -> io::Result<Option<(Dir, PathBuf)>> {
        let path = match self.resolve(folder, root, name, access) {
            Ok(path) => path,
            // The host refuses it in its own words.
            Err(_) if self.copies.is_none() => return Ok(None),
            Err(error) => return Err(error),
        };
        if access == Access::Read && !self.is_changed(&path) {
            let is_noted = self.read.len() < MOST_READ && path.is_file();
            self.read.extend(is_noted.then_some(path));
            return Ok(None);
        }
        if !self.is_changed(&path) {
            self.take_over(&path, access)?;
        }
        let Some(copies) = &self.copies else { return Ok(None) };
        let copies = Dir::open_ambient_dir(copies, cap_std::ambient_authority())?;
        Ok(Some((copies, Path::new(".").join(below_root(&path)))))
    }

    fn is_changed(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.changed.contains(path))
    }

    fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        Some(self.copies.as_ref()?.path().join(below_root(path)))
    }

    /// Where the program now finds a path.
    fn present(&self, path: &Path) -> PathBuf {
        self.copy_of(path).filter(|_| self.is_changed(path)).unwrap_or_else(|| path.to_owned())
    }

    /// The path that a name leads to, which need not exist. It fails if that leaves the folder.
    fn resolve(&self, folder: &Dir, root: &Path, name: &Path, access: Access) -> io::Result<PathBuf> {
        let (mut inner, mut steps) = (PathBuf::new(), name.components().peekable());
        while let Some(step) = steps.next() {
            match step {
                Component::CurDir => continue,
                Component::Normal(entry) => inner.push(entry),
                Component::ParentDir if !self.present(&root.join(&inner)).is_dir() => {
                    return Err(io::Error::from_raw_os_error(Errno::NO_ENTRY.0));
                }
                Component::ParentDir if inner.pop() => continue,
                _ => return Err(io::ErrorKind::PermissionDenied.into()),
            }
            let follows_link = steps.peek().is_some() || !matches!(access, Access::Entry | Access::Tree);
            if follows_link && self.present(&root.join(&inner)).is_symlink() {
                match folder.canonicalize(&inner) {
                    Ok(real) => inner = real.components().filter(|it| *it != Component::CurDir).collect(),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(root.components().chain(inner.components()).collect())
    }

    /// Comes before the first change to a path.
    fn take_over(&mut self, path: &Path, access: Access) -> io::Result<()> {
        let kind = path.symlink_metadata().ok().map(|it| it.file_type());
        // Only `Tree` can succeed on a folder. The others need it only to be there, so that they fail as on the host.
        let is_futile = access != Access::Tree && kind.is_some_and(|kind| kind.is_dir());
        if let Some(copy) = self.copy_of(path) {
            if let Some(parent) = copy.parent().filter(|_| path.parent().is_some_and(Path::is_dir)) {
                fs::create_dir_all(parent)?;
            }
            match kind {
                None => {}
                Some(_) if is_futile => fs::create_dir_all(&copy)?,
                Some(kind) if kind.is_file() && access == Access::Overwrite => drop(File::create(&copy)?),
                Some(_) => self.copy_tree(path, &copy)?,
            }
        }
        self.changed.extend((!is_futile).then(|| path.to_owned()));
        Ok(())
    }

    fn copy_tree(&self, path: &Path, copy: &Path) -> io::Result<()> {
        let kind = path.symlink_metadata()?.file_type();
        if kind.is_symlink() {
            return std::os::unix::fs::symlink(path.read_link()?, copy);
        } else if kind.is_file() {
            return fs::copy(path, copy).map(drop);
        } else if !kind.is_dir() || copy.starts_with(path) {
            // Copying a pipe, or a folder into itself, would not end.
            return Err(io::Error::from_raw_os_error(Errno::ACCESS.0));
        }
        fs::create_dir_all(copy)?;
        for entry in path.read_dir()? {
            let entry = entry?;
            if !self.changed.contains(&entry.path()) {
                self.copy_tree(&entry.path(), &copy.join(entry.file_name()))?;
            }
        }
        Ok(())
    }
}

fn below_root(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}
