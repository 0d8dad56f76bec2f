use tram_adf::{Machine, Usage};
use tram_hdl_gen::{Additions, Processor, estimate};
use tram_osal::Opset;

use super::prune::{Traffic, without_idle};
use super::{ReadyUnit, add_ready_unit, apply};

fn edited(mut machine: Machine, edits: &[&str]) -> Machine {
    for edit in edits {
        apply(&mut machine, &Opset::shipped(), &Vec::from_iter(edit.split(' '))).unwrap();
    }
    machine
}

fn empty() -> Machine {
    Machine { little_endian: true, ..Machine::default() }
}

fn timing(machine: &Machine, name: &str) -> (u32, Option<u32>) {
    let (unit, id) = machine.units_with(name).last().unwrap();
    let operation = &machine.units[unit].operations[id];
    (operation.writes.iter().map(Usage::end).max().unwrap(), operation.resources.first().map(|it| it.cycles))
}

/// All that the validator, the compiler and the hardware generator have to say.
fn complaints(machine: &Machine) -> Vec<String> {
    let opset = Opset::shipped();
    let processor = Processor::new(machine, &opset, Additions::default()).unwrap();
    let problems = machine.validate().into_iter().map(|it| it.diagnostic);
    let findings = tram_compiler::check_machine(machine, &opset).into_iter().map(|it| it.diagnostic);
    problems.chain(findings).chain(processor.warnings(None)).map(|it| it.message).collect()
}

#[test]
fn operations_of_an_unfinished_machine_get_the_usual_latencies() {
    for start in [&[][..], &["add bus B1"], &["add core"]] {
        let units =
            ["add unit A add", "add operation A gtu sub", "add unit L ld32", "add unit M mul", "add unit D div"];
        let machine = edited(edited(empty(), start), &units);
        let found = ["add", "gtu", "sub", "ld32", "div"].map(|name| timing(&machine, name));
        assert_eq!(found, [(1, None), (1, None), (1, None), (3, None), (35, Some(33))], "{start:?}");
        assert!((2..=4).contains(&timing(&machine, "mul").0));
        assert_eq!(machine.units[machine.find_unit("L").unwrap()].space, Some(machine.data_space(0).unwrap()));
    }
}

#[test]
fn a_machine_whose_additions_take_two_cycles_keeps_its_clock() {
    let machine = edited(empty(), &["add bus B1", "add unit A add latency=2", "add alu"]);
    assert!(timing(&machine, "sub").0 > 1);
}

/// On `minimal`, a result goes on to the memory's address in the cycle in which it is computed.
#[test]
fn a_default_latency_leaves_room_for_what_follows_the_move() {
    let opset = Opset::shipped();
    for (name, start) in ["minimal", "fast"].map(|name| (name, tram_adf::shipped(name).unwrap())) {
        for edit in ["add multiplier", "add float", "add unit M mul", "add unit M mulf"] {
            let [before, after] = [&start, &edited(start.clone(), &[edit])].map(|it| estimate(it, &opset).total.depth);
            assert!(after < 1.12 * before, "`{edit}` takes the depth of {name} from {before} to {after}");
        }
    }
}

#[test]
fn three_ready_units_in_any_order_suit_the_compiler() {
    for settings in ["set little-endian=true", "set little-endian=false", "set bitness64=true"] {
        let mut units = ["add core", "add alu", "add load-store"];
        for _ in 0..units.len() {
            let machine = edited(edited(empty(), &[settings]), &units);
            assert_eq!(complaints(&machine), [""; 0], "{settings} {units:?}");
            assert!(!ReadyUnit::Core.can_add(&machine, &Opset::shipped()));
            units.rotate_left(1);
        }
    }
}

#[test]
fn every_ready_unit_is_whole_usable_and_leaves_the_clock_alone() {
    let opset = Opset::shipped();
    let long = edited(empty(), &["set bitness64=true", "add core", "add alu", "add load-store"]);
    let shipped = ["minimal", "fast", "big-endian", "clustered"].map(|name| tram_adf::shipped(name).unwrap());
    for start in shipped.into_iter().chain([long]) {
        for kind in &ReadyUnit::ALL[1..] {
            let mut machine = start.clone();
            let tram_adf::Part::Unit(unit) = add_ready_unit(&mut machine, &opset, *kind).unwrap() else { panic!() };
            assert!(machine.units[unit].operations.iter().map(|it| &it.name).eq(kind.operations(&start)), "{kind:?}");
            assert_eq!(complaints(&machine), complaints(&start), "{kind:?}");
            let [before, after] = [&start, &machine].map(|it| estimate(it, &opset).total.depth);
            assert!(after < 1.3 * before, "{kind:?} takes the depth from {before} to {after}");
        }
    }
}

#[test]
fn vectors_bring_the_load_store_unit_that_they_need() {
    let machine = edited(empty(), &["add vectors 64", "add alu", "add core"]);
    assert_eq!(complaints(&machine), [""; 0]);
    assert_eq!((machine.vector_width(), machine.units_with("ld8x8").count()), (Some(64), 1));
}

#[test]
fn whatever_a_program_uses_the_compiler_loses_nothing_by_pruning() {
    let opset = Opset::shipped();
    let count = |machine: &Machine| machine.sockets.iter().map(|it| it.connections.len()).sum::<usize>();
    let (mut before, mut after) = (0, 0);
    for seed in 0..12 {
        let (machine, mut random) = (tram_adf::random_machine(seed), fastrand::Rng::with_seed(seed));
        let mut some = machine.clone();
        some.keep_connections(|_, _| random.u64(..12) < seed / 2);
        let traffic: Traffic = (some.sockets.iter_enumerated())
            .flat_map(|(id, socket)| socket.connections.iter().map(move |it| ((id, it.bus), 1)))
            .collect();
        let pruned = without_idle(&machine, &opset, &traffic, seed % 2 == 0).unwrap();
        assert!(traffic.keys().all(|&(socket, bus)| pruned.sockets[socket].touches(bus)), "{seed}");
        let operations = |machine| tram_compiler::selectable_operations(machine, &opset).unwrap();
        assert_eq!(operations(&pruned), operations(&machine), "{seed}");
        assert!(tram_compiler::check_machine(&pruned, &opset).iter().all(|it| !it.diagnostic.is_error()), "{seed}");
        (before, after) = (before + count(&machine), after + count(&pruned));
    }
    assert!(3 * after < 2 * before, "{after} of {before} connections stay");
}
