//! Software pipelining: the first stage of each iteration of a loop runs beside the rest of the iteration before.
//!
//! A loop `S B`, whose test is in `S`, becomes a prologue `S`, a kernel `B S` and an epilogue `B`. Nothing is
//! speculated. Cutting the kernel again gives a third stage. Each cut is judged by really scheduling the kernel, since
//! a value that crosses it needs a register where it might have been bypassed.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::emit::Renaming;
use super::kernel::{ISOLATED, isolate, measure};
use super::simple_loop::{SimpleLoop, add_preheader, trip_count};
use crate::effects::{Dependence, EffectOrder};
use crate::generate::{Measure, Memory, Trial};
use crate::tuning::loops::{MOST_CUTS, TRIED_OPERATIONS, WORTHWHILE};
use tram_ir::{
    Block, BlockId, Condition, Definition, Edge, End, Extent, Footprint, Function, Inst, Module, Operand, Value,
};
use tram_target::Target;
use tram_target::cost::{Demand, latency};

/// Which instructions of a loop go into its first stage.
type Stage = Vec<bool>;

pub(crate) fn run(module: &mut Module, target: &Target, memory: &Memory) {
    let (trial, mut budget) = (Trial::new(target, module, memory), TRIED_OPERATIONS);
    let isolated = trial.loops().into_iter().filter_map(|(symbol, id)| {
        let function = module.function(symbol)?;
        let alone = isolate(&SimpleLoop::new(function, id, target)?, function)?;
        budget = budget.checked_sub(alone.blocks[ISOLATED].insts.len())?;
        Some((symbol, id, alone))
    });
    let plan = |(symbol, id, alone)| Some((symbol, id, choose_cuts(alone, target, &trial)?));
    let plans: Vec<_> = isolated.collect::<Vec<_>>().into_par_iter().filter_map(plan).collect();
    for (symbol, id, stages) in plans {
        if let Definition::Function(function) = &mut module.symbols[symbol].definition {
            stages.iter().for_each(|stage| cut(function, id, stage, target));
        }
    }
    module.functions_mut().for_each(|function| super::simplify::run(function, target));
}

fn choose_cuts(mut function: Function, target: &Target, trial: &Trial) -> Option<Vec<Stage>> {
    let measure = |function: &Function| {
        let forms = [false, true].into_iter().filter_map(|in_hardware| measure(function, in_hardware, target, trial));
        forms.min_by(|a, b| a.cycles.total_cmp(&b.cycles))
    };
    let (mut best, mut stages): (Measure, _) = (measure(&function)?, Vec::new());
    while stages.len() < MOST_CUTS && best.bound < WORTHWHILE * best.cycles {
        let tried =
            candidates(&SimpleLoop::new(&function, ISOLATED, target)?, best, target).into_iter().filter_map(|stage| {
                let mut function = function.clone();
                cut(&mut function, ISOLATED, &stage, target);
                Some((measure(&function)?, function, stage))
            });
        let quickest = tried.min_by(|a, b| a.0.cycles.total_cmp(&b.0.cycles));
        let Some((measured, cut, stage)) = quickest.filter(|(it, ..)| it.cycles <= WORTHWHILE * best.cycles) else {
            break;
        };
        log::debug!("a cut takes an iteration from {:.1} to {:.1} cycles", best.cycles, measured.cycles);
        (best, function) = (measured, cut);
        stages.push(stage);
    }
    Some(stages)
}

/// For each instruction, those before it that it must follow, each with the cycles in between.
fn dependences(found: &SimpleLoop, target: &Target) -> Vec<Vec<Dependence<usize>>> {
    let insts = &found.block.insts;
    let mut producers: FxHashMap<Value, usize> = FxHashMap::default();
    let mut order = EffectOrder::default();
    let mut all = Vec::new();
    for (index, inst) in insts.iter().enumerate() {
        let data = inst.operands().filter_map(|operand| producers.get(&operand.value()?));
        let mut before: Vec<_> = data.map(|&from| (from, latency(target, &insts[from].op))).collect();
        producers.extend(inst.outputs.iter().map(|&output| (output, index)));
        if let Some(operation) = inst.op.operation().map(|op| &target.operations[&op]) {
            let (effects, access) = (operation.effects, inst.access.unwrap_or_default());
            // What can fault must not overtake the output before it.
            if effects.stateful || effects.traps || access.volatile {
                before.extend(order.add_stateful(index));
            }
            if effects.touches_memory() {
                let extent = operation
                    .meaning
                    .access_size()
                    .and_then(|size| found.as_sum(inst.inputs[0]).map(|(base, offset)| Extent { base, offset, size }));
                let footprint = Footprint { writes: effects.writes_memory, access, extent };
                before.extend(order.add_access(index, footprint));
            }
        }
        all.push(before);
    }
    all
}

/// First stages of several lengths: what a rough schedule starts before some cycle, and the loop's test.
fn candidates(found: &SimpleLoop, measured: Measure, target: &Target) -> Vec<Stage> {
    let (insts, dependences) = (&found.block.insts, dependences(found, target));
    let pace = 0.8 * Demand::of(target, insts, true).bound() / insts.len() as f32;
    let mut starts: Vec<f32> = Vec::new();
    for (index, before) in dependences.iter().enumerate() {
        let hurry = before.iter().map(|&(from, delay)| starts[from] + delay as f32).fold(0.0, f32::max);
        starts.push(hurry.max(pace * index as f32 - 2.0));
    }
    let stage = |length: f32| {
        let is_test = |inst: &Inst| inst.outputs.iter().any(|&output| found.repeats.operand == output.into());
        let mut stage: Stage =
            insts.iter().zip(&starts).map(|(inst, &start)| start < length || is_test(inst)).collect();
        // Cheap work on operands that were there all along gains nothing by going first, and would take a register.
        let mut is_wanted: Vec<_> = insts.iter().map(|inst| is_test(inst) || latency(target, &inst.op) > 1).collect();
        for (index, before) in dependences.iter().enumerate().rev() {
            stage[index] &= is_wanted[index] || !before.is_empty();
            for &(from, _) in before.iter().filter(|_| stage[index]).collect::<Vec<_>>() {
                (stage[from], is_wanted[from]) = (true, true);
            }
        }
        stage
    };
    let slack = measured.cycles - measured.bound;
    let mut stages: Vec<_> = [0.3 * slack, 0.6 * slack, slack, 0.5 * measured.cycles]
        .map(|length| stage(length.min(0.7 * measured.cycles)))
        .into();
    stages.sort();
    stages.dedup();
    stages.retain(|stage| stage.contains(&false) && stage.contains(&true));
    stages
}

/// The loop's block becomes the kernel. The epilogue keeps the old values, so the code after the loop needs no change.
fn cut(function: &mut Function, id: BlockId, stage: &[bool], target: &Target) {
    let found = SimpleLoop::new(function, id, target).expect("the block is a loop");
    let (repeats, probability, back, exit) =
        (found.repeats, found.probability, found.back.args.clone(), found.exit.clone());
    let Block { params, insts, line, frequency, .. } = function.blocks[found.id].clone();
    let part = |wanted| {
        insts.iter().zip(stage).filter(|&(_, &is_first)| is_first == wanted).map(|it| it.0.clone()).collect::<Vec<_>>()
    };
    let (first, rest) = (part(true), part(false));
    let crossing: Vec<_> = params.iter().chain(first.iter().flat_map(|inst| &inst.outputs)).copied().collect();

    let prologue = add_preheader(function, id, trip_count(probability));
    let (end, insts) = (End::Jump(exit), rest.clone());
    let epilogue = function.blocks.push(Block {
        params: crossing.clone(),
        insts,
        end,
        line,
        frequency: frequency / trip_count(probability),
    });
    let start_iteration = |function: &mut Function, block: BlockId, args: Vec<Operand>| {
        let mut names = Renaming::new(&params, args);
        let insts = names.copy(&first, function);
        let edges = [id, epilogue]
            .map(|target| Edge { target, args: crossing.iter().map(|&it| names.of(it.into())).collect() });
        function.blocks[block].insts.extend(insts);
        function.blocks[block].end =
            End::Branch(Condition { operand: names.of(repeats.operand), ..repeats }, probability, edges);
    };
    start_iteration(function, prologue, function.blocks[prologue].params.iter().map(|&param| param.into()).collect());

    let carried: Vec<_> = crossing.iter().map(|&value| function.new_value_like(value)).collect();
    let mut names = Renaming::new(&crossing, carried.iter().map(|&value| value.into()));
    let insts = names.copy(&rest, function);
    (function.blocks[id].params, function.blocks[id].insts) = (carried, insts);
    start_iteration(function, id, back.into_iter().map(|arg| names.of(arg)).collect());
}
