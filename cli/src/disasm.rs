//! `tram disasm`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use tram_program::Program;
use tram_support::{OutputKind, write_atomic};

use crate::sim::ProgramArgs;

/// Write a program as assembly text, which `tram sim` reads back
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram disasm -a quad hello.tpef -o hello.tceasm")]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// Write the text to this file [default: standard output]
    #[arg(short, long, value_name = "FILE.tceasm")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (machine, opset, program) = args.program.load_with(Program::load_to_list)?;
    let text = program.to_assembly(&machine);
    match args.output {
        Some(path) => {
            args.program.inputs(&opset, &program)?.claim(&path, OutputKind::Program)?;
            write_atomic(path, text)?;
        }
        None => io::stdout().write_all(text.as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}
