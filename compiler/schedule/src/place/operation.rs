//! Places an operation, on the unit and with the order of operands that cost least.

use smallvec::{SmallVec, smallvec};
use tram_osal::OpId;
use tram_target::{Binding, Bindings, CellId, Operation, Output, members};

use super::site::Site;
use crate::draft::Draft;
use crate::exits::{ClosedExits, Speculation};
use crate::region::{Node, Val, ValueInfo};
use crate::route::{Reach, Transport};
use crate::table::Write;
use crate::timing::{FOREVER, Span, guard_sample};
use crate::tuning::{PLACEMENT_CHOICES, STRANDED_RESULT_COST, UNRANKED_UNITS};

/// Says which unit and which order of operands are tried first, and so win among equals.
#[derive(Clone, Copy)]
pub(crate) struct TieBreak(pub u8);

impl TieBreak {
    pub const FIRST: Self = Self(0);

    fn first_unit(self, units: usize) -> usize {
        usize::from(self.0) % units
    }

    /// From the high bits, so that it varies apart from the unit.
    fn first_swap(self, swaps: usize) -> usize {
        usize::from(self.0 >> 4) % swaps
    }
}

/// A unit that has room, and what the exits ask of a trigger on it.
#[derive(Clone, Copy)]
struct Unit<'a> {
    binding: &'a Binding,
    speculation: Speculation,
}

/// Two inputs that trade places.
type Swap = (usize, usize);
const NO_SWAP: Swap = (0, 0);

pub(super) fn place(
    draft: &mut Draft,
    site: &Site,
    exits: &ClosedExits,
    (op, bindings): (OpId, Bindings),
    tie_break: TieBreak,
) -> Option<()> {
    let target = draft.target;
    let operation = &target.operations[&op];
    let mut units = SmallVec::<[Unit; 8]>::new();
    for index in members(bindings) {
        if let Some(unit) = with_room(draft, site, exits, &operation.bindings[index]) {
            units.push(unit);
        }
    }
    if units.is_empty() {
        return None;
    }
    let first = tie_break.first_unit(units.len());
    units.rotate_left(first);
    if units.len() > UNRANKED_UNITS {
        units.sort_by_cached_key(|unit| estimate_moves(draft, site.node, unit.binding));
        units.truncate(PLACEMENT_CHOICES);
    }
    let swaps = swaps(operation, site, tie_break);
    let mut choices = SmallVec::<[(&Unit, Swap); 8]>::new();
    for unit in &units {
        for &swap in &swaps {
            choices.push((unit, swap));
        }
    }
    draft.cheapest(&choices, |draft, (unit, (first, second))| {
        let mut inputs = SmallVec::<[Val; 3]>::from_slice(&site.node.inputs);
        // Swaps are proved of the operation's definition, which only an exact unit computes.
        if unit.binding.exact {
            inputs.swap(first, second);
        }
        issue(draft, site, unit, &inputs)?;
        if Some(op) == target.control.call {
            overwrite_return_address(draft, site)?;
        }
        Some(())
    })
}

fn with_room<'a>(draft: &Draft, site: &Site, exits: &ClosedExits, binding: &'a Binding) -> Option<Unit<'a>> {
    let port = binding.inputs[binding.trigger].cell;
    if !draft.table.can_write(port, site.cycle) {
        return None;
    }
    let speculation = exits.speculation(draft, site.node, binding, site.cycle);
    let has_room = speculation != Speculation::Unsafe
        && draft.segments().is_vacant(port, Span::operand(site.cycle))
        && draft.table.is_unit_free(binding, site.cycle);
    has_room.then_some(Unit { binding, speculation })
}

fn swaps(operation: &Operation, site: &Site, tie_break: TieBreak) -> SmallVec<[Swap; 8]> {
    let mut swaps: SmallVec<_> = smallvec![NO_SWAP];
    swaps.extend_from_slice(&operation.swaps);
    let first = tie_break.first_swap(swaps.len());
    swaps.rotate_left(first);
    swaps.truncate(if site.shares_operands { PLACEMENT_CHOICES } else { 1 });
    swaps
}

/// Ranks a unit without placing anything. A result to write back and an operand to relay each cost
/// two moves, into a register and out again. An operand that is in its port saves one.
fn estimate_moves(draft: &Draft, node: &Node, binding: &Binding) -> i32 {
    let housing = &draft.housing;
    let outlives_node = |value: Val| housing[value].uses > 1 || !node.inputs.contains(&value);
    let holds_input = |cell: CellId| {
        let last = housing.segments().last(cell);
        last.is_some_and(|last| node.inputs.contains(&housing[last].value))
    };
    let mut moves = 0;
    for output in &binding.outputs {
        if housing.pinned(output.cell).is_some_and(outlives_node) {
            moves += 2;
        }
    }
    let mut buses = 0;
    for (index, input) in binding.inputs.iter().enumerate() {
        buses |= draft.target.bank_of(input.cell).write_buses;
        if index != binding.trigger && holds_input(input.cell) {
            moves -= 1;
        }
    }
    for &value in &node.inputs {
        if housing.source_buses(value) & buses == 0 {
            moves += 2;
        }
    }
    moves
}

/// Makes all the moves of the operation on one unit. Those with the least freedom go first.
fn issue(draft: &mut Draft, site: &Site, unit: &Unit, inputs: &[Val]) -> Option<()> {
    let (target, binding) = (draft.target, unit.binding);
    trigger(draft, site, unit, inputs[binding.trigger])?;
    // A port without a register, like the trigger, can be written only in this very cycle.
    for is_transient in [true, false] {
        for (index, input) in binding.inputs.iter().enumerate() {
            if index != binding.trigger && target.bank_of(input.cell).transient == is_transient {
                site.feed(draft, inputs[index], input)?;
            }
        }
    }
    // Inputs that die here must lose their pins first, or the results would evict them for nothing.
    site.consume_reads(draft);
    debug_assert!(draft.table.is_unit_free(binding, site.cycle), "the unit has room");
    draft.table.reserve_unit(binding, site.cycle);
    for (&value, output) in site.node.outputs.iter().zip(&binding.outputs) {
        receive(draft, site, value, output)?;
    }
    Some(())
}

fn trigger(draft: &mut Draft, site: &Site, unit: &Unit, value: Val) -> Option<()> {
    let port = &unit.binding.inputs[unit.binding.trigger];
    let start = |draft: &mut Draft, guard| {
        let trigger = Some(unit.binding.operation);
        let write = Write { destination: port.cell, guard, trigger, line: site.node.line };
        let span = Span::operand(site.cycle).through(site.cycle + port.hold);
        site.write_port(draft, &Transport { value, bits: port.bits, write }, span, Reach::ANYWHERE)
    };
    if let Some(guard) = site.node.guard {
        return site.under_guard(draft, guard, port.cell, |draft, test| start(draft, Some(test)));
    }
    let Speculation::SafeUnder(predicate) = unit.speculation else { return start(draft, None) };
    let cell = draft.housing[predicate.segment].cell;
    draft.housing.read(predicate.segment, guard_sample(draft.target, cell, site.cycle));
    start(draft, Some((cell, predicate.inverted)))
}

/// Lets a result arrive in its port.
fn receive(draft: &mut Draft, site: &Site, value: Val, output: &Output) -> Option<()> {
    let (target, allocator) = (draft.target, site.allocator());
    let span = Span::result(target, output, site.cycle);
    let segment = draft.housing.open(value, output.cell, span)?;
    draft.housing.set_ready(value, span.from);
    if draft.housing[value].uses > 0 {
        allocator.settle_and_pin(draft, segment)?;
    } else {
        // Even a result that nobody wants overwrites the port.
        allocator.settle(draft, segment)?;
    }
    let waits_in_port = draft.housing.pinned(output.cell) == Some(value);
    if target.machine.always_write_back_results && waits_in_port {
        draft.housing.evict(output.cell);
        allocator.rehouse(draft, value)?;
    }
    let wanted = draft.housing.uses_of(value).map_or(0, |uses| uses.buses);
    if wanted != 0 && wanted & target.bank_of(output.cell).read_buses == 0 {
        draft.table.charge(STRANDED_RESULT_COST);
    }
    Some(())
}

/// A call leaves its return address for the callee, so nothing may follow it in that cell.
fn overwrite_return_address(draft: &mut Draft, site: &Site) -> Option<()> {
    let Some(cell) = draft.target.control.return_address else { return Some(()) };
    let address = draft.housing.add_value(ValueInfo::computed(draft.target.word_bits), 0);
    let span = Span::register(site.cycle).through(FOREVER);
    let segment = draft.housing.open(address, cell, span)?;
    site.allocator().settle(draft, segment)
}
