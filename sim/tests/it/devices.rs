//! Devices: a memory with wait states changes nothing but the number of cycles, on any engine and in the debugger.

use std::cell::Cell;
use std::io::sink;
use std::sync::atomic::AtomicBool;

use fastrand::Rng;
use tram_sim::{Area, Breakpoint, Debugger, Engine, Motion, Pause, Simulator, Stop};
use tram_support::{Files, Scratch};

use crate::cases::{Case, OPSET, for_all};
use crate::engines::state;
use crate::lab::{ENGINES, load};

/// Puts a memory with this many wait states on the range.
fn attach(simulator: &mut Simulator, range: &str, contents: &[u8], waits: u32) {
    let scratch = Scratch::new().unwrap();
    let path = scratch.path().join("memory");
    std::fs::write(&path, contents).unwrap();
    let spec = format!("{range}=file:{},wait={waits}", path.display());
    simulator.attach(&[spec.parse().unwrap()], &mut Files::new()).unwrap();
}

#[test]
fn a_slow_memory_only_adds_cycles() {
    let waiting = Cell::new(0);
    for_all(|Case { seed, machine, program }| {
        if seed % 3 == 2 {
            return;
        }
        let (mut rng, mut program) = (Rng::with_seed(*seed), program.clone());
        program.data.clear();
        let (name, waits) = (&machine.spaces[machine.data_space(0).unwrap()].name, rng.choice([0, 1, 3, 21]).unwrap());
        let mut runs = ENGINES.map(|engine| Simulator::new(machine, &OPSET, &program, engine).unwrap());
        runs.iter_mut().for_each(|simulator| attach(simulator, name, &[], waits));
        let (mut limit, mut outcome, mut printed) = (0, Ok(Stop::Limit), Vec::new());
        while outcome == Ok(Stop::Limit) && limit < 3000 {
            let longest = rng.choice([3, 40, 3000]).unwrap();
            limit += rng.u64(1..longest);
            let [reference, others @ ..] = runs.each_mut().map(|simulator| {
                let mut output = Vec::new();
                (simulator.run(limit, &mut output).map_err(|fault| fault.address), output, state(simulator))
            });
            others.iter().for_each(|other| assert_eq!(*other, reference, "up to cycle {limit}"));
            outcome = reference.0;
            printed.extend(reference.1);
        }

        let (mut plain, mut output) =
            (Simulator::new(machine, &OPSET, &program, Engine::Interpreter).unwrap(), Vec::new());
        let mut slow = runs[0].statistics();
        waiting.update(|count| count + u32::from(slow.wait_cycles > 0));
        slow.cycles -= std::mem::take(&mut slow.wait_cycles);
        let plain_outcome = plain.run(slow.cycles, &mut output).map_err(|fault| fault.address);
        let plain_outcome = match plain_outcome {
            Ok(_) if outcome.is_err() => plain.step(&mut output).map_err(|fault| fault.address),
            other => other,
        };
        assert_eq!((plain_outcome, plain.statistics(), output), (outcome, slow, printed));
        let area = Area::range(machine, name).unwrap();
        assert_eq!(plain.dump(area).unwrap(), runs[0].dump(area).unwrap());
    });
    assert!(waiting.get() >= 20, "only {} programs wait", waiting.get());
}

#[test]
fn the_debugger_goes_through_wait_states_in_both_directions() {
    static NEVER: AtomicBool = AtomicBool::new(false);
    let text = "again: 0x200000 -> LSU.ld32.1
                2 -> MUL.mul.1, 3 -> MUL.mul.2
                again -> GCU.jump.1
                LSU.ld32.2 -> ALU1.add.1, 1 -> ALU1.add.2
                0x200000 -> LSU.st32.1, ALU1.out1 -> LSU.st32.2";
    let start = || {
        let mut simulator = load(text);
        attach(&mut simulator, "0x200000,4", &[40], 4);
        simulator
    };
    let counter = start().find_area("0x200000,1").unwrap();
    let seen = |simulator: &Simulator| (state(simulator), simulator.dump(counter).unwrap(), simulator.waits());
    let mut debugger = Debugger::new(start());
    for cycle in [40, 3, 27, 0, 70_003, 11, 66_000] {
        debugger.go(Motion::GoTo(cycle), &mut sink(), &NEVER);
        let mut fresh = start();
        fresh.run(cycle, &mut sink()).unwrap();
        assert_eq!(seen(debugger.simulator()), seen(&fresh), "cycle {cycle}");
    }

    // A pass has five instructions and eight wait states. A breakpoint holds once, after the waiting.
    debugger.go(Motion::GoTo(0), &mut sink(), &NEVER);
    debugger.add(Breakpoint::Code(vec![1])).unwrap();
    for pass in 0..3 {
        assert!(matches!(debugger.go(Motion::Forward(100), &mut sink(), &NEVER), Pause::Breakpoint(_)));
        let simulator = debugger.simulator();
        assert_eq!((simulator.cycles(), simulator.dump(counter).unwrap()), (5 + 13 * pass, vec![40 + pass as u8]));
    }
    debugger.go(Motion::Backward(100), &mut sink(), &NEVER);
    assert_eq!(debugger.simulator().cycles(), 18);
}
