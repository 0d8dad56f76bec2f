//! Deleting an operation, which units may still list.

use std::collections::BTreeSet;

use tram_adf::{Machine, Part, Unit};

use super::Designer;
use super::prompts::Prompt;
use crate::document::Design;

/// The deletion of an operation, which may leave units with names that nothing defines.
pub(super) struct Deletion {
    name: String,
    /// Those names, as the units spell them. A family has several.
    orphans: BTreeSet<String>,
}

impl Deletion {
    fn empties(&self, unit: &Unit) -> bool {
        let is_left_empty = unit.operations.iter().all(|it| self.orphans.contains(&it.name));
        is_left_empty && !unit.operations.is_empty() && unit.control.is_none()
    }

    pub fn text(&self, machine: &Machine) -> String {
        let holders = machine.units.iter().filter(|it| it.operations.iter().any(|it| self.orphans.contains(&it.name)));
        let line = |unit: &Unit| match self.empties(unit) {
            true => format!("Unit {} has nothing but {}, and would be removed.", unit.name, self.name),
            false => format!("Unit {} has {}.", unit.name, self.name),
        };
        let lines = Vec::from_iter(holders.map(line)).join("\n");
        format!("{lines}\n\nA unit that keeps the name cannot use it until another set defines it.")
    }

    fn remove_from(&self, machine: &mut Machine) {
        let emptied = machine.units.iter_enumerated().filter(|(_, unit)| self.empties(unit));
        machine.remove_all(&Vec::from_iter(emptied.map(|(unit, _)| Part::Unit(unit))));
        machine.units.iter_mut().for_each(|unit| unit.operations.retain(|it| !self.orphans.contains(&it.name)));
    }
}

impl Designer {
    /// Asks first if a unit would be left with a name that nothing defines.
    pub(super) fn delete_operation(&mut self, name: String) {
        let mut after = self.document.design().clone();
        // A refusal is reported by the edit itself.
        _ = after.undefine(&name);
        let after = after.opset(&self.base.0);
        let is_lost = |name: &&str| self.opset.0.find(name).is_some() && after.find(name).is_none();
        let orphans = self.machine().operation_names().filter(is_lost).map(str::to_owned).collect();
        let deletion = Deletion { name, orphans };
        if deletion.orphans.is_empty() {
            self.carry_out_deletion(deletion, false);
        } else {
            self.prompt = Some(Prompt::Delete(deletion));
        }
    }

    pub(super) fn carry_out_deletion(&mut self, deletion: Deletion, from_units: bool) {
        let label = format!("delete {}", deletion.name);
        let change = move |design: &mut Design| {
            if from_units {
                deletion.remove_from(design.machine_mut());
            }
            design.undefine(&deletion.name).map(|()| None)
        };
        self.edit(&label, Box::new(change), false);
    }
}
