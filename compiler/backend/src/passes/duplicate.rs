//! Copies a small block into those that jump to it, which saves them the jump and lets it overlap with them.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::emit::Renaming;
use crate::tuning::passes::{COLD_JUMP, DUPLICATE_ROUNDS, USUAL_PATH, WIDEST_RANGE};
use tram_ir::{BlockId, Cfg, End, Function, Operand, Value};
use tram_target::Target;

pub(crate) fn run(function: &mut Function, target: &Target) {
    let largest = 3 + (1.5 * target.operations_per_cycle().min(3.0) * target.control.delay_slots as f32) as usize;
    for _ in 0..DUPLICATE_ROUNDS {
        split_likely_edges(function, largest);
        let cfg = Cfg::new(function);
        let mut users: IndexVec<Value, Vec<BlockId>> = index_vec![Vec::new(); function.types.len()];
        for &id in &cfg.order {
            function.blocks[id].operands().filter_map(Operand::value).for_each(|value| users[value].push(id));
        }
        // What is known of users and predecessors goes stale around a copy.
        let mut is_touched = index_vec![false; function.blocks.len()];
        for &join in cfg.order.iter().rev() {
            let Some(jumpers) = jumpers(function, &cfg, join, largest).filter(|_| !is_touched[join]) else { continue };
            let block = &function.blocks[join];
            let defined = block.params.iter().chain(block.insts.iter().flat_map(|inst| &inst.outputs));
            let ranges: Option<Vec<_>> =
                defined.map(|&value| Some((value, live_range(&cfg, join, &users[value])?))).collect();
            let Some(ranges) = ranges else { continue };
            let mut involved: Vec<_> = ranges.iter().flat_map(|(_, range)| range).chain(&jumpers).copied().collect();
            involved.extend(block.end.edges().iter().map(|edge| edge.target));
            if involved.iter().all(|&block| !is_touched[block]) {
                involved.into_iter().chain([join]).for_each(|block| is_touched[block] = true);
                ranges.iter().for_each(|(value, range)| pass_explicitly(function, join, *value, range));
                jumpers.into_iter().for_each(|jumper| copy_into(function, join, jumper));
            }
        }
        super::simplify::run(function, target);
        if !is_touched.iter().any(|&is_touched| is_touched) {
            break;
        }
    }
}

/// Where most runs of a loop's small last block come from one branch, gives that edge a jump of its own. The copy that
/// it gets makes the usual path round the loop one trace.
fn split_likely_edges(function: &mut Function, largest: usize) {
    let cfg = Cfg::new(function);
    for &id in &cfg.order {
        let block = &function.blocks[id];
        let End::Branch(_, _, edges) = &block.end else { continue };
        let is_likely = |&index: &usize| {
            let (join, frequency) = (edges[index].target, block.frequency * block.end.probability(index));
            let last = &function.blocks[join];
            let closes_loop = last.end.edges().iter().any(|edge| Some(edge.target) == cfg.header[id]);
            let is_small =
                last.insts.len() <= largest && cfg.predecessors[join].len() > 1 && cfg.header[join] == cfg.header[id];
            closes_loop && is_small && !cfg.is_retreating(id, join) && frequency >= USUAL_PATH * last.frequency
        };
        if let Some(index) = (0..2).find(is_likely) {
            function.split_edge(id, index);
        }
    }
}

/// The blocks that should get a copy, if any.
fn jumpers(function: &Function, cfg: &Cfg, join: BlockId, largest: usize) -> Option<Vec<BlockId>> {
    let (block, predecessors) = (&function.blocks[join], &cfg.predecessors[join]);
    let is_plain = block.insts.iter().all(|inst| inst.op.is_plain());
    let is_entered_forwards = predecessors.iter().all(|&from| !cfg.is_retreating(from, join));
    let suits = block.insts.len() <= largest && is_plain && !matches!(block.end, End::Switch(..));
    let jumps = |&&from: &&BlockId| {
        matches!(function.blocks[from].end, End::Jump(_)) && function.blocks[from].frequency >= COLD_JUMP
    };
    let jumpers: Vec<_> = predecessors.iter().filter(jumps).copied().collect();
    // One predecessor falls into the block anyway, so a lone jumper gains only by the overlap, and not before a branch.
    let gains = jumpers.len() > 1 || (jumpers.len() == 1 && !matches!(block.end, End::Branch(_, 0.1..0.9, _)));
    (suits && is_entered_forwards && predecessors.len() > 1 && gains).then_some(jumpers)
}

/// The blocks on whose entry a value of `home` is live.
fn live_range(cfg: &Cfg, home: BlockId, users: &[BlockId]) -> Option<Vec<BlockId>> {
    let (mut range, mut pending) = (Vec::new(), users.to_vec());
    while let Some(block) = pending.pop() {
        if block != home && !range.contains(&block) {
            range.push(block);
            pending.extend(&cfg.predecessors[block]);
        }
        if range.len() > WIDEST_RANGE {
            return None;
        }
    }
    Some(range)
}

/// Hands a value on through parameters, so that only its own block names it.
fn pass_explicitly(function: &mut Function, home: BlockId, value: Value, range: &[BlockId]) {
    let names: FxHashMap<BlockId, Value> = range.iter().map(|&block| (block, function.new_value_like(value))).collect();
    for &id in range.iter().chain([&home]) {
        let (block, name) = (&mut function.blocks[id], names.get(&id).copied());
        block.params.extend(name);
        let name = name.unwrap_or(value).into();
        block.rewrite_operands(|operand| *operand = if *operand == value.into() { name } else { *operand });
        block
            .end
            .edges_mut()
            .iter_mut()
            .filter(|edge| names.contains_key(&edge.target))
            .for_each(|edge| edge.args.push(name));
    }
}

fn copy_into(function: &mut Function, join: BlockId, jumper: BlockId) {
    let mut copy = function.blocks[join].clone();
    let mut names = Renaming::new(&copy.params, function.blocks[jumper].end.edges()[0].args.iter().copied());
    let insts = names.copy(&copy.insts, function);
    copy.end.rewrite_operands(|operand| *operand = names.of(*operand));
    let block = &mut function.blocks[jumper];
    block.insts.extend(insts);
    block.notes.extend(names.notes(&copy.notes));
    (block.end, block.line) = (copy.end, copy.line);
    let rest = copy.frequency - block.frequency;
    function.blocks[join].frequency = rest.max(0.0);
}
