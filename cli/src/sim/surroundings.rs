//! What a simulated program shares with tram, and what it would miss on hardware.

use std::io::{self, Read, Write};

use tram_run::SurroundingArgs;
use tram_sim::Simulator;
use tram_support::{Diagnostic, Files};

use super::progress::ProgramErrors;
use crate::report;

/// The program gets tram's standard input if that `is_free`, and tram's standard error unless there are `errors`.
pub fn apply(
    args: &SurroundingArgs,
    simulator: &mut Simulator,
    files: &mut Files,
    is_free: bool,
    errors: Option<Box<dyn Write + Send>>,
) -> Result<(), Diagnostic> {
    let input = is_free.then(|| Box::new(io::stdin()) as Box<dyn Read + Send>);
    args.apply(simulator, files, input, Some(errors.unwrap_or(Box::new(ProgramErrors))))
}

/// Warns of what the program would miss on hardware.
pub fn report_dependences(program: &tram_program::Program) {
    report::diagnostics(&tram_run::dependences(program).into_iter().collect());
}
