//! What one match would save of a block's buses and units.

use smallvec::SmallVec;
use tram_ir::{Op, Operand};
use tram_target::Target;
use tram_target::cost::Demand;

use crate::graph::Graph;
use crate::reason::Obstacle;
use crate::site::Match;

/// A match's effect on the resources of its block.
pub(crate) struct Saving<'a> {
    pub cycles: f32,
    pub moves: f32,
    /// The block's demand with it.
    pub demand: Demand<'a>,
    /// For each of the match's nodes, [how much of its cost goes away](crate::Site::freed_shares).
    pub shares: SmallVec<[f32; 8]>,
}

impl<'a> Saving<'a> {
    pub fn of(
        candidate: &Match,
        graph: &Graph,
        before: &Demand<'a>,
        is_shareable: impl Fn(usize) -> bool,
    ) -> Result<Self, Obstacle> {
        let site = &candidate.site;
        let shares = site.freed_shares(graph, is_shareable)?;
        let mut demand = before.clone();
        for (&node, share) in site.nodes.iter().zip(&shares).rev() {
            let inst = &graph.nodes[node].inst;
            demand.add(&inst.op, &inst.inputs, inst.outputs.len(), -share);
        }
        let results = site.roots[..candidate.output_count].iter().flatten().count();
        demand.add(&Op::Machine(candidate.op), &site.operands(), results, 1.0);
        if let Some(adapter) = candidate.adapter {
            demand.add(&Op::Machine(adapter.op), &[Operand::Undefined, adapter.operand()], 1, 1.0);
        }
        // The dependences are priced apart, by the slack of the roots.
        let cycles = before.cycles(0.0) - demand.cycles(0.0);
        Ok(Self { cycles, moves: before.moves() - demand.moves(), demand, shares })
    }

    /// The likeliest reason why a match with this saving does not pay.
    pub fn obstacle(&self, candidate: &Match, target: &Target) -> Obstacle {
        if self.cycles > 0.0 {
            Obstacle::Latency(target.operations[&candidate.op].latency)
        } else if self.moves > 0.0 {
            Obstacle::BusyUnit
        } else if candidate.site.roots.contains(&None) {
            Obstacle::UnusedResults
        } else if self.shares.iter().any(|&share| share < 1.0) {
            Obstacle::SharedTemporaries
        } else {
            Obstacle::NoFewerMoves
        }
    }
}
