//! From the model to a document, in the order that the grammar demands.

use std::collections::HashMap;
use std::fmt::Display;

use tram_support::xml::Writer;

use super::directions;
use crate::model::*;

const VERSION: &str = "1.20";

pub(super) fn to_xml(machine: &Machine) -> String {
    let mut comments: HashMap<Option<Part>, Vec<&str>> = HashMap::new();
    machine.comments.iter().for_each(|comment| comments.entry(comment.part).or_default().push(&comment.text));
    let printer = Printer { machine, comments, template_homes: machine.template_homes() };
    let mut attributes = vec![("version", VERSION)];
    attributes.extend(machine.required_version.as_deref().map(|version| ("required-version", version)));
    let mut xml = Writer::new();
    printer.comments(&mut xml, None);
    xml.element("adf", &attributes, |xml| printer.machine(xml));
    xml.finish()
}

struct Printer<'a> {
    machine: &'a Machine,
    comments: HashMap<Option<Part>, Vec<&'a str>>,
    template_homes: Vec<usize>,
}

impl Printer<'_> {
    fn machine(&self, xml: &mut Writer) {
        let machine = self.machine;
        flag(xml, "trigger-invalidates-old-results", machine.trigger_invalidates_results);
        flag(xml, "always-write-back-results", machine.always_write_back_results);
        flag(xml, "fu-ordered", machine.fu_ordered);
        flag(xml, "little-endian", machine.little_endian);
        flag(xml, "bitness64", machine.bitness64);
        for (id, bus) in machine.buses.iter_enumerated() {
            self.part(xml, "bus", Part::Bus(id), |xml| self.bus(xml, bus));
        }
        for (id, socket) in machine.sockets.iter_enumerated() {
            self.part(xml, "socket", Part::Socket(id), |xml| self.socket(xml, socket));
        }
        for (id, bridge) in machine.bridges.iter_enumerated() {
            self.part(xml, "bridge", Part::Bridge(id), |xml| {
                xml.leaf("reads-from", &machine.buses[bridge.from].name);
                xml.leaf("writes-to", &machine.buses[bridge.to].name);
            });
        }
        for (id, unit) in machine.units.iter_enumerated().filter(|(_, unit)| unit.control.is_none()) {
            self.part(xml, "function-unit", Part::Unit(id), |xml| self.unit(xml, unit));
        }
        for (id, _) in machine.files.iter_enumerated().filter(|(_, file)| !file.is_immediate()) {
            self.part(xml, "register-file", Part::File(id), |xml| self.file(xml, id));
        }
        for (id, space) in machine.spaces.iter_enumerated() {
            self.part(xml, "address-space", Part::Space(id), |xml| address_space(xml, space));
        }
        if let Some(id) = machine.control_unit() {
            self.part(xml, "global-control-unit", Part::Unit(id), |xml| self.unit(xml, &machine.units[id]));
        }
        for (id, _) in machine.files.iter_enumerated().filter(|(_, file)| file.is_immediate()) {
            self.part(xml, "immediate-unit", Part::File(id), |xml| self.file(xml, id));
        }
        self.templates(xml, None);
        for id in machine.immediate_slots.indices() {
            self.part(xml, "immediate-slot", Part::Slot(id), |_| {});
        }
        for (id, format) in machine.formats.iter_enumerated() {
            self.part(xml, "ota-format", Part::Format(id), |xml| front_end_format(xml, format));
        }
    }

    fn comments(&self, xml: &mut Writer, part: Option<Part>) {
        self.comments.get(&part).into_iter().flatten().for_each(|text| xml.comment(text));
    }

    fn part(&self, xml: &mut Writer, tag: &str, part: Part, children: impl FnOnce(&mut Writer)) {
        xml.blank_line();
        self.comments(xml, Some(part));
        if let Part::Socket(id) = part
            && self.machine.sockets[id].connections.is_empty()
        {
            xml.comment(directions::note(self.machine.sockets[id].direction));
        }
        named(xml, tag, self.machine.name(part), children);
    }

    fn bus(&self, xml: &mut Writer, bus: &Bus) {
        xml.leaf("width", bus.width);
        for &guard in &bus.guards {
            let both = |xml: &mut Writer, tag, pair: [Condition; 2]| {
                xml.element(tag, &[], |xml| pair.into_iter().for_each(|condition| self.condition(xml, condition)));
            };
            xml.element("guard", &[], |xml| match guard {
                Guard::Always => flag(xml, "always-true", true),
                Guard::Never => flag(xml, "always-false", true),
                Guard::Test(condition) => self.condition(xml, condition),
                Guard::And(a, b) => both(xml, "and-expr", [a, b]),
                Guard::Or(a, b) => both(xml, "or-expr", [a, b]),
            });
        }
        for (index, segment) in bus.segments.iter().enumerate() {
            let next = bus.segments.get(index + 1).map_or("", String::as_str);
            named(xml, "segment", segment, |xml| xml.leaf("writes-to", next));
        }
        xml.element("short-immediate", &[], |xml| {
            extension(xml, bus.immediate_extension);
            xml.leaf("width", bus.immediate_width);
        });
    }

    fn condition(&self, xml: &mut Writer, condition: Condition) {
        let tag = if condition.inverted { "inverted-expr" } else { "simple-expr" };
        xml.element(tag, &[], |xml| match condition.source {
            Endpoint::Register(file, index) => xml.element("bool", &[], |xml| {
                xml.leaf("name", &self.machine.files[file].name);
                xml.leaf("index", index);
            }),
            Endpoint::Port(unit, port) => xml.element("unit", &[], |xml| {
                xml.leaf("name", &self.machine.units[unit].name);
                xml.leaf("port", &self.machine.units[unit].ports[port].name);
            }),
        });
    }

    fn socket(&self, xml: &mut Writer, socket: &Socket) {
        let tag = if socket.direction == Direction::Input { "reads-from" } else { "writes-to" };
        for connection in &socket.connections {
            let bus = &self.machine.buses[connection.bus];
            xml.element(tag, &[], |xml| {
                xml.leaf("bus", &bus.name);
                xml.leaf("segment", &bus.segments[connection.segment]);
            });
        }
    }

    fn port_sockets(&self, xml: &mut Writer, sockets: &[SocketId]) {
        sockets.iter().for_each(|&socket| xml.leaf("connects-to", &self.machine.sockets[socket].name));
    }

    fn unit(&self, xml: &mut Writer, unit: &Unit) {
        for port in &unit.ports {
            named(xml, if port.special { "special-port" } else { "port" }, &port.name, |xml| {
                self.port_sockets(xml, &port.sockets);
                xml.leaf("width", port.width);
                flag(xml, "triggers", port.triggers);
                flag(xml, "sets-opcode", port.triggers);
                flag(xml, "no-register", port.no_register);
            });
        }
        if let Some(control) = unit.control {
            xml.leaf("return-address", control.return_address.map_or("", |port| &unit.ports[port].name));
        }
        for operation in &unit.operations {
            xml.element(if unit.control.is_some() { "ctrl-operation" } else { "operation" }, &[], |xml| {
                xml.leaf("name", &operation.name);
                for binding in &operation.bindings {
                    xml.leaf_with("bind", &[("name", &binding.operand.to_string())], &unit.ports[binding.port].name);
                }
                xml.element("pipeline", &[], |xml| {
                    usages(xml, "resource", &operation.resources);
                    usages(xml, "reads", &operation.reads);
                    usages(xml, "writes", &operation.writes);
                });
            });
        }
        xml.leaf("address-space", unit.space.map_or("", |space| &self.machine.spaces[space].name));
        if let Some(control) = unit.control {
            xml.leaf("delay-slots", control.delay_slots);
            xml.leaf("guard-latency", control.guard_latency);
        }
    }

    fn file(&self, xml: &mut Writer, id: FileId) {
        let file = &self.machine.files[id];
        let connected = |direction| {
            let sockets = self.machine.sockets_of(Endpoint::Register(id, 0), direction);
            sockets.filter(|&socket| !self.machine.sockets[socket].connections.is_empty()).count()
        };
        let kind = match file.kind {
            FileKind::Normal => "normal",
            FileKind::Volatile => "volatile",
            FileKind::Reserved => "reserved",
        };
        xml.leaf("type", kind);
        xml.leaf("size", file.size);
        xml.leaf("width", file.width);
        xml.leaf("max-reads", connected(Direction::Output));
        xml.leaf("max-writes", if file.is_immediate() { 1 } else { connected(Direction::Input) });
        if file.guard_latency > 0 {
            xml.leaf("guard-latency", file.guard_latency);
        }
        if let Some(how) = file.immediate {
            extension(xml, how);
        }
        for port in &file.ports {
            named(xml, "port", &port.name, |xml| self.port_sockets(xml, &port.sockets));
        }
        if file.is_immediate() {
            self.templates(xml, Some(id));
        } else if file.zero_register {
            xml.leaf("zero-register", true);
        }
    }

    /// The templates of an immediate unit, or of the root. An empty one is listed by every unit from its first on.
    fn templates(&self, xml: &mut Writer, unit: Option<FileId>) {
        let here = unit.map_or(self.machine.files.len(), FileId::index);
        for (template, &home) in self.machine.templates.iter().zip(&self.template_homes) {
            let mut slots = template.slots.iter().filter(|slot| slot.destination == unit).peekable();
            if slots.peek().is_some() || template.slots.is_empty() && (home == here || home < here && unit.is_some()) {
                named(xml, "template", &template.name, |xml| {
                    for slot in slots {
                        xml.element("slot", &[], |xml| {
                            xml.leaf("name", self.machine.field_name(slot.field));
                            xml.leaf("width", slot.width);
                        });
                    }
                });
            }
        }
    }
}

fn address_space(xml: &mut Writer, space: &AddressSpace) {
    xml.leaf("width", space.width);
    xml.leaf("min-address", space.min_address);
    xml.leaf("max-address", space.max_address);
    if !space.shared {
        xml.leaf("shared-memory", false);
    }
    space.numerical_ids.iter().for_each(|id| xml.leaf("numerical-id", id));
}

fn front_end_format(xml: &mut Writer, format: &Format) {
    for operand in &format.operands {
        named(xml, "ota-operand", &operand.name, |xml| {
            operand.kind.iter().for_each(|kind| xml.leaf("type", kind));
            operand.direction.iter().for_each(|direction| xml.leaf("direction", direction));
        });
    }
    format.operations.iter().for_each(|operation| xml.leaf("ota-operation", operation));
}

fn usages<T: Display>(xml: &mut Writer, tag: &str, usages: &[Usage<T>]) {
    for usage in usages {
        named(xml, tag, &usage.of.to_string(), |xml| {
            xml.leaf("start-cycle", usage.start);
            xml.leaf("cycles", usage.cycles);
        });
    }
}

fn extension(xml: &mut Writer, extension: Extension) {
    xml.leaf("extension", if extension == Extension::Sign { "sign" } else { "zero" });
}

fn named(xml: &mut Writer, tag: &str, name: &str, children: impl FnOnce(&mut Writer)) {
    xml.element(tag, &[("name", name)], children);
}

fn flag(xml: &mut Writer, tag: &str, is_set: bool) {
    if is_set {
        xml.leaf(tag, "");
    }
}
