//! Priority-based colouring: the range that gains most from a register chooses first.
//!
//! A range takes one register at each of its entries where that is free, and lives in memory at the others. It chooses
//! by two sums over its live-ins: the *gain*, which is what a register saves over memory and must be positive, and the
//! *preference*, which only ranks the registers that have a gain.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::Problem;
use super::live_ins::{LiveInId, LiveIns};
use crate::generate::liveness::temporaries;
use crate::generate::traces::{TraceId, closing_call};
use crate::tuning::allocation::{
    COPY, CROWDING, DETOUR, HOT_SHARE, NEW_REGISTER, PASSING, PORT_CONTENTION, SAME_AS_WEB, UNDECIDED_NEIGHBOUR,
};
use tram_ir::Value;
use tram_target::{CellId, ClassId, Registers, members};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    Open,
    Register(usize),
    Memory,
}

#[derive(Clone, Default)]
struct Entry {
    frequency: f32,
    /// Overwritten by the call before it.
    clobbered: Registers,
    taken: Registers,
    /// How many registers of each class may be taken by values that are used nearby, and by those that only pass through.
    limits: IndexVec<ClassId, [u32; 2]>,
    /// The traces that begin or end here.
    traces: Vec<TraceId>,
    /// By register, the reads of the value in it.
    reads: Vec<(usize, f32)>,
}

struct Colouring<'a> {
    problem: &'a Problem<'a>,
    live_ins: &'a LiveIns<'a>,
    entries: IndexVec<TraceId, Entry>,
    choices: IndexVec<LiveInId, Choice>,
    /// For each trace, the registers taken at any of its entries.
    busy: IndexVec<TraceId, Registers>,
    held_by_web: FxHashMap<Value, Registers>,
    cheap: Registers,
    file_of: Vec<usize>,
}

pub(super) fn choose(problem: &Problem, live_ins: &LiveIns) -> IndexVec<LiveInId, Choice> {
    let target = problem.target;
    let file_of = |&cell: &CellId| target.files.iter().position(|&file| file == target.cells[cell].bank).unwrap_or(0);
    let mut colouring = Colouring {
        problem,
        live_ins,
        entries: entries(problem),
        choices: index_vec![Choice::Open; live_ins.list.len()],
        busy: index_vec![0; problem.traces.list.len()],
        held_by_web: FxHashMap::default(),
        cheap: problem.cheap,
        file_of: target.registers.iter().map(file_of).collect(),
    };
    let mut ranges: FxHashMap<_, Vec<LiveInId>> = FxHashMap::default();
    for (id, live_in) in live_ins.list.iter_enumerated() {
        let Some(place) = live_in.fixed else {
            let range = (live_ins.web[live_in.value], problem.traces.list[live_in.entry].loop_header);
            ranges.entry(range).or_default().push(id);
            continue;
        };
        // The convention may also name a port or memory, which takes nothing from the others.
        if let Some(register) = place.cell.and_then(|cell| target.cells[cell].register) {
            colouring.take(id, register.into());
        }
    }
    let weigh = |range: Vec<LiveInId>| (range.iter().map(|&live_in| live_ins.list[live_in].weight).sum::<f32>(), range);
    let mut ranges: Vec<_> = ranges.into_values().map(weigh).collect();
    ranges.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1[0].cmp(&b.1[0])));
    ranges.iter().for_each(|(_, range)| colouring.colour(range));
    colouring.choices
}

fn entries(problem: &Problem) -> IndexVec<TraceId, Entry> {
    let Problem { function, traces, .. } = *problem;
    let (classes, count) = (&problem.target.classes, problem.target.words().count());
    // Two registers stay free for any one operation's operands.
    let headroom = |class| if class == ClassId::WORDS { problem.headroom } else { 0 };
    let most =
        |class: ClassId| if problem.is_frugal { 0 } else { classes[class].count().saturating_sub(2 + headroom(class)) };
    let limits = classes.indices().map(|class| [most(class) as u32; 2]).collect();
    let mut entries = index_vec![Entry { limits, ..Entry::default() }; traces.list.len()];
    for (id, trace) in traces.list.iter_enumerated() {
        let head = &function.blocks[trace.blocks[0]];
        let blocks = trace.blocks.iter().map(|&block| &function.blocks[block]);
        let hot: Vec<_> = blocks
            .filter(|block| block.frequency >= HOT_SHARE * head.frequency)
            .flat_map(|block| &block.insts)
            .collect();

        // A schedule that overlaps operations keeps more alive than source order does.
        let overlap = (hot.len() / 6).min(2 * problem.target.operations_per_cycle().ceil() as usize);
        let entry = &mut entries[trace.entry];
        entry.frequency += head.frequency;
        entry.traces.push(id);
        for (class, limits) in entry.limits.iter_mut_enumerated() {
            let needed = temporaries(hot.iter().copied(), |value| problem.class(value) == class);
            let (count, overlap) =
                (classes[class].count(), if needed > 0 || class == ClassId::WORDS { overlap } else { 0 });
            for (limit, reserve) in limits.iter_mut().zip([needed.min(count / 2), needed + overlap]) {
                *limit = (*limit).min(count.saturating_sub(reserve) as u32);
            }
        }
        for (from, edge, _) in traces.exits(function, id) {
            let entry = &mut entries[traces.entry_of(edge.target)];
            entry.traces.extend((entry.traces.last() != Some(&id)).then_some(id));
            if let Some(call) = closing_call(&function.blocks[from]) {
                entry.clobbered = (problem.clobbers)(call);
                // The arguments, the callee's address and the return address are all in place at the call.
                let passed = call.inputs.len().min(problem.convention.arguments.len() + 1) + 1;
                let limits = &mut entry.limits[ClassId::WORDS];
                *limits = limits.map(|limit| limit.min(count.saturating_sub(passed + problem.headroom) as u32));
            }
        }
    }
    entries
}

impl Colouring<'_> {
    fn take(&mut self, id: LiveInId, register: usize) {
        let live_in = &self.live_ins.list[id];
        let entry = &mut self.entries[live_in.entry];
        self.choices[id] = Choice::Register(register);
        entry.taken |= 1 << register;
        entry.reads.push((register, live_in.reads));
        entry.traces.iter().for_each(|&trace| self.busy[trace] |= 1 << register);
        *self.held_by_web.entry(self.live_ins.web[live_in.value]).or_default() |= 1 << register;
        self.cheap |= 1 << register;
    }

    fn colour(&mut self, range: &[LiveInId]) {
        let live_ins = &self.live_ins.list;
        let hottest = range.iter().map(|&live_in| self.entries[live_ins[live_in].entry].frequency).fold(0.0, f32::max);
        let is_passing = range.iter().map(|&live_in| live_ins[live_in].weight).sum::<f32>() < PASSING * hottest;
        let free = |&live_in: &LiveInId| {
            let entry = &self.entries[live_ins[live_in].entry];
            let class = self.problem.class(live_ins[live_in].value);
            let registers = self.problem.target.classes[class].registers;
            let has_room = (entry.taken & registers).count_ones() < entry.limits[class][usize::from(is_passing)];
            (live_in, if has_room { registers & !entry.taken & !entry.clobbered } else { 0 })
        };
        let free: FxHashMap<_, _> = range.iter().map(free).collect();
        let mut gains = Gains(vec![0.0; self.file_of.len()]);
        let mut preferences = gains.clone();
        for &live_in in range {
            self.add_gains(live_in, &free, &mut gains);
            self.add_preferences(live_in, free[&live_in], &mut preferences);
        }
        preferences.add(!self.cheap, -NEW_REGISTER);
        let worthwhile = (0..gains.0.len()).rev().filter(|&register| gains.0[register] > 0.0);
        let best =
            worthwhile.max_by(|&a, &b| (gains.0[a] + preferences.0[a]).total_cmp(&(gains.0[b] + preferences.0[b])));
        let value = live_ins[range[0]].value.raw();
        log::trace!("v{value} at {} entries gets register {best:?}", range.len());
        for &live_in in range {
            match best.filter(|&register| free[&live_in] >> register & 1 == 1) {
                Some(register) => self.take(live_in, register),
                None => self.choices[live_in] = Choice::Memory,
            }
        }
    }

    /// What each register would save over memory.
    fn add_gains(&self, id: LiveInId, free: &FxHashMap<LiveInId, Registers>, gains: &mut Gains) {
        let (live_in, here) = (&self.live_ins.list[id], free[&id]);
        let (fetch, store) = (self.live_ins.fetch_cost(live_in.value), self.live_ins.store_cost(live_in.value));
        gains.add(here, live_in.weight);
        live_in.hints.iter().for_each(|&(register, frequency)| gains.add(here & 1 << register, COPY * frequency));
        // Each has the cost of the edge if only this end has a register, and if only the other has.
        let back = live_in.back.iter().map(|&edge| (edge, fetch, store));
        for ((other, frequency), alone, lacking) in back.chain(live_in.onward.iter().map(|&edge| (edge, store, fetch)))
        {
            match (free.get(&other), self.choices[other]) {
                (Some(&there), _) => gains.add(here & !there, -alone * frequency),
                (_, Choice::Register(register)) => {
                    gains.add(here, (lacking - COPY.min(lacking)) * frequency);
                    gains.add(here & 1 << register, COPY * frequency);
                }
                (_, Choice::Memory) => gains.add(here, -alone * frequency),
                (_, Choice::Open) => gains.add(here, UNDECIDED_NEIGHBOUR * lacking * frequency),
            }
        }
    }

    /// What makes one register better than another that saves as much.
    fn add_preferences(&self, id: LiveInId, free: Registers, preferences: &mut Gains) {
        let (target, live_in) = (self.problem.target, &self.live_ins.list[id]);
        let entry = &self.entries[live_in.entry];
        let own = self.held_by_web.get(&self.live_ins.web[live_in.value]).copied().unwrap_or(0);
        preferences.add(own, SAME_AS_WEB);
        for &trace in &entry.traces {
            let frequency = self.problem.function.blocks[self.problem.traces.list[trace].blocks[0]].frequency;
            preferences.add(free & self.busy[trace] & !own, -CROWDING * frequency);
        }
        let file = |file: usize| &target.banks[target.files[file]];
        for &(awkward, frequency) in &live_in.awkward {
            members(awkward).for_each(|awkward| preferences.add(free & file(awkward).registers, -DETOUR * frequency));
        }
        if target.files.len() > 1 && live_in.reads > 0.0 {
            for &(register, reads) in &entry.reads {
                let bank = file(self.file_of[register]);
                preferences
                    .add(free & bank.registers, -PORT_CONTENTION * reads.min(live_in.reads) / bank.reads.len() as f32);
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
