//! What can be done with an operation: the tools' verdicts on it, putting it into a unit, and trying values.

use std::sync::Arc;

use egui::{RichText, Ui};
use tram_adf::{Place, UnitId};
use tram_osal::{Module, OpId, Operand, Operation, Opset, Ports, Testbed, limb_ranges};

use crate::job::Derived;
use crate::machine::parts::install;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, Tone, capitalised, grouped, section};

/// An operation, with the user's modules that give it its meaning.
type Subject = (Vec<Arc<Module>>, OpId);

/// A line for each output, and for all else that happens.
type Trial = Result<Vec<String>, String>;

#[derive(Default)]
pub(super) struct Usage {
    verdicts: Derived<Subject, Vec<(Tone, String)>>,
    trial: Derived<(Subject, Vec<String>), Trial>,
    inputs: Vec<String>,
    /// The width and number of the lanes that each of the inputs was typed for, if any.
    lanes: Vec<Option<(u32, u32)>>,
    /// By name; none is a new unit.
    unit: Option<String>,
}

impl Usage {
    pub fn is_busy(&self) -> bool {
        self.verdicts.is_busy() || self.trial.is_busy()
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: OpId) {
        let opset = cx.opset.clone();
        self.verdicts.update(ui.ctx(), &(cx.design.modules.clone(), id), || move || verdicts(&opset, id));
        section(ui, "Tools");
        for (tone, text) in self.verdicts.latest().into_iter().flatten() {
            widgets::verdict(ui, *tone, text);
        }
        self.placement(ui, cx, id);
        self.trial(ui, cx, id);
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

    fn trial(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: OpId) {
        let operation = cx.opset.operation(id);
        section(ui, "Try it");
        for (index, operand) in operation.inputs.iter().enumerate() {
            let lanes = operand.lane().map(|lane| (lane.width(), operand.element_count));
            if self.lanes.get(index) != Some(&lanes) {
                self.lanes.truncate(index);
                self.inputs.truncate(index);
                self.lanes.push(lanes);
                self.inputs.push(example(operand, index as u32 + 1));
            }
        }
        let key = ((cx.design.modules.clone(), id), self.inputs.clone());
        let (opset, inputs) = (cx.opset.clone(), self.inputs.clone());
        self.trial.update(ui.ctx(), &key, || move || try_out(&opset, id, &inputs));
        let result = self.trial.latest();
        for (text, number) in self.inputs.iter_mut().take(operation.inputs.len()).zip(1..) {
            ui.horizontal(|ui| {
                ui.monospace(format!("IO({number})"));
                let field = widgets::line(text, 220.0).font(egui::TextStyle::Monospace);
                if ui.add(field).accessible_name(format!("Value of operand {number}")).changed() {
                    ui.ctx().request_repaint();
                }
            });
        }
        match result {
            Some(Ok(lines)) => lines.iter().for_each(|line| {
                ui.add(egui::Label::new(RichText::new(line).monospace().color(Tone::Good.colour(ui))).selectable(true));
            }),
            Some(Err(problem)) => widgets::verdict(ui, Tone::Doubtful, &capitalised(problem)),
            None => {}
        }
    }
}

fn verdicts(opset: &Opset, id: OpId) -> Vec<(Tone, String)> {
    let problems = opset.check(id);
    let tone = |is_error| if is_error { Tone::Bad } else { Tone::Doubtful };
    let mut verdicts: Vec<_> = problems.iter().map(|it| (tone(it.is_error()), capitalised(&it.message))).collect();
    if problems.has_errors() {
        return verdicts;
    }
    verdicts.push(match tram_compiler::can_choose(opset, id) {
        Ok(()) => (Tone::Good, "The compiler can choose it for plain C".into()),
        Err(reason) => (Tone::Doubtful, format!("C has to call it by name: {reason}")),
    });
    verdicts.push(match tram_hdl_gen::estimate_operation(opset, id) {
        Ok(cost) => {
            (Tone::Good, format!("Hardware can be made: area {}, {:.0} deep", grouped(cost.area(0)), cost.depth))
        }
        Err(obstacle) => (Tone::Doubtful, format!("No hardware can be made: {obstacle}")),
    });
    verdicts
}

/// A value to start with: `first`, and in further lanes the numbers after it.
fn example(operand: &Operand, first: u32) -> String {
    let Some(lane) = operand.lane() else {
        return if operand.width() > 64 { format!("{first:#x}") } else { first.to_string() };
    };
    let limit = 1 << (lane.width() - 1).min(7);
    let lanes = (first..).take(operand.element_count as usize).map(|number| (number % limit).to_string());
    format!("[{}]", lanes.collect::<Vec<_>>().join(","))
}

fn try_out(opset: &Opset, id: OpId, texts: &[String]) -> Trial {
    let operation: &Operation = opset.operation(id);
    let ports = Ports::declared(operation);
    let flat = opset.flatten_on(id, &ports).map_err(|_| "it has no working definition yet")?;
    let inputs = operation.inputs.iter().zip(texts).map(|(operand, text)| operand.parse_limbs(text.trim()));
    let inputs = inputs.collect::<Result<Vec<_>, _>>().map_err(|problem| problem.message)?;
    let outcome = Testbed::new(opset).run(&flat, &inputs.concat()).map_err(|error| error.to_string())?;
    let outputs = operation.outputs.iter().zip(limb_ranges(&ports.outputs)).zip(inputs.len() + 1..);
    let line = |((operand, range), number): ((&Operand, std::ops::Range<usize>), _)| {
        let limbs = &outcome.outputs[range];
        format!("IO({number}) = {} ({})", operand.format_numbers(limbs), operand.format_limbs(limbs))
    };
    Ok(outputs.map(line).chain(outcome.effects.iter().map(|effect| format!("It {effect}"))).collect())
}
