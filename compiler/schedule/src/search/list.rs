//! The list scheduler: one run over one block, by one plan.
//!
//! It places the block's nodes, then the exit's bindings, then its transfer. It goes node by node,
//! not cycle by cycle, so a node may fill a gap behind those that were placed before it.
//!
//! # Invariants
//!
//! - A node is tried only when all its predecessors are placed, and never before the *floor* that
//!   their order demands. Latencies need no care here: a value cannot be routed before it is there.
//! - The oldest unplaced step is always ready, and can be forced. So a run without a fixed cycle
//!   for the transfer fails only if a node needs more registers than there are.
//! - When a run succeeds, nothing is in flight at its end.
//!
//! # Example
//!
//! Two steps are ready. `x` could go in cycle 3 and has the handicap 0.5; `y` has cycle 4 and 0.
//! `x` has the lesser sum, 3.5, and is tried in cycle 3. If that is full its sum becomes 4.5, so `y`
//! is tried next, in cycle 4.

use log::trace;
use smallvec::SmallVec;
use tram_target::Target;

use super::bind::bind_all;
use super::plan::{Plan, Step};
use crate::agenda::Agenda;
use crate::draft::Draft;
use crate::exits::ClosedExits;
use crate::force::force;
use crate::graph::Graph;
use crate::place::{Placer, TieBreak, last_cycle_for};
use crate::region::{Node, NodeId, Region, Val, Work};
use crate::spill::{SlotAddress, Spiller, takes_registers};
use crate::timing::{FOREVER, end_of_transfer, transfer_cycle};
use crate::tuning::{LOOK_BACK, SHORT_LOOK_BACK};

/// What all the runs over a region share.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub target: &'a Target<'a>,
    pub region: &'a Region,
    pub graph: &'a Graph,
    pub slot_address: SlotAddress<'a>,
    /// Registers kept free for computing the addresses of spill slots.
    pub headroom: i32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    /// The first cycle after the exit.
    pub end: i32,
    /// What `end` could be if the transfer had its bus early enough to have its delay slots filled.
    pub ideal_end: i32,
    pub cost: i32,
}

pub(super) struct ListScheduler<'r> {
    problem: &'r Problem<'r>,
    exits: &'r ClosedExits,
    agenda: &'r mut Agenda,
    plan: &'r Plan,
    placer: Placer<'r>,
    /// See [`Spiller`].
    allowance: i32,
    transfer: Option<NodeId>,
    /// A cycle for the transfer, which all else must then fit round. Without one it goes last.
    transfer_at: Option<i32>,
}

#[derive(Clone, Copy)]
enum Status {
    Waiting {
        predecessors: usize,
    },
    Ready {
        /// The first cycle that its order and the exits allow.
        floor: i32,
        /// The first cycle that is still worth trying.
        next_try: i32,
    },
}

/// A ready step that competes to be placed next.
struct Candidate {
    /// Its index among the pending steps.
    slot: usize,
    handicap: f32,
    cycle: i32,
}

impl Candidate {
    fn rank(&self) -> f32 {
        self.handicap + self.cycle as f32
    }
}

impl<'r> ListScheduler<'r> {
    pub fn new(
        problem: &'r Problem<'r>,
        exits: &'r ClosedExits,
        agenda: &'r mut Agenda,
        plan: &'r Plan,
        transfer_at: Option<i32>,
    ) -> Self {
        let transfer = problem.region.exits[agenda.block()].transfer;
        agenda.restart_block(plan.steps.iter().map(|step| step.node), transfer);
        let allowance = match problem.headroom {
            0 => i32::from(plan.overcommits),
            headroom => -headroom,
        };
        let placer = Placer::new(exits, problem.region.shares_operands);
        Self { problem, exits, agenda, plan, placer, allowance, transfer, transfer_at }
    }

    /// The caller undoes a run that fails.
    pub fn run(mut self, draft: &mut Draft) -> Option<Outcome> {
        let target = self.problem.target;
        self.place_steps(draft)?;
        let bindings = &self.problem.region.exits[self.agenda.block()].bindings;
        let bound = bind_all(draft, &self.spiller(), bindings, self.deadline())?;

        let mut ideal_end = draft.table.frontier();
        let mut end = ideal_end;
        if let Some(transfer) = self.transfer {
            if self.agenda.cycle(transfer).is_none() {
                let ideal_cycle = self.place_transfer_last(draft, transfer)?;
                ideal_end = ideal_end.max(end_of_transfer(target, ideal_cycle));
            }
            end = end_of_transfer(target, self.agenda.cycle(transfer)?);
        }
        if draft.table.frontier() > end {
            return None;
        }
        // The next block may overwrite the bound registers, once the exit's target has them.
        for segment in bound {
            draft.housing.end_at(segment, end);
        }
        draft.table.extend_frontier(end);
        Some(Outcome { end, ideal_end, cost: draft.table.cost() })
    }

    fn node(&self, id: NodeId) -> &'r Node {
        &self.problem.region.nodes[id]
    }

    fn spiller(&self) -> Spiller<'_> {
        Spiller::new(self.placer, self.agenda, self.problem.slot_address, self.allowance)
    }

    fn force(&self, draft: &mut Draft, node: &Node, floor: i32) -> Option<i32> {
        force(draft, &self.placer, &self.spiller(), node, floor, floor)
    }

    /// The cycle by which everything must be over.
    fn deadline(&self) -> i32 {
        self.transfer_at.map_or(FOREVER, |cycle| end_of_transfer(self.problem.target, cycle))
    }

    fn place_steps(&mut self, draft: &mut Draft) -> Option<()> {
        let (graph, steps) = (self.problem.graph, &self.plan.steps);
        let initial = |step: &Step| self.status(draft, step, graph.predecessors(step.node).len());
        let mut statuses: Vec<_> = steps.iter().map(initial).collect();
        // Indexes of steps, the oldest last, where removing is cheap.
        let mut pending: Vec<usize> = (0..steps.len()).rev().collect();
        while !pending.is_empty() {
            // The transfer takes its bus before the nodes around its cycle can.
            if self.transfer_at.is_some_and(|at| at <= draft.table.frontier() + SHORT_LOOK_BACK) {
                self.place_fixed_transfer(draft)?;
            }
            let slot = self.place_next(draft, &pending, &mut statuses)?;
            let placed = steps[pending.remove(slot)].node;
            for &next in graph.successors(placed) {
                if Some(next) == self.transfer {
                    continue;
                }
                let index = self.agenda.index_in_block(next);
                if let Status::Waiting { predecessors } = statuses[index] {
                    statuses[index] = self.status(draft, &steps[index], predecessors - 1);
                }
            }
            if draft.table.frontier() > self.deadline() {
                return None;
            }
        }
        self.place_fixed_transfer(draft)
    }

    /// The status of a step with so many unplaced predecessors.
    fn status(&self, draft: &Draft, step: &Step, predecessors: usize) -> Status {
        if predecessors > 0 {
            return Status::Waiting { predecessors };
        }
        let node = self.node(step.node);
        let mut floor = self.exits.earliest(draft, node);
        for &(before, delay) in &node.after {
            // One that no exit needs is never placed, and orders nothing.
            if let Some(cycle) = self.agenda.cycle(before) {
                floor = floor.max(cycle + delay);
            }
        }
        let next_try = floor.max(draft.operands_ready(node)) + i32::from(step.delay);
        Status::Ready { floor, next_try }
    }

    /// Places the most urgent of the pending steps, and says which of them that was.
    fn place_next(&mut self, draft: &mut Draft, pending: &[usize], statuses: &mut [Status]) -> Option<usize> {
        let frontier = draft.table.frontier();
        let mut candidates = self.candidates(draft, pending, statuses);
        loop {
            let candidate = candidates.iter_mut().min_by(|a, b| a.rank().total_cmp(&b.rank()))?;
            let index = pending[candidate.slot];
            let Status::Ready { floor, next_try } = &mut statuses[index] else {
                unreachable!("a candidate is ready");
            };
            let step = &self.plan.steps[index];
            let node = self.node(step.node);
            let is_past_frontier = candidate.cycle > frontier;
            let is_stuck = || is_past_frontier && candidate.cycle > last_cycle_for(draft, node);
            let cycle = if node.work == Work::Fence {
                *floor
            } else if self.spiller().is_needed_for(draft, node) || is_stuck() {
                trace!("n{} is forced", step.node.raw());
                let recent = self.agenda.latest_trigger() - SHORT_LOOK_BACK;
                self.force(draft, node, recent.max(*floor))?
            } else if self.placer.place(draft, node, candidate.cycle, step.tie_break).is_some() {
                candidate.cycle
            } else {
                candidate.cycle += 1;
                // Before the frontier, a full cycle stays full. Past it only registers were
                // lacking, and other nodes may free some, so those cycles will be tried again.
                *next_try = candidate.cycle.min(frontier).max(*next_try);
                continue;
            };
            trace!("n{} goes in cycle {cycle}", step.node.raw());
            self.agenda.record(step.node, cycle);
            return Some(candidate.slot);
        }
    }

    /// The ready steps in the plan's window, oldest first.
    fn candidates(&self, draft: &Draft, pending: &[usize], statuses: &[Status]) -> SmallVec<[Candidate; 16]> {
        let oldest_gap = self.agenda.latest_trigger() - LOOK_BACK;
        let scarce: SmallVec<[_; 8]> = self.spiller().scarce_classes(draft).collect();
        let mut candidates = SmallVec::new();
        for (slot, &index) in pending.iter().enumerate().rev().take(self.plan.window) {
            let Status::Ready { next_try, .. } = statuses[index] else { continue };
            let step = &self.plan.steps[index];
            let node = self.node(step.node);
            // Only the oldest step may use up the last registers, so running ahead causes no spill.
            let runs_ahead = slot + 1 < pending.len();
            if runs_ahead && scarce.iter().any(|&class| takes_registers(draft, node, class)) {
                continue;
            }
            let freed_ports = node.reads().filter(|&value| dies_in_port(draft, value)).count();
            let handicap = step.handicap - self.plan.bypass_bonus * freed_ports as f32;
            candidates.push(Candidate { slot, handicap, cycle: next_try.max(oldest_gap) });
        }
        candidates
    }

    /// Places the transfer in its fixed cycle, if it has one, is ready and is not placed yet.
    fn place_fixed_transfer(&mut self, draft: &mut Draft) -> Option<()> {
        let (Some(transfer), Some(cycle)) = (self.transfer, self.transfer_at) else { return Some(()) };
        let is_placed = |node: &NodeId| self.agenda.cycle(*node).is_some();
        let predecessors = self.problem.graph.predecessors(transfer);
        if is_placed(&transfer) || !predecessors.iter().all(is_placed) {
            return Some(());
        }
        let node = self.node(transfer);
        if draft.has_operands(node) {
            self.placer.place(draft, node, cycle, TieBreak::FIRST)?;
        } else if self.force(draft, node, cycle)? != cycle {
            return None;
        }
        self.agenda.record_transfer(transfer, cycle);
        Some(())
    }

    /// Places the transfer so that its delay slots cover the end of the block, or as soon after
    /// that as there is room. Gives the cycle that its operands and the last exit would allow.
    fn place_transfer_last(&mut self, draft: &mut Draft, transfer: NodeId) -> Option<i32> {
        let (target, node) = (self.problem.target, self.node(transfer));
        let last_end = self.exits.ends().last().copied().unwrap_or(0);
        let wanted = transfer_cycle(target, draft.table.frontier());
        let mark = draft.mark();
        let wanted = wanted.max(last_end);
        let mut cycle = self.force(draft, node, wanted)?;
        // What had to be spilled, reloaded or computed again for the transfer must be over in time too.
        while draft.table.frontier() > end_of_transfer(target, cycle) {
            draft.undo(mark);
            cycle = force(draft, &self.placer, &self.spiller(), node, wanted, cycle + 1)?;
        }
        self.agenda.record_transfer(transfer, cycle);
        // A condition takes a cycle to reach its guard.
        let decided = draft.operands_ready(node) + i32::from(node.guard.is_some());
        Some(decided.max(last_end).min(cycle))
    }
}

/// Whether a value waits in a port for its last reader, which can spare it a write-back.
fn dies_in_port(draft: &Draft, value: Val) -> bool {
    let is_port = |cell| draft.target.bank_of(cell).is_port;
    draft.housing[value].uses == 1 && draft.housing.pinned_cell(value).is_some_and(is_port)
}
