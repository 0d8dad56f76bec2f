//! The delay of a gate, in LUT levels. The figures come from routed paths on an ECP5, where a LUT with its wire takes
//! about 0.8 ns.

use super::{Gate, Net, Netlist};

/// The way into a carry chain and out of it, and each of its bits.
const CHAIN_DELAY: f64 = 1.6;
const CARRY_DELAY: f64 = 0.04;

/// From the clock to a block RAM's data, with the long wires from there; and the wires to its address.
pub(crate) const MEMORY_DATA_DELAY: f64 = 6.5;
pub(crate) const MEMORY_ADDRESS_DELAY: f64 = 2.0;

/// The delay of an AND-OR tree. A LUT takes two terms, or four results of other LUTs.
pub(crate) fn and_or_delay(terms: usize) -> f64 {
    0.5 + (terms.max(1) as f64).log2() / 2.0
}

/// The delay of a multiplexer of `inputs` values.
pub(crate) fn mux_delay(inputs: usize) -> f64 {
    0.8 * (inputs.max(1) as f64).log2()
}

impl Netlist {
    pub fn delay(&self, net: Net) -> f64 {
        let node = &self.nodes[net];
        let operand = |index: usize| f64::from(self.nodes[node.operands[index]].width);
        match node.gate {
            Gate::And | Gate::Or | Gate::Xor if node.width == 1 => 0.3,
            Gate::And | Gate::Or | Gate::Xor => 0.5,
            Gate::Add | Gate::Subtract | Gate::Less => CHAIN_DELAY + CARRY_DELAY * operand(0),
            // A DSP block, and the wires to and from it.
            Gate::Multiply | Gate::SignedMultiply => 6.5,
            Gate::AndOr => and_or_delay(node.operands.len() / 2),
            // A LUT holds 16 words, and multiplexers join such banks.
            Gate::Read(_) | Gate::Lookup(_) => 1.5 + 0.8 * (operand(0) - 4.0).max(0.0),
            Gate::Equal => 0.5 + operand(0).log2() / 2.0,
            Gate::Any => operand(0).log2() / 2.0,
            Gate::IsOpcode(_) => 0.5,
            Gate::Choose => mux_delay(node.operands.len().div_ceil(2)),
            Gate::ShiftLeft | Gate::ShiftRight => 0.8 * operand(1),
            Gate::Input(_) | Gate::Constant(_) | Gate::Not | Gate::Slice(_) => 0.0,
            Gate::Concatenate | Gate::ZeroExtend | Gate::SignExtend => 0.0,
        }
    }
}
