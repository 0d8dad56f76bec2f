//! How a program for a transport-triggered machine asks for a service. The runtime's `system/services.c` is the other
//! half.
//!
//! It calls a procedure named `__tram_service_NAME`, which does nothing. The argument, which is in the register of the
//! exit status, points to words: the result, and then the operands. A result that is left alone says that there is no
//! such service, and so that is what hardware says.

use std::collections::BTreeSet;
use std::io::Write;

use tram_osal::{Access, ByteOrder, signed};
use tram_program::Program;

use super::{Change, Errno, OpenFlags, Refusal};
use crate::memory::Memory;
use crate::{Cause, Simulator};

/// What a procedure prints is standard error if its name starts so.
pub(crate) const ERROR_PROCEDURE: &str = "__tram_stderr_";

/// What `main` is told that the program is called.
const PROGRAM_NAME: &[u8] = b"main";

const LONGEST_PATH: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Arguments,
    Read,
    Write,
    Open,
    Close,
    Seek,
    Unlink,
    Rename,
    MakeFolder,
    RemoveFolder,
    Status,
    Clock,
}

/// Each request, with its name and the number of its operands.
const REQUESTS: [(Request, &str, usize); 12] = [
    (Request::Arguments, "arguments", 2),
    (Request::Read, "read", 4),
    (Request::Write, "write", 3),
    (Request::Open, "open", 2),
    (Request::Close, "close", 1),
    (Request::Seek, "seek", 3),
    (Request::Unlink, "unlink", 1),
    (Request::Rename, "rename", 2),
    (Request::MakeFolder, "mkdir", 1),
    (Request::RemoveFolder, "rmdir", 1),
    (Request::Status, "status", 2),
    (Request::Clock, "clock", 2),
];

impl Request {
    /// What entering the procedure of this name asks for. A compiler numbers its copies after a dot.
    pub fn of_procedure(name: &str) -> Option<Self> {
        let name = name.strip_prefix("__tram_service_")?.split('.').next()?;
        REQUESTS.iter().find(|it| it.1 == name).map(|it| it.0)
    }
}

/// A part of its surroundings that a program may use, and that hardware lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Dependence {
    /// `main` reads its arguments.
    Arguments,
    /// It reads standard input.
    Input,
    /// It writes without the STDOUT operation.
    Output,
    /// It opens or changes files.
    Files,
    /// It reads a clock.
    Clock,
}

impl Dependence {
    /// All that the program has code for.
    pub fn of(program: &Program) -> BTreeSet<Self> {
        let requests = program.procedures.iter().filter_map(|procedure| Request::of_procedure(&procedure.name));
        let mut all = BTreeSet::from_iter(requests.filter_map(|request| match request {
            Request::Arguments => Some(Self::Arguments),
            Request::Read => Some(Self::Input),
            Request::Write => Some(Self::Output),
            Request::Clock => Some(Self::Clock),
            Request::Close | Request::Seek | Request::Status => None,
            _ => Some(Self::Files),
        }));
        // Files take the same code to read and write.
        if all.contains(&Self::Files) {
            all.retain(|it| ![Self::Input, Self::Output].contains(it));
        }
        all
    }

    /// What the program does, and what becomes of that on hardware.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Arguments => "`main` reads its arguments, and gets none",
            Self::Input => "it reads standard input, which is empty",
            Self::Output => "it writes without the STDOUT operation, which is lost",
            Self::Files => "it uses files, and none opens",
            Self::Clock => "it reads a clock, which gives -1",
        }
    }
}

impl Memory {
    /// The MAUs must be bytes, here and below.
    pub(crate) fn bytes_at(&self, address: u64, size: u64) -> Result<&[u8], Cause> {
        if size == 0 {
            return Ok(&[]);
        }
        self.check_range(address, size)?;
        Ok(&self.bytes[self.offset(address)..][..size as usize])
    }

    pub(crate) fn set_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<(), Cause> {
        self.bytes_at(address, bytes.len() as u64)?;
        (address..).zip(bytes).for_each(|(address, &byte)| self.set_mau(address, byte.into()));
        Ok(())
    }

    /// The text up to a zero; none if it is too long for a path.
    pub(crate) fn path_at(&self, address: u64) -> Result<Option<&[u8]>, Cause> {
        for length in 0..LONGEST_PATH {
            if self.bytes_at(address.saturating_add(length), 1)? == [0] {
                return self.bytes_at(address, length).map(Some);
            }
        }
        Ok(None)
    }

    fn set_words(&mut self, address: u64, word: Access, words: &[u64]) -> Result<(), Cause> {
        self.check_range(address, words.len() as u64 * u64::from(word.maus))?;
        (address..).step_by(word.maus as usize).zip(words).for_each(|(address, &it)| self.write(address, word, it));
        Ok(())
    }
}

impl Simulator {
    /// Serves the request that lies at the address, and puts the result there.
    pub(crate) fn serve_request(
        &mut self,
        request: Request,
        address: u64,
        output: &mut (impl Write + ?Sized),
    ) -> Result<(), Cause> {
        let space = self.machine.data_space(0).filter(|&space| self.machine.spaces[space].width == 8);
        let Some(space) = space.filter(|_| self.core.host.services.is_some()) else { return Ok(()) };
        let order = if self.machine.little_endian { ByteOrder::Little } else { ByteOrder::Big };
        let word = Access { maus: self.machine.word_width() / 8, alignment: 1, order };
        let (memory, size) = (&mut self.core.memories[space], u64::from(word.maus));
        let (mut operands, count) = ([0; 4], REQUESTS[request as usize].2);
        memory.check_range(address, (1 + count as u64) * size)?;
        for (place, operand) in (1..).zip(&mut operands[..count]) {
            *operand = memory.load(address + place * size, word)?;
        }
        let result = match serve(request, operands, word, memory, &mut self.core.host, self.core.state.cycle, output) {
            Ok(result) => result,
            Err(Refusal::Error(Errno(number))) => -i64::from(number) as u64,
            Err(Refusal::Fault(cause)) => return Err(cause),
        };
        memory.set_words(address, word, &[result])
    }
}

/// `cycle` is the number of cycles that have run.
fn serve(
    request: Request,
    [a, b, c, d]: [u64; 4],
    word: Access,
    memory: &mut Memory,
    host: &mut crate::host::Host,
    cycle: u64,
    output: &mut (impl Write + ?Sized),
) -> Result<u64, Refusal> {
    let (bits, descriptor) = (8 * word.maus, signed(a, 8 * word.maus));
    let highest = u64::MAX >> (65 - bits);
    let path = |address| Ok::<_, Refusal>(memory.path_at(address)?.ok_or(Errno::NAME_TOO_LONG)?.to_vec());
    match (request, descriptor) {
        // A prompt must be out before the program waits for its answer.
        (Request::Read, 0) => host.flush(output)?,
        (Request::Write, 1 | 2) => {
            host.print(cycle - 1, memory.bytes_at(b, c)?, descriptor == 2);
            return Ok(c);
        }
        _ => {}
    }
    let services = host.services.as_mut().ok_or(Errno::NO_SERVICE)?;
    Ok(match request {
        // The program's own default takes the same cycles as on hardware.
        Request::Arguments if services.arguments.is_empty() => return Err(Errno::NO_SERVICE.into()),
        Request::Arguments => place_arguments(&services.arguments, memory, word, a, b)?,
        Request::Read => {
            memory.bytes_at(b, c)?;
            let bytes = services.read(descriptor, c, d != 0)?;
            memory.set_bytes(b, &bytes)?;
            bytes.len() as u64
        }
        Request::Write => services.write(descriptor, memory.bytes_at(b, c)?)?,
        Request::Open => services.open(&path(a)?, OpenFlags(b))?,
        Request::Close => services.close(descriptor)?,
        Request::Seek => services.seek(descriptor, signed(b, bits), c, highest)?,
        Request::Unlink => services.change(&path(a)?, Change::Unlink)?,
        Request::Rename => services.change(&path(a)?, Change::RenameTo(&path(b)?))?,
        Request::MakeFolder => services.change(&path(a)?, Change::MakeFolder)?,
        Request::RemoveFolder => services.change(&path(a)?, Change::RemoveFolder)?,
        Request::Status => {
            let (kind, size) = services.status(descriptor)?;
            memory.set_words(b, word, &[kind, Some(size).filter(|&size| size <= highest).ok_or(Errno::OVERFLOW)?])?;
            0
        }
        Request::Clock => {
            let time = services.time(cycle, a == 0).map_err(|error| Cause::Host(error.message))?;
            let time = time.ok_or(Errno::NO_SERVICE)?;
            memory.set_words(b, word, &[time.as_secs(), time.subsec_micros().into()])?;
            0
        }
    })
}

/// Fills a buffer with `argv` and then its texts.
fn place_arguments(given: &[Vec<u8>], memory: &mut Memory, word: Access, start: u64, room: u64) -> Result<u64, Cause> {
    memory.check_range(start, room)?;
    let table = (given.len() as u64 + 2) * u64::from(word.maus);
    let (mut pointers, mut texts) = (Vec::new(), Vec::new());
    for argument in std::iter::once(PROGRAM_NAME).chain(given.iter().map(Vec::as_slice)) {
        pointers.push(start + table + texts.len() as u64);
        texts.extend(argument.iter().chain(&[0]));
    }
    pointers.push(0);
    let size = table + texts.len() as u64;
    if size > room {
        return Err(Cause::Host(format!(
            "the arguments take {size} bytes with their pointers, and the program has room for {room}; \
             pass long ones in a file"
        )));
    }
    memory.set_words(start, word, &pointers)?;
    memory.set_bytes(start + table, &texts)?;
    Ok(0)
}
