//! Putting an operation where the user wants it, so that a program can use it without further steps.

use tram_adf::{EditError, Machine, Part, Signature, UnitId};
use tram_osal::{Operation, Opset, Ports};

use super::vectors::{VECTOR_WIDTHS, add_storage, vector_width_of};

/// Puts an operation into a unit, or into a new one, with the ports, connections and registers that it needs. By
/// default it gets the least latency that keeps the clock. After an error the machine is as it was.
pub fn add_operation(
    machine: &mut Machine,
    opset: &Opset,
    declared: &Operation,
    unit: Option<UnitId>,
    latency: Option<u32>,
) -> Result<UnitId, EditError> {
    let mut changed = machine.clone();
    let unit = put(&mut changed, opset, declared, unit, latency)?;
    *machine = changed;
    Ok(unit)
}

fn put(
    machine: &mut Machine,
    opset: &Opset,
    declared: &Operation,
    unit: Option<UnitId>,
    latency: Option<u32>,
) -> Result<UnitId, EditError> {
    let widest = machine.vector_width().unwrap_or(machine.word_width());
    if let Some(width) = vector_width_of(declared).filter(|&width| width > widest && VECTOR_WIDTHS.contains(&width)) {
        add_storage(machine, opset, width)?;
    }
    let unit = unit.unwrap_or_else(|| machine.add_unit(&declared.name));
    machine.units[unit].operations.retain(|old| !old.name.eq_ignore_ascii_case(&declared.name));
    if (declared.flags.reads_memory || declared.flags.writes_memory) && machine.units[unit].space.is_none() {
        machine.units[unit].space = machine.data_space(0);
    }
    let latency = latency.unwrap_or_else(|| fitting_latency(machine, opset, declared, unit));
    let (ports, old_sockets) = (Ports::words(declared), machine.sockets.len());
    let signature = Signature::new(&declared.name, &ports.inputs, &ports.outputs, latency);
    if machine.units[unit].control.is_none() && machine.vector_width().is_some() {
        return machine.add_connected_operation(unit, &signature).map(|_| unit);
    }
    machine.add_operation(unit, &signature)?;
    // A port with no sibling to copy, such as a unit's first output, would be left unconnected.
    for socket in machine.sockets.indices().skip(old_sockets) {
        if machine.sockets[socket].connections.is_empty() {
            machine.connect_part(Part::Socket(socket));
        }
    }
    Ok(unit)
}

fn fitting_latency(machine: &Machine, opset: &Opset, declared: &Operation, unit: UnitId) -> u32 {
    // The user's choice of unit stands even where no latency keeps the clock, so only the latency is taken over.
    let fitting = crate::install(&mut machine.clone(), opset, declared, &machine.units[unit].name);
    // A load that another unit has already is not fitted again. A quicker one would lengthen the memory's path.
    let elsewhere = machine.units_with(&declared.name).map(|(unit, id)| machine.units[unit].operations[id].length());
    fitting.ok().or(elsewhere.max()).unwrap_or(1).max(1)
}
