//! Which values are live at each entry, and how many more registers each trace needs for itself.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::traces::{TraceId, Traces};
use tram_ir::{BlockId, End, Function, Inst, Op, Operand, Value};

pub(super) struct Liveness {
    /// In rising order. Parameters count as live at their block's entry. Empty for a trace that shares another's entry.
    pub at_entry: IndexVec<TraceId, Vec<Value>>,
}

/// Every use of a value in a block. The function's return address counts as the value `link`.
pub(super) fn uses(function: &Function, id: BlockId, link: Value) -> impl Iterator<Item = Value> {
    let block = &function.blocks[id];
    let reads_link = matches!(block.end, End::Return(_)) || block.insts.iter().any(|inst| inst.op == Op::ReturnAddress);
    block.operands().filter_map(Operand::value).chain(reads_link.then_some(link))
}

impl Liveness {
    /// Walks back from each use to the definition, a trace at a time.
    pub fn new(function: &Function, traces: &Traces, link: Value) -> Self {
        let count = function.types.len();
        // The traces that define each, and whether at their entry. Only [threading](super::threading) makes several.
        let mut homes: IndexVec<Value, SmallVec<[(TraceId, bool); 1]>> = index_vec![SmallVec::new(); count];
        let mut users: IndexVec<Value, Vec<TraceId>> = index_vec![Vec::new(); count];
        homes[link].push((traces.trace_of[Function::ENTRY], true));
        for &id in &traces.cfg.order {
            let (block, trace) = (&function.blocks[id], traces.trace_of[id]);
            block.params.iter().for_each(|&param| homes[param].push((trace, traces.list[trace].blocks[0] == id)));
            block.insts.iter().flat_map(|inst| &inst.outputs).for_each(|&value| homes[value].push((trace, false)));
            uses(function, id, link).for_each(|value| users[value].push(trace));
        }
        let mut at_entry: IndexVec<TraceId, Vec<Value>> = index_vec![Vec::new(); traces.list.len()];
        let mut visitor: IndexVec<TraceId, Option<Value>> = index_vec![None; traces.list.len()];
        for (value, mut pending) in users.into_iter_enumerated() {
            while let Some(trace) = pending.pop() {
                if visitor[trace].replace(value) == Some(value) || homes[value].contains(&(trace, false)) {
                    continue;
                }
                let is_home = homes[value].contains(&(trace, true));
                let live = &mut at_entry[traces.list[trace].entry];
                if live.last() != Some(&value) {
                    live.push(value);
                }
                let predecessors = traces.cfg.predecessors[traces.list[trace].blocks[0]].iter();
                pending.extend(predecessors.filter(|_| !is_home).map(|&block| traces.trace_of[block]));
            }
        }
        Self { at_entry }
    }
}

/// The most values of a kind that are born and die within the instructions and are alive at once, in the order given.
pub(super) fn temporaries<'a>(
    insts: impl DoubleEndedIterator<Item = &'a Inst> + Clone,
    counts: impl Fn(Value) -> bool,
) -> usize {
    let born: FxHashSet<Value> =
        insts.clone().flat_map(|inst| inst.outputs.iter().copied()).filter(|&it| counts(it)).collect();
    let (mut live, mut most) = (FxHashSet::default(), 0);
    for inst in insts.rev() {
        inst.outputs.iter().for_each(|output| _ = live.remove(output));
        live.extend(inst.operands().filter_map(Operand::value).filter(|value| born.contains(value)));
        most = most.max(live.len());
    }
    most
}
