//! The figures of a run, the designs tried so far, and where the cycles went.

use egui::{Align, Button, CentralPanel, Layout, Panel, RichText, ScrollArea, Ui};
use tram_adf::diagram::Ink;
use tram_explore::Measurement;

use super::compare::go_back;
use super::history::History;
use super::outcome::Outcome;
use crate::plot::{self, Point};
use crate::theme;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, capitalised, figure, grouped, section};

const MOST_LINES: usize = 14;
const MOST_ROWS: usize = 8;
/// With less width, the lesser figures are a line of text.
const ROOM_FOR_ALL: f32 = 1260.0;

/// Gives an instruction that the user wants to see in the schedule.
pub(super) fn ui(ui: &mut Ui, cx: &mut ViewContext, history: &mut History, outcome: &Outcome) -> Option<u32> {
    Panel::top("figures").frame(theme::paper(ui, 12)).show_separator_line(false).show(ui, |ui| {
        let reference = history.reference().filter(|_| outcome.is_comparable());
        let (has_room, mut remarks) = (ui.available_width() >= ROOM_FOR_ALL, Vec::new());
        let cards = |ui: &mut Ui| {
            figures(ui, reference, outcome);
            for (name, value, remark) in lesser_figures(outcome) {
                match has_room {
                    true => figure(ui, name, &value, remark.map(|remark| RichText::new(remark).weak())),
                    false => {
                        remarks.push(format!("{name}: {value}{}.", remark.map_or(String::new(), |it| format!(" {it}"))))
                    }
                }
            }
        };
        ScrollArea::horizontal().show(ui, |ui| ui.horizontal(cards));
        if let Some(index) = reference.and(history.baseline()) {
            let role = if history.pinned().is_some() { "the baseline" } else { "which ran before" };
            remarks.insert(0, format!("Changes are from design {}, {role}.", index + 1));
        }
        if !remarks.is_empty() {
            ui.label(RichText::new(remarks.join("   ")).small().weak());
        }
    });
    let frame = theme::paper(ui, 0).inner_margin(egui::Margin::symmetric(14, 0));
    let mut spots =
        |ui: &mut Ui| ScrollArea::vertical().auto_shrink(false).show(ui, |ui| hot_spots(ui, cx, outcome)).inner;
    // A table is no design, and its cycles do not belong among theirs.
    if outcome.isa().is_some() {
        return CentralPanel::no_frame().frame(frame).show(ui, &mut spots).inner;
    }
    let side = Panel::right("hot").frame(frame).exact_size(ui.available_width() * 0.46).resizable(false);
    let wanted = side.show_separator_line(false).show(ui, &mut spots).inner;
    CentralPanel::no_frame().frame(frame).show(ui, |ui| designs(ui, cx, history, outcome));
    wanted
}

fn figures(ui: &mut Ui, reference: Option<&Measurement>, outcome: &Outcome) {
    let statistics = &outcome.statistics;
    let cycles = reference.map(|old| widgets::change(ui, old.cycles, statistics.cycles));
    figure(ui, "Cycles", &grouped(statistics.cycles), cycles);
    if let Some(own) = &outcome.measurement {
        let (time, luts) = (own.microseconds(), own.estimate.total.luts);
        let change = reference.map(|old| widgets::change_in_time(ui, old.microseconds(), time));
        figure(ui, "Estimated µs", &tram_support::microseconds(time), change);
        let change = reference.map(|old| widgets::change(ui, old.estimate.total.luts, luts));
        figure(ui, "Estimated LUTs", &grouped(luts), change);
    }
    let change = reference.map(|old| widgets::change(ui, old.code_bytes, statistics.code_bytes));
    figure(ui, "Program bytes", &grouped(statistics.code_bytes), change);
}

/// Each with its name, its value and a remark.
fn lesser_figures(outcome: &Outcome) -> Vec<(&'static str, String, Option<String>)> {
    let (statistics, mut all) = (&outcome.statistics, Vec::new());
    if let Some(own) = &outcome.measurement {
        let width = format!("× {} bits", own.estimate.instruction_bits);
        all.push(("Instructions", grouped(statistics.instructions), Some(width)));
        let per_cycle = |count: u64| format!("{:.2}", count as f64 / statistics.cycles.max(1) as f64);
        let buses = format!("of {}", outcome.design.machine.buses.len());
        all.push(("Moves per cycle", per_cycle(statistics.moves), Some(buses)));
        all.push(("Operations per cycle", per_cycle(statistics.operations), None));
    }
    all.push(("Exit status", statistics.exit_code.map_or("none".into(), |status| status.to_string()), None));
    all
}

fn designs(ui: &mut Ui, cx: &mut ViewContext, history: &mut History, outcome: &Outcome) {
    let all = 0..history.trials().len();
    let is_open = |&index: &usize| history.run(index).is_none();
    let open: Vec<_> = all.clone().filter(is_open).collect();
    widgets::section_with(ui, "Designs tried", |ui| {
        if history.is_busy() {
            widgets::busy(ui, "Measuring");
        } else if !open.is_empty() && outcome.is_whole() {
            let hint = "They ran another program, so their figures no longer count";
            if ui.button(format!("Measure {} again", open.len())).on_hover_text(hint).clicked() {
                open.iter().for_each(|&index| _ = history.want(index));
                ui.ctx().request_repaint();
            }
        }
    });
    let point = |index: usize| {
        let figures = history.figures(index)?;
        let point = Point {
            name: format!("Design {}", index + 1),
            tag: format!("{}{}", index + 1, if history.pinned() == Some(index) { ", baseline" } else { "" }),
            cycles: figures.cycles,
            microseconds: figures.microseconds(),
            luts: figures.estimate.total.luts,
            dsps: figures.estimate.total.dsps,
            code_bytes: figures.code_bytes,
            instruction_bits: figures.estimate.instruction_bits,
            is_current: history.trials()[index].design == *cx.design,
            is_minor: false,
        };
        Some((index, point))
    };
    let (indices, points): (Vec<_>, Vec<_>) = all.clone().filter_map(point).unzip();
    let (mut chosen, mut pinned) = (None, history.pinned());
    if !points.is_empty() {
        let size = egui::vec2(ui.available_width(), ui.available_height() * 0.58);
        let clicked = ui.allocate_ui(size, |ui| plot::scatter(ui, &points, "Click to go back to it")).inner;
        chosen = clicked.map(|place| indices[place]);
        ui.add_space(8.0);
    }
    ScrollArea::vertical().id_salt("trials").auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing = egui::vec2(4.0, 1.0);
        for index in all.rev() {
            let (trial, number) = (&history.trials()[index], index + 1);
            let detail = match (indices.binary_search(&index), history.run(index)) {
                (Ok(place), _) => points[place].figures(),
                (_, None) => "not run with this program".into(),
                (_, Some(Ok(_))) => "did not end".into(),
                (_, Some(Err(_))) => "failed".into(),
            };
            let size = egui::vec2(ui.available_width(), ui.spacing().interact_size.y);
            ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
                let is_pinned = history.pinned() == Some(index);
                let (verb, hint) =
                    if is_pinned { ("Unpin", "It is the baseline") } else { ("Pin", "Make it the baseline") };
                let pin = Button::selectable(is_pinned, RichText::new(verb).small()).min_size(egui::vec2(48.0, 0.0));
                if ui.add(pin).accessible_name(format!("{verb} design {number}")).on_hover_text(hint).clicked() {
                    pinned = (!is_pinned).then_some(index);
                    ui.ctx().request_repaint();
                }
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    let text = format!("{number}   {}", capitalised(&trial.change));
                    let row = widgets::list_row(ui, trial.design == *cx.design, text, &detail);
                    let mut row = row.accessible_name(format!("Design {number}"));
                    if let Some(Err(cause)) = history.run(index) {
                        row = row.on_hover_text(cause);
                    }
                    chosen = chosen.or(row.clicked().then_some(index));
                });
            });
        }
    });
    history.pin(pinned);
    chosen.into_iter().for_each(|index| go_back(cx, history, index));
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
            cx.send(Command::ShowSource(program.source_files[line.location.file].clone().into(), line.location.line));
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
