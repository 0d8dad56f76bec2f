//! Buses, sockets and bridges.

use egui::{ScrollArea, Ui};
use tram_adf::{
    BridgeId, Bus, BusId, Condition, Connection, Direction, Endpoint, Guard, Machine, Part, Place, SocketId,
};

use super::extension_choice;
use crate::machine::parts::connection_buttons;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, choice, field, form, icon, number_field, section, section_with};

/// The menu of guards offers this many registers of a file.
const MOST_GUARD_REGISTERS: u32 = 256;

pub(super) fn bus(ui: &mut Ui, cx: &mut ViewContext, id: BusId) {
    let machine = cx.machine;
    cx.draft(
        "change bus",
        &machine.buses[id],
        move |machine| &mut machine.buses[id],
        |cx, bus| {
            form(ui, "bus", |ui| {
                number_field(ui, "Width", &mut bus.width, 1..=4096, "bits");
                number_field(ui, "Short immediate", &mut bus.immediate_width, 0..=bus.width, "bits");
                field(ui, "Extension", |ui, name| extension_choice(ui, name, &mut bus.immediate_extension));
            });
            bus.immediate_width = bus.immediate_width.min(bus.width);

            let connected = machine.sockets.iter().filter(|socket| socket.touches(id)).count();
            section(ui, &format!("Connections: {connected} of {} sockets", machine.sockets.len()));
            ui.horizontal(|ui| connection_buttons(ui, cx, Part::Bus(id)));
            guards(ui, machine, bus);
            segments(ui, cx, id, bus);
        },
    );
}

fn guards(ui: &mut Ui, machine: &Machine, bus: &mut Bus) {
    let test = |source, inverted| Guard::Test(Condition { source, inverted });
    section_with(ui, "Guards", |ui| {
        ui.menu_button("Add guard", |ui| {
            if let Some(source) = guard_menu(ui, machine) {
                [false, true].into_iter().for_each(|inverted| set(&mut bus.guards, test(source, inverted), true));
            }
        });
    });
    let mut sources: Vec<Endpoint> = bus.conditions().map(|condition| condition.source).collect();
    sources.sort_unstable();
    sources.dedup();
    let mut toggle = |ui: &mut Ui, guard, text: &str, name: String| {
        let mut is_listed = bus.guards.contains(&guard);
        ui.checkbox(&mut is_listed, text).accessible_name(name);
        set(&mut bus.guards, guard, is_listed);
    };
    form(ui, "guards", |ui| {
        field(ui, "Constant", |ui, _| {
            toggle(ui, Guard::Always, "true", "Always true".into());
            toggle(ui, Guard::Never, "false", "Always false".into());
        });
        for source in sources {
            field(ui, &machine.endpoint_name(source), |ui, name| {
                toggle(ui, test(source, false), "if set", format!("If {name} is set"));
                toggle(ui, test(source, true), "if clear", format!("If {name} is clear"));
            });
        }
    });
    bus.guards.retain(|guard| {
        let (a, word, b) = match *guard {
            Guard::And(a, b) => (a, "and", b),
            Guard::Or(a, b) => (a, "or", b),
            _ => return true,
        };
        let term =
            |it: Condition| format!("{}{}", if it.inverted { "!" } else { "" }, machine.endpoint_name(it.source));
        let row = ui.horizontal(|ui| {
            ui.label(format!("{} {word} {}", term(a), term(b)));
            icon(ui, "×", "Remove guard").clicked()
        });
        !row.inner
    });
}

fn guard_menu(ui: &mut Ui, machine: &Machine) -> Option<Endpoint> {
    let mut chosen = None;
    let mut submenu = |ui: &mut Ui, name: &str, sources: &mut dyn Iterator<Item = Endpoint>| {
        ui.menu_button(name, |ui| {
            ScrollArea::vertical().max_height(320.0).show(ui, |ui| {
                chosen = sources.filter(|&source| ui.button(machine.endpoint_name(source)).clicked()).last().or(chosen);
            });
        });
    };
    for (id, file) in machine.files.iter_enumerated().filter(|(_, file)| !file.is_immediate()) {
        submenu(
            ui,
            &file.name,
            &mut (0..file.size.min(MOST_GUARD_REGISTERS)).map(|index| Endpoint::Register(id, index)),
        );
    }
    ui.separator();
    for (id, unit) in machine.units.iter_enumerated().filter(|(_, unit)| unit.control.is_none()) {
        submenu(ui, &unit.name, &mut unit.ports.indices().map(|port| Endpoint::Port(id, port)));
    }
    chosen
}

fn segments(ui: &mut Ui, cx: &mut ViewContext, id: BusId, bus: &mut Bus) {
    section_with(ui, "Segments", |ui| {
        if ui.button("Add segment").clicked() {
            let fresh = (1..).map(|number| format!("seg{number}")).find(|name| !bus.segments.contains(name));
            bus.segments.extend(fresh);
        }
    });
    let can_remove = bus.segments.len() > 1;
    widgets::rows(ui, &mut bus.segments, |ui, index, name| {
        if let Some(new) = widgets::text(ui, "Segment name", name, 140.0) {
            *name = new;
        }
        if can_remove && icon(ui, "×", "Remove segment").clicked() {
            cx.edit("remove segment", move |machine| machine.remove_segment(id, index));
        }
        false
    });
}

pub(super) fn socket(ui: &mut Ui, cx: &mut ViewContext, id: SocketId) {
    let machine = cx.machine;
    cx.draft(
        "change socket",
        &machine.sockets[id],
        move |machine| &mut machine.sockets[id],
        |cx, socket| {
            form(ui, "socket", |ui| {
                field(ui, "Direction", |ui, name| {
                    let label = |way: &Direction| if *way == Direction::Input { "Input" } else { "Output" }.to_owned();
                    choice(ui, name, &mut socket.direction, [Direction::Input, Direction::Output], label);
                });
            });
            section(ui, "Ports");
            for &(owner, port) in &machine.socket_users()[id] {
                if ui.link(widgets::capitalised(&machine.describe(Place::Port(owner, port)))).clicked() {
                    cx.send(Command::Reveal(Place::Port(owner, port)));
                }
            }
            section(ui, "Buses");
            ui.horizontal(|ui| connection_buttons(ui, cx, Part::Socket(id)));
            ui.horizontal_wrapped(|ui| {
                for (bus, Bus { name, segments, .. }) in machine.buses.iter_enumerated() {
                    for (segment, segment_name) in segments.iter().enumerate() {
                        let text = if segments.len() == 1 { name.clone() } else { format!("{name}.{segment_name}") };
                        let mut is_connected = socket.connections.contains(&Connection { bus, segment });
                        ui.checkbox(&mut is_connected, text);
                        set(&mut socket.connections, Connection { bus, segment }, is_connected);
                    }
                }
            });
        },
    );
}

pub(super) fn bridge(ui: &mut Ui, cx: &mut ViewContext, id: BridgeId) {
    let machine = cx.machine;
    cx.draft(
        "change bridge",
        &machine.bridges[id],
        move |machine| &mut machine.bridges[id],
        |_, bridge| {
            form(ui, "bridge", |ui| {
                for (label, end) in [("Reads from", &mut bridge.from), ("Writes to", &mut bridge.to)] {
                    field(ui, label, |ui, name| {
                        choice(ui, name, end, machine.buses.indices(), |&bus| machine.buses[bus].name.clone());
                    });
                }
            });
        },
    );
    ui.weak("Bridges are kept in the file, but no program can use them.");
}

fn set<T: PartialEq>(list: &mut Vec<T>, item: T, is_member: bool) {
    if !is_member {
        list.retain(|other| *other != item);
    } else if !list.contains(&item) {
        list.push(item);
    }
}
