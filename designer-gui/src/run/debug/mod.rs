//! The Debug tab: the source with its cycles, and the library's debugger going through it both ways.
//!
//! The panes change the [`Wishes`], and queue orders. A [`Session`] takes both to the debugger on another thread, and
//! brings back a [`Snapshot`] for the panes to show. A new run gets a new session, and the same wishes.

mod breakpoints;
mod controls;
mod debuggee;
mod highlight;
mod listing;
mod memory;
mod notation;
mod registers;
mod session;
mod snapshot;
mod source;
mod stops;
mod tree;
mod variables;
mod wishes;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Align, CentralPanel, Color32, Layout, Margin, Panel, ScrollArea, Ui};
use tram_compiler::OptLevel;

use super::outcome::Outcome;
use super::schedule::{Marks, Schedule};
use crate::machine::canvas::Canvas;
use crate::theme;
use crate::view_context::ViewContext;
use crate::widgets;
use debuggee::Order;
use notation::Notation;
use session::Session;
use snapshot::Snapshot;
use source::SourcePane;
use variables::VariablesPane;
pub(crate) use wishes::Bookmarks;
use wishes::{Line, Place, Wishes};

#[derive(Clone, Copy, Default, PartialEq)]
enum Upper {
    #[default]
    Source,
    Diagram,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Lower {
    #[default]
    Code,
    Memory,
    Output,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Side {
    #[default]
    Variables,
    Registers,
}

#[derive(Default)]
pub(super) struct DebugView {
    session: Option<Session>,
    wishes: Wishes,
    /// A line and a cycle that other views have asked for.
    wanted_line: Option<(PathBuf, u32)>,
    wanted_cycle: Option<u64>,
    /// The source pane stays at a line that was asked for while the debugger starts.
    is_pinned: bool,
    panes: Panes,
    /// For a program that has not compiled: a file of it, and the pass that last showed it.
    draft: Option<(SourcePane, u64)>,
}

#[derive(Default)]
struct Panes {
    upper: Upper,
    lower: Lower,
    side: Side,
    source: SourcePane,
    canvas: Canvas,
    schedule: Schedule,
    variables: VariablesPane,
    notation: Notation,
}

/// What the panes are given, and what they ask for.
struct DebugContext<'a> {
    outcome: &'a Outcome,
    snapshot: &'a Snapshot,
    wishes: &'a mut Wishes,
    orders: Vec<Order>,
    line_to_show: Option<Line>,
    instruction_to_show: Option<u32>,
    shows_memory: bool,
    wants_plain_code: bool,
}

impl DebugContext<'_> {
    fn show_memory(&mut self, text: String) {
        (self.wishes.memory, self.shows_memory) = (text, true);
    }
}

impl DebugView {
    pub fn is_busy(&self) -> bool {
        self.session.as_ref().is_some_and(Session::is_busy)
    }

    /// A step over an endless call would otherwise go on out of sight, for a run that has been replaced.
    pub fn follow_run(&mut self, last: Option<&Arc<Outcome>>) {
        let is_replaced = |session: &&mut Session| !last.is_some_and(|last| Arc::ptr_eq(last, &session.outcome));
        self.session.as_mut().filter(is_replaced).into_iter().for_each(Session::end);
    }

    pub fn bookmarks(&self) -> Bookmarks {
        Bookmarks { stops: self.wishes.stops.clone(), watches: self.wishes.watches.clone() }
    }

    pub fn has_bookmarks(&self, bookmarks: &Bookmarks) -> bool {
        (&self.wishes.stops, &self.wishes.watches) == (&bookmarks.stops, &bookmarks.watches)
    }

    pub fn lasting_bookmarks(&self, last: Option<&Arc<Outcome>>) -> Bookmarks {
        let runs = self.session.as_ref().map(|session| [&*session.outcome, &**last.unwrap_or(&session.outcome)]);
        self.wishes.clone().lasting(runs)
    }

    pub fn restore(&mut self, bookmarks: &Bookmarks) {
        self.wishes.restore(bookmarks);
    }

    pub fn forget_wishes(&mut self) {
        self.wishes = Wishes::default();
    }

    pub fn show_source(&mut self, path: PathBuf, line: u32) {
        self.wanted_line = Some((path, line));
    }

    pub fn go_to(&mut self, cycle: u64) {
        self.wanted_cycle = Some(cycle);
    }

    /// Beside the errors of a program that has not compiled, shows the line that the user was last led to.
    pub fn draft_ui(&mut self, ui: &mut Ui) {
        if let Some((path, number)) = self.wanted_line.take() {
            let mut pane = SourcePane::default();
            pane.show(Line { path: path.to_string_lossy().into_owned(), number });
            self.draft = Some((pane, 0));
        }
        let Some((pane, seen)) = &mut self.draft else { return };
        // Each new attempt hides it for a while.
        if std::mem::replace(seen, ui.cumulative_pass_nr()) + 1 < *seen {
            pane.refresh();
        }
        let panel = Panel::bottom("draft").frame(theme::paper(ui, 0)).resizable(true).min_size(90.0);
        panel.default_size(ui.available_height() * 0.55).show(ui, |ui| pane.ui(ui, None));
    }

    /// Says whether the user wants the program compiled without optimisation.
    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, outcome: &Arc<Outcome>) -> bool {
        let mut session = self.session_for(outcome);
        self.follow(&mut session);
        Panel::top("steps").frame(theme::paper(ui, 8)).show(ui, |ui| {
            ui.horizontal_wrapped(|ui| controls::buttons(ui, &mut session));
            ui.horizontal(|ui| controls::status(ui, &mut session));
        });
        let mut dx = DebugContext {
            outcome,
            snapshot: &session.snapshot,
            wishes: &mut self.wishes,
            orders: Vec::new(),
            line_to_show: None,
            instruction_to_show: None,
            shows_memory: false,
            wants_plain_code: false,
        };
        self.panes.ui(ui, cx, &mut dx);
        let DebugContext { orders, wants_plain_code, .. } = dx;
        orders.into_iter().for_each(|order| session.order(order));
        session.dispatch(ui.ctx(), &self.wishes);
        self.session = Some(session);
        wants_plain_code
    }

    fn session_for(&mut self, outcome: &Arc<Outcome>) -> Session {
        let old = match self.session.take() {
            Some(session) if Arc::ptr_eq(&session.outcome, outcome) => return session,
            old => old.map(|session| session.outcome),
        };
        old.iter().for_each(|old| self.wishes.carry_over(old, outcome));
        self.wishes.match_files(&outcome.program);
        let (panes, is_table) = (&mut self.panes, outcome.isa().is_some());
        if old.as_ref().is_none_or(|old| old.isa().is_some() != is_table) {
            (panes.upper, panes.side) = (Upper::Source, if is_table { Side::Registers } else { Side::Variables });
        }
        if old.is_some_and(|old| old.program.source_files != outcome.program.source_files) {
            panes.source = SourcePane::default();
        }
        if let Some(path) = outcome.program.source_files.first().filter(|_| panes.source.is_empty()) {
            panes.source.show(Line { path: path.clone(), number: 1 });
        }
        panes.source.refresh();
        (self.draft, self.is_pinned) = (None, false);
        Session::new(outcome)
    }

    /// Takes the panes to where the debugger has come, or where another view has led.
    fn follow(&mut self, session: &mut Session) {
        let (panes, outcome) = (&mut self.panes, session.outcome.clone());
        if session.receive() {
            let snapshot = &session.snapshot;
            if !std::mem::take(&mut self.is_pinned) {
                snapshot.line().into_iter().for_each(|(line, _)| panes.source.show(line.clone()));
                let caller = snapshot.frames.get(snapshot.selected).filter(|_| snapshot.selected > 0);
                panes.schedule.show(caller.map(|frame| frame.address));
                if let (None, Some(pc)) = (caller, snapshot.pc) {
                    panes.schedule.follow(pc);
                }
            }
        }
        if let Some((path, number)) = self.wanted_line.take() {
            let is_it =
                |known: &&String| Path::new(known) == path || tram_support::is_same_file(Path::new(known), &path);
            let known = outcome.program.source_files.iter().find(is_it).cloned();
            let line = Line { path: known.unwrap_or_else(|| path.to_string_lossy().into_owned()), number };
            panes.schedule.show(hottest_of(&outcome, &line));
            panes.source.show(line);
            (panes.upper, self.is_pinned) = (Upper::Source, session.snapshot.position == 0);
        }
        if let Some(cycle) = self.wanted_cycle.take() {
            // The debugger stays before a cycle that fails, and says why.
            let is_fault = outcome.fault.as_ref().is_some_and(|fault| fault.cycle == cycle);
            session.interrupt(Order::Jump(cycle.saturating_add(is_fault.into())));
            self.is_pinned = false;
        }
    }
}

/// The instruction of a line that has run most often.
fn hottest_of(outcome: &Outcome, line: &Line) -> Option<u32> {
    let location = line.within(&outcome.program)?;
    let moves = |address: u32| outcome.program.instructions[address as usize].moves.iter();
    outcome.hottest(|address| moves(address).any(|transport| transport.location == Some(location)))
}

impl Panes {
    fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, dx: &mut DebugContext) {
        // A small window has sizes of its own.
        let is_small = is_small(ui);
        let side = Panel::right(("state", is_small)).frame(egui::Frame::new().fill(ui.visuals().panel_fill));
        let width = (ui.available_width() * 0.32).clamp(300.0, 400.0);
        side.default_size(width).size_range(270.0..=700.0).show(ui, |ui| self.side(ui, dx));
        let lower = Panel::bottom(("listing", is_small)).frame(theme::paper(ui, 0)).resizable(true);
        let height = ui.available_height();
        lower
            .default_size(height * 0.33)
            .size_range(70.0..=(height - 90.0).max(70.0))
            .show(ui, |ui| self.lower(ui, dx));
        widgets::toolbar(ui, "place", |ui| {
            if dx.outcome.isa().is_none() {
                widgets::tabs(ui, &mut self.upper, &[(Upper::Source, "Source"), (Upper::Diagram, "Diagram")]);
            }
            match self.upper {
                Upper::Source => self.source.tools(ui, dx.outcome),
                Upper::Diagram => {
                    _ = ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.canvas.zoom_buttons(ui))
                }
            }
        });
        CentralPanel::no_frame().show(ui, |ui| match self.upper {
            Upper::Source => self.source.ui(ui, Some(&mut *dx)),
            Upper::Diagram => self.canvas.ui(ui, cx, Some(&dx.snapshot.lit), false),
        });

        if dx.shows_memory || dx.line_to_show.is_some() || dx.instruction_to_show.is_some() {
            ui.ctx().request_repaint();
        }
        if let Some(line) = dx.line_to_show.take() {
            self.upper = Upper::Source;
            self.source.show(line);
        }
        if dx.instruction_to_show.is_some() {
            self.schedule.show(dx.instruction_to_show);
        }
        if dx.shows_memory {
            self.lower = Lower::Memory;
        }
    }

    fn side(&mut self, ui: &mut Ui, dx: &mut DebugContext) {
        let (frame, height) = (theme::panel(ui).inner_margin(Margin::symmetric(10, 0)), ui.available_height());
        let frames = Panel::top(("frames", is_small(ui))).frame(frame).resizable(true);
        let frames = frames.default_size(if is_small(ui) { 78.0 } else { 116.0 });
        frames.size_range(60.0..=(height * 0.5).max(60.0)).show(ui, |ui| variables::frames(ui, dx));
        Panel::bottom("breakpoints")
            .frame(frame)
            .resizable(false)
            .show(ui, |ui| breakpoints::ui(ui, dx, height * 0.22));
        CentralPanel::no_frame().frame(frame).show(ui, |ui| {
            ui.add_space(4.0);
            let tabs = [(Side::Variables, "Variables"), (Side::Registers, "Registers")];
            ui.horizontal(|ui| {
                widgets::tabs(ui, &mut self.side, &tabs);
                if dx.outcome.sources.level != OptLevel::O0 && dx.outcome.isa().is_none() {
                    let hint =
                        "Compile without optimisation, so that no line or value is missing. That takes more cycles";
                    let button = ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.button("Use -O0"));
                    dx.wants_plain_code = button.inner.on_hover_text(hint).clicked();
                }
            });
            ui.push_id(self.side == Side::Variables, |ui| match self.side {
                Side::Variables => widgets::scrolling(ui, |ui| self.variables.ui(ui, dx)),
                Side::Registers => widgets::scrolling(ui, |ui| registers::ui(ui, dx, &mut self.notation)),
            });
        });
    }

    fn lower(&mut self, ui: &mut Ui, dx: &mut DebugContext) {
        let (outcome, snapshot) = (dx.outcome, dx.snapshot);
        widgets::toolbar(ui, "lower", |ui| {
            let code = if outcome.isa().is_some() { "Disassembly" } else { "Moves" };
            widgets::tabs(
                ui,
                &mut self.lower,
                &[(Lower::Code, code), (Lower::Memory, "Memory"), (Lower::Output, "Printed")],
            );
            if self.lower == Lower::Memory {
                memory::tools(ui, dx);
            }
        });
        let margin = if self.lower == Lower::Code { Margin::ZERO } else { Margin::symmetric(12, 2) };
        CentralPanel::no_frame().frame(theme::paper(ui, 0).inner_margin(margin)).show(ui, |ui| match self.lower {
            Lower::Code => {
                let marks = Marks { next: snapshot.pc, breakpoints: &snapshot.broken_addresses() };
                if let Some(address) = self.schedule.ui(ui, outcome, Some(marks)) {
                    dx.wishes.toggle(Place::Instruction(address), |it| snapshot.addresses_of(it).contains(&address));
                }
            }
            Lower::Memory => memory::ui(ui, dx),
            Lower::Output if snapshot.output.is_empty() => _ = ui.weak("The program has printed nothing so far."),
            Lower::Output => {
                let area = ScrollArea::vertical().id_salt("printed").min_scrolled_height(0.0).auto_shrink(false);
                area.stick_to_bottom(true).show(ui, |ui| widgets::report(ui, &snapshot.output));
            }
        });
    }
}

/// Whether the window lacks the room for both the debugger and the program's setup.
pub(super) fn is_small(ui: &Ui) -> bool {
    ui.ctx().content_rect().width() < 1280.0
}

/// Of a value that the last motion has changed.
fn changed_colour(ui: &Ui) -> Color32 {
    if ui.visuals().dark_mode { theme::HIGHLIGHT } else { Color32::from_rgb(0xc2, 0x50, 0x00) }
}

fn character_width(ui: &Ui) -> f32 {
    let font = egui::TextStyle::Monospace.resolve(ui.style());
    ui.painter().layout_no_wrap("0".repeat(100), font, Color32::WHITE).size().x / 100.0
}
