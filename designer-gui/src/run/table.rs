//! Rows of figures that line up, for comparing and advice.

use egui::{Align, Label, Layout, Rect, RichText, Sense, Ui, UiBuilder};
use tram_explore::Site;

use crate::view_context::{Command, ViewContext};

const HEIGHT: f32 = 24.0;

/// One row. `cell` fills each column by its number: first one that takes the spare room and is set to the left, and
/// then those of these `widths`, which are set to the right.
pub(super) fn row(ui: &mut Ui, widths: &[f32], mut cell: impl FnMut(&mut Ui, usize)) {
    let (area, _) = ui.allocate_exact_size(egui::vec2(ui.available_width(), HEIGHT), Sense::hover());
    let spare = (area.width() - widths.iter().sum::<f32>()).max(0.0);
    let mut left = area.left();
    for (column, &width) in [spare].iter().chain(widths).enumerate() {
        let layout = if column == 0 { Layout::left_to_right } else { Layout::right_to_left };
        let place = Rect::from_x_y_ranges(left..=left + width, area.y_range());
        cell(&mut ui.new_child(UiBuilder::new().max_rect(place).layout(layout(Align::Center))), column);
        left += width;
    }
}

/// A row of texts.
pub(super) fn texts<const N: usize>(ui: &mut Ui, widths: &[f32], texts: [RichText; N]) {
    row(ui, widths, |ui, column| _ = ui.add(Label::new(texts[column].clone()).truncate()));
}

pub(super) fn heading<const N: usize>(ui: &mut Ui, widths: &[f32], titles: [&str; N]) {
    texts(ui, widths, titles.map(|title| RichText::new(title).small().weak()));
    rule(ui);
}

/// A line under the last row.
pub(super) fn rule(ui: &Ui) {
    let stroke = ui.visuals().widgets.noninteractive.bg_stroke;
    ui.painter().hline(ui.max_rect().x_range(), ui.cursor().top() - ui.spacing().item_spacing.y / 2.0, stroke);
}

/// The name of a loop, which leads to its source.
pub(super) fn site(ui: &mut Ui, cx: &mut ViewContext, site: &Site) {
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
    match &site.place {
        Some((file, line)) => {
            if ui.link(site.to_string()).on_hover_text("Show its source").clicked() {
                cx.send(Command::ShowSource(file.into(), *line));
            }
        }
        None => _ = ui.label(site.to_string()),
    }
}
