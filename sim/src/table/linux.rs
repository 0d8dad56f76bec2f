//! Linux's system calls, by the numbers and the registers that the table gives, on the [services](crate::services).

use std::io::Write;
use std::ops::Range;

use tram_isa::System;
use tram_osal::Access;
use tram_support::Diagnostic;

use super::mappings::{PAGE, Permissions};
use super::{MARKS, MEMORY};
use crate::services::{Change, Errno, OpenFlags, Refusal, Services};
use crate::{Cause, Simulator};

const NO_MEMORY: Errno = Errno(12);
const BAD_ADDRESS: Errno = Errno(14);
const NO_DEVICE: Errno = Errno(19);
const NOT_A_TERMINAL: Errno = Errno(25);

/// The errors whose numbers differ between instruction sets, with their generic ones.
const ERRORS: [(&str, i32); 5] =
    [("ENAMETOOLONG", 36), ("ENOSYS", 38), ("ENOTEMPTY", 39), ("ELOOP", 40), ("EOVERFLOW", 75)];

/// Likewise the flags of `open`.
const OPEN_FLAGS: [(&str, u64); 4] = [
    ("O_CREAT", OpenFlags::CREATE),
    ("O_EXCL", OpenFlags::EXCLUSIVE),
    ("O_TRUNC", OpenFlags::TRUNCATE),
    ("O_APPEND", OpenFlags::APPEND),
];

const AT_FDCWD: u32 = -100i32 as u32;
const AT_REMOVEDIR: u32 = 0x200;

/// The most buffers of one `readv` or `writev`.
const MOST_BUFFERS: u32 = 1024;

type Outcome<T = u32> = Result<T, Refusal>;

impl Simulator {
    fn system(&self) -> &System {
        self.table().isa.system.as_ref().expect("without it, a system call is decoded as a refusal")
    }

    fn constant(&self, name: &str, generic: u32) -> u32 {
        self.system().constants.get(name).copied().unwrap_or(generic)
    }

    fn services(&mut self) -> Outcome<&mut Services> {
        Ok(self.core.host.services.as_mut().ok_or(Errno::NO_SERVICE)?)
    }

    fn word_at(&self, address: u32) -> Outcome {
        Ok(self.table().isa.number_in(self.bytes_at(address, 4)?) as u32)
    }

    fn bytes_at(&self, address: u32, size: u32) -> Outcome<&[u8]> {
        Ok(self.core.memories[MEMORY].bytes_at(address.into(), size.into()).map_err(|_| BAD_ADDRESS)?)
    }

    fn path_at(&self, folder: u32, address: u32) -> Outcome<Vec<u8>> {
        let path = self.core.memories[MEMORY].path_at(address.into()).map_err(|_| BAD_ADDRESS)?;
        let path = path.ok_or(Errno::NAME_TOO_LONG)?;
        if folder == AT_FDCWD || path.starts_with(b"/") { Ok(path.to_vec()) } else { Err(Errno::NO_SERVICE.into()) }
    }

    fn check_writable(&self, address: u32, size: u32) -> Outcome<Range<u32>> {
        self.bytes_at(address, size)?;
        let addresses = address..address + size;
        if self.core.state.process.mappings.may_write(addresses.clone()) {
            Ok(addresses)
        } else {
            Err(BAD_ADDRESS.into())
        }
    }

    fn put(&mut self, address: u32, bytes: &[u8]) -> Outcome {
        let addresses = self.check_writable(address, bytes.len() as u32)?;
        self.core.memories[MEMORY].set_bytes(address.into(), bytes)?;
        self.note_written(addresses).map(|()| 0).map_err(Refusal::Fault)
    }

    /// Writes numbers, each with its size.
    fn put_numbers(&mut self, address: u32, numbers: &[(u64, u32)]) -> Outcome {
        let bytes: Vec<_> =
            numbers.iter().flat_map(|&(number, size)| self.table().isa.bytes_of(number, size)).collect();
        self.put(address, &bytes)
    }

    /// Lays out the stack as a process finds it: the count of its arguments, their addresses, an empty environment, and
    /// a few auxiliary values.
    pub(crate) fn place_arguments(&mut self) -> Result<(), Diagnostic> {
        const AT_PAGESZ: u32 = 6;
        const AT_RANDOM: u32 = 25;
        let Some(table) = &self.table else { return Ok(()) };
        let given = self.core.host.services.iter().flat_map(|services| &services.arguments).map(Vec::as_slice);
        let (mut texts, mut offsets) = (b"sixteen of these".to_vec(), Vec::new());
        for argument in std::iter::once(table.name.as_bytes()).chain(given) {
            offsets.push(texts.len() as u32);
            texts.extend(argument.iter().chain(&[0]));
        }
        let (stack, pointer) = (table.plan.stack.clone(), table.isa.calls.as_ref().map(|calls| calls.stack));
        let too_long = || Diagnostic::error("arguments", "the arguments take more than a quarter of the stack");
        if texts.len() + 4 * offsets.len() > stack.len() / 4 {
            return Err(too_long().with_remedy("pass long ones in a file"));
        }
        let start = stack.end - texts.len() as u32;
        let words = [offsets.len() as u32].into_iter().chain(offsets.iter().map(|offset| start + offset));
        let words: Vec<_> =
            words.chain([0, 0, AT_PAGESZ, PAGE, AT_RANDOM, start, 0, 0]).map(|word| (word.into(), 4)).collect();
        let top = (start - 4 * words.len() as u32) / 64 * 64;
        self.put(start, &texts).and_then(|_| self.put_numbers(top, &words)).map_err(|_| too_long())?;
        pointer.inspect(|&pointer| self.set_register(pointer, top));
        Ok(())
    }

    /// Serves the call that the last instruction has made.
    pub(crate) fn system_call(&mut self, output: &mut (impl Write + ?Sized)) -> Result<(), Cause> {
        let system = self.system();
        let (number, result, flag) = (self.register(system.number), system.result, system.error);
        let name = system
            .calls
            .iter()
            .find(|(_, known)| **known == number)
            .map(|(name, _)| name.trim_start_matches('_').to_owned());
        let on_stack = |index: usize| {
            let calls = self.table().isa.calls.as_ref()?;
            let offset = calls.argument_area + 4 * (index - system.arguments.len()) as u32;
            self.word_at(self.register(calls.stack).wrapping_add(offset)).ok()
        };
        let argument = |index| system.arguments.get(index).map(|&it| self.register(it)).or_else(|| on_stack(index));
        let arguments = std::array::from_fn(|index| argument(index).unwrap_or(0));
        if matches!(name.as_deref(), Some("exit" | "exit_group")) {
            self.core.state.finished = true;
            return Ok(());
        }
        let (value, has_failed) = match self.serve(&name.unwrap_or_default(), arguments, output) {
            Ok(value) => (value, false),
            Err(Refusal::Fault(cause)) => return Err(cause),
            Err(Refusal::Error(Errno(generic))) => {
                let name = ERRORS.iter().find(|(_, number)| *number == generic).map_or("", |(name, _)| name);
                let number = self.constant(name, generic as u32);
                (if flag.is_some() { number } else { number.wrapping_neg() }, true)
            }
        };
        self.set_register(result, value);
        flag.inspect(|&flag| self.set_register(flag, has_failed.into()));
        Ok(())
    }

    fn serve(&mut self, name: &str, [a, b, c, d, e]: [u32; 5], output: &mut (impl Write + ?Sized)) -> Outcome {
        let descriptor = i64::from(a as i32);
        match name {
            "read" => self.read(descriptor, b, c, output),
            "write" => self.write(descriptor, b, c),
            "readv" => self.each_buffer(b, c, |this, address, size| this.read(descriptor, address, size, output)),
            "writev" => self.each_buffer(b, c, |this, address, size| this.write(descriptor, address, size)),
            "open" => self.open(AT_FDCWD, a, b),
            "openat" => self.open(a, b, c),
            "close" => Ok(self.services()?.close(descriptor)? as u32),
            "lseek" => Ok(self.services()?.seek(descriptor, (b as i32).into(), c.into(), i32::MAX as u64)? as u32),
            "llseek" => {
                let offset = (u64::from(b) << 32 | u64::from(c)) as i64;
                let offset = self.services()?.seek(descriptor, offset, e.into(), i64::MAX as u64)?;
                self.put_numbers(d, &[(offset, 8)])
            }
            "unlink" => self.change(AT_FDCWD, a, Change::Unlink),
            "rmdir" => self.change(AT_FDCWD, a, Change::RemoveFolder),
            "unlinkat" => self.change(a, b, if c & AT_REMOVEDIR == 0 { Change::Unlink } else { Change::RemoveFolder }),
            "mkdir" => self.change(AT_FDCWD, a, Change::MakeFolder),
            "mkdirat" => self.change(a, b, Change::MakeFolder),
            "rename" => self.change(AT_FDCWD, a, Change::RenameTo(&self.path_at(AT_FDCWD, b)?)),
            "renameat2" if e != 0 => Err(Errno::INVALID.into()),
            "renameat" | "renameat2" => self.change(a, b, Change::RenameTo(&self.path_at(c, d)?)),
            "statx" => self.status(a, b, e),
            "ioctl" => self.services()?.status(descriptor).and(Err(NOT_A_TERMINAL)).map_err(Refusal::Error),
            "clock_gettime64" => self.time(a, b, 8, 1),
            "clock_gettime" => self.time(a, b, 4, 1),
            "gettimeofday" => self.time(0, a, 4, 1000),
            "brk" => self.move_heap_end(a),
            "mmap" | "mmap2" => self.map(a, b, c, d),
            "munmap" => self.pages(a, b).and_then(|pages| self.unmap(pages)),
            "mprotect" => self.pages(a, b).and_then(|pages| self.protect(pages, c)),
            // Code that is overwritten is dropped at once.
            "cacheflush" => Ok(0),
            "getpid" | "gettid" | "set_tid_address" => Ok(1),
            _ => Err(Errno::NO_SERVICE.into()),
        }
    }

    fn read(&mut self, descriptor: i64, address: u32, size: u32, output: &mut (impl Write + ?Sized)) -> Outcome {
        self.check_writable(address, size)?;
        if descriptor == 0 {
            // A prompt must be out before the program waits for its answer.
            self.core.host.flush(output)?;
        }
        let bytes = self.services()?.read(descriptor, size.into(), false)?;
        self.put(address, &bytes).map(|_| bytes.len() as u32)
    }

    fn write(&mut self, descriptor: i64, address: u32, size: u32) -> Outcome {
        let (bytes, cycle) = (self.bytes_at(address, size)?.to_vec(), self.cycles() - 1);
        match descriptor {
            1 | 2 => self.core.host.print(cycle, &bytes, descriptor == 2),
            _ => _ = self.services()?.write(descriptor, &bytes)?,
        }
        Ok(size)
    }

    /// Transfers the buffers of a list, up to the first that is not done in full.
    fn each_buffer(
        &mut self,
        list: u32,
        count: u32,
        mut transfer: impl FnMut(&mut Self, u32, u32) -> Outcome,
    ) -> Outcome {
        let mut total = 0u32;
        for entry in (0..Some(count).filter(|&count| count <= MOST_BUFFERS).ok_or(Errno::INVALID)?)
            .map(|it| list.wrapping_add(8 * it))
        {
            let (address, size) = (self.word_at(entry)?, self.word_at(entry.wrapping_add(4))?);
            let done = match transfer(self, address, size) {
                Err(Refusal::Error(_)) if total > 0 => break,
                outcome => outcome?,
            };
            total = total.saturating_add(done);
            if done < size {
                break;
            }
        }
        Ok(total)
    }

    fn open(&mut self, folder: u32, path: u32, flags: u32) -> Outcome {
        let set = OPEN_FLAGS.iter().filter(|&&(name, generic)| flags & self.constant(name, generic as u32) != 0);
        let flags = OpenFlags(set.fold(u64::from(flags & 3), |all, (_, generic)| all | generic));
        let path = self.path_at(folder, path)?;
        Ok(self.services()?.open(&path, flags)? as u32)
    }

    fn change(&mut self, folder: u32, path: u32, change: Change) -> Outcome {
        let path = self.path_at(folder, path)?;
        Ok(self.services()?.change(&path, change)? as u32)
    }

    /// Fills a `struct statx` with the type and the size. An empty path stands for the descriptor itself.
    fn status(&mut self, descriptor: u32, path: u32, buffer: u32) -> Outcome {
        const TYPE_MODE_LINKS_AND_SIZE: u64 = 0x207;
        let (kind, size) = if self.bytes_at(path, 1)? == [0] {
            self.services()?.status((descriptor as i32).into())?
        } else {
            let opened = self.open(descriptor, path, 0)?.into();
            let status = self.services()?.status(opened);
            self.services()?.close(opened).and(status)?
        };
        self.put(buffer, &[0; 256])?;
        let fields = [
            (TYPE_MODE_LINKS_AND_SIZE, 4),
            (PAGE.into(), 4),
            (0, 8),
            (1, 4),
            (0, 8),
            (kind | 0o644, 2),
            (0, 2),
            (0, 8),
        ];
        self.put_numbers(buffer, &[&fields[..], &[(size, 8)]].concat())
    }

    /// Writes seconds and their parts, in fields of `size` bytes and in units of so many nanoseconds.
    fn time(&mut self, clock: u32, address: u32, size: u32, unit: u32) -> Outcome {
        let cycle = self.cycles();
        let time =
            self.services()?.time(cycle, clock == 0).map_err(|error| Refusal::Fault(Cause::Host(error.message)))?;
        let time = time.ok_or(Errno::NO_SERVICE)?;
        self.put_numbers(address, &[(time.as_secs(), size), ((time.subsec_nanos() / unit).into(), size)])
    }

    fn move_heap_end(&mut self, wanted: u32) -> Outcome {
        let (heap, end) = (self.table().plan.heap.clone(), self.core.state.process.heap_end);
        let is_free = self.core.state.process.mappings.is_free(end.next_multiple_of(PAGE)..wanted);
        if !(heap.start..=heap.end).contains(&wanted) || !is_free {
            return Ok(end);
        }
        self.core.state.process.heap_end = wanted;
        self.unmap(wanted.next_multiple_of(PAGE)..end.next_multiple_of(PAGE).max(wanted.next_multiple_of(PAGE)))
            .map(|_| wanted)
    }

    /// Whole pages of the program's memory.
    fn pages(&self, address: u32, size: u32) -> Outcome<Range<u32>> {
        let size =
            size.checked_next_multiple_of(PAGE).filter(|_| address.is_multiple_of(PAGE)).ok_or(Errno::INVALID)?;
        self.bytes_at(address, size).map(|_| address..address + size).map_err(|_| NO_MEMORY.into())
    }

    fn map(&mut self, address: u32, size: u32, protection: u32, flags: u32) -> Outcome {
        const MAP_FIXED: u32 = 0x10;
        let whole = size.checked_next_multiple_of(PAGE).filter(|&size| size > 0).ok_or(Errno::INVALID)?;
        if flags & self.constant("MAP_ANONYMOUS", 0x20) == 0 {
            return Err(NO_DEVICE.into());
        }
        let (process, mapped) = (&self.core.state.process, &self.table().plan.mapped);
        let lowest = process.heap_end.next_multiple_of(PAGE);
        let room_from = |start| process.mappings.find_room(start..mapped.end, whole);
        let free = || room_from(mapped.start.max(lowest)).or_else(|| room_from(lowest));
        let pages = self.pages(if flags & MAP_FIXED == 0 { free().ok_or(NO_MEMORY)? } else { address }, whole)?;
        if flags & MAP_FIXED != 0 {
            self.unmap(pages.clone())?;
        }
        self.protect(pages.clone(), protection).map(|_| pages.start)
    }

    /// Leaves zeros, for whoever maps the pages next.
    fn unmap(&mut self, pages: Range<u32>) -> Outcome {
        let (memory, limb) = (&mut self.core.memories[MEMORY], Access { maus: 8, ..super::ENTRY });
        for address in pages.clone().step_by(8).map(u64::from) {
            // Reading an untouched page takes none of the host's memory.
            if memory.load(address, limb).is_ok_and(|value| value != 0) {
                memory.write(address, limb, 0);
            }
        }
        self.core.state.process.mappings.set(pages.clone(), None);
        self.note_written(pages).map(|()| 0).map_err(Refusal::Fault)
    }

    fn protect(&mut self, pages: Range<u32>, protection: u32) -> Outcome {
        let permissions = Permissions { may_write: protection & 2 != 0, may_run: protection & 4 != 0 };
        if !permissions.may_write && protection != 0 && !pages.is_empty() {
            self.core.memories[MARKS].mark(pages.clone());
        }
        self.core.state.process.mappings.set(pages, Some(permissions));
        Ok(0)
    }
}
