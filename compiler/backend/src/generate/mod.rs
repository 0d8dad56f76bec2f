//! From the IR to a program. Functions are generated callees first, so a caller knows which registers a call keeps.

mod actions;
mod allocate;
mod areas;
mod build;
mod calls;
mod check;
mod convention;
mod fixed;
mod free;
mod function;
mod link;
mod liveness;
mod loops;
mod memory;
mod plan;
mod pool;
mod sequence;
mod sightings;
mod stencils;
mod threading;
mod traces;
mod trial;

use crate::tuning::regions::SEARCH_STEPS;
use crate::tuning::threading::FEWEST_REGISTERS;
use index_vec::{IndexVec, index_vec};
use tram_compilette::stencil::CODE_BOUNDS;
use tram_program::Program;

pub(crate) use calls::CallGraph;
use calls::GroupId;
use convention::Convention;
use function::{CallContext, Generated, allocates};
pub(crate) use memory::Memory;
use pool::Pool;
pub use sequence::Sequence;
use sequence::Sequences;
pub(crate) use stencils::{check_continuations, end_at_continuations};
pub(crate) use trial::{Measure, Trial};

use crate::error::Error;
use crate::map::Map;
use crate::pass::Pass;
use crate::report::LoopReport;
use crate::settings::{Effort, Settings};
use tram_interface::{Hooks, Stage};
use tram_ir::{Block, BlockId, Definition, Edge, End, Function, Inst, Module, Op, Operand, SymbolId};
use tram_schedule::{Checker, Label};
use tram_target::{CellId, Range, Registers, Target, inadequate};

pub(crate) struct Output {
    pub program: Program,
    pub map: Map,
    pub block_addresses: link::BlockAddresses,
    /// The innermost ones, and all other code.
    pub loops: [Vec<LoopReport>; 2],
    /// The traces and the places of values at their entries, if any pass is to be dumped.
    pub outlines: String,
}

#[derive(Clone, Copy)]
struct Stack {
    top: u32,
    /// No bound of the heap is higher.
    ceiling: u32,
    align: u32,
}

/// What all functions share.
struct Shared<'a> {
    target: &'a Target<'a>,
    module: &'a Module,
    convention: &'a Convention,
    sequences: &'a Sequences,
    /// A trial has none, since its code is only measured.
    checker: Option<&'a Checker<'a>>,
    hooks: Hooks,
    pool: Pool,
    start: SymbolId,
    stack: Stack,
    /// The addresses that the instructions are assumed to lie within.
    code_range: Range,
    /// The first labels are those of the symbols.
    label_count: usize,
    superblocks: bool,
    threads_switches: bool,
    shares_operands: bool,
    fills_slots: bool,
    keeps_outlines: bool,
    effort: f32,
}

impl Shared<'_> {
    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label::new(self.label_count - 1)
    }

    /// The label of a function or of a bound of the heap, and where it may lie.
    fn symbol(&self, symbol: SymbolId) -> (Label, Range) {
        let data_range = match i32::try_from(self.stack.ceiling) {
            Err(_) if self.target.word_bits == u32::BITS => Range::all(u32::BITS),
            _ => Range { min: 0, max: self.stack.ceiling.into() },
        };
        let is_code = self.module.function(symbol).is_some() && !stencils::is_stencil(self.module, symbol);
        let range = match stencils::hole(self.module, symbol) {
            _ if is_code || stencils::continuation(self.module, Operand::Symbol(symbol, 0)).is_some() => {
                self.code_range
            }
            Some(_) => Range::all(u32::BITS),
            None if CODE_BOUNDS.contains(&&*self.module.symbols[symbol].name) => Range::all(u32::BITS),
            None => data_range,
        };
        (Label::new(symbol.index()), range)
    }

    /// The moves that take the place of a call, and the function that stands for them.
    fn sequence(&self, call: &Inst) -> Option<(SymbolId, &Sequence)> {
        let callee = self.module.callee(call)?;
        Some((callee, self.sequences.get(&callee)?))
    }

    fn is_constant(&self, symbol: SymbolId) -> bool {
        matches!(&self.module.symbols[symbol].definition, Definition::Data(data) if data.constant)
    }
}

/// How much a block's schedule is worth searching for. The root tempers estimates that multiply with each loop.
fn heat(calls: f32, frequency: f32) -> f32 {
    (calls * frequency).clamp(0.0, 1e18).sqrt()
}

fn exit_symbol(module: &Module) -> Option<SymbolId> {
    module.find("_exit")
}

/// Gives `_exit` its body, an endless loop. The simulator stops at its first instruction.
pub(crate) fn define_exit(module: &mut Module) {
    if let Some(exit) = exit_symbol(module) {
        let block = Block { end: End::Jump(Edge { target: BlockId::new(1), args: Vec::new() }), ..Block::default() };
        module.symbols[exit].definition =
            Definition::Function(Function { blocks: index_vec![block; 2], ..Function::default() });
    }
}

/// Sets a register aside for the stack pointer, if the program has a stack. It is none that an `asm` takes.
pub(crate) fn reserve_stack_pointer(module: &Module, target: &mut Target) -> Result<Option<CellId>, Error> {
    let is_needed = module.functions().any(|(_, function)| allocates(function))
        || CallGraph::new(module).groups.iter().any(|it| it.is_recursive);
    if !is_needed {
        return Ok(None);
    }
    let avoided = sequence::of_module(module, target)?.values().fold(0, |all, sequence| all | sequence.clobbers);
    let pointer = target.reserve_register(avoided).filter(|&pointer| {
        let Convention { arguments, link, .. } = Convention::new(target, None);
        avoided == 0 || (pointer != link && !arguments.contains(&pointer))
    });
    let remedy = "name fewer registers, and those with the lowest numbers";
    Ok(Some(pointer.ok_or_else(|| inadequate("the `asm` statements leave no register for the stack pointer", remedy))?))
}

pub(crate) fn generate(
    module: &Module,
    memory: &Memory,
    stack_pointer: Option<CellId>,
    target: &Target,
    settings: &Settings,
    hooks: &Hooks,
) -> Result<Output, Error> {
    let calls = CallGraph::new(module);
    let convention = Convention::new(target, stack_pointer);
    let (stack, sequences) = (stack(module, &calls, target, memory), sequence::of_module(module, target)?);
    let effort = if settings.runs(Pass::Search) { effort(module, &calls, settings.effort) } else { 0.0 };
    let start = module.find("_start").ok_or_else(|| Error::Bug("the program has no `_start`".into()))?;
    let checker = Checker::new(target);
    // Generated code may lie at any address.
    let is_generating = module.find(CODE_BOUNDS[0]).is_some();
    let mut length = if is_generating { target.control.capacity - 1 } else { estimate_length(module, target) };
    loop {
        let mut shared = Shared {
            target,
            module,
            convention: &convention,
            sequences: &sequences,
            checker: Some(&checker),
            hooks: hooks.clone(),
            pool: memory.pool.clone(),
            start,
            stack,
            code_range: code_range(target, length),
            label_count: module.symbols.len(),
            superblocks: settings.runs(Pass::Superblocks),
            threads_switches: settings.may_grow
                && settings.runs(Pass::DuplicateTails)
                && target.words().count() >= FEWEST_REGISTERS,
            shares_operands: settings.runs(Pass::ShareOperands),
            fills_slots: settings.runs(Pass::FillSlots),
            keeps_outlines: !settings.dumped.is_empty(),
            effort,
        };
        let mut functions = generate_functions(&calls, &mut shared, settings.runs(Pass::CallRegisters))?;
        let loops = Vec::from_iter(functions.iter_mut().map(|it| (it.symbol, std::mem::take(&mut it.loops))));
        let outline = |it: &Generated| format!("function {}\n{}", module.symbols[it.symbol].name, it.outline);
        let outlines: String = functions.iter().map(outline).collect();
        let linker = link::Linker::new(&shared, memory, functions)?;
        length = linker.length();
        if length <= shared.code_range.max as u64 {
            let loops = loops::report(loops, module, &linker.spans());
            let (program, map, block_addresses) = linker.finish()?;
            return Ok(Output { program, map, block_addresses, loops, outlines });
        }
    }
}

fn estimate_length(module: &Module, target: &Target) -> u64 {
    let blocks = module.functions().flat_map(|(_, function)| &function.blocks);
    (blocks.map(|block| block.insts.len()).sum::<usize>() as f32 / target.operations_per_cycle()) as u64
}

/// The narrowest range of any immediate that holds every address of a program of this length.
fn code_range(target: &Target, length: u64) -> Range {
    let limits = target.immediates.ranges().map(|range| range.max as u64).filter(|&max| max >= length);
    Range { min: 0, max: limits.fold(target.control.capacity - 1, u64::min) as i64 }
}

fn stack(module: &Module, calls: &CallGraph, target: &Target, memory: &Memory) -> Stack {
    let recursive = calls.groups.iter().filter(|group| group.is_recursive).flat_map(|group| &group.functions);
    let locals = recursive.filter_map(|&symbol| module.function(symbol)).flat_map(|function| &function.locals);
    let align = locals.map(|local| local.align).chain(target.classes.iter().map(|class| class.align)).fold(8, u32::max);
    let aligned = |end: u64| end.min(u32::MAX.into()) as u32 / align * align;
    let ceiling = aligned(memory.free.area.end.min(u32::MAX.into()) - u64::from(memory.margin));
    Stack { top: memory.free.low_stack.as_ref().map_or(ceiling, |stack| aligned(stack.end)), ceiling, align }
}

/// The steps to take for each node and each unit of [`heat`].
fn effort(module: &Module, calls: &CallGraph, effort: Effort) -> f32 {
    let weigh = |(symbol, function): (SymbolId, &Function)| -> f32 {
        let calls = calls.groups[calls.group_of(Some(symbol))].frequency;
        function.blocks.iter().map(|block| heat(calls, block.frequency) * (block.insts.len() + 2) as f32).sum()
    };
    let steps = match effort {
        Effort::Quick => SEARCH_STEPS / 5.0,
        Effort::Normal => SEARCH_STEPS,
    };
    steps / module.functions().map(weigh).sum::<f32>().max(1.0)
}

fn generate_functions(calls: &CallGraph, shared: &mut Shared, keeps_registers: bool) -> Result<Vec<Generated>, Error> {
    let (module, target, convention) = (shared.module, shared.target, shared.convention);
    let mut written: IndexVec<GroupId, Registers> = index_vec![0; calls.groups.len()];
    let mut slot_ends: IndexVec<GroupId, usize> = index_vec![0; calls.groups.len()];
    let mut functions = Vec::new();
    for (id, group) in calls.groups.iter_enumerated() {
        let clobbers = |call: &Inst| match calls.group_of(module.callee(call)) {
            callee if callee == id || call.op == Op::CallReturningTwice || !keeps_registers => target.all_registers(),
            callee => written[callee] | convention.taken(target, call.outputs.len().max(call.inputs.len() - 1)),
        };
        let first_slot = group.callees.iter().map(|&callee| slot_ends[callee]).max().unwrap_or(0);
        let context = CallContext {
            clobbers: &clobbers,
            first_slot: Some(first_slot).filter(|_| !group.is_recursive),
            frequency: group.frequency,
        };
        if let Some(sequence) = group.functions.first().and_then(|symbol| shared.sequences.get(symbol)) {
            written[id] = sequence.clobbers;
            continue;
        }
        let generated = group.functions.iter().filter_map(|&symbol| {
            let (hooks, function) = (shared.hooks.clone(), module.function(symbol)?.clone());
            let generate = || function::generate(symbol, function, context, shared);
            Some(hooks.visit(&module.symbols[symbol].name, Stage::Constants, generate))
        });
        let generated = generated.collect::<Result<Vec<_>, _>>()?;
        let all = generated
            .iter()
            .map(|function| function.written)
            .chain(group.callees.iter().map(|&callee| written[callee]));
        written[id] = all.fold(0, |all, some| all | some);
        slot_ends[id] =
            first_slot + generated.first().filter(|_| !group.is_recursive).map_or(0, |only| only.slot_count);
        functions.extend(generated);
    }
    Ok(functions)
}
