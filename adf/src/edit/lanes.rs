//! Edits of a machine's vector half: the buses, files and ports that are wider than its word.
//!
//! The two halves meet only inside units. So a wide operand gets a wide port, and that a socket on the wide buses.

use super::{EditError, Signature};
use crate::model::*;

/// What a machine gets with its first vector unit: enough to feed an operation in every cycle.
const REGISTERS: u32 = 16;
const BUSES: usize = 3;

/// The name of a vector operation, such as `add8x16`, for vectors of `to` bits in place of `from`. Nothing unless it
/// ends in a number of lanes that can be scaled so.
pub fn with_lanes_scaled(name: &str, from: u32, to: u32) -> Option<String> {
    let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
    let bits = name[stem.len()..].parse::<u32>().ok()?.checked_mul(to)?;
    let has_lanes = stem.strip_suffix(['x', 'X']).is_some_and(|it| it.ends_with(|it: char| it.is_ascii_digit()));
    (has_lanes && bits.checked_rem(from) == Some(0)).then(|| format!("{stem}{}", bits / from))
}

impl Machine {
    /// The width of the widest register file, if that is more than a word.
    pub fn vector_width(&self) -> Option<u32> {
        let files = self.files.iter().filter(|file| !file.is_immediate());
        files.map(|file| file.width).max().filter(|&width| width > self.word_width())
    }

    /// Whether a part of this width belongs to the vector half. Without a wide register file there is none.
    pub fn is_wide(&self, width: u32) -> bool {
        width > self.word_width() && self.vector_width().is_some()
    }

    /// For each socket, whether a wide port uses it.
    pub fn wide_sockets(&self) -> index_vec::IndexVec<SocketId, bool> {
        let width = |&(part, port): &(Part, PortId)| match part {
            Part::Unit(unit) => self.units[unit].ports[port].width,
            Part::File(file) => self.files[file].width,
            _ => 0,
        };
        self.socket_users().iter().map(|users| users.iter().any(|user| self.is_wide(width(user)))).collect()
    }

    /// Like [`connect_part`](Self::connect_part), but it joins wide sockets and wide buses only to each other.
    pub fn connect_alike(&mut self, part: Part) {
        let (is_wide, own) = (self.wide_sockets(), self.part_sockets(part));
        for socket in self.sockets.indices() {
            for bus in self.buses.indices() {
                let is_meant = part == Part::Bus(bus) || own.contains(&socket);
                if is_meant && is_wide[socket] == self.is_wide(self.buses[bus].width) {
                    self.connect(socket, bus);
                }
            }
        }
    }

    /// Changes the number of lanes: every bus, file and port of the [vector width](Self::vector_width) gets this one.
    /// `renamed` gives the operation that takes the place of each that has such a port, or nothing if there is none.
    pub fn set_vector_width(&mut self, width: u32, renamed: impl Fn(&str) -> Option<String>) -> Result<(), EditError> {
        let (old, mut changed) = (self.vector_width().ok_or(EditError::NoVectors)?, self.clone());
        for Unit { ports, operations, .. } in &mut changed.units {
            for operation in operations.iter_mut().filter(|it| it.bindings.iter().any(|it| ports[it.port].width == old))
            {
                let missing = || EditError::NoSuchLanes { operation: operation.name.clone(), width };
                operation.name = renamed(&operation.name).ok_or_else(missing)?;
            }
        }
        let ports = changed.units.iter_mut().flat_map(|unit| &mut unit.ports).map(|port| &mut port.width);
        let buses = changed.buses.iter_mut().map(|bus| {
            bus.immediate_width = bus.immediate_width.min(if bus.width == old { width } else { u32::MAX });
            &mut bus.width
        });
        let files = changed.files.iter_mut().map(|file| &mut file.width);
        ports.chain(buses).chain(files).filter(|own| **own == old).for_each(|own| *own = width);
        *self = changed;
        Ok(())
    }

    /// Adds a connected unit with these operations, and puts the `accesses` into the first unit of the data memory.
    /// The machine also gets a register file and buses for the widest operand, unless it has them.
    ///
    /// An operation that has no input as wide as the first one's, such as a broadcast, goes to a second unit.
    pub fn add_vector_unit(
        &mut self,
        name: &str,
        operations: &[Signature],
        accesses: &[Signature],
    ) -> Result<UnitId, EditError> {
        let mut changed = self.clone();
        let widths = operations.iter().chain(accesses).flat_map(|it| it.inputs.iter().chain(&it.outputs));
        changed.add_vector_storage(widths.copied().max().unwrap_or(0));
        let (unit, mut second) = (changed.add_unit(name), None);
        for operation in operations {
            if let Err(refusal) = changed.add_connected_operation(unit, operation) {
                let EditError::NoTrigger { .. } = refusal else { return Err(refusal) };
                let second = *second.get_or_insert_with(|| changed.add_unit(name));
                changed.add_connected_operation(second, operation)?;
            }
        }
        let space = changed.data_space(0);
        let memory = changed.units.position(|unit| space.is_some() && unit.space == space && unit.control.is_none());
        for access in accesses {
            match changed.add_connected_operation(memory.ok_or(EditError::NoMemoryUnit)?, access) {
                Ok(_) | Err(EditError::OperationExists { .. }) => {}
                Err(refusal) => return Err(refusal),
            }
        }
        *self = changed;
        Ok(unit)
    }

    fn add_vector_storage(&mut self, width: u32) {
        if width <= self.vector_width().unwrap_or(self.word_width()) {
            return;
        }
        let file = self.add_register_file("VRF", REGISTERS, width);
        self.add_file_port(file, Direction::Output);
        for _ in self.buses.iter().filter(|bus| bus.width >= width).count()..BUSES {
            let bus = self.add_bus("V1");
            (self.buses[bus].width, self.buses[bus].immediate_width) = (width, 0);
        }
        self.connect_alike(Part::File(file));
    }

    /// Like [`add_operation`](Self::add_operation), but wide and narrow operands share no port, and a socket that would
    /// be on no bus is put on all those of its half. The first input that suits the unit's trigger port triggers.
    pub fn add_connected_operation(&mut self, unit: UnitId, signature: &Signature) -> Result<OperationId, EditError> {
        let (mut changed, sockets) = (self.clone(), self.sockets.next_idx());
        let own = self.units[unit].trigger_port().map(|port| self.is_wide(self.units[unit].ports[port].width));
        let suits = |&width: &u32| own.is_none_or(|is_wide| is_wide == self.is_wide(width));
        let trigger = signature.inputs.iter().position(suits).or(signature.inputs.is_empty().then_some(0));
        let refusal =
            || EditError::NoTrigger { unit: self.units[unit].name.clone(), operation: signature.name.clone() };
        let is_alike = |port: &Port, width| self.is_wide(port.width) == self.is_wide(width);
        let id = changed.bind_operation(unit, signature, trigger.ok_or_else(refusal)? + 1, is_alike)?;

        let is_wide = changed.wide_sockets();
        for socket in changed.sockets.indices().filter(|&socket| socket >= sockets) {
            // It was connected like a sibling, which may be of the other half.
            let buses = &self.buses;
            changed.sockets[socket].connections.retain(|it| self.is_wide(buses[it.bus].width) == is_wide[socket]);
            if changed.sockets[socket].connections.is_empty() {
                let suits = |&bus: &BusId| {
                    buses[bus].width >= self.word_width() && self.is_wide(buses[bus].width) == is_wide[socket]
                };
                buses.indices().filter(suits).for_each(|bus| changed.connect(socket, bus));
            }
        }
        *self = changed;
        Ok(id)
    }
}
