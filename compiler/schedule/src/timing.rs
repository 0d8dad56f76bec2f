//! When a write takes a cell and when a read sees it: the one model of hazards on cells.
//!
//! Each value that passes through a cell has a [`Span`] there. The spans of one cell never overlap,
//! and that single rule covers reads after writes, writes after reads and writes after writes.
//!
//! For a move in cycle 5:
//!
//! | It writes | `claim` | `from` |
//! |---|---|---|
//! | a register, by a bus or a long immediate | 6 | 6 |
//! | an operand port, which a trigger of the same cycle already sees | 5 | 5 |
//! | a trigger, for a result of latency 3 | 8 | 8 |
//! | the same, where a trigger invalidates the unit's results | 6 | 8 |

use tram_target::{CellId, Output, Target};

/// The end of a span that nothing may follow for now. Latencies can be added to it safely.
pub(crate) const FOREVER: i32 = i32::MAX / 2;

/// The cycles for which a value takes a cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    /// From this cycle on, the cell's earlier contents are gone.
    pub claim: i32,
    /// The first cycle in which the value can be read.
    pub from: i32,
    /// The last cycle in which it must still be there.
    pub until: i32,
}

impl Span {
    pub fn at(cycle: i32) -> Self {
        Self { claim: cycle, from: cycle, until: cycle }
    }

    /// Of what a move or a long immediate in this cycle puts in a register.
    pub fn register(write: i32) -> Self {
        Self::at(write + 1)
    }

    /// Of what a move in this cycle puts in a port, as the port's own unit sees it.
    pub fn operand(write: i32) -> Self {
        Self::at(write)
    }

    /// Of a result of an operation that is triggered in this cycle.
    pub fn result(target: &Target, output: &Output, trigger: i32) -> Self {
        let span = Self::at(trigger + output.latency);
        match target.machine.trigger_invalidates_results {
            true => Self { claim: trigger + 1, ..span },
            false => span,
        }
    }

    /// The same span, for a value that is needed up to this cycle.
    pub fn through(self, until: i32) -> Self {
        Self { until, ..self }
    }

    /// Whether `later` can follow it in the same cell.
    pub fn ends_before(self, later: Self) -> bool {
        self.until < later.claim
    }
}

/// The cycle whose contents of `cell` decide a move that it guards in `cycle`.
pub(crate) fn guard_sample(target: &Target, cell: CellId, cycle: i32) -> i32 {
    cycle - target.cells[cell].guard_delay
}

/// The first cycle after the delay slots of a transfer.
pub(crate) fn end_of_transfer(target: &Target, trigger: i32) -> i32 {
    trigger + target.control.delay_slots + 1
}

/// The cycle of the transfer whose delay slots are over at `end`.
pub(crate) fn transfer_cycle(target: &Target, end: i32) -> i32 {
    end - target.control.delay_slots - 1
}
