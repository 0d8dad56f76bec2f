//! The self-checking testbench of one unit: a file of vectors, one line per cycle, and the text that plays it.

use tram_adf::{Direction, UnitId};
use tram_program::encoding::Terminal;

use super::template;
use super::vectors::{Signal, unit_vectors};
use crate::Language;
use crate::parts::{Generator, Role};
use crate::print::{File, fill};
use crate::rtl::{Module, Pin, Type};

/// The testbench and its vectors.
pub(crate) fn unit_testbench(generator: &Generator, unit: UnitId, module: &Module, language: Language) -> [File; 2] {
    let name = generator.names.of(None, &[&module.name, "tb"]);
    let vectors_file = format!("{}.vec", name.to_ascii_lowercase());
    // The vectors have no column for the clock and the reset.
    let (outputs, inputs): (Vec<&Pin>, Vec<&Pin>) = module.pins().skip(2).partition(|pin| pin.output);

    let Generator { machine, processor, .. } = generator;
    let columns: Vec<_> = inputs.iter().chain(&outputs).collect();
    let mut vectors = String::new();
    for cycle in unit_vectors(&machine.units[unit], &processor.units[unit], processor.opset) {
        let blank = |pin: &&&Pin| if pin.output { "-" } else { "0" }.repeat(pin.ty.width() as usize);
        let mut row: Vec<_> = columns.iter().map(blank).collect();
        for (signal, bits) in cycle.values {
            let formal = formal(generator, unit, signal);
            if let Some(column) = columns.iter().position(|pin| pin.formal == formal) {
                row[column] = bits;
            }
        }
        vectors += &format!("{} {}\n", row.join(" "), cycle.note);
    }

    let drive = inputs.iter().map(|Pin { formal, ty, .. }| {
        language.pick(format!("drive(row, {formal});\n"), format!("read; {formal} = field[{}:0];\n", ty.width() - 1))
    });
    let check = outputs.iter().map(|Pin { formal, ty, .. }| {
        let vector = if *ty == Type::Bit { format!("to_vector({formal})") } else { formal.clone() };
        format!("check(\"{formal}\", {});\n", language.pick(vector, format!("MOST_BITS'({formal})")))
    });
    let [signals, instance] = language.harness(module);
    let holes = [
        ("name", name.clone()),
        ("unit", module.name.clone()),
        ("vectors", vectors_file.clone()),
        ("most_bits", columns.iter().map(|pin| pin.ty.width()).fold(2, u32::max).to_string()),
        ("signals", signals),
        ("instance", instance),
        ("drive", drive.collect()),
        ("check", check.collect()),
    ];
    [language.testbench_file(&name, fill(template!(language, "unit_tb"), &holes)), (vectors_file, vectors)]
}

fn formal(generator: &Generator, unit: UnitId, signal: Signal) -> String {
    let of = |port, role| generator.port_pin(Terminal::Unit(unit, port), role).formal;
    match signal {
        Signal::Stall => "stall".into(),
        Signal::Opcode => "opcode".into(),
        Signal::Load(port) => of(port, Role::Load),
        Signal::Moved(port) => of(port, Role::Data(Direction::Input)),
        Signal::Shown(port) => of(port, Role::Data(Direction::Output)),
        Signal::Wire(wire) => generator.wire_pin(unit, wire, 1).formal,
    }
}
