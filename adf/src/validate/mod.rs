//! What is wrong with a machine.
//!
//! An error breaks a rule of the format or a limit, so a file with one is refused. A warning marks a machine that is
//! legal but unfinished or suspect. Limits are checked first, so that no later step can be made to run for long.

mod interconnect;
mod limits;
mod storage;
mod units;

use std::collections::HashMap;
use std::hash::Hash;

use tram_support::Diagnostic;

use crate::edit::is_name;
use crate::model::*;

/// Where in a machine a problem lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A part as a whole.
    Part(Part),
    /// A port of a unit or a file.
    Port(Part, PortId),
    /// An operation of a unit.
    Operation(UnitId, OperationId),
}

impl Place {
    /// The part that it is, or is in.
    pub fn part(self) -> Part {
        match self {
            Place::Part(part) | Place::Port(part, _) => part,
            Place::Operation(unit, _) => Part::Unit(unit),
        }
    }
}

/// One thing that is wrong with a machine.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The severity, cause and remedy. The message names the place.
    pub diagnostic: Diagnostic,
    /// Where it lies, unless it concerns the whole machine.
    pub place: Option<Place>,
    /// The other side of a conflict.
    pub rival: Option<Place>,
}

impl Machine {
    /// Every error and warning, errors first. Whether the operations exist is not a matter for the machine.
    pub fn validate(&self) -> Vec<Problem> {
        let mut checker = Checker { machine: self, problems: Vec::new() };
        checker.limits();
        if checker.problems.is_empty() {
            checker.whole_machine();
            checker.interconnect();
            checker.units();
            checker.storage();
        }
        checker.problems.sort_by_key(|problem| !problem.diagnostic.is_error());
        checker.problems
    }

    /// The place in words: "bus B1", "port alu.in1", "operation alu.add".
    pub fn describe(&self, place: Place) -> String {
        let owner = self.name(place.part());
        match place {
            Place::Port(Part::Unit(unit), port) => format!("port {owner}.{}", self.units[unit].ports[port].name),
            Place::Port(Part::File(file), port) => format!("port {owner}.{}", self.files[file].ports[port].name),
            Place::Operation(unit, id) => format!("operation {owner}.{}", self.units[unit].operations[id].name),
            Place::Part(part) | Place::Port(part, _) => format!("{} {owner}", self.kind_name(part)),
        }
    }
}

struct Checker<'a> {
    machine: &'a Machine,
    problems: Vec<Problem>,
}

impl<'a> Checker<'a> {
    /// `predicate` continues a sentence whose subject is the place.
    fn error(&mut self, code: &'static str, place: Place, predicate: impl AsRef<str>, remedy: &str) -> &mut Problem {
        let message = format!("{} {}", self.machine.describe(place), predicate.as_ref());
        let diagnostic = Diagnostic::error(code, message).with_remedy(remedy);
        self.problems.push_mut(Problem { diagnostic, place: Some(place), rival: None })
    }

    fn warning(&mut self, code: &'static str, place: Place, predicate: impl AsRef<str>, remedy: &str) {
        self.error(code, place, predicate, remedy).diagnostic.severity = tram_support::Severity::Warning;
    }

    fn of_machine(&mut self, diagnostic: Diagnostic, remedy: &str) {
        self.problems.push(Problem { diagnostic: diagnostic.with_remedy(remedy), place: None, rival: None });
    }

    fn spelling(&mut self, place: Place, name: &str) {
        if is_name(name) {
            return;
        }
        let plain: String = name.chars().map(|c| if c.is_alphabetic() { 'a' } else { c }).collect();
        if is_name(&plain) {
            let predicate = format!("uses the name {name}, which is not ASCII");
            self.warning("adf-accented-name", place, predicate, "rename it if OpenASIP is to read the file");
        } else {
            let remedy = "start with a letter, and go on with letters, digits and underscores";
            self.error("adf-name", place, format!("uses {name:?}, which is not a name"), remedy);
        }
    }

    fn unique<K: Hash + Eq>(&mut self, things: impl Iterator<Item = (K, Place)>) {
        let mut seen = HashMap::new();
        for (key, place) in things {
            if let Some(rival) = seen.insert(key, place) {
                let predicate = format!("has the same name as {}", self.machine.describe(rival));
                self.error("adf-duplicate-name", place, predicate, "rename one of them").rival = Some(rival);
            }
        }
    }

    /// The names and sockets of a unit's or a file's ports.
    fn ports(&mut self, owner: Part, ports: impl Iterator<Item = (&'a str, &'a [SocketId])> + Clone) {
        let places = (0..).map(|index| Place::Port(owner, PortId::new(index)));
        self.unique(ports.clone().map(|(name, _)| name).zip(places.clone()));
        for ((name, ids), place) in ports.zip(places) {
            self.spelling(place, name);
            let sockets: Vec<&Socket> = ids.iter().map(|&id| &self.machine.sockets[id]).collect();
            let connected = |socket: &&Socket| !socket.connections.is_empty();
            let clash = |a: &Socket, b: &Socket| a.direction == b.direction && connected(&a) && connected(&b);
            if sockets.len() > 2 || matches!(sockets[..], [a, b] if clash(a, b) || ids[0] == ids[1]) {
                let remedy = "keep one that reads from buses and one that writes to them";
                self.error("adf-port-sockets", place, "has two sockets of one direction", remedy);
            } else if !sockets.iter().any(connected) {
                self.warning("adf-unconnected", place, "is not connected to any bus", "connect it, or remove it");
            }
        }
    }

    fn whole_machine(&mut self) {
        let machine = self.machine;
        machine.parts().for_each(|part| self.spelling(Place::Part(part), machine.name(part)));
        self.unique(machine.parts().map(|part| ((machine.name_space(part), machine.name(part)), Place::Part(part))));
        let incomplete = |message| Diagnostic::warning("adf-incomplete", message);
        if machine.buses.is_empty() {
            self.of_machine(incomplete("the machine has no bus"), "add one");
        }
        if machine.control_unit().is_none() {
            self.of_machine(incomplete("the machine has no control unit"), "add one");
        }
        if !machine.has_empty_template() {
            let message = "every template has slots, so each instruction must load a long immediate";
            self.of_machine(incomplete(message), "add a template without slots");
        }
        let mut listed = machine.formats.iter().flat_map(|format| format.operations.iter().map(move |it| (format, it)));
        if let Some((format, name)) = listed.find(|(_, name)| machine.units_with(name).next().is_none()) {
            let message = format!(
                "the format {} has the instruction {name}, which is no operation of a unit: this is a conventional \
                 processor, and no transport-triggered machine",
                format.name
            );
            let remedy =
                "give the file to `tram run`, `suggest` or `hdl`; or remove the formats to use only its datapath";
            self.of_machine(Diagnostic::warning("adf-conventional", message), remedy);
        }
        if machine.bitness64 && !machine.little_endian {
            let message = "the machine is 64-bit and big-endian, which no compiler supports";
            self.of_machine(Diagnostic::warning("adf-byte-order", message), "make it little-endian");
        }
    }
}

/// The first item that equals an earlier one.
fn first_repeat<T: Hash + Eq + Copy>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().find(|&item| !seen.insert(item))
}
