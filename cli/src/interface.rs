//! `tram interface`, and the options with which a compilation names a target interface.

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

#[derive(clap::Args)]
pub struct InterfaceArgs {
    /// Let this library, from `tram interface build`, decide on matches, loops and constants
    #[arg(long, value_name = "FILE.so", help_heading = crate::cc::COMPILER)]
    interface: Option<PathBuf>,
    /// Pass an option to the interface; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]", requires = "interface", help_heading = crate::cc::COMPILER)]
    interface_option: Vec<String>,
}

impl InterfaceArgs {
    pub fn interface(&self) -> Option<TargetInterface> {
        let mut interface = TargetInterface::new(self.interface.as_ref()?);
        let options = self.interface_option.iter().map(|option| option.split_once('=').unwrap_or((option, "")));
        interface.options.extend(options.map(|(name, value)| (name.into(), value.into())));
        Some(interface)
    }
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
