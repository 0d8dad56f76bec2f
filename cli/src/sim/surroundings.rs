//! The options that say what is around a simulated program: arguments, input, folders and devices.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use tram_sim::{Dependence, DeviceSpec, Simulator, Surroundings};
use tram_support::{Diagnostic, Files};

use super::progress::ProgramErrors;
use crate::report;

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// Put a model of a device on [SPACE:]ADDRESS,SIZE; may be repeated
    ///
    /// KIND is file, script, input, output or plugin. The options are wait=N, readonly, save=FILE, log=FILE and arg=TEXT
    #[arg(long = "device", value_name = "RANGE=KIND:FILE[,OPTION…]", help_heading = crate::help::SURROUNDINGS)]
    pub specs: Vec<DeviceSpec>,
}

#[derive(clap::Args)]
pub struct SurroundingArgs {
    /// Let the program use the files under this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    dir: Vec<PathBuf>,
    /// Give the program this file as its standard input
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    #[command(flatten)]
    devices: DeviceArgs,
    /// The arguments of `main`, after `--`
    #[arg(last = true, index = 2, value_name = "ARG")]
    arguments: Vec<OsString>,
}

impl SurroundingArgs {
    /// The program shares tram's standard error, and its standard input if that `is_free`.
    pub fn apply(&self, simulator: &mut Simulator, files: &mut Files, is_free: bool) -> Result<(), Diagnostic> {
        self.apply_with(simulator, files, is_free, None)
    }

    /// The same, with another standard error if one is given.
    pub fn apply_with(
        &self,
        simulator: &mut Simulator,
        files: &mut Files,
        is_free: bool,
        errors: Option<Box<dyn io::Write + Send>>,
    ) -> Result<(), Diagnostic> {
        files.read(&self.stdin)?;
        let input: Option<Box<dyn Read + Send>> = match &self.stdin {
            Some(path) => Some(Box::new(File::open(path).map_err(|error| Diagnostic::io("read", path, &error))?)),
            None if is_free => Some(Box::new(io::stdin())),
            None => None,
        };
        simulator.surround(Surroundings {
            arguments: self.arguments.iter().map(|argument| argument.as_bytes().to_vec()).collect(),
            input,
            errors: Some(errors.unwrap_or(Box::new(ProgramErrors))),
            folders: self.dir.clone(),
            ..Surroundings::default()
        })?;
        simulator.attach(&self.devices.specs, files)
    }
}

/// Explains why a file did not open, which the program cannot.
pub fn report_refusal(simulator: &Simulator) {
    if let Some(path) = simulator.refused_path() {
        report::note(format_args!(
            "note: the program could not use {path:?}, which lies under no folder given by --dir"
        ));
    }
}

/// Warns of what the program would miss on hardware.
pub fn report_dependences(program: &tram_program::Program) {
    let all: Vec<_> = Dependence::of(program).into_iter().map(Dependence::describe).collect();
    if !all.is_empty() {
        let message = format!("the program depends on the simulator's surroundings. On hardware {}", all.join("; "));
        let warning = Diagnostic::warning("needs-surroundings", message)
            .with_remedy("give it its data through variables, streams or devices, unless it copes without");
        report::diagnostics(&warning.into());
    }
}
