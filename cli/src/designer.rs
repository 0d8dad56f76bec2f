//! `tram designer`

use std::path::PathBuf;
use std::process::ExitCode;

use tram_designer_gui::{Setup, Start};

use crate::isa::args::ISA_HELP;
use crate::machine_args;
use crate::opset_args::OpsetArgs;

/// Draw a machine in a window, and watch a program's cycles change
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tram designer quad sha.c\n  tram designer --isa rv32im --options '-Os -DN=4' sha.c"
)]
pub struct Args {
    /// An ADF file, or a shipped machine to start from; without it, the templates are offered
    machine: Option<PathBuf>,
    /// The C and C++ files of the program to run, its objects and its archives
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    #[arg(long, value_name = "TABLE", help = ISA_HELP)]
    isa: Option<PathBuf>,
    #[command(flatten)]
    opset: OpsetArgs,
    /// Take these options of `tram run`, for the compiler and the program's surroundings [default: as last time]
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    options: Option<String>,
    /// The arguments of `main`, after `--`
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut start = Start::default();
    let is_source = |path: &PathBuf| path.extension().is_some_and(|own| Setup::EXTENSIONS.iter().any(|it| own == *it));
    let (first_source, machine): (Vec<_>, Vec<_>) = args.machine.into_iter().partition(is_source);
    if let Some(table) = &args.isa {
        tram_isa::Table::read(table)?;
    }
    start.opsets = args.opset.files;
    (start.sources.files, start.sources.table) = ([first_source, args.sources].concat(), args.isa);
    (start.sources.options, start.sources.arguments) = (args.options.unwrap_or_default(), Setup::join(&args.arguments));
    match machine.into_iter().next() {
        Some(path) if path.is_file() => start.file = Some(path),
        Some(name) => start.template = Some(machine_args::load(&name, &[])?.0),
        None => {}
    }
    tram_designer_gui::run(start)?;
    Ok(ExitCode::SUCCESS)
}
