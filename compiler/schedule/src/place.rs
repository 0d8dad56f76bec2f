//! Places one node in one cycle, on the unit and with the operand order that cost least.

use smallvec::SmallVec;
use tram_osal::OpId;

use super::region::{Guard, Node, Val, ValueInfo, Work};
use super::route::{ANYWHERE, EARLY, Transport};
use super::shadow::Shelter;
use super::timeline::{FOREVER, SLOT_COST, StayId, Timeline};
use tram_target::{Binding, Bindings, Buses, CellId, Input, WORD_BITS, members};

/// Wide machines have many like units, and comparing a few of them is enough.
const WORKING_CHOICES: usize = 4;

/// The register in which one input of a selection waits to be overwritten.
#[derive(Clone, Copy)]
enum Ground {
    InPlace(StayId),
    Free(CellId),
}

impl Timeline<'_> {
    /// Places a node in this cycle or not at all. `turn` varies which of equal choices is taken.
    pub fn place(&mut self, node: &Node, cycle: i32, turn: usize) -> Option<()> {
        self.totals.quiet = self.totals.frontier;
        match node.work {
            Work::Fence => Some(()),
            _ if self.is_blocked(cycle, Buses::MAX) || cycle < self.earliest(node) => None,
            Work::Operation(op, bindings) => self.place_operation(node, op, bindings, cycle, turn),
            Work::Select => self.place_select(node, cycle),
        }
    }

    /// Takes the cheapest of the first few choices that work.
    fn cheapest<C: Copy>(&mut self, choices: &[C], step: impl Fn(&mut Self, C) -> Option<()>) -> Option<()> {
        let (mark, mut best, mut working) = (self.mark(), None, 0);
        for (index, &choice) in choices.iter().enumerate() {
            if step(self, choice).is_some() {
                working += 1;
                let is_last = working == WORKING_CHOICES || index + 1 == choices.len();
                if best.is_none_or(|(cost, _)| self.totals.cost < cost) {
                    if is_last {
                        return Some(());
                    }
                    best = Some((self.totals.cost, choice));
                }
            }
            self.undo(mark);
            if working == WORKING_CHOICES {
                break;
            }
        }
        self.attempt(|timeline| step(timeline, best?.1))
    }

    fn place_operation(&mut self, node: &Node, op: OpId, bindings: Bindings, cycle: i32, turn: usize) -> Option<()> {
        let operation = &self.target.operations[&op];
        let mut units: SmallVec<[&Binding; 8]> = members(bindings).map(|index| &operation.bindings[index]).collect();
        units.retain(|binding| self.has_room_for(node, binding, cycle));
        let count = units.len().max(1);
        units.rotate_left(turn % count);
        if count > WORKING_CHOICES / 2 {
            units.sort_by_cached_key(|binding| self.obvious_moves(node, binding));
            units.truncate(WORKING_CHOICES);
        }
        let mut swaps: SmallVec<[_; 8]> = std::iter::once((0, 0)).chain(operation.swaps.iter().copied()).collect();
        let count = swaps.len();
        swaps.rotate_left(turn / 16 % count);
        swaps.truncate(if self.region.shares_operands { WORKING_CHOICES } else { 1 });
        let choices: SmallVec<[_; 8]> =
            units.iter().flat_map(|&binding| swaps.iter().map(move |&swap| (binding, swap))).collect();
        self.cheapest(&choices, |timeline, (binding, (first, second))| {
            let mut inputs = node.inputs.clone();
            if binding.exact {
                inputs.swap(first, second);
            }
            timeline.trigger(node, &inputs, binding, cycle, op)
        })
    }

    /// A quick ranking of units: a result to move out of the way counts against one, an operand in place for it.
    fn obvious_moves(&self, node: &Node, binding: &Binding) -> i32 {
        let outlives = |value: Val| self.values[value].uses > 1 || !node.inputs.contains(&value);
        let blocked = binding.outputs.iter().filter(|output| self.pinned[output.cell].is_some_and(outlives)).count();
        let holds_input =
            |cell: CellId| self.occupants[cell].last().is_some_and(|&it| node.inputs.contains(&self.stays[it].value));
        let shared =
            binding.inputs.iter().enumerate().filter(|&(at, it)| at != binding.trigger && holds_input(it.cell)).count();
        let ports = binding.inputs.iter().fold(0, |buses, input| buses | self.target.bank_of(input.cell).write_buses);
        let distant = node.inputs.iter().filter(|&&value| self.origin(value) & ports == 0).count();
        (blocked + distant) as i32 * 2 - shared as i32
    }

    fn has_room_for(&self, node: &Node, binding: &Binding, cycle: i32) -> bool {
        self.can_write(binding.inputs[binding.trigger].cell, cycle)
            && self.shelter(node, binding, cycle) != Shelter::Lacking
            && self.is_vacant(binding.inputs[binding.trigger].cell, cycle, cycle)
            && self.is_unit_free(binding.unit, cycle, &binding.reservations)
    }

    fn trigger(&mut self, node: &Node, inputs: &[Val], binding: &Binding, cycle: i32, op: OpId) -> Option<()> {
        let (target, port) = (self.target, binding.inputs[binding.trigger]);
        let mut transport = Transport::new(inputs[binding.trigger], port.cell, port.bits, node.line);
        transport.trigger = Some(binding.operation);
        let start = |timeline: &mut Self, guard| {
            timeline.write_operand(Transport { guard, ..transport }, cycle, cycle + port.hold, ANYWHERE)
        };
        match (node.guard, self.shelter(node, binding, cycle)) {
            (Some(guard), _) => {
                self.under_guard(guard, (port.cell, cycle, node.line), |it, guard| start(it, Some(guard)))?
            }
            (_, Shelter::Guard(stay, inverted)) => {
                let cell = self.stays[stay].cell;
                self.read(stay, cycle - target.cells[cell].guard_delay);
                start(self, Some((cell, inverted)))?;
            }
            _ => start(self, None)?,
        }
        // A port without a register has only this cycle, so it goes first.
        for is_transient in [true, false] {
            let is_due = |&(at, input): &(usize, &Input)| {
                at != binding.trigger && target.bank_of(input.cell).transient == is_transient
            };
            for (at, &input) in binding.inputs.iter().enumerate().filter(is_due) {
                self.feed(inputs[at], input, cycle, node.line)?;
            }
        }
        node.reads().for_each(|value| self.consume(value));
        self.reserve_unit(binding.unit, cycle, &binding.reservations);
        self.totals.frontier = self.totals.frontier.max(cycle + binding.reservations.len() as i32);
        for (&value, output) in node.outputs.iter().zip(&binding.outputs) {
            let from = cycle + output.latency;
            let claim = if target.machine.trigger_invalidates_results { cycle + 1 } else { from };
            let stay = self.open_stay(value, output.cell, claim, from, from)?;
            let state = self.value_mut(value);
            state.born = from;
            let is_needed = state.uses > 0;
            self.move_in(stay, is_needed)?;
            if target.machine.always_write_back_results && self.pinned[output.cell] == Some(value) {
                self.evict(output.cell);
                self.rehouse(value)?;
            }
            let wanted = self.demand(value).map_or(0, |demand| demand.buses);
            if wanted != 0 && wanted & target.bank_of(output.cell).read_buses == 0 {
                self.totals.cost += SLOT_COST;
            }
        }
        if let Some(link) = target.control.return_address.filter(|_| Some(op) == target.control.call) {
            let address = self.add_value(ValueInfo::computed(WORD_BITS), 0);
            let stay = self.open_stay(address, link, cycle + 1, cycle + 1, FOREVER)?;
            self.move_in(stay, false)?;
        }
        Some(())
    }

    /// One input waits in a register, and a guarded move in `cycle` overwrites it with the other.
    fn place_select(&mut self, node: &Node, cycle: i32) -> Option<()> {
        let (target, guard) = (self.target, node.guard?);
        let can_overwrite = |cell: CellId| target.bank_of(cell).write_buses & target.control.predicated_buses != 0;
        let demand = self.demand(node.outputs[0]);
        let home = demand.and_then(|demand| demand.home).filter(|&cell| target.cells[cell].register.is_some());
        let mut choices: SmallVec<[_; 8]> = SmallVec::new();
        for kept in [1, 0] {
            let (value, state) = (node.inputs[kept], &self.values[node.inputs[kept]]);
            let is_spent = |&copy: &StayId| {
                let stay = &self.stays[copy];
                let can_be_dropped = state.info.backing.is_some() && self.room() <= 0;
                target.cells[stay.cell].register.is_some()
                    && can_overwrite(stay.cell)
                    && (self.pinned[stay.cell].is_none() || state.uses == 1 || can_be_dropped)
                    && stay.bits >= state.info.bits
                    && stay.until <= cycle
                    && self.deadline(copy) == FOREVER
            };
            choices
                .extend(self.recent_copies(value).into_iter().find(is_spent).map(|copy| (kept, Ground::InPlace(copy))));
        }
        let home = home.filter(|&cell| can_overwrite(cell) && self.is_free(cell, cycle));
        let free = |file: usize| {
            let bank = &target.banks[target.files[file]];
            let cell = self.free_register(bank, cycle - EARLY).or_else(|| self.free_register(bank, cycle));
            Some((demand.map_or(0, |demand| demand.awkward_files >> file & 1), cell.filter(|&it| can_overwrite(it))?))
        };
        let mut free: SmallVec<[_; 16]> = (0..target.files.len()).filter_map(free).collect();
        free.sort_by_key(|&(is_awkward, _)| is_awkward);
        let cells = home.into_iter().chain(free.into_iter().take(3).map(|(_, cell)| cell));
        choices.extend(cells.flat_map(|cell| [1, 0].map(|kept| (kept, Ground::Free(cell)))));
        self.cheapest(&choices, |timeline, (kept, ground)| {
            let guard = Guard { inverted: guard.inverted ^ (kept == 0), ..guard };
            timeline.overwrite(node, kept, guard, ground, cycle)
        })
    }

    fn overwrite(&mut self, node: &Node, kept: usize, guard: Guard, ground: Ground, cycle: i32) -> Option<()> {
        let (waiting, other, result) = (node.inputs[kept], node.inputs[1 - kept], node.outputs[0]);
        let cell = match ground {
            Ground::InPlace(stay) => {
                self.read(stay, cycle);
                self.stays[stay].cell
            }
            Ground::Free(cell) => cell,
        };
        let overwritten = self.open_stay(result, cell, cycle + 1, cycle + 1, cycle + 1)?;
        let pushed_out = self.evict(cell);
        self.pin(result, Some(overwritten));
        self.value_mut(result).born = cycle + 1;
        self.under_guard(guard, (cell, cycle, node.line), |timeline, guard| {
            let transport = Transport { guard: Some(guard), ..Transport::new(other, cell, WORD_BITS, node.line) };
            timeline.transport(transport, cycle, ANYWHERE).map(drop)
        })?;
        if let Ground::Free(_) = ground {
            self.at_or_before(cycle - 1, (waiting, cell), |timeline, write, reach| {
                let stay = timeline.open_stay(waiting, cell, write + 1, write + 1, cycle)?;
                timeline.read(stay, cycle);
                timeline.fill(stay, node.line, reach)
            })?;
        }
        node.reads().for_each(|value| self.consume(value));
        if let Some(value) = pushed_out.filter(|&value| self.values[value].uses > 0) {
            self.rehouse(value)?;
        }
        if self.demand(result).and_then(|demand| demand.home).is_some_and(|home| home != cell) {
            self.totals.cost += 2 * SLOT_COST;
        }
        Some(())
    }
}
