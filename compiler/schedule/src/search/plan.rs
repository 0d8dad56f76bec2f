//! Plans, which steer the list scheduler, and how the search makes and mutates them.

use fastrand::Rng;
use tram_target::Target;

use crate::bounds::demand_of;
use crate::graph::Graph;
use crate::order::Order;
use crate::place::TieBreak;
use crate::region::{NodeId, Region};
use crate::tuning::{self, Heuristic};

/// Everything that steers one run over one block. The same plan always gives the same schedule.
#[derive(Clone)]
pub(super) struct Plan {
    /// The block's nodes, each after its predecessors.
    pub steps: Vec<Step>,
    /// How many of the first unplaced steps compete. It bounds how many values are live at once.
    pub window: usize,
    /// How much earlier a node counts for each value in a result port that it is the last to read.
    pub bypass_bonus: f32,
    /// Whether one more value may be live than there are registers, waiting in a result port.
    pub overcommits: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub node: NodeId,
    /// Added to the cycle in which the node could go. The least sum goes first.
    pub handicap: f32,
    /// How many cycles it waits when it could go.
    pub delay: u8,
    pub tie_break: TieBreak,
}

/// Makes the plans for one block.
pub(super) struct Planner<'g> {
    graph: &'g Graph,
    nodes: &'g [NodeId],
    transfer: Option<NodeId>,
    /// The cycles that a node takes if only resources limit the block. It turns a place in an order
    /// into a time.
    pace: f32,
}

impl<'g> Planner<'g> {
    pub fn new(target: &Target, region: &Region, graph: &'g Graph, block: usize) -> Self {
        let nodes = graph.block(block);
        let demand = demand_of(target, nodes.iter().map(|&node| &region.nodes[node]));
        let pace = demand.bound() / nodes.len().max(1) as f32;
        Self { graph, nodes, transfer: region.exits[block].transfer, pace }
    }

    pub fn plan(&self, heuristic: Heuristic) -> Plan {
        let place_weight = heuristic.place_weight * self.pace;
        let step = |(place, node): (usize, NodeId)| {
            let urgency = heuristic.height_weight * self.graph.height(node) as f32;
            let handicap = place_weight * place as f32 - urgency;
            Step { node, handicap, delay: 0, tie_break: TieBreak::FIRST }
        };
        let order = heuristic.order.sort(self.graph, self.nodes, self.transfer);
        Plan {
            steps: order.into_iter().enumerate().map(step).collect(),
            window: heuristic.window,
            bypass_bonus: tuning::BYPASS_BONUS,
            overcommits: false,
        }
    }

    pub fn mutate(&self, plan: &Plan, random: &mut Rng) -> Plan {
        let mut plan = plan.clone();
        match random.u8(..tuning::MUTATION_KINDS) {
            0 => plan.window = 1 << random.u8(tuning::WINDOW_EXPONENTS),
            1 => plan.bypass_bonus = tuning::MOST_BYPASS_BONUS * random.f32(),
            2 => plan.overcommits = !plan.overcommits,
            3 => plan = self.plan(random_heuristic(random)),
            _ => {
                let size = plan.steps.len();
                let nudges = 1 + random.usize(..2 + size / tuning::NODES_PER_NUDGE);
                for _ in 0..nudges {
                    nudge(&mut plan.steps[random.usize(..size)], random);
                }
            }
        }
        plan
    }
}

fn random_heuristic(random: &mut Rng) -> Heuristic {
    Heuristic {
        order: Order::ALL[random.usize(..Order::ALL.len())],
        // Squaring favours small weights, as the classic plans do.
        place_weight: random.f32().powi(2),
        height_weight: random.f32().powi(2),
        window: 1 << random.u8(tuning::NEW_WINDOW_EXPONENTS),
    }
}

fn nudge(step: &mut Step, random: &mut Rng) {
    match random.u8(..tuning::NUDGE_KINDS) {
        0 | 1 => step.tie_break = TieBreak(random.u8(..)),
        2 if step.delay > 0 => step.delay = 0,
        2 => step.delay = random.u8(tuning::NUDGE_DELAYS),
        _ => step.handicap += tuning::NUDGE_SPREAD * (random.f32() - 0.5),
    }
}
