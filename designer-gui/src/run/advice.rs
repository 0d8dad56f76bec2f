//! The Advice tab: each hot loop with what limits it, and the edits that were measured to help.

use std::sync::Arc;

use egui::{Align, Button, CollapsingHeader, Label, Layout, RichText, Ui};
use tram_explore::{Advice, Edit, Effect, Extent};

use super::outcome::Outcome;
use super::{Runner, table};
use crate::theme;
use crate::view_context::ViewContext;
use crate::widgets::{self, Tone, capitalised, grouped};

/// The loop's cycles and their change, the changes of the clock, the time, the LUTs and the program's size, and the button.
const COLUMNS: [f32; 7] = [88.0, 62.0, 58.0, 68.0, 66.0, 64.0, 68.0];
/// A wider card would put an edit far from its figures.
const WIDEST: f32 = 980.0;

pub(super) fn ui(ui: &mut Ui, cx: &mut ViewContext, runner: &mut Runner, outcome: &Arc<Outcome>) {
    if outcome.isa().is_some() {
        return widgets::placeholder(
            ui,
            "No advice for a table",
            "An instruction table has no buses or units to edit.",
        );
    }
    if outcome.fault.is_some() {
        return widgets::placeholder(
            ui,
            "No advice yet",
            "Edits can be measured once the program runs without an error.",
        );
    }
    let is_present = runner.settled(cx.design).is_some();
    if is_present && runner.adviser.case(outcome).is_none() {
        runner.adviser.start(ui.ctx(), outcome);
    }
    let Some(case) = runner.adviser.case(outcome) else {
        let hint = if runner.is_busy() {
            "It follows once the program has run."
        } else {
            "Press F5 to run the present design."
        };
        return widgets::placeholder(ui, "No advice yet", hint);
    };
    let (advice, progress, interruption) = (case.advice(), case.progress(), case.interruption.clone());
    let tried = advice.as_ref().map_or(0, |advice| advice.edits.len());
    widgets::toolbar(ui, "advice", |ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if progress.is_some() && ui.button("Stop").accessible_name("Stop the advice").clicked() {
                runner.adviser.stop();
            }
            if interruption.is_some() && ui.add_enabled(is_present, Button::new("Try again")).clicked() {
                runner.adviser.start(ui.ctx(), outcome);
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| match &progress {
                Some(progress) => widgets::busy(ui, &format!("{}… {tried} measured", capitalised(&progress.stage))),
                None if tried == 0 => {}
                None => {
                    let text =
                        format!("{tried} edits were compiled and simulated. Clock, time and LUTs are estimates.");
                    ui.add(Label::new(RichText::new(text).weak()).truncate());
                }
            });
        });
    });
    widgets::page(ui, |ui| {
        ui.set_max_width(ui.available_width().min(WIDEST));
        interruption.iter().for_each(|cause| widgets::verdict(ui, Tone::Doubtful, cause));
        let Some(advice) = &advice else { return };
        if advice.extent != Extent::Whole {
            widgets::verdict(ui, Tone::Doubtful, &advice.extent.to_string());
        }
        let is_complete = progress.is_none() && interruption.is_none();
        for index in 0..advice.loops.len() {
            let card = theme::panel(ui).corner_radius(8);
            let chosen = card.show(ui, |ui| hot_loop(ui, cx, advice, index, is_present, is_complete)).inner;
            chosen.into_iter().for_each(|edit| apply(cx, outcome, edit));
            ui.add_space(6.0);
        }
        rejected(ui, advice, is_present).into_iter().for_each(|edit| apply(cx, outcome, edit));
    });
}

/// Gives the edit that is to be applied.
fn hot_loop(
    ui: &mut Ui,
    cx: &mut ViewContext,
    advice: &Advice,
    index: usize,
    can_apply: bool,
    is_complete: bool,
) -> Option<Arc<Edit>> {
    let (hot, offers, mut chosen) = (&advice.loops[index], advice.offers_for(index), None);
    ui.spacing_mut().item_spacing.y = 2.0;
    let share = format!("{} cycles, {:.0}% of the run", grouped(hot.cycles), 100.0 * advice.before.share(hot.cycles));
    table::row(ui, &[260.0], |ui, column| match column {
        0 => table::site(ui, cx, &hot.site),
        _ => _ = ui.label(&share),
    });
    ui.add(Label::new(hot.explanation()).wrap());
    if !offers.is_empty() {
        table::heading(ui, &COLUMNS, ["", "Loop's cycles", "", "Clock", "Total time", "LUTs", "Program", ""]);
    } else if is_complete && !advice.edits.is_empty() {
        ui.weak("No edit that was tried pays for its hardware here.");
    }
    for (edit, effect) in offers {
        chosen = edit_row(ui, advice, (edit, effect), [hot.cycles, effect.loops[index]], can_apply).or(chosen);
    }
    chosen
}

/// `cycles` are those of the loop or of the program, without the edit and with it. Gives the edit if it is clicked.
fn edit_row(
    ui: &mut Ui,
    advice: &Advice,
    (edit, effect): (&Arc<Edit>, &Effect),
    cycles: [u64; 2],
    can_apply: bool,
) -> Option<Arc<Edit>> {
    let (before, mut chosen) = (&advice.before, None);
    let cells = [
        grouped(cycles[1]).into(),
        widgets::change(ui, cycles[0], cycles[1]),
        widgets::change_in_clock(ui, before.megahertz(), effect.megahertz),
        widgets::change_in_time(ui, before.microseconds(), effect.microseconds),
        widgets::change(ui, before.estimate.total.luts, effect.luts),
        widgets::change(ui, before.code_bytes, effect.code_bytes),
    ];
    table::row(ui, &COLUMNS, |ui, column| match column {
        0 => title(ui, edit, &capitalised(&advice.caption(edit))),
        1..=6 => _ = ui.label(cells[column - 1].clone()).on_hover_text(totals(effect)),
        _ => chosen = button(ui, edit, effect, can_apply),
    });
    chosen
}

fn button(ui: &mut Ui, edit: &Arc<Edit>, effect: &Effect, is_enabled: bool) -> Option<Arc<Edit>> {
    // The rows are sorted anew as results come in, and a click must not pass from one edit to another.
    let button = ui.push_id(&edit.title, |ui| ui.add_enabled(is_enabled, Button::new("Apply"))).inner;
    let button = button.accessible_name(format!("Apply: {}", edit.title)).on_hover_text(totals(effect));
    button.on_disabled_hover_text("It was measured before the last change").clicked().then(|| edit.clone())
}

fn title(ui: &mut Ui, edit: &Edit, caption: &str) {
    let label = Label::new(caption).truncate();
    if edit.operations.is_empty() {
        ui.add(label);
        return;
    }
    ui.add(label.show_tooltip_when_elided(false)).on_hover_ui(|ui| {
        ui.label(caption);
        for operation in &edit.operations {
            ui.monospace(format!("{}: {}", operation.name, operation.description));
        }
    });
}

fn totals(effect: &Effect) -> String {
    let (cycles, time) = (grouped(effect.cycles), tram_support::microseconds(effect.microseconds));
    let (luts, blocks, bytes) = (grouped(effect.luts), effect.dsps, grouped(effect.code_bytes));
    let clock = effect.megahertz;
    format!(
        "In all {cycles} cycles at {clock:.1} MHz: {time} µs\n{luts} LUTs, {blocks} DSP blocks, {bytes} bytes of program"
    )
}

/// Gives the edit that is to be applied all the same.
fn rejected(ui: &mut Ui, advice: &Advice, can_apply: bool) -> Option<Arc<Edit>> {
    let (edits, mut chosen) = (Some(advice.rejected()).filter(|edits| !edits.is_empty())?, None);
    let table = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        table::heading(ui, &COLUMNS, ["", "All cycles", "", "Clock", "Total time", "LUTs", "Program", ""]);
        for edit in &edits {
            match &edit.effect {
                Ok(effect) => {
                    let cycles = [advice.before.cycles, effect.cycles];
                    chosen = edit_row(ui, advice, (edit, effect), cycles, can_apply).or(chosen.take());
                }
                Err(cause) => {
                    table::texts(ui, &[], [RichText::new(capitalised(&format!("{}: {cause}", edit.title))).weak()]);
                }
            }
        }
    };
    let header = CollapsingHeader::new(format!("Also tried ({})", edits.len())).id_salt("also tried");
    header.show_unindented(ui, |ui| theme::panel(ui).corner_radius(8).show(ui, table));
    chosen
}

/// The measured machine takes the place of the design's, so nothing is worked out a second time.
fn apply(cx: &mut ViewContext, outcome: &Outcome, edit: Arc<Edit>) {
    let (advised, label) = (outcome.design.clone(), edit.title.clone());
    cx.edit_design(&label, move |design| {
        if *design != advised {
            return Err("the design has changed since this was measured".into());
        }
        edit.operations.iter().for_each(|operation| design.define(operation.clone()));
        design.machine = Arc::new(edit.machine.clone());
        Ok(None)
    });
}
