//! Families: making an operation one, and going from one member to another.

use std::ops::Range;

use egui::Ui;
use tram_osal::{OpId, Operation, Opset};

use crate::widgets::{self, section};

/// The widths of lane that have a box. Others can be typed into the statement.
const USUAL_WIDTHS: [u32; 4] = [8, 16, 32, 64];

/// Gives the name of another member of the operation's family, if one is chosen.
pub(super) fn members(ui: &mut Ui, opset: &Opset, id: OpId) -> Option<String> {
    let written = opset.family(id)?;
    let is_sibling = |&other: &OpId| opset.family(other).is_some_and(|its| std::ptr::eq(its, written));
    let mut siblings: Vec<_> = opset.all_ids().filter(is_sibling).collect();
    siblings.sort_by_key(|&sibling| lanes(opset.operation(sibling)));
    let mut chosen = id;
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    ui.weak(format!("One of {}:", siblings.len()));
    ui.spacing_mut().combo_width = 130.0;
    widgets::choice(ui, "Member of the family", &mut chosen, siblings, |&it| opset.operation(it).name.clone());
    if !opset.is_written(id) {
        let link = ui.link(format!("Written as {}", written.name));
        if link.on_hover_text("One definition serves its family").clicked() {
            return Some(written.name.clone());
        }
    }
    (chosen != id).then(|| opset.operation(chosen).name.clone())
}

/// Edits the `Family` statement of a vector operation. Gives the name that the operation must take for it.
pub(super) fn ui(ui: &mut Ui, operation: &mut Operation) -> Option<String> {
    let name = name_with_lanes(&operation.name, lanes(operation)?);
    let text = operation.dags.first_mut()?;
    let statement = statement(text);
    let listed = text[statement.clone()].split(|it: char| !it.is_ascii_digit());
    let mut widths: Vec<u32> = listed.filter_map(|number| number.parse().ok()).collect();
    let before = widths.clone();
    section(ui, "Family");
    ui.horizontal(|ui| {
        ui.label("Lanes of")
            .on_hover_text("It then also stands for its like with these lanes, in vectors of every width");
        for width in USUAL_WIDTHS {
            let mut is_listed = widths.contains(&width);
            if ui
                .checkbox(&mut is_listed, width.to_string())
                .accessible_name(format!("Lanes of {width} bits"))
                .changed()
            {
                widths.retain(|&other| other != width);
                widths.extend(is_listed.then_some(width));
                widths.sort_unstable();
            }
        }
        ui.label("bits");
    });
    let is_changed = widths != before;
    if is_changed {
        let list = widths.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        text.replace_range(statement, &if widths.is_empty() { String::new() } else { format!("Family {list};\n") });
    }
    let is_misnamed = !widths.is_empty() && name != operation.name;
    (is_misnamed && (is_changed || ui.button(format!("Rename to {name}")).clicked())).then_some(name)
}

/// The bits of a lane, and the lanes, of its first vector operand.
fn lanes(operation: &Operation) -> Option<(u32, u32)> {
    operation.operands().find(|it| it.element_count > 1).map(|it| (it.element_width, it.element_count))
}

/// The name, ending in these lanes in place of any others.
fn name_with_lanes(name: &str, (width, count): (u32, u32)) -> String {
    let ending = format!("{width}X{count}");
    if name.len() > ending.len() && name.ends_with(&ending) {
        return name.to_owned();
    }
    let is_digit = |character: char| character.is_ascii_digit();
    let stem = match tram_adf::with_lanes_scaled(name, 1, 1) {
        Some(_) => name.trim_end_matches(is_digit).trim_end_matches('X').trim_end_matches(is_digit),
        None => name,
    };
    format!("{stem}{}{ending}", if stem.ends_with(is_digit) { "_" } else { "" })
}

/// Where a DAG's `Family` statement stands, with the end of its line. Without one, where it would.
pub(super) fn statement(text: &str) -> Range<usize> {
    let mut rest = text.trim_start();
    while let Some((opening, closing)) = [("//", "\n"), ("/*", "*/")].into_iter().find(|it| rest.starts_with(it.0)) {
        rest = rest[opening.len()..].split_once(closing).map_or("", |(_, after)| after).trim_start();
    }
    let is_list = |list: &str| list.chars().all(|it| it.is_ascii_digit() || it == ',' || it.is_whitespace());
    match rest.strip_prefix("Family").and_then(|rest| rest.split_once(';')) {
        Some((list, after)) if is_list(list) => {
            text.len() - rest.len()..text.len() - after.strip_prefix('\n').unwrap_or(after).len()
        }
        _ => 0..0,
    }
}
