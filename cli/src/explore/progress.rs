//! The progress of a search: one line that is redrawn on a terminal, and a line now and then in a log.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tram_explore::{Launcher, Monitor, Progress};
use tram_support::{Diagnostics, grouped};

use crate::interrupt::Interrupt;
use crate::report;

const REFRESH: Duration = Duration::from_millis(200);
const LOG_INTERVAL: Duration = Duration::from_secs(15);

/// Runs a search and shows its progress. Gives none if a signal has stopped it.
pub fn watch<T>(is_quiet: bool, search: impl FnOnce(&Monitor) -> Result<T, Diagnostics>) -> anyhow::Result<Option<T>> {
    let monitor = &Monitor::with_flag(Interrupt::catch().into_flag());
    let result = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel();
        if !is_quiet {
            scope.spawn(move || show(monitor, &ended));
        }
        search(monitor)
    });
    if !monitor.is_cancelled() {
        return Ok(Some(result?));
    }
    // Any other error is likely to come from the signal, which has ended the search's tools too.
    let problems = result.err().into_iter().flatten();
    report::diagnostics(&problems.filter(|problem| problem.code == Launcher::STILL_QUEUED).collect());
    Ok(None)
}

fn show(monitor: &Monitor, ended: &Receiver<()>) {
    // It is hidden unless standard error is a terminal.
    let bar = report::status_line();
    let (mut stage, mut logged) = (String::new(), Instant::now());
    while ended.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
        let progress = monitor.progress();
        if !bar.is_hidden() {
            bar.set_message(line(&progress));
        } else if progress.stage != stage || logged.elapsed() >= LOG_INTERVAL {
            report::note(line(&progress));
            (stage, logged) = (progress.stage, Instant::now());
        }
    }
}

fn line(progress: &Progress) -> String {
    let Progress { stage, evaluated, failed, fraction, fewest_cycles, .. } = progress;
    let failed = if *failed > 0 { format!(", {failed} failed") } else { String::new() };
    let found = fewest_cycles.map(|cycles| format!(": {evaluated} tried{failed}, best {} cycles", grouped(cycles)));
    format!("{:3.0}% {stage}{}", fraction * 100.0, found.unwrap_or_default())
}
