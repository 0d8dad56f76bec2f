//! Rewrites sums with a constant that no short immediate holds: from a nearby sum of the same value, or by subtracting.

use crate::tuning::passes::OFFSET_REACH;
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use tram_osal::BinaryOp;

use tram_ir::{Function, Op, Operand, Value};
use tram_target::cost::is_wide;
use tram_target::{Meaning, Target};

pub(crate) fn run(function: &mut Function, target: &Target) {
    let subtract = target.binary(BinaryOp::Sub);
    for block in &mut function.blocks {
        let mut anchors: FxHashMap<Value, Vec<(usize, Value, i64)>> = FxHashMap::default();
        for (index, inst) in block.insts.iter_mut().enumerate().filter(|(_, inst)| inst.guard.is_none()) {
            let (Meaning::Binary(BinaryOp::Add), &[Operand::Value(base), Operand::Const(word)]) =
                (target.meaning(&inst.op), &inst.inputs[..])
            else {
                continue;
            };
            let word = i64::from(word as i32);
            let anchors = anchors.entry(base).or_default();
            let near = anchors.iter().rev().take_while(|&&(at, ..)| index - at <= OFFSET_REACH);
            let mut forms =
                std::iter::once((base, word)).chain(near.map(|&(_, sum, known)| (sum, target.wrap(word - known))));
            let cheap = forms.find_map(|(from, step)| match subtract {
                _ if target.is_short(step) => Some((inst.op.clone(), from, step)),
                Some(op) if target.is_short(-step) => Some((Op::Machine(op), from, -step)),
                _ => None,
            });
            // A wide machine would wait for a chain of sums.
            if !is_wide(target) || cheap.as_ref().is_none_or(|&(_, from, _)| from == base) {
                anchors.push((index, inst.outputs[0], word));
            }
            if let Some((op, from, step)) = cheap {
                (inst.op, inst.inputs) = (op, smallvec![from.into(), Operand::number(step)]);
            }
        }
    }
}
