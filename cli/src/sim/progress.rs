//! The progress line of a long run.
//!
//! It shares the terminal with the program, whose output therefore passes through here: the line is erased before the
//! program prints, and is not drawn over a line that the program has left unfinished.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use tram_support::grouped;

use super::ProgramOutput;
use crate::interrupt::Interrupt;
use crate::report;

const FIRST_SHOWN: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(200);

pub struct Progress {
    interrupt: Interrupt,
    started: Instant,
    /// When the line is next drawn.
    due: Cell<Duration>,
    line: RefCell<Option<ProgressBar>>,
    output: RefCell<ProgramOutput>,
}

impl Progress {
    pub fn start(is_quiet: bool) -> Self {
        Self {
            interrupt: Interrupt::catch(),
            started: Instant::now(),
            due: Cell::new(if is_quiet { Duration::MAX } else { FIRST_SHOWN }),
            line: RefCell::default(),
            output: RefCell::default(),
        }
    }

    /// Shows how far the run is, and tells whether the user wants it to go on.
    pub fn goes_on(&self, cycles: u64) -> bool {
        let elapsed = self.started.elapsed();
        if elapsed >= self.due.get() && !self.output.borrow().is_mid_line {
            self.due.set(elapsed + REFRESH);
            let speed = match (cycles as f64 / elapsed.as_secs_f64()) as u64 {
                fast @ 2_000_000.. => format!("{} million", fast / 1_000_000),
                slow => grouped(slow),
            };
            let message = format!("{} cycles, {speed} a second (Ctrl-C stops)", grouped(cycles));
            self.line.borrow_mut().get_or_insert_with(report::status_line).set_message(message);
        }
        !self.interrupt.flag().load(Ordering::Relaxed)
    }

    /// Erases the line, and gives the seconds that the run took.
    pub fn finish(self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }
}

impl Write for &Progress {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        drop(self.line.take());
        self.output.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.borrow_mut().flush()
    }
}
