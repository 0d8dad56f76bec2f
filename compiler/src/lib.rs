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
mod tables;
mod tuning;
mod unrolling;
mod verdict;

use std::collections::HashMap;
use std::path::PathBuf;

use tram_adf::Machine;
pub use tram_backend::{Dumps, Effort, Pass, Report, Settings};
use tram_interface::Hooks;
pub use tram_interface::TargetInterface;
use tram_ir::{BlockId, Module, SymbolId};
use tram_osal::{OpId, Opset};
use tram_program::Program;
pub use tram_select::{Ineligible, can_choose};
use tram_support::Diagnostics;
pub use tram_target::Finding;
use tram_target::Target;

use frontend::Tuning;
pub use frontend::{OptLevel, Sources, find_newlib};

/// The passes that buy speed with size.
const GROWING_PASSES: [Pass; 2] = [Pass::DuplicateTails, Pass::Pipeline];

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
    /// The result of each pass that was asked for.
    pub dumps: Dumps,
    /// The program's own sources and headers.
    pub inputs: Vec<PathBuf>,
    block_addresses: HashMap<(SymbolId, BlockId), u32>,
}

impl Options {
    /// The defaults for these sources.
    pub fn new(sources: Sources) -> Self {
        Self { sources, ..Self::default() }
    }
}

impl Compiled {
    /// How often each block of [`translate_for`] ran, given how often each instruction did.
    pub fn block_counts(&self, executions: &[u64]) -> HashMap<(SymbolId, BlockId), u64> {
        let count = |address: u32| executions.get(address as usize).copied().unwrap_or(0);
        self.block_addresses.iter().map(|(&block, &address)| (block, count(address))).collect()
    }
}

/// Compiles a whole program for a valid machine.
pub fn compile(machine: &Machine, opset: &Opset, options: &Options) -> Result<Compiled, Diagnostics> {
    let compact = options.settings.without(&GROWING_PASSES);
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

/// Compiles once. A failure of the back end is kept apart, since other settings may get round it.
fn attempt(
    target: Target,
    options: &Options,
    settings: &Settings,
    tuning: impl FnOnce(&Target) -> Tuning,
) -> Result<Result<Compiled, tram_backend::Error>, Diagnostics> {
    let hooks = Hooks::start(options.interface.as_ref(), &target)?;
    let mut tuning = tuning(&target);
    if hooks.unrolls() {
        let rolled = translate(&target, &options.sources, &settings.without(&[Pass::Unroll]), &tuning)?;
        tuning.opt_options.extend(unrolling::unrolling_options(rolled.module, &target, &hooks));
    }
    let Translated { module, mut warnings, mut dumps, inputs } =
        translate(&target, &options.sources, settings, &tuning)?;
    let tram_backend::Output { program, mut report, dumps: later_dumps, block_addresses } =
        match tram_backend::compile(module, target, settings, hooks.clone()) {
            Ok(output) => output,
            Err(error) => return Ok(Err(error)),
        };
    dumps.extend(later_dumps);
    report.interface = hooks.end(&mut warnings)?;
    Ok(Ok(Compiled { program, warnings, report, dumps, inputs, block_addresses }))
}

/// The program as the back end receives it, simplified.
pub fn translate_for(machine: &Machine, opset: &Opset, options: &Options) -> Result<Module, Diagnostics> {
    let target = Target::new(machine, opset)?;
    Ok(translate(&target, &options.sources, &options.settings, &tuning::for_target(&target))?.module)
}

/// The operations that may stand for plain C on a machine. They and its byte order decide its LLVM plugin.
pub fn selectable_operations(machine: &Machine, opset: &Opset) -> Result<Vec<OpId>, Diagnostics> {
    Ok(Target::new(machine, opset)?.selectable().collect())
}

/// The LLVM plugin with which C is compiled for a machine.
pub fn backend_for(machine: &Machine, opset: &Opset) -> Result<tram_tgen::Backend, Diagnostics> {
    let target = Target::new(machine, opset)?;
    Ok(tram_tgen::Backend::generate(opset, &Vec::from_iter(target.selectable()), target.byte_order()))
}

/// Says whether C can be compiled for a valid machine: it can if no finding is an error. This needs no LLVM.
pub fn check_machine(machine: &Machine, opset: &Opset) -> Vec<Finding> {
    verdict::findings(machine, opset)
}

/// What the front end and the first passes give.
struct Translated {
    module: Module,
    warnings: Diagnostics,
    dumps: Dumps,
    inputs: Vec<PathBuf>,
}

/// Where LLVM has turned a loop into a table, the loop is tried too.
fn translate(
    target: &Target,
    sources: &Sources,
    settings: &Settings,
    tuning: &Tuning,
) -> Result<Translated, Diagnostics> {
    let translated = translate_once(target, sources, settings, tuning)?;
    if !settings.runs(Pass::Fuse) || !tables::may_hide_operations(&translated.module, target) {
        return Ok(translated);
    }
    let with_loops = translate_once(target, sources, settings, &tables::forbidden(tuning))?;
    Ok(if tables::loops_win(&with_loops.module, &translated.module, target) { with_loops } else { translated })
}

fn translate_once(
    target: &Target,
    sources: &Sources,
    settings: &Settings,
    tuning: &Tuning,
) -> Result<Translated, Diagnostics> {
    let tuning = &tuning::restricted(tuning, settings);
    let request = frontend::Request { sources, tuning, target, order: target.byte_order() };
    let (mut module, mut warnings, inputs) = frontend::translate(request)?;
    target.warnings.iter().for_each(|warning| warnings.push(warning.clone()));
    let dumps = tram_backend::prepare(&mut module, target, settings)?;
    Ok(Translated { module, warnings, dumps, inputs })
}
