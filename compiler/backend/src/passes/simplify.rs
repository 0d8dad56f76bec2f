//! Folds, removes dead code and merges blocks, in rounds, since each can expose more for the others.

use crate::tuning::passes::SIMPLIFY_ROUNDS;
use tram_ir::{Function, Inst, Op, Operand};
use tram_target::Target;

use super::{dead, fold, tidy};

pub(crate) fn run(function: &mut Function, target: &Target) {
    for _ in 0..SIMPLIFY_ROUNDS {
        fold::run(function, target);
        dead::remove(function, target);
        if !tidy::run(function) {
            break;
        }
    }
}

/// Gives a name to each wide 0 that an edge passes. A constant has no type, so no pass may carry it on to a call or a
/// return, which would take it for a word.
pub(crate) fn name_wide_zeros(function: &mut Function, target: &Target) {
    for id in function.blocks.indices() {
        let mut end = std::mem::take(&mut function.blocks[id].end);
        let mut zeros = Vec::new();
        for edge in end.edges_mut() {
            for (arg, param) in edge.args.iter_mut().zip(function.blocks[edge.target].params.clone()) {
                let ty = function.types[param];
                if *arg == Operand::Const(0) && ty.bits() > target.word_bits {
                    let known = zeros.iter().copied().find(|&zero| function.types[zero] == ty);
                    let zero = known.unwrap_or_else(|| function.new_value(ty));
                    zeros.extend(known.is_none().then_some(zero));
                    *arg = zero.into();
                }
            }
        }
        let block = &mut function.blocks[id];
        block
            .insts
            .extend(zeros.into_iter().map(|zero| Inst::new(Op::Copy, &[Operand::Const(0)], &[zero], block.line)));
        block.end = end;
    }
}
