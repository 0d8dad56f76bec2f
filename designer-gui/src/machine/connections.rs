//! Connecting and disconnecting whole parts.

use egui::Ui;
use tram_adf::{BusId, Machine, Part, Place, SocketId};

use crate::view_context::ViewContext;

/// Makes or breaks the connections in one step.
pub(super) fn set_connections(cx: &mut ViewContext, mut crossings: Vec<(SocketId, BusId)>, connects: bool) {
    crossings.retain(|&(socket, bus)| cx.machine.sockets[socket].touches(bus) != connects);
    if !crossings.is_empty() {
        let change = if connects { Machine::connect } else { Machine::disconnect };
        cx.edit(if connects { "connect" } else { "disconnect" }, move |machine| {
            crossings.into_iter().for_each(|(socket, bus)| change(machine, socket, bus));
        });
    }
}

/// The sockets of a port. No other place has any.
pub(super) fn port_sockets(machine: &Machine, place: Place) -> &[SocketId] {
    match place {
        Place::Port(Part::Unit(unit), port) => &machine.units[unit].ports[port].sockets,
        Place::Port(Part::File(file), port) => &machine.files[file].ports[port].sockets,
        _ => &[],
    }
}

/// The sockets and the buses among some parts. A unit or a file stands for its sockets.
pub(super) struct Ends {
    sockets: Vec<SocketId>,
    buses: Vec<BusId>,
}

impl Ends {
    pub fn of(machine: &Machine, parts: &[Part]) -> Self {
        let mut sockets: Vec<SocketId> = parts.iter().flat_map(|&part| machine.part_sockets(part)).collect();
        sockets.sort_unstable();
        sockets.dedup();
        Self { sockets, buses: machine.buses.indices().filter(|&bus| parts.contains(&Part::Bus(bus))).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.sockets.is_empty() && self.buses.is_empty()
    }

    fn has_both(&self) -> bool {
        !self.sockets.is_empty() && !self.buses.is_empty()
    }

    /// Where the sockets cross the buses. If there are only sockets or only buses, all that they cross.
    fn crossings(&self, machine: &Machine) -> Vec<(SocketId, BusId)> {
        let sockets = if self.sockets.is_empty() { machine.sockets.indices().collect() } else { self.sockets.clone() };
        let buses = if self.buses.is_empty() { machine.buses.indices().collect() } else { self.buses.clone() };
        sockets.iter().flat_map(|&socket| buses.iter().map(move |&bus| (socket, bus))).collect()
    }

    /// How many of the crossings are connected, and how many there are.
    pub fn count(&self, machine: &Machine) -> (usize, usize) {
        let crossings = self.crossings(machine);
        (crossings.iter().filter(|&&(socket, bus)| machine.sockets[socket].touches(bus)).count(), crossings.len())
    }

    /// The buses that the sockets touch, and the sockets' owners for the buses.
    pub fn neighbours(&self, machine: &Machine) -> Vec<Part> {
        let touches = |socket: SocketId, bus| machine.sockets[socket].touches(bus);
        let is_neighbour = |&part: &Part| match part {
            Part::Bus(bus) => self.sockets.iter().any(|&socket| touches(socket, bus)),
            Part::Socket(_) => false,
            _ => machine.part_sockets(part).iter().any(|&socket| self.buses.iter().any(|&bus| touches(socket, bus))),
        };
        machine.parts().filter(is_neighbour).collect()
    }

    /// A button that connects, and one that disconnects.
    pub fn buttons(&self, ui: &mut Ui, cx: &mut ViewContext) {
        if self.is_empty() {
            return;
        }
        let machine = cx.machine;
        let by_width = machine.vector_width().is_some() && !self.has_both();
        let (connect, hint) = if self.has_both() {
            ("Connect to each other", "Join the selected sockets, units and files to the selected buses")
        } else if by_width {
            ("Connect by width", "Join vector ports to the vector buses, and the other ports to the other buses")
        } else if self.buses.is_empty() {
            ("Connect to every bus", "Select some buses too, to connect to those alone")
        } else {
            ("Connect to every socket", "Select some units too, to connect to those alone")
        };
        if ui.button(connect).on_hover_text(hint).clicked() {
            let (mut crossings, is_wide) = (self.crossings(machine), machine.wide_sockets());
            crossings
                .retain(|&(socket, bus)| !by_width || is_wide[socket] == machine.is_wide(machine.buses[bus].width));
            set_connections(cx, crossings, true);
        }
        if ui.button(if self.has_both() { "Disconnect from each other" } else { "Disconnect" }).clicked() {
            set_connections(cx, self.crossings(machine), false);
        }
    }
}
