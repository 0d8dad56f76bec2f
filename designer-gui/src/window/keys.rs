//! The keys that work in every view.

use egui::{Context, Event, Id, Key, KeyboardShortcut, Modifiers, Popup};

use super::{Departure, Purpose};
use crate::view_context::{Command, View};
use crate::{menu, widgets};

/// A command that has a key.
pub(super) struct Keyed {
    /// As in a menu, with `&` before its access letter.
    pub text: &'static str,
    pub shortcut: KeyboardShortcut,
    pub command: fn() -> Command,
}

impl Keyed {
    pub fn name(&self) -> String {
        menu::plain(self.text)
    }
}

const fn keyed(text: &'static str, modifiers: Modifiers, key: Key, command: fn() -> Command) -> Keyed {
    Keyed { text, shortcut: KeyboardShortcut::new(modifiers, key), command }
}

const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_SHIFT: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

pub(super) const NEW: Keyed = keyed("&New…", CTRL, Key::N, || Command::Templates);
pub(super) const OPEN: Keyed = keyed("&Open…", CTRL, Key::O, || Command::Ask(Purpose::Open));
pub(super) const SAVE: Keyed = keyed("&Save", CTRL, Key::S, || Command::Save);
pub(super) const SAVE_AS: Keyed = keyed("Save &as…", CTRL_SHIFT, Key::S, || Command::Ask(Purpose::SaveAs));
pub(super) const QUIT: Keyed = keyed("&Quit", CTRL, Key::Q, || Command::Leave(Departure::Quit));
pub(super) const UNDO: Keyed = keyed("&Undo", CTRL, Key::Z, || Command::Undo);
pub(super) const REDO: Keyed = keyed("&Redo", CTRL_SHIFT, Key::Z, || Command::Redo);
const REDO_TOO: Keyed = keyed("Redo", CTRL, Key::Y, || Command::Redo);
pub(super) const DUPLICATE: Keyed = keyed("Dup&licate", CTRL, Key::D, || Command::Duplicate);
pub(super) const DELETE: Keyed = keyed("&Delete", Modifiers::NONE, Key::Delete, || Command::Delete);
pub(super) const RUN: Keyed = keyed("&Compile and run", Modifiers::NONE, Key::F5, || Command::Run);
pub(super) const STOP: Keyed = keyed("S&top the run", Modifiers::SHIFT, Key::F5, || Command::CancelRun);
pub(super) const HELP: Keyed = keyed("&Keys and gestures", Modifiers::NONE, Key::F1, || Command::Help);

/// The views, in the order of their tabs.
pub(super) const VIEWS: [(View, Keyed); 5] = [
    (View::Machine, keyed("&Machine", CTRL, Key::Num1, || Command::Show(View::Machine))),
    (View::Operations, keyed("&Operations", CTRL, Key::Num2, || Command::Show(View::Operations))),
    (View::Run, keyed("&Run", CTRL, Key::Num3, || Command::Show(View::Run))),
    (View::Explore, keyed("&Explore", CTRL, Key::Num4, || Command::Show(View::Explore))),
    (View::Hardware, keyed("&Hardware", CTRL, Key::Num5, || Command::Show(View::Hardware))),
];

/// A shortcut with Shift comes before its sibling without, which would match too.
pub(super) const KEYED: [Keyed; 13] =
    [STOP, RUN, NEW, OPEN, SAVE_AS, SAVE, REDO, REDO_TOO, UNDO, DUPLICATE, DELETE, HELP, QUIT];

/// The commands of the keys that were pressed. A text field keeps those that edit text, but a search has nothing to undo.
pub(super) fn commands(context: &Context, view: View, typing_in: Option<Id>) -> Vec<Command> {
    let is_kept = |keyed: &Keyed, field| match keyed.shortcut.logical_key {
        Key::Z | Key::Y => !widgets::is_search(context, field),
        key => matches!(key, Key::D | Key::Delete),
    };
    let count = |modifiers, key| context.input_mut(|input| input.count_and_consume_key(modifiers, key));
    let pressed = |keyed: &Keyed| {
        std::iter::repeat_with(keyed.command).take(count(keyed.shortcut.modifiers, keyed.shortcut.logical_key))
    };
    let all = VIEWS.iter().map(|(_, keyed)| keyed).chain(&KEYED);
    let available = all.filter(|keyed| typing_in.is_none_or(|field| !is_kept(keyed, field)));
    let mut commands: Vec<Command> = available.flat_map(pressed).collect();

    let steps = count(CTRL, Key::PageDown) as isize - count(CTRL, Key::PageUp) as isize;
    if let Some(index) = VIEWS.iter().position(|(known, _)| *known == view).filter(|_| steps != 0) {
        let next = (index as isize + steps).rem_euclid(VIEWS.len() as isize);
        commands.push(Command::Show(VIEWS[next as usize].0));
    }
    if !commands.is_empty() {
        Popup::close_all(context);
        typing_in.into_iter().for_each(|field| context.memory_mut(|memory| memory.surrender_focus(field)));
    }
    if typing_in.is_none() && matches!(view, View::Machine | View::Operations) {
        context.input(|input| {
            for event in &input.events {
                match event {
                    Event::Copy => commands.push(Command::Copy),
                    Event::Cut => commands.extend([Command::Copy, Command::Delete]),
                    Event::Paste(text) => commands.push(Command::Paste(text.clone())),
                    _ => {}
                }
            }
        });
    }
    commands
}
