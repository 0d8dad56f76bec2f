//! The Run view: the program, what it did on the design, and the debugger.

mod advice;
mod adviser;
mod compare;
mod controls;
mod custom;
mod debug;
mod execute;
mod history;
mod inputs;
mod live;
mod outcome;
mod overview;
mod runner;
mod schedule;
mod setup;
mod side;
mod status;
mod table;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use controls::controls;
pub(crate) use debug::Bookmarks;
use egui::{Align, CentralPanel, Layout, Panel, Ui};
pub(crate) use outcome::Outcome;
pub(crate) use runner::Runner;
pub use setup::Setup;
pub(crate) use status::search_caveat;

use crate::machine::canvas::Canvas;
use crate::review::Review;
use crate::theme;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, Tone};

#[derive(Clone, Copy, Default, PartialEq)]
enum Tab {
    #[default]
    Overview,
    Compare,
    Advice,
    Utilisation,
    Schedule,
    Debug,
    Output,
}

const TABS: [(Tab, &str); 7] = [
    (Tab::Overview, "Overview"),
    (Tab::Compare, "Compare"),
    (Tab::Advice, "Advice"),
    (Tab::Utilisation, "Utilisation"),
    (Tab::Schedule, "Schedule"),
    (Tab::Debug, "Debug"),
    (Tab::Output, "Output"),
];

#[derive(Default)]
pub(crate) struct RunView {
    tab: Tab,
    /// The run that the tabs below are about.
    shown: Option<Arc<Outcome>>,
    compare: compare::CompareTab,
    canvas: Canvas,
    schedule: schedule::Schedule,
    wanted_instruction: Option<u32>,
    debug: debug::DebugView,
    /// Whether that is in sight, since only then does it take in its results.
    is_debugging: bool,
    /// Beside the debugger, if the user has said.
    shows_setup: Option<bool>,
}

impl RunView {
    pub fn is_busy(&self) -> bool {
        self.is_debugging && self.debug.is_busy()
    }

    pub fn update(&mut self, runner: &Runner) {
        self.debug.follow_run(runner.outcome());
        if runner.setup.files.is_empty() {
            // They are remembered with the sources that have gone.
            self.debug.forget_wishes();
        }
    }

    pub fn bookmarks(&self) -> Bookmarks {
        self.debug.bookmarks()
    }

    pub fn has_bookmarks(&self, bookmarks: &Bookmarks) -> bool {
        self.debug.has_bookmarks(bookmarks)
    }

    /// The same in terms that hold in another folder, and for another build.
    pub fn lasting_bookmarks(&self, runner: &Runner) -> Bookmarks {
        self.debug.lasting_bookmarks(runner.outcome())
    }

    pub fn restore(&mut self, bookmarks: &Bookmarks) {
        self.debug.restore(bookmarks);
    }

    pub fn show_source(&mut self, path: PathBuf, line: u32) {
        self.debug.show_source(path, line);
        self.tab = Tab::Debug;
    }

    pub fn show_instruction(&mut self, address: u32) {
        self.tab = Tab::Schedule;
        self.wanted_instruction = Some(address);
    }

    pub fn debug_at(&mut self, cycle: u64) {
        self.debug.go_to(cycle);
        self.tab = Tab::Debug;
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, runner: &mut Runner) {
        // The source needs the width more.
        let is_debugging = self.tab == Tab::Debug && runner.outcome().is_some() && runner.failure().is_none();
        if !is_debugging || self.shows_setup.unwrap_or(!debug::is_small(ui)) {
            let panel = Panel::left("program").frame(theme::panel(ui)).default_size(232.0).size_range(200.0..=420.0);
            panel.show(ui, |ui| widgets::scrolling(ui, |ui| side::ui(ui, cx, runner)));
        }
        self.is_debugging = false;
        let (failure, outcome) = (runner.failure().map(ToString::to_string), runner.outcome().cloned());
        CentralPanel::no_frame().frame(theme::paper(ui, 0)).show(ui, |ui| match (failure, outcome) {
            (Some(failure), _) => {
                self.debug.draft_ui(ui);
                widgets::failure(ui, runner.failure_title(), &failure);
            }
            (None, Some(outcome)) if !status::is_long(runner) => self.results(ui, cx, runner, &outcome),
            _ if runner.is_busy() => status::progress(ui, cx, runner),
            _ if runner.setup.files.is_empty() => {
                widgets::placeholder(ui, "No program yet", "Add C or C++ sources to see how many cycles they take.");
            }
            _ => widgets::placeholder(ui, "Not run yet", "Press F5 to compile and run."),
        });
    }

    fn results(&mut self, ui: &mut Ui, cx: &mut ViewContext, runner: &mut Runner, outcome: &Arc<Outcome>) {
        if !self.shown.as_ref().is_some_and(|shown| Arc::ptr_eq(shown, outcome)) {
            self.shown = Some(outcome.clone());
            self.schedule.show(outcome.hottest(|_| true));
        }
        if self.wanted_instruction.is_some() {
            self.schedule.show(self.wanted_instruction.take());
        }
        Panel::top("tabs").frame(theme::paper(ui, 0).inner_margin(egui::Margin::symmetric(8, 4))).show(ui, |ui| {
            ui.horizontal(|ui| {
                widgets::tabs(ui, &mut self.tab, &TABS);
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    let shows_setup = self.shows_setup.unwrap_or(!debug::is_small(ui));
                    let hint = "Show the sources and the options";
                    if self.tab == Tab::Debug && ui.selectable_label(shows_setup, "Setup").on_hover_text(hint).clicked()
                    {
                        self.shows_setup = Some(!shows_setup);
                    }
                    if runner.current(cx.design).is_none() {
                        ui.colored_label(Tone::Doubtful.colour(ui), "From before the last change");
                    }
                });
            });
        });
        status::banner(ui, cx, runner, outcome, self.tab == Tab::Debug);
        let unreviewed = Review::default();
        let mut as_run = ViewContext::of(&outcome.design, &outcome.opset, &unreviewed);
        match self.tab {
            Tab::Overview => {
                if let Some(address) = overview::ui(ui, cx, &mut runner.history, outcome) {
                    self.tab = Tab::Schedule;
                    self.schedule.show(Some(address));
                }
            }
            Tab::Compare => self.compare.ui(ui, cx, &mut runner.history, outcome),
            Tab::Advice => advice::ui(ui, cx, runner, outcome),
            Tab::Utilisation if outcome.isa().is_some() => {
                widgets::placeholder(ui, "No diagram", "An instruction table has no buses or units.");
            }
            Tab::Utilisation => {
                widgets::toolbar(ui, "utilisation", |ui| {
                    ui.weak("The share of cycles in which each part works");
                    ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.canvas.zoom_buttons(ui));
                });
                self.canvas.ui(ui, &mut as_run, Some(&outcome.utilisation), false);
            }
            Tab::Schedule => {
                widgets::toolbar(ui, "schedule", |ui| self.schedule.tools(ui, outcome));
                if let Some(at) = self.schedule.ui(ui, outcome, None).and_then(|it| outcome.program.location_at(it)) {
                    cx.send(Command::ShowSource(outcome.program.source_files[at.file].clone().into(), at.line));
                }
            }
            Tab::Debug => {
                self.is_debugging = true;
                if self.debug.ui(ui, &mut as_run, outcome) {
                    runner.setup.set_level(tram_compiler::OptLevel::O0);
                    ui.ctx().request_repaint();
                }
            }
            Tab::Output => status::output(ui, outcome),
        }
    }
}
