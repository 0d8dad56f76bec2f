//! The Debug tab: stepping both ways, with the next moves lit on the diagram and in the schedule.

use std::sync::Arc;

use egui::{Align, Button, CollapsingHeader, Key, Label, Layout, Modifiers, Panel, RichText, ScrollArea, Sense, Ui};
use tram_adf::{Endpoint, Machine};
use tram_sim::Motion;

use super::notation::Notation;
use super::outcome::Outcome;
use super::schedule::{Marks, Schedule};
use super::session::{Cell, MOST_REGISTERS, Order, Session};
use crate::machine::canvas::Canvas;
use crate::theme;
use crate::view_context::ViewContext;
use crate::widgets::{self, grouped, section, section_with};

pub(super) struct DebugView {
    session: Session,
    canvas: Canvas,
    schedule: Schedule,
    memory: String,
    notation: Notation,
    /// Pause is offered only for a long wait, so that steps do not flicker.
    busy_since: f64,
}

impl DebugView {
    pub fn new(outcome: &Arc<Outcome>) -> Self {
        let (canvas, schedule, memory, notation) = Default::default();
        Self { session: Session::new(outcome), canvas, schedule, memory, notation, busy_since: f64::INFINITY }
    }

    pub fn is_busy(&self) -> bool {
        self.session.is_busy()
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, outcome: &Outcome) {
        if self.session.update(ui.ctx()) {
            self.schedule.follow(self.session.snapshot.pc);
        }
        Panel::top("steps").frame(theme::paper(ui, 8)).show(ui, |ui| ui.horizontal(|ui| self.controls(ui)));
        Panel::right("state").frame(theme::panel(ui)).default_size(330.0).size_range(330.0..=700.0).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| self.state(ui, cx.machine));
        });
        widgets::toolbar(ui, "place", |ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                self.canvas.zoom_buttons(ui);
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| self.place(ui, outcome));
            });
        });
        let listing = Panel::bottom("listing").frame(theme::paper(ui, 0)).resizable(true).min_size(90.0);
        listing.default_size(ui.available_height() * 0.4).show(ui, |ui| {
            let marks = Marks { next: self.session.snapshot.pc, breakpoints: &self.session.snapshot.broken_addresses };
            if let Some(address) = self.schedule.ui(ui, outcome, Some(marks)) {
                self.session.order(Order::Toggle(address));
            }
        });
        self.canvas.ui(ui, cx, Some(&self.session.snapshot.lit), false);
        if self.session.is_busy() {
            ui.ctx().request_repaint_after(std::time::Duration::from_millis(20));
        }
    }

    fn controls(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.x = 4.0;
        let (plain, shift) = (Modifiers::NONE, Modifiers::SHIFT);
        let steps = [
            ("Restart", "Restart", None, Motion::GoTo(0)),
            ("◀◀ Reverse", "Run backwards", Some((shift, Key::F8)), Motion::REVERSE),
            ("◀ Back", "Step back", Some((shift, Key::F10)), Motion::Backward(1)),
            ("Step ▶", "Step", Some((plain, Key::F10)), Motion::Forward(1)),
            ("Next line", "Next line", None, Motion::NEXT),
            ("Finish", "Run until this call returns", None, Motion::FINISH),
            ("Continue ▶▶", "Continue", Some((plain, Key::F8)), Motion::CONTINUE),
        ];
        for (text, name, keys, motion) in steps {
            let shortcut = keys.map(|(modifiers, key)| egui::KeyboardShortcut::new(modifiers, key));
            let hint = format!("{name}  {}", shortcut.map(|it| ui.ctx().format_shortcut(&it)).unwrap_or_default());
            let presses =
                keys.map_or(0, |(modifiers, key)| ui.input_mut(|it| it.count_and_consume_key(modifiers, key)));
            let is_clicked = ui.add(Button::new(text)).accessible_name(name).on_hover_text(hint).clicked();
            (0..presses + usize::from(is_clicked)).for_each(|_| self.session.order(Order::Go(motion)));
        }
        ui.add_space(12.0);
        ui.weak("Cycle");
        let typed = widgets::text(ui, "Cycle", &grouped(self.session.snapshot.cycle), 92.0);
        if let Some(cycle) = typed.and_then(|text| widgets::parse_number(&text)) {
            self.session.order(Order::Go(Motion::GoTo(cycle)));
        }
        let now = ui.input(|input| input.time);
        if !self.session.is_busy() {
            self.busy_since = f64::INFINITY;
        } else if now - self.busy_since < 0.2 {
            self.busy_since = self.busy_since.min(now);
        } else if ui.add(widgets::primary("Pause")).clicked() {
            self.session.pause();
        }
    }

    fn place(&self, ui: &mut Ui, outcome: &Outcome) {
        let snapshot = &self.session.snapshot;
        ui.spacing_mut().item_spacing.x = 10.0;
        if let Some((tone, text)) = &snapshot.news {
            ui.add(Label::new(RichText::new(text).color(tone.colour(ui))).truncate());
        }
        let moves = outcome.program.instructions.get(snapshot.pc as usize).into_iter().flat_map(|it| &it.moves);
        match moves.filter_map(|transport| transport.location).next() {
            Some(location) => {
                ui.weak(outcome.line_name(location));
                ui.add(Label::new(RichText::new(outcome.line_text(location)).monospace()).truncate())
            }
            None => ui.add(Label::new(RichText::new(&snapshot.place).weak()).truncate()),
        };
    }

    fn state(&mut self, ui: &mut Ui, machine: &Machine) {
        self.breakpoints(ui);
        section_with(ui, "Registers", |ui| self.notation.ui(ui, machine.vector_width().is_some()));
        let mut opened = 0;
        for (id, file) in machine.files.iter_enumerated() {
            // Vectors are what a machine that has them is for, so they do not count against the other files.
            let is_wide = machine.is_wide(file.width);
            opened += if is_wide { 0 } else { file.size };
            let is_open = if is_wide { file.size * file.width <= 4096 } else { opened <= 48 };
            CollapsingHeader::new(&file.name).id_salt(id).default_open(is_open).show(ui, |ui| {
                let registers = (0..file.size.min(MOST_REGISTERS))
                    .map(|it| (it.to_string(), Cell::Endpoint(Endpoint::Register(id, it))));
                self.values(ui, machine, registers.collect());
            });
        }
        CollapsingHeader::new("Ports of units").show(ui, |ui| {
            for (id, unit) in machine.units.iter_enumerated() {
                ui.weak(&unit.name);
                let ports = unit
                    .ports
                    .iter_enumerated()
                    .map(|(port, it)| (it.name.clone(), Cell::Endpoint(Endpoint::Port(id, port))));
                self.values(ui, machine, ports.collect());
            }
        });
        self.declared_state(ui, machine);
        self.memory(ui);

        let snapshot = &self.session.snapshot;
        section(ui, "Next moves");
        for (text, value) in &snapshot.moves {
            let wide = value.as_ref().filter(|value| value.width() > machine.word_width());
            let detail = value.as_ref().map_or("squashed".into(), |value| format!("{value:#x}"));
            widgets::list_row(ui, false, RichText::new(text).monospace(), if wide.is_some() { "" } else { &detail });
            if let Some(value) = wide {
                let lines = self.notation.lines(value, machine.word_width(), characters_in_line(ui) - 2);
                ui.label(RichText::new(format!("  {}", lines.join("\n  "))).monospace().weak());
            }
        }
        let (in_flight, calls) = (snapshot.in_flight.join("\n"), snapshot.calls.join("\n"));
        for (title, text) in [("Under way", &in_flight), ("Called", &calls), ("Output", &snapshot.output)] {
            if !text.is_empty() {
                section(ui, title);
                widgets::report(ui, text);
            }
        }
    }

    fn breakpoints(&mut self, ui: &mut Ui) {
        section(ui, "Breakpoints");
        let typed = widgets::hinted_text(ui, "Break at", "", f32::INFINITY, "Function, file:line or address");
        if let Some(text) = typed.filter(|text| !text.is_empty()) {
            self.session.order(Order::BreakAt(text));
        }
        for (number, name) in self.session.snapshot.breakpoints.clone() {
            ui.horizontal(|ui| {
                if widgets::icon(ui, "×", &format!("Remove breakpoint at {name}")).clicked() {
                    self.session.order(Order::Remove(number));
                }
                ui.add(Label::new(format!("At {name}")).truncate());
            });
        }
    }

    fn declared_state(&mut self, ui: &mut Ui, machine: &Machine) {
        for (index, (unit, storage)) in self.session.snapshot.storage.clone().into_iter().enumerate() {
            if index == 0 {
                section(ui, "State of units");
            }
            let (name, count) =
                (format!("{}.{}", machine.units[unit].name, storage.name()), storage.declared_entries());
            if storage.entries() == 1 {
                self.values(ui, machine, vec![(name, Cell::State(unit, storage, 0))]);
                continue;
            }
            CollapsingHeader::new(name).default_open(count <= 32).show(ui, |ui| {
                self.values(
                    ui,
                    machine,
                    (0..count).map(|at| (at.to_string(), Cell::State(unit, storage, at))).collect(),
                );
            });
        }
    }

    /// Names and values, in as many columns as fit. A click watches a register or a port.
    fn values(&mut self, ui: &mut Ui, machine: &Machine, cells: Vec<(String, Cell)>) {
        let name_width = cells.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).max(2);
        let (room, next_line) =
            (characters_in_line(ui).saturating_sub(name_width + 1), format!("\n{:name_width$} ", ""));
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = egui::vec2(14.0, 1.0);
            ui.spacing_mut().interact_size.y = 16.0;
            for (name, cell) in cells {
                let Some(value) = self.session.snapshot.values.get(&cell) else { continue };
                let (word, full_name) = match cell {
                    Cell::Endpoint(place) => (machine.word_width(), machine.endpoint_name(place)),
                    Cell::State(_, storage, _) if storage.entries() == 1 => (u64::BITS, name.clone()),
                    Cell::State(_, storage, index) => (u64::BITS, format!("{}[{index}]", storage.name())),
                };
                let is_new = self.session.snapshot.changed.contains(&cell);
                let colour = if is_new { theme::HIGHLIGHT } else { ui.visuals().text_color() };
                let name = RichText::new(format!("{name:>name_width$} ")).monospace().weak();
                let text = RichText::new(self.notation.lines(value, word, room).join(&next_line));
                let label = Label::new(widgets::joined(ui, [name, text.monospace().color(colour)]));
                let whole = self.notation.lines(value, word, usize::MAX / 2).concat();
                let label = ui.add(label.extend().sense(Sense::click()));
                let label = label.accessible_name(format!("{full_name} is {}", whole.trim()));
                if let Cell::Endpoint(place) = cell
                    && label.on_hover_text("Click to stop when it changes").clicked()
                {
                    self.session.order(Order::Watch(place));
                }
            }
        });
    }

    fn memory(&mut self, ui: &mut Ui) {
        section_with(ui, "Memory", |ui| {
            let has_area = self.session.snapshot.memory.is_some();
            if has_area && ui.button("Watch").on_hover_text("Stop when any of it changes").clicked() {
                self.session.order(Order::WatchMemory);
            }
        });
        let hint = "Variable or address, and ,size if wanted";
        if let Some(text) = widgets::hinted_text(ui, "Memory to show", &self.memory, f32::INFINITY, hint) {
            self.memory.clone_from(&text);
            self.session.order(Order::ShowMemory(text));
        }
        if let Some(rows) = &self.session.snapshot.memory {
            widgets::report(ui, rows);
        }
    }
}

fn characters_in_line(ui: &Ui) -> usize {
    let font = egui::TextStyle::Monospace.resolve(ui.style());
    let width = ui.painter().layout_no_wrap("0".repeat(10), font, egui::Color32::WHITE).size().x / 10.0;
    ((ui.available_width() / width) as usize).max(8)
}
