//! The memory that the variables leave, and how the heap and the stack share it.

use std::ops::Range;

use tram_ir::Module;
use tram_support::Diagnostic;
use tram_target::Target;

use super::fixed::{Fixed, misplaced, reach, without};
use crate::Placement;

#[derive(Clone)]
pub(super) struct Free {
    /// The pool may yet grow into its start.
    pub area: Range<u64>,
    /// Where `--init-sp` puts the stack below the data.
    pub low_stack: Option<Range<u64>>,
    stack_size: Option<u64>,
    heap_size: Option<u64>,
}

/// The stretches of the default space in which the compiler may choose addresses. There is at least one.
pub(super) fn stretches(target: &Target, fixed: &Fixed, placement: &Placement) -> Result<Vec<Range<u64>>, Diagnostic> {
    let (space, reach) = (target.data_space, reach(target, target.data_space));
    let (start, pointer) = (fixed.starts[space], placement.initial_stack_pointer);
    if let Some(pointer) = pointer.filter(|&pointer| pointer <= reach.start || pointer > reach.end) {
        let cause = format!(
            "--init-sp: a stack below {pointer:#x} is outside address space `{}`",
            target.machine.spaces[space].name
        );
        return Err(misplaced(
            cause,
            format!("choose an address above {:#x}, and up to {:#x}", reach.start, reach.end),
        ));
    }
    let end = pointer.filter(|&pointer| pointer > start).unwrap_or(reach.end);
    let mut stretches = without(start..end, fixed.taken_in(space));
    stretches.extend(stretches.is_empty().then_some(start..start));
    Ok(stretches)
}

/// What the program's constant addresses may reach in the default space, from `start` on, by rising address.
pub(super) fn constant_ranges(module: &Module, target: &Target, start: u64) -> Vec<Range<u64>> {
    let accesses = module.linking.constant_accesses.iter().filter(|access| {
        target.machine.data_space(access.space) == Some(target.data_space)
            && (start..=target.last_address.into()).contains(&access.address)
    });
    let mut ranges: Vec<_> =
        accesses.map(|it| it.address..it.address.saturating_add(it.size.unwrap_or(u64::MAX))).collect();
    ranges.sort_by_key(|range| range.start);
    ranges
}

impl Free {
    /// `stretches` are what the variables leave. Unless the stack has an address, the largest part is taken that no
    /// constant address reaches.
    pub fn new(
        module: &Module,
        target: &Target,
        fixed: &Fixed,
        placement: &Placement,
        stretches: &[Range<u64>],
    ) -> Self {
        let (start, space) = (fixed.starts[target.data_space], target.data_space);
        let constants = constant_ranges(module, target, start);
        let parts = stretches.iter().flat_map(|stretch| {
            let within = constants.iter().filter(|range| range.start >= stretch.start);
            without(stretch.clone(), within.cloned())
        });
        let last = stretches.last().cloned().unwrap_or_default();
        let largest = parts.max_by_key(|part| part.end - part.start).unwrap_or(last.start..last.start);
        let (area, low_stack) = match placement.initial_stack_pointer {
            None => (largest, None),
            Some(pointer) if pointer > start => (last, None),
            Some(pointer) => {
                let below = without(reach(target, space).start.max(1)..pointer, fixed.taken_in(space));
                (largest, Some(below.last().cloned().unwrap_or(pointer..pointer)))
            }
        };
        Self { area, low_stack, stack_size: placement.stack_size, heap_size: placement.heap_size }
    }

    /// The heap and the stack within `area`, for a program that has them. By default they get half each.
    pub fn share(
        &self,
        area: Range<u64>,
        has_heap: bool,
        stack_top: Option<u64>,
    ) -> Result<[Range<u64>; 2], Diagnostic> {
        let start = area.start.next_multiple_of(8).min(area.end);
        let (room, heap_size) = (area.end - start, if has_heap { self.heap_size } else { Some(0) });
        let too_large = |what: &str, size: u64, room: u64| {
            misplaced(
                format!("{what} is to have {size} bytes, but only {room} are free"),
                "make it smaller, or enlarge the address space",
            )
        };
        if let Some(size) = heap_size.filter(|&size| size > room) {
            return Err(too_large("the heap", size, room));
        }
        let (stack, heap_limit) = match (stack_top, &self.low_stack) {
            (None, _) => (area.end..area.end, area.end),
            (Some(top), low) => {
                let floor = low.as_ref().map_or(start + heap_size.unwrap_or(0), |low| low.start.min(top));
                let lowest = match self.stack_size {
                    Some(size) if size > top - floor => return Err(too_large("the stack", size, top - floor)),
                    Some(size) => top - size,
                    None if low.is_some() || heap_size.is_some() => floor,
                    None => start + room / 16 * 8,
                };
                (lowest..top, if low.is_some() { area.end } else { lowest })
            }
        };
        Ok([start..heap_size.map_or(heap_limit, |size| start + size), stack])
    }
}
