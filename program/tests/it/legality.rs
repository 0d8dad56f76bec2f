//! The checker: what it refuses, what it warns of, and what it lets pass.

use tram_adf::{Direction, Extension, Field, Machine, TemplateSlot, Usage};
use tram_osal::Opset;
use tram_program::{Program, check};

/// `quad`, whose `RF` has two read ports and a write port, with obstacles:
/// - `B3` has no guards, an unsigned immediate of 4 bits, and no way into `RF`;
/// - `IU` is loaded with 16 signed bits from `B4`;
/// - `MUL` holds a resource for two cycles.
fn machine() -> Machine {
    let mut machine = crate::quad();
    let [third, fourth] = ["B3", "B4"].map(|name| machine.find_bus(name).unwrap());
    let unit = machine.add_immediate_unit("IU", 1, 32);
    machine.files[unit].immediate = Some(Extension::Sign);
    machine.add_template("long", vec![TemplateSlot { field: Field::Bus(fourth), width: 16, destination: Some(unit) }]);
    machine.connect_fully();
    let register = tram_program::parse_endpoint("RF.0", &machine).unwrap();
    let socket = machine.sockets_of(register, Direction::Input).next().unwrap();
    machine.disconnect(socket, third);
    let bus = &mut machine.buses[third];
    (bus.guards, bus.immediate_width, bus.immediate_extension) = (Vec::new(), 4, Extension::Zero);
    let multiplier = machine.find_unit("MUL").unwrap();
    machine.units[multiplier].operations[0].resources.push(Usage { of: "array".into(), start: 0, cycles: 2 });
    machine
}

/// The code of each problem, and whether it is fatal.
fn problems(code: &str) -> Vec<(&'static str, bool)> {
    let machine = machine();
    let program = Program::parse("test.tceasm", &format!("CODE ; {code}"), &machine).unwrap();
    check(&program, &machine, &Opset::shipped()).into_iter().map(|problem| (problem.code, problem.fatal)).collect()
}

#[test]
fn what_no_hardware_could_do_is_fatal() {
    for (code, expected) in [
        ("", "program-empty"),
        ("..., ..., 1 -> RF.0 ;", "move-unconnected"),
        ("..., ..., ?BOOL.0 1 -> ALU1.in1 ;", "move-guard"),
        ("1 -> ALU1.t ;", "move-trigger"),
        ("1 -> RF.0, 2 -> RF.1 ;", "register-ports"),
        ("?BOOL.0 1 -> RF.0, !BOOL.1 2 -> RF.1 ;", "register-ports"),
        ("RF.0 -> ALU1.in1, RF.1 -> ALU2.in1, RF.2 -> MUL.in1 ;", "register-ports"),
        ("... [IU.0=40000] ;", "template-missing"),
        ("..., ..., ..., 1 -> RF.0 [IU.0=1] ;", "template-missing"),
    ] {
        assert_eq!(problems(code), [(expected, true)], "{code}");
    }
}

#[test]
fn what_is_cut_or_overwritten_or_sure_to_fail_gets_a_warning() {
    for (code, expected) in [
        ("..., ..., 16 -> ALU1.in1 ;", "immediate-truncated"),
        ("..., ..., -1 -> ALU1.in1 ;", "immediate-truncated"),
        ("1 -> ALU1.in1, 2 -> ALU1.in1 ;", "move-overwritten"),
        ("1 -> ALU1.add.1, ?BOOL.0 2 -> ALU1.sub.1 ;", "move-overwritten"),
        ("0 -> GCU.call.1, 7 -> GCU.ra ;", "move-overwritten"),
        ("1 -> MUL.mul.1 ; 1 -> MUL.mul.1 ;", "unit-conflict"),
        ("1 -> MUL.mul.1, 0 -> GCU.jump.1 ; . . . ; 1 -> MUL.mul.1 ;", "unit-conflict"),
        ("0 -> GCU.jump.1 ; . . . ; 0 -> GCU.call.1 ;", "jump-in-delay-slot"),
    ] {
        assert_eq!(problems(code), [(expected, false)], "{code}");
    }
}

#[test]
fn a_long_pipeline_gives_one_conflict_for_each_trigger() {
    let mut machine = machine();
    let multiplier = machine.find_unit("MUL").unwrap();
    machine.units[multiplier].operations[0].resources.push(Usage { of: "slow".into(), start: 0, cycles: 1000 });
    let program = Program::parse("test.tceasm", &format!("CODE ; {}", "1 -> MUL.mul.1 ;".repeat(100)), &machine);
    assert_eq!(check(&program.unwrap(), &machine, &Opset::shipped()).len(), 99);
}

#[test]
fn ports_are_shared_by_one_register_and_by_opposite_guards() {
    for code in [
        "RF.0 -> ALU1.in1, RF.1 -> ALU2.in1, RF.0 -> MUL.in1 ;",
        "?BOOL.0 RF.0 -> RF.4, !BOOL.0 RF.1 -> RF.5, RF.2 -> MUL.in1 ;",
        "1 -> RF.0, ..., 15 -> ALU1.in1 [IU.0=-32768] ;",
        "1 -> MUL.mul.1 ; ?BOOL.0 1 -> MUL.mul.1 ; 1 -> MUL.mul.1 ;",
        "?BOOL.0 0 -> GCU.jump.1 ; !BOOL.0 0 -> GCU.jump.1 ;",
    ] {
        assert_eq!(problems(code), [], "{code}");
    }
}

#[test]
fn loading_warns_once_of_undefined_operations_and_bounds_other_warnings() {
    let mut machine = machine();
    machine.units.iter_mut().take(2).for_each(|unit| unit.operations[0].name = "mystery".into());
    let text = format!("CODE ; {}", "1 -> MUL.in1, 2 -> MUL.in1 ;".repeat(60));
    let (_, warnings) = Program::load_bytes("many", text.as_bytes(), &machine, &Opset::shipped()).unwrap();
    let last: Vec<_> = warnings[50..].iter().map(|warning| warning.message.as_str()).collect();
    let undefined = "no operation set defines mystery, which the program does not use";
    assert_eq!(last, ["many: 10 more warnings are not shown", undefined]);
}
