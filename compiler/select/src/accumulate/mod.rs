//! Keeps running values in the declared state of the machine's units.
//!
//! Each operation with state is seen as a pure function (`views`), and matched and proved like any other (`steps`).
//! Steps that hand a value on make a *thread*. A `plan` says where the state must then be set and read, by which
//! `recipes`, and the thread is taken if the rewritten function has the lower `price`.
//!
//! # Example
//!
//! ```text
//! jump b1(0)                        CLEAR(); jump b1()
//! block b1(sum)                     block b1()
//!   p    = MUL(a, b)         =>       MAC(a, b)
//!   sum' = ADD(sum, p)                branch b1(), b2
//!   branch b1(sum'), b2             block b2
//! block b2                            sum' = READ()
//! ```
//!
//! # Invariants
//!
//! - No state is live across a call that may use it, so no function saves any.
//! - State that a macro of the program touches is left to the program.

mod plan;
mod price;
mod recipes;
mod rewrite;
mod steps;
mod thread;
mod views;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_interface::MatchFacts;
use tram_ir::{BlockId, Cfg, Function, Inst, Module, Op, Operand, Placement, SymbolId};
use tram_target::Target;

use crate::catalogue::Catalogue;
use crate::context::{BlockContext, Contexts};
use crate::cover::{Decide, Decision};
use crate::flow::Flow;
use crate::graph::Graph;
use crate::matcher::Matcher;
use crate::reason::Obstacle;
use crate::selector::Selector;
use crate::tuning::{MARGIN, MOST_PRICED};
use crate::values::Values;
use plan::Planner;
use recipes::Recipes;
use rewrite::Rewritten;
use steps::Step;
use thread::Links;
pub(crate) use views::only_accumulates;
use views::{Accumulator, Home, Role, storage_of};

/// Each of a machine's accumulators, with the catalogue in which its operations are looked for.
pub(crate) fn catalogues(plain: &Catalogue, module: &Module, target: &Target) -> Vec<(Accumulator, Catalogue)> {
    let with_catalogue = |accumulator: Accumulator| {
        let mut catalogue = plain.with_arrays(module, target);
        for (view, flat) in accumulator.views.iter().filter_map(|view| Some((view, view.sought()?))) {
            let words = view.input_count..view.input_count + accumulator.word_count();
            catalogue.add_view(view.op, words, view.role == Role::Reader, flat);
        }
        (accumulator, catalogue)
    };
    Accumulator::all(target).into_iter().map(with_catalogue).collect()
}

/// Moves the running values of a function into state. In each block, the accumulator that promises the most goes first.
pub(crate) fn run(
    threaders: &mut [Threader],
    symbol: SymbolId,
    function: &mut Function,
    plain: &mut Selector,
    decide: Decide,
) {
    let mut turns = vec![[FxHashSet::default(), FxHashSet::default()]; threaders.len()];
    let promises = || threaders.iter().enumerate().filter_map(|(index, it)| Some((index, it.promises.get(&symbol)?)));
    for (index, own) in promises() {
        for (&id, score) in own {
            let is_beaten = promises().any(|(_, theirs)| theirs.get(&id).is_some_and(|theirs| theirs > score));
            turns[index][usize::from(is_beaten)].insert(id);
        }
    }
    for turn in 0..2 {
        for (threader, blocks) in threaders.iter_mut().zip(&turns).filter(|(_, blocks)| !blocks[turn].is_empty()) {
            threader.run(function, &blocks[turn], plain, decide);
        }
    }
}

/// The pass, for one accumulator and one program.
pub(crate) struct Threader<'a> {
    accumulator: &'a Accumulator,
    pub matcher: Matcher<'a>,
    recipes: Recipes<'a>,
    /// Those that the program's macros leave alone.
    homes: Vec<&'a Home>,
    /// The best score in each block that has a promising step.
    promises: FxHashMap<SymbolId, FxHashMap<BlockId, f32>>,
    /// The functions that have no such block, and call none that has.
    harmless: FxHashSet<SymbolId>,
}

/// A function in which threads are being placed.
struct Work {
    /// Its blocks are in the form that has the best steps.
    function: Function,
    flow: Flow,
    steps: BTreeMap<BlockId, Vec<Step>>,
    /// Reshaped blocks as they were, until a thread touches them.
    originals: FxHashMap<BlockId, Vec<Inst>>,
    prices: FxHashMap<BlockId, f32>,
    budget: usize,
}

/// What came of trying one step's threads.
struct Outcome {
    /// In cycles for each call of the function.
    gain: Option<f32>,
    /// Why it does not pay, should that be so.
    obstacle: Obstacle,
    rewritten: Option<Rewritten>,
    replaced: usize,
}

impl<'a> Threader<'a> {
    pub fn new((accumulator, catalogue): &'a (Accumulator, Catalogue), module: &Module, plain: &Selector<'a>) -> Self {
        let target = plain.target;
        let is_taken = |home: &Home, inst: &Inst| {
            let name = &target.machine.units[home.unit].name;
            let is_elsewhere = matches!(&inst.op, Op::Requested(_, Placement::Unit(unit)) if unit != name);
            let flat = inst.op.operation().filter(|op| !is_elsewhere && target.operations[op].effects.stateful);
            let flat = flat.and_then(|op| target.opset.flatten(op).ok());
            flat.is_some_and(|flat| storage_of(&flat).any(|storage| home.cells.iter().any(|cell| cell.0 == storage)))
        };
        let is_free = |home: &&Home| !module.functions().flat_map(|(_, it)| it.insts()).any(|it| is_taken(home, it));
        let mut threader = Self {
            accumulator,
            matcher: Matcher::new(target, catalogue),
            recipes: Recipes::new(accumulator, catalogue.word),
            homes: accumulator.homes.iter().filter(is_free).collect(),
            promises: FxHashMap::default(),
            harmless: FxHashSet::default(),
        };
        for (symbol, function) in module.functions() {
            // A second return from `setjmp` would find the state as some other code left it.
            let returns_twice = function.insts().any(|inst| inst.op == Op::CallReturningTwice);
            let mut scores = FxHashMap::<_, f32>::default();
            if !returns_twice {
                for step in threader.prepare(function, plain).steps.values().flatten().filter(|it| it.is_promising()) {
                    scores.entry(step.block).and_modify(|best| *best = best.max(step.score)).or_insert(step.score);
                }
            }
            threader.harmless.extend(scores.is_empty().then_some(symbol));
            threader.promises.insert(symbol, scores);
        }
        let calls_other = |function: &Function, harmless: &_| function.insts().any(|inst| may_disturb(inst, harmless));
        while let Some((symbol, _)) = module
            .functions()
            .find(|(symbol, it)| threader.harmless.contains(symbol) && calls_other(it, &threader.harmless))
        {
            threader.harmless.remove(&symbol);
        }
        threader
    }

    /// Tries the steps of these blocks, the hottest and most promising first.
    fn run(&mut self, function: &mut Function, blocks: &FxHashSet<BlockId>, plain: &mut Selector, decide: Decide) {
        let mut work = self.prepare(function, plain);
        for (id, version) in seeds(&work).into_iter().filter(|(id, _)| blocks.contains(id)) {
            let Some(seed) =
                work.steps.get(&id).into_iter().flatten().position(|it| it.defines.as_ref() == Some(&version))
            else {
                continue;
            };
            if work.budget == 0 {
                break;
            }
            let Outcome { gain, mut obstacle, rewritten, replaced } = self.appraise(&mut work, (id, seed), plain);
            let (seed, frequency) = (&work.steps[&id][seed], work.function.blocks[id].frequency.max(f32::MIN_POSITIVE));
            let (op, line, gain) = (self.accumulator.views[seed.view].op, seed.line, gain.map(|gain| gain / frequency));
            let (pays, in_loop) =
                (gain.is_some_and(|gain| gain > MARGIN), Cfg::new(&work.function).header[id].is_some());
            let facts = MatchFacts {
                op,
                line,
                replaced: replaced as u32,
                moves_saved: seed.score,
                cycles_saved: gain.unwrap_or(0.0),
                in_loop,
            };
            let taken = rewritten.filter(|_| decide(&facts, pays));
            obstacle = if pays { Obstacle::Interface } else { obstacle };

            let decision =
                Decision { op, line, is_degenerate: false, gain, obstacle: taken.is_none().then_some(obstacle) };
            plain.note("accumulated", &decision);
            for view in self.accumulator.views.iter().filter(|view| view.role != Role::Step) {
                let obstacle = Some(decision.obstacle.unwrap_or(Obstacle::Spare));
                plain.account.note(&Decision { op: view.op, obstacle, ..decision });
            }
            taken.into_iter().for_each(|rewritten| self.commit(&mut work, rewritten));
        }
        *function = work.function;
        work.originals.into_iter().for_each(|(id, insts)| function.blocks[id].insts = insts);
    }

    fn prepare(&mut self, function: &Function, plain: &Selector) -> Work {
        // A step of 64 bits needs most of the budget, which hard proofs in another function must not take from it.
        self.matcher.restore_budgets();
        let (cfg, catalogue) = (Cfg::new(function), self.matcher.catalogue);
        let (mut flow, mut contexts) =
            (Flow::new(function, &cfg, plain.catalogue), Contexts::blind(function, &cfg, catalogue));
        flow.find_signs(function, &cfg, plain.catalogue);
        let (steps, originals, prices) = Default::default();
        let mut work = Work { function: function.clone(), flow, steps, originals, prices, budget: MOST_PRICED };
        let merit = |steps: &[Step]| {
            let scores = steps.iter().filter(|step| step.is_promising()).map(|step| step.score);
            (scores.clone().fold(0.0, f32::max), scores.sum::<f32>())
        };
        for &id in &cfg.order {
            let insts = &function.blocks[id].insts;
            let context = contexts.of(function, id).informed(insts, &work.flow);
            let mut steps = self.steps(function, id, insts, &context);
            let mut values = Values::of(&work.function);
            let split = plain.splitter.split(insts, &context, &mut values);
            if let Some(reshaped) =
                steps::in_rows(plain.target, split.as_deref().unwrap_or(insts), &context, &mut values).or(split)
            {
                let rivals = self.steps(function, id, &reshaped, &context);
                if merit(&rivals) > merit(&steps) {
                    values.declare_in(&mut work.function);
                    work.originals.insert(id, std::mem::replace(&mut work.function.blocks[id].insts, reshaped));
                    steps = rivals;
                }
            }
            work.steps.insert(id, steps);
            // A form that may be undone has values that no other block can count on.
            if !work.originals.contains_key(&id) {
                contexts.settle(function, id);
            }
        }
        work
    }

    fn steps(&mut self, function: &Function, id: BlockId, insts: &[Inst], context: &BlockContext) -> Vec<Step> {
        let graph = Graph::new(self.matcher.target, self.matcher.catalogue, context, insts);
        let matches = self.matcher.matches(&graph);
        let is_param = |value| function.blocks.iter().skip(1).any(|block| block.params.contains(&value));
        steps::best(self.accumulator, &graph, id, &matches, is_param)
    }

    /// The best of the threads through a step, each in the first home that has room for it.
    fn appraise(&mut self, work: &mut Work, (id, seed): (BlockId, usize), plain: &mut Selector) -> Outcome {
        let Work { function, flow, steps, originals, prices, budget } = work;
        let (cfg, seed, target) = (Cfg::new(function), &steps[&id][seed], self.matcher.target);
        let contexts = Contexts::blind(function, &cfg, plain.catalogue);
        let may_disturb = |inst: &Inst| may_disturb(inst, &self.harmless);
        let mut best = Outcome { gain: None, obstacle: Obstacle::Macro, rewritten: None, replaced: 0 };
        for thread in Links::new(function, &cfg, steps.values().flatten()).threads(seed) {
            for &home in &self.homes {
                *budget = budget.saturating_sub(function.insts().count() / 8);
                let accumulator = self.accumulator;
                let planner =
                    Planner { target, function, cfg: &cfg, flow, accumulator, home, may_disturb: &may_disturb };
                let plan = match planner.plan(&thread, &mut self.recipes) {
                    Ok(plan) => plan,
                    Err(obstacle) => {
                        best.obstacle = if best.gain.is_none() { obstacle } else { best.obstacle };
                        continue;
                    }
                };
                let rewritten = planner.rewrite(&plan, seed.line);
                let (new, new_cfg) = (&rewritten.function, Cfg::new(&rewritten.function));
                let new_contexts = Contexts::blind(new, &new_cfg, plain.catalogue);
                let mut price = |function: &Function, insts: &[Inst], context: BlockContext| {
                    *budget = budget.saturating_sub(insts.len());
                    price::cycles(target, &plain.preview(insts, &context, Values::of(function)), &context)
                };
                let mut gain = 0.0;
                for &id in &rewritten.blocks {
                    let before = function.blocks.get(id).map_or(0.0, |block| {
                        let insts = originals.get(&id).unwrap_or(&block.insts);
                        *prices.entry(id).or_insert_with(|| price(function, insts, contexts.of(function, id)))
                    });
                    gain += new.blocks[id].frequency
                        * (before - price(new, &new.blocks[id].insts, new_contexts.of(new, id)));
                }
                if best.gain.is_none_or(|best| gain > best) {
                    let obstacle = plan.interruption.unwrap_or(Obstacle::Upkeep);
                    best = Outcome {
                        gain: Some(gain),
                        obstacle,
                        rewritten: Some(rewritten),
                        replaced: plan.removed.len(),
                    };
                }
                if plan.interruption != Some(Obstacle::StateInUse) {
                    break;
                }
            }
        }
        best
    }

    fn commit(&mut self, work: &mut Work, Rewritten { function, blocks, heirs }: Rewritten) {
        heirs.into_iter().for_each(|(heir, old)| work.flow.inherit(heir, old));
        let cfg = Cfg::new(&function);
        let mut contexts = Contexts::blind(&function, &cfg, self.matcher.catalogue);
        let values =
            function.blocks.iter().flat_map(|it| it.params.iter().chain(it.insts.iter().flat_map(|it| &it.outputs)));
        let values: FxHashSet<_> = values.collect();
        let is_gone = |operand: &Operand| operand.value().is_some_and(|value| !values.contains(&value));
        for &id in &cfg.order {
            // A step may have looked through another block at what is now in the state.
            let is_stale =
                work.steps.get(&id).into_iter().flatten().any(|it| it.inputs.iter().chain(&it.needs).any(is_gone));
            if blocks.contains(&id) {
                work.originals.remove(&id);
                work.prices.remove(&id);
            }
            if blocks.contains(&id) || is_stale {
                let insts = &function.blocks[id].insts;
                let context = contexts.of(&function, id).informed(insts, &work.flow);
                work.budget = work.budget.saturating_sub(insts.len());
                work.steps.insert(id, self.steps(&function, id, insts, &context));
            }
            if !work.originals.contains_key(&id) {
                contexts.settle(&function, id);
            }
        }
        work.function = function;
    }
}

/// The steps that promise a gain, the most first, each by its block and what it defines.
fn seeds(work: &Work) -> Vec<(BlockId, steps::Version)> {
    let mut seeds: Vec<_> = work.steps.values().flatten().filter(|step| step.is_promising()).collect();
    let promise = |step: &Step| step.score * work.function.blocks[step.block].frequency;
    seeds.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
    seeds.into_iter().filter_map(|step| Some((step.block, step.defines.clone()?))).collect()
}

fn may_disturb(inst: &Inst, harmless: &FxHashSet<SymbolId>) -> bool {
    inst.is_call() && !matches!(inst.inputs[0], Operand::Symbol(callee, 0) if harmless.contains(&callee))
}
