//! Operand values as people type and read them.

use tram_support::Diagnostic;

use crate::compute::{float_bits, float_value};
use crate::{Operand, mask};

impl Operand {
    /// The bits that `text` stands for: a `0x` pattern, or a decimal number of the operand's type.
    pub fn parse_value(&self, text: &str) -> Result<u64, Diagnostic> {
        let width = self.width().clamp(1, 64);
        let bits = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None if self.is_scalar_float() => text.parse().ok().map(|value| float_bits(value, width)),
            None if text.starts_with('-') => text
                .parse::<i64>()
                .ok()
                .filter(|value| value >> (width - 1) == -1 || *value == 0)
                .map(|it| it as u64 & mask(width)),
            None => text.parse().ok(),
        };
        bits.filter(|bits| bits & !mask(width) == 0).ok_or_else(|| {
            Diagnostic::error("op-value", format!("`{text}` is not a {width}-bit {}", self.ty.name()))
                .with_remedy("write a decimal number that fits, or a bit pattern such as 0x1f")
        })
    }

    /// The bits as `0x` and one digit for every four bits of the declared width.
    pub fn format_value(&self, bits: u64) -> String {
        format!("0x{:0digits$x}", bits & mask(self.width()), digits = self.width().div_ceil(4) as usize)
    }

    /// The number that the bits stand for in the operand's type, in decimal.
    pub fn format_number(&self, bits: u64) -> String {
        let width = self.width().clamp(1, 64);
        match width {
            64 if self.is_scalar_float() => format!("{:?}", float_value(bits, width)),
            _ if self.is_scalar_float() => format!("{:?}", float_value(bits, width) as f32),
            2.. if self.ty.is_signed() => crate::signed(bits, width).to_string(),
            _ => (bits & mask(width)).to_string(),
        }
    }

    pub(crate) fn is_nan(&self, bits: u64) -> bool {
        self.is_scalar_float() && float_value(bits, self.width()).is_nan()
    }

    pub(crate) fn is_scalar_float(&self) -> bool {
        self.ty.is_float() && self.width() == self.ty.default_width()
    }
}
