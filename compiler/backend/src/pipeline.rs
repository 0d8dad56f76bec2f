//! Runs the passes in their order, verifies the IR after each, and keeps the dumps that were asked for.

use std::collections::HashMap;

use tram_interface::{Hooks, Stage};
use tram_ir::{self as ir, BlockId, Cfg, Function, Module, SymbolId};
use tram_program::Program;
use tram_support::Activity;
use tram_target::{CellId, Meaning, Target, inadequate};

use crate::error::Error;
use crate::generate::{self, Memory, Trial};
use crate::pass::Pass;
use crate::passes::notes::Salvage;
use crate::passes::{duplicate, hoist, if_convert, loops, offsets, points_to, reassociate, selects, simplify};
use crate::report::Report;
use crate::settings::Settings;

/// The result of each pass that was asked for, as text.
pub type Dumps = Vec<(Pass, String)>;

/// A program that the checkers have passed.
#[derive(Clone, Debug)]
pub struct Output {
    /// The moves and the data.
    pub program: Program,
    /// What limits the hot loops, and which operations were chosen.
    pub report: Report,
    /// The results of the passes that [`Settings::dumped`] names.
    pub dumps: Dumps,
    /// For each block of the input, instructions that together run about as often, each counted so many times.
    pub block_addresses: HashMap<(SymbolId, BlockId), Vec<(u32, u32)>>,
}

/// Brings what LLVM selected to the form that [`compile`] takes and that the explorer mines.
pub fn prepare(module: &mut Module, target: &Target, settings: &Settings) -> Result<Dumps, Error> {
    let mut pipeline = Pipeline::new(target, settings, Hooks::default());
    generate::end_at_continuations(module);
    [Pass::Inline, Pass::Unroll, Pass::Vectorise].into_iter().try_for_each(|pass| pipeline.conclude(pass, module))?;
    if !settings.runs(Pass::LlvmAliases) {
        let insts = module.functions_mut().flat_map(|function| &mut function.blocks).flat_map(|block| &mut block.insts);
        insts.flat_map(|inst| &mut inst.access).for_each(|access| (access.object, access.class) = Default::default());
    }
    pipeline.conclude(Pass::LlvmAliases, module)?;
    module.functions_mut().for_each(|function| simplify::name_wide_zeros(function, target));
    pipeline.run_on_functions(Pass::Simplify, module, simplify::run)?;
    Ok(pipeline.dumps)
}

/// Compiles a [prepared](prepare) module.
pub fn compile(mut module: Module, mut target: Target, settings: &Settings, hooks: Hooks) -> Result<Output, Error> {
    let graphs: Vec<_> = module.functions().map(|(symbol, function)| (symbol, Cfg::new(function))).collect();
    generate::define_exit(&mut module);
    let stack_pointer = generate::reserve_stack_pointer(&module, &mut target)?;

    let mut pipeline = Pipeline::new(&target, settings, hooks);
    let memory = pipeline.optimise(&mut module)?;
    generate::check_continuations(&module)?;
    let generated = pipeline.generate(&module, &memory, stack_pointer)?;
    if let Some(problem) = tram_program::check(&generated.program, target.machine, target.opset).into_iter().next() {
        if problem.is_about_definition() {
            return Err(tram_support::Diagnostic::error(problem.code, problem.message)
                .with_remedy(problem.remedy)
                .into());
        }
        return Err(Error::Bug(format!("the schedule is not legal: {problem}")));
    }

    let Pipeline { report, dumps, heirs, .. } = pipeline;
    let mut block_addresses = HashMap::new();
    for (symbol, cfg) in graphs {
        for &block in &cfg.order {
            let inherited = |heirs: &Vec<loops::Heir>| heirs.iter().map(|heir| (heir.block, heir.copies)).collect();
            let own = heirs.get(&(symbol, block)).map_or(vec![(block, 1)], inherited);
            let address = |(heir, copies)| Some((*generated.block_addresses.get(&(symbol, heir))?, copies));
            let mut addresses: Vec<_> = own.into_iter().filter_map(address).collect();
            // A block that was merged into another of its loop runs whenever that does.
            let mut above =
                std::iter::successors(Some(block), |&it| Some(cfg.dominator[it]).filter(|&up| up != it)).skip(1);
            if addresses.is_empty()
                && let Some(host) = above.find(|&it| cfg.header[it] == cfg.header[block])
            {
                addresses = block_addresses.get(&(symbol, host)).cloned().unwrap_or_default();
            }
            block_addresses.insert((symbol, block), addresses);
        }
    }
    Ok(Output { program: generated.program, report, dumps, block_addresses })
}

/// The passes over the IR without code generation, so that a test needs no whole program.
#[cfg(test)]
pub(crate) fn optimise_only(module: &mut Module, target: &Target, settings: &Settings) -> Result<Dumps, Error> {
    let mut pipeline = Pipeline::new(target, settings, Hooks::default());
    pipeline.optimise(module)?;
    Ok(pipeline.dumps)
}

/// From here on, every value is taken to have a register class.
fn check_types(module: &Module, target: &Target) -> Result<(), Error> {
    if module.word_bits() != target.word_bits {
        return Err(Error::Bug(format!(
            "words have {} bits in the program, and {} in the machine",
            module.word_bits(),
            target.word_bits
        )));
    }
    for (symbol, function) in module.functions() {
        if let Some(ty) = function.types.iter().find(|&&ty| target.find_class(ty).is_none()) {
            let cause = format!("`{}` has a value of type {ty}, which no register holds", module.symbols[symbol].name);
            return Err(inadequate(cause, "split it into words").into());
        }
    }
    Ok(())
}

/// Runs a pass that knows nothing of the debugger's notes.
fn salvaging<T>(module: &mut Module, target: &Target, pass: impl FnOnce(&mut Module) -> T) -> T {
    let before: Vec<_> = module.functions().map(|(_, function)| Salvage::new(function, target)).collect();
    let outcome = pass(module);
    module.functions_mut().zip(before).for_each(|(function, salvage)| salvage.apply(function));
    outcome
}

struct Pipeline<'a> {
    target: &'a Target<'a>,
    settings: &'a Settings,
    hooks: Hooks,
    dumps: Dumps,
    report: Report,
    heirs: loops::Heirs,
}

impl<'a> Pipeline<'a> {
    fn new(target: &'a Target<'a>, settings: &'a Settings, hooks: Hooks) -> Self {
        Self { target, settings, hooks, dumps: Dumps::new(), report: Report::default(), heirs: Default::default() }
    }

    /// Everything before register allocation. Data gets its addresses on the way.
    fn optimise(&mut self, module: &mut Module) -> Result<Memory, Error> {
        let (target, hooks) = (self.target, self.hooks.clone());
        check_types(module, target)?;
        let mut account = tram_select::Account::default();
        self.run(Pass::Fuse, module, |module| {
            account = salvaging(module, target, |module| tram_select::run(module, target, &hooks));
            module.functions_mut().for_each(|function| simplify::run(function, target));
        })?;
        self.run(Pass::PointsTo, module, |module| points_to::run(module, target))?;
        let mut memory = Memory::lay_out(module, target, &self.settings.placement)?;
        let allowed = loops::Allowed {
            unrolling: self.settings.runs(Pass::Unroll) && self.settings.may_grow,
            pipelining: self.settings.runs(Pass::Pipeline) && self.settings.may_grow,
            spelling_out: self.settings.runs(Pass::Fuse) && !hooks.decides_matches(),
        };
        self.run(Pass::IfConvert, module, |module| {
            module.functions_mut().for_each(|function| if_convert::run(function, target));
            if target.control.predicated_buses != 0 {
                loops::flatten::run(module, target, &memory, allowed);
            }
        })?;
        module.functions_mut().for_each(|function| selects::lower(function, target));
        let may_grow = self.settings.may_grow;
        self.run_on_functions(Pass::DuplicateTails, module, |function, target| {
            if may_grow {
                duplicate::run(function, target);
            }
        })?;
        self.run_on_functions(Pass::Reassociate, module, reassociate::run)?;
        self.shape_loops(module, &memory, allowed)?;
        self.report.operations = account.report(target, module);
        self.run(Pass::HardwareLoops, module, |module| {
            if target.find(Meaning::HardwareLoop).is_some() {
                let unchanged = module.clone();
                let trial = Trial::new(target, &unchanged, &memory);
                let convert = |function: &mut Function| loops::hardware::run(function, target, &trial, &hooks);
                hooks.visit_all(module, Stage::HardwareLoops, convert);
            }
        })?;
        self.run_on_functions(Pass::ShortOffsets, module, offsets::run)?;
        self.run_on_functions(Pass::HoistConstants, module, hoist::run)?;
        memory.place_stranded_locals(module, target);
        Ok(memory)
    }

    /// Unrolling and pipelining are chosen together. Compound operations may then reach across the copies.
    fn shape_loops(&mut self, module: &mut Module, memory: &Memory, allowed: loops::Allowed) -> Result<(), Error> {
        let (target, settings) = (self.target, self.settings);
        if allowed.unrolling || allowed.pipelining {
            self.heirs = loops::run(module, target, memory, allowed);
        }
        let heirs = self.heirs.iter().flat_map(|(&(symbol, _), heirs)| heirs.iter().map(move |&heir| (symbol, heir)));
        let unrolled: Vec<_> = heirs
            .filter(|(_, heir)| heir.copies > 1 && !heir.is_spelled_out)
            .map(|(symbol, heir)| (symbol, heir.block))
            .collect();
        if settings.runs(Pass::Fuse) && !unrolled.is_empty() {
            let is_unrolled = |symbol, id| unrolled.contains(&(symbol, id));
            salvaging(module, target, |module| tram_select::run_on(module, target, &self.hooks, is_unrolled));
            module.functions_mut().for_each(|function| simplify::run(function, target));
        }
        self.conclude(Pass::Pipeline, module)
    }

    /// The remaining passes are one step, so the code after one of them is what comes out without the later ones.
    fn generate(
        &mut self,
        module: &Module,
        memory: &Memory,
        stack_pointer: Option<CellId>,
    ) -> Result<generate::Output, Error> {
        let (target, settings, hooks) = (self.target, self.settings, self.hooks.clone());
        let generate =
            |settings: &Settings| generate::generate(module, memory, stack_pointer, target, settings, &hooks);
        for (pass, later) in
            [(Pass::ShareOperands, &[Pass::Search, Pass::FillSlots][..]), (Pass::Search, &[Pass::FillSlots])]
        {
            if settings.dumped.contains(&pass) {
                self.dumps.push((pass, generate(&settings.without(later))?.program.to_assembly(target.machine)));
            }
        }
        let output = generate(settings)?;
        [self.report.loops, self.report.outer] = output.loops.clone();
        self.report.map.clone_from(&output.map);
        [Pass::Superblocks, Pass::CallRegisters]
            .into_iter()
            .for_each(|pass| self.dump(pass, || output.outlines.clone()));
        self.dump(Pass::FillSlots, || output.program.to_assembly(target.machine));
        Ok(output)
    }

    fn run(&mut self, pass: Pass, module: &mut Module, work: impl FnOnce(&mut Module)) -> Result<(), Error> {
        if self.settings.runs(pass) {
            log::info!("running {pass}");
            work(module);
        }
        self.conclude(pass, module)
    }

    fn run_on_functions(
        &mut self,
        pass: Pass,
        module: &mut Module,
        work: impl Fn(&mut Function, &Target),
    ) -> Result<(), Error> {
        let target = self.target;
        self.run(pass, module, |module| module.functions_mut().for_each(|function| work(function, target)))
    }

    fn conclude(&mut self, pass: Pass, module: &Module) -> Result<(), Error> {
        Activity::current().check()?;
        let opset = self.target.opset;
        self.dump(pass, || ir::print(module, opset));
        ir::verify(module, opset).map_err(|cause| Error::Bug(format!("after the pass {pass}, {cause}")))
    }

    fn dump(&mut self, pass: Pass, text: impl FnOnce() -> String) {
        if self.settings.dumped.contains(&pass) {
            self.dumps.push((pass, text()));
        }
    }
}
