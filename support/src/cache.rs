//! Folders of built files, named by a hash of what they were built from.
//!
//! The entry `KIND/KEY` is a folder that is complete exactly when its `.manifest` matches its files. The manifest is
//! written last and compared on every use, so a killed build and a damaged file look alike: the entry is built again.
//! Builders of one entry queue on `KIND/KEY.lock`, which the system releases when its holder dies.
//!
//! An entry is pinned before it is looked at, and stays so until the [`Cache`] that handed it out is dropped. No
//! pinned entry is removed. The lock file's date is that of the entry's last use, which decides what goes first.

mod eviction;
mod pins;

use std::fmt::{self, Write as _};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::scratch::remove;
use crate::{Activity, Diagnostic, Scratch, user_folder, write_atomic};
use pins::Pins;

const MANIFEST: &str = ".manifest";
const MANIFEST_HEADER: &str = "tram cache entry 1\n";

const DEFAULT_LIMIT: u64 = 2_000_000_000;

/// The date of an entry's last use is kept to within this.
const DATE_PRECISION: Duration = Duration::from_secs(10 * 60);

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

/// The cache folder, opened for one piece of work. Any number of threads and processes may share the folder.
///
/// The entries that it hands out stay until it and its clones are dropped. If it has built any, the cache is then cut
/// back to its limit.
#[derive(Clone, Debug)]
pub struct Cache(Arc<Session>);

#[derive(Debug)]
struct Session {
    root: PathBuf,
    limit: u64,
    /// None where the folder cannot be written.
    pins: OnceLock<Option<Pins>>,
    has_built: AtomicBool,
}

impl Drop for Session {
    fn drop(&mut self) {
        // The pins still hold, so a limit that is too small does not take what the next compilation needs again.
        if *self.has_built.get_mut() {
            let _ = eviction::sweep(&self.root, self.limit);
        }
    }
}

impl Cache {
    /// The user's cache: `$TRAM_CACHE_DIR`, else `$XDG_CACHE_HOME/tram`, else `~/.cache/tram`. Its limit is
    /// `$TRAM_CACHE_LIMIT`, else 2 GB.
    pub fn open() -> Result<Self, Diagnostic> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let named = variable("TRAM_CACHE_DIR").map(PathBuf::from);
        let root = named.or_else(|| user_folder("XDG_CACHE_HOME", ".cache")).ok_or_else(|| {
            Diagnostic::error("cache", "there is no home folder to keep the cache in").with_remedy(ELSEWHERE)
        })?;
        let limit = variable("TRAM_CACHE_LIMIT").map(|text| parse_limit(&text.to_string_lossy())).transpose()?;
        Ok(Self::with_limit(root, limit.unwrap_or(DEFAULT_LIMIT)))
    }

    /// A cache in the given folder, which is created when first needed.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self::with_limit(root, DEFAULT_LIMIT)
    }

    /// The same, with a limit in bytes.
    pub fn with_limit(root: impl Into<PathBuf>, limit: u64) -> Self {
        let root = root.into();
        let root = std::path::absolute(&root).unwrap_or(root);
        Self(Arc::new(Session { root, limit, pins: OnceLock::new(), has_built: AtomicBool::new(false) }))
    }

    /// The cache folder, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// The most bytes that are kept of entries that are not in use.
    pub fn limit(&self) -> u64 {
        self.0.limit
    }

    /// The folder of the entry for `key`, after `build` has filled it if it was missing or damaged.
    ///
    /// `kind` is a plain word, such as `plugin`. `build` gets the entry's final path, as an empty folder, and may ask
    /// for other entries. Every use reads the whole entry, so `build` should remove its intermediate files, and
    /// nothing may be written there afterwards.
    ///
    /// The path is good for as long as this cache or a clone of it exists.
    pub fn get_or_build<E: From<Diagnostic>>(
        &self,
        kind: &str,
        key: &CacheKey,
        build: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<PathBuf, E> {
        let entry = self.root().join(kind).join(key.to_string());
        // What cannot be pinned cannot be removed either.
        let _ = self.0.pins.get_or_init(|| Pins::open(self.root()).ok()).as_ref().map(|pins| pins.pin(&entry));
        if !is_older(&lock_path(&entry), DATE_PRECISION) && is_complete(&entry) {
            return Ok(entry);
        }
        let unusable = |error| Diagnostic::io("write the cache entry", &entry, &error).with_remedy(ELSEWHERE);
        let held = lock(&entry, File::lock).inspect(|file| drop(file.set_modified(SystemTime::now())));
        // A cache that cannot be written still serves what it has.
        if is_complete(&entry) {
            return Ok(entry);
        }
        let _held = held.map_err(unusable)?;
        let unfinished = remove(&entry).and_then(|()| Scratch::at(&entry)).map_err(unusable)?;
        build(&entry)?;
        // The builder may have worked round a tool that was only ended.
        Activity::current().check()?;
        write_atomic(entry.join(MANIFEST), manifest(&entry).map_err(unusable)?)?;
        unfinished.keep_as(&entry).map_err(unusable)?;
        self.0.has_built.store(true, Ordering::Relaxed);
        Ok(entry)
    }

    /// The number of entries and their total size in bytes.
    pub fn usage(&self) -> (usize, u64) {
        eviction::usage(self.root())
    }

    /// Removes every entry that is not in use. Anything else in the folder is left alone.
    pub fn clear(&self) -> Result<(), Diagnostic> {
        eviction::clear(self.root())
    }
}

/// Reads a size such as `500M` or `1.5GB`.
fn parse_limit(text: &str) -> Result<u64, Diagnostic> {
    let upper = text.trim().to_uppercase();
    let number = upper.strip_suffix('B').unwrap_or(&upper);
    let units = [("K", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12), ("", 1.0)];
    let scaled = |(unit, scale): &(&str, f64)| Some(number.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale);
    units.iter().find_map(scaled).filter(|&bytes| bytes >= 0.0).map(|bytes| bytes as u64).ok_or_else(|| {
        Diagnostic::error("cache", format!("TRAM_CACHE_LIMIT is `{text}`, which is not a size"))
            .with_remedy("write, for example, 500M or 5G")
    })
}

const ELSEWHERE: &str = "set TRAM_CACHE_DIR to a folder that you can write to and that has free space";

fn lock_path(entry: &Path) -> PathBuf {
    entry.with_extension("lock")
}

/// The entry's lock file, locked by `take`, with its date unchanged.
fn lock(entry: &Path, take: fn(&File) -> io::Result<()>) -> io::Result<File> {
    entry.parent().map_or(Ok(()), fs::create_dir_all)?;
    let path = lock_path(entry);
    loop {
        let file = File::options().create(true).append(true).open(&path)?;
        take(&file)?;
        // The last holder may have removed the file, and a lock that newcomers cannot see is none.
        let inode = file.metadata()?.ino();
        if fs::metadata(&path).is_ok_and(|named| named.ino() == inode) {
            return Ok(file);
        }
    }
}

/// Whether the file is missing, or was last changed longer ago than `age`.
fn is_older(file: &Path, age: Duration) -> bool {
    let changed = fs::metadata(file).and_then(|metadata| metadata.modified()).ok();
    changed.is_none_or(|changed| changed.elapsed().is_ok_and(|elapsed| elapsed > age))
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
