//! What a gate costs on an FPGA with four-input LUTs and carry chains: area in LUTs, delay in LUT levels.

use super::{Gate, Net, Netlist};

/// The delay of one bit of a carry chain. Synthesis reports count it alike.
pub(crate) const CARRY_DELAY: f64 = 0.125;

/// LUTs in a multiplexer of `inputs` values with `bits` bits each.
pub(crate) fn mux_luts(inputs: usize, bits: u32) -> f64 {
    0.8 * inputs.saturating_sub(1) as f64 * f64::from(bits)
}

/// The delay of a multiplexer of `inputs` values.
pub(crate) fn mux_delay(inputs: usize) -> f64 {
    0.8 * (inputs.max(1) as f64).log2()
}

impl Netlist {
    pub fn luts(&self, net: Net) -> f64 {
        let node = &self.nodes[net];
        let width = f64::from(node.width);
        let operand = |index: usize| f64::from(self.nodes[node.operands[index]].width);
        let is_masking = || node.operands.iter().any(|&operand| self.constant(operand).is_some());
        match node.gate {
            Gate::And | Gate::Or | Gate::Xor if is_masking() => 0.0,
            Gate::And | Gate::Or | Gate::Xor => 0.45 * width,
            Gate::Add => width,
            Gate::Subtract => 1.5 * width,
            Gate::Multiply => 2.6 * self.partial_product_bits(net),
            Gate::Equal if is_masking() => operand(0) / 3.0,
            Gate::Equal => operand(0) / 1.5,
            Gate::Less => operand(0),
            Gate::Any => operand(0) / 3.0,
            Gate::IsOpcode(_) => 1.0,
            Gate::Choose => {
                let values = node.operands.iter().skip(1).step_by(2).chain(node.operands.last());
                let bits: u32 = values.map(|&value| self.varying_bits(value)).sum();
                mux_luts(2, bits.saturating_sub(node.width).max(bits / 2))
            }
            Gate::ShiftLeft | Gate::ShiftRight => 0.9 * width * operand(1),
            Gate::Input(_) | Gate::Constant(_) | Gate::Not | Gate::Slice(_) => 0.0,
            Gate::Concatenate | Gate::ZeroExtend | Gate::SignExtend => 0.0,
        }
    }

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

    fn partial_product_bits(&self, net: Net) -> f64 {
        let node = &self.nodes[net];
        let (mut a, mut b) = (node.operands[0], node.operands[1]);
        if self.constant(a).is_some() {
            (a, b) = (b, a);
        }
        let rows = (0..self.nodes[b].width).filter(|&row| self.constant(b).is_none_or(|value| value >> row & 1 == 1));
        rows.map(|row| f64::from(self.nodes[a].width.min(node.width.saturating_sub(row)))).sum()
    }
}
