//! Giving a machine vectors in one step, and changing their width.

use egui::Ui;
use tram_explore::edit::{VECTOR_WIDTHS as WIDTHS, add_vector_units};
use tram_explore::resize_vectors;

use crate::view_context::{Command, View, ViewContext};
use crate::widgets;

/// The entries of a menu. A machine that has vector registers is offered only their width.
pub(crate) fn menu(ui: &mut Ui, cx: &mut ViewContext) {
    let (own, word) = (cx.machine.vector_width(), cx.machine.word_width());
    for width in WIDTHS {
        let text = format!("{width} bits{}", if width <= word { ", in ordinary registers" } else { "" });
        let entry = ui.add_enabled(own.is_none_or(|own| own == width), egui::Button::new(text));
        if entry.on_disabled_hover_text("The machine's vectors have another width").clicked() {
            let opset = cx.opset.clone();
            cx.try_edit("add vector unit", move |machine| add_vector_units(machine, &opset, width));
            cx.send(Command::Show(View::Machine));
        }
    }
}

/// A row of a form that changes the number of lanes everywhere, if the machine has vector registers.
pub(super) fn width_field(ui: &mut Ui, cx: &mut ViewContext) {
    let Some(old) = cx.machine.vector_width() else { return };
    let (mut width, word) = (old, cx.machine.word_width());
    widgets::field(ui, "Vector width", |ui, name| {
        widgets::choice(ui, name, &mut width, WIDTHS.into_iter().filter(|&it| it > word), |it| format!("{it} bits"));
    });
    if width != old {
        let opset = cx.opset.clone();
        cx.try_edit("change vector width", move |machine| resize_vectors(machine, &opset, width).map(|()| None));
    }
}
