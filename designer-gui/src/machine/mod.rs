//! The Machine view: the list of parts, the diagram, the inspector and the problems.

pub(crate) mod canvas;
mod connections;
pub(crate) mod fixes;
mod inspector;
mod keys;
mod menu;
mod outline;
mod paint;
pub(crate) mod parts;
mod path;
mod problems;
pub(crate) mod ready;
mod selection;
mod sheet;
mod vectors;

use egui::{Align, CentralPanel, Layout, Margin, Panel, Popup, ScrollArea, Ui};
use tram_adf::{Part, Place};

pub(crate) use paint::Overlay;
pub(crate) use path::{CriticalPath, Hop};
pub(crate) use selection::{Selection, counted};

use crate::run::Runner;
use crate::view_context::ViewContext;
use crate::widgets;
use crate::{theme, window};
use menu::{Menu, Wish};
use outline::Outline;

const INSPECTOR_WIDTH: f32 = 352.0;
/// What the panels leave to the diagram, however far they are dragged.
const LEAST_DIAGRAM: egui::Vec2 = egui::vec2(400.0, 180.0);
/// In a narrower toolbar, the longer button for the connections goes into a menu.
const FULL_TOOLBAR: f32 = 620.0;

#[derive(Default)]
pub(crate) struct MachineView {
    canvas: canvas::Canvas,
    inspector: inspector::Inspector,
    menu: Option<Menu>,
    hides_utilisation: bool,
    hides_path: bool,
    /// A field, a menu or a prompt had the keyboard in the last frame. The Escape that ends that does nothing else.
    was_keyboard_taken: bool,
}

impl MachineView {
    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, runner: &Runner) {
        if let Some(wish) = Menu::show(&mut self.menu, ui, cx) {
            self.grant(ui, wish);
        }
        let spare = ui.available_width() - LEAST_DIAGRAM.x - INSPECTOR_WIDTH;
        let list = Panel::left("parts").frame(theme::panel(ui)).size_range(170.0..=spare.clamp(170.0, 400.0));
        let list = list.default_size((ui.available_width() * 0.17).clamp(184.0, 216.0));
        let outline = list.show(ui, |ui| widgets::scrolling(ui, |ui| Outline::show(ui, cx))).inner;

        let widest = (ui.available_width() - LEAST_DIAGRAM.x).clamp(INSPECTOR_WIDTH, 700.0);
        let inspector = Panel::right("inspector").frame(theme::panel(ui)).default_size(INSPECTOR_WIDTH);
        inspector.size_range(INSPECTOR_WIDTH..=widest).show(ui, |ui| {
            let area = ScrollArea::vertical().id_salt(cx.selection.single()).auto_shrink(false);
            area.show(ui, |ui| {
                self.inspector.ui(ui, cx);
                widgets::follow_focus(ui);
            });
        });

        let (frame, height) = (theme::panel(ui).inner_margin(Margin::symmetric(12, 0)), ui.available_height());
        let problems =
            Panel::bottom("problems").frame(frame).resizable(true).default_size((height * 0.25).clamp(104.0, 150.0));
        problems.size_range(40.0..=(height - LEAST_DIAGRAM.y).max(104.0)).show(ui, |ui| problems::ui(ui, cx, runner));

        CentralPanel::no_frame().show(ui, |ui| self.diagram(ui, cx, runner));
        if !self.was_keyboard_taken && !is_keyboard_taken(ui) {
            self.keys(ui, cx, outline.focused);
        }
        if let Some(opening) = outline.opening.or(self.canvas.opening.take()) {
            self.menu = Some(Menu::new(opening, cx));
            ui.ctx().request_repaint();
        }
        self.was_keyboard_taken = is_keyboard_taken(ui);
    }

    pub fn reveal(&mut self, place: Place) {
        self.canvas.reveal(place.part());
        self.inspector.reveal(place);
    }

    fn grant(&mut self, ui: &Ui, wish: Wish) {
        match wish {
            Wish::Rename => self.inspector.renames = true,
            Wish::Fit => self.canvas.fit(),
        }
        ui.ctx().request_repaint();
    }

    fn diagram(&mut self, ui: &mut Ui, cx: &mut ViewContext, runner: &Runner) {
        let utilisation = runner.outcome_for(cx.design).map(|outcome| &outcome.utilisation);
        widgets::toolbar(ui, "tools", |ui| self.tools(ui, cx, utilisation.is_some()));
        let path = cx.critical_path.clone().filter(|_| !self.hides_path);
        if let Some(path) = &path {
            let frame = theme::paper(ui, 0).inner_margin(Margin::symmetric(12, 4));
            Panel::bottom("path").frame(frame).show_separator_line(false).show(ui, |ui| path.list(ui, cx));
        }
        let lit = path.map(Overlay::of_path);
        self.canvas.ui(ui, cx, lit.as_ref().or(utilisation.filter(|_| !self.hides_utilisation)), true);
    }

    fn tools(&mut self, ui: &mut Ui, cx: &mut ViewContext, has_run: bool) {
        if ui.available_width() >= FULL_TOOLBAR {
            window::interconnect_buttons(ui, cx, has_run);
        } else {
            window::connect_button(ui, cx);
            let more = ui.menu_button("…", |ui| crate::menu::keyed(ui, |ui| window::prune_button(ui, cx, has_run)));
            more.response.accessible_name("More on connections").on_hover_text("More on connections");
        }
        let has_path = cx.critical_path.is_some();
        if has_run {
            let mut shown = !self.hides_utilisation && (self.hides_path || !has_path);
            if ui
                .checkbox(&mut shown, "Utilisation")
                .on_hover_text("Colour each part by how busy the program keeps it")
                .changed()
            {
                (self.hides_utilisation, self.hides_path) = (!shown, self.hides_path || has_path);
            }
        }
        if has_path {
            let mut shown = !self.hides_path;
            ui.checkbox(&mut shown, "Critical path").on_hover_text("Light the path that limits the clock");
            self.hides_path = !shown;
        } else {
            // The next one that is found is shown.
            self.hides_path = false;
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.canvas.zoom_buttons(ui));
    }
}

fn is_keyboard_taken(ui: &Ui) -> bool {
    ui.ctx().text_edit_focused()
        || Popup::is_any_open(ui.ctx())
        || ui.memory(|memory| memory.top_modal_layer().is_some())
}

/// The part's kind and name, as a sentence would start: "Bus B1".
pub(crate) fn title(machine: &tram_adf::Machine, part: Part) -> String {
    widgets::capitalised(&machine.describe(Place::Part(part)))
}
