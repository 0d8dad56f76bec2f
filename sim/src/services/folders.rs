//! The folders under which a program may open files. `cap-std` keeps every path within its folder, whatever `..` and
//! links it holds. This module only chooses the folder.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};
use tram_support::Diagnostic;

use super::{Change, Errno, OpenFlags};

#[derive(Default)]
pub(super) struct Folders {
    working: PathBuf,
    /// Each with its absolute path as the user has spelled it, and without links.
    folders: Vec<(Dir, [PathBuf; 2])>,
    refused: OnceCell<PathBuf>,
}

impl Folders {
    pub fn open(paths: &[PathBuf]) -> Result<Self, Diagnostic> {
        let mut this = Self::default();
        for path in paths {
            let mut open = || {
                this.working = std::env::current_dir()?;
                let names = [this.working.join(path), path.canonicalize()?];
                Ok((Dir::open_ambient_dir(path, cap_std::ambient_authority())?, names))
            };
            let folder = open().map_err(|error: io::Error| Diagnostic::io("open the folder", path, &error))?;
            this.folders.push(folder);
        }
        Ok(this)
    }

    pub fn refused(&self) -> Option<&Path> {
        self.refused.get().map(PathBuf::as_path)
    }

    /// A name that leads into a folder from the working one means what it does on the host. Any other relative name
    /// starts at the first folder.
    fn locate(&self, name: &Path) -> io::Result<(&Dir, PathBuf)> {
        let whole = self.working.join(name);
        let ways = self.folders.iter().flat_map(|(folder, names)| names.iter().map(move |name| (folder, name)));
        let ways = ways.filter_map(|(folder, name)| Some((folder, whole.strip_prefix(name).ok()?)));
        let outermost = ways.max_by_key(|(_, rest)| rest.components().count());
        let first = || Some((&self.folders.first()?.0, name)).filter(|_| name.is_relative());
        let (folder, rest) = outermost.or_else(first).ok_or(io::ErrorKind::PermissionDenied)?;
        let mut rest = Path::new(if rest.as_os_str().is_empty() { "." } else { "" }).join(rest);
        // A final slash says that it is a folder.
        rest.extend(name.as_os_str().as_bytes().ends_with(b"/").then_some(""));
        Ok((folder, rest))
    }

    fn at<T>(&self, name: &[u8], work: impl FnOnce(&Dir, &Path) -> io::Result<T>) -> Result<T, Errno> {
        let name = Path::new(OsStr::from_bytes(name));
        if name.as_os_str().is_empty() {
            return Err(Errno::NO_ENTRY);
        }
        self.locate(name).and_then(|(folder, rest)| work(folder, &rest)).map_err(|error| {
            // The host's own refusals have numbers.
            if error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none() {
                self.refused.get_or_init(|| name.to_owned());
            }
            error.into()
        })
    }

    pub fn open_file(&self, name: &[u8], flags: OpenFlags) -> Result<File, Errno> {
        let [creates, is_new, truncates] =
            [OpenFlags::CREATE, OpenFlags::EXCLUSIVE, OpenFlags::TRUNCATE].map(|flag| flags.has(flag));
        let mut options = OpenOptions::new();
        options.read(flags.reads()).write(flags.writes() || creates);
        options.create(creates).create_new(creates && is_new).truncate(truncates && flags.writes());
        self.at(name, |folder, path| {
            // A pipe would block, and a device file would be a way out.
            if folder.metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir()) {
                return Err(io::Error::from_raw_os_error(Errno::ACCESS.0));
            }
            Ok(folder.open_with(path, &options)?.into_std())
        })
    }

    pub fn change(&self, name: &[u8], change: Change) -> Result<(), Errno> {
        match change {
            Change::Unlink => self.at(name, |folder, path| folder.remove_file(path)),
            Change::MakeFolder => self.at(name, |folder, path| folder.create_dir(path)),
            Change::RemoveFolder => self.at(name, |folder, path| folder.remove_dir(path)),
            Change::RenameTo(new) => {
                let (target, new) = self.at(new, |folder, path| Ok((folder.try_clone()?, path.to_owned())))?;
                self.at(name, |folder, path| folder.rename(path, &target, new))
            }
        }
    }
}
