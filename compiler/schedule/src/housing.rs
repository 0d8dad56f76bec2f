//! Register allocation inside a region. A result gets a register only when its port is needed for the next one.

use smallvec::SmallVec;

use super::graph::Demand;
use super::region::Val;
use super::route::{ANYWHERE, EARLY, EARLY_BYPASS};
use super::timeline::{FOREVER, StayId, Timeline};
use tram_ir::Line;
use tram_target::{Bank, CellId, members};

impl<'a> Timeline<'a> {
    /// What the region's readers want of a value; nothing for one that the scheduler made up.
    pub fn demand(&self, value: Val) -> Option<&'a Demand> {
        self.graph.demand.get(value)
    }

    /// Whether a stay could be opened without moving a pinned value out.
    fn is_spare(&self, cell: CellId, from: i32, until: i32) -> bool {
        let is_before_pin = |value: Val| self.values[value].pin.is_some_and(|pin| until < self.stays[pin].claim);
        self.pinned[cell].is_none_or(is_before_pin) && self.is_vacant(cell, from, until)
    }

    /// A register for a copy on its way somewhere. One that stays free may serve later readers too.
    pub fn passing_register(&self, file: &Bank, value: Val, from: i32, until: i32) -> Option<CellId> {
        let scratch = file.scratch.filter(|&cell| self.is_vacant(cell, from, until));
        let home = self.demand(value).and_then(|demand| demand.home);
        let home =
            home.filter(|&cell| self.target.register_set(cell) & file.registers != 0 && self.is_free(cell, from));
        let mut cheap = members(file.registers & self.totals.cheap).map(|register| self.target.registers[register]);
        home.or(scratch.filter(|_| self.values[value].uses <= 1))
            .or_else(|| self.free_register(file, from))
            .or(scratch)
            .or_else(|| cheap.find(|&cell| self.is_spare(cell, from, until)))
    }

    /// Whether a cell can take a value from this cycle on, for as long as it may be needed.
    pub fn is_free(&self, cell: CellId, from: i32) -> bool {
        self.pinned[cell].is_none() && self.last_use(cell) < from
    }

    pub fn last_use(&self, cell: CellId) -> i32 {
        self.occupants[cell].last().map_or(-1, |&stay| self.stays[stay].until)
    }

    /// A free register: one that no exit wants, that callers do not keep values in, and that came free last.
    pub fn free_register(&self, file: &Bank, from: i32) -> Option<CellId> {
        let (unpinned, bound, cheap) = (file.registers & !self.totals.held, self.graph.bound, self.totals.cheap);
        let free = |set| {
            members(set).map(|register| self.target.registers[register]).filter(|&cell| self.last_use(cell) < from)
        };
        let tightest = |set| free(set).min_by_key(|&cell| -self.last_use(cell));
        (tightest(unpinned & !bound & cheap))
            .or_else(|| free(unpinned & !bound & !cheap).next())
            .or_else(|| tightest(unpinned & bound))
    }

    /// Settles a new stay: rehouses the value that it pushes out, and with `pin` keeps its own value for later readers.
    pub fn move_in(&mut self, stay: StayId, pin: bool) -> Option<()> {
        let (value, cell) = (self.stays[stay].value, self.stays[stay].cell);
        let pinned_stay = self.pinned[cell].and_then(|other| self.values[other].pin);
        let pushes_out = pinned_stay.is_some_and(|other| self.stays[other].claim < self.stays[stay].claim);
        let pushed_out = if pushes_out { self.evict(cell) } else { None };
        let stays_put = pin && self.deadline(stay) == FOREVER;
        if stays_put {
            self.pin(value, Some(stay));
        }
        pushed_out.map_or(Some(()), |other| self.rehouse(other))?;
        if pin && !stays_put {
            self.value_mut(value).pin = Some(stay);
            self.rehouse(value)?;
            // A reloaded value has a backing, but dropping it at once would be no progress.
            self.values[value].pin?;
        }
        Some(())
    }

    /// Whether a value may wait in the cell for as long as it likes.
    pub fn can_keep(&self, value: Val, cell: CellId) -> bool {
        let (target, demand) = (self.target, self.demand(value));
        let is_guard = target.control.guard_registers.contains(&cell) && demand.is_some_and(|it| !it.is_data);
        let suits = target.cells[cell].register.is_some() || is_guard || demand.is_some_and(|it| it.home == Some(cell));
        suits && target.cells[cell].returns && target.bank_of(cell).width >= self.values[value].info.bits
    }

    /// Pins a value somewhere new, because the stay that it names is coming to an end.
    pub fn rehouse(&mut self, value: Val) -> Option<()> {
        let state = self.values[value];
        let is_lasting = |&copy: &StayId| {
            let stay = &self.stays[copy];
            let is_whole = stay.bits >= state.info.bits && self.pinned[stay.cell].is_none();
            is_whole && self.can_keep(value, stay.cell) && self.deadline(copy) == FOREVER
        };
        let found = match self.recent_copies(value).into_iter().find(is_lasting) {
            None if state.info.immediate.is_none() => self.write_back(value, state.pin?),
            copy => copy,
        };
        // The old cell may have a new pin, which this leaves alone.
        self.value_mut(value).pin = None;
        self.pin(value, found);
        let is_last_resort = self.room() <= 0 && state.info.backing.is_some();
        (found.is_some() || state.info.immediate.is_some() || is_last_resort).then_some(())
    }

    /// How many more values fit in the registers, if all that wait in ports come in.
    pub fn room(&self) -> i32 {
        (self.target.all_registers() & !self.totals.held).count_ones() as i32 - self.totals.in_ports
    }

    fn write_back(&mut self, value: Val, old: StayId) -> Option<StayId> {
        let (target, demand, origin) = (self.target, self.demand(value), self.origin(value));
        let last = self.deadline(old).min(self.totals.frontier + EARLY);
        let first = self.stays[old].from.max(last - EARLY_BYPASS).min(self.totals.quiet.max(self.stays[old].from));
        let wide = target.buses_carrying(self.values[value].info.bits);
        let detour = |bank: &Bank| target.distance(origin, bank.write_buses & wide).map(|moves| moves as i32 - 1);
        let try_cell = |timeline: &mut Self, cell, write: i32| {
            timeline.attempt(|timeline| {
                let stay = timeline.open_stay(value, cell, write + 1, write + 1, write + 1)?;
                timeline.fill(stay, Line::default(), ANYWHERE).map(|()| stay)
            })
        };
        let guards = target.control.guard_registers.iter().copied().filter(|_| demand.is_some_and(|it| !it.is_data));
        for cell in demand.and_then(|demand| demand.home).into_iter().chain(guards) {
            let Some(detour) = detour(target.bank_of(cell)).filter(|_| self.can_keep(value, cell)) else { continue };
            for write in first + detour..=last + detour {
                if let Some(stay) = (self.is_free(cell, write + 1) && self.can_write(cell, write))
                    .then(|| try_cell(self, cell, write))
                    .flatten()
                {
                    return Some(stay);
                }
            }
        }
        let awkward = demand.map_or(0, |demand| demand.awkward_files);
        let mut files: SmallVec<[_; 16]> = (target.files.iter().map(|&file| &target.banks[file]).enumerate())
            .filter(|(_, file)| file.registers & !self.totals.held != 0)
            .filter_map(|(at, file)| Some((detour(file)?, (awkward >> at & 1) as i32, file)))
            .collect();
        // Spreading values over the files spreads their reads over the ports.
        let load = |file: &Bank| (file.registers & self.totals.held).count_ones() * 4 / file.reads.len() as u32;
        files.sort_by_key(|&(detour, awkward, file)| (detour + awkward, detour, load(file)));
        for group in files.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            for write in first + group[0].0..=last + group[0].0 {
                for &(_, _, file) in group {
                    if !self.can_write_bank(file, write) {
                        continue;
                    }
                    if let Some(stay) = self.free_register(file, write + 1).and_then(|cell| try_cell(self, cell, write))
                    {
                        return Some(stay);
                    }
                }
            }
        }
        None
    }
}
