//! `tram completions` and `tram man`, both derived from the definition of the command line.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tram_support::{Diagnostic, Files, OutputKind, write_atomic};

use crate::help;

/// Print a script that completes tram's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram completions bash > ~/.local/share/bash-completion/completions/tram")]
pub struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

/// Write the manual pages, one for each command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram man -o ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Write the pages into this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn completions(args: CompletionsArgs) -> anyhow::Result<ExitCode> {
    // The generator panics if it cannot write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut help::command(), "tram", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man(args: ManArgs) -> anyhow::Result<ExitCode> {
    std::fs::create_dir_all(&args.output).map_err(|error| Diagnostic::io("create", &args.output, &error))?;
    let mut command = help::command().disable_help_subcommand(true);
    command.build();
    write_pages(&command, &args.output)?;
    Ok(ExitCode::SUCCESS)
}

fn write_pages(command: &clap::Command, folder: &Path) -> anyhow::Result<()> {
    let page = clap_mangen::Man::new(command.clone()).source(concat!("tram ", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    page.render(&mut text)?;
    let path = folder.join(page.get_filename());
    Files::new().claim(&path, OutputKind::Result)?;
    write_atomic(path, text)?;
    command.get_subcommands().filter(|each| !each.is_hide_set()).try_for_each(|each| write_pages(each, folder))
}
