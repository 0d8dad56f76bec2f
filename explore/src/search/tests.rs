use fastrand::Rng;
use tram_adf::Part;
use tram_osal::Opset;

use super::edits::{Editor, runs_c};
use super::*;
use crate::evaluate::Usage;

fn random_usage(machine: &Machine, random: &mut Rng) -> Usage {
    let mut counts =
        |names: Vec<&str>| names.into_iter().map(|it| (it.into(), random.u64(..3) * random.u64(..500))).collect();
    let buses = || machine.buses.iter().map(|bus| bus.name.as_str()).collect();
    let operations: Vec<_> =
        machine.units.iter().flat_map(|unit| &unit.operations).map(|it| it.name.to_uppercase()).collect();
    Usage {
        operations: counts(operations.iter().map(String::as_str).collect()),
        units: counts(machine.units.iter().map(|unit| unit.name.as_str()).collect()),
        buses: counts(buses()),
        connections: machine.sockets.iter().map(|socket| (socket.name.clone(), counts(buses()))).collect(),
        registers: counts(machine.files.iter().map(|file| file.name.as_str()).collect()),
    }
}

#[test]
fn every_edit_applies_somewhere_and_leaves_a_machine_that_can_be_saved() {
    let (opset, mut random) = (Opset::shipped(), Rng::with_seed(7));
    let named = |name| [opset.operation(opset.find(name).unwrap()).clone()];
    let (standard, custom) = (named("MIN"), named("MAJ3"));
    let mut applied = std::collections::BTreeMap::new();
    for start in ["minimal", "quad", "clustered", "vector"] {
        let mut machine = tram_adf::shipped(start).unwrap();
        for _ in 0..2 {
            let usage = random_usage(&machine, &mut random);
            let (opset, usage, limits, random) = (&opset, &usage, Limits::default(), &mut random);
            let mut editor =
                Editor { machine, opset, usage, cycles: 1000, standard: &standard, custom: &custom, limits, random };
            for (index, (_, edit)) in [editor.growing(), editor.shrinking()].concat().into_iter().enumerate() {
                let before = editor.machine.clone();
                let change = edit(&mut editor);
                assert_eq!(change.is_none(), editor.machine == before, "edit {index} of {start}: {change:?}");
                assert_eq!(
                    Machine::parse("edited.adf", &editor.machine.to_xml()).unwrap().0,
                    editor.machine,
                    "{change:?}"
                );
                let (machine, is_wide) = (&editor.machine, editor.machine.wide_sockets());
                let mut connections = machine
                    .sockets
                    .iter_enumerated()
                    .flat_map(|(id, it)| it.connections.iter().map(move |it| (id, it.bus)));
                let are_apart =
                    connections.all(|(socket, bus)| is_wide[socket] == machine.is_wide(machine.buses[bus].width));
                assert!(are_apart, "{change:?} joins the halves of {start}");
                *applied.entry(index).or_insert(false) |= change.is_some();
            }
            machine = editor.machine;
        }
    }
    assert!(applied.values().all(|&it| it), "{applied:?}");
}

#[test]
fn widening_only_adds_and_keeps_a_machine_fit_for_c() {
    let opset = Opset::shipped();
    for start in tram_adf::shipped_names().map(|name| tram_adf::shipped(name).unwrap()) {
        let wide = grow::widened(&start, &opset, 6);
        assert_eq!(grow::scalar_buses(&wide).len(), grow::scalar_buses(&start).len().max(6));
        let keeps = |part: Part| wide.parts().any(|other| wide.name(other) == start.name(part));
        assert!(start.parts().all(keeps) && runs_c(&wide, &opset));
    }
}

#[test]
fn the_lanes_change_as_far_as_the_operations_go() {
    let (opset, start) = (Opset::shipped(), tram_adf::shipped("vector").unwrap());
    let mut machine = start.clone();
    assert_eq!(std::iter::from_fn(|| lanes::double(&mut machine, &opset)).last().unwrap(), "1024-bit vectors");
    assert_eq!(std::iter::from_fn(|| lanes::halve(&mut machine, &opset)).last().unwrap(), "64-bit vectors");
    assert!(runs_c(&machine, &opset));
    lanes::double(&mut machine, &opset).unwrap();
    assert_eq!(machine, start);
}

#[test]
fn a_shifter_joins_the_alu_and_a_multiplier_is_pipelined_apart() {
    let (opset, mut start) = (Opset::shipped(), tram_adf::shipped("minimal").unwrap());
    // With its own quick loads, the clock is slow enough for a product.
    let loads = start.units.iter_mut().flat_map(|unit| &mut unit.operations).filter(|it| it.name.starts_with("ld"));
    loads.for_each(|load| load.set_latency(2, 3));
    let mut lacking = grow::lacking(&start, &opset);
    lacking.retain(|operation| ["ADD", "SHL", "MUL"].contains(&operation.name.as_str()));
    assert_eq!(lacking.len(), 2);
    let machine = grow::with_standard(&start, &opset, &lacking);
    let place = |name| {
        let (unit, operation) = machine.units_with(name).next().unwrap();
        (unit, machine.units[unit].operations[operation].latency(3).unwrap())
    };
    assert_eq!(place("shl"), place("add"));
    assert!(place("mul").0 != place("add").0 && place("mul").1 > 1);
}
