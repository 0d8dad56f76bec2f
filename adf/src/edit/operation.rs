//! Putting operations into units.

use super::{EditError, is_operation_name};
use crate::model::*;

/// What a unit needs to know of an operation to take it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub(super) name: String,
    pub(super) inputs: Vec<u32>,
    pub(super) outputs: Vec<u32>,
    latency: u32,
}

impl Signature {
    /// An operation with inputs and outputs of these widths in bits, whose results are ready after `latency` cycles.
    pub fn new(name: &str, inputs: &[u32], outputs: &[u32], latency: u32) -> Self {
        Self { name: name.to_lowercase(), inputs: inputs.to_vec(), outputs: outputs.to_vec(), latency: latency.max(1) }
    }
}

impl Machine {
    /// Adds a fully pipelined operation to the unit and binds its operands: to free ports where there are some, widened
    /// if need be, and otherwise to new ones (see [`Machine::add_port`]). The first input triggers; in the control unit
    /// it is the last, which is the target of every branch.
    pub fn add_operation(&mut self, unit: UnitId, signature: &Signature) -> Result<OperationId, EditError> {
        let trigger_operand = if self.units[unit].control.is_some() { signature.inputs.len() } else { 1 };
        self.bind_operation(unit, signature, trigger_operand, |_, _| true)
    }

    /// `may_take` says whether a free port may take an operand of some width.
    pub(super) fn bind_operation(
        &mut self,
        unit: UnitId,
        signature: &Signature,
        trigger_operand: usize,
        may_take: impl Fn(&Port, u32) -> bool,
    ) -> Result<OperationId, EditError> {
        let Signature { name, inputs, outputs, latency } = signature;
        if !is_operation_name(name) {
            return Err(EditError::BadName(name.clone()));
        }
        if inputs.is_empty() {
            return Err(EditError::NoInput(name.clone()));
        }
        if self.units[unit].find_operation(name).is_some() {
            return Err(EditError::OperationExists { unit: self.units[unit].name.clone(), operation: name.clone() });
        }

        let trigger = self.units[unit].trigger_port().unwrap_or_else(|| {
            let port = self.add_port(unit, "t", 1, Direction::Input);
            self.units[unit].ports[port].triggers = true;
            port
        });
        let mut operation = Operation { name: name.clone(), ..Operation::default() };
        for (operand, &width) in (1..).zip(inputs.iter().chain(outputs)) {
            let is_input = operand as usize <= inputs.len();
            let (direction, stem) = if is_input { (Direction::Input, "in1") } else { (Direction::Output, "out1") };
            let port = if operand as usize == trigger_operand {
                trigger
            } else {
                self.free_port(unit, &operation, direction, width, &may_take)
                    .unwrap_or_else(|| self.add_port(unit, stem, 1, direction))
            };
            let port_width = &mut self.units[unit].ports[port].width;
            *port_width = width.max(*port_width);
            operation.bindings.push(Binding { operand, port });
            if is_input {
                operation.reads.push(Usage { of: operand, start: 0, cycles: 1 });
            } else {
                operation.set_latency(operand, *latency);
            }
        }
        Ok(self.units[unit].operations.push(operation))
    }

    /// The port that suits an operand best: the narrowest that is wide enough, or else the widest.
    fn free_port(
        &self,
        id: UnitId,
        operation: &Operation,
        direction: Direction,
        width: u32,
        may_take: impl Fn(&Port, u32) -> bool,
    ) -> Option<PortId> {
        let ports = self.units[id].ports.iter_enumerated();
        let free = ports.filter(|&(port, details @ Port { triggers, special, .. })| {
            let has_socket = self.sockets_of(Endpoint::Port(id, port), direction).next().is_some();
            has_socket && !triggers && !special && operation.operand_at(port).is_none() && may_take(details, width)
        });
        free.min_by_key(|(_, port)| (port.width < width, port.width.abs_diff(width))).map(|(port, _)| port)
    }
}

impl Operation {
    /// Makes the output readable `latency` cycles after the trigger, and at the soonest after one.
    pub fn set_latency(&mut self, operand: u32, latency: u32) {
        let place = self.writes.iter().position(|usage| usage.of == operand).unwrap_or(self.writes.len());
        self.writes.retain(|usage| usage.of != operand);
        self.writes.insert(place, Usage { of: operand, start: latency.saturating_sub(1), cycles: 1 });
    }

    /// Binds the operand to the port. An operand that had the port gets this one's old port, or none.
    pub fn bind(&mut self, operand: u32, port: PortId) {
        let old = self.port(operand);
        self.bindings.retain_mut(|binding| {
            if binding.operand == operand {
                binding.port = port;
            } else if binding.port == port {
                return old.map(|old| binding.port = old).is_some();
            }
            true
        });
        if old.is_none() {
            self.bindings.push(Binding { operand, port });
        }
    }
}
