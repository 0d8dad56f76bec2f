//! Putting an operation where the user wants it, so that a program can use it without further steps.

use tram_adf::{EditError, Machine, OperationId, Part, Signature, SpaceId, UnitId};
use tram_osal::{Operation, Opset, Ports};

use super::timing::Budget;
use super::vectors::{VECTOR_WIDTHS, add_storage, vector_width_of};
use crate::install::touches_memory;

/// The bytes of a data memory that a load or a store brings with it.
const DATA_BYTES: u64 = 1 << 20;

/// Puts an operation into a unit, or into a new one, with the ports, connections, registers and memory that it needs.
/// By default it gets the least latency that keeps the clock, and a division is a loop. After an error the machine is
/// as it was.
pub fn add_operation(
    machine: &mut Machine,
    opset: &Opset,
    declared: &Operation,
    unit: Option<UnitId>,
    latency: Option<u32>,
) -> Result<UnitId, EditError> {
    let mut changed = machine.clone();
    let widest = changed.vector_width().unwrap_or(changed.word_width());
    if let Some(width) = vector_width_of(declared).filter(|&width| width > widest && VECTOR_WIDTHS.contains(&width)) {
        add_storage(&mut changed, opset, width)?;
    }
    // Vectors may have brought a load-store unit, which moves the control unit's id.
    let unit = unit.and_then(|unit| changed.find_unit(&machine.units[unit].name));
    let unit = unit.unwrap_or_else(|| changed.add_unit(&declared.name));
    changed.units[unit].operations.retain(|old| !old.name.eq_ignore_ascii_case(&declared.name));
    let budget = (latency.is_none() && !declared.outputs.is_empty()).then(|| Budget::of(&changed, opset));
    let added = bind(&mut changed, declared, unit, latency.unwrap_or(1))?;
    if let Some(budget) = budget {
        budget.time(&mut changed, opset, unit, added);
    }
    *machine = changed;
    Ok(unit)
}

/// Adds the operation to the end of the unit's list.
pub(super) fn bind(
    machine: &mut Machine,
    declared: &Operation,
    unit: UnitId,
    latency: u32,
) -> Result<OperationId, EditError> {
    let (mut ports, old_sockets) = (Ports::words(declared), machine.sockets.len());
    if touches_memory(declared) {
        if machine.units[unit].space.is_none() {
            machine.units[unit].space = Some(data_space(machine));
        }
        // An address is a word, and a load extends its value to one.
        let scalars = ports.inputs.iter_mut().chain(&mut ports.outputs).zip(declared.operands());
        scalars.filter(|it| it.1.element_count == 1).for_each(|(width, _)| *width = machine.word_width().max(*width));
    }
    let signature = Signature::new(&declared.name, &ports.inputs, &ports.outputs, latency);
    if machine.units[unit].control.is_none() && machine.vector_width().is_some() {
        return machine.add_connected_operation(unit, &signature);
    }
    let added = machine.add_operation(unit, &signature)?;
    // A port with no sibling to copy, such as a unit's first output, would be left unconnected.
    for socket in machine.sockets.indices().skip(old_sockets) {
        if machine.sockets[socket].connections.is_empty() {
            machine.connect_part(Part::Socket(socket));
        }
    }
    Ok(added)
}

/// C's ordinary memory, which is added if there is none.
fn data_space(machine: &mut Machine) -> SpaceId {
    machine.data_space(0).unwrap_or_else(|| {
        let space = machine.add_space("data", DATA_BYTES - 1);
        machine.spaces[space].numerical_ids.push(0);
        space
    })
}
