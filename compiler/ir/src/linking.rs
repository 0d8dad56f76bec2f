//! What the source says of where things lie, and the moves that it has written out. No pass changes any of this, and
//! the text form leaves it out.

use super::SymbolId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linking {
    /// The sections whose members must lie together, because one is given an address or its bounds are used.
    pub sections: Vec<Section>,
    /// The variables to which the source gives an address.
    pub fixed: Vec<(SymbolId, u64)>,
    /// The functions that must start at an even address, since C++ points to them as members.
    pub even: Vec<SymbolId>,
    pub constant_accesses: Vec<ConstantAccess>,
    /// An `asm` statement of moves is a call of a function that has only its effects. The moves take the call's place.
    pub sequences: Vec<(SymbolId, Moves)>,
}

/// The back end defines `__start_NAME` and `__stop_NAME` for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub name: String,
    pub members: Vec<SymbolId>,
}

/// A load or a store through a pointer that is made from a number, or a variable that is only declared and is placed.
#[derive(Clone, Debug, PartialEq)]
pub struct ConstantAccess {
    /// The `N` of C's `address_space(N)`.
    pub space: u32,
    pub address: u64,
    /// None where an index is added, so that it may reach any higher address.
    pub size: Option<u64>,
    /// As `FILE:LINE`, or the option that places it.
    pub place: String,
}

impl ConstantAccess {
    /// The name of the declared variable, if it is one.
    pub fn placed_variable(&self) -> Option<&str> {
        self.place.strip_prefix("--place ")
    }
}

/// Assembly text, with registers in place of its operands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moves {
    pub text: String,
    /// The registers of the call's arguments and results, by name.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Further registers that are to hold nothing of the compiler's.
    pub clobbered: Vec<String>,
}
