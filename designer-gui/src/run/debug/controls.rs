//! The buttons and keys that move the debugger, and the line that says where it is.

use egui::{Align, Button, Key, KeyboardShortcut, Label, Layout, Modifiers, RichText, Ui};
use tram_sim::Motion;
use tram_source::Stride;

use super::debuggee::Order;
use super::session::Session;
use crate::run::side::{no_cycles, parse_cycles};
use crate::widgets::{self, Tone, grouped};

/// The text of a button, its full name, its key and its motion.
type Step = (&'static str, &'static str, (Modifiers, Key), Motion);

const PLAIN: Modifiers = Modifiers::NONE;
const SHIFT: Modifiers = Modifiers::SHIFT;
const CTRL: Modifiers = Modifiers::COMMAND;

const CONTINUE: Step = ("Continue", "Continue", (PLAIN, Key::F8), Motion::CONTINUE);
const FORWARDS: [Step; 4] = [
    ("Over", "Step over a line", (PLAIN, Key::F10), Motion::NEXT),
    ("Into", "Step into a line", (PLAIN, Key::F11), Motion::Step(Stride::Into)),
    ("Out", "Step out of the function", (SHIFT, Key::F11), Motion::FINISH),
    ("Cycle", "Step one cycle", (PLAIN, Key::F7), Motion::Forward(1)),
];
const BACKWARDS: [Step; 5] = [
    ("Reverse", "Run backwards", (SHIFT, Key::F8), Motion::REVERSE),
    ("Over", "Step back over a line", (SHIFT, Key::F10), Motion::StepBack(Stride::Over)),
    ("Into", "Step back into a line", (CTRL, Key::F11), Motion::StepBack(Stride::Into)),
    ("Out", "Step back out of the function", (CTRL.plus(SHIFT), Key::F11), Motion::StepBack(Stride::Out)),
    ("Cycle", "Step back one cycle", (SHIFT, Key::F7), Motion::Backward(1)),
];

/// How often a key was pressed, unless a prompt is in front.
pub(super) fn presses(ui: &Ui, modifiers: Modifiers, key: Key) -> usize {
    let is_free = ui.memory(|memory| memory.top_modal_layer().is_none());
    if is_free { ui.input_mut(|input| input.count_and_consume_key(modifiers, key)) } else { 0 }
}

fn keys(ui: &Ui, session: &mut Session) {
    let mut steps = Vec::from_iter(BACKWARDS.into_iter().chain(FORWARDS).chain([CONTINUE]));
    // A key without Shift would take the same with it too.
    steps.sort_by_key(|(_, _, (modifiers, _), _)| !modifiers.shift);
    for (_, _, (modifiers, key), motion) in steps {
        (0..presses(ui, modifiers, key)).for_each(|_| session.order(Order::Go(motion)));
    }
    if presses(ui, PLAIN, Key::F6) > 0 {
        session.interrupt(Order::Pause);
    }
}

fn step(ui: &mut Ui, session: &mut Session, button: Button, (_, name, (modifiers, key), motion): Step) {
    let hint = format!("{name}  {}", ui.ctx().format_shortcut(&KeyboardShortcut::new(modifiers, key)));
    if ui.add_enabled(!session.is_running(), button).accessible_name(name).on_hover_text(hint).clicked() {
        session.order(Order::Go(motion));
    }
}

pub(super) fn buttons(ui: &mut Ui, session: &mut Session) {
    keys(ui, session);
    ui.spacing_mut().item_spacing.x = 3.0;
    let size = egui::vec2(92.0, 0.0);
    if !session.is_running() {
        step(ui, session, widgets::primary("Continue ▶").min_size(size), CONTINUE);
    } else if ui.add(widgets::primary("Pause").min_size(size)).on_hover_text("Pause  F6").clicked() {
        session.interrupt(Order::Pause);
    }
    FORWARDS.into_iter().for_each(|it| step(ui, session, Button::new(it.0), it));
    ui.add_space(14.0);
    for it in BACKWARDS {
        step(ui, session, Button::new(format!("◀ {}", it.0)), it);
    }
    ui.add_space(14.0);
    if ui.button("Restart").on_hover_text("Go to the start of main").clicked() {
        session.interrupt(Order::Start);
    }
}

pub(super) fn status(ui: &mut Ui, session: &mut Session) {
    ui.weak("Cycle");
    let typed = widgets::text(ui, "Cycle", &grouped(session.snapshot.cycle), 116.0);
    if let Some(text) = typed.filter(|text| !text.is_empty() && !session.is_running()) {
        match widgets::parse_number(&text).or_else(|| parse_cycles(&text)) {
            Some(cycle) => session.order(Order::Go(Motion::GoTo(cycle))),
            None => session.snapshot.news = Some((Tone::Doubtful, no_cycles(&text))),
        }
    }
    let (snapshot, failure) = (&session.snapshot, session.failure.clone().map(|problem| (Tone::Bad, problem)));
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| match failure.as_ref().or(snapshot.news.as_ref()) {
        _ if session.is_starting() => widgets::busy(ui, "Finding the variables…"),
        _ if session.is_running() => widgets::busy(ui, &session.progress().unwrap_or("Running…".into())),
        Some((tone, text)) => {
            // The first line of a fault is its cause. The rest is on the screen, and in the hint.
            let first = RichText::new(text.lines().next().unwrap_or_default()).color(tone.colour(ui));
            ui.add(Label::new(first).truncate().show_tooltip_when_elided(false)).on_hover_text(text);
        }
        None => {
            let Some(frame) = snapshot.frames.first() else { return };
            let function = frame.function.as_ref().map(|name| format!("In {name}"));
            let words = function.into_iter().chain(frame.line.as_ref().map(|line| format!("at {line}")));
            ui.add(Label::new(RichText::new(Vec::from_iter(words).join(" ")).weak()).truncate());
        }
    });
}
