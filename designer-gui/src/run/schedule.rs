//! The program as a grid: a row for each instruction, which is one cycle, and a column for each bus. For an
//! instruction table, the one column is the disassembly.
//!
//! Only the cells in sight are drawn. The addresses and the names of the buses stay at the edges.

use std::collections::BTreeSet;

use egui::text::{LayoutJob, TextWrapping};
use egui::{Color32, FontId, Painter, Rangef, Rect, ScrollArea, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};
use tram_adf::diagram::Ink;
use tram_adf::{BusId, Machine};
use tram_program::{Instruction, Move};

use super::outcome::Outcome;
use crate::theme;
use crate::widgets::{self, Tone, grouped};

const ROW: f32 = 21.0;
/// Holds a breakpoint, the address, the count and the source line. The addresses of a table take more.
const GUTTER: f32 = 254.0;
const LONG_ADDRESS: f32 = 30.0;
const USUAL_COLUMN: f32 = 200.0;
const COLUMN_RANGE: [f32; 2] = [150.0, 340.0];

#[derive(Default)]
pub(super) struct Schedule {
    /// The instruction to bring into sight.
    wanted: Option<u32>,
    /// The instruction that the user was last led to.
    marked: Option<u32>,
    sight: std::ops::Range<u32>,
}

/// What the debugger adds.
pub(super) struct Marks<'a> {
    pub next: Option<u32>,
    pub breakpoints: &'a BTreeSet<u32>,
}

struct Grid<'a> {
    outcome: &'a Outcome,
    painter: Painter,
    column: f32,
    /// Where the first bus's column starts.
    left: f32,
    gutter: Rangef,
    buses: std::ops::Range<usize>,
    hottest: u64,
}

impl Schedule {
    pub fn show(&mut self, address: Option<u32>) {
        (self.wanted, self.marked) = (address, address);
    }

    /// Scrolls only if the instruction is out of sight.
    pub fn follow(&mut self, address: u32) {
        self.wanted = Some(address).filter(|address| !self.sight.contains(address));
    }

    pub fn tools(&mut self, ui: &mut Ui, outcome: &Outcome) {
        let program = &outcome.program;
        let old = program.procedure_at(self.marked.filter(|it| self.sight.contains(it)).unwrap_or(self.sight.start));
        let mut new = old;
        ui.spacing_mut().combo_width = 200.0;
        widgets::choice(ui, "Function", &mut new, program.procedures.iter().map(Some), |procedure| {
            procedure.map_or("", |procedure| &procedure.name).to_owned()
        });
        if new != old {
            self.show(new.map(|procedure| procedure.start));
        }
        if ui.button("Hottest loop").clicked() {
            self.show(outcome.hottest(|_| true));
        }
        if outcome.isa().is_none() {
            let hint = "A row is one cycle. Moves that start an operation are filled.";
            ui.add(egui::Label::new(egui::RichText::new(hint).weak()).truncate());
        }
    }

    /// Gives the instruction whose gutter is clicked.
    pub fn ui(&mut self, ui: &mut Ui, outcome: &Outcome, marks: Option<Marks>) -> Option<u32> {
        let (length, buses) = (outcome.program.instructions.len(), outcome.machine.buses.len());
        let (gutter, widest) =
            if outcome.isa().is_some() { (GUTTER + LONG_ADDRESS, f32::INFINITY) } else { (GUTTER, COLUMN_RANGE[1]) };
        let column = ((ui.available_width() - gutter) / buses as f32).floor().min(widest);
        // Narrow columns are worth it only if they bring every bus into sight.
        let column = if column < COLUMN_RANGE[0] { USUAL_COLUMN } else { column };
        let mut area = ScrollArea::both().id_salt(marks.is_some()).min_scrolled_height(0.0).auto_shrink(false);
        if let Some(address) = self.wanted.take() {
            let above = ((ui.available_height() / ROW) as u32 / 4).min(3);
            area = area.vertical_scroll_offset(address.saturating_sub(above) as f32 * ROW);
        }
        let shown = area.show_viewport(ui, |ui, sight| {
            let size = vec2(gutter + column * buses as f32, ROW * (length + 1) as f32);
            let (whole, response) = ui.allocate_exact_size(size, Sense::click());
            response.widget_info(|| WidgetInfo::labeled(egui::Role::Table, true, "Schedule grid"));
            let frame = sight.translate(whole.min.to_vec2());
            let grid = Grid {
                outcome,
                painter: ui.painter().clone(),
                column,
                left: whole.left() + gutter,
                gutter: Rangef::new(frame.left(), frame.left() + gutter),
                buses: (sight.left() / column) as usize..((sight.right() / column) as usize + 1).min(buses),
                hottest: outcome.profile.instructions.iter().copied().max().unwrap_or(0).max(1),
            };
            let rows = (sight.top() / ROW) as u32..((sight.bottom() / ROW) as u32).min(length as u32);
            self.sight = rows.start..rows.end.saturating_sub(2);
            for address in rows {
                let top = whole.top() + (address + 1) as f32 * ROW;
                let row = Rect::from_x_y_ranges(frame.x_range(), top..=top + ROW);
                let shade = match &marks {
                    Some(marks) if marks.next == Some(address) => theme::HIGHLIGHT.gamma_multiply(0.28),
                    _ if self.marked == Some(address) => theme::accent(ui).gamma_multiply(0.18),
                    _ => Color32::TRANSPARENT,
                };
                grid.row(ui, row, address, theme::ink(ui, Ink::Paper).blend(shade));
                if marks.as_ref().is_some_and(|marks| marks.breakpoints.contains(&address)) {
                    grid.painter.circle_filled(row.left_center() + vec2(11.0, 0.0), 5.0, Tone::Bad.colour(ui));
                }
            }
            grid.heading(ui, frame.with_max_y(frame.top() + ROW));

            let pointer = response.hover_pos().filter(|pointer| pointer.y > frame.top() + ROW)?;
            let address = (((pointer.y - whole.top()) / ROW) as u32).checked_sub(1).filter(|&it| it < length as u32)?;
            let bus = (pointer.x > grid.gutter.max).then(|| BusId::new(((pointer.x - grid.left) / column) as usize));
            let response = response.on_hover_ui_at_pointer(|ui| explain(ui, outcome, address, bus, marks.is_some()));
            (response.clicked() && bus.is_none()).then_some(address)
        });
        shown.inner
    }
}

/// Draws a line of code, cut to the width of its area, and gives the width that it has taken.
pub(super) fn paint_text(painter: &Painter, area: Rect, text: &str, colour: Color32, is_right_aligned: bool) -> f32 {
    let mut job = LayoutJob::simple_singleline(text.to_owned(), FontId::monospace(11.5), colour);
    job.wrap = TextWrapping::truncate_at_width(area.width().max(1.0));
    let galley = painter.layout_job(job);
    let size = galley.size();
    let x = if is_right_aligned { area.right() - size.x } else { area.left() };
    painter.galley(pos2(x, area.center().y - size.y / 2.0), galley, colour);
    size.x
}

impl Grid<'_> {
    fn text(&self, area: Rect, text: String, colour: Color32, is_right_aligned: bool) {
        paint_text(&self.painter, area, &text, colour, is_right_aligned);
    }

    fn cell(&self, row: Rect, bus: usize) -> Rect {
        let left = self.left + bus as f32 * self.column;
        Rect::from_x_y_ranges(left..=left + self.column, row.y_range()).shrink2(vec2(2.0, 1.5))
    }

    /// The gutter's three fields.
    fn fields(&self, row: Rect) -> [Rect; 3] {
        let end = self.gutter.max;
        let field = |[from, to]: [f32; 2]| Rect::from_x_y_ranges(end - from..=end - to, row.y_range());
        [[self.gutter.span() - 16.0, 192.0], [188.0, 116.0], [102.0, 4.0]].map(field)
    }

    fn heading(&self, ui: &Ui, row: Rect) {
        let faint = theme::ink(ui, Ink::Faint);
        self.painter.rect_filled(row, 0.0, ui.visuals().panel_fill);
        for bus in self.buses.clone() {
            let name = match self.outcome.isa() {
                Some(_) => "Instruction".into(),
                None => self.outcome.machine.buses[BusId::new(bus)].name.clone(),
            };
            self.text(self.cell(row, bus).shrink2(vec2(6.0, 0.0)), name, faint, false);
        }
        self.painter.rect_filled(row.with_max_x(self.gutter.max), 0.0, ui.visuals().panel_fill);
        for (field, name) in self.fields(row).into_iter().zip(["At", "Runs", "Line"]) {
            self.text(field, name.into(), faint, name != "Line");
        }
    }

    fn row(&self, ui: &Ui, row: Rect, address: u32, background: Color32) {
        let (machine, program) = (&*self.outcome.machine, &self.outcome.program);
        let instruction = &program.instructions[address as usize];
        let count = self.outcome.profile.instructions[address as usize];
        let strength = if count == 0 { 0.55 } else { 1.0 };
        self.painter.rect_filled(row, 0.0, background);
        for (bus, text, ink, is_filled) in cells(self.outcome, machine, address) {
            if self.buses.contains(&bus.index()) {
                let cell = self.cell(row, bus.index());
                let fill = theme::ink(ui, ink).gamma_multiply(if is_filled { 0.26 } else { 0.06 } * strength);
                self.painter.rect_filled(cell, 3.0, fill);
                self.text(
                    cell.shrink2(vec2(6.0, 0.0)),
                    text,
                    theme::ink(ui, Ink::Text).gamma_multiply(strength),
                    false,
                );
            }
        }

        self.painter.rect_filled(row.with_max_x(self.gutter.max), 0.0, background);
        let ([at, runs, line], faint) = (self.fields(row), theme::ink(ui, Ink::Faint));
        self.text(at, self.outcome.address_text(address), faint, true);
        if count > 0 {
            let text = if count < 100_000_000 { grouped(count) } else { grouped(count / 1_000_000) + " M" };
            self.text(runs, text, faint, true);
            let bar = Rect::from_x_y_ranges(runs.right() + 5.0..=runs.right() + 9.0, row.y_range());
            self.painter.rect_filled(bar, 0.0, theme::heat(ui, count as f32 / self.hottest as f32));
        }
        if let Some(procedure) = program.procedure_at(address).filter(|procedure| procedure.start == address) {
            self.painter.hline(row.x_range(), row.top() + 0.5, Stroke::new(1.0, theme::ink(ui, Ink::Control)));
            self.text(line, procedure.name.clone(), theme::ink(ui, Ink::Control), false);
        } else if let Some(location) = instruction.moves.iter().find_map(|transport| transport.location) {
            self.text(line, self.outcome.line_name(location), faint, false);
        }
    }
}

/// What each bus's slot holds: its text, its colour, and whether it starts an operation.
fn cells(outcome: &Outcome, machine: &Machine, address: u32) -> Vec<(BusId, String, Ink, bool)> {
    if outcome.isa().is_some() {
        return vec![(BusId::new(0), outcome.instruction_text(address).replace('\t', " "), Ink::Paper, false)];
    }
    let instruction = &outcome.program.instructions[address as usize];
    let cell = |transport: &Move| {
        let text = outcome.program.disassemble_move(transport, machine).replace("->", "→");
        (transport.bus, text, machine.ink(transport.destination.owner()), transport.operation.is_some())
    };
    let mut cells: Vec<_> = instruction.moves.iter().map(cell).collect();
    if !instruction.long_immediates.is_empty()
        && let Some(template) = tram_program::assign(instruction, machine).ok().and_then(|assigned| assigned.template)
    {
        let only_immediates = Instruction { moves: Vec::new(), long_immediates: instruction.long_immediates.clone() };
        let text = outcome.program.disassemble(&only_immediates, machine);
        let text = text.find('[').map_or(&text[..], |start| &text[start..]);
        let slots = machine.buses.indices().filter(|&bus| machine.templates[template].occupies(bus));
        let texts = [text].into_iter().chain(std::iter::repeat("…"));
        cells.extend(slots.zip(texts).map(|(bus, text)| (bus, text.to_owned(), Ink::Immediate, true)));
    }
    cells
}

fn explain(ui: &mut Ui, outcome: &Outcome, address: u32, bus: Option<BusId>, is_debugging: bool) {
    let (machine, program) = (&outcome.machine, &outcome.program);
    let instruction = &program.instructions[address as usize];
    let on_bus = instruction.moves.iter().find(|it| Some(it.bus) == bus && outcome.isa().is_none());
    ui.set_max_width(560.0);
    ui.monospace(on_bus.map_or_else(|| outcome.instruction_text(address), |it| program.disassemble_move(it, machine)));
    if let Some(location) = on_bus.or(instruction.moves.first()).and_then(|transport| transport.location) {
        ui.weak(format!("{}   {}", outcome.line_name(location), outcome.line_text(location)));
    }
    if is_debugging && bus.is_none() {
        ui.weak("Click to set or clear a breakpoint");
    } else if bus.is_none() && program.location_at(address).is_some() {
        ui.weak("Click to see its source");
    }
}
