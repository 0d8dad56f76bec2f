//! The notes that hold a compiled program's [`Record`].

use std::fmt::{self, Write};

use tram_adf::{BusId, Machine};

use super::read::Reader;
use super::scanner::{Result, Scanner};
use super::write::quoted;
use crate::record::{Kind, Property};
use crate::{OutsideAccess, Program, Record};

/// The first word of the note that names the bus of each slot. It marks a program as compiled.
pub(super) const SLOTS: &str = "slots";

pub(super) fn write_slots(out: &mut String, machine: &Machine) -> fmt::Result {
    write_names(out, SLOTS, machine.buses.iter().map(|bus| &bus.name))
}

/// These notes end the file, out of the way of whoever reads it.
pub(super) fn write_record(out: &mut String, record: &Record) -> fmt::Result {
    out.push('\n');
    write_names(out, "kept", &record.kept)?;
    write_names(out, "constant", &record.constant)?;
    for OutsideAccess { space, addresses, place } in &record.outside {
        writeln!(
            out,
            "#: outside {} {:#x} {:#x} {}",
            quoted(space),
            addresses.start(),
            addresses.end(),
            quoted(place)
        )?;
    }
    for ((kind, name), values) in &record.facts {
        write!(out, "#: relies {}", kind.key())?;
        if *kind != Kind::Machine {
            write!(out, " {name}")?;
        }
        values.iter().try_for_each(|(property, value)| write!(out, " {}={value}", property.key))?;
        out.push('\n');
    }
    Ok(())
}

fn write_names<'a>(out: &mut String, word: &str, names: impl IntoIterator<Item = &'a String>) -> fmt::Result {
    let names: Vec<String> = names.into_iter().map(|name| quoted(name)).collect();
    if names.is_empty() { Ok(()) } else { writeln!(out, "#: {word} {}", names.join(" ")) }
}

/// The quoted names that make up the rest of a note.
pub(super) fn read_names(note: &mut Scanner) -> Result<Vec<String>> {
    let mut names = Vec::new();
    while !note.at_end() {
        names.push(note.quoted()?);
    }
    Ok(names)
}

impl Reader<'_> {
    /// Whether the text so far has the mark of a compiled program. This is known before any note is applied.
    pub fn is_compiled(&self) -> bool {
        self.scanner.notes.iter().any(|range| {
            let mut note = Scanner::new(self.text, range.clone());
            note.keyword(SLOTS) && note.sees("\"")
        })
    }

    pub fn record(&mut self) -> &mut Record {
        self.program.record.get_or_insert_default()
    }

    /// `KIND NAME PROPERTY=VALUE…`. With any other first word, the note is the user's own comment.
    pub fn facts(&mut self, note: &mut Scanner) -> Result<()> {
        let is_word = |c: char| !c.is_whitespace() && c != '=';
        let word = note.take_while(is_word);
        let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.key() == word) else { return Ok(()) };
        let name = if kind == Kind::Machine { "" } else { note.take_while(is_word) };
        let values = self.record().facts.entry((kind, name.to_owned())).or_default();
        while !note.at_end() {
            let (start, key) = (note.position, note.take_while(is_word));
            let property = Property::ALL.iter().find(|property| property.key == key).ok_or_else(|| {
                note.error("asm-note", start, format!("a program cannot rely on `{key}`"))
                    .with_remedy("remove it, or compile the program again")
                    .with_suggestion(key, Property::ALL.iter().map(|property| property.key))
            })?;
            note.expect("=")?;
            values.insert(*property, note.take_while(is_word).to_owned());
        }
        Ok(())
    }
}

/// Moves stand in the order of the buses, so a bus that is added in front would take over those of another. This gives
/// each back to the bus that `slots` names. If one of those is gone, the order holds, and the record follows that.
pub(super) fn follow_buses(program: &mut Program, machine: &Machine, slots: &[String]) {
    let named: Vec<Option<BusId>> = slots.iter().map(|name| machine.find_bus(name)).collect();
    let mut moves = program.instructions.iter().flat_map(|instruction| &instruction.moves);
    if moves.all(|transport| named.get(transport.bus.index()).is_some_and(Option::is_some)) {
        for transport in program.instructions.iter_mut().flat_map(|instruction| &mut instruction.moves) {
            transport.bus = named[transport.bus.index()].unwrap_or(transport.bus);
        }
    } else if let Some(record) = &mut program.record {
        let recorded: Vec<_> = slots.iter().map(|name| record.facts.remove(&(Kind::Bus, name.clone()))).collect();
        for (values, bus) in recorded.into_iter().zip(&machine.buses) {
            record.facts.extend(values.map(|values| ((Kind::Bus, bus.name.clone()), values)));
        }
    }
}
