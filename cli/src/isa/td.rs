//! `tram isa td`

use std::path::PathBuf;

use tram_support::OutputFolder;
use tram_tgen::table::{Backend, MAIN};

use super::args::IsaArgs;
use crate::output_args::ForceArgs;
use crate::report;

/// Write the table as a target description for LLVM's TableGen
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tram isa td --isa or1k -o or1k\n  \
                        llvm-tblgen-22 -I/usr/lib/llvm-22/include -Ior1k or1k/Main.td -gen-dag-isel")]
pub struct Args {
    #[command(flatten)]
    isa: IsaArgs,
    /// The folder for Main.td and the files that it includes
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    force: ForceArgs,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (isa, files) = args.isa.load()?;
    let backend = Backend::generate(&isa)?;
    let mut folder = args.force.apply(OutputFolder::open(&args.output, "isa td")?, &files);
    report::diagnostics(&backend.write_tablegen(&mut folder)?);
    report::note(format_args!("Wrote {} and what it includes", args.output.join(MAIN).display()));
    if !backend.errors().is_empty() {
        report::note("Its patterns are not enough for C; `tram isa check` says why");
    }
    Ok(())
}
