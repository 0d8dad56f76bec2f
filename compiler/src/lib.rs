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

#[doc(hidden)]
pub mod frontend;
mod fuse;
mod generate;
mod interface;
#[doc(hidden)]
pub mod ir;
mod passes;
mod record;
mod report;
mod schedule;
mod target;
#[cfg(test)]
mod tests;
mod tuning;

use std::collections::HashMap;
use std::path::PathBuf;

use tram_adf::{Machine, Part};
use tram_osal::{ByteOrder, OpId, Opset};
use tram_program::Program;
use tram_support::{Diagnostic, Diagnostics};

use frontend::Tuning;
pub use frontend::{OptLevel, Sources};
pub use fuse::can_choose;
use interface::Hooks;
pub use interface::TargetInterface;
pub use passes::PASSES;
use passes::Pipeline;
pub use report::Report;
use target::Target;

/// What to compile, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The program.
    pub sources: Sources,
    /// How long to search for schedules.
    pub effort: Effort,
    /// Names from [`PASSES`] to leave out.
    pub skipped_passes: Vec<String>,
    /// Names from [`PASSES`] whose results go in [`Compiled::dumps`].
    pub dumped_passes: Vec<String>,
    /// A plugin that overrides some of the decisions.
    pub interface: Option<TargetInterface>,
}

/// How long to search for schedules. The result never depends on the host's speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// A fifth of the search, for comparing many machines.
    Quick,
    /// The default.
    #[default]
    Normal,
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
    /// The name and the result of each pass that was asked for.
    pub dumps: Vec<(String, String)>,
    /// The program's own sources and headers.
    pub inputs: Vec<PathBuf>,
    block_addresses: HashMap<(ir::SymbolId, ir::BlockId), u32>,
}

/// Something that stops, or hinders, compiling C for a machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// An error if C cannot be compiled.
    pub diagnostic: Diagnostic,
    /// The part to change, where there is one.
    pub part: Option<Part>,
}

impl Options {
    /// The defaults for these sources.
    pub fn new(sources: Sources) -> Self {
        Self { sources, ..Self::default() }
    }
}

impl Compiled {
    /// How often each block of [`translate_for`] ran, given how often each instruction did.
    #[doc(hidden)]
    pub fn block_counts(&self, executions: &[u64]) -> HashMap<(ir::SymbolId, ir::BlockId), u64> {
        let count = |address: u32| executions.get(address as usize).copied().unwrap_or(0);
        self.block_addresses.iter().map(|(&block, &address)| (block, count(address))).collect()
    }
}

/// Compiles a whole program for a valid machine.
pub fn compile(machine: &Machine, opset: &Opset, options: &Options) -> Result<Compiled, Diagnostics> {
    let attempt = |options: &Options, is_compact| {
        let target = Target::new(machine, opset)?;
        let hooks = Hooks::start(options.interface.as_ref(), &target)?;
        let mut tuning = if is_compact { tuning::compact() } else { tuning::for_target(&target) };
        if hooks.unrolls() {
            let rolled = Tuning { full_unroll: 0, partial_unroll: 0, ..tuning.clone() };
            tuning.opt_options.extend(interface::unrolling_options(
                translate(&target, options, &rolled)?.0,
                &target,
                &hooks,
            ));
        }
        let (module, mut warnings, mut dumps, inputs) = translate(&target, options, &tuning)?;
        let mut compiled = compile_module(target, module, options, hooks)?;
        dumps.append(&mut compiled.dumps);
        compiled.warnings.iter().for_each(|warning| warnings.push(warning.clone()));
        Ok::<_, Diagnostics>(Compiled { warnings, dumps, inputs, ..compiled })
    };
    let could_shrink = matches!(options.sources.level, OptLevel::O2 | OptLevel::O3);
    match attempt(options, false) {
        Err(problems) if could_shrink && problems.iter().any(|problem| problem.code == "program-too-large") => {
            let mut options = options.clone();
            options.skipped_passes.extend(["duplicate-tails", "pipeline"].map(String::from));
            attempt(&options, true)
        }
        outcome => outcome,
    }
}

/// The back end, from the simplified IR on.
fn compile_module(
    mut target: Target,
    mut module: ir::Module,
    options: &Options,
    hooks: Hooks,
) -> Result<Compiled, Diagnostics> {
    let dominators: Vec<_> = module.functions().map(|(symbol, function)| (symbol, ir::Cfg::new(function))).collect();
    generate::define_exit(&mut module);
    let stack_pointer = generate::needs_stack(&module).then(|| target.reserve_register());

    let mut pipeline = Pipeline::new(&target, options)?;
    pipeline.hooks = hooks;
    let memory = pipeline.optimise(&mut module)?;
    let output = generate::generate(&module, &memory, stack_pointer, &mut pipeline)?;
    if let Some(problem) = tram_program::check(&output.program, target.machine, target.opset).into_iter().next() {
        return Err(match problem.code {
            "operation-unusable" => Diagnostic::error(problem.code, problem.message).with_remedy(problem.remedy).into(),
            _ => internal_error(format!("the schedule is not legal: {problem}")).into(),
        });
    }
    let mut warnings = Diagnostics::new();
    pipeline.report.sections.extend(pipeline.hooks.end(&mut warnings)?);

    // A block that was merged into another runs whenever that does.
    let mut block_addresses = HashMap::new();
    for (symbol, cfg) in dominators {
        for &block in &cfg.order {
            let inherited = block_addresses.get(&(symbol, cfg.dominator[block]));
            let address = output.block_addresses.get(&(symbol, block)).or(inherited).copied();
            block_addresses.extend(address.map(|address| ((symbol, block), address)));
        }
    }
    let Pipeline { report, dumps, .. } = pipeline;
    Ok(Compiled { program: output.program, warnings, report, dumps, inputs: Vec::new(), block_addresses })
}

/// The program as the back end receives it, simplified.
#[doc(hidden)]
pub fn translate_for(machine: &Machine, opset: &Opset, options: &Options) -> Result<ir::Module, Diagnostics> {
    let target = Target::new(machine, opset)?;
    Ok(translate(&target, options, &tuning::for_target(&target))?.0)
}

/// The operations that may stand for plain C on a machine. They and its byte order decide its LLVM plugin.
pub fn selectable_operations(machine: &Machine, opset: &Opset) -> Result<Vec<OpId>, Diagnostics> {
    Ok(Target::new(machine, opset)?.selectable().collect())
}

/// The LLVM plugin with which C is compiled for a machine.
pub fn backend_for(machine: &Machine, opset: &Opset) -> Result<tram_tgen::Backend, Diagnostics> {
    Ok(tram_tgen::Backend::generate(opset, &selectable_operations(machine, opset)?, byte_order(machine)))
}

/// Says whether C can be compiled for a valid machine: it can if no finding is an error. This needs no LLVM.
pub fn check_machine(machine: &Machine, opset: &Opset) -> Vec<Finding> {
    target::verdict::findings(machine, opset)
}

type Dumps = Vec<(String, String)>;

fn translate(
    target: &Target,
    options: &Options,
    tuning: &Tuning,
) -> Result<(ir::Module, Diagnostics, Dumps, Vec<PathBuf>), Diagnostics> {
    let mut pipeline = Pipeline::new(target, options)?;
    let request = frontend::Request {
        sources: &options.sources,
        tuning: &pipeline.restrict(tuning.clone()),
        target,
        order: byte_order(target.machine),
    };
    let (mut module, mut warnings, inputs) = frontend::translate(request)?;
    target.warnings.iter().for_each(|warning| warnings.push(warning.clone()));
    pipeline.prepare(&mut module)?;
    Ok((module, warnings, pipeline.dumps, inputs))
}

fn byte_order(machine: &Machine) -> ByteOrder {
    if machine.little_endian { ByteOrder::Little } else { ByteOrder::Big }
}

fn internal_error(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("compiler-bug", format!("the compiler has a bug: {cause}"))
        .with_remedy("report it with the machine and the sources; --skip-pass may get round it")
}
