//! Names of parts: which are legal, which are free, and renaming.

use std::collections::HashSet;

use super::EditError;
use crate::model::*;

/// Whether the ADF grammar allows the text as the name of a part, a port or a segment.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | ':'))
}

/// Whether the ADF grammar allows the text as the name of an operation.
pub(crate) fn is_operation_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

/// `wanted` if it is free, and otherwise its stem with the next free number. Case is ignored, so that the name stays
/// distinct in VHDL.
pub(super) fn fresh<'a>(wanted: &str, taken: impl Iterator<Item = &'a str>) -> String {
    let taken: HashSet<String> = taken.map(str::to_lowercase).collect();
    let stem = wanted.trim_end_matches(|c: char| c.is_ascii_digit());
    let mut number = wanted[stem.len()..].parse::<u32>().map_or(1, u64::from);
    let mut name = wanted.to_owned();
    while taken.contains(&name.to_lowercase()) {
        number += 1;
        name = format!("{stem}{number}");
    }
    name
}

impl Machine {
    /// Every part, in the order of [`Part`].
    pub fn parts(&self) -> impl Iterator<Item = Part> + use<> {
        (self.buses.indices().map(Part::Bus))
            .chain(self.sockets.indices().map(Part::Socket))
            .chain(self.bridges.indices().map(Part::Bridge))
            .chain(self.units.indices().map(Part::Unit))
            .chain(self.files.indices().map(Part::File))
            .chain(self.spaces.indices().map(Part::Space))
            .chain(self.templates.indices().map(Part::Template))
            .chain(self.immediate_slots.indices().map(Part::Slot))
            .chain(self.formats.indices().map(Part::Format))
    }

    /// The part's name.
    pub fn name(&self, part: Part) -> &str {
        match part {
            Part::Bus(id) => &self.buses[id].name,
            Part::Socket(id) => &self.sockets[id].name,
            Part::Bridge(id) => &self.bridges[id].name,
            Part::Unit(id) => &self.units[id].name,
            Part::File(id) => &self.files[id].name,
            Part::Space(id) => &self.spaces[id].name,
            Part::Template(id) => &self.templates[id].name,
            Part::Slot(id) => &self.immediate_slots[id].name,
            Part::Format(id) => &self.formats[id].name,
        }
    }

    /// What kind of part it is, in words: "bus", "immediate unit".
    pub fn kind_name(&self, part: Part) -> &'static str {
        match part {
            Part::Bus(_) => "bus",
            Part::Socket(_) => "socket",
            Part::Bridge(_) => "bridge",
            Part::Unit(id) if self.units[id].control.is_some() => "control unit",
            Part::Unit(_) => "function unit",
            Part::File(id) if self.files[id].is_immediate() => "immediate unit",
            Part::File(_) => "register file",
            Part::Space(_) => "address space",
            Part::Template(_) => "template",
            Part::Slot(_) => "immediate slot",
            Part::Format(_) => "format",
        }
    }

    /// Parts with the same answer need different names.
    pub(crate) fn name_space(&self, part: Part) -> &'static str {
        match part {
            Part::Slot(_) => "bus",
            Part::Unit(_) => "function unit",
            _ => self.kind_name(part),
        }
    }

    /// Gives the part a new name. References are by id, so nothing else changes.
    pub fn rename(&mut self, part: Part, name: &str) -> Result<(), EditError> {
        if !is_name(name) {
            return Err(EditError::BadName(name.to_owned()));
        }
        let rival = |other| other != part && self.name_space(other) == self.name_space(part);
        if self.parts().any(|other| rival(other) && self.name(other) == name) {
            return Err(EditError::NameTaken(name.to_owned()));
        }
        name.clone_into(self.name_mut(part));
        Ok(())
    }

    pub(super) fn name_mut(&mut self, part: Part) -> &mut String {
        match part {
            Part::Bus(id) => &mut self.buses[id].name,
            Part::Socket(id) => &mut self.sockets[id].name,
            Part::Bridge(id) => &mut self.bridges[id].name,
            Part::Unit(id) => &mut self.units[id].name,
            Part::File(id) => &mut self.files[id].name,
            Part::Space(id) => &mut self.spaces[id].name,
            Part::Template(id) => &mut self.templates[id].name,
            Part::Slot(id) => &mut self.immediate_slots[id].name,
            Part::Format(id) => &mut self.formats[id].name,
        }
    }

    /// A name like `wanted` that no part of any kind has.
    pub(super) fn fresh_name(&self, wanted: &str) -> String {
        fresh(wanted, self.parts().map(|part| self.name(part)))
    }
}
