//! The end of a block on machines that make it hard to place.

use tram_adf::{Endpoint, Usage};
use tram_osal::Opset;
use tram_schedule::Region;
use tram_target::Target;

use crate::schedule;

/// The unit is still busy with the condition when a jump right after it would be over.
#[test]
fn a_jump_waits_for_the_slow_unit_that_guards_it() {
    let (mut machine, opset) = (tram_adf::shipped("minimal").unwrap(), Opset::shipped());
    let alu = machine.find_unit("ALU").unwrap();
    let result = Endpoint::Port(alu, machine.units[alu].find_port("out1").unwrap());
    for bus in machine.buses.indices() {
        machine.buses[bus].guards.clear();
        machine.add_guards(bus, result);
    }
    machine.units.iter_mut().filter_map(|unit| unit.control.as_mut()).for_each(|control| control.delay_slots = 0);
    for operation in &mut machine.units[alu].operations {
        operation.resources.push(Usage { of: "stage".into(), start: 0, cycles: 6 });
    }
    let target = Target::new(&machine, &opset).unwrap();
    let text = "value v3 immediate @1 within 0 1023
        entry $0=v0
        n0: v1 = EQ(v0, 0)
        n1: v2 = ADD(v1, 5)
        n2: JUMP(v3) if v1
        exit by n2 with $0=v2
        exit with $0=v2";
    let code = schedule(&target, &Region::parse(text, &target).unwrap(), 0.0).unwrap();
    assert!(code.ends[0] >= 3 * 6, "{}", code.text(&target));
}
