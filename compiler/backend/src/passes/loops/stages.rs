//! Software pipelining: the first stage of each iteration of a loop runs beside the rest of the iteration before.
//!
//! A *cut* parts the body into a first stage `S` and the rest `B`, and makes the kernel `B S`. Cutting the kernel again
//! gives one more stage, and so on. There are two ways to end:
//!
//! | The test is in | Prologue | Kernel | Epilogue | So |
//! |---|---|---|---|---|
//! | `S` | `S`, test | `B S`, test | `B` | nothing runs that the source does not ask for, whatever the count |
//! | either | `S` | `B S`, test | | the last `S` is wasted, and must be harmless |
//!
//! The second is *speculative*. It is the only way to overlap a loop whose test waits for its loads.

use rustc_hash::FxHashMap;
use tram_ir::{Block, BlockId, Condition, Edge, End, Extent, Footprint, Function, Inst, Operand, Value};
use tram_target::Target;
use tram_target::cost::latency;

use super::simple::{SimpleLoop, add_preheader};
use super::streams::{Streams, pace, plain_access};
use crate::effects::{Dependence, EffectOrder};
use crate::linear::Terms;
use crate::passes::emit::Renaming;
use crate::passes::notes::run_ahead;
use crate::tuning::loops::{PACE_LEAD, STAGE_SHARES};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cut {
    pub is_speculative: bool,
    /// Which instructions go into the first stage.
    stage: Vec<bool>,
}

impl Cut {
    /// How many instructions are left for the start of the kernel.
    pub fn rest(&self) -> usize {
        self.stage.iter().filter(|&&is_first| !is_first).count()
    }
}

/// For each instruction, those before it that it must follow, each with the cycles in between.
fn dependences(found: &SimpleLoop, target: &Target) -> Vec<Vec<Dependence<usize>>> {
    let insts = &found.block.insts;
    let (mut producers, mut bases) = (FxHashMap::<Value, usize>::default(), FxHashMap::<Terms, usize>::default());
    let mut order = EffectOrder::default();
    let mut all = Vec::new();
    for (index, inst) in insts.iter().enumerate() {
        let data = inst.operands().filter_map(|operand| producers.get(&operand.value()?));
        let mut before: Vec<_> = data.map(|&from| (from, latency(target, &insts[from].op))).collect();
        producers.extend(inst.outputs.iter().map(|&output| (output, index)));
        if let Some(operation) = inst.op.operation().map(|op| &target.operations[&op]) {
            let (effects, access) = (operation.effects, inst.access.unwrap_or_default());
            // What can fault must not overtake the output before it.
            if effects.stateful || effects.traps || access.volatile {
                before.extend(order.add_stateful(index, None));
            }
            if effects.touches_memory() {
                let extent = found.linears.span(inst, target).map(|span| {
                    let base = Some(*bases.entry(span.address.terms).or_insert(index));
                    Extent { base, offset: span.address.constant as u32, size: span.shape.size }
                });
                before.extend(order.add_access(index, Footprint { writes: effects.writes_memory, access, extent }));
            }
        }
        all.push(before);
    }
    all
}

/// First stages of several lengths: what a rough schedule starts before some cycle. An iteration now takes `cycles`,
/// of which `slack` are idle.
pub(super) fn candidates(
    found: &SimpleLoop,
    streams: &Streams,
    [cycles, slack]: [f32; 2],
    target: &Target,
) -> Vec<Cut> {
    let (insts, dependences) = (&found.block.insts, dependences(found, target));
    let (pace, mut starts) = (pace(insts, target), Vec::<f32>::new());
    let mut is_harmless: Vec<bool> = Vec::new();
    for (index, before) in dependences.iter().enumerate() {
        let hurry = before.iter().map(|&(from, delay)| starts[from] + delay as f32).fold(0.0, f32::max);
        starts.push(hurry.max(pace * index as f32 - PACE_LEAD));
        let inst = &insts[index];
        let is_safe_load =
            plain_access(inst, target).is_some_and(|it| !it.writes) && streams.can_run_ahead(insts, index);
        let is_safe = is_safe_load || inst.op.operation().is_none_or(|op| target.operations[&op].effects.is_harmless());
        is_harmless.push(is_safe && before.iter().all(|&(from, _)| is_harmless[from]));
    }
    let cut = |length: f32, is_speculative: bool| {
        let is_forced = |inst: &Inst| !is_speculative && found.is_test(inst);
        let is_first = |index: usize| starts[index] < length && (is_harmless[index] || !is_speculative);
        let mut stage: Vec<_> = (0..insts.len()).map(|index| is_first(index) || is_forced(&insts[index])).collect();
        // Cheap work on operands that were there all along gains nothing by going first, and would take a register.
        let mut is_wanted: Vec<_> = insts.iter().map(|inst| is_forced(inst) || latency(target, &inst.op) > 1).collect();
        for (index, before) in dependences.iter().enumerate().rev() {
            stage[index] &= is_wanted[index] || !before.is_empty();
            if stage[index] {
                before.iter().for_each(|&(from, _)| (stage[from], is_wanted[from]) = (true, true));
            }
        }
        Cut { is_speculative, stage }
    };
    let lengths = STAGE_SHARES.map(|share| share * slack).into_iter().chain([0.5 * cycles]);
    let mut cuts = Vec::new();
    for length in lengths.map(|length| length.min(0.7 * cycles)) {
        // Speculating saves the epilogue, so the other way is worth a trial only if it takes more than the test along.
        let [exact, speculative] = [false, true].map(|is_speculative| cut(length, is_speculative));
        let is_late = |index: usize| starts[index] < length && !is_harmless[index];
        cuts.extend((0..insts.len()).any(is_late).then_some(exact));
        cuts.push(speculative);
    }
    cuts.sort();
    cuts.dedup();
    cuts.retain(|cut| cut.stage.contains(&false) && cut.stage.contains(&true));
    cuts
}

/// The loop's block becomes the kernel. The old names stay with what ends the last iteration, so the code after the loop
/// needs no change.
pub(super) fn apply(function: &mut Function, id: BlockId, cut: &Cut, target: &Target) {
    let found = SimpleLoop::new(function, id, target).expect("the block is a loop");
    let (repeats, probability, trips) = (found.repeats, found.probability, found.trips());
    let (back, exit) = (found.back.args.clone(), found.exit.clone());
    let Block { params, insts, line, frequency, mut notes, .. } = function.blocks[id].clone();
    let part = |wanted| {
        let own = insts.iter().zip(&cut.stage).filter(|&(_, &is_first)| is_first == wanted);
        own.map(|(inst, _)| inst.clone()).collect::<Vec<_>>()
    };
    let (mut first, rest) = (part(true), part(false));
    let crossing: Vec<_> = params.iter().chain(first.iter().flat_map(|inst| &inst.outputs)).copied().collect();
    // An iteration's notes stay with its last stage.
    let ahead = run_ahead(&mut notes, &params, &first, &mut function.slot_count);
    // Appends the first stage to a block, and gives the new names.
    let start_iteration = |function: &mut Function, block: BlockId, first: &[Inst], args: Vec<Operand>| {
        let mut names = Renaming::new(&params, args);
        let insts = names.copy(first, function);
        function.blocks[block].insts.extend(insts);
        function.blocks[block].notes.extend(names.notes(&ahead));
        names
    };
    let to = |target, names: &Renaming| Edge { target, args: crossing.iter().map(|&it| names.of(it.into())).collect() };

    let prologue = add_preheader(function, id, trips);
    let entering = function.blocks[prologue].end.edges()[0].args.clone();
    let opening = start_iteration(function, prologue, &first, entering);
    if cut.is_speculative {
        function.blocks[prologue].end = End::Jump(to(id, &opening));
        (function.blocks[id].params, function.blocks[id].insts) = (crossing.clone(), rest);
        function.blocks[id].notes = notes;
        // These may now lie beyond their variable, and so say nothing of what is near them.
        first.iter_mut().flat_map(|inst| &mut inst.access).for_each(|access| access.padded = false);
        let next = start_iteration(function, id, &first, back);
        function.blocks[id].end = End::Branch(repeats, probability, [to(id, &next), exit]);
        return;
    }

    let (end, insts) = (End::Jump(exit), rest.clone());
    let epilogue = Block {
        params: crossing.clone(),
        insts,
        end,
        line,
        frequency: frequency / trips,
        notes: notes.clone(),
        ..Block::default()
    };
    let epilogue = function.blocks.push(epilogue);
    let test = |names: &Renaming| {
        let condition = Condition { operand: names.of(repeats.operand), ..repeats };
        End::Branch(condition, probability, [to(id, names), to(epilogue, names)])
    };
    function.blocks[prologue].end = test(&opening);
    let carried: Vec<_> = crossing.iter().map(|&value| function.new_value_like(value)).collect();
    let mut names = Renaming::new(&crossing, carried.iter().map(|&value| value.into()));
    let insts = names.copy(&rest, function);
    (function.blocks[id].params, function.blocks[id].insts) = (carried, insts);
    function.blocks[id].notes = names.notes(&notes);
    let next = start_iteration(function, id, &first, back.into_iter().map(|arg| names.of(arg)).collect());
    (function.blocks[id].end, function.blocks[id].frequency) = (test(&next), frequency * probability);
}
