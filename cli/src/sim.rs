//! `tram sim`, and the simulation that `tram run` shares with it.

mod output;
mod progress;
mod subject;
pub mod surroundings;
pub mod tables;
mod traces;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use tram_adf::Machine;
use tram_osal::Opset;
use tram_program::Program;
use tram_program::encoding::{Compression, Encoding};
use tram_run::{LoadArgs, Subject, SurroundingArgs, area_and_file};
use tram_sim::{Area, Cause, Engine, Fault, Simulator, Statistics, Stop};
use tram_support::{AtomicFile, Diagnostic, Diagnostics, Files, OutputKind, grouped, microseconds};

use crate::hdl::DictionaryArgs;
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::{interrupt, output_args, report};
pub use output::ProgramOutput;
pub use progress::Progress;
pub use subject::SubjectArgs;
use traces::Traces;

/// Simulate a compiled program, and exit with its status
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram sim -a quad --profile --stats stats.json hello.tceasm")]
pub struct Args {
    #[command(flatten)]
    program: SubjectArgs,
    #[command(flatten)]
    simulation: SimArgs,
}

/// A program and what it runs on.
#[derive(clap::Args)]
pub struct ProgramArgs {
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    opsets: OpsetArgs,
    /// Assembly text (.tceasm) or TPEF
    #[arg(value_name = "PROGRAM")]
    path: PathBuf,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Simulation")]
pub struct SimArgs {
    /// Run the program on this engine; all give the same results
    #[arg(long, value_enum, default_value = "jit")]
    engine: EngineName,
    /// Fail if a program has not ended after this many cycles, as in 5M
    #[arg(long, value_name = "N", value_parser = tram_run::parse_cycles)]
    max_cycles: Option<u64>,
    /// Write cycles, operation counts and final registers as JSON
    #[arg(long, value_name = "FILE.json")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    compression: DictionaryArgs,
    /// Estimate the time and the area on an FPGA, and add them to the statistics
    #[arg(long)]
    estimate: bool,
    /// Show the use of buses, units, operations and register ports
    #[arg(long, alias = "utilization")]
    utilisation: bool,
    /// Show the cycles spent in each function and each source line, and who calls the functions
    #[arg(long)]
    profile: bool,
    /// Time every call, on the slower interpreter, and write the profile for KCachegrind or callgrind_annotate
    #[arg(long, value_name = "FILE")]
    callgrind: Option<PathBuf>,
    /// Write the value on each bus in each cycle
    #[arg(long, value_name = "FILE.csv")]
    bus_trace: Option<PathBuf>,
    /// Write a waveform of buses, ports and registers, for GTKWave or Surfer
    #[arg(long, value_name = "FILE.vcd")]
    waveform: Option<PathBuf>,
    #[command(flatten)]
    loads: LoadArgs,
    #[command(flatten)]
    surroundings: SurroundingArgs,
    /// Write memory to a file after the run; may be repeated
    #[arg(long, value_name = "AREA=FILE", value_parser = area_and_file)]
    dump: Vec<(String, PathBuf)>,
    /// Show no progress, and no summary of a run
    #[arg(short, long)]
    quiet: bool,
    /// An output of the calling `tram bench`, which must be none of this run's files
    #[arg(long, hide = true, value_name = "FILE")]
    reserve: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineName {
    /// Compile hot code for this computer, and interpret the rest
    Jit,
    /// Interpret everything
    Interp,
    /// Compile all code, hot or not, to test the JIT
    EagerJit,
}

/// What `--stats` writes.
#[derive(serde::Serialize)]
struct AllStatistics<'a> {
    #[serde(flatten)]
    measured: &'a Statistics,
    #[serde(flatten)]
    estimated: Option<Estimated>,
}

#[derive(Clone, Copy, serde::Serialize)]
struct Estimated {
    megahertz: f64,
    microseconds: f64,
    luts: u32,
    dsps: u32,
    /// Those two and the program's memory as one figure.
    area: u32,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (subject, mut files) = args.program.load()?;
    args.simulation.claim(&mut files)?;
    simulate(&args.simulation, &subject, &mut files, |_| Ok(()))
}

impl ProgramArgs {
    /// The files that [`load`](Self::load) has read, and the program's sources.
    pub fn inputs(&self, opset: &Opset, program: &Program) -> Result<Files, Diagnostic> {
        let mut files = output_args::inputs(&self.machine.machine, opset)?;
        files.read([&self.path])?;
        files.read(&program.source_files)?;
        Ok(files)
    }

    /// Prints any warnings.
    pub fn load(&self) -> anyhow::Result<(Machine, Opset, Program)> {
        self.load_with(|path, machine, opset| Program::load(path, machine, opset))
    }

    /// The same, with another of the library's ways to read a program.
    pub fn load_with(
        &self,
        read: impl FnOnce(&Path, &Machine, &Opset) -> Result<(Program, Diagnostics), Diagnostics>,
    ) -> anyhow::Result<(Machine, Opset, Program)> {
        let (machine, opset) = self.machine.load(&self.opsets)?;
        let (program, warnings) = read(&self.path, &machine, &opset)?;
        report::diagnostics(&warnings);
        Ok((machine, opset, program))
    }
}

impl SimArgs {
    /// Adds the files that the options name.
    pub fn claim(&self, files: &mut Files) -> Result<(), Diagnostic> {
        files.read(self.loads.paths())?;
        files.claim_standard_streams();
        let named =
            [&self.stats, &self.callgrind, &self.bus_trace, &self.waveform, &self.reserve].into_iter().flatten();
        let mut outputs = named.chain(self.dump.iter().map(|(_, file)| file));
        outputs.try_for_each(|file| files.claim(file, OutputKind::Result))
    }

    /// Has the compiler keep the variables that are loaded or dumped.
    pub fn keep_symbols(&self, sources: &mut tram_compiler::Sources) {
        sources.keep.extend(self.loads.symbols());
        sources.dumped.extend(self.dump.iter().filter_map(|(area, _)| Area::symbol_in(area).map(String::from)));
    }
}

/// Runs the program as the options say. Statistics, traces, dumps and the caller's own results are written however the run
/// ends.
pub fn simulate(
    args: &SimArgs,
    subject: &Subject,
    files: &mut Files,
    write_more: impl FnOnce(&Simulator) -> Result<(), Diagnostic>,
) -> anyhow::Result<ExitCode> {
    let engine = match args.engine {
        EngineName::Jit => Engine::Jit,
        EngineName::Interp => Engine::Interpreter,
        EngineName::EagerJit => Engine::EagerJit,
    };
    let hardware = if let Subject::Machine(all) = subject { Some(&**all) } else { None };
    if hardware.is_none() && (args.estimate || args.compression.dictionary.is_some()) {
        let error = Diagnostic::error("isa-option", "--estimate and --dictionary are for machines, not for tables");
        return Err(error.with_remedy("leave them out").into());
    }
    let mut simulator = subject.simulator(engine, files)?;
    surroundings::apply(&args.surroundings, &mut simulator, files, true, None)?;
    args.loads.apply(&mut simulator)?;
    // What cannot be written is better refused before a long run.
    let mut dumps = Vec::new();
    for (area, file) in &args.dump {
        let area = simulator.find_area(area)?;
        simulator.dump(area)?;
        simulator.check_dump(area)?;
        dumps.push((area, AtomicFile::create(file)?));
    }
    let compressed = hardware
        .zip(args.compression.dictionary)
        .map(|((machine, opset, program), entries)| compressed_bytes(machine, opset, program, entries))
        .transpose()?;
    let stats = args.stats.as_ref().map(AtomicFile::create).transpose()?;
    let callgrind = args.callgrind.as_ref().map(AtomicFile::create).transpose()?;
    if callgrind.is_some() {
        simulator.follow_calls();
    }
    let mut traces = Traces::create(args.bus_trace.as_deref(), args.waveform.as_deref())?;

    let limit = args.max_cycles.unwrap_or(u64::MAX);
    let progress = Progress::start(args.quiet);
    let outcome = traces.run(&mut simulator, limit, &mut &progress, |cycles| progress.goes_on(cycles))?;
    let seconds = progress.finish();

    traces.keep()?;
    let mut statistics = simulator.statistics();
    statistics.code_bytes = compressed.unwrap_or(statistics.code_bytes);
    let estimated = hardware.filter(|_| args.estimate).map(|(machine, opset, _)| {
        let cost = tram_hdl_gen::estimate_compressed(machine, opset, args.compression.dictionary).total;
        let [megahertz, microseconds] =
            [cost.megahertz(), cost.microseconds(statistics.cycles)].map(|it| (it * 100.0).round() / 100.0);
        Estimated { megahertz, microseconds, luts: cost.luts, dsps: cost.dsps, area: cost.area(statistics.code_bytes) }
    });
    if let Some(file) = stats {
        let all = AllStatistics { measured: &statistics, estimated };
        file.finish(serde_json::to_string_pretty(&all).context("cannot format the statistics")? + "\n")?;
    }
    for (area, file) in dumps {
        file.finish(simulator.dump(area)?)?;
    }
    if let Some(file) = callgrind {
        file.finish(simulator.callgrind())?;
    }
    write_more(&simulator)?;
    let devices = simulator.finish_devices();
    if args.utilisation {
        report::note(tables::utilisation(&simulator));
    }
    if args.profile {
        report::note(tables::profile(&simulator));
    }
    let stop = outcome.map_err(explain)?;
    devices?;
    if !args.quiet {
        tram_run::refusal(&simulator).inspect(|refusal| report::note(format_args!("note: {refusal}")));
        report::note(format_args!("{}, simulated in {seconds:.2} s", tables::summary(&simulator, &statistics)));
    }
    if let Some(Estimated { megahertz, microseconds: time, luts, dsps, .. }) = estimated.filter(|_| !args.quiet) {
        let (time, luts) = (microseconds(time), grouped(luts.into()));
        report::note(format_args!(
            "Estimated for an ECP5: {time} µs at {megahertz:.0} MHz, in {luts} LUTs and {dsps} DSP blocks"
        ));
    }
    let place = format!("instruction {} {}", simulator.address_text(simulator.pc()), simulator.place(simulator.pc()));
    match (stop, simulator.exit_code()) {
        (_, Some(status)) => Ok(ExitCode::from(status as u8)),
        (Stop::Limit, _) if simulator.cycles() == limit => {
            let message = format!("the program has not ended after {limit} cycles, and is at {}", place.trim_end());
            Err(Diagnostic::error("cycle-limit", message)
                .with_remedy("look for an endless loop, or raise --max-cycles")
                .into())
        }
        _ => {
            report::note(format_args!("interrupted at {}", place.trim_end()));
            Ok(interrupt::status())
        }
    }
}

/// The instruction memory and the dictionaries that the program fills.
fn compressed_bytes(
    machine: &Machine,
    opset: &tram_osal::Opset,
    program: &Program,
    entries: u32,
) -> Result<u64, Diagnostic> {
    let encoding = Encoding::new(machine);
    let compression = Compression::new(&encoding, Some(entries));
    compression.check(machine, opset)?;
    Ok(compression.compress(machine, &encoding.encode_all(machine, &program.instructions)?)?.bytes())
}

/// The fault with its instruction. A failure to write stays what it is, so that a closed pipe is known as one.
pub fn explain(fault: Fault) -> anyhow::Error {
    if matches!(fault.cause, Cause::Output(_)) {
        return fault.cause.into();
    }
    anyhow::anyhow!(tram_run::explain(&fault))
}
