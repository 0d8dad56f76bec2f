//! Which line has changed what a watch is on.

use tram_adf::Endpoint;
use tram_program::Move;
use tram_sim::{Breakpoint, Simulator};

use super::wishes::Line;

/// The lines whose moves in the next cycle can write it. There is none for a result that an earlier cycle has started.
pub(super) fn writers(simulator: &Simulator, opset: &tram_osal::Opset, watch: &Breakpoint) -> Vec<Line> {
    let (program, machine) = (simulator.program(), simulator.machine());
    if simulator.isa().is_some() {
        return Vec::from_iter(program.location_at(simulator.pc()).map(|location| Line::of(program, location)));
    }
    let writes = |transport: &Move| match (watch, transport.destination, transport.operation) {
        (Breakpoint::Value(place), destination, _) => *place == destination,
        (Breakpoint::State(own, ..), Endpoint::Port(unit, _), Some(_)) => *own == unit,
        (Breakpoint::Memory(area) | Breakpoint::Variable { area, .. }, Endpoint::Port(unit, _), Some(operation)) => {
            let unit = &machine.units[unit];
            let found = opset.find(&unit.operations[operation].name);
            unit.space == Some(area.space) && found.is_some_and(|id| opset.derived(id).flags.writes_memory)
        }
        _ => false,
    };
    let moves = simulator.next_moves().into_iter().filter(|next| next.value.is_some() && writes(next.transport));
    let mut locations = Vec::from_iter(moves.filter_map(|next| next.transport.location));
    locations.sort();
    locations.dedup();
    locations.into_iter().map(|location| Line::of(program, location)).collect()
}
