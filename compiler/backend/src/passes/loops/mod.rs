//! Gives each loop of one block its quickest form: unrolled or not, and in how many stages.
//!
//! Nothing is predicted. A loop is taken out of its function (`isolate`), each form is built there (`unroll`, `stages`)
//! and really scheduled, and the form is kept whose whole run takes the fewest cycles at the loop's estimated count.
//! So a short loop stays as it is, and a form that runs out of registers loses. The loop with its compound operations
//! spelled out is a rival too, since selection only had a model to go by.

pub(crate) mod flatten;
pub(crate) mod hardware;
mod isolate;
mod share;
mod simple;
mod stages;
mod streams;
#[cfg(test)]
mod tests;
mod unroll;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tram_ir::{BlockId, Cfg, Definition, Function, LoopHints, Module, SymbolId};
use tram_select::Catalogue;
use tram_support::Activity;
use tram_target::Target;
use tram_target::cost::{Demand, LARGEST_LOOP};

use super::{reassociate, simplify};
use crate::generate::{Measure, Memory, Trial};
use crate::linear::{Linear, Linears};
use crate::tuning::loops as tuning;
use isolate::{ISOLATED, Isolated, isolate, measure};
use simple::SimpleLoop;
use streams::{Gap, Streams};
use unroll::Shape;

/// Which kinds of form are tried.
#[derive(Clone, Copy)]
pub(crate) struct Allowed {
    pub unrolling: bool,
    pub pipelining: bool,
    pub spelling_out: bool,
}

/// For a loop that was changed, the loops that now do its work.
pub(crate) type Heirs = FxHashMap<(SymbolId, BlockId), Vec<Heir>>;

#[derive(Clone, Copy)]
pub(crate) struct Heir {
    pub block: BlockId,
    /// The old iterations in one of its own.
    pub copies: u32,
    pub is_spelled_out: bool,
}

pub(crate) fn run(module: &mut Module, target: &Target, memory: &Memory, allowed: Allowed) -> Heirs {
    let (trial, mut budget) = (Trial::new(target, module, memory), tuning::TRIED_OPERATIONS);
    let catalogue = allowed.spelling_out.then(|| Catalogue::new(target));
    let mut contexts = FxHashMap::default();
    let isolated = trial.loops().into_iter().filter_map(|(symbol, id)| {
        let function = module.function(symbol).filter(|_| budget >= tuning::LEAST_CHARGE)?;
        let found = SimpleLoop::new(function, id, target)?;
        let entries = trial.calls(symbol) * found.block.frequency / found.trips();
        let size = found.block.insts.len();
        let left = budget.checked_sub(size.max(tuning::LEAST_CHARGE))?;
        let (uses, linears) = contexts.entry(symbol).or_insert_with(|| {
            let mut linears = Linears::default();
            linears.add_function(function, &Cfg::new(function), target);
            (function.use_counts(), linears)
        });
        let alone = isolate(&found, function, uses, linears);
        let spelled = catalogue.as_ref().and_then(|it| tram_select::spelled_out(&alone.function, ISOLATED, it));
        (size <= LARGEST_LOOP || spelled.is_some()).then(|| budget = left)?;
        Some((symbol, id, alone, spelled, entries))
    });
    let choose = |(symbol, id, alone, spelled, entries): (_, _, Isolated, Option<Function>, _)| {
        let (rolled, outside) = (&alone.function, &alone.outside);
        let chooser = Chooser { target, trial: &trial, rolled, outside, hints: rolled.blocks[ISOLATED].hints, entries };
        let form = chooser.choose(allowed)?;
        match spelled.and_then(|spelled| chooser.better_spelled_out(spelled, &form, allowed)) {
            Some(form) => Some((symbol, id, alone.seam, form, true)),
            None => (form.kernel != ISOLATED || form.cuts > 0).then_some((symbol, id, alone.seam, form, false)),
        }
    };
    let activity = Activity::current();
    let choose = |candidate| activity.check().ok().and_then(|()| activity.during(|| choose(candidate)));
    let chosen: Vec<_> = isolated.collect::<Vec<_>>().into_par_iter().with_max_len(1).filter_map(choose).collect();

    let mut heirs = Heirs::default();
    for (symbol, id, seam, form, is_spelled_out) in chosen {
        let Definition::Function(function) = &mut module.symbols[symbol].definition else { continue };
        let old = (form.kernel != ISOLATED).then_some((ISOLATED, 1));
        let loops = [(form.kernel, form.copies)].into_iter().chain(old);
        let offset = seam.splice(form.function, function);
        heirs.insert(
            (symbol, id),
            loops.map(|(block, copies)| Heir { block: block + offset, copies, is_spelled_out }).collect(),
        );
    }
    module.functions_mut().for_each(|function| simplify::run(function, target));
    heirs
}

/// One way to write an isolated loop.
#[derive(Clone)]
struct Form {
    function: Function,
    kernel: BlockId,
    copies: u32,
    /// What the entry has tested.
    gaps: Vec<Gap>,
    cuts: usize,
    measure: Measure,
}

struct Chooser<'a> {
    target: &'a Target<'a>,
    trial: &'a Trial<'a>,
    /// The isolated loop, and how its arguments are related.
    rolled: &'a Function,
    outside: &'a Linears,
    hints: LoopHints,
    /// How often the loop is entered in a run of the program.
    entries: f32,
}

impl Chooser<'_> {
    /// Nothing if the loop cannot be scheduled alone.
    fn choose(&self, allowed: Allowed) -> Option<Form> {
        let (rolled, target) = (self.rolled, self.target);
        let found = SimpleLoop::new(rolled, ISOLATED, target)?;
        let measure = self.measure(rolled, ISOLATED)?;
        let plain = Form { function: rolled.clone(), kernel: ISOLATED, copies: 1, gaps: Vec::new(), cuts: 0, measure };
        if found.block.insts.len() > LARGEST_LOOP {
            return Some(plain);
        }
        let (count, gaps) = (found.iterations(self.outside, target), self.gaps(&found));
        let pipelined = |form: Form| match allowed.pipelining && !self.hints.unpipelined {
            true => self.pipeline(form),
            false => form,
        };

        let mut best = pipelined(plain);
        let unrolled = if allowed.unrolling && !self.hints.rolled { self.factors(&found, count) } else { Vec::new() };
        let mut gaps = &gaps[..];
        for copies in (!gaps.is_empty()).then_some(1).into_iter().chain(unrolled) {
            let Some(form) = self.build(Shape { copies, count, gaps }).map(pipelined) else { continue };
            // If the tests gain the kernel nothing, they are left out from here on.
            if copies == 1 && form.measure.kernel >= best.measure.kernel {
                gaps = &[];
            }
            if self.is_better(&form, &best) {
                best = form;
            }
        }
        let (line, Form { copies, cuts, .. }) = (found.block.line.line, &best);
        let (before, after) = (measure.cycles, best.measure.cycles);
        log::debug!(
            "the loop at line {line} gets {copies} copies and {cuts} cuts: {before:.0} cycles become {after:.0}"
        );
        Some(best)
    }

    /// The best form of the same loop without compound operations, if that beats `fused`.
    fn better_spelled_out(&self, mut spelled: Function, fused: &Form, allowed: Allowed) -> Option<Form> {
        simplify::run(&mut spelled, self.target);
        reassociate::run(&mut spelled, self.target);
        let bound = Demand::of(self.target, &spelled.blocks.get(ISOLATED)?.insts, true).bound();
        if bound * fused.copies as f32 > tuning::WORTH_A_CUT * fused.measure.kernel {
            return None;
        }
        let form = Chooser { rolled: &spelled, ..*self }.choose(allowed)?;
        (form.measure.cycles < tuning::WORTHWHILE * fused.measure.cycles).then_some(form)
    }

    /// More code must save a share of the loop's time, and over the whole run some cycles for each instruction.
    fn is_better(&self, new: &Form, old: &Form) -> bool {
        let (new, old) = (new.measure, old.measure);
        let growth = new.instructions as f32 - old.instructions as f32;
        let share = if growth > 0.0 { tuning::WORTHWHILE } else { 1.0 };
        new.cycles < share * old.cycles
            && (old.cycles - new.cycles) * self.entries > tuning::SAVED_BY_INSTRUCTION * growth
    }

    /// The numbers of copies to try, rising.
    fn factors(&self, found: &SimpleLoop, count: Option<u32>) -> Vec<u32> {
        let room = tuning::unrolled_size(self.target) / found.block.insts.len();
        let most = (room as u32).min(tuning::MOST_COPIES).min((found.trips() / 2.0).round() as u32);
        if most < 2 || found.counter(self.target).is_none() {
            return Vec::new();
        }
        let mut factors: Vec<_> = match count {
            None => [most / 2, most].into_iter().filter(|&it| it >= 2).map(|it| 1 << it.ilog2()).collect(),
            // Near each size, the one that leaves the fewest odd iterations.
            Some(count) => {
                let fitting = |near: u32| {
                    (near - near / 4..=near).filter(|&it| it >= 2).rev().min_by_key(|copies| count % copies)
                };
                [most / 2, most].into_iter().filter_map(fitting).filter(|&it| count / it >= 2).collect()
            }
        };
        factors.dedup();
        factors
    }

    /// The gaps that are worth a test, each with a sum of the function's arguments that equals its terms.
    fn gaps(&self, found: &SimpleLoop) -> Vec<(Gap, Linear)> {
        if self.hints.independent {
            return Vec::new();
        }
        let streams = Streams::new(self.rolled, found, Linears::default(), self.target);
        let mut gaps = Vec::new();
        for Gap { terms, excluded } in streams.wanted_gaps(&found.block.insts, tuning::GAP_REACH, self.target) {
            let sum = Linear { terms, constant: 0 };
            let Some(known) = sum.substitute(|term| Some(self.outside.of(term))) else { continue };
            // In the terms that the kernel's streams will have, a constant needs no test.
            if !known.terms.is_empty() {
                let (gap, sign) = Gap::of(&known, excluded);
                gaps.push((gap, sum.minus(&Linear::constant(known.constant)).times(sign)));
            }
        }
        if gaps.len() > tuning::MOST_GAPS { Vec::new() } else { gaps }
    }

    fn build(&self, shape: Shape) -> Option<Form> {
        let (mut function, kernel) = unroll::build(self.rolled, shape, self.target)?;
        let gaps: Vec<_> = shape.gaps.iter().map(|(gap, _)| gap.clone()).collect();
        for id in [Function::ENTRY, kernel] {
            share::run(&mut function.blocks[id].insts, self.target);
        }
        let size = self.rolled.blocks[ISOLATED].insts.len();
        self.sink_stores(&mut function, kernel, &gaps, |store, load| store / size != load / size);
        simplify::run(&mut function, self.target);
        reassociate::run(&mut function, self.target);
        let measure = self.measure(&function, kernel)?;
        Some(Form { function, kernel, copies: shape.copies, gaps, cuts: 0, measure })
    }

    /// Adds stages for as long as that pays.
    fn pipeline(&self, mut best: Form) -> Form {
        while best.measure.bound < tuning::WORTH_A_CUT * best.measure.kernel {
            let Some(found) = SimpleLoop::new(&best.function, best.kernel, self.target) else { break };
            let streams = Streams::new(&best.function, &found, self.outside.clone(), self.target);
            let times = [best.measure.kernel, best.measure.kernel - best.measure.bound];
            let tried = stages::candidates(&found, &streams, times, self.target).into_iter().filter_map(|cut| {
                let mut function = best.function.clone();
                stages::apply(&mut function, best.kernel, &cut, self.target);
                // After a second cut, both parts may hold work of one iteration.
                let is_later = |store, load| best.cuts == 0 && store < cut.rest() && cut.rest() <= load;
                self.sink_stores(&mut function, best.kernel, &best.gaps, is_later);
                simplify::run(&mut function, self.target);
                let measure = self.measure(&function, best.kernel)?;
                Some(Form { function, measure, cuts: best.cuts + 1, gaps: best.gaps.clone(), ..best })
            });
            match tried.min_by(|a, b| a.measure.cycles.total_cmp(&b.measure.cycles)) {
                Some(form) if self.is_better(&form, &best) => best = form,
                _ => break,
            }
        }
        best
    }

    /// `is_later` says that a load belongs to a later iteration of the source than a store.
    fn sink_stores(&self, function: &mut Function, id: BlockId, gaps: &[Gap], is_later: impl Fn(usize, usize) -> bool) {
        let Some(found) = SimpleLoop::new(function, id, self.target) else { return };
        let streams = Streams::new(function, &found, self.outside.clone(), self.target);
        let are_independent = |store, load| self.hints.independent && is_later(store, load);
        streams.sink_stores(&mut function.blocks[id].insts, gaps, are_independent, self.target);
    }

    /// With a jump or as a hardware loop, whichever is quicker.
    fn measure(&self, function: &Function, kernel: BlockId) -> Option<Measure> {
        let both = [false, true].into_iter().filter_map(|it| measure(function, kernel, it, self.target, self.trial));
        both.min_by(|a, b| a.cycles.total_cmp(&b.cycles))
    }
}

/// How often a loop of one block runs, if that is a constant.
pub fn iterations(function: &Function, id: BlockId, target: &Target) -> Option<u32> {
    SimpleLoop::new(function, id, target)?.iterations(&Linears::default(), target)
}
