//! A word of any width, as memories hold it.

use std::fmt;

/// Bits, the least significant first. `{:X}` prints as many digits as the width needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Word(Vec<bool>);

impl Word {
    /// A word with no bit set.
    pub fn zero(width: u32) -> Self {
        Self(vec![false; width as usize])
    }

    /// Its bits.
    pub fn width(&self) -> u32 {
        self.0.len() as u32
    }

    /// The `width` bits at `offset`, or the low 64 of them.
    pub fn get(&self, offset: u32, width: u32) -> u64 {
        let bits = &self.0[offset as usize..][..width.min(u64::BITS) as usize];
        bits.iter().rev().fold(0, |value, &bit| value << 1 | u64::from(bit))
    }

    /// The `width` bits at `offset`.
    pub fn slice(&self, offset: u32, width: u32) -> Self {
        Self(self.0[offset as usize..][..width as usize].to_vec())
    }

    /// Puts all of another word at `offset`.
    pub fn copy_from(&mut self, offset: u32, part: &Self) {
        self.0[offset as usize..][..part.0.len()].copy_from_slice(&part.0);
    }

    /// Puts the low `width` bits of the value at `offset`. Past 128 bits its sign is repeated.
    pub fn set(&mut self, offset: u32, width: u32, value: i128) {
        for bit in 0..width {
            self.0[(offset + bit) as usize] = value >> bit.min(i128::BITS - 1) & 1 == 1;
        }
    }
}

impl fmt::UpperHex for Word {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let digit = |bits: &[bool]| bits.iter().rev().fold(0u8, |digit, &bit| digit << 1 | u8::from(bit));
        self.0.chunks(4).rev().try_for_each(|bits| write!(out, "{:X}", digit(bits)))
    }
}
