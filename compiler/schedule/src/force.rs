//! The placement that cannot be refused, which is why scheduling succeeds on any machine.
//!
//! Past the frontier every bus and unit is free, so waiting cures every conflict but three:
//!
//! - too few registers, which the spiller cures;
//! - a guard that only a result port can give, when the condition has left that port;
//! - ports without a register, whose operands must all come in one cycle, from wherever they are.

use log::trace;
use smallvec::SmallVec;
use tram_target::Bank;

use crate::allocate::assign;
use crate::draft::Draft;
use crate::place::Placer;
use crate::region::{Guard, Node, Val, ValueInfo, Work};
use crate::spill::{Spiller, immediate};
use crate::timing::{FOREVER, Span};
use crate::tuning::{REFRESH_LEAD, SHORT_LOOK_BACK};

/// Places a node from `floor` on, whatever it takes, and gives its cycle. It fails only if the node
/// needs more registers than there are.
///
/// What it takes is timed for the cycle `wanted`, however late `floor` is. So a caller that raises `floor` until all of
/// that is over comes to an end.
pub(crate) fn force(
    draft: &mut Draft,
    placer: &Placer,
    spiller: &Spiller,
    node: &Node,
    wanted: i32,
    floor: i32,
) -> Option<i32> {
    let needed: SmallVec<[Val; 4]> = node.reads().collect();
    spiller.insist(draft, &needed, |draft| {
        spiller.make_room_for(draft, node, &needed);
        if let Some(cycle) = placer.place_earliest(draft, node, floor) {
            return Some(cycle);
        }
        let refreshed = draft.attempt(|draft| with_refreshed_guard(draft, placer, node, wanted, floor));
        refreshed.or_else(|| with_staged_operands(draft, placer, node, floor))
    })
}

/// Passes the condition through the unit whose result port can guard, just before the node.
fn with_refreshed_guard(draft: &mut Draft, placer: &Placer, node: &Node, wanted: i32, floor: i32) -> Option<i32> {
    let (op, bindings) = draft.target.control.refresh?;
    let guard = node.guard?;
    let zero = immediate(draft, 0);
    let copy = draft.housing.add_value(ValueInfo::computed(draft.target.word_bits), 1);
    let refresh = Node::new(Work::Operation(op, bindings), &[guard.value, zero], &[copy], node.line);
    let guarded = Node { guard: Some(Guard { value: copy, ..guard }), ..node.clone() };
    trace!("the guard v{} goes through its unit again", guard.value.raw());
    // Only past the frontier is it certain that no result placed earlier overwrites the port.
    let frontier = draft.table.frontier();
    [frontier - SHORT_LOOK_BACK, frontier].into_iter().find_map(|first| {
        draft.attempt(|draft| {
            placer.place_earliest(draft, &refresh, first.max(wanted - REFRESH_LEAD))?;
            placer.place_earliest(draft, &guarded, floor)
        })
    })
}

/// Gathers the operands of one class in one file first, trying each file in turn.
fn with_staged_operands(draft: &mut Draft, placer: &Placer, node: &Node, floor: i32) -> Option<i32> {
    let target = draft.target;
    let Work::Operation(op, _) = node.work else { return None };
    let mut ports = target.operations[&op].bindings.iter().flat_map(|binding| &binding.inputs);
    if !ports.any(|port| target.bank_of(port.cell).transient) {
        return None;
    }
    trace!("the operands are gathered in one file");
    target.files.iter().find_map(|&file| {
        let file = &target.banks[file];
        draft.attempt(|draft| {
            let mut staged = node.clone();
            for input in &mut staged.inputs {
                if file.class == Some(draft.housing[*input].class) {
                    *input = stage(draft, *input, file)?;
                }
            }
            let floor = floor.max(draft.table.frontier() + 1);
            placer.place_earliest(draft, &staged, floor)
        })
    })
}

/// Copies a value into a file, and gives the copy a name of its own, so that the router cannot
/// fetch it from anywhere else.
fn stage(draft: &mut Draft, value: Val, file: &Bank) -> Option<Val> {
    let cell = draft.housing.free_register(file, draft.table.frontier() + 1)?;
    let copy = assign(draft, cell, value, FOREVER)?;
    // The new name is the copy's reader, which keeps it from being taken out as dead.
    draft.housing.read(copy, 0);
    draft.consume(value);

    let frontier = draft.table.frontier();
    draft.housing.end_at(copy, frontier);
    let ty = draft.housing[value].info.ty;
    let info = ValueInfo { ty, ..ValueInfo::computed(draft.housing[copy].bits) };
    let renamed = draft.housing.add_value(info, 1);
    let segment = draft.housing.open(renamed, cell, Span::at(frontier + 1))?;
    draft.housing.pin(renamed, segment);
    Some(renamed)
}
