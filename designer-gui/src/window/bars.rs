//! The bars above and below the view: menus and their shortcuts, tabs, the program's cycles and the design's cost.

use egui::{
    Align, Button, Context, Event, Id, Key, KeyboardShortcut, Label, Layout, Margin, MenuBar, Modifiers, Panel,
};
use egui::{RichText, Ui, ViewportCommand};
use tram_hdl_gen::Language;

use super::{Departure, Designer, Purpose};
use crate::machine::parts::KINDS;
use crate::machine::vectors;
use crate::theme;
use crate::view_context::{Command, View, ViewContext};
use crate::widgets::{self, Tone, capitalised, grouped};

/// A command that has a key.
pub(super) struct Keyed {
    pub text: &'static str,
    pub shortcut: KeyboardShortcut,
    command: fn() -> Command,
}

const fn keyed(text: &'static str, modifiers: Modifiers, key: Key, command: fn() -> Command) -> Keyed {
    Keyed { text, shortcut: KeyboardShortcut::new(modifiers, key), command }
}

const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_SHIFT: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

const NEW: Keyed = keyed("New…", CTRL, Key::N, || Command::Templates);
const OPEN: Keyed = keyed("Open…", CTRL, Key::O, || Command::Ask(Purpose::Open));
const SAVE: Keyed = keyed("Save", CTRL, Key::S, || Command::Save);
const SAVE_AS: Keyed = keyed("Save as…", CTRL_SHIFT, Key::S, || Command::Ask(Purpose::SaveAs));
const QUIT: Keyed = keyed("Quit", CTRL, Key::Q, || Command::Leave(Departure::Quit));
const UNDO: Keyed = keyed("Undo", CTRL, Key::Z, || Command::Undo);
const REDO: Keyed = keyed("Redo", CTRL_SHIFT, Key::Z, || Command::Redo);
const REDO_TOO: Keyed = keyed("Redo", CTRL, Key::Y, || Command::Redo);
const DUPLICATE: Keyed = keyed("Duplicate", CTRL, Key::D, || Command::Duplicate);
const DELETE: Keyed = keyed("Delete", Modifiers::NONE, Key::Delete, || Command::Delete);
const RUN: Keyed = keyed("Compile and run", Modifiers::NONE, Key::F5, || Command::Run);
const HELP: Keyed = keyed("Keys and gestures", Modifiers::NONE, Key::F1, || Command::Help);
const MACHINE: Keyed = keyed("Machine", CTRL, Key::Num1, || Command::Show(View::Machine));
const OPERATIONS: Keyed = keyed("Operations", CTRL, Key::Num2, || Command::Show(View::Operations));
const PROGRAM: Keyed = keyed("Run", CTRL, Key::Num3, || Command::Show(View::Run));
const EXPLORE: Keyed = keyed("Explore", CTRL, Key::Num4, || Command::Show(View::Explore));

/// A shortcut with Shift comes before its sibling without, which would match too.
pub(super) const KEYED: [Keyed; 16] = [
    MACHINE, OPERATIONS, PROGRAM, EXPLORE, RUN, NEW, OPEN, SAVE_AS, SAVE, REDO, REDO_TOO, UNDO, DUPLICATE, DELETE,
    HELP, QUIT,
];

/// The commands of the keys that were pressed. A text field keeps those that edit text.
pub(super) fn shortcuts(context: &Context, view: View, typing_in: Option<Id>) -> Vec<Command> {
    let edits_text = |keyed: &Keyed| matches!(keyed.shortcut.logical_key, Key::Z | Key::Y | Key::D | Key::Delete);
    let pressed = |keyed: &Keyed| {
        let KeyboardShortcut { modifiers, logical_key } = keyed.shortcut;
        std::iter::repeat_with(keyed.command)
            .take(context.input_mut(|it| it.count_and_consume_key(modifiers, logical_key)))
    };
    let available = KEYED.iter().filter(|keyed| typing_in.is_none() || !edits_text(keyed));
    let mut commands: Vec<Command> = available.flat_map(pressed).collect();
    if let Some(field) = typing_in {
        if !commands.is_empty() {
            context.memory_mut(|memory| memory.surrender_focus(field));
        }
    } else if matches!(view, View::Machine | View::Operations) {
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

fn entry(ui: &mut Ui, cx: &mut ViewContext, text: &str, command: Command) {
    if ui.button(text).clicked() {
        cx.send(command);
    }
}

/// An entry that is enabled if it has a `detail`, which follows its text.
fn keyed_entry(ui: &mut Ui, cx: &mut ViewContext, keyed: &Keyed, detail: Option<&str>) {
    let text = format!("{} {}", keyed.text, detail.unwrap_or_default());
    let button = Button::new(text.trim_end()).shortcut_text(ui.ctx().format_shortcut(&keyed.shortcut));
    if ui.add_enabled(detail.is_some(), button).accessible_name(keyed.text).clicked() {
        cx.send((keyed.command)());
    }
}

pub(crate) fn interconnect_buttons(ui: &mut Ui, cx: &mut ViewContext, has_run: bool) {
    if ui.button("Connect fully").on_hover_text("Connect every socket to every bus").clicked() {
        cx.edit("connect fully", tram_adf::Machine::connect_fully);
    }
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
                ui.allocate_ui(egui::vec2(236.0, 22.0), |ui| MenuBar::new().ui(ui, |ui| self.menus(ui, cx)));
                ui.scope(|ui| {
                    ui.spacing_mut().button_padding = egui::vec2(14.0, 5.0);
                    ui.spacing_mut().item_spacing.x = 2.0;
                    let views = [View::Machine, View::Operations, View::Run, View::Explore];
                    for (view, tab) in views.into_iter().zip([MACHINE, OPERATIONS, PROGRAM, EXPLORE]) {
                        let button = ui.selectable_label(self.view == view, RichText::new(tab.text).size(14.5));
                        let button = button.accessible_name(format!("{} view", tab.text));
                        if button.on_hover_text(ui.ctx().format_shortcut(&tab.shortcut)).clicked() {
                            cx.send(Command::Show(view));
                        }
                    }
                });
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.run_controls(ui, cx));
            });
        });
    }

    fn menus(&self, ui: &mut Ui, cx: &mut ViewContext) {
        ui.spacing_mut().button_padding.x = 6.0;
        ui.spacing_mut().item_spacing.x = 2.0;
        ui.menu_button("File", |ui| self.file_menu(ui, cx));
        ui.menu_button("Edit", |ui| self.edit_menu(ui, cx));
        ui.menu_button("Add", |ui| {
            for (kind, _, name) in KINDS {
                if ui.add_enabled(kind.can_add(cx.machine), Button::new(capitalised(name))).clicked() {
                    crate::machine::parts::request(cx, kind, name);
                    cx.send(Command::Show(View::Machine));
                }
            }
            ui.separator();
            ui.menu_button("Vector unit", |ui| vectors::menu(ui, cx));
        });
        ui.menu_button("View", |ui| {
            for (text, dark) in [("Light", Some(false)), ("Dark", Some(true)), ("As the desktop", None)] {
                if ui.radio(self.settings.dark == dark, text).clicked() {
                    cx.send(Command::Theme(dark));
                }
            }
            ui.separator();
            egui::gui_zoom::zoom_menu_buttons(ui);
        });
        ui.menu_button("Help", |ui| {
            keyed_entry(ui, cx, &HELP, Some(""));
            ui.weak(concat!("tram ", env!("CARGO_PKG_VERSION")));
        });
    }

    fn file_menu(&self, ui: &mut Ui, cx: &mut ViewContext) {
        [NEW, OPEN].iter().for_each(|keyed| keyed_entry(ui, cx, keyed, Some("")));
        ui.add_enabled_ui(!self.settings.recent.is_empty(), |ui| {
            ui.menu_button("Open recent", |ui| {
                for recent in &self.settings.recent {
                    let open = Command::Leave(Departure::Open(recent.path.clone()));
                    entry(ui, cx, &recent.path.display().to_string(), open);
                }
            });
        });
        entry(ui, cx, "Open operation set…", Command::Ask(Purpose::OpenOperations));
        ui.separator();
        [SAVE, SAVE_AS].iter().for_each(|keyed| keyed_entry(ui, cx, keyed, Some("")));
        ui.separator();
        entry(ui, cx, "Export diagram as SVG…", Command::Ask(Purpose::ExportSvg));
        entry(ui, cx, "Generate VHDL…", Command::Ask(Purpose::GenerateHardware(Language::Vhdl)));
        entry(ui, cx, "Generate Verilog…", Command::Ask(Purpose::GenerateHardware(Language::Verilog)));
        entry(ui, cx, "Generate LLVM plugin…", Command::Ask(Purpose::GeneratePlugin));
        ui.separator();
        keyed_entry(ui, cx, &QUIT, Some(""));
    }

    fn edit_menu(&self, ui: &mut Ui, cx: &mut ViewContext) {
        keyed_entry(ui, cx, &UNDO, self.document.undo_label());
        keyed_entry(ui, cx, &REDO, self.document.redo_label());
        ui.separator();
        let has_selection = self.has_selection();
        let clipboard = [
            ("Cut", Key::X, has_selection, ViewportCommand::RequestCut),
            ("Copy", Key::C, has_selection, ViewportCommand::RequestCopy),
            ("Paste", Key::V, true, ViewportCommand::RequestPaste),
        ];
        for (text, key, enabled, request) in clipboard {
            let button = Button::new(text).shortcut_text(ui.ctx().format_shortcut(&KeyboardShortcut::new(CTRL, key)));
            if ui.add_enabled(enabled, button).clicked() {
                ui.ctx().send_viewport_cmd(request);
            }
        }
        [DUPLICATE, DELETE].iter().for_each(|keyed| keyed_entry(ui, cx, keyed, has_selection.then_some("")));
    }

    /// From right to left.
    fn run_controls(&self, ui: &mut Ui, cx: &mut ViewContext) {
        ui.spacing_mut().button_padding = egui::vec2(12.0, 5.0);
        let Some(first) = self.runner.sources.files.first() else {
            if ui.add(widgets::primary("Choose a program…")).clicked() {
                cx.send(Command::Ask(Purpose::AddSources));
            }
            return;
        };
        if let Some(activity) = self.runner.activity() {
            entry(ui, cx, "Cancel run", Command::CancelRun);
            return widgets::busy(ui, &activity);
        }
        let run = ui.add(widgets::primary(&format!("▶ {}", widgets::file_name(first)))).accessible_name(RUN.text);
        if run.on_hover_text("Compile and run (F5)").clicked() {
            cx.send(Command::Run);
        }
        let (tone, text) = match (self.runner.failure(), self.runner.outcome_for(cx.design)) {
            (Some(_), _) => (Some(Tone::Bad), "Not compiled".to_owned()),
            (None, Some(outcome)) if outcome.fault.is_some() => (Some(Tone::Bad), "Run-time error".to_owned()),
            (None, Some(outcome)) => {
                if let Some(status) = outcome.statistics.exit_code.filter(|&status| status != 0) {
                    ui.colored_label(Tone::Doubtful.colour(ui), format!("exit status {status}"));
                }
                if let Some(previous) = self.runner.history.previous() {
                    ui.label(widgets::change(ui, previous.cycles, outcome.statistics.cycles));
                }
                (None, format!("{} cycles", grouped(outcome.statistics.cycles)))
            }
            (None, None) => return,
        };
        let text = RichText::new(text).size(17.0).color(tone.map_or(ui.visuals().text_color(), |tone| tone.colour(ui)));
        if ui.add(Button::new(text).frame(false)).on_hover_text("Show the run").clicked() {
            cx.send(Command::Show(View::Run));
        }
    }

    pub(super) fn status_bar(&self, ui: &mut Ui, cx: &mut ViewContext) {
        Panel::bottom("status").frame(theme::panel(ui).inner_margin(Margin::symmetric(12, 3))).show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    if let Some(estimate) = cx.review.estimate() {
                        let depth =
                            format!("On an ECP5. The longest path has {:.0} levels of LUTs.", estimate.total.depth);
                        ui.label(format!("{:.0} MHz", estimate.total.megahertz())).on_hover_text(depth);
                        ui.separator();
                        let (luts, flip_flops) = (grouped(estimate.total.luts), grouped(estimate.total.flip_flops));
                        let blocks = estimate.total.dsps;
                        ui.label(format!("about {luts} LUTs, {flip_flops} flip-flops, {blocks} DSP blocks"));
                        ui.separator();
                        ui.label(format!("{}-bit instructions", estimate.instruction_bits));
                    }
                    ui.with_layout(Layout::left_to_right(Align::Center), |ui| self.news(ui, cx));
                });
            });
        });
    }

    fn news(&self, ui: &mut Ui, cx: &mut ViewContext) {
        if let Some(verdict) = cx.review.verdict() {
            ui.label(verdict.tone.symbol(ui));
            if ui.add(Button::new(&verdict.message).frame(false)).clicked() {
                cx.send(Command::Show(View::Machine));
            }
        }
        if let Some(export) = &self.export {
            ui.separator();
            widgets::busy(ui, &export.progress());
        } else if let Some((tone, text)) = &self.notice {
            ui.separator();
            let colour = if *tone == Tone::Good { ui.visuals().weak_text_color() } else { tone.colour(ui) };
            ui.add(Label::new(RichText::new(text).color(colour)).truncate());
        }
    }
}
