//! The diagram under the pointer: zooming, panning, selecting, and connecting by click or drag.

use egui::{CursorIcon, PointerButton, Popup, Pos2, Rect, Response, Sense, Stroke, StrokeKind, Ui, WidgetInfo, pos2};
use tram_adf::diagram::Ink;
use tram_adf::{BusId, Part, SocketId};

use super::connections::set_connections;
use super::menu::Opening;
use super::paint::{Overlay, Scene};
use super::sheet::{Camera, Motion, Sheet, Target};
use super::{Selection, title};
use crate::view_context::{Command, ViewContext};
use crate::{theme, widgets};

const ZOOM_STEP: f32 = 1.25;

#[derive(Default)]
pub(crate) struct Canvas {
    camera: Camera,
    motion: Motion,
    sheet: Option<Sheet>,
    drag: Option<Drag>,
    /// A menu was open in the last frame. The click that closes it does nothing else.
    was_covered: bool,
    id: Option<egui::Id>,
    /// The context menu that has been asked for.
    pub(super) opening: Option<Opening>,
}

enum Drag {
    Pan,
    /// Makes or breaks each crossing that the pointer passes over. Holds where the pointer last was.
    Sweep {
        connects: bool,
        last: Pos2,
    },
    /// A wire from a socket, to be dropped on a bus.
    Wire(SocketId),
    /// A rubber band from this point, which adds to this selection.
    Band(Pos2, Selection),
}

impl Canvas {
    pub fn reveal(&mut self, part: Part) {
        self.motion.reveal = Some(part);
    }

    pub(super) fn fit(&mut self) {
        self.camera = Camera::default();
    }

    /// Whether the keys are the diagram's: no other control has the focus.
    pub(super) fn has_keys(&self, ui: &Ui) -> bool {
        ui.memory(|memory| memory.focused()).is_none_or(|focused| Some(focused) == self.id)
    }

    /// Where a menu about the part belongs.
    pub(super) fn spot(&self, part: Option<Part>) -> Option<Pos2> {
        let sheet = self.sheet.as_ref()?;
        Some(part.and_then(|part| sheet.seen_area(part)).unwrap_or(sheet.frame).center())
    }

    /// For a right-to-left layout.
    pub fn zoom_buttons(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.x = 2.0;
        if ui
            .selectable_label(self.camera.is_fitted(), "Fit")
            .on_hover_text("Fit the machine to the view (F)")
            .clicked()
        {
            self.fit();
        }
        for (symbol, name, factor) in [("+", "Zoom in", ZOOM_STEP), ("−", "Zoom out", 1.0 / ZOOM_STEP)] {
            if widgets::icon(ui, symbol, name).clicked() {
                self.motion.zoom = Some((factor, None));
            }
        }
    }

    /// Fills what is left of `ui`. Unless `editable`, clicks select and drags pan, and nothing changes.
    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, overlay: Option<&Overlay>, editable: bool) {
        let (id, frame) = ui.allocate_space(ui.available_size());
        // The rim belongs to the handles of the panels around, which could not be grabbed through the diagram.
        let inside = frame.shrink(ui.style().interaction.resize_grab_radius_side);
        let response = ui.interact(inside, id, Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(egui::Role::Canvas, true, "Diagram"));
        self.id = Some(response.id);
        self.navigate(ui, &response);
        let sheet = self.camera.frame(self.sheet.take(), &cx.design.machine, frame, std::mem::take(&mut self.motion));
        let adds = ui.input(|input| input.modifiers.command || input.modifiers.shift);
        let target_at = |position: Pos2| match sheet.target_at(position)? {
            Target::Crossing(socket, _) if !editable || adds => Some(Target::Part(Part::Socket(socket))),
            found => Some(found),
        };
        let hovered = response.hover_pos().and_then(target_at);

        if response.drag_started() {
            let start = ui.input(|input| input.pointer.press_origin()).unwrap_or(frame.min);
            self.drag = Some(match target_at(start) {
                _ if !editable || !response.dragged_by(PointerButton::Primary) => Drag::Pan,
                _ if adds => Drag::Band(start, cx.selection.clone()),
                None => Drag::Band(start, Selection::default()),
                Some(Target::Crossing(socket, bus)) => {
                    Drag::Sweep { connects: !cx.machine.sockets[socket].touches(bus), last: start }
                }
                Some(Target::Part(Part::Socket(socket))) => Drag::Wire(socket),
                Some(Target::Part(_)) => Drag::Pan,
            });
        }
        let pointer = response.interact_pointer_pos();
        if let Some(position) = pointer {
            if response.clicked() && !self.was_covered {
                click(cx, target_at(position), adds);
            } else if response.secondary_clicked() && editable {
                self.opening = Some(open_menu(cx, position, sheet.target_at(position)));
            }
        }

        let scene = Scene {
            cx,
            sheet: &sheet,
            overlay,
            hovered: hovered.filter(|_| !matches!(self.drag, Some(Drag::Band(..)))),
        };
        scene.paint(ui);
        scene.name_parts(ui);
        self.camera.scroll_bars(ui, &sheet);
        if let Some(position) = pointer {
            self.follow_drag(ui, cx, &sheet, position, response.drag_stopped());
        }
        if !response.dragged() {
            self.drag = None;
        }
        if let (Some(target), None) = (hovered, &self.drag) {
            let response = response.on_hover_cursor(CursorIcon::PointingHand);
            response.on_hover_ui_at_pointer(|ui| explain(ui, cx, target, overlay));
        }
        (self.sheet, self.was_covered) = (Some(sheet), Popup::is_any_open(ui.ctx()));
    }

    /// Takes in this frame's zooming and panning.
    fn navigate(&mut self, ui: &Ui, response: &Response) {
        if response.contains_pointer() {
            let (factor, scroll) = ui.input(|input| (input.zoom_delta(), input.smooth_scroll_delta()));
            self.motion.pan += scroll;
            if factor != 1.0 {
                self.motion.zoom = Some((factor, ui.input(|input| input.pointer.hover_pos())));
            }
        }
        if matches!(self.drag, Some(Drag::Pan)) {
            self.motion.pan += response.drag_delta();
        }
        if !ui.ctx().text_edit_focused()
            && ui.input(|input| input.key_pressed(egui::Key::F) && input.modifiers.is_none())
        {
            self.fit();
        }
    }

    fn follow_drag(&mut self, ui: &Ui, cx: &mut ViewContext, sheet: &Sheet, position: Pos2, is_dropped: bool) {
        let painter = ui.painter_at(sheet.frame);
        match &mut self.drag {
            Some(Drag::Sweep { connects, last }) => {
                set_connections(cx, swept(sheet, *last, position), *connects);
                *last = position;
            }
            &mut Some(Drag::Wire(socket)) => {
                let Some(column) = sheet.column(socket) else { return };
                let stroke = Stroke::new(2.0, theme::ink(ui, Ink::Text));
                painter.line(vec![pos2(column, sheet.foot()), pos2(column, position.y), position], stroke);
                if let Some(bus) = sheet.bus_at(position.y).filter(|_| is_dropped) {
                    set_connections(cx, vec![(socket, bus)], true);
                }
            }
            Some(Drag::Band(start, before)) => {
                let (band, accent) = (Rect::from_two_pos(*start, position), theme::accent(ui));
                painter.rect(band, 0.0, accent.gamma_multiply(0.1), Stroke::new(1.0, accent), StrokeKind::Inside);
                let selection = before.and(sheet.parts_in(band));
                if selection != cx.selection {
                    cx.send(Command::Select(selection));
                }
            }
            Some(Drag::Pan) | None => {}
        }
    }
}

fn click(cx: &mut ViewContext, target: Option<Target>, adds: bool) {
    match target {
        Some(Target::Crossing(socket, bus)) => {
            set_connections(cx, vec![(socket, bus)], !cx.machine.sockets[socket].touches(bus));
        }
        Some(Target::Part(part)) if adds => cx.send(Command::Select(cx.selection.toggled(part))),
        Some(Target::Part(part)) => cx.send(Command::Select(part.into())),
        None if adds => {}
        None => cx.send(Command::Select(Selection::default())),
    }
}

/// The menu is about the selection, so a right click beside the selection replaces it.
fn open_menu(cx: &mut ViewContext, at: Pos2, target: Option<Target>) -> Opening {
    let (part, crossing) = match target {
        Some(Target::Crossing(socket, bus)) => (Some(Part::Socket(socket)), Some((socket, bus))),
        Some(Target::Part(part)) => (Some(part), None),
        None => (None, None),
    };
    let mut under = part.into_iter().chain(crossing.map(|(_, bus)| Part::Bus(bus)));
    if !under.any(|part| cx.selection.contains(part)) {
        cx.send(Command::Select(part.into()));
    }
    Opening { at, crossing, by_keyboard: false }
}

/// The crossings on the way between two points. A quick pointer passes several in one frame.
fn swept(sheet: &Sheet, from: Pos2, to: Pos2) -> Vec<(SocketId, BusId)> {
    let [across, down] = sheet.diagram.pitch;
    let steps = (from.distance(to) / across.min(down) * 3.0).ceil().clamp(1.0, 2000.0);
    let crossing = |step| match sheet.target_at(from.lerp(to, step as f32 / steps))? {
        Target::Crossing(socket, bus) => Some((socket, bus)),
        Target::Part(_) => None,
    };
    (0..=steps as u32).filter_map(crossing).collect()
}

fn explain(ui: &mut Ui, cx: &ViewContext, target: Target, overlay: Option<&Overlay>) {
    let (machine, run) = (cx.machine, overlay.filter(|overlay| overlay.is_of_a_run()));
    ui.set_max_width(320.0);
    match target {
        Target::Crossing(socket, bus) => {
            let arrow = if machine.sockets[socket].direction == tram_adf::Direction::Input { "←" } else { "→" };
            ui.label(format!("{} {arrow} {}", machine.sockets[socket].name, machine.buses[bus].name));
            let is_connected = machine.sockets[socket].touches(bus);
            if is_connected && run.is_some_and(|run| !run.used.contains(&(socket, bus))) {
                ui.label("The program does not use it");
            }
            ui.weak(format!(
                "Click to {}, or drag across several",
                if is_connected { "disconnect" } else { "connect" }
            ));
        }
        Target::Part(part) => {
            ui.label(title(machine, part));
            ui.weak(match part {
                Part::Bus(bus) => {
                    let tram_adf::Bus { width, immediate_width: short, .. } = machine.buses[bus];
                    format!("Bits: {width} wide · {short} for a short immediate")
                }
                _ => machine.caption(part),
            });
            if let Some(share) = run.and_then(|run| run.busy.get(&part)) {
                ui.label(format!("Busy in {:.1}% of the cycles", share * 100.0));
            }
        }
    }
}
