//! An operation as an `.opp` file states it: operands, flags and DAG texts, but never timing.
//!
//! These are plain data with public fields, so that an editor can change them. Files number operands from 1,
//! inputs first; everything in this crate counts inputs and outputs separately, each from 0.

use std::fmt;

/// One operation of an operation set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operation {
    /// The name, in upper case.
    pub name: String,
    /// Free text for people.
    pub description: String,
    /// Operands 1 to N.
    pub inputs: Vec<Operand>,
    /// Operands N+1 to N+M.
    pub outputs: Vec<Operand>,
    /// What the operation does besides computing its outputs.
    pub flags: Flags,
    /// Operations whose state this one changes. They need not exist.
    pub affects: Vec<String>,
    /// Operations that change this one's state. They need not exist.
    pub affected_by: Vec<String>,
    /// Texts in the DAG language. The first defines the operation; the others claim the same meaning.
    pub dags: Vec<String>,
}

impl Operation {
    /// Inputs, then outputs: the order of operand numbers.
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.inputs.iter().chain(&self.outputs)
    }

    /// The operands in short, such as `s32 u5 -> s32`.
    pub fn signature(&self) -> String {
        let list = |operands: &[Operand]| match operands {
            [] => "()".to_owned(),
            _ => operands.iter().map(Operand::to_string).collect::<Vec<_>>().join(" "),
        };
        format!("{} -> {}", list(&self.inputs), list(&self.outputs))
    }

    /// Whether either of two different inputs claims that they may trade places. [`Opset::swaps`](crate::Opset::swaps)
    /// tells whether they do.
    pub fn can_swap(&self, first: usize, second: usize) -> bool {
        let lists = |input: usize, other| self.inputs.get(input).is_some_and(|it| it.can_swap.contains(&other));
        first != second && first.max(second) < self.inputs.len() && (lists(first, second) || lists(second, first))
    }

    /// Whether it has no flag and no shared state, so that a run may be moved, merged or dropped.
    pub fn is_pure(&self) -> bool {
        self.flags == Flags::default() && self.affects.is_empty() && self.affected_by.is_empty()
    }

    /// Whether it changes or depends on anything but memory and the flow of control.
    pub fn has_state(&self) -> bool {
        self.flags.side_effects || self.flags.clocked || !self.affects.is_empty() || !self.affected_by.is_empty()
    }
}

/// The flags of an operation. A file may leave some out, which [`Opset::derived`](crate::Opset::derived) adds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    /// Ordered against other accesses like a load.
    pub reads_memory: bool,
    /// Ordered against other accesses like a store.
    pub writes_memory: bool,
    /// May stop the program.
    pub trap: bool,
    /// Writes state: never removed, and its runs stay in order.
    pub side_effects: bool,
    /// Its state changes with the clock, without a trigger.
    pub clocked: bool,
    /// Changes the flow of control.
    pub control_flow: bool,
    /// A transfer that saves the return address.
    pub is_call: bool,
    /// A transfer that does not.
    pub is_branch: bool,
}

impl Flags {
    /// Each flag with the name of its element, in file order.
    pub fn named_mut(&mut self) -> [(&'static str, &mut bool); 8] {
        [
            ("reads-memory", &mut self.reads_memory),
            ("writes-memory", &mut self.writes_memory),
            ("trap", &mut self.trap),
            ("side-effects", &mut self.side_effects),
            ("clocked", &mut self.clocked),
            ("control-flow", &mut self.control_flow),
            ("is-call", &mut self.is_call),
            ("is-branch", &mut self.is_branch),
        ]
    }

    /// Sets those that are set in `other` too.
    pub(crate) fn include(&mut self, mut other: Self) {
        self.named_mut().into_iter().zip(other.named_mut()).for_each(|((_, own), (_, added))| *own |= *added);
    }

    /// The element names of the flags that are set, in file order.
    pub fn names(mut self) -> Vec<&'static str> {
        self.named_mut().into_iter().filter(|(_, set)| **set).map(|(name, _)| name).collect()
    }
}

/// One input or output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// How the bits are read.
    pub ty: OperandType,
    /// Bits per element.
    pub element_width: u32,
    /// More than 1 makes a vector, with element 0 in the lowest bits.
    pub element_count: u32,
    /// The input goes into a memory address.
    pub is_address: bool,
    /// The value goes to, or comes from, memory.
    pub is_memory_data: bool,
    /// MAUs accessed at this address; 0 if unknown.
    pub memory_units: u32,
    /// Inputs, counted from 0, that this one may trade places with. Ask [`Operation::can_swap`].
    pub can_swap: Vec<usize>,
}

impl Operand {
    /// A scalar of the type's default width.
    pub fn new(ty: OperandType) -> Self {
        Self {
            ty,
            element_width: ty.default_width(),
            element_count: 1,
            is_address: false,
            is_memory_data: false,
            memory_units: 0,
            can_swap: Vec::new(),
        }
    }

    /// The declared width in bits, over all elements.
    pub fn width(&self) -> u32 {
        self.element_width.saturating_mul(self.element_count)
    }
}

impl fmt::Display for Operand {
    /// A letter for the type and the element width, such as `s32`, or `4xu8` for a vector.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.ty {
            ty if ty.is_signed() => 's',
            ty if ty.is_float() => 'f',
            OperandType::Bool => 'b',
            OperandType::RawData => 'r',
            _ => 'u',
        };
        if self.element_count != 1 {
            write!(f, "{}x", self.element_count)?;
        }
        write!(f, "{letter}{}", self.element_width)
    }
}

impl Default for Operand {
    /// What an operand is when its file does not describe it.
    fn default() -> Self {
        Self::new(OperandType::SIntWord)
    }
}

/// The type of an operand. The variants are spelled as in files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandType {
    /// A signed integer, 32 bits by default.
    SIntWord,
    /// An unsigned integer, 32 bits by default.
    UIntWord,
    /// A signed integer, 64 bits by default.
    SLongWord,
    /// An unsigned integer, 64 bits by default.
    ULongWord,
    /// IEEE 754 binary16.
    HalfFloatWord,
    /// IEEE 754 binary32.
    FloatWord,
    /// IEEE 754 binary64.
    DoubleWord,
    /// One bit.
    Bool,
    /// Bits with no meaning of their own, 32 by default.
    RawData,
}

impl OperandType {
    /// Every type.
    pub const ALL: [Self; 9] = [
        Self::SIntWord,
        Self::UIntWord,
        Self::SLongWord,
        Self::ULongWord,
        Self::HalfFloatWord,
        Self::FloatWord,
        Self::DoubleWord,
        Self::Bool,
        Self::RawData,
    ];

    /// The spelling in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::SIntWord => "SIntWord",
            Self::UIntWord => "UIntWord",
            Self::SLongWord => "SLongWord",
            Self::ULongWord => "ULongWord",
            Self::HalfFloatWord => "HalfFloatWord",
            Self::FloatWord => "FloatWord",
            Self::DoubleWord => "DoubleWord",
            Self::Bool => "Bool",
            Self::RawData => "RawData",
        }
    }

    /// The width of an element whose file gives none.
    pub fn default_width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::HalfFloatWord => 16,
            Self::SIntWord | Self::UIntWord | Self::FloatWord | Self::RawData => 32,
            Self::SLongWord | Self::ULongWord | Self::DoubleWord => 64,
        }
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::SIntWord | Self::SLongWord)
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::HalfFloatWord | Self::FloatWord | Self::DoubleWord)
    }
}
