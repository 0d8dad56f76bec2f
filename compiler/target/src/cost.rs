//! Rough cycle counts of unscheduled code, for passes that must choose between two forms.

use rustc_hash::FxHashMap;

use crate::Target;
use tram_ir::{Inst, Op, Operand, Value};

/// When each value of a run of instructions is ready, given units without limit.
#[derive(Default)]
pub struct Arrivals(FxHashMap<Value, i32>);

impl Arrivals {
    pub fn of(&self, operand: Operand) -> i32 {
        operand.value().and_then(|value| self.0.get(&value)).copied().unwrap_or(0)
    }

    /// Gives the cycle in which the instruction is over.
    pub fn add(&mut self, inst: &Inst, target: &Target) -> i32 {
        let flag = inst.guard.map(|guard| guard.operand).or_else(|| (inst.op == Op::Select).then(|| inst.inputs[2]));
        let start = inst.inputs.iter().map(|&input| self.of(input)).chain(flag.map(|flag| self.of(flag) + 1)).max();
        let end = start.unwrap_or(0) + latency(inst, target);
        self.0.extend(inst.outputs.iter().map(|&output| (output, end)));
        end
    }
}

/// Whether latency, more than units and buses, is likely to limit the machine.
pub fn is_wide(target: &Target) -> bool {
    target.operations_per_cycle() >= 2.5
}

pub fn latency(inst: &Inst, target: &Target) -> i32 {
    match inst.op {
        Op::Copy => 0,
        _ => inst.op.operation().map_or(1, |op| target.operations[&op].latency),
    }
}

/// The longest chain of dependent instructions.
pub fn depth<'a>(insts: impl IntoIterator<Item = &'a Inst>, target: &Target) -> f32 {
    let mut arrivals = Arrivals::default();
    insts.into_iter().map(|inst| arrivals.add(inst, target)).max().unwrap_or(0) as f32
}

/// The cycles by which each turn of a loop must follow the last, because values go round it. `args` are what the
/// closing edge gives `params`.
pub fn recurrence(params: &[Value], insts: &[&Inst], args: &[Operand], target: &Target) -> f32 {
    const TURNS: usize = 12;
    let mut arrivals = Arrivals::default();
    let mut turn = || {
        insts.iter().for_each(|inst| _ = arrivals.add(inst, target));
        let next: Vec<_> = params.iter().zip(args).map(|(&param, &arg)| (param, arrivals.of(arg))).collect();
        arrivals.0.extend(next.iter().copied());
        next.into_iter().map(|(_, arrival)| arrival).max().unwrap_or(0)
    };
    let latest: Vec<_> = (0..2 * TURNS).map(|_| turn()).collect();
    (latest[2 * TURNS - 1] - latest[TURNS - 1]) as f32 / TURNS as f32
}

/// The cycles that the instructions would take if none depended on another.
pub fn work(insts: &[Inst], target: &Target) -> f32 {
    let mut by_unit: FxHashMap<_, f32> = FxHashMap::default();
    for operation in insts.iter().filter_map(|inst| inst.op.operation()).map(|op| &target.operations[&op]) {
        let share = 1.0 / operation.bindings.len() as f32;
        operation.bindings.iter().for_each(|binding| *by_unit.entry(binding.unit).or_default() += share);
    }
    by_unit.into_values().fold(insts.len() as f32 / target.operations_per_cycle(), f32::max)
}

/// The cycles that the instructions and some `extra` ones would take alone. Neither bound is met where both are close.
pub fn cycles(insts: &[Inst], extra: f32, target: &Target) -> f32 {
    let (work, depth) = (work(insts, target) + extra / target.operations_per_cycle(), depth(insts, target));
    work.max(depth) + 0.25 * work.min(depth)
}
