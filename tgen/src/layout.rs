//! The little that the plugin knows of a machine beside its operations.

use tram_osal::{ByteOrder, Operand};

/// How a machine holds values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Of its memory.
    pub order: ByteOrder,
    /// The width of addresses and of ordinary registers: 32, or on a little-endian machine 64.
    pub word_bits: u32,
    /// In order of width.
    pub wide: Vec<WideRegisters>,
}

/// Registers that are wider than a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WideRegisters {
    /// A power of two, up to 1,024.
    pub bits: u32,
    /// What the address of a whole load or store must be a multiple of. With none, words are moved one by one.
    pub alignment: Option<u32>,
}

impl From<ByteOrder> for Layout {
    fn from(order: ByteOrder) -> Self {
        Self { order, word_bits: 32, wide: Vec::new() }
    }
}

impl Layout {
    /// The width of the narrowest register that holds an operand.
    fn register_bits(&self, operand: &Operand) -> Option<u32> {
        let mut widths = [self.word_bits].into_iter().chain(self.wide.iter().map(|class| class.bits));
        widths.find(|&bits| operand.is_address || bits >= operand.width())
    }

    pub(crate) fn holds(&self, operand: &Operand) -> bool {
        self.register_bits(operand).is_some()
    }

    /// The register class of an operand, in `Tram.td`.
    pub(crate) fn class_name(&self, operand: &Operand) -> String {
        let wide = self.register_bits(operand).filter(|&bits| bits > self.word_bits);
        wide.map_or_else(|| "Word".into(), |bits| format!("Wide{bits}"))
    }
}
