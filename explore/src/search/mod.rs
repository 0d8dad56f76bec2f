//! The search for machines.
//!
//! Evaluations are dear, so it opens with informed leaps: the standard operations that the programs would use, a few
//! sets of custom ones, and balanced machines of several widths. Then it edits machines of the front, guided by what
//! their runs used. Each round depends only on the seed and on the results before it, and the opening finds its results
//! in the archive when it is played again; so a search that was killed goes on as if it had not been.

mod edits;
pub(crate) mod grow;
pub(crate) mod lanes;
mod propose;
mod state;
#[cfg(test)]
mod tests;
pub(crate) mod timing;

use std::cell::RefCell;
use std::path::Path;
use std::time::{Duration, Instant};

use tram_adf::Machine;
use tram_hdl_gen::estimate;
use tram_osal::Operation;
use tram_support::{Diagnostic, Diagnostics};

use crate::evaluate::{Archive, Proposal, Workload, profile};
use crate::mine::Mine;
use crate::suggest::{Kit, Trials, packed};
use crate::{Exploration, Launcher, Limits, Monitor, SuggestOptions, Task, report};
pub(crate) use grow::count;
pub use lanes::resize_vectors;
pub(crate) use state::{STATE, State};

/// The numbers of buses that the opening tries, and the one that custom operations are first tried with.
const WIDTHS: [usize; 6] = [1, 2, 3, 4, 6, 8];
const MIDDLE_WIDTH: usize = 4;
const OPERATION_TRIALS: usize = 14;
/// A standard operation joins the opening's machines if it makes up this share of all that ran. With a tenth
/// of that, an edit may add it.
const WORTHWHILE_SHARE: f64 = 0.0005;

/// How to search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExploreOptions {
    /// How long to search, the time before a resumption included.
    pub time: Duration,
    /// The most machines to try, the first included.
    pub evaluations: Option<usize>,
    /// The most LUTs of a machine on the front, by the estimate.
    pub max_luts: Option<u32>,
    /// With the same seed and size of round, the same machines are tried in the same order.
    pub seed: u64,
    /// The machines tried between two decisions. None means four for each core.
    pub round: Option<usize>,
    /// What custom operations may be like; none to do without.
    pub limits: Option<Limits>,
    /// The most cycles that a program may take on the task's machine.
    pub max_cycles: u64,
    /// An evaluation that takes longer has failed.
    pub evaluation_time: Duration,
    /// What runs the evaluations.
    pub launcher: Launcher,
    /// Also replace and remove files of the report and the front that the user has edited.
    pub force: bool,
}

impl Default for ExploreOptions {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(600),
            evaluations: None,
            max_luts: None,
            seed: 0,
            round: None,
            limits: Some(Limits::default()),
            max_cycles: SuggestOptions::default().max_cycles,
            evaluation_time: Duration::from_secs(300),
            launcher: Launcher::default(),
            force: false,
        }
    }
}

struct Search<'a> {
    task: &'a Task,
    options: &'a ExploreOptions,
    archive: Archive<'a>,
    /// Operations that an edit may add.
    standard: Vec<Operation>,
    custom: Vec<Operation>,
}

/// Searches for machines that run the task's programs, and writes the front into `folder` as it goes.
///
/// If the folder holds a search for the same task, that is resumed. Cancelled, it gives what it has found.
pub fn explore(
    task: &Task,
    options: &ExploreOptions,
    folder: &Path,
    monitor: &Monitor,
) -> Result<Exploration, Diagnostics> {
    options.limits.iter().try_for_each(Limits::check)?;
    let mut started = Instant::now();
    monitor.enter("profiling");
    let start = profile(task, &task.machine, options.max_cycles, monitor)?;
    let workload = Workload::new(task, &start)?;
    let _lock = state::lock(folder)?;
    let mut output = report::open_folder(folder, options.force, &task.inputs)?;
    let mut state = State::resume(folder, task, &workload, &start)?;
    state.save(folder)?;

    let cycle_limit = workload.cycle_limit();
    let mut archive = Archive::open(&folder.join(state::EVALUATIONS), workload, &task.opset, monitor)?;
    report::adopt(&mut output, &archive)?;
    archive.launcher = options.launcher.clone();
    archive.time_limit = options.evaluation_time;
    archive.retry_slow()?;
    archive.record(
        Proposal { machine: task.machine.clone(), parent: None, change: "the start".into() },
        start.outcome(),
    )?;
    if state.is_remeasuring {
        monitor.enter("measuring the machines again, with this compiler");
        archive.evaluate(Vec::new())?;
        monitor.check()?;
        (state.is_remeasuring, started) = (false, Instant::now());
    }

    let spent = state.seconds;
    let elapsed = move || spent + started.elapsed().as_secs_f64();
    archive.deadline =
        started.checked_add(options.time.saturating_sub(Duration::try_from_secs_f64(spent).unwrap_or_default()));
    archive.capacity = options.evaluations.unwrap_or(usize::MAX);
    archive.fraction = Box::new(move |evaluated| {
        let by_count = options.evaluations.map_or(0.0, |most| evaluated as f64 / most as f64);
        by_count.max(elapsed() / options.time.as_secs_f64()) as f32
    });

    let mut search = Search { task, options, archive, standard: Vec::new(), custom: Vec::new() };
    let files = RefCell::new((state, output));
    let save = |search: &Search| {
        let (state, output) = &mut *files.borrow_mut();
        state.seconds = elapsed();
        state.save(folder)?;
        Exploration::write(&search.archive, task, options, state.seconds, output)
    };
    save(&search)?;
    let mut run = || {
        search.archive.evaluate(Vec::new())?;
        if search.goes_on() {
            search.open(cycle_limit, &|search| save(search).map(drop))?;
        }
        monitor.enter("improving the front");
        while search.goes_on() {
            save(&search)?;
            let proposals = search.next_round();
            if proposals.is_empty() {
                break;
            }
            search.archive.evaluate(proposals)?;
        }
        Ok::<_, Diagnostics>(())
    };
    let ended = run();
    let exploration = save(&search)?;
    ended.map(|()| exploration)
}

impl Search<'_> {
    fn goes_on(&self) -> bool {
        !self.archive.is_stopped() && self.archive.entries.len() < self.archive.capacity
    }

    fn is_affordable(&self, machine: &Machine) -> bool {
        self.options.max_luts.is_none_or(|most| estimate(machine, &self.archive.opset).total.luts <= most)
    }

    /// The opening, which saves what it has between its steps.
    fn open(&mut self, cycle_limit: u64, save: &dyn Fn(&Search) -> Result<(), Diagnostic>) -> Result<(), Diagnostics> {
        let (task, monitor) = (self.task, self.archive.monitor);
        monitor.enter("choosing standard operations");
        let worthwhile = self.choose_standard(cycle_limit);
        let balanced = |width: usize| {
            let machine =
                grow::with_standard(&grow::widened(&task.machine, &task.opset, width), &task.opset, &worthwhile);
            let names: Vec<_> = worthwhile.iter().map(|operation| format!(", {}", operation.name)).collect();
            let change = format!("grow to {}{}", grow::count(machine.buses.len(), "bus", "buses"), names.concat());
            Proposal { machine, parent: Some(0), change }
        };
        let mut ladder: Vec<_> = WIDTHS.map(balanced).into();
        ladder.dedup_by(|a, b| a.machine == b.machine);
        ladder.retain(|rung| self.is_affordable(&rung.machine));

        monitor.enter("trying balanced machines");
        let other_lanes = [lanes::halve, lanes::double].into_iter().filter_map(|edit| {
            let mut machine = task.machine.clone();
            let change = edit(&mut machine, &task.opset)?;
            self.is_affordable(&machine).then_some(Proposal { machine, parent: Some(0), change })
        });
        let other_lanes: Vec<_> = other_lanes.collect();
        if !other_lanes.is_empty() {
            self.archive.evaluate(other_lanes)?;
        }
        let middle = ladder.iter().rfind(|rung| rung.machine.buses.len() <= MIDDLE_WIDTH).or(ladder.first());
        let middle = self.archive.evaluate(middle.cloned().into_iter().collect())?.into_iter().flatten().next();
        let Some(limits) = self.options.limits else { return Ok(self.archive.evaluate(ladder).map(drop)?) };
        save(self)?;
        let kit = self.choose_custom(middle.unwrap_or(0), limits, cycle_limit)?;
        save(self)?;

        monitor.enter("trying balanced machines");
        let equipped = |rung: &Proposal| Proposal {
            machine: kit.installed(&rung.machine, &self.archive.opset, &limits),
            change: format!("{}, custom operations", rung.change),
            parent: rung.parent,
        };
        let equipped: Vec<_> = ladder.iter().rev().map(equipped).filter(|it| self.is_affordable(&it.machine)).collect();
        self.archive.evaluate([equipped, ladder].concat())?;
        Ok(())
    }

    /// Sees which operations the compiler would use if it had all that C can use, and gives those that ran often.
    fn choose_standard(&mut self, cycle_limit: u64) -> Vec<Operation> {
        let Task { machine, opset, .. } = self.task;
        self.standard = grow::lacking(machine, opset);
        let complete = grow::with_standard(&grow::widened(machine, opset, MIDDLE_WIDTH), opset, &self.standard);
        // Without this run there is no opening leap, but the edits can still add operations one by one.
        let Ok(run) = profile(self.task, &complete, cycle_limit, self.archive.monitor) else { return Vec::new() };
        let least = WORTHWHILE_SHARE * run.usage.operations.values().sum::<u64>() as f64;
        self.standard.retain(|operation| run.usage.of_operation(&operation.name) as f64 > least / 10.0);
        self.standard.iter().filter(|it| run.usage.of_operation(&it.name) as f64 >= least).cloned().collect()
    }

    fn choose_custom(&mut self, base: usize, limits: Limits, cycle_limit: u64) -> Result<Kit, Diagnostics> {
        let (monitor, machine) = (self.archive.monitor, &self.archive.entries[base].proposal.machine.clone());
        monitor.enter("mining");
        let run = self.goes_on().then(|| profile(self.task, machine, cycle_limit, monitor).ok()).flatten();
        let Some(run) = run else { return Ok(Kit::default()) };
        let mut mine =
            Mine::new(&run.blocks(self.task)?, machine, &self.task.opset, &limits, self.archive.suggested())?;

        monitor.enter("trying sets of operations");
        let max_added_luts = self.options.max_luts.map(|most| most.saturating_sub(run.figures.luts));
        let options = SuggestOptions {
            limits,
            max_added_luts,
            max_growth: None,
            trials: OPERATION_TRIALS,
            seed: self.options.seed,
            ..SuggestOptions::default()
        };
        mine.offer_packed(packed::wanted(self.task, machine, &limits, cycle_limit, monitor), options.operations);
        let options = SuggestOptions { trials: options.trials + mine.offers.len(), ..options };
        let mut trials = Trials::new(&mine, &mut self.archive, base, &options);
        trials.search(None)?;
        let kit;
        (kit, self.custom) = trials.harvest();
        Ok(kit)
    }
}
