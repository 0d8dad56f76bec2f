//! Breakpoints, watches, and running backwards.

use std::io::sink;
use std::sync::atomic::AtomicBool;

use tram_osal::Opset;
use tram_program::parse_endpoint;
use tram_sim::{Breakpoint, Cause, Debugger, Engine, InFlight, Motion, Pause, Simulator};

use crate::engines::state;
use crate::lab::{load, value};

static NEVER: AtomicBool = AtomicBool::new(false);

/// Pass `n`, from 0, takes the five cycles from `5 * n`. It prints `n`, and stores it in `table[n % 256]`.
const COUNTER: &str = r#"
    #: file "src/count.c"
    :procedure count
    again: RF.0 -> ALU1.and.1, 255 -> ALU1.and.2, RF.0 -> IO.stdout.1 ; #: at 0:3
    ALU1.out1 -> LSU.st8.1, RF.0 -> LSU.st8.2, RF.0 -> MUL.mul.1, RF.0 -> MUL.mul.2 ; #: at 0:4
    again -> GCU.jump.1 ; #: at 0:4
    bump: RF.0 -> ALU1.add.1, 1 -> ALU1.add.2 ; #: at 0:7
    ALU1.out1 -> RF.0 ; #: at 0:7
    DATA data 0
    table: DA 256"#;

fn cycles(debugger: &Debugger) -> u64 {
    debugger.simulator().cycles()
}

#[test]
fn places_are_addresses_procedures_labels_or_lines() {
    let simulator = load(COUNTER);
    for (place, address) in [("0x2", 2), ("count", 0), ("bump", 3), ("count.c:4", 1), ("src/count.c:5", 3)] {
        assert_eq!(simulator.find_code(place).unwrap(), [address], "{place}");
    }
    for (place, cause) in [("5", "only 5"), ("table", "no procedure"), ("count.c:8", "line 8"), ("unt.c:3", "no code")]
    {
        assert!(simulator.find_code(place).unwrap_err().message.contains(cause), "{place}");
    }
    let (machine, opset, mut program) = (simulator.machine(), Opset::shipped(), simulator.program().clone());
    program.symbols.iter_mut().filter(|symbol| symbol.name == "bump").for_each(|symbol| symbol.address = 1 << 32);
    let simulator = Simulator::new(machine, &opset, &program, Engine::Interpreter).unwrap();
    assert!(simulator.find_code("bump").unwrap_err().message.contains("only 5"));
}

#[test]
fn a_breakpoint_pauses_before_its_instruction_in_both_directions() {
    let mut debugger = Debugger::new(load(COUNTER));
    let number = debugger.add(Breakpoint::Code(vec![3])).unwrap();
    for cycle in [3, 8, 13] {
        assert!(matches!(debugger.go(Motion::CONTINUE, &mut sink(), &NEVER), Pause::Breakpoint(hit) if hit == number));
        assert_eq!(cycles(&debugger), cycle);
    }
    for cycle in [8, 3] {
        assert!(matches!(debugger.go(Motion::REVERSE, &mut sink(), &NEVER), Pause::Breakpoint(_)));
        assert_eq!(cycles(&debugger), cycle);
    }
    assert!(matches!(debugger.go(Motion::REVERSE, &mut sink(), &NEVER), Pause::Start));
    debugger.remove(&[number]).unwrap();
    assert!(matches!(debugger.go(Motion::Forward(20), &mut sink(), &NEVER), Pause::Arrived));
    assert_eq!(cycles(&debugger), 20);
}

#[test]
fn a_watch_pauses_after_a_change() {
    let mut debugger = Debugger::new(load(COUNTER));
    let register = parse_endpoint("RF.0", debugger.simulator().machine()).unwrap();
    let number = debugger.add(Breakpoint::Value(register)).unwrap();
    debugger.go(Motion::CONTINUE, &mut sink(), &NEVER);
    assert_eq!((cycles(&debugger), value(debugger.simulator(), "RF.0")), (5, 1));
    debugger.remove(&[number]).unwrap();

    // Only the first of the stores to this byte changes it, many checkpoints ago.
    debugger.go(Motion::GoTo(400_000), &mut sink(), &NEVER);
    debugger.add(Breakpoint::Memory(debugger.simulator().find_area("table+9,1").unwrap())).unwrap();
    assert!(matches!(debugger.go(Motion::REVERSE, &mut sink(), &NEVER), Pause::Breakpoint(_)));
    assert_eq!(cycles(&debugger), 5 * 9 + 2);
}

#[test]
fn going_back_restores_everything_and_repeats_no_output() {
    // Storing a higher byte makes every pass over the table change it.
    let text = COUNTER
        .replace("RF.0 -> LSU.st8.2", "ALU2.out1 -> LSU.st8.2")
        .replace("again -> GCU.jump.1", "again -> GCU.jump.1, RF.0 -> ALU2.shr.1, 7 -> ALU2.shr.2");
    let (mut debugger, mut output) = (Debugger::new(load(&text)), Vec::new());
    // The first is far enough for checkpoints to be thinned out.
    for cycle in [3_000_000, 2_999_999, 2_900_001, 700_003, 1_000_000, 65_536, 65_535, 2, 0, 3_000_100] {
        assert!(matches!(debugger.go(Motion::GoTo(cycle), &mut output, &NEVER), Pause::Arrived));
        let mut fresh = load(&text);
        fresh.run(cycle, &mut sink()).unwrap();
        assert_eq!(state(debugger.simulator()), state(&fresh), "cycle {cycle}");
    }
    assert!(output.iter().copied().eq((0..3_000_100 / 5).map(|pass| pass as u8)));
}

#[test]
fn what_is_in_flight_is_shown_with_its_cycle() {
    let mut debugger = Debugger::new(load(COUNTER));
    debugger.go(Motion::Forward(5 * 6 + 4), &mut sink(), &NEVER);
    debugger.go(Motion::Backward(1), &mut sink(), &NEVER);
    let port = parse_endpoint("MUL.out1", debugger.simulator().machine()).unwrap();
    let expected = [
        InFlight::Result { cycle: 34, port, value: tram_sim::Number::new(36, 32) },
        InFlight::Jump { cycle: 35, target: 0 },
    ];
    assert_eq!(debugger.simulator().in_flight(), expected);
}

#[test]
fn next_runs_until_the_line_changes() {
    let mut debugger = Debugger::new(load(COUNTER));
    for cycle in [1, 3, 5, 6] {
        debugger.go(Motion::NEXT, &mut sink(), &NEVER);
        assert_eq!(cycles(&debugger), cycle);
    }
}

#[test]
fn calls_are_followed_in_both_directions() {
    let mut debugger = Debugger::new(load(
        r#"#: file "calls.c"
        outer -> GCU.call.1 ; #: at 0:1
        . . .
        . . .
        end -> GCU.jump.1 ; #: at 0:2
        . . .
        . . .
        :procedure outer
        outer: GCU.ra -> RF.0, inner -> GCU.call.1 ; #: at 0:5
        . . .
        . . .
        RF.0 -> GCU.jump.1 ; #: at 0:6
        . . .
        . . .
        inner: GCU.ra -> GCU.jump.1 ; #: at 0:9
        . . .
        . . .
        end: . . ."#,
    ));
    let position = |debugger: &Debugger| (debugger.simulator().pc(), debugger.calls().collect::<Vec<_>>());
    debugger.go(Motion::NEXT, &mut sink(), &NEVER);
    assert_eq!(position(&debugger), (3, vec![]));
    debugger.go(Motion::Backward(5), &mut sink(), &NEVER);
    assert_eq!(position(&debugger), (13, vec![6, 0]));
    debugger.go(Motion::FINISH, &mut sink(), &NEVER);
    assert_eq!(position(&debugger), (9, vec![0]));
}

#[test]
fn a_fault_leaves_the_machine_before_its_cycle() {
    let mut debugger = Debugger::new(load("1 -> RF.0\n2 -> RF.0, 1 -> DIV.div.1\n. . ."));
    for _ in 0..2 {
        let Pause::Fault(fault) = debugger.go(Motion::CONTINUE, &mut sink(), &NEVER) else { panic!("no fault") };
        assert!(matches!(fault.cause, Cause::DivisionByZero));
        assert_eq!((cycles(&debugger), value(debugger.simulator(), "RF.0")), (1, 1));
    }
    assert!(matches!(debugger.go(Motion::Backward(1), &mut sink(), &NEVER), Pause::Arrived));
}

#[test]
fn an_ended_run_can_be_taken_back_and_an_endless_one_cancelled() {
    let mut debugger = Debugger::new(load("1 -> RF.0\n2 -> RF.0"));
    assert!(matches!(debugger.go(Motion::Forward(9), &mut sink(), &NEVER), Pause::Finished));
    debugger.go(Motion::Backward(1), &mut sink(), &NEVER);
    assert_eq!((debugger.simulator().exit_code(), value(debugger.simulator(), "RF.0")), (None, 1));

    let mut debugger = Debugger::new(load(COUNTER));
    assert!(matches!(debugger.go(Motion::CONTINUE, &mut sink(), &AtomicBool::new(true)), Pause::Cancelled));
}
