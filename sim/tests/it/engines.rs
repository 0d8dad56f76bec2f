//! Random programs on random machines: every engine agrees with the others, and with a naive model.

use std::cell::Cell;

use fastrand::Rng;
use tram_adf::{Endpoint, Machine};
use tram_program::Program;
use tram_sim::{Area, Conduct, Engine, Simulator, Stop, random_program};

use crate::cases::{Case, OPSET, for_all, machine};
use crate::model::Model;

/// Enough for code to get hot, and to run on for a while.
const CYCLES: u64 = 6000;

fn places(machine: &Machine) -> Vec<Endpoint> {
    let ports = machine
        .units
        .iter_enumerated()
        .flat_map(|(id, unit)| unit.ports.indices().map(move |it| Endpoint::Port(id, it)));
    let registers =
        machine.files.iter_enumerated().flat_map(|(id, file)| (0..file.size).map(move |it| Endpoint::Register(id, it)));
    ports.chain(registers).collect()
}

fn whole_memory(machine: &Machine) -> Area {
    let space = machine.data_space(0).unwrap();
    let (first, last) = (machine.spaces[space].min_address, machine.spaces[space].max_address);
    Area { space, address: first, size: last - first + 1 }
}

/// Everything about a run that can be seen from outside.
pub fn state(simulator: &Simulator) -> impl PartialEq + std::fmt::Debug + use<> {
    let machine = simulator.machine();
    let values: Vec<_> = places(machine).into_iter().map(|place| (place, simulator.number(place))).collect();
    let storage: Vec<_> = simulator.storage().flat_map(|(unit, storage)| simulator.entries(unit, storage)).collect();
    let area = whole_memory(machine);
    let memory = simulator.dump(Area { size: area.size.min(4096), ..area }).unwrap();
    (simulator.pc(), simulator.statistics(), values, memory, simulator.in_flight(), simulator.bus_numbers(), storage)
}

#[test]
fn the_engines_agree_wherever_they_stop() {
    let (faults, long_runs) = (Cell::new(0), Cell::new(0));
    for_all(|Case { seed, machine, program }| {
        let mut runs = crate::lab::ENGINES.map(|engine| Simulator::new(machine, &OPSET, program, engine).unwrap());
        let (mut rng, mut limit) = (Rng::with_seed(*seed), 0);
        loop {
            let longest = rng.choice([3, 40, CYCLES]).unwrap();
            limit += rng.u64(1..longest);
            let [reference, others @ ..] = runs.each_mut().map(|simulator| {
                let mut output = Vec::new();
                let outcome = simulator.run(limit, &mut output).map_err(|fault| format!("{fault}: {}", fault.cause));
                (outcome, output, state(simulator))
            });
            for other in others {
                assert_eq!(other, reference, "up to cycle {limit}");
            }
            if reference.0 != Ok(Stop::Limit) || limit >= CYCLES {
                faults.update(|count| count + u32::from(reference.0.is_err()));
                long_runs.update(|count| count + u32::from(runs[0].cycles() >= CYCLES));
                break;
            }
        }
        assert!(runs.iter().all(|run| run.profile() == runs[0].profile()));
    });
    let (faults, long_runs) = (faults.get(), long_runs.get());
    assert!(faults >= 30 && long_runs >= 30, "only {faults} programs fail, and {long_runs} run long");
}

#[test]
fn the_interpreter_follows_the_rules() {
    for_all(|Case { machine, program, .. }| {
        let mut simulator = Simulator::new(machine, &OPSET, program, Engine::Interpreter).unwrap();
        let (mut model, mut output) = (Model::new(machine, &OPSET, program), Vec::new());
        let (places, mut has_failed) = (places(machine), false);
        while !model.is_finished && !has_failed && model.cycle < 400 {
            let cycle = model.cycle;
            has_failed = model.step().is_none();
            assert_eq!(simulator.step(&mut output).is_err(), has_failed, "cycle {cycle}");
            assert_eq!(
                (simulator.cycles(), simulator.is_finished()),
                (model.cycle, model.is_finished),
                "cycle {cycle}"
            );
            for &place in places.iter().filter(|_| !has_failed) {
                let name = || machine.endpoint_name(place);
                assert_eq!(simulator.number(place), model.value(place, model.cycle), "{} in cycle {cycle}", name());
            }
        }
        let area = whole_memory(machine);
        for (address, mau) in (area.address..).zip(simulator.read_memory(area).unwrap()) {
            let expected = model.memory.get(&(area.space, address)).copied().unwrap_or(0);
            assert_eq!(u64::from(mau), expected, "address {address}");
        }
        for (unit, storage) in simulator.storage().filter(|_| !has_failed) {
            for (index, entry) in (0..).zip(simulator.entries(unit, storage)) {
                let expected = model.storage.get(&(unit, storage, index)).copied().unwrap_or(0);
                assert_eq!(entry.low(), expected, "entry {index} of {storage}");
            }
        }
        let statistics = simulator.statistics();
        let expected = (model.moves, model.operations, model.output);
        assert_eq!((statistics.moves, statistics.operations, output), expected);
    });
}

#[test]
fn tame_programs_are_clean_and_end_and_survive_assembly() {
    let mut repeating = 0;
    for seed in 0..60 {
        let machine = machine(seed, &OPSET);
        let program = random_program(&machine, &OPSET, seed, Conduct::Ending);
        assert_eq!(tram_program::check(&program, &machine, &OPSET), [], "seed {seed}");
        let reread = Program::parse("random.tceasm", &program.to_assembly(&machine), &machine).unwrap();
        assert_eq!(reread.instructions, program.instructions, "seed {seed}");

        let [first, second] = [&program, &reread].map(|program| {
            let mut simulator = Simulator::new(&machine, &OPSET, program, Engine::Interpreter).unwrap();
            assert_eq!(simulator.run(4000, &mut std::io::sink()).unwrap(), Stop::Finished, "seed {seed}");
            simulator
        });
        assert_eq!(state(&first), state(&second), "seed {seed}");
        repeating += u32::from(first.profile().instructions.iter().any(|&count| count > 1));
    }
    assert!(repeating >= 6, "only {repeating} programs have a loop");
}
