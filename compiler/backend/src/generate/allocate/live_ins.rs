//! The problem that the allocator solves: the live-ins, the edges that join them, and what a register would save each.

use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Problem;
use crate::generate::convention::Place;
use crate::generate::traces::{TraceId, closing_call};
use crate::tuning::allocation::{LATER_READ, LOAD, LONG_IMMEDIATE, STORE};
use tram_ir::{Edge, End, Function, Op, Operand, Value};
use tram_target::{Files, members};

index_vec::define_index_type! {
    pub(super) struct LiveInId = u32;
}

#[derive(Clone)]
pub(super) struct LiveIn {
    pub entry: TraceId,
    pub value: Value,
    /// The loads and stores that a register saves, by frequency.
    pub weight: f32,
    /// How often it is read, and how often by an operation that each file cannot feed directly.
    pub reads: f32,
    pub awkward: Vec<(Files, f32)>,
    /// The live-ins that it passes its word to and gets it from, and how often.
    pub onward: Vec<(LiveInId, f32)>,
    pub back: Vec<(LiveInId, f32)>,
    /// Some edge gives it a word that had no live-in.
    pub is_fresh: bool,
    /// Registers that a call or a return wants it in.
    pub hints: Vec<(usize, f32)>,
    /// Set where the calling convention decides.
    pub fixed: Option<Place>,
}

pub(super) struct LiveIns<'a> {
    problem: &'a Problem<'a>,
    pub list: IndexVec<LiveInId, LiveIn>,
    first: IndexVec<TraceId, LiveInId>,
    /// Values that edges pass to one another and that never share an entry have one web, and so one slot.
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

impl<'a> LiveIns<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let mut live_ins = Self { problem, list: IndexVec::new(), first: IndexVec::new(), web: IndexVec::new() };
        for (entry, live) in problem.liveness.at_entry.iter_enumerated() {
            live_ins.first.push(live_ins.list.next_idx());
            live_ins.list.extend(live.iter().map(|&value| LiveIn {
                entry,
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
            live_ins.weigh_uses(trace);
            live_ins.follow_exits(trace);
        }
        live_ins.web = live_ins.find_webs();
        live_ins
    }

    pub fn find(&self, trace: TraceId, operand: Operand) -> Option<LiveInId> {
        let entry = self.problem.traces.list[trace].entry;
        Some(self.first[entry] + self.problem.liveness.at_entry[entry].binary_search(&operand.value()?).ok()?)
    }

    pub fn at(&self, entry: TraceId) -> impl Iterator<Item = LiveInId> + use<> {
        let first = self.first[entry];
        (0..self.problem.liveness.at_entry[entry].len()).map(move |index| first + index)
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

    /// Credits each live-in of a trace with the fetches that a register would save there.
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
                let live_in = &mut self.list[id];
                live_in.weight += block.frequency * cost * if fetched.insert(id) { 1.0 } else { LATER_READ };
                live_in.reads += block.frequency;
                let awkward = !direct & (Files::MAX >> (Files::BITS as usize - target.files.len()));
                live_in.awkward.extend((members(awkward).count() > 0).then_some((awkward, block.frequency)));
            }
            let passed = match (&block.end, closing_call(block)) {
                (_, Some(call)) => &call.inputs[1..],
                (End::Return(results), _) => results,
                _ => &[],
            };
            for (register, &operand) in passed.iter().enumerate().take(convention.arguments.len()) {
                self.find(trace, operand)
                    .into_iter()
                    .for_each(|live_in| self.list[live_in].hints.push((register, block.frequency)));
            }
        }
    }

    /// Joins the live-ins of a trace to those of its successors. A value that the trace makes would need a store.
    fn follow_exits(&mut self, trace: TraceId) {
        let Problem { function, traces, .. } = *self.problem;
        let mut entries = FxHashSet::default();
        for (from, edge, frequency) in traces.exits(function, trace) {
            let (entry, block) = (traces.entry_of(edge.target), &function.blocks[from]);
            let is_switch = matches!(block.end, End::Switch(..));
            if is_switch && !entries.insert(entry) {
                continue;
            }
            let frequency = if is_switch { block.frequency } else { frequency };
            for live_in in self.at(entry) {
                let value = self.list[live_in].value;
                match self.find(trace, source(function, edge, value)) {
                    Some(before) => {
                        self.list[before].onward.push((live_in, frequency));
                        self.list[live_in].back.push((before, frequency));
                    }
                    None => {
                        self.list[live_in].weight += block.frequency * self.store_cost(value);
                        self.list[live_in].is_fresh = true;
                    }
                }
            }
        }
    }

    /// Coalesces parameters with their arguments, the most often passed first, unless both are live at some entry.
    fn find_webs(&self) -> IndexVec<Value, Value> {
        let Problem { function, traces, constants, .. } = *self.problem;
        let mut entries: IndexVec<Value, FxHashSet<TraceId>> = index_vec![FxHashSet::default(); function.types.len()];
        self.list.iter().for_each(|live_in| _ = entries[live_in.value].insert(live_in.entry));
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
        let mut sets = UnionFind::<u32>::new(entries.len());
        for ((param, arg), _) in passes {
            let mut pair = [param, arg].map(|value| Value::from_raw(sets.find_mut(value.raw())));
            pair.sort_by_key(|&web| entries[web].len());
            if pair[0] != pair[1] && entries[pair[0]].is_disjoint(&entries[pair[1]]) {
                let [smaller, mut larger] = pair.map(|web| std::mem::take(&mut entries[web]));
                larger.extend(smaller);
                sets.union(param.raw(), arg.raw());
                entries[Value::from_raw(sets.find_mut(param.raw()))] = larger;
            }
        }
        sets.into_labeling().into_iter().map(Value::from_raw).collect()
    }
}
