//! What has become of the user's operations on an instruction table.

use egui::{Label, RichText, Ui};

use super::outcome::Outcome;
use crate::view_context::ViewContext;
use crate::widgets::{Tone, grouped, sentence};

/// With more operations than this, their notes are folded away.
const MOST_UNFOLDED: usize = 4;

/// `outcome` is the run of the present design, once there is one.
pub(super) fn ui(ui: &mut Ui, cx: &ViewContext, outcome: Option<&Outcome>) {
    let names = Vec::from_iter(cx.design.modules.iter().flat_map(|it| it.operations()).map(|it| it.name.as_str()));
    let Some(outcome) = outcome.filter(|_| !names.is_empty()) else {
        ui.small("Your own operations become its custom instructions, if they fit.");
        return;
    };
    let notes = Vec::from_iter(names.iter().map(|name| fate(outcome, name)));
    let list = |ui: &mut Ui| {
        for (tone, text) in &notes {
            ui.horizontal_top(|ui| {
                ui.label(tone.symbol(ui));
                ui.add(Label::new(RichText::new(text).small()).wrap());
            });
        }
    };
    if notes.len() <= MOST_UNFOLDED {
        return list(ui);
    }
    let used = notes.iter().filter(|(tone, _)| *tone == Tone::Good).count();
    let title = RichText::new(format!("{used} of your {} operations ran", notes.len())).small();
    egui::CollapsingHeader::new(title).id_salt("custom instructions").show_unindented(ui, list);
}

fn fate(outcome: &Outcome, name: &str) -> (Tone, String) {
    let start = format!("{name} is no instruction of ");
    if let Some(misfit) = outcome.warnings.iter().find(|it| it.code == "isa-custom" && it.message.starts_with(&start)) {
        return (Tone::Bad, sentence(misfit));
    }
    let has_row = |mnemonic: &str| outcome.isa().is_some_and(|isa| isa.has_mnemonic(mnemonic));
    match outcome.statistics.operation_counts.get(&name.to_uppercase()) {
        Some(1) => (Tone::Good, format!("{name} ran once")),
        Some(&count) => (Tone::Good, format!("{name} ran {} times", grouped(count))),
        None if has_row(name) || has_row(&format!("custom.{name}")) => {
            let has_state = outcome.opset.find(name).is_some_and(|id| outcome.opset.derived(id).has_state());
            let cause = if has_state {
                "with state, the compiler never chooses it"
            } else {
                "the compiler chose it for no code that ran"
            };
            let text = format!("{name} did not run: {cause}. Its _OA_ macro calls it");
            (Tone::Doubtful, text)
        }
        None => (Tone::Doubtful, format!("{name} did not run by itself: it serves to define others")),
    }
}
