//! The delay of a gate on an FPGA with four-input LUTs and carry chains, in LUT levels.

use super::{Gate, Net, Netlist};

/// The delay of one bit of a carry chain. Synthesis reports count it alike.
pub(crate) const CARRY_DELAY: f64 = 0.125;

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
            Gate::Add | Gate::Subtract | Gate::Less => 1.0 + CARRY_DELAY * operand(0),
            Gate::Multiply => 1.7 * operand(0).min(operand(1)).log2() + CARRY_DELAY * f64::from(node.width),
            Gate::Equal => 0.5 + operand(0).log2() / 2.0,
            Gate::Any => operand(0).log2() / 2.0,
            Gate::IsOpcode(_) => 0.5,
            Gate::Choose => mux_delay(node.operands.len().div_ceil(2)),
            Gate::ShiftLeft | Gate::ShiftRight => 0.8 * operand(1),
            Gate::Input(_) | Gate::Constant(_) | Gate::Not | Gate::Slice(_) => 0.0,
            Gate::Concatenate | Gate::ZeroExtend | Gate::SignExtend => 0.0,
        }
    }

    /// How many bits are not plainly constant. Synthesis removes the logic and the registers of the others.
    pub fn varying_bits(&self, net: Net) -> u32 {
        let node = &self.nodes[net];
        match node.gate {
            Gate::Constant(_) => 0,
            Gate::Concatenate | Gate::ZeroExtend => node.operands.iter().map(|&part| self.varying_bits(part)).sum(),
            _ => node.width,
        }
    }
}
