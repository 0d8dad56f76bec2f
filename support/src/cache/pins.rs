//! Marks the entries that are in use, so that nobody removes them.
//!
//! Each entry stands for one byte of the cache's `.pins` file. Its users hold a shared lock on that byte, and a
//! remover an exclusive one. The locks belong to the open file, so they work between threads too, end with their
//! process, and cost one descriptor however many entries a compilation uses.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

/// A holder of pins, which are released when it is dropped.
#[derive(Debug)]
pub(super) struct Pins(File);

impl Pins {
    pub fn open(root: &Path) -> io::Result<Self> {
        let path = root.join(".pins");
        fs::create_dir_all(root)?;
        let writable = File::options().read(true).append(true).create(true).open(&path);
        // To read is enough for one who uses the cache of another.
        writable.or_else(|_| File::open(&path)).map(Self)
    }

    /// Waits only while the entry is being removed.
    pub fn pin(&self, entry: &Path) -> io::Result<()> {
        self.lock(entry, libc::F_OFD_SETLKW, libc::F_RDLCK)
    }

    /// Runs `remove` while nobody else can pin the entry. Gives `WouldBlock` if somebody has.
    pub fn while_unused(&self, entry: &Path, remove: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.lock(entry, libc::F_OFD_SETLK, libc::F_WRLCK)?;
        let removed = remove();
        self.lock(entry, libc::F_OFD_SETLK, libc::F_UNLCK).and(removed)
    }

    fn lock(&self, entry: &Path, command: libc::c_int, kind: libc::c_int) -> io::Result<()> {
        // SAFETY: the structure holds only integers.
        let mut range: libc::flock = unsafe { std::mem::zeroed() };
        range.l_type = kind as libc::c_short;
        range.l_start = (xxh3_64(entry.file_name().unwrap_or_default().as_bytes()) >> 2) as libc::off_t;
        range.l_len = 1;
        // SAFETY: the descriptor is open, and these commands only read the structure.
        match unsafe { libc::fcntl(self.0.as_raw_fd(), command, &raw const range) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
