//! Every run-time error stops every engine in the same cycle, also in code that has been compiled.

use tram_osal::Opset;
use tram_sim::{Cause, Debugger, Engine, Motion, Pause, Simulator};

use crate::lab::{self, Run, run};

/// The loop's passes before the one that fails.
const PASSES: u64 = 2000;

/// Runs a loop that counts `RF.1` down to 0, stores it at address 0, and then runs the body, which starts at address
/// 5. `BOOL.0` is set in the last pass.
fn run_hot(body: &str) -> (Run, Cause) {
    let mut run = run(&format!(
        "{} -> RF.1
        again: RF.1 -> ALU1.sub.1, 1 -> ALU1.sub.2
        ALU1.out1 -> RF.1, ALU1.out1 -> ALU1.eq.1, 0 -> ALU1.eq.2
        ALU1.out1 -> BOOL.0
        0 -> LSU.st32.1, RF.1 -> LSU.st32.2
        {body}
        0 -> LSU.st32.1, -1 -> LSU.st32.2, again -> GCU.jump.1
        . . .
        . . .",
        PASSES + 1
    ));
    let fault = run.fault.take().expect("the program fails");
    let length = body.lines().count() as u64;
    assert_eq!((fault.address, fault.cycle), (4 + length as u32, PASSES * (7 + length) + 4 + length));
    assert_eq!(fault.cycle, run.simulator.cycles());
    let stored = run.simulator.dump(run.simulator.find_area("0,4").unwrap()).unwrap();
    assert_eq!(stored, [0; 4], "a store after the fault was made, or one before it was lost");
    (run, fault.cause)
}

#[test]
fn division_by_zero() {
    let (run, cause) = run_hot("7 -> DIV.div.1, RF.1 -> DIV.div.2, RF.1 -> RF.2");
    assert!(matches!(cause, Cause::DivisionByZero));
    // The moves of the failing cycle are made.
    assert_eq!(run.registers(), [0, 0, 0]);
}

#[test]
fn misaligned_accesses() {
    for operation in ["ld32", "st16"] {
        let (_, cause) = run_hot(&format!("?BOOL.0 9 -> LSU.{operation}.1"));
        assert!(matches!(cause, Cause::Misaligned { address: 9, .. }), "{cause}");
    }
}

#[test]
fn accesses_out_of_range() {
    for operation in ["ldu8", "st32"] {
        let (_, cause) = run_hot(&format!("?BOOL.0 0x100000 -> RF.2\nRF.2 -> LSU.{operation}.1"));
        assert!(matches!(cause, Cause::OutOfRange { address: 0x100000, last: 0xfffff, .. }), "{cause}");
    }
}

#[test]
fn a_resource_that_is_still_held() {
    let (_, cause) = run_hot("1 -> DIV.div.1, 1 -> DIV.div.2\n. . .\n?BOOL.0 1 -> DIV.div.1");
    let since = PASSES * 10 + 5;
    assert_eq!(
        cause.to_string(),
        format!("unit conflict: `div` collides on `DIV` with the `div` triggered in cycle {since}")
    );
}

#[test]
fn two_results_for_one_port() {
    let (_, cause) = run_hot("1 -> DIV.div.1, 1 -> DIV.div.2\n. . .\n. . .\n?BOOL.0 1 -> DIV.neg.1");
    assert!(matches!(cause, Cause::Conflict { later, .. } if &*later == "neg"));
}

#[test]
fn a_jump_in_a_delay_slot() {
    let (_, cause) = run_hot("?BOOL.0 0 -> GCU.jump.1\n?BOOL.0 0 -> GCU.jump.1");
    assert!(matches!(cause, Cause::JumpInDelaySlot(5)));
}

#[test]
fn bad_hardware_loops() {
    let (_, cause) = run_hot("?BOOL.0 5 -> GCU.hwloop.2, RF.1 -> GCU.hwloop.1");
    assert!(cause.to_string().contains("no iterations"), "{cause}");
    let (_, cause) = run_hot("?BOOL.0 0 -> GCU.hwloop.2, 5 -> GCU.hwloop.1");
    assert!(cause.to_string().contains("empty"), "{cause}");
    let (_, cause) = run_hot("?BOOL.0 5 -> GCU.hwloop.2, 5 -> GCU.hwloop.1\n?BOOL.0 5 -> GCU.hwloop.2");
    assert!(cause.to_string().contains("still running"), "{cause}");
}

#[test]
fn a_jump_out_of_the_program_is_blamed_on_its_trigger() {
    let fault = run(". . .\n77 -> GCU.jump.1\n. . .\n. . .\n. . .").fault.unwrap();
    assert!(matches!(fault.cause, Cause::JumpOutside(77)));
    assert_eq!((fault.address, fault.cycle, &*fault.instruction), (1, 4, "77 -> GCU.pc.jump"));
}

#[test]
fn a_stack_overflow_is_reported_as_such_with_its_place() {
    for (lowest, pointer) in [(0x1000, 0xfa0), (0, 0xffff_ffe0)] {
        let run = run(&format!(
            "#: file \"deep.c\"
            #: stack RF.0 {lowest}
            0x100000 -> RF.0
            :procedure deep
            deep: RF.0 -> ALU1.sub.1, 96 -> ALU1.sub.2, deep -> GCU.call.1
            ALU1.out1 -> RF.0 ; #: at 0:12
            RF.0 -> LSU.st32.1, GCU.ra -> LSU.st32.2"
        ));
        let fault = run.fault.unwrap();
        assert_eq!(&*fault.place, "in deep at deep.c:12");
        assert_eq!(fault.cause.to_string(), Cause::StackOverflow { pointer, lowest }.to_string());
    }
}

#[test]
fn the_failing_cycle_prints_nothing_and_the_run_cannot_go_on() {
    let mut run = run("97 -> IO.stdout.1\n98 -> IO.stdout.1, 1 -> DIV.div.1");
    assert_eq!((run.output.as_slice(), run.simulator.exit_code()), (b"a".as_slice(), None));
    assert!(matches!(run.simulator.step(&mut run.output).unwrap_err().cause, Cause::AlreadyFaulted));
}

#[test]
fn an_undefined_operation_fails_only_if_it_is_used() {
    let mut machine = lab::machine();
    let unit = machine.find_unit("DIV").unwrap();
    machine.units[unit].operations[1].name = "mystery".into();
    let load = |text| Simulator::new(&machine, &Opset::shipped(), &lab::program(&machine, text), Engine::Jit);
    assert!(load("1 -> DIV.ecc.1").is_ok());
    let error = load(". . .\n1 -> DIV.mystery.1").err().unwrap();
    assert!(
        error.to_string().starts_with("instruction 1: no operation set defines `mystery` of `DIV`; name"),
        "{error}"
    );
}

/// The first trigger of each instruction is of line 1, and the move that fails of line 7.
#[test]
fn an_error_has_the_line_of_the_move_that_fails() {
    let add = "1 -> ALU1.add.1";
    for (moves, lines) in [
        ("0x40000000 -> LSU.st8.1", "0:7"),
        ("2 -> LSU.ld32.1, 1 -> MUL.mul.1", "0:7 0:2"),
        ("0 -> LSU.ld32.1, 7 -> DIV.div.1, 0 -> DIV.div.2", "0:2 0:7 0:7"),
        ("?BOOL.0 2 -> LSU.ld32.1, !BOOL.0 1 -> LSU.ld16.1", "0:2 0:7"),
        ("0 -> LSU.ld32.1, 77 -> GCU.jump.1", "0:2 0:7"),
        ("0 -> GCU.hwloop.1, 0 -> GCU.hwloop.2", "0:7 0:7"),
        ("8 -> RF.0", "0:7"),
    ] {
        let text =
            format!("#: file \"p.c\"\n#: stack RF.0 16\n{add}, {moves} ; #: at 0:1 {lines}\n. . .\n. . .\n. . .");
        let Run { simulator, fault, .. } = run(&text);
        let fault = fault.unwrap();
        assert_eq!((&*fault.place, simulator.fault_location(&fault).unwrap().line), ("at p.c:7", 7), "{moves}");

        let mut debugger = Debugger::new(lab::load(&text));
        let pause = debugger.go(Motion::CONTINUE, &mut std::io::sink(), &false.into());
        assert!(matches!(pause, Pause::Fault(_)));
        assert_eq!(debugger.scene().frame().location.unwrap().line, 7, "{moves}");
    }
}
