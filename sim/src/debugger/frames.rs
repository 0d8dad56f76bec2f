//! The calls that have not returned, as the debugger sees them happen. No calling convention is assumed.

use std::collections::VecDeque;

use crate::step::{Code, Departure};

/// Of more calls than this, the outermost are forgotten. It bounds the size of a checkpoint.
const MOST_FRAMES: usize = 1 << 14;

#[derive(Clone, Debug, Default)]
pub(crate) struct Frames {
    /// The address of each call, the innermost last.
    pub calls: VecDeque<u32>,
    forgotten: u64,
}

impl Frames {
    pub fn depth(&self) -> u64 {
        self.forgotten + self.calls.len() as u64
    }

    /// Notes a transfer as it lands. A computed jump to where a call returns ends that call, and any within it.
    #[inline(never)]
    pub fn follow(&mut self, code: &Code, origin: u32, target: u32) {
        match code.departures[origin as usize] {
            Departure::Call => {
                if self.calls.len() == MOST_FRAMES {
                    self.calls.pop_front();
                    self.forgotten += 1;
                }
                self.calls.push_back(origin);
            }
            Departure::Computed => {
                let call = target.wrapping_sub(code.delay_slots + 1);
                if code.departures.get(call as usize) == Some(&Departure::Call) {
                    match self.calls.iter().rposition(|&address| address == call) {
                        Some(index) => self.calls.truncate(index),
                        None if self.calls.is_empty() => self.forgotten = self.forgotten.saturating_sub(1),
                        None => {}
                    }
                }
            }
            Departure::Other => {}
        }
    }
}
