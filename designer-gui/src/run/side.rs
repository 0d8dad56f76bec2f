//! The panel in which the program is set up.

use std::path::{Path, PathBuf};

use egui::{Align, Label, Layout, RichText, Ui};
use tram_compiler::OptLevel;

use super::setup::LEVELS;
use super::{Runner, Setup, custom};
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, Tone, grouped, section, section_with};
use crate::window::Purpose;

const DEVICE_HELP: &str = "ADDRESS,SIZE=KIND:FILE, as for --device.\nKIND is file, script, input, output or plugin.\n\
                           After FILE may come ,wait=N ,readonly ,save=FILE ,log=FILE and ,arg=TEXT.";

#[derive(Clone, PartialEq)]
enum Target {
    Machine,
    Table(PathBuf),
    /// A table that is yet to be chosen.
    Other,
}

pub(super) fn ui(ui: &mut Ui, cx: &mut ViewContext, runner: &mut Runner) {
    let (before, level) = (runner.setup.clone(), runner.sources().level);
    let outcome = runner.current(cx.design).cloned();
    let setup = &mut runner.setup;
    ui.spacing_mut().combo_width = ui.available_width();
    ui.spacing_mut().item_spacing.y = 4.0;

    heading(ui, cx, "Sources", "Add sources", Purpose::AddSources);
    paths(ui, &mut setup.files, "None. Add C or C++ files, or drop them on the window.");
    if setup.files.is_empty() && !before.files.is_empty() {
        // The rest is remembered with those sources. The next program must not get their folders and devices.
        *setup = Setup { table: setup.table.take(), ..Setup::default() };
    }
    section(ui, "Target");
    target(ui, cx, setup);
    if setup.table.is_some() {
        custom::ui(ui, cx, outcome.as_deref());
    }
    section(ui, "Compiler options");
    options(ui, setup, level);
    section(ui, "Arguments");
    if let Some(text) = widgets::wrapping_text(ui, "Arguments", &setup.arguments, "What main gets") {
        setup.arguments = text;
    }
    heading(ui, cx, "Standard input", "Choose standard input", Purpose::ChooseInput);
    setup.input.take_if(|input| ui.horizontal(|ui| path_row(ui, input)).inner);
    heading(ui, cx, "Folders", "Add a folder whose files the program may use", Purpose::AddFolder);
    paths(ui, &mut setup.folders, "");
    section(ui, "Devices");
    devices(ui, &mut setup.devices);
    section(ui, "Running");
    limit(ui, setup);

    let mut is_automatic = !runner.is_manual;
    ui.checkbox(&mut is_automatic, "Run after each edit");
    runner.is_manual = !is_automatic;
    if runner.setup != before {
        ui.ctx().request_repaint();
    }
}

fn heading(ui: &mut Ui, cx: &mut ViewContext, title: &str, action: &str, purpose: Purpose) {
    section_with(ui, title, |ui| {
        if widgets::icon(ui, "+", action).clicked() {
            cx.send(Command::Ask(purpose));
        }
    });
}

fn paths(ui: &mut Ui, paths: &mut Vec<PathBuf>, if_empty: &str) {
    if paths.is_empty() && !if_empty.is_empty() {
        ui.weak(if_empty);
    }
    widgets::rows(ui, paths, |ui, _, path| path_row(ui, path));
}

/// Says whether the user has removed it.
fn path_row(ui: &mut Ui, path: &Path) -> bool {
    let name = widgets::file_name(path);
    removable(ui, &name, |ui| {
        drop(ui.horizontal(|ui| ui.add(Label::new(&name).truncate()).on_hover_text(path.display().to_string())))
    })
}

fn removable(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui)) -> bool {
    let row = ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
        let is_removed = widgets::icon(ui, "×", &format!("Remove {name}")).clicked();
        ui.with_layout(Layout::left_to_right(Align::Min), contents);
        is_removed
    });
    row.inner
}

fn target(ui: &mut Ui, cx: &mut ViewContext, setup: &mut Setup) {
    let mut tables = Vec::from_iter(tram_isa::shipped_names().map(PathBuf::from));
    tables.extend(setup.table.clone().filter(|own| !tables.contains(own)));
    let targets = [Target::Machine].into_iter().chain(tables.into_iter().map(Target::Table)).chain([Target::Other]);
    let mut target = setup.table.clone().map_or(Target::Machine, Target::Table);
    widgets::choice(ui, "Target", &mut target, targets, |target| match target {
        Target::Machine => "This machine".into(),
        Target::Table(name) => widgets::file_name(name),
        Target::Other => "Another table…".into(),
    });
    match target {
        Target::Machine => setup.table = None,
        Target::Table(name) => setup.table = Some(name),
        Target::Other => cx.send(Command::Ask(Purpose::ChooseTable)),
    }
}

/// `level` is what the options come to.
fn options(ui: &mut Ui, setup: &mut Setup, level: OptLevel) {
    let level = setup.split_level().0.unwrap_or(level);
    let mut chosen = level;
    widgets::choice(ui, "Optimisation", &mut chosen, LEVELS, |level| format!("-{level:?}"));
    let hint = "As for tram run: -DN=4";
    if let Some(text) = widgets::wrapping_text(ui, "Options", setup.split_level().1, hint) {
        setup.set_other_options(text);
    }
    if chosen != level {
        setup.set_level(chosen);
    }
}

fn devices(ui: &mut Ui, devices: &mut Vec<String>) {
    widgets::rows(ui, devices, |ui, index, device| {
        let name = format!("device {}", index + 1);
        let is_removed = removable(ui, &name, |ui| {
            if let Some(text) = widgets::wrapping_text(ui, &widgets::capitalised(&name), device, "") {
                *device = text;
            }
        });
        is_removed || device.is_empty()
    });
    let field = ui.scope(|ui| widgets::wrapping_text(ui, "New device", "", "0x40000000,4=output:log.bin"));
    field.response.on_hover_text(DEVICE_HELP);
    devices.extend(field.inner.filter(|text| !text.is_empty()));
}

fn limit(ui: &mut Ui, setup: &mut Setup) {
    // The text that was refused, which is told for as long as the limit stays.
    let slot = ui.make_persistent_id("refused limit");
    let mut refused = ui.data_mut(|data| data.remove_temp::<(String, Option<u64>)>(slot));
    ui.horizontal(|ui| {
        ui.label("Cycle limit");
        let shown = setup.max_cycles.map(grouped).unwrap_or_default();
        let Some(text) = widgets::hinted_text(ui, "Cycle limit", &shown, f32::INFINITY, "None; or as in 5M") else {
            return;
        };
        match parse_cycles(&text) {
            None if !text.is_empty() => refused = Some((text, setup.max_cycles)),
            limit => (setup.max_cycles, refused) = (limit, None),
        }
    });
    if let Some(refused) = refused.filter(|(_, limit)| *limit == setup.max_cycles) {
        let text = format!("Not changed: {}", no_cycles(&refused.0));
        ui.add(Label::new(RichText::new(text).small().color(Tone::Bad.colour(ui))).wrap());
        ui.data_mut(|data| data.insert_temp(slot, refused));
    }
}

pub(super) fn no_cycles(text: &str) -> String {
    format!("`{text}` is no count of cycles; write one as in 20,000, 1e6 or 2.5M")
}

/// As the command line reads them, but not 0.
pub(super) fn parse_cycles(text: &str) -> Option<u64> {
    tram_run::parse_cycles(text).ok().filter(|&cycles| cycles > 0)
}
