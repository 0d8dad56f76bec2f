//! The cycle model's figure for a block that uses declared state.

use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{Inst, Op, Operand, Value};
use tram_target::Target;
use tram_target::cost::{Demand, dependence_bound};

use super::views::storage_of;
use crate::context::BlockContext;
use crate::estimate::balanced;
use crate::values::Values;

/// The model knows only of values, so each unit's state becomes one that its operations hand on, a cycle apart.
pub(crate) fn cycles(target: &Target, insts: &[Inst], context: &BlockContext) -> f32 {
    let balanced = balanced(target, insts, context);
    let read: FxHashSet<_> = insts.iter().flat_map(Inst::operands).filter_map(Operand::value).collect();
    let (mut values, mut demand) = (Values::unused_in(&balanced, context), Demand::new(target, context.in_loop));
    let (mut timed, mut tokens) = (Vec::new(), FxHashMap::<_, (Value, Value)>::default());
    for inst in balanced.iter() {
        let has_storage = |op| target.operations[op].flat.as_deref().is_some_and(|it| storage_of(it).next().is_some());
        let mut inst = inst.clone();
        if let Op::Requested(op, unit) = &inst.op
            && has_storage(op)
        {
            let (_, token) = tokens.entry(unit.clone()).or_insert_with(|| [values.fresh(); 2].into());
            inst.outputs.retain(|output| read.contains(output) || context.live_out.contains(output));
            demand.add(&inst.op, &inst.inputs, inst.outputs.len(), 1.0);
            inst.inputs.push(std::mem::replace(token, values.fresh()).into());
            timed.push(Inst::new(Op::Barrier, &inst.inputs, &[*token], inst.line));
            timed.extend((!inst.outputs.is_empty()).then_some(inst));
        } else {
            demand.add(&inst.op, &inst.inputs, inst.outputs.len(), 1.0);
            timed.push(inst);
        }
    }
    let mut carried = context.carried.clone();
    if !carried.is_empty() {
        carried.extend(tokens.into_values().map(|(first, last)| (first, last.into())));
    }
    demand.cycles(dependence_bound(target, &timed, &carried))
}
