//! The Machine view: the list of parts, the diagram, the inspector and the problems.

pub(crate) mod canvas;
mod inspector;
mod paint;
pub(crate) mod parts;
mod path;
pub(crate) mod ready;
mod selection;
pub(crate) mod vectors;

use egui::{Align, CentralPanel, Layout, Panel, RichText, ScrollArea, Ui};
use tram_adf::{Part, Place};

pub(crate) use paint::Overlay;
pub(crate) use path::{CriticalPath, Hop, Site};
pub(crate) use selection::Selection;

use crate::view_context::{Command, ViewContext};
use crate::widgets;
use crate::{theme, window};

#[derive(Default)]
pub(crate) struct MachineView {
    canvas: canvas::Canvas,
    inspector: inspector::Inspector,
    hides_utilisation: bool,
}

impl MachineView {
    /// `utilisation` is there if this very design has been run.
    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, utilisation: Option<&Overlay>) {
        Panel::left("parts").frame(theme::panel(ui)).default_size(216.0).size_range(170.0..=400.0).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| parts::outline(ui, cx));
        });
        Panel::right("inspector").frame(theme::panel(ui)).default_size(352.0).size_range(352.0..=700.0).show(
            ui,
            |ui| {
                let area = ScrollArea::vertical().id_salt(&cx.selection).auto_shrink(false);
                area.show(ui, |ui| self.inspector.ui(ui, cx));
            },
        );
        let frame = theme::panel(ui).inner_margin(egui::Margin::symmetric(12, 0));
        Panel::bottom("problems").frame(frame).resizable(true).default_size(104.0).min_size(60.0).show(ui, |ui| {
            problems(ui, cx);
        });
        CentralPanel::no_frame().show(ui, |ui| {
            widgets::toolbar(ui, "tools", |ui| self.tools(ui, cx, utilisation.is_some()));
            self.canvas.ui(ui, cx, utilisation.filter(|_| !self.hides_utilisation), true);
        });
    }

    pub fn reveal(&mut self, place: Place) {
        self.canvas.reveal(place.part());
        self.inspector.reveal(place);
    }

    fn tools(&mut self, ui: &mut Ui, cx: &mut ViewContext, has_run: bool) {
        window::interconnect_buttons(ui, cx, has_run);
        if has_run {
            let mut shown = !self.hides_utilisation;
            ui.checkbox(&mut shown, "Utilisation").on_hover_text("Colour each part by how busy the program keeps it");
            self.hides_utilisation = !shown;
            if shown && ui.available_width() > 220.0 {
                legend(ui);
            }
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.canvas.zoom_buttons(ui));
    }
}

/// The colours of utilisation.
pub(crate) fn legend(ui: &mut Ui) {
    let (area, _) = ui.allocate_exact_size(egui::vec2(80.0, 6.0), egui::Sense::hover());
    for step in 0..40_u8 {
        let slice = area.with_min_x(area.left() + 2.0 * f32::from(step));
        ui.painter().rect_filled(slice, 0.0, theme::heat(ui, f32::from(step) / 39.0));
    }
}

fn problems(ui: &mut Ui, cx: &mut ViewContext) {
    let findings = cx.review.findings();
    let count = findings.len();
    widgets::section(ui, &if count == 0 { "Problems".to_owned() } else { format!("Problems ({count})") });
    if count == 0 {
        ui.weak("None. Problems appear here as you edit.");
    }
    let height = ui.spacing().interact_size.y;
    ui.spacing_mut().item_spacing.y = 0.0;
    ScrollArea::vertical().auto_shrink(false).show_rows(ui, height, findings.len(), |ui, visible| {
        for finding in &findings[visible] {
            let pieces = [
                finding.tone.symbol(ui),
                RichText::new(format!("  {}.  ", finding.message)),
                RichText::new(&finding.remedy).weak(),
            ];
            let row = egui::Button::selectable(false, widgets::joined(ui, pieces)).truncate();
            let response = ui.add(row).accessible_name(&finding.message);
            if let Some(place) = cx.review.place(finding).filter(|_| response.clicked()) {
                cx.send(Command::Reveal(place));
            }
        }
    });
}

/// The part's kind and name, as a sentence would start: "Bus B1".
pub(crate) fn title(machine: &tram_adf::Machine, part: Part) -> String {
    widgets::capitalised(&machine.describe(Place::Part(part)))
}
