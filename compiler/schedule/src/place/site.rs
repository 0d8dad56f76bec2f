//! Gets operands into their ports, and conditions into guards, in time for one node.

use smallvec::SmallVec;
use tram_target::{CellId, Input, Target};

use crate::allocate::Allocator;
use crate::draft::Draft;
use crate::housing::{SegmentId, is_visible};
use crate::region::{Guard, Node, Val};
use crate::route::{Reach, Router, Transport};
use crate::table::Write;
use crate::timing::{Span, guard_sample};
use crate::tuning::GUARD_CHOICES;

/// A node, and the cycle in which it is being tried.
pub(super) struct Site<'n> {
    pub node: &'n Node,
    pub cycle: i32,
    pub router: Router,
    pub shares_operands: bool,
}

impl<'n> Site<'n> {
    pub fn new(node: &'n Node, cycle: i32, router: Router, shares_operands: bool) -> Self {
        Self { node, cycle, router, shares_operands }
    }

    pub fn allocator(&self) -> Allocator {
        Allocator::new(self.router)
    }

    /// Notes that all the node's reads are placed.
    pub fn consume_reads(&self, draft: &mut Draft) {
        self.node.reads().for_each(|value| draft.consume(value));
    }

    /// Has a value in an operand port for the trigger, by no move at all if it is still there.
    pub fn feed(&self, draft: &mut Draft, value: Val, input: &Input) -> Option<()> {
        let bits = input.bits.min(draft.housing[value].info.bits);
        let needed = Span::operand(self.cycle).through(self.cycle + input.hold);
        let is_transient = draft.target.bank_of(input.cell).transient;
        let segments = draft.segments();
        if self.shares_operands
            && !is_transient
            && let Some(present) = segments.occupant(input.cell, self.cycle)
            && segments[present].value == value
            && segments[present].bits >= bits
            && segments.is_readable(present, needed.from)
            && segments.is_readable(present, needed.until)
        {
            draft.housing.read(present, needed.until);
            return Some(());
        }
        if !segments.is_vacant(input.cell, needed) {
            return None;
        }
        let transport = Transport { value, bits, write: Write::plain(input.cell, self.node.line) };
        if is_transient {
            return self.write_port(draft, &transport, needed, Reach::ANYWHERE);
        }
        self.router.at_or_before(draft, self.cycle, (value, input.cell), |draft, write, reach| {
            let span = Span::operand(write).through(needed.until);
            self.write_port(draft, &transport, span, reach)
        })
    }

    /// Moves a value into a port in the first cycle of the span.
    pub fn write_port(&self, draft: &mut Draft, transport: &Transport, span: Span, reach: Reach) -> Option<()> {
        let (value, port) = (transport.value, transport.write.destination);
        // A move or a guard would see the value a cycle later than the unit does. With no bits, the
        // segment serves no such reader.
        let bits = match is_visible(draft.target, port) {
            true => 0,
            false => draft.housing.bits_in(value, port).min(transport.bits),
        };
        let segment = draft.housing.open_part(value, port, span, bits)?;
        self.router.route(draft, transport, span.claim, reach)?;
        // A port that also gives results may hold a pinned one.
        self.allocator().settle(draft, segment)
    }

    /// Runs a step that adds the node's guarded move to `destination`. The step is given the cell
    /// to test, and whether inverted.
    pub fn under_guard<'a>(
        &self,
        draft: &mut Draft<'a>,
        guard: Guard,
        destination: CellId,
        step: impl Fn(&mut Draft<'a>, (CellId, bool)) -> Option<()>,
    ) -> Option<()> {
        if let Some(segment) = self.present_guard(draft, guard, destination) {
            let cell = draft.housing[segment].cell;
            draft.housing.read(segment, guard_sample(draft.target, cell, self.cycle));
            return step(draft, (cell, guard.inverted));
        }
        let cells = self.vacant_guards(draft, guard, destination);
        cells.iter().take(GUARD_CHOICES).find_map(|&cell| {
            draft.attempt(|draft| {
                // The guarded move has only this cycle, while the guard can always be set earlier.
                step(draft, (cell, guard.inverted))?;
                self.set_guard(draft, guard.value, cell)
            })
        })
    }

    /// A segment in which the condition can be tested already.
    fn present_guard(&self, draft: &Draft, guard: Guard, destination: CellId) -> Option<SegmentId> {
        let (target, control) = (draft.target, &draft.target.control);
        draft.housing.recent_copies(guard.value).iter().copied().find(|&copy| {
            let cell = draft.housing[copy].cell;
            (control.guard_registers.contains(&cell) || control.guard_ports.contains(&cell))
                && can_guard(target, cell, guard, destination)
                && draft.housing[copy].bits > 0
                && draft.segments().is_readable(copy, guard_sample(target, cell, self.cycle))
        })
    }

    /// The guard registers that could take the condition in time, best first.
    fn vacant_guards(&self, draft: &Draft, guard: Guard, destination: CellId) -> SmallVec<[CellId; 8]> {
        let (target, housing) = (draft.target, &draft.housing);
        let mut cells = SmallVec::<[_; 8]>::new();
        for &cell in &target.control.guard_registers {
            let sample = guard_sample(target, cell, self.cycle);
            if can_guard(target, cell, guard, destination)
                && sample > housing[guard.value].ready
                && housing.segments().is_vacant(cell, Span::at(sample))
            {
                cells.push(cell);
            }
        }
        cells.sort_by_key(|&cell| {
            let evicts = housing.pinned(cell).is_some();
            (evicts, target.cells[cell].guard_delay, housing.segments().last_use(cell))
        });
        cells
    }

    fn set_guard(&self, draft: &mut Draft, condition: Val, cell: CellId) -> Option<()> {
        let sample = guard_sample(draft.target, cell, self.cycle);
        self.router.at_or_before(draft, sample - 1, (condition, cell), |draft, write, reach| {
            // A guard tests one bit, so any bus is wide enough.
            let span = Span::register(write).through(sample);
            let segment = draft.housing.open_part(condition, cell, span, 1)?;
            draft.housing.read(segment, sample);
            self.router.fill(draft, segment, self.node.line, reach)?;
            self.allocator().settle(draft, segment)
        })
    }
}

/// Whether some bus to the destination can test the cell, the way round that the guard asks for.
fn can_guard(target: &Target, cell: CellId, guard: Guard, destination: CellId) -> bool {
    let guarded = target.cells[cell].guards[usize::from(guard.inverted)];
    guarded & target.bank_of(destination).write_buses != 0
}
