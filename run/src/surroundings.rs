//! The options that say what is around a simulated program: arguments, input, folders, devices and memory's contents.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tram_program::Program;
use tram_sim::{Area, Dependence, DeviceKind, DeviceSpec, Engine, LoadError, Simulator, Streams, Surroundings};
use tram_support::{Diagnostic, Files, is_same_file, read_bytes};

use crate::Subject;
use crate::sources::{is_stream, read_once};

/// The heading of these options in a command's help.
pub const SURROUNDINGS: &str = "Surroundings";

/// The models on ranges of addresses.
#[derive(Clone, clap::Args)]
pub struct DeviceArgs {
    /// Put a model of a device on [SPACE:]ADDRESS,SIZE; may be repeated
    ///
    /// KIND is file, script, input, output or plugin. The options are wait=N, readonly, save=FILE, log=FILE and arg=TEXT
    #[arg(long = "device", value_name = "RANGE=KIND:FILE[,OPTION…]", help_heading = SURROUNDINGS)]
    pub specs: Vec<DeviceSpec>,
}

/// What a program gets from its host.
#[derive(Clone, clap::Args)]
pub struct SurroundingArgs {
    /// Let the program use the files under this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    dir: Vec<PathBuf>,
    /// Give the program this file as its standard input
    #[arg(long, value_name = "FILE")]
    pub(crate) stdin: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) devices: DeviceArgs,
    /// The arguments of `main`, after `--`
    #[arg(last = true, index = 2, value_name = "ARG")]
    pub(crate) arguments: Vec<OsString>,
    #[arg(skip)]
    is_rehearsal: bool,
}

/// What is put into memory before a run.
#[derive(Clone, Default, clap::Args)]
pub struct LoadArgs {
    /// Copy a file to SYMBOL[+OFFSET][,SIZE] or [SPACE:]ADDRESS[,SIZE] before the run; may be repeated
    #[arg(long, value_name = "AREA=FILE", value_parser = area_and_file)]
    load: Vec<(String, PathBuf)>,
}

impl SurroundingArgs {
    /// A simulator at its first cycle, in these surroundings. With [`Streams::Aside`], neither streams, devices nor the
    /// program write the user's files. Without `errors`, standard error goes with standard output.
    pub fn simulator(
        &self,
        subject: &Subject,
        engine: Engine,
        streams: Streams,
        errors: Option<Box<dyn Write + Send>>,
    ) -> Result<Simulator, Diagnostic> {
        let (mut unshared, mut surroundings) = (Files::new(), self.clone());
        let (simulator, files) = match streams {
            Streams::Among(files) => (subject.simulator(engine, files), files),
            Streams::Aside(folder) => {
                if let Some(pipe) = self.stdin.as_ref().filter(|file| is_stream(file)) {
                    return Err(read_once(pipe));
                }
                surroundings.divert(folder);
                (subject.simulator_with(engine, Streams::Aside(folder)), &mut unshared)
            }
        };
        let mut simulator = simulator.map_err(|error| match error {
            LoadError::Host(problem) => problem,
            other => Diagnostic::error("load", other.to_string()),
        })?;
        surroundings.apply(&mut simulator, files, None, errors)?;
        Ok(simulator)
    }

    /// Leaves the user's files alone. The devices write to files in this folder, and the program to copies.
    fn divert(&mut self, folder: &Path) {
        self.is_rehearsal = true;
        for (index, spec) in self.devices.specs.iter_mut().enumerate() {
            (spec.save, spec.log) = (None, None);
            if spec.kind == DeviceKind::Output {
                spec.path = folder.join(format!("device-{index}.out"));
            }
        }
    }

    /// `input` is the standard input unless a file is named for that. Without `errors`, standard error goes with
    /// standard output.
    pub fn apply(
        &self,
        simulator: &mut Simulator,
        files: &mut Files,
        input: Option<Box<dyn Read + Send>>,
        errors: Option<Box<dyn Write + Send>>,
    ) -> Result<(), Diagnostic> {
        files.read(&self.stdin)?;
        let input: Option<Box<dyn Read + Send>> = match &self.stdin {
            Some(path) => Some(Box::new(File::open(path).map_err(|error| Diagnostic::io("read", path, &error))?)),
            None => input,
        };
        simulator.surround(Surroundings {
            arguments: self.arguments.iter().map(|argument| argument.as_bytes().to_vec()).collect(),
            input,
            errors,
            folders: self.dir.clone(),
            is_rehearsal: self.is_rehearsal,
            ..Surroundings::default()
        })?;
        simulator.attach(&self.devices.specs, files)
    }

    /// The named files that a run reads and does not change.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        let is_read_only = |spec: &&DeviceSpec| {
            spec.kind != DeviceKind::Output && !spec.save.as_ref().is_some_and(|save| is_same_file(save, &spec.path))
        };
        self.stdin.iter().chain(self.devices.specs.iter().filter(is_read_only).map(|spec| &spec.path))
    }
}

impl LoadArgs {
    /// The files.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.load.iter().map(|(_, file)| file)
    }

    /// The variables that are filled, which a compiler must keep.
    pub fn symbols(&self) -> impl Iterator<Item = String> {
        self.load.iter().filter_map(|(area, _)| Area::symbol_in(area).map(String::from))
    }

    /// Returns the areas that were filled.
    pub fn apply(&self, simulator: &mut Simulator) -> Result<Vec<Area>, Diagnostic> {
        let mut filled = Vec::new();
        for (text, file) in &self.load {
            let (area, bytes) = (simulator.find_area(text)?, read_bytes(file)?);
            simulator.load(area, &bytes).map_err(|mut error| {
                error.message = format!("cannot load {} into `{text}`: {}", file.display(), error.message);
                error
            })?;
            let unit_bytes = simulator.machine().spaces[area.space].width.div_ceil(8);
            filled.push(Area { size: bytes.len() as u64 / u64::from(unit_bytes), ..area });
        }
        Ok(filled)
    }
}

/// Reads `AREA=FILE`.
pub fn area_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (area, file) = text.split_once('=').ok_or("expected an area, `=` and a file, as in buffer=data.bin")?;
    Ok((area.into(), file.into()))
}

/// A warning of what the program would miss on hardware.
pub fn dependences(program: &Program) -> Option<Diagnostic> {
    let all: Vec<_> = Dependence::of(program).into_iter().map(Dependence::describe).collect();
    let message = format!("the program depends on the simulator's surroundings. On hardware {}", all.join("; "));
    let warning = Diagnostic::warning("needs-surroundings", message)
        .with_remedy("give it its data through variables, streams or devices, unless it copes without");
    (!all.is_empty()).then_some(warning)
}

/// Why a file did not open, which the program cannot tell.
pub fn refusal(simulator: &Simulator) -> Option<String> {
    let path = simulator.refused_path()?;
    Some(format!("the program could not use {path:?}, which lies under no folder given by --dir"))
}
