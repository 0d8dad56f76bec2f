//! `tram explore`, `tram evaluate`, and what `tram suggest` shares with them.

mod progress;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use tram_explore::{Exploration, ExploreOptions, Job, Launcher, Limits, Monitor, Task};
use tram_hdl_gen::{Additions, FitOptions, Processor};
use tram_run::SourceArgs;
use tram_support::{Diagnostic, Files, OutputKind, grouped, microseconds};

use crate::fit::DeviceArgs;
use crate::interrupt::{self, Interrupt};
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::output_args::{self, ForceArgs};
use crate::report;
use crate::table::table;
pub use progress::watch;

/// Search for the machines that best trade time against area
///
/// The sources are one program, unless each has a main; a folder is one program. Run the same command again to resume
/// a search, or with a longer --time to go on.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram explore -a minimal sha.c --time 10m -o found\n  \
                        tram explore -a quad fir.c --max-luts 9000 --launcher 'slurm -p short' --round 64")]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    /// Write the report, the machines and every evaluation into this folder
    #[arg(short, long, value_name = "DIR", default_value = "explored")]
    output: PathBuf,
    #[command(flatten)]
    force: ForceArgs,
    /// Search for this long, such as 90s, 10m or 2h
    #[arg(long, default_value = "10m", value_parser = duration)]
    time: Duration,
    /// Stop after this many machines
    #[arg(long, value_name = "N", value_parser = positive)]
    evaluations: Option<usize>,
    /// Keep to machines of at most this many LUTs, by the estimate
    #[arg(long, value_name = "LUTS")]
    max_luts: Option<u32>,
    /// Try this many machines between two decisions [default: four for each core]
    #[arg(long, value_name = "N", value_parser = positive)]
    round: Option<usize>,
    /// Count a machine as failed if evaluating it takes longer
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    evaluation_time: Duration,
    /// Finally place and route this many machines of the front, to confirm their estimates
    #[arg(long, value_name = "N", value_parser = positive)]
    fit: Option<usize>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Add no custom operations
    #[arg(long)]
    no_custom: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
pub struct TaskArgs {
    #[command(flatten)]
    pub machine: Option<MachineArgs>,
    #[command(flatten)]
    pub opsets: OpsetArgs,
    /// Make other random choices; the same seed repeats them
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Run the evaluations by this: local, 'parallel [OPTION…]' or 'slurm [SBATCH OPTION…]'
    #[arg(long, default_value = "local", value_parser = launcher)]
    pub launcher: Launcher,
    /// Fail if a program has not ended after this many cycles, as in 5M
    #[arg(long, value_name = "N", default_value_t = ExploreOptions::default().max_cycles, value_parser = tram_run::parse_cycles)]
    pub max_cycles: u64,
    /// Show no progress, and no summary of a run
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub sources: SourceArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Custom operations")]
pub struct LimitArgs {
    /// Give an operation at most this many inputs
    #[arg(long, value_name = "N", default_value_t = Limits::default().inputs)]
    max_inputs: usize,
    /// Give an operation at most this many outputs
    #[arg(long, value_name = "N", default_value_t = Limits::default().outputs)]
    max_outputs: usize,
    /// Give an operation's logic at most this many cycles
    #[arg(long, value_name = "CYCLES", default_value_t = Limits::default().latency)]
    max_latency: u32,
    /// Fit at most this many levels of LUTs in a cycle [default: the machine's longest path]
    #[arg(long, value_name = "LEVELS")]
    max_depth: Option<f64>,
    /// Keep loads and stores out of the operations
    #[arg(long)]
    no_memory: bool,
}

/// Carry out one evaluation of a search, and write its result file
///
/// tram explore launches this command. It exits with 0 whenever it has written a result, also for a machine that failed.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram evaluate explored/evaluations/0007.job.json -o again.json")]
pub struct EvaluateArgs {
    /// A job from the folder `evaluations` of a search
    #[arg(value_name = "N.job.json")]
    job: PathBuf,
    /// Write the result to this file [default: N.result.json beside the job]
    #[arg(short, long, value_name = "FILE.json")]
    output: Option<PathBuf>,
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0), ("d", 86400.0), ("", 1.0)];
    let seconds = units.iter().find_map(|(unit, scale)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale));
    let time = seconds.filter(|&seconds| seconds >= 1.0).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("expected a second or more, such as 90s, 10m or 2h")
}

pub fn positive(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&number| number > 0).ok_or("expected a whole number, 1 or more")
}

fn launcher(text: &str) -> Result<Launcher, String> {
    let tram = std::env::current_exe().map_err(|error| format!("cannot find tram's own binary: {error}"))?;
    Launcher::parse(text, tram).map_err(|error| error.remedy.unwrap_or(error.message))
}

impl TaskArgs {
    pub fn load(&self) -> Result<Task> {
        let target = self.machine.as_ref().expect("clap requires it, unless there is a table");
        let (machine, opset) = target.load(&self.opsets)?;
        let mut task = Task::from_files(machine, opset, &self.sources.sources()?)?;
        task.inputs = output_args::inputs(&target.machine, &task.opset)?;
        Ok(task)
    }
}

impl LimitArgs {
    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        (limits.inputs, limits.outputs, limits.latency) = (self.max_inputs, self.max_outputs, self.max_latency);
        (limits.depth, limits.memory) = (self.max_depth, !self.no_memory);
        limits
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let task = args.task.load()?;
    let fitting = FitOptions { device: args.device.device, ..FitOptions::default() };
    if args.fit.is_some() {
        // Better missed now than after the search.
        crate::doctor::yosys()?;
        Processor::new(&task.machine, &task.opset, Additions::default())?.check_fit(fitting.device)?;
    }
    let mut options = ExploreOptions::default();
    (options.time, options.evaluations, options.max_luts) = (args.time, args.evaluations, args.max_luts);
    (options.seed, options.round, options.launcher) = (args.task.seed, args.round, args.task.launcher);
    (options.max_cycles, options.evaluation_time) = (args.task.max_cycles, args.evaluation_time);
    options.limits = (!args.no_custom).then(|| args.limits.limits());
    options.force = args.force.force;

    let search = |monitor: &Monitor| tram_explore::explore(&task, &options, &args.output, monitor);
    let Some(exploration) = watch(args.task.quiet, search)? else {
        report::note("Interrupted. Run the same command to resume.");
        return Ok(interrupt::status());
    };
    report::diagnostics(&exploration.warnings);
    io::stdout().write_all(front(&exploration, &args.output).as_bytes())?;
    let failed = exploration.points.iter().filter(|point| point.failure.is_some()).count();
    let (tried, seconds, page) = (exploration.points.len(), exploration.seconds, args.output.join("report.html"));
    report::note(format_args!("Tried {tried} in {seconds} s, of which {failed} failed. Wrote {}", page.display()));
    if let Some(most) = args.max_luts.filter(|_| exploration.front().is_empty()) {
        let error = Diagnostic::error("explore-area", format!("no machine within {most} LUTs was found"));
        return Err(error.with_remedy("raise --max-luts or --time, or start from a smaller machine").into());
    }
    let Some(count) = args.fit.filter(|_| interrupt::received().is_none()) else { return Ok(ExitCode::SUCCESS) };
    report::note(format_args!("Placing and routing for {}", fitting.device));
    let mut lines = vec![["fitted", "LUTs", "estimated", "MHz", "µs", "estimated"].map(String::from)];
    for (point, figures, fit) in exploration.confirm(&task, &args.output, count, fitting, args.force.force) {
        match fit {
            Ok(fit) => lines.push([
                point.number.to_string(),
                grouped(fit.luts.into()),
                grouped(figures.luts.into()),
                format!("{:.0}", fit.megahertz),
                microseconds(figures.cycles as f64 / fit.megahertz),
                microseconds(figures.microseconds()),
            ]),
            Err(_) if interrupt::received().is_some() => return Ok(interrupt::status()),
            Err(problems) => report::note(format_args!("warning: machine {} was not fitted\n{problems}", point.number)),
        }
    }
    write!(io::stdout(), "\n{}", table(&lines, 0..))?;
    Ok(if lines.len() > 1 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn front(exploration: &Exploration, folder: &std::path::Path) -> String {
    let mut lines: Vec<Vec<String>> =
        vec![["machine", "operations", "cycles", "LUTs", "bits", "MHz", "µs", "area"].map(String::from).into()];
    for (point, figures) in exploration.front() {
        let path =
            |file: &Option<PathBuf>| file.as_ref().map_or("-".into(), |it| folder.join(it).display().to_string());
        let numbers = [figures.cycles, figures.luts.into(), figures.instruction_bits.into()].map(grouped);
        let (time, area) = (figures.microseconds(), grouped(figures.area().into()));
        let ranked = [format!("{:.0}", figures.cycles as f64 / time), microseconds(time), area];
        lines.push([path(&point.adf), path(&point.opp)].into_iter().chain(numbers).chain(ranked).collect());
    }
    table(&lines, 2..)
}

pub fn evaluate(args: EvaluateArgs) -> Result<ExitCode> {
    let job = Job::load(&args.job)?;
    let result = args.output.unwrap_or_else(|| Job::result_path(&args.job));
    let mut files = Files::new();
    files.read(job.inputs().chain([args.job]))?;
    files.claim(&result, OutputKind::Result)?;
    let result = std::path::absolute(result)?;
    std::env::set_current_dir(job.directory()).map_err(|error| Diagnostic::io("enter", job.directory(), &error))?;
    let monitor = Monitor::with_flag(Interrupt::catch().into_flag());
    job.run(&result, &monitor)?;
    Ok(if monitor.is_cancelled() { interrupt::status() } else { ExitCode::SUCCESS })
}
