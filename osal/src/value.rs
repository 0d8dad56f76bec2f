//! Operand values as people type and read them.

use tram_support::Diagnostic;

use crate::compute::{float_bits, float_value};
use crate::{Operand, format_limbs, limb_count, limb_field, mask, parse_limbs, set_limb_field};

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
            Diagnostic::error("op-value", format!("`{text}` is no {width}-bit {}", self.ty.name()))
                .with_remedy("write a decimal number that fits, or a bit pattern such as 0x1f")
        })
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

    /// The limbs that `text` stands for. It is as for [`parse_value`](Self::parse_value), or for a vector a `0x`
    /// pattern or the lanes from 0 up, such as `[1,-2,3,0x7f]`.
    pub fn parse_limbs(&self, text: &str) -> Result<Vec<u64>, Diagnostic> {
        let (width, count) = (self.width(), self.element_count);
        let error =
            |remedy| Diagnostic::error("op-value", format!("`{text}` is no value of type {self}")).with_remedy(remedy);
        let mut limbs = vec![0; limb_count(width)];
        if let (Some(list), Some(lane)) = (text.strip_prefix('[').and_then(|it| it.strip_suffix(']')), self.lane()) {
            if list.split(',').count() != count as usize {
                return Err(error(format!("list {count} lanes, with commas between them")));
            }
            for (text, index) in list.split(',').zip(0..) {
                set_limb_field(&mut limbs, index * lane.width(), lane.width(), lane.parse_value(text.trim())?);
            }
        } else if width <= 64 {
            limbs[0] = self.parse_value(text)?;
        } else if text != "0" {
            let or_lanes = if self.lane().is_some() { ", or the lanes, as in `[1,2,3,4]`" } else { "" };
            let remedy = || error(format!("write a pattern of at most {width} bits after `0x`{or_lanes}"));
            limbs = text.strip_prefix("0x").and_then(|digits| parse_limbs(digits, width)).ok_or_else(remedy)?;
        }
        Ok(limbs)
    }

    /// The limbs as `0x` and one digit for every four bits of the declared width.
    pub fn format_limbs(&self, limbs: &[u64]) -> String {
        format_limbs(limbs, self.width())
    }

    /// The number that the limbs stand for in decimal, or the numbers in a vector's lanes, such as `[1,-2]`.
    pub fn format_numbers(&self, limbs: &[u64]) -> String {
        match self.lane() {
            Some(lane) => {
                let number = |index| lane.format_number(limb_field(limbs, index * lane.width(), lane.width()));
                format!("[{}]", (0..self.element_count).map(number).collect::<Vec<_>>().join(","))
            }
            None if self.width() <= 64 => self.format_number(limbs[0]),
            None => self.format_limbs(limbs),
        }
    }

    /// One lane as a scalar, if this is a vector of lanes that fit a node.
    pub fn lane(&self) -> Option<Self> {
        (self.element_count > 1 && (1..=64).contains(&self.element_width))
            .then(|| Self { element_width: self.element_width, ..Self::new(self.ty) })
    }

    pub(crate) fn is_nan(&self, bits: u64) -> bool {
        self.is_scalar_float() && float_value(bits, self.width()).is_nan()
    }

    pub(crate) fn is_scalar_float(&self) -> bool {
        self.ty.is_float() && self.element_count == 1 && self.width() == self.ty.default_width()
    }
}
