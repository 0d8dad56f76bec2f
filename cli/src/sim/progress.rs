//! The progress line of a long run.
//!
//! It shares the terminal with the program, whose output therefore passes through here: the line is erased before the
//! program prints, and is not drawn over a line that the program has left unfinished.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use tram_support::grouped;

use super::ProgramOutput;
use crate::interrupt::Interrupt;
use crate::report;

const FIRST_SHOWN: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(200);

/// There is one terminal, which the program's two streams both reach.
static LINE: Mutex<Option<ProgressBar>> = Mutex::new(None);
static IS_MID_ERROR: AtomicBool = AtomicBool::new(false);

fn erase() {
    drop(LINE.lock().map(|mut line| line.take()));
}

/// Standard error, for a simulated program.
pub struct ProgramErrors;

pub struct Progress {
    interrupt: Interrupt,
    started: Instant,
    /// When the line is next drawn.
    due: Cell<Duration>,
    output: RefCell<ProgramOutput>,
}

impl Progress {
    pub fn start(is_quiet: bool) -> Self {
        Self {
            interrupt: Interrupt::catch(),
            started: Instant::now(),
            due: Cell::new(if is_quiet { Duration::MAX } else { FIRST_SHOWN }),
            output: RefCell::default(),
        }
    }

    /// Shows how far the run is, and tells whether the user wants it to go on.
    pub fn goes_on(&self, cycles: u64) -> bool {
        let elapsed = self.started.elapsed();
        let is_mid_line = self.output.borrow().is_mid_line || IS_MID_ERROR.load(Ordering::Relaxed);
        if elapsed >= self.due.get()
            && !is_mid_line
            && let Ok(mut line) = LINE.lock()
        {
            self.due.set(elapsed + REFRESH);
            let speed = match (cycles as f64 / elapsed.as_secs_f64()) as u64 {
                fast @ 2_000_000.. => format!("{} million", fast / 1_000_000),
                slow => grouped(slow),
            };
            let message = format!("{} cycles, {speed} a second (Ctrl-C stops)", grouped(cycles));
            line.get_or_insert_with(report::status_line).set_message(message);
        }
        !self.interrupt.flag().load(Ordering::Relaxed)
    }

    /// Erases the line, and gives the seconds that the run took.
    pub fn finish(self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        erase();
    }
}

impl Write for ProgramErrors {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        erase();
        bytes.last().inspect(|&&last| IS_MID_ERROR.store(last != b'\n', Ordering::Relaxed));
        io::stderr().write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for &Progress {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        erase();
        self.output.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.borrow_mut().flush()
    }
}
