//! Compiles C to scheduled moves.
//!
//! Stock LLVM, with a plugin made for the machine's operations, optimises the whole program and selects operations.
//! Passes in Rust then shape it for the machine, and the scheduler turns it into moves while it allocates registers.
//!
//! ```no_run
//! use tram_compiler::{Options, Sources, compile};
//!
//! let machine = tram_adf::shipped("quad").unwrap();
//! let mut sources = Sources::default();
//! sources.files.push("hello.c".into());
//! let compiled = compile(&machine, &tram_osal::Opset::shipped(), &Options::new(sources))?;
//! println!("{}", compiled.program.to_assembly(&machine));
//! # Ok::<(), tram_support::Diagnostics>(())
//! ```

#![warn(missing_docs)]

mod frontend;
mod profile;
mod shapes;
mod stencils;
mod tuning;
mod unrolling;
mod vector_report;
mod verdict;

use std::collections::HashMap;
use std::path::PathBuf;

use tram_adf::Machine;
pub use tram_backend::{Dumps, Effort, Limit, LoopReport, Map, Pass, Placement, Report, Resource, Settings};
use tram_interface::Hooks;
pub use tram_interface::TargetInterface;
use tram_ir::{BlockId, Module, SymbolId};
use tram_osal::{OpId, Opset};
use tram_program::Program;
pub use tram_select::{Ineligible, can_choose};
use tram_support::{Activity, Diagnostics};
pub use tram_target::Finding;
use tram_target::Target;

pub use frontend::{
    Driver, Executable, Language, Linking, OptLevel, Platform, Product, Sources, Stage, check_table, find_library,
    find_libstdcxx, find_newlib, level_of_objects,
};
use frontend::{Translated, Tuning};
pub use profile::{Probes, Profile, Profiling};
pub use vector_report::{LoopVectors, Obstacle, VectorReport};

/// What to compile, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The program.
    pub sources: Sources,
    /// Which passes run, and how hard they try.
    pub settings: Settings,
    /// A plugin that overrides some of the decisions.
    pub interface: Option<TargetInterface>,
    /// The cost up to which LLVM inlines a call at `-O2` and `-O3`, in place of the one that suits the machine.
    pub inline_threshold: Option<u32>,
    /// Likewise the size up to which it unrolls a loop completely.
    pub unroll_threshold: Option<u32>,
}

/// A program that the legality checker has passed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The moves and the data.
    pub program: Program,
    /// About the sources and the machine.
    pub warnings: Diagnostics,
    /// What limits the hot loops, and which operations were chosen.
    pub report: Report,
    /// Which loops have vectors, and why the others have none.
    pub vectors: VectorReport,
    /// The result of each pass that was asked for.
    pub dumps: Dumps,
    /// The program's own sources and headers.
    pub inputs: Vec<PathBuf>,
    /// For a program that was compiled to make a profile.
    pub probes: Probes,
    block_addresses: HashMap<(SymbolId, BlockId), Vec<(u32, u32)>>,
}

impl Options {
    /// The defaults for these sources.
    pub fn new(sources: Sources) -> Self {
        Self { sources, ..Self::default() }
    }

    fn with_thresholds(&self, usual: Tuning) -> Tuning {
        let inline = self.inline_threshold.unwrap_or(usual.inline);
        Tuning { inline, full_unroll: self.unroll_threshold.unwrap_or(usual.full_unroll), ..usual }
    }
}

impl Compiled {
    /// What `--report` prints.
    pub fn account(&self) -> String {
        tram_support::demangle(&format!("{}{}", self.report, self.vectors)).into_owned()
    }

    /// How often each block of [`translate_for`] ran, given how often each instruction did.
    pub fn block_counts(&self, executions: &[u64]) -> HashMap<(SymbolId, BlockId), u64> {
        let count =
            |&(address, times): &(u32, u32)| executions.get(address as usize).map_or(0, |it| it * u64::from(times));
        self.block_addresses.iter().map(|(&block, addresses)| (block, addresses.iter().map(count).sum())).collect()
    }
}

/// Compiles a whole program for a valid machine. The current [`Activity`] tells the stage, and can cancel it.
pub fn compile(machine: &Machine, opset: &Opset, options: &Options) -> Result<Compiled, Diagnostics> {
    let readable = |mut problem: tram_support::Diagnostic| {
        problem.message = tram_support::demangle(&problem.message).into_owned();
        problem
    };
    match watched(|| compile_to_fit(machine, opset, options)) {
        Ok(compiled) => Ok(Compiled { warnings: compiled.warnings.into_iter().map(readable).collect(), ..compiled }),
        Err(problems) => Err(problems.into_iter().map(readable).collect()),
    }
}

/// Cancelling makes tools and trial schedules fail, so whatever comes of it then is no result.
fn watched<T>(compile: impl FnOnce() -> Result<T, Diagnostics>) -> Result<T, Diagnostics> {
    let activity = Activity::current();
    activity.enter("Compiling");
    let outcome = compile();
    activity.check()?;
    outcome
}

fn compile_to_fit(machine: &Machine, opset: &Opset, options: &Options) -> Result<Compiled, Diagnostics> {
    let compact = Settings { may_grow: false, ..options.settings.clone() };
    let may_grow = matches!(options.sources.level, OptLevel::O2 | OptLevel::O3);
    let settings = if may_grow { &options.settings } else { &compact };
    match attempt(Target::new(machine, opset)?, options, settings, tuning::for_target)? {
        Err(tram_backend::Error::TooLarge { needed, capacity }) if may_grow => {
            log::info!("{needed} instructions do not fit {capacity}: compiling again, compactly");
            Ok(attempt(Target::new(machine, opset)?, options, &compact, |_| tuning::compact())??)
        }
        outcome => Ok(outcome?),
    }
}

/// Compiles a whole program for an instruction table. Of the options, only the sources and the thresholds apply.
pub fn compile_for_table(isa: &tram_isa::Isa, options: &Options) -> Result<Executable, Diagnostics> {
    watched(|| frontend::compile_for_table(isa, &options.sources, &options.with_thresholds(tuning::for_table())))
}

/// Compiles once. A failure of the back end is kept apart, since other settings may get round it.
fn attempt(
    target: Target,
    options: &Options,
    settings: &Settings,
    tuning: impl FnOnce(&Target) -> Tuning,
) -> Result<Result<Compiled, tram_backend::Error>, Diagnostics> {
    let hooks = Hooks::start(options.interface.as_ref(), &target)?;
    let mut tuning = options.with_thresholds(tuning(&target));
    if hooks.unrolls() {
        let (rolled, _) = translate(&target, &options.sources, &settings.without(&[Pass::Unroll]), &tuning)?;
        tuning.opt_options.extend(unrolling::unrolling_options(rolled.module, &target, &hooks));
    }
    let (Translated { module, mut warnings, inputs, probed, vectors }, mut dumps) =
        translate(&target, &options.sources, settings, &tuning)?;
    warnings.extend(frontend::unplaced(&settings.placement, &module));
    Activity::current().enter("Scheduling");
    let tram_backend::Output { mut program, mut report, dumps: later_dumps, block_addresses } =
        match tram_backend::compile(module, target, settings, hooks.clone()) {
            Ok(output) => output,
            Err(error) => return Ok(Err(error)),
        };
    dumps.extend(later_dumps);
    report.interface = hooks.end(&mut warnings)?;
    let probes = Probes::take_from(&mut program, probed);
    Ok(Ok(Compiled { program, warnings, report, vectors, dumps, inputs, probes, block_addresses }))
}

/// The program as the back end receives it, simplified.
pub fn translate_for(machine: &Machine, opset: &Opset, options: &Options) -> Result<Module, Diagnostics> {
    let target = Target::new(machine, opset)?;
    watched(|| Ok(translate(&target, &options.sources, &options.settings, &tuning::for_target(&target))?.0.module))
}

/// The operations that may stand for plain C on a machine. They and its byte order decide its LLVM plugin.
pub fn selectable_operations(machine: &Machine, opset: &Opset) -> Result<Vec<OpId>, Diagnostics> {
    Ok(Target::new(machine, opset)?.selectable().collect())
}

/// The LLVM plugin with which C is compiled for a machine.
pub fn backend_for(machine: &Machine, opset: &Opset) -> Result<tram_tgen::Backend, Diagnostics> {
    Ok(frontend::backend(&Target::new(machine, opset)?))
}

/// Says whether C can be compiled for a valid machine: it can if no finding is an error. This needs no LLVM.
pub fn check_machine(machine: &Machine, opset: &Opset) -> Vec<Finding> {
    verdict::findings(machine, opset)
}

/// Runs the front end and the first passes. Where LLVM may have hidden code from the machine's operations, that code
/// is tried in its own shape too.
fn translate(
    target: &Target,
    sources: &Sources,
    settings: &Settings,
    tuning: &Tuning,
) -> Result<(Translated, Dumps), Diagnostics> {
    let (usual, needs) = (translate_once(target, sources, settings, tuning)?, tram_select::Needs::of(target));
    if !settings.runs(Pass::Fuse) || !(needs.whole_steps || shapes::has_rival_table(&usual.0.module, &needs)) {
        return Ok(usual);
    }
    // A builtin may want a constant that only the optimiser would have found.
    let kept = translate_once(target, sources, settings, &shapes::kept(tuning, &needs)).ok();
    Ok(kept.filter(|kept| shapes::keeping_wins(&kept.0.module, &usual.0.module, target)).unwrap_or(usual))
}

fn translate_once(
    target: &Target,
    sources: &Sources,
    settings: &Settings,
    tuning: &Tuning,
) -> Result<(Translated, Dumps), Diagnostics> {
    let tuning = &tuning::restricted(tuning, settings);
    let mut translated = frontend::translate(frontend::Request { sources, tuning, target })?;
    target.warnings.iter().for_each(|warning| translated.warnings.push(warning.clone()));
    let dumps = tram_backend::prepare(&mut translated.module, target, settings)?;
    Ok((translated, dumps))
}
