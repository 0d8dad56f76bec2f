//! The ports of units and register files: one row each, with the rarer properties in a menu.

use egui::{RichText, Ui};
use tram_adf::{Direction, FileId, Machine, Part, PortId, SocketId, UnitId};

use crate::machine::parts::connection_buttons;
use crate::theme;
use crate::view_context::ViewContext;
use crate::widgets::{self, icon, section_with};

pub(super) fn of_unit(ui: &mut Ui, cx: &mut ViewContext, id: UnitId) {
    let machine = cx.machine;
    let is_control = machine.units[id].control.is_some();
    section_with(ui, "Ports", |ui| {
        for (text, name, direction) in
            [("Add output", "out1", Direction::Output), ("Add input", "in1", Direction::Input)]
        {
            if ui.button(text).clicked() {
                cx.edit("add port", move |machine| {
                    machine.add_port(id, name, machine.word_width(), direction);
                });
            }
        }
    });
    cx.draft(
        "change port",
        &machine.units[id].ports,
        move |machine| &mut machine.units[id].ports,
        |cx, ports| {
            let mut new_trigger = None;
            widgets::rows(ui, &mut ports.raw, |ui, index, port| {
                name_and_direction(ui, machine, &mut port.name, &port.sockets);
                widgets::number(ui, &format!("Width of {}", port.name), &mut port.width, 1..=4096);
                let trigger = ui.add_enabled(!port.special, egui::Checkbox::new(&mut port.triggers, "trigger"));
                if trigger.accessible_name(format!("{} triggers", port.name)).changed() && port.triggers {
                    new_trigger = Some(index);
                }
                widgets::more(ui, &format!("More about port {}", port.name), |ui| {
                    socket_menus(ui, machine, &mut port.sockets);
                    ui.add_enabled(
                        !port.special,
                        egui::Checkbox::new(&mut port.no_register, "Does not hold its value"),
                    );
                    if is_control {
                        ui.checkbox(&mut port.special, "Special port");
                    }
                });
                if icon(ui, "×", &format!("Remove port {}", port.name)).clicked() {
                    cx.edit("remove port", move |machine| machine.remove_port(id, PortId::new(index)));
                }
                false
            });
            if let Some(trigger) = new_trigger {
                ports.iter_mut().enumerate().for_each(|(index, port)| port.triggers = index == trigger);
            }
        },
    );
    ui.horizontal(|ui| connection_buttons(ui, cx, Part::Unit(id)));
}

pub(super) fn of_file(ui: &mut Ui, cx: &mut ViewContext, id: FileId) {
    let machine = cx.machine;
    section_with(ui, "Ports", |ui| {
        let kinds = [("Add read port", Direction::Output), ("Add write port", Direction::Input)];
        for (text, direction) in kinds.into_iter().take(if machine.files[id].is_immediate() { 1 } else { 2 }) {
            if ui.button(text).clicked() {
                cx.edit("add port", move |machine| {
                    machine.add_file_port(id, direction);
                });
            }
        }
    });
    cx.draft(
        "change port",
        &machine.files[id].ports,
        move |machine| &mut machine.files[id].ports,
        |cx, ports| {
            widgets::rows(ui, &mut ports.raw, |ui, index, port| {
                name_and_direction(ui, machine, &mut port.name, &port.sockets);
                widgets::more(ui, &format!("More about port {}", port.name), |ui| {
                    socket_menus(ui, machine, &mut port.sockets)
                });
                if icon(ui, "×", &format!("Remove port {}", port.name)).clicked() {
                    cx.edit("remove port", move |machine| machine.remove_file_port(id, PortId::new(index)));
                }
                false
            });
        },
    );
    ui.horizontal(|ui| connection_buttons(ui, cx, Part::File(id)));
}

fn name_and_direction(ui: &mut Ui, machine: &Machine, name: &mut String, sockets: &[SocketId]) {
    ui.spacing_mut().item_spacing.x = 5.0;
    let arrow = match *sockets {
        [] => RichText::new("·").weak(),
        [socket] => {
            let symbol = if machine.sockets[socket].direction == Direction::Input { "▲" } else { "▼" };
            RichText::new(symbol).color(theme::ink(ui, machine.ink(Part::Socket(socket))))
        }
        _ => RichText::new("◆").weak(),
    };
    ui.label(arrow.monospace());
    if let Some(new) = widgets::text(ui, "Port name", name, 96.0) {
        *name = new;
    }
}

/// A submenu for each direction, of the sockets that the port could use.
fn socket_menus(ui: &mut Ui, machine: &Machine, sockets: &mut Vec<SocketId>) {
    for (word, direction) in [("Input", Direction::Input), ("Output", Direction::Output)] {
        let leads_this_way = |socket: &SocketId| machine.sockets[*socket].direction == direction;
        let name = |socket: Option<SocketId>| socket.map_or("none", |socket| &machine.sockets[socket].name);
        let old = sockets.iter().copied().find(leads_this_way);
        let mut new = old;
        ui.menu_button(format!("{word} socket: {}", name(old)), |ui| {
            egui::ScrollArea::vertical().max_height(320.0).show(ui, |ui| {
                for option in [None].into_iter().chain(machine.sockets.indices().filter(leads_this_way).map(Some)) {
                    ui.selectable_value(&mut new, option, name(option));
                }
            });
        });
        if new != old {
            sockets.retain(|socket| !leads_this_way(socket));
            sockets.extend(new);
        }
    }
}
