//! The types of values: an element, and how many lanes of it.
//!
//! Buses and registers carry bits, so a type says nothing of sign or of floating point: operations do. For the same
//! reason there is no cast. A value fits wherever one of as many bits is wanted, and every type that a word
//! has room for stands for the whole word, be that of 32 bits or of 64.

use std::fmt;
use std::str::FromStr;

/// The width of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
}

/// Written `i32` for a scalar, and `i8x4` for four lanes of eight bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub element: Element,
    pub lanes: u16,
}

impl Element {
    const ALL: [Self; 4] = [Self::I8, Self::I16, Self::I32, Self::I64];

    pub const fn bits(self) -> u32 {
        8 << self as u32
    }
}

impl Type {
    /// Of addresses, conditions and every scalar of C that fits a word.
    pub const WORD: Self = Self { element: Element::I32, lanes: 1 };

    pub const LONG: Self = Self { element: Element::I64, lanes: 1 };

    pub const fn bits(self) -> u32 {
        self.element.bits() * self.lanes as u32
    }

    /// Lanes of 32 bits, enough for so many bits.
    pub const fn holding(bits: u32) -> Self {
        Self { element: Element::I32, lanes: bits.div_ceil(Element::I32.bits()) as u16 }
    }

    /// The type of an operation's operand. A scalar narrower than a word is held in a word, as is an address.
    pub fn of(operand: &tram_osal::Operand) -> Self {
        if operand.is_address || operand.element_count <= 1 && operand.width() <= Self::WORD.bits() {
            return Self::WORD;
        }
        match Element::ALL.into_iter().find(|element| element.bits() == operand.element_width) {
            Some(element) => Self { element, lanes: operand.element_count as u16 },
            None => Self::holding(operand.width()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.lanes {
            1 => write!(formatter, "i{}", self.element.bits()),
            lanes => write!(formatter, "i{}x{lanes}", self.element.bits()),
        }
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (element, lanes) = text.split_once('x').unwrap_or((text, "1"));
        let element = Element::ALL.into_iter().find(|known| format!("i{}", known.bits()) == element);
        match (element, lanes.parse()) {
            (Some(element), Ok(lanes @ 1..)) => Ok(Self { element, lanes }),
            _ => Err(format!("`{text}` is no type; write one such as i32 or i8x4")),
        }
    }
}
