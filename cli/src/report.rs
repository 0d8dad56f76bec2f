//! Everything that goes to standard error. A failure to write there is ignored: there is nowhere left to say so.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tram_support::{Diagnostic, Diagnostics};

/// Prints a line of summary or progress.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Prints warnings or errors with their source snippets.
pub fn diagnostics(diagnostics: &Diagnostics) {
    if !diagnostics.is_empty() {
        note(diagnostics.render(use_colour()));
    }
}

/// Prints the error that ended a command.
pub fn error(error: &anyhow::Error) {
    if let Some(list) = error.downcast_ref::<Diagnostics>() {
        return diagnostics(list);
    }
    if let Some(diagnostic) = error.downcast_ref::<Diagnostic>() {
        return note(diagnostic.render(use_colour()));
    }
    // A library's error may only wrap diagnostics, which bring their own heading.
    let text = format!("{error:#}");
    if text.starts_with("error") || text.starts_with("warning[") { note(text) } else { note(format!("error: {text}")) }
}

/// Whether the reader of standard output has gone away, which deserves no message.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|io| io.kind() == io::ErrorKind::BrokenPipe)
}

fn use_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A line on a terminal that each new message replaces, and that is erased when it is dropped.
pub fn status_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}
