//! The edits that trade cycles for the clock: latencies and delay slots. Like the others, each says what it did.

use std::collections::BTreeSet;

use fastrand::Rng;
use tram_adf::{Machine, OperationId, UnitId};
use tram_hdl_gen::{estimate_operation, move_depth};
use tram_osal::Opset;

use crate::evaluate::Usage;
use crate::install::{MAX_LATENCY, touches_memory};

/// More only delay the address.
const MAX_DELAY_SLOTS: u32 = 4;

/// The LUT levels that a load spends in its memory and on the wires to it and from it.
const MEMORY_DEPTH: f64 = 12.0;

/// An operation whose stages are this close to the longest is lengthened with it, or it would set the clock next.
const NEARLY: f64 = 0.9;

/// The operations that have results and no state, each with its latency.
pub(crate) fn timed(machine: &Machine, opset: &Opset) -> Vec<(UnitId, OperationId, u32)> {
    let units = machine.units.iter_enumerated().filter(|(_, unit)| unit.control.is_none());
    let operations = units.flat_map(|(unit, it)| it.operations.iter_enumerated().map(move |(id, it)| (unit, id, it)));
    let plain = operations.filter(|(.., it)| opset.find(&it.name).is_some_and(|id| !opset.derived(id).has_state()));
    plain.filter_map(|(unit, id, it)| Some((unit, id, it.writes.iter().map(|usage| usage.end()).min()?))).collect()
}

pub(crate) fn shift(machine: &mut Machine, chosen: &[(UnitId, OperationId)], by: i32) -> Option<String> {
    let mut names = BTreeSet::new();
    for &(unit, id) in chosen {
        let operation = &mut machine.units[unit].operations[id];
        // A resource that is held for most of the latency stands for a loop, which takes the cycle.
        let length = operation.length();
        for usage in operation.resources.iter_mut().filter(|usage| usage.cycles > 2 && 2 * usage.cycles > length) {
            usage.cycles = usage.cycles.saturating_add_signed(by);
        }
        for usage in operation.writes.clone() {
            operation.set_latency(usage.of, usage.end().saturating_add_signed(by));
        }
        names.insert(operation.name.to_uppercase());
    }
    let way = if by > 0 { "more" } else { "less" };
    (!names.is_empty()).then(|| format!("a cycle {way} for {}", Vec::from_iter(names).join(" ")))
}

/// Gives one more cycle to the operations with the longest stages.
pub(crate) fn lengthen(machine: &mut Machine, opset: &Opset) -> Option<String> {
    let moving = move_depth(machine);
    let stage = |(unit, id, latency): (UnitId, OperationId, u32)| {
        let operation = opset.find(&machine.units[unit].operations[id].name).filter(|_| latency < MAX_LATENCY)?;
        let outside = if touches_memory(opset.derived(operation)) { MEMORY_DEPTH } else { 0.0 };
        Some(((unit, id), (moving + outside + estimate_operation(opset, operation).ok()?.depth) / f64::from(latency)))
    };
    let stages: Vec<_> = timed(machine, opset).into_iter().filter_map(stage).collect();
    let longest = stages.iter().map(|it| it.1).fold(0.0, f64::max);
    let chosen: Vec<_> = stages.into_iter().filter(|it| it.1 >= NEARLY * longest).map(|it| it.0).collect();
    shift(machine, &chosen, 1)
}

/// Takes a cycle from an operation that ran, and from those of its unit that take as long.
pub(super) fn shorten(machine: &mut Machine, opset: &Opset, usage: &Usage, random: &mut Rng) -> Option<String> {
    let mut slow = timed(machine, opset);
    slow.retain(|it| it.2 > 1);
    let ran = slow.iter().filter(|&&(unit, id, _)| usage.of_operation(&machine.units[unit].operations[id].name) > 0);
    let &(unit, _, latency) = random.choice(ran.collect::<Vec<_>>())?;
    let chosen: Vec<_> = slow.iter().filter(|it| (it.0, it.2) == (unit, latency)).map(|it| (it.0, it.1)).collect();
    shift(machine, &chosen, -1)
}

pub(crate) fn change_delay_slots(machine: &mut Machine, by: i32) -> Option<String> {
    let control = machine.units.iter_mut().find_map(|unit| unit.control.as_mut())?;
    control.delay_slots =
        control.delay_slots.checked_add_signed(by).filter(|&slots| by < 0 || slots <= MAX_DELAY_SLOTS)?;
    Some(super::count(control.delay_slots as usize, "delay slot", "delay slots"))
}
