//! Schedules the code up to one exit, by one plan: a list scheduler, then the exit's registers and its transfer.

use smallvec::SmallVec;

use super::region::{NodeId, Val, Work};
use super::route::ANYWHERE;
use super::spill::{LOOK_BACK, Pressure};
use super::timeline::{FOREVER, StayId, Timeline};
use tram_target::CellId;

/// Everything that steers one run. The same plan always gives the same schedule.
#[derive(Clone)]
pub(super) struct Plan {
    /// The segment's nodes, each after its predecessors.
    pub steps: Vec<Step>,
    /// How many of the first unplaced steps compete. It bounds how many values are live at once.
    pub window: usize,
    /// How much earlier a node counts if it ends the life of a value that waits in a result port.
    pub bypass_bonus: f32,
    pub allowance: i32,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub node: NodeId,
    /// Added to the cycle in which the node could go; the least sum goes first.
    pub handicap: f32,
    /// How many cycles it waits when it could go.
    pub delay: u8,
    pub turn: u8,
}

#[derive(Clone, Copy)]
pub(super) struct Outcome {
    /// The first cycle after the exit.
    pub end: i32,
    /// What `end` could be if the transfer had its bus early enough to have its delay slots filled.
    pub hope: i32,
    pub cost: i32,
}

/// One run of one plan.
pub(super) struct Run<'a, 't> {
    pub timeline: &'a mut Timeline<'t>,
    pub plan: &'a Plan,
    pub pressure: Pressure<'a>,
    /// The cycle for the transfer, which everything else must then fit round; otherwise it goes last.
    pub transfer_at: Option<i32>,
}

#[derive(Clone, Copy)]
enum Progress {
    /// For this many predecessors.
    Waiting(usize),
    /// It cannot go before `bound`; `floor` is what its dependences alone demand.
    Ready { bound: i32, floor: i32 },
}

impl Run<'_, '_> {
    /// Gives nothing if the exit's cycle cannot be kept. The caller undoes a failed run.
    pub fn finish(mut self) -> Option<Outcome> {
        let region = self.timeline.region;
        let exit = &region.exits[self.timeline.ends.len()];
        let slots = self.timeline.target.control.delay_slots;
        self.place_steps(exit.transfer)?;
        let locked = self.bind_all(&exit.bindings)?;
        let timeline = &mut *self.timeline;
        let mut hope = timeline.totals.frontier;
        let mut end = hope;
        if let Some(transfer) = exit.transfer {
            let node = &region.nodes[transfer];
            let cycle = match timeline.times[transfer] {
                Some(cycle) => cycle,
                None => {
                    let floor = timeline.ends.last().copied().unwrap_or(0);
                    let mark = timeline.mark();
                    let mut cycle = timeline.force(node, floor.max(hope - slots - 1), &self.pressure)?;
                    // What had to be spilled or reloaded for the transfer must be over in time too.
                    while timeline.totals.frontier > cycle + slots + 1 {
                        timeline.undo(mark);
                        cycle = timeline.force(node, cycle + 1, &self.pressure)?;
                    }
                    let decided = timeline.operands_ready(node) + i32::from(node.guard.is_some());
                    hope = hope.max(floor.max(decided).min(cycle) + slots + 1);
                    timeline.set_time(transfer, cycle);
                    cycle
                }
            };
            end = cycle + slots + 1;
        }
        if timeline.totals.frontier > end {
            return None;
        }
        locked.into_iter().for_each(|stay| timeline.stay_mut(stay).until = end);
        timeline.totals.frontier = end;
        Some(Outcome { end, hope, cost: timeline.totals.cost })
    }

    fn deadline(&self) -> i32 {
        self.transfer_at.map_or(FOREVER, |cycle| cycle + self.timeline.target.control.delay_slots + 1)
    }

    fn ready(&self, step: &Step) -> Progress {
        let timeline = &*self.timeline;
        let node = &timeline.region.nodes[step.node];
        let start = timeline.earliest(node);
        let floor =
            node.after.iter().filter_map(|&(from, delay)| Some(timeline.times[from]? + delay)).fold(start, i32::max);
        Progress::Ready { bound: floor.max(timeline.operands_ready(node)) + i32::from(step.delay), floor }
    }

    fn place_steps(&mut self, transfer: Option<NodeId>) -> Option<()> {
        let (graph, steps, positions) = (self.timeline.graph, &self.plan.steps, self.pressure.positions);
        let start = |step: &Step| match graph.predecessors[step.node].len() {
            0 => self.ready(step),
            count => Progress::Waiting(count),
        };
        let mut progress: Vec<_> = steps.iter().map(start).collect();
        let mut pending: Vec<usize> = (0..steps.len()).rev().collect();
        while !pending.is_empty() {
            self.place_transfer_when_due(transfer, false)?;
            let index = pending.remove(self.place_next(&pending, &mut progress)?);
            for &next in graph.successors[steps[index].node].iter().filter(|&&next| Some(next) != transfer) {
                let index = (positions[next] - positions[steps[0].node]) as usize;
                if let Progress::Waiting(count) = progress[index] {
                    progress[index] = if count == 1 { self.ready(&steps[index]) } else { Progress::Waiting(count - 1) };
                }
            }
            if self.timeline.totals.frontier > self.deadline() {
                return None;
            }
        }
        self.place_transfer_when_due(transfer, true)
    }

    /// The transfer takes its bus before the nodes around its cycle can.
    fn place_transfer_when_due(&mut self, transfer: Option<NodeId>, is_last_chance: bool) -> Option<()> {
        let (Some(id), Some(cycle)) = (transfer, self.transfer_at) else { return Some(()) };
        let timeline = &mut *self.timeline;
        let is_due = is_last_chance || timeline.totals.frontier + LOOK_BACK / 3 >= cycle;
        let is_ready = || timeline.graph.predecessors[id].iter().all(|&from| timeline.times[from].is_some());
        if timeline.times[id].is_none() && is_due && is_ready() {
            let node = &timeline.region.nodes[id];
            if node.reads().all(|value| timeline.is_available(value)) {
                timeline.place(node, cycle, 0)?;
            } else if timeline.force(node, cycle, &self.pressure)? != cycle {
                return None;
            }
            timeline.set_time(id, cycle);
        }
        Some(())
    }

    /// Places the most urgent of the steps at the end of `pending`, and says which that was.
    fn place_next(&mut self, pending: &[usize], progress: &mut [Progress]) -> Option<usize> {
        let (region, steps, timeline) = (self.timeline.region, &self.plan.steps, &mut *self.timeline);
        let (room, frontier) = (timeline.room() + self.pressure.allowance, timeline.totals.frontier);
        let mut candidates: SmallVec<[(usize, f32, i32); 16]> = SmallVec::new();
        for (at, &index) in pending.iter().enumerate().rev().take(self.plan.window) {
            let Progress::Ready { bound, .. } = progress[index] else { continue };
            let node = &region.nodes[steps[index].node];
            // Only the oldest step may use up the last registers, so running ahead never causes a spill.
            let takes_registers = || timeline.growth(node) > 0 || !node.reads().all(|it| timeline.is_available(it));
            if at + 1 < pending.len() && room < 3 && takes_registers() {
                continue;
            }
            let frees_port = |&value: &Val| {
                let state = &timeline.values[value];
                state.uses == 1
                    && state.pin.is_some_and(|pin| timeline.target.bank_of(timeline.stays[pin].cell).is_port)
            };
            let bonus = self.plan.bypass_bonus * node.reads().filter(frees_port).count() as f32;
            candidates.push((at, steps[index].handicap - bonus, bound.max(timeline.totals.progress - LOOK_BACK)));
        }
        let key = |&(_, handicap, bound): &(usize, f32, i32)| handicap + bound as f32;
        loop {
            let (at, _, bound) = candidates.iter_mut().min_by(|a, b| key(a).total_cmp(&key(b)))?;
            let Progress::Ready { floor, bound: remembered } = &mut progress[pending[*at]] else { return None };
            let step = &steps[pending[*at]];
            let node = &region.nodes[step.node];
            let is_plain =
                room.max(0) >= timeline.growth(node) && node.reads().all(|value| timeline.is_available(value));
            let cycle = if node.work == Work::Fence {
                *floor
            } else if !is_plain || (*bound > frontier && *bound > timeline.patience(node.inputs.len() + 1)) {
                timeline.force(node, (*floor).max(timeline.totals.progress - LOOK_BACK / 3), &self.pressure)?
            } else if timeline.place(node, *bound, step.turn.into()).is_some() {
                *bound
            } else {
                *bound += 1;
                // Past the frontier only registers were lacking, and other nodes may free some.
                *remembered = (*bound).min(frontier).max(*remembered);
                continue;
            };
            timeline.set_time(step.node, cycle);
            timeline.totals.progress = timeline.totals.progress.max(cycle);
            return Some(*at);
        }
    }

    /// Puts each value in its register, and gives the stays, which nothing can follow until they are ended.
    fn bind_all(&mut self, bindings: &[(CellId, Val)]) -> Option<Vec<StayId>> {
        let (mut pending, mut locked) = (bindings.to_vec(), Vec::new());
        let deadline = self.deadline();
        while !pending.is_empty() {
            let timeline = &mut *self.timeline;
            // First those in place, then those that push nothing out; what remains are cycles.
            let difficulty = |(cell, value): (CellId, Val)| {
                (timeline.pinned[cell].is_some(), !timeline.is_available(value), timeline.values[value].born)
            };
            let in_place = pending.iter().rposition(|&(cell, value)| timeline.present(cell, value).is_some());
            let (cell, value) =
                pending.swap_remove(in_place.or_else(|| (0..pending.len()).min_by_key(|&at| difficulty(pending[at])))?);
            let stay = match timeline.present(cell, value) {
                Some(stay) => stay,
                None if deadline < FOREVER && timeline.is_available(value) => timeline.commit(cell, value, deadline)?,
                None => timeline.insist(&[value], &self.pressure, |timeline| timeline.commit(cell, value, FOREVER))?,
            };
            timeline.read(stay, FOREVER);
            if timeline.values[value].uses > 1 && timeline.pinned[cell].is_none() && timeline.can_keep(value, cell) {
                timeline.pin(value, Some(stay));
            }
            timeline.consume(value);
            locked.push(stay);
        }
        Some(locked)
    }
}

impl Timeline<'_> {
    /// The value's stay, if it is the last in the cell and complete.
    fn present(&self, cell: CellId, value: Val) -> Option<StayId> {
        let bits = self.values[value].info.bits.min(self.target.bank_of(cell).width);
        self.occupants[cell]
            .last()
            .copied()
            .filter(|&stay| self.stays[stay].value == value && self.stays[stay].bits >= bits)
    }

    /// Writes a value to a register as early as possible, and before the cycle `deadline`.
    pub fn commit(&mut self, cell: CellId, value: Val, deadline: i32) -> Option<StayId> {
        if let Some(stay) = self.present(cell, value) {
            return Some(stay);
        }
        self.totals.quiet = self.totals.frontier;
        let first = self.last_use(cell).max(self.values[value].born).max(self.totals.frontier - LOOK_BACK).max(0);
        (first..deadline.min(self.patience(2))).find_map(|write| {
            self.attempt(|timeline| {
                let stay = timeline.open_stay(value, cell, write + 1, write + 1, FOREVER)?;
                timeline.fill(stay, tram_ir::Line::default(), ANYWHERE)?;
                timeline.move_in(stay, false).map(|()| stay)
            })
        })
    }
}
