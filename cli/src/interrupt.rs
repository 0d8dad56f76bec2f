//! Ctrl-C.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::SIGINT;

/// What a shell reports for a command that Ctrl-C has ended.
pub const INTERRUPTED: u8 = 128 + 2;

/// A flag that Ctrl-C sets. A second Ctrl-C while it is still set ends the process.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn catch() -> io::Result<Self> {
        let flag = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), Arc::clone(&flag))?;
        signal_hook::flag::register(SIGINT, Arc::clone(&flag))?;
        Ok(Self(flag))
    }

    pub fn into_flag(self) -> Arc<AtomicBool> {
        self.0
    }

    pub fn flag(&self) -> &AtomicBool {
        &self.0
    }
}
