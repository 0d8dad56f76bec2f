//! The router: brings a value to a cell in a given cycle.
//!
//! It tries the sources from the cheapest on: a short immediate, a bypass from a result port, a
//! register, a long immediate, and last a copy through other register files.
//!
//! # Invariants
//!
//! - A route is built backwards. The last move is fixed in its cycle, and each move that leads up
//!   to it goes as late as it can, so that cells on the way are taken only briefly.
//! - It takes only cells that nobody needs. It moves no pin, so it never has to find another value
//!   a place, and never calls the allocator.
//! - Each hop backwards is strictly nearer to the value, so the recursion ends.
//! - [`Router::route`] changes nothing if it fails.
//!
//! # Example
//!
//! `v` is in `A.2`, and is wanted in `MUL.t` in cycle 7. No bus joins the two, but file `B` is on
//! the way:
//!
//! ```text
//! cycle 7:  B.0 -> MUL.t    first, with a live segment for v in B.0
//! cycle 6:  A.2 -> B.0      then this; if cycle 6 is full, all is undone and cycle 5 is tried
//! ```

use smallvec::SmallVec;
use tram_ir::Line;
use tram_target::{Bank, Buses, CellId, Target, Template};

use crate::code::Source;
use crate::draft::Draft;
use crate::housing::{Segment, SegmentId, Writer};
use crate::region::Val;
use crate::table::Write;
use crate::timing::Span;
use crate::tuning::{BYPASS_LEAD, BYPASS_TRIES, LEAD, LONGEST_LEAD, RELAY_CHOICES, RELAY_LEAD};

/// A move whose source is yet to be found.
#[derive(Clone, Copy)]
pub(crate) struct Transport {
    pub value: Val,
    /// How many low bits the destination needs.
    pub bits: u32,
    pub write: Write,
}

/// How much a route may cost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// From a result port or a short immediate.
    Bypass,
    /// From anywhere, through files that are fewer than this many moves from the value.
    Within(u32),
}

impl Reach {
    pub const ANYWHERE: Self = Self::Within(u32::MAX);
}

/// Makes the routes of one placement.
#[derive(Clone, Copy)]
pub(crate) struct Router {
    /// The frontier before the placement: from here on, the only moves are its own.
    horizon: i32,
    /// Of the segments older than this, only pinned ones are read.
    oldest_copy: SegmentId,
}

impl Router {
    pub fn new(draft: &Draft) -> Self {
        Self { horizon: draft.table.frontier(), oldest_copy: SegmentId::new(0) }
    }

    pub fn ignoring_copies_before(self, oldest_copy: SegmentId) -> Self {
        Self { oldest_copy, ..self }
    }

    pub fn horizon(self) -> i32 {
        self.horizon
    }

    /// Adds the move in exactly this cycle, with any earlier moves that lead up to it.
    pub fn route(self, draft: &mut Draft, transport: &Transport, cycle: i32, reach: Reach) -> Option<Writer> {
        let target = draft.target;
        let Transport { value, ref write, .. } = *transport;
        let info = &draft.housing[value].info;
        let bits = transport.bits.min(info.bits);
        let allowed = allowed_buses(target, write, bits);
        if draft.table.is_blocked(cycle, allowed) {
            return None;
        }
        if let Some((immediate, range)) = info.immediate {
            let source = Source::Immediate(immediate);
            let buses = allowed & target.immediates.short_buses(range);
            if let Some(id) = draft.table.add_move(cycle, source, write, buses) {
                return Some(Writer { id, source: None });
            }
        }
        let last = LastMove { value, write, cycle, allowed };
        let copies = draft.housing.recent_copies(value);
        // Ports come first: a bypass needs no port of a file, and may leave a register copy dead.
        for from_port in [true, false] {
            for &copy in &copies {
                let segment = &draft.housing[copy];
                if target.bank_of(segment.cell).is_port == from_port
                    && segment.bits >= bits
                    && (copy >= self.oldest_copy || draft.housing[value].pin == Some(copy))
                    && draft.segments().is_readable(copy, cycle)
                    && let Some(writer) = last.read_from(draft, copy)
                {
                    return Some(writer);
                }
            }
            if reach == Reach::Bypass {
                break;
            }
        }
        let Reach::Within(limit) = reach else { return None };
        self.by_long_immediate(draft, &last).or_else(|| self.by_relay(draft, &last, limit))
    }

    /// Adds the move that starts a segment in a register.
    pub fn fill(self, draft: &mut Draft, segment: SegmentId, line: Line, reach: Reach) -> Option<()> {
        let Segment { value, cell, bits, span, .. } = draft.housing[segment];
        let transport = Transport { value, bits, write: Write::plain(cell, line) };
        let writer = self.route(draft, &transport, span.from - 1, reach)?;
        draft.housing.set_writer(segment, writer);
        Some(())
    }

    /// Finds a cycle up to `latest` for a step that moves `value` to `destination`. An early bypass
    /// is preferred to a late read of a register. It changes nothing if it fails.
    pub fn at_or_before<'a, T>(
        self,
        draft: &mut Draft<'a>,
        latest: i32,
        (value, destination): (Val, CellId),
        step: impl Fn(&mut Draft<'a>, i32, Reach) -> Option<T>,
    ) -> Option<T> {
        let try_in = |draft: &mut Draft<'a>, cycle, reach| {
            if !draft.table.can_write(destination, cycle) {
                return None;
            }
            draft.attempt(|draft| step(draft, cycle, reach))
        };
        if let Some(port) = copy_in_port(draft, value) {
            let last = draft.segments().deadline(port).min(latest);
            let first = draft.housing[port].span.from.max(latest - BYPASS_LEAD);
            for cycle in (first..last + 1).rev().take(BYPASS_TRIES) {
                if let Some(done) = try_in(draft, cycle, Reach::Bypass) {
                    return Some(done);
                }
            }
        }
        let mut cycles = self.cycles_up_to(draft, latest, value, LEAD);
        cycles.find_map(|cycle| try_in(draft, cycle, Reach::ANYWHERE))
    }

    /// The cycles, latest first, in which to try moving a value ahead of its use. They go back by
    /// `lead`, and further to the horizon, so that waiting long enough always makes room.
    fn cycles_up_to(self, draft: &Draft, latest: i32, value: Val, lead: i32) -> impl Iterator<Item = i32> + use<> {
        let to_horizon = self.horizon.max(latest - LONGEST_LEAD);
        let first = (latest - lead).min(to_horizon).max(draft.housing[value].ready);
        (first..latest + 1).rev()
    }

    fn by_long_immediate(self, draft: &mut Draft, last: &LastMove) -> Option<Writer> {
        let (immediate, range) = draft.housing[last.value].info.immediate?;
        for (index, template) in draft.target.immediates.templates.iter().enumerate() {
            if !template.range.contains(range) || template.read_buses & last.allowed == 0 {
                continue;
            }
            for load in self.cycles_up_to(draft, last.cycle - 1, last.value, LEAD) {
                if !draft.table.can_add_long_immediate(load, template.slots) {
                    continue;
                }
                let span = Span::register(load).through(last.cycle);
                // An earlier load would need the register for longer still.
                let Some(cell) = immediate_register(draft, template, span) else { break };
                let fill = |draft: &mut Draft, _| {
                    let table = &mut draft.table;
                    table.add_long_immediate(load, immediate, cell, index)
                };
                match last.hop(draft, cell, span, fill) {
                    Hop::Made(writer) => return Some(writer),
                    Hop::CannotWrite => {}
                    Hop::CannotRead => break,
                }
            }
        }
        None
    }

    fn by_relay(self, draft: &mut Draft, last: &LastMove, limit: u32) -> Option<Writer> {
        let sources = draft.housing.source_buses(last.value);
        // There is a direct way, and it is busy. Waiting a cycle is cheaper than a detour.
        if sources & last.allowed != 0 {
            return None;
        }
        let stops = stops(draft, last, sources, limit);
        // A relay keeps a register back and so has room in the end. One must be among those tried.
        let relay = stops.iter().position(|(_, file)| file.scratch.is_some());
        for (index, &(distance, file)) in stops.iter().enumerate() {
            if index >= RELAY_CHOICES && Some(index) != relay {
                continue;
            }
            if let Some(writer) = self.through_file(draft, last, file, distance) {
                return Some(writer);
            }
        }
        None
    }

    /// Routes by way of a file that is `distance` moves from the value.
    fn through_file(self, draft: &mut Draft, last: &LastMove, file: &Bank, distance: u32) -> Option<Writer> {
        if draft.table.is_blocked(last.cycle, file.read_buses & last.allowed) {
            return None;
        }
        for write in self.cycles_up_to(draft, last.cycle - 1, last.value, RELAY_LEAD) {
            if !draft.table.can_write_bank(file, write) {
                continue;
            }
            let span = Span::register(write).through(last.cycle);
            let cell = draft.housing.passing_register(last.value, file, span)?;
            let hop = last.hop(draft, cell, span, |draft, segment| {
                self.fill(draft, segment, last.write.line, Reach::Within(distance))
            });
            match hop {
                Hop::Made(writer) => return Some(writer),
                Hop::CannotWrite => {}
                Hop::CannotRead => break,
            }
        }
        None
    }
}

/// The move that ends a route, while its source is looked for.
struct LastMove<'w> {
    value: Val,
    write: &'w Write,
    cycle: i32,
    allowed: Buses,
}

/// What came of passing through a register.
enum Hop {
    Made(Writer),
    /// The register cannot be written in that cycle, but perhaps in an earlier one.
    CannotWrite,
    /// The last move cannot read the register, whenever it is written.
    CannotRead,
}

impl LastMove<'_> {
    fn read_from(&self, draft: &mut Draft, segment: SegmentId) -> Option<Writer> {
        let source = Source::Cell(draft.housing[segment].cell);
        let id = draft.table.add_move(self.cycle, source, self.write, self.allowed)?;
        draft.housing.read(segment, self.cycle);
        Some(Writer { id, source: Some(segment) })
    }

    /// Reads the value from a new segment in a vacant cell, which `fill` then writes.
    fn hop<'a>(
        &self,
        draft: &mut Draft<'a>,
        cell: CellId,
        span: Span,
        fill: impl FnOnce(&mut Draft<'a>, SegmentId) -> Option<()>,
    ) -> Hop {
        let mark = draft.mark();
        let segment = draft.housing.open(self.value, cell, span).expect("the cell is vacant");
        let failure = match self.read_from(draft, segment) {
            Some(writer) if fill(draft, segment).is_some() => return Hop::Made(writer),
            Some(_) => Hop::CannotWrite,
            None => Hop::CannotRead,
        };
        draft.undo(mark);
        failure
    }
}

/// The cycle by which a placement of so many moves must have worked, if it ever will.
///
/// Past the frontier every bus, socket and unit is free. There the moves can go one after another,
/// each through every relay, with cycles to spare for long immediates, evictions and a guard. What
/// fails even then lacks registers.
pub(crate) fn last_cycle_to_try(draft: &Draft, moves: usize) -> i32 {
    let (target, control) = (draft.target, &draft.target.control);
    let hops = 1 + target.relays.count_ones() as i32;
    let guards = control.guard_registers.iter().chain(&control.guard_ports);
    let guard_delay = guards.map(|&cell| target.cells[cell].guard_delay).max();
    draft.table.frontier() + (2 * moves as i32 + 3) * hops + guard_delay.unwrap_or(0)
}

/// The buses that reach the destination, are wide enough, and offer the guard.
fn allowed_buses(target: &Target, write: &Write, bits: u32) -> Buses {
    let buses = target.bank_of(write.destination).write_buses & target.buses_carrying(bits);
    match write.guard {
        Some((cell, inverted)) => buses & target.cells[cell].guards[usize::from(inverted)],
        None => buses,
    }
}

/// The newest segment from which a value could be bypassed.
fn copy_in_port(draft: &Draft, value: Val) -> Option<SegmentId> {
    let is_in_port = |&copy: &SegmentId| draft.target.bank_of(draft.housing[copy].cell).is_port;
    draft.housing.recent_copies(value).iter().copied().find(is_in_port)
}

/// The vacant register that was loaded longest ago, which is the least likely to be read again.
fn immediate_register(draft: &Draft, template: &Template, span: Span) -> Option<CellId> {
    let segments = draft.segments();
    let vacant = template.cells.iter().copied().filter(|&cell| segments.is_vacant(cell, span));
    vacant.min_by_key(|&cell| segments.last(cell))
}

/// The files that the last move can read and that are fewer than `limit` moves from the value's
/// `sources`, each with that distance, nearest first.
fn stops<'a>(draft: &Draft<'a>, last: &LastMove, sources: Buses, limit: u32) -> SmallVec<[(u32, &'a Bank); 8]> {
    let target = draft.target;
    let wide = target.buses_carrying(draft.housing[last.value].info.bits);
    let mut stops = SmallVec::<[_; 8]>::new();
    for (_, file) in draft.housing.files_for(last.value) {
        if file.read_buses & last.allowed != 0
            && let Some(distance) = target.distance(draft.housing[last.value].class, sources, file.write_buses & wide)
            && distance < limit
        {
            stops.push((distance, file));
        }
    }
    stops.sort_by_key(|&(distance, _)| distance);
    stops
}
