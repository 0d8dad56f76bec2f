//! Removes the instructions and parameters that nothing observable depends on.

use index_vec::{IndexVec, index_vec};

use super::notes::Salvage;
use tram_ir::{Block, BlockId, Cfg, Function, Inst, Op, Operand, Value};
use tram_target::Target;

#[derive(Clone, Copy)]
enum Origin {
    Unknown,
    Inst(BlockId, usize),
    Param(BlockId, usize),
}

pub(crate) fn is_observable(inst: &Inst, target: &Target) -> bool {
    match inst.op {
        Op::Machine(op) | Op::Requested(op, _) => {
            target.operations[&op].effects.is_observable() || inst.access.is_some_and(|access| access.volatile)
        }
        Op::Copy | Op::Select | Op::ReturnAddress | Op::SaveStack => false,
        Op::Call | Op::CallReturningTwice | Op::RestoreStack | Op::Allocate | Op::StartLoop => true,
        Op::Barrier | Op::Keep => true,
    }
}

pub(crate) fn remove(function: &mut Function, target: &Target) {
    let cfg = Cfg::new(function);
    let (is_live, salvage) = (mark(function, &cfg, target), Salvage::new(function, target));
    let kept: IndexVec<BlockId, Vec<bool>> =
        function.blocks.iter().map(|block| block.params.iter().map(|&param| is_live[param]).collect()).collect();
    for (id, block) in function.blocks.iter_mut_enumerated() {
        if !cfg.is_reachable(id) {
            *block = Block::default();
        }
        block.params.retain(|&param| id == Function::ENTRY || is_live[param]);
        block.insts.retain(|inst| is_observable(inst, target) || inst.outputs.iter().any(|&output| is_live[output]));
        for edge in block.end.edges_mut() {
            let mut kept = kept[edge.target].iter();
            edge.args.retain(|_| kept.next() == Some(&true));
        }
    }
    salvage.apply(function);
}

fn mark(function: &Function, cfg: &Cfg, target: &Target) -> IndexVec<Value, bool> {
    let mut origins: IndexVec<Value, Origin> = index_vec![Origin::Unknown; function.types.len()];
    let mut incoming: IndexVec<BlockId, Vec<&[Operand]>> = index_vec![Vec::new(); function.blocks.len()];
    let mut pending: Vec<Operand> = Vec::new();
    for &id in &cfg.order {
        let block = &function.blocks[id];
        block.params.iter().enumerate().for_each(|(index, &param)| origins[param] = Origin::Param(id, index));
        for (index, inst) in block.insts.iter().enumerate() {
            inst.outputs.iter().for_each(|&output| origins[output] = Origin::Inst(id, index));
            pending.extend(inst.operands().filter(|_| is_observable(inst, target)));
        }
        pending.extend(block.end.own_operands());
        block.end.edges().iter().for_each(|edge| incoming[edge.target].push(&edge.args));
    }
    let mut is_live = index_vec![false; origins.len()];
    while let Some(operand) = pending.pop() {
        let Some(value) = operand.value().filter(|&value| !std::mem::replace(&mut is_live[value], true)) else {
            continue;
        };
        match origins[value] {
            Origin::Inst(block, index) => pending.extend(function.blocks[block].insts[index].operands()),
            Origin::Param(block, index) => pending.extend(incoming[block].iter().map(|args| args[index])),
            Origin::Unknown => {}
        }
    }
    is_live
}
