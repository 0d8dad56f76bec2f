//! Places one node in one cycle, with all the moves that it needs, or changes nothing.
//!
//! A node's cycle is that of its trigger move, or of a selection's guarded move. Operands and guards
//! go in that cycle or before, and so do the write-backs of what the node evicts. Its results are
//! left in their ports.
//!
//! The placer keeps the machine's rules and those of the exits. The order among effects is for the
//! caller to keep, by the cycles that it asks for.

mod operation;
mod select;
mod site;

use tram_target::Buses;

use crate::draft::Draft;
use crate::exits::ClosedExits;
use crate::housing::SegmentId;
use crate::region::{Node, Work};
use crate::route::{Router, last_cycle_to_try};
pub(crate) use operation::TieBreak;
use site::Site;

#[derive(Clone, Copy)]
pub(crate) struct Placer<'e> {
    exits: &'e ClosedExits,
    shares_operands: bool,
    /// Of the segments older than this, only pinned ones are read.
    oldest_copy: SegmentId,
}

impl<'e> Placer<'e> {
    pub fn new(exits: &'e ClosedExits, shares_operands: bool) -> Self {
        Self { exits, shares_operands, oldest_copy: SegmentId::new(0) }
    }

    /// Places a node in exactly this cycle.
    pub fn place(&self, draft: &mut Draft, node: &Node, cycle: i32, tie_break: TieBreak) -> Option<()> {
        if node.work == Work::Fence {
            return Some(());
        }
        if draft.table.is_blocked(cycle, Buses::MAX) || cycle < self.exits.earliest(draft, node) {
            return None;
        }
        let router = Router::new(draft).ignoring_copies_before(self.oldest_copy);
        let site = Site::new(node, cycle, router, self.shares_operands);
        match node.work {
            Work::Operation(op, bindings) => {
                operation::place(draft, &site, self.exits, (op, bindings), tie_break)?;
            }
            _ => select::place(draft, &site)?,
        }
        debug_assert!(draft.housing.is_settled(), "every evicted value was rehoused");
        Some(())
    }

    /// Places a node in the first cycle from `floor` on that works, and gives that cycle.
    pub fn place_earliest(&self, draft: &mut Draft, node: &Node, floor: i32) -> Option<i32> {
        let first = floor.max(draft.operands_ready(node));
        let past_frontier = (first - draft.table.frontier()).max(0);
        let last = last_cycle_for(draft, node) + past_frontier;
        let scan = |placer: &Self, draft: &mut Draft| {
            let works = |&cycle: &i32| placer.place(draft, node, cycle, TieBreak::FIRST).is_some();
            (first..=last).find(works)
        };
        scan(self, draft).or_else(|| {
            // Reading an old copy keeps a relay or an immediate register busy up to the node, in
            // whatever cycle. Another input may need just that one.
            let oldest_copy = draft.segments().next_id();
            scan(&Self { oldest_copy, ..*self }, draft)
        })
    }
}

/// The cycle by which placing a node must have worked, if it ever will.
pub(crate) fn last_cycle_for(draft: &Draft, node: &Node) -> i32 {
    // One move for each input, and one for a guard or an evicted result.
    last_cycle_to_try(draft, node.inputs.len() + 1)
}
