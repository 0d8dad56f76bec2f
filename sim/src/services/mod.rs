//! A program's surroundings: its arguments, its three streams, its files and its clocks.
//!
//! These are the services alone. How a program asks for one is the business of [`request`], or of an instruction set.
//! They follow Linux's generic system calls, in their flags and their error numbers.
//!
//! The descriptors and their offsets are part of a snapshot. All that touches the host is done once and then
//! [replayed](Replay), so going back in the debugger neither repeats a change to a file nor sees a later one.

mod folders;
mod footprint;
pub(crate) mod request;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tram_support::Diagnostic;

use crate::host::clock_megahertz;
use crate::replay::Replay;
use crate::{Cause, Simulator};
use folders::Folders;

/// The calendar starts at the turn of the year 2000 in every run, so that runs repeat.
const CALENDAR_START: Duration = Duration::from_secs(946_684_800);

/// The descriptor of the first file. Those below it are the standard streams, which stay open.
const FIRST_FILE: usize = 3;

const MOST_FILES: usize = 256;

/// What a simulated program has around it. By default there are no arguments, no input and no files.
#[derive(Default)]
pub struct Surroundings {
    /// What `main` gets after the program's name.
    pub arguments: Vec<Vec<u8>>,
    /// Standard input, which is read only as the program asks for it.
    pub input: Option<Box<dyn Read + Send>>,
    /// Where standard error goes. Without this, it goes with standard output.
    pub errors: Option<Box<dyn Write + Send>>,
    /// The folders under which the program may open files.
    pub folders: Vec<PathBuf>,
    /// Leaves the folders as they are: the program's changes go to copies, which only it sees.
    pub is_rehearsal: bool,
    /// Makes the clocks unavailable, so that what a program prints does not depend on its machine's speed.
    pub hides_clocks: bool,
}

/// Why a request or a system call has no result.
pub(crate) enum Refusal {
    /// The program is told.
    Error(Errno),
    /// The run stops.
    Fault(Cause),
}

impl From<Errno> for Refusal {
    fn from(errno: Errno) -> Self {
        Self::Error(errno)
    }
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self::Fault(cause)
    }
}

/// One of Linux's generic error numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Errno(pub i32);

impl Errno {
    pub const NO_ENTRY: Self = Self(2);
    pub const IO: Self = Self(5);
    pub const BAD_DESCRIPTOR: Self = Self(9);
    pub const ACCESS: Self = Self(13);
    pub const INVALID: Self = Self(22);
    pub const TOO_MANY_FILES: Self = Self(24);
    pub const NOT_SEEKABLE: Self = Self(29);
    pub const NAME_TOO_LONG: Self = Self(36);
    pub const NO_SERVICE: Self = Self(38);
    pub const OVERFLOW: Self = Self(75);
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        error.raw_os_error().map(Self).unwrap_or(match error.kind() {
            io::ErrorKind::PermissionDenied => Self::ACCESS,
            io::ErrorKind::InvalidInput => Self::INVALID,
            _ => Self::IO,
        })
    }
}

/// The flags of `open`.
#[derive(Clone, Copy)]
pub(crate) struct OpenFlags(pub u64);

impl OpenFlags {
    pub const CREATE: u64 = 0o100;
    pub const EXCLUSIVE: u64 = 0o200;
    pub const TRUNCATE: u64 = 0o1000;
    pub const APPEND: u64 = 0o2000;

    fn reads(self) -> bool {
        self.0 & 3 != 1
    }

    fn writes(self) -> bool {
        self.0 & 3 != 0
    }

    fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }
}

/// What can be done to a name.
#[derive(Clone, Copy)]
pub(crate) enum Change<'a> {
    Unlink,
    RenameTo(&'a [u8]),
    MakeFolder,
    RemoveFolder,
}

#[derive(Default)]
pub(crate) struct Services {
    pub arguments: Vec<Vec<u8>>,
    input: Option<BufReader<Box<dyn Read + Send>>>,
    /// Input that was read in a future that has been given up.
    unread: VecDeque<u8>,
    folders: Folders,
    /// The timers' frequency, once it is needed.
    megahertz: Option<u64>,
    hides_clocks: bool,
    files: Vec<Option<OpenFile>>,
    /// The last files to be opened, for their replayed openings to find.
    recent: VecDeque<Arc<File>>,
    replay: Replay<Result<Answer, Errno>>,
}

#[derive(Clone)]
struct OpenFile {
    /// None if its opening is a replay and it is long closed. Then all that is done with it is a replay too.
    file: Option<Arc<File>>,
    flags: OpenFlags,
    offset: u64,
}

/// What the host has said.
#[derive(Clone, Default)]
struct Answer {
    number: u64,
    bytes: Vec<u8>,
    is_input: bool,
    is_folder: bool,
    file: Weak<File>,
}

#[derive(Clone)]
pub(crate) struct ServicesSnapshot {
    files: Vec<Option<OpenFile>>,
    position: usize,
}

impl Simulator {
    /// Gives the program its surroundings. This comes before the first cycle.
    pub fn surround(&mut self, surroundings: Surroundings) -> Result<(), Diagnostic> {
        let Surroundings { arguments, input, errors, folders, is_rehearsal, hides_clocks } = surroundings;
        let (input, folders) = (input.map(BufReader::new), Folders::open(&folders, is_rehearsal)?);
        self.core.host.services = Some(Services { arguments, input, folders, hides_clocks, ..Services::default() });
        self.core.host.errors = errors;
        self.place_arguments()
    }

    /// Changes only that of the surroundings: the clocks [become unavailable](Surroundings::hides_clocks).
    pub fn hide_clocks(&mut self) {
        self.core.host.services.iter_mut().for_each(|services| services.hides_clocks = true);
    }

    /// Takes all surroundings away, so that the program runs as it does on hardware.
    pub fn isolate(&mut self) {
        (self.core.host.services, self.core.host.errors) = (None, None);
    }

    /// The first name that the program was refused because it lies under none of its folders.
    pub fn refused_path(&self) -> Option<&std::path::Path> {
        self.core.host.services.as_ref()?.folders.refused()
    }

    /// The first few hundred files of its folders that the program has read, but for those that it has changed.
    pub fn files_read(&self) -> Vec<PathBuf> {
        self.core.host.services.iter().flat_map(|services| services.folders.footprint.borrow().inputs()).collect()
    }

    /// The files and folders that it has set out to write, make, move or remove. The paths are absolute, without links.
    pub fn paths_changed(&self) -> Vec<PathBuf> {
        self.core.host.services.iter().flat_map(|services| services.folders.footprint.borrow().changed()).collect()
    }

    /// The files that a [rehearsal](Surroundings::is_rehearsal) would have written, each with the copy that it has.
    pub fn files_rehearsed(&self) -> Vec<(PathBuf, PathBuf)> {
        self.core.host.services.iter().flat_map(|services| services.folders.footprint.borrow().outputs()).collect()
    }
}

impl OpenFile {
    fn file(&self) -> Result<&File, Errno> {
        self.file.as_deref().ok_or(Errno::IO)
    }

    fn size(&self) -> Result<u64, Errno> {
        Ok(self.file()?.metadata()?.len())
    }
}

fn find(files: &mut [Option<OpenFile>], descriptor: i64) -> Result<&mut OpenFile, Errno> {
    let index = usize::try_from(descriptor).ok().and_then(|it| it.checked_sub(FIRST_FILE));
    index.and_then(|index| files.get_mut(index)?.as_mut()).ok_or(Errno::BAD_DESCRIPTOR)
}

fn is_standard(descriptor: i64) -> bool {
    (0..FIRST_FILE as i64).contains(&descriptor)
}

impl Services {
    /// Gives at most `size` bytes. With `is_line`, standard input gives exactly the rest of a line if that fits, and
    /// otherwise what has arrived.
    pub fn read(&mut self, descriptor: i64, size: u64, is_line: bool) -> Result<Vec<u8>, Errno> {
        let Self { input, unread, files, replay, .. } = self;
        let mut bytes = if descriptor == 0 {
            let read = || {
                let (mut bytes, mut nothing) = (Vec::new(), io::empty());
                let fresh = input.as_mut().map_or(&mut nothing as &mut dyn BufRead, |input| input);
                let mut source = unread.chain(fresh).take(size);
                if is_line {
                    source.read_until(b'\n', &mut bytes)?;
                } else {
                    bytes.extend(source.fill_buf()?);
                    source.consume(bytes.len());
                }
                Ok(Answer { bytes, is_input: true, ..Answer::default() })
            };
            replay.once(read)?.bytes
        } else {
            let open = find(files, descriptor).ok().filter(|it| it.flags.reads()).ok_or(Errno::BAD_DESCRIPTOR)?;
            let read = || {
                // One more byte is asked for, so that a folder fails whatever size it claims.
                let mut bytes = vec![0; size.min(open.size()?.saturating_sub(open.offset) + 1) as usize];
                let count = open.file()?.read_at(&mut bytes, open.offset)?;
                bytes.truncate(count);
                Ok(Answer { bytes, ..Answer::default() })
            };
            let bytes = replay.once(read)?.bytes;
            open.offset += bytes.len() as u64;
            bytes
        };
        bytes.truncate(size as usize);
        Ok(bytes)
    }

    /// For files only: the host has standard output and standard error.
    pub fn write(&mut self, descriptor: i64, bytes: &[u8]) -> Result<u64, Errno> {
        let open =
            find(&mut self.files, descriptor).ok().filter(|it| it.flags.writes()).ok_or(Errno::BAD_DESCRIPTOR)?;
        let write = || {
            let start = if open.flags.has(OpenFlags::APPEND) { open.size()? } else { open.offset };
            open.file()?.write_all_at(bytes, start)?;
            Ok(Answer { number: start + bytes.len() as u64, ..Answer::default() })
        };
        open.offset = self.replay.once(write)?.number;
        Ok(bytes.len() as u64)
    }

    /// Gives the lowest free descriptor.
    pub fn open(&mut self, path: &[u8], flags: OpenFlags) -> Result<u64, Errno> {
        let Self { folders, files, recent, replay, .. } = self;
        let index = files.iter().position(Option::is_none).unwrap_or(files.len());
        if index == MOST_FILES {
            return Err(Errno::TOO_MANY_FILES);
        }
        let (mut opened, is_kept) = (None, replay.is_kept());
        let open = || {
            let file = opened.insert(Arc::new(folders.open_file(path, flags)?));
            recent.extend(is_kept.then(|| Arc::clone(file)));
            recent.drain(..recent.len().saturating_sub(MOST_FILES));
            Ok(Answer { file: Arc::downgrade(file), ..Answer::default() })
        };
        let file = replay.once(open)?.file.upgrade();
        files.resize_with(files.len().max(index + 1), || None);
        files[index] = Some(OpenFile { file, flags, offset: 0 });
        Ok((index + FIRST_FILE) as u64)
    }

    pub fn close(&mut self, descriptor: i64) -> Result<u64, Errno> {
        if !is_standard(descriptor) {
            find(&mut self.files, descriptor)?;
            self.files[descriptor as usize - FIRST_FILE] = None;
        }
        Ok(0)
    }

    /// `origin` is 0, 1 or 2, for the start, the present offset or the end. The new offset is at most `highest`.
    pub fn seek(&mut self, descriptor: i64, offset: i64, origin: u64, highest: u64) -> Result<u64, Errno> {
        if is_standard(descriptor) {
            return Err(Errno::NOT_SEEKABLE);
        }
        let base = match origin {
            0 => 0,
            1 => find(&mut self.files, descriptor)?.offset,
            2 => self.status(descriptor)?.1,
            _ => return Err(Errno::INVALID),
        };
        let open = find(&mut self.files, descriptor)?;
        let offset = base.checked_add_signed(offset).ok_or(Errno::INVALID)?;
        open.offset = Some(offset).filter(|&offset| offset <= highest).ok_or(Errno::OVERFLOW)?;
        Ok(offset)
    }

    /// The type, as in `S_IFMT`, and the size. The standard streams are pipes, whatever the host has for them.
    pub fn status(&mut self, descriptor: i64) -> Result<(u64, u64), Errno> {
        const PIPE: u64 = 0o10000;
        const FOLDER: u64 = 0o40000;
        const FILE: u64 = 0o100000;
        if is_standard(descriptor) {
            return Ok((PIPE, 0));
        }
        let open = find(&mut self.files, descriptor)?;
        let Answer { number, is_folder, .. } = self.replay.once(|| {
            let metadata = open.file()?.metadata()?;
            Ok(Answer { number: metadata.len(), is_folder: metadata.is_dir(), ..Answer::default() })
        })?;
        Ok((if is_folder { FOLDER } else { FILE }, number))
    }

    pub fn change(&mut self, path: &[u8], change: Change) -> Result<u64, Errno> {
        self.replay.once(|| self.folders.change(path, change).map(|()| Answer::default())).map(|_| 0)
    }

    /// The simulated time at a cycle, since the start or else since 1970. None if the clocks are hidden.
    pub fn time(&mut self, cycle: u64, is_calendar: bool) -> Result<Option<Duration>, Diagnostic> {
        let megahertz = *self.megahertz.insert(self.megahertz.map_or_else(clock_megahertz, Ok)?);
        let start = if is_calendar { CALENDAR_START } else { Duration::ZERO };
        Ok((!self.hides_clocks).then(|| start + Duration::from_micros(cycle / megahertz)))
    }

    pub fn save(&self) -> ServicesSnapshot {
        ServicesSnapshot { files: self.files.clone(), position: self.replay.position() }
    }

    pub fn restore(&mut self, snapshot: &ServicesSnapshot) {
        self.files.clone_from(&snapshot.files);
        self.replay.rewind(snapshot.position);
    }

    /// Input will be read again. Files stay as that future has left them.
    pub fn forget_future(&mut self) {
        let input = self.replay.take_future().into_iter().flatten().filter(|answer| answer.is_input);
        self.unread = input.flat_map(|answer| answer.bytes).chain(self.unread.drain(..)).collect();
    }
}
