//! The Run view: the program, what it did on the design, and the debugger.

mod debug;
mod history;
mod notation;
mod outcome;
mod overview;
mod runner;
mod schedule;
mod session;

use std::sync::Arc;

use egui::{Align, CentralPanel, Layout, Panel, ScrollArea, Ui};
use outcome::Outcome;
pub(crate) use runner::Runner;
use tram_compiler::{OptLevel, Sources};
use tram_hdl_gen::Language;

use crate::machine::canvas::Canvas;
use crate::review::Review;
use crate::theme;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, Tone, section, section_with};
use crate::window::Purpose;

#[derive(Clone, Copy, Default, PartialEq)]
enum Tab {
    #[default]
    Overview,
    Utilisation,
    Schedule,
    Debug,
    Output,
}

const TABS: [(Tab, &str); 5] = [
    (Tab::Overview, "Overview"),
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
        Panel::left("program").frame(theme::panel(ui)).default_size(216.0).size_range(200.0..=420.0).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| side(ui, cx, runner));
        });
        CentralPanel::no_frame().frame(theme::paper(ui, 0)).show(ui, |ui| match (runner.failure(), runner.outcome()) {
            (Some(failure), _) => widgets::failure(ui, "The program was not compiled", failure),
            (None, Some(outcome)) => self.results(ui, cx, runner, outcome),
            _ if runner.is_busy() => {
                widgets::placeholder(ui, "Compiling", "The first time takes longer, since LLVM's plugin is built.");
            }
            _ if runner.sources.files.is_empty() => {
                widgets::placeholder(ui, "No program yet", "Add C sources to see how many cycles they take.");
            }
            _ => widgets::placeholder(ui, "Not run yet", "Press F5 to compile and run."),
        });
    }

    fn results(&mut self, ui: &mut Ui, cx: &mut ViewContext, runner: &Runner, outcome: &Arc<Outcome>) {
        if !self.shown.as_ref().is_some_and(|shown| Arc::ptr_eq(shown, outcome)) {
            (self.shown, self.debug) = (Some(outcome.clone()), None);
            self.schedule.show(outcome.hottest(|_| true));
        }
        Panel::top("tabs").frame(theme::paper(ui, 0).inner_margin(egui::Margin::symmetric(8, 4))).show(ui, |ui| {
            ui.horizontal(|ui| {
                widgets::tabs(ui, &mut self.tab, &TABS);
                if runner.outcome_for(cx.design).is_none() {
                    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                        ui.colored_label(Tone::Doubtful.colour(ui), "From before the last change");
                    });
                }
            });
        });
        let unreviewed = Review::default();
        let mut as_run = ViewContext::of(&outcome.design, &outcome.opset, &unreviewed);
        match self.tab {
            Tab::Overview => {
                if let Some(address) = overview::ui(ui, cx, runner, outcome) {
                    self.tab = Tab::Schedule;
                    self.schedule.show(Some(address));
                }
            }
            Tab::Utilisation => {
                widgets::toolbar(ui, "utilisation", |ui| {
                    ui.weak("Idle");
                    crate::machine::legend(ui);
                    ui.weak("Busy in every cycle.   Connections that the program does not use are dimmed.");
                    ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.canvas.zoom_buttons(ui));
                });
                self.canvas.ui(ui, &mut as_run, Some(&outcome.utilisation), false);
            }
            Tab::Schedule => {
                widgets::toolbar(ui, "schedule", |ui| self.schedule.tools(ui, outcome));
                self.schedule.ui(ui, outcome, None);
            }
            Tab::Debug => self.debug.get_or_insert_with(|| debug::DebugView::new(outcome)).ui(ui, &mut as_run, outcome),
            Tab::Output => widgets::page(ui, |ui| {
                outcome.fault.iter().for_each(|fault| widgets::verdict(ui, Tone::Bad, fault));
                section(ui, "Printed by the program");
                widgets::report(ui, &outcome.output);
                section(ui, "From the compiler");
                widgets::report(ui, &outcome.messages);
            }),
        }
    }
}

fn side(ui: &mut Ui, cx: &mut ViewContext, runner: &mut Runner) {
    section_with(ui, "Sources", |ui| {
        if widgets::icon(ui, "+", "Add sources").clicked() {
            cx.send(Command::Ask(Purpose::AddSources));
        }
    });
    let before = runner.sources.clone();
    sources(ui, &mut runner.sources);
    if runner.sources != before {
        ui.ctx().request_repaint();
    }
    ui.add_space(6.0);
    let mut is_automatic = !runner.is_manual;
    ui.checkbox(&mut is_automatic, "Run after each edit");
    runner.is_manual = !is_automatic;

    section(ui, "Generate");
    let exports = [
        ("VHDL…", Purpose::GenerateHardware(Language::Vhdl), "The processor, and a testbench that runs the program"),
        ("Verilog…", Purpose::GenerateHardware(Language::Verilog), "The same in Verilog"),
        ("LLVM plugin…", Purpose::GeneratePlugin, "The backend for this machine's operations, and its sources"),
    ];
    ui.horizontal(|ui| {
        for (text, purpose, hint) in exports {
            if ui.button(text).on_hover_text(hint).clicked() {
                cx.send(Command::Ask(purpose));
            }
        }
    });
}

fn sources(ui: &mut Ui, sources: &mut Sources) {
    if sources.files.is_empty() {
        ui.weak("None. Add some, or drop them on the window.");
    }
    widgets::rows(ui, &mut sources.files, |ui, _, path| {
        let name = widgets::file_name(path);
        let row = ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let is_removed = widgets::icon(ui, "×", &format!("Remove {name}")).clicked();
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(egui::Label::new(&name).truncate()).on_hover_text(path.display().to_string());
            });
            is_removed
        });
        row.inner
    });
    section(ui, "Compiler options");
    let levels = [OptLevel::O3, OptLevel::O2, OptLevel::O1, OptLevel::O0, OptLevel::Os];
    widgets::choice(ui, "Optimisation", &mut sources.level, levels, |level| format!("-{level:?}"));
    let options = shlex::try_join(sources.clang_options.iter().map(String::as_str)).unwrap_or_default();
    if let Some(text) = widgets::hinted_text(ui, "Options for clang", &options, f32::INFINITY, "Such as -DN=4") {
        // An unclosed quote is left for clang to complain of.
        sources.clang_options = shlex::split(&text).unwrap_or_else(|| vec![text]);
    }
}
