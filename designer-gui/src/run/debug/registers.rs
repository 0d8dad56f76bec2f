//! The machine's side of a pause: registers, ports, declared state and the next moves.

use egui::{CollapsingHeader, Label, RichText, Sense, Ui};
use tram_adf::Endpoint;
use tram_sim::{Breakpoint, Number, Simulator};

use super::DebugContext;
use super::notation::Notation;
use super::snapshot::Changes;
use super::wishes::Place;
use crate::widgets::{self, section, section_with};

/// Of one register file, or of one array of state.
const MOST_CELLS: usize = 1024;

/// Values that fold together.
pub(super) struct Group {
    name: String,
    kind: Kind,
    is_open: bool,
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Ports,
    State,
}

struct Cell {
    name: String,
    /// As the console knows it.
    full_name: String,
    value: Number,
    is_changed: bool,
}

pub(super) fn groups(simulator: &Simulator, changes: &mut Changes) -> Vec<Group> {
    let (machine, is_table) = (simulator.machine(), simulator.isa().is_some());
    let mut cell = |name: String, full_name: String, value: Number| {
        let is_changed = changes.note(&full_name, value.limbs());
        Cell { name, full_name, value, is_changed }
    };
    let (mut groups, mut opened) = (Vec::new(), 0);
    for (id, file) in machine.files.iter_enumerated() {
        // Vectors are what a machine that has them is for, so they do not count against the other files.
        let is_wide = machine.is_wide(file.width);
        opened += if is_wide { 0 } else { file.size };
        let is_open = if is_wide { file.size * file.width <= 4096 } else { opened <= 48 };
        let cells = (0..file.size).take(MOST_CELLS).map(|index| {
            let place = Endpoint::Register(id, index);
            let (name, value) = (simulator.endpoint_name(place), simulator.number(place));
            // A variable of the same name would be taken for a table's register.
            let prefixed = format!("${}", name.trim_start_matches(['$', '%']));
            if is_table { cell(name, prefixed, value) } else { cell(index.to_string(), name, value) }
        });
        groups.push(Group { name: file.name.clone(), kind: Kind::File, is_open, cells: cells.collect() });
    }
    for (id, unit) in machine.units.iter_enumerated().filter(|_| !is_table) {
        let cells = unit.ports.iter_enumerated().map(|(port, it)| {
            let place = Endpoint::Port(id, port);
            cell(it.name.clone(), simulator.endpoint_name(place), simulator.number(place))
        });
        groups.push(Group { name: unit.name.clone(), kind: Kind::Ports, is_open: true, cells: cells.collect() });
    }
    for (unit, storage) in simulator.storage() {
        let subject = |entry| Breakpoint::State(unit, storage, entry).subject(simulator);
        let cells = simulator.entries(unit, storage).take(MOST_CELLS).enumerate().map(|(at, value)| {
            let (name, entry) = if storage.entries() == 1 { (subject(None), None) } else { (at.to_string(), Some(at)) };
            cell(name, subject(entry), value)
        });
        let is_open = storage.declared_entries() <= 32;
        groups.push(Group { name: subject(None), kind: Kind::State, is_open, cells: cells.collect() });
    }
    groups
}

pub(super) fn ui(ui: &mut Ui, dx: &mut DebugContext, notation: &mut Notation) {
    let (snapshot, machine) = (dx.snapshot, &*dx.outcome.machine);
    let of_kind = |kind| snapshot.registers.iter().filter(move |group| group.kind == kind);
    section_with(ui, "Registers", |ui| notation.ui(ui, machine.vector_width().is_some()));
    for group in of_kind(Kind::File) {
        CollapsingHeader::new(&group.name).default_open(group.is_open).show(ui, |ui| values(ui, dx, notation, group));
    }
    if of_kind(Kind::Ports).next().is_some() {
        CollapsingHeader::new("Ports of units").show(ui, |ui| {
            for group in of_kind(Kind::Ports) {
                ui.weak(&group.name);
                values(ui, dx, notation, group);
            }
        });
    }
    for (index, group) in of_kind(Kind::State).enumerate() {
        if index == 0 {
            section(ui, "State of units");
        }
        if group.cells.len() == 1 {
            values(ui, dx, notation, group);
        } else {
            let header = CollapsingHeader::new(&group.name).default_open(group.is_open);
            header.show(ui, |ui| values(ui, dx, notation, group));
        }
    }

    if !snapshot.moves.is_empty() {
        section(ui, "Next moves");
    }
    for (text, value) in &snapshot.moves {
        let wide = value.as_ref().filter(|value| value.width() > machine.word_width());
        let detail = value.as_ref().map_or("squashed".into(), |value| format!("{value:#x}"));
        widgets::list_row(ui, false, RichText::new(text).monospace(), if wide.is_some() { "" } else { &detail });
        if let Some(value) = wide {
            let lines = notation.lines(value, machine.word_width(), characters_in_line(ui) - 2);
            ui.label(RichText::new(format!("  {}", lines.join("\n  "))).monospace().weak());
        }
    }
    if !snapshot.in_flight.is_empty() {
        section(ui, "Under way");
        widgets::report(ui, &snapshot.in_flight.join("\n"));
    }
}

/// Names and values, in as many columns as fit. A click watches one.
fn values(ui: &mut Ui, dx: &mut DebugContext, notation: &Notation, group: &Group) {
    let name_width = group.cells.iter().map(|cell| cell.name.chars().count()).max().unwrap_or(0).max(2);
    let (room, next_line) = (characters_in_line(ui).saturating_sub(name_width + 1), format!("\n{:name_width$} ", ""));
    let word = if group.kind == Kind::State { u64::BITS } else { dx.outcome.machine.word_width() };
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = egui::vec2(12.0, 1.0);
        ui.spacing_mut().interact_size.y = 16.0;
        for Cell { name, full_name, value, is_changed } in &group.cells {
            let colour = if *is_changed { super::changed_colour(ui) } else { ui.visuals().text_color() };
            let name = RichText::new(format!("{name:>name_width$} ")).monospace().weak();
            let text = RichText::new(notation.lines(value, word, room).join(&next_line));
            let label = Label::new(widgets::joined(ui, [name, text.monospace().color(colour)]));
            let whole = notation.lines(value, word, usize::MAX / 2).concat();
            let label = ui.add(label.extend().sense(Sense::click()));
            let label = label.accessible_name(format!("{full_name} is {}", whole.trim()));
            if label.on_hover_text("Click to stop when it changes").clicked() {
                dx.wishes.toggle(Place::change(full_name, None), |_| false);
            }
        }
    });
}

pub(super) fn characters_in_line(ui: &Ui) -> usize {
    ((ui.available_width() / super::character_width(ui)) as usize).max(8)
}
