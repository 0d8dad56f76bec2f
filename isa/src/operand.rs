//! Operands: what is written in assembly, the *code* that stands for it in an instruction's bits, and the value that
//! the instruction's meaning sees.

use std::ops::RangeInclusive;

use tram_osal::{mask, signed};

use crate::{FileId, RegisterId};

/// An entry of the companion's `[operands]`. Rows use its name in their syntax, encoding and meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Its key.
    pub name: String,
    /// What it can be.
    pub kind: Kind,
}

/// What an operand can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One of some registers.
    Register(Class),
    /// A number or an address.
    Immediate(Immediate),
}

/// What one instruction gives for an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A register.
    Register(RegisterId),
    /// A number as assembly writes it: for a relative operand the distance from the instruction's own address, and for
    /// a region operand the address within the region.
    Number(i64),
}

/// The registers that an operand can name, and how much of them it uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    /// The file of all of them.
    pub file: FileId,
    /// By code. An instruction with a code that has none is not this one.
    pub members: Vec<Option<RegisterId>>,
    /// The low bits that are read and written; at most the file's.
    pub bits: u32,
    /// What a write puts into the bits above those.
    pub fill: Fill,
}

/// What a write to the low bits of a register puts into the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fill {
    /// Zeros.
    Zeros,
    /// Ones, which makes a narrow float a NaN of the full width.
    Ones,
    /// What they held.
    Kept,
}

/// The numbers that an operand can be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Immediate {
    /// The width of the code, 1 to 32, with the low bits that are always 0.
    pub bits: u32,
    /// Whether the code is signed.
    pub is_signed: bool,
    /// How many low bits of the code are 0, and so are not encoded.
    pub zeros: u32,
    /// The number is the code and this. For an operand that is relative to `pc+4` it is 4.
    pub plus: i64,
    /// If so, the number is only this many low bits of the signed code.
    pub wrap: Option<u32>,
    /// What the number is measured from.
    pub base: Base,
    /// Numbers that it cannot be.
    pub except: Vec<i64>,
    /// Words for some numbers.
    pub names: Vec<(String, i64)>,
    /// Whether it can only be one of those.
    pub is_named_only: bool,
    /// What it is when it comes last and is left out.
    pub default: Option<i64>,
}

/// What a number is measured from. Unless it is absolute, the meaning sees the address that results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// From 0.
    Absolute,
    /// From the instruction's address.
    Relative,
    /// It replaces the low bits of the address that lies this far after the instruction's.
    Region(u32),
}

impl Operand {
    /// Its registers, if it is one.
    pub fn class(&self) -> Option<&Class> {
        if let Kind::Register(class) = &self.kind { Some(class) } else { None }
    }

    /// Its numbers, if it is one.
    pub fn immediate(&self) -> Option<&Immediate> {
        if let Kind::Immediate(immediate) = &self.kind { Some(immediate) } else { None }
    }

    /// The bits of its code that an instruction must hold.
    pub fn code_bits(&self) -> std::ops::Range<u32> {
        match &self.kind {
            Kind::Register(class) => 0..class.members.len().next_power_of_two().ilog2(),
            Kind::Immediate(immediate) => immediate.zeros..immediate.bits,
        }
    }

    /// The code of an argument, if the operand can be that.
    pub fn code(&self, argument: Argument) -> Option<u64> {
        match (&self.kind, argument) {
            (Kind::Register(class), Argument::Register(register)) => {
                class.members.iter().position(|&member| member == Some(register)).map(|code| code as u64)
            }
            (Kind::Immediate(immediate), Argument::Number(number)) => immediate.code(number),
            _ => None,
        }
    }

    /// The argument that a code stands for, if any.
    pub fn argument(&self, code: u64) -> Option<Argument> {
        match &self.kind {
            Kind::Register(class) => class.members.get(code as usize).copied().flatten().map(Argument::Register),
            Kind::Immediate(immediate) => immediate.number(code).map(Argument::Number),
        }
    }

    /// Whether some code stands for nothing.
    pub(crate) fn has_gaps(&self) -> bool {
        match &self.kind {
            Kind::Register(class) => !class.members.len().is_power_of_two() || class.members.contains(&None),
            Kind::Immediate(immediate) => immediate.is_named_only || !immediate.except.is_empty(),
        }
    }
}

impl Immediate {
    /// The least and the greatest number, unless it [wraps](Self::wrap).
    pub fn range(&self) -> RangeInclusive<i64> {
        let end = 1i64 << (self.bits - u32::from(self.is_signed));
        (if self.is_signed { -end } else { 0 }) + self.plus..=end - (1 << self.zeros) + self.plus
    }

    /// The number that a code stands for, if any.
    pub fn number(&self, code: u64) -> Option<i64> {
        let number = if self.is_signed { signed(code, self.bits) } else { code as i64 } + self.plus;
        let number = self.wrap.map_or(number, |bits| number & mask(bits) as i64);
        let is_allowed = !self.is_named_only || self.names.iter().any(|&(_, named)| named == number);
        (is_allowed && !self.except.contains(&number)).then_some(number)
    }

    /// The code of a number, if it has one. A word of 32 bits may be given as signed or as unsigned.
    pub fn code(&self, number: i64) -> Option<u64> {
        let code = number.wrapping_sub(self.plus) as u64 & mask(self.bits) & !mask(self.zeros);
        let is_word = (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(&number);
        (is_word && self.number(code)? as u32 == number as u32).then_some(code)
    }

    /// What the meaning of the instruction at `address` sees.
    pub fn value(&self, number: i64, address: u32) -> u32 {
        match self.base {
            Base::Absolute => number as u32,
            Base::Relative => address.wrapping_add(number as u32),
            Base::Region(ahead) => address.wrapping_add(ahead) & !(mask(self.bits) as u32) | number as u32,
        }
    }

    /// The number that gives this [`value`](Self::value). It need not have a code.
    pub fn number_for(&self, value: u32, address: u32) -> i64 {
        match self.base {
            Base::Absolute => value.into(),
            Base::Relative => (value.wrapping_sub(address) as i32).into(),
            Base::Region(ahead) => (value ^ address.wrapping_add(ahead) & !(mask(self.bits) as u32)).into(),
        }
    }
}

/// A relocation operator, such as `%hi`: a field of an address.
///
/// A field that is exactly as wide as an operand is that operand's code, whatever its sign. Any other is a number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operator {
    /// As assembly writes it, before an expression in parentheses.
    pub name: String,
    /// Whether the instruction's own address is subtracted first.
    pub is_relative: bool,
    /// Whether its argument is the address of an instruction with a relative operator, whose distance it takes.
    pub is_paired: bool,
    /// What is added before the shift: the carry that makes up for a signed low part.
    pub add: i64,
    /// The field's lowest bit.
    pub shift: u32,
    /// The field's width.
    pub bits: u32,
}

impl Operator {
    /// The field of an address, or of a distance.
    pub fn field(&self, value: u32) -> u32 {
        value.wrapping_add(self.add as u32) >> self.shift & mask(self.bits) as u32
    }
}
