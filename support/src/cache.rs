//! Folders of built files, named by a hash of what they were built from.
//!
//! The entry `KIND/KEY` is a folder that is complete exactly when its `.manifest` matches its files. The manifest is
//! written last and compared on every use, so a killed build and a damaged file look alike: the entry is built again.
//! Builders of one entry queue on `KIND/KEY.lock`, which the system releases when its holder dies.

use std::fmt::{self, Write as _};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::{Diagnostic, user_folder, write_atomic};

const MANIFEST: &str = ".manifest";
const MANIFEST_HEADER: &str = "tram cache entry 1\n";

/// A hash of everything that decides an entry's contents. It displays as 32 hexadecimal digits.
#[derive(Clone, Default)]
pub struct CacheKey(Box<Xxh3Default>);

impl CacheKey {
    /// The key of nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one input. Where inputs begin and end is part of the key.
    #[must_use]
    pub fn with(mut self, input: impl AsRef<[u8]>) -> Self {
        let input = input.as_ref();
        self.0.update(&(input.len() as u64).to_le_bytes());
        self.0.update(input);
        self
    }
}

impl fmt::Display for CacheKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0.digest128())
    }
}

/// The cache folder. It may be shared by any number of threads and processes.
#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// The user's cache: `$TRAM_CACHE_DIR`, else `$XDG_CACHE_HOME/tram`, else `~/.cache/tram`.
    pub fn open() -> Result<Self, Diagnostic> {
        let named = std::env::var_os("TRAM_CACHE_DIR").filter(|value| !value.is_empty()).map(PathBuf::from);
        named.or_else(|| user_folder("XDG_CACHE_HOME", ".cache")).map(Self::at).ok_or_else(|| {
            Diagnostic::error("cache", "there is no home folder to keep the cache in").with_remedy(ELSEWHERE)
        })
    }

    /// A cache in the given folder, which is created when first needed.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self { root: std::path::absolute(&root).unwrap_or(root) }
    }

    /// The cache folder, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder of the entry for `key`, after `build` has filled it if it was missing or damaged.
    ///
    /// `kind` is a plain word, such as `plugin`. `build` gets the entry's final path, as an empty folder, and may ask
    /// for other entries. Every use reads the whole entry, so `build` should remove its intermediate files, and
    /// nothing may be written there afterwards.
    pub fn get_or_build<E: From<Diagnostic>>(
        &self,
        kind: &str,
        key: &CacheKey,
        build: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<PathBuf, E> {
        let entry = self.root.join(kind).join(key.to_string());
        if is_complete(&entry) {
            return Ok(entry);
        }
        let unusable = |error| Diagnostic::io("write the cache entry", &entry, &error).with_remedy(ELSEWHERE);
        let _lock = lock(&entry).map_err(unusable)?;
        if is_complete(&entry) {
            return Ok(entry);
        }
        remove(&entry).and_then(|()| fs::create_dir(&entry)).map_err(unusable)?;
        build(&entry).inspect_err(|_| drop(remove(&entry)))?;
        write_atomic(entry.join(MANIFEST), manifest(&entry).map_err(unusable)?)?;
        Ok(entry)
    }

    /// The number of entries and their total size in bytes.
    pub fn usage(&self) -> (usize, u64) {
        let entries = self.entries();
        let files = entries.iter().flat_map(|entry| files(entry).unwrap_or_default());
        (entries.len(), files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum())
    }

    /// Removes every entry, waiting for builds under way. Anything else in the folder is left alone.
    pub fn clear(&self) -> Result<(), Diagnostic> {
        // The empty lock files stay: a waiting builder would otherwise hold a lock that newcomers cannot see.
        self.entries().iter().try_for_each(|entry| {
            lock(entry).and_then(|_lock| remove(entry)).map_err(|error| Diagnostic::io("remove", entry, &error))
        })
    }

    fn entries(&self) -> Vec<PathBuf> {
        let children = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path());
        let is_key = |name: &str| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        children(&self.root)
            .flat_map(|kind| children(&kind))
            .filter(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_key))
            .filter(|path| path.with_extension("lock").exists())
            .collect()
    }
}

const ELSEWHERE: &str = "set TRAM_CACHE_DIR to a folder that you can write to and that has free space";

fn lock(entry: &Path) -> io::Result<File> {
    entry.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = File::create(entry.with_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

fn remove(entry: &Path) -> io::Result<()> {
    match fs::symlink_metadata(entry) {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(entry),
        Ok(_) => fs::remove_file(entry),
        Err(_) => Ok(()),
    }
}

fn is_complete(entry: &Path) -> bool {
    fs::read_to_string(entry.join(MANIFEST)).is_ok_and(|stored| manifest(entry).is_ok_and(|actual| actual == stored))
}

fn manifest(entry: &Path) -> io::Result<String> {
    let mut text = String::from(MANIFEST_HEADER);
    for file in files(entry)? {
        let name = file.strip_prefix(entry).unwrap_or(&file);
        if name != Path::new(MANIFEST) {
            let _ = writeln!(text, "{:032x} {}", xxh3_128(&fs::read(&file)?), name.display());
        }
    }
    Ok(text)
}

/// Every file below `folder`, in sorted order.
fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for child in fs::read_dir(folder)? {
        let child = child?;
        if child.file_type()?.is_dir() {
            found.extend(files(&child.path())?);
        } else {
            found.push(child.path());
        }
    }
    found.sort();
    Ok(found)
}
