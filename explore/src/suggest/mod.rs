//! Custom operations for a machine, chosen and ranked by trying them.

pub(crate) mod packed;
pub(crate) mod table;
mod trials;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use tram_adf::Machine;
use tram_osal::{Module, Operation, Opset};
use tram_support::{Diagnostic, Diagnostics, OutputFolder, Scratch, is_same_file};

use crate::evaluate::{Archive, Proposal, Workload, profile};
use crate::install::{CUSTOM_UNIT, install_together};
use crate::mine::Mine;
use crate::{Figures, Launcher, Limits, Monitor, Task, stored};
pub(crate) use trials::{Kit, Trials};

const OPERATIONS: &str = "suggested.opp";
const MACHINE: &str = "suggested.adf";
const SUMMARY: &str = "suggested.json";
/// About what it takes to retarget LLVM.
const PLUGIN_TIME: Duration = Duration::from_secs(1);

/// How to look for operations.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SuggestOptions {
    /// What each operation may be like.
    pub limits: Limits,
    /// The most operations.
    pub operations: usize,
    /// The most new units, up to 8.
    pub units: usize,
    /// The most LUTs that may be added, by the estimate.
    pub max_added_luts: Option<u32>,
    /// Where that is not given, the share by which the LUTs may grow, and also the area of all the logic.
    pub max_growth: Option<f64>,
    /// The price of area. At 0.1, ten per cent more of it must save one per cent of the time.
    pub area_weight: f64,
    /// How many sets to try, before the trials that rank the operations of the best.
    pub trials: usize,
    /// For each program. Fewer and smaller sets are tried to keep within it, and trials are stopped at its end.
    pub time: Duration,
    /// The same seed gives the same result, unless time runs out.
    pub seed: u64,
    /// The most cycles that a program may take on the task's machine.
    pub max_cycles: u64,
    /// What runs the trials.
    pub launcher: Launcher,
    /// Where the trials' files lie until the end. None means the system's temporary folder.
    pub scratch: Option<PathBuf>,
}

impl Default for SuggestOptions {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            operations: 8,
            units: 2,
            max_added_luts: None,
            max_growth: Some(0.25),
            area_weight: 0.1,
            trials: 72,
            time: Duration::from_secs(90),
            seed: 0,
            max_cycles: 100_000_000_000,
            launcher: Launcher::default(),
            scratch: None,
        }
    }
}

/// One operation of the chosen set. Its figures compare the whole set with the set that lacks it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// The operation. Its description is its formula.
    #[serde(serialize_with = "name_only")]
    pub operation: Operation,
    /// For the step of an accumulator, the operations that set and read its state.
    #[serde(serialize_with = "names_only", skip_serializing_if = "Vec::is_empty")]
    pub companions: Vec<Operation>,
    /// Its cycles from trigger to result.
    pub latency: u32,
    /// How often it ran.
    pub uses: u64,
    /// How many more cycles the programs take without it; at least one.
    pub cycles_saved: u64,
    /// How many fewer LUTs the machine has without it, by the estimate.
    pub luts: u32,
    /// The file and line where it was found most often.
    pub place: String,
}

fn name_only<S: serde::Serializer>(operation: &Operation, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&operation.name)
}

fn names_only<S: serde::Serializer>(operations: &[Operation], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(operations.iter().map(|operation| &operation.name))
}

impl Suggestion {
    /// The operation and its companions.
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        [&self.operation].into_iter().chain(&self.companions)
    }

    /// Adds only these to a machine, and gives their latency there. `opset` must hold them.
    pub fn adopt(&self, machine: &mut Machine, opset: &Opset) -> Result<u32, Diagnostic> {
        install_together(machine, opset, &Vec::from_iter(self.operations()), CUSTOM_UNIT)
    }
}

/// A set of operations that work well together. It is empty if none pays.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Suggestions {
    /// The figures of the task's machine.
    pub before: Figures,
    /// The figures of [`machine`](Self::machine).
    pub after: Figures,
    /// First the operation that saves the most cycles for each LUT.
    pub ranked: Vec<Suggestion>,
    /// How many different operations were found within the limits.
    pub candidates: usize,
    /// Why each trial that failed did so.
    pub failures: Vec<String>,
    /// Whether the time ended before the trials did.
    #[serde(skip)]
    pub is_cut_short: bool,
    /// The operations that are in none of the task's sets, in the order of their rank.
    #[serde(skip)]
    pub module: Module,
    /// The task's machine with all of them.
    #[serde(skip)]
    pub machine: Machine,
    /// The task's operation sets that came from files.
    #[serde(skip)]
    opset_files: Vec<Module>,
}

impl Suggestions {
    /// Opens a folder to [write](Self::write) to, unless that would lose something of the user's. Do this before the
    /// search. The task's own machine and operations may lie there, since the new files hold all that they do.
    pub fn folder(task: &Task, path: &Path, force: bool) -> Result<OutputFolder, Diagnostic> {
        let mut folder = OutputFolder::open(path, "suggest")?.forced(force).sparing(&task.inputs);
        if task.opset.modules().any(|(module, _)| is_suggested(module, path)) {
            folder.allow_replacing(OPERATIONS);
        }
        // Some warnings tell what saving leaves out.
        let is_whole =
            |warnings: &Diagnostics| warnings.is_empty() || folder.holds(MACHINE, task.machine.to_xml().as_bytes());
        let is_carried_over = |(machine, warnings)| machine == task.machine && is_whole(&warnings);
        if path.join(MACHINE).is_file() && Machine::load(path.join(MACHINE)).is_ok_and(is_carried_over) {
            folder.allow_replacing(MACHINE);
        }
        folder.check([OPERATIONS, MACHINE, SUMMARY]).map(|()| folder)
    }

    /// Writes `suggested.opp`, `suggested.adf` and `suggested.json`.
    ///
    /// If that `suggested.opp` is one of the task's own operation sets, it keeps its operations: the machine needs them.
    pub fn write(&self, folder: &mut OutputFolder) -> Result<(), Diagnostic> {
        let earlier = self.opset_files.iter().find(|module| is_suggested(module, folder.path()));
        let mut module = earlier.cloned().unwrap_or_else(|| Module::new("suggested"));
        self.module.operations().iter().for_each(|operation| module.push(operation.clone()));
        let summary = stored::text(SUMMARY.as_ref(), self)?;
        let files = [(OPERATIONS, module.to_xml()), (MACHINE, self.machine.to_xml()), (SUMMARY, summary)];
        folder.write(files.iter().map(|(name, text)| (*name, text.as_bytes())))
    }
}

fn is_suggested(module: &Module, folder: &Path) -> bool {
    module.path().is_some_and(|path| is_same_file(path, &folder.join(OPERATIONS)))
}

/// Finds operations that make the task's programs faster. Cancelled, it gives the error `cancelled`.
pub fn suggest(task: &Task, options: &SuggestOptions, monitor: &Monitor) -> Result<Suggestions, Diagnostics> {
    options.limits.check()?;
    let (started, time) = (Instant::now(), options.time.saturating_mul(task.programs.len() as u32));
    monitor.enter("profiling");
    let start = profile(task, &task.machine, options.max_cycles, monitor)?;
    let scratch = options.scratch.clone().unwrap_or_else(std::env::temp_dir);
    stored::create_folder(&scratch)?;
    let folder = Scratch::within(&scratch)?;
    let workload = Workload::new(task, &start)?;
    let mut archive = Archive::open(folder.path(), workload.clone(), &task.opset, monitor)?;
    archive.launcher = options.launcher.clone();
    archive.fraction = Box::new(|evaluated| {
        let expected = options.trials.saturating_add(options.operations).saturating_add(1);
        (evaluated as f32 / expected as f32).max(started.elapsed().div_duration_f32(time))
    });
    archive.record(Proposal { machine: task.machine.clone(), parent: None, change: String::new() }, start.outcome())?;

    // A trial takes about as long as that, and has a plugin to build.
    let trial_time = started.elapsed() + PLUGIN_TIME;
    archive.deadline = started.checked_add(time);

    monitor.enter("mining");
    let mut mine = Mine::new(&start.blocks(task)?, &task.machine, &task.opset, &options.limits, &[])?;
    let packed = packed::wanted(task, &task.machine, &options.limits, workload.cycle_limit(), monitor);
    // Ranking takes a trial for each operation, and may have to be done twice.
    let affordable = time.saturating_sub(started.elapsed()).div_duration_f64(trial_time) * archive.width as f64;
    let operations = options.operations.min((affordable / 3.0).max(1.0) as usize);
    let options = &SuggestOptions { operations, ..options.clone() };
    mine.offer_packed(packed, operations);
    let mut trials = Trials::new(&mine, &mut archive, 0, options);
    monitor.enter("trying sets of operations");
    let is_complete = trials.search(started.checked_add(time))?;
    monitor.enter("ranking");
    let (best, mut ranked) = trials.rank(started.checked_add(time))?;

    let merit = |suggestion: &Suggestion| suggestion.cycles_saved as f64 / f64::from(suggestion.luts.max(1));
    ranked.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let mut module = Module::new("suggested");
    ranked.iter().flat_map(Suggestion::operations).filter(|it| mine.is_new(it)).for_each(|it| module.push(it.clone()));
    let best = &archive.entries[best];
    Ok(Suggestions {
        before: start.figures,
        after: best.passed().map_or(start.figures, |(figures, _)| *figures),
        ranked,
        candidates: mine.candidates.len(),
        failures: archive.entries.iter().filter_map(|entry| entry.failure().map(String::from)).collect(),
        is_cut_short: !is_complete || archive.is_stopped(),
        module,
        machine: best.proposal.machine.clone(),
        opset_files: task.opset.modules().map(|it| it.0).filter(|it| it.path().is_some()).cloned().collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::sample;

    fn suggestions(name: &str, opset_files: Vec<Module>) -> Suggestions {
        let (operation, mut module) = (Operation { name: name.into(), ..Operation::default() }, Module::new(""));
        module.push(operation.clone());
        let before = Figures {
            cycles: 900,
            instructions: 70,
            luts: 800,
            flip_flops: 400,
            depth: 15.5,
            instruction_bits: 41,
            ..Figures::default()
        };
        Suggestions {
            before,
            after: Figures { cycles: 600, luts: 850, ..before },
            ranked: vec![Suggestion {
                operation,
                companions: Vec::new(),
                latency: 1,
                uses: 100,
                cycles_saved: 300,
                luts: 50,
                place: "mix.c:7".into(),
            }],
            candidates: 12,
            failures: vec!["it took longer than 600 s".into()],
            is_cut_short: false,
            module,
            machine: Machine::default(),
            opset_files,
        }
    }

    fn write(name: &str, given: Option<Module>, folder: &Path) -> Result<(), Diagnostic> {
        let opset = given.iter().fold(Opset::shipped(), |opset, module| opset.with_module(module.clone()));
        let task = Task::new(tram_adf::shipped("quad").unwrap(), opset, Vec::new());
        suggestions(name, given.into_iter().collect()).write(&mut Suggestions::folder(&task, folder, false)?)
    }

    #[test]
    fn the_summary_is_written_as_version_1_has_it() {
        let folder = tempfile::tempdir().unwrap();
        write("XOR_ADD", None, folder.path()).unwrap();
        let read = |path: &Path| stored::read::<serde_json::Value>(path).unwrap();
        assert_eq!(read(&folder.path().join("suggested.json")), read(&sample("suggested.json")));
    }

    #[test]
    fn an_earlier_set_is_replaced_unless_it_was_edited_or_the_task_uses_it() {
        let folder = tempfile::tempdir().unwrap();
        let on_disk = || Module::load(folder.path().join("./suggested.opp")).unwrap().0;
        let names = || on_disk().operations().iter().map(|it| it.name.clone()).collect::<Vec<_>>();
        write("FIRST", None, folder.path()).unwrap();
        write("SECOND", Some(on_disk()), folder.path()).unwrap();
        assert_eq!(names(), ["FIRST", "SECOND"]);
        write("THIRD", None, folder.path()).unwrap();
        assert_eq!(names(), ["THIRD"]);

        std::fs::write(folder.path().join(OPERATIONS), on_disk().to_xml().replace("THIRD", "MINE")).unwrap();
        write("FOURTH", Some(on_disk()), folder.path()).unwrap();
        assert_eq!(write("FIFTH", None, folder.path()).unwrap_err().code, "file-edited");
        assert_eq!(names(), ["MINE", "FOURTH"]);
    }
}
