//! What a search starts from.

use std::fs::File;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tram_adf::Machine;
use tram_compiler::{Options, Sources};
use tram_osal::Opset;
use tram_sim::Surroundings;
use tram_support::{Diagnostic, Diagnostics, Files};

/// A machine, and the programs that it should run faster.
#[derive(Clone)]
#[non_exhaustive]
pub struct Task {
    /// The machine to start from. What the programs print and return on it counts as right.
    pub machine: Machine,
    /// The operations that it may use.
    pub opset: Opset,
    /// Their cycles are added up.
    pub programs: Vec<Sources>,
    /// What each of them is given.
    pub stimulus: Stimulus,
    /// The files that the machine and the operations came from, which a search does not replace or remove.
    pub inputs: Files,
}

/// The arguments and the standard input of a program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stimulus {
    /// What `main` gets after the program's name.
    pub arguments: Vec<String>,
    /// The file that each run reads from its start.
    pub input: Option<PathBuf>,
}

impl Stimulus {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Without clocks, since what a program prints is compared between machines.
    pub(crate) fn surroundings(&self) -> Result<Surroundings, Diagnostic> {
        let arguments = self.arguments.iter().map(|argument| argument.as_bytes().to_vec()).collect();
        let mut surroundings = Surroundings { arguments, hides_clocks: true, ..Surroundings::default() };
        if let Some(path) = &self.input {
            let file = File::open(path).map_err(|error| Diagnostic::io("read", path, &error))?;
            surroundings.input = Some(Box::new(file));
        }
        Ok(surroundings)
    }
}

impl Task {
    /// A task of these programs.
    pub fn new(machine: Machine, opset: Opset, programs: Vec<Sources>) -> Self {
        Self { machine, opset, programs, stimulus: Stimulus::default(), inputs: Files::new() }
    }

    /// Sorts `sources.files` into programs. The C files of a folder are one program. The other files are one too,
    /// unless they do not link and each is a program by itself.
    pub fn from_files(machine: Machine, opset: Opset, sources: &Sources) -> Result<Self, Diagnostics> {
        let program = |files: Vec<PathBuf>| Sources { files, ..sources.clone() };
        let (folders, files): (Vec<_>, Vec<_>) = sources.files.iter().cloned().partition(|path| path.is_dir());
        let translate =
            |sources: &Sources| tram_compiler::translate_for(&machine, &opset, &Options::new(sources.clone()));
        let has_main = |sources: &Sources| {
            translate(sources)
                .is_ok_and(|module| module.find("main").is_none_or(|main| module.function(main).is_some()))
        };
        let apart: Vec<_> = files.iter().map(|file| program(vec![file.clone()])).collect();
        let together = program(files);
        let are_apart = apart.len() < 2 || translate(&together).is_err() && apart.iter().all(has_main);
        let mut programs = if are_apart { apart } else { vec![together] };
        for folder in folders {
            let list = || folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
            let mut files = list().map_err(|error| Diagnostic::io("read", &folder, &error))?;
            files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
            files.sort();
            if files.is_empty() {
                let error = Diagnostic::error("no-sources", format!("{} holds no C files", folder.display()));
                return Err(error.with_remedy("name the folder of one program, or its files").into());
            }
            programs.push(program(files));
        }
        Ok(Self::new(machine, opset, programs))
    }
}
