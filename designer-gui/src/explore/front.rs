//! The search for machines, and its Pareto front as a plot whose points open.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use egui::{CentralPanel, Label, Panel, RichText, ScrollArea, Ui};
use tram_adf::Machine;
use tram_explore::{Exploration, ExploreOptions, Limits, Point};
use tram_support::{Diagnostic, Scratch};

use super::{Program, Search, budget, option};
use crate::document::Design;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, grouped, section};
use crate::window::Purpose;
use crate::{plot, theme};

/// The seconds between two looks at the files of a running search.
const RELOAD_INTERVAL: f64 = 1.0;

pub(super) struct FrontTab {
    pub search: Search<Exploration>,
    options: ExploreOptions,
    minutes: u32,
    with_operations: bool,
    /// The folder that the user has chosen.
    kept_in: Option<PathBuf>,
    /// Otherwise the search's folder, and the design and program that it is for. The running search shares it.
    scratch: Option<(Arc<Scratch>, Design, Program)>,
    exploration: Option<Exploration>,
    loaded_at: f64,
    /// The point that was last opened, and its machine.
    opened: Option<(usize, Arc<Machine>)>,
}

impl Default for FrontTab {
    fn default() -> Self {
        let (search, options, kept_in, scratch, exploration, opened) = Default::default();
        Self {
            search,
            options,
            minutes: 5,
            with_operations: true,
            kept_in,
            scratch,
            exploration,
            loaded_at: 0.0,
            opened,
        }
    }
}

impl FrontTab {
    fn folder(&self) -> Option<&Path> {
        self.kept_in.as_deref().or(self.scratch.as_ref().map(|scratch| scratch.0.path()))
    }

    /// Shows the search that the folder holds, if any, and keeps the next one there.
    pub fn use_folder(&mut self, folder: PathBuf) {
        (self.exploration, self.opened, self.search) = (Exploration::load(&folder).ok(), None, Search::default());
        self.kept_in = Some(folder);
    }

    pub fn update(&mut self, context: &egui::Context) {
        let now = context.input(|input| input.time);
        if let Some(exploration) = self.search.finished() {
            self.exploration = Some(exploration);
        } else if self.search.is_running() && now > self.loaded_at + RELOAD_INTERVAL {
            self.loaded_at = now;
            self.exploration = self.folder().and_then(|folder| Exploration::load(folder).ok());
        }
    }

    pub fn controls(&mut self, ui: &mut Ui, cx: &mut ViewContext, program: &Program, limits: &mut Limits) {
        section(ui, "At most");
        option(ui, "Minutes", &mut self.minutes, 1..=10_000);
        let usual = cx.review.estimate().map_or(10_000, |estimate| estimate.total.luts * 2);
        budget(ui, "LUTs in all", &mut self.options.max_luts, usual);
        ui.checkbox(&mut self.with_operations, "Try custom operations");
        ui.add_enabled_ui(self.with_operations, |ui| super::limits(ui, limits));
        widgets::section_with(ui, "Results", |ui| {
            let choose = ui.add_enabled(!self.search.is_running(), egui::Button::new("Folder…"));
            if choose.on_hover_text("Keep the next search in a folder, or look at one that is there").clicked() {
                cx.send(Command::Ask(Purpose::SearchFolder));
            }
        });
        let place =
            self.kept_in.as_ref().map_or("Kept until the design is closed".into(), |it| it.display().to_string());
        ui.add(Label::new(RichText::new(place).weak()).truncate());

        let is_same = self.scratch.as_ref().is_some_and(|old| (&old.1, &old.2) == (cx.design, program));
        let resumed = self.exploration.as_ref().filter(|_| is_same || self.kept_in.is_some()).map(|it| it.seconds);
        if self.search.button(ui, cx, program, if resumed.is_some() { "Search on" } else { "Search machines" }) {
            self.options.time = Duration::from_secs(resumed.unwrap_or(0) + u64::from(self.minutes) * 60);
            self.options.limits = self.with_operations.then_some(*limits);
            if let Err(problem) = self.start(ui, cx, program, resumed.is_some()) {
                self.search.failure = Some(problem.to_string());
            }
        }
    }

    fn start(&mut self, ui: &Ui, cx: &ViewContext, program: &Program, resumes: bool) -> Result<(), Diagnostic> {
        if !resumes && self.kept_in.is_none() {
            let folder = Scratch::new()?;
            self.scratch = Some((Arc::new(folder), cx.design.clone(), program.clone()));
            (self.exploration, self.opened) = (None, None);
        }
        let (options, folder) = (self.options.clone(), self.folder().map(Path::to_owned).unwrap_or_default());
        let scratch = self.scratch.as_ref().map(|scratch| scratch.0.clone());
        self.search.start(ui, cx, program, move |task, monitor| {
            let _in_use = scratch;
            tram_explore::explore(task, &options, &folder, monitor)
        });
        Ok(())
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext) {
        if self.search.show_failure(ui) {
            return;
        }
        let (Some(exploration), Some(folder)) = (&self.exploration, self.folder()) else {
            let hint = "tram varies buses, units, registers and connections, and checks each machine's output.";
            return widgets::placeholder(ui, "Let tram search for machines", hint);
        };
        let current = self.opened.as_ref().filter(|opened| opened.1 == cx.design.machine).map(|opened| opened.0);
        let mut chosen = None;
        Panel::right("front").frame(theme::paper(ui, 12)).default_size(400.0).min_size(320.0).show(ui, |ui| {
            let mut front = exploration.front();
            front.sort_by_key(|(_, figures)| figures.luts);
            section(ui, &format!("Pareto front: {} of {} machines", front.len(), exploration.points.len()));
            ui.small("A machine may also be on it for fewer DSP blocks or a smaller program.");
            ui.spacing_mut().item_spacing.y = 1.0;
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                for (point, figures) in front {
                    let time = tram_support::microseconds(figures.microseconds());
                    let text = RichText::new(format!("{:>4} {time:>9} µs", point.number)).monospace();
                    let detail = format!("{} LUTs   {} cycles", grouped(figures.luts), grouped(figures.cycles));
                    let row = widgets::list_row(ui, current == Some(point.number), text, &detail);
                    let row = row.accessible_name(format!("Machine {}", point.number)).on_hover_text(&point.change);
                    chosen = chosen.or(row.clicked().then_some(point));
                }
            });
        });
        CentralPanel::no_frame().frame(theme::paper(ui, 14)).show(ui, |ui| {
            let plotted = exploration.points.iter().filter_map(|point| Some((point, plotted(point, current)?)));
            let (points, plotted): (Vec<_>, Vec<_>) = plotted.unzip();
            chosen = chosen.or(plot::scatter(ui, &plotted, "Click to open it").map(|index| points[index]));
        });
        let Some(point) = chosen else { return };
        let loaded = point
            .load(folder)
            .map(|(machine, module)| (Arc::new(machine), module))
            .map_err(|problems| widgets::cause_and_remedy(&problems[0]));
        self.opened = loaded.as_ref().ok().map(|(machine, _)| (point.number, machine.clone()));
        cx.edit_design(&format!("open machine {} of the search", point.number), move |design| {
            let (machine, module) = loaded?;
            module.operations().iter().for_each(|operation| design.define(operation.clone()));
            design.machine = machine;
            Ok(None)
        });
    }
}

fn plotted(point: &Point, current: Option<usize>) -> Option<plot::Point> {
    let figures = point.figures?;
    Some(plot::Point {
        name: format!("Machine {}: {}", point.number, point.change),
        tag: if point.parent.is_none() { "start".into() } else { String::new() },
        cycles: figures.cycles,
        microseconds: figures.microseconds(),
        luts: figures.luts,
        dsps: figures.dsps,
        code_bytes: figures.code_bytes(),
        instruction_bits: figures.instruction_bits,
        is_current: current == Some(point.number),
        is_minor: !point.on_front,
    })
}
