//! Questions about a machine: look-ups by name, connectivity and timing.
//!
//! Each answer is computed on the spot from the tables. Hot loops should build side tables from them once.

use crate::model::*;

/// A row of a unit's reservation table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Row {
    /// A port that is read or written.
    Port(PortId),
    /// A named resource, by its place in [`Unit::resources`].
    Resource(usize),
}

impl Machine {
    /// The bus of that name.
    pub fn find_bus(&self, name: &str) -> Option<BusId> {
        self.buses.position(|bus| bus.name == name)
    }

    /// The function unit or control unit of that name.
    pub fn find_unit(&self, name: &str) -> Option<UnitId> {
        self.units.position(|unit| unit.name == name)
    }

    /// The register file, or else the immediate unit, of that name.
    pub fn find_file(&self, name: &str) -> Option<FileId> {
        self.files.position(|file| file.name == name)
    }

    /// The address space of that name.
    pub fn find_space(&self, name: &str) -> Option<SpaceId> {
        self.spaces.position(|space| space.name == name)
    }

    /// The control unit.
    pub fn control_unit(&self) -> Option<UnitId> {
        self.units.rposition(|unit| unit.control.is_some())
    }

    /// The control unit's timing and return address.
    pub fn control(&self) -> Option<&Control> {
        self.units[self.control_unit()?].control.as_ref()
    }

    /// The number of delay slots; 0 without a control unit.
    pub fn delay_slots(&self) -> u32 {
        self.control().map_or(0, |control| control.delay_slots)
    }

    /// The port that holds the return address.
    pub fn return_address(&self) -> Option<Endpoint> {
        Some(Endpoint::Port(self.control_unit()?, self.control()?.return_address?))
    }

    /// The address space that holds instructions.
    pub fn instruction_space(&self) -> Option<SpaceId> {
        self.units[self.control_unit()?].space
    }

    /// Every address space but the instruction space.
    pub fn data_spaces(&self) -> impl Iterator<Item = SpaceId> + '_ {
        let instructions = self.instruction_space();
        self.spaces.indices().filter(move |&space| Some(space) != instructions)
    }

    /// The data space that C's `address_space(id)` means. If no space claims 0, the first one without a number that
    /// a unit accesses takes it.
    pub fn data_space(&self, id: u32) -> Option<SpaceId> {
        let claimed = self.data_spaces().find(|&space| self.spaces[space].numerical_ids.contains(&id));
        if claimed.is_some() || id != 0 {
            return claimed;
        }
        self.data_spaces().min_by_key(|&space| {
            let accessed = self.units.iter().any(|unit| unit.space == Some(space));
            (!accessed, !self.spaces[space].numerical_ids.is_empty())
        })
    }

    /// The name of each operation of each unit, with repeats.
    pub fn operation_names(&self) -> impl Iterator<Item = &str> {
        self.units.iter().flat_map(|unit| &unit.operations).map(|operation| operation.name.as_str())
    }

    /// Every unit that has the operation, ignoring case.
    pub fn units_with<'a>(&'a self, operation: &'a str) -> impl Iterator<Item = (UnitId, OperationId)> + 'a {
        self.units.iter_enumerated().filter_map(move |(id, unit)| Some((id, unit.find_operation(operation)?)))
    }

    /// Bits of a port or a register.
    pub fn width(&self, endpoint: Endpoint) -> u32 {
        match endpoint {
            Endpoint::Port(unit, port) => self.units[unit].ports[port].width,
            Endpoint::Register(file, _) => self.files[file].width,
        }
    }

    /// The sockets through which a move writes (`Input`) or reads (`Output`) the endpoint: at most one for a unit's
    /// port, and one per port for a register. A socket that ports of the file share comes once for each.
    pub fn sockets_of(&self, endpoint: Endpoint, direction: Direction) -> impl Iterator<Item = SocketId> + '_ {
        let (unit_sockets, file_ports): (&[SocketId], &[FilePort]) = match endpoint {
            Endpoint::Port(unit, port) => (&self.units[unit].ports[port].sockets, &[]),
            Endpoint::Register(file, _) => (&[], &self.files[file].ports.raw),
        };
        let sockets = unit_sockets.iter().chain(file_ports.iter().flat_map(|port| &port.sockets));
        sockets.copied().filter(move |&socket| self.sockets[socket].direction == direction)
    }

    /// Whether a move on the bus can write (`Input`) or read (`Output`) the endpoint.
    pub fn is_connected(&self, endpoint: Endpoint, direction: Direction, bus: BusId) -> bool {
        self.sockets_of(endpoint, direction).any(|socket| self.sockets[socket].touches(bus))
    }

    /// The buses on which a move can write (`Input`) or read (`Output`) the endpoint, in order.
    pub fn buses_of(&self, endpoint: Endpoint, direction: Direction) -> impl Iterator<Item = BusId> + '_ {
        self.buses.indices().filter(move |&bus| self.is_connected(endpoint, direction, bus))
    }

    /// The buses that can carry a move from `source` to `destination`, whatever their width.
    pub fn buses_between(&self, source: Endpoint, destination: Endpoint) -> impl Iterator<Item = BusId> + '_ {
        self.buses_of(source, Direction::Output)
            .filter(move |&bus| self.is_connected(destination, Direction::Input, bus))
    }

    /// How many cycles later than an ordinary read a guard sees a new value of the endpoint. A register written at
    /// *t* guards from *t* + 1 + this, and a result of latency *L* from *t* + *L* + this.
    pub fn guard_delay(&self, source: Endpoint) -> u32 {
        let global = self.control().map_or(1, |control| control.guard_latency);
        let local = match source {
            Endpoint::Port(..) => 0,
            Endpoint::Register(file, _) => self.files[file].guard_latency,
        };
        global.saturating_add(local).saturating_sub(1)
    }

    /// Whether an instruction may carry no long immediate.
    pub fn has_empty_template(&self) -> bool {
        self.templates.is_empty() || self.templates.iter().any(|template| template.slots.is_empty())
    }

    /// The most long-immediate bits that any template puts into the field.
    pub fn long_immediate_width(&self, field: Field) -> u32 {
        let slots = self.templates.iter().flat_map(|template| &template.slots);
        slots.filter(|slot| slot.field == field).map(|slot| slot.width).max().unwrap_or(0)
    }

    /// The name of a bus or an immediate slot.
    pub fn field_name(&self, field: Field) -> &str {
        match field {
            Field::Bus(bus) => &self.buses[bus].name,
            Field::Slot(slot) => &self.immediate_slots[slot].name,
        }
    }

    /// The endpoint as assembly spells it: `alu.out` or `rf.3`.
    pub fn endpoint_name(&self, endpoint: Endpoint) -> String {
        match endpoint {
            Endpoint::Port(unit, port) => format!("{}.{}", self.units[unit].name, self.units[unit].ports[port].name),
            Endpoint::Register(file, index) => format!("{}.{index}", self.files[file].name),
        }
    }
}

impl Endpoint {
    /// The unit or the register file that it is in.
    pub fn owner(self) -> Part {
        match self {
            Endpoint::Port(unit, _) => Part::Unit(unit),
            Endpoint::Register(file, _) => Part::File(file),
        }
    }
}

impl Bus {
    /// Whether a move on this bus may be guarded by the condition.
    pub fn has_guard(&self, condition: Condition) -> bool {
        self.guards.contains(&Guard::Test(condition))
    }

    /// The conditions that may guard a move on this bus.
    pub fn conditions(&self) -> impl Iterator<Item = Condition> + '_ {
        self.guards.iter().filter_map(|guard| match guard {
            Guard::Test(condition) => Some(*condition),
            _ => None,
        })
    }
}

impl Extension {
    /// The low `width` bits of the value, extended to 64 bits.
    pub fn extend(self, value: u64, width: u32) -> u64 {
        match (width, self) {
            (0, _) => 0,
            (64.., _) => value,
            (_, Extension::Zero) => value << (64 - width) >> (64 - width),
            (_, Extension::Sign) => ((value << (64 - width)) as i64 >> (64 - width)) as u64,
        }
    }
}

impl Socket {
    /// Whether it touches any segment of the bus.
    pub fn touches(&self, bus: BusId) -> bool {
        self.connections.iter().any(|connection| connection.bus == bus)
    }
}

impl Unit {
    /// The port of that name.
    pub fn find_port(&self, name: &str) -> Option<PortId> {
        self.ports.position(|port| port.name == name)
    }

    /// The operation of that name, ignoring case.
    pub fn find_operation(&self, name: &str) -> Option<OperationId> {
        self.operations.position(|operation| operation.name.eq_ignore_ascii_case(name))
    }

    /// The port whose write starts an operation.
    pub fn trigger_port(&self) -> Option<PortId> {
        self.ports.position(|port| port.triggers)
    }

    /// The operand that the operation takes through the trigger port.
    pub fn trigger_operand(&self, operation: OperationId) -> Option<u32> {
        self.operations[operation].operand_at(self.trigger_port()?)
    }

    /// The names of the resources that its operations use, sorted.
    pub fn resources(&self) -> Vec<&str> {
        let usages = self.operations.iter().flat_map(|operation| &operation.resources);
        let mut names: Vec<&str> = usages.map(|usage| usage.of.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The cells that the operation occupies, as sorted pairs of a row and a cycle counted from the trigger. Two
    /// operations conflict if their cells, each shifted to its trigger, meet.
    pub fn reservations(&self, operation: OperationId) -> Vec<(Row, u32)> {
        let operation = &self.operations[operation];
        let names = self.resources();
        let mut cells = Vec::new();
        for usage in &operation.resources {
            let row = Row::Resource(names.partition_point(|&name| name < usage.of.as_str()));
            cells.extend((usage.start..usage.end()).map(|cycle| (row, cycle)));
        }
        for usage in operation.reads.iter().chain(&operation.writes) {
            if let Some(port) = operation.port(usage.of) {
                cells.extend((usage.start..usage.end()).map(|cycle| (Row::Port(port), cycle)));
            }
        }
        cells.sort_unstable();
        cells.dedup();
        cells
    }
}

impl Operation {
    /// The port of an operand, numbered from 1.
    pub fn port(&self, operand: u32) -> Option<PortId> {
        self.bindings.iter().find(|binding| binding.operand == operand).map(|binding| binding.port)
    }

    /// The operand that is bound to the port.
    pub fn operand_at(&self, port: PortId) -> Option<u32> {
        self.bindings.iter().find(|binding| binding.port == port).map(|binding| binding.operand)
    }

    /// Cycles from the trigger until a move can read the output. None if the pipeline never writes that operand.
    pub fn latency(&self, operand: u32) -> Option<u32> {
        self.writes.iter().filter(|usage| usage.of == operand).map(Usage::end).max()
    }

    /// The last cycle, counted from the trigger, through which the input must stay in its port.
    pub fn last_read(&self, operand: u32) -> Option<u32> {
        self.reads.iter().filter(|usage| usage.of == operand).map(|usage| usage.end().saturating_sub(1)).max()
    }

    /// Cycles from the trigger to the end of the last use of any operand or resource.
    pub fn length(&self) -> u32 {
        let operands = self.reads.iter().chain(&self.writes).map(Usage::end);
        operands.chain(self.resources.iter().map(Usage::end)).max().unwrap_or(0)
    }
}

impl<T> Usage<T> {
    /// The cycle after the last one.
    pub fn end(&self) -> u32 {
        self.start.saturating_add(self.cycles)
    }
}

impl RegisterFile {
    /// Whether it is an immediate unit.
    pub fn is_immediate(&self) -> bool {
        self.immediate.is_some()
    }
}

impl Template {
    /// The immediate units that it loads, in order.
    pub fn destinations(&self) -> Vec<FileId> {
        let mut units: Vec<FileId> = self.slots.iter().filter_map(|slot| slot.destination).collect();
        units.sort_unstable();
        units.dedup();
        units
    }

    /// How many bits it gives the immediate unit.
    pub fn width(&self, unit: FileId) -> u32 {
        self.slots.iter().filter(|slot| slot.destination == Some(unit)).map(|slot| slot.width).sum()
    }

    /// Whether it fills the bus's move slot with immediate bits.
    pub fn occupies(&self, bus: BusId) -> bool {
        self.slots.iter().any(|slot| slot.field == Field::Bus(bus))
    }
}
