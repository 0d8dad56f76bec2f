//! The nodes of a region in the terms of the cycle model.

use tram_target::Target;
use tram_target::cost::Demand;

use super::region::{Node, Work};

/// The least that these nodes take of the machine: their operations, and one move for each input.
pub fn demand_of<'a, 'n>(target: &'a Target, nodes: impl Iterator<Item = &'n Node>) -> Demand<'a> {
    let mut demand = Demand::new(target, false);
    for node in nodes {
        demand.add_moves(node.inputs.len());
        if let Work::Operation(op, bindings) = node.work {
            demand.add_operation(op, bindings);
        }
    }
    demand
}
