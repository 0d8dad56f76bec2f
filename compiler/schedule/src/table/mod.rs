//! The reservation table: which buses, sockets and pipeline resources are taken in each cycle.
//!
//! It knows nothing of values. Whether a move's source holds the right one is for the router and
//! the housing to say.
//!
//! # Invariants
//!
//! - In one cycle a bus carries one move or a part of the one long immediate, an input socket takes
//!   one move, an output socket reads one cell, and a unit's resource serves one operation.
//! - From the *frontier* on, nothing is taken and nothing is in flight.
//! - Every change since a [`Mark`] can be undone. Moves may come back on other buses, which is
//!   harmless, because only [`ReservationTable::bundle`] tells a move's bus.
//!
//! # Example
//!
//! A multiplication that takes resource 0 of its unit for two cycles, on a machine of two buses:
//!
//! ```text
//! cycle  bus 0             bus 1               MUL
//!   0    RF.1 -> MUL.in    (long immediate)
//!   1    IU.0 -> MUL.t                         0
//!   2                                          0
//!   3    ........ the frontier ........
//! ```
//!
//! Another move fits in cycle 1 if bus 0 or 1 can carry it, and in cycle 0 none does.

mod buses;

use index_vec::IndexVec;
use tram_adf::{BusId, OperationId, UnitId};
use tram_ir::Line;
use tram_target::{Bank, Binding, Buses, CellId, Socket, Target};

use crate::code::{Bundle, Move, Source};
use crate::region::Immediate;
use crate::tuning::{FILE_READ_COST, FILE_WRITE_COST, SLOT_COST};
use crate::wiring::Wiring;
use buses::{Assignment, BusMatching};

index_vec::define_index_type! {
    pub(crate) struct MoveId = u32;
}

/// All of a move but its source.
#[derive(Clone, Copy)]
pub(crate) struct Write {
    pub destination: CellId,
    pub guard: Option<(CellId, bool)>,
    pub trigger: Option<OperationId>,
    pub line: Line,
}

impl Write {
    pub fn plain(destination: CellId, line: Line) -> Self {
        Self { destination, guard: None, trigger: None, line }
    }
}

pub(crate) struct ReservationTable<'a> {
    target: &'a Target<'a>,
    all_buses: Buses,
    cycles: Vec<Cycle>,
    /// Each with its cycle. A removed move stays here, so that it can come back.
    moves: IndexVec<MoveId, (i32, Move)>,
    /// The taken resources of each unit as a bit set, at [`Self::resource_index`].
    resources: Vec<u64>,
    cost: i32,
    frontier: i32,
    trail: Vec<Change>,
}

#[derive(Clone)]
struct Cycle {
    buses: BusMatching<MoveId>,
    long_immediate: Option<(Immediate, CellId, usize)>,
    is_sealed: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark {
    trail: usize,
    cost: i32,
    frontier: i32,
}

enum Change {
    MoveAdded,
    MoveRemoved(MoveId),
    LongImmediateAdded { cycle: i32 },
    Resources { index: u32, old: u64 },
}

impl<'a> ReservationTable<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        Self {
            target,
            all_buses: target.buses_carrying(0),
            cycles: Vec::new(),
            moves: IndexVec::new(),
            resources: Vec::new(),
            cost: 0,
            frontier: 0,
            trail: Vec::new(),
        }
    }

    pub fn mark(&self) -> Mark {
        Mark { trail: self.trail.len(), cost: self.cost, frontier: self.frontier }
    }

    #[inline]
    pub fn undo(&mut self, mark: Mark) {
        if self.trail.len() > mark.trail {
            self.unwind(mark.trail);
        }
        self.cost = mark.cost;
        self.frontier = mark.frontier;
    }

    fn unwind(&mut self, length: usize) {
        while self.trail.len() > length {
            match self.trail.pop().expect("the trail is longer than the mark") {
                Change::MoveAdded => {
                    self.unassign_bus(self.moves.last_idx());
                    self.moves.pop();
                }
                Change::MoveRemoved(id) => {
                    let (cycle, removed) = &self.moves[id];
                    let buses = &mut self.cycles[*cycle as usize].buses;
                    let fits = buses.assign(id, removed.wiring.buses());
                    assert!(fits, "a move fits where it was");
                }
                Change::LongImmediateAdded { cycle } => {
                    let cycle = &mut self.cycles[cycle as usize];
                    cycle.long_immediate = None;
                    cycle.buses.unreserve();
                }
                Change::Resources { index, old } => self.resources[index as usize] = old,
            }
        }
    }

    /// The weight of all the slots and ports that are taken, and of what was charged.
    pub fn cost(&self) -> i32 {
        self.cost
    }

    /// Counts the cost of moves that a choice will make necessary later.
    pub fn charge(&mut self, cost: i32) {
        self.cost += cost;
    }

    /// Lets nothing more into these cycles. This is not undone.
    pub fn seal(&mut self, cycles: std::ops::Range<i32>) {
        cycles.for_each(|cycle| self.cycle_mut(cycle).is_sealed = true);
    }

    pub fn frontier(&self) -> i32 {
        self.frontier
    }

    pub fn extend_frontier(&mut self, cycle: i32) {
        self.frontier = self.frontier.max(cycle);
    }

    /// Whether all these buses are plainly taken, which spares looking for a move on them.
    pub fn is_blocked(&self, cycle: i32, buses: Buses) -> bool {
        let Some(Cycle { buses: matching, is_sealed, .. }) = self.cycle(cycle) else { return cycle < 0 };
        *is_sealed || matching.taken() == self.all_buses || buses & !matching.fixed() == 0
    }

    /// Whether a move to the cell could be added, for all that a quick look shows.
    pub fn can_write(&self, cell: CellId, cycle: i32) -> bool {
        self.can_write_bank(self.target.bank_of(cell), cycle)
    }

    pub fn can_write_bank(&self, bank: &Bank, cycle: i32) -> bool {
        if self.is_blocked(cycle, bank.write_buses) {
            return false;
        }
        let moves = self.moves_in(cycle);
        let is_free = |socket: &Socket| !moves.clone().any(|it| it.wiring.writes_through(socket.id));
        bank.writes.iter().any(is_free)
    }

    /// Whether a long immediate could take these slots, for all that a quick look shows.
    pub fn can_add_long_immediate(&self, cycle: i32, slots: Buses) -> bool {
        let Some(cycle) = self.cycle(cycle) else { return true };
        !cycle.is_sealed && cycle.long_immediate.is_none() && cycle.buses.fixed() & slots == 0
    }

    /// Adds a move on any free sockets that share one of the allowed buses.
    #[inline]
    pub fn add_move(&mut self, cycle: i32, source: Source, write: &Write, allowed: Buses) -> Option<MoveId> {
        let reachable = match source {
            Source::Cell(cell) => allowed & self.target.bank_of(cell).read_buses,
            Source::Immediate(_) => allowed,
        };
        if reachable == 0 || self.is_blocked(cycle, reachable) {
            return None;
        }
        self.wire_move(cycle, source, write, allowed)
    }

    fn wire_move(&mut self, cycle: i32, source: Source, write: &Write, allowed: Buses) -> Option<MoveId> {
        let Write { destination, guard, trigger, line } = *write;
        let others = self.moves_in(cycle).map(|other| other.wiring);
        let choices = Wiring::choices(self.target, others, source.cell(), destination, allowed);
        // The real bus is filled in by `bundle`.
        let (bus, is_copy) = (BusId::from_raw(0), false);
        choices.iter().find_map(|&wiring| {
            let new = Move { bus, source, destination, guard, trigger, line, is_copy, wiring };
            self.add_wired_move(cycle, new)
        })
    }

    /// Adds a move whose sockets are known to be free, if a bus can be found for it.
    #[inline]
    pub fn add_wired_move(&mut self, cycle: i32, new: Move) -> Option<MoveId> {
        let id = self.moves.next_idx();
        if !self.cycle_mut(cycle).buses.assign(id, new.wiring.buses()) {
            return None;
        }
        self.cost += self.move_cost(&new);
        self.extend_frontier(cycle + 1);
        self.moves.push((cycle, new));
        self.trail.push(Change::MoveAdded);
        Some(id)
    }

    /// Frees a move's bus and sockets. The frontier stays where it is.
    pub fn remove_move(&mut self, id: MoveId) {
        self.unassign_bus(id);
        self.cost -= self.move_cost(&self.moves[id].1);
        self.trail.push(Change::MoveRemoved(id));
    }

    /// Loads a register of an immediate unit, by the template with this index.
    pub fn add_long_immediate(&mut self, cycle: i32, value: Immediate, cell: CellId, template: usize) -> Option<()> {
        let slots = self.target.immediates.templates[template].slots;
        let row = self.cycle_mut(cycle);
        if row.long_immediate.is_some() || !row.buses.reserve(slots) {
            return None;
        }
        row.long_immediate = Some((value, cell, template));
        // A template with a field of its own takes no bus, but should still lose to a short immediate.
        self.cost += (SLOT_COST * slots.count_ones() as i32).max(FILE_READ_COST);
        self.extend_frontier(cycle + 1);
        self.trail.push(Change::LongImmediateAdded { cycle });
        Some(())
    }

    /// Whether the unit has the resources for an operation that is triggered in this cycle.
    pub fn is_unit_free(&self, binding: &Binding, trigger: i32) -> bool {
        for (cycle, wanted) in (trigger..).zip(&binding.reservations) {
            match self.resources.get(self.resource_index(binding.unit, cycle)) {
                Some(taken) if taken & wanted != 0 => return false,
                Some(_) => {}
                None => break,
            }
        }
        true
    }

    pub fn reserve_unit(&mut self, binding: &Binding, trigger: i32) {
        for (cycle, wanted) in (trigger..).zip(&binding.reservations) {
            let index = self.resource_index(binding.unit, cycle);
            if self.resources.len() <= index {
                self.resources.resize(2 * index + 1, 0);
            }
            let old = self.resources[index];
            self.resources[index] |= wanted;
            self.trail.push(Change::Resources { index: index as u32, old });
        }
        self.extend_frontier(trigger + binding.reservations.len() as i32);
    }

    /// The moves of a cycle, without their buses.
    pub fn moves_in(&self, cycle: i32) -> impl Iterator<Item = &Move> + Clone {
        self.assignments(cycle).iter().map(|it| &self.moves[it.id].1)
    }

    /// The instruction of a cycle. Its moves are in the order in which they were added.
    pub fn bundle(&self, cycle: i32) -> Bundle {
        let on_its_bus = |it: &Assignment<MoveId>| {
            let bus = BusId::from_raw(it.bus.into());
            Move { bus, ..self.moves[it.id].1 }
        };
        Bundle {
            moves: self.assignments(cycle).iter().map(on_its_bus).collect(),
            long_immediate: self.cycle(cycle).and_then(|it| it.long_immediate),
        }
    }

    /// Nothing for a cycle that was never used, or that is before the first.
    fn cycle(&self, cycle: i32) -> Option<&Cycle> {
        self.cycles.get(cycle as usize)
    }

    fn cycle_mut(&mut self, cycle: i32) -> &mut Cycle {
        debug_assert!(cycle >= 0, "nothing goes before the entry");
        let index = cycle as usize;
        if self.cycles.len() <= index {
            let empty = Cycle { buses: BusMatching::new(), long_immediate: None, is_sealed: false };
            self.cycles.resize(index + 1, empty);
        }
        &mut self.cycles[index]
    }

    fn assignments(&self, cycle: i32) -> &[Assignment<MoveId>] {
        self.cycle(cycle).map_or(&[], |it| it.buses.assignments())
    }

    fn unassign_bus(&mut self, id: MoveId) {
        let (cycle, _) = self.moves[id];
        self.cycles[cycle as usize].buses.unassign(id);
    }

    fn resource_index(&self, unit: UnitId, cycle: i32) -> usize {
        cycle as usize * self.target.machine.units.len() + unit.index()
    }

    fn move_cost(&self, it: &Move) -> i32 {
        let is_in_file = |cell| !self.target.bank_of(cell).is_port;
        let mut cost = SLOT_COST;
        if it.source.cell().is_some_and(is_in_file) {
            cost += FILE_READ_COST;
        }
        if is_in_file(it.destination) {
            cost += FILE_WRITE_COST;
        }
        cost
    }
}
