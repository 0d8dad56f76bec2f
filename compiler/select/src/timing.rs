//! When each value of a block is ready and when it is due, on two clocks.
//!
//! The first follows the paths through the block. The second runs only along the recurrences of a block that is its
//! own loop, in the steady state: there a parameter is ready one period before its next value.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::cost::Costs;
use super::graph::Setting;
use tram_ir::{Inst, Operand, Value};

/// A schedule never fills every slot, so only this part of the resource bound can hide latency.
const HIDDEN_BY_RESOURCES: f32 = 0.8;
/// Iterations overlap, so a path that is on no recurrence counts for less in a loop.
const LOOP_PATH_WEIGHT: f32 = 0.5;
/// A shorter path gains only if no other is as long.
const RELIEF_WEIGHT: f32 = 0.5;
/// Latency within the slack still takes freedom from the scheduler.
const SLACK_WEIGHT: f32 = 0.03;
/// Enough to find the period of recurrences that span a few iterations.
const ITERATIONS: usize = 6;
const NEVER: f32 = f32::NEG_INFINITY;

/// A cycle on each clock.
pub(super) type Moment = [f32; 2];

#[derive(Clone, Copy)]
pub(super) struct Time {
    pub ready: Moment,
    pub due: Moment,
    /// The recurrence that it is part of.
    pub recurrence: Option<usize>,
}

pub(super) struct Timing {
    times: FxHashMap<Value, Time>,
    /// The longest path and the longest recurrence.
    lengths: Moment,
    weights: Moment,
    /// The length up to which neither matters.
    hidden: f32,
}

pub(super) fn latest(a: Moment, b: Moment) -> Moment {
    [a[0].max(b[0]), a[1].max(b[1])]
}

impl Timing {
    /// `bound` is what the block's resources allow.
    pub fn new(insts: &[Inst], setting: &Setting, costs: &Costs, bound: f32) -> Self {
        let weights = [if setting.carried.is_empty() { 1.0 } else { LOOP_PATH_WEIGHT }, 1.0];
        let hidden = HIDDEN_BY_RESOURCES * bound;
        let mut timing = Self { times: FxHashMap::default(), lengths: [0.0; 2], weights, hidden };
        let start = |recurrence| Time { ready: [0.0; 2], due: [f32::INFINITY; 2], recurrence: Some(recurrence) };
        timing.times.extend(recurrences(insts, setting).map(|(value, recurrence)| (value, start(recurrence))));
        let mut carried = setting.carried.clone();
        carried.retain(|&(param, next)| timing.ready(next, timing.of(param.into()).recurrence)[1] != NEVER);

        timing.advance(insts, costs);
        if !carried.is_empty() {
            let first = timing.iterate(insts, costs, &carried, 0.0);
            let later = timing.iterate(insts, costs, &carried, 0.0);
            timing.lengths[1] = (later - first) / ITERATIONS as f32;
            timing.times.values_mut().for_each(|time| time.ready[1] = 0.0);
            timing.advance(insts, costs);
            timing.iterate(insts, costs, &carried, timing.lengths[1].max(hidden));
        }
        for &(param, next) in &carried {
            let due = timing.of(param.into()).ready[1] + timing.lengths[1].max(hidden);
            timing.demand(next, [f32::INFINITY, due]);
        }
        insts.iter().rev().for_each(|inst| timing.hasten_inputs(inst, costs));
        timing
    }

    fn advance(&mut self, insts: &[Inst], costs: &Costs) {
        for inst in insts {
            self.lengths[0] = self.lengths[0].max(self.finish(inst.operands(), costs.latency(&inst.op), None)[0]);
            for &output in &inst.outputs {
                let time = self.of(output.into());
                let ready = self.finish(inst.operands(), costs.latency(&inst.op), time.recurrence);
                self.times.insert(output, Time { ready, ..time });
            }
        }
    }

    /// Runs the loop a few times, each `period` cycles after the last, and gives the latest start of a parameter.
    fn iterate(&mut self, insts: &[Inst], costs: &Costs, carried: &[(Value, Operand)], period: f32) -> f32 {
        let mut starts = Vec::new();
        for _ in 0..ITERATIONS {
            starts = carried.iter().map(|&(_, next)| (self.of(next).ready[1] - period).max(0.0)).collect();
            for (&(param, _), &start) in carried.iter().zip(&starts) {
                self.times.entry(param).and_modify(|time| time.ready[1] = start);
            }
            self.advance(insts, costs);
        }
        starts.into_iter().fold(0.0, f32::max)
    }

    pub fn of(&self, operand: Operand) -> Time {
        let outside = Time { ready: [0.0, NEVER], due: [f32::INFINITY; 2], recurrence: None };
        operand.value().and_then(|value| self.times.get(&value)).copied().unwrap_or(outside)
    }

    /// Of the first result, or for a store of its end.
    pub fn of_inst(&self, inst: &Inst, costs: &Costs) -> Time {
        let mut time = self.of(inst.outputs.first().map_or(Operand::Undefined, |&output| output.into()));
        if inst.outputs.is_empty() {
            time.ready = self.finish(inst.operands(), costs.latency(&inst.op), None);
        }
        time.due[0] = time.due[0].min(self.lengths[0].max(self.hidden));
        time
    }

    /// As a value of this recurrence sees it.
    pub fn ready(&self, operand: Operand, recurrence: Option<usize>) -> Moment {
        let time = self.of(operand);
        [time.ready[0], if recurrence.is_some() && time.recurrence == recurrence { time.ready[1] } else { NEVER }]
    }

    pub fn finish(&self, inputs: impl Iterator<Item = Operand>, latency: f32, recurrence: Option<usize>) -> Moment {
        inputs.map(|input| self.ready(input, recurrence)).fold([0.0, NEVER], latest).map(|start| start + latency)
    }

    fn demand(&mut self, operand: Operand, due: Moment) {
        if let Some(time) = operand.value().and_then(|value| self.times.get_mut(&value)) {
            time.due = [time.due[0].min(due[0]), time.due[1].min(due[1])];
        }
    }

    /// Makes the inputs due in time for the outputs.
    pub fn hasten_inputs(&mut self, inst: &Inst, costs: &Costs) {
        let (latency, end) = (costs.latency(&inst.op), self.lengths[0].max(self.hidden));
        for input in inst.operands() {
            let recurrence = self.of(input).recurrence;
            let due =
                inst.outputs.iter().map(|&output| self.of(output.into())).fold([end, f32::INFINITY], |due, it| {
                    [due[0].min(it.due[0]), if it.recurrence == recurrence { due[1].min(it.due[1]) } else { due[1] }]
                });
            self.demand(input, due.map(|due| due - latency));
        }
    }

    /// The cycles that the block loses, or if negative gains, when a value is ready at another moment.
    pub fn delay(&self, time: Time, ready: Moment) -> f32 {
        let on = |clock: usize| {
            let (old, due, new) = (time.ready[clock], time.due[clock], ready[clock]);
            if old == NEVER || new == NEVER {
                return 0.0;
            }
            let late = (new - due.max(old)).max(0.0);
            let exposed = (self.lengths[clock] - self.hidden - (due - old).max(0.0)).max(0.0);
            let relief = if due - old < 0.5 { (old - new).clamp(0.0, exposed) } else { 0.0 };
            self.weights[clock] * (late - RELIEF_WEIGHT * relief + SLACK_WEIGHT * (new - old))
        };
        on(0) + on(1)
    }

    /// The cycles that the dependences alone would take.
    pub fn length(&self) -> f32 {
        self.lengths[1] + self.weights[0] * (self.lengths[0] - self.lengths[1]).max(0.0)
    }
}

/// The values that depend on themselves from one iteration to the next, each with a number for its recurrence.
fn recurrences(insts: &[Inst], setting: &Setting) -> impl Iterator<Item = (Value, usize)> {
    let (mut graph, mut nodes) = (DiGraph::<Value, ()>::new(), FxHashMap::<Value, NodeIndex>::default());
    let insts = if setting.carried.is_empty() { &[] } else { insts };
    let reads =
        insts.iter().flat_map(|inst| inst.outputs.iter().flat_map(|&to| inst.operands().map(move |it| (to, it))));
    for (to, from) in reads.chain(setting.carried.iter().copied()) {
        if let Some(from) = from.value() {
            let [from, to] = [from, to].map(|value| *nodes.entry(value).or_insert_with(|| graph.add_node(value)));
            graph.add_edge(from, to, ());
        }
    }
    let cycles = petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|nodes| nodes.len() > 1).enumerate();
    let numbered: Vec<_> = cycles.flat_map(|(index, nodes)| nodes.into_iter().map(move |node| (node, index))).collect();
    numbered.into_iter().map(move |(node, index)| (graph[node], index))
}
