//! A folder that a command fills again and again, and in which the user works too.
//!
//! A manifest holds a hash of each file that the command wrote. A file is the command's own exactly while it matches,
//! and only such a file is replaced or removed. Each command has a manifest of its own, so several can share a folder.
//!
//! A new hash is listed beside the old one before the file is written, and a name is struck off only after its file
//! is gone. So whenever the command is killed, every file that it wrote is still known for its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use crate::files::output_is_input;
use crate::{Diagnostic, Diagnostics, Files, write_atomic};

const HEADER: &str = "tram folder 1";

/// Stands for the hash of a file that the command may have written, but whose contents then are not known.
const UNKNOWN: u128 = 0;

/// So many removed files are named, and the others counted.
const MOST_NAMED: usize = 4;

/// The files of one command in a folder. Names are relative to the folder.
#[derive(Clone, Debug)]
pub struct OutputFolder {
    path: PathBuf,
    manifest: PathBuf,
    own: BTreeMap<String, BTreeSet<u128>>,
    /// The text of the manifest on disk.
    saved: Option<String>,
    /// Files that may be replaced as long as they have this hash, and stay the user's.
    lent: BTreeMap<String, u128>,
    /// The names that this run has written.
    current: BTreeSet<String>,
    /// The stale files that have been removed since it was opened.
    removed: Vec<String>,
    is_forced: bool,
    inputs: Files,
}

impl OutputFolder {
    /// The code of the error for files that the user has edited or made.
    pub const EDITED: &str = "file-edited";

    /// Reads what `command`, a plain word, has written to the folder before. Nothing is made yet.
    pub fn open(path: impl AsRef<Path>, command: &str) -> Result<Self, Diagnostic> {
        let path = path.as_ref().to_owned();
        let manifest = path.join(format!(".tram.{command}.manifest"));
        let saved = match fs::read(&manifest) {
            Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(Diagnostic::io("write in", &path, &error)),
        };
        let own = saved.as_deref().map(|text| parse(text, &manifest)).transpose()?.unwrap_or_default();
        let (lent, current, removed, inputs) = Default::default();
        Ok(Self { path, manifest, own, saved, lent, current, removed, is_forced: false, inputs })
    }

    /// With `true`, the user's files are replaced and removed like the command's own.
    #[must_use]
    pub fn forced(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// The command's inputs, which are not replaced or removed even by force.
    #[must_use]
    pub fn sparing(self, inputs: &Files) -> Self {
        Self { inputs: inputs.clone(), ..self }
    }

    /// The folder, as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the command has ever left a manifest here.
    pub fn has_manifest(&self) -> bool {
        self.saved.is_some()
    }

    /// Whether the file has these contents already.
    pub fn holds(&self, name: &str, contents: &[u8]) -> bool {
        self.hash_of(name) == Some(xxh3_128(contents))
    }

    /// Fails unless these files may be written with any contents. Ask this before the work that makes them.
    pub fn check<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<(), Diagnostic> {
        let mut edited = Vec::new();
        for name in names {
            let path = self.path.join(name);
            let hash = self.hash_of(name);
            if hash.is_some() && self.lent.get(name) == hash.as_ref() {
                continue;
            }
            if self.inputs.is_input(&path) {
                return Err(output_is_input(&path, &path));
            }
            if path.exists() && !self.is_forced && !self.is_own(name) {
                edited.push(name);
            }
        }
        if edited.is_empty() {
            return Ok(());
        }
        let (folder, names) = (self.path.display(), edited.join(", "));
        let message = format!("{folder} holds files that were edited, or that tram has no record of writing: {names}");
        let remedy = "move them away or choose another folder; `--force` replaces them";
        Err(Diagnostic::error(Self::EDITED, message).with_remedy(remedy))
    }

    /// Writes all of the files, or none if one would replace something of the user's. Folders are made as needed.
    pub fn write<'a>(&mut self, files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<(), Diagnostic> {
        let files: Vec<_> = files.into_iter().map(|(name, contents)| (name, contents, xxh3_128(contents))).collect();
        // A file that has the right contents already loses nothing, whoever made it.
        let changed: Vec<_> = files.iter().filter(|(name, _, hash)| self.hash_of(name) != Some(*hash)).collect();
        self.check(changed.iter().map(|file| file.0))?;

        let mut listed = Vec::new();
        for &(name, _, hash) in &files {
            let is_users = self.lent.contains_key(name) || self.inputs.is_input(&self.path.join(name));
            if !is_users || self.is_own(name) {
                self.own.entry(name.into()).or_default().insert(hash);
                listed.push((name, hash));
            }
            self.current.insert(name.into());
        }
        self.save()?;
        for &&(name, contents, _) in &changed {
            let path = self.path.join(name);
            path.parent().map_or(Ok(()), create_folder)?;
            write_atomic(path, contents)?;
        }
        self.own.extend(listed.into_iter().map(|(name, hash)| (name.into(), [hash].into())));
        self.save()
    }

    /// Ends a run: removes the command's files that it has not written since the last call. Those that the user has
    /// edited stay, with a warning.
    pub fn remove_stale(&mut self) -> Result<Diagnostics, Diagnostic> {
        let current = std::mem::take(&mut self.current);
        let mut edited = Vec::new();
        for name in self.own.keys().filter(|name| !current.contains(*name)).cloned().collect::<Vec<_>>() {
            let path = self.path.join(&name);
            // An input is the user's from now on.
            if path.is_file() && !self.inputs.is_input(&path) {
                if !self.is_forced && !self.is_own(&name) {
                    edited.push(name);
                    continue;
                }
                fs::remove_file(&path).map_err(|error| Diagnostic::io("remove", &path, &error))?;
                self.removed.push(name.clone());
            }
            self.own.remove(&name);
        }
        self.save()?;
        if edited.is_empty() {
            return Ok(Diagnostics::new());
        }
        let (folder, names) = (self.path.display(), edited.join(", "));
        let message = format!("{folder} still holds files of an earlier run, which may have been edited: {names}");
        Ok(Diagnostic::warning("file-stale", message).with_remedy("delete them, or have `--force` do so").into())
    }

    /// Tells the user what [`remove_stale`](Self::remove_stale) has removed, if anything.
    pub fn removal(&self) -> Option<String> {
        let files = match self.removed.len() {
            0 => return None,
            1 => "1 file".to_owned(),
            count => format!("{count} files"),
        };
        let (named, others) = self.removed.split_at(self.removed.len().min(MOST_NAMED));
        let rest = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Some(format!("Removed {files} that tram wrote there earlier: {}{rest}", named.join(", ")))
    }

    /// Takes a file for the command's own whenever it has these contents. This is for a file that a tool of the
    /// command wrote, and for a folder without a manifest whose files can be told in another way.
    pub fn recognise(&mut self, name: &str, contents: &[u8]) {
        self.own.entry(name.into()).or_default().insert(xxh3_128(contents));
    }

    /// Takes a file for one that the command wrote and the user may have edited.
    pub fn suspect(&mut self, name: &str) {
        self.own.entry(name.into()).or_default().insert(UNKNOWN);
    }

    /// Lets a file be replaced as it is now, for example because all of it goes into the new contents.
    /// If it is the user's, it stays so.
    pub fn allow_replacing(&mut self, name: &str) {
        self.lent.extend(self.hash_of(name).map(|hash| (name.into(), hash)));
    }

    /// Gives up a file for good: it is not removed when it is stale.
    pub fn disown(&mut self, name: &str) {
        self.own.remove(name);
    }

    fn hash_of(&self, name: &str) -> Option<u128> {
        let path = self.path.join(name);
        Some(xxh3_128(&path.is_file().then(|| fs::read(path))?.ok()?))
    }

    fn is_own(&self, name: &str) -> bool {
        self.own.get(name).is_some_and(|hashes| self.hash_of(name).is_some_and(|hash| hashes.contains(&hash)))
    }

    fn save(&mut self) -> Result<(), Diagnostic> {
        let mut text = format!("{HEADER}\n");
        for (name, hashes) in self.own.iter().filter(|(name, _)| is_listable(name)) {
            hashes.iter().for_each(|hash| _ = writeln!(text, "{hash:032x} {name}"));
        }
        if self.saved.as_ref() != Some(&text) {
            create_folder(&self.path)?;
            write_atomic(&self.manifest, &text)?;
            self.saved = Some(text);
        }
        Ok(())
    }
}

/// A damaged line is passed over, which leaves its file to the user.
fn parse(text: &str, manifest: &Path) -> Result<BTreeMap<String, BTreeSet<u128>>, Diagnostic> {
    if let Some(header) = text.lines().next().filter(|line| line.starts_with("tram folder ") && *line != HEADER) {
        let message = format!("{} starts with `{header}`, and this tram knows `{HEADER}`", manifest.display());
        return Err(Diagnostic::error("folder-version", message)
            .with_remedy("use the release of tram that wrote it, or choose another folder"));
    }
    let mut own = BTreeMap::<_, BTreeSet<_>>::new();
    for (hash, name) in text.lines().filter_map(|line| line.split_once(' ')).filter(|(_, name)| is_listable(name)) {
        if let Ok(hash) = u128::from_str_radix(hash, 16) {
            own.entry(name.to_owned()).or_default().insert(hash);
        }
    }
    Ok(own)
}

/// Whether a name fits a line, and leads nowhere outside the folder.
fn is_listable(name: &str) -> bool {
    !name.contains(['\n', '\r']) && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
}

fn create_folder(path: &Path) -> Result<(), Diagnostic> {
    fs::create_dir_all(path).map_err(|error| Diagnostic::io("create", path, &error))
}
