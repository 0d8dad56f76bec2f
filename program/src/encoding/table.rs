//! The encoding as a table for people.

use std::fmt::Write;

use tram_adf::{Direction, Extension, Machine};

use super::{Code, Compression, Encoding, Terminal, register_bits};

const LEGEND: &str = "\
Patterns are written with the highest bit first. `x` marks the bits of an immediate, a register index or an opcode,
and `-` a bit that is ignored. A word of zeros does nothing.";

impl Encoding {
    /// Markdown.
    pub fn table(&self, machine: &Machine) -> String {
        let mut text = format!("# Instruction encoding\n\nAn instruction has {} bits.\n\n{LEGEND}\n", self.width);
        for (bus, slot) in machine.buses.iter().zip(&self.slots) {
            let _ =
                write!(text, "\n## Bus {}: bits {}\n", escaped(&bus.name), range(slot.destination.offset, slot.width));
            field(&mut text, "Guard", &slot.guard, |guard| match guard {
                None => "always".into(),
                Some(it) => format!("{}{}", if it.inverted { '!' } else { '?' }, machine.endpoint_name(it.source)),
            });
            field(&mut text, "Source", &slot.source, |source| match (source, bus.immediate_extension) {
                (Some(terminal), _) => describe(machine, terminal, Direction::Output),
                (None, Extension::Sign) => "immediate x, sign-extended".into(),
                (None, Extension::Zero) => "immediate x, zero-extended".into(),
            });
            field(&mut text, "Destination", &slot.destination, |destination| {
                destination.map_or("no move".into(), |terminal| describe(machine, terminal, Direction::Input))
            });
        }
        if self.template.width > 0 {
            text.push_str("\n## Long immediates\n");
            field(&mut text, "Template", &self.template, |template| {
                let Some(template) = template else { return "none".into() };
                let mut meaning = machine.templates[template].name.clone();
                for long in self.long_immediates(machine, template) {
                    let parts: Vec<_> = long.parts.iter().map(|&(offset, width)| range(offset, width)).collect();
                    let _ = write!(meaning, "; {} takes bits {}", machine.files[long.unit].name, parts.join(", then "));
                    if let bits @ 1.. = register_bits(machine, long.unit) {
                        let _ = write!(meaning, " into the register in bits {}", range(long.index_offset, bits));
                    }
                }
                meaning
            });
        }
        text.push_str("\n## Opcodes\n\n| Unit | Opcodes |\n|---|---|\n");
        for unit in &machine.units {
            let opcodes = unit.operations.iter_enumerated().map(|(id, it)| format!("{} {}", id.index(), it.name));
            let opcodes = opcodes.collect::<Vec<_>>().join(", ");
            let _ = writeln!(text, "| {} | {} |", escaped(&unit.name), escaped(&opcodes));
        }
        text
    }
}

impl Compression {
    /// Markdown, to follow [the encoding's](Encoding::table). It is empty without dictionaries.
    pub fn table(&self, machine: &Machine) -> String {
        if self.dictionaries().next().is_none() {
            return String::new();
        }
        let mut text = format!("\n## Compression\n\nA word of the instruction memory has {} bits.\n\n", self.width);
        text.push_str("| Its bits | Give these of the instruction |\n|---|---|\n");
        for piece in &self.pieces {
            let how = piece
                .dictionary
                .map(|bus| format!(", through the dictionary of {}", escaped(&machine.buses[bus].name)));
            let [stored, whole] = [range(piece.stored_offset, piece.stored_width), range(piece.offset, piece.width)];
            let _ = writeln!(text, "| {stored} | {whole}{} |", how.unwrap_or_default());
        }
        text
    }
}

/// Of the characters of a valid name only `_` is markup, and only where it does not follow a letter or a digit.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character == '_' && !escaped.ends_with(char::is_alphanumeric) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn range(offset: u32, width: u32) -> String {
    if width == 0 { "none".into() } else { format!("{} to {offset}", offset + width - 1) }
}

fn describe(machine: &Machine, terminal: Terminal, direction: Direction) -> String {
    let name = terminal.names(machine).join(".");
    match terminal {
        _ if terminal.payload_bits(machine, direction) == 0 => name,
        Terminal::Unit(..) => format!("{name}, opcode x"),
        Terminal::File(..) => format!("{name}, register x"),
    }
}

fn field<T: Copy>(text: &mut String, title: &str, code: &Code<T>, meaning: impl Fn(T) -> String) {
    if code.width == 0 {
        return;
    }
    let _ = write!(text, "\n| {title}, bits {} | Meaning |\n|---|---|\n", range(code.offset, code.width));
    for alternative in &code.alternatives {
        let symbol = |position| match alternative.pattern.iter().find(|bit| bit.0 == position) {
            Some((_, true)) => '1',
            Some((_, false)) => '0',
            None if position < alternative.payload_bits => 'x',
            None => '-',
        };
        let pattern: String = (0..code.width).rev().map(symbol).collect();
        let _ = writeln!(text, "| `{pattern}` | {} |", escaped(&meaning(alternative.meaning)));
    }
}
