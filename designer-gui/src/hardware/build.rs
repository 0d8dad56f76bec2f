//! What is built besides the machine, and the work of building it. All of this runs on another thread.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tram_adf::{Machine, MemorySize};
use tram_hdl_gen::{
    Additions, Board, CosimError, CosimOptions, Device, Estimate, Fit, FitOptions, HostBus, Language, Processor, Scope,
    cosimulate, design_folder, fitting_memories,
};
use tram_osal::Opset;
use tram_program::Program;
use tram_run::Subject;
use tram_sim::{Area, Engine, Streams};
use tram_support::{Diagnostic, Diagnostics, Files, OutputFolder, Scratch, Source};
use tram_tgen::Backend;

use crate::document::{Design, Stamp};
use crate::job::Progress;
use crate::run::Outcome;
use crate::widgets::{Tone, capitalised, grouped};

/// The cycles of a co-simulation between two reports.
const CYCLES_PER_REPORT: u64 = 2_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Target {
    Device(Device),
    Board(Box<Board>),
}

impl Target {
    pub fn device(&self) -> Device {
        match self {
            Self::Device(device) => *device,
            Self::Board(board) => board.device,
        }
    }

    pub fn board(&self) -> Option<&Board> {
        if let Self::Board(board) = self { Some(board) } else { None }
    }
}

/// The options of `tram fit`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Options {
    pub target: Target,
    pub seed: u32,
    pub bus: HostBus,
    /// Ranges as `--master` takes them, with blanks between.
    pub masters: String,
    pub restores: bool,
    pub dictionary: Option<u32>,
    /// The user's VHDL and Verilog for plugin operations. With their hashes, an edit outdates what was made of them.
    pub user_units: Vec<(PathBuf, Stamp)>,
}

impl Options {
    pub fn user_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.user_units.iter().map(|(path, _)| path)
    }
}

impl Default for Options {
    fn default() -> Self {
        let FitOptions { device, seed } = FitOptions::default();
        let (bus, masters, user_units) = Default::default();
        Self { target: Target::Device(device), seed, bus, masters, restores: true, dictionary: None, user_units }
    }
}

/// How much of the processor is written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Extent {
    #[default]
    Core,
    System,
    Board,
    Unit(String),
}

/// A design, with all that is needed to make its hardware.
pub(super) struct Build {
    pub design: Design,
    pub opset: Opset,
    pub options: Options,
    /// The program's run on this very design.
    pub run: Option<Arc<Outcome>>,
}

/// What is known of the hardware without any tool.
#[derive(Default)]
pub(super) struct Plan {
    pub estimate: Option<Estimate>,
    /// Why it cannot be placed.
    pub obstacle: Option<String>,
    /// If the memories are the obstacle, the sizes with which they would be none.
    pub smaller: Option<Vec<MemorySize>>,
    /// Operations that are left out, why the program would not run, and paths that the machine's timing makes long.
    pub notes: Vec<String>,
}

/// What the tools have measured.
pub(super) struct Measured {
    pub fit: Fit,
    pub estimate: Estimate,
    /// What became of the bitstream, for a board.
    pub verdict: Option<(Tone, String)>,
}

/// What generating has done to a folder, in sentences.
pub(crate) struct Written {
    pub news: String,
    /// Of the files of an earlier run that are gone.
    pub removal: Option<String>,
}

impl Build {
    /// As it was compiled. The run's own has the instructions that it has written since.
    fn program(&self) -> Option<&Program> {
        Some(&self.run.as_ref()?.compiled.as_ref()?.program)
    }

    fn with_additions<T>(&self, work: impl FnOnce(Additions) -> Result<T, Diagnostics>) -> Result<T, Diagnostics> {
        let Options { bus, restores, dictionary, .. } = self.options;
        let ranges = self.options.masters.split_whitespace().map(|text| Area::range(&self.design.machine, text));
        let masters = &ranges.collect::<Result<Vec<_>, _>>()?;
        let user_units = &self.options.user_files().map(Source::read).collect::<Result<Vec<_>, _>>()?;
        work(Additions { user_units, dictionary, bus, masters, host_restores: !restores })
    }

    fn with_processor<T>(&self, work: impl FnOnce(&Processor) -> Result<T, Diagnostics>) -> Result<T, Diagnostics> {
        self.with_additions(|additions| work(&Processor::new(&self.design.machine, &self.opset, additions)?))
    }

    fn folder(&self, path: &Path) -> Result<OutputFolder, Diagnostic> {
        let mut inputs = Files::new();
        inputs.read(self.options.user_files())?;
        Ok(design_folder(path)?.sparing(&inputs))
    }

    /// What the run has had around it, and the hardware has not.
    fn omissions(&self) -> Diagnostics {
        let loads = self.run.as_ref().filter(|run| run.launch.has_loads());
        let loads = loads.map(|_| Diagnostic::warning("hdl-load", "the hardware starts without the data of --load"));
        self.program().and_then(tram_run::dependences).into_iter().chain(loads).collect()
    }

    pub fn plan(&self) -> Plan {
        let (machine, device) = (&*self.design.machine, self.options.target.device());
        let planned = self.with_additions(|additions| {
            let processor = Processor::new(machine, &self.opset, additions)?;
            let outside = self.program().map(|program| processor.outside_data(program)).unwrap_or_default();
            let misfit = self.program().and_then(|program| processor.code(program).err());
            let warnings = processor.warnings(None).into_iter().chain(outside).chain(misfit).chain(self.omissions());
            let warnings = warnings.map(|warning| warning.message);
            let notes = warnings.chain(processor.long_paths()).map(|note| capitalised(&note) + ".").collect();
            let mut plan = Plan { estimate: Some(processor.estimate()), notes, ..Plan::default() };
            match processor.check_fit(device) {
                // Its remedy is in the words of the command line.
                Err(problem) if problem.code == "hdl-fit" => {
                    plan.obstacle = Some(capitalised(&problem.message) + ".");
                    plan.smaller = fitting_memories(machine, &self.opset, additions, device, self.program());
                }
                outcome => plan.obstacle = outcome.err().map(|problem| sentences(&problem)),
            }
            Ok(plan)
        });
        planned.unwrap_or_else(|problems| Plan { obstacle: problems.first().map(sentences), ..Plan::default() })
    }

    /// Places and routes. With a folder, the tools' files and a board's bitstream stay there.
    pub fn fit(&self, kept_in: Option<&Path>, progress: &Progress) -> Result<Measured, Diagnostics> {
        let (scratch, seed) = (Scratch::new()?, self.options.seed);
        let mut folder = self.folder(kept_in.unwrap_or(scratch.path()))?;
        let starting = |step: &str| _ = progress.report(step);
        self.with_processor(|processor| {
            let (fit, verdict) = match &self.options.target {
                &Target::Device(device) => (processor.fit(FitOptions { device, seed }, &mut folder, starting)?.0, None),
                Target::Board(board) => {
                    let fitted = processor.fit_board(board, self.program(), seed, &mut folder, starting)?;
                    let with = if self.run.is_some() { ", with the program in it" } else { "" };
                    let verdict = match (fitted.bitstream, kept_in) {
                        (Ok(path), Some(_)) => (Tone::Good, format!("Wrote the bitstream {}{with}.", path.display())),
                        (Ok(_), None) => {
                            (Tone::Good, format!("It keeps up with the {} MHz of {board}.", board.megahertz))
                        }
                        (Err(problem), _) => (Tone::Bad, sentences(&problem)),
                    };
                    let removal = folder.removal().map_or(String::new(), |removal| format!(" {removal}."));
                    (fitted.fit, Some((verdict.0, verdict.1 + &removal)))
                }
            };
            Ok(Measured { fit, estimate: processor.estimate(), verdict })
        })
    }

    pub fn write(&self, extent: &Extent, language: Language, path: &Path) -> Result<Written, Diagnostics> {
        let (machine, program) = (&self.design.machine, self.program());
        let gone = |what: &str| Diagnostic::error("hdl-machine", format!("there is no {what}"));
        let (scope, unit) = match extent {
            Extent::Core => (Scope::Core(program), None),
            Extent::System => (Scope::System(program), None),
            Extent::Board => (Scope::Board(self.options.target.board().ok_or_else(|| gone("board"))?, program), None),
            Extent::Unit(name) => {
                let unit = machine.find_unit(name).ok_or_else(|| gone(&format!("unit {name}")))?;
                (Scope::Unit(unit), Some(unit))
            }
        };
        let with = match extent {
            Extent::Unit(name) => &format!(" of unit {name}, with a testbench,"),
            _ if program.is_none() => "",
            Extent::Board => ", with the program in its memories,",
            _ => ", with a testbench of the program,",
        };
        let omissions = if unit.is_some() { Diagnostics::new() } else { self.omissions() };
        self.with_processor(|processor| {
            let mut folder = self.folder(path)?;
            let stale = processor.design(scope, language)?.write_to(&mut folder)?;
            let caveats = caveats(&processor.warnings(unit)) + &caveats(&omissions) + &caveats(&stale);
            let news = format!("Wrote {}{with} to {}{caveats}", language.name(), path.display());
            Ok(Written { news, removal: folder.removal() })
        })
    }

    pub fn write_plugin(&self, path: &Path) -> Result<Written, Diagnostics> {
        let backend = tram_compiler::backend_for(&self.design.machine, &self.opset)?;
        let mut folder = Backend::folder(path)?;
        let stale = backend.write(&mut folder, true)?;
        let news = format!("Wrote the LLVM plugin and its sources to {}{}", path.display(), caveats(&stale));
        Ok(Written { news, removal: folder.removal() })
    }

    /// Runs the program on the core and in the simulator, until it ends or the job is cancelled.
    pub fn cosimulate(
        &self,
        run: &Outcome,
        language: Language,
        progress: &Progress,
    ) -> Result<(Tone, String), Diagnostics> {
        let (scratch, streams, name) = (Scratch::new()?, Scratch::new()?, language.name());
        let (machine, program): (&Machine, _) = (&self.design.machine, self.program().unwrap_or(&run.program));
        let subject = Subject::Machine(Box::new((machine.clone(), self.opset.clone(), program.clone())));
        let launch = run.launch.clone().without_loads();
        let mut simulator = launch.simulator(&subject, Engine::Interpreter, Streams::Aside(streams.path()), None)?;
        let mut folder = design_folder(scratch.path())?;
        _ = progress.report(format!("Compiling the {name}"));
        // The core reaches a device as it would through a master port.
        let masters = &Vec::from_iter(simulator.device_areas());
        self.with_additions(|additions| {
            let processor = Processor::new(machine, &self.opset, Additions { masters, ..additions })?;
            Ok(processor.design(Scope::Core(Some(program)), language)?.write_to(&mut folder)?)
        })?;
        let goes_on = |cycles| {
            cycles % CYCLES_PER_REPORT != 0 || progress.report(format!("{} cycles agree", grouped(cycles))).is_ok()
        };
        let outcome = cosimulate(&mut simulator, &mut folder, CosimOptions::default(), drop, goes_on);
        let (cycles, share) = (grouped(simulator.cycles()), if simulator.is_finished() { "all" } else { "the first" });
        match outcome {
            Ok(_) => Ok((Tone::Good, format!("The {name} agrees with the simulator in {share} {cycles} cycles."))),
            Err(CosimError::Tool(problem)) => Err(problem.into()),
            Err(CosimError::Fault(fault)) => Ok((
                Tone::Doubtful,
                format!("They agree for {cycles} cycles, until the program fails: {}.", fault.cause),
            )),
            Err(difference) => Ok((Tone::Bad, capitalised(&difference.to_string()) + ".")),
        }
    }
}

fn sentences(problem: &Diagnostic) -> String {
    let texts = [&problem.message].into_iter().chain(&problem.remedy);
    Vec::from_iter(texts.map(|text| capitalised(text) + ".")).join(" ")
}

fn caveats(warnings: &Diagnostics) -> String {
    warnings.iter().map(|warning| format!("; {}", warning.message)).collect()
}
