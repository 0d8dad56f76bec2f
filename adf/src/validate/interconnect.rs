//! Rules for buses, guards, sockets and bridges.

use std::collections::HashSet;

use index_vec::IndexVec;

use super::{Checker, Place, first_repeat};
use crate::model::*;

impl Checker<'_> {
    pub(super) fn interconnect(&mut self) {
        let machine = self.machine;
        let mut touched = HashSet::new();
        let users = machine.socket_users();
        for (id, socket) in machine.sockets.iter_enumerated() {
            let place = Place::Part(Part::Socket(id));
            touched.extend(socket.connections.iter().map(|connection| (connection.bus, socket.direction)));
            if let Some(connection) = first_repeat(&socket.connections) {
                let predicate = format!("lists a segment of bus {} twice", machine.buses[connection.bus].name);
                self.error("adf-duplicate-connection", place, predicate, "remove one of them");
            }
            if users[id].is_empty() {
                self.warning("adf-unconnected", place, "belongs to no port", "attach it to one, or remove it");
            }
        }
        for (id, bus) in machine.buses.iter_enumerated() {
            let place = Place::Part(Part::Bus(id));
            self.bus(place, bus);
            if !touched.contains(&(id, Direction::Input)) && machine.long_immediate_width(Field::Bus(id)) == 0 {
                self.warning("adf-unconnected", place, "reaches no port", "connect an input socket to it");
            }
        }
        self.bridges();
    }

    fn bus(&mut self, place: Place, bus: &Bus) {
        if bus.immediate_width > bus.width {
            let predicate =
                format!("has {} bits, fewer than its {}-bit short immediate", bus.width, bus.immediate_width);
            self.error("adf-short-immediate", place, predicate, "narrow the immediate, or widen the bus");
        }
        bus.segments.iter().for_each(|segment| self.spelling(place, segment));
        if let Some(segment) = first_repeat(&bus.segments) {
            self.error("adf-duplicate-name", place, format!("has two segments called {segment}"), "rename one of them");
        }
        if first_repeat(&bus.guards).is_some() {
            self.error("adf-duplicate-guard", place, "lists a guard twice", "remove one of them");
        }
        for &guard in &bus.guards {
            match guard {
                Guard::Always | Guard::Never => {}
                Guard::Test(condition) => self.guard_source(place, condition.source),
                Guard::And(a, b) | Guard::Or(a, b) => {
                    self.guard_source(place, a.source);
                    self.guard_source(place, b.source);
                    let predicate = "has a guard of two terms, which no program can use";
                    self.warning("adf-compound-guard", place, predicate, "list the terms as guards of their own");
                }
            }
        }
    }

    fn guard_source(&mut self, place: Place, source: Endpoint) {
        let machine = self.machine;
        let (fault, remedy) = match source {
            Endpoint::Port(unit, _) if machine.units[unit].control.is_some() => {
                ("a port of the control unit", "test a register or a function unit's port")
            }
            Endpoint::Port(..) => return,
            Endpoint::Register(file, index) => match &machine.files[file] {
                file if file.is_immediate() => ("a register of an immediate unit", "test a register file instead"),
                file if index >= file.size => ("which does not exist", "enlarge the file, or remove the guard"),
                file if file.guard_latency == 0 && machine.control().is_some_and(|unit| unit.guard_latency == 0) => {
                    ("whose guard latency is 0 in all", "raise the guard latency of the file or of the control unit")
                }
                _ => return,
            },
        };
        self.error("adf-guard", place, format!("has a guard on {}, {fault}", machine.endpoint_name(source)), remedy);
    }

    fn bridges(&mut self) {
        let machine = self.machine;
        let mut links = HashSet::new();
        let mut neighbours: IndexVec<BusId, u32> = IndexVec::from_vec(vec![0; machine.buses.len()]);
        // For the bus at either end of a chain, the bus at the other.
        let mut far_end: IndexVec<BusId, BusId> = machine.buses.indices().collect();
        for (id, &Bridge { from, to, .. }) in machine.bridges.iter_enumerated() {
            let fault = if from == to {
                "joins a bus to itself"
            } else if !links.insert((from, to)) {
                "repeats another bridge"
            } else if links.contains(&(to, from)) {
                continue;
            } else if neighbours[from] == 2 || neighbours[to] == 2 {
                "gives a bus a third neighbour"
            } else if far_end[from] == to {
                "closes a ring"
            } else {
                let (a, b) = (far_end[from], far_end[to]);
                (far_end[a], far_end[b]) = (b, a);
                neighbours[from] += 1;
                neighbours[to] += 1;
                continue;
            };
            self.error("adf-bridge", Place::Part(Part::Bridge(id)), fault, "let bridged buses form simple chains");
        }
    }
}
