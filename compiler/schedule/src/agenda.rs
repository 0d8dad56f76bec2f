//! How far the list scheduler has come: which nodes are placed, and in what order the rest is due.
//!
//! Each node and each exit has a *position* in one sequence for the whole region. That is the
//! spiller's clock: cycles are not known ahead, but positions are.

use index_vec::{IndexVec, index_vec};

use crate::graph::Graph;
use crate::region::{NodeId, Region};
use crate::uses::ValueUses;

pub(crate) struct Agenda {
    positions: IndexVec<NodeId, u32>,
    exit_positions: Vec<u32>,
    cycles: IndexVec<NodeId, Option<i32>>,
    /// The index of the block that is being scheduled, and the position of its first node.
    block: usize,
    first_position: u32,
    latest_trigger: i32,
    latest_trigger_before_block: i32,
}

impl Agenda {
    /// Until a block's turn comes, its nodes are taken to go in source order.
    pub fn new(region: &Region, graph: &Graph) -> Self {
        let mut positions = index_vec![0; region.nodes.len()];
        let mut exit_positions = Vec::new();
        let mut next = 0;
        for (index, exit) in region.exits.iter().enumerate() {
            for &node in graph.block(index).iter().chain(&exit.transfer) {
                positions[node] = next;
                next += 1;
            }
            exit_positions.push(next);
            next += 1;
        }
        Self {
            positions,
            exit_positions,
            cycles: index_vec![None; region.nodes.len()],
            block: 0,
            first_position: 0,
            latest_trigger: 0,
            latest_trigger_before_block: 0,
        }
    }

    pub fn block(&self) -> usize {
        self.block
    }

    /// Starts the current block afresh, with its nodes in this order.
    pub fn restart_block(&mut self, order: impl Iterator<Item = NodeId>, transfer: Option<NodeId>) {
        for (node, position) in order.chain(transfer).zip(self.first_position..) {
            self.positions[node] = position;
            self.cycles[node] = None;
        }
        self.latest_trigger = self.latest_trigger_before_block;
    }

    /// Keeps the current block as it stands, and goes on to the next.
    pub fn close_block(&mut self) {
        self.first_position = self.exit_positions[self.block] + 1;
        self.latest_trigger_before_block = self.latest_trigger;
        self.block += 1;
    }

    /// Where a node of the current block stands in its order.
    pub fn index_in_block(&self, node: NodeId) -> usize {
        (self.positions[node] - self.first_position) as usize
    }

    /// The cycle of a node that is placed.
    pub fn cycle(&self, node: NodeId) -> Option<i32> {
        self.cycles[node]
    }

    /// The latest cycle of any node but a transfer, which may be placed far ahead of the rest.
    pub fn latest_trigger(&self) -> i32 {
        self.latest_trigger
    }

    pub fn record(&mut self, node: NodeId, cycle: i32) {
        self.record_transfer(node, cycle);
        self.latest_trigger = self.latest_trigger.max(cycle);
    }

    pub fn record_transfer(&mut self, node: NodeId, cycle: i32) {
        debug_assert!(self.cycles[node].is_none(), "a node is placed once");
        self.cycles[node] = Some(cycle);
    }

    /// The position of the next node or exit that needs a value.
    pub fn next_use(&self, uses: &ValueUses) -> Option<u32> {
        let unplaced = uses.readers.iter().filter(|&&node| self.cycles[node].is_none());
        let readers = unplaced.map(|&node| self.positions[node]);
        let exit = uses.exits.iter().find(|&&exit| exit as usize >= self.block);
        readers.chain(exit.map(|&exit| self.exit_positions[exit as usize])).min()
    }
}
