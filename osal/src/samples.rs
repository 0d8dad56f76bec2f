//! Seeded test inputs, weighted towards the values at which arithmetic goes wrong.

use crate::compute::float_bits;
use crate::{Operand, Operation, Ports, mask};

/// An endless, repeatable supply of inputs for operations.
#[derive(Clone, Debug)]
pub struct Samples(u64);

impl Samples {
    /// The supply for this seed.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// One value for each input, as wide as its port.
    pub fn inputs(&mut self, operation: &Operation, ports: &Ports) -> Vec<u64> {
        // Most addresses would be misaligned by chance.
        let uses_memory = operation.flags.reads_memory || operation.flags.writes_memory;
        let alignment = if uses_memory { 1u64 << self.below(4) } else { 1 };
        let mut values: Vec<u64> = Vec::new();
        for (operand, &width) in operation.inputs.iter().zip(&ports.inputs) {
            let value = match self.below(8) {
                0 if !values.is_empty() => values[self.below(values.len() as u64) as usize].wrapping_add(self.nudge()),
                0..5 if operand.is_scalar_float() => self.float(operand),
                _ => self.integer(width.clamp(1, 64)),
            };
            values.push(value & mask(width) & if operand.is_memory_data { u64::MAX } else { alignment.wrapping_neg() });
        }
        values
    }

    fn integer(&mut self, width: u32) -> u64 {
        let bit = self.below(width.into());
        match self.below(8) {
            0 => self.nudge(),
            1 => (1u64 << (width - 1)).wrapping_add(self.nudge()),
            2 => (1u64 << bit).wrapping_add(self.nudge()),
            3 => self.below(70),
            4 => self.next() & mask(bit as u32),
            5 => !(self.next() & mask(bit as u32)),
            _ => self.next(),
        }
    }

    fn float(&mut self, operand: &Operand) -> u64 {
        let width = operand.width();
        let infinity = float_bits(f64::INFINITY, width);
        let smallest_normal = 1 << infinity.trailing_zeros();
        let magnitude = match self.below(8) {
            0 => [0, 1, smallest_normal - 1, smallest_normal][self.below(4) as usize],
            1 => [0, infinity - 1, infinity, float_bits(f64::NAN, width)][self.below(4) as usize],
            2 => self.below(smallest_normal),
            3 => float_bits(2f64.powi(self.below(66) as i32), width).wrapping_add(self.nudge()),
            4 => float_bits(self.below(64) as f64 / 2.0, width),
            _ => float_bits(self.next() as f64 / 2f64.powi(48 + self.below(24) as i32), width),
        };
        magnitude | self.below(2) << (width - 1)
    }

    /// -1, 0 or 1.
    fn nudge(&mut self) -> u64 {
        self.below(3).wrapping_sub(1)
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.next() % bound
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        scramble(self.0)
    }
}

/// The output function of the SplitMix64 generator.
pub(crate) fn scramble(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
