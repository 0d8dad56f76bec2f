//! Rules for function units, the control unit and their operations.

use std::collections::HashSet;
use std::fmt::Display;

use super::{Checker, Place, first_repeat};
use crate::edit::is_operation_name;
use crate::model::*;

impl Checker<'_> {
    pub(super) fn units(&mut self) {
        for (id, unit) in self.machine.units.iter_enumerated() {
            let part = Part::Unit(id);
            self.ports(part, unit.ports.iter().map(|port| (port.name.as_str(), port.sockets.as_slice())));
            self.triggers(id, unit);
            let operations = unit.operations.iter_enumerated();
            self.unique(operations.map(|(index, operation)| (&operation.name, Place::Operation(id, index))));
            for (index, operation) in unit.operations.iter_enumerated() {
                self.operation(Place::Operation(id, index), operation);
                self.operands(id, index);
            }
            match unit.control {
                Some(control) => self.control_unit(id, control),
                None if unit.operations.is_empty() => {
                    self.warning(
                        "adf-incomplete",
                        Place::Part(part),
                        "has no operation",
                        "add one, or remove the unit",
                    );
                }
                None => {}
            }
        }
    }

    fn triggers(&mut self, id: UnitId, unit: &Unit) {
        let place = |port| Place::Port(Part::Unit(id), port);
        let first = unit.trigger_port();
        for (index, port) in unit.ports.iter_enumerated() {
            if port.triggers && Some(index) != first {
                let remedy = "let only one port of a unit trigger";
                self.error("adf-trigger", place(index), "is a second trigger port", remedy).rival = first.map(place);
            }
            if port.special && (unit.control.is_none() || port.triggers || port.no_register) {
                let remedy = "special ports belong to the control unit, hold their value and do not trigger";
                self.error("adf-special-port", place(index), "cannot be special", remedy);
            }
        }
        if first.is_none() && !unit.operations.is_empty() {
            self.warning(
                "adf-trigger",
                Place::Part(Part::Unit(id)),
                "has no trigger port",
                "let an input port trigger",
            );
        }
    }

    fn control_unit(&mut self, id: UnitId, control: Control) {
        let (place, unit) = (Place::Part(Part::Unit(id)), &self.machine.units[id]);
        if self.machine.control_unit() != Some(id) {
            self.error("adf-control-unit", place, "is one of several", "keep one control unit");
        }
        if control.return_address.is_some_and(|port| !unit.ports[port].special) {
            self.error(
                "adf-return-address",
                place,
                "keeps its return address in an ordinary port",
                "name a special port",
            );
        }
        if unit.space.is_none() {
            self.warning("adf-incomplete", place, "has no instruction space", "give it an address space");
        }
    }

    /// What the format demands.
    fn operation(&mut self, place: Place, operation: &Operation) {
        if !is_operation_name(&operation.name) {
            let remedy = "use lower-case letters, digits and underscores, and do not start with a digit";
            self.error("adf-name", place, "has no legal name", remedy);
        }
        if let Some(operand) = first_repeat(operation.bindings.iter().map(|binding| binding.operand)) {
            self.error("adf-binding", place, format!("binds operand {operand} twice"), "bind it to one port");
        }
        if first_repeat(operation.bindings.iter().map(|binding| binding.port)).is_some() {
            self.error("adf-binding", place, "binds two operands to one port", "give each its own port");
        }
        operation.resources.iter().for_each(|usage| self.spelling(place, &usage.of));
        self.usages(place, "resource", &operation.resources);
        self.usages(place, "operand", &operation.reads);
        self.usages(place, "operand", &operation.writes);

        let starts = operation.reads.iter().map(|usage| usage.start);
        if starts.chain(operation.resources.iter().map(|usage| usage.start)).min().is_some_and(|start| start > 1) {
            let remedy = "start the first read or resource in cycle 0 or 1";
            self.error("adf-pipeline", place, "does nothing in its first two cycles", remedy);
        }
        let read: HashSet<u32> = operation.reads.iter().map(|usage| usage.of).collect();
        if let Some(usage) = operation.writes.iter().find(|usage| read.contains(&usage.of)) {
            let predicate = format!("both reads and writes operand {}", usage.of);
            self.error("adf-pipeline", place, predicate, "read inputs and write outputs");
        }
    }

    fn usages<T: Ord + Display>(&mut self, place: Place, kind: &str, usages: &[Usage<T>]) {
        let mut sorted: Vec<&Usage<T>> = usages.iter().collect();
        sorted.sort_by_key(|usage| (&usage.of, usage.start));
        if let Some([_, late]) = sorted.array_windows().find(|[a, b]| a.of == b.of && a.end() > b.start) {
            let predicate = format!("uses {kind} {} twice in cycle {}", late.of, late.start);
            self.error("adf-pipeline", place, predicate, "merge the two uses");
        }
        if let Some(usage) = usages.iter().find(|usage| usage.cycles == 0) {
            self.error("adf-pipeline", place, format!("uses {kind} {} for no cycle", usage.of), "remove that use");
        }
    }

    /// What a program needs in order to run the operation.
    fn operands(&mut self, id: UnitId, index: OperationId) {
        let (place, unit) = (Place::Operation(id, index), &self.machine.units[id]);
        let operation = &unit.operations[index];
        if unit.trigger_port().is_some() && unit.trigger_operand(index).is_none() {
            self.warning("adf-trigger", place, "does not use the trigger port", "bind one of its inputs to that port");
        }
        if unit.control.is_none() && operation.length() == 0 {
            self.warning("adf-pipeline", place, "has an empty pipeline", "say when it reads and writes its operands");
        }
        let reads = operation.reads.iter().map(|usage| (usage.of, Direction::Input));
        for (operand, direction) in reads.chain(operation.writes.iter().map(|usage| (usage.of, Direction::Output))) {
            let Some(port) = operation.port(operand) else {
                self.warning("adf-binding", place, format!("has no port for operand {operand}"), "bind it to one");
                continue;
            };
            let mut sockets = self.machine.sockets_of(Endpoint::Port(id, port), direction);
            if !unit.ports[port].sockets.is_empty() && sockets.next().is_none() {
                let predicate =
                    format!("has operand {operand} on {}, which leads the other way", unit.ports[port].name);
                self.warning("adf-binding", place, predicate, "bind inputs to input ports and outputs to output ports");
            }
        }
    }
}
