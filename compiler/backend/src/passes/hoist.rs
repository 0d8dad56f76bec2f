//! Names each costly constant of a loop by a copy before it, so that the allocator can offer it a register.
//!
//! The copy costs nothing: wherever it gets no register, the constant is made again.

use rustc_hash::FxHashMap;

use tram_ir::{BlockId, Cfg, Function, Inst, Line, Op, Operand, Value};
use tram_target::Target;

pub(crate) fn run(function: &mut Function, target: &Target) {
    let cfg = Cfg::new(function);
    let mut copies: FxHashMap<(BlockId, i64), Value> = FxHashMap::default();
    for &id in &cfg.order {
        let Some(outermost) = cfg.loops_around(id).last() else { continue };
        let mut insts = std::mem::take(&mut function.blocks[id].insts);
        for operand in
            insts.iter_mut().filter(|inst| !inst.is_call() && inst.op != Op::Copy).flat_map(|inst| &mut inst.inputs)
        {
            let Some(word) = operand.as_number() else { continue };
            // Only 0 can stand for something wider than a word.
            if target.is_short(word) || word == 0 {
                continue;
            }
            let before = cfg.dominator[outermost];
            *operand = Operand::Value(*copies.entry((before, word)).or_insert_with(|| {
                let copy = function.new_value(tram_ir::Type::WORD);
                let insts = &mut function.blocks[before].insts;
                let end = insts.len() - usize::from(insts.last().is_some_and(|last| last.op == Op::StartLoop));
                insts.insert(end, Inst::new(Op::Copy, &[Operand::number(word)], &[copy], Line::default()));
                copy
            }));
        }
        function.blocks[id].insts = insts;
    }
}
