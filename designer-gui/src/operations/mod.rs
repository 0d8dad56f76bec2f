//! The Operations view: the list of all operations, an editor for one, its graph, and what can be done with it.

mod editor;
mod family;
pub(crate) mod graph;
mod list;
mod phrases;
mod properties;
pub(crate) mod templates;
mod trial;
mod usage;

use std::path::Path;

use egui::{Align, CentralPanel, Layout, Panel, RichText, Ui, UiBuilder};
use tram_adf::Machine;
use tram_osal::{OpId, Operation, Opset};

use crate::theme;
use crate::view_context::{Command, ViewContext, change};
use crate::widgets;
use crate::window::Purpose;

#[derive(Default)]
pub(crate) struct OperationsView {
    list: list::List,
    /// By name, since ids change as the user's operations come and go.
    selected: String,
    /// Which of its DAGs is shown.
    dag: usize,
    graph: graph::Graph,
    usage: usage::Usage,
    trial: trial::Trial,
}

impl OperationsView {
    pub fn select(&mut self, name: &str) {
        (self.selected, self.dag) = (name.to_ascii_uppercase(), 0);
    }

    pub fn selected(&self, opset: &Opset) -> Option<OpId> {
        opset.find(&self.selected)
    }

    /// Drops what has been worked out, which takes no account of changes to the search path.
    pub fn forget(&mut self) {
        self.usage = usage::Usage::default();
        self.graph = graph::Graph::default();
        self.trial.forget();
    }

    pub fn is_busy(&self) -> bool {
        self.usage.is_busy() || self.trial.is_busy()
    }

    /// `companion` is the file of the design's operations, once it has been saved.
    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, companion: Option<&Path>) {
        let list = Panel::left("operations").frame(theme::panel(ui)).size_range(180.0..=ui.available_width() * 0.25);
        list.default_size(if widgets::is_narrow(ui) { 190.0 } else { 216.0 }).show(ui, |ui| {
            self.list.ui(ui, cx, &self.selected, companion).inspect(|name| self.select(name));
        });
        let Some(id) = self.selected(cx.opset) else {
            self.forget();
            CentralPanel::no_frame().frame(theme::paper(ui, 0)).show(ui, |ui| templates::page(ui, cx));
            return;
        };
        let original = cx.opset.operation(id);
        let is_own = cx.design.find_operation(&original.name).is_some();
        let mut operation = original.clone();

        // This panel is filled last, so that Tab goes through the view from left to right.
        let side = Panel::right("properties").frame(theme::panel(ui)).default_size(344.0);
        let side = side.size_range(344.0..=(ui.available_width() - 380.0).max(344.0)).show(ui, |ui| {
            ui.take_available_space();
            ui.max_rect()
        });
        let mut name = None;
        CentralPanel::no_frame().frame(theme::paper(ui, 0)).show(ui, |ui| {
            Panel::top("definition").frame(theme::paper(ui, 14)).show(ui, |ui| {
                name = self.header(ui, cx, id, is_own);
                ui.push_id(&original.name, |ui| editor::ui(ui, cx.opset, &mut operation, &mut self.dag, is_own));
            });
            if let Some(callee) = self.graph.ui(ui, cx.opset, original, self.dag) {
                self.select(&callee);
            }
        });
        let mut side = ui.new_child(UiBuilder::new().id_salt("side").max_rect(side.inner));
        side.set_clip_rect(side.max_rect().expand(4.0));
        widgets::scrolling(&mut side, |ui| {
            self.trial.ui(ui, cx, id);
            self.usage.ui(ui, cx, id);
            ui.push_id(&original.name, |ui| {
                ui.add_enabled_ui(is_own, |ui| {
                    properties::operands(ui, &mut operation);
                    name = family::ui(ui, &mut operation).or(name.take());
                    properties::others(ui, &mut operation, cx.opset.derived(id));
                })
            });
        });
        if let Some(name) = name {
            self.rename(cx, operation, name);
        } else if operation != *original {
            let label = format!("change {}", operation.name);
            cx.send(Command::Edit(label, change(|design| design.define(operation))));
        }
    }

    /// Gives the name that was typed for it.
    fn header(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: OpId, is_own: bool) -> Option<String> {
        let (opset, mut typed) = (cx.opset, None);
        let operation = opset.operation(id);
        ui.horizontal(|ui| {
            if is_own {
                typed = ui.push_id(id, |ui| widgets::text(ui, "Operation name", &operation.name, 180.0)).inner;
            } else {
                ui.heading(&operation.name);
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                if is_own && ui.button("Delete").clicked() {
                    cx.send(Command::Delete);
                }
                if ui.button(if is_own { "Duplicate" } else { "Copy and edit" }).clicked() {
                    cx.send(Command::Duplicate);
                }
            });
        });
        ui.horizontal_wrapped(|ui| {
            ui.label(RichText::new(operation.signature()).monospace().weak());
            family::members(ui, opset, id).inspect(|name| self.select(name));
        });
        if !is_own && !operation.description.is_empty() {
            ui.label(&operation.description);
        }
        let module = opset.module_of(id);
        if let Some(path) = module.path().filter(|_| !cx.design.modules.iter().any(|it| it.path() == module.path())) {
            ui.horizontal_wrapped(|ui| {
                ui.weak(format!("From {}, on the search path.", widgets::file_name(path)));
                if ui.link("Edit that file").on_hover_text(path.display().to_string()).clicked() {
                    cx.send(Command::Chosen(Purpose::OpenOperations, vec![path.to_owned()]));
                }
            });
        }
        typed.map(|name| name.to_ascii_uppercase())
    }

    /// Stores the operation under another name.
    fn rename(&mut self, cx: &mut ViewContext, operation: Operation, new: String) {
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
            design.define(operation);
            design.rename_operation(&old, &new);
            Ok(None)
        });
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
