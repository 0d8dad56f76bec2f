//! Running simulators, Yosys and nextpnr.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use tram_support::{Activity, Diagnostic, output_of};

/// The lines of a failed tool's output that go into the error.
const QUOTED_LINES: usize = 20;

/// A tool, to be run in the design's folder.
pub(crate) fn command(tool: impl AsRef<OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(tool);
    command.current_dir(folder).stdin(Stdio::null());
    command
}

/// One of GHDL's commands, for VHDL-2008.
pub(crate) fn ghdl(action: &str, folder: &Path) -> Command {
    let mut command = command("ghdl", folder);
    command.args([action, "--std=08"]);
    command
}

/// Runs it to its end, and returns its standard output.
pub(crate) fn run(command: &mut Command) -> Result<String, Diagnostic> {
    run_noting(command, &mut |_| {})
}

/// The same, and passes on what it has warned of.
pub(crate) fn run_noting(command: &mut Command, warn: &mut dyn FnMut(Diagnostic)) -> Result<String, Diagnostic> {
    let output = output_of(command);
    Activity::current().check()?;
    let output = output.map_err(|error| cannot_start(command, &error))?;
    let (tool, messages) = (command.get_program().display(), String::from_utf8_lossy(&output.stderr));
    if !output.status.success() {
        return Err(failed(tool, &messages));
    }
    if !messages.trim().is_empty() {
        warn(Diagnostic::warning("hdl-tool", format!("{tool} says:\n{}", quoted(&messages))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub(crate) fn cannot_start(command: &Command, error: &io::Error) -> Diagnostic {
    let tool = command.get_program().display();
    let package = if command.get_program() == "vvp" { "iverilog".into() } else { tool.to_string() };
    Diagnostic::error("hdl-tool", format!("cannot run {tool}: {error}"))
        .with_remedy(format!("install it and put it on the PATH; on Debian: apt install {package}"))
}

pub(crate) fn failed(tool: impl Display, messages: &str) -> Diagnostic {
    Diagnostic::error("hdl-tool", format!("{tool} failed:\n{}", quoted(messages)))
}

fn quoted(messages: &str) -> String {
    messages.lines().take(QUOTED_LINES).collect::<Vec<_>>().join("\n")
}
