//! Suggested operations: a ranked list, the graph of each, and buttons to adopt them.

use std::sync::Arc;

use egui::{Align, Button, Label, Layout, Panel, RichText, ScrollArea, Sense, Ui, UiBuilder};
use tram_adf::Machine;
use tram_explore::{Limits, SuggestOptions, Suggestion, Suggestions};
use tram_osal::{Module, Operation, Opset};

use super::{Program, Search, budget, count_option};
use crate::document::Design;
use crate::job::Derived;
use crate::operations::{self, graph::Graph};
use crate::theme;
use crate::view_context::{Command, ViewContext, change};
use crate::widgets::{self, figure, grouped, section};

#[derive(Default)]
pub(super) struct SuggestionsTab {
    pub search: Search<Found>,
    options: SuggestOptions,
    found: Option<Found>,
    selected: usize,
    graph: Graph,
    /// Of each suggestion, for a design and the number of a search.
    prices: Derived<(Design, usize), Vec<Result<Price, String>>>,
    searches: usize,
}

/// What adopting one suggestion does to a design.
struct Price {
    /// Those that the estimate gains.
    luts: i64,
    latency: u32,
    /// The estimated clock, before and after.
    megahertz: [f64; 2],
}

pub(super) struct Found {
    /// The design that was searched.
    start: Design,
    /// Its operations and the suggested ones.
    opset: Opset,
    suggestions: Suggestions,
}

impl SuggestionsTab {
    pub fn update(&mut self) {
        if let Some(found) = self.search.finished() {
            (self.found, self.selected) = (Some(found), 0);
            self.searches += 1;
        }
    }

    pub fn is_pricing(&self) -> bool {
        self.prices.is_busy()
    }

    pub fn controls(&mut self, ui: &mut Ui, cx: &mut ViewContext, program: &Program, limits: &mut Limits) {
        section(ui, "At most");
        count_option(ui, "Operations", &mut self.options.operations, 32);
        count_option(ui, "New units", &mut self.options.units, 8);
        count_option(ui, "Sets to try", &mut self.options.trials, 1000);
        budget(ui, "Added LUTs", &mut self.options.max_added_luts, 1000);
        super::limits(ui, limits);
        if self.search.button(ui, cx, program, "Suggest operations") {
            self.options.limits = *limits;
            let (start, options) = (cx.design.clone(), self.options.clone());
            self.search.start(ui, cx, program, move |task, monitor| {
                let suggestions = tram_explore::suggest(task, &options, monitor)?;
                Ok(Found { start, opset: task.opset.with_module(suggestions.module.clone()), suggestions })
            });
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext) {
        if self.search.show_failure(ui) {
            return;
        }
        let Some(found) = &self.found else {
            let hint = "tram mines the program's hot code, and ranks what it finds by compiling and simulating it.";
            return widgets::placeholder(ui, "Let tram suggest operations", hint);
        };
        let ranked = &found.suggestions.ranked;
        if ranked.is_empty() {
            let hint = format!("None of {} candidates saves enough cycles for its area.", found.suggestions.candidates);
            return widgets::placeholder(ui, "Nothing to suggest", &hint);
        }
        let key = (cx.design.clone(), self.searches);
        self.prices.update(ui.ctx(), &key, || {
            let (machine, opset, ranked) = (cx.design.machine.clone(), cx.opset.clone(), ranked.clone());
            move || prices(&machine, &opset, &ranked)
        });
        let prices = self.prices.latest().filter(|_| self.prices.is_for(&key));
        Panel::top("gain").frame(theme::paper(ui, 12)).show(ui, |ui| ui.horizontal(|ui| summary(ui, cx, found)));
        // Beside the list, a narrow window leaves the graph too small to read.
        let list = match widgets::is_narrow(ui) {
            true => Panel::top("ranked above").resizable(true).default_size(250.0).min_size(150.0),
            false => Panel::left("ranked").default_size(420.0).min_size(340.0),
        };
        list.frame(theme::paper(ui, 12)).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                for (index, suggestion) in ranked.iter().enumerate() {
                    let price = prices.map(|prices| &prices[index]);
                    if card(ui, cx, suggestion, price, ranked.len() == 1, index == self.selected) {
                        self.selected = index;
                    }
                }
            });
        });
        if let Some(callee) = self.graph.ui(ui, &found.opset, &ranked[self.selected].operation, 0) {
            cx.send(Command::Inspect(callee));
        }
    }
}

fn summary(ui: &mut Ui, cx: &mut ViewContext, found: &Found) {
    let Suggestions { before, after, machine, ranked, .. } = &found.suggestions;
    let time = widgets::change_in_time(ui, before.microseconds(), after.microseconds());
    figure(
        ui,
        if ranked.len() == 1 { "Cycles with it" } else { "Cycles with all of them" },
        &grouped(after.cycles),
        Some(widgets::change(ui, before.cycles, after.cycles)),
    );
    // The clocks that the two times were worked out from.
    let [old, new] = [before, after].map(|figures| figures.cycles as f64 / figures.microseconds());
    figure(ui, "Estimated MHz", &format!("{new:.1}"), Some(widgets::change_in_clock(ui, old, new)));
    figure(ui, "Estimated µs", &tram_support::microseconds(after.microseconds()), Some(time));
    let added = RichText::new(signed(i64::from(after.luts) - i64::from(before.luts))).weak();
    figure(ui, "Estimated LUTs", &grouped(after.luts), Some(added));
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        ui.spacing_mut().button_padding = egui::vec2(14.0, 6.0);
        let adopt = ui.add_enabled(*cx.design == found.start, widgets::primary("Adopt all"));
        if adopt.on_disabled_hover_text("The design has changed since the search. Adopt them one by one.").clicked() {
            let machine = Arc::new(machine.clone());
            let new: Vec<_> = ranked.iter().flat_map(|suggestion| undefined(suggestion, cx.opset)).collect();
            let adopt = move |design: &mut Design| {
                new.into_iter().for_each(|operation| design.define(operation));
                design.machine = machine;
            };
            cx.send(Command::Edit("adopt all suggestions".into(), change(adopt)));
        }
    });
}

/// Says whether the card is clicked.
fn card(
    ui: &mut Ui,
    cx: &mut ViewContext,
    suggestion: &Suggestion,
    price: Option<&Result<Price, String>>,
    is_alone: bool,
    is_selected: bool,
) -> bool {
    let operation = &suggestion.operation;
    let adopted = cx.machine.units_with(&operation.name).next();
    let outline = egui::Stroke::new(1.5, if is_selected { theme::accent(ui) } else { ui.visuals().panel_fill });
    let frame = theme::panel(ui).corner_radius(8).stroke(outline);
    let shown = ui.scope_builder(UiBuilder::new().id_salt(&operation.name).sense(Sense::click()), |ui| {
        frame.show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    let is_adopted = adopted.is_some();
                    let button = ui.add_enabled(!is_adopted, Button::new(if is_adopted { "Adopted" } else { "Adopt" }));
                    if button.accessible_name(format!("Adopt {}", operation.name)).clicked() {
                        adopt(cx, suggestion.clone());
                    }
                    ui.weak(if suggestion.companions.is_empty() {
                        operations::arity(operation)
                    } else {
                        "keeps state".into()
                    });
                    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                        ui.add(Label::new(RichText::new(&operation.name).size(15.0)).truncate());
                    });
                });
            });
            ui.add(Label::new(RichText::new(&operation.description).monospace()).truncate());
            if !suggestion.companions.is_empty() {
                let names = Vec::from_iter(suggestion.companions.iter().map(|it| it.name.as_str())).join(" and ");
                ui.weak(format!("Comes with {names}, which set and read its state"));
            }
            let saved = format!("Saves {} cycles", grouped(suggestion.cycles_saved));
            if is_alone {
                ui.colored_label(theme::good(ui), saved);
            } else {
                let saved = ui.colored_label(theme::good(ui), saved + " beside the others");
                saved.on_hover_text("All of them, against all but this one");
            }
            let effect = match (adopted, price) {
                (Some((unit, _)), _) => format!("In unit {}", cx.machine.units[unit].name),
                (None, Some(Ok(Price { luts, latency, megahertz }))) => {
                    let [before, after] = megahertz.map(|it| format!("{it:.1}"));
                    let clock = if before == after { String::new() } else { format!(" · {before} → {after} MHz") };
                    format!("Adopting it now: {} LUTs, latency {latency}{clock}", signed(*luts))
                }
                (None, Some(Err(problem))) => widgets::capitalised(problem),
                (None, None) => "Adopting it now: …".into(),
            };
            ui.add(Label::new(effect).truncate())
                .on_hover_text("The first operation of a new unit also pays for the unit's ports and sockets");
            let Suggestion { uses, place, .. } = suggestion;
            ui.add(Label::new(RichText::new(format!("Runs {} times · {place}", grouped(*uses))).weak()).truncate());
        });
    });
    shown.response.accessible_name(format!("Suggestion {}", operation.name)).clicked()
}

/// What a design must define to use a suggestion. A packed operation may be a shipped one.
fn undefined(suggestion: &Suggestion, opset: &Opset) -> Vec<Operation> {
    suggestion.operations().filter(|operation| opset.find(&operation.name).is_none()).cloned().collect()
}

fn signed(luts: i64) -> String {
    format!("{}{}", if luts < 0 { "−" } else { "+" }, grouped(luts.unsigned_abs()))
}

/// Puts a suggestion into the machine, and gives its latency and the operations that the machine then needs.
fn install(machine: &mut Machine, opset: &Opset, suggestion: &Suggestion) -> Result<(u32, Opset), String> {
    let mut module = Module::new("suggested");
    undefined(suggestion, opset).into_iter().for_each(|operation| module.push(operation));
    let opset = opset.with_module(module);
    Ok((suggestion.adopt(machine, &opset).map_err(|problem| widgets::cause_and_remedy(&problem))?, opset))
}

/// Each suggestion is adopted on trial, and priced as the bar at the bottom would.
fn prices(machine: &Machine, opset: &Opset, ranked: &[Suggestion]) -> Vec<Result<Price, String>> {
    let before = tram_hdl_gen::estimate(machine, opset).total;
    let price = |suggestion| {
        let mut changed = machine.clone();
        let (latency, opset) = install(&mut changed, opset, suggestion)?;
        let after = tram_hdl_gen::estimate(&changed, &opset).total;
        let luts = i64::from(after.luts) - i64::from(before.luts);
        Ok(Price { luts, latency, megahertz: [before.megahertz(), after.megahertz()] })
    };
    ranked.iter().map(price).collect()
}

fn adopt(cx: &mut ViewContext, suggestion: Suggestion) {
    let opset = cx.opset.clone();
    cx.edit_design(&format!("adopt {}", suggestion.operation.name), move |design| {
        install(design.machine_mut(), &opset, &suggestion)?;
        undefined(&suggestion, &opset).into_iter().for_each(|operation| design.define(operation));
        Ok(None)
    });
}
