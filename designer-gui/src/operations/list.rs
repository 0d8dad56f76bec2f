//! The list of all operations, by file or as a search finds them. The keyboard works it from the search field.

use std::collections::HashSet;
use std::path::Path;

use egui::containers::menu::MenuButton;
use egui::{Button, CollapsingHeader, Key, Modifiers, RichText, ScrollArea, Sense, Ui};
use tram_osal::{Module, OpId, Opset};

use super::{arity, search, templates};
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, section_with};
use crate::window::Purpose;
use crate::{menu, theme};

#[derive(Default)]
pub(super) struct List {
    search: String,
    /// An arrow key has chosen among what the search found, and Enter keeps to that.
    has_stepped: bool,
    /// The operation that was selected in the last frame.
    seen: String,
}

/// The rows of one frame.
struct Rows<'a> {
    opset: &'a Opset,
    placed: HashSet<OpId>,
    selected: Option<OpId>,
    reveals_selected: bool,
    /// Each once, from the top.
    shown: Vec<OpId>,
    clicked: Option<OpId>,
}

impl List {
    /// Gives the name of the operation that is chosen.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        cx: &mut ViewContext,
        selected: &str,
        companion: Option<&Path>,
    ) -> Option<String> {
        section_with(ui, "Operations", |ui| buttons(ui, cx));
        let opset = cx.opset;
        let (field, is_entered) = widgets::search(ui, "Search operations", &mut self.search, "Search");
        let count = |modifiers, key| ui.input_mut(|input| input.count_and_consume_key(modifiers, key)) as isize;
        if is_entered || ui.memory(|it| it.allows_interaction(ui.layer_id())) && count(Modifiers::COMMAND, Key::F) > 0 {
            widgets::focus_with_selection(ui, field.id, 0..self.search.chars().count());
        }
        let mut steps = 0;
        if field.has_focus() {
            steps = count(Modifiers::NONE, Key::ArrowDown) - count(Modifiers::NONE, Key::ArrowUp);
        }
        self.has_stepped = steps != 0 || self.has_stepped && !field.changed();

        let placed = cx.machine.units.iter().flat_map(|unit| &unit.operations);
        let mut rows = Rows {
            opset,
            placed: placed.filter_map(|operation| opset.find(&operation.name)).collect(),
            selected: opset.find(selected),
            reveals_selected: std::mem::replace(&mut self.seen, selected.to_owned()) != selected,
            shown: Vec::new(),
            clicked: None,
        };
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            if self.search.trim().is_empty() {
                return rows.by_file(ui, cx.design.modules.len(), companion);
            }
            rows.ui(ui, &search(opset, cx.machine, &self.search));
            if rows.shown.is_empty() {
                ui.weak("Nothing matches.");
            }
        });
        // An operation that was just made must not be hidden by an old search.
        if rows.reveals_selected && !field.has_focus() && rows.selected.is_some_and(|id| rows.is_hidden_own(id, cx)) {
            self.search.clear();
        }
        let entered = rows.shown.first().copied().filter(|_| is_entered && !self.has_stepped);
        let chosen = rows.clicked.or(entered).or_else(|| rows.stepped(steps))?;
        ui.ctx().request_repaint();
        Some(opset.operation(chosen).name.clone())
    }
}

/// From right to left.
fn buttons(ui: &mut Ui, cx: &mut ViewContext) {
    ui.spacing_mut().item_spacing.x = 0.0;
    ui.spacing_mut().button_padding.x = 6.0;
    let name = "New operation from a template";
    let button = MenuButton::from_button(Button::new("▾").frame_when_inactive(false));
    button.ui(ui, |ui| menu::keyed(ui, |ui| templates::menu(ui, cx))).0.accessible_name(name).on_hover_text(name);
    if widgets::icon(ui, "+", "New operation").clicked() {
        templates::PLAIN.create(cx);
    }
    if widgets::icon(ui, "…", "Open an operation set").clicked() {
        cx.send(Command::Ask(Purpose::OpenOperations));
    }
}

impl Rows<'_> {
    /// The design's `own` modules come first, then the machine's operations, then all other files.
    fn by_file(&mut self, ui: &mut Ui, own: usize, companion: Option<&Path>) {
        let opset = self.opset;
        let mut in_machine = Vec::from_iter(self.placed.iter().copied());
        in_machine.sort_by_key(|&id| &opset.operation(id).name);
        let group = |(index, (module, _)): (usize, (&Module, _))| {
            let ids = module.operations().iter().filter_map(|operation| opset.find(&operation.name));
            let path = match module.path() {
                None if index < own => companion.unwrap_or(Path::new("This design")),
                _ => Path::new(module.name()),
            };
            (path.to_owned(), ids.filter(|&id| std::ptr::eq(opset.module_of(id), module)).collect::<Vec<_>>())
        };
        let mut groups: Vec<_> = opset.modules().enumerate().map(group).collect();
        groups.insert(own, ("In this machine".into(), in_machine));
        // A file all of whose operations are overridden has nothing to show.
        for (index, (path, ids)) in groups.iter().enumerate().filter(|(index, it)| *index <= own || !it.1.is_empty()) {
            let title = RichText::new(format!("{}  {}", widgets::file_name(path), ids.len())).weak();
            let is_open = index < own || index == own && ids.len() <= 20;
            let header = CollapsingHeader::new(title).id_salt((path, index < own)).default_open(is_open);
            let header = header.show(ui, |ui| self.ui(ui, ids)).header_response;
            if path.components().count() > 1 {
                header.on_hover_text(path.display().to_string());
            }
        }
    }

    fn ui(&mut self, ui: &mut Ui, ids: &[OpId]) {
        let earlier: HashSet<OpId> = self.shown.iter().copied().collect();
        for &id in ids {
            let (operation, is_selected) = (self.opset.operation(id), self.selected == Some(id));
            // Tab passes over the rows, of which there may be hundreds.
            let row = widgets::list_button(ui, is_selected, &operation.name, &arity(operation)).sense(Sense::CLICK);
            let row = ui.add(row).accessible_name(&operation.name);
            if self.placed.contains(&id) {
                ui.painter().circle_filled(row.rect.left_center() + egui::vec2(2.0, 0.0), 2.0, theme::good(ui));
            }
            if row.clicked() {
                self.clicked = Some(id);
            }
            if !earlier.contains(&id) {
                self.shown.push(id);
                if is_selected && self.reveals_selected && !row.contains_pointer() {
                    row.scroll_to_me(None);
                }
            }
        }
    }

    fn is_hidden_own(&self, id: OpId, cx: &ViewContext) -> bool {
        !self.shown.contains(&id) && cx.design.find_operation(&self.opset.operation(id).name).is_some()
    }

    /// The operation so many rows below the selected one.
    fn stepped(&self, steps: isize) -> Option<OpId> {
        let last = self.shown.len().checked_sub(1).filter(|_| steps != 0)?;
        let index = self.shown.iter().position(|&id| Some(id) == self.selected);
        Some(self.shown[index.map_or(0, |index| index.saturating_add_signed(steps).min(last))])
    }
}
