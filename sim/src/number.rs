//! Values of any width, as registers, ports and buses hold them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use smallvec::SmallVec;
use tram_adf::Extension;
use tram_osal::{format_limbs, limb_field, limb_widths, mask};

/// A value with its width. It displays in hexadecimal, and up to 64 bits also in decimal, signed from 8 bits up.
/// `{:x}` prints it like an integer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number {
    limbs: SmallVec<[u64; 2]>,
    width: u32,
}

impl Number {
    /// The value, cut or zero-extended to the width.
    pub fn new(value: u64, width: u32) -> Self {
        Self::from_limbs([value], width)
    }

    /// The value of these 64-bit limbs, the lowest first, cut or zero-extended to the width.
    pub fn from_limbs(limbs: impl IntoIterator<Item = u64>, width: u32) -> Self {
        let limbs = limb_widths(width).zip(limbs.into_iter().chain(std::iter::repeat(0)));
        Self { limbs: limbs.map(|(bits, limb)| limb & mask(bits)).collect(), width }
    }

    /// The low `bits` bits of a signed number, extended to the width.
    pub(crate) fn extended(value: i64, bits: u32, extension: Extension, width: u32) -> Self {
        let low = extension.extend(value as u64, bits);
        let fill = ((if bits > 64 { value } else { low as i64 }) >> 63) as u64;
        let reach = if extension == Extension::Sign { width } else { bits.min(width) };
        Self::from_limbs(Self::from_limbs([low].into_iter().chain(std::iter::repeat(fill)), reach).limbs, width)
    }

    /// How many bits it has.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Its bits in runs of 64, the lowest first.
    pub fn limbs(&self) -> &[u64] {
        &self.limbs
    }

    /// Its low 64 bits.
    pub fn low(&self) -> u64 {
        self.limbs[0]
    }

    /// Its parts of 1 to 64 bits, the lowest first. The last may be narrower.
    pub fn lanes(&self, bits: u32) -> impl Iterator<Item = Self> {
        let offsets = (0..self.width).step_by(bits as usize);
        offsets.map(move |offset| Self::new(limb_field(&self.limbs, offset, bits), bits.min(self.width - offset)))
    }

    /// As many hexadecimal digits as the width needs, without a prefix.
    pub fn digits(&self) -> String {
        format_limbs(&self.limbs, self.width).split_off("0x".len())
    }

    /// Its low 64 bits as two's complement. A single bit is a truth value, and so is 0 or 1.
    pub fn signed(&self) -> i64 {
        let extension = if self.width > 1 { Extension::Sign } else { Extension::Zero };
        extension.extend(self.low(), self.width) as i64
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{}", self.digits())?;
        match self.width {
            ..8 => write!(f, " ({})", self.low()),
            8..=64 => write!(f, " ({})", self.signed()),
            _ => Ok(()),
        }
    }
}

impl fmt::LowerHex for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let top = self.limbs.iter().rposition(|&limb| limb != 0).unwrap_or(0);
        fmt::LowerHex::fmt(&self.limbs[top], f)?;
        self.limbs[..top].iter().rev().try_for_each(|limb| write!(f, "{limb:016x}"))
    }
}

/// An unsigned integer of any size. In JSON it is a number with all its digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsigned {
    /// The lowest first, and no zero last.
    limbs: SmallVec<[u64; 2]>,
}

impl Unsigned {
    /// The value, if it has at most 64 bits.
    pub fn to_u64(&self) -> Option<u64> {
        (self.limbs.len() <= 1).then(|| self.limbs.first().copied().unwrap_or(0))
    }

    fn trimmed(mut limbs: SmallVec<[u64; 2]>) -> Self {
        limbs.truncate(limbs.iter().rposition(|&limb| limb != 0).map_or(0, |top| top + 1));
        Self { limbs }
    }

    fn parse(digits: &str) -> Option<Self> {
        let mut limbs = SmallVec::new();
        for digit in digits.chars() {
            let mut carry = digit.to_digit(10)?.into();
            limbs.iter_mut().for_each(|limb: &mut u64| (*limb, carry) = limb.carrying_mul(10, carry));
            limbs.extend((carry != 0).then_some(carry));
        }
        Some(Self { limbs })
    }
}

impl From<Number> for Unsigned {
    fn from(number: Number) -> Self {
        Self::trimmed(number.limbs)
    }
}

impl fmt::Display for Unsigned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DIGITS: usize = 19;
        const BASE: u128 = 10u128.pow(DIGITS as u32);
        if let Some(value) = self.to_u64() {
            return write!(f, "{value}");
        }
        let (mut quotient, mut rest) = (self.limbs.clone(), 0);
        for limb in quotient.iter_mut().rev() {
            let dividend = rest << 64 | u128::from(*limb);
            (*limb, rest) = ((dividend / BASE) as u64, dividend % BASE);
        }
        write!(f, "{}{rest:0DIGITS$}", Self::trimmed(quotient))
    }
}

impl Serialize for Unsigned {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.to_u64() {
            Some(value) => serializer.serialize_u64(value),
            None => RawValue::from_string(self.to_string()).map_err(serde::ser::Error::custom)?.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Unsigned {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        Self::parse(text.get()).ok_or_else(|| serde::de::Error::custom(format!("{text} is no unsigned integer")))
    }
}
