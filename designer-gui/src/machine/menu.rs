//! The context menu of the diagram and of the list. It is about the selection, or with none about the machine.

use std::sync::Arc;

use egui::containers::menu::menu_style;
use egui::{
    Align, Button, Id, Key, KeyboardShortcut, Layout, Modifiers, Popup, PopupKind, Pos2, SetOpenCommand, Ui,
    ViewportCommand,
};
use tram_adf::{BusId, Direction, Machine, Part, SocketId};

use super::connections::{Ends, set_connections};
use super::parts::{KINDS, request};
use super::{Selection, ready};
use crate::menu::{Entry, keyed};
use crate::view_context::{Command, ViewContext};
use crate::widgets::capitalised;

pub(super) struct Opening {
    pub at: Pos2,
    /// The crossing that was clicked.
    pub crossing: Option<(SocketId, BusId)>,
    pub by_keyboard: bool,
}

/// What an entry or a key asks of the view itself.
#[derive(Clone, Copy)]
pub(super) enum Wish {
    Rename,
    Fit,
}

pub(super) struct Menu {
    opening: Opening,
    /// The machine whose ids it holds.
    machine: Arc<Machine>,
    is_new: bool,
}

impl Menu {
    /// It shows from the next frame on, when the click has had its effect on the selection.
    pub fn new(opening: Opening, cx: &ViewContext) -> Self {
        Self { opening, machine: cx.design.machine.clone(), is_new: true }
    }

    /// Shows the menu in the slot, and empties the slot when it closes.
    pub fn show(slot: &mut Option<Self>, ui: &Ui, cx: &mut ViewContext) -> Option<Wish> {
        let mut menu = slot.take().filter(|menu| Arc::ptr_eq(&menu.machine, &cx.design.machine))?;
        let (id, is_new) = (Id::unique("context menu"), std::mem::take(&mut menu.is_new));
        let popup = Popup::new(id, ui.ctx().clone(), menu.opening.at, ui.layer_id()).kind(PopupKind::Menu);
        let popup = popup.layout(Layout::top_down_justified(Align::Min)).style(menu_style).sizing_pass(is_new);
        let shown = popup.open_memory(is_new.then_some(SetOpenCommand::Bool(true))).show(|ui| {
            keyed(ui, |ui| {
                if cx.selection.is_empty() { machine_entries(ui, cx) } else { part_entries(ui, cx, &menu.opening) }
            })
        })?;
        if is_new {
            if menu.opening.by_keyboard {
                crate::menu::await_focus(ui.ctx(), id);
            }
            ui.ctx().request_repaint();
        }
        *slot = Some(menu).filter(|_| Popup::is_id_open(ui.ctx(), id));
        shown.inner
    }
}

fn entry(ui: &mut Ui, title: &str) -> bool {
    Entry::new(title).show(ui)
}

fn keyed_entry(ui: &mut Ui, title: &str, modifiers: Modifiers, key: Key) -> bool {
    Entry::new(title).shortcut(KeyboardShortcut::new(modifiers, key)).show(ui)
}

fn paste_entry(ui: &mut Ui) {
    if keyed_entry(ui, "&Paste", Modifiers::COMMAND, Key::V) {
        ui.ctx().send_viewport_cmd(ViewportCommand::RequestPaste);
    }
}

fn machine_entries(ui: &mut Ui, cx: &mut ViewContext) -> Option<Wish> {
    ui.menu_button("Add ready-made unit", |ui| ready::menu(ui, cx));
    ui.menu_button("Add part", |ui| {
        for (kind, _, name) in KINDS {
            if ui.add_enabled(kind.can_add(cx.machine), Button::new(capitalised(name))).clicked() {
                request(cx, kind, name);
            }
        }
    });
    paste_entry(ui);
    ui.separator();
    if keyed_entry(ui, "Select &all", Modifiers::COMMAND, Key::A) {
        cx.send(Command::Select(Selection::all(cx.machine)));
    }
    if entry(ui, "Connect fully") {
        cx.edit("connect fully", Machine::connect_fully);
    }
    keyed_entry(ui, "&Fit to the view", Modifiers::NONE, Key::F).then_some(Wish::Fit)
}

fn part_entries(ui: &mut Ui, cx: &mut ViewContext, opening: &Opening) -> Option<Wish> {
    let (machine, selection) = (cx.machine, cx.selection.clone());
    ui.weak(capitalised(&selection.describe(machine)));
    if let Some((socket, bus)) = opening.crossing {
        let (is_connected, name) = (machine.sockets[socket].touches(bus), &machine.buses[bus].name);
        let verb = if is_connected { "Disconnect from" } else { "Connect to" };
        if entry(ui, &format!("{verb} {name} here")) {
            set_connections(cx, vec![(socket, bus)], !is_connected);
        }
    }
    let ends = Ends::of(machine, selection.parts());
    ends.buttons(ui, cx);
    if let Some(part) = selection.single() {
        port_entries(ui, cx, part);
    }
    ui.separator();
    if keyed_entry(ui, "Cu&t", Modifiers::COMMAND, Key::X) {
        cx.commands.extend([Command::Copy, Command::Delete]);
    }
    if keyed_entry(ui, "&Copy", Modifiers::COMMAND, Key::C) {
        cx.send(Command::Copy);
    }
    paste_entry(ui);
    if keyed_entry(ui, "Dup&licate", Modifiers::COMMAND, Key::D) {
        cx.send(Command::Duplicate);
    }
    if keyed_entry(ui, "&Delete", Modifiers::NONE, Key::Delete) {
        cx.send(Command::Delete);
    }
    let renames = selection.single().is_some() && keyed_entry(ui, "&Rename", Modifiers::NONE, Key::F2);
    ui.separator();
    if !ends.is_empty() && entry(ui, "Select connected parts") {
        cx.send(Command::Select(selection.and(ends.neighbours(machine))));
    }
    if entry(ui, "Select all of this kind") {
        let kinds: Vec<&str> = selection.parts().iter().map(|&part| machine.kind_name(part)).collect();
        cx.send(Command::Select(
            selection.and(machine.parts().filter(|&part| kinds.contains(&machine.kind_name(part)))),
        ));
    }
    renames.then_some(Wish::Rename)
}

fn port_entries(ui: &mut Ui, cx: &mut ViewContext, part: Part) {
    let Part::File(file) = part else { return };
    let kinds = [("Add read port", Direction::Output), ("Add write port", Direction::Input)];
    for (text, direction) in kinds.into_iter().take(if cx.machine.files[file].is_immediate() { 1 } else { 2 }) {
        if entry(ui, text) {
            cx.edit("add port", move |machine| _ = machine.add_file_port(file, direction));
        }
    }
}
