//! Register allocation between regions: a place for every value at every gate. Within a region the scheduler chooses.

mod colour;
mod seats;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use colour::Choice;
pub(super) use seats::source;
use seats::{SeatId, Seats};

use super::convention::{Convention, Place, Spot};
use super::liveness::Liveness;
use super::pool::{Pool, Purpose};
use super::traces::{TraceId, Traces, closing_call};
use tram_ir::{Function, Inst, Value};
use tram_target::{Registers, Target};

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
    pub constants: &'a FxHashMap<Value, u32>,
    pub clobbers: &'a dyn Fn(&Inst) -> Registers,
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
    pub registers: Registers,
}

/// Word 0 of a frame holds its own address, for functions that move the stack pointer.
pub(super) fn frame_offset(slot: usize) -> u32 {
    4 + 4 * slot as u32
}

pub(super) fn allocate(problem: &Problem, pool: &mut Pool) -> Allocation {
    let mut seats = Seats::new(problem);
    fix_by_convention(problem, &mut seats, pool);
    let choices = colour::choose(problem, &seats);

    let mut slots: FxHashMap<Value, Spot> = FxHashMap::default();
    let needs_slot =
        |&id: &SeatId| choices[id] == Choice::Memory && !problem.constants.contains_key(&seats.list[id].value);
    let mut homeless: Vec<_> = seats.list.indices().filter(needs_slot).map(|id| &seats.list[id]).collect();
    homeless.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    for seat in homeless {
        let index = slots.len();
        slots.entry(seats.web[seat.value]).or_insert_with(|| match problem.first_slot {
            Some(first) => Spot::Fixed(pool.address(Purpose::Slot(first + index))),
            None => Spot::Frame(frame_offset(index)),
        });
    }
    let is_stored = find_stored(&seats, &choices);
    let place = |id: SeatId| {
        let seat = &seats.list[id];
        let cell =
            if let Choice::Register(register) = choices[id] { Some(problem.target.registers[register]) } else { None };
        let spot = slots.get(&seats.web[seat.value]).copied().filter(|_| is_stored[id]);
        (seat.value, seat.fixed.unwrap_or(Place { cell, spot }))
    };
    let places: IndexVec<_, Vec<_>> =
        problem.traces.list.indices().map(|gate| seats.at(gate).map(place).collect()).collect();
    let cells = places.iter().flatten().filter_map(|(_, place)| place.cell);
    Allocation {
        is_dissolved: problem.traces.list.indices().map(|trace| dissolves(problem, &places, trace)).collect(),
        slot_count: slots.len(),
        registers: cells.fold(0, |set, cell| set | problem.target.register_set(cell)),
        places,
    }
}

fn fix_by_convention(problem: &Problem, seats: &mut Seats, pool: &mut Pool) {
    let Problem { function, traces, convention, .. } = *problem;
    let entry = traces.trace_of[Function::ENTRY];
    let mut groups = vec![(entry, &function.blocks[Function::ENTRY].params[..])];
    let mut pending = Vec::new();
    for (from, edge, _) in traces.list.indices().flat_map(|trace| traces.exits(function, trace)) {
        if let Some(call) = closing_call(&function.blocks[from]) {
            groups.push((traces.trace_of[edge.target], &call.outputs));
            pending.push(traces.trace_of[edge.target]);
        }
    }
    for (gate, values) in groups {
        for (index, &value) in values.iter().enumerate() {
            seats
                .find(gate, value.into())
                .into_iter()
                .for_each(|seat| seats.list[seat].fixed = Some(convention.place(index, pool)));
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
    for gate in traces.list.indices().filter(|&gate| gate == entry || (is_port && !follows_call[gate])) {
        let place = Place { cell: Some(convention.link), spot: None };
        seats.find(gate, problem.link.into()).into_iter().for_each(|seat| seats.list[seat].fixed = Some(place));
    }
}

/// The seats at which the web's slot holds the value on every path, so that giving up the register needs no store.
fn find_stored(seats: &Seats, choices: &IndexVec<SeatId, Choice>) -> IndexVec<SeatId, bool> {
    let mut is_stored = index_vec![true; seats.list.len()];
    let web = |seat: SeatId| seats.web[seats.list[seat].value];
    let is_new = |&id: &SeatId| {
        let seat = &seats.list[id];
        seat.is_fresh || seat.fixed.is_some() || seat.back.iter().any(|&(before, _)| web(before) != web(id))
    };
    let mut pending: Vec<_> = seats.list.indices().filter(is_new).collect();
    while let Some(seat) = pending.pop() {
        if choices[seat] != Choice::Memory && std::mem::replace(&mut is_stored[seat], false) {
            pending.extend(seats.list[seat].onward.iter().map(|&(next, _)| next));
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
            (Place { spot: Some(spot), .. }, had) if had.spot != Some(spot) => 1.0,
            (Place { cell: Some(_), .. }, Place { cell: None, spot: Some(_) }) => 1.0,
            (Place { cell: Some(cell), .. }, had) if had.cell != Some(cell) => 0.35,
            _ => 0.0,
        }
    };
    let cycles =
        places[traces.gate_of(edge.target)].iter().map(operations).sum::<f32>() / target.operations_per_cycle();
    cycles * (1.0 - probability) <= probability * (target.control.delay_slots as f32 + 1.0)
}
