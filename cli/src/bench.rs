//! `tram bench`: every program on every machine.
//!
//! Each measurement is a `tram run` of its own, so that its figures are the ones a user gets from that command and one
//! failure cannot take the others with it.

mod results;
mod table;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Result, bail};
use rayon::prelude::*;
use tram_support::{AtomicFile, Diagnostic, Files, OutputKind, Scratch};

use self::results::{Figures, Measurement, Results};
use crate::machine_args::{MACHINE_HELP, MemoryArgs};
use crate::opset_args::OpsetArgs;
use crate::{interrupt, machine_args, report};

/// Run programs on machines and compare their cycles, time and area
///
/// Each machine is compared with the first.
/// A run fails if it does not exit with 0, or if it prints something else than on the first machine.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram bench benchmarks/chstone -a quad -a quad-logic --json results.json\n  \
                        tram bench fir.c -a small.adf -a large.adf --details -- -Os -DTAPS=64")]
pub struct Args {
    /// C files, or folders in which each C file and each subfolder of C files is one program
    #[arg(required = true, value_name = "PROGRAM")]
    programs: Vec<PathBuf>,
    #[arg(short = 'a', long = "adf", help = format!("{MACHINE_HELP}; may be repeated"), required = true, value_name = "MACHINE")]
    machines: Vec<PathBuf>,
    #[command(flatten)]
    memories: MemoryArgs,
    #[command(flatten)]
    opsets: OpsetArgs,
    /// Also list how often each operation ran that the first machine lacks
    #[arg(long)]
    details: bool,
    /// Write the results as JSON
    #[arg(long, value_name = "FILE.json")]
    json: Option<PathBuf>,
    /// Fail if a program takes more cycles or instructions than in these earlier results
    #[arg(long, value_name = "FILE.json")]
    baseline: Option<PathBuf>,
    /// Allow results that are this much worse than the baseline
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = percentage, requires = "baseline")]
    tolerance: f64,
    /// Run this many programs at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// Options for `tram run`
    #[arg(last = true, value_name = "OPTION")]
    options: Vec<OsString>,
}

/// Against a tolerance of NaN, nothing would be worse.
fn percentage(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|percent| (0.0..f64::INFINITY).contains(percent)).ok_or("expected a number, 0 or more")
}

struct Program {
    name: String,
    sources: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let programs = find_programs(&args.programs)?;
    let machines = args
        .machines
        .iter()
        .map(|name| {
            let machine = machine_args::load(name, &args.memories.sizes)?.0;
            Ok(crate::isa::adf::refuse(name, &machine).map(|()| machine)?)
        })
        .collect::<Result<Vec<_>>>()?;
    let baseline = args.baseline.as_deref().map(Results::read).transpose()?;
    let json = args.json.as_deref().map(|path| start_json(path, &args, &programs)).transpose()?;

    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.jobs.unwrap_or(0)).build()?;
    let rows =
        pool.install(|| programs.par_iter().map(|program| measure_row(&args, program)).collect::<Result<Vec<_>>>())?;
    let mut text = table::comparison(&rows);
    if args.details {
        text += &table::added_operations(&rows, &machines);
    }
    let results = Results::new(rows.into_iter().flatten().collect());
    if let Some(file) = json {
        results.write(file)?;
    }
    io::stdout().write_all(text.as_bytes())?;

    let mut problems = results.failures();
    problems.extend(baseline.iter().flat_map(|baseline| results.regressions(baseline, args.tolerance)));
    problems.iter().for_each(report::note);
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What cannot be written is better refused before the runs. They check it against their other inputs.
fn start_json(path: &Path, args: &Args, programs: &[Program]) -> Result<AtomicFile, Diagnostic> {
    let mut files = Files::new();
    files.read(programs.iter().flat_map(|program| &program.sources))?;
    files.read(args.machines.iter().chain(&args.opsets.files).chain(&args.baseline))?;
    files.claim(path, OutputKind::Result)?;
    AtomicFile::create(path)
}

fn find_programs(paths: &[PathBuf]) -> Result<Vec<Program>> {
    let mut places = Vec::new();
    for path in paths {
        let metadata = path.metadata().map_err(|error| Diagnostic::io("read", path, &error))?;
        if metadata.is_file() {
            places.push((path.clone(), vec![path.clone()]));
            continue;
        }
        let found = places.len();
        for child in children(path)? {
            let mut sources = if child.is_dir() { children(&child)? } else { vec![child.clone()] };
            sources.retain(|source| source.extension().is_some_and(|extension| extension == "c"));
            places.extend((!sources.is_empty()).then_some((child, sources)));
        }
        if places.len() == found {
            bail!("{} holds no C files", path.display());
        }
    }
    let all: Vec<PathBuf> = places.iter().map(|(path, _)| path.clone()).collect();
    Ok(places.into_iter().map(|(path, sources)| Program { name: short_name(&path, &all), sources }).collect())
}

fn children(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let list = || folder.read_dir()?.map(|child| Ok(child?.path())).collect::<io::Result<Vec<_>>>();
    let mut children = list().map_err(|error| Diagnostic::io("read", folder, &error))?;
    children.sort();
    Ok(children)
}

/// The file's stem, or its whole path if another of `all` has the same stem.
fn short_name(path: &Path, all: &[PathBuf]) -> String {
    let is_unique = |stem: &_| all.iter().all(|other| other == path || other.file_stem() != Some(*stem));
    path.file_stem().filter(is_unique).unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// One program on each machine in turn.
fn measure_row(args: &Args, program: &Program) -> Result<Vec<Measurement>> {
    let runs = args.machines.par_iter().map(|machine| run_once(args, program, machine)).collect::<Result<Vec<_>>>()?;
    let reference = runs.iter().find_map(|run| Some(run.as_ref().ok()?.1.clone()));
    let measurements = runs.into_iter().zip(&args.machines).map(|(run, machine)| {
        let (figures, failure) = match run {
            Ok((figures, output)) if Some(&output) == reference.as_ref() => (Some(figures), None),
            Ok(_) => (None, Some("its output differs from that on an earlier machine".to_owned())),
            Err(failure) => (None, Some(failure)),
        };
        Measurement { program: program.name.clone(), machine: short_name(machine, &args.machines), figures, failure }
    });
    Ok(measurements.collect())
}

/// The figures and output of a run, or why it failed.
fn run_once(args: &Args, program: &Program, machine: &Path) -> Result<Result<(Figures, Vec<u8>), String>> {
    if io::stderr().is_terminal() {
        report::note(format!("running {} on {}", program.name, machine.display()));
    }
    let folder = Scratch::new()?;
    let statistics = folder.path().join("statistics.json");
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["run", "--estimate", "-a"]).arg(machine).arg("--stats").arg(&statistics).stdin(Stdio::null());
    for opset in &args.opsets.files {
        command.arg("--opset").arg(opset);
    }
    for memory in &args.memories.sizes {
        command.arg(format!("--memory={}={}", memory.space, memory.size));
    }
    if let Some(json) = &args.json {
        command.arg("--reserve").arg(std::path::absolute(json)?);
    }
    let run = command.args(&args.options).args(&program.sources).output()?;
    let said = String::from_utf8_lossy(&run.stderr);
    // Neither of these is a result of the machine, and the results must not be written.
    if interrupt::received().is_some() || said.contains(&format!("error[{}]", Files::OUTPUT_IS_INPUT)) {
        bail!("{}", said.trim_end());
    }
    if !run.status.success() {
        return Ok(Err(format!("{}\n{said}", run.status).trim_end().to_owned()));
    }
    Ok(Ok((serde_json::from_slice(&tram_support::read_bytes(statistics)?)?, run.stdout)))
}
