//! Variants of the machine `vector`, and what the scheduler and the checker make of wide values on them.

use tram_adf::{Machine, Part, Signature};
use tram_osal::Opset;
use tram_schedule::{Checker, Code, Region, Source};
use tram_target::{Memory, Target};

use crate::{schedule, spill_slots};

/// With four vector registers, and every socket on every bus.
pub fn cramped() -> Machine {
    let mut machine = tram_adf::shipped("vector").unwrap();
    machine.files.iter_mut().filter(|file| file.width > 32).for_each(|file| file.size = 4);
    machine.connect_fully();
    machine
}

fn remove(machine: &mut Machine, names: &[&str]) {
    machine.units.iter_mut().for_each(|unit| unit.operations.retain(|it| !names.contains(&it.name.as_str())));
}

/// The same, with no way to memory but a word at a time.
pub fn without_wide_accesses() -> Machine {
    let mut machine = cramped();
    remove(&mut machine, &["ld8x16", "st8x16", "extract32x4", "insert32x4"]);
    for signature in [("extract32x4", &[128, 32][..], 32), ("insert32x4", &[128, 32, 32], 128)] {
        let unit = machine.add_unit("LANE1");
        machine.add_operation(unit, &Signature::new(signature.0, signature.1, &[signature.2], 2)).unwrap();
        machine.connect_part(Part::Unit(unit));
    }
    machine
}

/// Seven vectors that are all alive at once, since each is read again after the last is made.
fn pressing() -> String {
    let mut text = (1..=14).map(|value| format!("value v{value} type i32x4\n")).collect::<String>();
    text += "entry $0=v0\nv1 = BCAST32X4(v0)\n";
    text.extend((2..=8).map(|value| format!("v{value} = ADD8X16(v{0}, v{0})\n", value - 1)));
    text.extend((9..=14).map(|value| format!("v{value} = SUB8X16(v{}, v{})\n", value - 1, 16 - value)));
    text + "exit with $w0=v14 $w1=v1"
}

fn with_schedule(machine: &Machine, test: impl FnOnce(&Target, Code, &dyn Fn(&Code) -> Result<(), String>)) {
    let opset = Opset::shipped();
    let target = Target::new(machine, &opset).unwrap();
    let region = Region::parse(&pressing(), &target).unwrap();
    let (code, checker) = (schedule(&target, &region, 0.0).unwrap(), Checker::new(&target));
    let check = |code: &Code| checker.check(&region, code, &spill_slots(code)).map_err(|flaw| flaw.to_string());
    assert_eq!(check(&code), Ok(()));
    assert!(code.spill_slots[1] > 0 && code.spill_slots[0] == 0, "{}", code.text(&target));
    test(&target, code, &check);
}

#[test]
fn a_vector_does_not_fit_through_a_bus_for_words() {
    with_schedule(&cramped(), |target, mut code, check| {
        let moves = code.bundles.iter_mut().flat_map(|bundle| &mut bundle.moves);
        moves.filter(|it| target.register_set(it.destination) != 0).for_each(|it| it.bus = 0.into());
        let flaw = check(&code).unwrap_err();
        assert!(flaw.contains("32 bits of v"), "{flaw}");
    });
}

#[test]
fn a_vector_that_is_spilled_by_words_needs_each_in_its_place() {
    with_schedule(&without_wide_accesses(), |target, code, check| {
        assert!(matches!(target.wide_classes()[0].memory, Memory::ByWords { .. }));
        let mut damaged = 0;
        for (cycle, bundle) in code.bundles.iter().enumerate() {
            for (index, transport) in bundle.moves.iter().enumerate() {
                let Source::Immediate(tram_schedule::Immediate::Word(lane @ 0..4)) = transport.source else { continue };
                let mut code = code.clone();
                code.bundles[cycle].moves[index].source = Source::Immediate(tram_schedule::Immediate::Word(lane ^ 1));
                assert!(check(&code).is_err(), "{}", code.text(target));
                damaged += 1;
            }
        }
        assert!(damaged >= 8);
    });
}

#[test]
fn registers_that_cannot_be_spilled_are_not_used_and_the_remedy_is_named() {
    let (mut machine, opset) = (without_wide_accesses(), Opset::shipped());
    remove(&mut machine, &["insert32x4"]);
    let target = Target::new(&machine, &opset).unwrap();
    assert!(target.wide_classes().is_empty() && target.vector_operations().next().is_none());
    let said = format!("{:?}", target.rejected[0].reason.diagnostic);
    assert!(said.contains("add LD8X16 and ST8X16 to a load-store unit, or EXTRACT32X4 and INSERT32X4"), "{said}");
}

#[test]
fn too_few_vector_registers_leave_a_scalar_machine() {
    let (mut machine, opset) = (cramped(), Opset::shipped());
    machine.files.iter_mut().filter(|file| file.width > 32).for_each(|file| file.size = 2);
    let target = Target::new(&machine, &opset).unwrap();
    let said = format!("{:?}", target.rejected[0].reason.diagnostic);
    assert!(target.wide_classes().is_empty() && said.contains("four or more 128-bit registers"), "{said}");
}
