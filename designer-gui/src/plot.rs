//! A scatter plot of designs, time against LUTs, whose points can be clicked.

use egui::{Align2, Pos2, Rect, RichText, Sense, Ui, WidgetInfo, vec2};
use egui_plot::{AxisHints, GridInput, GridMark, Line, Plot, PlotPoint, PlotUi, Points, Text};
use tram_adf::diagram::Ink;

use crate::theme;
use crate::widgets::grouped;

/// The least distance on the screen between the grid's vertical lines, and between its horizontal ones.
const GRID_SPACING: [f32; 2] = [70.0, 35.0];

/// The side of the square around a point in which it is hit, and in which no second tag is shown.
const REACH: f32 = 14.0;

pub(crate) struct Point {
    pub name: String,
    /// A few characters that stand beside it.
    pub tag: String,
    pub cycles: u64,
    pub microseconds: f64,
    pub luts: u32,
    pub dsps: u32,
    pub code_bytes: u64,
    pub instruction_bits: u32,
    pub is_current: bool,
    /// It is drawn faintly, and cannot be clicked.
    pub is_minor: bool,
}

impl Point {
    pub fn figures(&self) -> String {
        format!("{} µs   {} LUTs", tram_support::microseconds(self.microseconds), grouped(self.luts))
    }
}

/// From values to the plot's coordinates: their logarithms if they lie far apart, since `egui_plot` has no such axes.
#[derive(Clone, Copy)]
struct Scale {
    ends: [f64; 2],
    is_logarithmic: bool,
}

impl Scale {
    fn new(values: impl Iterator<Item = f64> + Clone) -> Self {
        let high = values.clone().fold(1.0, f64::max);
        let low = values.fold(high, f64::min).max(1.0);
        if high / low > 8.0 {
            return Self { ends: [low / 1.25, high * 1.25], is_logarithmic: true };
        }
        let margin = ((high - low) * 0.12).max(high * 0.02).max(2.0);
        Self { ends: [(low - margin).max(0.0), high + margin], is_logarithmic: false }
    }

    fn coordinate(self, value: f64) -> f64 {
        if self.is_logarithmic { value.max(1.0).log10() } else { value }
    }

    /// Grid lines at round values, which on a linear axis are at least `least_step` apart.
    fn marks(self, least_step: f64) -> Vec<GridMark> {
        let [low, high] = self.ends;
        let mut round = (0..19).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
        if self.is_logarithmic {
            let mark = |value| GridMark { value: self.coordinate(value), step_size: 2_f64.log10() };
            return round.filter(|value| (low..=high).contains(value)).map(mark).collect();
        }
        let step_size = round.find(|&step| step >= least_step).unwrap_or(high);
        let steps = (low / step_size).ceil() as u64..=(high / step_size) as u64;
        steps.map(|index| GridMark { value: index as f64 * step_size, step_size }).collect()
    }

    fn labelled<'a>(self, axis: AxisHints<'a>, title: &str, ui: &Ui) -> AxisHints<'a> {
        let value = move |coordinate: f64| if self.is_logarithmic { 10_f64.powf(coordinate) } else { coordinate };
        axis.label(RichText::new(title).small().color(theme::ink(ui, Ink::Faint)))
            .formatter(move |mark, _| grouped(value(mark.value).round() as u64))
            .tick_label_font(egui::FontId::proportional(11.5))
            .label_spacing(12.0..=13.0)
    }
}

/// Fills what is left of `ui`. A line of steps joins the points that no other beats. Gives the one that is clicked.
pub(crate) fn scatter(ui: &mut Ui, points: &[Point], hint: &str) -> Option<usize> {
    let across = Scale::new(points.iter().map(|point| point.luts.into()));
    let up = Scale::new(points.iter().map(|point| point.microseconds));
    let place = |point: &Point| PlotPoint::new(across.coordinate(point.luts.into()), up.coordinate(point.microseconds));

    // What is drawn last lies on top, and is hit first.
    let mut order: Vec<usize> = (0..points.len()).collect();
    order.sort_by_key(|&index| (points[index].is_current, !points[index].is_minor));

    let markers: Vec<_> = order.iter().map(|&index| marker(ui, &points[index], place(&points[index]))).collect();
    let front = Line::new("", staircase(points.iter().filter(|point| !point.is_minor).map(place).collect()));
    // As a band, each vertical step would be taken for a range of samples, and filled.
    let front = front.allow_band(false).width(1.5).color(theme::accent(ui).gamma_multiply(0.45));
    let faint = theme::ink(ui, Ink::Faint);
    let shown = fixed_plot(ui, [across, up]).show(ui, |plot| {
        plot.line(front);
        markers.into_iter().for_each(|marker| plot.points(marker));
        tags(plot, points.iter().map(|point| (place(point), point.tag.as_str())), faint);
    });

    // The plot is one widget, so each point gets one of its own, which the keyboard and screen readers can reach.
    let mut clicked = None;
    for index in order {
        let centre = shown.transform.position_from_point(&place(&points[index]));
        if button(ui, index, &points[index], centre, hint) {
            clicked = Some(index);
        }
    }
    clicked
}

/// A plot that always shows the whole of both scales.
fn fixed_plot<'a>(ui: &Ui, [across, up]: [Scale; 2]) -> Plot<'a> {
    // The step that the plot recommends is that of the least grid spacing, which is made one pixel.
    let spacer =
        |scale: Scale, pixels: f32| move |input: GridInput| scale.marks(input.base_step_size * f64::from(pixels));
    let [[left, right], [bottom, top]] = [across, up].map(|scale| scale.ends.map(|end| scale.coordinate(end)));
    Plot::new("designs")
        .reset()
        .min_size(vec2(160.0, 120.0))
        .default_x_bounds(left, right)
        .default_y_bounds(bottom, top)
        .custom_x_axes(vec![across.labelled(AxisHints::new_x(), "Estimated LUTs", ui)])
        .custom_y_axes(vec![up.labelled(AxisHints::new_y(), "Estimated µs", ui).min_thickness(60.0)])
        .grid_spacing(1.0..=GRID_SPACING[1])
        .x_grid_spacer(spacer(across, GRID_SPACING[0]))
        .y_grid_spacer(spacer(up, GRID_SPACING[1]))
        .grid_color(ui.visuals().widgets.noninteractive.bg_stroke.color)
        .show_background(false)
        .show_x(false)
        .show_y(false)
        .show_crosshair(false)
        .allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .sense(Sense::hover())
}

/// The corners of the line through the places that have no other below and to the left of them.
fn staircase(mut places: Vec<PlotPoint>) -> Vec<[f64; 2]> {
    places.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let mut corners: Vec<[f64; 2]> = Vec::new();
    for PlotPoint { x, y } in places {
        match corners.last() {
            None => corners.push([x, y]),
            Some(&[_, lowest]) if y < lowest => corners.extend([[x, lowest], [x, y]]),
            Some(_) => {}
        }
    }
    corners
}

fn marker<'a>(ui: &Ui, point: &Point, place: PlotPoint) -> Points<'a> {
    let (radius, colour) = match point {
        Point { is_current: true, .. } => (6.5, theme::HIGHLIGHT),
        Point { is_minor: true, .. } => (3.0, theme::ink(ui, Ink::Bus)),
        _ => (5.0, theme::accent(ui)),
    };
    Points::new("", [place.x, place.y]).radius(radius).color(colour)
}

/// Of tags that would overlap, only the first is shown.
fn tags<'a>(plot: &mut PlotUi, tags: impl Iterator<Item = (PlotPoint, &'a str)>, colour: egui::Color32) {
    let mut taken: Vec<Pos2> = Vec::new();
    for (place, tag) in tags.filter(|(_, tag)| !tag.is_empty()) {
        let position = plot.screen_from_plot(place);
        if taken.iter().all(|other| other.distance(position) >= REACH) {
            taken.push(position);
            let text = RichText::new(format!("  {tag}")).size(11.5).color(colour);
            plot.text(Text::new("", place, text).anchor(Align2::LEFT_BOTTOM));
        }
    }
}

/// Whether the point has been clicked.
fn button(ui: &Ui, index: usize, point: &Point, centre: Pos2, hint: &str) -> bool {
    let area = Rect::from_center_size(centre, vec2(REACH, REACH));
    let response = ui.interact(area, ui.make_persistent_id(index), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(egui::Role::Button, true, format!("Point of {}", point.name)));
    let response = response.on_hover_cursor(egui::CursorIcon::PointingHand).on_hover_ui(|ui| {
        ui.label(&point.name);
        ui.label(point.figures());
        ui.label(format!("{} cycles, {}-bit instructions", grouped(point.cycles), point.instruction_bits));
        ui.label(format!("{} DSP blocks, {} bytes of program", point.dsps, grouped(point.code_bytes)));
        if !point.is_minor {
            ui.weak(hint);
        }
    });
    response.clicked() && !point.is_minor
}
