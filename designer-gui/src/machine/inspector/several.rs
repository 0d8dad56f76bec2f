//! Several parts at once: which they are, and the properties that those of one kind share.

use egui::{Align, Button, Layout, RichText, Ui};
use tram_adf::{Extension, Machine, Part, Place, UnitId};

use crate::machine::connections::Ends;
use crate::machine::parts::KINDS;
use crate::machine::selection::counted;
use crate::theme;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, choice, field, form, grouped, section};

/// More names than this would push the properties out of sight.
const MOST_NAMES: usize = 12;
const MIXED: &str = "mixed";

pub(super) fn ui(ui: &mut Ui, cx: &mut ViewContext) {
    let (machine, selection) = (cx.machine, cx.selection.clone());
    ui.horizontal(|ui| {
        ui.heading(selection.describe(machine));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| super::common_buttons(ui, cx));
    });
    if let Some(luts) = selection.parts().iter().filter_map(|&part| cx.review.area_of(part)).reduce(|a, b| a + b) {
        ui.weak(format!("About {} LUTs together", grouped(luts)));
    }
    let ends = Ends::of(machine, selection.parts());
    if !ends.is_empty() {
        let (made, possible) = ends.count(machine);
        section(ui, &format!("Connections: {made} of {possible}"));
        ui.horizontal_wrapped(|ui| ends.buttons(ui, cx));
    }
    for (_, _, kind) in KINDS {
        let mut parts: Vec<Part> =
            selection.parts().iter().copied().filter(|&it| machine.kind_name(it) == kind).collect();
        parts.sort_unstable();
        if !parts.is_empty() {
            section(ui, &counted(parts.len(), kind));
            names(ui, cx, &parts);
            ui.push_id(kind, |ui| shared(ui, cx, &parts));
        }
    }
}

fn names(ui: &mut Ui, cx: &mut ViewContext, parts: &[Part]) {
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = egui::vec2(4.0, 4.0);
        for &part in parts.iter().take(MOST_NAMES) {
            let ink = Some(cx.machine.ink(part)).filter(|_| !matches!(part, Part::Bus(_) | Part::Bridge(_)));
            let colour = ink.map_or(ui.visuals().text_color(), |ink| theme::ink(ui, ink));
            let name = cx.machine.name(part);
            let chip =
                ui.add(Button::new(RichText::new(name).color(colour))).accessible_name(format!("Selected {name}"));
            if chip.on_hover_text("Click to select it alone, or Ctrl+click to leave it out").clicked() {
                let drops = ui.input(|input| input.modifiers.command);
                cx.send(if drops {
                    Command::Select(cx.selection.toggled(part))
                } else {
                    Command::Reveal(Place::Part(part))
                });
            }
        }
        if parts.len() > MOST_NAMES {
            ui.weak(format!("and {} more", parts.len() - MOST_NAMES));
        }
    });
}

/// The value that all have, if they agree.
fn common<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values = values.into_iter();
    values.next().filter(|first| values.all(|value| value == *first))
}

/// Parts of one kind, and the rows of a form that change them all in one step.
struct Group<I>(Vec<I>);

impl<I: Copy + 'static> Group<I> {
    fn of(parts: &[Part], id: impl Fn(Part) -> Option<I>) -> Option<Self> {
        parts.iter().map(|&part| id(part)).collect::<Option<_>>().map(Self)
    }

    fn set<T: Copy + 'static>(
        &self,
        cx: &mut ViewContext,
        label: &str,
        value: T,
        set: impl Fn(&mut Machine, I, T) + 'static,
    ) {
        let ids = self.0.clone();
        cx.edit(&format!("change {}", label.to_lowercase()), move |machine| {
            ids.into_iter().for_each(|id| set(machine, id, value))
        });
    }

    fn number(
        &self,
        ui: &mut Ui,
        cx: &mut ViewContext,
        (label, unit, range): (&str, &str, std::ops::RangeInclusive<u32>),
        get: impl Fn(I) -> u32,
        set: impl Fn(&mut Machine, I, u32) + 'static,
    ) {
        let shown = common(self.0.iter().map(|&id| get(id))).map_or(String::new(), |value| value.to_string());
        field(ui, label, |ui, name| {
            let typed = widgets::hinted_text(ui, name, &shown, 52.0, MIXED).filter(|text| !text.is_empty());
            ui.weak(unit);
            let Some(text) = typed else { return };
            match widgets::parse_number(&text).and_then(|it| u32::try_from(it).ok()).filter(|it| range.contains(it)) {
                Some(value) => self.set(cx, label, value, set),
                None => {
                    let refusal = format!("{text:?} is not a number from {} to {}", range.start(), range.end());
                    cx.edit_design("", move |_| Err(refusal));
                }
            }
        });
    }

    fn choice<T: Copy + PartialEq + 'static>(
        &self,
        ui: &mut Ui,
        cx: &mut ViewContext,
        (label, options): (&str, Vec<(T, &str)>),
        get: impl Fn(I) -> T,
        set: impl Fn(&mut Machine, I, T) + 'static,
    ) {
        let old = common(self.0.iter().map(|&id| get(id)));
        let mut new = old;
        let text =
            |value: &Option<T>| options.iter().find(|it| Some(it.0) == *value).map_or(MIXED, |it| it.1).to_owned();
        field(ui, label, |ui, name| choice(ui, name, &mut new, options.iter().map(|it| Some(it.0)), text));
        if let Some(value) = new.filter(|_| new != old) {
            self.set(cx, label, value, set);
        }
    }
}

fn shared(ui: &mut Ui, cx: &mut ViewContext, parts: &[Part]) {
    let machine = cx.machine;
    if let Some(buses) = Group::of(parts, |part| if let Part::Bus(id) = part { Some(id) } else { None }) {
        form(ui, "buses", |ui| {
            buses.number(
                ui,
                cx,
                ("Width", "bits", 1..=4096),
                |id| machine.buses[id].width,
                |machine, id, width| {
                    let bus = &mut machine.buses[id];
                    (bus.width, bus.immediate_width) = (width, bus.immediate_width.min(width));
                },
            );
            let get = |id: tram_adf::BusId| machine.buses[id].immediate_width;
            buses.number(ui, cx, ("Short immediate", "bits", 0..=4096), get, |it, id, bits| {
                it.buses[id].immediate_width = bits
            });
            let options = vec![(Extension::Sign, "Sign"), (Extension::Zero, "Zero")];
            let get = |id: tram_adf::BusId| machine.buses[id].immediate_extension;
            buses.choice(ui, cx, ("Extension", options), get, |it, id, new| it.buses[id].immediate_extension = new);
        });
    } else if let Some(files) = Group::of(parts, |part| if let Part::File(id) = part { Some(id) } else { None }) {
        let file = |id: tram_adf::FileId| &machine.files[id];
        form(ui, "files", |ui| {
            files.number(
                ui,
                cx,
                ("Registers", "", 1..=65_536),
                |id| file(id).size,
                |it, id, size| it.files[id].size = size,
            );
            files.number(
                ui,
                cx,
                ("Width", "bits", 1..=4096),
                |id| file(id).width,
                |it, id, bits| it.files[id].width = bits,
            );
            let row = ("Guard latency", "extra cycles", 0..=255);
            files.number(
                ui,
                cx,
                row,
                |id| file(id).guard_latency,
                |it, id, cycles| it.files[id].guard_latency = cycles,
            );
        });
    } else if let Some(spaces) = Group::of(parts, |part| if let Part::Space(id) = part { Some(id) } else { None }) {
        let row = ("Addressable unit", "bits", 1..=4096);
        form(ui, "spaces", |ui| {
            spaces.number(ui, cx, row, |id| machine.spaces[id].width, |it, id, bits| it.spaces[id].width = bits)
        });
    } else if let Some(units) = Group::of(parts, |part| if let Part::Unit(id) = part { Some(id) } else { None }) {
        form(ui, "units", |ui| {
            let spaces = machine.spaces.iter_enumerated().map(|(id, space)| (Some(id), space.name.as_str()));
            let row = ("Address space", [(None, "None")].into_iter().chain(spaces).collect());
            units.choice(ui, cx, row, |id| machine.units[id].space, |it, id, space| it.units[id].space = space);
            shared_operations(ui, cx, &units);
        });
    }
}

/// A row for the latency of each operation that all the units have.
fn shared_operations(ui: &mut Ui, cx: &mut ViewContext, units: &Group<UnitId>) {
    let machine = cx.machine;
    let [first, _, ..] = units.0[..] else { return };
    for operation in &machine.units[first].operations {
        let find = |unit: UnitId| Some((unit, machine.units[unit].find_operation(&operation.name)?));
        let Some(places) = units.0.iter().map(|&unit| find(unit)).collect::<Option<Vec<_>>>().map(Group) else {
            continue;
        };
        if operation.writes.is_empty() {
            continue;
        }
        let latency = |(unit, id): (UnitId, tram_adf::OperationId)| {
            machine.units[unit].operations[id].writes.iter().map(tram_adf::Usage::end).max().unwrap_or(0)
        };
        let label = format!("Latency of {}", operation.name);
        places.number(ui, cx, (&label, "cycles", 1..=1024), latency, |machine, (unit, id), cycles| {
            let operation = &mut machine.units[unit].operations[id];
            let outputs: Vec<u32> = operation.writes.iter().map(|usage| usage.of).collect();
            outputs.into_iter().for_each(|operand| operation.set_latency(operand, cycles));
        });
    }
}
