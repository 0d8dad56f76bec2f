//! The timing rules of the manual, one at a time, on every engine.

use tram_osal::Opset;

use crate::lab::{self, run, run_on};

#[test]
fn moves_read_before_any_writes_and_the_later_bus_wins() {
    let run = run("
        5 -> RF.0, 7 -> RF.1
        RF.0 -> RF.1, RF.1 -> RF.0, 1 -> RF.2, 2 -> RF.2");
    assert_eq!((run.registers(), run.simulator.cycles()), ([7, 5, 2], 2));
}

#[test]
fn a_result_port_changes_only_when_a_result_lands() {
    let run = run("
        6 -> MUL.mul.1, 7 -> MUL.mul.2
        8 -> MUL.mul.1
        MUL.out1 -> RF.0
        MUL.out1 -> RF.1
        MUL.out1 -> RF.2
        MUL.out1 -> RF.3");
    assert_eq!(run.registers(), [0, 42, 56, 56]);
}

#[test]
fn a_short_operation_overtakes_a_long_one() {
    let run = run("
        -90 -> DIV.div.1, 9 -> DIV.div.2
        -4 -> DIV.neg.1
        DIV.out1 -> RF.0
        DIV.out1 -> RF.1
        DIV.out1 -> RF.2, 0 -> DIV.ecc.1
        DIV.out1 -> RF.3");
    assert_eq!(run.registers(), [4, 4, 0xffff_fff6, 4]);
}

#[test]
fn a_guard_is_a_delay_line_of_bit_zero() {
    for latency in 1..=3 {
        let mut machine = lab::machine();
        machine.units.last_mut().unwrap().control.as_mut().unwrap().guard_latency = latency;
        let text = "
            3 -> BOOL.0
            2 -> BOOL.0, ?BOOL.0 1 -> RF.0
            ?BOOL.0 1 -> RF.1
            ?BOOL.0 1 -> RF.2, !BOOL.0 1 -> RF.3";
        let expected = [latency == 1, latency == 2, latency == 3, latency != 3].map(u64::from);
        assert_eq!(run_on(&machine, &Opset::shipped(), text).registers(), expected);
    }
}

#[test]
fn a_call_links_at_once_and_its_delay_slots_run() {
    let run = run("
        f -> GCU.call.1
        GCU.ra -> RF.0
        1 -> RF.1
        GCU.ra -> GCU.jump.1
        . . .
        3 -> RF.3
        99 -> RF.3
        :procedure f
        f: GCU.ra -> GCU.jump.1
        2 -> RF.2
        . . .");
    assert_eq!((run.registers(), run.simulator.cycles()), ([3, 1, 2, 3], 9));
}

#[test]
fn a_squashed_jump_opens_no_delay_slots() {
    let run = run("
        ?BOOL.0 0 -> GCU.jump.1
        4 -> GCU.jumpr.1
        ?BOOL.0 0 -> GCU.jump.1
        1 -> RF.0
        1 -> RF.1
        1 -> RF.2");
    assert_eq!((run.registers(), run.simulator.statistics().operations), ([1, 0, 1], 1));
}

#[test]
fn a_hardware_loop_has_no_overhead() {
    let run = run("
        1000 -> GCU.hwloop.1, 2 -> GCU.hwloop.2
        . . .
        3 -> ALU1.add.2
        RF.0 -> ALU1.add.1
        ALU1.out1 -> RF.0
        RF.0 -> RF.1");
    assert_eq!((run.registers(), run.simulator.cycles()), ([3000, 3000], 2004));
}

#[test]
fn a_load_gets_what_memory_held_at_its_trigger() {
    let run = run("
        word -> LSU.ld32.1
        word -> LSU.st16.1, -2 -> LSU.st16.2
        word -> LSU.ld32.1
        LSU.out1 -> RF.0, word+1 -> LSU.ld8.1
        . . .
        LSU.out1 -> RF.1
        LSU.out1 -> RF.2
        DATA data 64
        word: DA 4 4:0x11223344");
    assert_eq!(run.registers(), [0x1122_3344, 0x1122_fffe, 0xffff_ffff]);
}

#[test]
fn the_first_instruction_of_exit_ends_the_run_with_the_status() {
    let run = run("
        #: status RF.0
        111 -> IO.stdout.1
        :procedure _exit
        -3 -> RF.0, 107 -> IO.stdout.1
        33 -> IO.stdout.1");
    assert_eq!((run.output.as_slice(), run.simulator.exit_code()), (b"ok".as_slice(), Some(-3)));
}

/// A load and a product are in flight across the loop's edge, and its jump is computed.
#[test]
fn results_stay_exact_across_the_edges_of_a_hot_loop() {
    let run = run("
        again -> RF.5, 5000 -> RF.1, three -> LSU.ld32.1
        . . .
        again: RF.1 -> ALU1.sub.1, 1 -> ALU1.sub.2, MUL.out1 -> ALU2.add.1, RF.0 -> ALU2.add.2
        ALU1.out1 -> RF.1, ALU1.out1 -> ALU1.gt.1, 0 -> ALU1.gt.2, ALU2.out1 -> RF.0
        ALU1.out1 -> BOOL.0, LSU.out1 -> MUL.mul.2, RF.1 -> RF.2
        ?BOOL.0 RF.5 -> GCU.jump.1, RF.2 -> MUL.mul.1
        0 -> MUL.mul.1
        three -> LSU.ld32.1
        DATA data 8
        three: DA 4 4:3");
    assert_eq!((run.registers(), run.simulator.cycles()), ([3 * 4999 * 5000 / 2, 0], 2 + 6 * 5000));
}

#[test]
fn a_memory_of_four_gibibytes_can_be_used_at_both_ends() {
    let mut machine = lab::machine();
    let space = machine.data_space(0).unwrap();
    machine.spaces[space].max_address = u32::MAX.into();
    let text = "
        -4 -> LSU.st32.1, 77 -> LSU.st32.2
        0 -> LSU.st32.1, 88 -> LSU.st32.2
        -4 -> LSU.ld32.1
        . . .
        . . .
        LSU.out1 -> RF.0";
    assert_eq!(run_on(&machine, &Opset::shipped(), text).registers(), [77]);
}
