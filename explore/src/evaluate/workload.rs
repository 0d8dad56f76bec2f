//! The programs of a search with their right output, and running them on a machine.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tram_adf::{Endpoint, Machine};
use tram_compiler::{Compiled, Linking, OptLevel, Options, Sources};
use tram_hdl_gen::{Additions, Cost, Processor, estimate};
use tram_osal::{Module, Opset, Origin};
use tram_program::Move;
use tram_sim::{Engine, Simulator, Stop, Streams};
use tram_support::{CacheKey, Diagnostic, Diagnostics, Scratch};

use super::{Figures, Outcome, Usage};
use crate::mine::Profiled;
use crate::{Monitor, Stimulus, Task};

/// A machine on which a program takes this many times as long as at the start is given up.
pub(crate) const SLOWEST: u64 = 50;
const CYCLES_BETWEEN_CHECKS: u64 = 10_000_000;

/// All that evaluating a machine needs, apart from the C files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Workload {
    /// What relative paths start from.
    pub directory: PathBuf,
    /// The operation sets that are not shipped, first the one that wins.
    opsets: Vec<OpsetFile>,
    programs: Vec<Program>,
    #[serde(default, skip_serializing_if = "Stimulus::is_empty")]
    stimulus: Stimulus,
    /// The machine at the start can be built, so every other must be too.
    needs_hardware: bool,
    /// Each file that the programs were made from or have read, with a hash of its contents.
    #[serde(default)]
    inputs: Vec<(PathBuf, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OpsetFile {
    Text(String),
    /// A set with a behaviour plugin, which is found beside the file.
    Path(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Program {
    files: Vec<PathBuf>,
    #[serde(default)]
    linking: Linking,
    level: OptLevel,
    clang_options: Vec<String>,
    keep: Vec<String>,
    expected: Behaviour,
    cycle_limit: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Behaviour {
    status: i32,
    output_hash: String,
    /// Of what stream operations wrote, if any did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    streams_hash: Option<String>,
}

/// Keeps a hash of what is written, however that is cut into pieces.
#[derive(Default)]
pub(crate) struct Digest(CacheKey);

impl Digest {
    pub fn text(&self) -> String {
        self.0.to_string()
    }
}

impl Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = bytes.chunks(1).fold(std::mem::take(&mut self.0), CacheKey::with);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One program, compiled and run to its end.
struct Run {
    compiled: Compiled,
    simulator: Simulator,
    behaviour: Behaviour,
}

impl Run {
    fn new(
        machine: &Machine,
        opset: &Opset,
        sources: &Sources,
        stimulus: &Stimulus,
        limit: u64,
        monitor: &Monitor,
    ) -> Result<Self, Diagnostics> {
        let compiled = monitor.during(|| tram_compiler::compile(machine, opset, &Options::new(sources.clone())))?;
        // Evaluations run side by side, and the user's own stream files are not theirs to replace.
        let streams = Scratch::new()?;
        let mut simulator =
            Simulator::with_streams(machine, opset, &compiled.program, Engine::Jit, Streams::Aside(streams.path()))
                .map_err(|error| failure(sources, &format!("cannot be loaded: {error}")))?;
        let (status, output_hash) = run_to_end(&mut simulator, sources, stimulus, limit, monitor)?;
        let behaviour = Behaviour { status, output_hash, streams_hash: streams_hash(&simulator) };
        Ok(Self { compiled, simulator, behaviour })
    }

    fn count(&self, figures: &mut Figures, usage: &mut Usage) {
        let (machine, statistics) = (self.simulator.machine(), self.simulator.statistics());
        figures.cycles += statistics.cycles;
        figures.instructions += statistics.instructions;
        for (totals, counts) in [
            (&mut usage.operations, statistics.operation_counts),
            (&mut usage.units, statistics.unit_operations),
            (&mut usage.buses, statistics.bus_moves),
        ] {
            counts.into_iter().for_each(|(name, count)| *totals.entry(name).or_default() += count);
        }
        for ((socket, bus), count) in self.simulator.profile().connections {
            let buses = usage.connections.entry(machine.sockets[socket].name.clone()).or_default();
            *buses.entry(machine.buses[bus].name.clone()).or_default() += count;
        }
        let moves = self.compiled.program.instructions.iter().flat_map(|instruction| &instruction.moves);
        let written: BTreeSet<_> = moves.map(|transport| transport.destination).collect();
        for (id, file) in machine.files.iter_enumerated() {
            let count = written.range(Endpoint::Register(id, 0)..Endpoint::Register(id, file.size)).count();
            let most = usage.registers.entry(file.name.clone()).or_default();
            *most = (count as u64).max(*most);
        }
    }
}

/// Gives the program's status, and a hash of its output.
pub(crate) fn run_to_end(
    simulator: &mut Simulator,
    sources: &Sources,
    stimulus: &Stimulus,
    limit: u64,
    monitor: &Monitor,
) -> Result<(i32, String), Diagnostics> {
    simulator.surround(stimulus.surroundings()?)?;
    let mut output = Digest::default();
    loop {
        monitor.check()?;
        let next = limit.min(simulator.cycles() + CYCLES_BETWEEN_CHECKS);
        match simulator.run(next, &mut output) {
            Ok(Stop::Finished) => break,
            Ok(Stop::Limit) if next < limit => {}
            Ok(Stop::Limit) => return Err(failure(sources, &format!("has not ended after {limit} cycles")).into()),
            Err(fault) => return Err(failure(sources, &format!("stopped: {}; {fault}", fault.cause)).into()),
        }
    }
    Ok((simulator.exit_code().unwrap_or(0), output.text()))
}

fn streams_hash(simulator: &Simulator) -> Option<String> {
    let written = simulator
        .machine()
        .units
        .iter_enumerated()
        .filter_map(|(id, unit)| simulator.stream_files(id)[1].map(|path| [unit.name.clone(), file_hash(path)]));
    let written: BTreeSet<_> = written.collect();
    (!written.is_empty()).then(|| written.iter().flatten().fold(CacheKey::new(), CacheKey::with).to_string())
}

fn file_hash(path: &Path) -> String {
    std::fs::read(path).map_or(CacheKey::new(), |bytes| CacheKey::new().with(bytes)).to_string()
}

pub(crate) fn failure(sources: &Sources, what: &str) -> Diagnostic {
    let name = sources.files.first().map(|file| file.display().to_string()).unwrap_or_default();
    Diagnostic::error("evaluation", format!("{name} {what}"))
}

/// A run of some programs on one machine.
pub(crate) struct Profile {
    pub figures: Figures,
    pub usage: Usage,
    runs: Vec<Run>,
}

impl Profile {
    fn new(machine: &Machine, opset: &Opset, runs: Vec<Run>) -> Self {
        let estimate = estimate(machine, opset);
        let (Cost { luts, flip_flops, dsps, .. }, instruction_bits) = (estimate.total, estimate.instruction_bits);
        let [depth, megahertz] =
            [estimate.total.depth, estimate.total.megahertz()].map(|it| (it * 10.0).round() / 10.0);
        let megahertz = Some(megahertz.max(0.1));
        let mut figures = Figures { luts, flip_flops, dsps, depth, instruction_bits, megahertz, ..Figures::default() };
        let mut usage = Usage::default();
        runs.iter().for_each(|run| run.count(&mut figures, &mut usage));
        Self { figures, usage, runs }
    }

    /// What the miner needs of it.
    pub fn blocks(&self, task: &Task) -> Result<Vec<Profiled>, Diagnostics> {
        let blocks = |(run, sources): (&Run, &Sources)| {
            let module =
                tram_compiler::translate_for(run.simulator.machine(), &task.opset, &Options::new(sources.clone()))?;
            let counts = run.compiled.block_counts(&run.simulator.profile().instructions);
            Ok(Profiled { module, counts })
        };
        self.runs.iter().zip(&task.programs).map(blocks).collect()
    }

    /// The file and line where an operation ran most often.
    pub fn place_of(&self, operation: &str) -> String {
        let mut counts = BTreeMap::<_, u64>::new();
        for Run { compiled: Compiled { program, .. }, simulator, .. } in &self.runs {
            let hosts: Vec<_> = simulator.machine().units_with(operation).collect();
            let starts = |it: &&Move| matches!((it.destination, it.operation), (Endpoint::Port(unit, _), Some(id)) if hosts.contains(&(unit, id)));
            for (instruction, count) in program.instructions.iter().zip(simulator.profile().instructions) {
                for location in instruction.moves.iter().filter(starts).filter_map(|it| it.location) {
                    *counts.entry((&program.source_files[location.file], location.line)).or_default() += count;
                }
            }
        }
        let place = counts
            .into_iter()
            .max_by_key(|&(_, count)| count)
            .and_then(|((file, line), _)| Some(format!("{}:{line}", Path::new(file).file_name()?.display())));
        place.unwrap_or_default()
    }

    /// A hash of the operations, and of the programs as this compiler made them. Comments and paths do not count.
    pub fn code_hash(&self, opset: &Opset) -> String {
        let own = opset.modules().filter(|(_, origin)| *origin != Origin::Shipped).map(|(module, _)| module.to_xml());
        let mut key = own.fold(CacheKey::new().with(env!("CARGO_PKG_VERSION")), CacheKey::with);
        for Run { compiled: Compiled { program, .. }, simulator, behaviour } in &self.runs {
            let instructions = program.instructions.iter().map(|it| program.disassemble(it, simulator.machine()));
            key = instructions.fold(key, CacheKey::with).with(format!("{:?}", (&program.data, behaviour)));
        }
        key.with(format!("{:?}", self.figures)).to_string()
    }

    /// The sources, headers, inputs, operation sets and plugins of these runs.
    fn inputs(&self, task: &Task) -> Vec<PathBuf> {
        let (opset, mut paths) = (&task.opset, Vec::from_iter(task.stimulus.input.clone()));
        for Run { compiled, simulator, .. } in &self.runs {
            let streams = simulator.machine().units.indices().filter_map(|unit| simulator.stream_files(unit)[0]);
            paths.extend(compiled.inputs.iter().cloned().chain(streams.map(PathBuf::from)));
        }
        let with_plugins = opset.ids().filter(|&id| opset.plugin(id).is_some());
        let sets: BTreeSet<_> = with_plugins.filter_map(|id| opset.module_of(id).path()).collect();
        paths.extend(sets.into_iter().flat_map(|path| [path.into(), tram_osal::plugin::library::beside(path)]));
        paths.retain(|path| path.is_file() && path.to_str().is_some());
        paths
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::Passed { figures: self.figures, usage: self.usage.clone() }
    }

    fn check_hardware(&self, machine: &Machine, opset: &Opset) -> Result<(), Diagnostics> {
        let processor = Processor::new(machine, opset, Additions::default())?;
        Ok(self.runs.iter().try_for_each(|run| processor.code(&run.compiled.program).map(drop))?)
    }
}

/// Runs the task's programs on a machine, in this process.
pub(crate) fn profile(task: &Task, machine: &Machine, limit: u64, monitor: &Monitor) -> Result<Profile, Diagnostics> {
    if task.programs.is_empty() {
        return Err(Diagnostic::error("no-sources", "there is no program to run").with_remedy("name a C file").into());
    }
    let runs =
        task.programs.iter().map(|sources| Run::new(machine, &task.opset, sources, &task.stimulus, limit, monitor));
    Ok(Profile::new(machine, &task.opset, runs.collect::<Result<_, _>>()?))
}

impl Workload {
    /// Takes what the programs did on the task's own machine for right.
    pub fn new(task: &Task, start: &Profile) -> Result<Self, Diagnostics> {
        let program = |(sources, run): (&Sources, &Run)| Program {
            files: sources.files.clone(),
            linking: sources.linking.clone(),
            level: sources.level,
            clang_options: sources.clang_options.clone(),
            keep: sources.keep.clone(),
            expected: run.behaviour.clone(),
            cycle_limit: run.simulator.cycles().saturating_mul(SLOWEST).max(CYCLES_BETWEEN_CHECKS),
        };
        let opset = &task.opset;
        let file = |(module, _): (&Module, _)| {
            let mut own = module.operations().iter().filter_map(|operation| opset.find(&operation.name));
            let has_plugin = own.any(|id| std::ptr::eq(opset.module_of(id), module) && opset.plugin(id).is_some());
            let path = module.path().filter(|_| has_plugin);
            path.map_or_else(|| OpsetFile::Text(module.to_xml()), |path| OpsetFile::Path(path.into()))
        };
        Ok(Self {
            directory: std::env::current_dir().map_err(|error| Diagnostic::io("find", ".".as_ref(), &error))?,
            opsets: opset.modules().filter(|(_, origin)| *origin != Origin::Shipped).map(file).collect(),
            programs: task.programs.iter().zip(&start.runs).map(program).collect(),
            stimulus: task.stimulus.clone(),
            needs_hardware: start.check_hardware(&task.machine, opset).is_ok(),
            inputs: start.inputs(task).iter().map(|path| (path.clone(), file_hash(path))).collect(),
        })
    }

    /// The most cycles that any program may take.
    pub fn cycle_limit(&self) -> u64 {
        self.programs.iter().map(|program| program.cycle_limit).max().unwrap_or(0)
    }

    /// Adds what decides the results, other than paths, to a key.
    pub fn identify(&self, key: CacheKey) -> CacheKey {
        let program = |it: &Program| format!("{:?}", (it.level, it.expected.status, &it.expected.output_hash));
        let arguments = self.stimulus.arguments.iter().cloned();
        self.programs
            .iter()
            .map(program)
            .chain([format!("{:?}", self.opsets)])
            .chain(arguments)
            .fold(key, CacheKey::with)
    }

    /// This workload with the operation sets of `later`, if those are its own and more.
    pub fn with_sets_gained(&self, later: &Self) -> Option<Self> {
        let has_gained = self.opsets != later.opsets && self.opsets.iter().all(|set| later.opsets.contains(set));
        has_gained.then(|| Self { opsets: later.opsets.clone(), ..self.clone() })
    }

    /// The options of each program, other than its level.
    pub fn options(&self) -> Vec<(&[String], &[String])> {
        self.programs.iter().map(|program| (program.clang_options.as_slice(), program.keep.as_slice())).collect()
    }

    /// A hash of the options, and of the contents of the files.
    pub fn sources_hash(&self) -> String {
        let key = CacheKey::new().with(format!("{:?}", self.options()));
        self.inputs.iter().map(|(_, hash)| hash).fold(key, CacheKey::with).to_string()
    }

    pub fn input_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.iter().map(|(path, _)| path)
    }

    /// Fails if a file has changed since the search started: results from before and after must not be compared.
    pub fn check_inputs(&self) -> Result<(), Diagnostic> {
        let changed = self.inputs.iter().find(|(path, hash)| file_hash(&self.directory.join(path)) != *hash);
        changed.map_or(Ok(()), |(path, _)| {
            Err(Diagnostic::error("explore-sources", format!("{} has changed since the search began", path.display()))
                .with_remedy("run the search again; to resume it, first undo any change to the code"))
        })
    }

    pub fn evaluate(&self, machine: &Machine, added: Module, monitor: &Monitor) -> Result<Outcome, Diagnostics> {
        let mut opset = Opset::shipped();
        for file in self.opsets.iter().rev() {
            let (module, _) = match file {
                OpsetFile::Text(text) => Module::parse("the job's operation set", text)?,
                OpsetFile::Path(path) => Module::load(path)?,
            };
            opset = opset.with_module(module);
        }
        let opset = opset.with_module(added);
        let run = |program: &Program| {
            let Program { files, linking, level, clang_options, keep, expected, cycle_limit } = program.clone();
            let sources = Sources { files, linking, level, clang_options, keep, ..Sources::default() };
            let run = Run::new(machine, &opset, &sources, &self.stimulus, cycle_limit, monitor)?;
            let difference = match run.behaviour.status {
                status if status != expected.status => format!("exits with {status} in place of {}", expected.status),
                _ if run.behaviour.output_hash != expected.output_hash => {
                    "prints something else than on the first machine".into()
                }
                _ if expected.streams_hash.is_some() && run.behaviour.streams_hash != expected.streams_hash => {
                    "streams something else than on the first machine".into()
                }
                _ => return Ok(run),
            };
            Err(Diagnostics::from(failure(&sources, &difference)))
        };
        let profile = Profile::new(machine, &opset, self.programs.iter().map(run).collect::<Result<_, _>>()?);
        if self.needs_hardware {
            profile.check_hardware(machine, &opset)?;
        }
        Ok(profile.outcome())
    }
}
