//! The middle of the Hardware view: measured beside estimated figures, and the critical path.

use egui::{Align, Grid, Layout, Panel, RichText, ScrollArea, Ui};
use tram_adf::{Part, Place};
use tram_hdl_gen::{Estimate, Family, Fit, PathStep};

use super::{Fitted, HardwareView, Present};
use crate::machine::{CriticalPath, Hop};
use crate::review::Review;
use crate::theme;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, Tone, capitalised, grouped, section};

/// Those of the program, if it has run to its end on the design.
pub(super) fn cycles(present: Present) -> Option<u64> {
    present.run.filter(|run| run.is_whole()).map(|run| run.statistics.cycles)
}

pub(super) fn critical_path(fit: &Fit) -> CriticalPath {
    let mut path = CriticalPath::default();
    for PathStep { place, nanoseconds, site, ends, .. } in &fit.critical_path {
        path.hops.push(Hop { name: place.clone(), place: *site, nanoseconds: *nanoseconds as f32 });
        if let Some(Place::Part(Part::Bus(bus))) = *site {
            path.connections.extend(ends.iter().flatten().map(|&(_, socket)| (socket, bus)));
        }
    }
    path
}

impl HardwareView {
    pub(super) fn results(&mut self, ui: &mut Ui, cx: &mut ViewContext, present: Present) {
        let failures = [
            ("The design was not placed and routed", &mut self.fitting.failure),
            ("The co-simulation did not run", &mut self.checking.failure),
        ];
        if let Some((title, failure)) = failures.into_iter().find(|(_, failure)| failure.is_some()) {
            return widgets::page(ui, |ui| {
                ui.heading(title);
                widgets::report(ui, failure.as_deref().unwrap_or_default());
                failure.take_if(|_| ui.button("Close").clicked());
            });
        }
        let is_own = |fitted: &&Fitted| fitted.design == *cx.design && fitted.options == self.options;
        let fitted = self.fits.iter().rfind(is_own).or(self.fits.last());
        let (is_outdated, plan) = (fitted.is_some_and(|fitted| !is_own(&fitted)), self.plan.latest());

        Panel::top("hardware figures").frame(theme::paper(ui, 12)).show(ui, |ui| {
            let estimate = plan.and_then(|plan| plan.estimate.as_ref());
            figures(ui, estimate.map(|estimate| (estimate, cycles(present))), fitted, is_outdated);
        });
        let frame = theme::panel(ui).inner_margin(egui::Margin::symmetric(12, 0));
        Panel::bottom("hardware path").frame(frame).resizable(true).default_size(188.0).min_size(80.0).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                let notes = plan.map_or(&[][..], |plan| &plan.notes);
                let spacing = ui.spacing().item_spacing;
                ui.spacing_mut().item_spacing.x = 28.0;
                ui.columns(2, |columns| {
                    columns.iter_mut().for_each(|column| column.spacing_mut().item_spacing = spacing);
                    path(&mut columns[0], cx, fitted);
                    advice(&mut columns[1], fitted, notes);
                });
            });
        });
        widgets::toolbar(ui, "hardware tools", |ui| {
            if is_outdated {
                ui.colored_label(Tone::Doubtful.colour(ui), "Outdated: measured before the last change");
            } else if let Some((tone, text)) = fitted.and_then(|fitted| fitted.measured.verdict.as_ref()) {
                ui.label(tone.symbol(ui));
                let size = egui::vec2(ui.available_width() - 150.0, ui.spacing().interact_size.y);
                let line = Layout::left_to_right(Align::Center);
                ui.allocate_ui_with_layout(size, line, |ui| ui.add(egui::Label::new(text).truncate()));
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.canvas.zoom_buttons(ui));
        });
        let unreviewed = Review::default();
        let (design, opset) = fitted.map_or((cx.design, cx.opset), |fitted| (&fitted.design, &fitted.opset));
        let mut shown = ViewContext::of(design, opset, &unreviewed);
        self.canvas.ui(ui, &mut shown, fitted.map(|fitted| &fitted.overlay), false);
    }
}

/// `planned` is the estimate of the present design, with the cycles of its program.
fn figures(ui: &mut Ui, planned: Option<(&Estimate, Option<u64>)>, fitted: Option<&Fitted>, is_outdated: bool) {
    let row = |ui: &mut Ui, title: &str, counts: [u32; 4], megahertz: f64, cycles: Option<u64>, is_faint: bool| {
        let time = cycles.map_or("–".into(), |cycles| tram_support::microseconds(cycles as f64 / megahertz) + " µs");
        ui.label(RichText::new(title).weak());
        for text in counts.map(grouped).into_iter().chain([format!("{megahertz:.1} MHz"), time]) {
            let text = RichText::new(text).size(15.0);
            ui.label(if is_faint { text.weak() } else { text });
        }
        ui.end_row();
    };
    let estimated = |ui: &mut Ui, title: &str, estimate: &Estimate, cycles, is_faint| {
        let cost = estimate.total;
        row(ui, title, [cost.luts, cost.flip_flops, cost.dsps, cost.block_rams], cost.megahertz(), cycles, is_faint);
    };
    Grid::new("figures").spacing([20.0, 4.0]).show(ui, |ui| {
        for heading in ["", "LUTs", "Flip-flops", "DSP blocks", "Block RAMs", "Clock", "Program's time"] {
            ui.label(RichText::new(heading).small().weak());
        }
        ui.end_row();
        if let Some((estimate, cycles)) = planned {
            estimated(ui, "Estimated for an ECP5", estimate, cycles, false);
        }
        let Some(Fitted { measured, cycles, .. }) = fitted else { return };
        if is_outdated {
            estimated(ui, "Estimated then", &measured.estimate, *cycles, true);
        }
        let Fit { device, luts, flip_flops, dsps, block_rams, megahertz, .. } = measured.fit;
        let title = format!("Measured {}on {device}", if is_outdated { "then " } else { "" });
        row(ui, &title, [luts, flip_flops, dsps, block_rams], megahertz, *cycles, is_outdated);
    });
    let Some(Fitted { options, cycles, .. }) = fitted.filter(|_| !is_outdated) else { return };
    if options.target.device().family != Family::Ecp5 {
        ui.weak("An iCE40 is slower than an ECP5, has smaller block RAMs, and counts logic cells as LUTs.");
    }
    if let Some((board, cycles)) = options.target.board().zip(*cycles) {
        let time = tram_support::microseconds(cycles as f64 / board.megahertz);
        ui.weak(format!("At the board's {} MHz the program takes {time} µs.", board.megahertz));
    }
}

fn path(ui: &mut Ui, cx: &mut ViewContext, fitted: Option<&Fitted>) {
    let Some(Fitted { design, measured, .. }) = fitted else {
        section(ui, "Critical path");
        // A column would justify it.
        ui.vertical(|ui| ui.weak("Place and route to measure the clock, and to see the path that sets it."));
        return;
    };
    let period = 1000.0 / measured.fit.megahertz;
    widgets::section_with(ui, "Critical path", |ui| _ = ui.label(format!("One cycle: {period:.1} ns")));
    ui.spacing_mut().item_spacing.y = 1.0;
    for (PathStep { place, nanoseconds, site, .. }, number) in measured.fit.critical_path.iter().zip(1..) {
        let (delay, share) = (format!("{nanoseconds:.1} ns"), (nanoseconds / period) as f32);
        let row = widgets::bar_row(ui, format!("{number}. {}", capitalised(place)), &delay, share, theme::HIGHLIGHT);
        // The ids are those of the machine that was measured.
        if let Some(site) = site.filter(|_| row.clicked() && design.machine == cx.design.machine) {
            cx.send(Command::Reveal(site));
        }
    }
}

fn advice(ui: &mut Ui, fitted: Option<&Fitted>, notes: &[String]) {
    let remedies = fitted.map_or(&[][..], |fitted| &fitted.measured.fit.advice);
    ui.with_layout(Layout::top_down(Align::Min), |ui| {
        if !remedies.is_empty() {
            section(ui, "For a faster clock");
            remedies.iter().for_each(|remedy| _ = ui.label(capitalised(remedy) + "."));
        }
        if !notes.is_empty() {
            section(ui, "Notes");
            notes.iter().for_each(|note| widgets::verdict(ui, Tone::Doubtful, note));
        }
    });
}
