//! The text of an operation's DAGs, coloured, with an error marked where it stands.

use std::ops::Range;

use egui::text::{LayoutJob, TextFormat};
use egui::{FontId, ScrollArea, Stroke, TextBuffer, TextEdit, Ui};
use tram_adf::diagram::Ink;
use tram_osal::{Operation, Opset};

use crate::theme;
use crate::widgets::{self, Tone, capitalised};

pub(super) fn ui(ui: &mut Ui, opset: &Opset, operation: &mut Operation, shown: &mut usize, is_editable: bool) {
    *shown = (*shown).min(operation.dags.len().saturating_sub(1));
    ui.horizontal(|ui| {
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
    ScrollArea::vertical().max_height(230.0).min_scrolled_height(230.0).show(ui, |ui| {
        let mut fixed = operation.dags[*shown].as_str();
        let buffer: &mut dyn TextBuffer = if is_editable { &mut text } else { &mut fixed };
        let editor = TextEdit::multiline(buffer).id_salt(*shown).code_editor().layouter(&mut layouter);
        let editor = editor.background_color(ui.visuals().panel_fill).margin(egui::vec2(10.0, 8.0));
        ui.add(editor.desired_rows(6).desired_width(f32::INFINITY)).accessible_name("DAG text");
    });
    match opset.parse_dag(operation, &text) {
        Err(error) => {
            let line = text.bytes().take(error.span.start).filter(|&byte| byte == b'\n').count() + 1;
            widgets::verdict(ui, Tone::Bad, &format!("Line {line}: {}. {}", error.message, capitalised(&error.help)));
        }
        Ok(_) if is_editable => {
            let hint =
                "IO(n) is operand n. IO(3) = ADD(IO(1), IO(2)); works on each lane. Var, State and Table declare.";
            ui.add(egui::Label::new(egui::RichText::new(hint).weak()).truncate());
        }
        Ok(_) => {}
    }
    operation.dags[*shown] = text;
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
