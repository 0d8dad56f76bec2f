//! Limits, far above real use, within which every tool's time and memory stay in proportion to the file.

use std::ops::RangeInclusive;

use tram_support::Diagnostic;

use super::{Checker, Place};
use crate::model::*;

const BUSES: usize = 1024;
const SOCKETS: usize = 16_384;
const OTHER_PARTS: usize = 1024;
const PORTS: u32 = 1024;
const OPERATIONS: u32 = 4096;
const OPERANDS: u32 = 1024;
const REGISTERS_IN_FILE: u32 = 65_536;
const REGISTERS: usize = 1 << 20;
const BITS: u32 = 4096;
const PIPELINE_CYCLES: u32 = 1024;
const PIPELINE_CELLS: usize = 1 << 22;
const DELAY: u32 = 255;

impl Machine {
    /// Makes each width, size and delay the nearest that is within its limits, for a tool that takes unfinished machines.
    pub fn clamp_to_limits(&mut self) {
        let clamp = |width: &mut u32| *width = (*width).clamp(1, BITS);
        for bus in &mut self.buses {
            clamp(&mut bus.width);
            bus.immediate_width = bus.immediate_width.min(bus.width);
        }
        for unit in &mut self.units {
            unit.ports.iter_mut().for_each(|port| clamp(&mut port.width));
            if let Some(Control { delay_slots, guard_latency, .. }) = &mut unit.control {
                (*delay_slots, *guard_latency) = (DELAY.min(*delay_slots), DELAY.min(*guard_latency));
            }
        }
        for file in &mut self.files {
            clamp(&mut file.width);
            (file.size, file.guard_latency) = (file.size.clamp(1, REGISTERS_IN_FILE), file.guard_latency.min(DELAY));
        }
        self.spaces.iter_mut().for_each(|space| clamp(&mut space.width));
        self.templates.iter_mut().flat_map(|template| &mut template.slots).for_each(|slot| clamp(&mut slot.width));
    }
}

impl Checker<'_> {
    pub(super) fn limits(&mut self) {
        let machine = self.machine;
        let operations = machine.units.iter().flat_map(|unit| &unit.operations);
        let cells = |operation: &Operation| {
            let operands = operation.reads.iter().chain(&operation.writes).map(|usage| usage.cycles);
            let cycles = operands.chain(operation.resources.iter().map(|usage| usage.cycles));
            cycles.map(|cycles| cycles.min(PIPELINE_CYCLES) as usize).sum::<usize>()
        };
        let registers = machine.files.iter().map(|file| file.size.min(REGISTERS_IN_FILE) as usize);
        for (what, count, most) in [
            ("buses", machine.buses.len(), BUSES),
            ("sockets", machine.sockets.len(), SOCKETS),
            ("units", machine.units.len(), OTHER_PARTS),
            ("register files and immediate units", machine.files.len(), OTHER_PARTS),
            ("address spaces", machine.spaces.len(), OTHER_PARTS),
            ("templates", machine.templates.len(), OTHER_PARTS),
            ("immediate slots", machine.immediate_slots.len(), OTHER_PARTS),
            ("registers", registers.sum(), REGISTERS),
            ("cells in its pipeline tables", operations.map(cells).sum(), PIPELINE_CELLS),
        ] {
            if count > most {
                let message = format!("the machine has {count} {what}; the limit is {most}");
                self.of_machine(Diagnostic::error("adf-limit", message), "make it smaller");
            }
        }

        for (id, bus) in machine.buses.iter_enumerated() {
            self.within(Place::Part(Part::Bus(id)), "a width", bus.width, 1..=BITS);
        }
        for (id, unit) in machine.units.iter_enumerated() {
            self.unit_limits(id, unit);
        }
        for (id, file) in machine.files.iter_enumerated() {
            let place = Place::Part(Part::File(id));
            self.within(place, "a size", file.size, 1..=REGISTERS_IN_FILE);
            self.within(place, "a width", file.width, 1..=BITS);
            self.within(place, "a port count", file.ports.len() as u32, 0..=PORTS);
            self.within(place, "a guard latency", file.guard_latency, 0..=DELAY);
        }
        for (id, space) in machine.spaces.iter_enumerated() {
            self.within(Place::Part(Part::Space(id)), "a width", space.width, 1..=BITS);
        }
        for (id, template) in machine.templates.iter_enumerated() {
            for slot in &template.slots {
                self.within(Place::Part(Part::Template(id)), "a slot width", slot.width, 1..=BITS);
            }
        }
    }

    fn unit_limits(&mut self, id: UnitId, unit: &Unit) {
        let place = Place::Part(Part::Unit(id));
        self.within(place, "a port count", unit.ports.len() as u32, 0..=PORTS);
        self.within(place, "an operation count", unit.operations.len() as u32, 0..=OPERATIONS);
        if let Some(control) = unit.control {
            self.within(place, "a delay-slot count", control.delay_slots, 0..=DELAY);
            self.within(place, "a guard latency", control.guard_latency, 0..=DELAY);
        }
        for (port, Port { width, .. }) in unit.ports.iter_enumerated() {
            self.within(Place::Port(Part::Unit(id), port), "a width", *width, 1..=BITS);
        }
        for (index, operation) in unit.operations.iter_enumerated() {
            let place = Place::Operation(id, index);
            self.within(place, "a pipeline length", operation.length(), 0..=PIPELINE_CYCLES);
            let used = operation.reads.iter().chain(&operation.writes).map(|usage| usage.of);
            for operand in operation.bindings.iter().map(|binding| binding.operand).chain(used) {
                self.within(place, "an operand number", operand, 1..=OPERANDS);
            }
        }
    }

    fn within(&mut self, place: Place, what: &str, value: u32, range: RangeInclusive<u32>) {
        if !range.contains(&value) {
            let predicate = format!("has {what} of {value}; the limits are {} and {}", range.start(), range.end());
            self.error("adf-limit", place, predicate, "choose a value between them");
        }
    }
}
