//! Giving a machine vectors in one step, and changing their width.
//!
//! The units are those of the shipped machine `vector`, with more or fewer lanes. So their operations suit plain C, and
//! their latencies an FPGA, without a second list to keep true.

use egui::Ui;
use tram_adf::{EditError, Machine, Part, Signature, with_lanes_scaled};
use tram_explore::resize_vectors;
use tram_osal::{Operation, Opset, Ports};

use crate::view_context::{Command, View, ViewContext};
use crate::widgets;

/// Those of the shipped vector operations.
pub(crate) const WIDTHS: [u32; 6] = [32, 64, 128, 256, 512, 1024];

/// The entries of a menu. A machine that has vector registers is offered only their width.
pub(crate) fn menu(ui: &mut Ui, cx: &mut ViewContext) {
    let (own, word) = (cx.machine.vector_width(), cx.machine.word_width());
    for width in WIDTHS {
        let text = format!("{width} bits{}", if width <= word { ", in ordinary registers" } else { "" });
        let entry = ui.add_enabled(own.is_none_or(|own| own == width), egui::Button::new(text));
        if entry.on_disabled_hover_text("The machine's vectors have another width").clicked() {
            let opset = cx.opset.clone();
            cx.try_edit("add vector unit", move |machine| add_units(machine, &opset, width));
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

/// Gives the first of the units.
fn add_units(machine: &mut Machine, opset: &Opset, width: u32) -> Result<Option<Part>, EditError> {
    let (mut changed, mut first) = (machine.clone(), None);
    let mut units = model(opset, width);
    let accesses = accesses(&mut units);
    for unit in units.iter().filter(|unit| !unit.operations.is_empty()) {
        first = first.or(Some(changed.add_vector_unit(&unit.name, &unit.operations, &accesses)?));
    }
    *machine = changed;
    Ok(first.map(Part::Unit))
}

/// Adds registers and buses of this width, with their load and store, but no unit.
pub(super) fn add_storage(machine: &mut Machine, opset: &Opset, width: u32) -> Result<(), EditError> {
    let empty = machine.add_vector_unit("VALU", &[], &accesses(&mut model(opset, width)))?;
    machine.remove(Part::Unit(empty));
    Ok(())
}

/// The vector operations of one of the model's units.
struct Unit {
    name: String,
    has_memory: bool,
    operations: Vec<Signature>,
}

fn accesses(units: &mut Vec<Unit>) -> Vec<Signature> {
    units.extract_if(.., |unit| unit.has_memory).flat_map(|unit| unit.operations).collect()
}

fn model(opset: &Opset, width: u32) -> Vec<Unit> {
    let model = tram_adf::shipped("vector").expect("it is shipped");
    let own = model.vector_width().expect("it has vectors");
    let scaled = |operation: &tram_adf::Operation| {
        let declared = opset.operation(opset.find(&with_lanes_scaled(&operation.name, own, width)?)?);
        // Twice the lanes make a reduction's tree one level deeper.
        let levels = if reduces(declared) { (width / own).max(1).ilog2() } else { 0 };
        let Ports { inputs, outputs, .. } = Ports::words(declared);
        Some(Signature::new(&declared.name, &inputs, &outputs, operation.length() + levels))
    };
    let unit = |unit: &tram_adf::Unit| Unit {
        name: unit.name.clone(),
        has_memory: unit.space.is_some(),
        operations: unit.operations.iter().filter_map(scaled).collect(),
    };
    model.units.iter().map(unit).collect()
}

fn reduces(operation: &Operation) -> bool {
    operation.outputs.iter().any(|it| it.element_count == 1) && operation.inputs.iter().all(|it| it.element_count > 1)
}

/// The width of the operation's widest vector operand, if it has one.
pub(crate) fn width_of(operation: &Operation) -> Option<u32> {
    operation.operands().filter(|operand| operand.element_count > 1).map(|operand| operand.width()).max()
}
