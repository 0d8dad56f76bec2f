//! The other end of a board's serial line: it uploads a program, and follows it to its end.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use serialport::{ClearBuffer, SerialPort};
use tram_support::Diagnostic;

use super::protocol::{Answer, Command, Decoder, FRAME_BITS, MOST_READ, Received, SHORTEST_BIT};
use crate::HostImage;
use crate::parts::system::registers::{DONE, RUNNING, Register};

/// How long one read or write of the port waits, and so how often a running program's status is asked for.
const TICK: Duration = Duration::from_millis(20);

/// A greeting is lost if the board is busy, so it is repeated this often.
const GREETING_INTERVAL: Duration = Duration::from_millis(250);

/// How a program has ended on a board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ending {
    /// Its exit status.
    pub exit_code: i32,
    /// The cycles that the system has counted.
    pub cycles: u64,
}

/// An open serial port, with a board that has answered.
pub struct Link {
    port: Box<dyn SerialPort>,
    name: String,
    baud: u32,
    patience: Duration,
    decoder: Decoder,
    /// What has arrived and is not yet looked at.
    received: VecDeque<Received>,
    output: Vec<u8>,
    /// Since when the program has been neither running nor done.
    stopped: Option<Instant>,
}

impl Link {
    /// Greets the board, which leaves a running program alone. `patience` is how long any answer may be overdue.
    pub fn open(name: &str, baud: u32, patience: Duration) -> Result<Self, Diagnostic> {
        let port = serialport::new(name, baud).timeout(TICK).open().map_err(|error| {
            Diagnostic::error("board-port", format!("cannot open {name} as a serial port: {error}")).with_remedy(
                "name the board's port, such as /dev/ttyUSB1. No other program may have it open, and on Debian \
                 you must be in the group dialout",
            )
        })?;
        let (decoder, received, output) = Default::default();
        let mut link = Self { port, name: name.into(), baud, patience, decoder, received, output, stopped: None };
        link.port.clear(ClearBuffer::Input).map_err(|error| link.broken(&error.into()))?;
        let started = Instant::now();
        while started.elapsed() < patience {
            link.send(&encode([(Command::Hello, 0)]))?;
            if link.await_answer(&[Answer::Here], GREETING_INTERVAL)?.is_some() {
                return Ok(link);
            }
        }
        Err(Diagnostic::error("board-silent", format!("no board answers on {name} at {baud} baud")).with_remedy(
            "check the port and the rate, and that the FPGA has a bitstream of `tram fit --board`. \
             An iCEBreaker has two ports, and answers on the second",
        ))
    }

    /// Replaces the board's program, and starts the new one. A board with another core is not touched.
    pub fn upload(&mut self, image: &HostImage) -> Result<(), Diagnostic> {
        let identity = self.read(Register::ID.offset, 1)?[0];
        if identity != image.identity {
            let message = format!(
                "the board on {} has core {identity:#010x}, and the program is for core {:#010x}",
                self.name, image.identity
            );
            return Err(Diagnostic::error("board-other-core", message).with_remedy(
                "give the machine, --memory and --dictionary as `tram fit` had them, or fit the board again",
            ));
        }
        let bytes = upload_bytes(image);
        self.send(&bytes)?;
        // The port's buffers may still hold all of it.
        let on_its_way = Duration::from_secs_f64(bytes.len() as f64 * f64::from(FRAME_BITS) / f64::from(self.baud));
        let answer = self.await_answer(&[Answer::Started, Answer::Refused], self.patience + on_its_way)?;
        self.output.clear();
        let message = match answer {
            Some((Answer::Started, _)) => return Ok(()),
            Some(_) => "the upload arrived damaged, so the board has started nothing",
            None => "the board does not confirm the upload. If that was cut short, it has started nothing",
        };
        Err(Diagnostic::error("board-upload", message).with_remedy("check the cable, and load the program again"))
    }

    /// Waits a moment, and says whether the program has ended. Then all of its output has arrived.
    pub fn poll(&mut self) -> Result<Option<Ending>, Diagnostic> {
        self.await_answer(&[], TICK)?;
        let status = self.read(Register::STATUS.offset, 1)?[0];
        // The reset button stops it for a while, and on a board that keeps no copy of the data for good.
        self.stopped = (status & (RUNNING | DONE) == 0).then(|| self.stopped.unwrap_or_else(Instant::now));
        if self.stopped.is_some_and(|since| since.elapsed() > self.patience) {
            let message = format!("the program on {} has been stopped before its end", self.name);
            return Err(Diagnostic::error("board-stopped", message)
                .with_remedy("load it again, and leave the board's reset button and its power alone meanwhile"));
        } else if status & DONE == 0 {
            return Ok(None);
        }
        let mut register = |register: Register| self.read(register.offset, 1).map(|words| words[0]);
        let exit_code = register(Register::EXIT_CODE)? as i32;
        let (low, high) = (register(Register::CYCLES)?, register(Register::CYCLES_HIGH)?);
        Ok(Some(Ending { exit_code, cycles: u64::from(high) << u32::BITS | u64::from(low) }))
    }

    /// What the program has printed since the last call.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.output)
    }

    /// Words from a byte address of the host's, which is a multiple of 4.
    pub fn read(&mut self, address: u32, count: usize) -> Result<Vec<u32>, Diagnostic> {
        let mut words = Vec::with_capacity(count);
        while words.len() < count {
            let (first, batch) = (address / 4 + words.len() as u32, MOST_READ.min(count - words.len()));
            self.send(&encode([(Command::Address, first), (Command::Read, batch as u32 - 1)]))?;
            for _ in 0..batch {
                let message = match self.await_answer(&[Answer::Word, Answer::Refused], self.patience)? {
                    Some((Answer::Word, word)) => {
                        words.push(word);
                        continue;
                    }
                    Some(_) => format!("the board on {} refuses a read near {:#x}", self.name, first * 4),
                    None => format!("the board on {} no longer answers", self.name),
                };
                return Err(Diagnostic::error("board-silent", message).with_remedy("check its cable and its power"));
            }
        }
        Ok(words)
    }

    fn send(&mut self, mut bytes: &[u8]) -> Result<(), Diagnostic> {
        let mut last_progress = Instant::now();
        while !bytes.is_empty() {
            // A longer write would block for as long as the port is stuck.
            match self.port.write(&bytes[..bytes.len().min(64)]) {
                Ok(count) => (bytes, last_progress) = (&bytes[count..], Instant::now()),
                Err(error) if is_passing(&error) && last_progress.elapsed() < self.patience => {}
                Err(error) => return Err(self.broken(&error)),
            }
        }
        Ok(())
    }

    /// The next answer of one of these kinds, unless the time runs out. Output that comes before it is kept.
    fn await_answer(&mut self, kinds: &[Answer], time: Duration) -> Result<Option<(Answer, u32)>, Diagnostic> {
        let (started, mut bytes) = (Instant::now(), [0; 4096]);
        loop {
            while let Some(received) = self.received.pop_front() {
                match received {
                    Received::Output(byte) => self.output.push(byte),
                    Received::Answer(kind, word) if kinds.contains(&kind) => return Ok(Some((kind, word))),
                    Received::Answer(..) => {}
                }
            }
            if started.elapsed() >= time {
                return Ok(None);
            }
            match self.port.read(&mut bytes) {
                Ok(0) => return Err(self.broken(&io::ErrorKind::UnexpectedEof.into())),
                Ok(count) => self.received.extend(bytes[..count].iter().filter_map(|&byte| self.decoder.push(byte))),
                Err(error) if is_passing(&error) => {}
                Err(error) => return Err(self.broken(&error)),
            }
        }
    }

    fn broken(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::error("board-port", format!("the serial port {} has failed: {error}", self.name))
            .with_remedy("check the board's cable and its power")
    }
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::Interrupted)
}

fn encode(commands: impl IntoIterator<Item = (Command, u32)>) -> Vec<u8> {
    let mut bytes = Vec::new();
    commands.into_iter().for_each(|(command, word)| command.append(word, &mut bytes));
    bytes
}

fn upload_bytes(image: &HostImage) -> Vec<u8> {
    // Leading zeros of the next command pass the time in which the system clears its memories.
    let mut checked = vec![0; image.clearing_cycles as usize / (SHORTEST_BIT * FRAME_BITS) as usize + 1];
    for (address, words) in image.writes.iter().filter(|(address, _)| *address != Register::COMMAND.offset) {
        let writes = words.iter().map(|&word| (Command::Write, word));
        checked.extend(encode([(Command::Address, address / 4)].into_iter().chain(writes)));
    }
    Command::Seal.append(0, &mut checked);
    let start = encode([(Command::Start, crc32fast::hash(&checked))]);
    [encode([(Command::Begin, image.identity)]), checked, start].concat()
}
