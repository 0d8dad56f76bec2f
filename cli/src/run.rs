//! `tram run`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tram_compiler::{Profiling, Sources};
use tram_run::Subject;
use tram_sim::Simulator;
use tram_support::{AtomicFile, Diagnostic, OutputKind};

use crate::cc::{self, CompileArgs};
use crate::isa::args::ISA_HELP;
use crate::machine_args::MachineArgs;
use crate::sim::{self, SimArgs};

/// Compile and simulate a program, and exit with its status
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tram run -a quad hello.c\n  \
                  tram run -a mine.adf --opset mine.opp --profile --dump output=output.bin main.c fir.c\n  \
                  tram run --isa rv32im hello.c",
    mut_arg("machine", |machine| machine.required(false).required_unless_present_any(["list_passes", "isa"])),
    // `mut_arg` would move the sources behind the program's arguments, and clap would then take only one.
    mut_args(|it| if it.get_id() == "sources" { it.required(false).required_unless_present("list_passes") } else { it })
)]
pub struct Args {
    #[command(flatten)]
    target: Option<MachineArgs>,
    #[arg(long, value_name = "TABLE", help = ISA_HELP, conflicts_with_all = ["machine", "memories", "profile_out"])]
    isa: Option<PathBuf>,
    #[command(flatten)]
    compilation: CompileArgs,
    #[command(flatten)]
    simulation: SimArgs,
    /// Count branches for --profile-use, by probes that take cycles of their own
    #[arg(long, value_name = "FILE.json", conflicts_with = "profile_use", help_heading = tram_run::COMPILER)]
    profile_out: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let table = crate::isa::args::named(args.target.as_ref(), args.isa.as_deref());
    if let Some(table) = table.filter(|_| !args.compilation.list_passes) {
        if args.profile_out.is_some() {
            let refusal = Diagnostic::error("unsupported", "--profile-out is for transport-triggered machines");
            return Err(refusal.with_remedy("leave it out").into());
        }
        return run_for_table(&args, &table);
    }
    let Some(target) = args.target.filter(|_| !args.compilation.list_passes) else { return cc::list_passes() };
    let (machine, opset) = target.load(&args.compilation.opsets)?;
    let mut files = args.compilation.inputs(&target.machine, &opset)?;
    args.simulation.claim(&mut files)?;
    args.profile_out.iter().try_for_each(|path| files.claim(path, OutputKind::Result))?;
    let mut sources = args.compilation.compiler.sources()?;
    args.simulation.keep_symbols(&mut sources);
    let profiling = if args.profile_out.is_some() { Profiling::Probe } else { Profiling::None };
    let compiled = args.compilation.compile(&machine, &opset, Sources { profiling, ..sources }, &mut files)?;

    let profile = args.profile_out.map(|path| AtomicFile::create(&path).map(|file| (path, file))).transpose()?;
    let write_profile = |simulator: &Simulator| {
        let Some((path, file)) = profile else { return Ok(()) };
        file.finish(compiled.probes.profile(&simulator.profile().moves).to_json(&path)?)
    };
    let subject = Subject::Machine(Box::new((machine, opset, compiled.program.clone())));
    sim::simulate(&args.simulation, &subject, &mut files, write_profile)
}

fn run_for_table(args: &Args, table: &Path) -> anyhow::Result<ExitCode> {
    let (isa, mut files) = crate::isa::args::load(table, &args.compilation.opsets)?;
    let mut sources = args.compilation.compiler.sources()?;
    files.read(&sources.files)?;
    args.simulation.claim(&mut files)?;
    args.simulation.keep_symbols(&mut sources);
    let compiled = args.compilation.compile_for_table(&isa, sources, &mut files)?;
    sim::simulate(&args.simulation, &Subject::compiled_for_table(isa, &compiled.elf)?, &mut files, |_| Ok(()))
}
