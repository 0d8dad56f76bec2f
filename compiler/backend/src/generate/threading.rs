//! Gives the cases of a loop round a switch their own copies of its *dispatch*: the blocks from the loop's header to the
//! switch. A case then jumps straight to the next, and fetches it while it works.
//!
//! All copies lead to the same blocks, which share one entry and so must call each value by one name. Those blocks
//! therefore take the dispatch's values as parameters *under their old names*. A value then has several definitions,
//! which only code generation allows: each starts a trace, or lies in the dispatch itself.

use rustc_hash::FxHashSet;
use tram_ir::{Block, BlockId, Cfg, Edge, End, Function, Operand, Value};

use crate::passes::emit::Renaming;
use crate::tuning::threading::{LARGEST_DISPATCH, LEAST_SHARE, LONGEST_DISPATCH, MOST_EDGES};

/// Each switch must lead only to blocks without parameters that nothing else leads to.
pub(super) fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let headers = cfg.order.iter().filter(|&&id| cfg.header[id] == Some(id));
    let dispatches: Vec<_> = headers.filter_map(|&header| find_dispatch(function, &cfg, vec![header])).collect();
    // One that starts a case of another, or ends it, would be copied as it changes.
    let members: FxHashSet<_> = dispatches.iter().flatten().copied().collect();
    let mut budget = MOST_EDGES;
    for dispatch in &dispatches {
        let (header, cases) = (dispatch[0], function.blocks[dispatch[dispatch.len() - 1]].end.edges().len());
        let least = LEAST_SHARE * function.blocks[header].frequency / cases as f32;
        let is_latch = |&&from: &&BlockId| {
            cfg.dominates(header, from) && !members.contains(&from) && function.blocks[from].frequency >= least
        };
        let mut latches: Vec<_> = cfg.predecessors[header].iter().filter(is_latch).copied().collect();
        latches.dedup();
        if let (Some(left), 2..) = (budget.checked_sub(function.blocks.len() + latches.len() * cases), latches.len()) {
            budget = left;
            pass_values_on(function, dispatch);
            latches.into_iter().for_each(|latch| copy_behind(function, dispatch, latch));
        }
    }
}

/// Extends the start of a dispatch to a switch, through branches.
fn find_dispatch(function: &Function, cfg: &Cfg, start: Vec<BlockId>) -> Option<Vec<BlockId>> {
    let mut insts = start.iter().flat_map(|&id| &function.blocks[id].insts);
    let is_small = start.len() <= LONGEST_DISPATCH && insts.clone().count() <= LARGEST_DISPATCH;
    (is_small && insts.all(|inst| inst.op.is_plain())).then_some(())?;
    match &function.blocks[start[start.len() - 1]].end {
        End::Switch(..) => Some(start),
        End::Branch(_, _, edges) => {
            let mut onward = edges.iter().filter(|edge| {
                edge.args.is_empty()
                    && cfg.predecessors[edge.target].len() == 1
                    && cfg.header[edge.target] == Some(start[0])
            });
            onward.find_map(|edge| find_dispatch(function, cfg, [&start[..], &[edge.target]].concat()))
        }
        _ => None,
    }
}

/// Has each edge out of the dispatch carry those of its values that other blocks read.
fn pass_values_on(function: &mut Function, dispatch: &[BlockId]) {
    for pair in dispatch.windows(2) {
        let side = usize::from(function.blocks[pair[0]].end.edges()[0].target == pair[1]);
        function.split_edge(pair[0], side);
    }
    let others = function.blocks.iter_enumerated().filter(|(id, _)| !dispatch.contains(id));
    let read: FxHashSet<_> = others.flat_map(|(_, block)| block.operands()).collect();
    let mut values: Vec<Value> = Vec::new();
    for &id in dispatch {
        let Block { params, insts, mut end, .. } = function.blocks[id].clone();
        let defined = params.iter().chain(insts.iter().flat_map(|inst| &inst.outputs));
        values.extend(defined.filter(|&&value| read.contains(&value.into())));
        for edge in end.edges_mut().iter_mut().filter(|edge| !dispatch.contains(&edge.target)) {
            edge.args = values.iter().copied().map(Operand::from).collect();
            function.blocks[edge.target].params.clone_from(&values);
        }
        function.blocks[id].end = end;
    }
}

/// Puts a copy of the dispatch on a latch's edge to it.
fn copy_behind(function: &mut Function, dispatch: &[BlockId], latch: BlockId) {
    let (header, block) = (dispatch[0], &function.blocks[latch]);
    let Some(index) = block.end.edges().iter().position(|edge| edge.target == header) else { return };
    let runs = block.frequency * block.end.probability(index);
    let share = (runs / function.blocks[header].frequency.max(f32::MIN_POSITIVE)).min(1.0);
    let first = function.blocks.next_idx();
    let edge = std::mem::replace(&mut function.blocks[latch].end.edges_mut()[index], Edge::passing(first, &[]));
    let mut names = Renaming::new(&function.blocks[header].params, edge.args);
    for (place, &id) in dispatch.iter().enumerate() {
        let Block { insts, mut end, line, frequency, notes, .. } = function.blocks[id].clone();
        let insts = names.copy(&insts, function);
        end.rewrite_operands(|operand| *operand = names.of(*operand));
        let onward = end.edges_mut().iter_mut().filter(|edge| dispatch.get(place + 1) == Some(&edge.target));
        onward.for_each(|edge| edge.target = first + place + 1);
        function.blocks.push(Block {
            insts,
            end,
            line,
            frequency: share * frequency,
            notes: names.notes(&notes),
            ..Block::default()
        });
        function.blocks[id].frequency *= 1.0 - share;
    }
}
