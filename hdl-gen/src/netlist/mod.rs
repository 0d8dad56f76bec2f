//! Word-level combinational logic: what lies between the registers of every module.
//!
//! A [`Builder`] folds constants and merges equal gates, so logic that two operations have in common exists once.
//! A gate comes after its operands. Time is not in the netlist: [`Pipeline`] cuts it into stages afterwards.

mod builder;
mod delay;
mod pipeline;

use index_vec::IndexVec;
use tram_osal::Table;

pub(crate) use builder::{Bits, Builder};
pub(crate) use delay::{MEMORY_ADDRESS_DELAY, MEMORY_DATA_DELAY, and_or_delay, mux_delay};
pub(crate) use pipeline::{Arrival, Deadline, InputKind, Pipeline};

index_vec::define_index_type! {
    /// The output of one gate.
    pub(crate) struct Net = u32;
}

/// What a node computes from its operands. All but one gate are unsigned, and results wrap to the node's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Gate {
    /// A value from outside, by its place in the owner's table.
    Input(usize),
    Constant(u128),
    Not,
    And,
    Or,
    Xor,
    /// `[a, b]` or `[a, b, carry]`.
    Add,
    Subtract,
    /// `[a, b]` of any widths.
    Multiply,
    /// `[a, b]` of any widths, both signed. It is as wide as the two together.
    SignedMultiply,
    Equal,
    Less,
    /// Whether any bit is set.
    Any,
    /// `[opcode]`: whether it is this one.
    IsOpcode(usize),
    /// `[condition, value, condition, value, …, otherwise]`: the value of the first condition that holds.
    Choose,
    /// `[select, value, select, value, …]`: the OR of the values whose selects are 1. Unlike a choice it is a flat tree,
    /// and gives zero if nothing is selected.
    AndOr,
    /// `[address]`: a word of the memory at this place in the owner's table.
    Read(usize),
    /// `[index]`: an entry of a constant table.
    Lookup(Table),
    ShiftLeft,
    ShiftRight,
    /// The bits from this one up.
    Slice(u32),
    /// The most significant part first.
    Concatenate,
    ZeroExtend,
    SignExtend,
}

impl Gate {
    /// What to call its result, where that has no better name.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Not => "inverted",
            Self::And => "conjunction",
            Self::Or => "disjunction",
            Self::Xor => "differing",
            Self::Add => "sum",
            Self::Subtract => "difference",
            Self::Multiply | Self::SignedMultiply => "product",
            Self::Equal | Self::IsOpcode(_) => "equal",
            Self::Less => "less",
            Self::Any => "nonzero",
            Self::Choose | Self::AndOr => "chosen",
            Self::Read(_) => "word",
            Self::Lookup(_) => "entry",
            Self::ShiftLeft | Self::ShiftRight => "shifted",
            Self::Slice(_) | Self::Input(_) | Self::Constant(_) => "part",
            Self::Concatenate => "joined",
            Self::ZeroExtend | Self::SignExtend => "extended",
        }
    }
}

/// A gate and what it is applied to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub gate: Gate,
    pub operands: Vec<Net>,
    pub width: u32,
}

/// Finished logic.
#[derive(Debug, Default)]
pub(crate) struct Netlist {
    pub nodes: IndexVec<Net, Node>,
    /// What an engineer would call the value, where it means something by itself.
    pub labels: IndexVec<Net, Option<String>>,
}

impl Netlist {
    pub fn constant(&self, net: Net) -> Option<u128> {
        match self.nodes[net].gate {
            Gate::Constant(value) => Some(value),
            _ => None,
        }
    }
}

/// A value with its low `width` bits set.
pub(crate) fn ones(width: u32) -> u128 {
    u128::MAX.checked_shr(u128::BITS.saturating_sub(width)).unwrap_or(0)
}
