//! The list of keys and gestures that F1 shows.

use egui::{Grid, Ui};

use super::keys::{KEYED, VIEWS};
use crate::widgets;

pub(super) const WIDTH: f32 = 880.0;

/// What to do, and what that does.
type Rows = &'static [(&'static str, &'static str)];

const MOVING: Rows = &[
    ("Ctrl+PageDown, PageUp", "The next view, the one before"),
    ("Alt+letter, F10", "Open a menu"),
    ("Arrows, letters, Enter", "Choose in it"),
    ("Tab, Shift+Tab", "The next control, the one before"),
    ("Enter, Escape", "A prompt's blue button; cancel"),
    ("Ctrl+Plus, Minus, 0", "Larger, smaller, usual text"),
];

/// The keys that the views read themselves.
const IN_VIEWS: &[(&str, Rows)] = &[
    (
        "Machine",
        &[
            ("Click a crossing", "Connect or disconnect it"),
            ("Drag over crossings", "Do that to all of them"),
            ("Drag from a socket", "Connect it to a bus"),
            ("Ctrl+click, drag on paper", "Select several parts"),
            ("Ctrl+A, Escape, arrows", "Select all, none, the next"),
            ("Right click, Shift+F10", "The context menu"),
            ("F2", "Rename"),
            ("Scroll, or middle drag", "Pan"),
            ("Ctrl+scroll, or pinch", "Zoom"),
            ("F", "Fit the diagram"),
        ],
    ),
    (
        "Operations",
        &[
            ("Ctrl+F", "Search"),
            ("Up, Down, Enter", "Choose from the search"),
            ("Ctrl+Enter", "Run one that has state"),
            ("Escape", "Leave the text"),
        ],
    ),
    (
        "Debugger",
        &[
            ("F8, F6, F4", "Continue, pause, run to the line"),
            ("F10, F11, Shift+F11", "Step over, into, out"),
            ("F7, F9, Ctrl+F", "One cycle; breakpoint; find"),
            ("Shift+F7, F8, F10", "The same, backwards"),
            ("Ctrl+F11, with Shift", "Backwards into, out"),
        ],
    ),
];

pub(super) fn ui(ui: &mut Ui) {
    let context = ui.ctx().clone();
    let row = |keyed: &super::keys::Keyed| (context.format_shortcut(&keyed.shortcut), keyed.name().replace('…', ""));
    let owned = |rows: Rows| rows.iter().map(|&(how, what)| (how.to_owned(), what.to_owned()));
    ui.columns_const(|[left, right]| {
        let views = (format!("Ctrl+1 to {}", VIEWS.len()), "The views, in the order of their tabs".to_owned());
        table(left, "Getting about", [views].into_iter().chain(owned(MOVING)));
        table(left, "Commands", KEYED.iter().map(row).chain(owned(&[("Ctrl+X, C, V", "Cut, copy, paste")])));
        IN_VIEWS.iter().for_each(|&(title, rows)| table(right, title, owned(rows)));
    });
}

fn table(ui: &mut Ui, title: &str, rows: impl Iterator<Item = (String, String)>) {
    widgets::section(ui, title);
    let grid = Grid::new(title).num_columns(2).striped(true).spacing([12.0, 0.0]);
    grid.min_row_height(20.0).min_col_width(170.0).show(ui, |ui| {
        for (how, what) in rows {
            ui.weak(how);
            ui.add(egui::Label::new(what).wrap());
            ui.end_row();
        }
    });
}
