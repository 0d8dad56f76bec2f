//! The picture of a DAG. A click opens a call in place, or closes it again.

use std::collections::HashSet;

use egui::emath::TSTransform;
use egui::epaint::CubicBezierShape;
use egui::{Align, Align2, Color32, FontId, Layout, Pos2, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, vec2};
use tram_adf::diagram::Ink;
use tram_osal::drawing::{Drawing, HEADER_HEIGHT, Shape, ShapeKind};
use tram_osal::{Operation, Opset};

use crate::{theme, widgets};

const LARGEST_FIT: f32 = 1.35;

#[derive(Default)]
pub(crate) struct Graph {
    /// The operation and the DAG that were last drawn, or tried.
    subject: Option<(Operation, usize)>,
    /// The last drawing that succeeded. It stays while the text has an error.
    drawing: Option<Drawing>,
    trouble: Option<String>,
    opens_all: bool,
    /// The calls that differ from `opens_all`.
    toggled: HashSet<Vec<usize>>,
    /// From the drawing to the area; none while it is fitted.
    view: Option<TSTransform>,
    pass: u64,
}

impl Graph {
    /// Fills what is left of `ui`. Gives the name of a call that the user wants to go to.
    pub fn ui(&mut self, ui: &mut Ui, opset: &Opset, operation: &Operation, dag: usize) -> Option<String> {
        if self.subject.as_ref().is_some_and(|(old, index)| (&old.name, *index) != (&operation.name, dag)) {
            *self = Self::default();
        }
        // The operations that it calls may have changed while it was out of sight.
        let was_away = std::mem::replace(&mut self.pass, ui.cumulative_pass_nr()) + 1 < self.pass;
        if was_away || self.subject.as_ref().is_none_or(|(old, _)| old != operation) {
            self.draw(opset, operation, dag);
        }
        let before = (self.opens_all, self.toggled.len());
        widgets::toolbar(ui, "graph", |ui| self.tools(ui));
        let callee = self.canvas(ui, opset);
        if before != (self.opens_all, self.toggled.len()) {
            self.view = None;
            self.draw(opset, operation, dag);
            ui.ctx().request_repaint();
        }
        callee
    }

    fn draw(&mut self, opset: &Opset, operation: &Operation, index: usize) {
        self.subject = Some((operation.clone(), index));
        let Some(text) = operation.dags.get(index) else { return (self.drawing, self.trouble) = (None, None) };
        let dag = opset.parse_dag(operation, text).map_err(|_| "The graph waits for the text to be right".to_owned());
        let is_open = |path: &[usize]| self.opens_all != self.toggled.contains(path);
        match dag.and_then(|dag| {
            Drawing::new(opset, &dag, is_open).map_err(|problem| crate::widgets::cause_and_remedy(&problem))
        }) {
            Ok(drawing) => (self.drawing, self.trouble) = (Some(drawing), None),
            Err(trouble) => self.trouble = Some(trouble),
        }
    }

    fn tools(&mut self, ui: &mut Ui) {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui.selectable_label(self.view.is_none(), "Fit").clicked() {
                self.view = None;
            }
            if ui.selectable_label(self.opens_all, "Expand all").clicked() {
                (self.opens_all, self.toggled) = (!self.opens_all, HashSet::new());
            }
            let hint = self.trouble.as_deref().unwrap_or("Click a + to expand; right-click to go to a call");
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(egui::Label::new(egui::RichText::new(widgets::capitalised(hint)).weak()).truncate());
            });
        });
    }

    fn canvas(&mut self, ui: &mut Ui, opset: &Opset) -> Option<String> {
        let (frame, response) = ui.allocate_exact_size(ui.available_size(), Sense::drag());
        let drawing = self.drawing.as_ref()?;
        let size = Vec2::from(drawing.size);
        let scale = ((frame.size() - vec2(24.0, 24.0)) / size).min_elem().clamp(0.05, LARGEST_FIT);
        let mut view = self.view.unwrap_or(TSTransform::new((frame.size() - size * scale) / 2.0, scale));
        if let Some(pointer) = ui.input(|input| input.pointer.hover_pos()).filter(|_| response.contains_pointer()) {
            let (zoom, scroll) = ui.input(|input| (input.zoom_delta(), input.smooth_scroll_delta()));
            let (anchor, pan) = (pointer - frame.min, scroll + response.drag_delta());
            if zoom != 1.0 || pan != Vec2::ZERO {
                let scaling = (view.scaling * zoom).clamp(scale / 2.0, 3.0);
                view = TSTransform::new(anchor - (anchor - view.translation) * scaling / view.scaling + pan, scaling);
                self.view = Some(view);
            }
        }
        let view = TSTransform::from_translation(frame.min.to_vec2()) * view;
        let mut painter = ui.painter_at(frame);
        painter.set_opacity(if self.trouble.is_some() { 0.35 } else { 1.0 });

        let mut callee = None;
        for shape in &drawing.shapes {
            let area = view * Rect::from_min_size(shape.position.into(), shape.size.into());
            let is_frame = shape.kind == ShapeKind::Opened;
            let head = if is_frame { area.with_max_y(area.top() + HEADER_HEIGHT * view.scaling) } else { area };
            let mut is_hovered = false;
            if let Some(id) = shape.callee.filter(|_| frame.intersects(head)) {
                let name = &opset.operation(id).name;
                let opens = matches!(shape.kind, ShapeKind::Closed | ShapeKind::Opened);
                let sense = if opens { Sense::click() } else { Sense::CLICK };
                let call = ui.interact(head.intersect(frame), ui.make_persistent_id(&shape.path), sense);
                let verb = match shape.kind {
                    ShapeKind::Closed => "Expand",
                    ShapeKind::Opened => "Collapse",
                    _ => "Call of",
                };
                call.widget_info(|| WidgetInfo::labeled(egui::Role::Button, true, format!("{verb} {name}")));
                if opens && call.clicked() && !self.toggled.remove(&shape.path) {
                    self.toggled.insert(shape.path.clone());
                }
                callee = callee.or(call.secondary_clicked().then(|| name.clone()));
                is_hovered = opens && call.on_hover_cursor(egui::CursorIcon::PointingHand).hovered();
            }
            if frame.intersects(area) {
                paint(ui, &painter, shape, [area, head], view.scaling, is_hovered);
            }
        }
        let note = |place: Pos2, anchor, text: &str| {
            if view.scaling > 0.6 {
                let font = FontId::monospace((9.5 * view.scaling).round());
                painter.text(view * place, anchor, text, font, theme::ink(ui, Ink::Faint));
            }
        };
        late_reads(drawing).for_each(|read| note(read.position.into(), Align2::LEFT_BOTTOM, "after the write"));
        for input in unread_inputs(drawing) {
            let below = Pos2::from(input.position) + vec2(0.0, input.size[1] + 2.0);
            let is_only_one =
                drawing.shapes.iter().filter(|it| it.kind == input.kind && it.path.len() == 1).count() == 1;
            note(below, Align2::LEFT_TOP, if is_only_one { "only triggers" } else { "not read" });
        }
        let mut labelled = HashSet::new();
        for line in &drawing.lines {
            let stroke = Stroke::new(if line.lanes.is_some() { 2.8 } else { 1.3 }, theme::ink(ui, Ink::Bus));
            if let Some(lanes) = line.lanes.as_ref().filter(|_| labelled.insert(line.from)) {
                // Beside the shape that gives the vector, where the lines that leave it do not run.
                let source = &drawing.shapes[line.from.0];
                note(Pos2::from(source.position) + Vec2::from(source.size) - vec2(0.0, 2.0), Align2::LEFT_TOP, lanes);
            }
            for curve in line.curves() {
                let points = curve.map(|point| view * Pos2::from(point));
                painter.add(CubicBezierShape::from_points_stroke(points, false, Color32::TRANSPARENT, stroke));
            }
            line.points
                .last()
                .map(|end| painter.circle_filled(view * Pos2::from(end), 2.4 * view.scaling, stroke.color));
        }
        callee
    }
}

/// The operation's inputs that no line leaves, such as one that only triggers it.
fn unread_inputs(drawing: &Drawing) -> impl Iterator<Item = &Shape> {
    let read: HashSet<usize> = drawing.lines.iter().map(|line| line.from.0).collect();
    let unread = drawing.shapes.iter().enumerate().filter(move |(index, _)| !read.contains(index));
    unread.map(|(_, shape)| shape).filter(|shape| shape.kind == ShapeKind::Input && shape.path.len() == 1)
}

/// The reads of state that see a write of the same run. No line shows that, but shapes are in the order of the text.
fn late_reads(drawing: &Drawing) -> impl Iterator<Item = &Shape> {
    let mut written = HashSet::new();
    let accesses = drawing.shapes.iter().filter(|shape| shape.kind == ShapeKind::State);
    accesses.filter(move |shape| match shape.label.split_once(' ') {
        Some(("write", state)) => {
            written.insert(state);
            false
        }
        access => access.is_some_and(|(_, state)| written.contains(state)),
    })
}

fn paint(ui: &Ui, painter: &egui::Painter, shape: &Shape, [area, head]: [Rect; 2], scale: f32, is_hovered: bool) {
    let (ink, is_round) = match shape.kind {
        ShapeKind::Input => (Ink::Output, true),
        ShapeKind::Output => (Ink::Immediate, true),
        ShapeKind::Constant => (Ink::File, true),
        ShapeKind::Table => (Ink::File, false),
        ShapeKind::State => (Ink::Control, false),
        ShapeKind::Closed | ShapeKind::Opened => (Ink::Unit, false),
        _ => (Ink::Bus, false),
    };
    let colour = theme::ink(ui, ink);
    let fill = if shape.kind == ShapeKind::Opened { colour.gamma_multiply(0.06) } else { theme::tint(ui, ink) };
    let radius = if is_round { area.height() / 2.0 } else { 5.0 * scale };
    painter.rect(area, radius, fill, Stroke::new(if is_hovered { 2.0 } else { 1.0 }, colour), StrokeKind::Inside);
    let font = FontId::monospace((11.5 * scale * 2.0).round() / 2.0);
    if font.size < 4.0 {
        return;
    }
    let text = theme::ink(ui, Ink::Text);
    match shape.kind {
        ShapeKind::Opened => painter.text(
            head.left_center() + vec2(6.0, 0.0),
            Align2::LEFT_CENTER,
            format!("− {}", shape.label),
            font,
            colour,
        ),
        ShapeKind::Closed => {
            painter.circle_filled(area.right_top(), 5.5 * scale, colour);
            painter.text(area.right_top(), Align2::CENTER_CENTER, "+", font.clone(), theme::ink(ui, Ink::Paper));
            painter.text(area.center(), Align2::CENTER_CENTER, &shape.label, font, text)
        }
        _ => painter.text(area.center(), Align2::CENTER_CENTER, &shape.label, font, text),
    };
}
