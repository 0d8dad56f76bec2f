//! Painting the diagram's marks, with the selection and what a program does on top.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use egui::epaint::TextShape;
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, pos2, vec2};
use tram_adf::diagram::{Anchor, Ink, Mark, Shape, Zone};
use tram_adf::{BusId, Part, SocketId};

use super::CriticalPath;
use super::sheet::{Sheet, Target};
use crate::theme;
use crate::view_context::ViewContext;
use crate::widgets::Tone;

/// The size of the key to the colours.
const KEY: Vec2 = vec2(68.0, 58.0);

/// What a program does with the machine.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overlay {
    /// The share of cycles in which each part is at work.
    pub busy: HashMap<Part, f32>,
    /// The connections that moves pass through. The others are hollow.
    pub used: HashSet<(SocketId, BusId)>,
    /// It shows one cycle, whose moves are lit, and not a whole run.
    pub is_one_cycle: bool,
    /// If there is one, it is lit instead.
    pub path: Option<Arc<CriticalPath>>,
}

impl Overlay {
    pub fn of_path(path: impl Into<Arc<CriticalPath>>) -> Self {
        let path = path.into();
        let busy = path.parts().map(|part| (part, 1.0)).collect();
        Self { busy, used: path.connections.iter().copied().collect(), is_one_cycle: true, path: Some(path) }
    }

    pub(super) fn is_of_a_run(&self) -> bool {
        !self.is_one_cycle
    }
}

pub(super) struct Scene<'a, 'd> {
    pub cx: &'a ViewContext<'d>,
    pub sheet: &'a Sheet,
    pub overlay: Option<&'a Overlay>,
    pub hovered: Option<Target>,
}

impl Scene<'_, '_> {
    pub fn paint(&self, ui: &Ui) {
        let sheet = self.sheet;
        let painter = ui.painter_at(sheet.frame);
        painter.rect_filled(sheet.frame, 0.0, theme::ink(ui, Ink::Paper));
        self.bands(ui, &painter);
        for zone in [Zone::Body, Zone::Gutter, Zone::Head] {
            let painter = painter.with_clip_rect(sheet.window(zone));
            sheet.diagram.marks.iter().filter(|mark| mark.zone == zone).for_each(|mark| self.mark(ui, &painter, mark));
        }
        self.edges(ui, &painter);
        self.badges(ui, &painter);
        match self.overlay {
            Some(Overlay { path: Some(path), .. }) => path.paint(ui, self.cx.machine, sheet),
            Some(overlay) if overlay.is_of_a_run() => self.key(ui, &painter),
            _ => {}
        }
        if let Some(Target::Crossing(socket, bus)) = self.hovered
            && let Some(centre) = sheet.column(socket).zip(sheet.row(bus))
        {
            let radius = (sheet.diagram.pitch[0].min(sheet.diagram.pitch[1]) * 0.32).max(5.0);
            painter.circle_stroke(centre.into(), radius, Stroke::new(1.5, theme::ink(ui, Ink::Text)));
        }
    }

    /// Tells screen readers where the parts in sight are.
    pub fn name_parts(&self, ui: &Ui) {
        for part in self.cx.machine.parts() {
            if let Some(area) = self.sheet.seen_area(part) {
                let response = ui.interact(area, ui.make_persistent_id(part), Sense::hover());
                let name = || super::title(self.cx.machine, part);
                response.widget_info(|| WidgetInfo::labeled(egui::Role::GraphicsSymbol, true, name()));
            }
        }
    }

    /// Shades the row of a bus, or the column of a socket, that is selected or under the pointer.
    fn bands(&self, ui: &Ui, painter: &Painter) {
        let (sheet, grid) = (self.sheet, self.sheet.grid());
        let hovered = match self.hovered {
            Some(Target::Crossing(socket, bus)) => vec![Part::Socket(socket), Part::Bus(bus)],
            Some(Target::Part(part)) => vec![part],
            None => Vec::new(),
        };
        let selected = self.cx.selection.parts().iter().map(|&part| (part, 0.2));
        for (part, strength) in hovered.into_iter().map(|part| (part, 0.08)).chain(selected) {
            let strength = if matches!(part, Part::Bus(_) | Part::Socket(_)) { strength } else { strength * 0.4 };
            let sockets = self.cx.machine.part_sockets(part).into_iter();
            let columns = sockets.filter_map(|socket| sheet.seen_area(Part::Socket(socket)));
            let row = Some(part).filter(|part| matches!(part, Part::Bus(_))).and_then(|part| sheet.seen_area(part));
            let columns = columns.map(|area| area.with_max_y(grid.bottom().max(area.bottom())));
            for area in columns.chain(row.map(|area| area.with_max_x(grid.right() + 4.0))) {
                painter.rect_filled(area, 0.0, theme::accent(ui).gamma_multiply(strength));
            }
        }
    }

    /// Rules off the head and the gutter while something is scrolled beneath them.
    fn edges(&self, ui: &Ui, painter: &Painter) {
        let (sheet, stroke) = (self.sheet, Stroke::new(1.0, theme::ink(ui, Ink::Wire)));
        let corner = sheet.window(Zone::Body).min;
        if sheet.origin(Zone::Head) != sheet.origin(Zone::Body) {
            painter.hline(sheet.frame.x_range(), corner.y, stroke);
        }
        if sheet.origin(Zone::Gutter) != sheet.origin(Zone::Body) {
            painter.vline(corner.x, sheet.frame.y_range(), stroke);
        }
    }

    /// Marks the blocks and the buses that have a problem.
    fn badges(&self, ui: &Ui, painter: &Painter) {
        let review = self.cx.review;
        let places = review.findings().iter().filter_map(|finding| Some((review.place(finding)?.part(), finding.tone)));
        let worst: HashMap<Part, Tone> = places.rev().collect();
        for (part, tone) in worst {
            let Some(area) = self.sheet.seen_area(part) else { continue };
            let rim = Stroke::new(2.0, theme::ink(ui, Ink::Paper));
            match part {
                Part::Bus(_) => painter.circle_filled(area.left_center() + vec2(4.0, 0.0), 2.5, tone.colour(ui)),
                Part::Socket(_) => painter.circle(area.center(), 4.0, tone.colour(ui), rim),
                _ => painter.circle(area.right_top() + vec2(-2.0, 2.0), 5.0, tone.colour(ui), rim),
            };
        }
    }

    /// Says what the colours of a run mean, in the corner between the head and the gutter.
    fn key(&self, ui: &Ui, painter: &Painter) {
        let start = pos2(self.sheet.origin(Zone::Gutter).x + 10.0, self.sheet.corner().y - KEY.y - 16.0);
        if start.y < self.sheet.frame.top() {
            return;
        }
        let label = |at: Vec2, align, text: &str| {
            painter.text(start + at, align, text, FontId::proportional(10.5), theme::ink(ui, Ink::Faint));
        };
        label(vec2(0.0, 6.0), Align2::LEFT_CENTER, "idle");
        label(vec2(KEY.x, 6.0), Align2::RIGHT_CENTER, "busy");
        let mut ramp = egui::Mesh::default();
        for step in 0..=16_u8 {
            let (share, next) = (f32::from(step) / 16.0, 2 * u32::from(step));
            [15.0, 20.0]
                .into_iter()
                .for_each(|y| ramp.colored_vertex(start + vec2(KEY.x * share, y), theme::heat(ui, share)));
            if step > 0 {
                ramp.add_triangle(next - 2, next - 1, next);
                ramp.add_triangle(next - 1, next, next + 1);
            }
        }
        painter.add(ramp);
        for (y, text, is_hollow) in [(35.0, "used", false), (51.0, "unused", true)] {
            dot(ui, painter, start + vec2(4.0, y), 4.0, theme::accent(ui), is_hollow);
            label(vec2(13.0, y), Align2::LEFT_CENTER, text);
        }
    }

    fn is_idle_connection(&self, mark: &Mark) -> bool {
        match (mark.part, mark.bus, self.overlay) {
            (Part::Socket(socket), Some(bus), Some(overlay)) => !overlay.used.contains(&(socket, bus)),
            _ => false,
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
        let dimmed = (paper.lerp_to_gamma(plain.0, 0.45), paper.lerp_to_gamma(plain.1, 0.5));
        let lit = |colour| (colour, paper.lerp_to_gamma(colour, 0.26));
        // A path draws the stretches of wire that it takes.
        let is_left_to_path = overlay.path.is_some() && matches!(mark.shape, Shape::Line(..));
        let share = overlay.busy.get(&mark.part).filter(|_| !is_left_to_path);
        match (overlay.is_one_cycle, mark.part, share) {
            (true, ..) if self.is_idle_connection(mark) => dimmed,
            (true, _, Some(_)) => lit(theme::HIGHLIGHT),
            (true, _, None) if mark.ink != Ink::Wire => dimmed,
            (_, Part::Socket(_), _) | (_, _, None) => plain,
            (false, _, Some(&share)) => lit(theme::heat(ui, share)),
        }
    }

    fn mark(&self, ui: &Ui, painter: &Painter, mark: &Mark) {
        let (origin, sight) = (self.sheet.origin(mark.zone), painter.clip_rect());
        let place = |point: &[f32; 2]| origin + Vec2::from(point);
        if matches!(&mark.shape, Shape::Dot(centre, radius) if !sight.expand(*radius).contains(place(centre))) {
            return;
        }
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
                let is_chosen = matches!(mark.part, Part::Bridge(_)) && self.cx.selection.contains(mark.part);
                let stroke =
                    if is_chosen { Stroke::new(2.0, theme::accent(ui)) } else { Stroke::new(*thickness, colour) };
                for [a, b] in points.array_windows() {
                    painter.line_segment([place(a), place(b)], stroke);
                }
            }
            Shape::Dot(centre, radius) => {
                dot(ui, painter, place(centre), *radius, colour, self.is_idle_connection(mark))
            }
            Shape::Arrow(corners) => {
                painter.add(egui::Shape::convex_polygon(corners.iter().map(place).collect(), colour, Stroke::NONE));
            }
            Shape::Text { at, text, size, anchor } => {
                let is_title = mark.zone == Zone::Head && mark.ink == Ink::Text && *anchor == Anchor::Middle;
                let block = Some(mark.part).filter(|_| is_title).and_then(|part| self.sheet.area(part));
                if !block.map_or(sight.expand(120.0).contains(place(at)), |(_, block)| sight.intersects(block)) {
                    return;
                }
                // Whole and half sizes only, so that zooming does not fill the glyph atlas.
                let galley =
                    painter.layout_no_wrap(text.clone(), FontId::proportional((size * 2.0).round() / 2.0), colour);
                let (align, size) = match anchor {
                    Anchor::Start => (Align2::LEFT_CENTER, galley.size()),
                    Anchor::Middle => (Align2::CENTER_CENTER, galley.size()),
                    Anchor::End => (Align2::RIGHT_CENTER, galley.size()),
                    Anchor::Upright => (Align2::CENTER_CENTER, galley.size().yx()),
                };
                let mut at = place(at);
                if let Some((_, block)) = block {
                    // The name of a block that is half out of sight slides into the other half.
                    let (half, spare) = (size.x / 2.0 + 4.0, ((block.width() - size.x) / 2.0 - 4.0).max(0.0));
                    at.x = at.x.max(sight.left() + half).min(sight.right() - half).clamp(at.x - spare, at.x + spare);
                }
                let area = align.anchor_size(at, size);
                painter.add(match anchor {
                    Anchor::Upright => {
                        TextShape::new(area.left_bottom(), galley, colour).with_angle(-std::f32::consts::FRAC_PI_2)
                    }
                    _ => TextShape::new(area.min, galley, colour),
                });
            }
        }
    }
}

/// A ring is two discs, which the tessellator has ready, so that thousands of them stay quick.
fn dot(ui: &Ui, painter: &Painter, centre: Pos2, radius: f32, colour: Color32, is_hollow: bool) {
    painter.circle_filled(centre, radius, colour);
    if is_hollow {
        painter.circle_filled(centre, (radius - 1.3).max(radius * 0.6), theme::ink(ui, Ink::Paper));
    }
}
