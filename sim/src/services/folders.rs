//! The folders under which a program may open files. `cap-std` keeps every path within its folder, whatever `..` and
//! links it holds. This module only chooses the folder.

use std::cell::{OnceCell, RefCell};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};
use tram_support::Diagnostic;

use super::footprint::{Access, Footprint};
use super::{Change, Errno, OpenFlags};

#[derive(Default)]
pub(super) struct Folders {
    working: PathBuf,
    /// Each with its absolute path as the user has spelled it, and without links.
    folders: Vec<(Dir, [PathBuf; 2])>,
    refused: OnceCell<PathBuf>,
    pub footprint: RefCell<Footprint>,
}

impl Folders {
    pub fn open(paths: &[PathBuf], is_rehearsal: bool) -> Result<Self, Diagnostic> {
        let mut this = Self::default();
        if is_rehearsal && !paths.is_empty() {
            this.footprint = Footprint::of_rehearsal()?.into();
        }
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
    fn locate(&self, name: &Path, access: Access) -> io::Result<(Dir, PathBuf)> {
        let whole = self.working.join(name);
        let ways = self.folders.iter().flat_map(|folder| folder.1.iter().map(move |name| (folder, name)));
        let ways = ways.filter_map(|(folder, name)| Some((folder, whole.strip_prefix(name).ok()?)));
        let outermost = ways.max_by_key(|(_, rest)| rest.components().count());
        let first = || Some((self.folders.first()?, name)).filter(|_| name.is_relative());
        let ((folder, [_, root]), rest) = outermost.or_else(first).ok_or(io::ErrorKind::PermissionDenied)?;
        let (folder, mut rest) = match self.footprint.borrow_mut().note(folder, root, rest, access)? {
            Some(copy) => copy,
            None => (folder.try_clone()?, Path::new(if rest.as_os_str().is_empty() { "." } else { "" }).join(rest)),
        };
        // A final slash says that it is a folder.
        rest.extend(name.as_os_str().as_bytes().ends_with(b"/").then_some(""));
        Ok((folder, rest))
    }

    fn at<T>(&self, name: &[u8], access: Access, work: impl FnOnce(Dir, PathBuf) -> io::Result<T>) -> Result<T, Errno> {
        let name = Path::new(OsStr::from_bytes(name));
        if name.as_os_str().is_empty() {
            return Err(Errno::NO_ENTRY);
        }
        self.locate(name, access).and_then(|(folder, rest)| work(folder, rest)).map_err(|error| {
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
        let access = match flags.writes() {
            true if truncates && !is_new => Access::Overwrite,
            false if !creates => Access::Read,
            _ => Access::Write,
        };
        self.at(name, access, |folder, path| {
            // A pipe would block, and a device file would be a way out.
            if folder.metadata(&path).is_ok_and(|it| !it.is_file() && !it.is_dir()) {
                return Err(io::Error::from_raw_os_error(Errno::ACCESS.0));
            }
            Ok(folder.open_with(path, &options)?.into_std())
        })
    }

    pub fn change(&self, name: &[u8], change: Change) -> Result<(), Errno> {
        match change {
            Change::Unlink => self.at(name, Access::Entry, |folder, path| folder.remove_file(path)),
            Change::MakeFolder => self.at(name, Access::Entry, |folder, path| folder.create_dir(path)),
            Change::RemoveFolder => self.at(name, Access::Tree, |folder, path| folder.remove_dir(path)),
            Change::RenameTo(new) => {
                let (target, new) = self.at(new, Access::Tree, |folder, path| Ok((folder, path)))?;
                self.at(name, Access::Tree, |folder, path| folder.rename(path, &target, new))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;
    use std::io::{Read, Write};

    use super::*;

    const NAMES: [&str; 14] = [
        "a",
        "b",
        "sub",
        "sub/c",
        "sub/d",
        "new",
        "new/c",
        "new/e",
        "sub/../a",
        "link",
        "empty",
        "out",
        "../secret",
        "a/x",
    ];

    fn project() -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("root");
        ["sub", "empty"].iter().for_each(|name| fs::create_dir_all(root.join(name)).unwrap());
        ["a", "sub/c", "kept", "../secret"].iter().for_each(|name| fs::write(root.join(name), name).unwrap());
        std::os::unix::fs::symlink("kept", root.join("link")).unwrap();
        std::os::unix::fs::symlink("../secret", root.join("out")).unwrap();
        top
    }

    fn contents(path: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let entries = path.read_dir().into_iter().flatten().flat_map(|entry| contents(&entry.unwrap().path()));
        entries.chain([(path.to_owned(), fs::read(path).ok())]).collect()
    }

    /// What a program sees of a random request. None if it fails.
    fn request(folders: &Folders, seed: u64) -> Option<Vec<u8>> {
        let mut random = fastrand::Rng::with_seed(seed);
        let [name, other] = [(); 2].map(|()| NAMES[random.usize(..NAMES.len())].as_bytes());
        let change = |change| folders.change(name, change).ok().map(|()| Vec::new());
        let open = |flags| {
            let (mut file, mut bytes) = (folders.open_file(name, OpenFlags(flags)).ok()?, Vec::new());
            file.read_to_end(&mut bytes).ok()?;
            if flags != 0 {
                write!(file, "{seed}").ok()?;
            }
            Some(bytes)
        };
        match random.u8(..10) {
            0 => change(Change::Unlink),
            1 => change(Change::MakeFolder),
            2 => change(Change::RemoveFolder),
            // A link that has moved leads only to what has been copied.
            3 if ![&b"link"[..], b"out"].contains(&name) => change(Change::RenameTo(other)),
            4 => open(2 | OpenFlags::CREATE | OpenFlags::TRUNCATE),
            5 => open(2 | OpenFlags::CREATE | OpenFlags::EXCLUSIVE),
            6 => open(2),
            _ => open(0),
        }
    }

    #[test]
    fn a_rehearsal_sees_what_a_real_run_does_and_changes_nothing() {
        for run in 0..60 {
            let [real, rehearsed] = [project(), project()];
            let before = contents(rehearsed.path());
            let open = |top: &tempfile::TempDir, is_rehearsal| Folders::open(&[top.path().join("root")], is_rehearsal);
            let folders = [open(&real, false).unwrap(), open(&rehearsed, true).unwrap()];
            for seed in run * 100..run * 100 + 40 {
                assert_eq!(request(&folders[1], seed), request(&folders[0], seed), "request {seed}");
            }
            assert_eq!(contents(rehearsed.path()), before);
        }
    }

    #[test]
    fn what_is_read_and_not_changed_is_an_input() {
        let top = project();
        let root = top.path().join("root").canonicalize().unwrap();
        let folders = Folders::open(std::slice::from_ref(&root), true).unwrap();
        for (name, flags) in [("link", 0), ("a", 0), ("sub/c", 0), ("./a", 1)] {
            folders.open_file(name.as_bytes(), OpenFlags(flags)).unwrap();
        }
        folders.change(b"sub", Change::RenameTo(b"moved")).unwrap();
        assert_eq!(io::read_to_string(folders.open_file(b"moved/c", OpenFlags(0)).unwrap()).unwrap(), "sub/c");
        let footprint = folders.footprint.borrow();
        assert_eq!(footprint.inputs(), [root.join("kept")]);
        assert_eq!(
            Vec::from_iter(footprint.outputs().into_iter().map(|it| it.0)),
            [root.join("a"), root.join("moved/c")]
        );
    }
}
