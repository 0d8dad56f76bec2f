//! The list of breakpoints, with their conditions.

use egui::{Align, Label, Layout, RichText, ScrollArea, Sense, Ui};

use super::DebugContext;
use super::stops::Binding;
use super::wishes::{Place, Stop};
use crate::widgets::{self, Tone, capitalised, section_with};

/// It grows with the list, up to this height. It grows upwards, so the field comes last and stays where it is.
pub(super) fn ui(ui: &mut Ui, dx: &mut DebugContext, height: f32) {
    section_with(ui, "Breakpoints", |ui| {
        _ = ui.label(RichText::new("Click in the margin, or type one").small().weak())
    });
    let area = ScrollArea::vertical().id_salt("breakpoints").min_scrolled_height(height).max_height(height);
    area.auto_shrink([false, true]).show(ui, |ui| {
        ui.spacing_mut().item_spacing = egui::vec2(4.0, 2.0);
        let mut stops = std::mem::take(&mut dx.wishes.stops);
        stops.retain_mut(|stop| ui.push_id(stop.place.clone(), |ui| entry(ui, dx, stop)).inner);
        dx.wishes.stops = stops;
    });
    let hint = "Function, file:line, watch x";
    if let Some(text) = widgets::hinted_text(ui, "Break at", "", f32::INFINITY, hint).filter(|text| !text.is_empty()) {
        let (place, condition) = tram_sim::with_condition(&text);
        let place = Place::typed(place, &dx.outcome.program, dx.snapshot.function());
        dx.wishes.stop_at(place, condition.unwrap_or_default());
        ui.ctx().request_repaint();
    }
    ui.add_space(4.0);
}

/// Says whether it stays.
fn entry(ui: &mut Ui, dx: &mut DebugContext, stop: &mut Stop) -> bool {
    let (name, bound) = (stop.place.name(dx.outcome), dx.snapshot.line_of(&stop.place));
    let wished = if let Place::Line(line) = &stop.place { Some(line) } else { None };
    let row = ui.horizontal(|ui| {
        ui.add(egui::Checkbox::without_text(&mut stop.is_enabled)).accessible_name(format!("Pause at {name}"));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let is_removed = widgets::icon(ui, "×", &format!("Remove breakpoint at {name}")).clicked();
            let (field, width) = (format!("Condition at {name}"), ui.available_width() * 0.4);
            if let Some(text) = widgets::hinted_text(ui, &field, &stop.condition, width, "Condition") {
                stop.condition = text;
            }
            let text =
                if matches!(stop.place, Place::Line(_) | Place::Named(_)) { name.clone() } else { capitalised(&name) };
            let label = Label::new(text).truncate().sense(Sense::click());
            if ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(label)).inner.clicked() {
                dx.line_to_show = bound.or(wished).cloned();
            }
            is_removed
        })
    });
    let remark = match dx.snapshot.bindings.get(&stop.place) {
        Some(Binding::Refused(problem)) => RichText::new(problem).color(Tone::Doubtful.colour(ui)),
        Some(Binding::Waiting(function)) => RichText::new(format!("Is set at the next pause in {function}")).weak(),
        Some(Binding::Set(Some(line), _)) if wished.is_some_and(|wished| wished != line) => {
            RichText::new(format!("That line has no code, so it is at line {}", line.number)).weak()
        }
        _ => return !row.inner.inner,
    };
    ui.add(Label::new(remark.small()).wrap());
    !row.inner.inner
}
