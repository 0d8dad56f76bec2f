//! Replacing a file so that readers see the old contents or the new, whatever happens in between.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::{Diagnostic, Scratch};

/// As many symbolic links in a row as Linux follows.
const MOST_LINKS: usize = 40;

/// Replaces the file at `path` with `contents`, or leaves it as it was. See [`AtomicFile`].
pub fn write_atomic(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), Diagnostic> {
    AtomicFile::create(path)?.finish(contents)
}

/// A buffered file that takes its place only when it is [kept](Self::keep). The folder must exist.
///
/// An existing file keeps its permissions, and a symbolic link keeps pointing at it. Devices, pipes and open
/// streams, such as `/dev/stdout`, are appended to.
#[derive(Debug)]
pub struct AtomicFile {
    /// As the user gave it, for messages.
    path: PathBuf,
    writer: BufWriter<File>,
    /// What is being written, and what that replaces.
    draft: Option<(Scratch, PathBuf)>,
}

impl AtomicFile {
    /// Starts the new contents of the file at `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        let path = path.as_ref();
        Self::open(path).map_err(|error| Diagnostic::io("write", path, &error))
    }

    /// Puts what was written in place of the old contents.
    pub fn keep(mut self) -> Result<(), Diagnostic> {
        self.replace().map_err(|error| Diagnostic::io("write", &self.path, &error))
    }

    /// Writes the last of the contents, and [keeps](Self::keep) the file.
    pub fn finish(mut self, contents: impl AsRef<[u8]>) -> Result<(), Diagnostic> {
        self.write_all(contents.as_ref()).map_err(|error| Diagnostic::io("write", &self.path, &error))?;
        self.keep()
    }

    fn open(path: &Path) -> io::Result<Self> {
        let new = |file, draft| Self { path: path.to_owned(), writer: BufWriter::new(file), draft };
        let existing = fs::metadata(path).ok();
        let is_regular = existing.as_ref().is_none_or(fs::Metadata::is_file);
        let Some(target) = replaced_file(path)?.filter(|_| is_regular) else {
            return Ok(new(File::options().append(true).open(path)?, None));
        };
        if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        let (draft, file) = Scratch::make(folder, |path| File::create_new(path))?;
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(new(file, Some((draft, target))))
    }

    fn replace(&mut self) -> io::Result<()> {
        self.writer.flush()?;
        let Some((draft, target)) = self.draft.take() else { return Ok(()) };
        // Only a file that is being replaced has anything to lose in a power cut.
        if target.exists() {
            self.writer.get_ref().sync_data()?;
        }
        draft.keep_as(&target)
    }
}

/// Where `path` leads, which need not exist. None if it names a stream of some process: the file behind that may hold
/// other output, and is the shell's to replace.
pub(crate) fn replaced_file(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut target = std::path::absolute(path)?;
    for _ in 0..=MOST_LINKS {
        let Ok(next) = fs::read_link(&target) else { return Ok(Some(target)) };
        let folder = fs::canonicalize(target.parent().ok_or(io::ErrorKind::IsADirectory)?)?;
        if folder.starts_with("/proc") {
            return Ok(None);
        }
        target = folder.join(next);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
