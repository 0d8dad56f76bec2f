//! The Explore view: operations and machines that tram proposes for the program.

mod front;
mod suggestions;

use std::path::PathBuf;
use std::time::Duration;

use egui::{CentralPanel, Panel, ProgressBar, ScrollArea, Ui};
use tram_compiler::Sources;
use tram_explore::{Limits, Monitor, Stimulus, Task};
use tram_support::Diagnostics;

use crate::job::Job;
use crate::theme;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, grouped};
use crate::window::Purpose;

#[derive(Clone, Copy, Default, PartialEq)]
enum Tab {
    #[default]
    Operations,
    Machines,
}

/// What a search makes faster.
#[derive(Clone, PartialEq)]
pub(crate) struct Program {
    pub sources: Sources,
    pub stimulus: Stimulus,
}

#[derive(Default)]
pub(crate) struct ExploreView {
    tab: Tab,
    limits: Limits,
    suggestions: suggestions::SuggestionsTab,
    front: front::FrontTab,
}

impl ExploreView {
    pub fn update(&mut self, context: &egui::Context) {
        self.suggestions.update();
        self.front.update(context);
    }

    pub fn is_busy(&self) -> bool {
        self.suggestions.search.is_running() || self.front.search.is_running()
    }

    /// Whether the view has more to show soon.
    pub fn is_pricing(&self) -> bool {
        self.tab == Tab::Operations && self.suggestions.is_pricing()
    }

    pub fn use_folder(&mut self, folder: PathBuf) {
        self.front.use_folder(folder);
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, program: &Program) {
        Panel::left("search").frame(theme::panel(ui)).exact_size(256.0).resizable(false).show(ui, |ui| {
            ui.horizontal(|ui| {
                widgets::tabs(ui, &mut self.tab, &[(Tab::Operations, "Operations"), (Tab::Machines, "Machines")]);
            });
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| match self.tab {
                Tab::Operations => self.suggestions.controls(ui, cx, program, &mut self.limits),
                Tab::Machines => self.front.controls(ui, cx, program, &mut self.limits),
            });
        });
        CentralPanel::no_frame().frame(theme::paper(ui, 0)).show(ui, |ui| match self.tab {
            Tab::Operations => self.suggestions.ui(ui, cx),
            Tab::Machines => self.front.ui(ui, cx),
        });
    }
}

/// A call into the exploration library, on another thread.
struct Search<T> {
    job: Option<Job<T>>,
    monitor: Monitor,
    failure: Option<String>,
}

impl<T> Default for Search<T> {
    fn default() -> Self {
        Self { job: None, monitor: Monitor::default(), failure: None }
    }
}

impl<T> Drop for Search<T> {
    fn drop(&mut self) {
        self.monitor.cancel();
    }
}

impl<T: Send + 'static> Search<T> {
    fn is_running(&self) -> bool {
        self.job.is_some()
    }

    fn start(
        &mut self,
        ui: &Ui,
        cx: &ViewContext,
        program: &Program,
        search: impl FnOnce(&Task, &Monitor) -> Result<T, Diagnostics> + Send + 'static,
    ) {
        let mut task = Task::new(cx.machine.clone(), cx.opset.clone(), vec![program.sources.clone()]);
        task.stimulus = program.stimulus.clone();
        (self.monitor, self.failure) = (Monitor::default(), None);
        let monitor = self.monitor.clone();
        self.job =
            Some(Job::spawn(ui.ctx(), move |_| search(&task, &monitor).map_err(|problems| problems.to_string())));
    }

    fn finished(&mut self) -> Option<T> {
        let result = Job::finished(&mut self.job)?;
        result.map_err(|problem| self.failure = Some(problem).filter(|_| !self.monitor.is_cancelled())).ok()
    }

    /// The button that starts it, or its progress. Says whether to start.
    fn button(&self, ui: &mut Ui, cx: &mut ViewContext, program: &Program, text: &str) -> bool {
        ui.add_space(12.0);
        let size = egui::vec2(ui.available_width(), 28.0);
        if !self.is_running() {
            let is_clicked = ui.add_sized(size, widgets::primary(text)).clicked();
            if is_clicked && program.sources.files.is_empty() {
                cx.send(Command::Ask(Purpose::AddSources));
            }
            return is_clicked && !program.sources.files.is_empty();
        }
        if ui.add_sized(size, egui::Button::new("Stop")).clicked() {
            self.monitor.cancel();
        }
        let progress = self.monitor.progress();
        ui.add(ProgressBar::new(progress.fraction).desired_height(6.0).fill(theme::accent(ui)));
        ui.label(if self.monitor.is_cancelled() { "Stopping".into() } else { widgets::capitalised(&progress.stage) });
        ui.weak(format!("{} machines tried, {} failed", progress.evaluated, progress.failed));
        progress.fewest_cycles.map(|cycles| ui.weak(format!("The fastest takes {} cycles", grouped(cycles))));
        ui.ctx().request_repaint_after(Duration::from_millis(500));
        false
    }

    /// Shows why it failed, if it did.
    fn show_failure(&self, ui: &mut Ui) -> bool {
        let show = |failure: &String| widgets::failure(ui, "The search failed", failure);
        self.failure.as_ref().map(show).is_some()
    }
}

/// A row of the narrow form of options.
fn option(ui: &mut Ui, label: &str, value: &mut u32, range: std::ops::RangeInclusive<u32>) {
    ui.horizontal(|ui| {
        ui.label(label);
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| widgets::number(ui, label, value, range));
    });
}

fn count_option(ui: &mut Ui, label: &str, count: &mut usize, most: u32) {
    let mut value = *count as u32;
    option(ui, label, &mut value, 1..=most);
    *count = value as usize;
}

/// An area budget that can be switched off.
fn budget(ui: &mut Ui, label: &str, luts: &mut Option<u32>, usual: u32) {
    ui.horizontal(|ui| {
        let mut is_limited = luts.is_some();
        ui.checkbox(&mut is_limited, label);
        *luts = is_limited.then(|| luts.unwrap_or(usual));
        if let Some(luts) = luts {
            let right = egui::Layout::right_to_left(egui::Align::Center);
            ui.with_layout(right, |ui| widgets::number(ui, "LUTs", luts, 1..=10_000_000));
        }
    });
}

fn limits(ui: &mut Ui, limits: &mut Limits) {
    widgets::section(ui, "Limits of one operation");
    count_option(ui, "Inputs", &mut limits.inputs, 6);
    count_option(ui, "Outputs", &mut limits.outputs, 4);
    option(ui, "Cycles of latency", &mut limits.latency, 1..=16);
    ui.checkbox(&mut limits.memory, "May load or store");
}
