//! Running GHDL and Yosys.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use tram_support::Diagnostic;

/// The lines of a failed tool's output that go into the error.
const QUOTED_LINES: usize = 20;

/// A tool, to be run in the design's folder.
pub(crate) fn command(tool: &str, folder: &Path) -> Command {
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
    let output = command.output().map_err(|error| cannot_start(command, &error))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(failed(command.get_program().display(), &String::from_utf8_lossy(&output.stderr)))
}

pub(crate) fn cannot_start(command: &Command, error: &io::Error) -> Diagnostic {
    let tool = command.get_program().display();
    Diagnostic::error("hdl-tool", format!("cannot run {tool}: {error}"))
        .with_remedy(format!("install it and put it on the PATH; on Debian: apt install {tool}"))
}

pub(crate) fn failed(tool: impl Display, messages: &str) -> Diagnostic {
    let lines: Vec<_> = messages.lines().take(QUOTED_LINES).collect();
    Diagnostic::error("hdl-tool", format!("{tool} failed:\n{}", lines.join("\n")))
}
