//! Register allocation, done lazily while scheduling.
//!
//! A result stays in its port, and readers bypass it from there. It gets a register only when it is
//! evicted, by a *write-back* that is put in an earlier cycle after the fact.
//!
//! # Invariants
//!
//! - When [`Allocator::settle`] succeeds, every value that it evicted has a new pin, or can be had
//!   again as an immediate or from its backing.
//! - A write-back goes only to a free register, so one eviction never leads to another. If none is
//!   free the placement fails, and the spiller makes room.
//!
//! # Example
//!
//! `a` arrives in `ALU.out` in cycle 1 and has readers to come. An addition is now placed in
//! cycle 3, and its result claims the port in cycle 4:
//!
//! ```text
//! cycle 1:  ALU.out -> RF.3    the write-back, in the first of cycles 1 to 3 that has a bus
//! cycle 3:  7 -> ALU.t.add
//! ```

use smallvec::SmallVec;
use tram_ir::Line;
use tram_target::{Bank, Buses, CellId, ClassId, Target};

use crate::draft::Draft;
use crate::housing::{Segment, SegmentId};
use crate::region::Val;
use crate::route::{Reach, Router, last_cycle_to_try};
use crate::timing::{FOREVER, Span};
use crate::tuning::{BYPASS_LEAD, LEAD, LOOK_BACK};
use crate::uses::ValueUses;

/// Finds registers for the values that one placement evicts.
#[derive(Clone, Copy)]
pub(crate) struct Allocator {
    router: Router,
}

impl Allocator {
    pub fn new(router: Router) -> Self {
        Self { router }
    }

    /// Rehouses the value that a new segment evicts, if there is one.
    pub fn settle(self, draft: &mut Draft, segment: SegmentId) -> Option<()> {
        match evict_for(draft, segment) {
            Some(evicted) => self.rehouse(draft, evicted),
            None => Some(()),
        }
    }

    /// The same, and keeps the segment's own value for readers to come.
    pub fn settle_and_pin(self, draft: &mut Draft, segment: SegmentId) -> Option<()> {
        let value = draft.housing[segment].value;
        let evicted = evict_for(draft, segment);
        // A result that fills a gap in its port is overwritten by one that was placed before it.
        let is_last = draft.segments().deadline(segment) == FOREVER;
        if is_last {
            draft.housing.pin(value, segment);
        }
        if let Some(evicted) = evicted {
            self.rehouse(draft, evicted)?;
        }
        if !is_last {
            draft.housing.arrive_evicted(value, segment);
            self.rehouse(draft, value)?;
            // A reloaded value could be dropped for its backing, but that would be no progress.
            draft.housing[value].pin?;
        }
        Some(())
    }

    /// Pins an evicted value somewhere new, or drops it if it can be had again.
    pub fn rehouse(self, draft: &mut Draft, value: Val) -> Option<()> {
        let state = &draft.housing[value];
        let is_immediate = state.info.immediate.is_some();
        let mut found = lasting_copy(draft, value);
        if found.is_none() && !is_immediate {
            found = self.write_back(draft, value, state.pin?);
        }
        if let Some(segment) = found {
            draft.housing.pin(value, segment);
            return Some(());
        }
        draft.housing.unpin(value);
        // While there is room, only a bus was lacking. A later cycle is cheaper than a reload.
        (is_immediate || draft.housing.should_fall_back(value)).then_some(())
    }

    /// Copies a value to a register before the segment `old` is overwritten.
    fn write_back(self, draft: &mut Draft, value: Val, old: SegmentId) -> Option<SegmentId> {
        let from = draft.housing[old].span.from;
        let last = draft.segments().deadline(old).min(draft.table.frontier() + LEAD);
        let first = (last - BYPASS_LEAD).min(self.router.horizon()).max(from);
        let write_back = WriteBack {
            router: self.router,
            value,
            class: draft.housing[value].class,
            first,
            last,
            sources: draft.housing.source_buses(value),
            wide: draft.target.buses_carrying(draft.housing[value].info.bits),
        };
        write_back.try_preferred_cells(draft).or_else(|| write_back.try_files(draft))
    }
}

/// Writes a value to a given register as early as possible, and before the cycle `deadline`. The
/// segment lasts for ever, until the caller ends it. It changes nothing if it fails.
pub(crate) fn assign(draft: &mut Draft, cell: CellId, value: Val, deadline: i32) -> Option<SegmentId> {
    if let Some(segment) = draft.housing.resident(value, cell) {
        return Some(segment);
    }
    let router = Router::new(draft);
    let possible = draft.segments().last_use(cell).max(draft.housing[value].ready);
    let first = possible.max(draft.table.frontier() - LOOK_BACK);
    // One move brings the value, and one takes away what was there.
    let end = deadline.min(last_cycle_to_try(draft, 2));
    (first..end).find_map(|write| {
        draft.attempt(|draft| {
            let span = Span::register(write).through(FOREVER);
            let segment = draft.housing.open(value, cell, span)?;
            router.fill(draft, segment, Line::default(), Reach::ANYWHERE)?;
            Allocator::new(router).settle(draft, segment)?;
            Some(segment)
        })
    })
}

/// Evicts the value that is pinned to the segment's cell, unless the segment lies before its pin.
fn evict_for(draft: &mut Draft, segment: SegmentId) -> Option<Val> {
    let housing = &mut draft.housing;
    let Segment { cell, span, .. } = housing[segment];
    let pin = housing[housing.pinned(cell)?].pin?;
    if housing[pin].span.claim < span.claim { housing.evict(cell) } else { None }
}

/// A copy that an earlier route left behind, and that can take the pin for free.
fn lasting_copy(draft: &Draft, value: Val) -> Option<SegmentId> {
    let housing = &draft.housing;
    housing.recent_copies(value).iter().copied().find(|&copy| {
        let Segment { cell, bits, .. } = housing[copy];
        bits >= housing[value].info.bits
            && housing.pinned(cell).is_none()
            && housing.can_keep(value, cell)
            && housing.segments().deadline(copy) == FOREVER
    })
}

/// The search for one write-back.
struct WriteBack {
    router: Router,
    value: Val,
    class: ClassId,
    /// The cycles in which the value can leave its old cell.
    first: i32,
    last: i32,
    /// The buses that it can be put on from there, and those that are wide enough for it.
    sources: Buses,
    wide: Buses,
}

/// A register file that could take a value.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    file: &'a Bank,
    /// The hops on the way there.
    detour: i32,
    /// Whether some reader would need another copy from there.
    is_awkward: bool,
}

impl WriteBack {
    /// Tries where the value will have to go anyway: its home, or a guard if it is only tested.
    fn try_preferred_cells(&self, draft: &mut Draft) -> Option<SegmentId> {
        let target = draft.target;
        let is_only_tested = draft.housing.uses_of(self.value).is_some_and(ValueUses::is_only_tested);
        let guards = if is_only_tested { &target.control.guard_registers[..] } else { &[] };
        let home = draft.housing.home(self.value);
        for &cell in home.iter().chain(guards) {
            if !draft.housing.can_keep(self.value, cell) {
                continue;
            }
            let Some(detour) = self.detour(target, target.bank_of(cell)) else { continue };
            for write in self.cycles(detour) {
                if draft.housing.is_free(cell, write + 1)
                    && draft.table.can_write(cell, write)
                    && let Some(segment) = self.try_cell(draft, cell, write)
                {
                    return Some(segment);
                }
            }
        }
        None
    }

    fn try_files(&self, draft: &mut Draft) -> Option<SegmentId> {
        let candidates = self.candidates(draft);
        // Among files that cost as many moves, the earliest cycle wins.
        let extra_moves = |it: &Candidate| (it.detour, it.is_awkward);
        for group in candidates.chunk_by(|a, b| extra_moves(a) == extra_moves(b)) {
            for write in self.cycles(group[0].detour) {
                for &Candidate { file, .. } in group {
                    if draft.table.can_write_bank(file, write)
                        && let Some(cell) = draft.housing.free_register(file, write + 1)
                        && let Some(segment) = self.try_cell(draft, cell, write)
                    {
                        return Some(segment);
                    }
                }
            }
        }
        None
    }

    /// The files with a register to spare, best first.
    fn candidates<'a>(&self, draft: &Draft<'a>) -> SmallVec<[Candidate<'a>; 16]> {
        let (target, held) = (draft.target, draft.housing.held());
        let uses = draft.housing.uses_of(self.value);
        let mut candidates = SmallVec::<[_; 16]>::new();
        for (index, file) in draft.housing.files_for(self.value) {
            if file.registers & !held != 0
                && let Some(detour) = self.detour(target, file)
            {
                let is_awkward = uses.is_some_and(|it| it.is_awkward(index));
                candidates.push(Candidate { file, detour, is_awkward });
            }
        }
        candidates.sort_by_key(|it| {
            // Spreading values over the files spreads their reads over the ports. The load is
            // counted in quarters of a value for each read port.
            let values = (it.file.registers & held).count_ones();
            let load = 4 * values / it.file.reads.len() as u32;
            (it.detour + i32::from(it.is_awkward), it.detour, load)
        });
        candidates
    }

    /// How many moves more than one it takes to reach a bank.
    fn detour(&self, target: &Target, bank: &Bank) -> Option<i32> {
        let moves = target.distance(self.class, self.sources, bank.write_buses & self.wide)?;
        Some(moves as i32 - 1)
    }

    /// The cycles for the last move. Each hop before it takes one.
    fn cycles(&self, detour: i32) -> std::ops::Range<i32> {
        self.first + detour..self.last + detour + 1
    }

    fn try_cell(&self, draft: &mut Draft, cell: CellId, write: i32) -> Option<SegmentId> {
        draft.attempt(|draft| {
            let segment = draft.housing.open(self.value, cell, Span::register(write))?;
            self.router.fill(draft, segment, Line::default(), Reach::ANYWHERE)?;
            Some(segment)
        })
    }
}
