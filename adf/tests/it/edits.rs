use std::collections::BTreeSet;

use tram_adf::*;

use crate::{assert_survives_saving, everything};

/// Every reference of the machine spelled out by name, so that it does not depend on ids.
fn references(machine: &Machine) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for bus in &machine.buses {
        let guard = |test: Condition| format!("{} tests {}", bus.name, machine.endpoint_name(test.source));
        facts.extend(bus.conditions().map(guard));
    }
    for (socket, users) in machine.sockets.iter().zip(machine.socket_users()) {
        facts.extend(socket.connections.iter().map(|on| format!("{} on {}", socket.name, machine.buses[on.bus].name)));
        let user = |(owner, port)| format!("{} at {}", socket.name, machine.describe(Place::Port(owner, port)));
        facts.extend(users.into_iter().map(user));
    }
    for unit in &machine.units {
        facts.extend(unit.space.map(|space| format!("{} uses {}", unit.name, machine.spaces[space].name)));
    }
    for template in &machine.templates {
        for slot in &template.slots {
            let unit = slot.destination.map(|unit| &machine.files[unit].name);
            facts.insert(format!("{} loads {unit:?} from {}", template.name, machine.field_name(slot.field)));
        }
    }
    facts
}

#[test]
fn removing_moving_or_copying_any_part_keeps_the_other_references() {
    for original in (0..6).map(random_machine).chain([everything()]) {
        let before = references(&original);
        for part in original.parts() {
            let mut machine = original.clone();
            machine.remove(part);
            assert_survives_saving(&machine);
            let after = references(&machine);
            assert!(after.is_subset(&before), "removing {part:?} redirected a reference");
            let sockets = original.part_sockets(part).into_iter().map(Part::Socket);
            let gone: Vec<&str> = sockets.chain([part]).map(|part| original.name(part)).collect();
            let plain_only = original.files.iter().filter(|file| file.is_immediate()).count() == 1;
            let explained =
                |fact: &String| gone.iter().any(|name| fact.contains(name)) || plain_only && fact.contains("loads");
            assert!(before.difference(&after).all(explained), "removing {part:?} dropped too much");

            let mut machine = original.clone();
            let moved = machine.shift(part, true);
            assert_eq!((machine.name(moved), references(&machine)), (original.name(part), before.clone()));
            assert_survives_saving(&machine);

            let mut machine = original.clone();
            if let Ok(copy) = machine.duplicate(part) {
                assert_eq!(machine.kind_name(copy), original.kind_name(part));
                assert!(original.parts().all(|old| original.name(old) != machine.name(copy)));
                assert!(references(&machine).is_superset(&before));
                assert_survives_saving(&machine);
            }
        }
    }
}

#[test]
fn an_operation_reuses_ports_and_gets_new_ones_connected_like_their_siblings() {
    let mut machine = shipped("clustered").unwrap();
    let alu = machine.find_unit("ALU_B").unwrap();
    let id = machine.add_operation(alu, &Signature::new("BUTTERFLY", &[32, 32, 5], &[32, 32], 2)).unwrap();
    let unit = &machine.units[alu];
    let operation = &unit.operations[id];
    let ports = [1, 2, 3, 4, 5].map(|operand| &unit.ports[operation.port(operand).unwrap()]);
    let expected = [("t", 32), ("in1", 32), ("in2", 5), ("out1", 32), ("out2", 32)];
    assert_eq!(ports.map(|port| (port.name.as_str(), port.width)), expected);
    assert_eq!((operation.name.as_str(), operation.latency(5)), ("butterfly", Some(2)));
    let buses = |operand| machine.buses_of(Endpoint::Port(alu, operation.port(operand).unwrap()), Direction::Input);
    assert!(buses(3).eq(buses(1)) && buses(3).count() == 2);
    assert_eq!(machine.validate(), []);

    let again = machine.add_operation(alu, &Signature::new("butterfly", &[32], &[], 1));
    assert!(matches!(again, Err(EditError::OperationExists { .. })));
    assert_eq!(
        machine.add_operation(alu, &Signature::new("tick", &[], &[32], 1)),
        Err(EditError::NoInput("tick".into()))
    );
}

#[test]
fn a_branch_is_triggered_by_its_target() {
    let mut machine = shipped("minimal").unwrap();
    let control = machine.control_unit().unwrap();
    let beq = machine.add_operation(control, &Signature::new("beq", &[32, 32, 32], &[], 1)).unwrap();
    assert_eq!(machine.units[control].trigger_operand(beq), Some(3));
    assert_eq!(machine.endpoint_name(machine.return_address().unwrap()), "GCU.ra");
    assert_survives_saving(&machine);
}

#[test]
fn renaming_respects_name_spaces() {
    let mut machine = everything();
    let (bus, file) = (Part::Bus(BusId::new(0)), Part::File(FileId::new(0)));
    assert_eq!(machine.rename(bus, "extra"), Err(EditError::NameTaken("extra".into())));
    assert_eq!(machine.rename(bus, "2nd"), Err(EditError::BadName("2nd".into())));
    assert_eq!(machine.rename(file, "fu"), Ok(()));
    assert_survives_saving(&machine);
}

#[test]
fn a_disconnected_machine_remembers_the_direction_of_its_sockets() {
    let full = shipped("quad").unwrap();
    let mut machine = full.clone();
    machine.keep_connections(|_, _| false);
    assert_survives_saving(&machine);
    machine.connect_fully();
    assert_eq!(machine, full);
}

#[test]
fn copies_of_a_group_are_joined_to_each_other_as_the_originals_are() {
    let mut machine = shipped("quad").unwrap();
    let (unit, bus) = (machine.find_unit("MUL").unwrap(), machine.find_bus("B2").unwrap());
    let own = machine.part_sockets(Part::Unit(unit));
    machine.keep_connections(|socket, on| !own.contains(&socket) || on == bus && socket != own[0]);
    let group = [Part::Bus(bus), Part::Unit(unit), Part::Socket(own[1]), Part::Unit(machine.control_unit().unwrap())];
    let copies = machine.import_all(&machine.clone(), &group).unwrap();
    let [new_unit, Part::Bus(new_bus)] = copies[..] else { panic!("{copies:?}") };
    let buses = |sockets: Vec<SocketId>| -> Vec<Vec<BusId>> {
        sockets.iter().map(|&it| machine.sockets[it].connections.iter().map(|on| on.bus).collect()).collect()
    };
    assert_eq!(buses(own), [vec![], vec![bus], vec![bus]]);
    assert_eq!(buses(machine.part_sockets(new_unit)), [vec![], vec![new_bus], vec![new_bus]]);
}

#[test]
fn any_group_can_be_duplicated_and_its_copies_removed() {
    for (index, original) in (0..20).map(random_machine).chain([everything()]).enumerate() {
        let group: Vec<Part> = original.parts().step_by(1 + index % 4).collect();
        let mut machine = original.clone();
        let copies = machine.import_all(&original, &group).unwrap();
        assert!(references(&machine).is_superset(&references(&original)));
        assert_survives_saving(&machine);
        machine.remove_all(&copies);
        assert_eq!(references(&machine), references(&original));
    }
}
