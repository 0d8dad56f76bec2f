//! Brings a value to a cell: by bypass, from a register, as an immediate, or through other register files.

use smallvec::SmallVec;
use tram_adf::OperationId;

use super::cycle::{Cycle, Wiring};
use super::region::{Guard, Val};
use super::timeline::{Move, MoveId, Source, StayId, Timeline};
use tram_ir::Line;
use tram_target::{Bank, Buses, CellId, Input, Socket, WORD_BITS};

/// How many cycles before it is needed a value may be put in a port or a passing register.
pub(super) const EARLY: i32 = 4;
/// The same, where going early lets the value come straight from the unit that made it.
pub(super) const EARLY_BYPASS: i32 = 10;
/// Constants collect many copies; only the newest are worth a look.
const RECENT_COPIES: usize = 6;

/// How much a route may cost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// From a result port or a short immediate.
    Bypass,
    /// From anywhere, through files that are fewer than this many moves from the value.
    Within(u32),
}

pub(super) const ANYWHERE: Reach = Reach::Within(u32::MAX);

/// A move whose source is yet to be found.
#[derive(Clone, Copy)]
pub(super) struct Transport {
    pub value: Val,
    pub destination: CellId,
    /// How many low bits the destination needs.
    pub bits: u32,
    pub guard: Option<(CellId, bool)>,
    pub trigger: Option<OperationId>,
    pub line: Line,
}

impl Transport {
    pub fn new(value: Val, destination: CellId, bits: u32, line: Line) -> Self {
        Self { value, destination, bits, guard: None, trigger: None, line }
    }
}

impl Timeline<'_> {
    pub fn recent_copies(&self, value: Val) -> SmallVec<[StayId; 8]> {
        let mut copies: SmallVec<_> = self.copies[value].iter().rev().take(RECENT_COPIES).copied().collect();
        copies.extend(
            self.values[value].pin.filter(|pin| self.copies[value].len() > RECENT_COPIES && !copies.contains(pin)),
        );
        copies
    }

    /// Whether all of these buses are plainly taken, which spares looking for a move on them.
    pub fn is_blocked(&self, cycle: i32, buses: Buses) -> bool {
        let is_blocked = |cycle: &Cycle| cycle.taken == self.target.buses_carrying(0) || buses & !cycle.fixed == 0;
        cycle < 0 || self.cycle(cycle).is_some_and(is_blocked)
    }

    /// Whether a move to the cell could be added in this cycle, for all that a quick look shows.
    pub fn can_write(&self, cell: CellId, cycle: i32) -> bool {
        self.can_write_bank(self.target.bank_of(cell), cycle)
    }

    pub fn can_write_bank(&self, bank: &Bank, cycle: i32) -> bool {
        let seats = self.cycle(cycle).map_or(&[][..], |it| &it.seats);
        let is_free =
            |socket: &Socket| seats.iter().all(|seat| !self.moves[seat.owner].wiring.writes_through(socket.id));
        !self.is_blocked(cycle, bank.write_buses) && bank.writes.iter().any(is_free)
    }

    /// Adds the move in exactly this cycle, with any earlier moves that lead up to it.
    pub fn transport(&mut self, transport: Transport, cycle: i32, reach: Reach) -> Option<MoveId> {
        let (target, info) = (self.target, self.values[transport.value].info);
        let bits = transport.bits.min(info.bits);
        let guarded =
            transport.guard.map_or(Buses::MAX, |(cell, inverted)| target.cells[cell].guards[usize::from(inverted)]);
        let allowed = target.bank_of(transport.destination).write_buses & target.buses_carrying(bits) & guarded;
        if self.is_blocked(cycle, allowed) {
            return None;
        }
        if let Some((immediate, range)) = info.immediate {
            let buses = allowed & target.immediates.short_buses(range);
            if let Some(id) = self.connect(transport, Source::Short(immediate), cycle, buses) {
                return Some(id);
            }
        }
        let copies = self.recent_copies(transport.value);
        for from_port in [true, false].into_iter().take(if reach == Reach::Bypass { 1 } else { 2 }) {
            for &copy in &copies {
                let stay = &self.stays[copy];
                if target.bank_of(stay.cell).is_port == from_port
                    && stay.bits >= bits
                    && (copy >= self.totals.stale || self.values[transport.value].pin == Some(copy))
                    && self.is_readable(copy, cycle)
                    && let Some(id) = self.connect(transport, Source::Stay(copy), cycle, allowed)
                {
                    return Some(id);
                }
            }
        }
        let Reach::Within(limit) = reach else { return None };
        self.by_long_immediate(transport, cycle, allowed).or_else(|| self.by_relay(transport, cycle, allowed, limit))
    }

    /// Adds the move on any sockets that are free and share an allowed bus.
    fn connect(&mut self, transport: Transport, source: Source, cycle: i32, allowed: Buses) -> Option<MoveId> {
        let target = self.target;
        let Transport { destination, guard, trigger, line, .. } = transport;
        let cell = if let Source::Stay(stay) = source { Some(self.stays[stay].cell) } else { None };
        let reachable = allowed & cell.map_or(Buses::MAX, |cell| target.bank_of(cell).read_buses);
        if reachable == 0 || self.is_blocked(cycle, reachable) {
            return None;
        }
        let others = self.cycle(cycle).map_or(&[][..], |it| &it.seats).iter().map(|seat| self.moves[seat.owner].wiring);
        let mut choices = Wiring::choices(target, others, (cell, destination), allowed).into_iter();
        choices.find_map(|wiring| self.add_move(Move { cycle, source, destination, guard, trigger, line, wiring }))
    }

    /// The cycles, latest first, in which a move could prepare for a read in `cycle`. They reach back to the frontier,
    /// beyond which there is always room.
    fn cycles_up_to(&self, cycle: i32, value: Val, early: i32) -> impl Iterator<Item = i32> + use<> {
        let first = (cycle - early).min(self.totals.quiet.max(cycle - 8 * EARLY));
        (first.max(self.values[value].born)..=cycle).rev()
    }

    fn by_long_immediate(&mut self, transport: Transport, cycle: i32, allowed: Buses) -> Option<MoveId> {
        let (immediate, range) = self.values[transport.value].info.immediate?;
        let templates = self.target.immediates.templates.iter().enumerate();
        for (index, template) in templates.filter(|(_, it)| it.range.contains(range) && it.read_buses & allowed != 0) {
            for write in self.cycles_up_to(cycle - 1, transport.value, EARLY) {
                if self.cycle(write).is_some_and(|it| it.long_immediate.is_some() || it.fixed & template.slots != 0) {
                    continue;
                }
                let vacant = template.cells.iter().copied().filter(|&cell| self.is_vacant(cell, write + 1, cycle));
                // The register loaded longest ago is the least likely to be read again.
                let Some(cell) = vacant.min_by_key(|&cell| self.occupants[cell].last().copied()) else { break };
                let mark = self.mark();
                let stay = self.open_stay(transport.value, cell, write + 1, write + 1, cycle)?;
                let Some(id) = self.connect(transport, Source::Stay(stay), cycle, allowed) else {
                    self.undo(mark);
                    break;
                };
                let (source, wiring) = (Source::Long(immediate, index), Wiring::of_long_immediate(template.slots));
                let (guard, trigger, line) = (None, None, transport.line);
                let load = Move { cycle: write, source, destination: cell, guard, trigger, line, wiring };
                if self.add_move(load).is_some() {
                    return Some(id);
                }
                self.undo(mark);
            }
        }
        None
    }

    /// The buses that a value can be put on from where it is kept.
    pub fn origin(&self, value: Val) -> Buses {
        let (target, state) = (self.target, &self.values[value]);
        let kept = state.pin.map_or(0, |pin| target.bank_of(self.stays[pin].cell).read_buses);
        let immediate = state.info.immediate.map_or(0, |(_, range)| target.immediates.buses_for(range));
        (kept | immediate) & target.buses_carrying(state.info.bits)
    }

    fn by_relay(&mut self, transport: Transport, cycle: i32, allowed: Buses, limit: u32) -> Option<MoveId> {
        let (target, value) = (self.target, transport.value);
        let origin = self.origin(value);
        if origin & allowed != 0 {
            return None;
        }
        let wide = target.buses_carrying(self.values[value].info.bits.min(WORD_BITS));
        let files = target.files.iter().map(|&file| &target.banks[file]).filter(|file| file.read_buses & allowed != 0);
        let reached = files.filter_map(|file| Some((target.distance(origin, file.write_buses & wide)?, file)));
        let mut stops: SmallVec<[_; 8]> = reached.filter(|&(distance, _)| distance < limit).collect();
        stops.sort_by_key(|&(distance, _)| distance);
        // A relay always has room in the end, so one is always among those tried.
        let relay = stops.iter().position(|(_, file)| file.scratch.is_some());
        for (_, &(distance, file)) in stops.iter().enumerate().filter(|&(at, _)| at < 2 || Some(at) == relay) {
            for write in self.cycles_up_to(cycle - 1, value, EARLY / 2) {
                if self.is_blocked(cycle, file.read_buses & allowed) {
                    break;
                }
                if !self.can_write_bank(file, write) {
                    continue;
                }
                let Some(cell) = self.passing_register(file, value, write + 1, cycle) else { break };
                let mark = self.mark();
                let stay = self.open_stay(value, cell, write + 1, write + 1, cycle)?;
                let Some(id) = self.connect(transport, Source::Stay(stay), cycle, allowed) else {
                    self.undo(mark);
                    break;
                };
                if self.fill(stay, transport.line, Reach::Within(distance)).is_some() {
                    return Some(id);
                }
                self.undo(mark);
            }
        }
        None
    }

    /// Adds the move that starts a stay in a register.
    pub fn fill(&mut self, stay: StayId, line: Line, reach: Reach) -> Option<()> {
        let it = self.stays[stay];
        self.stay_mut(stay).writer =
            Some(self.transport(Transport::new(it.value, it.cell, it.bits, line), it.from - 1, reach)?);
        Some(())
    }

    /// Tries a step in the cycles up to `cycle`, first insisting on a bypass.
    pub fn at_or_before<T>(
        &mut self,
        cycle: i32,
        (value, destination): (Val, CellId),
        mut step: impl FnMut(&mut Self, i32, Reach) -> Option<T>,
    ) -> Option<T> {
        let target = self.target;
        let mut try_in = |it: &mut Self, write, reach| {
            it.can_write(destination, write).then(|| it.attempt(|it| step(it, write, reach)))?
        };
        let port = self.recent_copies(value).into_iter().find(|&copy| target.bank_of(self.stays[copy].cell).is_port);
        if let Some(port) = port {
            let last = self.deadline(port).min(cycle);
            let mut cycles = (self.stays[port].from.max(cycle - EARLY_BYPASS)..=last).rev().take(EARLY as usize);
            if let Some(done) = cycles.find_map(|write| try_in(self, write, Reach::Bypass)) {
                return Some(done);
            }
        }
        self.cycles_up_to(cycle, value, EARLY).find_map(|write| try_in(self, write, ANYWHERE))
    }

    /// Has a value in an operand port for a trigger in `cycle`, by no move at all if it is still there.
    pub fn feed(&mut self, value: Val, input: Input, cycle: i32, line: Line) -> Option<()> {
        let (bits, until) = (input.bits.min(self.values[value].info.bits), cycle + input.hold);
        let transient = self.target.bank_of(input.cell).transient;
        let present = self.rank(input.cell, cycle).checked_sub(1).map(|index| self.occupants[input.cell][index]);
        let serves = |&stay: &StayId| {
            self.stays[stay].value == value
                && self.stays[stay].bits >= bits
                && !transient
                && self.region.shares_operands
        };
        if let Some(stay) =
            present.filter(serves).filter(|&stay| self.is_readable(stay, cycle) && self.is_readable(stay, until))
        {
            self.read(stay, until);
            return Some(());
        }
        let write = |timeline: &mut Self, at, reach| {
            timeline.write_operand(Transport::new(value, input.cell, bits, line), at, until, reach)
        };
        match self.is_vacant(input.cell, cycle, until) {
            false => None,
            true if transient => write(self, cycle, ANYWHERE),
            true => self.at_or_before(cycle, (value, input.cell), write),
        }
    }

    pub fn write_operand(&mut self, transport: Transport, cycle: i32, until: i32, reach: Reach) -> Option<()> {
        let stay = self.open_stay(transport.value, transport.destination, cycle, cycle, until)?;
        // A port that can also be read shows the value only a cycle later, so the stay must serve no reader.
        let (port, cell) = (self.target.bank_of(transport.destination), &self.target.cells[transport.destination]);
        let is_private = port.read_buses == 0 && cell.guards == [0; 2];
        self.stays[stay].bits = if is_private { self.stays[stay].bits.min(transport.bits) } else { 0 };
        self.transport(transport, cycle, reach)?;
        self.move_in(stay, false)
    }

    /// Runs a step that adds a move to `destination` in this cycle, under a guard that it then finds or makes. The
    /// guard comes second because it can always be set earlier.
    pub fn under_guard(
        &mut self,
        guard: Guard,
        (destination, cycle, line): (CellId, i32, Line),
        step: impl Fn(&mut Self, (CellId, bool)) -> Option<()>,
    ) -> Option<()> {
        let (target, control) = (self.target, &self.target.control);
        let buses = target.bank_of(destination).write_buses;
        let can_guard = |cell: CellId| target.cells[cell].guards[usize::from(guard.inverted)] & buses != 0;
        for copy in self.recent_copies(guard.value) {
            let cell = self.stays[copy].cell;
            let seen = cycle - target.cells[cell].guard_delay;
            let is_guard = control.guard_registers.contains(&cell) || control.guard_ports.contains(&cell);
            if is_guard && can_guard(cell) && self.stays[copy].bits > 0 && self.is_readable(copy, seen) {
                self.read(copy, seen);
                return step(self, (cell, guard.inverted));
            }
        }
        let mut cells: SmallVec<[_; 8]> = control.guard_registers.iter().copied().filter(|&it| can_guard(it)).collect();
        cells.retain(|&mut cell| {
            let seen = cycle - target.cells[cell].guard_delay;
            seen > self.values[guard.value].born && self.is_vacant(cell, seen, seen)
        });
        cells.sort_by_key(|&cell| (self.pinned[cell].is_some(), target.cells[cell].guard_delay, self.last_use(cell)));
        cells.into_iter().take(3).find_map(|cell| {
            let seen = cycle - target.cells[cell].guard_delay;
            self.attempt(|timeline| {
                step(timeline, (cell, guard.inverted))?;
                timeline.at_or_before(seen - 1, (guard.value, cell), |timeline, write, reach| {
                    let stay = timeline.open_stay(guard.value, cell, write + 1, write + 1, seen)?;
                    timeline.stays[stay].bits = 1;
                    timeline.read(stay, seen);
                    timeline.fill(stay, line, reach)?;
                    timeline.move_in(stay, false)
                })
            })
        })
    }
}
