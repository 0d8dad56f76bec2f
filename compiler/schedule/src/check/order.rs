//! Which nodes have run, and which may run now.
//!
//! A node that changes something runs once. One that only reads may run any number of times, or never if nothing needs
//! it, and a load may stand for several nodes at once. So an edge of [`Node::after`](crate::Node::after) is enforced
//! from both ends:
//!
//! - The follower waits for a predecessor that some exit requires, where the edge has a delay.
//! - A follower that changes something sets its predecessors a deadline, past which nothing counts as running them.
//!
//! Take a load `n0`, a store `n1` after it, and a load `n2` of the same address after `n1`. Up to the store's cycle,
//! loading gives `n0`'s value, since `n2` must wait. From the next cycle on it gives `n2`'s, since `n0` is too late.
//!
//! A load sets no deadlines. It may have been meant for another node, and no one can tell in which order two loads ran.
//! Exits require volatile ones, so each must have run, in order. That one ran twice goes unnoticed.

use index_vec::{IndexVec, index_vec};

use crate::region::{NodeId, Region, Work};

/// When a node first ran.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub cycle: usize,
    /// It ran only on the paths that pass so many exits.
    pub past_exits: usize,
}

pub(super) struct Order<'a> {
    region: &'a Region,
    is_required: IndexVec<NodeId, bool>,
    runs: IndexVec<NodeId, Option<Run>>,
    /// The last cycle in which each node may run, and the follower that says so.
    deadlines: IndexVec<NodeId, Option<(i64, NodeId)>>,
    /// For each fence that has nothing left to wait for, the cycle in which it opened and what it last waited for.
    opened: IndexVec<NodeId, Option<(usize, NodeId)>>,
}

impl<'a> Order<'a> {
    pub fn new(region: &'a Region) -> Self {
        let count = region.nodes.len();
        let mut is_required = index_vec![false; count];
        for exit in &region.exits {
            exit.effects.iter().chain(&exit.transfer).for_each(|&node| is_required[node] = true);
        }
        let (runs, deadlines, opened) = (index_vec![None; count], index_vec![None; count], index_vec![None; count]);
        Self { region, is_required, runs, deadlines, opened }
    }

    pub fn run_of(&self, node: NodeId) -> Option<Run> {
        self.runs[node]
    }

    /// A node that had to come after this one, and that has run too soon for this cycle.
    pub fn overtaker(&self, node: NodeId, cycle: usize) -> Option<NodeId> {
        self.deadlines[node].filter(|&(last, _)| cycle as i64 > last).map(|(_, follower)| follower)
    }

    /// A node that this one must still wait for in this cycle.
    pub fn awaited(&mut self, node: NodeId, cycle: usize) -> Option<NodeId> {
        match self.earliest(node) {
            Ok((first, predecessor)) => (cycle < first).then_some(predecessor),
            Err(predecessor) => Some(predecessor),
        }
    }

    /// The node's first cycle and the predecessor that sets it, or else one that has yet to run.
    fn earliest(&mut self, node: NodeId) -> Result<(usize, NodeId), NodeId> {
        let mut earliest = (0, node);
        for &(predecessor, delay) in &self.region.nodes[node].after {
            let (cycle, cause) = if self.region.nodes[predecessor].work == Work::Fence {
                self.open(predecessor)?
            } else if delay > 0 && self.is_required[predecessor] {
                (self.runs[predecessor].ok_or(predecessor)?.cycle, predecessor)
            } else {
                continue;
            };
            earliest = earliest.max((cycle + delay as usize, cause));
        }
        Ok(earliest)
    }

    fn open(&mut self, fence: NodeId) -> Result<(usize, NodeId), NodeId> {
        let opened = self.opened[fence].map_or_else(|| self.earliest(fence), Ok)?;
        self.opened[fence] = Some(opened);
        Ok(opened)
    }

    pub fn note_run(&mut self, node: NodeId, run: Run) {
        let first = self.runs[node].get_or_insert(run);
        first.past_exits = first.past_exits.min(run.past_exits);
    }

    /// Sets the deadlines of all that a node must follow, given that it changes something in this cycle.
    pub fn close_before(&mut self, node: NodeId, cycle: usize) {
        self.close(node, cycle as i64, node);
    }

    fn close(&mut self, node: NodeId, cycle: i64, follower: NodeId) {
        for &(predecessor, delay) in &self.region.nodes[node].after {
            let last = cycle - i64::from(delay);
            if self.deadlines[predecessor].is_none_or(|(known, _)| last < known) {
                self.deadlines[predecessor] = Some((last, follower));
                if self.region.nodes[predecessor].work == Work::Fence {
                    self.close(predecessor, last, follower);
                }
            }
        }
    }
}
