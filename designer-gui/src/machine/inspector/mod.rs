//! The properties of the selected parts, or of the whole machine.

mod interconnect;
mod pipeline;
mod ports;
mod several;
mod storage;
mod unit;

use egui::{Align, Layout, RichText, Ui};
use tram_adf::diagram::Ink;
use tram_adf::{Comment, Extension, Machine, Part, Place};

use crate::theme;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, choice, field, form, grouped, icon, section};

#[derive(Default)]
pub(super) struct Inspector {
    unit: unit::UnitInspector,
    /// The name is to get the keyboard.
    pub renames: bool,
}

impl Inspector {
    pub fn reveal(&mut self, place: Place) {
        if let Place::Operation(_, operation) = place {
            self.unit.open = Some(operation);
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext) {
        let renames = std::mem::take(&mut self.renames);
        let Some(part) = cx.selection.single() else {
            return if cx.selection.is_empty() { whole_machine(ui, cx) } else { several::ui(ui, cx) };
        };
        ui.push_id(part, |ui| {
            header(ui, cx, part, renames);
            match part {
                Part::Bus(bus) => interconnect::bus(ui, cx, bus),
                Part::Socket(socket) => interconnect::socket(ui, cx, socket),
                Part::Bridge(bridge) => interconnect::bridge(ui, cx, bridge),
                Part::Unit(unit) => self.unit.ui(ui, cx, unit),
                Part::File(file) => storage::file(ui, cx, file),
                Part::Space(space) => storage::space(ui, cx, space),
                Part::Template(template) => storage::template(ui, cx, template),
                Part::Slot(_) => {
                    drop(ui.weak("An instruction field for long-immediate bits. Templates give it its width."))
                }
                Part::Format(format) => storage::format(ui, cx, format),
            }
            if !matches!(part, Part::Template(_)) {
                notes(ui, cx, Some(part));
            }
        });
    }
}

/// For a right-to-left layout.
fn common_buttons(ui: &mut Ui, cx: &mut ViewContext) {
    ui.spacing_mut().item_spacing.x = 2.0;
    for (text, command) in [("Delete", Command::Delete), ("Duplicate", Command::Duplicate)] {
        if ui.add(egui::Button::new(text).frame_when_inactive(false)).clicked() {
            cx.send(command);
        }
    }
}

fn header(ui: &mut Ui, cx: &mut ViewContext, part: Part, renames: bool) {
    let machine = cx.machine;
    ui.horizontal(|ui| {
        let kind = widgets::capitalised(machine.kind_name(part));
        let ink = Some(machine.ink(part)).filter(|&ink| ink != Ink::Bus).unwrap_or(Ink::Text);
        ui.label(RichText::new(kind).heading().color(theme::ink(ui, ink)));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            common_buttons(ui, cx);
            for (symbol, name, later) in [("→", "Move later", true), ("←", "Move earlier", false)] {
                if icon(ui, symbol, name).clicked() {
                    cx.try_edit("reorder", move |machine| Ok(Some(machine.shift(part, later))));
                }
            }
        });
    });
    if let Some(luts) = cx.review.area_of(part) {
        ui.weak(format!("About {} LUTs", grouped(luts)));
    }
    ui.add_space(4.0);
    form(ui, "name", |ui| {
        field(ui, "Name", |ui, label| {
            if renames {
                widgets::focus_with_selection(ui, ui.make_persistent_id(label), 0..machine.name(part).chars().count());
            }
            if let Some(name) = widgets::text(ui, label, machine.name(part), 170.0) {
                cx.try_edit("rename", move |machine| machine.rename(part, &name).map(|()| Some(part)));
            }
        });
    });
}

fn whole_machine(ui: &mut Ui, cx: &mut ViewContext) {
    let machine = cx.machine;
    ui.heading("Whole machine");
    ui.add_space(4.0);
    form(ui, "machine", |ui| {
        field(ui, "Byte order", |ui, name| {
            cx.draft(
                "change byte order",
                &machine.little_endian,
                |machine| &mut machine.little_endian,
                |_, little| {
                    choice(ui, name, little, [true, false], |&little| {
                        if little { "Little-endian" } else { "Big-endian" }.into()
                    });
                },
            );
        });
        field(ui, "Word size", |ui, name| {
            cx.draft(
                "change word size",
                &machine.bitness64,
                |machine| &mut machine.bitness64,
                |_, wide| {
                    choice(ui, name, wide, [false, true], |&wide| if wide { "64 bits" } else { "32 bits" }.into());
                },
            );
        });
        super::vectors::width_field(ui, cx);
        field(ui, "Required version", |ui, name| {
            let versions = [None].into_iter().chain(["1.7", "1.8", "1.10", "1.20"].map(|it| Some(it.to_owned())));
            cx.draft(
                "change version",
                &machine.required_version,
                |machine| &mut machine.required_version,
                |_, it| {
                    choice(ui, name, it, versions, |version| version.clone().unwrap_or_else(|| "Any".into()));
                },
            );
        });
    });

    section(ui, "Rules for the scheduler");
    type Rule = (&'static str, bool, fn(&mut Machine) -> &mut bool);
    let rules: [Rule; 3] = [
        ("A trigger invalidates old results", machine.trigger_invalidates_results, |it| {
            &mut it.trigger_invalidates_results
        }),
        ("Always write results to a register", machine.always_write_back_results, |it| {
            &mut it.always_write_back_results
        }),
        ("Units act in order within a cycle", machine.fu_ordered, |it| &mut it.fu_ordered),
    ];
    for (text, value, place) in rules {
        cx.draft("change rule", &value, place, |_, value| drop(ui.checkbox(value, text)));
    }
    area(ui, cx);
    notes(ui, cx, None);
}

/// The largest parts, as bars.
fn area(ui: &mut Ui, cx: &mut ViewContext) {
    let machine = cx.machine;
    let mut parts: Vec<(Part, u32)> =
        machine.parts().filter_map(|part| Some((part, cx.review.area_of(part)?))).collect();
    parts.sort_by_key(|&(_, luts)| std::cmp::Reverse(luts));
    let Some(&(_, largest)) = parts.first() else { return };
    section(ui, "Estimated LUTs");
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        for &(part, luts) in parts.iter().take(12) {
            let share = luts as f32 / largest.max(1) as f32;
            let row =
                widgets::bar_row(ui, machine.name(part), &grouped(luts), share, theme::ink(ui, machine.ink(part)));
            if row.accessible_name(format!("Area of {}", machine.name(part))).clicked() {
                cx.send(Command::Reveal(Place::Part(part)));
            }
        }
    });
}

/// The comments that the file has on a part.
fn notes(ui: &mut Ui, cx: &mut ViewContext, part: Option<Part>) {
    section(ui, "Notes");
    let comments = cx.machine.comments.iter().filter(|comment| comment.part == part);
    let old = comments.map(|comment| comment.text.as_str()).collect::<Vec<_>>().join("\n");
    if let Some(text) = widgets::paragraph(ui, "Notes", &old) {
        cx.edit("change notes", move |machine| {
            machine.comments.retain(|comment| comment.part != part);
            // XML has no way to write two hyphens in a comment.
            machine.comments.extend((!text.is_empty()).then(|| Comment { part, text: text.replace("--", "–") }));
        });
    }
}

fn extension_choice(ui: &mut Ui, name: &str, extension: &mut Extension) {
    let label = |extension: &Extension| if *extension == Extension::Sign { "Sign" } else { "Zero" }.to_owned();
    choice(ui, name, extension, [Extension::Sign, Extension::Zero], label);
}
