//! Declared state and constant tables. Random programs also run these operations.

use std::sync::atomic::AtomicBool;

use tram_adf::Machine;
use tram_osal::Module;
use tram_sim::{Debugger, Engine, Motion, Pause, Simulator};

use crate::cases::OPSET;
use crate::lab::{self, add_operation};

/// The lab's machine with two units, `A` and `B`, that have the same operations.
fn machine() -> Machine {
    let mut machine = lab::machine();
    for unit in ["A", "B"].map(|name| machine.add_unit(name)) {
        ["tally", "scramble"].into_iter().for_each(|name| add_operation(&mut machine, &OPSET, unit, name, 2));
    }
    machine.connect_fully();
    machine
}

fn counts(simulator: &Simulator, unit: &str) -> Vec<u64> {
    let is_meant = |&(id, _): &_| simulator.machine().find_unit(unit) == Some(id);
    let (unit, storage) = simulator.storage().find(is_meant).unwrap();
    simulator.entries(unit, storage).map(|entry| entry.low()).collect()
}

/// Counts 600 down to 1 on `A`, and 2 once on `B`; then divides by zero in the block that counts.
const COUNTING: &str = "2 -> B.tally.1
                        25 -> ALU1.shl.1, 0 -> ALU1.shl.2
                        ALU1.shl.3 -> MUL.mul.1, 24 -> MUL.mul.2
                        ...
                        ...
                        MUL.mul.3 -> RF.0
                        again: RF.0 -> A.tally.1, RF.0 -> ALU1.sub.1, 1 -> ALU1.sub.2
                        ALU1.sub.3 -> RF.0, ALU1.sub.3 -> DIV.div.2, 1 -> DIV.div.1
                        again -> GCU.jump.1
                        ...
                        ...";

#[test]
fn each_unit_has_its_own_state_and_a_fault_counts_nothing_twice() {
    let (machine, opset) = (machine(), &*OPSET);
    for engine in lab::ENGINES {
        let mut simulator = Simulator::new(&machine, opset, &lab::program(&machine, COUNTING), engine).unwrap();
        assert!(simulator.run(u64::MAX, &mut std::io::sink()).is_err());
        assert_eq!((counts(&simulator, "A"), counts(&simulator, "B")), (vec![75; 8], vec![0, 0, 1, 0, 0, 0, 0, 0]));
    }
}

#[test]
fn state_of_one_name_must_have_one_shape() {
    let text = "<osal version='0.1'><operation><name>OTHER</name><inputs>1</inputs><outputs>0</outputs>
                <trigger-semantics>State u8 counts; counts = IO(1);</trigger-semantics></operation></osal>";
    let (opset, mut machine) = (OPSET.clone().with_module(Module::parse("other.opp", text).unwrap().0), machine());
    let unit = machine.find_unit("A").unwrap();
    add_operation(&mut machine, &opset, unit, "other", 1);
    let load = |text| Simulator::new(&machine, &opset, &lab::program(&machine, text), Engine::Jit).map(drop);
    assert!(load("1 -> B.tally.1\n1 -> A.scramble.1").is_ok());
    let error = load("1 -> A.tally.1").unwrap_err().to_string();
    assert!(error.contains("`u8 counts` and as `u12 counts[8]`"), "{error}");
}

#[test]
fn a_table_is_read_by_the_low_bits_of_its_index() {
    let text = "0 -> A.scramble.1\n2 -> A.scramble.1\nA.scramble.2 -> RF.0, 7 -> A.scramble.1\nA.scramble.2 -> RF.1\nA.scramble.2 -> RF.2";
    assert_eq!(lab::run_on(&machine(), &OPSET, text).registers(), [9, 400, 77]);
}

#[test]
fn the_debugger_watches_state_and_takes_it_back() {
    let machine = machine();
    let simulator = Simulator::new(&machine, &OPSET, &lab::program(&machine, COUNTING), Engine::Jit).unwrap();
    let (mut debugger, cancel) = (Debugger::new(simulator), AtomicBool::new(false));
    assert!(debugger.simulator().find_watch("A.counts[8]").is_err());
    debugger.add(debugger.simulator().find_watch("A.counts[6]").unwrap()).unwrap();
    let mut go = |motion| {
        assert!(matches!(debugger.go(motion, &mut std::io::sink(), &cancel), Pause::Breakpoint(1)));
        counts(debugger.simulator(), "A")
    };
    assert_eq!(go(Motion::CONTINUE), [1, 0, 0, 0, 0, 0, 1, 1]);
    assert_eq!(go(Motion::CONTINUE), [2, 1, 1, 1, 1, 1, 2, 2]);
    assert_eq!(go(Motion::REVERSE), [1, 0, 0, 0, 0, 0, 1, 1]);
}
