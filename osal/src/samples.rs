//! Seeded test values, weighted towards those at which arithmetic goes wrong.
//!
//! Whatever guesses that two expressions are equal, or tests one against another, draws its values here.

use fastrand::Rng;

use crate::compute::float_bits;
use crate::{Operand, OperandType, Operation, Ports, limb_count, limb_field, limb_widths, mask, set_limb_field};

/// An endless, repeatable supply of values.
#[derive(Clone, Debug)]
pub struct Samples(Rng);

impl Samples {
    /// The supply for this seed.
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    /// One value for each limb of the input ports.
    pub fn inputs(&mut self, operation: &Operation, ports: &Ports) -> Vec<u64> {
        // Most addresses would be misaligned by chance.
        let uses_memory = operation.flags.reads_memory || operation.flags.writes_memory;
        let aligned = if uses_memory { !mask(self.0.u32(..4)) } else { u64::MAX };
        let mut values: Vec<u64> = Vec::new();
        let mut vectors: Vec<Vec<u64>> = Vec::new();
        for (operand, &width) in operation.inputs.iter().zip(&ports.inputs) {
            if operand.lane().is_some() || operand.width() > 64 {
                let limbs = self.vector(operand, vectors.last());
                values.extend(limb_widths(width).zip(0..).map(|(width, limb)| limb_field(&limbs, 64 * limb, width)));
                vectors.push(limbs);
                continue;
            }
            let value = match self.0.u32(..8) {
                0 if !values.is_empty() => self.near(&values),
                0..5 if operand.is_scalar_float() => self.float(operand),
                _ => self.integer(width.clamp(1, 64)),
            };
            values.push(value & mask(width) & if operand.is_memory_data { u64::MAX } else { aligned });
            values.extend(limb_widths(width).skip(1).map(|width| self.uniform(width)));
        }
        values
    }

    /// The limbs of a vector. Some of its lanes lie next to those of an `earlier` one, so that comparisons hold.
    fn vector(&mut self, operand: &Operand, earlier: Option<&Vec<u64>>) -> Vec<u64> {
        let lane = operand.lane().unwrap_or_else(|| Operand::new(OperandType::ULongWord));
        let (mut limbs, width) = (vec![0; limb_count(operand.width())], lane.width());
        for offset in (0..operand.width()).step_by(width as usize) {
            let value = match (self.0.u32(..8), earlier) {
                (0, Some(earlier)) => self.nudged(limb_field(earlier, offset, width)),
                (0..5, _) if lane.is_scalar_float() => self.float(&lane),
                _ => self.integer(width),
            };
            set_limb_field(&mut limbs, offset, width, value);
        }
        limbs
    }

    /// `count` integers for an expression that holds these `constants`. Since a comparison singles out one value,
    /// some lie next to a constant, and some next to each other.
    pub fn integers(&mut self, count: usize, width: u32, constants: &[u64]) -> Vec<u64> {
        let mut values = Vec::with_capacity(count);
        for _ in 0..count {
            let value = match self.0.u32(..8) {
                0 if !values.is_empty() => self.near(&values),
                1 | 2 if !constants.is_empty() => self.near(constants),
                _ => self.integer(width),
            };
            values.push(value & mask(width));
        }
        values
    }

    /// An integer of 1 to 64 bits.
    pub fn integer(&mut self, width: u32) -> u64 {
        let place = self.0.u32(..width);
        let value = match self.0.u32(..8) {
            0 => self.nudged(0),
            1 => self.nudged(1 << (width - 1)),
            2 => self.nudged(1 << place),
            // A shift's count, up to a little more than the widest value has bits.
            3 => self.0.u64(..70),
            4 => self.uniform(place),
            5 => !self.uniform(place),
            _ => self.uniform(width),
        };
        value & mask(width)
    }

    /// An integer with no weighting, which is almost surely no special case.
    pub fn uniform(&mut self, width: u32) -> u64 {
        self.0.u64(..) & mask(width)
    }

    fn float(&mut self, operand: &Operand) -> u64 {
        let width = operand.width();
        let infinity = float_bits(f64::INFINITY, width);
        let smallest_normal = 1 << infinity.trailing_zeros();
        let magnitude = match self.0.u32(..8) {
            0 => self.one_of(&[0, 1, smallest_normal - 1, smallest_normal]),
            1 => self.one_of(&[0, infinity - 1, infinity, float_bits(f64::NAN, width)]),
            2 => self.0.u64(..smallest_normal),
            3 => {
                let power_of_two = float_bits(2f64.powi(self.0.i32(0..66)), width);
                self.nudged(power_of_two)
            }
            // Halves, which are ties when they are rounded to integers.
            4 => float_bits(f64::from(self.0.u32(..64)) / 2.0, width),
            _ => float_bits(self.0.u64(..) as f64 / 2f64.powi(self.0.i32(48..72)), width),
        };
        magnitude | self.uniform(1) << (width - 1)
    }

    fn one_of(&mut self, values: &[u64]) -> u64 {
        values[self.0.usize(..values.len())]
    }

    fn near(&mut self, values: &[u64]) -> u64 {
        let value = self.one_of(values);
        self.nudged(value)
    }

    /// The value, or one of its two neighbours.
    fn nudged(&mut self, value: u64) -> u64 {
        value.wrapping_add_signed(self.0.i64(-1..=1))
    }
}

/// A hash of a word: the output function of the SplitMix64 generator.
pub(crate) fn scramble(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
