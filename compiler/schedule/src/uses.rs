//! Who needs each value of a region, and where it would suit them to find it.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_target::{Buses, CellId, Files, Registers, Target, members};

use crate::graph::Graph;
use crate::region::{Node, NodeId, Region, Val, Work};

#[derive(Clone, Default)]
pub(crate) struct ValueUses {
    /// One for each read, by nodes that are needed.
    pub readers: SmallVec<[NodeId; 2]>,
    /// One for each binding, in order.
    pub exits: SmallVec<[u32; 2]>,
    /// Where the first exit that needs it wants it.
    pub home: Option<CellId>,
    /// The buses from which some reader's port can be written.
    pub buses: Buses,
    awkward_files: Files,
    is_data: bool,
}

impl ValueUses {
    pub fn count(&self) -> u32 {
        (self.readers.len() + self.exits.len()) as u32
    }

    /// Whether nothing but guards reads it.
    pub fn is_only_tested(&self) -> bool {
        !self.is_data
    }

    /// Whether some reader cannot read this one of [`Target::files`] without a copy.
    pub fn is_awkward(&self, file: usize) -> bool {
        self.awkward_files & (1 << file) != 0
    }
}

pub(crate) struct RegionUses {
    values: IndexVec<Val, ValueUses>,
    bound_registers: Registers,
}

impl RegionUses {
    pub fn new(target: &Target, region: &Region, graph: &Graph) -> Self {
        let values = index_vec![ValueUses::default(); region.values.len()];
        let mut region_uses = Self { values, bound_registers: 0 };
        for (index, exit) in region.exits.iter().enumerate() {
            for &(cell, value) in &exit.bindings {
                let uses = &mut region_uses.values[value];
                uses.exits.push(index as u32);
                uses.home.get_or_insert(cell);
                uses.is_data = true;
                region_uses.bound_registers |= target.register_set(cell);
            }
        }
        // Backwards, so that a home passes up a chain of selections.
        for (id, node) in region.nodes.iter_enumerated().rev() {
            if graph.is_needed(id) {
                region_uses.add_reader(target, id, node);
            }
        }
        region_uses
    }

    /// Nothing for a value that is not the region's.
    pub fn of(&self, value: Val) -> Option<&ValueUses> {
        self.values.get(value)
    }

    /// The registers that some exit gives a value.
    pub fn bound_registers(&self) -> Registers {
        self.bound_registers
    }

    fn add_reader(&mut self, target: &Target, id: NodeId, node: &Node) {
        let (mut awkward_files, mut buses) = (0, 0);
        if let Work::Operation(op, bindings) = node.work {
            let operation = &target.operations[&op];
            awkward_files = !operation.direct_files;
            for binding in members(bindings) {
                for port in &operation.bindings[binding].inputs {
                    buses |= target.bank_of(port.cell).write_buses;
                }
            }
        }
        for value in node.reads() {
            self.values[value].readers.push(id);
        }
        for &value in &node.inputs {
            let uses = &mut self.values[value];
            uses.is_data = true;
            uses.awkward_files |= awkward_files;
            uses.buses |= buses;
        }
        // A value that waits to be selected does best to wait where the result will live.
        if node.work == Work::Select
            && let Some(home) = self.values[node.outputs[0]].home
        {
            self.values[node.inputs[1]].home.get_or_insert(home);
        }
    }
}
