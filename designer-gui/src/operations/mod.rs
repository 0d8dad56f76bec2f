//! The Operations view: the list of all operations, an editor for one, its graph, and what can be done with it.

mod editor;
pub(crate) mod graph;
mod properties;
mod usage;

use std::collections::HashSet;

use egui::{Align, CentralPanel, CollapsingHeader, Layout, Panel, RichText, ScrollArea, Ui};
use tram_adf::Machine;
use tram_osal::{OpId, Operand, OperandType, Operation, Opset};

use crate::theme;
use crate::view_context::{Command, ViewContext, change};
use crate::widgets::{self, section_with};
use crate::window::Purpose;

#[derive(Default)]
pub(crate) struct OperationsView {
    search: String,
    /// By name, since ids change as the user's operations come and go.
    selected: String,
    /// Which of its DAGs is shown.
    dag: usize,
    graph: graph::Graph,
    usage: usage::Usage,
}

impl OperationsView {
    pub fn select(&mut self, name: &str) {
        (self.selected, self.dag) = (name.to_ascii_uppercase(), 0);
    }

    pub fn selected(&self, opset: &Opset) -> Option<OpId> {
        opset.find(&self.selected)
    }

    pub fn is_busy(&self) -> bool {
        self.usage.is_busy()
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext) {
        let selected = self.selected(cx.opset);
        Panel::left("operations").frame(theme::panel(ui)).default_size(216.0).size_range(190.0..=420.0).show(
            ui,
            |ui| {
                self.list(ui, cx);
            },
        );
        let Some(id) = selected else {
            self.usage = usage::Usage::default();
            CentralPanel::no_frame().frame(theme::paper(ui, 0)).show(ui, |ui| {
                widgets::placeholder(
                    ui,
                    "Operations",
                    "Choose one to see it, or define your own as a graph of others.",
                );
                ui.add_space(8.0);
                if ui.vertical_centered(|ui| ui.add(widgets::primary("Define an operation"))).inner.clicked() {
                    self.create(cx);
                }
            });
            return;
        };
        let original = cx.opset.operation(id);
        let is_own = cx.design.find_operation(&original.name).is_some();
        let mut operation = original.clone();
        Panel::right("properties").frame(theme::panel(ui)).default_size(352.0).size_range(352.0..=700.0).show(
            ui,
            |ui| {
                ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                    self.usage.ui(ui, cx, id);
                    ui.push_id(&original.name, |ui| ui.add_enabled_ui(is_own, |ui| properties::ui(ui, &mut operation)));
                });
            },
        );
        CentralPanel::no_frame().frame(theme::paper(ui, 0)).show(ui, |ui| {
            Panel::top("definition").frame(theme::paper(ui, 14)).show(ui, |ui| {
                self.header(ui, cx, id, is_own);
                ui.push_id(&original.name, |ui| editor::ui(ui, cx.opset, &mut operation, &mut self.dag, is_own));
            });
            if let Some(callee) = self.graph.ui(ui, cx.opset, original, self.dag) {
                self.select(&callee);
            }
        });
        if operation != *original {
            let label = format!("change {}", operation.name);
            cx.send(Command::Edit(label, change(|design| design.define(operation))));
        }
    }

    fn header(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: OpId, is_own: bool) {
        let operation = cx.opset.operation(id);
        ui.horizontal(|ui| {
            if !is_own {
                ui.heading(&operation.name);
            } else if let Some(name) =
                ui.push_id(id, |ui| widgets::text(ui, "Operation name", &operation.name, 180.0)).inner
            {
                self.rename(cx, operation, name.to_ascii_uppercase());
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                if is_own && ui.button("Delete").clicked() {
                    cx.send(Command::Delete);
                }
                let copy = ui.button(if is_own { "Duplicate" } else { "Copy and edit" });
                if copy.clicked() {
                    cx.send(Command::Duplicate);
                }
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.add(egui::Label::new(RichText::new(operation.signature()).monospace().weak()).truncate());
                });
            });
        });
        if !is_own && !operation.description.is_empty() {
            ui.label(&operation.description);
        }
        if let Some(written) = cx.opset.family(id).filter(|_| !cx.opset.is_written(id))
            && ui
                .link(format!("Written as {}", written.name))
                .on_hover_text("One definition serves its family")
                .clicked()
        {
            self.select(&written.name);
        }
    }

    fn rename(&mut self, cx: &mut ViewContext, operation: &Operation, new: String) {
        let old = operation.name.clone();
        let is_free = cx.design.find_operation(&new).is_none();
        if is_free && is_name(&new) {
            self.selected.clone_from(&new);
        }
        cx.edit_design(&format!("rename {old}"), move |design| {
            if !is_name(&new) {
                return Err(format!("{new:?} is not a name of letters, digits and underscores"));
            }
            if !is_free && new != old {
                return Err(format!("this design has another operation {new}"));
            }
            design.rename_operation(&old, &new);
            Ok(None)
        });
    }

    fn create(&mut self, cx: &mut ViewContext) {
        let word = Operand::new(OperandType::UIntWord);
        let operation = Operation {
            name: fresh_name("CUSTOM", |name| cx.opset.find(name).is_some()),
            inputs: vec![word.clone(); 2],
            outputs: vec![word],
            dags: vec!["Var sum;\nOP(ADD, IO(1), IO(2), sum);\nOP(SHRU, sum, 1, IO(3));".into()],
            ..Operation::default()
        };
        self.select(&operation.name);
        self.search.clear();
        cx.send(Command::Edit("new operation".into(), change(|design| design.define(operation))));
    }

    fn list(&mut self, ui: &mut Ui, cx: &mut ViewContext) {
        section_with(ui, "Operations", |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            if widgets::icon(ui, "+", "New operation").clicked() {
                self.create(cx);
            }
            if widgets::icon(ui, "…", "Open an operation set").clicked() {
                cx.send(Command::Ask(Purpose::OpenOperations));
            }
        });
        ui.add(widgets::line(&mut self.search, f32::INFINITY).hint_text("Search")).accessible_name("Search operations");
        let opset = cx.opset;
        let placed = cx.machine.units.iter().flat_map(|unit| &unit.operations);
        let placed: HashSet<OpId> = placed.filter_map(|operation| opset.find(&operation.name)).collect();
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            if !self.search.trim().is_empty() {
                return self.rows(ui, opset, &placed, &search(opset, cx.machine, &self.search));
            }
            let mut in_machine = Vec::from_iter(placed.iter().copied());
            in_machine.sort_by_key(|&id| &opset.operation(id).name);
            let module_group = |(module, _): (&tram_osal::Module, _)| {
                let ids = module.operations().iter().filter_map(|operation| opset.find(&operation.name));
                let title = widgets::file_name(module.name().as_ref());
                (title, ids.filter(|&id| std::ptr::eq(opset.module_of(id), module)).collect::<Vec<_>>())
            };
            let mut groups: Vec<_> = opset.modules().map(module_group).collect();
            let own = cx.design.modules.len();
            groups.insert(own, ("In this machine".into(), in_machine));
            let count = groups.len();
            for (index, (title, ids)) in groups.into_iter().enumerate() {
                let header = CollapsingHeader::new(RichText::new(format!("{title}  {}", ids.len())).weak());
                let is_open = index < own || index == own && ids.len() <= 20;
                header.id_salt(count - index).default_open(is_open).show(ui, |ui| self.rows(ui, opset, &placed, &ids));
            }
        });
    }

    fn rows(&mut self, ui: &mut Ui, opset: &Opset, placed: &HashSet<OpId>, ids: &[OpId]) {
        for &id in ids {
            let operation = opset.operation(id);
            let row = widgets::list_row(ui, operation.name == self.selected, &operation.name, &arity(operation));
            if placed.contains(&id) {
                ui.painter().circle_filled(row.rect.left_center() + egui::vec2(2.0, 0.0), 2.0, theme::good(ui));
            }
            if row.clicked() {
                self.select(&operation.name);
            }
        }
    }
}

/// The operations whose name or description holds the text: an exact name first, and descriptions last.
///
/// A family shows as it is written and at the width of the machine's vectors, unless the text asks for lanes by a digit.
pub(crate) fn search(opset: &Opset, machine: &Machine, text: &str) -> Vec<OpId> {
    let text = text.trim().to_uppercase();
    let (width, has_digit) = (machine.vector_width(), text.contains(|it: char| it.is_ascii_digit()));
    let rank = |id| {
        let operation @ Operation { name, description, .. } = opset.operation(id);
        let suits = width.is_some() && tram_explore::edit::vector_width_of(operation) == width;
        if !(opset.is_written(id) || suits || has_digit && name.contains(&text)) {
            return None;
        }
        let tests = [*name == text, name.starts_with(&text), name.contains(&text)];
        let rank =
            tests.iter().position(|&holds| holds).or_else(|| description.to_uppercase().contains(&text).then_some(3));
        Some((rank?, !suits && opset.family(id).is_some(), name, id))
    };
    let mut found: Vec<_> = opset.all_ids().filter_map(rank).collect();
    found.sort_unstable();
    found.into_iter().map(|(.., id)| id).collect()
}

pub(crate) fn arity(operation: &Operation) -> String {
    format!("{} → {}", operation.inputs.len(), operation.outputs.len())
}

/// `name`, with a number behind it if it is taken.
fn fresh_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    [name.to_owned()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// A name for a copy. That of a family must still end in its lanes.
pub(crate) fn name_of_copy(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    if !is_taken(name) || tram_adf::with_lanes_scaled(name, 1, 1).is_none() {
        return fresh_name(name, is_taken);
    }
    format!("{}_{name}", fresh_name("MY", |prefix| is_taken(&format!("{prefix}_{name}"))))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}
