//! Behaviour plugins in every engine, and under the debugger.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;

use tram_adf::Machine;
use tram_osal::Opset;
use tram_sim::{Debugger, Engine, Motion, Simulator};

use crate::lab::{self, Run, value};

/// The lab's machine with the plugin's operations on two more units, `P1` and `P2`, at a latency of 2.
fn build(name: &str, prelude: &str) -> (Machine, Opset) {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("probe.opp"), include_str!("../data/probe.opp")).unwrap();
    std::fs::write(folder.join("probe.c"), format!("{prelude}\n{}", include_str!("../data/probe.c"))).unwrap();
    tram_osal::plugin::BEHAVIOUR.build(&folder.join("probe.c")).unwrap();
    let (mut machine, opset) = (lab::machine(), Opset::load(&[folder.join("probe.opp")]).unwrap().0);
    for unit in [machine.add_unit("P1"), machine.add_unit("P2")] {
        machine.units[unit].space = machine.data_space(0);
        ["total", "swap", "ticks"].into_iter().for_each(|name| lab::add_operation(&mut machine, &opset, unit, name, 2));
    }
    machine.connect_fully();
    (machine, opset)
}

static PLAIN: LazyLock<(Machine, Opset)> = LazyLock::new(|| build("plain plugin", ""));

fn run(text: &str) -> Run {
    lab::run_on(&PLAIN.0, &PLAIN.1, text)
}

const TOTALS: &str = "
    3000 -> GCU.hwloop.1, 3 -> GCU.hwloop.2
    . . .
    . . .
    1 -> P1.total.1, 3 -> P2.total.1
    P1.out1 -> RF.0
    P1.out1 -> RF.1, P2.out1 -> RF.2";

#[test]
fn each_unit_has_its_own_state_and_the_machine_delays_the_results() {
    let run = run(TOTALS);
    assert_eq!((run.registers(), run.output.as_slice()), ([2999, 3000, 9000], b"......".as_slice()));
}

#[test]
fn a_plugin_loads_what_memory_held_before_the_cycle() {
    let run = run("
        word -> P1.swap.1, 6 -> P1.swap.2, word -> P2.swap.1, 7 -> P2.swap.2
        word -> P1.swap.1
        P1.out1 -> RF.0, P2.out1 -> RF.1
        P1.out1 -> RF.2
        DATA data 8
        word: DA 4 4:5");
    assert_eq!(run.registers(), [5, 5, 7]);
}

#[test]
fn a_plugin_can_stop_the_run() {
    let fault = run("again: again -> GCU.jump.1\n1001 -> P1.total.1\n. . .").fault.unwrap();
    assert_eq!((fault.cycle, fault.address), (999 * 3 + 1, 1));
    assert!(fault.cause.to_string().contains("the total is too large"), "{}", fault.cause);
    assert!(run("2 -> P1.swap.1").fault.unwrap().cause.to_string().contains("misaligned"));
}

/// The plugin is called before the failing load in the same block of compiled code, and again after it.
#[test]
fn a_fault_in_hot_code_neither_repeats_nor_foresees_a_call() {
    let run = run("
        again: 1 -> P1.total.1
        . . .
        P1.out1 -> ALU1.shl.1, 10 -> ALU1.shl.2, P1.out1 -> RF.0, 120 -> IO.stdout.1
        ALU1.out1 -> LSU.ld32.1, again -> GCU.jump.1
        121 -> IO.stdout.1
        . . .");
    assert_eq!((run.registers(), run.fault.unwrap().cycle), ([1024], 1023 * 6 + 3));
    assert_eq!(run.output, format!("{}.{}x", "xy".repeat(999), "xy".repeat(24)).as_bytes());
}

#[test]
fn a_plugin_stores_from_hot_code() {
    let run = run("
        2000 -> GCU.hwloop.1, 4 -> GCU.hwloop.2
        . . .
        . . .
        1 -> P2.total.1, 8 -> LSU.ld32.1
        . . .
        8 -> P1.swap.1, P2.out1 -> P1.swap.2
        LSU.out1 -> RF.0, P1.out1 -> RF.1");
    assert_eq!(run.registers(), [1999, 1998]);
}

#[test]
fn a_clock_hook_runs_in_every_cycle() {
    let (machine, opset) = build("clocked plugin", "#define CLOCKED");
    let text = "
        1000 -> GCU.hwloop.1, 1 -> GCU.hwloop.2
        . . .
        . . .
        64 -> LSU.ld32.1
        0 -> P1.ticks.1
        . . .
        P1.out1 -> RF.0, LSU.out1 -> RF.1";
    assert_eq!(lab::run_on(&machine, &opset, text).registers(), [1003 << 16 | 1003, 1000]);

    let endless = "again: again -> GCU.jump.1\n0 -> P1.ticks.1\n. . .";
    let fault = lab::run_on(&machine, &opset, endless).fault.unwrap();
    assert_eq!((fault.cycle, fault.address), (4999, 1));
}

#[test]
fn going_back_restores_a_plugin() {
    let (machine, opset) = &*PLAIN;
    let simulator = Simulator::new(machine, opset, &lab::program(machine, TOTALS), Engine::Jit).unwrap();
    let (mut debugger, mut output, cancel) = (Debugger::new(simulator), Vec::new(), AtomicBool::new(false));
    debugger.go(Motion::Forward(3 + 3 * 2500), &mut output, &cancel);
    debugger.go(Motion::Backward(3 * 2000), &mut std::io::sink(), &cancel);
    assert_eq!(value(debugger.simulator(), "RF.1"), 500);
    debugger.go(Motion::CONTINUE, &mut output, &cancel);
    assert_eq!((value(debugger.simulator(), "RF.1"), output.as_slice()), (3000, b"......".as_slice()));
}

/// A big-endian lab with behaviours in `OSAL.hh`'s macros, on the unit `P` and on the control unit.
static MACROS: LazyLock<(Machine, Opset)> = LazyLock::new(|| {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("simulated macros");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("macros.opp"), include_str!("../../../osal/tests/osal/macros.opp")).unwrap();
    std::fs::write(folder.join("macros.cc"), include_str!("../../../osal/tests/osal/macros.cc")).unwrap();
    tram_osal::plugin::BEHAVIOUR.build(&folder.join("macros.cc")).unwrap();
    let (mut machine, opset) = (lab::machine(), Opset::load(&[folder.join("macros.opp")]).unwrap().0);
    let (unit, control) = (machine.add_unit("P"), machine.control_unit().unwrap());
    (machine.units[unit].space, machine.little_endian) = (machine.data_space(0), false);
    for name in ["put", "take", "peek", "device"] {
        lab::add_operation(&mut machine, &opset, unit, name, 1);
    }
    ["skip", "back"].into_iter().for_each(|name| lab::add_operation(&mut machine, &opset, control, name, 1));
    machine.connect_fully();
    (machine, opset)
});

#[test]
fn a_behaviour_in_macros_calls_returns_and_reads_in_the_machines_order() {
    let text = "
        6 -> GCU.skip.1
        8 -> P.peek.1
        P.out1 -> RF.0
        end -> GCU.jump.1
        . . .
        . . .
        0 -> GCU.back.1
        7 -> RF.1
        . . .
        end: . . .
        DATA data 8
        DA 4 1:1 1:2 1:3 1:4";
    let run = lab::run_on(&MACROS.0, &MACROS.1, text);
    assert_eq!((run.registers(), run.simulator.statistics().cycles), ([0x0102_0304, 7], 10));
}

#[test]
fn going_back_replays_a_behaviour_in_macros() {
    let text = "
        900 -> GCU.hwloop.1, 3 -> GCU.hwloop.2
        . . .
        . . .
        1 -> P.put.1
        0 -> P.take.1
        P.out1 -> RF.0";
    let (machine, opset) = &*MACROS;
    let simulator = Simulator::new(machine, opset, &lab::program(machine, text), Engine::Jit).unwrap();
    let (mut debugger, mut output, cancel) = (Debugger::new(simulator), Vec::new(), AtomicBool::new(false));
    debugger.go(Motion::Forward(3 + 3 * 800), &mut output, &cancel);
    debugger.go(Motion::Backward(3 * 500), &mut std::io::sink(), &cancel);
    assert_eq!(value(debugger.simulator(), "RF.0"), 30_001);
    debugger.go(Motion::CONTINUE, &mut output, &cancel);
    assert_eq!(value(debugger.simulator(), "RF.0"), 90_001);
    let lines = String::from_iter((0..900).map(|turn| format!("{0} at {0}\n", 4 + 3 * turn)));
    assert_eq!(String::from_utf8(output).unwrap(), format!("open P\n{lines}"));
}
