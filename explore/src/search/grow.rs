//! The large steps: a wider machine in balance, and the standard operations that a machine lacks.

use tram_adf::{BusId, Direction, Endpoint, FileId, FileKind, Machine, Part, UnitId};
use tram_hdl_gen::{estimate, estimate_operation};
use tram_osal::{Operation, Opset};

use crate::Limits;
use crate::install::{Installer, MAX_LATENCY, touches_memory};

pub(crate) const MAX_BUSES: usize = 16;
pub(crate) const MAX_REGISTERS: u32 = 128;
/// A block RAM has two ports.
const MAX_MEMORY_UNITS: usize = 2;

/// A standard operation may lengthen the clock by this many LUT levels: a shifter beside an adder is worth that.
const CLOCK_SLACK: f64 = 1.5;

pub(crate) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// The register files that hold C's variables.
pub(crate) fn word_files(machine: &Machine) -> Vec<FileId> {
    let files = machine.files.iter_enumerated();
    files
        .filter(|(_, it)| !it.is_immediate() && it.width >= 32 && it.kind != FileKind::Reserved)
        .map(|it| it.0)
        .collect()
}

pub(crate) fn port_count(machine: &Machine, file: FileId, direction: Direction) -> usize {
    machine.sockets_of(Endpoint::Register(file, 0), direction).count()
}

/// Whether a second unit like it would do the same as the first.
pub(crate) fn is_stateless(machine: &Machine, opset: &Opset, unit: UnitId) -> bool {
    let is_plain = |operation: &Operation| !operation.has_state() && !operation.flags.control_flow;
    let mut known = machine.units[unit].operations.iter().filter_map(|operation| opset.find(&operation.name));
    machine.units[unit].control.is_none() && known.all(|id| is_plain(opset.derived(id)))
}

/// Whether its memory, if it has one, can serve a second unit like it.
pub(crate) fn has_room_beside(machine: &Machine, unit: UnitId) -> bool {
    let space = machine.units[unit].space;
    space.is_none() || machine.units.iter().filter(|it| it.space == space).count() < MAX_MEMORY_UNITS
}

/// The units for everyday arithmetic.
fn alus(machine: &Machine, opset: &Opset) -> Vec<UnitId> {
    let adders = machine.units_with(if machine.bitness64 { "add64" } else { "add" }).map(|(unit, _)| unit);
    adders.filter(|&unit| machine.units[unit].space.is_none() && is_stateless(machine, opset, unit)).collect()
}

pub(crate) fn scalar_buses(machine: &Machine) -> Vec<BusId> {
    machine.buses.indices().filter(|&bus| !machine.is_wide(machine.buses[bus].width)).collect()
}

pub(crate) fn add_connected_bus(machine: &mut Machine) -> String {
    let name = scalar_buses(machine).last().map_or("B1".into(), |&bus| machine.buses[bus].name.clone());
    let bus = machine.add_bus(&name);
    machine.connect_alike(Part::Bus(bus));
    machine.buses[bus].name.clone()
}

/// The machine with at least this many scalar buses, and the ALUs, registers and ports that keep them busy.
pub(super) fn widened(machine: &Machine, opset: &Opset, buses: usize) -> Machine {
    let mut machine = machine.clone();
    while scalar_buses(&machine).len() < buses {
        add_connected_bus(&mut machine);
    }
    if let Some(&alu) = alus(&machine, opset).first() {
        for _ in alus(&machine, opset).len()..buses.div_ceil(3) {
            let _ = machine.duplicate(Part::Unit(alu));
        }
    }
    let mut files = word_files(&machine);
    files.retain(|&file| !machine.is_wide(machine.files[file].width));
    let Some(&largest) = files.iter().max_by_key(|&&file| machine.files[file].size) else { return machine };
    let registers: u32 = files.iter().map(|&file| machine.files[file].size).sum();
    machine.files[largest].size += (8 * buses as u32).min(32).saturating_sub(registers);
    for (direction, wanted) in
        [(Direction::Output, (buses / 2).max(2).min(buses)), (Direction::Input, buses.div_ceil(4))]
    {
        for _ in files.iter().map(|&file| port_count(&machine, file, direction)).sum()..wanted {
            machine.add_file_port(largest, direction);
        }
    }
    machine
}

/// The shipped operations that the compiler would use for C if the machine had them, and that can be built.
pub(crate) fn lacking(machine: &Machine, opset: &Opset) -> Vec<Operation> {
    let own: Vec<_> =
        machine.units.iter().flat_map(|unit| &unit.operations).filter_map(|it| opset.find(&it.name)).collect();
    let Ok(backend) = tram_compiler::backend_for(machine, opset) else { return Vec::new() };
    let lacks = backend.lacks().iter().filter_map(|lack| opset.find(&lack.name));
    let buildable = lacks.filter(|&id| !own.contains(&id) && estimate_operation(opset, id).is_ok());
    buildable.map(|id| opset.operation(id).clone()).collect()
}

/// The machine with these operations: a quick one in every ALU, and a slow one in a unit of its own.
pub(crate) fn with_standard(machine: &Machine, opset: &Opset, operations: &[Operation]) -> Machine {
    let depth = Some(estimate(machine, opset).total.depth + CLOCK_SLACK);
    let slow = Limits { depth, latency: MAX_LATENCY, ..Limits::default() };
    let quick = Limits { latency: 1, ..slow };
    let (slow, quick) = (Installer::new(machine, opset, &slow), Installer::new(machine, opset, &quick));
    let alus: Vec<_> = alus(machine, opset).into_iter().map(|unit| &machine.units[unit].name).collect();
    let mut changed = machine.clone();
    for operation in operations {
        let is_integer = !touches_memory(operation) && operation.operands().all(|operand| !operand.ty.is_float());
        let placed = alus.iter().filter(|alu| is_integer && quick.add(&mut changed, operation, alu).is_ok()).count();
        if placed == 0 {
            let _ = slow.add(&mut changed, operation, &operation.name);
        }
    }
    changed
}
