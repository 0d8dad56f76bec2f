//! Custom instructions for a table.
//!
//! The miner reads the graphs of a machine's compiler, so the programs are profiled on a *stand-in*: a machine of one
//! bus with the table's operations. That only proposes. Each set is then compiled for the table itself and run.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;
use tram_adf::{Machine, Part, Signature};
use tram_compiler::{Options, Sources};
use tram_hdl_gen::{Cfu, cfu_cycles};
use tram_isa::{Executable, Isa, Table};
use tram_osal::{ByteOrder, Module, Opset, Ports};
use tram_sim::{Engine, Simulator};
use tram_support::{Diagnostic, Diagnostics, Files, OutputFolder};
use tram_tgen::Selection;
use tram_tgen::table::Backend;

use super::{OPERATIONS, SUMMARY, SuggestOptions, Suggestion, is_suggested};
use crate::evaluate::{SLOWEST, Usage, failure, profile, run_to_end};
use crate::mine::{Mine, Planner, Strategy};
use crate::{Limits, Monitor, Task, stored};

/// What the area of the instructions is weighed against: about that of a small pipelined processor with caches.
const PROCESSOR_LUTS: u32 = 3000;
/// The stand-in's last address, which leaves room for the programs that a table is given.
const LAST_ADDRESS: u64 = (64 << 20) - 1;
/// Sets tried between two decisions.
const ROUND: usize = 2;
/// How often a plan is made again without the candidates for which the back end has no pattern.
const REPLANS: usize = 6;

/// A table, and the programs that it should run faster.
#[derive(Clone)]
#[non_exhaustive]
pub struct TableTask {
    table: Table,
    /// The operations that are custom instructions already.
    given: Vec<String>,
    isa: Isa,
    stand_in: Task,
    /// The files that the table and the operations came from, which a search does not replace.
    pub inputs: Files,
}

/// Instructions that work well together. There are none if none pays.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TableSuggestions {
    /// The programs on the task's table.
    pub before: TableFigures,
    /// With the instructions.
    pub after: TableFigures,
    /// First the one that saves the most cycles for each LUT.
    pub ranked: Vec<Suggestion>,
    /// How many different operations were found within the limits.
    pub candidates: usize,
    /// Why each trial that failed did so.
    pub failures: Vec<String>,
    /// Whether the time ended before the trials did.
    #[serde(skip)]
    pub is_cut_short: bool,
}

/// What a table achieves, and what its custom instructions cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TableFigures {
    /// One for each instruction that ran, but for a custom one as many as its logic takes.
    pub cycles: u64,
    /// The estimate of the custom function unit, with DSP blocks counted as LUTs.
    pub luts: u32,
}

impl TableTask {
    /// The table has rows for the `given` operations of `opset`, as in [`Table::build_with`]. The files are sorted into
    /// programs as by [`Task::from_files`].
    pub fn new(table: Table, opset: &Opset, given: Vec<String>, sources: &Sources) -> Result<Self, Diagnostics> {
        let isa = table.build_with(opset, &given, cfu_cycles)?.isa;
        if isa.custom.is_none() {
            return Err(isa.missing_section("custom", "a custom instruction").into());
        }
        tram_compiler::check_table(&isa).into_result(())?;
        let stand_in = Task::from_files(stand_in(&isa)?, isa.opset.clone(), sources)?;
        Ok(Self { table, given, isa, stand_in, inputs: Files::new() })
    }

    /// Opens a folder to [write](TableSuggestions::write) to, unless that would lose something of the user's.
    pub fn folder(&self, path: &Path, force: bool) -> Result<OutputFolder, Diagnostic> {
        let mut folder = OutputFolder::open(path, "suggest")?.forced(force).sparing(&self.inputs);
        if self.earlier(path).is_some() {
            folder.allow_replacing(OPERATIONS);
        }
        folder.check([OPERATIONS, SUMMARY]).map(|()| folder)
    }

    fn earlier(&self, folder: &Path) -> Option<&Module> {
        self.isa.opset.modules().map(|it| it.0).find(|module| is_suggested(module, folder))
    }
}

impl TableSuggestions {
    /// Writes `suggested.opp` and `suggested.json`. If the task has that `suggested.opp`, it keeps its operations.
    pub fn write(&self, task: &TableTask, folder: &mut OutputFolder) -> Result<(), Diagnostic> {
        let mut module = task.earlier(folder.path()).cloned().unwrap_or_else(|| Module::new("suggested"));
        self.ranked.iter().for_each(|it| module.push(it.operation.clone()));
        let files = [(OPERATIONS, module.to_xml()), (SUMMARY, stored::text(SUMMARY.as_ref(), self)?)];
        folder.write(files.iter().map(|(name, text)| (*name, text.as_bytes())))
    }
}

/// A machine that makes one move at a time, and computes in one operation what the table does in one row.
fn stand_in(isa: &Isa) -> Result<Machine, Diagnostic> {
    let shipped = |name| tram_adf::shipped(name).expect("it is shipped");
    let mut machine = shipped(if isa.order == ByteOrder::Big { "big-endian" } else { "quad" });
    while machine.buses.len() > 1 {
        machine.remove(Part::Bus(machine.buses.last_idx()));
    }
    let (opset, backend) = (&isa.opset, Backend::generate(isa)?);
    let needed: BTreeSet<_> = shipped("minimal").operation_names().map(String::from).collect();
    let has_row = |name: &str| opset.find(name).is_some_and(|op| backend.operations().contains(&op));
    for unit in machine.units.iter_mut().filter(|unit| unit.space.is_none() && unit.control.is_none()) {
        unit.operations.retain(|it| needed.contains(&it.name) || has_row(&it.name));
    }
    let unit = machine.add_unit("ROWS");
    for operation in backend.operations().iter().map(|&op| opset.derived(op)) {
        let flags = operation.flags;
        let computes = !(flags.reads_memory || flags.writes_memory || flags.control_flow);
        let is_narrow = operation.operands().all(|operand| operand.width() <= 32);
        if computes && is_narrow && machine.units_with(&operation.name).next().is_none() {
            let Ports { inputs, outputs, .. } = Ports::words(operation);
            // What the stand-in cannot have, it does in software.
            let _ = machine.add_connected_operation(unit, &Signature::new(&operation.name, &inputs, &outputs, 1));
        }
    }
    if let Some(space) = machine.data_space(0) {
        machine.spaces[space].max_address = LAST_ADDRESS;
    }
    Ok(machine)
}

/// A set of candidates that has been compiled and run.
#[derive(Clone)]
struct Trial {
    set: Vec<usize>,
    figures: TableFigures,
    /// The runs of each custom instruction, by its operation.
    usage: Usage,
    /// The cycles of each of those.
    latencies: Usage,
    /// The status and a hash of the output of each program.
    behaviours: Vec<(i32, String)>,
}

fn measure(task: &TableTask, isa: &Isa, set: Vec<usize>, limit: u64, monitor: &Monitor) -> Result<Trial, Diagnostics> {
    // The table's own rows in the custom space need not be fit for a unit.
    let unit = Cfu::new(isa).ok();
    let figures = TableFigures { cycles: 0, luts: unit.as_ref().map_or(0, |unit| unit.estimate().area(0)) };
    let mut trial =
        Trial { set, figures, usage: Usage::default(), latencies: Usage::default(), behaviours: Vec::new() };
    let overhead = isa.custom.as_ref().map_or(0, |space| space.overhead);
    let is_own = |row: &&tram_isa::Row| row.operation.is_some_and(|op| !isa.opset.is_as_shipped(op));
    for sources in &task.stand_in.programs {
        monitor.check()?;
        let compiled = monitor.during(|| tram_compiler::compile_for_table(isa, &Options::new(sources.clone())))?;
        let executable = Executable::parse(isa, "the compiled program", &compiled.elf)?;
        let mut simulator = Simulator::for_table(isa, &executable, "main", Engine::Jit)
            .map_err(|error| failure(sources, &format!("cannot be loaded: {error}")))?;
        trial.behaviours.push(run_to_end(&mut simulator, sources, &task.stand_in.stimulus, limit, monitor)?);
        let statistics = simulator.statistics();
        trial.figures.cycles += statistics.cycles;
        for row in isa.rows.iter().filter(is_own) {
            let Some(op) = row.operation else { continue };
            let runs = statistics.operation_counts.get(&row.mnemonic.to_ascii_uppercase()).copied().unwrap_or(0);
            let (name, cycles) =
                (&isa.opset.operation(op).name, u64::from(row.latency.saturating_sub(overhead).max(1)));
            trial.figures.cycles += runs * (cycles - 1);
            *trial.usage.operations.entry(name.clone()).or_default() += runs;
            trial.latencies.operations.insert(name.clone(), cycles);
        }
    }
    Ok(trial)
}

struct Search<'a> {
    task: &'a TableTask,
    mine: &'a Mine<'a>,
    planner: Planner<'a>,
    options: &'a SuggestOptions,
    monitor: &'a Monitor,
    /// The first has no candidate.
    trials: Vec<Trial>,
    /// Candidates that the compiler cannot use, or did not.
    duds: BTreeSet<usize>,
    failed: Vec<(Vec<usize>, String)>,
}

impl Search<'_> {
    fn isa(&self, set: &[usize]) -> Result<Isa, Diagnostics> {
        let (mut module, mut wanted) = (Module::new("suggested"), self.task.given.clone());
        for operation in set.iter().map(|&it| &self.mine.candidates[it].operation) {
            module.push(operation.clone());
            wanted.push(operation.name.clone());
        }
        Ok(self.task.table.build_with(&self.task.isa.opset.with_module(module), &wanted, cfu_cycles)?.isa)
    }

    /// The set with as many more candidates as pay, have patterns and fit the area. A trial builds a plugin, so it is
    /// worth asking the back end first.
    fn extended(&mut self, kept: &[usize], strategy: Strategy, most: usize) -> Result<Vec<usize>, Diagnostics> {
        let candidates = &self.mine.candidates;
        let growth = self.options.max_growth.map(|share| (share * f64::from(PROCESSOR_LUTS)) as u32);
        let budget = self.options.max_added_luts.or(growth).unwrap_or(u32::MAX);
        let (mut set, mut too_large) = (kept.to_vec(), BTreeSet::new());
        for _ in 0..REPLANS {
            self.monitor.check()?;
            let room = |set: &[usize]| budget.saturating_sub(set.iter().map(|&it| candidates[it].luts).sum());
            let left = room(&set);
            let allowed = |it: usize| {
                candidates[it].luts <= left
                    && !(self.duds.contains(&it) || too_large.contains(&it) || set.contains(&it))
            };
            let added = self.planner.extend(&set, most.saturating_sub(set.len()), strategy, &allowed);
            if added.is_empty() {
                break;
            }
            let isa = self.isa(&[&set[..], &added].concat())?;
            let backend = Backend::generate(&isa)?;
            let before = set.len();
            for &candidate in &added {
                let op = isa.opset.find(&candidates[candidate].operation.name);
                let has_pattern = backend.selections().iter().any(|(row, selection)| {
                    isa.rows[*row].operation == op && matches!(selection, Selection::Automatic(_))
                });
                if !has_pattern {
                    self.duds.insert(candidate);
                } else if candidates[candidate].luts > room(&set) {
                    too_large.insert(candidate);
                } else {
                    set.push(candidate);
                }
            }
            if set.len() == before + added.len() {
                break;
            }
        }
        set.sort_unstable();
        Ok(set)
    }

    fn find(&self, set: &[usize]) -> Option<&Trial> {
        self.trials.iter().find(|trial| trial.set == set)
    }

    fn is_new(&self, set: &[usize]) -> bool {
        self.find(set).is_none() && self.failed.iter().all(|(failed, _)| failed != set)
    }

    fn try_all(&mut self, sets: impl IntoIterator<Item = Vec<usize>>) -> Result<(), Diagnostic> {
        let (sets, base) = (BTreeSet::from_iter(sets.into_iter().filter(|set| self.is_new(set))), &self.trials[0]);
        let limit = base.figures.cycles.saturating_mul(SLOWEST);
        let attempt = |set: Vec<usize>| {
            let trial = self.isa(&set).and_then(|isa| measure(self.task, &isa, set.clone(), limit, self.monitor));
            self.monitor.update(|progress| progress.evaluated += 1);
            match trial {
                Ok(trial) if trial.behaviours == base.behaviours => Ok(trial),
                Ok(_) => Err((set, "a program prints or returns something else than without them".to_owned())),
                Err(problems) => Err((set, problems.to_string())),
            }
        };
        for outcome in sets.into_par_iter().map(attempt).collect::<Vec<_>>() {
            match outcome {
                Ok(trial) => {
                    log::debug!("{:?} takes {} cycles", trial.usage.operations, trial.figures.cycles);
                    let used = self.used(&trial);
                    self.duds.extend(trial.set.iter().filter(|it| !used.contains(it)));
                    self.trials.push(trial);
                }
                Err(failed) => self.failed.push(failed),
            }
        }
        let fewest = self.trials.iter().map(|trial| trial.figures.cycles).min();
        self.monitor.update(|progress| (progress.failed, progress.fewest_cycles) = (self.failed.len(), fewest));
        self.monitor.check()
    }

    fn runs(&self, trial: &Trial, candidate: usize) -> u64 {
        trial.usage.of_operation(&self.mine.candidates[candidate].operation.name)
    }

    fn used(&self, trial: &Trial) -> Vec<usize> {
        trial.set.iter().copied().filter(|&candidate| self.runs(trial, candidate) > 0).collect()
    }

    /// Less is better. What never ran would be dropped, and so costs nothing.
    fn score(&self, trial: &Trial) -> f64 {
        let luts: u32 = self.used(trial).iter().map(|&it| self.mine.candidates[it].luts).sum();
        (trial.figures.cycles.max(1) as f64).ln() + self.options.area_weight * f64::from(PROCESSOR_LUTS + luts).ln()
    }

    /// The best of the sets that have fewer candidates than `count`.
    fn best_below(&self, count: usize) -> Trial {
        let smaller = self.trials.iter().filter(|trial| trial.set.len() < count);
        smaller.min_by(|a, b| self.score(a).total_cmp(&self.score(b))).unwrap_or(&self.trials[0]).clone()
    }

    /// The best set in which every candidate is measured to save cycles, and what each adds to the others. Those that
    /// only cost too much area stay once the time is up.
    fn rank(&mut self, is_in_time: impl Fn() -> bool) -> Result<(Trial, Vec<Suggestion>), Diagnostic> {
        let mut best = self.best_below(usize::MAX);
        loop {
            let used = self.used(&best);
            let without = |gone: &[usize]| Vec::from_iter(used.iter().copied().filter(|it| !gone.contains(it)));
            self.try_all(used.iter().map(|&it| without(&[it])).chain([used.clone()]))?;
            let (mut ranked, mut idle, may_prune) = (Vec::new(), Vec::new(), is_in_time());
            for &candidate in &used {
                let pair = self.find(&used).zip(self.find(&without(&[candidate])));
                let pays = |(with, lesser): &(&Trial, &Trial)| {
                    with.figures.cycles < lesser.figures.cycles && (!may_prune || self.score(with) < self.score(lesser))
                };
                match pair.filter(pays) {
                    Some((with, lesser)) => ranked.push(self.suggestion(candidate, with, lesser)),
                    None => idle.push(candidate),
                }
            }
            if let Some(trial) = self.find(&used).filter(|_| idle.is_empty()) {
                return Ok((trial.clone(), ranked));
            }
            // Idle ones may stand in for each other, so losing all of them competes with losing one.
            self.try_all([without(&idle)])?;
            best = self.best_below(used.len());
        }
    }

    fn suggestion(&self, candidate: usize, with: &Trial, lesser: &Trial) -> Suggestion {
        let found = &self.mine.candidates[candidate];
        Suggestion {
            operation: found.operation.clone(),
            companions: Vec::new(),
            latency: with.latencies.of_operation(&found.operation.name) as u32,
            uses: self.runs(with, candidate),
            cycles_saved: lesser.figures.cycles - with.figures.cycles,
            luts: with.figures.luts.saturating_sub(lesser.figures.luts),
            place: found.place.clone(),
        }
    }
}

/// Finds custom instructions that make the task's programs faster. Cancelled, it gives the error `cancelled`.
///
/// Trials run in this process, and make no random choice, so the options for units, seed and launcher do not apply.
pub fn suggest_for_table(
    task: &TableTask,
    options: &SuggestOptions,
    monitor: &Monitor,
) -> Result<TableSuggestions, Diagnostics> {
    options.limits.check()?;
    let TableTask { isa, stand_in, .. } = task;
    let (started, time) = (Instant::now(), options.time.saturating_mul(stand_in.programs.len() as u32));
    monitor.enter("profiling");
    let (base, start) = rayon::join(
        || measure(task, isa, Vec::new(), options.max_cycles, monitor),
        || profile(stand_in, &stand_in.machine, options.max_cycles.saturating_mul(SLOWEST), monitor),
    );
    let (base, start) = (base?, start?);

    monitor.enter("mining");
    let inputs = options.limits.inputs.min(isa.custom.as_ref().map_or(1, |space| space.inputs.len()));
    let limits = Limits { inputs, outputs: 1, memory: false, ..options.limits };
    let mine = Mine::new(&start.blocks(stand_in)?, &stand_in.machine, &stand_in.opset, &limits, &[])?;
    let planner = Planner::new(&mine, options.area_weight / f64::from(PROCESSOR_LUTS));
    let (duds, failed) = (BTreeSet::new(), Vec::new());
    let mut search = Search { task, mine: &mine, planner, options, monitor, trials: vec![base], duds, failed };

    monitor.enter("trying sets of instructions");
    let all = Strategy {
        path: 0.0,
        size: 0.0,
        thrift: 1.0,
        outputs: 1,
        latency: limits.latency,
        memory: false,
        recomputes: true,
    };
    let strategies = [all, Strategy { size: 0.5, recomputes: false, ..all }, Strategy { thrift: 5.0, ..all }];
    // Whole plans come first. Then each strategy fills up what ran of the best set, until that gives nothing new.
    let fresh = strategies.iter().map(|&it| (it, false));
    let mut plans = fresh.chain(strategies.iter().cycle().map(|&it| (it, true)));
    let (trying, mut spent, mut stale, mut is_cut_short) = (Instant::now(), 0, 0, false);
    while spent < options.trials && stale < 2 * strategies.len() {
        let kept = search.used(&search.best_below(usize::MAX));
        let needed = trying.elapsed().mul_f64((ROUND + kept.len()) as f64 / spent.max(1) as f64);
        is_cut_short = spent > 0 && started.elapsed() + needed > time;
        if is_cut_short {
            break;
        }
        let mut sets = BTreeSet::new();
        for (strategy, is_filling) in plans.by_ref().take(ROUND.min(options.trials - spent)) {
            let set = search.extended(if is_filling { &kept } else { &[] }, strategy, options.operations)?;
            stale = if search.is_new(&set) && sets.insert(set) { 0 } else { stale + 1 };
        }
        spent += sets.len();
        search.try_all(sets)?;
        monitor.update(|progress| progress.fraction = started.elapsed().div_duration_f32(time).min(1.0));
    }
    monitor.enter("ranking");
    let (best, mut ranked) = search.rank(|| started.elapsed() < time)?;
    let merit = |suggestion: &Suggestion| suggestion.cycles_saved as f64 / f64::from(suggestion.luts.max(1));
    ranked.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    Ok(TableSuggestions {
        before: search.trials[0].figures,
        after: best.figures,
        ranked,
        candidates: mine.candidates.len(),
        failures: search.failed.into_iter().map(|(_, cause)| cause).collect(),
        is_cut_short,
    })
}
