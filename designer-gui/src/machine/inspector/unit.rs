//! Function units and the control unit.

use egui::{Key, ScrollArea, Ui};
use tram_adf::{OperationId, UnitId};

use super::{pipeline, ports};
use crate::machine::parts::install;
use crate::operations;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, choice, field, form, number_field, section};

#[derive(Default)]
pub(super) struct UnitInspector {
    /// The operation whose pipeline is shown.
    pub open: Option<OperationId>,
    search: String,
    /// The unit for which the list of operations is unfolded.
    picking_for: Option<UnitId>,
}

impl UnitInspector {
    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: UnitId) {
        properties(ui, cx, id);
        ports::of_unit(ui, cx, id);
        section(ui, "Operations");
        self.picker(ui, cx, id);
        self.list(ui, cx, id);
    }

    fn picker(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: UnitId) {
        let (field, entered) =
            widgets::search(ui, "Operation to add", &mut self.search, "Search for an operation to add");
        if field.gained_focus() || field.clicked() || field.changed() {
            self.picking_for = Some(id);
        }
        if self.picking_for != Some(id) || ui.input(|input| input.key_pressed(Key::Escape)) {
            self.picking_for = None;
            return self.search.clear();
        }
        let (opset, unit) = (cx.opset, &cx.machine.units[id]);
        let mut found = operations::search(opset, cx.machine, &self.search);
        found.retain(|&operation| unit.find_operation(&opset.operation(operation).name).is_none());
        let mut chosen = found.first().copied().filter(|_| entered && !self.search.trim().is_empty());
        egui::Frame::group(ui.style()).fill(ui.visuals().window_fill).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let height = ui.spacing().interact_size.y;
            let area = ScrollArea::vertical().max_height(7.0 * height).min_scrolled_height(7.0 * height);
            area.show_rows(ui, height, found.len(), |ui, visible| {
                for &operation in &found[visible] {
                    let declared = opset.operation(operation);
                    let row = widgets::list_row(ui, false, &declared.name, &operations::arity(declared));
                    if row.on_hover_text(&declared.description).clicked() {
                        chosen = Some(operation);
                    }
                }
            });
            if found.is_empty() {
                ui.weak("No other operation matches.");
            }
        });
        if let Some(operation) = chosen {
            install(cx, operation, Some(id));
            self.picking_for = None;
            self.open = Some(unit.operations.next_idx());
        }
    }

    fn list(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: UnitId) {
        let unit = &cx.machine.units[id];
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = egui::vec2(4.0, 4.0);
            for (index, operation) in unit.operations.iter_enumerated() {
                let mut text = egui::RichText::new(&operation.name).monospace();
                if cx.opset.find(&operation.name).is_none() {
                    text = text.color(ui.visuals().warn_fg_color);
                }
                if ui.add(egui::Button::new(text).selected(self.open == Some(index))).clicked() {
                    self.open = Some(index).filter(|_| self.open != Some(index));
                }
            }
        });
        let Some((index, original)) = self.open.and_then(|index| Some((index, unit.operations.get(index)?))) else {
            if !unit.operations.is_empty() {
                ui.small("Choose one to see its latency and pipeline.");
            }
            return;
        };
        widgets::section_with(ui, &format!("Pipeline of {}", original.name), |ui| {
            if ui.button("Remove").accessible_name(format!("Remove operation {}", original.name)).clicked() {
                cx.edit("remove operation", move |machine| drop(machine.units[id].operations.remove(index)));
                self.open = None;
            }
            if cx.opset.find(&original.name).is_some() && ui.link("Definition").clicked() {
                cx.send(Command::Inspect(original.name.clone()));
            }
        });
        // A field can hand over its text in the frame of the removal, when the index is no longer this operation's.
        if self.open.is_none() {
            return;
        }
        let declared = cx.opset.find(&original.name).map(|operation| cx.opset.operation(operation));
        cx.draft(
            "change pipeline",
            original,
            move |machine| &mut machine.units[id].operations[index],
            |_, operation| {
                ui.push_id(index, |ui| pipeline::ui(ui, unit, operation, declared));
            },
        );
    }
}

fn properties(ui: &mut Ui, cx: &mut ViewContext, id: UnitId) {
    let machine = cx.machine;
    let unit = &machine.units[id];
    form(ui, "unit", |ui| {
        field(ui, "Address space", |ui, name| {
            cx.draft(
                "change address space",
                &unit.space,
                move |machine| &mut machine.units[id].space,
                |_, space| {
                    let options = [None].into_iter().chain(machine.spaces.indices().map(Some));
                    choice(ui, name, space, options, |space| {
                        space.map_or("None", |id| &machine.spaces[id].name).into()
                    });
                },
            );
        });
        cx.draft(
            "change control unit",
            &unit.control,
            move |machine| &mut machine.units[id].control,
            |_, control| {
                let Some(control) = control else { return };
                number_field(ui, "Delay slots", &mut control.delay_slots, 0..=255, "");
                number_field(ui, "Guard latency", &mut control.guard_latency, 0..=255, "cycles");
                field(ui, "Return address", |ui, name| {
                    let special = unit.ports.indices().filter(|&port| unit.ports[port].special).map(Some);
                    choice(ui, name, &mut control.return_address, [None].into_iter().chain(special), |port| {
                        port.map_or("None", |port| &unit.ports[port].name).into()
                    });
                });
            },
        );
    });
}
