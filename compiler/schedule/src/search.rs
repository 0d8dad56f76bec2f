//! Looks for a good plan for each segment: a few classic ones, then seeded mutations of the best.
//!
//! The search is bounded by a count of steps, never by time, so the result is the same on every host.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Setting;
use super::bounds::Bounds;
use super::graph::Graph;
use super::region::NodeId;
use super::segment::{Outcome, Plan, Run, Step};
use super::spill::Pressure;
use super::timeline::Timeline;

pub(super) struct Search<'a> {
    pub timeline: Timeline<'a>,
    setting: Setting<'a>,
    positions: IndexVec<NodeId, u32>,
    exit_positions: Vec<u32>,
    random: fastrand::Rng,
}

/// The orders that a plan can start from.
#[derive(Clone, Copy)]
enum Order {
    Source,
    /// Each result just before its first reader, which keeps few values live.
    DepthFirst,
    /// The longest path first.
    Critical,
}

/// The plans tried first: an order, a window, and the weights of a node's place in the order and of its height.
const CLASSIC_PLANS: [(Order, usize, f32, f32); 8] = [
    (Order::DepthFirst, 24, 0.1, 0.2),
    (Order::Source, 24, 0.1, 0.2),
    (Order::Critical, 48, 0.0, 0.3),
    (Order::DepthFirst, 8, 1.0, 0.0),
    (Order::DepthFirst, 64, 0.2, 0.1),
    (Order::Source, 6, 1.0, 0.0),
    (Order::Source, 64, 0.5, 1.0),
    (Order::DepthFirst, 1, 0.0, 0.0),
];

const MOST_TRIALS: usize = 600;

#[derive(Clone)]
struct Found {
    plan: Plan,
    transfer_at: Option<i32>,
    outcome: Outcome,
}

impl<'a> Search<'a> {
    pub fn new(timeline: Timeline<'a>, setting: Setting<'a>) -> Self {
        let mut positions = index_vec![0; timeline.region.nodes.len()];
        let (mut exit_positions, mut next) = (Vec::new(), 0..);
        for (segment, exit) in timeline.graph.segments.iter().zip(&timeline.region.exits) {
            exit_positions.extend(next.next());
            segment
                .iter()
                .chain(&exit.transfer)
                .zip(&mut next)
                .for_each(|(&node, position)| positions[node] = position);
        }
        exit_positions.extend(next.next());
        exit_positions.remove(0);
        Self { timeline, setting, positions, exit_positions, random: fastrand::Rng::with_seed(1) }
    }

    /// Schedules the next segment for good. It fails only if some node needs more registers than there are.
    pub fn schedule_segment(&mut self) -> Option<()> {
        let (region, graph, index) = (self.timeline.region, self.timeline.graph, self.timeline.ends.len());
        let size = graph.segments[index].len();
        let budget =
            self.timeline.steps + (region.exits[index].frequency * self.setting.effort * (size + 2) as f32) as u64;
        let pace = Bounds::new(self.timeline.target, graph.segments[index].iter().map(|&node| &region.nodes[node]))
            .resources()
            / size.max(1) as f32;
        let mut best: Option<Found> = None;
        for (order, window, place, height) in CLASSIC_PLANS {
            if self.timeline.steps >= budget && best.is_some() {
                break;
            }
            self.keep_better(&mut best, self.plan(order, window, place * pace, height));
        }
        let mut best = best?;
        let mut loose = best.clone();
        self.tighten(&mut best, &loose);
        for _ in 0..MOST_TRIALS.min(12 * size) {
            if self.timeline.steps >= budget {
                break;
            }
            let plan = self.mutate(&loose.plan, pace);
            let mut climbed = Some(loose);
            let is_level = self.keep_better(&mut climbed, plan);
            loose = climbed?;
            if is_level {
                self.tighten(&mut best, &loose);
            }
        }
        let outcome = self.run(&best.plan, best.transfer_at)?;
        self.timeline.close_segment(outcome.end);
        Some(())
    }

    /// Keeps a plan that is no worse, so that the search can cross plateaus.
    fn keep_better(&mut self, best: &mut Option<Found>, plan: Plan) -> bool {
        let Some(outcome) = self.trial(&plan, None) else { return false };
        let is_no_worse =
            best.as_ref().is_none_or(|best| (outcome.hope, outcome.cost) <= (best.outcome.hope, best.outcome.cost));
        if is_no_worse {
            *best = Some(Found { plan, transfer_at: None, outcome });
        }
        is_no_worse
    }

    /// Tries to end sooner than `best`, by giving the transfer its cycle first.
    fn tighten(&mut self, best: &mut Found, loose: &Found) {
        if (loose.outcome.end, loose.outcome.cost) < (best.outcome.end, best.outcome.cost) {
            *best = loose.clone();
        }
        let slots = self.timeline.target.control.delay_slots;
        for end in loose.outcome.hope..best.outcome.end {
            let transfer_at = Some(end - slots - 1);
            if let Some(outcome) = self.trial(&loose.plan, transfer_at) {
                *best = Found { plan: loose.plan.clone(), transfer_at, outcome };
                break;
            }
        }
    }

    fn trial(&mut self, plan: &Plan, transfer_at: Option<i32>) -> Option<Outcome> {
        let mark = self.timeline.mark();
        let outcome = self.run(plan, transfer_at);
        self.timeline.undo(mark);
        outcome
    }

    fn run(&mut self, plan: &Plan, transfer_at: Option<i32>) -> Option<Outcome> {
        let first = self.timeline.ends.len().checked_sub(1).map_or(0, |exit| self.exit_positions[exit]) + 1;
        plan.steps.iter().zip(first..).for_each(|(step, position)| self.positions[step.node] = position);
        let pressure = Pressure {
            positions: &self.positions,
            exit_positions: &self.exit_positions,
            allowance: if self.setting.headroom > 0 { -self.setting.headroom } else { plan.allowance },
            slot_address: self.setting.slot_address,
        };
        Run { timeline: &mut self.timeline, plan, pressure, transfer_at }.finish()
    }

    fn plan(&self, order: Order, window: usize, place_weight: f32, height_weight: f32) -> Plan {
        let (graph, index) = (self.timeline.graph, self.timeline.ends.len());
        let mut nodes = graph.segments[index].clone();
        match order {
            Order::Source => {}
            Order::DepthFirst => nodes = depth_first(graph, &nodes, self.timeline.region.exits[index].transfer),
            Order::Critical => nodes.sort_by_key(|&node| -graph.height[node]),
        }
        let step = |(place, node): (usize, NodeId)| {
            let handicap = place_weight * place as f32 - height_weight * graph.height[node] as f32;
            Step { node, handicap, delay: 0, turn: 0 }
        };
        Plan { steps: nodes.into_iter().enumerate().map(step).collect(), window, bypass_bonus: 0.5, allowance: 0 }
    }

    fn mutate(&mut self, plan: &Plan, pace: f32) -> Plan {
        let mut plan = plan.clone();
        let size = plan.steps.len();
        match self.random.u8(..16) {
            0 => plan.window = 1 << self.random.u8(..7),
            1 => plan.bypass_bonus = 3.0 * self.random.f32(),
            2 => plan.allowance = 1 - plan.allowance,
            3 => {
                let order = [Order::Source, Order::DepthFirst, Order::Critical][self.random.usize(..3)];
                let (place, height) = (self.random.f32().powi(2), self.random.f32().powi(2));
                let window = 4 << self.random.u8(..5);
                plan = self.plan(order, window, place * pace, height);
            }
            _ => {
                for _ in 0..1 + self.random.usize(..2 + size / 24) {
                    let step = &mut plan.steps[self.random.usize(..size)];
                    match self.random.u8(..8) {
                        0 | 1 => step.turn = self.random.u8(..),
                        2 => step.delay = if step.delay > 0 { 0 } else { self.random.u8(1..4) },
                        _ => step.handicap += 6.0 * (self.random.f32() - 0.5),
                    }
                }
            }
        }
        plan
    }
}

/// Lists each node after its predecessors, the deepest of them first.
fn depth_first(graph: &Graph, nodes: &[NodeId], transfer: Option<NodeId>) -> Vec<NodeId> {
    let mut depth: FxHashMap<NodeId, u32> = FxHashMap::default();
    for &node in nodes {
        depth.insert(node, graph.predecessors[node].iter().map(|from| depth[from] + 1).max().unwrap_or(0));
    }
    let sinks = nodes.iter().filter(|&&node| graph.successors[node].iter().all(|&next| Some(next) == transfer));
    let mut stack: Vec<_> = sinks.rev().map(|&node| (node, false)).collect();
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some((node, is_expanded)) = stack.pop() {
        if is_expanded {
            order.push(node);
        } else if seen.insert(node) {
            stack.push((node, true));
            let mut before = graph.predecessors[node].clone();
            before.sort_by_key(|from| depth[from]);
            stack.extend(before.into_iter().map(|from| (from, false)));
        }
    }
    order
}
