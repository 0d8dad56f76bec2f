//! The layout of `--help`: the groups of commands, their pages of the manual, and the headings of shared options.
//!
//! The words stand with each command's `Args`. A command or an option is described by an order, as in "Write …", and an
//! argument by a noun. `tests/it/help.rs` holds them to that.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};
use tram_run::SURROUNDINGS;

use crate::Cli;

/// Each command with its page in `docs/`, in the order of the work.
const GROUPS: [(&str, &[(&str, &str)]); 6] = [
    (
        "Run programs",
        &[("run", "compiler"), ("cc", "compiler"), ("sim", "simulator"), ("debug", "debugger"), ("disasm", "assembly")],
    ),
    ("Design a processor", &[("designer", "designer"), ("adf", "machines"), ("op", "operations"), ("isa", "tables")]),
    (
        "Improve it",
        &[
            ("bench", "comparing"),
            ("advise", "comparing"),
            ("suggest", "exploration"),
            ("explore", "exploration"),
            ("evaluate", "exploration"),
        ],
    ),
    ("Make hardware", &[("hdl", "hardware"), ("cosim", "cosim"), ("fit", "fpga"), ("load", "boards")]),
    ("Extend the tools", &[("tgen", "tgen"), ("interface", "interfaces"), ("device", "devices")]),
    ("Set up", &[("doctor", "files"), ("cache", "files"), ("completions", "files"), ("man", "files")]),
];

/// The subcommands whose page is not their parent's.
const OWN_PAGES: [(&str, &str); 6] = [
    ("op new-plugin", "plugins"),
    ("op build-plugin", "plugins"),
    ("isa custom", "custom-instructions"),
    ("isa td", "back-ends"),
    ("isa learn", "learning"),
    ("isa import", "learning"),
];

pub const HARDWARE: &str = "Hardware";

/// Options that commands declare or include in several places, each of which would otherwise choose the heading.
const HEADINGS: [(Option<&str>, &[&str]); 5] = [
    (None, &["quiet"]),
    (Some("Processor"), &["adf", "isa", "memory", "opset"]),
    (Some("Simulation"), &["max-cycles"]),
    (Some(SURROUNDINGS), &["load", "dump", "dir", "stdin"]),
    (
        Some(HARDWARE),
        &["lang", "vhdl", "verilog", "dictionary", "system", "bus", "master", "no-restore", "board", "program", "fu"],
    ),
];

/// The whole command line, as it is parsed, completed and described.
pub fn command() -> Command {
    let tram = Cli::command().mut_subcommands(|command| {
        let mut pages = GROUPS.iter().flat_map(|(_, commands)| *commands);
        let page = pages.find(|(name, _)| *name == command.get_name()).map_or("README", |(_, page)| page);
        let parent = command.get_name().to_owned();
        laid_out(command, page).mut_subcommands(|command| {
            let own = OWN_PAGES.iter().find(|(name, _)| *name == format!("{parent} {}", command.get_name()));
            laid_out(command, own.map_or(page, |(_, page)| page))
        })
    });
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}{}\n{{options}}{{after-help}}",
        grouped_commands(&tram),
        heading(&tram, "Options")
    );
    tram.help_template(template)
}

fn heading(tram: &Command, text: &str) -> String {
    let style = tram.get_styles().get_header();
    format!("{style}{text}:{style:#}")
}

/// Clap itself lists all commands under one heading.
fn grouped_commands(tram: &Command) -> String {
    let style = tram.get_styles().get_literal();
    let width = tram.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut text = String::new();
    for (title, commands) in GROUPS {
        text += &heading(tram, title);
        // A build may leave the designer out.
        for command in commands.iter().filter_map(|(name, _)| tram.find_subcommand(name)) {
            let about = command.get_about().cloned().unwrap_or_default();
            let _ = write!(text, "\n  {style}{:width$}{style:#}  {about}", command.get_name());
        }
        text += "\n\n";
    }
    text
}

fn laid_out(command: Command, page: &str) -> Command {
    let examples = command.get_after_help().cloned().unwrap_or_default();
    command.after_help(format!("{examples}\n\nManual: docs/{page}.md")).mut_args(under_its_heading)
}

fn under_its_heading(option: Arg) -> Arg {
    match HEADINGS.iter().find(|(_, names)| option.get_long().is_some_and(|name| names.contains(&name))) {
        Some((heading, _)) => option.help_heading(*heading),
        None if option.is_positional() => option.help_heading(None),
        None => option,
    }
}
