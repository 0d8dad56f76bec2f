//! Generates one function: traces, places at their entries, regions, and their schedules.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Shared;
use super::allocate::{Allocation, Problem, allocate};
use super::build::{Built, Piece, build};
use super::check;
use super::convention::MemorySlot;
use super::liveness::Liveness;
use super::loops::{self, Loop};
use super::memory::place_locals;
use super::plan::{Frame, Plan};
use super::sightings::{self, Timetable};
use super::traces::{Traces, loop_count};
use crate::error::Error;
use crate::map::StackFrame;
use tram_ir::{End, Function, Inst, Line, Op, SymbolId, Type};
use tram_schedule::{Filler, Label, Setting, schedule};
use tram_support::Activity;
use tram_target::{ClassId, MOST_CLASSES, Range, Registers, Target, inadequate};

/// What a function learns from those that it calls.
#[derive(Clone, Copy)]
pub(super) struct CallContext<'a> {
    pub clobbers: &'a dyn Fn(&Inst) -> Registers,
    pub first_slot: Option<usize>,
    pub frequency: f32,
}

pub(super) struct Generated {
    pub symbol: SymbolId,
    pub pieces: Vec<Piece>,
    /// For each piece, if the function has notes.
    pub timetables: Vec<Timetable>,
    pub slot_count: usize,
    pub frame: StackFrame,
    pub written: Registers,
    pub loops: Vec<Loop>,
    /// The traces, the places at their entries and their regions, as text, if a dump was asked for.
    pub outline: String,
}

pub(super) fn allocates(function: &Function) -> bool {
    function.insts().any(|inst| inst.op == Op::Allocate)
}

pub(super) fn generate(
    symbol: SymbolId,
    mut function: Function,
    context: CallContext,
    shared: &mut Shared,
) -> Result<Generated, Error> {
    log::debug!("generating `{}`", shared.module.symbols[symbol].name);
    free_stack_on_return(&mut function);
    let traces = Traces::new(&mut function, shared.superblocks, shared.threads_switches);
    let link = function.new_value(Type::WORD);
    let liveness = Liveness::new(&function, &traces, link);
    let copied = |inst: &Inst| match (&inst.op, &inst.inputs[..]) {
        (Op::Copy, &[only]) if shared.target.class_id(function.types[inst.outputs[0]]) == ClassId::WORDS => {
            Some((inst.outputs[0], only.as_number()?))
        }
        _ => None,
    };
    let constants = function.insts().filter_map(copied).collect();
    let own = shared.symbol(symbol).0;
    let labels = traces.list.indices().map(|trace| if trace == 0 { own } else { shared.new_label() }).collect();
    let starts = function.blocks.iter().filter(|block| loop_count(block).is_some());
    let loop_ends = &starts.map(|block| (block.end.edges()[0].target, shared.new_label())).collect();
    let calls = function.insts().filter(|inst| inst.is_call());
    let cheap = calls.fold(0, |cheap, call| cheap | (context.clobbers)(call));
    let (target, convention, CallContext { clobbers, first_slot, frequency }) =
        (shared.target, shared.convention, context);
    let (module, sequences) = (shared.module, shared.sequences);
    let own_results = &|call: &Inst| Some(sequences.get(&module.callee(call)?)?.outputs.clone());
    let headroom = usize::from(
        !target.immediates.can_carry(Range { min: 0, max: target.last_address.min(i32::MAX as u32).into() }),
    );
    for is_frugal in [false, true] {
        let (function, traces, liveness, constants) = (&function, &traces, &liveness, &constants);
        let problem = Problem {
            target,
            convention,
            function,
            traces,
            liveness,
            link,
            constants,
            clobbers,
            own_results,
            cheap,
            headroom,
            is_frugal,
            first_slot,
        };
        let allocation = &allocate(&problem, &mut shared.pool);
        let frame =
            if first_slot.is_some() { Frame::default() } else { frame(function, allocation, shared.stack.align) };
        let (cheap, is_start) = (cheap | allocation.registers, symbol == shared.start);
        let plan = Plan {
            function,
            traces,
            allocation,
            labels: &labels,
            loop_ends,
            constants,
            link,
            frame,
            cheap,
            frequency,
            is_start,
            has_notes: function.has_notes(),
        };
        if let Some(mut pieces) = schedule_all(&plan, shared, headroom)? {
            let observer = shared.checker.filter(|_| plan.has_notes);
            let seen = observer.map(|checker| check::observations(&pieces, checker, &shared.pool)).transpose()?;
            if shared.fills_slots && !function.is_stepwise {
                fill_delay_slots(&mut pieces, shared)?;
            }
            let timetables = seen.map(|seen| sightings::time(&pieces, &seen, target)).unwrap_or_default();
            let written = pieces.iter().fold(0, |written, piece| written | piece.code.written);
            let loops = loops::measure(&plan, &pieces, target);
            let outline = if shared.keeps_outlines { outline(&plan, &pieces, target) } else { String::new() };
            let frame = StackFrame {
                function: shared.module.symbols[symbol].name.clone(),
                recursive_size: first_slot.is_none().then_some(plan.frame.size),
                allocates: allocates(function),
            };
            return Ok(Generated {
                symbol,
                frame,
                outline,
                loops,
                pieces,
                timetables,
                slot_count: allocation.slot_count,
                written,
            });
        }
    }
    let name = &shared.module.symbols[symbol].name;
    Err(inadequate(
        format!("an operation in `{name}` cannot get all its operands, and its guard, in place at once"),
        "add registers; if there are plenty, connect more sockets or add a guard on a register",
    )
    .into())
}

fn free_stack_on_return(function: &mut Function) {
    if allocates(function) {
        let token = function.new_value(Type::WORD);
        function.blocks[Function::ENTRY].insts.insert(0, Inst::new(Op::SaveStack, &[], &[token], Line::default()));
        for block in function.blocks.iter_mut().filter(|block| matches!(block.end, End::Return(_))) {
            block.insts.push(Inst::new(Op::RestoreStack, &[token.into()], &[], block.line));
        }
    }
}

fn frame(function: &Function, allocation: &Allocation, align: u32) -> Frame {
    let (locals, end) = place_locals(function, allocation.frame_end.into());
    let size = end.min(1 << 31).next_multiple_of(align.into()) as u32;
    Frame { size, locals: locals.into_iter().map(|offset| offset as u32).collect(), floats: allocates(function) }
}

/// Gives nothing if the registers did not suffice.
fn schedule_all(plan: &Plan, shared: &mut Shared, headroom: usize) -> Result<Option<Vec<Piece>>, Error> {
    let kept = plan.traces.list.indices().filter(|&trace| !plan.allocation.is_dissolved[trace]);
    let mut built =
        kept.map(|trace| Ok((plan.labels[trace], build(plan, shared, trace)?))).collect::<Result<Vec<_>, Error>>()?;
    let activity = Activity::current();
    loop {
        let (target, pool, checker) = (shared.target, &shared.pool, shared.checker);
        let slot_address = &|class, slot| pool.spill_address(class, slot);
        let setting = Setting { slot_address, headroom: headroom as i32, effort: shared.effort };
        let piece = |(label, built): (Label, Built)| {
            activity.check()?;
            check::region(&built.region, target)?;
            let piece = schedule(target, &built.region, setting).map(|code| Piece { label, built, code });
            if let (Some(piece), Some(checker)) = (&piece, checker) {
                check::schedule(piece, checker, target, pool)?;
            }
            Ok(piece)
        };
        // Collected whole, so that the error that is reported does not depend on which thread is quicker.
        let outcomes: Vec<Result<_, Error>> = built.into_par_iter().with_max_len(1).map(piece).collect();
        let Some(pieces) = outcomes.into_iter().collect::<Result<Option<Vec<_>>, _>>()? else { return Ok(None) };
        let most = |class: usize| pieces.iter().map(|piece| piece.code.spill_slots[class]).max().unwrap_or(0);
        // Code that is only measured may have its slots anywhere.
        if shared.pool.keep_spills(std::array::from_fn::<_, MOST_CLASSES, _>(most)) || checker.is_none() {
            return Ok(Some(pieces));
        }
        built = pieces.into_iter().map(|piece| (piece.label, piece.built)).collect();
    }
}

fn fill_delay_slots(pieces: &mut [Piece], shared: &Shared) -> Result<(), Error> {
    let filler = Filler::new(shared.target);
    let plain: Vec<_> = pieces.iter().map(|piece| piece.code.clone()).collect();
    let heads: FxHashMap<_, _> =
        pieces.iter().zip(&plain).map(|(piece, code)| (piece.label, filler.head(code))).collect();
    for Piece { built, code, .. } in pieces.iter_mut() {
        built.jumps.iter_mut().for_each(|jump| jump.skipped = filler.fill(code, jump.exit, heads[&jump.to]));
    }
    shared.checker.map_or(Ok(()), |checker| check::filling(pieces, &plain, checker, shared.target, &shared.pool))
}

fn outline(plan: &Plan, pieces: &[Piece], target: &Target) -> String {
    let mut text = String::new();
    let kept = plan.traces.list.iter_enumerated().filter(|&(id, _)| !plan.allocation.is_dissolved[id]);
    for ((_, trace), piece) in kept.zip(pieces) {
        text += "trace";
        text.extend(trace.blocks.iter().map(|block| format!(" b{}", block.raw())));
        for (value, place) in &plan.allocation.places[trace.entry] {
            text += &format!("\n  v{}", value.raw());
            text.extend(place.cell.map(|cell| format!(" in {}", target.cell_name(cell))));
            text.extend(place.slot.map(|slot| match slot {
                MemorySlot::Fixed(address) => format!(" at {address}"),
                MemorySlot::Frame(offset) => format!(" at frame+{offset}"),
            }));
        }
        text += &format!("\nregion @{}\n", piece.label.raw());
        text.extend(piece.built.region.text(target).lines().map(|line| format!("  {line}\n")));
    }
    text
}
