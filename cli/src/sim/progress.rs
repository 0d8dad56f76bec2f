//! The progress line of a long run.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tram_support::grouped;

use crate::interrupt::Interrupt;

const FIRST_SHOWN: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(200);
const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    interrupt: Interrupt,
    started: Instant,
    /// When the line is next drawn; none if it never is.
    due: Option<Duration>,
}

impl Progress {
    pub fn start(is_quiet: bool) -> Self {
        let due = (!is_quiet && io::stderr().is_terminal()).then_some(FIRST_SHOWN);
        Self { interrupt: Interrupt::catch(), started: Instant::now(), due }
    }

    /// Shows how far the run is, and tells whether the user wants it to go on. The line is drawn beneath the cursor,
    /// which is then put back, so it never mixes with a line that the program is printing.
    pub fn goes_on(&mut self, cycles: u64) -> bool {
        let elapsed = self.started.elapsed();
        if self.due.is_some_and(|due| elapsed >= due) {
            self.due = Some(elapsed + REFRESH);
            let speed = match (cycles as f64 / elapsed.as_secs_f64()) as u64 {
                fast @ 2_000_000.. => format!("{} million", fast / 1_000_000),
                slow => grouped(slow),
            };
            beneath(&format!("{} cycles, {speed} a second (Ctrl-C stops)", grouped(cycles)));
        }
        !self.interrupt.flag().load(Ordering::Relaxed)
    }

    /// Erases the line, and gives the seconds that the run took.
    pub fn finish(self) -> f64 {
        if self.due.is_some_and(|due| due > FIRST_SHOWN) {
            beneath("");
        }
        self.started.elapsed().as_secs_f64()
    }
}

fn beneath(text: &str) {
    let _ = write!(io::stderr(), "\x1bD\x1bM\x1b7\x1bD{ERASE_LINE}{text}\x1b8");
}
