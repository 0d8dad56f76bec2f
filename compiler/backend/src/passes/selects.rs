//! Expands selections, into arithmetic or else into branches, on machines that cannot guard a move.

use super::emit::{Emitter, has_logic};
use tram_ir::{Block, Condition, Edge, End, Function, Inst, Op};
use tram_target::Target;

pub(crate) fn lower(function: &mut Function, target: &Target) {
    match (target.control.predicated_buses, has_logic(target)) {
        (0, true) => into_arithmetic(function, target),
        (0, false) => into_branches(function),
        _ => return,
    }
    super::simplify::run(function, target);
}

fn into_arithmetic(function: &mut Function, target: &Target) {
    for id in function.blocks.indices() {
        let old = std::mem::take(&mut function.blocks[id].insts);
        let mut emitter = Emitter { target, function, insts: Vec::new(), line: Default::default() };
        for mut inst in old {
            if inst.op == Op::Select {
                emitter.line = inst.line;
                let blended = emitter.blend(inst.inputs[2], inst.inputs[0], inst.inputs[1]);
                inst = Inst::new(Op::Copy, &[blended], &inst.outputs, inst.line);
            }
            emitter.insts.push(inst);
        }
        function.blocks[id].insts = emitter.insts;
    }
}

fn into_branches(function: &mut Function) {
    for id in function.blocks.indices() {
        while let Some(at) = function.blocks[id].insts.iter().rposition(|inst| inst.op == Op::Select) {
            let (target, block) = (function.blocks.next_idx(), &mut function.blocks[id]);
            let (insts, select) = (block.insts.split_off(at + 1), block.insts.remove(at));
            let edges = [0, 1].map(|input| Edge { target, args: vec![select.inputs[input]] });
            let branch = End::Branch(Condition { operand: select.inputs[2], inverted: false }, 0.5, edges);
            let (end, line) =
                (std::mem::replace(&mut block.end, branch), std::mem::replace(&mut block.line, select.line));
            let rest = Block { params: select.outputs.to_vec(), insts, end, line, frequency: block.frequency, ..Block::default() };
            function.blocks.push(rest);
        }
    }
}
