//! Trying an operation on typed values.
//!
//! The results always show what the next run would give. For an operation with state or memory, Run makes that run part
//! of a history, which all operations share as if they were in one unit. The history is replayed from the start each
//! time, so it follows edits to the definitions.

use std::collections::HashMap;
use std::sync::Arc;

use egui::{Button, Key, Label, Modifiers, RichText, Ui};
use tram_osal::{Effect, Flat, Module, OpId, Operand, Operation, Opset, Ports, Storage, Testbed, limb_ranges};

use crate::job::Derived;
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, Tone, capitalised, section};

/// So many runs of the history are shown, and so many effects of a run.
const MOST_LINES: usize = 6;

/// An operation by name, with its inputs as they were typed.
#[derive(Clone, PartialEq)]
struct Call {
    name: String,
    inputs: Vec<String>,
}

/// The width and number of a vector's lanes.
type Lanes = Option<(u32, u32)>;

#[derive(Default)]
pub(super) struct Trial {
    /// For the user's modules and some calls, of which the last is the next run.
    report: Derived<(Vec<Arc<Module>>, Vec<Call>), Report>,
    /// For each operation, its inputs, each with the lanes that it was typed for.
    inputs: HashMap<String, Vec<(Lanes, String)>>,
    history: Vec<Call>,
}

struct Report {
    /// A line for each output of the next run, and for all else that it does.
    next: Result<Vec<String>, String>,
    /// Whether a run can matter to the next one.
    remembers: bool,
    /// A line for each piece of the operation's declared state, as the history has left it.
    state: Vec<String>,
    /// The other operations that use that state.
    sharers: Vec<String>,
    /// A line for each of the last runs.
    history: Vec<String>,
}

impl Trial {
    pub fn is_busy(&self) -> bool {
        self.report.is_busy()
    }

    /// Drops the results, and keeps the inputs and the history.
    pub fn forget(&mut self) {
        self.report = Derived::default();
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, id: OpId) {
        section(ui, "Try it");
        let next = self.fields(ui, cx.opset.derived(id));
        let key = (cx.design.modules.clone(), self.history.iter().chain([&next]).cloned().collect::<Vec<_>>());
        self.report.update(ui.ctx(), &key, || {
            let (opset, history, next) = (cx.opset.clone(), self.history.clone(), next.clone());
            move || report(&opset, id, &history, &next)
        });
        let Some(report) = self.report.latest() else { return };
        match &report.next {
            Ok(lines) => lines.iter().for_each(|line| code(ui, RichText::new(line).color(Tone::Good.colour(ui)))),
            Err(problem) => widgets::verdict(ui, Tone::Doubtful, &capitalised(problem)),
        }
        if !report.remembers {
            return;
        }
        ui.horizontal(|ui| {
            let run = ui.add_enabled(report.next.is_ok(), Button::new("Run")).accessible_name("Run the operation");
            let is_live = run.enabled() && ui.memory(|memory| memory.allows_interaction(ui.layer_id()));
            let is_keyed = is_live && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::Enter));
            if run.on_hover_text("Keep what this run does, for the next (Ctrl+Enter)").clicked() || is_keyed {
                self.history.push(next);
                ui.ctx().request_repaint();
            }
            let reset = ui.add_enabled(!self.history.is_empty(), Button::new("Reset"));
            if reset.on_hover_text("Clear state and memory").clicked() {
                self.history.clear();
                ui.ctx().request_repaint();
            }
            ui.weak(match self.history.len() {
                0 => "Not run yet".to_owned(),
                1 => "After 1 run".to_owned(),
                count => format!("After {count} runs"),
            });
        });
        report.state.iter().for_each(|line| code(ui, RichText::new(line)));
        report.history.iter().for_each(|line| code(ui, RichText::new(line).weak()));
        if !report.sharers.is_empty() {
            ui.horizontal_wrapped(|ui| {
                ui.weak("Shares its state with");
                for name in &report.sharers {
                    if ui.link(name).clicked() {
                        cx.send(Command::Inspect(name.clone()));
                    }
                }
            });
        }
    }

    fn fields(&mut self, ui: &mut Ui, operation: &Operation) -> Call {
        let inputs = self.inputs.entry(operation.name.clone()).or_default();
        inputs.truncate(operation.inputs.len());
        for (index, operand) in operation.inputs.iter().enumerate() {
            let lanes = operand.lane().map(|lane| (lane.width(), operand.element_count));
            if inputs.get(index).is_none_or(|(typed_for, _)| *typed_for != lanes) {
                inputs.truncate(index);
                inputs.push((lanes, example(operand, index as u32 + 1)));
            }
            ui.horizontal(|ui| {
                ui.monospace(format!("IO({})", index + 1));
                let field = widgets::line(&mut inputs[index].1, f32::INFINITY).font(egui::TextStyle::Monospace);
                ui.add(field).accessible_name(format!("Value of operand {}", index + 1));
            });
        }
        Call { name: operation.name.clone(), inputs: inputs.iter().map(|(_, text)| text.trim().to_owned()).collect() }
    }
}

fn code(ui: &mut Ui, text: RichText) {
    // A vector has no spaces to break at.
    let mut job = widgets::joined(ui, [text.monospace()]);
    job.wrap.break_anywhere = true;
    ui.add(Label::new(job).wrap().selectable(true));
}

/// A value to start with: `first`, and in further lanes the numbers after it.
fn example(operand: &Operand, first: u32) -> String {
    let Some(lane) = operand.lane() else {
        return match operand.width() {
            _ if operand.is_address => "0x100".into(),
            65.. => format!("{first:#x}"),
            width => u64::from(first).min(tram_osal::mask(width)).to_string(),
        };
    };
    let limit = 1 << (lane.width() - 1).min(7);
    let lanes = (first..).take(operand.element_count as usize).map(|number| (number % limit).to_string());
    format!("[{}]", lanes.collect::<Vec<_>>().join(","))
}

/// A unit that has every operation.
struct Bench<'a> {
    opset: &'a Opset,
    testbed: Testbed,
    flats: HashMap<OpId, Option<Flat>>,
    /// The entries of declared state that have been written.
    state: HashMap<(Storage, usize), u64>,
}

/// The outputs of a run, each in decimal and as bits, and what else it did.
type Results = (Vec<[String; 2]>, Vec<Effect>);

impl Bench<'_> {
    fn flat(&mut self, id: OpId) -> Option<&Flat> {
        let flatten = || self.opset.flatten_on(id, &Ports::declared(self.opset.operation(id))).ok();
        self.flats.entry(id).or_insert_with(flatten).as_ref()
    }

    fn run(&mut self, call: &Call) -> Result<Results, String> {
        let id = self.opset.find(&call.name).ok_or("it is no longer defined")?;
        let operation = self.opset.operation(id);
        if operation.inputs.len() != call.inputs.len() {
            return Err("its inputs have changed".into());
        }
        let flat = self.flat(id).ok_or("it has no working definition yet")?.clone();
        let inputs = operation.inputs.iter().zip(&call.inputs).map(|(operand, text)| operand.parse_limbs(text));
        let inputs = inputs.collect::<Result<Vec<_>, _>>().map_err(|problem| widgets::cause_and_remedy(&problem))?;
        let outcome = self.testbed.run(&flat, &inputs.concat()).map_err(|error| error.to_string())?;
        for effect in &outcome.effects {
            if let Effect::Storage(storage, index, value) = *effect {
                self.state.insert((storage, index), value);
            }
        }
        let widths = Ports::declared(operation).outputs;
        let outputs = operation.outputs.iter().zip(limb_ranges(&widths).map(|range| &outcome.outputs[range]));
        let outputs = outputs.map(|(operand, limbs)| [operand.format_numbers(limbs), operand.format_limbs(limbs)]);
        Ok((outputs.collect(), outcome.effects))
    }

    /// In decimal. The sign is the one that the operation, or else another that uses the state, reads it with.
    fn contents(&self, id: OpId, storage: Storage) -> String {
        let sign = |&id: &OpId| self.opset.dag(id, self.opset.defining_dag(id)?).ok()?.reads_signed(storage);
        let is_signed = [id].iter().chain(self.opset.sharers(storage.name())).find_map(sign).unwrap_or(false);
        let entry = |index| match self.state.get(&(storage, index)).copied().unwrap_or(0) {
            bits if is_signed => tram_osal::signed(bits, storage.width()).to_string(),
            bits => bits.to_string(),
        };
        match storage.declared_entries() {
            1 => entry(0),
            count => format!("[{}]", (0..count).map(entry).collect::<Vec<_>>().join(",")),
        }
    }
}

fn report(opset: &Opset, id: OpId, history: &[Call], next: &Call) -> Report {
    let mut bench = Bench { opset, testbed: Testbed::new(opset), flats: HashMap::new(), state: HashMap::new() };
    let past = |(call, number): (&Call, usize)| {
        let results = match bench.run(call) {
            Ok((outputs, _)) => outputs.iter().map(|[numbers, _]| format!(" → {numbers}")).collect(),
            Err(problem) => format!(": {problem}"),
        };
        format!("{number}. {}({}){results}", call.name, call.inputs.join(", "))
    };
    let mut history: Vec<_> = history.iter().zip(1..).map(past).collect();
    history.drain(..history.len().saturating_sub(MOST_LINES));

    let storage = bench.flat(id).map(Flat::storage).unwrap_or_default();
    let before: Vec<_> = storage.iter().map(|&it| bench.contents(id, it)).collect();
    let next = bench.run(next).map(|(outputs, mut effects)| {
        let output = |([numbers, bits], number): ([String; 2], _)| format!("IO({number}) = {numbers} ({bits})");
        let mut lines: Vec<_> = outputs.into_iter().zip(next.inputs.len() + 1..).map(output).collect();
        let after = storage.iter().map(|&it| (it.name(), bench.contents(id, it))).zip(&before);
        let changed = after.filter(|((_, after), before)| after != *before);
        lines.extend(changed.map(|((name, after), _)| format!("It sets {name} to {after}")));
        effects.retain(|effect| !matches!(effect, Effect::Storage(..)));
        lines.extend(effects.iter().take(MOST_LINES).map(|effect| format!("It {effect}")));
        lines.extend((effects.len() > MOST_LINES).then(|| format!("and {} more", effects.len() - MOST_LINES)));
        lines
    });

    let sharers = storage.iter().flat_map(|it| opset.sharers(it.name())).filter(|&&other| other != id);
    let mut sharers: Vec<_> = sharers.map(|&other| opset.operation(other).name.clone()).collect();
    sharers.sort();
    sharers.dedup();
    let derived = opset.derived(id);
    Report {
        next,
        remembers: derived.has_state() || derived.flags.reads_memory || derived.flags.writes_memory,
        state: storage.iter().zip(before).map(|(it, contents)| format!("{} is {contents}", it.name())).collect(),
        sharers,
        history,
    }
}
