//! Decides whether an innermost loop that still has branches should become one block.
//!
//! If-conversion prices one branch at a time, and cannot see that a loop of one block can be unrolled and pipelined. So
//! each loop that could lose all its branches and early exits is scheduled both ways.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{Block, BlockId, Cfg, Definition, Edge, End, Function, Module, Operand};
use tram_support::Activity;
use tram_target::Target;

use super::isolate::{ISOLATED, isolate, measure};
use super::simple::SimpleLoop;
use super::{Allowed, Chooser};
use crate::generate::{Memory, Trial};
use crate::linear::Linears;
use crate::passes::{duplicate, if_convert, reassociate, simplify};
use crate::tuning::loops::{FLATTENED_OPERATIONS, FLATTENING_GAIN, LARGEST_FLATTENED, LEAST_CHARGE};

pub(crate) fn run(module: &mut Module, target: &Target, memory: &Memory, allowed: Allowed) {
    let (trial, mut found) = (Trial::new(target, module, memory), Vec::new());
    for (symbol, function) in module.functions() {
        let (cfg, calls) = (Cfg::new(function), trial.calls(symbol));
        let mut members: FxHashMap<BlockId, Vec<BlockId>> = FxHashMap::default();
        for &id in &cfg.order {
            cfg.header[id].into_iter().for_each(|header| members.entry(header).or_default().push(id));
        }
        cfg.outer.iter().flatten().for_each(|outer| _ = members.remove(outer));
        for blocks in members.into_values().filter(|blocks| blocks.len() > 1) {
            let insts = || blocks.iter().flat_map(|&id| &function.blocks[id].insts);
            if insts().count() <= LARGEST_FLATTENED && insts().all(|inst| inst.op.is_plain()) {
                let runs = calls * function.blocks[blocks[0]].frequency;
                found.push((runs, symbol, function, insts().count(), blocks));
            }
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.4[0]).cmp(&(b.1, b.4[0]))));
    let mut budget = FLATTENED_OPERATIONS;
    let candidates = found.into_iter().filter_map(|(runs, symbol, function, size, blocks)| {
        // A loop that keeps its branches costs little, but not nothing.
        let left = budget.checked_sub(size.max(LEAST_CHARGE))?;
        budget -= 1;
        let branchy = extract(function, &blocks)?;
        let mut flat = branchy.clone();
        if_convert::flatten(&mut flat, &[ISOLATED], target);
        SimpleLoop::new(&flat, ISOLATED, target)?;
        budget = left;
        Some((symbol, blocks[0], runs / branchy.blocks[ISOLATED].frequency, branchy, flat))
    });
    let pays = |(symbol, header, entries, mut branchy, mut flat): (_, BlockId, f32, Function, Function)| {
        duplicate::run(&mut branchy, target);
        reassociate::run(&mut flat, target);
        let found = SimpleLoop::new(&flat, ISOLATED, target)?;
        let alone = isolate(&found, &flat, &flat.use_counts(), &Linears::default());
        let chooser = Chooser {
            target,
            trial: &trial,
            rolled: &alone.function,
            outside: &alone.outside,
            hints: found.block.hints,
            entries,
        };
        let (with, without) = (measure(&branchy, ISOLATED, false, target, &trial)?, chooser.choose(allowed)?.measure);
        log::debug!(
            "b{} takes {:.0} cycles with branches and {:.0} without",
            header.raw(),
            with.cycles,
            without.cycles
        );
        (without.cycles < FLATTENING_GAIN * with.cycles).then_some((symbol, header))
    };
    let activity = Activity::current();
    let pays = |candidate| activity.check().ok().and_then(|()| activity.during(|| pays(candidate)));
    let chosen: Vec<_> = candidates.collect::<Vec<_>>().into_par_iter().with_max_len(1).filter_map(pays).collect();

    for (symbol, entry) in module.symbols.iter_mut_enumerated() {
        let headers: Vec<_> = chosen.iter().filter(|it| it.0 == symbol).map(|it| it.1).collect();
        if let (Definition::Function(function), false) = (&mut entry.definition, headers.is_empty()) {
            if_convert::flatten(function, &headers, target);
            simplify::run(function, target);
        }
    }
}

/// A function that runs the loop once, to be measured and thrown away. The first block is the header.
fn extract(whole: &Function, blocks: &[BlockId]) -> Option<Function> {
    let header = &whole.blocks[blocks[0]];
    let outside = whole.blocks.iter_enumerated().filter(|(from, _)| !blocks.contains(from));
    let (mut entries, mut entering) = (0.0, Vec::new());
    for (_, block) in outside {
        for (index, edge) in block.end.edges().iter().enumerate().filter(|(_, edge)| edge.target == blocks[0]) {
            entries += block.frequency * block.end.probability(index);
            entering.push(edge);
        }
    }
    (entries > 0.0).then_some(())?;

    let mut function = Function { types: whole.types.clone(), ..Function::default() };
    let own = blocks.iter().map(|&id| &whole.blocks[id]);
    let defined =
        own.clone().flat_map(|block| block.params.iter().chain(block.insts.iter().flat_map(|it| &it.outputs)));
    let mut known: FxHashSet<_> = defined.copied().collect();
    let read = own.clone().flat_map(Block::operands).filter_map(Operand::value);
    let mut params: Vec<_> = read.filter(|&value| known.insert(value)).collect();
    let first = |(index, &param)| match entering[..] {
        [only] if matches!(only.args[index], Operand::Const(_)) => only.args[index],
        _ => {
            params.push(function.new_value_like(param));
            Operand::from(params[params.len() - 1])
        }
    };
    let end = End::Jump(Edge { target: ISOLATED, args: header.params.iter().enumerate().map(first).collect() });
    function.blocks.push(Block { params, end, frequency: 1.0, ..Block::default() });
    function.blocks.extend(own.map(|block| Block { frequency: block.frequency / entries, ..block.clone() }));

    // Each exit returns what goes round the loop, which is about what later code needs.
    let mut exits = FxHashMap::default();
    for id in function.blocks.indices().skip(1) {
        let mut end = std::mem::take(&mut function.blocks[id].end);
        for index in 0..end.edges().len() {
            let taken = function.blocks[id].frequency * end.probability(index);
            let edge = &mut end.edges_mut()[index];
            edge.target =
                blocks.iter().position(|&it| it == edge.target).map(|at| ISOLATED + at).unwrap_or_else(|| {
                    let exit = *exits.entry(edge.target).or_insert_with(|| {
                        let params: Vec<_> =
                            whole.blocks[edge.target].params.iter().map(|&it| function.new_value_like(it)).collect();
                        let end = End::Return(params.iter().chain(&header.params).map(|&value| value.into()).collect());
                        function.blocks.push(Block { params, end, ..Block::default() })
                    });
                    function.blocks[exit].frequency += taken;
                    exit
                });
        }
        function.blocks[id].end = end;
    }
    Some(function)
}
