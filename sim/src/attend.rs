//! What happens between two instructions, and outside both engines: a service, or the wait states of a device.
//!
//! A step that needs either sets [`State::held`](crate::state::State::held). The engines then return once its cycle has
//! ended, and so a program that needs neither pays for no test.

use std::io::Write;

use crate::interpreter::Failure;
use crate::services::request::Request;
use crate::{Cause, Simulator};

/// What a cycle leaves to be done.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Errand {
    /// A service, with the address of its operands.
    Request(Request, u64),
    SystemCall,
    /// Stores of a table's program that may have hit its code.
    Stores,
}

impl Simulator {
    /// Runs up to the limit, the end or one of the debugger's pauses.
    pub(crate) fn run_engines(&mut self, limit: u64, output: &mut (impl Write + ?Sized)) -> Result<(), Failure> {
        loop {
            let Self { machine, code, core, jit, .. } = self;
            let was_waiting = core.state.waits > 0;
            let outcome = match jit {
                _ if was_waiting => {
                    let cycles = core.state.waits.min(limit - core.state.cycle);
                    core.state.wait(cycles);
                    *core.counts.waits.entry(core.state.waiter).or_default() += cycles;
                    core.host.waited += cycles;
                    Ok(())
                }
                Some(jit) if limit - core.state.cycle > 1 => jit.run(core, machine, code, limit),
                _ => core.interpret::<false>(machine, code, limit).map(drop),
            };
            if let Err(failure) = outcome {
                if self.written.is_some() { self.recover_written(failure) } else { self.recover(failure) }?;
                continue;
            }
            let held = self.core.state.held.take();
            if let Some(address) = held {
                self.attend(address, output).map_err(|cause| Box::new((address, cause.after_cycle())))?;
            }
            self.pass_gap();
            self.keep_up_with_writes();
            let goes_on = (was_waiting || held.is_some()) && !self.is_finished() && self.cycles() < limit;
            if !goes_on || self.code.packed.pauses_at(self.pc()) {
                return Ok(());
            }
        }
    }

    /// `address` is that of the instruction that has just run.
    fn attend(&mut self, address: u32, output: &mut (impl Write + ?Sized)) -> Result<(), Cause> {
        let state = &mut self.core.state;
        state.waiter = address;
        if state.finished {
            state.waits = 0;
        }
        if let Some(cause) = self.core.host.devices.failure.take() {
            state.finished = false;
            return Err(cause);
        }
        match state.errand.take() {
            Some(Errand::Request(request, operands)) => self.serve_request(request, operands, output),
            Some(Errand::SystemCall) => self.system_call(output),
            Some(Errand::Stores) => self.attend_stores(),
            None => Ok(()),
        }
    }

    /// How many more cycles the machine waits for a device before its next instruction.
    pub fn waits(&self) -> u64 {
        self.core.state.waits
    }

    /// Whether the next cycle is a wait state, in which nothing moves.
    pub fn is_waiting(&self) -> bool {
        self.waits() > 0
    }
}
