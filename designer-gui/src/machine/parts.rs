//! The kinds of part, and adding one.

use egui::Ui;
use tram_adf::{Kind, Part, UnitId};
use tram_explore::edit::add_operation;
use tram_osal::OpId;

use super::connections::Ends;
use crate::view_context::ViewContext;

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

pub(super) fn connection_buttons(ui: &mut Ui, cx: &mut ViewContext, part: Part) {
    Ends::of(cx.machine, &[part]).buttons(ui, cx);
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
