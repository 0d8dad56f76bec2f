//! The cycle model: what unscheduled code is expected to take on a machine.
//!
//! Selection, if-conversion, reassociation, software pipelining, the scheduler's search, the report and the explorer
//! all ask this one model. It has the two bounds that scheduling theory knows:
//!
//! - the *resource bound*, from the [`Demand`] on the buses and on each group of units;
//! - the *dependence bound*, from the critical path ([`Arrivals`]) and, in a loop, the [`Recurrences`].
//!
//! [`Demand::cycles`] joins the two into the figure that passes minimise. [`Timing`] adds each value's slack, so that
//! a change to one instruction can be priced without going over the block again.
//!
//! # Example
//!
//! Take a machine with two buses, two adders of latency 1 and one multiplier of latency 3, and this loop:
//!
//! ```text
//! block b1(sum, i)
//!   p    = MUL(i, i)         ready in cycle 3
//!   sum' = ADD(sum, p)       4
//!   i'   = ADD(i, 1)         1
//!   jump b1(sum', i')
//! ```
//!
//! Each operation takes two moves for its inputs and half a move for its result, so the buses are needed for
//! 7.5 / 2 = 3.75 cycles, and the adders and the multiplier for 1 each. The critical path is 4. Both recurrences take
//! one cycle, and `p` is on neither, so iterations can overlap and the dependences count as 1 + (4 - 1) / 2 = 2.5.
//!
//! The model knows nothing of registers, sockets or jumps. Its figures serve to compare two forms of the same code.

mod demand;
mod paths;
#[cfg(test)]
mod tests;
mod timing;
mod tuning;

pub use demand::Demand;
pub(crate) use demand::UnitGroups;
pub use paths::{Arrivals, Carried, RecurrenceId, Recurrences, dependence_bound, latency};
pub use timing::{Moment, Time, Timing};
pub use tuning::LARGEST_LOOP;

use crate::Target;

/// About how many ordinary operations a machine with these buses and adders can start in a cycle.
pub(crate) fn operations_per_cycle(buses: u32, adders: usize) -> f32 {
    (buses as f32 / tuning::MOVES_PER_OPERATION).min(tuning::OPERATIONS_PER_ADDITION * adders as f32)
}

/// The cycles for which so many moves keep the buses busy, if `wide` of them are wider than a word.
pub fn bus_cycles(target: &Target, moves: f32, wide: f32) -> f32 {
    let on = |moves: f32, buses: crate::Buses| moves / buses.count_ones().max(1) as f32;
    let all = on(moves, target.buses_carrying(0));
    let apart = |class: &crate::RegisterClass| on(wide, class.buses).max(on(moves - wide, target.scalar_buses()));
    target.wide_classes().first().map_or(all, |class| all.max(apart(class)))
}

/// Whether latency, more than units and buses, is likely to limit the machine.
pub fn is_wide(target: &Target) -> bool {
    target.operations_per_cycle() >= tuning::WIDE
}
