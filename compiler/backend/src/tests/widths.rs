//! Gives a random machine words of 64 bits, or vector registers with few routes and perhaps no wide access to memory.

use fastrand::Rng;
use tram_adf::{BusId, Direction, Endpoint, FileId, Guard, Machine, Part, Signature, UnitId};
use tram_osal::Opset;

/// An operation that has no form of 64 bits stays as it is, on the wider ports.
pub fn lengthen_words(machine: &mut Machine) {
    (machine.bitness64, machine.little_endian) = (true, true);
    let ports = machine.units.iter_mut().flat_map(|unit| &mut unit.ports).map(|port| &mut port.width);
    let files = machine.files.iter_mut().map(|file| &mut file.width);
    let widths = machine.buses.iter_mut().map(|bus| &mut bus.width).chain(files).chain(ports);
    widths.filter(|width| **width == 32).for_each(|width| *width = 64);

    let opset = Opset::shipped();
    for operation in machine.units.iter_mut().flat_map(|unit| &mut unit.operations) {
        let long = match operation.name.as_str() {
            "ldw" => "ld64".to_owned(),
            "stw" => "st64".to_owned(),
            name => format!("{}64", name.trim_end_matches("32")),
        };
        if opset.find(&long).is_some() {
            operation.name = long;
        }
    }
}

pub fn add_vectors(machine: &mut Machine, rng: &mut Rng) {
    let (word, first) = (machine.word_width(), BusId::new(0));
    let bits = if machine.bitness64 || rng.bool() { 128 } else { 64 };
    let scalar_buses: Vec<_> = machine.buses.indices().filter(|&bus| machine.buses[bus].width == word).collect();
    let words = machine.files.position(|file| file.width == word).expect("a file holds words");

    // The first bus has every guard, and may serve vectors too.
    let mut buses = Vec::new();
    if rng.u8(..4) == 0 {
        machine.buses[first].width = bits;
        buses.push(first);
    }
    for _ in buses.len()..rng.usize(1..4) {
        let bus = machine.add_bus("V1");
        let guards = if rng.bool() { machine.buses[first].guards.clone() } else { vec![Guard::Always] };
        let added = &mut machine.buses[bus];
        (added.width, added.guards, added.immediate_width) = (bits, guards, 0);
        buses.push(bus);
    }

    // Each file reads and writes a bus of its own, and writes the next one's.
    let count = rng.usize(1..3);
    for index in 0..count {
        let file = machine.add_register_file("VRF1", rng.choice([4, 4, 5, 8, 16]).expect("there are sizes"), bits);
        if rng.bool() {
            machine.add_file_port(file, Direction::Output);
        }
        let [own, next] = [index, (index + 1) % count].map(|at| buses[at % buses.len()]);
        connect(machine, Endpoint::Register(file, 0), Direction::Input, &[own]);
        connect(machine, Endpoint::Register(file, 0), Direction::Output, &[own, next]);
    }
    buses.truncate(count);

    let [bytes, halves, lanes] = [8, 16, 32].map(|lane| format!("{lane}x{}", bits / lane));
    let mut arithmetic = vec![
        (format!("add{bytes}"), vec![bits, bits], vec![bits]),
        (format!("sub{halves}"), vec![bits, bits], vec![bits]),
        (format!("bitsel{bytes}"), vec![bits; 3], vec![bits]),
        (format!("sadu{bytes}"), vec![bits, bits], vec![word]),
        (format!("extract{lanes}"), vec![bits, word], vec![word]),
        (format!("insert{lanes}"), vec![bits, word, word], vec![bits]),
        ("add8x4".to_owned(), vec![word, word], vec![word]),
    ];
    if machine.bitness64 || rng.u8(..3) > 0 {
        arithmetic.push((format!("ld{bytes}"), vec![word], vec![bits]));
        arithmetic.push((format!("st{bytes}"), vec![word, bits], vec![]));
    }
    // Operations with the same ports share a unit.
    let mut units: Vec<(&[u32], &[u32], UnitId)> = Vec::new();
    for (name, inputs, outputs) in &arithmetic {
        let known = units.iter().find(|it| (it.0, it.1) == (inputs, outputs)).map(|it| it.2);
        let unit = known.unwrap_or_else(|| machine.add_unit("VU1"));
        units.push((inputs, outputs, unit));
        machine.units[unit].space = machine.data_space(0).filter(|_| name.starts_with("ld") || name.starts_with("st"));
        machine.add_operation(unit, &Signature::new(name, inputs, outputs, rng.u32(1..4))).expect("it is new");
    }
    for (.., unit) in units {
        for port in machine.units[unit].ports.indices() {
            let endpoint = Endpoint::Port(unit, port);
            let is_input = machine.sockets_of(endpoint, Direction::Input).next().is_some();
            let direction = if is_input { Direction::Input } else { Direction::Output };
            let choices = match machine.width(endpoint) == bits {
                true => buses.clone(),
                false => reaching(machine, words, direction, &scalar_buses),
            };
            let chosen = [(); 2].map(|()| choices[rng.usize(..choices.len())]);
            connect(machine, endpoint, direction, &chosen);
        }
    }
}

/// Those of the buses by which a port of this direction exchanges words with a file.
fn reaching(machine: &Machine, file: FileId, direction: Direction, buses: &[BusId]) -> Vec<BusId> {
    let sockets = machine.part_sockets(Part::File(file));
    let facing = || sockets.iter().map(|&socket| &machine.sockets[socket]).filter(|it| it.direction != direction);
    buses.iter().copied().filter(|&bus| facing().any(|socket| socket.touches(bus))).collect()
}

fn connect(machine: &mut Machine, endpoint: Endpoint, direction: Direction, buses: &[BusId]) {
    for socket in machine.sockets_of(endpoint, direction).collect::<Vec<_>>() {
        buses.iter().for_each(|&bus| machine.connect(socket, bus));
    }
}
