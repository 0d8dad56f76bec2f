//! The run's corner of the top bar.

use egui::{Button, RichText, Ui};

use super::Runner;
use super::outcome::{Ending, Outcome};
use crate::view_context::{Command, View, ViewContext};
use crate::widgets::{self, Tone, grouped};
use crate::window::Purpose;

/// The characters of the program's name that its button shows.
const LONGEST_NAME: usize = 12;

/// From right to left.
pub(crate) fn controls(ui: &mut Ui, cx: &mut ViewContext, runner: &Runner) {
    ui.spacing_mut().button_padding = egui::vec2(12.0, 5.0);
    let Some(first) = runner.setup.files.first() else {
        if ui.add(widgets::primary("Choose a program…")).clicked() {
            cx.send(Command::Ask(Purpose::AddSources));
        }
        return;
    };
    if let Some(activity) = runner.activity() {
        let (text, hint) = match runner.is_simulating() {
            true => ("Stop", "Keep the run as far as it has come (Shift+F5)"),
            false => ("Cancel", "Give up compiling (Shift+F5)"),
        };
        if ui.button(text).accessible_name(format!("{text} run")).on_hover_text(hint).clicked() {
            cx.send(Command::CancelRun);
        }
        return widgets::busy(ui, &activity);
    }
    let mut name = widgets::file_name(first);
    if let Some((end, _)) = name.char_indices().nth(LONGEST_NAME) {
        name.replace_range(end.., "…");
    }
    let run = ui.add(widgets::primary(&format!("▶ {name}"))).accessible_name("Compile and run");
    if run.on_hover_text("Compile and run (F5)").clicked() {
        cx.send(Command::Run);
    }
    let (tone, text, hint) = match (runner.failure(), runner.current(cx.design).map(|it| &**it)) {
        (Some(problems), _) => {
            let first = problems.iter().find(|problem| problem.is_error());
            (Some(Tone::Bad), runner.failure_title().into(), first.map(widgets::sentence))
        }
        (None, Some(Outcome { fault: Some(fault), .. })) => {
            (Some(Tone::Bad), "Run-time error".into(), Some(widgets::sentence(&fault.problem)))
        }
        (None, Some(outcome)) => {
            remarks(ui, runner, outcome);
            (None, format!("{} cycles", grouped(outcome.statistics.cycles)), None)
        }
        (None, None) => return,
    };
    let text = RichText::new(text).size(17.0).color(tone.map_or(ui.visuals().text_color(), |tone| tone.colour(ui)));
    let button = ui.add(Button::new(text).frame(false).truncate());
    if button.on_hover_text(hint.unwrap_or("Show the run".into())).clicked() {
        cx.send(Command::Show(View::Run));
    }
}

/// What follows the cycles.
fn remarks(ui: &mut Ui, runner: &Runner, outcome: &Outcome) {
    if let Some(status) = outcome.statistics.exit_code.filter(|&status| status != 0) {
        ui.colored_label(Tone::Doubtful.colour(ui), format!("exit status {status}"));
    }
    if outcome.ending != Ending::Finished {
        ui.colored_label(Tone::Doubtful.colour(ui), "partial").on_hover_text("The program had not ended");
    }
    if let Some(isa) = outcome.isa() {
        ui.weak(format!("on {}", widgets::file_name(isa.name.as_ref())));
    }
    if let Some(previous) = runner.history.reference().filter(|_| outcome.is_comparable()) {
        ui.label(widgets::change(ui, previous.cycles, outcome.statistics.cycles));
    }
}
