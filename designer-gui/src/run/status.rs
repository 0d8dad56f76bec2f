//! How a run is going, how it has ended, and what it has printed.

use std::time::Duration;

use egui::{Align, CentralPanel, Label, Layout, Panel, RichText, ScrollArea, Sense, Ui};

use super::live::LIVE_BYTES;
use super::outcome::{Ending, Failure, Outcome};
use super::{Runner, Setup};
use crate::theme;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, Tone, capitalised, figure, grouped, section, section_of};

/// A simulation that has taken this long is shown in place of the last run.
const LONG: Duration = Duration::from_secs(2);

/// More cycles would keep the user waiting after each edit.
const HIGHEST_OFFERED_LIMIT: u64 = 100_000_000;

const OUTPUT: &str = "Printed by the program";
const ERRORS: &str = "Standard error";
const PORT: &str = "Stored to the device of";

pub(super) fn is_long(runner: &Runner) -> bool {
    runner.live().and_then(|live| live.status().started).is_some_and(|started| started.elapsed() > LONG)
}

/// The run that is under way.
pub(super) fn progress(ui: &mut Ui, cx: &mut ViewContext, runner: &Runner) {
    let Some(status) = runner.live().map(|live| live.status()).filter(|status| status.started.is_some()) else {
        let hint = "The first time for a set of operations takes longer, since LLVM's plugin is built.";
        return widgets::placeholder(ui, &runner.stage().unwrap_or("Compiling".into()), hint);
    };
    let (cycles, seconds) = (status.cycles, status.started.map_or(0.0, |started| started.elapsed().as_secs_f64()));
    let mut streams = vec![
        (OUTPUT, String::new(), status.output.end(LIVE_BYTES)),
        (ERRORS, String::new(), status.errors.end(LIVE_BYTES)),
    ];
    streams.extend(status.ports.iter().cloned().map(|(name, text)| (PORT, name, text)));
    let place = status.place.clone();
    drop(status);
    Panel::top("progress").frame(theme::paper(ui, 16)).show_separator_line(false).show(ui, |ui| {
        ui.horizontal(|ui| {
            ui.heading("Running");
            ui.add(Label::new(RichText::new(place).weak()).truncate());
        });
        ui.horizontal(|ui| {
            figure(ui, "Cycles so far", &grouped(cycles), None);
            figure(ui, "Seconds", &format!("{seconds:.0}"), None);
            figure(ui, "Million cycles a second", &format!("{:.1}", cycles as f64 / 1e6 / seconds.max(1e-3)), None);
        });
        ui.add_space(4.0);
        ui.horizontal(|ui| {
            if ui.add(widgets::primary("Stop and look")).clicked() {
                cx.send(Command::CancelRun);
            }
            let hint = "The output and the profile so far are kept. For a program that never ends, set a cycle limit.";
            ui.add(Label::new(RichText::new(hint).weak()).wrap());
        });
    });
    CentralPanel::no_frame().frame(theme::paper(ui, 0).inner_margin(egui::Margin::symmetric(16, 0))).show(ui, |ui| {
        streams.retain(|(_, _, text)| !text.is_empty());
        if streams.is_empty() {
            ui.weak("The program has printed nothing yet.");
        }
        let size = egui::vec2(ui.available_width(), (ui.available_height() - 24.0) / streams.len().max(1) as f32);
        for (title, name, text) in &streams {
            ui.allocate_ui(size, |ui| growing(ui, title, name, text));
        }
    });
}

fn growing(ui: &mut Ui, title: &str, name: &str, text: &str) {
    section_of(ui, title, name, |_| {});
    ScrollArea::vertical()
        .id_salt((title, name))
        .auto_shrink(false)
        .stick_to_bottom(true)
        .show(ui, |ui| printed(ui, text));
}

fn printed(ui: &mut Ui, text: &str) {
    if text.is_empty() {
        ui.weak("Nothing");
    } else {
        widgets::report(ui, text);
    }
}

/// Says, above every tab, that a run has not come to the program's end. Above the debugger, which shows the place
/// itself and needs the room, it `is_brief`.
pub(super) fn banner(ui: &mut Ui, cx: &mut ViewContext, runner: &mut Runner, outcome: &Outcome, is_brief: bool) {
    let tone = match outcome.ending {
        Ending::Finished => return,
        Ending::Fault => Tone::Bad,
        Ending::Limit | Ending::Stopped => Tone::Doubtful,
    };
    let cycles = outcome.statistics.cycles;
    let row = |ui: &mut Ui| {
        if ui.button("Debug there").on_hover_text("Open the debugger at that cycle").clicked() {
            cx.send(Command::DebugAt(outcome.fault.as_ref().map_or(cycles, |failure| failure.cycle)));
        }
        if outcome.ending == Ending::Stopped && runner.setup.max_cycles.is_none() {
            let round = 10u64.pow(cycles.max(1).ilog10()).min(HIGHEST_OFFERED_LIMIT);
            let hint = format!("Run for {} cycles from now on, so that each edit gives a result", grouped(round));
            if ui.button("Set a cycle limit").on_hover_text(hint).clicked() {
                runner.setup.max_cycles = Some(round);
                ui.ctx().request_repaint();
            }
        }
        ui.with_layout(Layout::top_down(Align::Min), |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            match &outcome.fault {
                Some(failure) => fault(ui, cx, failure, is_brief),
                None => partial(ui, outcome, is_brief),
            }
        });
    };
    let panel = Panel::top(("ending", is_brief)).frame(tinted(ui, tone)).resizable(false);
    let height =
        panel.show(ui, |ui| ui.with_layout(Layout::right_to_left(Align::Min), row).response.rect.height()).inner;
    // A panel is cut to the height that it had in the last frame, and an idle window paints no next one.
    let slot = ui.make_persistent_id("height of the ending");
    if ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or(slot, 0.0), height)) != height {
        ui.ctx().request_repaint();
    }
}

fn fault(ui: &mut Ui, cx: &mut ViewContext, failure: &Failure, is_brief: bool) {
    let Failure { problem, place, address, instruction, .. } = failure;
    ui.add(Label::new(RichText::new(widgets::sentence(problem)).color(Tone::Bad.colour(ui))).wrap());
    if is_brief {
        return;
    }
    ui.add(Label::new(capitalised(place)).truncate());
    let mut link = |text: &str, hint: &str| {
        let label = ui.add(Label::new(RichText::new(text).monospace().weak()).truncate().sense(Sense::click()));
        label.on_hover_cursor(egui::CursorIcon::PointingHand).on_hover_text(hint).clicked()
    };
    if let Some(span) = problem.labels.first().map(|label| &label.span)
        && link(span.text(), "Show it in the source")
    {
        cx.send(Command::ShowSource(span.source().name().into(), span.line() as u32));
    }
    if !instruction.is_empty() && link(instruction, "Show it in the schedule") {
        cx.send(Command::ShowInstruction(*address));
    }
}

fn partial(ui: &mut Ui, outcome: &Outcome, is_brief: bool) {
    let how = if outcome.ending == Ending::Limit { "at the limit of" } else { "after" };
    let title = format!("Partial run: stopped {how} {} cycles", grouped(outcome.statistics.cycles));
    ui.add(Label::new(RichText::new(title).color(Tone::Doubtful.colour(ui))).truncate());
    if is_brief {
        return;
    }
    let place = if outcome.place.is_empty() { String::new() } else { format!(" It was {}.", outcome.place) };
    ui.add(
        Label::new(RichText::new(format!("Its cycles are not compared with those of other designs.{place}")).weak())
            .truncate(),
    );
}

/// Says, above the Explore view, what of the setup a search does not use.
pub(crate) fn search_caveat(ui: &mut Ui, setup: &Setup) {
    let is_surrounded = setup.folders.len() + setup.devices.len() > 0;
    let caveats = [
        (setup.table.is_some(), "Searches work on the machine, not on the table that the Run view has as its target."),
        (is_surrounded, "Searches run the program without its folders and devices."),
        (setup.max_cycles.is_some(), "Searches need a program that ends; the cycle limit does not apply to them."),
    ];
    let text = Vec::from_iter(caveats.iter().filter(|(applies, _)| *applies).map(|(_, text)| *text)).join(" ");
    if !text.is_empty() {
        let panel = Panel::top("search caveat").frame(tinted(ui, Tone::Doubtful)).resizable(false);
        panel.show(ui, |ui| ui.add(Label::new(text).wrap()));
    }
}

fn tinted(ui: &Ui, tone: Tone) -> egui::Frame {
    let fill = ui.visuals().panel_fill.lerp_to_gamma(tone.colour(ui), 0.1);
    egui::Frame::new().fill(fill).inner_margin(egui::Margin::symmetric(14, 7))
}

/// The Output tab.
pub(super) fn output(ui: &mut Ui, outcome: &Outcome) {
    widgets::page(ui, |ui| {
        section(ui, OUTPUT);
        printed(ui, &outcome.output);
        let ports = outcome.ports.iter().map(|(name, text)| (PORT, name.as_str(), text));
        let messages = ("From the compiler", "", &outcome.messages);
        for (title, name, text) in [(ERRORS, "", &outcome.errors)].into_iter().chain(ports).chain([messages]) {
            if !text.is_empty() {
                section_of(ui, title, name, |_| {});
                widgets::report(ui, text);
            }
        }
    });
}
