//! The questions and messages that stand in front of the window.

use std::path::PathBuf;

use egui::{Align, Context, Event, Id, Key, Layout, Modal, ScrollArea, Ui};

use super::conflicts::Conflict;
use super::deletion::Deletion;
use super::templates::{self, Template};
use super::{Departure, Designer, help};
use crate::document::Document;
use crate::storage::Recovery;
use crate::view_context::Command;
use crate::widgets;

/// The least room between a prompt's contents and the edge of the window.
const SURROUND: f32 = 32.0;

pub(super) enum Prompt {
    Templates(Vec<Template>),
    Unsaved(Departure),
    /// Saving to `path` would also replace `companion`.
    Replace {
        companion: PathBuf,
        path: PathBuf,
    },
    Conflict(Conflict),
    Delete(Deletion),
    /// What generating has removed from a folder.
    Removed(String),
    Recover(Box<(Document, Recovery)>),
    Failure(&'static str, String),
    Help,
}

impl Prompt {
    pub fn templates() -> Self {
        Prompt::Templates(templates::all())
    }
}

/// What `contents` gives, and whether Escape or a click outside has dismissed it.
pub(super) fn modal<T>(context: &Context, title: &str, width: f32, contents: impl FnOnce(&mut Ui) -> T) -> (T, bool) {
    // An Enter that is held down must not answer one question after another.
    let is_held = |event: &Event| matches!(event, Event::Key { key: Key::Enter, repeat: true, .. });
    context.input_mut(|input| input.events.retain(|event| !is_held(event)));
    let frame = egui::Frame::window(&context.global_style()).corner_radius(10);
    let shown = Modal::new(Id::unique(title)).frame(frame).show(context, |ui| {
        ui.set_width(width.min(context.content_rect().width() - 2.0 * SURROUND));
        ui.heading(title);
        ui.add_space(6.0);
        contents(ui)
    });
    let is_dismissed = shown.should_close();
    (shown.inner, is_dismissed)
}

/// Gives a prompt's control the keyboard, unless another of its controls has it.
pub(super) fn offer_focus(ui: &Ui, control: &egui::Response) {
    let focused = ui.memory(|memory| memory.focused()).and_then(|id| ui.read_response(id));
    if !ui.is_sizing_pass() && focused.is_none_or(|focused| focused.layer_id != ui.layer_id()) {
        control.request_focus();
    }
}

/// Contents that scroll if the prompt would not fit the window. `reserved` is the height of the rest of the prompt.
pub(super) fn scrolling(ui: &mut Ui, reserved: f32, contents: impl FnOnce(&mut Ui)) {
    let height = (ui.content_rect().height() - 2.0 * SURROUND - reserved).max(60.0);
    ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
        contents(ui);
        widgets::follow_focus(ui);
    });
}

/// A row of answers. The first is the default, which Enter presses. Gives the index of the one pressed.
pub(super) fn buttons(ui: &mut Ui, answers: &[&str]) -> Option<usize> {
    ui.add_space(10.0);
    let (mut pressed, mut default) = (None, None);
    ui.horizontal(|ui| {
        ui.spacing_mut().button_padding = egui::vec2(14.0, 5.0);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            for (index, &answer) in answers.iter().enumerate() {
                let button = if index == 0 { widgets::primary(answer) } else { egui::Button::new(answer) };
                let button = ui.add(button);
                pressed = pressed.or(button.clicked().then_some(index));
                default.get_or_insert(button);
            }
        });
    });
    default.iter().for_each(|button| offer_focus(ui, button));
    pressed
}

/// The index of the answer given. Dismissing the question gives one past the last.
fn ask(context: &Context, title: &str, text: &str, answers: &[&str]) -> Option<usize> {
    let (pressed, is_dismissed) = modal(context, title, 420.0, |ui| {
        ui.label(text);
        buttons(ui, answers)
    });
    pressed.or(is_dismissed.then_some(answers.len()))
}

/// Whether the message has been dismissed.
fn tell(context: &Context, title: &str, width: f32, contents: impl FnOnce(&mut Ui)) -> bool {
    let (pressed, is_dismissed) = modal(context, title, width, |ui| {
        scrolling(ui, 90.0, contents);
        buttons(ui, &["Close"])
    });
    pressed.is_some() || is_dismissed
}

impl Designer {
    pub(super) fn show_prompt(&mut self, context: &Context) -> Option<Command> {
        let answer = match self.prompt.as_ref()? {
            Prompt::Templates(templates) => {
                let gallery = |ui: &mut Ui| templates::gallery(ui, templates, &self.settings.recent);
                let (command, is_dismissed) = modal(context, "Start from a template", templates::WIDTH, gallery);
                self.prompt.take_if(|_| command.is_some() || is_dismissed);
                return command;
            }
            Prompt::Unsaved(_) => {
                let text = format!("{} has changes that are not saved.", self.document.title());
                ask(context, "Save your changes?", &text, &["Save", "Cancel", "Discard changes"])
            }
            Prompt::Replace { companion, .. } => {
                let text = format!("This design's operations are saved as {}, which exists.", companion.display());
                ask(context, "Replace the operation set?", &text, &["Replace", "Cancel"])
            }
            Prompt::Conflict(conflict) => {
                let answers: &[_] =
                    if conflict.can_reload() { &["Reload", "Cancel", "Overwrite"] } else { &["Save", "Cancel"] };
                ask(context, "Which version do you want?", &conflict.text(), answers)
            }
            Prompt::Delete(deletion) => {
                let answers = ["Remove it too", "Cancel", "Keep the name"];
                ask(context, "Remove it from the machine too?", &deletion.text(self.machine()), &answers)
            }
            Prompt::Removed(text) => ask(context, "Earlier files were removed", text, &["Close"]),
            Prompt::Recover(found) => {
                let text = format!("The designer ended while {} had unsaved changes.", found.0.title());
                ask(context, "Recover unsaved work?", &text, &["Recover", "Ask next time", "Discard"])
            }
            Prompt::Failure(title, text) => tell(context, title, 720.0, |ui| widgets::report(ui, text)).then_some(0),
            Prompt::Help => tell(context, "Keys and gestures", help::WIDTH, help::ui).then_some(0),
        }?;
        context.request_repaint();
        match (self.prompt.take()?, answer) {
            (Prompt::Unsaved(departure), 0) => {
                self.after_saving = Some(departure);
                return Some(Command::Save);
            }
            (Prompt::Unsaved(departure), 2) => return Some(Command::Depart(departure)),
            (Prompt::Replace { path, .. }, 0) => return Some(Command::SaveTo(path, Vec::new())),
            (Prompt::Conflict(conflict), 0) if conflict.can_reload() => {
                self.after_saving = None;
                self.reload(&conflict.files);
            }
            (Prompt::Conflict(conflict), 0 | 2) if answer == 0 || conflict.can_reload() => {
                return Some(Command::SaveTo(conflict.path, conflict.files));
            }
            (Prompt::Delete(deletion), 0 | 2) => self.carry_out_deletion(deletion, answer == 0),
            (Prompt::Recover(found), 0) => {
                self.storage.adopt(found.1);
                self.replace_document(found.0);
            }
            (Prompt::Recover(found), 2) => found.1.discard(),
            _ => self.after_saving = None,
        }
        None
    }
}
