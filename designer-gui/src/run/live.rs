//! A run that is under way, as its thread and the window share it.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::inputs::Inputs;
use super::outcome::Transcript;

/// How much of the end of a stream is shown while it grows.
pub(super) const LIVE_BYTES: usize = 8 << 10;

#[derive(Clone, Default)]
pub(super) struct Live(Arc<Mutex<Status>>);

#[derive(Default)]
pub(super) struct Status {
    pub inputs: Inputs,
    pub is_compiled: bool,
    /// When the simulation started.
    pub started: Option<Instant>,
    pub cycles: u64,
    /// The function and the line that it has come to.
    pub place: String,
    pub output: Transcript,
    pub errors: Transcript,
    /// The name and the end of the file, for each `output` device.
    pub ports: Vec<(String, String)>,
    /// When the user asked for the run as far as it has come.
    pub stop_asked: Option<Instant>,
}

/// One of the program's two streams.
pub(super) struct Stream(Live, fn(&mut Status) -> &mut Transcript);

impl Live {
    pub fn status(&self) -> MutexGuard<'_, Status> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn output(&self) -> Stream {
        Stream(self.clone(), |status| &mut status.output)
    }

    pub fn errors(&self) -> Stream {
        Stream(self.clone(), |status| &mut status.errors)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1(&mut self.0.status()).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
