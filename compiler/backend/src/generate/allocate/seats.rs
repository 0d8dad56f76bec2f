//! The problem that the allocator solves: a *seat* for each value at each gate, and what a register there would save.

use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Problem;
use crate::generate::convention::Place;
use crate::generate::traces::{TraceId, closing_call};
use tram_ir::{Edge, End, Function, Op, Operand, Value};
use tram_target::{Files, members};

index_vec::define_index_type! {
    pub(super) struct SeatId = u32;
}

/// What a register saves, in about the cost of an operation each.
const LOAD: f32 = 1.5;
const STORE: f32 = 1.0;
const LONG_IMMEDIATE: f32 = 0.3;

#[derive(Clone)]
pub(super) struct Seat {
    pub gate: TraceId,
    pub value: Value,
    /// The loads and stores that a register saves, by frequency.
    pub weight: f32,
    /// How often it is read, and how often by an operation that each file cannot feed directly.
    pub reads: f32,
    pub awkward: Vec<(Files, f32)>,
    /// The seats that it passes its word to and gets it from, and how often.
    pub onward: Vec<(SeatId, f32)>,
    pub back: Vec<(SeatId, f32)>,
    /// Some edge gives it a word that had no seat.
    pub is_fresh: bool,
    /// Registers that a call or a return wants it in.
    pub hints: Vec<(usize, f32)>,
    /// Set where the calling convention decides.
    pub fixed: Option<Place>,
}

pub(super) struct Seats<'a> {
    problem: &'a Problem<'a>,
    pub list: IndexVec<SeatId, Seat>,
    first: IndexVec<TraceId, SeatId>,
    /// Values that edges pass to one another and that never share a gate have one web, and so one slot.
    pub web: IndexVec<Value, Value>,
}

/// What a value that is live at the end of an edge was at its start.
pub(in crate::generate) fn source(function: &Function, edge: &Edge, value: Value) -> Operand {
    function.blocks[edge.target]
        .params
        .iter()
        .position(|&param| param == value)
        .map_or(value.into(), |at| edge.args[at])
}

impl<'a> Seats<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let mut seats = Self { problem, list: IndexVec::new(), first: IndexVec::new(), web: IndexVec::new() };
        for (gate, live) in problem.liveness.at_gate.iter_enumerated() {
            seats.first.push(seats.list.next_idx());
            seats.list.extend(live.iter().map(|&value| Seat {
                gate,
                value,
                weight: 0.0,
                reads: 0.0,
                awkward: Vec::new(),
                onward: Vec::new(),
                back: Vec::new(),
                is_fresh: false,
                hints: Vec::new(),
                fixed: None,
            }));
        }
        for trace in problem.traces.list.indices() {
            seats.weigh_uses(trace);
            seats.follow_exits(trace);
        }
        seats.web = seats.find_webs();
        seats
    }

    pub fn find(&self, trace: TraceId, operand: Operand) -> Option<SeatId> {
        let gate = self.problem.traces.list[trace].gate;
        Some(self.first[gate] + self.problem.liveness.at_gate[gate].binary_search(&operand.value()?).ok()?)
    }

    pub fn at(&self, gate: TraceId) -> impl Iterator<Item = SeatId> + use<> {
        let first = self.first[gate];
        (0..self.problem.liveness.at_gate[gate].len()).map(move |index| first + index)
    }

    /// What it costs to get a value that has no register.
    pub fn fetch_cost(&self, value: Value) -> f32 {
        match self.problem.constants.get(&value) {
            Some(&word) if self.problem.target.can_carry(word) => LONG_IMMEDIATE,
            _ => LOAD,
        }
    }

    pub fn store_cost(&self, value: Value) -> f32 {
        if self.problem.constants.contains_key(&value) { 0.0 } else { STORE }
    }

    fn weigh_uses(&mut self, trace: TraceId) {
        let Problem { target, function, traces, link, convention, .. } = *self.problem;
        let mut fetched = FxHashSet::default();
        for &id in &traces.list[trace].blocks {
            let block = &function.blocks[id];
            let direct = |op: &Op| op.operation().map_or(Files::MAX, |op| target.operations[&op].direct_files);
            let by_insts =
                block.insts.iter().flat_map(|inst| inst.operands().map(|operand| (operand, direct(&inst.op))));
            let returned = matches!(block.end, End::Return(_)).then_some(link.into());
            let by_end = block.end.own_operands().into_iter().chain(returned).map(|operand| (operand, Files::MAX));
            for (operand, direct) in by_insts.chain(by_end) {
                let Some(id) = self.find(trace, operand) else { continue };
                let cost = self.fetch_cost(self.list[id].value);
                let seat = &mut self.list[id];
                seat.weight += block.frequency * cost * if fetched.insert(id) { 1.0 } else { 0.4 };
                seat.reads += block.frequency;
                let awkward = !direct & (Files::MAX >> (Files::BITS as usize - target.files.len()));
                seat.awkward.extend((members(awkward).count() > 0).then_some((awkward, block.frequency)));
            }
            let passed = match (&block.end, closing_call(block)) {
                (_, Some(call)) => &call.inputs[1..],
                (End::Return(results), _) => results,
                _ => &[],
            };
            for (register, &operand) in passed.iter().enumerate().take(convention.arguments.len()) {
                self.find(trace, operand)
                    .into_iter()
                    .for_each(|seat| self.list[seat].hints.push((register, block.frequency)));
            }
        }
    }

    fn follow_exits(&mut self, trace: TraceId) {
        let Problem { function, traces, .. } = *self.problem;
        let mut gates = FxHashSet::default();
        for (from, edge, frequency) in traces.exits(function, trace) {
            let (gate, block) = (traces.gate_of(edge.target), &function.blocks[from]);
            let is_switch = matches!(block.end, End::Switch(..));
            if is_switch && !gates.insert(gate) {
                continue;
            }
            let frequency = if is_switch { block.frequency } else { frequency };
            for seat in self.at(gate) {
                let value = self.list[seat].value;
                match self.find(trace, source(function, edge, value)) {
                    Some(before) => {
                        self.list[before].onward.push((seat, frequency));
                        self.list[seat].back.push((before, frequency));
                    }
                    None => {
                        self.list[seat].weight += block.frequency * self.store_cost(value);
                        self.list[seat].is_fresh = true;
                    }
                }
            }
        }
    }

    fn find_webs(&self) -> IndexVec<Value, Value> {
        let Problem { function, traces, constants, .. } = *self.problem;
        let mut gates: IndexVec<Value, FxHashSet<TraceId>> = index_vec![FxHashSet::default(); function.types.len()];
        self.list.iter().for_each(|seat| _ = gates[seat.value].insert(seat.gate));
        let mut passes: FxHashMap<(Value, Value), f32> = FxHashMap::default();
        // After `longjmp`, a slot must still hold a value that seemed dead.
        if function.insts().all(|inst| inst.op != Op::CallReturningTwice) {
            for (_, edge, frequency) in traces.list.indices().flat_map(|trace| traces.exits(function, trace)) {
                for (&param, arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let arg = arg.value().filter(|arg| !constants.contains_key(arg));
                    arg.into_iter().for_each(|arg| *passes.entry((param, arg)).or_default() += frequency);
                }
            }
        }
        let mut passes: Vec<_> = passes.into_iter().collect();
        passes.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let mut sets = UnionFind::<u32>::new(gates.len());
        for ((param, arg), _) in passes {
            let mut pair = [param, arg].map(|value| Value::from_raw(sets.find_mut(value.raw())));
            pair.sort_by_key(|&web| gates[web].len());
            if pair[0] != pair[1] && gates[pair[0]].is_disjoint(&gates[pair[1]]) {
                let [smaller, mut larger] = pair.map(|web| std::mem::take(&mut gates[web]));
                larger.extend(smaller);
                sets.union(param.raw(), arg.raw());
                gates[Value::from_raw(sets.find_mut(param.raw()))] = larger;
            }
        }
        sets.into_labeling().into_iter().map(Value::from_raw).collect()
    }
}
