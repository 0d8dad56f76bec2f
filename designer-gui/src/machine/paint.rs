//! Painting the diagram's marks, with the selection and what a program does on top.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use egui::epaint::TextShape;
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, pos2, vec2};
use tram_adf::diagram::{Anchor, Diagram, Ink, Mark, Shape};
use tram_adf::{BusId, Part, SocketId};

use super::CriticalPath;
use super::canvas::{Target, bounds};
use crate::theme;
use crate::view_context::ViewContext;
use crate::widgets::Tone;

/// What a program does with the machine.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overlay {
    /// The share of cycles in which each part is at work.
    pub busy: HashMap<Part, f32>,
    /// The connections that moves pass through. The others are dimmed.
    pub used: HashSet<(SocketId, BusId)>,
    /// It shows one cycle, whose moves are lit, and not a whole run.
    pub is_one_cycle: bool,
    /// If there is one, it is lit instead.
    pub path: Option<Arc<CriticalPath>>,
}

impl Overlay {
    pub fn of_path(path: impl Into<Arc<CriticalPath>>) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }
}

pub(super) struct Scene<'a, 'd> {
    pub cx: &'a ViewContext<'d>,
    pub diagram: &'a Diagram,
    pub frame: Rect,
    pub origin: Pos2,
    pub overlay: Option<&'a Overlay>,
    pub hovered: Option<Target>,
}

impl Scene<'_, '_> {
    pub fn paint(&self, ui: &Ui) {
        let painter = ui.painter_at(self.frame);
        painter.rect_filled(self.frame, 0.0, theme::ink(ui, Ink::Paper));
        self.bands(ui, &painter);
        let is_label = |mark: &&Mark| matches!((mark.part, &mark.shape), (Part::Bus(_), Shape::Text { .. }));
        for mark in self.diagram.marks.iter().filter(|mark| !is_label(mark)) {
            self.mark(ui, &painter, mark, self.origin);
        }
        self.badges(ui, &painter);
        if let Some(Target::Crossing(socket, bus)) = self.hovered {
            let centre = self.origin + vec2(self.diagram.columns[socket], self.diagram.rows[bus]);
            let radius = (self.diagram.pitch[0] * 0.32).max(5.0);
            painter.circle_stroke(centre, radius, Stroke::new(1.5, theme::ink(ui, Ink::Text)));
        }

        let pinned = self.pinned_origin();
        if pinned != self.origin {
            let [[left, top], [_, bottom]] = self.diagram.grid;
            let gutter = Rect::from_min_max(pinned + vec2(0.0, top + 12.0), pinned + vec2(left, bottom + 4.0));
            painter.rect_filled(gutter, 0.0, theme::ink(ui, Ink::Paper));
        }
        self.diagram.marks.iter().filter(is_label).for_each(|mark| self.mark(ui, &painter, mark, pinned));
    }

    /// Tells screen readers where the parts are.
    pub fn name_parts(&self, ui: &Ui) {
        for part in self.cx.machine.parts() {
            let origin = if matches!(part, Part::Bus(_)) { self.pinned_origin() } else { self.origin };
            let area = bounds(self.diagram, part).map(|area| area.translate(origin.to_vec2()));
            if let Some(area) = area.filter(|area| self.frame.intersects(*area)) {
                let response = ui.interact(area, ui.make_persistent_id(part), Sense::hover());
                let name = || super::title(self.cx.machine, part);
                response.widget_info(|| WidgetInfo::labeled(egui::Role::GraphicsSymbol, true, name()));
            }
        }
    }

    /// Where the names of the buses are drawn from, so that they stay in sight.
    fn pinned_origin(&self) -> Pos2 {
        pos2(self.origin.x.max(self.frame.left()), self.origin.y)
    }

    /// Shades the row of a bus, or the column of a socket, that is selected or under the pointer.
    fn bands(&self, ui: &Ui, painter: &Painter) {
        let hovered = match self.hovered {
            Some(Target::Crossing(socket, bus)) => vec![Part::Socket(socket), Part::Bus(bus)],
            Some(Target::Part(part)) => vec![part],
            None => Vec::new(),
        };
        let [[_, top], [right, bottom]] = self.diagram.grid;
        let selected = self.cx.selection.parts().iter().map(|&part| (part, 0.2));
        for (part, strength) in hovered.into_iter().map(|part| (part, 0.08)).chain(selected) {
            let sockets = self.cx.machine.part_sockets(part);
            let mut areas: Vec<Rect> =
                sockets.iter().filter_map(|&id| bounds(self.diagram, Part::Socket(id))).collect();
            areas.iter_mut().for_each(|area| (area.min.y, area.max.y) = (top, bottom));
            if let (Part::Bus(_), Some(label)) = (part, bounds(self.diagram, part)) {
                areas.push(label.with_max_x(right + 4.0));
            }
            let strength = if matches!(part, Part::Bus(_) | Part::Socket(_)) { strength } else { strength * 0.4 };
            for area in areas {
                painter.rect_filled(
                    area.translate(self.origin.to_vec2()),
                    0.0,
                    theme::accent(ui).gamma_multiply(strength),
                );
            }
        }
    }

    /// Marks the blocks that have a problem.
    fn badges(&self, ui: &Ui, painter: &Painter) {
        let review = self.cx.review;
        let places = review.findings().iter().filter_map(|finding| Some((review.place(finding)?.part(), finding.tone)));
        let worst: HashMap<Part, Tone> = places.rev().collect();
        for (part, tone) in worst.into_iter().filter(|(part, _)| !matches!(part, Part::Socket(_) | Part::Bus(_))) {
            if let Some(area) = bounds(self.diagram, part) {
                let centre = self.origin + area.right_top().to_vec2() + vec2(-2.0, 2.0);
                painter.circle(centre, 5.0, tone.colour(ui), Stroke::new(2.0, theme::ink(ui, Ink::Paper)));
            }
        }
    }

    /// The colours of a mark's outline and of its inside.
    fn colours(&self, ui: &Ui, mark: &Mark) -> (Color32, Color32) {
        let plain = (theme::ink(ui, mark.ink), theme::tint(ui, mark.ink));
        let Some(overlay) =
            self.overlay.filter(|_| !matches!(mark.shape, Shape::Text { .. }) && mark.ink != Ink::Paper)
        else {
            return plain;
        };
        let paper = theme::ink(ui, Ink::Paper);
        let dimmed = (paper.lerp_to_gamma(plain.0, 0.3), paper.lerp_to_gamma(plain.1, 0.5));
        let lit = |colour| (colour, paper.lerp_to_gamma(colour, 0.26));
        match (mark.part, mark.bus, overlay.busy.get(&mark.part)) {
            (Part::Socket(socket), Some(bus), _) if !overlay.used.contains(&(socket, bus)) => dimmed,
            (_, _, Some(_)) if overlay.is_one_cycle => lit(theme::HIGHLIGHT),
            (_, _, None) if overlay.is_one_cycle && mark.ink != Ink::Wire => dimmed,
            (Part::Socket(_), ..) | (_, _, None) => plain,
            (_, _, Some(&share)) => lit(theme::heat(ui, share)),
        }
    }

    fn mark(&self, ui: &Ui, painter: &Painter, mark: &Mark, origin: Pos2) {
        let place = |point: &[f32; 2]| origin + Vec2::from(point);
        let sight = self.frame.expand(120.0);
        let (colour, fill) = self.colours(ui, mark);
        match &mark.shape {
            Shape::Block([min, max]) => {
                let area = Rect::from_min_max(place(min), place(max));
                let radius = (area.width() / 6.0).min(7.0);
                let is_hovered = self.hovered == Some(Target::Part(mark.part));
                let stroke = Stroke::new(if is_hovered { 2.0 } else { 1.0 }, colour);
                painter.rect(area, radius, fill, stroke, StrokeKind::Inside);
                if self.cx.selection.contains(mark.part) {
                    let ring = Stroke::new(2.0, theme::ink(ui, Ink::Text));
                    painter.rect_stroke(area, radius, ring, StrokeKind::Middle);
                }
            }
            Shape::Line(points, thickness) => {
                let stroke = Stroke::new(*thickness, colour);
                for [a, b] in points.array_windows() {
                    painter.line_segment([place(a), place(b)], stroke);
                }
            }
            Shape::Dot(centre, radius) if sight.contains(place(centre)) => {
                painter.circle_filled(place(centre), *radius, colour);
            }
            Shape::Arrow(corners) => {
                painter.add(egui::Shape::convex_polygon(corners.iter().map(place).collect(), colour, Stroke::NONE));
            }
            Shape::Text { at, text, size, anchor } if sight.contains(place(at)) => {
                // Whole and half sizes only, so that zooming does not fill the glyph atlas.
                let galley =
                    painter.layout_no_wrap(text.clone(), FontId::proportional((size * 2.0).round() / 2.0), colour);
                let (align, size) = match anchor {
                    Anchor::Start => (Align2::LEFT_CENTER, galley.size()),
                    Anchor::Middle => (Align2::CENTER_CENTER, galley.size()),
                    Anchor::End => (Align2::RIGHT_CENTER, galley.size()),
                    Anchor::Upright => (Align2::CENTER_CENTER, galley.size().yx()),
                };
                let area = align.anchor_size(place(at), size);
                painter.add(match anchor {
                    Anchor::Upright => {
                        TextShape::new(area.left_bottom(), galley, colour).with_angle(-std::f32::consts::FRAC_PI_2)
                    }
                    _ => TextShape::new(area.min, galley, colour),
                });
            }
            Shape::Dot(..) | Shape::Text { .. } => {}
        }
    }
}
