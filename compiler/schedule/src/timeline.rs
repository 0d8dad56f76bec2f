//! The reservation table: moves by cycle, and for every cell the values that stay in it. Every change can be undone.
//!
//! A value with readers still to come is *pinned* to one stay that is the last in its cell, so that it can be read
//! however late. Whoever moves in after a pinned stay must find that value another home.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_adf::{OperationId, UnitId};

use super::cycle::{Cycle, Wiring};
use super::graph::{Demand, Graph};
use super::region::{Immediate, NodeId, Region, Val, ValueInfo};
use tram_ir::Line;
use tram_target::{CellId, Registers, Target};

index_vec::define_index_type! {
    pub(super) struct MoveId = u32;
}
index_vec::define_index_type! {
    pub(super) struct StayId = u32;
}

/// The end of a stay that nothing may follow for now.
pub(super) const FOREVER: i32 = i32::MAX / 2;

/// What a bus slot and the ports of a register file weigh, when two placements are otherwise equal.
pub(super) const SLOT_COST: i32 = 16;
const FILE_READ_COST: i32 = 5;
const FILE_WRITE_COST: i32 = 8;

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub cycle: i32,
    pub source: Source,
    pub destination: CellId,
    pub guard: Option<(CellId, bool)>,
    pub trigger: Option<OperationId>,
    pub line: Line,
    pub wiring: Wiring,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Stay(StayId),
    Short(Immediate),
    /// With the index of its template.
    Long(Immediate, usize),
}

/// A value in a cell.
#[derive(Clone, Copy)]
pub(super) struct Stay {
    pub value: Val,
    pub cell: CellId,
    /// From this cycle the cell's earlier contents are gone.
    pub claim: i32,
    /// The first and the last cycle in which it is known to be there.
    pub from: i32,
    pub until: i32,
    /// How many of the value's low bits arrived.
    pub bits: u32,
    pub writer: Option<MoveId>,
    pub reads: u32,
}

#[derive(Clone, Copy)]
pub(super) struct ValueState {
    pub info: ValueInfo,
    /// Reads and bindings not yet placed.
    pub uses: u32,
    pub pin: Option<StayId>,
    /// The first cycle in which it can be read.
    pub born: i32,
    /// The last cycle in which it was loaded from its backing.
    pub reloaded: i32,
}

/// Running figures that a [`Mark`] saves whole.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub cost: i32,
    /// From this cycle on, nothing is placed and nothing is in flight.
    pub frontier: i32,
    /// The frontier before the node that is being placed.
    pub quiet: i32,
    /// Of this many oldest stays, only the pinned may be read.
    pub stale: usize,
    /// The latest trigger of anything but a transfer.
    pub progress: i32,
    /// The registers with a pin, and how many values are pinned to result ports.
    pub held: Registers,
    pub in_ports: i32,
    /// The registers that cost nothing more to overwrite.
    pub cheap: Registers,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    trail: usize,
    totals: Totals,
}

enum Change {
    MoveAdded,
    MoveRemoved(MoveId),
    StayAdded,
    StayRemoved(StayId),
    Stay(StayId, Stay),
    ValueAdded,
    Value(Val, ValueState),
    Pinned(CellId, Option<Val>),
    Reserved(usize, u64),
    Timed(NodeId),
    SlotAdded,
    Slot(usize, Val),
}

pub(super) struct Timeline<'a> {
    pub target: &'a Target<'a>,
    pub region: &'a Region,
    pub graph: &'a Graph,
    pub cycles: Vec<Cycle>,
    pub moves: IndexVec<MoveId, Move>,
    pub stays: IndexVec<StayId, Stay>,
    /// Each cell's stays, in order of time.
    pub occupants: IndexVec<CellId, SmallVec<[StayId; 4]>>,
    pub pinned: IndexVec<CellId, Option<Val>>,
    pub values: IndexVec<Val, ValueState>,
    /// Each value's stays in cells that can be read or that guard, oldest first.
    pub copies: IndexVec<Val, SmallVec<[StayId; 4]>>,
    pub times: IndexVec<NodeId, Option<i32>>,
    /// The value that each spill slot last received.
    pub slots: Vec<Val>,
    /// The first cycle after each exit that is already scheduled.
    pub ends: Vec<i32>,
    /// For each of those exits that a guard decides, the stay that it tests and whether inverted.
    pub exit_guards: Vec<Option<(StayId, bool)>>,
    pub totals: Totals,
    /// How many stays were ever opened, which measures the work done.
    pub steps: u64,
    /// The taken rows of each unit's reservation table, cycle by cycle.
    rows: Vec<u64>,
    trail: Vec<Change>,
}

impl<'a> Timeline<'a> {
    pub fn new(target: &'a Target<'a>, region: &'a Region, graph: &'a Graph) -> Self {
        let state = |(&info, demand): (&ValueInfo, &Demand)| ValueState {
            info,
            uses: (demand.readers.len() + demand.exits.len()) as u32,
            pin: None,
            born: 0,
            reloaded: 0,
        };
        let mut timeline = Self {
            target,
            region,
            graph,
            cycles: Vec::new(),
            moves: IndexVec::new(),
            stays: IndexVec::new(),
            occupants: index_vec![SmallVec::new(); target.cells.len()],
            pinned: index_vec![None; target.cells.len()],
            values: region.values.iter().zip(&graph.demand).map(state).collect(),
            copies: index_vec![SmallVec::new(); region.values.len()],
            times: index_vec![None; region.nodes.len()],
            slots: Vec::new(),
            ends: Vec::new(),
            exit_guards: Vec::new(),
            totals: Totals { cheap: region.cheap_registers, ..Totals::default() },
            steps: 0,
            rows: Vec::new(),
            trail: Vec::new(),
        };
        for &(cell, value) in &region.entry {
            let stay = timeline.open_stay(value, cell, 0, 0, 0).expect("a register holds one value at the entry");
            if timeline.values[value].uses > 0 {
                timeline.pin(value, Some(stay));
            }
        }
        timeline
    }

    pub fn mark(&self) -> Mark {
        Mark { trail: self.trail.len(), totals: self.totals }
    }

    /// Runs a step, and undoes it if it fails.
    pub fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mark = self.mark();
        let result = step(self);
        if result.is_none() {
            self.undo(mark);
        }
        result
    }

    pub fn undo(&mut self, mark: Mark) {
        while self.trail.len() > mark.trail {
            match self.trail.pop().expect("the trail is longer than the mark") {
                Change::MoveAdded => {
                    let cycle = self.moves.pop().expect("the move was added").cycle;
                    self.cycles[cycle as usize].unseat(self.moves.next_idx());
                }
                Change::MoveRemoved(id) => assert!(self.seat(id), "a move fits where it was"),
                Change::StayAdded => {
                    self.unlist(self.stays.last_idx());
                    self.stays.pop();
                }
                Change::StayRemoved(id) => self.list(id),
                Change::Stay(id, stay) => self.stays[id] = stay,
                Change::ValueAdded => _ = (self.values.pop(), self.copies.pop()),
                Change::Value(id, state) => self.values[id] = state,
                Change::Pinned(cell, value) => self.pinned[cell] = value,
                Change::Reserved(index, rows) => self.rows[index] = rows,
                Change::Timed(node) => self.times[node] = None,
                Change::SlotAdded => _ = self.slots.pop(),
                Change::Slot(index, value) => self.slots[index] = value,
            }
        }
        self.totals = mark.totals;
    }

    pub fn cycle(&self, cycle: i32) -> Option<&Cycle> {
        self.cycles.get(cycle as usize)
    }

    fn seat(&mut self, id: MoveId) -> bool {
        let Move { cycle, source, wiring: Wiring { buses, .. }, .. } = self.moves[id];
        if self.cycles.len() <= cycle as usize {
            self.cycles.resize(cycle as usize + 1, Cycle::default());
        }
        let cycle = &mut self.cycles[cycle as usize];
        if matches!(source, Source::Long(..)) { cycle.seat_long(id, buses) } else { cycle.seat(id, buses) }
    }

    fn cost(&self, id: MoveId) -> i32 {
        let it = &self.moves[id];
        let written = if self.target.bank_of(it.destination).is_port { 0 } else { FILE_WRITE_COST };
        match it.source {
            Source::Long(..) => (SLOT_COST * it.wiring.buses.count_ones() as i32).max(FILE_READ_COST),
            Source::Stay(stay) if !self.target.bank_of(self.stays[stay].cell).is_port => {
                SLOT_COST + FILE_READ_COST + written
            }
            _ => SLOT_COST + written,
        }
    }

    /// Adds a move if a bus can be found for it. The caller has checked its sockets and its source.
    pub fn add_move(&mut self, new: Move) -> Option<MoveId> {
        let id = self.moves.push(new);
        if !self.seat(id) {
            self.moves.pop();
            return None;
        }
        self.trail.push(Change::MoveAdded);
        self.totals.cost += self.cost(id);
        self.totals.frontier = self.totals.frontier.max(new.cycle + 1);
        if let Source::Stay(stay) = new.source {
            self.read(stay, new.cycle);
        }
        Some(id)
    }

    /// How many of the cell's stays have claimed it by this cycle.
    pub fn rank(&self, cell: CellId, cycle: i32) -> usize {
        let occupants = &self.occupants[cell];
        let has_claimed = |stay: &StayId| self.stays[*stay].claim <= cycle;
        // Nearly every question is about the last few cycles.
        let older = occupants.len().saturating_sub(12);
        match occupants[older..].iter().rposition(has_claimed) {
            Some(index) => older + index + 1,
            None => occupants[..older].partition_point(has_claimed),
        }
    }

    pub fn is_vacant(&self, cell: CellId, claim: i32, until: i32) -> bool {
        let before = self.rank(cell, until).checked_sub(1);
        before.is_none_or(|index| self.stays[self.occupants[cell][index]].until < claim)
    }

    /// The last cycle to which a stay could be extended.
    pub fn deadline(&self, id: StayId) -> i32 {
        let stay = &self.stays[id];
        if self.target.bank_of(stay.cell).transient {
            return stay.until;
        }
        let next = self.occupants[stay.cell].get(self.rank(stay.cell, stay.claim));
        next.map_or(FOREVER, |&next| self.stays[next].claim - 1)
    }

    pub fn is_readable(&self, id: StayId, cycle: i32) -> bool {
        let stay = &self.stays[id];
        stay.from <= cycle && (cycle <= stay.until || cycle <= self.deadline(id))
    }

    fn list(&mut self, id: StayId) {
        let Stay { value, cell, claim, .. } = self.stays[id];
        let rank = self.rank(cell, claim);
        self.occupants[cell].insert(rank, id);
        if self.target.bank_of(cell).read_buses != 0 || self.target.cells[cell].guards != [0; 2] {
            let copies = &mut self.copies[value];
            copies.insert(copies.partition_point(|&other| other < id), id);
        }
    }

    fn unlist(&mut self, id: StayId) {
        let Stay { value, cell, .. } = self.stays[id];
        for list in [&mut self.occupants[cell], &mut self.copies[value]] {
            if let Some(index) = list.iter().rposition(|&other| other == id) {
                list.remove(index);
            }
        }
    }

    /// Puts a value in a cell if that disturbs no read. A value pinned there earlier is the caller's to move.
    pub fn open_stay(&mut self, value: Val, cell: CellId, claim: i32, from: i32, until: i32) -> Option<StayId> {
        self.steps += 1;
        if !self.is_vacant(cell, claim, until) {
            return None;
        }
        let bits = self.values[value].info.bits.min(self.target.bank_of(cell).width);
        let id = self.stays.push(Stay { value, cell, claim, from, until, bits, writer: None, reads: 0 });
        self.list(id);
        self.trail.push(Change::StayAdded);
        self.totals.cheap |= self.target.register_set(cell);
        Some(id)
    }

    pub fn stay_mut(&mut self, id: StayId) -> &mut Stay {
        self.trail.push(Change::Stay(id, self.stays[id]));
        &mut self.stays[id]
    }

    pub fn read(&mut self, id: StayId, cycle: i32) {
        let stay = self.stay_mut(id);
        (stay.until, stay.reads) = (stay.until.max(cycle), stay.reads + 1);
    }

    pub fn add_value(&mut self, info: ValueInfo, uses: u32) -> Val {
        self.trail.push(Change::ValueAdded);
        self.copies.push(SmallVec::new());
        self.values.push(ValueState { info, uses, pin: None, born: 0, reloaded: 0 })
    }

    pub fn value_mut(&mut self, value: Val) -> &mut ValueState {
        self.trail.push(Change::Value(value, self.values[value]));
        &mut self.values[value]
    }

    fn set_pinned(&mut self, cell: CellId, value: Option<Val>) {
        let old = std::mem::replace(&mut self.pinned[cell], value);
        self.trail.push(Change::Pinned(cell, old));
        if old.is_some() != value.is_some() {
            self.totals.held ^= self.target.register_set(cell);
            if self.target.bank_of(cell).is_port && Some(cell) != self.target.control.return_address {
                self.totals.in_ports += if value.is_some() { 1 } else { -1 };
            }
        }
    }

    /// Takes the pin off a cell. Its value still names the old stay as where it comes from.
    pub fn evict(&mut self, cell: CellId) -> Option<Val> {
        self.pinned[cell].inspect(|_| self.set_pinned(cell, None))
    }

    /// Moves a value's pin to a stay that is last in a cell without a pin, or drops it.
    pub fn pin(&mut self, value: Val, stay: Option<StayId>) {
        let old = std::mem::replace(&mut self.value_mut(value).pin, stay).map(|old| self.stays[old].cell);
        if let Some(cell) = old.filter(|&cell| self.pinned[cell] == Some(value)) {
            self.set_pinned(cell, None);
        }
        if let Some(stay) = stay {
            self.set_pinned(self.stays[stay].cell, Some(value));
        }
    }

    /// Notes that one use of a value is placed.
    pub fn consume(&mut self, value: Val) {
        self.value_mut(value).uses -= 1;
        if self.values[value].uses == 0 {
            self.release(value);
        }
    }

    /// Drops a value's pin, and with it the copies that turned out to be dead because every reader bypassed them.
    pub fn release(&mut self, value: Val) {
        self.pin(value, None);
        if self.target.machine.always_write_back_results {
            return;
        }
        for index in (0..self.copies[value].len()).rev() {
            let id = self.copies[value][index];
            let (Some(writer), 0) = (self.stays[id].writer, self.stays[id].reads) else { continue };
            self.unlist(id);
            self.cycles[self.moves[writer].cycle as usize].unseat(writer);
            self.trail.extend([Change::StayRemoved(id), Change::MoveRemoved(writer)]);
            self.totals.cost -= self.cost(writer);
            if let Source::Stay(source) = self.moves[writer].source {
                self.stay_mut(source).reads -= 1;
            }
        }
    }

    pub fn is_unit_free(&self, unit: UnitId, cycle: i32, reservations: &[u64]) -> bool {
        let taken = self.rows.iter().skip(self.row_index(unit, cycle)).step_by(self.target.machine.units.len());
        taken.zip(reservations).all(|(taken, wanted)| taken & wanted == 0)
    }

    pub fn reserve_unit(&mut self, unit: UnitId, cycle: i32, reservations: &[u64]) {
        for (cycle, wanted) in (cycle..).zip(reservations) {
            let index = self.row_index(unit, cycle);
            if self.rows.len() <= index {
                self.rows.resize(2 * index + 1, 0);
            }
            self.trail.push(Change::Reserved(index, self.rows[index]));
            self.rows[index] |= wanted;
        }
    }

    fn row_index(&self, unit: UnitId, cycle: i32) -> usize {
        cycle as usize * self.target.machine.units.len() + unit.index()
    }

    pub fn set_time(&mut self, node: NodeId, cycle: i32) {
        self.trail.push(Change::Timed(node));
        self.times[node] = Some(cycle);
    }

    /// Gives a value a spill slot, and says from which cycle the slot may be written.
    pub fn take_slot(&mut self, value: Val) -> (usize, i32) {
        let Some(index) = self.slots.iter().position(|&owner| self.values[owner].uses == 0) else {
            self.trail.push(Change::SlotAdded);
            self.slots.push(value);
            return (self.slots.len() - 1, 0);
        };
        let owner = std::mem::replace(&mut self.slots[index], value);
        self.trail.push(Change::Slot(index, owner));
        (index, self.values[owner].reloaded)
    }
}
