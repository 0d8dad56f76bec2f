//! A scatter plot of designs, cycles against area, whose points can be clicked.

use egui::{Align2, FontId, Pos2, Rect, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};
use tram_adf::diagram::Ink;

use crate::theme;
use crate::widgets::grouped;

pub(crate) struct Point {
    pub name: String,
    /// A few characters that stand beside it.
    pub tag: String,
    pub cycles: u64,
    pub luts: u32,
    pub instruction_bits: u32,
    pub is_current: bool,
    /// It is drawn faintly, and cannot be clicked.
    pub is_minor: bool,
}

/// Maps values to the unit interval, logarithmically if they lie far apart.
struct Axis {
    ends: [f64; 2],
    is_logarithmic: bool,
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values.fold((f64::MAX, 1.0_f64), |(low, high), it| (low.min(it.max(1.0)), high.max(it)));
        let low = low.min(high);
        if high / low > 8.0 {
            return Self { ends: [low / 1.25, high * 1.25], is_logarithmic: true };
        }
        let margin = ((high - low) * 0.12).max(high * 0.02).max(2.0);
        Self { ends: [(low - margin).max(0.0), high + margin], is_logarithmic: false }
    }

    fn share(&self, value: f64) -> f32 {
        let scale = |value: f64| if self.is_logarithmic { value.max(0.5).ln() } else { value };
        ((scale(value) - scale(self.ends[0])) / (scale(self.ends[1]) - scale(self.ends[0]))) as f32
    }

    /// Round values, about `count` of them on a linear axis.
    fn ticks(&self, count: f64) -> Vec<f64> {
        let [low, high] = self.ends;
        let round = (0..19).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
        if self.is_logarithmic {
            return round.filter(|value| (low..=high).contains(value)).collect();
        }
        let step = round.into_iter().find(|step| (high - low) / step <= count).unwrap_or(high);
        ((low / step).ceil() as u64..=(high / step) as u64).map(|index| index as f64 * step).collect()
    }
}

/// Fills what is left of `ui`. A line of steps joins the points that no other beats. Gives the one that is clicked.
pub(crate) fn scatter(ui: &mut Ui, points: &[Point], hint: &str) -> Option<usize> {
    let (whole, _) = ui.allocate_exact_size(ui.available_size().max(vec2(160.0, 120.0)), Sense::hover());
    let area = Rect::from_min_max(whole.min + vec2(72.0, 22.0), whole.max - vec2(20.0, 38.0));
    let across = Axis::new(points.iter().map(|point| point.luts.into()));
    let up = Axis::new(points.iter().map(|point| point.cycles as f64));
    let x = |luts: f64| area.left() + area.width() * across.share(luts);
    let y = |cycles: f64| area.bottom() - area.height() * up.share(cycles);
    let place = |point: &Point| pos2(x(point.luts.into()), y(point.cycles as f64));

    let painter = ui.painter_at(whole);
    let (font, faint) = (FontId::proportional(11.5), theme::ink(ui, Ink::Faint));
    let rule = ui.visuals().widgets.noninteractive.bg_stroke;
    for tick in across.ticks(f64::from(area.width() / 80.0).max(2.0)) {
        painter.vline(x(tick), area.y_range(), rule);
        painter.text(pos2(x(tick), area.bottom() + 5.0), Align2::CENTER_TOP, grouped(tick as u64), font.clone(), faint);
    }
    for tick in up.ticks(f64::from(area.height() / 40.0).max(2.0)) {
        painter.hline(area.x_range(), y(tick), rule);
        painter.text(pos2(area.left() - 6.0, y(tick)), Align2::RIGHT_CENTER, grouped(tick as u64), font.clone(), faint);
    }
    painter.text(pos2(area.left() - 6.0, whole.top()), Align2::RIGHT_TOP, "Cycles", font.clone(), faint);
    painter.text(pos2(area.center().x, whole.bottom()), Align2::CENTER_BOTTOM, "Estimated LUTs", font.clone(), faint);

    let mut by_area: Vec<&Point> = points.iter().collect();
    by_area.sort_by_key(|point| (point.luts, point.cycles));
    let mut steps: Vec<Pos2> = Vec::new();
    for centre in by_area.into_iter().map(place) {
        match steps.last().copied() {
            None => steps.push(centre),
            Some(last) if centre.y > last.y => steps.extend([pos2(centre.x, last.y), centre]),
            Some(_) => {}
        }
    }
    painter.line(steps, Stroke::new(1.5, theme::accent(ui).gamma_multiply(0.45)));

    let mut order: Vec<usize> = (0..points.len()).collect();
    order.sort_by_key(|&index| (points[index].is_current, !points[index].is_minor));
    let mut tags: Vec<Rect> = Vec::new();
    let mut clicked = None;
    for index in order {
        let (point, centre) = (&points[index], place(&points[index]));
        let response =
            ui.interact(Rect::from_center_size(centre, vec2(14.0, 14.0)), ui.make_persistent_id(index), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(egui::Role::Button, true, format!("Point of {}", point.name)));
        let (radius, colour) = match point {
            Point { is_current: true, .. } => (6.5, theme::HIGHLIGHT),
            Point { is_minor: true, .. } => (3.0, theme::ink(ui, Ink::Bus)),
            _ => (5.0, theme::accent(ui)),
        };
        let radius = radius + if response.hovered() { 1.5 } else { 0.0 };
        painter.circle(centre, radius, colour, Stroke::new(1.0, theme::ink(ui, Ink::Paper)));
        let tag = painter.layout_no_wrap(point.tag.clone(), font.clone(), faint);
        let room = Align2::LEFT_BOTTOM.anchor_size(centre + vec2(6.0, -3.0), tag.size());
        if !point.tag.is_empty() && tags.iter().all(|other| !other.intersects(room)) {
            painter.galley(room.min, tag, faint);
            tags.push(room);
        }
        let response = response.on_hover_cursor(egui::CursorIcon::PointingHand).on_hover_ui(|ui| {
            ui.label(&point.name);
            ui.label(format!("{} cycles, {} LUTs", grouped(point.cycles), grouped(point.luts)));
            ui.label(format!("{}-bit instructions", point.instruction_bits));
            if !point.is_minor {
                ui.weak(hint);
            }
        });
        clicked = clicked.or((response.clicked() && !point.is_minor).then_some(index));
    }
    clicked
}
