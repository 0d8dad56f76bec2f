//! All that an operation declares besides its DAGs.

use egui::{CollapsingHeader, Ui};
use tram_osal::{Operand, OperandType, Operation, limits};

use crate::widgets::{self, choice, field, form, icon, number_field, section, section_with};

pub(super) fn operands(ui: &mut Ui, operation: &mut Operation) {
    let input_count = operation.inputs.len();
    let swappable = operation.clone();
    for is_input in [true, false] {
        let (title, word, first) =
            if is_input { ("Inputs", "input", 1) } else { ("Outputs", "output", input_count + 1) };
        let operands = if is_input { &mut operation.inputs } else { &mut operation.outputs };
        section_with(ui, title, |ui| {
            if operands.len() < limits::OPERANDS && icon(ui, "+", &format!("Add {word}")).clicked() {
                let like = |last: &Operand| match last.element_count {
                    1 => Operand::new(last.ty),
                    element_count => {
                        Operand { element_width: last.element_width, element_count, ..Operand::new(last.ty) }
                    }
                };
                operands.push(operands.last().map_or(Operand::new(OperandType::UIntWord), like));
            }
        });
        let (mut removed, mut swap) = (None, None);
        widgets::rows(ui, operands, |ui, index, operand| {
            let number = first + index;
            ui.push_id(word, |ui| {
                basics(ui, number, operand);
                widgets::more(ui, &format!("More about operand {number}"), |ui| {
                    details(ui, operand, is_input);
                    for other in (0..input_count).filter(|&other| is_input && other != index) {
                        let mut can_swap = swappable.can_swap(index, other);
                        if ui.checkbox(&mut can_swap, format!("Can swap with IO({})", other + 1)).changed() {
                            swap = Some((index, other, can_swap));
                        }
                    }
                });
            });
            removed = removed.or(icon(ui, "×", &format!("Remove operand {number}")).clicked().then_some(index));
            removed == Some(index)
        });
        if let Some((a, b, can_swap)) = swap {
            for (one, other) in [(a, b), (b, a)] {
                operands[one].can_swap.retain(|&known| known != other);
                operands[one].can_swap.extend(can_swap.then_some(other));
            }
        }
        if let Some(removed) = removed.filter(|_| is_input) {
            for partners in operands.iter_mut().map(|operand| &mut operand.can_swap) {
                partners.retain(|&other| other != removed);
                partners.iter_mut().filter(|other| **other > removed).for_each(|other| *other -= 1);
            }
        }
    }
}

/// `derived` is the operation as tools treat it.
pub(super) fn others(ui: &mut Ui, operation: &mut Operation, derived: &Operation) {
    section(ui, "Description");
    if let Some(text) = widgets::paragraph(ui, "Description", &operation.description) {
        operation.description = text;
    }
    ui.add_space(6.0);
    CollapsingHeader::new("Effects and state").default_open(!operation.is_pure()).show(ui, |ui| effects(ui, operation));
    let stated = operation.flags.names();
    let unstated: Vec<_> = derived.flags.names().into_iter().filter(|flag| !stated.contains(flag)).collect();
    if ui.is_enabled() && !unstated.is_empty() {
        let button = ui.button(format!("Mark as {}", unstated.join(", ")));
        if button.on_hover_text("tram finds that in the definition, but other tools do not").clicked() {
            operation.flags.named_mut().into_iter().for_each(|(name, flag)| *flag |= unstated.contains(&name));
        }
    }
}

fn basics(ui: &mut Ui, number: usize, operand: &mut Operand) {
    ui.spacing_mut().item_spacing.x = 5.0;
    ui.spacing_mut().interact_size.x = 32.0;
    ui.monospace(format!("IO({number})"));
    let old = operand.ty;
    ui.spacing_mut().combo_width = 104.0;
    choice(ui, &format!("Type of operand {number}"), &mut operand.ty, OperandType::ALL, |ty| ty.name().into());
    if operand.ty != old && (operand.element_count == 1 || operand.ty.is_float()) {
        operand.element_width = operand.ty.default_width();
    }
    widgets::number(ui, &format!("Bits of operand {number}"), &mut operand.element_width, 1..=limits::OPERAND_BITS);
    ui.weak("×").on_hover_text("The bits of a lane, times the lanes");
    widgets::number(ui, &format!("Lanes of operand {number}"), &mut operand.element_count, 1..=limits::OPERAND_BITS);
}

fn details(ui: &mut Ui, operand: &mut Operand, is_input: bool) {
    if is_input {
        form(ui, "operand", |ui| number_field(ui, "Memory accessed", &mut operand.memory_units, 0..=512, "units"));
        ui.checkbox(&mut operand.is_address, "Is an address");
    }
    ui.checkbox(&mut operand.is_memory_data, "Is memory data");
}

fn effects(ui: &mut Ui, operation: &mut Operation) {
    egui::Grid::new("flags").min_col_width(140.0).show(ui, |ui| {
        for (index, (name, flag)) in operation.flags.named_mut().into_iter().enumerate() {
            ui.checkbox(flag, widgets::capitalised(&name.replace('-', " ")));
            if index % 2 == 1 {
                ui.end_row();
            }
        }
    });
    form(ui, "state", |ui| {
        for (label, names) in [("Affects", &mut operation.affects), ("Affected by", &mut operation.affected_by)] {
            field(ui, label, |ui, name| {
                if let Some(text) = widgets::hinted_text(ui, name, &names.join(" "), 160.0, "Operations") {
                    *names = text.split([' ', ',']).filter(|it| !it.is_empty()).map(str::to_ascii_uppercase).collect();
                }
            });
        }
    });
}
