//! Places a selection: one input waits in a register, and a guarded move overwrites it with the
//! other.
//!
//! For `r = c ? a : b` in cycle 5:
//!
//! ```text
//! cycle 4:  b -> RF.2          not needed if b is in a register and dies here
//! cycle 5:  ?c a -> RF.2       from cycle 6, RF.2 holds r
//! ```
//!
//! With the guard inverted, `a` can be the one that waits.

use smallvec::SmallVec;
use tram_target::CellId;

use super::site::Site;
use crate::draft::Draft;
use crate::housing::{Segment, SegmentId};
use crate::region::{Guard, Val};
use crate::route::{Reach, Transport};
use crate::table::Write;
use crate::timing::{FOREVER, Span};
use crate::tuning::{AWAY_FROM_HOME_COST, LEAD, SELECT_CHOICES};

#[derive(Clone, Copy)]
struct Choice {
    /// The index of the input that waits.
    waiting: usize,
    register: Register,
}

/// Where it waits, and the result will be.
#[derive(Clone, Copy)]
enum Register {
    InPlace(SegmentId),
    Free(CellId),
}

/// Input 1 is tried first, because then the guard is used as it stands.
const WAITING_INPUTS: [usize; 2] = [1, 0];

pub(super) fn place(draft: &mut Draft, site: &Site) -> Option<()> {
    let guard = site.node.guard.expect("a selection has a guard");
    let mut choices = SmallVec::<[Choice; 8]>::new();
    let result = site.node.outputs[0];
    for waiting in WAITING_INPUTS {
        if let Some(copy) = expendable_copy(draft, site.node.inputs[waiting], result, site.cycle) {
            choices.push(Choice { waiting, register: Register::InPlace(copy) });
        }
    }
    for cell in free_registers(draft, result, site.cycle) {
        for waiting in WAITING_INPUTS {
            choices.push(Choice { waiting, register: Register::Free(cell) });
        }
    }
    draft.cheapest(&choices, |draft, choice| overwrite(draft, site, guard, choice))
}

/// Whether the cell is a register for the result, and one that a guarded move can write.
fn can_select_in(draft: &Draft, result: Val, cell: CellId) -> bool {
    let guarded =
        draft.target.bank_of(cell).write_buses & draft.target.classes[draft.housing[result].class].predicated_buses;
    guarded != 0 && draft.housing.is_register_for(result, cell)
}

/// A copy of an input in a register that may be overwritten in this cycle.
fn expendable_copy(draft: &Draft, value: Val, result: Val, cycle: i32) -> Option<SegmentId> {
    let housing = &draft.housing;
    let state = &housing[value];
    let can_lose_pin = state.uses == 1 || housing.should_fall_back(value);
    housing.recent_copies(value).iter().copied().find(|&copy| {
        let Segment { cell, bits, span, .. } = housing[copy];
        can_select_in(draft, result, cell)
            && (housing.pinned(cell).is_none() || can_lose_pin)
            && bits >= state.info.bits
            && span.ends_before(Span::register(cycle))
            && housing.segments().deadline(copy) == FOREVER
    })
}

/// Registers for the result: its home, then one from each of a few files that suit its readers.
fn free_registers(draft: &Draft, result: Val, cycle: i32) -> SmallVec<[CellId; 4]> {
    let housing = &draft.housing;
    let mut in_files = SmallVec::<[(bool, CellId); 16]>::new();
    for (index, file) in housing.files_for(result) {
        let free_from = |cycle| housing.free_register(file, cycle);
        // One that is free early leaves the waiting input a choice of cycles.
        if let Some(cell) = free_from(cycle - LEAD).or_else(|| free_from(cycle))
            && can_select_in(draft, result, cell)
        {
            let is_awkward = housing.uses_of(result).is_some_and(|it| it.is_awkward(index));
            in_files.push((is_awkward, cell));
        }
    }
    in_files.sort_by_key(|&(is_awkward, _)| is_awkward);

    let mut cells = SmallVec::new();
    if let Some(home) = housing.home(result)
        && can_select_in(draft, result, home)
        && housing.is_free(home, cycle)
    {
        cells.push(home);
    }
    cells.extend(in_files.iter().take(SELECT_CHOICES).map(|&(_, cell)| cell));
    cells
}

fn overwrite(draft: &mut Draft, site: &Site, guard: Guard, choice: Choice) -> Option<()> {
    let Site { node, cycle, router, .. } = *site;
    let result = node.outputs[0];
    let cell = match choice.register {
        Register::InPlace(copy) => {
            draft.housing.read(copy, cycle);
            draft.housing[copy].cell
        }
        Register::Free(cell) => cell,
    };
    // The result is pinned first, so that no route below takes its register.
    let span = Span::register(cycle);
    let segment = draft.housing.open(result, cell, span)?;
    let evicted = draft.housing.evict(cell);
    draft.housing.pin(result, segment);
    draft.housing.set_ready(result, span.from);

    // The node's guard holds for input 0.
    let moved = 1 - choice.waiting;
    let guard = Guard { inverted: guard.inverted ^ (moved == 1), ..guard };
    site.under_guard(draft, guard, cell, |draft, test| {
        let value = node.inputs[moved];
        let write = Write { guard: Some(test), ..Write::plain(cell, node.line) };
        let transport = Transport { value, bits: draft.housing[value].info.bits, write };
        router.route(draft, &transport, cycle, Reach::ANYWHERE).map(drop)
    })?;
    if let Register::Free(_) = choice.register {
        preload(draft, site, node.inputs[choice.waiting], cell)?;
    }

    site.consume_reads(draft);
    if let Some(evicted) = evicted
        && draft.housing[evicted].uses > 0
    {
        site.allocator().rehouse(draft, evicted)?;
    }
    if draft.housing.home(result).is_some_and(|home| home != cell) {
        draft.table.charge(AWAY_FROM_HOME_COST);
    }
    Some(())
}

/// Puts the waiting input in the result's register.
fn preload(draft: &mut Draft, site: &Site, value: Val, cell: CellId) -> Option<()> {
    site.router.at_or_before(draft, site.cycle - 1, (value, cell), |draft, write, reach| {
        let span = Span::register(write).through(site.cycle);
        let segment = draft.housing.open(value, cell, span)?;
        // No move reads this copy, but it is not dead: it becomes the result.
        draft.housing.read(segment, site.cycle);
        site.router.fill(draft, segment, site.node.line, reach)
    })
}
