//! Copies a small block into those that jump to it, which saves them the jump and lets it overlap with them.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::emit::Renaming;
use crate::tuning::passes::{COLD_JUMP, DUPLICATE_ROUNDS, LONGEST_FETCH, USUAL_PATH, WIDEST_RANGE};
use tram_ir::{BlockId, Cfg, Edge, End, Function, Inst, Operand, Value};
use tram_target::Target;

pub(crate) fn run(function: &mut Function, target: &Target) {
    fetch_cases_early(function, target);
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

/// A loop round a switch waits for the load of its next case, with nothing else to do. So the load goes to the end of
/// each block that leads there, where it overlaps that block's work and jump. The switch itself stays one.
fn fetch_cases_early(function: &mut Function, target: &Target) {
    let cfg = Cfg::new(function);
    for &id in cfg.order.iter().filter(|&&id| cfg.header[id] == Some(id)) {
        let (block, predecessors) = (&function.blocks[id], &cfg.predecessors[id]);
        let is_switch = |id: BlockId| matches!(function.blocks[id].end, End::Switch(..));
        let dispatches = is_switch(id) || block.end.edges().iter().any(|edge| is_switch(edge.target));
        let effects = |inst: &Inst| inst.op.operation().map(|op| target.operations[&op].effects);
        let first = block
            .insts
            .iter()
            .position(|inst| !inst.op.is_plain() || effects(inst).is_some_and(|it| !it.is_harmless()));
        let is_load = |&at: &usize| {
            at < LONGEST_FETCH && effects(&block.insts[at]).is_some_and(|it| it.reads_memory && !it.is_observable())
        };
        let Some(load) = first.filter(is_load).filter(|_| dispatches) else { continue };
        if predecessors.iter().any(|&from| matches!(function.blocks[from].end, End::Switch(..))) {
            continue;
        }

        // The load and what it needs become parameters.
        let mut needed: Vec<Operand> = block.insts[load].outputs.iter().map(|&output| output.into()).collect();
        let mut moved = Vec::new();
        for at in (0..=load).rev() {
            if function.blocks[id].insts[at].outputs.iter().any(|&output| needed.contains(&output.into())) {
                moved.insert(0, function.blocks[id].insts.remove(at));
                needed.extend(moved[0].operands());
            }
        }
        let params = function.blocks[id].params.clone();
        let results: Vec<_> = moved.iter().flat_map(|inst| inst.outputs.clone()).collect();
        function.blocks[id].params.extend(&results);
        for &from in predecessors {
            let is_old = |edge: &Edge| edge.target == id && edge.args.len() == params.len();
            let Some(index) = function.blocks[from].end.edges().iter().position(is_old) else { continue };
            let from =
                if function.blocks[from].end.edges().len() > 1 { function.split_edge(from, index) } else { from };
            let mut names = Renaming::new(&params, function.blocks[from].end.edges()[0].args.clone());
            let insts = names.copy(&moved, function);
            function.blocks[from].insts.extend(insts);
            function.blocks[from].end.edges_mut()[0].args.extend(results.iter().map(|&result| names.of(result.into())));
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
    (block.end, block.line) = (copy.end, copy.line);
    let rest = copy.frequency - block.frequency;
    function.blocks[join].frequency = rest.max(0.0);
}
