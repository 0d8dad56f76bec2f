//! The self-checking testbench of one unit: a file of vectors, one line per cycle, and the VHDL that plays it.

use tram_adf::{Direction, UnitId};
use tram_program::encoding::Terminal;

use super::writer::{Writer, fill, fragment};
use super::{File, Generator, Pin, Role, Type, file_of};
use crate::vectors::{Signal, unit_vectors};

impl Generator<'_> {
    /// The testbench and its vectors.
    pub fn unit_testbench(&self, unit: UnitId) -> [File; 2] {
        let entity = self.unit_entity(unit);
        let name = self.names.of(None, &[&entity, "tb"]);
        let vectors_file = format!("{}.vec", name.to_ascii_lowercase());
        let pins: Vec<_> =
            self.unit_pins(unit).into_iter().map(|pin| Pin { actual: pin.formal.clone(), ..pin }).collect();
        // The vectors have no column for the clock and the reset.
        let (outputs, inputs): (Vec<&Pin>, Vec<&Pin>) = pins[2..].iter().partition(|pin| pin.output);

        let cycles = unit_vectors(&self.machine.units[unit], &self.processor.units[unit], self.processor.opset);
        let columns: Vec<_> = inputs.iter().chain(&outputs).collect();
        let mut vectors = String::new();
        for cycle in &cycles {
            let mut row: Vec<_> =
                columns.iter().map(|pin| if pin.output { "-" } else { "0" }.repeat(pin.ty.width() as usize)).collect();
            for (signal, bits) in &cycle.values {
                let formal = self.formal(unit, *signal);
                columns
                    .iter()
                    .zip(&mut row)
                    .filter(|(pin, _)| pin.formal == formal)
                    .for_each(|(_, field)| field.clone_from(bits));
            }
            vectors += &format!("{} {}\n", row.join(" "), cycle.note);
        }

        let drive = |out: &mut Writer| inputs.iter().for_each(|pin| out.line(format!("drive(row, {});", pin.formal)));
        let check = |out: &mut Writer| {
            for Pin { formal, ty, .. } in &outputs {
                let value = if *ty == Type::Bit { format!("to_vector({formal})") } else { formal.clone() };
                out.line(format!("check(\"{formal}\", {value});"));
            }
        };
        let holes = [
            ("name", name.clone()),
            ("unit", entity.clone()),
            ("vectors", vectors_file.clone()),
            (
                "signals",
                fragment(|out| out.declare("signal", pins[2..].iter().map(|pin| (pin.formal.clone(), pin.ty)))),
            ),
            ("instance", fragment(|out| out.instance("u_core", &entity, &[], &pins))),
            ("drive", fragment(drive)),
            ("check", fragment(check)),
        ];
        [file_of(&name, fill(include_str!("../../vhdl/unit_tb.vhd"), &holes)), (vectors_file, vectors)]
    }

    fn formal(&self, unit: UnitId, signal: Signal) -> String {
        let of = |port, role| self.port_pin(Terminal::Unit(unit, port), role).formal;
        match signal {
            Signal::Stall => "stall".into(),
            Signal::Opcode => "opcode".into(),
            Signal::Load(port) => of(port, Role::Load),
            Signal::Moved(port) => of(port, Role::Data(Direction::Input)),
            Signal::Shown(port) => of(port, Role::Data(Direction::Output)),
            Signal::Wire(wire) => self.wire_pin(unit, wire, 1).formal,
        }
    }
}
