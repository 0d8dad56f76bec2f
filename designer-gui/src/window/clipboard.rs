//! Copying, pasting, duplicating and deleting the selected part or operation.
//!
//! The clipboard holds text, so that it works between windows. An operation is an `.opp` file. A part is its whole
//! machine, which gives meaning to the names that it refers to, below a line that says which part is meant.

use std::sync::Arc;

use tram_adf::{Machine, Part};
use tram_osal::{Module, Operation};

use super::Designer;
use crate::machine::title;
use crate::operations::name_of_copy;
use crate::view_context::View;
use crate::widgets::Tone;

const PART_HEADING: &str = "tram part ";

impl Designer {
    fn selected_part(&self) -> Option<Part> {
        self.selection.single().filter(|_| self.view == View::Machine)
    }

    fn selected_operation(&self) -> Option<Operation> {
        let id = self.views.operations.selected(&self.opset.0).filter(|_| self.view == View::Operations)?;
        Some(self.opset.0.operation(id).clone())
    }

    pub(super) fn has_selection(&self) -> bool {
        self.selected_part().is_some() || self.selected_operation().is_some()
    }

    pub(super) fn copy(&mut self, context: &egui::Context) {
        let machine = self.machine();
        let (name, text) = if let Some(part) = self.selected_part() {
            let index = machine.parts().take_while(|&other| other != part).count();
            (title(machine, part), format!("{PART_HEADING}{index}\n{}", machine.to_xml()))
        } else if let Some(operation) = self.selected_operation() {
            let (name, mut module) = (operation.name.clone(), Module::new("clipboard"));
            module.push(operation);
            (name, module.to_xml())
        } else {
            return;
        };
        context.copy_text(text);
        self.notice = Some((Tone::Good, format!("{name} is copied")));
    }

    pub(super) fn paste(&mut self, text: &str) {
        if let Some((machine, part)) = copied_part(text) {
            self.view = View::Machine;
            self.import("paste", Arc::new(machine), part);
        } else if let Ok((module, _)) = Module::parse("clipboard", text) {
            self.define_copies("paste", module.operations().to_vec());
        } else {
            self.notice = Some((Tone::Doubtful, "The clipboard holds neither a part nor operations".into()));
        }
    }

    pub(super) fn duplicate(&mut self) {
        if let Some(part) = self.selected_part() {
            self.import("duplicate", self.document.design().machine.clone(), part);
        } else if let Some(operation) = self.selected_operation() {
            self.define_copies("duplicate", vec![operation]);
        }
    }

    pub(super) fn delete(&mut self) {
        if let Some(part) = self.selected_part() {
            let label = format!("delete {}", self.machine().name(part));
            self.selection = Default::default();
            self.edit(&label, crate::view_context::change(move |design| design.machine_mut().remove(part)), false);
        } else if let Some(Operation { name, .. }) = self.selected_operation() {
            let label = format!("delete {name}");
            self.edit(&label, Box::new(move |design| design.undefine(&name).map(|()| None)), false);
        }
    }

    fn import(&mut self, label: &str, from: Arc<Machine>, part: Part) {
        let import = move |machine: &mut Machine| machine.import(&from, part).map_err(|error| error.to_string());
        self.edit(label, Box::new(move |design| import(design.machine_mut()).map(Some)), false);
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
        self.edit(
            label,
            crate::view_context::change(|design| operations.into_iter().for_each(|it| design.define(it))),
            false,
        );
    }
}

fn copied_part(text: &str) -> Option<(Machine, Part)> {
    let (index, xml) = text.strip_prefix(PART_HEADING)?.split_once('\n')?;
    let machine = Machine::parse("clipboard", xml).ok()?.0;
    let part = machine.parts().nth(index.trim().parse().ok()?)?;
    Some((machine, part))
}
