//! Random programs on random machines: every engine agrees with the others, and with a naive model.
//!
//! `TRAM_SEEDS=1000..50000` tries other seeds than the usual ones.

use std::ops::Range;

use fastrand::Rng;
use tram_adf::{Endpoint, Machine, Signature, random_machine};
use tram_osal::{Opset, Ports};
use tram_program::Program;
use tram_sim::{Area, Conduct, Engine, Simulator, Stop, random_program};

use crate::model::Model;

/// Enough for code to get hot, and to run on for a while.
const CYCLES: u64 = 6000;

fn seeds(usual: u64) -> Range<u64> {
    let Ok(text) = std::env::var("TRAM_SEEDS") else { return 0..usual };
    let (first, end) = text.split_once("..").expect("TRAM_SEEDS is a range, such as 0..100");
    first.parse().unwrap()..end.parse().unwrap()
}

/// A machine that can run C, with a small memory, and for odd seeds with oddities that C has no use for: any of the
/// shipped operations, any widths, long latencies, and memory that is not addressed in bytes.
fn machine(seed: u64, opset: &Opset) -> Machine {
    let (mut machine, mut rng) = (random_machine(seed), Rng::with_seed(!seed));
    let space = machine.data_space(0).unwrap();
    machine.spaces[space].min_address = rng.choice([0, 0, 0, 3, 24, 4096]).unwrap();
    machine.spaces[space].max_address = machine.spaces[space].min_address + rng.choice([255, 255, 200, 97]).unwrap();
    if seed.is_multiple_of(2) {
        return machine;
    }
    machine.spaces[space].width = rng.choice([8, 8, 8, 4, 12, 16, 32]).unwrap();
    let units = [machine.add_unit("X1"), machine.add_unit("X2")];
    let control = machine.control_unit().unwrap();
    units.iter().for_each(|&unit| machine.units[unit].space = Some(space));
    for _ in 0..40 {
        let operation = opset.operation(rng.choice(opset.ids()).unwrap());
        let Ports { inputs, outputs, .. } = Ports::words(operation);
        let latency = rng.choice([1, 1, 1, 2, 3, 7, 40]).unwrap();
        let unit = if operation.flags.control_flow { control } else { units[rng.usize(..2)] };
        // The unit may have it already.
        let _ =
            machine.add_operation(unit, &Signature::new(&operation.name.to_lowercase(), &inputs, &outputs, latency));
    }
    let is_wide = rng.bool();
    let mut vary = |width: &mut u32| match rng.u32(..16) {
        0 => *width = rng.u32(1..=64),
        _ if is_wide && *width == 32 => *width = 64,
        _ => {}
    };
    machine.files.iter_mut().filter(|file| !file.is_immediate()).for_each(|file| vary(&mut file.width));
    for unit in machine.units.iter_mut().filter(|unit| unit.control.is_none()) {
        unit.ports.iter_mut().for_each(|port| vary(&mut port.width));
    }
    machine.buses.iter_mut().filter(|bus| is_wide && bus.width == 32).for_each(|bus| bus.width = 64);
    machine.units[control].control.as_mut().unwrap().guard_latency += rng.u32(..3);
    machine.connect_fully();
    machine
}

fn case(seed: u64, opset: &Opset) -> (Machine, Program) {
    let machine = machine(seed, opset);
    let conduct = if seed.is_multiple_of(3) { Conduct::Wild } else { Conduct::Looping };
    let program = random_program(&machine, opset, seed, conduct);
    (machine, program)
}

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
    let values: Vec<_> = places(machine).into_iter().map(|place| (place, simulator.value(place))).collect();
    let area = whole_memory(machine);
    let memory = simulator.dump(Area { size: area.size.min(4096), ..area }).unwrap();
    (simulator.pc(), simulator.statistics(), values, memory, simulator.in_flight(), simulator.bus_values())
}

#[test]
fn the_engines_agree_wherever_they_stop() {
    let opset = Opset::shipped();
    let (mut faults, mut long_runs) = (0, 0);
    for seed in seeds(300) {
        let (machine, program) = case(seed, &opset);
        let mut runs = crate::lab::ENGINES.map(|engine| Simulator::new(&machine, &opset, &program, engine).unwrap());
        let (mut rng, mut limit) = (Rng::with_seed(seed), 0);
        loop {
            let longest = rng.choice([3, 40, CYCLES]).unwrap();
            limit += rng.u64(1..longest);
            let [reference, others @ ..] = runs.each_mut().map(|simulator| {
                let mut output = Vec::new();
                let outcome = simulator.run(limit, &mut output).map_err(|fault| format!("{fault}: {}", fault.cause));
                (outcome, output, state(simulator))
            });
            for other in others {
                assert_eq!(other, reference, "seed {seed}, up to cycle {limit}:\n{}", program.to_assembly(&machine));
            }
            if reference.0 != Ok(Stop::Limit) || limit >= CYCLES {
                faults += u32::from(reference.0.is_err());
                long_runs += u32::from(runs[0].cycles() >= CYCLES);
                break;
            }
        }
        assert!(runs.iter().all(|run| run.profile() == runs[0].profile()), "seed {seed}");
    }
    assert!(faults >= 30 && long_runs >= 30, "only {faults} programs fail, and {long_runs} run long");
}

#[test]
fn the_interpreter_follows_the_rules() {
    let opset = Opset::shipped();
    for seed in seeds(300) {
        let (machine, program) = case(seed, &opset);
        let mut simulator = Simulator::new(&machine, &opset, &program, Engine::Interpreter).unwrap();
        let (mut model, mut output) = (Model::new(&machine, &opset, &program), Vec::new());
        let context = |cycle| format!("seed {seed}, cycle {cycle}:\n{}", program.to_assembly(&machine));
        let (places, mut has_failed) = (places(&machine), false);
        while !model.is_finished && !has_failed && model.cycle < 400 {
            let cycle = model.cycle;
            has_failed = model.step().is_none();
            assert_eq!(simulator.step(&mut output).is_err(), has_failed, "{}", context(cycle));
            assert_eq!(
                (simulator.cycles(), simulator.is_finished()),
                (model.cycle, model.is_finished),
                "{}",
                context(cycle)
            );
            for &place in places.iter().filter(|_| !has_failed) {
                let name = || machine.endpoint_name(place);
                assert_eq!(simulator.value(place), model.value(place, model.cycle), "{}, {}", name(), context(cycle));
            }
        }
        let area = whole_memory(&machine);
        for (address, mau) in (area.address..).zip(simulator.read_memory(area).unwrap()) {
            let expected = model.memory.get(&(area.space, address)).copied().unwrap_or(0);
            assert_eq!(u64::from(mau), expected, "address {address}, {}", context(model.cycle));
        }
        let statistics = simulator.statistics();
        let expected = (model.moves, model.operations, model.output);
        assert_eq!((statistics.moves, statistics.operations, output), expected, "{}", context(model.cycle));
    }
}

#[test]
fn tame_programs_are_clean_and_end_and_survive_assembly() {
    let opset = Opset::shipped();
    let mut repeating = 0;
    for seed in seeds(60) {
        let machine = machine(seed, &opset);
        let program = random_program(&machine, &opset, seed, Conduct::Ending);
        assert_eq!(tram_program::check(&program, &machine, &opset), [], "seed {seed}");
        let reread = Program::parse("random.tceasm", &program.to_assembly(&machine), &machine).unwrap();
        assert_eq!(reread.instructions, program.instructions, "seed {seed}");

        let [first, second] = [&program, &reread].map(|program| {
            let mut simulator = Simulator::new(&machine, &opset, program, Engine::Interpreter).unwrap();
            assert_eq!(simulator.run(4000, &mut std::io::sink()).unwrap(), Stop::Finished, "seed {seed}");
            simulator
        });
        assert_eq!(state(&first), state(&second), "seed {seed}");
        repeating += u32::from(first.profile().instructions.iter().any(|&count| count > 1));
    }
    assert!(repeating >= 6, "only {repeating} programs have a loop");
}
