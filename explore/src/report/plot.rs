//! A scatter plot of time against a cost, as SVG. Both axes are logarithmic.

use std::fmt::Write;

use quick_xml::escape::escape;

use super::{Exploration, Point};
use crate::Figures;

const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 400.0;
const LEFT: f64 = 64.0;
const BOTTOM: f64 = HEIGHT - 46.0;
const EDGE: f64 = 14.0;

/// The least value on an axis.
const LEAST: f64 = 0.01;

/// Maps values to a stretch of the picture.
struct Axis {
    low: f64,
    high: f64,
    from: f64,
    to: f64,
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>, from: f64, to: f64) -> Self {
        let (low, high) =
            values.map(|it| it.max(LEAST)).fold((f64::MAX, LEAST), |(low, high), it| (low.min(it), high.max(it)));
        Self { low: low.min(high) / 1.12, high: high * 1.12, from, to }
    }

    fn place(&self, value: f64) -> f64 {
        let share = (value.max(LEAST) / self.low).ln() / (self.high / self.low).ln();
        ((self.from + share * (self.to - self.from)) * 10.0).round() / 10.0
    }

    /// Round values within it: the finest series that gives at most ten.
    fn ticks(&self) -> Vec<f64> {
        const SERIES: [&[u64]; 4] = [
            &[10, 11, 12, 14, 16, 18, 20, 22, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90],
            &[10, 15, 20, 30, 50, 70],
            &[10, 20, 50],
            &[10],
        ];
        let within = |series: &[u64]| {
            let all = (0..20).flat_map(|power| series.iter().map(move |&it| it as f64 * 10f64.powi(power - 3)));
            all.filter(|it| (self.low..=self.high).contains(it)).collect::<Vec<_>>()
        };
        SERIES.into_iter().map(within).find(|ticks| ticks.len() <= 10).unwrap_or_default()
    }
}

fn short(value: f64) -> String {
    let (scale, suffix) =
        [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|it| value >= it.0).unwrap_or((1.0, ""));
    format!("{}{suffix}", (value / scale * 100.0).round() / 100.0)
}

pub(super) fn svg(exploration: &Exploration, label: &str, cost: fn(&Figures) -> u32) -> String {
    let mut points: Vec<(&Point, Figures)> =
        exploration.points.iter().filter_map(|it| Some((it, it.figures?))).collect();
    let x = Axis::new(points.iter().map(|(_, it)| cost(it).into()), LEFT, WIDTH - EDGE);
    let y = Axis::new(points.iter().map(|(_, it)| it.microseconds()), BOTTOM, EDGE);
    let at = |figures: &Figures| (x.place(cost(figures).into()), y.place(figures.microseconds()));

    let mut svg =
        format!(r#"<svg class="plot" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="Time against {label}">"#);
    for (place, text) in x.ticks().into_iter().map(|tick| (x.place(tick), short(tick))) {
        let _ = write!(
            svg,
            r#"<path class="grid" d="M{place} {EDGE}V{BOTTOM}"/><text x="{place}" y="{}">{text}</text>"#,
            BOTTOM + 17.0
        );
    }
    for (place, text) in y.ticks().into_iter().map(|tick| (y.place(tick), short(tick))) {
        let _ = write!(
            svg,
            r#"<path class="grid" d="M{LEFT} {place}H{}"/><text class="end" x="{}" y="{place}" dy="4">{text}</text>"#,
            x.to,
            LEFT - 6.0
        );
    }
    let _ = write!(svg, r#"<path class="axis" d="M{LEFT} {EDGE}V{BOTTOM}H{}"/>"#, x.to);
    let _ = write!(svg, r#"<text x="{}" y="{}">{label}</text>"#, x.from.midpoint(x.to), HEIGHT - 8.0);
    let _ = write!(svg, r#"<text transform="translate(14 {}) rotate(-90)">Microseconds</text>"#, y.from.midpoint(y.to));

    points.sort_by_key(|(_, figures)| (cost(figures), figures.cycles));
    let (mut stairs, mut least) = (String::new(), f64::INFINITY);
    for (_, figures) in points.iter().filter(|(point, _)| point.on_front) {
        if figures.microseconds() < least {
            let (x, y) = at(figures);
            stairs += &if stairs.is_empty() { format!("M{x} {y}") } else { format!("H{x}V{y}") };
            least = figures.microseconds();
        }
    }
    let _ = write!(svg, r#"<path class="stairs" d="{stairs}"/>"#);

    points.sort_by_key(|(point, _)| (point.number == 0, point.on_front));
    for (Point { number, change, on_front, .. }, figures) in &points {
        let (x, y) = at(figures);
        let (class, radius) = if *number == 0 {
            ("start", 6)
        } else if *on_front {
            ("front", 4)
        } else {
            ("other", 3)
        };
        let title = format!("{number}: {}\n{}", super::html::brief(figures), escape(change));
        let circle =
            format!(r#"<circle class="{class}" cx="{x}" cy="{y}" r="{radius}"><title>{title}</title></circle>"#);
        svg += &if *on_front { format!("\n<a href=\"#m{number}\">{circle}</a>") } else { circle };
    }
    svg + "</svg>"
}
