//! Work in the *shadow* of a side exit, which is its delay slots.
//!
//! The code behind an exit knows nothing of this region, so nothing may be in flight across it, and nothing that has
//! an effect or can fault may start before it. Under the opposite of the exit's own guard, both are allowed.

use super::region::{Node, Work};
use super::timeline::{StayId, Timeline};
use tram_target::Binding;

/// What keeps an operation from disturbing the path that takes an exit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shelter {
    Needless,
    /// A test of this stay, inverted or not.
    Guard(StayId, bool),
    Lacking,
}

impl Timeline<'_> {
    /// Ends the current segment for good.
    pub fn close_segment(&mut self, end: i32) {
        let (control, transfer) = (&self.target.control, self.region.exits[self.ends.len()].transfer);
        let cycle = end - control.delay_slots - 1;
        let moves = self.cycle(cycle).into_iter().flat_map(|it| &it.seats).map(|seat| &self.moves[seat.owner]);
        let jump = self.target.operations[&control.jump].bindings[0].inputs[0].cell;
        let guard = moves.filter(|it| transfer.is_some() && it.destination == jump).find_map(|it| it.guard);
        let tested = guard.and_then(|(cell, inverted)| {
            let rank = self.rank(cell, cycle - self.target.cells[cell].guard_delay).checked_sub(1)?;
            Some((self.occupants[cell][rank], inverted))
        });
        self.exit_guards.push(tested);
        self.ends.push(end);
    }

    /// The first cycle that the exits before a node allow it.
    pub fn earliest(&self, node: &Node) -> i32 {
        let Some(exit) = node.past_exits.min(self.ends.len()).checked_sub(1) else { return 0 };
        let is_transfer = |op| self.target.opset.derived(op).flags.control_flow;
        let can_shelter = node.guard.is_none() && matches!(node.work, Work::Operation(op, _) if !is_transfer(op));
        match self.exit_guards[exit].filter(|_| can_shelter) {
            Some((stay, _)) => {
                let known = self.stays[stay].from + self.target.cells[self.stays[stay].cell].guard_delay;
                known.max(exit.checked_sub(1).map_or(0, |before| self.ends[before]))
            }
            None => self.ends[exit],
        }
    }

    pub fn shelter(&self, node: &Node, binding: &Binding, cycle: i32) -> Shelter {
        let (exit, over) = (self.ends.partition_point(|&end| end <= cycle), cycle + binding.reservations.len() as i32);
        if self.ends.get(exit).is_none_or(|&end| over <= end && node.past_exits <= exit) {
            return Shelter::Needless;
        }
        let clears_next = self.ends.get(exit + 1).is_none_or(|&next| over <= next);
        match self.exit_guards[exit].filter(|_| clears_next && node.guard.is_none()) {
            Some((stay, inverted))
                if self.is_readable(stay, cycle - self.target.cells[self.stays[stay].cell].guard_delay) =>
            {
                Shelter::Guard(stay, !inverted)
            }
            _ => Shelter::Lacking,
        }
    }
}
