//! The Compare tab: the baseline beside the design that has just run.

use std::sync::Arc;

use egui::{Align, Button, CentralPanel, ComboBox, Label, Layout, Panel, RichText, Ui};
use tram_explore::{Difference, HotLoop, Measurement};

use super::history::{History, Run};
use super::outcome::Outcome;
use super::table;
use crate::document::Design;
use crate::machine::canvas::Canvas;
use crate::review::Review;
use crate::theme;
use crate::view_context::{Command, ViewContext, change};
use crate::widgets::{self, Tone, capitalised, grouped, section};
use crate::window::Purpose;

/// With less height the diagrams take the place of the tables, on request; with less width the tables are stacked.
const ROOM: egui::Vec2 = egui::vec2(960.0, 660.0);
const GUTTER: f32 = 32.0;
const MOST_LOOPS: usize = 12;
/// The baseline, this design, and the change.
const COLUMNS: [f32; 3] = [128.0, 128.0, 72.0];

#[derive(Default)]
pub(super) struct CompareTab {
    comparison: Option<Comparison>,
    canvases: [Canvas; 2],
    shows_diagrams: bool,
}

/// All that is derived from the two designs. In each pair the baseline comes first.
struct Comparison {
    designs: [Design; 2],
    figures: [Option<Arc<Measurement>>; 2],
    differences: Vec<Difference>,
    /// None unless both have run the program to its end.
    loops: Option<Vec<[HotLoop; 2]>>,
}

impl CompareTab {
    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, history: &mut History, outcome: &Outcome) {
        let Some(own) = Run::of(outcome) else {
            return widgets::placeholder(
                ui,
                "Nothing to compare",
                "Designs are compared on their own machines, not on a table.",
            );
        };
        let has_room = ui.available_height() >= ROOM.y;
        widgets::toolbar(ui, "baseline", |ui| {
            choose_baseline(ui, cx, history);
            if !has_room && history.baseline().is_some() {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    ui.checkbox(&mut self.shows_diagrams, "Diagrams")
                });
            }
        });
        let Some(index) = history.baseline() else {
            let hint = "Pin this design and then edit it, or choose a shipped machine or a file above.";
            return widgets::placeholder(ui, "No baseline yet", hint);
        };
        if (history.run(index).is_none() || own.is_whole) && history.want(index) {
            ui.ctx().request_repaint();
        }
        let (trial, baseline) = (&history.trials()[index], history.run(index).and_then(|run| run.as_ref().ok()));
        let (designs, runs) = ([&trial.design, &outcome.design], [baseline, Some(&own)]);
        let is_known = |known: &Comparison| {
            let same = |side: usize| {
                known.figures[side].as_ref().map(Arc::as_ptr) == runs[side].map(|it| Arc::as_ptr(&it.figures))
            };
            known.designs.each_ref() == designs && same(0) && same(1)
        };
        let comparison = self.comparison.take().filter(is_known).unwrap_or_else(|| Comparison {
            designs: designs.map(Design::clone),
            figures: runs.map(|run| run.map(|run| run.figures.clone())),
            differences: tram_explore::differences(
                (&trial.design.machine, &trial.opset),
                (&outcome.design.machine, &outcome.opset),
            ),
            loops: baseline
                .filter(|run| run.is_whole && own.is_whole)
                .map(|run| run.figures.loops_beside(&own.figures)),
        });
        let comparison = &*self.comparison.insert(comparison);

        let mut diagrams = |ui: &mut Ui| {
            let (titles, unreviewed) =
                ([format!("Baseline: design {}", index + 1), "This design".into()], Review::default());
            ui.spacing_mut().item_spacing.x = GUTTER;
            ui.columns(2, |columns| {
                for (side, (ui, opset)) in columns.iter_mut().zip([&trial.opset, &outcome.opset]).enumerate() {
                    let mut shown = ViewContext::of(designs[side], opset, &unreviewed);
                    shown.selection = comparison.differences.iter().filter_map(|it| it.parts[side]).collect();
                    ui.push_id(side, |ui| {
                        widgets::section_with(ui, &titles[side], |ui| self.canvases[side].zoom_buttons(ui));
                        self.canvases[side].ui(ui, &mut shown, None, false);
                    });
                }
            });
        };
        let frame = theme::paper(ui, 0).inner_margin(egui::Margin::symmetric(16, 0));
        if has_room {
            let height = ui.available_height();
            let panel = Panel::bottom("diagrams").frame(frame).resizable(true).default_size(height * 0.42);
            panel.size_range(120.0..=height - 120.0).show(ui, &mut diagrams);
        } else if self.shows_diagrams {
            CentralPanel::no_frame().frame(frame).show(ui, &mut diagrams);
            return;
        }
        widgets::page(ui, |ui| {
            remarks(ui, history, index, &own);
            if ui.available_width() < ROOM.x {
                comparison.figures(ui);
                comparison.loops(ui, cx);
                ui.add_space(12.0);
                comparison.parts(ui);
                return;
            }
            ui.spacing_mut().item_spacing.x = GUTTER;
            ui.columns(2, |columns| {
                columns.iter_mut().for_each(|ui| ui.spacing_mut().item_spacing.x = 8.0);
                comparison.figures(&mut columns[0]);
                comparison.loops(&mut columns[0], cx);
                comparison.parts(&mut columns[1]);
            });
        });
    }
}

fn choose_baseline(ui: &mut Ui, cx: &mut ViewContext, history: &mut History) {
    let name = |history: &History, index: usize| format!("Design {}: {}", index + 1, history.trials()[index].change);
    let (before, unpinned) = (history.pinned(), "The design that ran before");
    ui.label("Baseline");
    let shown = before.map_or(unpinned.into(), |index| name(history, index));
    let list = ComboBox::from_id_salt("baseline").selected_text(shown).width(240.0).height(520.0).truncate();
    let entries = |ui: &mut Ui| {
        let mut pinned = before;
        ui.selectable_value(&mut pinned, None, unpinned);
        if ui.selectable_label(false, "A machine's file…").clicked() {
            cx.send(Command::Ask(Purpose::ChooseBaseline));
        }
        section(ui, "Designs tried");
        for index in (0..history.trials().len()).rev() {
            ui.selectable_value(&mut pinned, Some(index), name(history, index));
        }
        history.pin(pinned);
        section(ui, "Shipped machines");
        for shipped in tram_adf::shipped_names() {
            if ui.selectable_label(false, shipped).clicked()
                && let Some(machine) = tram_adf::shipped(shipped)
            {
                let design = Design { machine: Arc::new(machine), modules: cx.design.modules.clone() };
                history.pin_design(&design, cx.opset, &format!("the shipped {shipped}"));
            }
        }
    };
    let shown = ui.scope(|ui| {
        ui.set_max_width(270.0);
        list.show_ui(ui, entries)
    });
    shown.inner.response.accessible_name("Choose the baseline");
    let pin = ui.add_enabled(history.pinned() != history.last(), Button::new("Pin this design"));
    if pin.on_hover_text("Compare every later design with this one").clicked() {
        history.pin(history.last());
    }
    if let Some(index) = history.baseline() {
        let back = ui.add_enabled(history.trials()[index].design != *cx.design, Button::new("Go back to the baseline"));
        if back.on_hover_text("Make it the design; Undo takes that back").clicked() {
            go_back(cx, history, index);
        }
    }
    if history.pinned() != before {
        ui.ctx().request_repaint();
    }
}

pub(super) fn go_back(cx: &mut ViewContext, history: &History, index: usize) {
    let earlier = history.trials()[index].design.clone();
    cx.send(Command::Edit(format!("go back to design {}", index + 1), change(|design| design.go_back_to(earlier))));
}

/// A change as a count, so that a column of them adds up.
fn difference(ui: &Ui, [old, new]: [u32; 2]) -> RichText {
    let (sign, tone) = if new < old { ('−', Tone::Good) } else { ('+', Tone::Bad) };
    match old.abs_diff(new) {
        0 => RichText::new("same").weak(),
        amount => RichText::new(format!("{sign}{}", grouped(amount))).color(tone.colour(ui)),
    }
}

/// Says why figures are missing, or should be taken with care.
fn remarks(ui: &mut Ui, history: &History, index: usize, own: &Run) {
    let (tone, text) = match history.run(index) {
        _ if history.is_measuring(index) => {
            ui.horizontal(|ui| widgets::busy(ui, "Measuring the baseline on the present program…"));
            return;
        }
        None => (Tone::Doubtful, "The baseline has not run the present program yet.".into()),
        Some(Err(cause)) => (Tone::Bad, format!("The baseline has no figures. {cause}.")),
        Some(Ok(run)) if !run.is_whole || !own.is_whole => {
            (Tone::Doubtful, "The program has not ended, so cycles and times are not compared.".into())
        }
        Some(Ok(run)) if run.result != own.result => {
            (Tone::Doubtful, "The program prints or returns something else on the baseline.".into())
        }
        Some(Ok(_)) if history.last() == Some(index) => {
            (Tone::Good, "This design is the baseline. Edit it, and see here what that does.".into())
        }
        Some(Ok(_)) => return,
    };
    widgets::verdict(ui, tone, &text);
}

impl Comparison {
    fn figures(&self, ui: &mut Ui) {
        let [Some(before), Some(after)] = &self.figures else { return };
        ui.spacing_mut().item_spacing.y = 0.0;
        table::heading(ui, &COLUMNS, ["", "Baseline", "This design", "Change"]);
        let count = |ui: &mut Ui, name: &str, of: fn(&Measurement) -> u64| {
            let [old, new] = [of(before), of(after)];
            let cells = [name.into(), grouped(old).into(), grouped(new).into(), widgets::change(ui, old, new)];
            table::texts(ui, &COLUMNS, cells);
        };
        if self.loops.is_some() {
            let [old, new] = [before, after].map(|it| it.microseconds());
            let [first, second] = [old, new].map(|time| RichText::new(tram_support::microseconds(time)));
            let change = widgets::change_in_time(ui, old, new);
            table::texts(ui, &COLUMNS, ["Estimated µs".into(), first, second, change]);
            count(ui, "Cycles", |it| it.cycles);
        }
        let [old, new] = [before, after].map(|it| it.megahertz());
        let [first, second] = [old, new].map(|clock| RichText::new(format!("{clock:.1}")));
        table::texts(ui, &COLUMNS, ["Estimated MHz".into(), first, second, widgets::change_in_clock(ui, old, new)]);
        count(ui, "Estimated LUTs", |it| it.estimate.total.luts.into());
        count(ui, "Flip-flops", |it| it.estimate.total.flip_flops.into());
        if before.estimate.total.dsps + after.estimate.total.dsps > 0 {
            count(ui, "DSP blocks", |it| it.estimate.total.dsps.into());
        }
        count(ui, "Program bytes", |it| it.code_bytes);
        count(ui, "Instructions", |it| it.instructions);
        count(ui, "Instruction bits", |it| it.estimate.instruction_bits.into());
    }

    fn parts(&self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.y = 0.0;
        table::heading(ui, &COLUMNS, ["Parts that differ, with their LUTs", "Baseline", "This design", "Change"]);
        if self.differences.is_empty() {
            table::texts(ui, &[], [RichText::new("None").weak()]);
        }
        let mut listed = [0; 2];
        for Difference { parts, name, details, .. } in &self.differences {
            let luts = [0, 1].map(|side| {
                let costs = &self.figures[side].as_ref()?.estimate.parts;
                costs.iter().find(|(part, _)| Some(*part) == parts[side]).map(|(_, cost)| cost.luts)
            });
            listed = [0, 1].map(|side| listed[side] + luts[side].unwrap_or(0));
            let verdict = match parts {
                [None, Some(_)] => RichText::new(", added").color(theme::accent(ui)),
                [Some(_), None] => RichText::new(", removed").color(theme::accent(ui)),
                _ => RichText::default(),
            };
            let has_change = self.figures.iter().all(Option::is_some) && luts != [None; 2];
            table::row(ui, &COLUMNS, |ui, column| match column {
                0 => {
                    _ = ui.add(Label::new(widgets::joined(ui, [capitalised(name).into(), verdict.clone()])).truncate())
                }
                1 | 2 => _ = ui.label(luts[column - 1].map(grouped).unwrap_or_default()),
                _ if has_change => _ = ui.label(difference(ui, luts.map(Option::unwrap_or_default))),
                _ => {}
            });
            ui.indent(name, |ui| details.iter().for_each(|it| _ = ui.add(Label::new(RichText::new(it).weak()).wrap())));
            ui.add_space(4.0);
        }
        let ([Some(before), Some(after)], false) = (&self.figures, self.differences.is_empty()) else { return };
        let totals = [before, after].map(|it| it.estimate.total.luts);
        let sum = |ui: &mut Ui, name: RichText, luts @ [old, new]: [u32; 2]| {
            let change = difference(ui, luts);
            table::texts(ui, &COLUMNS, [name, grouped(old).into(), grouped(new).into(), change]);
        };
        let rest = [0, 1].map(|side| totals[side].saturating_sub(listed[side]));
        sum(ui, RichText::new("All other parts").weak(), rest);
        if rest[0] != rest[1] {
            let note = "Their multiplexers and decoders, and the instruction fetch, follow from the parts above";
            ui.indent("rest", |ui| ui.add(Label::new(RichText::new(note).weak()).wrap()));
            ui.add_space(4.0);
        }
        table::rule(ui);
        sum(ui, "All LUTs".into(), totals);
    }

    fn loops(&self, ui: &mut Ui, cx: &mut ViewContext) {
        let (Some(loops), [Some(before), Some(after)]) = (&self.loops, &self.figures) else { return };
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.add_space(12.0);
        table::heading(ui, &COLUMNS, ["Hot loops: cycles, and what limits them", "Baseline", "This design", "Change"]);
        let shown = &loops[..loops.len().min(MOST_LOOPS)];
        for pair @ [old, new] in shown {
            table::row(ui, &COLUMNS, |ui, column| match column {
                0 => table::site(ui, cx, &new.site),
                1 | 2 => _ = ui.label(grouped(pair[column - 1].cycles)),
                _ => _ = ui.label(widgets::change(ui, old.cycles, new.cycles)),
            });
            ui.add_space(-6.0);
            table::row(ui, &COLUMNS, |ui, column| {
                if let 1 | 2 = column {
                    let hot = &pair[column - 1];
                    let label = Label::new(RichText::new(hot.limit()).small().weak()).truncate();
                    ui.add(label.show_tooltip_when_elided(false)).on_hover_text(hot.explanation());
                }
            });
        }
        let rest = |side: usize, all: u64| all.saturating_sub(shown.iter().map(|pair| pair[side].cycles).sum());
        let [old, new] = [rest(0, before.cycles), rest(1, after.cycles)];
        let change = widgets::change(ui, old, new);
        table::texts(
            ui,
            &COLUMNS,
            [RichText::new("All else").weak(), grouped(old).into(), grouped(new).into(), change],
        );
    }
}
