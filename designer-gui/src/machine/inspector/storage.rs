//! Register files, immediate units, address spaces, templates and formats.

use egui::Ui;
use tram_adf::{Endpoint, Field, FileId, FileKind, FormatId, FormatOperand, Part, SpaceId, TemplateId, TemplateSlot};

use super::{extension_choice, ports};
use crate::view_context::ViewContext;
use crate::widgets::{self, choice, field, form, icon, number_field, section_with};

/// A larger file is not offered as guards wholesale: each register would cost two guards on every bus.
const MOST_GUARDS: u32 = 16;

pub(super) fn file(ui: &mut Ui, cx: &mut ViewContext, id: FileId) {
    let original = &cx.machine.files[id];
    cx.draft(
        "change register file",
        original,
        move |machine| &mut machine.files[id],
        |_, file| {
            form(ui, "file", |ui| {
                number_field(ui, "Registers", &mut file.size, 1..=65_536, "");
                number_field(ui, "Width", &mut file.width, 1..=4096, "bits");
                field(ui, "Type", |ui, name| {
                    let kinds = [FileKind::Normal, FileKind::Volatile, FileKind::Reserved];
                    choice(ui, name, &mut file.kind, kinds, |kind| format!("{kind:?}"));
                });
                number_field(ui, "Guard latency", &mut file.guard_latency, 0..=255, "extra cycles");
                match &mut file.immediate {
                    Some(extension) => field(ui, "Extension", |ui, name| extension_choice(ui, name, extension)),
                    None => {
                        field(ui, "Register 0", |ui, _| drop(ui.checkbox(&mut file.zero_register, "is always zero")))
                    }
                }
            });
        },
    );
    if !original.is_immediate() && original.size <= MOST_GUARDS && ui.button("Use as guards on every bus").clicked() {
        cx.edit("add guards", move |machine| {
            for bus in machine.buses.indices() {
                (0..machine.files[id].size).for_each(|index| machine.add_guards(bus, Endpoint::Register(id, index)));
            }
        });
    }
    ports::of_file(ui, cx, id);
}

pub(super) fn space(ui: &mut Ui, cx: &mut ViewContext, id: SpaceId) {
    let machine = cx.machine;
    cx.draft(
        "change address space",
        &machine.spaces[id],
        move |machine| &mut machine.spaces[id],
        |cx, space| {
            form(ui, "space", |ui| {
                number_field(ui, "Addressable unit", &mut space.width, 1..=4096, "bits");
                for (label, address) in
                    [("First address", &mut space.min_address), ("Last address", &mut space.max_address)]
                {
                    field(ui, label, |ui, name| {
                        let Some(text) = widgets::text(ui, name, &format!("{address:#x}"), 170.0) else { return };
                        match widgets::parse_number(&text) {
                            Some(number) => *address = number,
                            None => cx.edit_design("", move |_| Err(format!("{text:?} is not a decimal or 0x number"))),
                        }
                    });
                }
                field(ui, "Size", |ui, _| drop(ui.label(machine.caption(Part::Space(id)))));
                field(ui, "Cores", |ui, _| drop(ui.checkbox(&mut space.shared, "share it")));
            });
            section_with(ui, "Its numbers in C", |ui| {
                if ui.button("Add number").clicked() {
                    let is_taken =
                        |number: &u32| machine.spaces.iter().any(|space| space.numerical_ids.contains(number));
                    space.numerical_ids.extend((0..).find(|number| !is_taken(number)));
                }
            });
            widgets::rows(ui, &mut space.numerical_ids, |ui, _, number| {
                widgets::number(ui, "Number", number, 0..=u32::MAX);
                icon(ui, "×", "Remove number").clicked()
            });
        },
    );
}

pub(super) fn template(ui: &mut Ui, cx: &mut ViewContext, id: TemplateId) {
    let machine = cx.machine;
    let fields = || machine.buses.indices().map(Field::Bus).chain(machine.immediate_slots.indices().map(Field::Slot));
    let units = || machine.files.indices().filter(|&file| machine.files[file].is_immediate()).map(Some);
    cx.draft(
        "change template",
        &machine.templates[id],
        move |machine| &mut machine.templates[id],
        |_, template| {
            section_with(ui, "Slots, most significant first", |ui| {
                let free = fields().find(|&field| template.slots.iter().all(|slot| slot.field != field));
                if let Some(field) = free.filter(|_| ui.button("Add slot").clicked()) {
                    let destination = template.slots.last().map_or(units().next().flatten(), |slot| slot.destination);
                    template.slots.push(TemplateSlot { field, width: 16, destination });
                }
            });
            if template.slots.is_empty() {
                ui.weak("Without slots, this is the ordinary instruction format.");
            }
            widgets::rows(ui, &mut template.slots, |ui, _, slot| {
                ui.spacing_mut().combo_width = 64.0;
                ui.spacing_mut().item_spacing.x = 4.0;
                choice(ui, "Field", &mut slot.field, fields(), |&field| machine.field_name(field).into());
                widgets::number(ui, "Bits", &mut slot.width, 1..=4096);
                ui.weak("bits →");
                choice(ui, "Destination", &mut slot.destination, units().chain([None]), |unit| {
                    unit.map_or("nothing", |unit| &machine.files[unit].name).into()
                });
                icon(ui, "×", "Remove slot").clicked()
            });
        },
    );
}

pub(super) fn format(ui: &mut Ui, cx: &mut ViewContext, id: FormatId) {
    ui.weak("Formats of an operation-triggered front end are kept in the file, but have no effect.");
    cx.draft(
        "change format",
        &cx.machine.formats[id],
        move |machine| &mut machine.formats[id],
        |_, format| {
            section_with(ui, "Operands: name, type, direction", |ui| {
                if ui.button("Add operand").clicked() {
                    format.operands.push(FormatOperand { name: "operand".into(), ..FormatOperand::default() });
                }
            });
            widgets::rows(ui, &mut format.operands, |ui, _, operand| {
                if let Some(name) = widgets::text(ui, "Operand name", &operand.name, 84.0) {
                    operand.name = name;
                }
                for (name, value) in
                    [("Operand type", &mut operand.kind), ("Operand direction", &mut operand.direction)]
                {
                    if let Some(text) = widgets::text(ui, name, value.as_deref().unwrap_or_default(), 76.0) {
                        *value = Some(text).filter(|text| !text.is_empty());
                    }
                }
                icon(ui, "×", "Remove operand").clicked()
            });
            section_with(ui, "Instructions", |ui| {
                if ui.button("Add instruction").clicked() {
                    format.operations.push("add".into());
                }
            });
            widgets::rows(ui, &mut format.operations, |ui, _, operation| {
                if let Some(name) = widgets::text(ui, "Instruction name", operation, 140.0) {
                    *operation = name;
                }
                icon(ui, "×", "Remove instruction").clicked()
            });
        },
    );
}
