//! A stretch of memory, in rows.

use egui::{Align, Label, Layout, RichText, ScrollArea, Ui};
use tram_sim::{Area, Debugger};
use tram_support::Diagnostic;

use super::DebugContext;
use super::registers::characters_in_line;
use super::snapshot::Changes;
use super::wishes::Place;
use crate::widgets::{self, Tone, grouped, sentence};

/// How many addressable units are shown if the area's size is not known, and at most.
const USUAL_SIZE: u64 = 256;
const MOST_SHOWN: u64 = 1 << 14;

pub(super) struct Memory {
    area: Area,
    bits: u32,
    /// Each addressable unit, and whether the last motion has changed it.
    units: Vec<(u32, bool)>,
}

/// A text is read as by the console's `x`.
pub(super) fn area_of(debugger: &Debugger, text: &str) -> Result<Area, Diagnostic> {
    Ok(debugger.simulator().sized(debugger.scene().find_area(text)?, USUAL_SIZE))
}

impl Memory {
    pub fn of(debugger: &Debugger, text: &str, changes: &mut Changes) -> Result<Self, String> {
        let (simulator, area) = (debugger.simulator(), area_of(debugger, text).map_err(|it| sentence(&it))?);
        let units =
            simulator.read_memory(Area { size: area.size.min(MOST_SHOWN), ..area }).map_err(|it| sentence(&it))?;
        let noted =
            units.zip(area.addresses()).map(|(unit, address)| (unit, changes.note((area.space, address), unit)));
        Ok(Self { area, bits: simulator.machine().spaces[area.space].width.min(32), units: noted.collect() })
    }

    fn rows(&self, ui: &mut Ui) {
        let (digits, has_text) = (self.bits.div_ceil(4) as usize, self.bits == 8);
        let fitting = characters_in_line(ui).saturating_sub(12) / (digits + 1 + usize::from(has_text));
        let per_row = 1 << fitting.clamp(1, 16).ilog2();
        ui.spacing_mut().item_spacing.y = 2.0;
        let (height, count) = (ui.text_style_height(&egui::TextStyle::Monospace), self.units.len().div_ceil(per_row));
        let area = ScrollArea::vertical().id_salt("memory").min_scrolled_height(0.0).auto_shrink(false);
        area.show_rows(ui, height, count, |ui, rows| {
            for (row, units) in self.units.chunks(per_row).enumerate().take(rows.end).skip(rows.start) {
                let address = RichText::new(format!("{:08x} ", self.area.address + (row * per_row) as u64)).weak();
                let numbers = units.iter().map(|&(unit, is_changed)| {
                    let colour = if is_changed { super::changed_colour(ui) } else { ui.visuals().text_color() };
                    RichText::new(format!(" {unit:0digits$x}")).color(colour)
                });
                let letter =
                    |&(unit, _): &(u32, bool)| if (32..127).contains(&unit) { unit as u8 as char } else { '·' };
                let gap = " ".repeat((per_row - units.len()) * (digits + 1) + 2);
                let text = has_text.then(|| RichText::new(gap + &String::from_iter(units.iter().map(letter))).weak());
                let job =
                    widgets::joined(ui, [address].into_iter().chain(numbers).chain(text).map(RichText::monospace));
                ui.add(Label::new(job).extend().selectable(true));
            }
        });
    }
}

/// What is known of the text that is in the field. An answer for an earlier one is never shown.
fn answer<'a>(dx: &DebugContext<'a>) -> Option<&'a Result<Memory, String>> {
    dx.snapshot.memory.as_ref().filter(|(text, _)| *text == dx.wishes.memory).map(|(_, answer)| answer)
}

pub(super) fn tools(ui: &mut Ui, dx: &mut DebugContext) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let button = ui.add_enabled(answer(dx).is_some_and(Result::is_ok), egui::Button::new("Watch"));
        if button.on_hover_text("Stop when any of it changes").clicked() {
            let (text, function) = (dx.wishes.memory.clone(), dx.snapshot.function().map(String::from));
            dx.wishes.stop_at(Place::Change { text, is_area: true, function }, "");
        }
        let (hint, width) = ("Variable, pointer or address,size", ui.available_width().min(320.0) - 16.0);
        if let Some(text) = widgets::hinted_text(ui, "Memory to show", &dx.wishes.memory, width, hint) {
            dx.wishes.memory = text;
        }
    });
}

pub(super) fn ui(ui: &mut Ui, dx: &DebugContext) {
    match answer(dx) {
        Some(Ok(memory)) => {
            if memory.area.size > MOST_SHOWN {
                let (shown, size) = (grouped(MOST_SHOWN), grouped(memory.area.size));
                ui.weak(format!("The first {shown} of {size}. Add an offset to see more, as in table+{MOST_SHOWN}"));
            }
            memory.rows(ui);
        }
        Some(Err(problem)) => widgets::verdict(ui, Tone::Doubtful, problem),
        None if dx.wishes.memory.is_empty() => _ = ui.weak("Type what to show, such as table, &count or 0x100,64."),
        None => {}
    }
}
