//! The kinds of part: listing them, and adding one with defaults that are of use at once.

use egui::{CollapsingHeader, RichText, Ui};
use tram_adf::{Direction, EditError, Field, Machine, Part, Place, Signature, TemplateSlot, UnitId};
use tram_osal::{OpId, Operation, Opset, Ports};

use super::vectors;
use crate::view_context::{Command, ViewContext};
use crate::{theme, widgets};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Bus,
    Unit,
    File,
    Control,
    Space,
    ImmediateUnit,
    Template,
    Slot,
    Socket,
    Bridge,
    Format,
}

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
    if widgets::list_row(ui, cx.selection.is_none(), "Whole machine", "").clicked() {
        cx.send(Command::Select(None));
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
                kind.request(cx, name);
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
    let row = widgets::list_row(ui, cx.selection == Some(part), machine.name(part), &detail);
    ui.painter().circle_filled(row.rect.left_center() - egui::vec2(6.0, 0.0), 3.0, theme::ink(ui, machine.ink(part)));
    if row.clicked() || row.secondary_clicked() {
        cx.send(Command::Reveal(Place::Part(part)));
    }
    row.context_menu(|ui| part_menu(ui, cx));
}

/// What can be done to the selected part.
pub(super) fn part_menu(ui: &mut Ui, cx: &mut ViewContext) {
    let Some(part) = cx.selection else { return ui.close() };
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
        let sockets = cx.machine.part_sockets(part);
        cx.edit("disconnect", move |machine| {
            machine.keep_connections(|socket, bus| part != Part::Bus(bus) && !sockets.contains(&socket));
        });
    }
}

impl Kind {
    pub fn can_add(self, machine: &Machine) -> bool {
        match self {
            Kind::Control => machine.control_unit().is_none(),
            Kind::Bridge => machine.buses.len() > 1,
            _ => true,
        }
    }

    pub fn request(self, cx: &mut ViewContext, name: &str) {
        cx.try_edit(&format!("add {name}"), move |machine| self.add(machine).map(Some));
    }

    fn add(self, machine: &mut Machine) -> Result<Part, EditError> {
        let word = machine.word_width();
        Ok(match self {
            Kind::Bus => Part::Bus(machine.add_bus("B1")),
            Kind::Unit => Part::Unit(machine.add_unit("FU1")),
            Kind::File => Part::File(machine.add_register_file("RF", 16, word)),
            Kind::Control => Part::Unit(machine.add_control_unit("GCU", 2)?),
            Kind::Space => Part::Space(machine.add_space("memory", 0xffff)),
            Kind::ImmediateUnit => {
                let unit = machine.add_immediate_unit("IU", 1, word);
                if let Some(bus) = machine.buses.indices().next_back() {
                    let slot = TemplateSlot { field: Field::Bus(bus), width: word, destination: Some(unit) };
                    machine.add_template("long", vec![slot]);
                }
                Part::File(unit)
            }
            Kind::Template => Part::Template(machine.add_template("template", Vec::new())),
            Kind::Slot => Part::Slot(machine.add_immediate_slot("IMM")),
            Kind::Socket => Part::Socket(machine.add_socket("socket", Direction::Input)),
            Kind::Bridge => {
                let is_free = |from, to| !machine.bridges.iter().any(|bridge| (bridge.from, bridge.to) == (from, to));
                let neighbours = machine.buses.indices().zip(machine.buses.indices().skip(1));
                let mut pairs = neighbours.flat_map(|(a, b)| [(a, b), (b, a)]);
                let (from, to) = pairs.find(|&(from, to)| is_free(from, to)).unwrap_or((0usize.into(), 1usize.into()));
                Part::Bridge(machine.add_bridge("bridge", from, to))
            }
            Kind::Format => Part::Format(machine.add_format("format")),
        })
    }
}

/// Puts an operation into a unit, or into a new unit, so that a program can use it without further steps.
pub(crate) fn install(cx: &mut ViewContext, operation: OpId, unit: Option<UnitId>) {
    let (opset, declared) = (cx.opset.clone(), cx.opset.derived(operation).clone());
    cx.try_edit(&format!("add {}", declared.name), move |machine| {
        let mut changed = machine.clone();
        let unit = put(&mut changed, &opset, &declared, unit)?;
        *machine = changed;
        Ok(Some(Part::Unit(unit)))
    });
}

fn put(machine: &mut Machine, opset: &Opset, declared: &Operation, unit: Option<UnitId>) -> Result<UnitId, EditError> {
    let widest = machine.vector_width().unwrap_or(machine.word_width());
    if let Some(width) = vectors::width_of(declared).filter(|&width| width > widest && vectors::WIDTHS.contains(&width))
    {
        vectors::add_storage(machine, opset, width)?;
    }
    let unit = unit.unwrap_or_else(|| machine.add_unit(&declared.name));
    machine.units[unit].operations.retain(|old| !old.name.eq_ignore_ascii_case(&declared.name));
    if (declared.flags.reads_memory || declared.flags.writes_memory) && machine.units[unit].space.is_none() {
        machine.units[unit].space = machine.data_space(0);
    }
    // The user's choice of unit stands even where no latency keeps the clock, so only the latency is taken over.
    let fitting = tram_explore::install(&mut machine.clone(), opset, declared, &machine.units[unit].name);
    // A load that another unit has already is not fitted again. A quicker one would lengthen the memory's path.
    let elsewhere = machine.units_with(&declared.name).map(|(unit, id)| machine.units[unit].operations[id].length());
    let latency = fitting.ok().or(elsewhere.max()).unwrap_or(1).max(1);
    let (ports, old_sockets) = (Ports::words(declared), machine.sockets.len());
    let signature = Signature::new(&declared.name, &ports.inputs, &ports.outputs, latency);
    if machine.units[unit].control.is_none() && machine.vector_width().is_some() {
        return machine.add_connected_operation(unit, &signature).map(|_| unit);
    }
    machine.add_operation(unit, &signature)?;
    // A port with no sibling to copy, such as a unit's first output, would be left unconnected.
    for socket in machine.sockets.indices().skip(old_sockets) {
        if machine.sockets[socket].connections.is_empty() {
            machine.connect_part(Part::Socket(socket));
        }
    }
    Ok(unit)
}
