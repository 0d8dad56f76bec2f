//! What is worked out once for a region: which exit first needs each node, who reads each value, and path lengths.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::region::{NodeId, Region, Val, Work};
use tram_target::{Buses, CellId, Files, Registers, Target, members};

pub(super) struct Graph {
    /// For each exit, the nodes that it is the first to need, in source order and without its transfer.
    pub segments: Vec<Vec<NodeId>>,
    /// Unneeded nodes have none.
    pub segment_of: IndexVec<NodeId, Option<usize>>,
    /// Within the node's own segment.
    pub predecessors: IndexVec<NodeId, SmallVec<[NodeId; 3]>>,
    pub successors: IndexVec<NodeId, SmallVec<[NodeId; 3]>>,
    /// The fewest cycles from the node's trigger to the end of its segment.
    pub height: IndexVec<NodeId, i32>,
    pub demand: IndexVec<Val, Demand>,
    /// The registers that some exit gives a value.
    pub bound: Registers,
}

/// Who needs a value, and where it would suit them.
#[derive(Clone, Default)]
pub(super) struct Demand {
    pub readers: SmallVec<[NodeId; 2]>,
    pub exits: SmallVec<[u32; 2]>,
    /// Where the first exit that needs it wants it.
    pub home: Option<CellId>,
    /// The files that some reader cannot read without a copy.
    pub awkward_files: Files,
    /// The buses from which some reader's port can be written.
    pub buses: Buses,
    /// Whether anything but guards reads it.
    pub is_data: bool,
}

impl Graph {
    pub fn new(target: &Target, region: &Region) -> Self {
        let count = region.nodes.len();
        let mut producer: IndexVec<Val, Option<NodeId>> = index_vec![None; region.values.len()];
        for (id, node) in region.nodes.iter_enumerated() {
            node.outputs.iter().for_each(|&value| producer[value] = Some(id));
        }
        let mut graph = Self {
            segments: vec![Vec::new(); region.exits.len()],
            segment_of: assign_segments(region, &producer),
            predecessors: index_vec![SmallVec::new(); count],
            successors: index_vec![SmallVec::new(); count],
            height: index_vec![0; count],
            demand: index_vec![Demand::default(); region.values.len()],
            bound: 0,
        };
        for (index, exit) in region.exits.iter().enumerate() {
            for &(cell, value) in &exit.bindings {
                let demand = &mut graph.demand[value];
                demand.exits.push(index as u32);
                demand.home.get_or_insert(cell);
                demand.is_data = true;
                graph.bound |= target.register_set(cell);
            }
        }
        for id in region.nodes.indices().rev() {
            graph.link(target, region, &producer, id);
        }
        graph.segments.iter_mut().for_each(|segment| segment.reverse());
        graph
    }

    /// Records a node, after all that follow it.
    fn link(&mut self, target: &Target, region: &Region, producer: &IndexVec<Val, Option<NodeId>>, id: NodeId) {
        let (node, Some(segment)) = (&region.nodes[id], self.segment_of[id]) else { return };
        if region.exits[segment].transfer == Some(id) {
            self.height[id] = target.control.delay_slots + 1;
        } else {
            self.segments[segment].push(id);
            let is_bound = node.outputs.iter().any(|&value| !self.demand[value].exits.is_empty());
            self.height[id] = self.height[id].max(latency(target, node.work) + i32::from(is_bound));
        }
        node.reads().for_each(|value| self.demand[value].readers.push(id));
        for &value in &node.inputs {
            let demand = &mut self.demand[value];
            demand.is_data = true;
            if let Work::Operation(op, bindings) = node.work {
                let operation = &target.operations[&op];
                demand.awkward_files |= !operation.direct_files;
                let ports = members(bindings).flat_map(|binding| &operation.bindings[binding].inputs);
                demand.buses = ports.fold(demand.buses, |buses, port| buses | target.bank_of(port.cell).write_buses);
            }
        }
        // A value that waits to be selected does best to wait where the result will live.
        if let (Work::Select, Some(home)) =
            (node.work, node.outputs.first().and_then(|&result| self.demand[result].home))
        {
            self.demand[node.inputs[1]].home.get_or_insert(home);
        }
        let guard_time = target.control.guard_registers.first().map_or(0, |&cell| 1 + target.cells[cell].guard_delay);
        let waits =
            node.inputs.iter().map(|&value| (value, 0)).chain(node.guard.map(|guard| (guard.value, guard_time)));
        let data = waits.filter_map(|(value, extra)| {
            producer[value].map(|from| (from, latency(target, region.nodes[from].work) + extra))
        });
        for (from, delay) in data.chain(node.after.iter().copied()) {
            if self.segment_of[from] == Some(segment) {
                self.height[from] = self.height[from].max(self.height[id] + delay);
                self.predecessors[id].push(from);
                self.successors[from].push(id);
            }
        }
    }
}

pub(super) fn latency(target: &Target, work: Work) -> i32 {
    match work {
        Work::Operation(op, _) => target.operations[&op].latency,
        Work::Select => 1,
        Work::Fence => 0,
    }
}

/// A node waits for the first exit that needs it, so work that an exit makes pointless sinks below that exit.
fn assign_segments(region: &Region, producer: &IndexVec<Val, Option<NodeId>>) -> IndexVec<NodeId, Option<usize>> {
    let mut segment_of: IndexVec<NodeId, Option<usize>> = index_vec![None; region.nodes.len()];
    for (index, exit) in region.exits.iter().enumerate().rev() {
        let bound = exit.bindings.iter().filter_map(|&(_, value)| producer[value]);
        bound.chain(exit.transfer).chain(exit.effects.iter().copied()).for_each(|node| segment_of[node] = Some(index));
    }
    // Ordering alone keeps no node alive, so what is needed is settled before when.
    for ordering_counts in [false, true] {
        for (id, node) in region.nodes.iter_enumerated().rev() {
            let Some(segment) = segment_of[id] else { continue };
            for from in node.reads().filter_map(|value| producer[value]) {
                segment_of[from] = Some(segment_of[from].map_or(segment, |known| known.min(segment)));
            }
            for &(from, _) in node.after.iter().filter(|_| ordering_counts) {
                segment_of[from] = segment_of[from].map(|known| known.min(segment));
            }
        }
    }
    segment_of
}
