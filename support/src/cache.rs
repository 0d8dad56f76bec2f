//! Folders of built files, named by a hash of what they were built from.
//!
//! The entry `KIND/KEY` is a folder that is complete exactly when its `.manifest` matches its files. The manifest is
//! written last and compared on every use, so a killed build and a damaged file look alike: the entry is built again.
//! Builders of one entry queue on `KIND/KEY.lock`, which the system releases when its holder dies.
//!
//! The lock file's date is that of the entry's last use, to within a day: a user who finds it older takes the lock and
//! renews it. Removal needs the lock and a far older date, so it cannot take an entry that was just handed out.

use std::fmt::{self, Write as _};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::{Diagnostic, user_folder, write_atomic};

const MANIFEST: &str = ".manifest";
const MANIFEST_HEADER: &str = "tram cache entry 1\n";

/// The file whose date is that of the last search for unused entries.
const SWEPT: &str = ".swept";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const KEPT_UNUSED: Duration = DAY.saturating_mul(30);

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
    ///
    /// An entry that nobody has asked for in 30 days is removed when some other is built, so do not store its path.
    pub fn get_or_build<E: From<Diagnostic>>(
        &self,
        kind: &str,
        key: &CacheKey,
        build: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<PathBuf, E> {
        let entry = self.root.join(kind).join(key.to_string());
        if !is_older(&lock_path(&entry), DAY) && is_complete(&entry) {
            return Ok(entry);
        }
        let unusable = |error| Diagnostic::io("write the cache entry", &entry, &error).with_remedy(ELSEWHERE);
        let held = lock(&entry, File::lock).inspect(|file| drop(file.set_modified(SystemTime::now())));
        // A cache that cannot be written still serves what it has.
        if is_complete(&entry) {
            return Ok(entry);
        }
        let _held = held.map_err(unusable)?;
        self.remove_unused();
        remove(&entry).and_then(|()| fs::create_dir(&entry)).map_err(unusable)?;
        build(&entry).inspect_err(|_| drop(remove(&entry)))?;
        write_atomic(entry.join(MANIFEST), manifest(&entry).map_err(unusable)?)?;
        Ok(entry)
    }

    /// The number of entries and their total size in bytes.
    pub fn usage(&self) -> (usize, u64) {
        let entries: Vec<_> = self.entries().into_iter().filter(|entry| entry.exists()).collect();
        let files = entries.iter().flat_map(|entry| files(entry).unwrap_or_default());
        (entries.len(), files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum())
    }

    /// Removes every entry, waiting for builds under way. Anything else in the folder is left alone.
    pub fn clear(&self) -> Result<(), Diagnostic> {
        self.entries().iter().try_for_each(|entry| {
            let removed = lock(entry, File::lock).and_then(|_held| forget(entry));
            removed.map_err(|error| Diagnostic::io("remove", entry, &error))
        })
    }

    /// Looks at most once a day, and waits for nobody. What cannot be removed stays for the next time.
    fn remove_unused(&self) {
        let swept = self.root.join(SWEPT);
        if !is_older(&swept, DAY) || File::create(swept).and_then(|file| file.set_modified(SystemTime::now())).is_err()
        {
            return;
        }
        let is_unused = |entry: &Path| is_older(&lock_path(entry), KEPT_UNUSED);
        for entry in self.entries().iter().filter(|entry| is_unused(entry)) {
            // Somebody may have used it between the first look and the lock.
            if let Ok(_held) = lock(entry, |file| Ok(file.try_lock()?))
                && is_unused(entry)
            {
                let _ = forget(entry);
            }
        }
    }

    /// Every entry that has a lock file. That of a failed build has nothing else.
    fn entries(&self) -> Vec<PathBuf> {
        let children = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path());
        let is_key = |name: &str| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        children(&self.root)
            .flat_map(|kind| children(&kind))
            .filter(|path| path.file_name().and_then(|name| name.to_str()?.strip_suffix(".lock")).is_some_and(is_key))
            .map(|path| path.with_extension(""))
            .collect()
    }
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

/// Removes an entry and its lock file, which the caller holds.
fn forget(entry: &Path) -> io::Result<()> {
    remove(entry).and_then(|()| fs::remove_file(lock_path(entry)))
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
