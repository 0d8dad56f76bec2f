//! What the checker says, and the flaws that the simulator forgives but hardware need not.

use tram_adf::Machine;
use tram_osal::Opset;
use tram_schedule::{Checker, Code, Region};
use tram_target::Target;

use crate::schedule;

const CHAIN: &str = "
    share-operands
    entry $0=v0 $1=v1 $2=v2
    v3 = SUB(v0, v2)
    v4 = SUB(v1, v2)
    exit with $0=v3 $1=v4";

const SIDE_EXIT: &str = "
    value v2 immediate @1 within 0 1023
    entry $0=v0 $1=v1
    n0: JUMP(v2) if v1
    exit by n0
    n1: v3 = LD32(v0) past 1
    exit with $0=v3";

/// Schedules one region for `quad`, and checks the code against another region and a changed machine.
fn flaw(scheduled: &str, checked: &str, change: impl Fn(&mut Machine), damage: impl Fn(&mut Code)) -> String {
    let (mut machine, opset) = (tram_adf::shipped("quad").unwrap(), Opset::shipped());
    let target = Target::new(&machine, &opset).unwrap();
    let mut code = schedule(&target, &Region::parse(scheduled, &target).unwrap(), 0.0).unwrap();
    damage(&mut code);

    change(&mut machine);
    let target = Target::new(&machine, &opset).unwrap();
    let region = Region::parse(checked, &target).unwrap();
    Checker::new(&target).check(&region, &code, &[]).expect_err(&code.text(&target)).to_string()
}

#[track_caller]
fn assert_says(flaw: &str, expected: &str) {
    assert!(flaw.contains(expected), "{flaw}");
}

#[test]
fn a_flaw_names_the_cycle_the_move_and_the_nearest_node() {
    let flaw = flaw(CHAIN, &CHAIN.replace("SUB(v0, v2)", "SUB(v0, 1)"), |_| {}, |_| {});
    assert!(flaw.starts_with("cycle ") && flaw.contains(".sub`: this is SUB(v0, v2), but `n"), "{flaw}");
    assert_says(&flaw, "has other inputs");
}

#[test]
fn a_flaw_at_an_exit_names_the_register() {
    let flaw = flaw(CHAIN, &CHAIN.replace("$1=v4", "$1=v3"), |_| {}, |_| {});
    assert_says(&flaw, "at exit 0, RF.1 must hold v3, but holds v4");
}

#[test]
fn a_load_that_may_fault_stays_behind_its_exit() {
    let flaw = flaw(&SIDE_EXIT.replace(" past 1", ""), SIDE_EXIT, |_| {}, |_| {});
    assert_says(&flaw, "`n1: v3 = LD32(v0)` may not run where exit 0 is taken");
}

#[test]
fn nothing_is_in_flight_at_an_exit() {
    let unused_load = "entry $0=v0\n n0: v1 = LD32(v0)\n exit effects(n0)";
    let leave_early = |code: &mut Code| {
        code.bundles.pop();
        code.ends[0] -= 1;
    };
    assert_says(&flaw(unused_load, unused_load, |_| {}, leave_early), "still under way when exit 0 is taken");
}

#[test]
fn a_port_without_a_register_forgets_its_operand() {
    let forget = |machine: &mut Machine| {
        let ports =
            machine.units.iter_mut().filter(|unit| unit.name.starts_with("ALU")).flat_map(|unit| &mut unit.ports);
        ports.for_each(|port| port.no_register = true);
    };
    let one_unit = CHAIN.replace("v2)", "v2) on(ALU1)").replace("SUB(v1, v2)", "SUB(v0, v2)");
    assert_says(&flaw(&one_unit, &one_unit, forget, |_| {}), "an unknown word");
}

#[test]
fn callers_are_told_of_every_register_that_is_written() {
    assert_says(&flaw(CHAIN, CHAIN, |_| {}, |code| code.written = 0), "not among those listed as written");
}

#[test]
fn a_call_keeps_its_return_address_through_the_delay_slots() {
    let call =
        "value v2 immediate @1 within 0 1023\n entry $0=v0\n v1 = MUL(v0, v0)\n n1: CALL(v2)\n exit by n1 with $0=v1";
    let (machine, opset) = (tram_adf::shipped("quad").unwrap(), Opset::shipped());
    let link = Target::new(&machine, &opset).unwrap().control.return_address.unwrap();
    let overwrite = |code: &mut Code| {
        let mut stray = code.bundles[0].moves[0];
        (stray.destination, stray.trigger) = (link, None);
        code.bundles.last_mut().unwrap().moves.push(stray);
    };
    assert_says(&flaw(call, call, |_| {}, overwrite), "an operation reads GCU.ra");
}
