//! The gallery of machines to start from.

use std::sync::Arc;

use egui::{Align, FontId, Layout, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, vec2};
use tram_adf::diagram::{Diagram, Ink, Shape};
use tram_adf::{Machine, Part};

use super::prompts::{offer_focus, scrolling};
use super::{Departure, Purpose};
use crate::storage::Recent;
use crate::view_context::Command;
use crate::{theme, widgets};

const CARD: Vec2 = vec2(268.0, 164.0);
const GAP: f32 = 12.0;
pub(super) const WIDTH: f32 = 3.0 * CARD.x + 2.0 * GAP;
const PICTURE_HEIGHT: f32 = 70.0;

pub(super) struct Template {
    name: &'static str,
    machine: Arc<Machine>,
    diagram: Diagram,
}

pub(super) fn all() -> Vec<Template> {
    let template = |name| {
        let machine = Arc::new(tram_adf::shipped(name)?);
        Some(Template { name, diagram: Diagram::new(&machine, [1.0, 1.0]), machine })
    };
    tram_adf::shipped_names().filter_map(template).collect()
}

pub(super) fn gallery(ui: &mut Ui, templates: &[Template], recent: &[Recent]) -> Option<Command> {
    let mut command = None;
    ui.spacing_mut().item_spacing = Vec2::splat(GAP);
    let mut first = None;
    scrolling(ui, 90.0, |ui| {
        // The cards share the width, of which a scroll bar may have taken some.
        let room = ui.available_width() + GAP;
        let width = (room / (room / CARD.x).floor().max(1.0) - GAP).floor();
        ui.horizontal_wrapped(|ui| {
            for template in templates {
                let card = card(ui, template, width);
                if card.clicked() {
                    command = Some(Command::Leave(Departure::New(template.machine.clone())));
                }
                first.get_or_insert(card);
            }
        });
    });
    ui.horizontal(|ui| {
        if ui.button("Open a file…").clicked() {
            command = Some(Command::Ask(Purpose::Open));
        }
        for Recent { path, .. } in recent.iter().take(3) {
            let name: String = widgets::file_name(path).chars().take(24).collect();
            if ui.link(name).on_hover_text(path.display().to_string()).clicked() {
                command = Some(Command::Leave(Departure::Open(path.clone())));
            }
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui.button("Start from nothing").clicked() {
                command = Some(Command::Leave(Departure::New(Arc::new(Machine {
                    little_endian: true,
                    ..Machine::default()
                }))));
            }
        });
    });
    first.iter().for_each(|card| offer_focus(ui, card));
    command
}

fn card(ui: &mut Ui, template: &Template, width: f32) -> egui::Response {
    let (area, response) = ui.allocate_exact_size(vec2(width, CARD.y), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(egui::Role::Button, true, template.name));
    let is_lit = response.hovered() || response.has_focus();
    let outline = if is_lit { Stroke::new(2.0, theme::accent(ui)) } else { ui.visuals().window_stroke };
    let painter = ui.painter_at(area);
    painter.rect(area, 8.0, theme::ink(ui, Ink::Paper), outline, StrokeKind::Inside);

    let inside = area.shrink(12.0);
    thumbnail(ui, &template.diagram, Rect::from_min_size(inside.min, vec2(inside.width(), PICTURE_HEIGHT)));
    let (corner, text) = (inside.min + vec2(0.0, PICTURE_HEIGHT + 10.0), theme::ink(ui, Ink::Text));
    painter.text(corner, egui::Align2::LEFT_TOP, template.name, FontId::proportional(16.0), text);
    let about = template.machine.comments.first().map_or("", |comment| comment.text.trim());
    let about =
        painter.layout(about.to_owned(), FontId::proportional(12.0), theme::ink(ui, Ink::Faint), inside.width());
    painter.galley(corner + vec2(0.0, 23.0), about, text);
    response.on_hover_cursor(egui::CursorIcon::PointingHand)
}

/// The units, sockets and buses without their text, stretched over `area`.
fn thumbnail(ui: &Ui, diagram: &Diagram, area: Rect) {
    let [[left, _], [right, bottom]] = diagram.grid;
    let whole = Rect::from_min_max([left, 0.0].into(), [right, bottom].into());
    let to_screen = egui::emath::RectTransform::from_to(whole, area);
    let place = |point: &[f32; 2]| to_screen.transform_pos_clamped(point.into());
    let is_shown = |part| matches!(part, Part::Bus(_) | Part::Socket(_) | Part::Unit(_) | Part::File(_));
    for mark in diagram.marks.iter().filter(|mark| is_shown(mark.part)) {
        let stroke = Stroke::new(1.0, theme::ink(ui, mark.ink));
        match &mark.shape {
            Shape::Block([min, max]) => {
                let block = Rect::from_min_max(place(min), place(max));
                ui.painter().rect(block, 2.0, theme::tint(ui, mark.ink), stroke, StrokeKind::Inside);
            }
            Shape::Line(points, _) => _ = ui.painter().line(points.iter().map(place).collect(), stroke),
            Shape::Dot(centre, _) => _ = ui.painter().circle_filled(place(centre), 1.3, stroke.color),
            Shape::Arrow(_) | Shape::Text { .. } => {}
        }
    }
}
