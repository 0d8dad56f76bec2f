//! Measures the cache, and removes entries that are not in use: all of them, the old ones, or those over the limit.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::pins::Pins;
use super::{files, is_older, lock, lock_path};
use crate::Diagnostic;
use crate::scratch::remove;

const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The file whose date is that of the last sweep.
const SWEPT: &str = ".swept";

/// A cache of more entries takes long to measure, and so is swept at most once in `SWEEP_INTERVAL`.
const QUICKLY_MEASURED: usize = 1000;
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// The number of entries and their total size in bytes.
pub(super) fn usage(root: &Path) -> (usize, u64) {
    let entries: Vec<_> = entries(root).into_iter().filter(|entry| entry.exists()).collect();
    (entries.len(), entries.iter().map(|entry| size(entry)).sum())
}

pub(super) fn clear(root: &Path) -> Result<(), Diagnostic> {
    let entries = entries(root);
    if entries.is_empty() {
        return Ok(());
    }
    let pins = Pins::open(root).map_err(|error| Diagnostic::io("write in", root, &error))?;
    entries.iter().try_for_each(|entry| match evict(&pins, entry) {
        Err(error) if error.kind() != ErrorKind::WouldBlock => Err(Diagnostic::io("remove", entry, &error)),
        _ => Ok(()),
    })
}

/// Removes what has lain unused for long, and then what was used least recently until the rest is within `limit`. It
/// waits for nobody: what cannot be removed stays for the next time.
pub(super) fn sweep(root: &Path, limit: u64) -> io::Result<()> {
    let mut entries = entries(root);
    if entries.len() > QUICKLY_MEASURED && !is_older(&root.join(SWEPT), SWEEP_INTERVAL) {
        return Ok(());
    }
    File::create(root.join(SWEPT))?.set_modified(SystemTime::now())?;
    entries.sort_by_cached_key(|entry| fs::metadata(lock_path(entry)).and_then(|it| it.modified()).ok());
    let sizes: Vec<u64> = entries.iter().map(|entry| size(entry)).collect();
    let mut total: u64 = sizes.iter().sum();
    let pins = Pins::open(root)?;
    for (entry, size) in entries.iter().zip(sizes) {
        if total <= limit && !is_older(&lock_path(entry), KEPT_UNUSED) {
            break;
        }
        if evict(&pins, entry).is_ok() {
            total -= size;
        }
    }
    Ok(())
}

/// Removes an entry and its lock file, or gives `WouldBlock` if it is in use.
fn evict(pins: &Pins, entry: &Path) -> io::Result<()> {
    pins.while_unused(entry, || {
        let _held = lock(entry, |file| Ok(file.try_lock()?))?;
        remove(entry).and_then(|()| fs::remove_file(lock_path(entry)))
    })
}

/// Every entry that has a lock file. That of a failed build has nothing else.
fn entries(root: &Path) -> Vec<PathBuf> {
    let children = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path());
    let is_key = |name: &str| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    children(root)
        .flat_map(|kind| children(&kind))
        .filter(|path| path.file_name().and_then(|name| name.to_str()?.strip_suffix(".lock")).is_some_and(is_key))
        .map(|path| path.with_extension(""))
        .collect()
}

fn size(entry: &Path) -> u64 {
    files(entry).unwrap_or_default().iter().filter_map(|file| file.metadata().ok()).map(|it| it.len()).sum()
}
