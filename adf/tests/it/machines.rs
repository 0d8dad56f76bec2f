use std::collections::HashSet;

use tram_adf::*;

use crate::assert_survives_saving;

#[test]
fn shipped_machines_are_flawless_and_stored_as_tram_writes_them() {
    for name in shipped_names() {
        let machine = shipped(name).unwrap();
        assert_eq!(machine.validate(), [], "{name}");
        let path = format!("{}/../machines/{name}.adf", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(machine.to_xml(), std::fs::read_to_string(path).unwrap());
    }
}

#[test]
fn the_twins_of_quad_differ_from_it_by_one_unit() {
    for (name, unit) in [("quad-logic", "LOGIC"), ("quad-writable", "WRITER")] {
        let (mut twin, plain) = (shipped(name).unwrap(), shipped("quad").unwrap());
        twin.remove(Part::Unit(twin.find_unit(unit).unwrap()));
        twin.comments.clone_from(&plain.comments);
        assert_eq!(twin, plain);
    }
}

#[test]
fn random_machines_are_valid_and_every_port_reaches_a_register_file() {
    for seed in 0..200 {
        let machine = random_machine(seed);
        assert_survives_saving(&machine);
        let words = machine.files.iter_enumerated().filter(|(_, file)| file.name.starts_with("RF"));
        assert!(words.clone().map(|(_, file)| file.size).sum::<u32>() >= 5);
        let words: Vec<Endpoint> = words.map(|(id, _)| Endpoint::Register(id, 0)).collect();
        for (id, unit) in machine.units.iter_enumerated() {
            for port in unit.ports.indices().map(|port| Endpoint::Port(id, port)) {
                let linked = |&file| machine.buses_between(file, port).chain(machine.buses_between(port, file)).count();
                assert!(words.iter().any(|file| linked(file) > 0), "seed {seed}: {}", machine.endpoint_name(port));
            }
        }
    }
    assert_eq!(random_machine(7), random_machine(7));
}

#[test]
fn random_machines_vary_in_every_way_that_matters_to_a_compiler() {
    let has = |machine: &Machine, operation| machine.units_with(operation).next().is_some();
    let mut seen = HashSet::new();
    for machine in (0..200).map(random_machine) {
        let guards: Vec<_> = machine.buses.iter().flat_map(Bus::conditions).map(|test| test.source).collect();
        let traits = [
            machine.little_endian,
            machine.buses.len() == 1,
            machine.buses.len() > 16,
            machine.files.iter().any(|file| file.size > 100),
            machine.templates.iter().any(|template| template.slots.len() > 1),
            machine.immediate_slots.is_empty(),
            machine.socket_users().iter().any(|users| users.len() > 1),
            machine.sockets.iter().all(|socket| socket.connections.len() == machine.buses.len()),
            machine.delay_slots() == 0,
            guards.iter().any(|&source| machine.guard_delay(source) > 0),
            guards.iter().any(|source| matches!(source, Endpoint::Port(..))),
            machine.units.iter().any(|unit| !unit.resources().is_empty()),
            has(&machine, "bnz1"),
            has(&machine, "mul"),
            has(&machine, "shl"),
            has(&machine, "ldu8") && !has(&machine, "ld8"),
        ];
        seen.extend(traits.into_iter().enumerate());
    }
    assert_eq!(seen.len(), 2 * 16, "each trait must be both present and absent");
}
