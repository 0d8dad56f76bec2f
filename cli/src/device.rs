//! `tram device`

use std::path::PathBuf;
use std::process::ExitCode;

use crate::report;

/// Make a device plugin: a model in C or Rust for a range of addresses
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram device new timer.c && tram device build timer.c")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write a small device, as a start for your own
    #[command(after_help = "Examples:\n  tram device new timer.rs")]
    New {
        /// A new `.c` or `.rs` file
        source: PathBuf,
    },
    /// Compile a device to the shared library beside its source
    #[command(after_help = "Examples:\n  tram device build timer.c")]
    Build {
        /// Its `.c` or `.rs` file
        source: PathBuf,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.action {
        Action::New { source } => {
            tram_sim::write_example_device(&source)?;
            report::note(format_args!("Wrote {0}. `tram device build {0}` compiles it.", source.display()));
        }
        Action::Build { source } => {
            let (library, warnings) = tram_sim::build_device(&source)?;
            warnings.lines().for_each(report::note);
            report::note(format_args!("Built {0}. `--device ADDRESS,SIZE=plugin:{0}` loads it.", library.display()));
        }
    }
    Ok(ExitCode::SUCCESS)
}
