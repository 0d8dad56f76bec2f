//! What is wrong with a machine, in words that point at the part to change.

use tram_adf::{Direction, Endpoint, Machine, Part};
use tram_support::{Diagnostic, Diagnostics, Need};

use super::storage::{Core, Storage};
use super::{Buses, members};

/// Something that stops, or hinders, compiling C for a machine.
#[derive(Clone, Debug)]
pub struct Finding {
    /// An error if C cannot be compiled.
    pub diagnostic: Diagnostic,
    /// The part to change, where there is one.
    pub part: Option<Part>,
}

/// Every reason why C cannot be compiled for a machine.
#[derive(Debug)]
pub struct Findings(pub Vec<Finding>);

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, part: None }
    }
}

impl<T: Into<Finding>> FromIterator<T> for Findings {
    fn from_iter<I: IntoIterator<Item = T>>(problems: I) -> Self {
        Self(problems.into_iter().map(Into::into).collect())
    }
}

impl From<Findings> for Diagnostics {
    fn from(findings: Findings) -> Self {
        findings.0.into_iter().map(|finding| finding.diagnostic).collect()
    }
}

pub fn inadequate(cause: impl Into<String>, remedy: impl Into<String>) -> Diagnostic {
    Diagnostic::error("inadequate-machine", cause).with_remedy(remedy)
}

/// A problem whose remedy is to join an endpoint to one of some buses.
pub(super) fn connect(
    cause: String,
    machine: &Machine,
    endpoint: Endpoint,
    direction: Direction,
    buses: Buses,
) -> Finding {
    let finding = |remedy: String, part, need: Option<Need>| Finding {
        diagnostic: inadequate(&cause, remedy).with_need(need),
        part: Some(part),
    };
    let (name, owner) = match endpoint {
        Endpoint::Register(file, _) => (machine.files[file].name.clone(), Part::File(file)),
        Endpoint::Port(unit, _) => (machine.endpoint_name(endpoint), Part::Unit(unit)),
    };
    let Some(bus) = members(buses).next().map(|bus| &machine.buses[bus].name) else {
        return finding("widen a bus".into(), owner, None);
    };
    match machine.sockets_of(endpoint, direction).next() {
        Some(socket) => {
            let name = &machine.sockets[socket].name;
            let need = Need::Connection(name.clone(), bus.clone());
            finding(format!("connect socket `{name}` to bus `{bus}`"), Part::Socket(socket), Some(need))
        }
        None => {
            let verb = if direction == Direction::Input { "reads from" } else { "writes to" };
            finding(format!("give `{name}` a socket that {verb} bus `{bus}`"), owner, None)
        }
    }
}

/// The reason why a port cannot exchange `bits` bits with the core.
pub(super) fn missing_route(
    machine: &Machine,
    storage: &Storage,
    core: &Core,
    port: Endpoint,
    direction: Direction,
    bits: u32,
) -> Finding {
    let file = core.files.first().map_or("a register file", |file| &machine.files[file.index()].name);
    let name = machine.endpoint_name(port);
    let (from, to, buses) = match direction {
        Direction::Input => (file, &*name, core.from),
        Direction::Output => (&*name, file, core.to),
    };
    let cause = format!("no route from `{from}` to `{to}`");
    connect(cause, machine, port, direction, buses & storage.buses_carrying[bits as usize])
}
