//! For each hot loop, what limits it, and the edits of the machine that help.
//!
//! The compiler's bounds and the profile only choose what to try (`resources`, `operations`). Each edit is then made,
//! and the whole program is compiled for the result, run and checked (`bench`). So an edit that was meant for one loop
//! is offered for every loop that it is measured to help.

mod bench;
mod operations;
mod resources;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use tram_adf::Machine;
use tram_osal::{Module, Operation, Opset};
use tram_support::{Diagnostic, Diagnostics};

use crate::compare::{HotLoop, Measurement};
use crate::{Limits, Monitor};
use bench::Reference;
pub use bench::{Bench, Extent};

/// A loop gets advice if it has this share of the cycles. The costliest always does.
const HOT_SHARE: f64 = 0.04;
const MOST_LOOPS: usize = 5;
const MOST_FOR_A_LOOP: usize = 5;
/// An edit helps if it saves these shares of the program's time and of the loop's.
const LEAST_GAIN: [f64; 2] = [0.01, 0.02];
/// Edits are chosen by time × area to this power: one per cent of the time is worth five of the area.
const AREA_WEIGHT: f64 = 0.2;
/// An operation is for a loop that has this share of the cycles that it saves, or that gains this share of what the
/// loop with the best gain does. Any other loop has only been scheduled differently.
const CREDIT: [f64; 2] = [0.25, 0.5];
/// Ends the title of another edit's form with more latency. Only the better of the two is offered.
const PIPELINED: &str = ", pipelined for the clock";
/// Compiler passes recurse over large programs.
const STACK_BYTES: usize = 64 << 20;

/// How to look for edits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AdviseOptions {
    /// What a new operation may be like. None means that none is invented.
    pub limits: Option<Limits>,
    /// A program that has not ended after this many cycles counts as endless.
    pub max_cycles: u64,
    /// How many edits are measured at once. It changes no result.
    pub threads: usize,
}

impl Default for AdviseOptions {
    fn default() -> Self {
        Self { limits: Some(Limits::default()), max_cycles: 1_000_000_000, threads: rayon::current_num_threads() }
    }
}

/// The hot loops of a program on a machine, and the edits that were tried for them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Advice {
    /// The machine as it is.
    pub before: Arc<Measurement>,
    /// How much of the program the figures are of.
    pub extent: Extent,
    /// The costliest first.
    pub loops: Vec<HotLoop>,
    /// All that were tried, whatever came of them.
    pub edits: Vec<Arc<Edit>>,
}

/// An edit, and what it was measured to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edit {
    /// Such as `add a bus`.
    pub title: String,
    /// The machine with it, exactly as it was measured.
    pub machine: Machine,
    /// The operations that this machine needs, and that are in none of the given sets.
    pub operations: Vec<Operation>,
    /// Its figures, or why it has none, such as that the program printed something else.
    pub effect: Result<Effect, String>,
    kind: Kind,
}

/// The figures of a machine with an edit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// Those of the whole program.
    pub cycles: u64,
    /// Those of each of [`Advice::loops`].
    pub loops: Vec<u64>,
    /// The estimated clock.
    pub megahertz: f64,
    /// The program's time at that clock.
    pub microseconds: f64,
    /// The estimated LUTs of the machine.
    pub luts: u32,
    /// And its DSP blocks.
    pub dsps: u32,
    /// The size of the program in the instruction memory.
    pub code_bytes: u64,
    /// Those three as one weight.
    area: u32,
}

/// Edits of one kind are mostly larger and smaller forms of one idea.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Width,
    Connections,
    Immediates,
    Registers,
    Timing,
    Operation,
    Custom,
    Vectors,
}

/// An edit that has yet to be measured.
#[derive(Clone)]
struct Candidate {
    title: String,
    machine: Machine,
    operations: Vec<Operation>,
    kind: Kind,
}

impl Candidate {
    fn new(kind: Kind, title: String, machine: Machine) -> Self {
        Self { title, machine, operations: Vec::new(), kind }
    }
}

impl Edit {
    /// Writes the machine. Its new operations join the set of the same name beside it, whose path is then given.
    pub fn save(&self, path: &Path) -> Result<Option<PathBuf>, Diagnostics> {
        let companion = Some(path.with_extension("opp")).filter(|_| !self.operations.is_empty());
        if let Some(companion) = &companion {
            let name = companion.file_stem().unwrap_or_default().to_string_lossy();
            let mut module = if companion.exists() { Module::load(companion)?.0 } else { Module::new(name) };
            for operation in &self.operations {
                match module.operations().iter().find(|it| it.name.eq_ignore_ascii_case(&operation.name)) {
                    None => module.push(operation.clone()),
                    Some(known) if known.dags == operation.dags && known.signature() == operation.signature() => {}
                    Some(known) => {
                        let message = format!("{} has another operation {}", companion.display(), known.name);
                        let remedy = "give the machine another name, or name that set with --opset";
                        return Err(Diagnostic::error("advice-name", message).with_remedy(remedy).into());
                    }
                }
            }
            module.save(companion)?;
        }
        self.machine.save(path)?;
        Ok(companion)
    }
}

impl Advice {
    /// The few edits that help the loop of this index most, by rising product of the program's time and the area.
    pub fn offers_for(&self, index: usize) -> Vec<(&Arc<Edit>, &Effect)> {
        let (before, cycles) = (&self.before, self.loops[index].cycles);
        let time = |effect: &Effect| {
            (effect.loops[index] as f64 / effect.megahertz) / (cycles.max(1) as f64 / before.megahertz())
        };
        let area = |effect: &Effect| f64::from(effect.area) / f64::from(before.area().max(1));
        let score = |effect: &Effect| time(effect) * area(effect).powf(AREA_WEIGHT);
        let product = |effect: &Effect| time(effect) * area(effect);
        let helps = |effect: &Effect| {
            let [whole, own] = [effect.microseconds / before.microseconds(), time(effect)].map(|share| 1.0 - share);
            // A quicker clock helps every loop, and is told once.
            let is_its_own = index == 0 || (effect.loops[index] as f64) < (1.0 - LEAST_GAIN[1]) * cycles as f64;
            is_its_own && whole >= LEAST_GAIN[0] && own >= LEAST_GAIN[1] && score(effect) < 1.0
        };
        let mut helpful: Vec<_> =
            self.measured().filter(|&(edit, effect)| helps(effect) && self.is_for(index, edit, effect)).collect();
        helpful.sort_by(|a, b| score(a.1).total_cmp(&score(b.1)));
        let mut ideas = BTreeSet::new();
        helpful.retain(|&(edit, _)| ideas.insert(edit.title.trim_end_matches(PIPELINED)));
        // Of each kind, the best and the thriftiest of the smaller ones. That leaves room for other ways out.
        let is_chosen = |&(edit, _): &(&Arc<Edit>, &Effect)| {
            let mut alike = helpful.iter().filter(|other| other.0.kind == edit.kind);
            let best = alike.next();
            let smaller = alike.filter(|other| best.is_some_and(|best| other.1.area < best.1.area));
            let thriftiest = smaller.min_by(|a, b| product(a.1).total_cmp(&product(b.1)));
            best.into_iter().chain(thriftiest).any(|chosen| Arc::ptr_eq(chosen.0, edit))
        };
        let mut offers: Vec<_> = helpful.iter().copied().filter(is_chosen).take(MOST_FOR_A_LOOP).collect();
        let whole = |effect: &Effect| effect.microseconds * area(effect);
        offers.sort_by(|a, b| whole(a.1).total_cmp(&whole(b.1)));
        offers
    }

    fn is_for(&self, index: usize, edit: &Edit, effect: &Effect) -> bool {
        let saved = |index: usize| self.loops[index].cycles as f64 - effect.loops[index] as f64;
        let gain = |index: usize| saved(index) / self.loops[index].cycles.max(1) as f64;
        !matches!(edit.kind, Kind::Operation | Kind::Custom | Kind::Vectors)
            || saved(index) >= CREDIT[0] * (self.before.cycles as f64 - effect.cycles as f64)
            || (0..self.loops.len()).all(|other| gain(index) >= CREDIT[1] * gain(other))
    }

    /// An edit's title, with the DSP blocks that it adds, which its LUTs do not show.
    pub fn caption(&self, edit: &Edit) -> String {
        match edit.effect.as_ref().map_or(0, |effect| effect.dsps.saturating_sub(self.before.estimate.total.dsps)) {
            0 => edit.title.clone(),
            1 => format!("{} (+1 DSP block)", edit.title),
            count => format!("{} (+{count} DSP blocks)", edit.title),
        }
    }

    /// The edits that are offered for any loop, each once, in the order of the loops and of their offers.
    pub fn offers(&self) -> Vec<(&Arc<Edit>, &Effect)> {
        let mut seen = BTreeSet::new();
        let all = (0..self.loops.len()).flat_map(|index| self.offers_for(index));
        all.filter(|(edit, _)| seen.insert(Arc::as_ptr(edit))).collect()
    }

    /// The other edits that were tried.
    pub fn rejected(&self) -> Vec<&Arc<Edit>> {
        let offers = self.offers();
        self.edits.iter().filter(|edit| offers.iter().all(|offer| !Arc::ptr_eq(offer.0, edit))).collect()
    }

    fn measured(&self) -> impl Iterator<Item = (&Arc<Edit>, &Effect)> {
        self.edits.iter().filter_map(|edit| Some((edit, edit.effect.as_ref().ok()?)))
    }
}

/// Finds and measures edits for a program's hot loops. `observe` sees the advice each time that it has grown.
/// Cancelled, it gives the error `cancelled`.
pub fn advise(
    machine: &Machine,
    opset: &Opset,
    bench: &dyn Bench,
    options: &AdviseOptions,
    monitor: &Monitor,
    observe: &(dyn Fn(&Advice) + Sync),
) -> Result<Advice, Diagnostics> {
    options.limits.iter().try_for_each(Limits::check)?;
    monitor.during(|| {
        monitor.enter("profiling");
        let reference = Reference::new(machine, opset, bench, options.max_cycles, monitor)?;
        let before = reference.measurement.clone();
        let mut loops = before.loops();
        let hot = loops.iter().take(MOST_LOOPS).filter(|it| before.share(it.cycles) >= HOT_SHARE).count();
        loops.truncate(hot.max(1));
        let mut advice = Advice { before, extent: reference.extent, loops: loops.clone(), edits: Vec::new() };
        observe(&advice);
        if matches!(advice.extent, Extent::Silent { .. }) {
            return Ok(advice);
        }

        // The quick ones come first, since they need no new plugin for LLVM.
        let mut stages: [(&str, &dyn Fn() -> Vec<Candidate>); 3] = [
            ("trying buses, units and registers", &|| resources::candidates(&reference, &loops)),
            ("trying operations that the machine lacks", &|| operations::lacking(&reference, &loops)),
            ("trying new operations", &|| operations::custom(&reference, &loops, options.limits)),
        ];
        if loops.first().is_some_and(HotLoop::is_limited_by_routines) {
            stages.swap(0, 1);
        }
        for (index, (stage, candidates)) in stages.iter().enumerate() {
            monitor.check()?;
            monitor.enter(stage);
            let candidates = new_ones(candidates(), machine, &advice);
            let (first, count) = (advice.edits.len(), candidates.len());
            let report = |advice: &Advice| {
                let done = (advice.edits.len() - first) as f32 / count as f32;
                monitor.update(|progress| {
                    progress.fraction = (index as f32 + done) / 3.0;
                    (progress.evaluated, progress.fewest_cycles) =
                        (advice.edits.len(), advice.measured().map(|(_, effect)| effect.cycles).min());
                });
                observe(advice);
            };
            measure_all(&reference, &candidates, &mut advice, options.threads, &report)?;
        }
        monitor.check()?;
        Ok(advice)
    })
}

/// Those that lead to a machine that has not been seen, in the form in which the designer and a file would hold it.
fn new_ones(candidates: Vec<Candidate>, start: &Machine, advice: &Advice) -> Vec<Candidate> {
    let mut kept: Vec<Candidate> = Vec::new();
    for mut candidate in candidates {
        candidate.machine.normalize();
        let mut seen = advice.edits.iter().map(|it| &it.machine).chain(kept.iter().map(|it| &it.machine));
        if candidate.machine != *start && seen.all(|machine| *machine != candidate.machine) {
            kept.push(candidate);
        }
    }
    kept
}

/// Adds them to the advice in their own order, whichever is done first.
fn measure_all(
    reference: &Reference,
    candidates: &[Candidate],
    advice: &mut Advice,
    threads: usize,
    report: &(dyn Fn(&Advice) + Sync),
) -> Result<(), Diagnostic> {
    let (first, next, loops) = (advice.edits.len(), AtomicUsize::new(0), advice.loops.clone());
    let shared = Mutex::new((advice, Vec::<usize>::new()));
    let work = || {
        while !reference.monitor.is_cancelled() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(candidate @ Candidate { title, machine, operations, kind }) = candidates.get(index) else { break };
            let effect = reference.measure(candidate, &loops);
            if reference.monitor.is_cancelled() {
                break;
            }
            let (title, machine, operations) = (title.clone(), machine.clone(), operations.clone());
            let (advice, done) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
            let place = done.partition_point(|&other| other < index);
            done.insert(place, index);
            advice.edits.insert(first + place, Arc::new(Edit { title, machine, operations, effect, kind: *kind }));
            report(advice);
        }
    };
    // These are no tasks of rayon's: one that waited there for the cache's lock could be the very one that holds it.
    std::thread::scope(|scope| {
        for _ in 1..threads.min(candidates.len()) {
            // With fewer threads it only takes longer.
            let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
            let _ = builder.spawn_scoped(scope, || reference.monitor.during(work));
        }
        work();
    });
    reference.monitor.check()
}

/// `opset` with these operations in front.
fn extended(opset: &Opset, operations: &[Operation]) -> Opset {
    if operations.is_empty() {
        return opset.clone();
    }
    let mut module = Module::new("advised");
    operations.iter().for_each(|operation| module.push(operation.clone()));
    opset.with_module(module)
}

/// Such as `a, b and c`.
fn enumerated(words: &[String]) -> String {
    match words {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => words.concat(),
    }
}

/// The first of each list, then the second of each, and so on: every loop gets a try before any gets many.
fn in_turns(lists: Vec<Vec<Candidate>>, most: usize) -> Vec<Candidate> {
    let mut ranked: Vec<_> = lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    let mut kept: Vec<Candidate> = Vec::new();
    for (_, candidate) in ranked {
        if kept.len() < most && kept.iter().all(|other| other.machine != candidate.machine) {
            kept.push(candidate);
        }
    }
    kept
}
