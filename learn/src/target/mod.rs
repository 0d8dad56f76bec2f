//! A target description, as text and as resolved records.

mod files;
pub(crate) mod lexer;
pub(crate) mod outline;
pub(crate) mod records;
pub(crate) mod subtarget;

use std::fs;
use std::path::{Path, PathBuf};

use records::{Record, Records};
use tram_support::Diagnostic;

/// The largest dump of records that is read from a file.
const MOST_BYTES: u64 = 1 << 30;

/// A target of LLVM, or some instructions in the manner of one.
pub struct Target {
    path: PathBuf,
    /// The target's own files, without LLVM's. A dump has none.
    pub(crate) files: Vec<files::File>,
    pub(crate) records: Records,
}

impl Target {
    /// Reads a `.td` file with all that it includes, which is looked for beside it and in `folders`. A `.json` file is
    /// taken for what `llvm-tblgen --dump-json` wrote, which is enough for a [draft](crate::Draft).
    pub fn read(path: &Path, folders: &[PathBuf]) -> Result<Self, Diagnostic> {
        let (files, json) = match path.extension().is_some_and(|extension| extension == "json") {
            true => (Vec::new(), read_dump(path)?),
            false => files::read(path, folders)?,
        };
        let records = Records::parse(&json).map_err(|error| {
            Diagnostic::error("td-dump", format!("cannot read the records of {}: {error}", path.display()))
                .with_remedy("name a .td file, or what `llvm-tblgen --dump-json` wrote for one")
        })?;
        Ok(Self { path: path.into(), files, records })
    }

    /// The files that were read, without LLVM's own.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&*self.path).chain(self.files.iter().skip(1).map(|file| &*file.path))
    }

    /// That of its main file, without the folder.
    pub(crate) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().replace(char::is_control, " ")
    }

    pub(crate) fn instructions(&self) -> Result<Vec<&Record>, Diagnostic> {
        Some(self.records.instructions()).filter(|all| !all.is_empty()).ok_or_else(|| {
            Diagnostic::error("td-empty", format!("{} defines no instruction with an encoding", self.path.display()))
                .with_remedy("name the target's main file; an instruction needs the fields `Inst` and `AsmString`")
        })
    }
}

fn read_dump(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let refuse = |error| Diagnostic::io("read", path, &error);
    if fs::metadata(path).map_err(refuse)?.len() > MOST_BYTES {
        let message = format!("{} is larger than the limit of {} GiB", path.display(), MOST_BYTES >> 30);
        return Err(Diagnostic::error("file-too-large", message).with_remedy("check that this is the file you meant"));
    }
    fs::read(path).map_err(refuse)
}
