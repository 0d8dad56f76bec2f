//! Edits of the vector half.

use tram_adf::{EditError, Machine, Signature, with_lanes_scaled};

fn with_vector_unit() -> Machine {
    let mut machine = tram_adf::shipped("quad").unwrap();
    let operations = [
        Signature::new("add8x16", &[128, 128], &[128], 1),
        Signature::new("insert32x4", &[128, 32, 32], &[128], 1),
        Signature::new("sum8x16", &[128], &[32], 2),
        Signature::new("bcast8x16", &[32], &[128], 1),
    ];
    let accesses = [Signature::new("ld8x16", &[32], &[128], 3), Signature::new("st8x16", &[32, 128], &[], 1)];
    machine.add_vector_unit("VALU", &operations, &accesses).unwrap();
    machine
}

#[test]
fn a_vector_unit_comes_with_its_file_and_buses_and_keeps_apart_from_the_words() {
    let (scalar, mut machine) = (tram_adf::shipped("quad").unwrap(), with_vector_unit());
    assert_eq!((scalar.vector_width(), machine.vector_width()), (None, Some(128)));
    assert!(machine.validate().iter().all(|problem| !problem.diagnostic.is_error()));
    let is_wide = machine.wide_sockets();
    for (id, socket) in machine.sockets.iter_enumerated() {
        assert!(!socket.connections.is_empty(), "{}", socket.name);
        assert!(
            socket.connections.iter().all(|it| (machine.buses[it.bus].width == 128) == is_wide[id]),
            "{}",
            socket.name
        );
    }
    for old in &scalar.units {
        assert!(
            old.ports
                .iter()
                .all(|port| machine.units[machine.find_unit(&old.name).unwrap()].ports.iter().any(|it| it == port))
        );
    }
    let unit_of = |name| machine.units_with(name).next().unwrap().0;
    assert!(unit_of("ld8x16") == unit_of("ld32") && unit_of("bcast8x16") != unit_of("add8x16"));

    let parts = (machine.buses.len(), machine.files.len());
    machine.add_vector_unit("VMUL", &[Signature::new("mul16x8", &[128, 128], &[128], 3)], &[]).unwrap();
    assert_eq!((machine.buses.len(), machine.files.len()), parts);
}

#[test]
fn the_lanes_change_everywhere_or_nowhere() {
    let (start, mut machine) = (with_vector_unit(), with_vector_unit());
    let all_but_sums = |name: &str| with_lanes_scaled(name, 128, 256).filter(|_| !name.starts_with("sum"));
    let refusal = EditError::NoSuchLanes { operation: "sum8x16".into(), width: 256 };
    assert_eq!((machine.set_vector_width(256, all_but_sums), &machine), (Err(refusal), &start));

    machine.set_vector_width(256, |name| with_lanes_scaled(name, 128, 256)).unwrap();
    assert!(!machine.to_xml().contains("<width>128<") && machine.units_with("insert32x8").count() == 1);
    machine.set_vector_width(128, |name| with_lanes_scaled(name, 256, 128)).unwrap();
    assert_eq!(machine, start);
    assert_eq!(["max16", "ld32", "add32x1"].map(|name| with_lanes_scaled(name, 128, 64)), [None, None, None]);
}
