//! An operation's pipeline as a table: a row for each operand and resource, and a column for each cycle.

use std::collections::BTreeSet;

use egui::{Grid, RichText, ScrollArea, Sense, Ui, WidgetInfo, vec2};
use tram_adf::diagram::Ink;
use tram_adf::{Operation, Unit, Usage};

use crate::theme;
use crate::widgets::{self, choice, form, number_field};

const CELL: f32 = 20.0;
const FEWEST_COLUMNS: u32 = 6;

/// `declared` is the operation's definition, which says how many operands it has and which are inputs.
pub(super) fn ui(ui: &mut Ui, unit: &Unit, operation: &mut Operation, declared: Option<&tram_osal::Operation>) {
    let used = operation.reads.iter().chain(&operation.writes).map(|usage| usage.of);
    let mut operands: BTreeSet<u32> = operation.bindings.iter().map(|binding| binding.operand).chain(used).collect();
    operands.extend(1..=declared.map_or(0, |declared| declared.operands().count() as u32));
    let is_output = |operation: &Operation, operand: u32| {
        let is_declared_so = declared.is_some_and(|declared| operand as usize > declared.inputs.len());
        operation.latency(operand).is_some() || operation.last_read(operand).is_none() && is_declared_so
    };

    form(ui, "latencies", |ui| {
        let outputs: Vec<(u32, u32)> = operands.iter().filter_map(|&it| Some((it, operation.latency(it)?))).collect();
        for &(operand, old) in &outputs {
            let label = if outputs.len() == 1 { "Latency".to_owned() } else { format!("Latency of {operand}") };
            let mut latency = old;
            number_field(ui, &label, &mut latency, 1..=1024, "cycles");
            if latency != old {
                operation.set_latency(operand, latency);
            }
        }
    });

    let columns = (operation.length() + 1).max(FEWEST_COLUMNS);
    let resources: BTreeSet<String> = unit.resources().into_iter().map(str::to_owned).collect();
    ScrollArea::horizontal().show(ui, |ui| {
        ui.spacing_mut().combo_width = 76.0;
        Grid::new("table").min_col_width(0.0).spacing([6.0, 3.0]).show(ui, |ui| {
            ui.label("");
            ui.label(RichText::new("Port").small().weak());
            ui.horizontal(|ui| {
                ui.spacing_mut().item_spacing.x = 2.0;
                (0..columns).for_each(|cycle| {
                    drop(ui.add_sized([CELL; 2], egui::Label::new(RichText::new(cycle.to_string()).small().weak())))
                });
            });
            ui.end_row();
            for operand in operands {
                let writes = is_output(operation, operand);
                ui.label(format!("{} {operand}", if writes { "Write" } else { "Read" }));
                let mut port = operation.port(operand);
                choice(ui, &format!("Port of operand {operand}"), &mut port, unit.ports.indices().map(Some), |port| {
                    port.map_or("none", |port| &unit.ports[port].name).into()
                });
                port.into_iter().for_each(|port| operation.bind(operand, port));
                let (usages, ink) =
                    if writes { (&mut operation.writes, Ink::Output) } else { (&mut operation.reads, Ink::Input) };
                cells(ui, &format!("Operand {operand}"), usages, operand, columns, ink);
                ui.end_row();
            }
            for resource in resources {
                ui.label("Hold");
                ui.label(&resource);
                cells(ui, &format!("Resource {resource}"), &mut operation.resources, resource, columns, Ink::File);
                ui.end_row();
            }
        });
    });
    ui.horizontal(|ui| {
        ui.weak("New resource");
        if let Some(name) = widgets::text(ui, "New resource", "", 110.0).filter(|name| !name.is_empty()) {
            operation.resources.push(Usage { of: name, start: 0, cycles: 1 });
        }
    });
}

/// One row, in which a click switches a cycle on or off.
fn cells<T: Clone + PartialEq>(ui: &mut Ui, name: &str, usages: &mut Vec<Usage<T>>, of: T, columns: u32, ink: Ink) {
    let own = usages.iter().filter(|usage| usage.of == of);
    let mut busy: BTreeSet<u32> = own.flat_map(|usage| usage.start..usage.end()).collect();
    let mut clicked = None;
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        for cycle in 0..columns {
            let (area, response) = ui.allocate_exact_size(vec2(CELL, CELL), Sense::click());
            let is_busy = busy.contains(&cycle);
            let fill = if is_busy { theme::ink(ui, ink) } else { ui.style().interact(&response).bg_fill };
            ui.painter().rect_filled(area, 3.0, fill);
            let label = || format!("{name} in cycle {cycle}");
            response.widget_info(|| WidgetInfo::selected(egui::Role::CheckBox, true, is_busy, label()));
            clicked = clicked.or(response.clicked().then_some(cycle));
        }
    });
    let Some(cycle) = clicked else { return };
    if !busy.remove(&cycle) {
        busy.insert(cycle);
    }
    usages.retain(|usage| usage.of != of);
    let cycles = Vec::from_iter(busy);
    let runs = cycles.chunk_by(|a, b| a + 1 == *b);
    usages.extend(runs.map(|run| Usage { of: of.clone(), start: run[0], cycles: run.len() as u32 }));
}
