//! Register allocation between regions: a place for every value that is live at a trace's entry. Within a region the
//! scheduler chooses.
//!
//! The unit of allocation is a *live-in*: one value at one entry. Live-ins that pass a word to one another along edges
//! form a *web*, which has one memory slot. A web is split at loop boundaries into *ranges*, and each range gets one
//! register or none.
//!
//! Invariant: no two live-ins of an entry share a register, and none has one that the call before it overwrites. Any
//! choice that keeps to this is correct, since each exit states where its target wants every value and the scheduler
//! makes the moves. So this module only decides what is quick.
//!
//! ```text
//! b0:     n = …; s = 0; jump b1(s)
//! b1(t):  u = ADD(t, 5); branch b1(u), b2      live-ins n and t
//! b2:     call f; jump b3                      live-ins n and u
//! b3:     return (n, u)                        live-ins n and u
//! ```
//!
//! `s`, `t` and `u` are one web. Its range in the loop is read often and is coloured first. `n` only passes through the
//! loop, so its range there gets a register only if enough are left for the loop's temporaries. At `b3` both need a
//! register that `f` leaves alone, or else their slots.

mod colour;
mod live_ins;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use colour::Choice;
pub(super) use live_ins::source;
use live_ins::{LiveInId, LiveIns};

use super::convention::{Convention, MemorySlot, Place};
use super::liveness::Liveness;
use super::pool::{Pool, Purpose};
use super::traces::{TraceId, Traces, closing_call};
use crate::tuning::allocation::COPY_IN_STUB;
use tram_ir::{Function, Inst, Value};
use tram_target::{CellId, ClassId, Registers, Target};

#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub target: &'a Target<'a>,
    pub convention: &'a Convention,
    pub function: &'a Function,
    pub traces: &'a Traces,
    pub liveness: &'a Liveness,
    /// The value that stands for the return address.
    pub link: Value,
    /// The values that are copies of a constant.
    pub constants: &'a FxHashMap<Value, i64>,
    pub clobbers: &'a dyn Fn(&Inst) -> Registers,
    /// The registers of a call's results, where it does not follow the convention.
    pub own_results: &'a dyn Fn(&Inst) -> Option<Vec<CellId>>,
    /// Registers that the function overwrites anyway.
    pub cheap: Registers,
    pub headroom: usize,
    /// Keeps nothing in registers that the convention does not put there.
    pub is_frugal: bool,
    /// The first slot of the pool that no callee uses; none in a recursive function, whose slots are in its frame.
    pub first_slot: Option<usize>,
}

pub(super) struct Allocation {
    pub places: IndexVec<TraceId, Vec<(Value, Place)>>,
    /// The stubs whose moves are better made before the exit that leads to them.
    pub is_dissolved: IndexVec<TraceId, bool>,
    pub slot_count: usize,
    /// Where the slots end, if they are in a frame.
    pub frame_end: u32,
    pub registers: Registers,
}

impl Problem<'_> {
    pub fn class(&self, value: Value) -> ClassId {
        self.target.class_id(self.function.types[value])
    }
}

pub(super) fn allocate(problem: &Problem, pool: &mut Pool) -> Allocation {
    let mut live_ins = LiveIns::new(problem);
    fix_by_convention(problem, &mut live_ins, pool);
    let choices = colour::choose(problem, &live_ins);

    let mut slots: FxHashMap<Value, MemorySlot> = FxHashMap::default();
    let needs_slot =
        |&id: &LiveInId| choices[id] == Choice::Memory && !problem.constants.contains_key(&live_ins.list[id].value);
    let mut spilled: Vec<_> = live_ins.list.indices().filter(needs_slot).map(|id| &live_ins.list[id]).collect();
    spilled.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    // Word 0 of a frame holds its own address, for functions that move the stack pointer.
    let mut frame_end = problem.target.words().bytes();
    for live_in in spilled {
        let (index, class) = (slots.len(), problem.class(live_in.value));
        slots.entry(live_ins.web[live_in.value]).or_insert_with(|| match problem.first_slot {
            Some(first) => MemorySlot::Fixed(pool.address(Purpose::Slot(class, first + index))),
            None => {
                let class = &problem.target.classes[class];
                let offset = frame_end.next_multiple_of(class.align);
                frame_end = offset + class.bytes();
                MemorySlot::Frame(offset)
            }
        });
    }
    let is_stored = find_stored(&live_ins, &choices);
    let place = |id: LiveInId| {
        let live_in = &live_ins.list[id];
        let cell =
            if let Choice::Register(register) = choices[id] { Some(problem.target.registers[register]) } else { None };
        let slot = slots.get(&live_ins.web[live_in.value]).copied().filter(|_| is_stored[id]);
        (live_in.value, live_in.fixed.unwrap_or(Place { cell, slot }))
    };
    let places: IndexVec<_, Vec<_>> =
        problem.traces.list.indices().map(|entry| live_ins.at(entry).map(place).collect()).collect();
    let cells = places.iter().flatten().filter_map(|(_, place)| place.cell);
    Allocation {
        is_dissolved: problem.traces.list.indices().map(|trace| dissolves(problem, &places, trace)).collect(),
        slot_count: slots.len(),
        frame_end,
        registers: cells.fold(0, |set, cell| set | problem.target.register_set(cell)),
        places,
    }
}

fn fix_by_convention(problem: &Problem, live_ins: &mut LiveIns, pool: &mut Pool) {
    let Problem { function, traces, convention, .. } = *problem;
    let first = traces.trace_of[Function::ENTRY];
    let mut groups = vec![(first, &function.blocks[Function::ENTRY].params[..], None)];
    let mut pending = Vec::new();
    for (from, edge, _) in traces.list.indices().flat_map(|trace| traces.exits(function, trace)) {
        if let Some(call) = closing_call(&function.blocks[from]) {
            groups.push((traces.trace_of[edge.target], &call.outputs, (problem.own_results)(call)));
            pending.push(traces.trace_of[edge.target]);
        }
    }
    for (entry, values, cells) in groups {
        for (index, &value) in values.iter().enumerate() {
            live_ins.find(entry, value.into()).into_iter().for_each(|live_in| {
                live_ins.list[live_in].fixed = Some(match &cells {
                    Some(cells) => Place { cell: Some(cells[index]), slot: None },
                    None => convention.place(index, problem.class(value), pool),
                })
            });
        }
    }
    // The return address stays in its own port until a call may have overwritten it.
    let mut follows_call = index_vec![false; traces.list.len()];
    while let Some(trace) = pending.pop() {
        if !std::mem::replace(&mut follows_call[trace], true) {
            pending.extend(traces.exits(function, trace).map(|(_, edge, _)| traces.trace_of[edge.target]));
        }
    }
    let is_port = problem.target.control.return_address.is_some();
    for entry in traces.list.indices().filter(|&entry| entry == first || (is_port && !follows_call[entry])) {
        let place = Place { cell: Some(convention.link), slot: None };
        live_ins
            .find(entry, problem.link.into())
            .into_iter()
            .for_each(|live_in| live_ins.list[live_in].fixed = Some(place));
    }
}

/// The live-ins at which the web's slot holds the value on every path, so that giving up the register needs no store.
fn find_stored(live_ins: &LiveIns, choices: &IndexVec<LiveInId, Choice>) -> IndexVec<LiveInId, bool> {
    let mut is_stored = index_vec![true; live_ins.list.len()];
    let web = |live_in: LiveInId| live_ins.web[live_ins.list[live_in].value];
    let is_new = |&id: &LiveInId| {
        let live_in = &live_ins.list[id];
        live_in.is_fresh || live_in.fixed.is_some() || live_in.back.iter().any(|&(before, _)| web(before) != web(id))
    };
    let mut pending: Vec<_> = live_ins.list.indices().filter(is_new).collect();
    while let Some(live_in) = pending.pop() {
        if choices[live_in] != Choice::Memory && std::mem::replace(&mut is_stored[live_in], false) {
            pending.extend(live_ins.list[live_in].onward.iter().map(|&(next, _)| next));
        }
    }
    is_stored
}

/// Whether a stub's moves cost the path that stays less than its jump costs the path that leaves.
fn dissolves(problem: &Problem, places: &IndexVec<TraceId, Vec<(Value, Place)>>, stub: TraceId) -> bool {
    let Problem { target, function, traces, .. } = *problem;
    let Some((probability, (_, edge, _))) = traces.list[stub].stub.zip(traces.exits(function, stub).next()) else {
        return false;
    };
    let operations = |&(value, wanted): &(Value, Place)| {
        let source = source(function, edge, value);
        let had = places[stub].iter().find(|&&(value, _)| source == value.into()).map(|&(_, place)| place);
        match (wanted, had.unwrap_or_default()) {
            (Place { slot: Some(slot), .. }, had) if had.slot != Some(slot) => 1.0,
            (Place { cell: Some(_), .. }, Place { cell: None, slot: Some(_) }) => 1.0,
            (Place { cell: Some(cell), .. }, had) if had.cell != Some(cell) => COPY_IN_STUB,
            _ => 0.0,
        }
    };
    let cycles =
        places[traces.entry_of(edge.target)].iter().map(operations).sum::<f32>() / target.operations_per_cycle();
    cycles * (1.0 - probability) <= probability * (target.control.delay_slots as f32 + 1.0)
}
