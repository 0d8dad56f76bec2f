//! Puts values in the registers in which an exit promises them.
//!
//! This is a parallel copy. It needs no case for cycles, because writing a register evicts what is
//! pinned there. To swap `a` in `RF.0` with `b` in `RF.1`, `b` is written to `RF.0`. That evicts
//! `a`, which the allocator copies to a free register first, and from there it goes to `RF.1`.

use tram_target::CellId;

use crate::allocate::assign;
use crate::draft::Draft;
use crate::housing::SegmentId;
use crate::region::Val;
use crate::spill::Spiller;
use crate::timing::FOREVER;

/// Makes all the bindings before the cycle `deadline`, and gives their segments. These last for
/// ever, so that nothing overwrites them, until the caller knows where the block ends.
pub(super) fn bind_all(
    draft: &mut Draft,
    spiller: &Spiller,
    bindings: &[(CellId, Val)],
    deadline: i32,
) -> Option<Vec<SegmentId>> {
    let mut pending = bindings.to_vec();
    let mut bound = Vec::with_capacity(pending.len());
    while let Some(index) = easiest(draft, &pending) {
        let (cell, value) = pending.swap_remove(index);
        let segment = if let Some(segment) = draft.housing.resident(value, cell) {
            segment
        } else if deadline < FOREVER && draft.housing[value].is_available() {
            // Spilling would not help to meet a deadline.
            assign(draft, cell, value, deadline)?
        } else {
            spiller.insist(draft, &[value], |draft| assign(draft, cell, value, FOREVER))?
        };
        let housing = &mut draft.housing;
        housing.read(segment, FOREVER);
        // If the value lives on, it may as well do so here, and free its other cell.
        let lives_on = housing[value].uses > 1;
        if lives_on && housing.pinned(cell).is_none() && housing.can_keep(value, cell) {
            housing.pin(value, segment);
        }
        draft.consume(value);
        bound.push(segment);
    }
    Some(bound)
}

/// First come the values that are in place, before anything overwrites them. Then come those that
/// evict nothing, since each may free another's register. What remains are cycles.
fn easiest(draft: &Draft, pending: &[(CellId, Val)]) -> Option<usize> {
    let housing = &draft.housing;
    let is_in_place = |&(cell, value): &(CellId, Val)| housing.resident(value, cell).is_some();
    let difficulty = |&index: &usize| {
        let (cell, value) = pending[index];
        let evicts = housing.pinned(cell).is_some();
        (evicts, !housing[value].is_available(), housing[value].ready)
    };
    let in_place = pending.iter().rposition(is_in_place);
    in_place.or_else(|| (0..pending.len()).min_by_key(difficulty))
}
