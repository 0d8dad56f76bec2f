//! The passes over the IR, in the order in which they run. None renumbers blocks: one that is removed is left empty.

pub(crate) mod cost;
mod dead;
mod duplicate;
mod emit;
mod fold;
mod hardware_loop;
mod hoist;
mod if_convert;
mod kernel;
mod offsets;
mod overlap;
mod points_to;
mod reassociate;
mod selects;
mod simple_loop;
#[cfg(test)]
mod tests;
mod tidy;

use tram_support::Diagnostic;

pub(crate) use hardware_loop::iterations;

use crate::frontend::Tuning;
use crate::generate::{Memory, Trial};
use crate::interface::{Hooks, Stage};
use crate::ir::{self, Function, Module};
use crate::target::{Meaning, Target};
use crate::{OptLevel, Options, Report, fuse, internal_error};

/// The name of each pass that can be skipped or dumped, and what it does, in the order in which they run.
pub const PASSES: &[(&str, &str)] = &[
    ("inline", "lets LLVM inline calls at a cost in size"),
    ("unroll", "lets LLVM unroll loops"),
    ("llvm-aliases", "keeps what LLVM knows of the variable and the type of each access"),
    ("simplify", "folds constants and conditions, merges blocks and removes dead code"),
    ("fuse", "finds the machine's compound operations in any equivalent code, and keeps those that pay"),
    ("points-to", "finds the variables that each address can point into"),
    ("if-convert", "replaces short branches by guards"),
    ("duplicate-tails", "copies a small block into those that jump to it"),
    ("reassociate", "reorders sums and bitwise chains so that late operands come last"),
    ("pipeline", "overlaps the turns of a loop, where a trial schedule shows a gain"),
    ("hardware-loops", "lets the control unit repeat a counted loop"),
    ("short-offsets", "rewrites sums so that their constants fit short immediates"),
    ("hoist-constants", "offers a loop's costly constants a register"),
    ("superblocks", "schedules across the side exits of likely paths"),
    ("call-registers", "keeps values across a call in registers that the callee leaves alone"),
    ("share-operands", "leaves an operand in its port for the next operation, and swaps operands to that end"),
    ("search", "tries many schedules for hot code"),
    ("fill-slots", "copies the first instructions of a jump's target into its delay slots"),
];

/// Runs passes as the options say, and keeps the dumps.
pub(crate) struct Pipeline<'a> {
    pub target: &'a Target<'a>,
    pub options: &'a Options,
    pub dumps: Vec<(String, String)>,
    pub report: Report,
    pub hooks: Hooks,
}

impl<'a> Pipeline<'a> {
    pub fn new(target: &'a Target<'a>, options: &'a Options) -> Result<Self, Diagnostic> {
        let names = || PASSES.iter().map(|&(name, _)| name);
        let mut named = options.skipped_passes.iter().chain(&options.dumped_passes);
        match named.find(|&name| names().all(|known| known != name)) {
            Some(name) => Err(Diagnostic::error("pass-unknown", format!("there is no pass named `{name}`"))
                .with_remedy(format!("the passes are {}", names().collect::<Vec<_>>().join(", ")))),
            None => Ok(Self { target, options, dumps: Vec::new(), report: Report::default(), hooks: Hooks::default() }),
        }
    }

    /// Takes out of LLVM's thresholds what is to be skipped.
    pub fn restrict(&self, mut tuning: Tuning) -> Tuning {
        if !self.runs("unroll") {
            (tuning.full_unroll, tuning.partial_unroll) = (0, 0);
        }
        Tuning { inline: if self.runs("inline") { tuning.inline } else { 0 }, ..tuning }
    }

    pub fn prepare(&mut self, module: &mut Module) -> Result<(), Diagnostic> {
        ["inline", "unroll"].into_iter().try_for_each(|pass| self.conclude(pass, module))?;
        if !self.runs("llvm-aliases") {
            let insts =
                module.functions_mut().flat_map(|function| &mut function.blocks).flat_map(|block| &mut block.insts);
            insts
                .flat_map(|inst| &mut inst.access)
                .for_each(|access| (access.object, access.class) = Default::default());
        }
        self.conclude("llvm-aliases", module)?;
        self.run("simplify", module, simplify)
    }

    /// Everything between `prepare` and register allocation. Data gets its addresses on the way.
    pub fn optimise(&mut self, module: &mut Module) -> Result<Memory, Diagnostic> {
        let account = if self.runs("fuse") { fuse::run(module, self.target, &self.hooks) } else { Default::default() };
        self.run("fuse", module, simplify)?;
        self.report.sections.extend(account.report(self.target, module));
        if self.runs("points-to") {
            points_to::run(module, self.target);
        }
        self.conclude("points-to", module)?;
        let mut memory = Memory::lay_out(module, self.target)?;
        self.run("if-convert", module, if_convert::run)?;
        module.functions_mut().for_each(|function| selects::lower(function, self.target));
        let may_grow = matches!(self.options.sources.level, OptLevel::O2 | OptLevel::O3);
        if may_grow {
            self.run("duplicate-tails", module, duplicate::run)?;
        }
        self.run("reassociate", module, reassociate::run)?;
        if may_grow && self.runs("pipeline") {
            overlap::run(module, self.target, &memory);
        }
        self.conclude("pipeline", module)?;
        if self.runs("hardware-loops") && self.target.find(Meaning::HardwareLoop).is_some() {
            let unchanged = module.clone();
            let trial = Trial::new(self.target, &unchanged, &memory);
            let convert = |function: &mut Function| hardware_loop::run(function, self.target, &trial, &self.hooks);
            self.hooks.visit_all(module, Stage::HardwareLoops, convert);
        }
        self.conclude("hardware-loops", module)?;
        self.run("short-offsets", module, offsets::run)?;
        self.run("hoist-constants", module, hoist::run)?;
        memory.place_stranded_locals(module);
        Ok(memory)
    }

    pub fn runs(&self, name: &str) -> bool {
        self.options.skipped_passes.iter().all(|skipped| skipped != name)
    }

    pub fn dump(&mut self, name: &str, text: impl FnOnce() -> String) {
        if self.options.dumped_passes.iter().any(|dumped| dumped == name) {
            self.dumps.push((name.to_owned(), text()));
        }
    }

    fn run(
        &mut self,
        name: &str,
        module: &mut Module,
        mut pass: impl FnMut(&mut Function, &Target),
    ) -> Result<(), Diagnostic> {
        let target = self.target;
        if self.runs(name) {
            module.functions_mut().for_each(|function| pass(function, target));
        }
        self.conclude(name, module)
    }

    fn conclude(&mut self, name: &str, module: &Module) -> Result<(), Diagnostic> {
        let target = self.target;
        self.dump(name, || ir::print(module, target.opset));
        ir::verify(module, target.opset).map_err(|cause| internal_error(format!("after the pass {name}, {cause}")))
    }
}

/// Each round can expose more for the next, but few programs gain after these.
const SIMPLIFY_ROUNDS: usize = 6;

fn simplify(function: &mut Function, target: &Target) {
    for _ in 0..SIMPLIFY_ROUNDS {
        fold::run(function, target);
        dead::remove(function, target);
        if !tidy::run(function) {
            break;
        }
    }
}
