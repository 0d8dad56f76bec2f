//! What one match would save.

use smallvec::SmallVec;

use super::account::Obstacle;
use super::catalogue::Catalogue;
use super::cost::{Costs, Load};
use super::graph::{Graph, State};
use super::matches::Match;
use tram_ir::{Op, Operand};

/// A match's effect on the resources of its block.
pub(super) struct Saving {
    pub cycles: f32,
    pub moves: f32,
    /// The block's load with it.
    pub load: Load,
    /// For each of the match's nodes, how much of its cost goes away.
    pub shares: SmallVec<[f32; 8]>,
}

impl Saving {
    /// A temporary that others read stays. If `is_shareable` says that they can all absorb it too, each pays a part.
    pub fn of(
        candidate: &Match,
        graph: &Graph,
        (catalogue, costs): (&Catalogue, &Costs),
        before: &Load,
        is_shareable: impl Fn(usize) -> bool,
    ) -> Result<Self, Obstacle> {
        let (operands, mut load) = (candidate.operands(), before.clone());
        let mut shares: SmallVec<[f32; 8]> = smallvec::smallvec![0.0; candidate.nodes.len()];
        for (index, &id) in candidate.nodes.iter().enumerate().rev() {
            let node = &graph.nodes[id];
            let is_output = |operand: &&Operand| operand.value().is_some_and(|it| node.inst.outputs.contains(&it));
            let readers = candidate.nodes.iter().zip(&shares).skip(index + 1);
            let reads = |reader: usize| graph.nodes[reader].inst.inputs.iter().filter(is_output).count() as f32;
            let absorbed: f32 = readers.map(|(&reader, share)| share * reads(reader)).sum();
            let uses = node.inst.outputs.iter().map(|&output| graph.facts(output.into()).uses).sum::<u32>() as f32;
            let is_input = operands.iter().any(|operand| is_output(&operand));
            let share = match (node.state, candidate.roots().any(|root| root == id)) {
                (State::Fused | State::Removed, _) => return Err(Obstacle::Overlap),
                (_, true) if is_input => return Err(Obstacle::Order),
                (_, true) => 1.0,
                (State::Original, _) if !is_input && absorbed >= uses => 1.0,
                (State::Original, _) if node.effects.touches_memory() => return Err(Obstacle::SharedLoad),
                (State::Original, _) if !is_input && is_shareable(id) => absorbed / uses,
                _ => 0.0,
            };
            shares[index] = share;
            costs.add(&mut load, &node.inst.op, &node.inst.inputs, node.inst.outputs.len(), -share);
        }
        let pattern = &catalogue.patterns[candidate.pattern];
        let results = candidate.roots[..pattern.output_count].iter().flatten().count();
        costs.add(&mut load, &Op::Machine(pattern.op), &operands, results, 1.0);
        if let Some(adapter) = candidate.adapter {
            costs.add(&mut load, &Op::Machine(adapter.op), &[Operand::Undefined, Operand::Const(adapter.word)], 1, 1.0);
        }
        let cycles = costs.cycles(before, 0.0) - costs.cycles(&load, 0.0);
        Ok(Self { cycles, moves: before.moves - load.moves, load, shares })
    }

    /// The likeliest reason why a match with this saving does not pay.
    pub fn obstacle(&self, candidate: &Match) -> Obstacle {
        if self.cycles > 0.0 {
            Obstacle::Latency
        } else if self.moves > 0.0 {
            Obstacle::BusyUnit
        } else if candidate.roots.contains(&None) {
            Obstacle::UnusedResults
        } else if self.shares.iter().any(|&share| share < 1.0) {
            Obstacle::SharedTemporaries
        } else {
            Obstacle::NoFewerMoves
        }
    }
}
