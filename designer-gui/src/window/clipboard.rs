//! Copying, pasting, duplicating and deleting the selected parts or operation.
//!
//! The clipboard holds text, so that it works between windows. An operation is an `.opp` file. Parts are their whole
//! machine, which gives meaning to the names that they refer to, below a line that says which are meant.

use tram_adf::{Machine, Part, Place};
use tram_osal::{Module, Operation};

use super::Designer;
use crate::machine::Selection;
use crate::operations::name_of_copy;
use crate::view_context::{View, change};
use crate::widgets::Tone;

const PART_HEADING: &str = "tram part ";

impl Designer {
    fn selected_parts(&self) -> Option<Selection> {
        (self.view == View::Machine && !self.selection.is_empty()).then(|| self.selection.clone())
    }

    fn selected_operation(&self) -> Option<Operation> {
        let id = self.views.operations.selected(&self.opset.0).filter(|_| self.view == View::Operations)?;
        Some(self.opset.0.operation(id).clone())
    }

    pub(super) fn has_selection(&self) -> bool {
        self.selected_parts().is_some() || self.selected_operation().is_some()
    }

    pub(super) fn copy(&mut self, context: &egui::Context) {
        let machine = self.machine();
        let (name, text) = if let Some(parts) = self.selected_parts() {
            let chosen = machine.parts().enumerate().filter(|&(_, part)| parts.contains(part));
            let indices: Vec<String> = chosen.map(|(index, _)| index.to_string()).collect();
            (parts.describe(machine), format!("{PART_HEADING}{}\n{}", indices.join(" "), machine.to_xml()))
        } else if let Some(operation) = self.selected_operation() {
            let (name, mut module) = (operation.name.clone(), Module::new("clipboard"));
            module.push(operation);
            (name, module.to_xml())
        } else {
            return;
        };
        context.copy_text(text);
        self.notice = Some((Tone::Good, format!("Copied: {name}")));
    }

    pub(super) fn paste(&mut self, text: &str) {
        if let Some((machine, parts)) = copied_parts(text) {
            self.view = View::Machine;
            self.import("paste", &machine, &parts);
        } else if let Ok((module, _)) = Module::parse("clipboard", text) {
            self.define_copies("paste", module.operations().to_vec());
        } else {
            self.notice = Some((Tone::Doubtful, "The clipboard holds neither a part nor operations".into()));
        }
    }

    pub(super) fn duplicate(&mut self) {
        if let Some(parts) = self.selected_parts() {
            self.import("duplicate", &self.document.design().machine.clone(), &parts);
        } else if let Some(operation) = self.selected_operation() {
            self.define_copies("duplicate", vec![operation]);
        }
    }

    pub(super) fn delete(&mut self) {
        if let Some(parts) = self.selected_parts() {
            let machine = self.machine();
            let label = format!(
                "delete {}",
                parts.single().map_or_else(|| parts.describe(machine), |it| machine.name(it).into())
            );
            self.edit(&label, change(move |design| design.machine_mut().remove_all(parts.parts())), false);
        } else if let Some(Operation { name, .. }) = self.selected_operation() {
            self.delete_operation(name);
        }
    }

    /// The copies become the selection.
    fn import(&mut self, label: &str, from: &Machine, parts: &Selection) {
        let mut grown = self.machine().clone();
        let control =
            from.control_unit().map(Part::Unit).filter(|&it| parts.contains(it) && grown.control_unit().is_some());
        let copies = grown.import_all(from, parts.parts()).map_err(|error| error.to_string());
        let outcome = copies.clone().map(|_| None);
        self.edit(label, Box::new(move |design| outcome.inspect(|_| *design.machine_mut() = grown)), false);
        // Only a refusal leaves a notice.
        if let (Ok(copies), None) = (copies, &self.notice) {
            copies.first().into_iter().for_each(|&part| self.views.machine.reveal(Place::Part(part)));
            self.selection = copies.into_iter().collect();
            let left_out = |unit| format!("{} is left out, since a machine has one control unit", from.name(unit));
            self.notice = control.map(|unit| (Tone::Doubtful, left_out(unit)));
        }
    }

    fn define_copies(&mut self, label: &str, mut operations: Vec<Operation>) {
        for index in 0..operations.len() {
            let is_taken = |name: &str| {
                self.opset.0.find(name).is_some() || operations[..index].iter().any(|other| other.name == name)
            };
            operations[index].name = name_of_copy(&operations[index].name, is_taken);
            self.views.operations.select(&operations[index].name);
        }
        self.view = View::Operations;
        self.edit(label, change(|design| operations.into_iter().for_each(|it| design.define(it))), false);
    }
}

fn copied_parts(text: &str) -> Option<(Machine, Selection)> {
    let (indices, xml) = text.strip_prefix(PART_HEADING)?.split_once('\n')?;
    let machine = Machine::parse("clipboard", xml).ok()?.0;
    let all: Vec<Part> = machine.parts().collect();
    let parts = indices.split_whitespace().map(|index| all.get(index.parse::<usize>().ok()?).copied());
    Some((machine, parts.collect::<Option<_>>()?))
}
