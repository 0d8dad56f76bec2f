//! Adding and copying parts. A wanted name that is taken gets the next free number.

use super::names::fresh;
use super::{EditError, Signature};
use crate::model::*;

pub(super) const FIRST_SEGMENT: &str = "seg1";

impl Machine {
    /// Bits of a pointer and a word.
    pub fn word_width(&self) -> u32 {
        if self.bitness64 { 64 } else { 32 }
    }

    /// Adds an unconnected bus of a word's width, with the guards and the short immediate of the last such bus.
    pub fn add_bus(&mut self, name: &str) -> BusId {
        let (name, width) = (self.fresh_name(name), self.word_width());
        let model = self.buses.iter().rfind(|bus| bus.width == width);
        self.buses.push(Bus {
            name,
            width,
            guards: model.map_or(vec![Guard::Always], |bus| bus.guards.clone()),
            segments: vec![FIRST_SEGMENT.to_owned()],
            immediate_width: model.map_or(32, |bus| bus.immediate_width),
            immediate_extension: model.map_or(Extension::Sign, |bus| bus.immediate_extension),
        })
    }

    /// Adds a socket without ports or connections.
    pub fn add_socket(&mut self, name: &str, direction: Direction) -> SocketId {
        let name = self.fresh_name(name);
        self.sockets.push(Socket { name, direction, connections: Vec::new() })
    }

    /// Adds a bridge that reads one bus and writes another.
    pub fn add_bridge(&mut self, name: &str, from: BusId, to: BusId) -> BridgeId {
        let name = self.fresh_name(name);
        self.bridges.push(Bridge { name, from, to })
    }

    /// Adds a function unit without ports; [`Machine::add_operation`] makes them. The control unit's id moves up.
    pub fn add_unit(&mut self, name: &str) -> UnitId {
        let id = self.control_unit().unwrap_or(self.units.next_idx());
        let name = self.fresh_name(name);
        self.units.push(Unit { name, ..Unit::default() });
        self.normalize();
        id
    }

    /// Adds an unconnected control unit with `jump`, `call` and a return address.
    pub fn add_control_unit(&mut self, name: &str, delay_slots: u32) -> Result<UnitId, EditError> {
        if self.control_unit().is_some() {
            return Err(EditError::SecondControlUnit);
        }
        let (name, width) = (self.fresh_name(name), self.word_width());
        let mut control = Control { delay_slots, guard_latency: 1, return_address: None };
        let id = self.units.push(Unit { name, control: Some(control), ..Unit::default() });
        let pc = self.add_port(id, "pc", width, Direction::Input);
        self.units[id].ports[pc].triggers = true;
        for operation in ["jump", "call"] {
            self.add_operation(id, &Signature::new(operation, &[width], &[], 1))?;
        }
        let sockets = [("in", Direction::Input), ("out", Direction::Output)]
            .map(|(suffix, direction)| self.add_socket(&format!("{}_ra_{suffix}", self.units[id].name), direction));
        let port = Port { name: "ra".to_owned(), sockets: sockets.to_vec(), width, special: true, ..Port::default() };
        control.return_address = Some(self.units[id].ports.push(port));
        self.units[id].control = Some(control);
        Ok(id)
    }

    /// Adds a port with a socket of its own, which is connected like the unit's first socket of that direction.
    pub fn add_port(&mut self, unit: UnitId, name: &str, width: u32, direction: Direction) -> PortId {
        let ports = &self.units[unit].ports;
        let name = fresh(name, ports.iter().map(|port| port.name.as_str()));
        let id = ports.position(|port| port.special).unwrap_or(ports.next_idx());
        let socket = self.add_port_socket(Part::Unit(unit), &name, direction);
        self.units[unit].ports.push(Port { name, sockets: vec![socket], width, ..Port::default() });
        if self.units[unit].control.is_some() {
            self.normalize();
        }
        id
    }

    /// Adds an unconnected register file with one write port and one read port. Ids of immediate units move up.
    pub fn add_register_file(&mut self, name: &str, size: u32, width: u32) -> FileId {
        let id = self.files.position(RegisterFile::is_immediate).unwrap_or(self.files.next_idx());
        let name = self.fresh_name(name);
        self.files.push(RegisterFile { name, size, width, ..RegisterFile::default() });
        self.normalize();
        self.add_file_port(id, Direction::Input);
        self.add_file_port(id, Direction::Output);
        id
    }

    /// Adds an unconnected immediate unit with one read port. It is of use once a template loads it.
    pub fn add_immediate_unit(&mut self, name: &str, size: u32, width: u32) -> FileId {
        let (name, immediate) = (self.fresh_name(name), Some(Extension::Sign));
        let id = self.files.push(RegisterFile { name, size, width, immediate, ..RegisterFile::default() });
        self.add_file_port(id, Direction::Output);
        id
    }

    /// Adds a write (`Input`) or read (`Output`) port with a socket of its own, which is connected like the file's
    /// first socket of that direction.
    pub fn add_file_port(&mut self, file: FileId, direction: Direction) -> PortId {
        let wanted = if direction == Direction::Input { "wr0" } else { "rd0" };
        let name = fresh(wanted, self.files[file].ports.iter().map(|port| port.name.as_str()));
        let socket = self.add_port_socket(Part::File(file), &name, direction);
        self.files[file].ports.push(FilePort { name, sockets: vec![socket] })
    }

    /// Adds an address space of bytes, from 0 to `max_address`.
    pub fn add_space(&mut self, name: &str, max_address: u64) -> SpaceId {
        let name = self.fresh_name(name);
        let numerical_ids = Vec::new();
        self.spaces.push(AddressSpace { name, width: 8, min_address: 0, max_address, shared: true, numerical_ids })
    }

    /// Adds a template. The first one with slots brings the empty one with it, which was implied until then.
    pub fn add_template(&mut self, name: &str, slots: Vec<TemplateSlot>) -> TemplateId {
        if self.templates.is_empty() && !slots.is_empty() {
            self.add_template("plain", Vec::new());
        }
        let name = self.fresh_name(name);
        let id = self.templates.push(Template { name: name.clone(), slots });
        self.normalize();
        self.templates.position(|template| template.name == name).unwrap_or(id)
    }

    /// Adds an instruction field for long-immediate bits.
    pub fn add_immediate_slot(&mut self, name: &str) -> SlotId {
        let name = self.fresh_name(name);
        self.immediate_slots.push(ImmediateSlot { name })
    }

    /// Adds a front-end format without operands.
    pub fn add_format(&mut self, name: &str) -> FormatId {
        let name = self.fresh_name(name);
        self.formats.push(Format { name, ..Format::default() })
    }

    /// Adds a copy of the part, connected as the original is.
    pub fn duplicate(&mut self, part: Part) -> Result<Part, EditError> {
        self.import(&self.clone(), part)
    }

    /// Adds a copy of another machine's part. Its references are matched by name, and dropped where nothing matches.
    pub fn import(&mut self, from: &Machine, part: Part) -> Result<Part, EditError> {
        let name = self.fresh_name(from.name(part));
        Ok(match part {
            Part::Bus(bus) => Part::Bus(self.import_bus(from, bus, name)),
            Part::Socket(socket) => Part::Socket(self.import_socket(from, socket, &name)),
            Part::Bridge(_) => return Err(EditError::DuplicateBridge),
            Part::Unit(unit) => Part::Unit(self.import_unit(from, unit, name)?),
            Part::File(file) => Part::File(self.import_file(from, file, name)),
            Part::Space(space) => {
                let mut copy = AddressSpace { name, ..from.spaces[space].clone() };
                copy.numerical_ids.retain(|id| !self.spaces.iter().any(|space| space.numerical_ids.contains(id)));
                Part::Space(self.spaces.push(copy))
            }
            Part::Template(template) => {
                let slots = from.templates[template].slots.iter().filter_map(|&slot| self.import_slot(from, slot));
                Part::Template(self.add_template(&name, slots.collect()))
            }
            Part::Slot(_) => Part::Slot(self.add_immediate_slot(&name)),
            Part::Format(format) => Part::Format(self.formats.push(Format { name, ..from.formats[format].clone() })),
        })
    }

    fn add_port_socket(&mut self, owner: Part, port: &str, direction: Direction) -> SocketId {
        let sibling = self.part_sockets(owner).into_iter().find(|&socket| self.sockets[socket].direction == direction);
        let socket = self.add_socket(&format!("{}_{port}", self.name(owner)), direction);
        if let Some(sibling) = sibling {
            self.sockets[socket].connections = self.sockets[sibling].connections.clone();
        }
        socket
    }

    fn import_bus(&mut self, from: &Machine, original: BusId, name: String) -> BusId {
        let condition = |condition: Condition| {
            let source = match condition.source {
                Endpoint::Port(unit, port) => {
                    let here = self.find_unit(&from.units[unit].name).filter(|&id| self.units[id].control.is_none())?;
                    Endpoint::Port(here, self.units[here].find_port(&from.units[unit].ports[port].name)?)
                }
                Endpoint::Register(file, index) => {
                    let holds = |file: &RegisterFile| !file.is_immediate() && index < file.size;
                    Endpoint::Register(
                        self.find_file(&from.files[file].name).filter(|&id| holds(&self.files[id]))?,
                        index,
                    )
                }
            };
            Some(Condition { source, ..condition })
        };
        let guards = from.buses[original].guards.iter().filter_map(|&guard| match guard {
            Guard::Always | Guard::Never => Some(guard),
            Guard::Test(a) => Some(Guard::Test(condition(a)?)),
            Guard::And(a, b) => Some(Guard::And(condition(a)?, condition(b)?)),
            Guard::Or(a, b) => Some(Guard::Or(condition(a)?, condition(b)?)),
        });
        let copy = Bus { name, guards: guards.collect(), ..from.buses[original].clone() };
        let bus = self.buses.push(copy);
        for theirs in from.sockets.iter().filter(|socket| socket.touches(original)) {
            if let Some(ours) = self.sockets.iter_mut().find(|socket| socket.name == theirs.name) {
                let connections = theirs.connections.iter().filter(|connection| connection.bus == original);
                ours.connections.extend(connections.map(|&connection| Connection { bus, ..connection }));
            }
        }
        bus
    }

    fn import_socket(&mut self, from: &Machine, original: SocketId, name: &str) -> SocketId {
        let socket = self.add_socket(name, from.sockets[original].direction);
        for connection in &from.sockets[original].connections {
            if let Some(bus) = self.find_bus(&from.buses[connection.bus].name) {
                self.connect(socket, bus);
            }
        }
        socket
    }

    fn import_unit(&mut self, from: &Machine, original: UnitId, name: String) -> Result<UnitId, EditError> {
        let mut unit = Unit { name, ..from.units[original].clone() };
        let control = self.control_unit();
        if unit.control.is_some() && control.is_some() {
            return Err(EditError::SecondControlUnit);
        }
        unit.space = unit.space.and_then(|space| self.find_space(&from.spaces[space].name));
        for port in &mut unit.ports {
            for socket in &mut port.sockets {
                *socket = self.import_socket(from, *socket, &format!("{}_{}", unit.name, port.name));
            }
        }
        let last = self.units.push(unit);
        self.normalize();
        Ok(control.unwrap_or(last))
    }

    fn import_file(&mut self, from: &Machine, original: FileId, name: String) -> FileId {
        let mut file = RegisterFile { name, ..from.files[original].clone() };
        for port in &mut file.ports {
            for socket in &mut port.sockets {
                *socket = self.import_socket(from, *socket, &format!("{}_{}", file.name, port.name));
            }
        }
        let displaced = self.files.position(RegisterFile::is_immediate).filter(|_| !file.is_immediate());
        let last = self.files.push(file);
        self.normalize();
        displaced.unwrap_or(last)
    }

    fn import_slot(&self, from: &Machine, slot: TemplateSlot) -> Option<TemplateSlot> {
        let name = from.field_name(slot.field);
        let immediate_slot = || self.immediate_slots.position(|slot| slot.name == name).map(Field::Slot);
        let field = self.find_bus(name).map(Field::Bus).or_else(immediate_slot)?;
        let destination = match slot.destination {
            Some(unit) => Some(self.files.position(|file| file.is_immediate() && file.name == from.files[unit].name)?),
            None => None,
        };
        Some(TemplateSlot { field, destination, ..slot })
    }
}
