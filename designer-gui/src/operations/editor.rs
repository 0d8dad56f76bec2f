//! The text of an operation's DAGs, coloured, with an error marked where it stands.

use std::ops::Range;

use egui::text::{CCursorRange, LayoutJob, TextFormat};
use egui::{FontId, ScrollArea, Stroke, TextBuffer, TextEdit, Ui};
use tram_adf::diagram::Ink;
use tram_osal::{Operation, Opset};

use super::phrases;
use crate::widgets::{self, Tone, capitalised};
use crate::{menu, theme};

pub(super) fn ui(ui: &mut Ui, opset: &Opset, operation: &mut Operation, shown: &mut usize, is_editable: bool) {
    *shown = (*shown).min(operation.dags.len().saturating_sub(1));
    let field = |ui: &Ui, shown: usize| ui.make_persistent_id(("text", shown));
    let id = field(ui, *shown);
    ui.horizontal_wrapped(|ui| {
        let name = |index| if index == 0 { "Definition".to_owned() } else { format!("Alternative {index}") };
        let names: Vec<String> = (0..operation.dags.len()).map(name).collect();
        widgets::tabs(ui, shown, &names.iter().map(String::as_str).enumerate().collect::<Vec<_>>());
        if is_editable && widgets::icon(ui, "+", "Add a DAG").clicked() {
            *shown = operation.dags.len();
            operation.dags.push(operation.dags.first().cloned().unwrap_or_default());
        }
        if is_editable && !names.is_empty() && widgets::icon(ui, "×", "Remove this DAG").clicked() {
            operation.dags.remove(*shown);
        }
        if let Some(text) = operation.dags.get_mut(*shown).filter(|_| is_editable) {
            ui.menu_button("Insert ▾", |ui| menu::keyed(ui, |ui| insert(ui, id, text)))
                .response
                .accessible_name("Insert");
        }
    });
    let Some(mut text) = operation.dags.get(*shown).cloned() else {
        ui.weak("It has no DAG, so only a behaviour plugin can perform it.");
        return;
    };
    let mut layouter = |ui: &Ui, text: &dyn TextBuffer, width: f32| {
        let fault = opset.parse_dag(operation, text.as_str()).err().map(|error| error.span);
        let mut job = highlight(ui, text.as_str(), fault);
        job.wrap.max_width = width;
        ui.painter().layout_job(job)
    };
    let (id, height) = (field(ui, *shown), ui.content_rect().height() * 0.27);
    ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
        let mut fixed = operation.dags[*shown].as_str();
        let buffer: &mut dyn TextBuffer = if is_editable { &mut text } else { &mut fixed };
        let editor = TextEdit::multiline(buffer).id(id).code_editor().layouter(&mut layouter);
        let editor = editor.background_color(ui.visuals().panel_fill).margin(egui::vec2(10.0, 8.0));
        ui.add(editor.desired_rows(5).desired_width(f32::INFINITY)).accessible_name("DAG text");
        // The field drops its selection when a click on Insert takes the focus.
        let cursors = TextEdit::load_state(ui, id).and_then(|state| state.cursor.char_range());
        if let Some(cursors) = cursors.filter(|_| ui.memory(|memory| memory.has_focus(id))) {
            ui.data_mut(|data| data.insert_temp(id, cursors));
        }
    });
    match opset.parse_dag(operation, &text) {
        Err(error) => {
            let line = text.bytes().take(error.span.start).filter(|&byte| byte == b'\n').count() + 1;
            widgets::verdict(ui, Tone::Bad, &format!("Line {line}: {}. {}", error.message, capitalised(&error.help)));
        }
        Ok(_) if is_editable => {
            let hint = "IO(n) is operand n. Insert has lanes, state and tables.";
            ui.add(egui::Label::new(egui::RichText::new(hint).weak()).truncate());
        }
        Ok(_) => {}
    }
    operation.dags[*shown] = text;
}

/// The Insert menu of the field `id`, which has this text.
fn insert(ui: &mut Ui, id: egui::Id, text: &mut String) {
    let cursors = ui.data(|data| data.get_temp::<CCursorRange>(id));
    let [start, end] = cursors.map_or([usize::MAX; 2], |it| it.sorted_cursors().map(|cursor| cursor.index.into()));
    if let Some(inserted) = phrases::menu(ui, text, start..end) {
        // The Enter that chose it must not go on into the text, and replace what is selected there.
        menu::drop_keys(ui);
        ui.close();
        widgets::focus_with_selection(ui, id, inserted);
    }
}

fn highlight(ui: &Ui, text: &str, fault: Option<Range<usize>>) -> LayoutJob {
    // Something that is missing at the end is marked on the last character before it.
    let fault = fault.map(|span| span.start.min(text.trim_end().len().saturating_sub(1))..span.end.max(span.start + 1));
    let is_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    let mut job = LayoutJob::default();
    let (mut start, mut names_callee) = (0, false);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let length = match first {
            '/' if rest.starts_with("//") => rest.find('\n'),
            '/' if rest.starts_with("/*") => rest.find("*/").map(|end| end + 2),
            _ if is_word(first) => rest.find(|character| !is_word(character)),
            _ => Some(first.len_utf8()),
        };
        let token = &rest[..length.unwrap_or(rest.len())];
        let ink = match token {
            _ if !is_word(first) => Ink::Faint,
            _ if std::mem::take(&mut names_callee) => Ink::Unit,
            "IO" => Ink::Output,
            "OP" | "EXEC_OPERATION" | "Var" | "SimValue" | "State" | "Table" | "Family" => {
                names_callee = matches!(token, "OP" | "EXEC_OPERATION");
                Ink::Control
            }
            _ if first.is_ascii_digit() => Ink::File,
            _ if rest[token.len()..].starts_with('(') => Ink::Unit,
            _ => Ink::Text,
        };
        let mut format = TextFormat::simple(FontId::monospace(13.5), theme::ink(ui, ink));
        if fault.as_ref().is_some_and(|fault| fault.start < start + token.len() && start < fault.end) {
            format.underline = Stroke::new(1.5, Tone::Bad.colour(ui));
            format.background = Tone::Bad.colour(ui).gamma_multiply(0.22);
        }
        job.append(token, 0.0, format);
        start += token.len();
    }
    if text.is_empty() {
        job.append("", 0.0, TextFormat::simple(FontId::monospace(13.5), theme::ink(ui, Ink::Text)));
    }
    job
}
