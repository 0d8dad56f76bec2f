//! Cleans the control-flow graph: decided branches, empty blocks, parameters with one source, and straight runs.

use index_vec::{IndexVec, index_vec};

use tram_ir::{Block, BlockId, Cfg, Edge, End, Function, Inst, Line, Op, Operand, Value};

/// Says whether anything changed.
pub(crate) fn run(function: &mut Function) -> bool {
    skip_empty_blocks(function) | decide_branches(function) | settle_params(function) | merge_runs(function)
}

fn decide_branches(function: &mut Function) -> bool {
    let mut changed = false;
    for block in &mut function.blocks {
        let edge = match &block.end {
            End::Branch(_, _, [first, second]) if first == second => first,
            End::Branch(condition, _, edges) => match condition.operand {
                Operand::Const(flag) => &edges[usize::from((flag & 1 == 1) == condition.inverted)],
                _ => continue,
            },
            End::Switch(Operand::Const(index), edges) if (*index as usize) < edges.len() => &edges[*index as usize],
            _ => continue,
        };
        (block.end, changed) = (End::Jump(edge.clone()), true);
    }
    changed
}

fn skip_empty_blocks(function: &mut Function) -> bool {
    let (cfg, uses, mut changed) = (Cfg::new(function), function.use_counts(), false);
    // Decided before any edge changes, while the counts are true.
    let only_passes_on = |block: &Block| {
        let passed = |param: Value| block.end.operands().filter(|&arg| arg == param.into()).count();
        block.insts.is_empty() && block.params.iter().all(|&param| uses[param] as usize == passed(param))
    };
    let is_empty: IndexVec<BlockId, bool> = function.blocks.iter().map(only_passes_on).collect();
    // Where an empty header goes, the block behind it takes over its back edges, and heads another loop than before.
    let mut is_reentered = index_vec![false; function.blocks.len()];
    for &id in cfg.order.iter().filter(|&&id| is_empty[id]) {
        let heads_loop = is_reentered[id] || cfg.predecessors[id].iter().any(|&from| cfg.is_retreating(from, id));
        if let (&End::Jump(Edge { target, .. }), true) = (&function.blocks[id].end, heads_loop) {
            (is_reentered[target], function.blocks[target].hints.independent) = (true, false);
        }
    }
    // Later blocks first, so that each edge is sent on only once.
    for &id in cfg.order.iter().rev() {
        if matches!(function.blocks[id].end, End::Switch(..)) {
            continue;
        }
        for index in 0..function.blocks[id].end.edges().len() {
            let edge = &function.blocks[id].end.edges()[index];
            let empty = &function.blocks[edge.target];
            let End::Jump(onward) = &empty.end else { continue };
            if !is_empty[edge.target] || onward.target == edge.target {
                continue;
            }
            let source =
                |&arg: &Operand| empty.params.iter().position(|&it| arg == it.into()).map_or(arg, |at| edge.args[at]);
            let edge = Edge { target: onward.target, args: onward.args.iter().map(source).collect() };
            let mut notes = empty.notes.clone();
            notes.iter_mut().for_each(|note| note.rewrite_operands(|operand| *operand = source(&*operand)));
            let block = &mut function.blocks[id];
            match block.end {
                End::Branch(holds, ..) => {
                    block.notes.extend(notes.into_iter().map(|it| it.under(if index == 0 { holds } else { !holds })))
                }
                _ => block.notes.extend(notes),
            }
            (block.end.edges_mut()[index], changed) = (edge, true);
        }
    }
    changed
}

/// Turns a parameter that only ever receives one operand, or itself, into a copy.
pub(crate) fn settle_params(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut sources: IndexVec<BlockId, Vec<(Option<Operand>, bool)>> =
        function.blocks.iter().map(|block| vec![(None, false); block.params.len()]).collect();
    for edge in cfg.order.iter().flat_map(|&id| function.blocks[id].end.edges()) {
        let params = &function.blocks[edge.target].params;
        for (((first, varies), &arg), &param) in sources[edge.target].iter_mut().zip(&edge.args).zip(params) {
            *varies |= arg != param.into() && *first.get_or_insert(arg) != arg;
        }
    }
    let only = |&(first, varies): &(Option<Operand>, bool)| first.filter(|_| !varies);
    let mut changed = false;
    for (id, block) in function.blocks.iter_mut_enumerated() {
        let (mut copies, mut own) = (Vec::new(), sources[id].iter().map(only));
        block.params.retain(|&param| {
            let source = own.next().flatten();
            copies.extend(source.map(|source| Inst::new(Op::Copy, &[source], &[param], Line::default())));
            source.is_none()
        });
        changed |= !copies.is_empty();
        block.insts.splice(..0, copies);
        for edge in block.end.edges_mut() {
            let mut theirs = sources[edge.target].iter().map(only);
            edge.args.retain(|_| theirs.next().flatten().is_none());
        }
    }
    changed
}

fn merge_runs(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut changed = false;
    for &id in &cfg.order {
        while let End::Jump(Edge { target: next, args }) = &function.blocks[id].end
            && args.is_empty()
            && cfg.predecessors[*next].len() == 1
        {
            let next = *next;
            changed = true;
            let next = std::mem::take(&mut function.blocks[next]);
            let block = &mut function.blocks[id];
            block.insts.extend(next.insts);
            block.notes.extend(next.notes);
            (block.end, block.line) = (next.end, next.line);
        }
    }
    changed
}
