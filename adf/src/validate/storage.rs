//! Rules for register files, immediate units, templates and address spaces.

use std::collections::HashMap;

use super::{Checker, Place, first_repeat};
use crate::model::*;

impl Checker<'_> {
    pub(super) fn storage(&mut self) {
        let machine = self.machine;
        for (id, file) in machine.files.iter_enumerated() {
            self.ports(Part::File(id), file.ports.iter().map(|port| (port.name.as_str(), port.sockets.as_slice())));
            if file.is_immediate() {
                self.immediate_unit(id, file);
            }
        }
        for (id, template) in machine.templates.iter_enumerated() {
            let place = Place::Part(Part::Template(id));
            if let Some(field) = first_repeat(template.slots.iter().map(|slot| slot.field)) {
                let predicate = format!("uses {} twice", machine.field_name(field));
                self.error("adf-template", place, predicate, "give each slot a bus or an immediate slot of its own");
            }
            if template.destinations().iter().any(|&file| !machine.files[file].is_immediate()) {
                self.error("adf-template", place, "loads a register file", "let it load an immediate unit");
            }
        }
        self.spaces();
    }

    fn immediate_unit(&mut self, id: FileId, file: &RegisterFile) {
        let (machine, place) = (self.machine, Place::Part(Part::File(id)));
        if machine.buses_of(Endpoint::Register(id, 0), Direction::Input).next().is_some() {
            self.error("adf-immediate-unit", place, "is written from a bus", "give its ports output sockets only");
        }
        if file.zero_register {
            self.error("adf-immediate-unit", place, "has a zero register", "only a register file can have one");
        }
        if machine.templates.iter().all(|template| template.width(id) == 0) {
            self.warning("adf-incomplete", place, "is loaded by no template", "add a template with a slot for it");
        }
    }

    fn spaces(&mut self) {
        let machine = self.machine;
        let mut owners = HashMap::new();
        for (id, space) in machine.spaces.iter_enumerated() {
            let place = Place::Part(Part::Space(id));
            if space.min_address >= space.max_address {
                let predicate = format!("starts at {} and ends at {}", space.min_address, space.max_address);
                self.error("adf-address-range", place, predicate, "put the last address above the first");
            }
            for &number in &space.numerical_ids {
                if let Some(owner) = owners.insert(number, id).filter(|&owner| owner != id) {
                    let predicate = format!("shares numerical id {number} with {}", machine.spaces[owner].name);
                    self.warning("adf-numerical-id", place, predicate, "give each space its own");
                }
            }
        }
        for id in machine.data_spaces().filter(|&id| machine.spaces[id].width > 32) {
            let predicate = format!("has {}-bit units, which cannot be simulated", machine.spaces[id].width);
            self.warning("adf-unit-width", Place::Part(Part::Space(id)), predicate, "use at most 32 bits");
        }
    }
}
