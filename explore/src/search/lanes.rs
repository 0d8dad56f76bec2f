//! The edits that change the number of lanes of all vector parts together. Like the others, each says what it did.

use tram_adf::{EditError, Machine, with_lanes_scaled};
use tram_osal::{Operand, Opset};

pub(crate) fn double(machine: &mut Machine, opset: &Opset) -> Option<String> {
    resize(machine, opset, machine.vector_width()? * 2)
}

/// The vector parts stay wider than a word, or nothing would tell them from the others.
pub(super) fn halve(machine: &mut Machine, opset: &Opset) -> Option<String> {
    resize(machine, opset, Some(machine.vector_width()? / 2).filter(|&width| width > machine.word_width())?)
}

fn resize(machine: &mut Machine, opset: &Opset, width: u32) -> Option<String> {
    resize_vectors(machine, opset, width).ok().map(|()| format!("{width}-bit vectors"))
}

/// Gives a machine's vector files, buses and ports this width, and each of their operations the lanes that fill it.
pub fn resize_vectors(machine: &mut Machine, opset: &Opset, width: u32) -> Result<(), EditError> {
    let old = machine.vector_width().ok_or(EditError::NoVectors)?;
    let widths = |name: &str| Some(opset.operation(opset.find(name)?).operands().map(Operand::width));
    let renamed = |name: &str| {
        // A scalar operation may have a wide port, and stays as it is.
        if widths(name)?.all(|own| own < old && own <= width) {
            return Some(name.to_owned());
        }
        let new = with_lanes_scaled(name, old, width)?;
        widths(name)?.map(|own| if own == old { width } else { own }).eq(widths(&new)?).then_some(new)
    };
    machine.set_vector_width(width, renamed)
}
