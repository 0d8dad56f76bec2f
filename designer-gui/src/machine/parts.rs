//! The list of parts, and what can be done to one.

use egui::{CollapsingHeader, RichText, Ui};
use tram_adf::{Kind, Part, Place, UnitId};
use tram_explore::edit::add_operation;
use tram_osal::OpId;

use crate::view_context::{Command, ViewContext};
use crate::{theme, widgets};

/// Each kind with its heading and its name. The last four are seldom needed.
pub(crate) const KINDS: [(Kind, &str, &str); 11] = [
    (Kind::Bus, "Buses", "bus"),
    (Kind::Unit, "Function units", "function unit"),
    (Kind::File, "Register files", "register file"),
    (Kind::Control, "Control", "control unit"),
    (Kind::Space, "Address spaces", "address space"),
    (Kind::ImmediateUnit, "Immediate units", "immediate unit"),
    (Kind::Template, "Templates", "template"),
    (Kind::Slot, "Immediate slots", "immediate slot"),
    (Kind::Socket, "Sockets", "socket"),
    (Kind::Bridge, "Bridges", "bridge"),
    (Kind::Format, "Formats", "format"),
];

/// A list longer than this starts closed, so that the others stay in sight.
const LONG_LIST: usize = 12;

pub(super) fn outline(ui: &mut Ui, cx: &mut ViewContext) {
    let machine = cx.machine;
    ui.spacing_mut().item_spacing.y = 1.0;
    if widgets::list_row(ui, cx.selection.is_empty(), "Whole machine", "").clicked() {
        cx.send(Command::Select(Default::default()));
    }
    for (kind, heading, name) in KINDS {
        let parts: Vec<Part> = machine.parts().filter(|&part| machine.kind_name(part) == name).collect();
        let is_short = parts.len() <= LONG_LIST && kind != Kind::Socket;
        let title = if parts.is_empty() { heading.to_owned() } else { format!("{heading}  {}", parts.len()) };
        let header =
            CollapsingHeader::new(RichText::new(title).weak()).id_salt((name, is_short)).default_open(is_short);
        ui.add_space(2.0);
        let right = ui.max_rect().right();
        let list = header.show(ui, |ui| parts.iter().for_each(|&part| part_row(ui, cx, part)));
        if kind.can_add(machine) {
            let row = list.header_response.rect;
            let corner = egui::Rect::from_x_y_ranges(right - 26.0..=right, row.y_range());
            let mut corner = ui.new_child(egui::UiBuilder::new().max_rect(corner).id_salt(name));
            if widgets::icon(&mut corner, "+", &format!("Add {name}")).clicked() {
                request(cx, kind, name);
            }
        }
    }
}

fn part_row(ui: &mut Ui, cx: &mut ViewContext, part: Part) {
    let machine = cx.machine;
    let detail = match part {
        Part::Unit(unit) => format!("{} op.", machine.units[unit].operations.len()),
        Part::Bus(bus) => format!("{} bits", machine.buses[bus].width),
        Part::Template(template) if machine.templates[template].slots.is_empty() => String::new(),
        Part::Space(space) if machine.instruction_space() == Some(space) => "code".to_owned(),
        _ => machine.caption(part),
    };
    let row = widgets::list_row(ui, cx.selection.contains(part), machine.name(part), &detail);
    ui.painter().circle_filled(row.rect.left_center() - egui::vec2(6.0, 0.0), 3.0, theme::ink(ui, machine.ink(part)));
    if row.clicked() || row.secondary_clicked() {
        cx.send(Command::Reveal(Place::Part(part)));
    }
    row.context_menu(|ui| part_menu(ui, cx));
}

/// What can be done to the selected part.
pub(super) fn part_menu(ui: &mut Ui, cx: &mut ViewContext) {
    let Some(part) = cx.selection.single() else { return ui.close() };
    connection_buttons(ui, cx, part);
    for (text, command) in [("Copy", Command::Copy), ("Duplicate", Command::Duplicate), ("Delete", Command::Delete)] {
        if ui.button(text).clicked() {
            cx.send(command);
        }
    }
}

pub(super) fn connection_buttons(ui: &mut Ui, cx: &mut ViewContext, part: Part) {
    let text = match part {
        Part::Bus(_) => "Connect to every socket",
        Part::Socket(_) | Part::Unit(_) | Part::File(_) => "Connect to every bus",
        _ => return,
    };
    if cx.machine.vector_width().is_some() {
        let hint = "Join vector ports to the vector buses, and the other ports to the other buses";
        if ui.button("Connect by width").on_hover_text(hint).clicked() {
            cx.edit("connect", move |machine| machine.connect_alike(part));
        }
    } else if ui.button(text).clicked() {
        cx.edit("connect", move |machine| machine.connect_part(part));
    }
    if ui.button("Disconnect").clicked() {
        cx.edit("disconnect", move |machine| machine.disconnect_part(part));
    }
}

pub(crate) fn request(cx: &mut ViewContext, kind: Kind, name: &str) {
    cx.try_edit(&format!("add {name}"), move |machine| kind.add_to(machine).map(Some));
}

/// Puts an operation into a unit, or into a new unit, so that a program can use it without further steps.
pub(crate) fn install(cx: &mut ViewContext, operation: OpId, unit: Option<UnitId>) {
    let (opset, declared) = (cx.opset.clone(), cx.opset.derived(operation).clone());
    cx.try_edit(&format!("add {}", declared.name), move |machine| {
        add_operation(machine, &opset, &declared, unit, None).map(|unit| Some(Part::Unit(unit)))
    });
}
