//! What can be done with an operation: the tools' verdicts on it, and putting it into a unit.

use std::sync::Arc;

use egui::Ui;
use tram_adf::{Place, UnitId};
use tram_osal::{Module, OpId, Operation, Opset, Origin};

use crate::job::Derived;
use crate::machine::counted;
use crate::machine::parts::install;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, Tone, grouped, section};

/// An operation, with the user's modules that give it its meaning.
type Subject = (Vec<Arc<Module>>, OpId);

#[derive(Default)]
pub(super) struct Usage {
    verdicts: Derived<Subject, Vec<(Tone, String)>>,
    /// By name; none is a new unit.
    unit: Option<String>,
}

impl Usage {
    pub fn is_busy(&self) -> bool {
        self.verdicts.is_busy()
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: OpId) {
        let opset = cx.opset.clone();
        self.verdicts.update(ui.ctx(), &(cx.design.modules.clone(), id), || move || verdicts(&opset, id));
        section(ui, "Tools");
        for (tone, text) in self.verdicts.latest().into_iter().flatten() {
            widgets::verdict(ui, *tone, text);
        }
        self.placement(ui, cx, id);
    }

    fn placement(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: OpId) {
        let machine = cx.machine;
        let name = &cx.opset.operation(id).name;
        section(ui, "In the machine");
        let mut holders = machine.units_with(name).peekable();
        if holders.peek().is_some() {
            ui.horizontal_wrapped(|ui| {
                for (unit, operation) in holders {
                    if ui.link(format!("Unit {}", machine.units[unit].name)).clicked() {
                        cx.send(Command::Reveal(Place::Operation(unit, operation)));
                    }
                }
            });
        }
        ui.horizontal(|ui| {
            let mut unit: Option<UnitId> = self.unit.as_ref().and_then(|name| machine.find_unit(name));
            let units = [None].into_iter().chain(machine.units.indices().map(Some));
            ui.spacing_mut().combo_width = 150.0;
            widgets::choice(ui, "Unit", &mut unit, units, |unit| {
                unit.map_or("A new unit", |it| &machine.units[it].name).into()
            });
            self.unit = unit.map(|unit| machine.units[unit].name.clone());
            let is_there = unit.is_some_and(|unit| machine.units[unit].find_operation(name).is_some());
            if ui.add(widgets::primary(if is_there { "Bind afresh" } else { "Add to unit" })).clicked() {
                install(cx, id, unit);
            }
        });
    }
}

fn verdicts(opset: &Opset, id: OpId) -> Vec<(Tone, String)> {
    let problems = opset.check(id);
    let tone = |is_error| if is_error { Tone::Bad } else { Tone::Doubtful };
    let mut verdicts: Vec<_> = problems.iter().map(|it| (tone(it.is_error()), widgets::sentence(it))).collect();
    verdicts.extend(overridden(opset, id));
    if problems.has_errors() {
        return verdicts;
    }
    verdicts.push(match tram_compiler::can_choose(opset, id) {
        Ok(()) if opset.derived(id).has_state() => {
            (Tone::Good, format!("The compiler can choose it, or C calls it:\n{}", macro_call(opset.operation(id))))
        }
        Ok(()) => (Tone::Good, "The compiler can choose it for plain C".into()),
        Err(reason) => {
            (Tone::Doubtful, format!("C has to call it by name: {reason}\n{}", macro_call(opset.operation(id))))
        }
    });
    verdicts.push(match tram_hdl_gen::estimate_operation(opset, id) {
        Ok(cost) => {
            let blocks = (cost.dsps > 0).then(|| format!(" and {}", counted(cost.dsps as usize, "DSP block")));
            let (luts, levels) = (grouped(cost.luts), counted(cost.depth.round() as usize, "level"));
            let size = format!("about {luts} LUTs{}", blocks.unwrap_or_default());
            (Tone::Good, format!("Hardware can be made: {size}, in {levels} of logic"))
        }
        Err(obstacle) => (Tone::Doubtful, format!("No hardware can be made: {obstacle}")),
    });
    verdicts
}

/// The macro that calls it, as a statement.
fn macro_call(operation: &Operation) -> String {
    let numbered = |word: &'static str, count| (1..=count).map(move |number| format!("{word}{number}"));
    let arguments: Vec<_> =
        numbered("in", operation.inputs.len()).chain(numbered("out", operation.outputs.len())).collect();
    format!("_OA_{}({});", operation.name, arguments.join(", "))
}

/// What is to be said of the definitions that this one hides.
fn overridden(opset: &Opset, id: OpId) -> Option<(Tone, String)> {
    let name = &opset.operation(id).name;
    let mut behind = opset.modules().skip_while(|(module, _)| !std::ptr::eq(*module, opset.module_of(id))).skip(1);
    let (module, origin) = behind.find(|(module, _)| module.names().contains(name))?;
    let file = widgets::file_name(module.name().as_ref());
    Some(match origin {
        Origin::Nearby => (Tone::Doubtful, format!("{file} defines {name} too. Other commands need --opset to choose")),
        _ => (Tone::Doubtful, format!("It overrides {name} of {file}")),
    })
}
