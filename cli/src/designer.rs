//! `tram designer`

use std::path::PathBuf;
use std::process::ExitCode;

use tram_designer_gui::Start;

use crate::machine_args;
use crate::opset_args::OpsetArgs;

/// Draw a machine in a window, and watch a program's cycles change
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram designer quad sha.c")]
pub struct Args {
    /// An ADF file, or a shipped machine to start from; without it, the templates are offered
    machine: Option<PathBuf>,
    /// The C files of the program to run
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    opset: OpsetArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut start = Start::default();
    (start.opsets, start.sources.files) = (args.opset.files, args.sources);
    match args.machine {
        Some(path) if path.is_file() => start.file = Some(path),
        Some(name) => start.template = Some(machine_args::load(&name, &[])?.0),
        None => {}
    }
    tram_designer_gui::run(start)?;
    Ok(ExitCode::SUCCESS)
}
