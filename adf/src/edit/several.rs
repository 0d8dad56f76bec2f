//! Removing and copying several parts at once. Ids change on the way, so parts are followed by name.

use super::EditError;
use super::names::fresh;
use crate::model::*;

impl Machine {
    /// The part here that has the kind and the name of another machine's part.
    pub fn counterpart(&self, from: &Machine, part: Part) -> Option<Part> {
        let (kind, name) = (from.kind_name(part), from.name(part));
        self.parts().find(|&part| self.name(part) == name && self.kind_name(part) == kind)
    }

    /// [Removes](Self::remove) each of the parts.
    pub fn remove_all(&mut self, parts: &[Part]) {
        let (before, mut parts) = (self.clone(), parts.to_vec());
        // Units and files take their sockets with them.
        parts.sort_by_key(|part| matches!(part, Part::Socket(_)));
        for part in parts {
            if let Some(part) = self.counterpart(&before, part) {
                self.remove(part);
            }
        }
    }

    /// [Imports](Self::import) the parts as a group: what joined two of them joins their copies. It leaves out a
    /// second control unit and a bridge without both its buses, and fails if that leaves nothing.
    pub fn import_all(&mut self, from: &Machine, parts: &[Part]) -> Result<Vec<Part>, EditError> {
        let owners = parts.iter().filter(|part| !matches!(part, Part::Socket(_)));
        let owned: Vec<Part> = owners.flat_map(|&part| from.part_sockets(part)).map(Part::Socket).collect();
        let mut parts: Vec<Part> = parts.iter().copied().filter(|part| !owned.contains(part)).collect();
        let mut refusal = None;
        let chosen = parts.clone();
        parts.retain(|&part| {
            let has_bus = |bus| chosen.contains(&Part::Bus(bus));
            refusal = Some(match part {
                Part::Unit(unit) if from.units[unit].control.is_some() && self.control_unit().is_some() => {
                    EditError::SecondControlUnit
                }
                Part::Bridge(id) if !has_bus(from.bridges[id].from) || !has_bus(from.bridges[id].to) => {
                    EditError::DuplicateBridge
                }
                _ => return true,
            });
            false
        });
        if let Some(refusal) = refusal.filter(|_| parts.is_empty()) {
            return Err(refusal);
        }
        // What is referred to comes before what refers to it.
        parts.sort_by_key(|&part| match part {
            Part::Space(_) | Part::Slot(_) | Part::Format(_) => (0, part),
            Part::Unit(_) | Part::File(_) | Part::Socket(_) => (1, part),
            Part::Bus(_) => (2, part),
            Part::Template(id) if from.templates[id].slots.is_empty() => (3, part),
            Part::Template(_) | Part::Bridge(_) => (4, part),
        });

        // References are matched by name. So in `model` a chosen part has no name until it has that of its copy.
        let mut model = from.clone();
        parts.iter().for_each(|&part| model.name_mut(part).clear());
        let (mut sockets, mut buses) = (Vec::new(), Vec::new());
        for &part in &parts {
            let name = self.name_for_copy(from, part);
            name.clone_into(model.name_mut(part));
            let copy_of = |bus| buses.iter().find(|&&(old, _)| old == bus).map(|&(_, new)| new);
            let copy = match part {
                Part::Bridge(id) => {
                    let ends = copy_of(from.bridges[id].from).zip(copy_of(from.bridges[id].to));
                    let (source, destination) = ends.expect("its buses have been copied");
                    Part::Bridge(self.add_bridge(&name, source, destination))
                }
                _ => self.import(&model, part)?,
            };
            for (old, new) in from.part_sockets(part).into_iter().zip(self.part_sockets(copy)) {
                sockets.push((old, new));
                if part != Part::Socket(old) {
                    model.sockets[old].name.clear();
                }
            }
            if let (Part::Bus(old), Part::Bus(new)) = (part, copy) {
                buses.push((old, new));
                let joined = sockets.iter().filter(|&&(socket, _)| from.sockets[socket].touches(old));
                joined.for_each(|&(_, socket)| self.connect(socket, new));
            }
        }
        Ok(parts.iter().filter_map(|&part| self.counterpart(&model, part)).collect())
    }

    /// The part's own name if that is free. Otherwise one that neither machine has, lest a reference to another part
    /// of `from` lead to the copy.
    fn name_for_copy(&self, from: &Machine, part: Part) -> String {
        let wanted = from.name(part);
        if self.fresh_name(wanted) == wanted {
            return wanted.to_owned();
        }
        fresh(wanted, self.parts().map(|it| self.name(it)).chain(from.parts().map(|it| from.name(it))))
    }
}
