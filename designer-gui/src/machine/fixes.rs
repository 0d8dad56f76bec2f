//! The edits that problems ask for.

use tram_adf::{BusId, Kind, Machine, Part, Place, SocketId, Unit, UnitId};
use tram_explore::edit::{ReadyUnit, vector_width_of};
use tram_osal::{OpId, Opset};
use tram_support::{Diagnostic, Need};

use super::connections::{port_sockets, set_connections};
use super::{parts, ready};
use crate::review::UNDEFINED;
use crate::view_context::{Command, ViewContext};
use crate::window::Purpose;

/// An edit of the machine that the problem was found in, or a step towards one.
#[derive(Clone, Debug)]
pub(crate) enum Fix {
    /// Puts the operation into this unit, or a new one.
    Install(OpId, Option<UnitId>),
    Ready(ReadyUnit),
    Join(SocketId, BusId),
    /// Connects a bus or a port to all that has its width.
    Connect(Place),
    Remove(Place),
    PlainTemplate,
    LittleEndian,
    OpenOperations,
}

impl Fix {
    /// What would mend a problem that lies at `place`, the likeliest first.
    pub fn all(machine: &Machine, opset: &Opset, problem: &Diagnostic, place: Option<Place>) -> Vec<Self> {
        if let Some(need) = &problem.need {
            return supplying(machine, opset, need).unwrap_or_default();
        }
        match (problem.code, place) {
            ("adf-unconnected", Some(place @ Place::Part(Part::Socket(_)))) => vec![Self::Remove(place)],
            ("adf-unconnected", Some(place @ Place::Part(Part::Bus(_)))) if !machine.sockets.is_empty() => {
                vec![Self::Connect(place)]
            }
            ("adf-unconnected", Some(place))
                if !machine.buses.is_empty() && !port_sockets(machine, place).is_empty() =>
            {
                vec![Self::Connect(place)]
            }
            ("adf-incomplete", Some(place @ Place::Part(Part::Unit(unit))))
                if machine.units[unit].control.is_none() =>
            {
                vec![Self::Remove(place)]
            }
            ("adf-binding" | "adf-pipeline" | "adf-trigger", Some(Place::Operation(unit, id))) => Vec::from_iter(
                opset.find(&machine.units[unit].operations[id].name).map(|it| Self::Install(it, Some(unit))),
            ),
            (UNDEFINED, Some(place)) => vec![Self::OpenOperations, Self::Remove(place)],
            ("macro-undefined", _) => vec![Self::OpenOperations],
            ("inadequate-machine", None) if machine.bitness64 && !machine.little_endian => vec![Self::LittleEndian],
            _ => Vec::new(),
        }
    }

    /// The words on its button.
    pub fn text(&self, machine: &Machine, opset: &Opset) -> String {
        match *self {
            Self::Install(operation, unit) => {
                let name = &opset.operation(operation).name;
                match unit.map(|unit| &machine.units[unit]) {
                    Some(unit) if unit.find_operation(name).is_some() => format!("Bind {name} afresh"),
                    Some(unit) => format!("Add {name} to {}", unit.name),
                    None => format!("Add a unit for {name}"),
                }
            }
            Self::Ready(ReadyUnit::Core) if machine.buses.iter().all(|bus| bus.width < machine.word_width()) => {
                "Add buses, control and registers".into()
            }
            Self::Ready(kind) => format!("Add {}", kind.title()),
            Self::Join(socket, bus) => {
                format!("Connect {} to {}", machine.sockets[socket].name, machine.buses[bus].name)
            }
            Self::Connect(place) => format!("Connect {}", machine.describe(place)),
            Self::Remove(place) => format!("Remove {}", machine.describe(place)),
            Self::PlainTemplate => "Add a plain template".into(),
            Self::LittleEndian => "Make it little-endian".into(),
            Self::OpenOperations => "Open operation set…".into(),
        }
    }

    pub fn apply(&self, cx: &mut ViewContext) {
        match *self {
            Self::Install(operation, unit) => parts::install(cx, operation, unit),
            Self::Ready(kind) => ready::request(cx, kind),
            Self::Join(socket, bus) => set_connections(cx, vec![(socket, bus)], true),
            Self::Connect(Place::Part(part)) => cx.edit("connect", move |machine| machine.connect_alike(part)),
            Self::Connect(port) => {
                let sockets = port_sockets(cx.machine, port).to_vec();
                cx.edit("connect", move |machine| {
                    sockets.into_iter().for_each(|it| machine.connect_alike(Part::Socket(it)))
                });
            }
            Self::Remove(Place::Operation(unit, id)) => {
                cx.edit("remove operation", move |machine| drop(machine.units[unit].operations.remove(id)));
            }
            Self::Remove(place) => {
                cx.edit(&format!("delete {}", cx.machine.name(place.part())), move |machine| {
                    machine.remove(place.part())
                });
            }
            Self::PlainTemplate => parts::request(cx, Kind::Template, "template"),
            Self::LittleEndian => cx.edit("change byte order", |machine| machine.little_endian = true),
            Self::OpenOperations => cx.send(Command::Ask(Purpose::OpenOperations)),
        }
    }
}

fn supplying(machine: &Machine, opset: &Opset, need: &Need) -> Option<Vec<Fix>> {
    Some(match need {
        Need::Operation { name, unit: Some(unit), .. } => {
            vec![Fix::Install(opset.find(name)?, Some(machine.find_unit(unit)?))]
        }
        Need::Operation { name, space, .. } => {
            let id = opset.find(name)?;
            let operation = opset.derived(id);
            let space = match space {
                Some(name) => Some(machine.find_space(name)?),
                None => machine.data_space(0).filter(|_| operation.flags.reads_memory || operation.flags.writes_memory),
            };
            // The unit that does the most of such work. One with a single operation is made for that alone.
            let units = machine.units.iter_enumerated().filter(|(_, it)| it.control.is_none() && it.space == space);
            let is_wide = vector_width_of(operation).is_some_and(|width| machine.is_wide(width));
            let is_alike = |unit: &Unit| unit.ports.iter().any(|port| machine.is_wide(port.width)) == is_wide;
            let computes = !operation.outputs.is_empty();
            let suitable =
                units.filter(|(_, it)| space.is_some() || computes && it.operations.len() > 1 && is_alike(it));
            let host = suitable.min_by_key(|(_, it)| std::cmp::Reverse(it.operations.len())).map(|(unit, _)| unit);
            let has_it = |kind: &ReadyUnit| kind.operations(machine).iter().any(|it| it.eq_ignore_ascii_case(name));
            let new = ReadyUnit::ALL.into_iter().filter(|&kind| kind != ReadyUnit::Core).find(has_it);
            // A new unit would be given the default memory.
            let new = Some(new.map_or(Fix::Install(id, None), Fix::Ready))
                .filter(|_| space.is_none() || space == machine.data_space(0));
            host.map(|unit| Fix::Install(id, Some(unit))).into_iter().chain(new).collect()
        }
        Need::Connection(socket, bus) => {
            vec![Fix::Join(machine.sockets.position(|it| it.name == *socket)?, machine.find_bus(bus)?)]
        }
        Need::Core => Vec::from_iter(ReadyUnit::Core.can_add(machine, opset).then_some(Fix::Ready(ReadyUnit::Core))),
        Need::Memory => vec![Fix::Ready(ReadyUnit::LoadStore)],
        Need::PlainTemplate => vec![Fix::PlainTemplate],
    })
}
