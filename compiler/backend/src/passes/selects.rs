//! Merges nested selections, and expands selections into arithmetic or branches on machines that cannot guard a move.

use super::emit::{Emitter, has_logic};
use super::fold::Flags;
use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{Block, Cfg, Condition, Edge, End, Function, Inst, Op, Operand, Type};
use tram_target::cost::{Demand, dependence_bound};
use tram_target::{ClassId, Target};

/// `c ? (d ? a : b) : b` becomes `c && d ? a : b`, which writes a register once. Nested `if`s leave one such for each
/// variable that they assign, and those share the conjunction.
pub(super) fn merge(function: &mut Function, target: &Target) {
    if !has_logic(target) {
        return;
    }
    let (uses, flags) = (function.use_counts(), Flags::new(function, &Cfg::new(function), target));
    // The two ways to read a selection: a condition, the operand that it picks, and the other.
    let sides = |inputs: &[Operand]| {
        let holds = Condition { operand: inputs[2], inverted: false };
        [(holds, inputs[0], inputs[1]), (!holds, inputs[1], inputs[0])]
    };
    for id in function.blocks.indices() {
        let old = std::mem::take(&mut function.blocks[id].insts);
        let mut emitter = Emitter { target, function, insts: Vec::new(), line: Default::default() };
        let (mut conjunctions, mut absorbed) = (FxHashMap::default(), FxHashSet::default());
        let mut inner = FxHashMap::<Operand, [(Condition, Operand, Operand); 2]>::default();
        for mut inst in old.iter().cloned() {
            if inst.op == Op::Select && flags.contains(inst.inputs[2]) {
                let nested = sides(&inst.inputs).into_iter().find_map(|(first, picked, common)| {
                    let &(second, both, _) = inner.get(&picked)?.iter().find(|&&(.., other)| other == common)?;
                    absorbed.insert(picked);
                    Some((first, second, both, common))
                });
                if let Some((first, second, picked, common)) = nested {
                    emitter.line = inst.line;
                    let Condition { operand, inverted } =
                        *conjunctions.entry((first, second)).or_insert_with(|| emitter.both(first, second));
                    inst.inputs[..].copy_from_slice(&if inverted {
                        [common, picked, operand]
                    } else {
                        [picked, common, operand]
                    });
                }
                inner.extend((uses[inst.outputs[0]] == 1).then(|| (inst.outputs[0].into(), sides(&inst.inputs))));
            }
            emitter.insts.push(inst);
        }
        let mut merged = emitter.insts;
        merged.retain(|inst| inst.outputs.first().is_none_or(|&output| !absorbed.contains(&output.into())));
        // The conjunction may lengthen a recurrence.
        let carried = function.carried(id);
        let cycles = |insts: &[Inst]| Demand::of(target, insts, true).cycles(dependence_bound(target, insts, &carried));
        function.blocks[id].insts = if !absorbed.is_empty() && cycles(&merged) <= cycles(&old) { merged } else { old };
    }
}

/// A wide value that no guarded move can choose takes a branch, since the arithmetic is on words.
pub(crate) fn lower(function: &mut Function, target: &Target) {
    let needs_branch = |ty: Type| match target.class_id(ty) {
        class if target.classes[class].can_select => false,
        class => class != ClassId::WORDS || !has_logic(target),
    };
    let has_branched = into_branches(function, needs_branch);
    if !target.words().can_select {
        into_arithmetic(function, target);
    }
    if has_branched || !target.words().can_select {
        super::simplify::run(function, target);
    }
}

fn into_arithmetic(function: &mut Function, target: &Target) {
    for id in function.blocks.indices() {
        let old = std::mem::take(&mut function.blocks[id].insts);
        let mut emitter = Emitter { target, function, insts: Vec::new(), line: Default::default() };
        for mut inst in old {
            if inst.op == Op::Select && !target.class_of(emitter.function.types[inst.outputs[0]]).can_select {
                emitter.line = inst.line;
                let blended = emitter.blend(inst.inputs[2], inst.inputs[0], inst.inputs[1]);
                inst = Inst::new(Op::Copy, &[blended], &inst.outputs, inst.line);
            }
            emitter.insts.push(inst);
        }
        function.blocks[id].insts = emitter.insts;
    }
}

/// Says whether it made any.
fn into_branches(function: &mut Function, needs_branch: impl Fn(Type) -> bool) -> bool {
    let count = function.blocks.len();
    for id in function.blocks.indices() {
        while let Some(at) = function.blocks[id]
            .insts
            .iter()
            .rposition(|inst| inst.op == Op::Select && needs_branch(function.types[inst.outputs[0]]))
        {
            let (target, block) = (function.blocks.next_idx(), &mut function.blocks[id]);
            let (insts, select) = (block.insts.split_off(at + 1), block.insts.remove(at));
            let edges = [0, 1].map(|input| Edge { target, args: vec![select.inputs[input]] });
            let branch = End::Branch(Condition { operand: select.inputs[2], inverted: false }, 0.5, edges);
            let (end, line) =
                (std::mem::replace(&mut block.end, branch), std::mem::replace(&mut block.line, select.line));
            let rest = Block {
                params: select.outputs.to_vec(),
                insts,
                end,
                line,
                frequency: block.frequency,
                notes: block.split_notes(),
                ..Block::default()
            };
            function.blocks.push(rest);
        }
    }
    function.blocks.len() > count
}
