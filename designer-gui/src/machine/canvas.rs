//! The diagram under the pointer: zoom, pan, selection, and connecting by click or drag.
//!
//! Zooming out squeezes the diagram sideways first, and vertically only as far as it must to fit. So the buses of a
//! wide machine keep their names and stay far enough apart to hit.

use std::sync::Arc;

use egui::{CursorIcon, PointerButton, Pos2, Rect, Response, Sense, Stroke, Ui, Vec2, WidgetInfo, pos2, vec2};
use tram_adf::diagram::{Diagram, Ink, Shape};
use tram_adf::{BusId, Machine, Part, SocketId};

use super::paint::{Overlay, Scene};
use super::{parts, title};
use crate::view_context::{Command, ViewContext};
use crate::{theme, widgets};

const ZOOM_RANGE: [f32; 2] = [0.02, 3.0];
const LARGEST_FIT: f32 = 1.4;
const ZOOM_STEP: f32 = 1.25;

#[derive(Default)]
pub(crate) struct Canvas {
    /// None while the whole machine is fitted to the canvas.
    zoom: Option<f32>,
    /// From the canvas's corner to the diagram's.
    offset: Vec2,
    layout: Option<Layout>,
    drag: Option<Drag>,
    wanted_zoom: Option<f32>,
    wanted_part: Option<Part>,
}

struct Layout {
    machine: Arc<Machine>,
    /// The corners of the grid and the size of the diagram, at scale 1.
    natural: [Vec2; 3],
    scale: Vec2,
    diagram: Diagram,
}

#[derive(Clone, Copy)]
enum Drag {
    Pan,
    /// Makes or breaks each crossing that the pointer passes over. Holds where the pointer last was.
    Sweep {
        connects: bool,
        last: Pos2,
    },
    /// A wire from a socket, to be dropped on a bus.
    Wire(SocketId),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Part(Part),
    Crossing(SocketId, BusId),
}

impl Canvas {
    pub fn reveal(&mut self, part: Part) {
        self.wanted_part = Some(part);
    }

    /// For a right-to-left layout.
    pub fn zoom_buttons(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.x = 2.0;
        if ui.selectable_label(self.zoom.is_none(), "Fit").on_hover_text("Show the whole machine (F)").clicked() {
            self.zoom = None;
        }
        for (symbol, name, factor) in [("+", "Zoom in", ZOOM_STEP), ("−", "Zoom out", 1.0 / ZOOM_STEP)] {
            if widgets::icon(ui, symbol, name).clicked() {
                self.wanted_zoom = Some(factor);
            }
        }
    }

    /// Fills what is left of `ui`. Unless `editable`, clicks select and drags pan, and nothing changes.
    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, overlay: Option<&Overlay>, editable: bool) {
        let (frame, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(egui::Role::Canvas, true, "Diagram"));
        let layout = self.navigate(ui, &response, &cx.design.machine);
        let (diagram, origin) = (&layout.diagram, frame.min + self.offset);
        let local = |position: Pos2| (position - origin).to_pos2();
        let gutter_end = frame.left().max(origin.x) + diagram.grid[0][0];
        let target_at = |position: Pos2| {
            // The names of the buses stay at the edge and hide what is panned beneath them.
            let in_gutter = position.x < gutter_end && local(position).y > diagram.grid[0][1];
            let point = if in_gutter { pos2(0.0, local(position).y) } else { local(position) };
            match target(diagram, point)? {
                Target::Crossing(socket, _) if !editable => Some(Target::Part(Part::Socket(socket))),
                found => Some(found),
            }
        };
        let hovered = response.hover_pos().and_then(target_at);

        if response.drag_started() {
            let start = ui.input(|input| input.pointer.press_origin()).unwrap_or(frame.min);
            self.drag =
                Some(match target_at(start).filter(|_| editable && response.dragged_by(PointerButton::Primary)) {
                    Some(Target::Crossing(socket, bus)) => {
                        Drag::Sweep { connects: !cx.machine.sockets[socket].touches(bus), last: local(start) }
                    }
                    Some(Target::Part(Part::Socket(socket))) => Drag::Wire(socket),
                    _ => Drag::Pan,
                });
        }
        let pointer = response.interact_pointer_pos();
        if let (Some(Drag::Sweep { connects, last }), Some(position)) = (&mut self.drag, pointer) {
            set_connections(cx, swept(diagram, *last, local(position)), *connects);
            *last = local(position);
        }
        if response.clicked() || response.secondary_clicked() {
            match pointer.and_then(target_at) {
                Some(Target::Crossing(socket, bus)) if response.clicked() => {
                    set_connections(cx, vec![(socket, bus)], !cx.machine.sockets[socket].touches(bus));
                }
                Some(Target::Crossing(socket, _)) => cx.send(Command::Select(Part::Socket(socket).into())),
                Some(Target::Part(part)) => cx.send(Command::Select(part.into())),
                None => cx.send(Command::Select(Default::default())),
            }
        }

        let scene = Scene { cx, diagram, frame, origin, overlay, hovered };
        scene.paint(ui);
        scene.name_parts(ui);
        if let (Some(Drag::Wire(socket)), Some(position)) = (self.drag, pointer)
            && let Some(&column) = diagram.columns.get(socket)
        {
            let head = origin + vec2(column, diagram.grid[0][1]);
            let stroke = Stroke::new(2.0, theme::ink(ui, Ink::Text));
            ui.painter_at(frame).line(vec![head, pos2(head.x, position.y), position], stroke);
            if let Some(bus) = nearest_bus(diagram, local(position).y).filter(|_| response.drag_stopped()) {
                set_connections(cx, vec![(socket, bus)], true);
            }
        }
        if !response.dragged() {
            self.drag = None;
        }
        if editable {
            response.context_menu(|ui| parts::part_menu(ui, cx));
        }
        if let (Some(target), None) = (hovered, self.drag) {
            let response = response.on_hover_cursor(CursorIcon::PointingHand);
            response.on_hover_ui_at_pointer(|ui| explain(ui, cx, target, overlay));
        }
        self.layout = Some(layout);
    }

    /// Applies this frame's zooming and panning, and gives the layout for the result.
    fn navigate(&mut self, ui: &Ui, response: &Response, machine: &Arc<Machine>) -> Layout {
        let frame = response.rect;
        let mut layout = self.layout.take().filter(|old| Arc::ptr_eq(&old.machine, machine)).unwrap_or_else(|| {
            let diagram = Diagram::new(machine, [1.0, 1.0]);
            let natural = [diagram.grid[0], diagram.grid[1], diagram.size].map(Vec2::from);
            Layout { machine: machine.clone(), natural, scale: Vec2::ONE, diagram }
        });
        let [grid_start, grid_end, size] = layout.natural;
        let fixed = vec2(grid_start.x, 0.0) + size - grid_end;
        let fit = ((frame.size() - fixed - vec2(8.0, 8.0)) / (size - fixed)).max(Vec2::splat(ZOOM_RANGE[0]));
        let fitted_zoom = fit.min_elem().min(LARGEST_FIT);
        let scale_for = |zoom: f32| vec2(zoom, zoom.max(fit.y.min(1.0)));

        let (mut factor, mut pan) = (self.wanted_zoom.take().unwrap_or(1.0), Vec2::ZERO);
        if response.hovered() {
            factor *= ui.input(|input| input.zoom_delta());
            pan = ui.input(|input| input.smooth_scroll_delta());
        }
        if matches!(self.drag, Some(Drag::Pan)) {
            pan += response.drag_delta();
        }
        if !ui.egui_wants_keyboard_input()
            && ui.input(|input| input.key_pressed(egui::Key::F) && input.modifiers.is_none())
        {
            self.zoom = None;
        }
        if factor != 1.0 || pan != Vec2::ZERO {
            let old = self.zoom.unwrap_or(fitted_zoom);
            let new = *self.zoom.insert((old * factor).clamp((fitted_zoom * 0.7).max(ZOOM_RANGE[0]), ZOOM_RANGE[1]));
            // The buttons zoom about the units' top while that is in sight, so that their names stay there.
            let middle =
                if self.offset.y >= 0.0 { frame.center_top() + vec2(0.0, self.offset.y) } else { frame.center() };
            let anchor = response.hover_pos().unwrap_or(middle) - frame.min - vec2(grid_start.x, 0.0);
            self.offset = anchor - (anchor - self.offset) * scale_for(new) / scale_for(old) + pan;
        }
        let scale = scale_for(self.zoom.unwrap_or(fitted_zoom));
        if scale != layout.scale {
            (layout.scale, layout.diagram) = (scale, Diagram::new(machine, scale.into()));
        }

        let slack = frame.size() - Vec2::from(layout.diagram.size);
        if let Some(bounds) = self.wanted_part.take().and_then(|part| bounds(&layout.diagram, part)) {
            let sight = Rect::from_min_max(pos2(grid_start.x, 0.0), frame.size().to_pos2()).translate(-self.offset);
            for axis in (0..2).filter(|&axis| bounds.max[axis] < sight.min[axis] || bounds.min[axis] > sight.max[axis])
            {
                self.offset[axis] += sight.center()[axis] - bounds.center()[axis];
            }
        }
        self.offset = match self.zoom {
            None => (slack * vec2(0.5, 0.35)).max(Vec2::ZERO).round(),
            Some(_) => self.offset.clamp(slack.min(Vec2::ZERO), slack.max(Vec2::ZERO)),
        };
        layout
    }
}

/// The area that stands for the part, in the diagram's coordinates.
pub(super) fn bounds(diagram: &Diagram, part: Part) -> Option<Rect> {
    let ([[left, top], _], [across, down]) = (diagram.grid, diagram.pitch);
    match part {
        Part::Bus(bus) => Some(Rect::from_center_size(pos2(left / 2.0, *diagram.rows.get(bus)?), vec2(left, down))),
        Part::Socket(socket) => {
            Some(Rect::from_center_size(pos2(*diagram.columns.get(socket)?, top + down), vec2(across, down)))
        }
        _ => diagram.marks.iter().filter(|mark| mark.part == part).find_map(|mark| match mark.shape {
            Shape::Block([min, max]) => Some(Rect::from_min_max(min.into(), max.into())),
            Shape::Arrow(corners) => Some(Rect::from_points(&corners.map(Pos2::from)).expand(3.0)),
            _ => None,
        }),
    }
}

fn nearest_bus(diagram: &Diagram, y: f32) -> Option<BusId> {
    diagram.rows.position(|row| (row - y).abs() <= diagram.pitch[1] / 2.0)
}

fn target(diagram: &Diagram, point: Pos2) -> Option<Target> {
    let block = diagram.marks.iter().find(|mark| match (&mark.shape, mark.part) {
        (&Shape::Block([min, max]), _) => Rect::from_min_max(min.into(), max.into()).contains(point),
        (Shape::Arrow([.., tip]), Part::Bridge(_)) => point.distance(tip.into()) < 10.0,
        _ => false,
    });
    let [[_, top], [right, bottom]] = diagram.grid;
    let reach = (diagram.pitch[0] / 2.0).min(11.0);
    let socket = diagram.columns.position(|column| (column - point.x).abs() <= reach);
    match (block, socket, nearest_bus(diagram, point.y)) {
        (Some(mark), ..) => Some(Target::Part(mark.part)),
        (None, Some(socket), Some(bus)) => Some(Target::Crossing(socket, bus)),
        (None, Some(socket), None) if (top..bottom).contains(&point.y) => Some(Target::Part(Part::Socket(socket))),
        (None, None, Some(bus)) if (0.0..right).contains(&point.x) => Some(Target::Part(Part::Bus(bus))),
        _ => None,
    }
}

/// The crossings on the way between two points. A quick pointer passes several in one frame.
fn swept(diagram: &Diagram, from: Pos2, to: Pos2) -> Vec<(SocketId, BusId)> {
    let steps = (from.distance(to) / diagram.pitch[0].min(diagram.pitch[1]) * 3.0).ceil().clamp(1.0, 2000.0);
    let crossing = |step| match target(diagram, from.lerp(to, step as f32 / steps))? {
        Target::Crossing(socket, bus) => Some((socket, bus)),
        Target::Part(_) => None,
    };
    (0..=steps as u32).filter_map(crossing).collect()
}

fn set_connections(cx: &mut ViewContext, mut crossings: Vec<(SocketId, BusId)>, connects: bool) {
    crossings.retain(|&(socket, bus)| cx.machine.sockets[socket].touches(bus) != connects);
    if !crossings.is_empty() {
        let change = if connects { Machine::connect } else { Machine::disconnect };
        cx.edit(if connects { "connect" } else { "disconnect" }, move |machine| {
            crossings.into_iter().for_each(|(socket, bus)| change(machine, socket, bus));
        });
    }
}

fn explain(ui: &mut Ui, cx: &ViewContext, target: Target, overlay: Option<&Overlay>) {
    let machine = cx.machine;
    ui.set_max_width(320.0);
    match target {
        Target::Crossing(socket, bus) => {
            let arrow = if machine.sockets[socket].direction == tram_adf::Direction::Input { "←" } else { "→" };
            ui.label(format!("{} {arrow} {}", machine.sockets[socket].name, machine.buses[bus].name));
            let verb = if machine.sockets[socket].touches(bus) { "disconnect" } else { "connect" };
            ui.weak(format!("Click to {verb}, or drag across several"));
        }
        Target::Part(part) => {
            ui.label(title(machine, part));
            ui.weak(machine.caption(part));
            if let Some(share) = overlay.and_then(|overlay| overlay.busy.get(&part)) {
                ui.label(format!("Busy in {:.1}% of the cycles", share * 100.0));
            }
        }
    }
}
