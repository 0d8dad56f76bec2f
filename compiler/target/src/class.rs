//! Register classes: where the values of a type can live, and how they get to memory and back.

use tram_ir::Type;
use tram_osal::OpId;

use super::{Buses, Files, Registers};

index_vec::define_index_type! {
    /// One of [`Target::classes`](super::Target::classes), which are in order of width.
    pub struct ClassId = u8;
}

/// Registers of one width, any of which can copy to any other. No register is in two classes.
pub struct RegisterClass {
    /// The type that fills a register.
    pub ty: Type,
    /// The allocatable registers.
    pub registers: Registers,
    /// The files that hold them.
    pub files: Files,
    /// The buses that carry a whole register.
    pub buses: Buses,
    /// The operations that reload and spill one, in the default data space.
    pub load: OpId,
    pub store: OpId,
}

impl ClassId {
    /// Every machine has this class.
    pub const WORDS: Self = Self::from_raw_unchecked(0);
}
