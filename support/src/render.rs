//! Laying out one diagnostic. The renderer takes many times the memory of its input, so it gets only excerpts.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::{Diagnostic, Label};

/// A label underlines at most this many bytes.
const LONGEST_UNDERLINE: usize = 400;

/// An excerpt goes at most this many bytes beyond its labels, and labels within this distance share one.
const REACH: usize = 4096;

/// A message may quote a name of any length, so its lines are cut at this many bytes.
const LONGEST_LINE: usize = 1000;

/// A message may quote all that a failed tool printed.
const MOST_LINES: usize = 200;

pub(crate) fn render(diagnostic: &Diagnostic, colour: bool) -> String {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(shortened(&diagnostic.message)).id(diagnostic.code));
    let mut kind = AnnotationKind::Primary;
    let are_near = |a: &Label, b: &Label| {
        a.span.source() == b.span.source() && a.span.range().start.abs_diff(b.span.range().start) <= REACH
    };
    for labels in diagnostic.labels.chunk_by(are_near) {
        let first = &labels[0].span;
        let source = first.source();
        let lines = source.span(excerpt(source.text(), labels));
        let mut snippet = Snippet::source(&source.text()[lines.range()]).line_start(lines.line());
        let offset = lines.range().start;
        if offset == 0 || source.text()[..offset].ends_with('\n') {
            snippet = snippet.path(source.name());
        } else {
            // The renderer would count columns from the start of the excerpt.
            group = group.element(Origin::path(source.name()).line(first.line()).char_column(first.column()));
        }
        for label in labels {
            let range = underline(label);
            let message = (!label.message.is_empty()).then(|| shortened(&label.message));
            snippet = snippet.annotation(kind.span(range.start - offset..range.end - offset).label(message));
            kind = AnnotationKind::Context;
        }
        group = group.element(snippet);
    }
    if let Some(remedy) = &diagnostic.remedy {
        group = group.element(Level::HELP.message(shortened(remedy)));
    }
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group])
}

fn underline(label: &Label) -> Range<usize> {
    let start = label.span.range().start;
    start..start + label.span.text().floor_char_boundary(LONGEST_UNDERLINE)
}

/// The lines that hold the labels, as far as they are within reach.
fn excerpt(text: &str, labels: &[Label]) -> Range<usize> {
    let hull = labels.iter().map(underline).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
    let least = text.floor_char_boundary(hull.start.saturating_sub(REACH));
    let most = text.floor_char_boundary(hull.end + REACH);
    let start = text[least..hull.start].rfind('\n').map_or(least, |at| least + at + 1);
    start..text[hull.end..most].find('\n').map_or(most, |at| hull.end + at + 1)
}

fn shortened(text: &str) -> String {
    let cut = |line: &str| match line.floor_char_boundary(LONGEST_LINE) {
        end if end < line.len() => format!("{}…", &line[..end]),
        _ => line.to_owned(),
    };
    let mut lines = text.split('\n');
    let shown = lines.by_ref().take(MOST_LINES).map(cut).collect::<Vec<_>>().join("\n");
    match lines.count() {
        0 => shown,
        rest => format!("{shown}\nand {rest} more lines"),
    }
}
