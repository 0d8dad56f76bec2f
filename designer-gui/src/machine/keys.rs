//! The keys that select parts and open their menu.

use egui::{FocusDirection, Key, Modifiers, Pos2, Ui};
use tram_adf::{Machine, Part};

use super::menu::{Opening, Wish};
use super::{MachineView, Selection};
use crate::view_context::{Command, ViewContext};

impl MachineView {
    /// `row` is the row of the list that has the focus: its part, and a point on it.
    pub(super) fn keys(&mut self, ui: &Ui, cx: &mut ViewContext, row: Option<(Option<Part>, Pos2)>) {
        let pressed = |modifiers: Modifiers, key| {
            ui.input_mut(|input| {
                let is_meant = |event: &egui::Event| match *event {
                    egui::Event::Key { key: it, pressed, modifiers: held, .. } => {
                        pressed && it == key && held.matches_exact(modifiers)
                    }
                    _ => false,
                };
                input.events.iter().any(is_meant) && input.consume_key(modifiers, key)
            })
        };
        if pressed(Modifiers::COMMAND, Key::A) {
            cx.send(Command::Select(Selection::all(cx.machine)));
        }
        if pressed(Modifiers::NONE, Key::Escape) {
            cx.send(Command::Select(Selection::default()));
        }
        if pressed(Modifiers::NONE, Key::F2) && cx.selection.single().is_some() {
            self.grant(ui, Wish::Rename);
        }
        if pressed(Modifiers::SHIFT, Key::F10) || pressed(Modifiers::NONE, Key::Menu) {
            if let Some((part, _)) = row.filter(|(part, _)| part.is_none_or(|part| !cx.selection.contains(part))) {
                cx.send(Command::Select(part.into()));
            }
            let at = row.map(|(_, at)| at).or_else(|| self.canvas.spot(cx.selection.last()));
            self.canvas.opening = at.map(|at| Opening { at, crossing: None, by_keyboard: true });
        }
        if !self.canvas.has_keys(ui) {
            return;
        }
        for key in [Key::ArrowLeft, Key::ArrowRight, Key::ArrowUp, Key::ArrowDown] {
            for modifiers in [Modifiers::NONE, Modifiers::SHIFT].into_iter().filter(|&it| pressed(it, key)) {
                ui.memory_mut(|memory| memory.move_focus(FocusDirection::None));
                let Some(part) = neighbour(cx.machine, cx.selection.last(), key) else { continue };
                cx.send(Command::Select(if modifiers.shift { cx.selection.extended_to(part) } else { part.into() }));
                self.canvas.reveal(part);
            }
        }
    }
}

/// Left and right walk along the units and files as they are drawn, and up and down along the buses.
fn neighbour(machine: &Machine, from: Option<Part>, key: Key) -> Option<Part> {
    let mut line: Vec<Part> = match key {
        Key::ArrowUp | Key::ArrowDown => machine.buses.indices().map(Part::Bus).collect(),
        _ => machine.parts().filter(|part| matches!(part, Part::Unit(_) | Part::File(_))).collect(),
    };
    line.sort_by_key(|&part| Some(part) == machine.control_unit().map(Part::Unit));
    if matches!(key, Key::ArrowLeft | Key::ArrowUp) {
        line.reverse();
    }
    line.get(line.iter().position(|&part| Some(part) == from).map_or(0, |index| index + 1)).copied()
}
