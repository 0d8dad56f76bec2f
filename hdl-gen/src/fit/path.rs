//! The critical path, in the machine's parts.
//!
//! Synthesis keeps the names of registers and memories, but of few signals between them. A nameless one is placed by the
//! registers that it is computed from. The decoder has one for each connection: the path is on a bus from where the
//! flags of that bus's sources join it, and in a socket from where those of a destination do.
//!
//! With fewer than two delay slots the decoder has no registers, and a stretch between two names counts for both.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tram_adf::{BusId, Direction, Machine, Part, SocketId};
use tram_program::encoding::Terminal;

use super::mapping::{Bit, Mapping, Module};
use super::signals::{Place, Signal, Signals};
use crate::parts::{Generator, owner_of};

/// The nanoseconds that a place must take before changing it is proposed.
const WORTH_ADVICE: f64 = 0.5;

/// What `nextpnr --report` writes.
#[derive(Deserialize)]
pub(super) struct Report {
    pub fmax: FxHashMap<String, Frequency>,
    critical_paths: Vec<Path>,
}

#[derive(Deserialize)]
pub(super) struct Frequency {
    pub achieved: f64,
}

#[derive(Deserialize)]
struct Path {
    from: String,
    to: String,
    path: Vec<Segment>,
}

#[derive(Deserialize)]
pub(super) struct Segment {
    delay: f64,
    net: Option<String>,
    to: End,
}

#[derive(Deserialize)]
struct End {
    cell: String,
}

impl Report {
    /// The longest path from a register to a register.
    pub fn critical_path(&self) -> &[Segment] {
        let mut clocked = self.critical_paths.iter().filter(|it| it.from.contains("edge") && it.to.contains("edge"));
        clocked.next().map_or(&[], |path| &path.path)
    }
}

/// A stretch of the critical path that lies in one place.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PathStep {
    /// Such as `bus B2, from ALU.out1 to RF.wr0` or `the decoder`.
    pub place: String,
    /// Its delay, with the wires that it drives.
    pub nanoseconds: f64,
    /// The part or the port that it belongs to. Instruction fetch belongs to the control unit, and a slot's decoder to
    /// its bus.
    #[serde(skip)]
    pub site: Option<tram_adf::Place>,
    /// Of a bus: the port from which the path enters it, and the one to which it leaves, each with its socket.
    #[serde(skip)]
    pub ends: [Option<(tram_adf::Place, SocketId)>; 2],
}

/// A net of the path, with the cell that drives it.
struct Hop {
    nanoseconds: f64,
    /// What its names stand for, that of its source first.
    own: Vec<Signal>,
    /// The registers that it is computed from, and the net before it is not.
    joined: Vec<Signal>,
}

impl Hop {
    fn signal(&self) -> Option<Signal> {
        self.own.first().copied()
    }

    fn is_in_socket(&self) -> bool {
        matches!(self.signal(), Some(Signal::Input(_))) || self.joined.iter().any(|it| matches!(it, Signal::Writes(..)))
    }

    fn is_on_bus(&self) -> bool {
        matches!(self.signal(), Some(Signal::Value(_)))
            || self.joined.iter().any(|it| matches!(it, Signal::Selects(..)))
    }

    /// The unit, the register file or the memory that it is known to be in.
    fn part(&self) -> Option<Part> {
        match self.signal()?.place() {
            Place::Part(Part::Bus(_)) => None,
            Place::Part(part) | Place::Socket(part) => Some(part),
            _ => None,
        }
    }
}

/// The move that the path makes. It makes at most one, since every unit has a register between its inputs and outputs.
#[derive(Default)]
struct Transport {
    source: Option<Terminal>,
    bus: Option<BusId>,
    destination: Option<Terminal>,
    /// The hops in each.
    on_bus: Range<usize>,
    in_socket: Range<usize>,
}

/// The steps of the path, and what would shorten it.
pub(super) fn describe(segments: &[Segment], top: &Module, generator: &Generator) -> (Vec<PathStep>, Vec<String>) {
    let hops = hops(segments, &mut Mapping::new(top), &Signals::new(generator));
    let transport = Transport::find(&hops, generator.machine).unwrap_or_default();
    let places = places(&hops, &transport, generator.processor.fetch.is_decoder_registered());

    let mut stretches = Vec::<(Place, f64)>::new();
    for (hop, place) in hops.iter().zip(places) {
        match stretches.last_mut().filter(|last| last.0 == place) {
            Some(last) => last.1 += hop.nanoseconds,
            None => stretches.push((place, hop.nanoseconds)),
        }
    }
    // Synthesis may have merged the bus into the socket.
    let is_socket = |it: &(Place, f64)| matches!(it.0, Place::Socket(_));
    if let (Some(bus), Some(at)) = (transport.bus, stretches.iter().position(is_socket))
        && stretches.iter().all(|it| it.0 != Place::Part(Part::Bus(bus)))
    {
        stretches.insert(at, (Place::Part(Part::Bus(bus)), 0.0));
    }
    let steps = (0..stretches.len()).map(|index| step(&stretches, index, &transport, generator.machine)).collect();
    (steps, advice(&stretches, generator))
}

fn hops(segments: &[Segment], mapping: &mut Mapping, signals: &Signals) -> Vec<Hop> {
    let meanings = |mapping: &Mapping, bit: Option<Bit>| {
        let names = bit.map_or(&[][..], |bit| mapping.names(bit));
        let mut found: Vec<_> = names.iter().filter_map(|name| signals.find(name)).collect();
        found.sort_by_key(|signal| signal.rank());
        found
    };
    let hop = |mapping: &mut Mapping, bit: Option<Bit>, nanoseconds| {
        let sources = bit.map(|bit| mapping.new_sources(bit)).unwrap_or_default();
        let joined = sources.into_iter().filter_map(|source| meanings(mapping, Some(source)).first().copied());
        Hop { nanoseconds, joined: joined.collect(), own: meanings(mapping, bit) }
    };
    let (mut hops, mut delay) = (Vec::new(), 0.0);
    for segment in segments {
        delay += segment.delay;
        if let Some(bit) = segment.net.as_ref().map(|net| mapping.net(net)) {
            hops.push(hop(mapping, bit, std::mem::take(&mut delay)));
        }
    }
    let Some(last) = segments.last() else { return hops };
    let [packed, register] = mapping.end(&last.to.cell);
    hops.extend(packed.map(|bit| hop(mapping, Some(bit), std::mem::take(&mut delay))));
    // Memory that is only written here has no output to be known by.
    let own = Some(meanings(mapping, register)).filter(|own| !own.is_empty());
    let own = own.unwrap_or_else(|| Vec::from_iter(signals.find(&last.to.cell)));
    hops.push(Hop { nanoseconds: delay, own, joined: Vec::new() });
    // The register at the start joins the first logic.
    if let [first, second, ..] = &mut hops[..] {
        second.joined.append(&mut first.joined);
    }
    hops
}

impl Transport {
    fn find(hops: &[Hop], machine: &Machine) -> Option<Self> {
        let start = hops.iter().position(|hop| hop.is_on_bus() || hop.is_in_socket())?;
        let socket = (start..hops.len()).find(|&index| hops[index].is_in_socket());
        let bus_end = socket.or_else(|| Some(hops.iter().rposition(Hop::is_on_bus)? + 1))?;
        let signals = |hops: &'_ [Hop]| {
            Vec::from_iter(hops.iter().flat_map(|it| it.signal().into_iter().chain(it.joined.clone())))
        };
        let (from, to) = (hops[..start].iter().rev().find_map(Hop::part), hops[bus_end..].iter().find_map(Hop::part));
        let is_of = |port: Terminal, part| Some(owner_of(port)) == part;

        let named_bus = hops[start..bus_end].iter().find_map(|hop| match hop.signal()? {
            Signal::Value(bus) => Some(bus),
            _ => None,
        });
        let early =
            hops[start..bus_end].iter().take(1).flat_map(|hop| &hop.joined).filter_map(|signal| match *signal {
                Signal::Selects(bus, _) => Some(bus),
                _ => None,
            });
        let flag = hops[0].signal().and_then(|it| if let Place::Decoder(bus) = it.place() { bus } else { None });
        // A socket also has the flags of its other buses, so there only the path's own source tells which is meant.
        let late = signals(&hops[start..=socket.unwrap_or(start)]).into_iter().filter_map(|signal| match signal {
            Signal::Selects(bus, Some(port)) if is_of(port, from) => Some(bus),
            _ => None,
        });
        let bus = named_bus.or(flag).or_else(|| only(early)).or_else(|| only(late));

        let on_bus = |port: Terminal, direction| bus.is_none_or(|bus| port.buses(machine, direction).contains(&bus));
        let ports =
            |part, direction| Terminal::all(machine).filter(move |&it| is_of(it, part) && on_bus(it, direction));
        let named_source = hops[..start].iter().filter_map(Hop::signal).find_map(|signal| match signal {
            Signal::Output(port) | Signal::Selects(_, Some(port)) => Some(port),
            _ => None,
        });
        // A path that starts in a guard's register steers the bus, and does not travel on it.
        let is_carried = signals(&hops[start..=socket.unwrap_or_else(|| bus_end - 1)]).iter().any(
            |signal| matches!(signal, Signal::Selects(own, Some(port)) if Some(*own) == bus && is_of(*port, from)),
        );
        let source = named_source.filter(|&port| on_bus(port, Direction::Output));
        let source = source.or_else(|| only(ports(from, Direction::Output)).filter(|_| is_carried));

        let named = signals(&hops[bus_end..]).into_iter().filter_map(|signal| match signal {
            Signal::Writes(_, port) | Signal::Input(port) | Signal::Held(port) => Some(port),
            _ => None,
        });
        let named = Vec::from_iter(named.filter(|&port| on_bus(port, Direction::Input)));
        let destination = named.iter().find(|&&port| is_of(port, to)).or(named.first()).copied();
        let destination = destination.or_else(|| only(ports(to, Direction::Input)));

        let feeds = |hop: &Hop| {
            let is_own =
                |it: &Signal| matches!(*it, Signal::Writes(_, port) | Signal::Input(port) if Some(port) == destination);
            hop.signal().iter().chain(&hop.joined).any(is_own)
        };
        let socket_end = socket.and_then(|socket| Some(hops.iter().rposition(feeds)?.max(socket) + 1));
        Some(Self {
            source,
            bus,
            destination,
            on_bus: start..bus_end,
            in_socket: bus_end..socket_end.unwrap_or(bus_end),
        })
    }
}

/// The item, if all are the same.
fn only<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)
}

/// The place of each hop.
fn places(hops: &[Hop], transport: &Transport, has_flags: bool) -> Vec<Place> {
    let mut places = Vec::<Place>::new();
    for (index, hop) in hops.iter().enumerate() {
        let is_end = index == 0 || index + 1 == hops.len();
        let before = places.last().copied().unwrap_or(Place::Host);
        let next = hops[index..].iter().find_map(Hop::signal).map_or(Place::Host, Signal::place);
        let joining = hop.joined.iter().map(|signal| signal.place());
        let entered = joining.filter(|place| matches!(place, Place::Part(Part::Unit(_) | Part::File(_)))).min();
        let destination = transport.destination.map(owner_of);
        places.push(match hop.signal() {
            // A wire from one module to the next belongs to the first.
            Some(Signal::Inside(_)) if !is_end && hop.own.contains(&Signal::Inside(before)) => before,
            Some(signal) => signal.place(),
            None if is_end => Place::Host,
            None if transport.on_bus.contains(&index) => {
                transport.bus.map_or(Place::Unknown, |bus| Place::Part(Part::Bus(bus)))
            }
            None if transport.in_socket.contains(&index) => destination.map_or(Place::Unknown, Place::Socket),
            None if before == next => before,
            None if !has_flags => Place::Unknown,
            None => match before {
                Place::Part(Part::Bus(_)) | Place::Socket(_) | Place::Unknown => destination.map_or(next, Place::Part),
                // These end in their registers, so the logic that follows is another's.
                Place::CodeMemory | Place::Decoder(_) | Place::Part(Part::Space(_)) => entered.unwrap_or(next),
                _ => before,
            },
        });
    }
    places
}

fn step(stretches: &[(Place, f64)], index: usize, transport: &Transport, machine: &Machine) -> PathStep {
    let (place, nanoseconds) = stretches[index];
    let site = |port: Terminal| {
        let (Terminal::Unit(_, id) | Terminal::File(_, id)) = port;
        tram_adf::Place::Port(owner_of(port), id)
    };
    let port_name = |port: Terminal| port.names(machine).join(".");
    let part = match place {
        Place::Part(part) | Place::Socket(part) => Some(part),
        Place::Decoder(bus) => bus.map(Part::Bus),
        Place::Fetch => machine.control_unit().map(Part::Unit),
        Place::CodeMemory => machine.instruction_space().map(Part::Space),
        Place::Host | Place::Unknown => None,
    };
    let mut step =
        PathStep { place: name(place, machine), nanoseconds, site: part.map(tram_adf::Place::Part), ends: [None; 2] };
    match (place, transport.destination) {
        (Place::Part(Part::Bus(bus)), _) if transport.bus == Some(bus) => {
            let ends = [(transport.source, Direction::Output), (transport.destination, Direction::Input)];
            step.ends = ends.map(|(port, direction)| Some((site(port?), port?.socket(machine, direction)?)));
            let words = ["from", "to"].into_iter().zip(ends);
            let words: Vec<_> =
                words.filter_map(|(word, (port, _))| Some(format!("{word} {}", port_name(port?)))).collect();
            step.place += &if words.is_empty() { String::new() } else { format!(", {}", words.join(" ")) };
        }
        (Place::Socket(part), Some(port)) if owner_of(port) == part => {
            (step.place, step.site) = (format!("the socket of {}", port_name(port)), Some(site(port)));
        }
        (Place::Unknown, _) => {
            let [before, after] = [index - 1, index + 1].map(|index| name(stretches[index].0, machine));
            step.place = format!("from {before} to {after}");
        }
        _ => {}
    }
    step
}

fn name(place: Place, machine: &Machine) -> String {
    match place {
        Place::Part(Part::Space(space)) => format!("the memory of {}", machine.spaces[space].name),
        Place::Part(part) => format!("{} {}", machine.kind_name(part), machine.name(part)),
        Place::Socket(part) => format!("a socket of {}", machine.name(part)),
        Place::Fetch => "instruction fetch".into(),
        Place::Decoder(Some(bus)) => format!("the decoder of {}", machine.buses[bus].name),
        Place::Decoder(None) => "the decoder".into(),
        Place::CodeMemory => "the instruction memory".into(),
        Place::Host => "the system around the core".into(),
        Place::Unknown => "other logic".into(),
    }
}

/// The remedy for the slowest place comes first.
fn advice(stretches: &[(Place, f64)], generator: &Generator) -> Vec<String> {
    let shares = stretches.iter().enumerate().flat_map(|(index, &(place, delay))| match place {
        Place::Unknown => vec![(stretches[index - 1].0, delay / 2.0), (stretches[index + 1].0, delay / 2.0)],
        _ => vec![(place, delay)],
    });
    let mut totals = Vec::<(String, f64)>::new();
    for (remedy, delay) in shares.filter_map(|(place, delay)| Some((remedy(place, generator)?, delay))) {
        match totals.iter_mut().find(|total| total.0 == remedy) {
            Some(total) => total.1 += delay,
            None => totals.push((remedy, delay)),
        }
    }
    totals.sort_by(|a, b| b.1.total_cmp(&a.1));
    totals.into_iter().filter(|total| total.1 >= WORTH_ADVICE).map(|total| total.0).collect()
}

fn remedy(place: Place, generator: &Generator) -> Option<String> {
    let (machine, fetch) = (generator.machine, generator.processor.fetch);
    Some(match place {
        Place::Part(Part::Unit(unit)) if machine.units[unit].control.is_none() => {
            format!(
                "give the slowest operations of {} a longer latency, or a unit of their own",
                machine.units[unit].name
            )
        }
        Place::Part(Part::File(file)) => {
            format!(
                "give {} fewer registers or write ports, or each of its read ports one bus",
                machine.files[file].name
            )
        }
        Place::Part(Part::Bus(bus)) => format!("connect fewer sources to {}", machine.buses[bus].name),
        Place::Socket(part) => {
            let mut ports = Terminal::all(machine).filter(|&port| owner_of(port) == part);
            ports.find(|port| port.buses(machine, Direction::Input).len() > 1)?;
            format!("connect the inputs of {} to fewer buses", machine.name(part))
        }
        Place::Part(Part::Space(space)) => {
            format!("give the loads from {} a longer latency, or make it smaller", machine.spaces[space].name)
        }
        Place::Part(_) | Place::Fetch | Place::Decoder(_) | Place::CodeMemory if fetch.slots() < 4 => {
            format!("give the control unit {} delay slots", machine.delay_slots() + 1)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};

    use super::*;
    use crate::{Additions, Processor};

    /// The steps of a path on `quad` from one register to another, through nameless LUTs of 1 ns that each take in
    /// some more registers.
    fn steps(start: &str, luts: &[&[&str]], end: &str) -> Vec<(String, f64)> {
        let (mut cells, mut nets, mut segments) = (Map::new(), Map::new(), Vec::new());
        let mut add = |kind: &str, net: String, inputs: Vec<usize>| {
            let (bit, directions) = (cells.len(), json!({"I": "input", "O": "output"}));
            let cell = json!({"type": kind, "port_directions": directions, "connections": {"I": inputs, "O": [bit]}});
            cells.insert(format!("${bit}"), cell);
            nets.insert(net, json!({"bits": [bit]}));
            bit
        };
        let mut pass = |net: &str| segments.push(json!({"delay": 1.0, "net": net, "to": {"cell": ""}}));
        let mut last = add("FF", format!("u_core.{start}"), Vec::new());
        pass(&format!("u_core.{start}"));
        for (index, registers) in luts.iter().enumerate() {
            let inputs = registers.iter().map(|name| add("FF", format!("u_core.{name}"), Vec::new())).chain([last]);
            let (inputs, misleading) = (inputs.collect(), format!("u_core.u_MUL.product_LUT4_{index}"));
            pass(&misleading);
            last = add("LUT4", misleading, inputs);
        }
        let end = add("FF", format!("u_core.{end}"), vec![last]);
        segments.push(json!({"delay": 0.0, "to": {"cell": format!("${end}_DFFLC")}}));

        let (machine, opset) = (tram_adf::shipped("quad").unwrap(), tram_osal::Opset::shipped());
        let processor = Processor::new(&machine, &opset, Additions::default()).unwrap();
        let generator = Generator::new(&processor);
        generator.system(&generator.core().top);
        let segments: Vec<Segment> = serde_json::from_value(Value::Array(segments)).unwrap();
        let top = serde_json::from_value(json!({"cells": cells, "netnames": nets})).unwrap();
        describe(&segments, &top, &generator).0.into_iter().map(|step| (step.place, step.nanoseconds)).collect()
    }

    #[test]
    fn nameless_logic_is_placed_by_the_registers_that_join_it() {
        let luts: [&[&str]; 5] = [
            &["u_ALU1.in1_reg"],
            &["B2_from_ALU1_out1"],
            &["B2_from_RF_rd0", "u_RF.register_0"],
            &["B1_from_ALU2_out1", "B1_to_LSU_t", "B2_to_LSU_t"],
            &["u_LSU.in1_reg"],
        ];
        let expected = [
            ("function unit ALU1", 2.0),
            ("bus B2, from ALU1.out1 to LSU.t", 2.0),
            ("the socket of LSU.t", 1.0),
            ("function unit LSU", 1.0),
        ];
        assert_eq!(steps("u_ALU1.t_reg", &luts, "u_LSU.address_s1"), expected.map(|(it, ns)| (it.to_owned(), ns)));
    }

    #[test]
    fn a_guard_steers_a_bus_and_does_not_travel_on_it() {
        let found = steps("BOOL_0_guard", &[&["B3_if_BOOL_0"], &["B3_to_RF_wr0"]], "u_RF.register_0");
        let expected = ["register file BOOL", "bus B3, to RF.wr0", "the socket of RF.wr0", "register file RF"];
        assert_eq!(Vec::from_iter(found.iter().map(|step| &step.0)), expected);
    }
}
