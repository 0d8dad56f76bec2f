//! Giving a machine vectors in one step.
//!
//! The units are those of the shipped machine `vector`, with more or fewer lanes. So their operations suit plain C, and
//! their latencies an FPGA, without a second list to keep true.

use tram_adf::{EditError, Machine, Part, Signature, with_lanes_scaled};
use tram_osal::{Operation, Opset, Ports};

use super::ready::{ReadyUnit, add_unit};
use crate::install::memory_units;

/// Those of the shipped vector operations.
pub const VECTOR_WIDTHS: [u32; 6] = [32, 64, 128, 256, 512, 1024];

/// Adds units, registers and buses for vectors of this width, and a load-store unit if there is none. Gives the first
/// of the vector units.
pub fn add_vector_units(machine: &mut Machine, opset: &Opset, width: u32) -> Result<Option<Part>, EditError> {
    let (mut changed, mut first) = (machine.clone(), None);
    provide_memory(&mut changed, opset)?;
    let mut units = model(opset, width);
    let accesses = accesses(&mut units);
    for unit in units.iter().filter(|unit| !unit.operations.is_empty()) {
        first = first.or(Some(changed.add_vector_unit(&unit.name, &unit.operations, &accesses)?));
    }
    *machine = changed;
    Ok(first.map(Part::Unit))
}

/// Adds registers and buses of this width, with their load and store, but no unit.
pub(super) fn add_storage(machine: &mut Machine, opset: &Opset, width: u32) -> Result<(), EditError> {
    provide_memory(machine, opset)?;
    let empty = machine.add_vector_unit("VALU", &[], &accesses(&mut model(opset, width)))?;
    machine.remove(Part::Unit(empty));
    Ok(())
}

fn provide_memory(machine: &mut Machine, opset: &Opset) -> Result<(), EditError> {
    if memory_units(machine).is_empty() {
        add_unit(machine, opset, ReadyUnit::LoadStore)?;
    }
    Ok(())
}

/// The vector operations of one of the model's units.
struct Unit {
    name: String,
    has_memory: bool,
    operations: Vec<Signature>,
}

fn accesses(units: &mut Vec<Unit>) -> Vec<Signature> {
    units.extract_if(.., |unit| unit.has_memory).flat_map(|unit| unit.operations).collect()
}

fn model(opset: &Opset, width: u32) -> Vec<Unit> {
    let model = tram_adf::shipped("vector").expect("it is shipped");
    let own = model.vector_width().expect("it has vectors");
    let scaled = |operation: &tram_adf::Operation| {
        let declared = opset.operation(opset.find(&with_lanes_scaled(&operation.name, own, width)?)?);
        // Twice the lanes make a reduction's tree one level deeper.
        let levels = if reduces(declared) { (width / own).max(1).ilog2() } else { 0 };
        let Ports { inputs, outputs, .. } = Ports::words(declared);
        Some(Signature::new(&declared.name, &inputs, &outputs, operation.length() + levels))
    };
    let unit = |unit: &tram_adf::Unit| Unit {
        name: unit.name.clone(),
        has_memory: unit.space.is_some(),
        operations: unit.operations.iter().filter_map(scaled).collect(),
    };
    model.units.iter().map(unit).collect()
}

fn reduces(operation: &Operation) -> bool {
    operation.outputs.iter().any(|it| it.element_count == 1) && operation.inputs.iter().all(|it| it.element_count > 1)
}

/// The width of the operation's widest vector operand, if it has one.
pub fn vector_width_of(operation: &Operation) -> Option<u32> {
    operation.operands().filter(|operand| operand.element_count > 1).map(|operand| operand.width()).max()
}
