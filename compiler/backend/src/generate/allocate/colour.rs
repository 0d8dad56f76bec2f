//! Chooses registers for the seats, by priority. A *piece* is the seats of one web within one loop.
//!
//! No choice can be wrong, only slow: a piece takes one register wherever that is free and lives in memory elsewhere,
//! and the scheduler makes whatever moves that implies.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::Problem;
use super::seats::{SeatId, Seats};
use crate::generate::liveness::temporaries;
use crate::generate::traces::{TraceId, closing_call};
use tram_ir::Value;
use tram_target::{Registers, members};

/// A copy between registers, in the unit of the seats' weights.
const COPY: f32 = 0.45;
/// Sharing a register with a value at another exit of the same trace, which the scheduler may have to move aside.
const CROWDING: f32 = 0.15;
const DETOUR: f32 = 0.5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    Open,
    Register(usize),
    Memory,
}

#[derive(Clone, Default)]
struct Gate {
    frequency: f32,
    /// Overwritten by the call before it.
    clobbered: Registers,
    taken: Registers,
    /// How many registers may be taken by values that are used nearby, and by those that only pass through.
    limits: [u32; 2],
    /// The traces that begin or end here.
    traces: Vec<TraceId>,
    /// By register, the reads of the value in it.
    reads: Vec<(usize, f32)>,
}

struct Colouring<'a> {
    problem: &'a Problem<'a>,
    seats: &'a Seats<'a>,
    gates: IndexVec<TraceId, Gate>,
    choices: IndexVec<SeatId, Choice>,
    /// For each trace, the registers taken at any of its gates.
    busy: IndexVec<TraceId, Registers>,
    held_by_web: FxHashMap<Value, Registers>,
    cheap: Registers,
    file_of: Vec<usize>,
}

pub(super) fn choose(problem: &Problem, seats: &Seats) -> IndexVec<SeatId, Choice> {
    let target = problem.target;
    let file_of = |&cell| {
        target.files.iter().position(|&file| file == target.cells[cell as tram_target::CellId].bank).unwrap_or(0)
    };
    let mut colouring = Colouring {
        problem,
        seats,
        gates: gates(problem),
        choices: index_vec![Choice::Open; seats.list.len()],
        busy: index_vec![0; problem.traces.list.len()],
        held_by_web: FxHashMap::default(),
        cheap: problem.cheap,
        file_of: target.registers.iter().map(file_of).collect(),
    };
    let mut pieces: FxHashMap<_, Vec<SeatId>> = FxHashMap::default();
    for (id, seat) in seats.list.iter_enumerated() {
        match seat.fixed.map(|place| place.cell.and_then(|cell| target.cells[cell].register)) {
            Some(Some(register)) => colouring.take(id, register.into()),
            Some(None) => {}
            None => pieces.entry((seats.web[seat.value], problem.traces.list[seat.gate].zone)).or_default().push(id),
        }
    }
    let weigh = |piece: Vec<SeatId>| (piece.iter().map(|&seat| seats.list[seat].weight).sum::<f32>(), piece);
    let mut pieces: Vec<_> = pieces.into_values().map(weigh).collect();
    pieces.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1[0].cmp(&b.1[0])));
    pieces.iter().for_each(|(_, piece)| colouring.colour(piece));
    colouring.choices
}

fn gates(problem: &Problem) -> IndexVec<TraceId, Gate> {
    let Problem { function, traces, .. } = *problem;
    let count = problem.target.registers.len();
    let most = if problem.is_frugal { 0 } else { count.saturating_sub(2 + problem.headroom) };
    let mut gates = index_vec![Gate { limits: [most as u32; 2], ..Gate::default() }; traces.list.len()];
    for (id, trace) in traces.list.iter_enumerated() {
        let head = &function.blocks[trace.blocks[0]];
        let blocks = trace.blocks.iter().map(|&block| &function.blocks[block]);
        let hot: Vec<_> =
            blocks.filter(|block| block.frequency * 4.0 >= head.frequency).flat_map(|block| &block.insts).collect();
        let needed = temporaries(hot.iter().copied());
        let overlap = (hot.len() / 6).min(2 * problem.target.operations_per_cycle().ceil() as usize);
        let gate = &mut gates[trace.gate];
        gate.frequency += head.frequency;
        gate.traces.push(id);
        for (limit, reserve) in gate.limits.iter_mut().zip([needed.min(count / 2), needed + overlap]) {
            *limit = (*limit).min(count.saturating_sub(reserve) as u32);
        }
        for (from, edge, _) in traces.exits(function, id) {
            let gate = &mut gates[traces.gate_of(edge.target)];
            gate.traces.extend((gate.traces.last() != Some(&id)).then_some(id));
            if let Some(call) = closing_call(&function.blocks[from]) {
                gate.clobbered = (problem.clobbers)(call);
                let passed = call.inputs.len().min(problem.convention.arguments.len() + 1) + 1;
                gate.limits =
                    gate.limits.map(|limit| limit.min(count.saturating_sub(passed + problem.headroom) as u32));
            }
        }
    }
    gates
}

impl Colouring<'_> {
    fn take(&mut self, id: SeatId, register: usize) {
        let seat = &self.seats.list[id];
        let gate = &mut self.gates[seat.gate];
        self.choices[id] = Choice::Register(register);
        gate.taken |= 1 << register;
        gate.reads.push((register, seat.reads));
        gate.traces.iter().for_each(|&trace| self.busy[trace] |= 1 << register);
        *self.held_by_web.entry(self.seats.web[seat.value]).or_default() |= 1 << register;
        self.cheap |= 1 << register;
    }

    fn colour(&mut self, piece: &[SeatId]) {
        let seats = &self.seats.list;
        let hottest = piece.iter().map(|&seat| self.gates[seats[seat].gate].frequency).fold(0.0, f32::max);
        let is_passing = piece.iter().map(|&seat| seats[seat].weight).sum::<f32>() < 0.7 * hottest;
        let free = |&seat: &SeatId| {
            let gate = &self.gates[seats[seat].gate];
            let has_room = gate.taken.count_ones() < gate.limits[usize::from(is_passing)];
            let class = self.problem.target.class_of(self.problem.function.types[seats[seat].value]);
            (seat, if has_room { class.registers & !gate.taken & !gate.clobbered } else { 0 })
        };
        let free: FxHashMap<_, _> = piece.iter().map(free).collect();
        let mut gains = Gains(vec![0.0; self.file_of.len()]);
        let mut comforts = gains.clone();
        for &seat in piece {
            self.add_gains(seat, &free, &mut gains);
            self.add_comforts(seat, free[&seat], &mut comforts);
        }
        comforts.add(!self.cheap, -0.02);
        let worthwhile = (0..gains.0.len()).rev().filter(|&register| gains.0[register] > 0.0);
        let best = worthwhile.max_by(|&a, &b| (gains.0[a] + comforts.0[a]).total_cmp(&(gains.0[b] + comforts.0[b])));
        for &seat in piece {
            match best.filter(|&register| free[&seat] >> register & 1 == 1) {
                Some(register) => self.take(seat, register),
                None => self.choices[seat] = Choice::Memory,
            }
        }
    }

    /// What each register would save over memory.
    fn add_gains(&self, id: SeatId, free: &FxHashMap<SeatId, Registers>, gains: &mut Gains) {
        let (seat, here) = (&self.seats.list[id], free[&id]);
        let (fetch, store) = (self.seats.fetch_cost(seat.value), self.seats.store_cost(seat.value));
        gains.add(here, seat.weight);
        seat.hints.iter().for_each(|&(register, frequency)| gains.add(here & 1 << register, COPY * frequency));
        // Each has the cost of the edge if only this end has a register, and if only the other has.
        let back = seat.back.iter().map(|&edge| (edge, fetch, store));
        for ((other, frequency), alone, lacking) in back.chain(seat.onward.iter().map(|&edge| (edge, store, fetch))) {
            match (free.get(&other), self.choices[other]) {
                (Some(&there), _) => gains.add(here & !there, -alone * frequency),
                (_, Choice::Register(register)) => {
                    gains.add(here, (lacking - COPY.min(lacking)) * frequency);
                    gains.add(here & 1 << register, COPY * frequency);
                }
                (_, Choice::Memory) => gains.add(here, -alone * frequency),
                (_, Choice::Open) => gains.add(here, 0.25 * lacking * frequency),
            }
        }
    }

    /// What makes one register better than another that saves as much.
    fn add_comforts(&self, id: SeatId, free: Registers, comforts: &mut Gains) {
        let (target, seat) = (self.problem.target, &self.seats.list[id]);
        let gate = &self.gates[seat.gate];
        let own = self.held_by_web.get(&self.seats.web[seat.value]).copied().unwrap_or(0);
        comforts.add(own, 0.01);
        for &trace in &gate.traces {
            let frequency = self.problem.function.blocks[self.problem.traces.list[trace].blocks[0]].frequency;
            comforts.add(free & self.busy[trace] & !own, -CROWDING * frequency);
        }
        let file = |file: usize| &target.banks[target.files[file]];
        for &(awkward, frequency) in &seat.awkward {
            members(awkward).for_each(|awkward| comforts.add(free & file(awkward).registers, -DETOUR * frequency));
        }
        if target.files.len() > 1 && seat.reads > 0.0 {
            for &(register, reads) in &gate.reads {
                let bank = file(self.file_of[register]);
                comforts.add(free & bank.registers, -0.1 * reads.min(seat.reads) / bank.reads.len() as f32);
            }
        }
    }
}

#[derive(Clone)]
struct Gains(Vec<f32>);

impl Gains {
    fn add(&mut self, registers: Registers, gain: f32) {
        let count = self.0.len();
        members(registers).take_while(|&register| register < count).for_each(|register| self.0[register] += gain);
    }
}
