//! The ready-made units, as entries of a menu.

use egui::{Button, Ui};
use tram_explore::edit::{ReadyUnit, add_ready_unit};

use crate::view_context::{Command, View, ViewContext};
use crate::widgets::capitalised;

pub(crate) fn menu(ui: &mut Ui, cx: &mut ViewContext) {
    for kind in ReadyUnit::ALL {
        let hint = match kind {
            ReadyUnit::Core => "Whatever is lacking of buses, a control unit, registers, guards and output".into(),
            _ => kind.operations(cx.machine).join(" "),
        };
        let entry = ui.add_enabled(kind.can_add(cx.machine, cx.opset), Button::new(capitalised(kind.title())));
        if entry.on_hover_text(hint).on_disabled_hover_text("The machine has them").clicked() {
            request(cx, kind);
        }
    }
    ui.menu_button("Vector unit", |ui| super::vectors::menu(ui, cx));
}

pub(crate) fn request(cx: &mut ViewContext, kind: ReadyUnit) {
    let opset = cx.opset.clone();
    cx.edit_design(&format!("add {}", kind.title()), move |design| {
        add_ready_unit(design.machine_mut(), &opset, kind)
            .map(Some)
            .map_err(|problem| crate::widgets::cause_and_remedy(&problem))
    });
    cx.send(Command::Show(View::Machine));
}
