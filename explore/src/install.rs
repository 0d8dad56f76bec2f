//! Putting operations into units, at latencies that fit their logic.

use tram_adf::{Machine, OperationId, Signature, UnitId};
use tram_hdl_gen::{estimate, move_depth, unit_depth};
use tram_osal::{Operation, Opset, Ports};
use tram_support::Diagnostic;

use crate::Limits;

/// Names the units that hold suggested operations.
pub(crate) const CUSTOM_UNIT: &str = "CUSTOM";

/// The latency beyond which an operation is not worth pipelining.
pub(crate) const MAX_LATENCY: u32 = 16;

/// How much deeper than its limit a unit may be estimated. Every added operation widens a multiplexer a little.
pub(crate) const TOLERANCE: f64 = 1.03;

/// The time in a cycle, in LUT levels.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    period: f64,
    /// The part of it that a move takes.
    transport: f64,
}

impl Clock {
    pub fn of(machine: &Machine, opset: &Opset, limits: &Limits) -> Self {
        let estimate = estimate(machine, opset);
        Self { period: limits.depth.unwrap_or(estimate.total.depth).max(1.0), transport: move_depth(machine) }
    }

    /// The depth that the whole machine may have.
    pub fn longest_path(self) -> f64 {
        self.period * TOLERANCE
    }

    /// The depth that a unit may have.
    pub fn logic(self) -> f64 {
        self.longest_path() - self.transport
    }

    /// The cycles that logic of this depth needs, if it could be cut anywhere.
    pub fn latency(self, depth: f64) -> u32 {
        ((self.transport + depth) / self.period).ceil().max(1.0) as u32
    }
}

pub(crate) fn touches_memory(operation: &Operation) -> bool {
    operation.flags.reads_memory || operation.flags.writes_memory
}

/// The units that reach C's ordinary memory.
pub(crate) fn memory_units(machine: &Machine) -> Vec<UnitId> {
    let space = machine.data_space(0);
    machine.units.indices().filter(|&unit| space.is_some() && machine.units[unit].space == space).collect()
}

/// Adds an operation of `opset` to the unit of that name, at the least latency that keeps the machine's clock, and gives
/// that latency. A missing unit is made and connected. A load or a store goes to the units of the data memory instead.
pub fn install(machine: &mut Machine, opset: &Opset, operation: &Operation, unit: &str) -> Result<u32, Diagnostic> {
    install_together(machine, opset, &[operation], unit)
}

/// Likewise for operations that share state, which get one latency.
pub(crate) fn install_together(
    machine: &mut Machine,
    opset: &Opset,
    operations: &[&Operation],
    unit: &str,
) -> Result<u32, Diagnostic> {
    let limits = Limits { latency: MAX_LATENCY, ..Limits::default() };
    Installer::new(machine, opset, &limits).add_together(machine, operations, unit)
}

/// Adds operations to units of a machine.
pub(crate) struct Installer<'a> {
    opset: &'a Opset,
    limits: &'a Limits,
    clock: Clock,
}

impl<'a> Installer<'a> {
    /// The clock is that of `machine` as it is now. `opset` holds every operation that will be added.
    pub fn new(machine: &Machine, opset: &'a Opset, limits: &'a Limits) -> Self {
        Self { opset, limits, clock: Clock::of(machine, opset, limits) }
    }

    /// Adds an access to the units of the memory, and anything else to the unit of that name, which is made if need be.
    /// Gives the latency. After an error the machine is as it was.
    pub fn add(&self, machine: &mut Machine, operation: &Operation, unit_name: &str) -> Result<u32, Diagnostic> {
        self.add_together(machine, &[operation], unit_name)
    }

    /// Likewise for operations that share state. It lies as late in the pipeline as their results allow, so they get
    /// one latency. The first decides on the unit.
    pub fn add_together(
        &self,
        machine: &mut Machine,
        operations: &[&Operation],
        unit_name: &str,
    ) -> Result<u32, Diagnostic> {
        let (mut changed, first) = (machine.clone(), operations[0]);
        // A unit has one trigger port, which is wide or not.
        let takes_vectors = first.inputs.iter().any(|operand| machine.is_wide(operand.width()));
        let is_wide =
            |unit: UnitId| machine.units[unit].ports.iter().any(|it| it.triggers && machine.is_wide(it.width));
        let is_apart = takes_vectors && !machine.find_unit(unit_name).is_some_and(is_wide);
        let unit_name = &format!("{}{unit_name}", if is_apart { "V" } else { "" });
        let units = match changed.find_unit(unit_name) {
            _ if touches_memory(first) => memory_units(&changed),
            Some(unit) => vec![unit],
            None => vec![changed.add_unit(unit_name)],
        };
        let latencies: Result<Vec<_>, _> = units.iter().map(|&unit| self.fit(&mut changed, operations, unit)).collect();
        let latency = latencies?.into_iter().max().ok_or_else(|| refusal(first, "no unit reaches the data memory"))?;
        *machine = changed;
        Ok(latency)
    }

    fn fit(&self, machine: &mut Machine, operations: &[&Operation], unit: UnitId) -> Result<u32, Diagnostic> {
        let before = unit_depth(machine, self.opset, unit);
        let least = if touches_memory(operations[0]) { load_latency(machine, unit) } else { 1 };
        let mut ids = Vec::new();
        for operation in operations {
            let Ports { inputs, outputs, .. } = Ports::words(operation);
            let id = machine.add_connected_operation(unit, &Signature::new(&operation.name, &inputs, &outputs, least));
            ids.push(id.map_err(|error| refusal(operation, &error.to_string()))?);
        }
        let allowed = self.clock.logic().max(before);
        let has_results = operations.iter().any(|operation| !operation.outputs.is_empty());
        for latency in least..=if has_results { self.limits.latency.max(least) } else { least } {
            ids.iter().zip(operations).for_each(|(&id, operation)| set_latency(machine, unit, id, operation, latency));
            if unit_depth(machine, self.opset, unit) <= allowed {
                return Ok(latency);
            }
        }
        Err(refusal(operations[0], "its logic is too deep for the clock").with_remedy("allow more latency or depth"))
    }
}

fn set_latency(machine: &mut Machine, unit: UnitId, id: OperationId, operation: &Operation, latency: u32) {
    for operand in operation.inputs.len()..operation.operands().count() {
        machine.units[unit].operations[id].set_latency(operand as u32 + 1, latency);
    }
}

pub(crate) fn load_latency(machine: &Machine, unit: UnitId) -> u32 {
    let writes = machine.units[unit].operations.iter().flat_map(|operation| &operation.writes);
    writes.map(|usage| usage.end()).min().unwrap_or(1)
}

fn refusal(operation: &Operation, cause: &str) -> Diagnostic {
    Diagnostic::error("suggest-unit", format!("cannot add {} to the machine: {cause}", operation.name))
}
