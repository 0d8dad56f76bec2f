//! The bars above and below the view: menus, tabs, the program's cycles and the design's cost.

use egui::{Align, Button, Label, Layout, Margin, Panel, RichText, Sense, Ui};

use super::Designer;
use super::keys::VIEWS;
use crate::job::Job;
use crate::theme;
use crate::view_context::{Command, View, ViewContext};
use crate::widgets::{self, Tone, grouped};

pub(crate) fn interconnect_buttons(ui: &mut Ui, cx: &mut ViewContext, has_run: bool) {
    connect_button(ui, cx);
    prune_button(ui, cx, has_run);
}

pub(crate) fn connect_button(ui: &mut Ui, cx: &mut ViewContext) {
    if ui.button("Connect fully").on_hover_text("Connect every socket to every bus").clicked() {
        cx.edit("connect fully", tram_adf::Machine::connect_fully);
    }
}

pub(crate) fn prune_button(ui: &mut Ui, cx: &mut ViewContext, has_run: bool) {
    let prune = ui.add_enabled(has_run, Button::new("Remove unused connections"));
    let prune = prune.on_hover_text("Remove the connections that this program does not use");
    if prune.on_disabled_hover_text("Run a program on this design first").clicked() {
        cx.send(Command::PruneConnections);
    }
}

impl Designer {
    pub(super) fn top_bar(&self, ui: &mut Ui, cx: &mut ViewContext) {
        Panel::top("bar").frame(theme::panel(ui).inner_margin(Margin::symmetric(10, 7))).show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.set_min_height(28.0);
                let is_roomy = !widgets::is_narrow(ui);
                self.menus(ui, cx);
                ui.add_space(if is_roomy { 16.0 } else { 2.0 });
                ui.scope(|ui| {
                    ui.spacing_mut().button_padding = egui::vec2(if is_roomy { 14.0 } else { 8.0 }, 5.0);
                    ui.spacing_mut().item_spacing.x = 2.0;
                    for (view, tab) in &VIEWS {
                        let button = ui.selectable_label(self.view == *view, RichText::new(tab.name()).size(14.5));
                        let button = button.accessible_name(format!("{} view", tab.name()));
                        if button.on_hover_text(ui.ctx().format_shortcut(&tab.shortcut)).clicked() {
                            cx.send(Command::Show(*view));
                        }
                    }
                });
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| crate::run::controls(ui, cx, &self.runner));
            });
        });
    }

    pub(super) fn status_bar(&self, ui: &mut Ui, cx: &mut ViewContext) {
        Panel::bottom("status").frame(theme::panel(ui).inner_margin(Margin::symmetric(12, 3))).show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    let is_roomy = !widgets::is_narrow(ui);
                    let has_trouble = self.notice.as_ref().is_some_and(|(tone, _)| *tone != Tone::Good);
                    let is_shown = (is_roomy || !has_trouble) && !self.shows_table();
                    if let Some(estimate) = cx.review.estimate().filter(|_| is_shown) {
                        let depth =
                            format!("On an ECP5. The longest path has {:.0} levels of LUTs.", estimate.total.depth);
                        ui.label(format!("{:.0} MHz", estimate.total.megahertz())).on_hover_text(depth);
                        ui.separator();
                        let (luts, flip_flops) = (grouped(estimate.total.luts), grouped(estimate.total.flip_flops));
                        let blocks = estimate.total.dsps;
                        let area = format!("about {luts} LUTs, {flip_flops} flip-flops, {blocks} DSP blocks");
                        if is_roomy {
                            ui.label(area);
                        } else {
                            ui.label(format!("about {luts} LUTs")).on_hover_text(area);
                        }
                        ui.separator();
                        ui.label(format!("{}-bit instructions", estimate.instruction_bits));
                    }
                    ui.with_layout(Layout::left_to_right(Align::Center), |ui| self.news(ui, cx));
                });
            });
        });
    }

    /// Figures of the machine would then pass for the table's.
    fn shows_table(&self) -> bool {
        self.view == View::Run && self.runner.setup.table.is_some()
    }

    fn news(&self, ui: &mut Ui, cx: &mut ViewContext) {
        // On Wayland, the window's frame may have no title.
        ui.scope(|ui| {
            ui.set_max_width(130.0);
            ui.add(Label::new(RichText::new(self.caption()).weak()).truncate());
        });
        ui.separator();
        if let Some(verdict) = cx.review.verdict().filter(|_| !self.shows_table()) {
            ui.label(verdict.tone.symbol(ui));
            if ui.add(Button::new(&verdict.message).frame(false).truncate().sense(Sense::CLICK)).clicked() {
                cx.send(Command::Show(View::Machine));
            }
        }
        if let Some(activity) = self.views.hardware.activity().filter(|_| self.view != View::Hardware) {
            ui.separator();
            if ui.link(activity).clicked() {
                cx.send(Command::Show(View::Hardware));
            }
        }
        let pruning = self.pruning.as_ref().map(|_| "Finding the connections that can go…".to_owned());
        if let Some(activity) = self.export.as_ref().map(Job::progress).or(pruning) {
            ui.separator();
            widgets::busy(ui, &activity);
        } else if let Some((tone, text)) = &self.notice {
            ui.separator();
            let colour = if *tone == Tone::Good { ui.visuals().weak_text_color() } else { tone.colour(ui) };
            ui.add(Label::new(RichText::new(text).color(colour)).truncate());
        }
    }
}
