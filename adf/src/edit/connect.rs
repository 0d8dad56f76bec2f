//! Edits of the interconnect.

use index_vec::IndexVec;

use crate::model::*;

impl Machine {
    /// The sockets of a unit's or a file's ports, or the socket itself. Other parts have none.
    pub fn part_sockets(&self, part: Part) -> Vec<SocketId> {
        match part {
            Part::Socket(socket) => vec![socket],
            Part::Unit(unit) => self.units[unit].ports.iter().flat_map(|port| &port.sockets).copied().collect(),
            Part::File(file) => self.files[file].ports.iter().flat_map(|port| &port.sockets).copied().collect(),
            _ => Vec::new(),
        }
    }

    /// For each socket, the ports that use it, each with its unit or file.
    pub fn socket_users(&self) -> IndexVec<SocketId, Vec<(Part, PortId)>> {
        let mut users = IndexVec::from_vec(vec![Vec::new(); self.sockets.len()]);
        for (id, unit) in self.units.iter_enumerated() {
            for (port, Port { sockets, .. }) in unit.ports.iter_enumerated() {
                sockets.iter().for_each(|&socket| users[socket].push((Part::Unit(id), port)));
            }
        }
        for (id, file) in self.files.iter_enumerated() {
            for (port, FilePort { sockets, .. }) in file.ports.iter_enumerated() {
                sockets.iter().for_each(|&socket| users[socket].push((Part::File(id), port)));
            }
        }
        users
    }

    /// Connects the socket to the bus's first segment, unless it touches the bus already.
    pub fn connect(&mut self, socket: SocketId, bus: BusId) {
        if self.sockets[socket].touches(bus) {
            return;
        }
        if self.buses[bus].segments.is_empty() {
            self.buses[bus].segments.push(super::add::FIRST_SEGMENT.to_owned());
        }
        let connections = &mut self.sockets[socket].connections;
        let place = connections.iter().position(|connection| connection.bus > bus).unwrap_or(connections.len());
        connections.insert(place, Connection { bus, segment: 0 });
    }

    /// Takes the socket off every segment of the bus.
    pub fn disconnect(&mut self, socket: SocketId, bus: BusId) {
        self.sockets[socket].connections.retain(|connection| connection.bus != bus);
    }

    /// Connects a bus to every socket, or a socket or the sockets of a unit or a file to every bus.
    pub fn connect_part(&mut self, part: Part) {
        if let Part::Bus(bus) = part {
            self.sockets.indices().for_each(|socket| self.connect(socket, bus));
        }
        for socket in self.part_sockets(part) {
            self.buses.indices().for_each(|bus| self.connect(socket, bus));
        }
    }

    /// Takes every socket off a bus, or the sockets of any other part off every bus.
    pub fn disconnect_part(&mut self, part: Part) {
        let sockets = self.part_sockets(part);
        self.keep_connections(|socket, bus| part != Part::Bus(bus) && !sockets.contains(&socket));
    }

    /// Connects every socket to every bus.
    pub fn connect_fully(&mut self) {
        self.buses.indices().for_each(|bus| self.connect_part(Part::Bus(bus)));
    }

    /// Removes every connection for which `keep` says no. No id changes.
    pub fn keep_connections(&mut self, mut keep: impl FnMut(SocketId, BusId) -> bool) {
        for (id, socket) in self.sockets.iter_mut_enumerated() {
            socket.connections.retain(|connection| keep(id, connection.bus));
        }
    }

    /// Lets moves on the bus be guarded by the register or port, in both polarities.
    pub fn add_guards(&mut self, bus: BusId, source: Endpoint) {
        let guards = &mut self.buses[bus].guards;
        let test = |inverted| Guard::Test(Condition { source, inverted });
        for guard in [Guard::Always, test(false), test(true)] {
            if !guards.contains(&guard) {
                guards.push(guard);
            }
        }
    }
}
