//! The Run view: the program, what it did on the design, and the debugger.

mod advice;
mod adviser;
mod compare;
mod controls;
mod debug;
mod execute;
mod history;
mod inputs;
mod live;
mod notation;
mod outcome;
mod overview;
mod runner;
mod schedule;
mod session;
mod setup;
mod side;
mod status;
mod table;

use std::sync::Arc;

pub(crate) use controls::controls;
use egui::{Align, CentralPanel, Layout, Panel, ScrollArea, Ui};
pub(crate) use outcome::Outcome;
pub(crate) use runner::Runner;
pub use setup::Setup;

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
    debug: Option<debug::DebugView>,
}

impl RunView {
    pub fn is_busy(&self) -> bool {
        self.tab == Tab::Debug && self.debug.as_ref().is_some_and(debug::DebugView::is_busy)
    }

    pub fn show_source(&mut self, _path: std::path::PathBuf, _line: u32) {
        self.tab = Tab::Debug;
    }

    pub fn show_instruction(&mut self, address: u32) {
        self.tab = Tab::Schedule;
        self.schedule.show(Some(address));
    }

    pub fn debug_at(&mut self, _cycle: u64) {
        self.tab = Tab::Debug;
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, runner: &mut Runner) {
        Panel::left("program").frame(theme::panel(ui)).default_size(232.0).size_range(200.0..=420.0).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| side::ui(ui, cx, runner));
        });
        let (failure, outcome) = (runner.failure().map(ToString::to_string), runner.outcome().cloned());
        CentralPanel::no_frame().frame(theme::paper(ui, 0)).show(ui, |ui| match (failure, outcome) {
            (Some(failure), _) => widgets::failure(ui, runner.failure_title(), &failure),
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
            (self.shown, self.debug) = (Some(outcome.clone()), None);
            self.schedule.show(outcome.hottest(|_| true));
        }
        Panel::top("tabs").frame(theme::paper(ui, 0).inner_margin(egui::Margin::symmetric(8, 4))).show(ui, |ui| {
            ui.horizontal(|ui| {
                widgets::tabs(ui, &mut self.tab, &TABS);
                if runner.current(cx.design).is_none() {
                    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                        ui.colored_label(Tone::Doubtful.colour(ui), "From before the last change");
                    });
                }
            });
        });
        if let Some(cycle) = status::banner(ui, runner, outcome) {
            cx.send(Command::DebugAt(cycle));
        }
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
                self.schedule.ui(ui, outcome, None);
            }
            Tab::Debug => self.debug.get_or_insert_with(|| debug::DebugView::new(outcome)).ui(ui, &mut as_run, outcome),
            Tab::Output => status::output(ui, outcome),
        }
    }
}
