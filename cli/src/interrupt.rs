//! Ctrl-C, SIGTERM and SIGHUP, which all stop a command.
//!
//! A thread waits for them. It passes the signal on to the command's child processes, as a terminal does with Ctrl-C,
//! removes every temporary file and ends the process. A command that has results to write asks for an [`Interrupt`]
//! first, and is then given time to end by itself.

use std::io;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use libc::c_int;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tram_support::{Children, Leftovers};

/// How long a command has to end by itself. Slurm allows 30 s before it kills.
const GRACE: Duration = Duration::from_secs(20);

/// `timeout` and a closing terminal each send their signal twice. Only one that comes later than this insists.
const ECHO: Duration = Duration::from_millis(500);

const POLL: Duration = Duration::from_millis(20);

/// The handler itself sets these two. So a thread that sees its child die of the same signal finds them set.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static IS_STOPPED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Unset while the command has nothing to finish.
static REACTION: OnceLock<Reaction> = OnceLock::new();

enum Reaction {
    Finish,
    /// Ctrl-C only sets this flag.
    Pause(Arc<AtomicBool>),
}

/// A flag that tells a command to stop what it is doing.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// From now on a signal sets the flag, and the command is to write its results and return.
    pub fn catch() -> Self {
        let _ = REACTION.set(Reaction::Finish);
        Self(Arc::clone(&IS_STOPPED))
    }

    /// From now on Ctrl-C sets the flag and ends nothing, unless the flag is still set. Other signals end the command.
    pub fn pause_on_ctrl_c() -> Self {
        let flag = Arc::default();
        let _ = REACTION.set(Reaction::Pause(Arc::clone(&flag)));
        Self(flag)
    }

    pub fn into_flag(self) -> Arc<AtomicBool> {
        self.0
    }

    pub fn flag(&self) -> &AtomicBool {
        &self.0
    }
}

/// Starts to listen. A signal that is ignored, as under `nohup`, stays so.
pub fn listen() -> io::Result<()> {
    let wanted: Vec<_> = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)).collect();
    for &signal in &wanted {
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)?;
        signal_hook::flag::register(signal, Arc::clone(&IS_STOPPED))?;
    }
    let signals = Signals::new(wanted)?;
    std::thread::Builder::new().spawn(|| react(signals)).map(drop)
}

/// The signal that is stopping the command.
pub fn received() -> Option<c_int> {
    Some(SIGNAL.load(SeqCst) as c_int).filter(|&signal| signal != 0)
}

/// What a shell reports for a command that this signal has ended.
pub fn status() -> ExitCode {
    ExitCode::from(128 + received().unwrap_or(SIGINT) as u8)
}

/// Ends what the command has left running, such as an evaluation that it gave up. It does not return after a signal
/// that the command has not asked to handle.
pub fn finish() {
    if let Some(signal) = received().filter(|_| !matches!(REACTION.get(), Some(Reaction::Finish))) {
        die(signal, Children::default());
    }
    let leftovers = Leftovers::seize();
    if received().is_some() || !leftovers.is_empty() {
        clean_up(leftovers, Children::default());
    }
}

fn react(mut signals: Signals) {
    let is_pause = |signal| match REACTION.get() {
        Some(Reaction::Pause(flag)) if signal == SIGINT && !flag.swap(true, SeqCst) => {
            SIGNAL.store(0, SeqCst);
            true
        }
        _ => false,
    };
    let Some(signal) = signals.forever().find(|&signal| !is_pause(signal)) else { return };
    let (started, mut children) = (Instant::now(), Children::default());
    while matches!(REACTION.get(), Some(Reaction::Finish)) && started.elapsed() < GRACE {
        children.ask_to_end();
        std::thread::sleep(POLL);
        if signals.pending().count() > 0 && started.elapsed() > ECHO {
            break;
        }
    }
    die(signal, children);
}

fn die(signal: c_int, children: Children) {
    clean_up(Leftovers::seize(), children);
    // A shell leaves a loop only if the signal itself has ended the command.
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

fn clean_up(leftovers: Leftovers, mut children: Children) {
    children.end();
    leftovers.remove();
    // Another thread may have started one meanwhile.
    children.end();
    // No thread may make another temporary file.
    std::mem::forget(leftovers);
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeroes are a valid action, and with no new action the call only writes the old one there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
