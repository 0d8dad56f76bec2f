//! `tram interface`

use std::path::PathBuf;
use std::process::ExitCode;

use tram_compiler::TargetInterface;

use crate::report;

/// Make a target interface: a plugin that overrides some of the compiler's decisions
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram interface new mine.c && tram interface build mine.c")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write an interface that changes nothing, as a start for your own
    #[command(after_help = "Examples:\n  tram interface new mine.rs")]
    New {
        /// A new `.c` or `.rs` file
        source: PathBuf,
        /// Write the worked example, which keeps rotated bytes out of the constant table
        #[arg(long)]
        example: bool,
    },
    /// Compile an interface to the shared library beside its source
    #[command(after_help = "Examples:\n  tram interface build mine.c")]
    Build {
        /// Its `.c` or `.rs` file
        source: PathBuf,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.action {
        Action::New { source, example } => {
            if example { TargetInterface::write_example(&source) } else { TargetInterface::write_default(&source) }?;
            report::note(format_args!("Wrote {0}. `tram interface build {0}` compiles it.", source.display()));
        }
        Action::Build { source } => {
            let (interface, warnings) = TargetInterface::build(&source)?;
            warnings.lines().for_each(report::note);
            report::note(format_args!("Built {0}. `--interface {0}` loads it.", interface.library.display()));
        }
    }
    Ok(ExitCode::SUCCESS)
}
