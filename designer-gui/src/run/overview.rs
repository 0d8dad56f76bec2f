//! The figures of a run, the designs tried so far, and where the cycles went.

use egui::{CentralPanel, Panel, RichText, ScrollArea, Ui};
use tram_adf::diagram::Ink;

use super::history::Trial;
use super::outcome::Outcome;
use super::runner::Runner;
use crate::plot::{self, Point};
use crate::theme;
use crate::view_context::{Command, ViewContext, change};
use crate::widgets::{self, capitalised, figure, grouped, section};

const MOST_LINES: usize = 14;
const MOST_ROWS: usize = 8;

/// Gives an instruction that the user wants to see in the schedule.
pub(super) fn ui(ui: &mut Ui, cx: &mut ViewContext, runner: &Runner, outcome: &Outcome) -> Option<u32> {
    Panel::top("figures").frame(theme::paper(ui, 12)).show_separator_line(false).show(ui, |ui| {
        ScrollArea::horizontal().show(ui, |ui| ui.horizontal(|ui| figures(ui, runner.history.previous(), outcome)));
    });
    let frame = theme::paper(ui, 0).inner_margin(egui::Margin::symmetric(14, 0));
    let side = Panel::right("hot").frame(frame).exact_size(ui.available_width() * 0.46).resizable(false);
    let wanted = side
        .show_separator_line(false)
        .show(ui, |ui| ScrollArea::vertical().auto_shrink(false).show(ui, |ui| hot_spots(ui, cx, outcome)).inner);
    CentralPanel::no_frame().frame(frame).show(ui, |ui| history(ui, cx, runner.history.trials()));
    wanted.inner
}

fn figures(ui: &mut Ui, previous: Option<&Trial>, outcome: &Outcome) {
    let (statistics, estimate) = (&outcome.statistics, &outcome.estimate);
    let previous = previous.filter(|_| outcome.is_comparable());
    let cycles = previous.map(|old| widgets::change(ui, old.cycles, statistics.cycles));
    figure(ui, "Cycles", &grouped(statistics.cycles), cycles);
    let (time, area) = (estimate.total.microseconds(statistics.cycles), estimate.total.area(statistics.code_bytes));
    let change = previous.map(|old| widgets::change_in_time(ui, old.microseconds, time));
    figure(ui, "Estimated µs", &tram_support::microseconds(time), change);
    figure(ui, "Estimated area", &grouped(area), previous.map(|old| widgets::change(ui, old.area, area)));
    let width = RichText::new(format!("× {} bits", estimate.instruction_bits)).weak();
    figure(ui, "Instructions", &grouped(statistics.instructions), Some(width));
    let per_cycle = |count: u64| format!("{:.2}", count as f64 / statistics.cycles.max(1) as f64);
    let buses = RichText::new(format!("of {}", outcome.design.machine.buses.len())).weak();
    figure(ui, "Moves per cycle", &per_cycle(statistics.moves), Some(buses));
    figure(ui, "Operations per cycle", &per_cycle(statistics.operations), None);
    figure(ui, "Exit status", &statistics.exit_code.map_or("none".into(), |status| status.to_string()), None);
}

fn history(ui: &mut Ui, cx: &mut ViewContext, trials: &[Trial]) {
    section(ui, "Designs tried");
    let point = |(trial, number): (&Trial, usize)| Point {
        name: format!("Design {number}"),
        tag: number.to_string(),
        cycles: trial.cycles,
        microseconds: trial.microseconds,
        area: trial.area,
        instruction_bits: trial.instruction_bits,
        is_current: trial.design == *cx.design,
        is_minor: false,
    };
    let points: Vec<Point> = trials.iter().zip(1..).map(point).collect();
    let size = egui::vec2(ui.available_width(), ui.available_height() * 0.58);
    let mut chosen = ui.allocate_ui(size, |ui| plot::scatter(ui, &points, "Click to go back to it")).inner;
    ui.add_space(8.0);
    ScrollArea::vertical().id_salt("trials").auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        for (index, (point, trial)) in points.iter().zip(trials).enumerate().rev() {
            let text = format!("{}   {}", point.tag, capitalised(&trial.change));
            let detail = point.figures();
            let row = widgets::list_row(ui, point.is_current, text, &detail).accessible_name(&point.name);
            chosen = chosen.or(row.clicked().then_some(index));
        }
    });
    if let Some(index) = chosen {
        let earlier = trials[index].design.clone();
        cx.send(Command::Edit(format!("go back to design {}", index + 1), change(|design| design.go_back_to(earlier))));
    }
}

fn hot_spots(ui: &mut Ui, cx: &mut ViewContext, outcome: &Outcome) -> Option<u32> {
    let (program, profile, statistics) = (&outcome.program, &outcome.profile, &outcome.statistics);
    let share = |count: u64, total: u64| count as f32 / total.max(1) as f32;
    let percent = |cycles| format!("{:.1}%", share(cycles, statistics.cycles) * 100.0);
    let mut wanted = None;
    ui.spacing_mut().item_spacing.y = 2.0;

    section(ui, "Hot lines");
    for line in profile.lines.iter().take(MOST_LINES) {
        let text = format!("{:14} {}", outcome.line_name(line.location), outcome.line_text(line.location));
        let (text, bar) = (RichText::new(text).monospace(), share(line.cycles, profile.lines[0].cycles));
        let row = widgets::bar_row(ui, text, &percent(line.cycles), bar, theme::HIGHLIGHT);
        if row.accessible_name(outcome.line_name(line.location)).clicked() {
            let moves = |address: u32| program.instructions[address as usize].moves.iter();
            wanted = outcome.hottest(|address| moves(address).any(|it| it.location == Some(line.location)));
        }
    }
    section(ui, "Functions");
    for function in profile.functions.iter().take(MOST_ROWS) {
        let (text, bar) = (RichText::new(&function.name).monospace(), share(function.cycles, statistics.cycles));
        if widgets::bar_row(ui, text, &percent(function.cycles), bar, theme::ink(ui, Ink::Control)).clicked() {
            wanted =
                outcome.hottest(|address| program.procedure_at(address).is_some_and(|it| it.name == function.name));
        }
    }
    section(ui, "Operations");
    let mut counts: Vec<(&String, u64)> =
        statistics.operation_counts.iter().map(|(name, &count)| (name, count)).collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    for &(name, count) in &counts {
        let (text, bar) = (RichText::new(name).monospace(), share(count, counts[0].1));
        if widgets::bar_row(ui, text, &grouped(count), bar, theme::accent(ui)).clicked() {
            cx.send(Command::Inspect(name.clone()));
        }
    }
    wanted
}
