//! What the menus of the top bar hold.

use egui::{Button, Key, KeyboardShortcut, Modifiers, Ui, ViewportCommand};
use tram_hdl_gen::Language;

use super::keys::{DELETE, DUPLICATE, HELP, Keyed, NEW, OPEN, QUIT, REDO, RUN, SAVE, SAVE_AS, STOP, UNDO, VIEWS};
use super::{Departure, Designer, Purpose};
use crate::machine::parts::KINDS;
use crate::machine::{Selection, ready};
use crate::menu::{self, Entry};
use crate::view_context::{Command, View, ViewContext};
use crate::widgets::capitalised;

type Contents = fn(&Designer, &mut Ui, &mut ViewContext);

const MENUS: [(&str, Contents); 5] = [
    ("&File", Designer::file_menu),
    ("&Edit", Designer::edit_menu),
    ("&Add", |_, ui, cx| add_menu(ui, cx)),
    ("&View", Designer::view_menu),
    ("&Help", |_, ui, cx| help_menu(ui, cx)),
];

fn entry(ui: &mut Ui, cx: &mut ViewContext, text: &str, command: Command) {
    if Entry::new(text).show(ui) {
        cx.send(command);
    }
}

/// An entry that is enabled if it has a `detail`, which follows its text.
fn keyed_entry(ui: &mut Ui, cx: &mut ViewContext, keyed: &Keyed, detail: Option<&str>) {
    let entry = Entry::new(keyed.text).detail(detail.unwrap_or_default()).shortcut(keyed.shortcut);
    if entry.enabled(detail.is_some()).show(ui) {
        cx.send((keyed.command)());
    }
}

impl Designer {
    pub(super) fn menus(&self, ui: &mut Ui, cx: &mut ViewContext) {
        menu::bar(ui, &MENUS.map(|(title, _)| title), |ui, index| MENUS[index].1(self, ui, cx));
    }

    fn file_menu(&self, ui: &mut Ui, cx: &mut ViewContext) {
        [NEW, OPEN].iter().for_each(|keyed| keyed_entry(ui, cx, keyed, Some("")));
        ui.add_enabled_ui(!self.settings.recent.is_empty(), |ui| {
            ui.menu_button("Open recent", |ui| {
                for recent in &self.settings.recent {
                    if ui.button(recent.path.display().to_string()).clicked() {
                        cx.send(Command::Leave(Departure::Open(recent.path.clone())));
                    }
                }
            });
        });
        entry(ui, cx, "Open o&peration set…", Command::Ask(Purpose::OpenOperations));
        ui.separator();
        [SAVE, SAVE_AS].iter().for_each(|keyed| keyed_entry(ui, cx, keyed, Some("")));
        ui.separator();
        keyed_entry(ui, cx, &RUN, Some(""));
        keyed_entry(ui, cx, &STOP, self.runner.is_busy().then_some(""));
        ui.separator();
        entry(ui, cx, "&Export diagram as SVG…", Command::Ask(Purpose::ExportSvg));
        entry(ui, cx, "Generate V&HDL…", Command::Ask(Purpose::GenerateHardware(Language::Vhdl)));
        entry(ui, cx, "Generate &Verilog…", Command::Ask(Purpose::GenerateHardware(Language::Verilog)));
        entry(ui, cx, "Generate &LLVM plugin…", Command::Ask(Purpose::GeneratePlugin));
        ui.separator();
        keyed_entry(ui, cx, &QUIT, Some(""));
    }

    fn edit_menu(&self, ui: &mut Ui, cx: &mut ViewContext) {
        keyed_entry(ui, cx, &UNDO, self.document.undo_label());
        keyed_entry(ui, cx, &REDO, self.document.redo_label());
        ui.separator();
        let has_selection = self.has_selection();
        let clipboard = [
            ("Cu&t", Key::X, has_selection, ViewportCommand::RequestCut),
            ("&Copy", Key::C, has_selection, ViewportCommand::RequestCopy),
            ("&Paste", Key::V, true, ViewportCommand::RequestPaste),
        ];
        for (text, key, enabled, request) in clipboard {
            if Entry::new(text).shortcut(KeyboardShortcut::new(Modifiers::COMMAND, key)).enabled(enabled).show(ui) {
                ui.ctx().send_viewport_cmd(request);
            }
        }
        [DUPLICATE, DELETE].iter().for_each(|keyed| keyed_entry(ui, cx, keyed, has_selection.then_some("")));
        ui.separator();
        let all = Entry::new("Select &all").shortcut(KeyboardShortcut::new(Modifiers::COMMAND, Key::A));
        if all.enabled(self.view == View::Machine).show(ui) {
            cx.send(Command::Select(Selection::all(cx.machine)));
        }
    }

    fn view_menu(&self, ui: &mut Ui, cx: &mut ViewContext) {
        VIEWS.iter().for_each(|(_, keyed)| keyed_entry(ui, cx, keyed, Some("")));
        ui.separator();
        for (text, dark) in [("&Light", Some(false)), ("&Dark", Some(true)), ("&As the desktop", None)] {
            if Entry::new(text).selected(self.settings.dark == dark).show(ui) {
                cx.send(Command::Theme(dark));
            }
        }
        ui.separator();
        egui::gui_zoom::zoom_menu_buttons(ui);
    }
}

fn add_menu(ui: &mut Ui, cx: &mut ViewContext) {
    ready::menu(ui, cx);
    ui.separator();
    for (kind, _, name) in KINDS {
        if ui.add_enabled(kind.can_add(cx.machine), Button::new(capitalised(name))).clicked() {
            crate::machine::parts::request(cx, kind, name);
            cx.send(Command::Show(View::Machine));
        }
    }
    ui.separator();
    ui.menu_button("Operation", |ui| crate::operations::templates::menu(ui, cx));
}

fn help_menu(ui: &mut Ui, cx: &mut ViewContext) {
    keyed_entry(ui, cx, &HELP, Some(""));
    ui.weak(concat!("tram ", env!("CARGO_PKG_VERSION")));
}
