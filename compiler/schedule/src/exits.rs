//! The exits that are already scheduled, and what they forbid the code after them.
//!
//! A node may rise above a side exit, into idle slots. But the code that the exit jumps to knows
//! nothing of this region, so on that path:
//!
//! - nothing may be in flight when the exit's delay slots are over, and
//! - nothing may have started that has an effect or can fault.
//!
//! A trigger under the opposite of the exit's own guard does not happen on that path, so it may
//! break both rules.
//!
//! # Example
//!
//! With two delay slots, a store that follows the exit in the source:
//!
//! ```text
//! cycle 4:  ?B.0 out -> CU.jump
//! cycle 5:  !B.0 RF.1 -> LSU.t.st32    squashed if the jump is taken
//! cycle 6:  ...
//! cycle 7:  the exit's end
//! ```

use tram_target::Binding;

use crate::draft::Draft;
use crate::housing::SegmentId;
use crate::region::{Exit, Node, Work};
use crate::timing::{guard_sample, transfer_cycle};

#[derive(Default)]
pub(crate) struct ClosedExits {
    /// The first cycle after each.
    ends: Vec<i32>,
    /// For each that a guard decides, the test under which it is not taken.
    fall_throughs: Vec<Option<Predicate>>,
}

/// A test of a live segment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Predicate {
    pub segment: SegmentId,
    pub inverted: bool,
}

/// Whether an operation leaves alone the paths that take the exits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Speculation {
    Safe,
    SafeUnder(Predicate),
    Unsafe,
}

impl ClosedExits {
    pub fn ends(&self) -> &[i32] {
        &self.ends
    }

    /// Adds the next exit, whose code is in the draft for good.
    pub fn close(&mut self, draft: &Draft, exit: &Exit, end: i32) {
        debug_assert!(self.ends.last().is_none_or(|&last| last <= end), "exits keep their order");
        let fall_through = exit.transfer.and_then(|_| fall_through(draft, end));
        self.fall_throughs.push(fall_through);
        self.ends.push(end);
    }

    /// The first cycle that the exits before a node allow it.
    pub fn earliest(&self, draft: &Draft, node: &Node) -> i32 {
        let Some(exit) = node.past_exits.min(self.ends.len()).checked_sub(1) else { return 0 };
        match self.fall_throughs[exit] {
            Some(predicate) if can_take_guard(draft, node) => {
                let tested = &draft.housing[predicate.segment];
                let decided = tested.span.from + draft.target.cells[tested.cell].guard_delay;
                // A move has one guard, so it can rise above one exit only.
                let previous_end = if exit == 0 { 0 } else { self.ends[exit - 1] };
                decided.max(previous_end)
            }
            _ => self.ends[exit],
        }
    }

    /// What it takes to trigger a node in this cycle.
    pub fn speculation(&self, draft: &Draft, node: &Node, binding: &Binding, cycle: i32) -> Speculation {
        let next = self.ends.partition_point(|&end| end <= cycle);
        let Some(&end) = self.ends.get(next) else { return Speculation::Safe };
        let done = cycle + binding.reservations.len() as i32;
        if done <= end && node.past_exits <= next {
            return Speculation::Safe;
        }
        let crosses_another = self.ends.get(next + 1).is_some_and(|&end| end < done);
        // Where the guard squashes it, its port holds junk. Readers that lie before the exit would not be squashed.
        let lands_early = binding.outputs.iter().any(|output| cycle + output.latency < end);
        if crosses_another || node.guard.is_some() || (lands_early && node.past_exits <= next) {
            return Speculation::Unsafe;
        }
        let Some(predicate) = self.fall_throughs[next] else { return Speculation::Unsafe };
        let sample = guard_sample(draft.target, draft.housing[predicate.segment].cell, cycle);
        match draft.segments().is_readable(predicate.segment, sample) {
            true => Speculation::SafeUnder(predicate),
            false => Speculation::Unsafe,
        }
    }
}

fn can_take_guard(draft: &Draft, node: &Node) -> bool {
    let Work::Operation(op, _) = node.work else { return false };
    node.guard.is_none() && !draft.target.opset.derived(op).flags.control_flow
}

/// The opposite of the guard on the jump whose delay slots are over at `end`.
fn fall_through(draft: &Draft, end: i32) -> Option<Predicate> {
    let target = draft.target;
    let cycle = transfer_cycle(target, end);
    let jump_port = target.operations[&target.control.jump].bindings[0].inputs[0].cell;
    let mut jumps = draft.table.moves_in(cycle).filter(|it| it.destination == jump_port);
    let (cell, inverted) = jumps.find_map(|jump| jump.guard)?;
    let segment = draft.segments().occupant(cell, guard_sample(target, cell, cycle))?;
    Some(Predicate { segment, inverted: !inverted })
}
