//! The source pane: a file with its breakpoints, line numbers and cycles in a margin that stays at the edge.
//!
//! Only the lines in sight are coloured and drawn.

use std::collections::HashMap;
use std::ops::Range;

use egui::text::{LayoutJob, TextFormat};
use egui::{
    Color32, Key, Modifiers, Rect, Response, RichText, ScrollArea, Sense, Shape, Stroke, Ui, WidgetInfo, pos2, vec2,
};
use tram_adf::diagram::Ink;

use super::DebugContext;
use super::controls::presses;
use super::debuggee::Order;
use super::highlight::{self, Class};
use super::listing::Listing;
use super::wishes::{Line, Place};
use crate::menu::{self, Entry};
use crate::run::outcome::Outcome;
use crate::run::schedule::paint_text;
use crate::theme;
use crate::widgets::{self, Tone, file_name, grouped};

const ROW: f32 = 17.0;
/// Holds the breakpoint and the arrow.
const MARKS: f32 = 24.0;
const DOT: egui::Vec2 = vec2(10.0, 0.0);
/// The lines that stay in sight on either side of the cursor.
const CONTEXT: u32 = 3;

#[derive(Default)]
pub(super) struct SourcePane {
    path: Option<String>,
    listing: Option<Listing>,
    /// The line that the keys act on.
    cursor: Option<u32>,
    /// Whether that is to be brought into sight.
    is_following: bool,
    sight: Range<u32>,
    search: String,
    is_unfound: bool,
}

/// A breakpoint as the margin shows it. Of several at a line, the greatest is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dot {
    /// It is disabled or refused, or pauses at another line.
    Hollow,
    Conditional,
    Plain,
}

/// What stands beside the lines of one file.
struct Margin {
    dots: HashMap<u32, Dot>,
    /// The line of the selected frame, and whether that is the innermost.
    current: Option<(u32, bool)>,
    hottest: u64,
    /// From the left edge: where the numbers end, where the cycles do, and where the text starts.
    edges: [f32; 3],
}

impl SourcePane {
    pub fn show(&mut self, line: Line) {
        if self.path.as_ref() != Some(&line.path) {
            self.sight = 0..0;
        }
        (self.path, self.cursor, self.is_following) = (Some(line.path), Some(line.number), true);
    }

    pub fn is_empty(&self) -> bool {
        self.path.is_none()
    }

    /// Has the file read again.
    pub fn refresh(&mut self) {
        self.listing = None;
    }

    fn line(&self) -> Option<Line> {
        Some(Line { path: self.path.clone()?, number: self.cursor? })
    }

    /// The list of files, and the search.
    pub fn tools(&mut self, ui: &mut Ui, outcome: &Outcome) {
        let (paths, mut chosen) = (&outcome.program.source_files, self.path.clone());
        ui.spacing_mut().combo_width = (ui.available_width() * 0.45).clamp(60.0, 220.0);
        let label = |path: &Option<String>| {
            let Some(path) = path else { return "No source".to_owned() };
            let name = file_name(path.as_ref());
            let is_alone = paths.iter().all(|other| other == path || file_name(other.as_ref()) != name);
            if is_alone { name } else { path.clone() }
        };
        widgets::choice(ui, "Source file", &mut chosen, paths.iter().cloned().map(Some), label);
        if let Some(path) = chosen.filter(|path| Some(path) != self.path.as_ref()) {
            let hottest = outcome.profile.lines.iter().find(|line| paths[line.location.file] == path);
            self.show(Line { number: hottest.map_or(1, |line| line.location.line), path });
        }
        let size = vec2(ui.available_width().min(240.0), ui.spacing().interact_size.y);
        let search = ui.allocate_ui(size, |ui| {
            ui.visuals_mut().override_text_color = self.is_unfound.then(|| Tone::Bad.colour(ui));
            widgets::search(ui, "Find in the source", &mut self.search, "Find, or :line")
        });
        let (field, is_entered) = search.inner;
        self.is_unfound &= !field.changed();
        if presses(ui, Modifiers::COMMAND, Key::F) > 0 {
            field.request_focus();
        }
        if let Some(listing) = self.listing.as_ref().filter(|_| is_entered && !self.search.is_empty()) {
            let found = listing.find(&self.search, self.cursor.unwrap_or(0));
            (self.cursor, self.is_following, self.is_unfound) = (found.or(self.cursor), true, found.is_none());
        }
    }

    /// Without a debugger, it shows the file as it is on disk.
    pub fn ui(&mut self, ui: &mut Ui, mut dx: Option<&mut DebugContext>) {
        let Some(path) = self.path.clone() else {
            return widgets::placeholder(ui, "No source", "The program does not say which lines it was made from.");
        };
        let listing = self.listing.take().filter(|listing| listing.path == path);
        let listing = listing.unwrap_or_else(|| Listing::of(&path, dx.as_ref().map(|dx| dx.outcome)));
        if let Some((dx, line)) = dx.as_deref_mut().zip(self.line()) {
            (0..presses(ui, Modifiers::NONE, Key::F9)).for_each(|_| toggle(dx, line.clone()));
            dx.orders.extend((presses(ui, Modifiers::NONE, Key::F4) > 0).then_some(Order::RunTo(line)));
        }
        if listing.lines.is_empty() {
            widgets::placeholder(ui, "No source", &format!("{path} cannot be read."));
        } else {
            self.lines(ui, &listing, dx);
        }
        self.listing = Some(listing);
    }

    fn lines(&mut self, ui: &mut Ui, listing: &Listing, mut dx: Option<&mut DebugContext>) {
        let (count, id) = (listing.lines.len() as u32, ui.scope_id().with("source"));
        let (letter, margin) = (super::character_width(ui), Margin::of(ui, listing, dx.as_deref()));
        self.move_cursor(ui, id, count);
        ui.spacing_mut().item_spacing.y = 0.0;
        margin.heading(ui, listing);
        let mut area = ScrollArea::both().id_salt(&listing.path).min_scrolled_height(0.0).auto_shrink(false);
        let is_following = std::mem::take(&mut self.is_following);
        if let Some(line) = self.cursor.filter(|line| is_following && !self.sight.contains(line)) {
            let end = (count as f32 * ROW - ui.available_height()).max(0.0);
            area = area.vertical_scroll_offset((line as f32 * ROW - ui.available_height() * 0.4).clamp(0.0, end));
        }
        area.show_viewport(ui, |ui, sight| {
            let size = vec2(margin.edges[2] + letter * listing.columns as f32, ROW * count as f32);
            let (_, whole) = ui.allocate_space(size.max(sight.size()));
            let frame = sight.translate(whole.min.to_vec2());
            let pane = ui.interact(frame, id, Sense::focusable_noninteractive());
            pane.widget_info(|| WidgetInfo::labeled(egui::Role::Document, true, "Source pane"));
            let first = (sight.top().max(0.0) / ROW) as u32 + 1;
            let last = ((sight.bottom() / ROW) as u32 + 1).min(count);
            self.sight = if first == 1 { 1 } else { first + CONTEXT }..if last == count {
                last + 1
            } else {
                last.saturating_sub(CONTEXT)
            };
            let edge = frame.with_max_x(frame.left() + margin.edges[2] - 6.0);
            ui.painter().rect_filled(edge, 0.0, ui.visuals().panel_fill);
            for number in first..=last {
                let top = whole.top() + (number - 1) as f32 * ROW;
                let row = Rect::from_x_y_ranges(frame.x_range(), top..=top + ROW);
                let (text, left) = (row.with_min_x(edge.right()), whole.left() + margin.edges[2]);
                self.paint(ui, listing, &margin, number, text, left);
                margin.paint(ui, listing, number, row);
                let line = Line { path: listing.path.clone(), number };
                let response = ui.interact(text, id.with(number), Sense::CLICK);
                let words = &listing.lines[number as usize - 1].0;
                response.widget_info(|| WidgetInfo::labeled(egui::Role::Row, true, margin.describe(listing, number)));
                if response.clicked() || response.secondary_clicked() {
                    self.cursor = Some(number);
                    pane.request_focus();
                }
                let Some(dx) = dx.as_deref_mut() else { continue };
                let column = |position: egui::Pos2| ((position.x - left).max(0.0) / letter) as usize;
                let expression = response.hover_pos().and_then(|at| highlight::expression_at(words, column(at)));
                margin.respond(ui, dx, listing, &line, row, id.with(("margin", number)));
                respond(dx, response, &line, expression);
            }
        });
    }

    fn move_cursor(&mut self, ui: &Ui, id: egui::Id, count: u32) {
        if !ui.memory(|memory| memory.has_focus(id)) {
            return;
        }
        let filter = egui::EventFilter { vertical_arrows: true, ..Default::default() };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(id, filter));
        let (page, all) = (self.sight.len().max(1) as i64, i64::from(count));
        let keys = [Key::ArrowUp, Key::ArrowDown, Key::PageUp, Key::PageDown, Key::Home, Key::End];
        let steps = keys.into_iter().zip([-1, 1, -page, page, -all, all]);
        let step: i64 = steps.map(|(key, step)| step * presses(ui, Modifiers::NONE, key) as i64).sum();
        if step != 0 {
            let line = (i64::from(self.cursor.unwrap_or(1)) + step).clamp(1, all);
            (self.cursor, self.is_following) = (Some(line as u32), true);
        }
    }

    /// Draws the text of a line from `left` on, as far as it is within the area.
    fn paint(&self, ui: &Ui, listing: &Listing, margin: &Margin, number: u32, area: Rect, left: f32) {
        let painter = ui.painter_at(area);
        let shade = match margin.current {
            Some((line, is_innermost)) if line == number => arrow_colour(ui, is_innermost).gamma_multiply(0.24),
            _ if self.cursor == Some(number) => theme::accent(ui).gamma_multiply(0.16),
            _ => Color32::TRANSPARENT,
        };
        painter.rect_filled(area, 0.0, shade);
        let ((text, is_in_comment), mut job) = (&listing.lines[number as usize - 1], LayoutJob::default());
        for (range, class) in highlight::pieces(text, *is_in_comment) {
            let ink = match class {
                Class::Plain => Ink::Text,
                Class::Keyword => Ink::Input,
                Class::Number => Ink::Immediate,
                Class::Text => Ink::Memory,
                Class::Comment => Ink::Faint,
                Class::Directive => Ink::Control,
            };
            let font = egui::TextStyle::Monospace.resolve(ui.style());
            job.append(&text[range], 0.0, TextFormat::simple(font, theme::ink(ui, ink)));
        }
        let galley = painter.layout_job(job);
        painter.galley(pos2(left, area.center().y - galley.size().y / 2.0), galley, Color32::PLACEHOLDER);
    }
}

fn arrow_colour(ui: &Ui, is_innermost: bool) -> Color32 {
    if is_innermost { theme::HIGHLIGHT } else { theme::good(ui) }
}

fn toggle(dx: &mut DebugContext, line: Line) {
    let snapshot = dx.snapshot;
    dx.wishes.toggle(Place::Line(line.clone()), |place| snapshot.line_of(place) == Some(&line));
}

/// What the text of a line does under the pointer.
fn respond(dx: &mut DebugContext, response: Response, line: &Line, expression: Option<&str>) {
    let id = response.id;
    if response.clicked() {
        dx.instruction_to_show = super::hottest_of(dx.outcome, line);
    }
    if response.secondary_clicked() {
        response.ctx.data_mut(|data| _ = data.insert_temp(id, expression.map(String::from)));
    }
    let entries = |ui: &mut Ui| {
        let key = |key| egui::KeyboardShortcut::new(Modifiers::NONE, key);
        if Entry::new("Set or clear a &breakpoint").shortcut(key(Key::F9)).show(ui) {
            toggle(dx, line.clone());
        }
        if Entry::new("&Run to this line").shortcut(key(Key::F4)).show(ui) {
            dx.orders.push(Order::RunTo(line.clone()));
        }
        if let Some(text) = ui.data(|data| data.get_temp::<Option<String>>(id)).flatten()
            && Entry::new(&format!("&Watch {text}")).show(ui)
        {
            dx.wishes.watch(&text);
        }
    };
    response.context_menu(|ui| menu::keyed(ui, entries));
    let Some(expression) = expression else { return };
    dx.wishes.hovered = Some(expression.to_owned());
    if let Some([text, kind, value]) = dx.snapshot.variables.hovered.as_ref().filter(|it| it[0] == expression) {
        response.on_hover_ui_at_pointer(|ui| {
            ui.set_max_width(480.0);
            ui.label(RichText::new(format!("{text} = {value}")).monospace());
            ui.weak(kind);
        });
    }
}

impl Margin {
    fn of(ui: &Ui, listing: &Listing, dx: Option<&DebugContext>) -> Self {
        let own = |line: &Line| (line.path == listing.path).then_some(line.number);
        let mut dots = HashMap::new();
        for (dx, stop) in dx.iter().flat_map(|dx| dx.wishes.stops.iter().map(move |stop| (dx, stop))) {
            let set = if stop.condition.is_empty() { Dot::Plain } else { Dot::Conditional };
            let binding = dx.snapshot.bindings.get(&stop.place);
            // Until the debugger has answered, a new one is taken to be where it was asked for.
            let asked = if stop.is_enabled && binding.is_none() { set } else { Dot::Hollow };
            let wished = if let Place::Line(line) = &stop.place { Some((line, asked)) } else { None };
            for (line, dot) in wished.into_iter().chain(dx.snapshot.line_of(&stop.place).map(|line| (line, set))) {
                let Some(number) = own(line) else { continue };
                dots.entry(number).and_modify(|old: &mut Dot| *old = dot.max(*old)).or_insert(dot);
            }
        }
        let current = dx.and_then(|dx| dx.snapshot.line()).and_then(|(line, level)| Some((own(line)?, level == 0)));
        // The heat is that of the whole program, so that files can be compared.
        let hottest = dx.and_then(|dx| dx.outcome.profile.lines.first()).map_or(0, |line| line.cycles);
        let width = |text: String| text.len() as f32 * super::character_width(ui);
        let numbers = MARKS + width(listing.lines.len().max(1000).to_string());
        let cycles = numbers + if hottest > 0 { 14.0 + width(grouped(hottest.max(10_000))) } else { 0.0 };
        Self { dots, current, hottest, edges: [numbers, cycles, cycles + 15.0] }
    }

    fn heading(&self, ui: &mut Ui, listing: &Listing) {
        let (_, row) = ui.allocate_space(vec2(ui.available_width(), ROW + 2.0));
        let (painter, faint) = (ui.painter(), theme::ink(ui, Ink::Faint));
        let [numbers, cycles, text] = self.edges.map(|edge| row.left() + edge);
        painter.rect_filled(row, 0.0, ui.visuals().panel_fill);
        paint_text(painter, row.with_max_x(numbers), "Line", faint, true);
        if self.hottest > 0 {
            paint_text(painter, row.with_max_x(cycles), "Cycles", faint, true);
        }
        paint_text(painter, row.with_min_x(text), &listing.path, faint, false);
    }

    /// For screen readers.
    fn describe(&self, listing: &Listing, number: u32) -> String {
        let current = self.current.filter(|it| it.0 == number).map(|_| ", current".to_owned());
        let dot = self.dots.get(&number).filter(|dot| **dot != Dot::Hollow).map(|_| ", breakpoint".to_owned());
        let cycles = listing.costs.get(&number).map(|cost| format!(", {} cycles", grouped(cost.0)));
        let remarks = String::from_iter([current, dot, cycles].into_iter().flatten());
        format!("Line {number}{remarks}: {}", listing.lines[number as usize - 1].0.trim())
    }

    fn paint(&self, ui: &Ui, listing: &Listing, number: u32, row: Rect) {
        let (painter, faint) = (ui.painter(), theme::ink(ui, Ink::Faint));
        let [numbers, cycles, text] = self.edges.map(|edge| row.left() + edge);
        paint_text(painter, row.with_max_x(numbers), &number.to_string(), faint, true);
        if let Some(&(count, _)) = listing.costs.get(&number).filter(|cost| cost.0 > 0) {
            let share = count as f32 / self.hottest.max(1) as f32;
            let (cell, heat) = (row.with_min_x(numbers + 7.0).with_max_x(text - 6.0), theme::heat(ui, share));
            let bar = cell.with_min_x(cell.right() - (cell.width() * share).max(2.0)).shrink2(vec2(0.0, 1.0));
            painter.rect_filled(bar, 0.0, heat.gamma_multiply(0.35));
            painter.rect_filled(bar.with_min_x(cell.right() - 3.0), 0.0, heat);
            paint_text(painter, cell.with_max_x(cycles), &grouped(count), theme::ink(ui, Ink::Text), true);
        }
        let (centre, red) = (row.left_center() + DOT, Tone::Bad.colour(ui));
        match self.dots.get(&number) {
            Some(Dot::Hollow) => _ = painter.circle_stroke(centre, 4.5, Stroke::new(1.2, red)),
            Some(_) => _ = painter.circle_filled(centre, 5.5, red),
            None => {}
        }
        if self.dots.get(&number) == Some(&Dot::Conditional) {
            painter.circle_filled(centre, 2.0, ui.visuals().panel_fill);
        }
        if let Some((_, is_innermost)) = self.current.filter(|it| it.0 == number) {
            let points = [vec2(8.0, -5.0), vec2(15.0, 0.0), vec2(8.0, 5.0)].map(|corner| centre + corner);
            painter.add(Shape::convex_polygon(points.to_vec(), arrow_colour(ui, is_innermost), Stroke::NONE));
        }
    }

    fn respond(&self, ui: &Ui, dx: &mut DebugContext, listing: &Listing, line: &Line, row: Rect, id: egui::Id) {
        let response = ui.interact(row.with_max_x(row.left() + self.edges[2] - 6.0), id, Sense::CLICK);
        response
            .widget_info(|| WidgetInfo::labeled(egui::Role::Button, true, format!("Margin of line {}", line.number)));
        if response.hovered() && !self.dots.contains_key(&line.number) {
            let centre = row.left_center() + DOT;
            ui.painter().circle_filled(centre, 5.5, Tone::Bad.colour(ui).gamma_multiply(0.35));
        }
        let response = response.on_hover_ui_at_pointer(|ui| {
            if let Some(&(cycles, operations)) = listing.costs.get(&line.number) {
                let share = cycles as f64 * 100.0 / dx.outcome.statistics.cycles.max(1) as f64;
                let run = if dx.outcome.is_whole() { "the whole run" } else { "the run as far as it got" };
                ui.label(format!("{} cycles, {share:.1}% of {run}", grouped(cycles)));
                if operations > 0 {
                    ui.label(format!("{} operations", grouped(operations)));
                }
            }
            ui.weak("Click to set or clear a breakpoint");
        });
        if response.clicked() {
            toggle(dx, line.clone());
        }
    }
}
