//! The dependence bound: the critical path of some code, and the recurrences of a loop. Only values make
//! dependences here, not memory.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use tram_ir::{Inst, Op, Operand, Value};

use super::tuning::{BLEND_LATENCY, ITERATIONS, LOOP_PATH_WEIGHT};
use crate::Target;

/// A parameter of a loop, and what it is in the next iteration.
pub type Carried = (Value, Operand);

/// The cycles from an instruction's inputs to its results.
pub fn latency(target: &Target, op: &Op) -> i32 {
    match op {
        Op::Machine(id) | Op::Requested(id, _) => target.operations[id].latency,
        Op::Select if target.control.predicated_buses == 0 => BLEND_LATENCY,
        Op::Copy => 0,
        _ => 1,
    }
}

/// Each operand of an instruction, with the cycles from it to the results. A flag that guards moves is needed early.
pub(super) fn operand_latencies(target: &Target, inst: &Inst) -> impl Iterator<Item = (Operand, i32)> {
    let latency = latency(target, &inst.op);
    let is_guarded_choice = inst.op == Op::Select && target.control.predicated_buses != 0;
    let first_flag = if is_guarded_choice { 2 } else { inst.inputs.len() };
    let guard_time = target.guard_time();
    let wait = move |index| if index < first_flag { latency } else { latency + guard_time };
    inst.operands().enumerate().map(move |(index, operand)| (operand, wait(index)))
}

/// The cycles that the dependences alone would take. `carried` is empty unless the code is a loop's whole body.
pub fn dependence_bound(target: &Target, insts: &[Inst], carried: &[Carried]) -> f32 {
    let critical_path = Arrivals::new(target, insts).critical_path() as f32;
    let period = Recurrences::new(target, insts, carried).period();
    period + path_weight(carried) * (critical_path - period).max(0.0)
}

/// How much a cycle counts on a path that is on no recurrence.
pub(super) fn path_weight(carried: &[Carried]) -> f32 {
    if carried.is_empty() { 1.0 } else { LOOP_PATH_WEIGHT }
}

/// The earliest cycle in which each value is ready, given units without limit. Values from elsewhere are ready in 0.
#[derive(Clone, Default)]
pub struct Arrivals {
    ready: FxHashMap<Value, i32>,
    critical_path: i32,
}

impl Arrivals {
    /// For instructions in an order in which they can run.
    pub fn new<'i>(target: &Target, insts: impl IntoIterator<Item = &'i Inst>) -> Self {
        let (mut arrivals, insts) = (Self::default(), insts.into_iter());
        arrivals.ready.reserve(insts.size_hint().0);
        insts.for_each(|inst| arrivals.add(target, inst));
        arrivals
    }

    /// Appends an instruction.
    pub fn add(&mut self, target: &Target, inst: &Inst) {
        let end = self.end_of(target, inst);
        self.ready.extend(inst.outputs.iter().map(|&output| (output, end)));
        self.critical_path = self.critical_path.max(end);
    }

    /// The cycle in which an operand is ready.
    pub fn of(&self, operand: Operand) -> i32 {
        operand.value().and_then(|value| self.ready.get(&value)).copied().unwrap_or(0)
    }

    /// The cycle in which an instruction is over.
    pub(super) fn end_of(&self, target: &Target, inst: &Inst) -> i32 {
        let ends = operand_latencies(target, inst).map(|(operand, latency)| self.of(operand) + latency);
        ends.max().unwrap_or_else(|| latency(target, &inst.op))
    }

    /// The longest chain of dependent instructions.
    pub fn critical_path(&self) -> i32 {
        self.critical_path
    }
}

/// One of a loop's [`Recurrences`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecurrenceId(usize);

/// The values of a loop that depend on themselves in an earlier iteration.
///
/// A recurrence is a strongly connected component of the values. Its *members* are numbered, and only dependences
/// within one recurrence are kept: the others can be met by starting one recurrence later than another.
#[derive(Clone, Default)]
pub struct Recurrences {
    members: FxHashMap<Value, (usize, RecurrenceId)>,
    /// From a member to a member of the same iteration, with the latency. They are in program order.
    forward: Vec<(usize, usize, f32)>,
    /// From a member to the parameter that it becomes.
    backward: Vec<(usize, usize)>,
}

impl Recurrences {
    /// For a loop's body in an order in which it can run.
    pub fn new<'i>(target: &Target, insts: impl IntoIterator<Item = &'i Inst>, carried: &[Carried]) -> Self {
        let mut recurrences = Self::default();
        if carried.is_empty() {
            return recurrences;
        }
        // An edge without a latency goes to the next iteration.
        let mut graph = DiGraph::<Value, Option<i32>>::new();
        let mut nodes = FxHashMap::<Value, NodeIndex>::default();
        for &(param, _) in carried {
            nodes.entry(param).or_insert_with(|| graph.add_node(param));
        }
        // What no parameter leads to is on no recurrence, and gets no node.
        for inst in insts {
            for (operand, latency) in operand_latencies(target, inst) {
                let Some(&from) = operand.value().and_then(|value| nodes.get(&value)) else { continue };
                for &output in &inst.outputs {
                    let to = *nodes.entry(output).or_insert_with(|| graph.add_node(output));
                    graph.add_edge(from, to, Some(latency));
                }
            }
        }
        for &(param, next) in carried {
            if let Some(&from) = next.value().and_then(|value| nodes.get(&value)) {
                graph.add_edge(from, nodes[&param], None);
            }
        }

        petgraph::algo::TarjanScc::new().run(&graph, |component| {
            let id = RecurrenceId(recurrences.members.len());
            for &node in component.iter().filter(|_| component.len() > 1) {
                recurrences.members.insert(graph[node], (recurrences.members.len(), id));
            }
        });
        for edge in graph.raw_edges() {
            let member = |node: NodeIndex| recurrences.members.get(&graph[node]).copied();
            let (Some((from, first)), Some((to, second))) = (member(edge.source()), member(edge.target())) else {
                continue;
            };
            match edge.weight {
                _ if first != second => {}
                Some(latency) => recurrences.forward.push((from, to, latency as f32)),
                None => recurrences.backward.push((from, to)),
            }
        }
        recurrences
    }

    /// The recurrence bound: the cycles by which each iteration must follow the last.
    pub fn period(&self) -> f32 {
        // The first iterations settle, and the rest show how fast the slowest recurrence advances.
        let mut ready = self.first_iteration();
        let settled = self.iterate(&mut ready, 0.0);
        let later = self.iterate(&mut ready, 0.0);
        (later - settled) / ITERATIONS as f32
    }

    /// Whether each of two values leads to the other.
    pub fn are_joined(&self, first: Operand, second: Operand) -> bool {
        self.member(first).zip(self.member(second)).is_some_and(|((_, ours), (_, theirs))| ours == theirs)
    }

    /// The number of a member, and its recurrence.
    pub(super) fn member(&self, operand: Operand) -> Option<(usize, RecurrenceId)> {
        self.members.get(&operand.value()?).copied()
    }

    /// When each member is ready, from the start of its own iteration, if one starts every `interval` cycles.
    pub(super) fn steady_state(&self, interval: f32) -> Vec<f32> {
        let mut ready = self.first_iteration();
        self.iterate(&mut ready, interval);
        ready
    }

    fn first_iteration(&self) -> Vec<f32> {
        let mut ready = vec![0.0; self.members.len()];
        self.propagate(&mut ready);
        ready
    }

    /// Times only rise from one iteration to the next, so those of the last need no clearing.
    fn propagate(&self, ready: &mut [f32]) {
        for &(from, to, latency) in &self.forward {
            ready[to] = ready[to].max(ready[from] + latency);
        }
    }

    /// Runs some more iterations, each `interval` cycles after the last. Gives when the last parameter is ready.
    fn iterate(&self, ready: &mut [f32], interval: f32) -> f32 {
        let mut starts = Vec::new();
        for _ in 0..ITERATIONS {
            // All are read before any is written, since one parameter may become another.
            starts.clear();
            starts.extend(self.backward.iter().map(|&(next, _)| (ready[next] - interval).max(0.0)));
            for (&(_, param), &start) in self.backward.iter().zip(&starts) {
                ready[param] = ready[param].max(start);
            }
            self.propagate(ready);
        }
        starts.into_iter().fold(0.0, f32::max)
    }
}
