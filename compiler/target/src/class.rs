//! Register classes: where the values of a type can live, and how they get to memory and back.

use std::collections::BTreeMap;

use tram_adf::SpaceId;
use tram_ir::Type;
use tram_osal::OpId;

use super::storage::Storage;
use super::{Buses, Files, Meaning, Operation, Registers, wires};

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
    /// Those of them that its files feed, and on which a register can guard a move both ways.
    pub predicated_buses: Buses,
    /// Whether a guarded move can choose between two of its values.
    pub can_select: bool,
    pub memory: Memory,
    /// The operations that reload and spill a register, or each word of it, in the default data space.
    pub load: OpId,
    pub store: OpId,
    /// What their address must be a multiple of.
    pub align: u32,
}

/// How a register gets to memory and back. What each operation does is proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// At once. In what is wider than a word, byte `k` of memory is the bits from `8k` up.
    Whole { load: OpId, store: OpId },
    /// A word at a time, the lowest at the lowest address. The inputs are the vector, the word's index and, to
    /// insert, the word.
    ByWords { extract: OpId, insert: OpId },
}

impl ClassId {
    /// Every machine has this class.
    pub const WORDS: Self = Self::from_raw_unchecked(0);
}

impl RegisterClass {
    /// How many registers may hold values.
    pub fn count(&self) -> usize {
        self.registers.count_ones() as usize
    }

    pub fn bytes(&self) -> u32 {
        self.ty.bits() / 8
    }
}

impl Memory {
    /// For registers of so many bits, which are more than a word's.
    pub(super) fn find(
        operations: &BTreeMap<OpId, Operation>,
        space: SpaceId,
        storage: &Storage,
        bits: u32,
    ) -> Option<Self> {
        let quickest = |suits: &dyn Fn(&Operation) -> bool| {
            let usable = operations.iter().filter(|(_, it)| it.is_whole && it.automatic(space) != 0 && suits(it));
            usable.min_by_key(|(_, it)| (it.alignment, it.latency)).map(|(&op, _)| op)
        };
        let meant = |meaning| quickest(&|it| it.meaning == meaning);
        if let (Some(load), Some(store)) = (meant(Meaning::Load(bits / 8)), meant(Meaning::Store(bits / 8))) {
            return Some(Self::Whole { load, store });
        }
        let proved = |proof: fn(&wires::Wide, u32, u32) -> bool| {
            let holds = |wide: &wires::Wide| proof(wide, bits, storage.word_bits);
            quickest(&|it| it.effects.is_harmless() && it.wide.as_ref().is_some_and(holds))
        };
        Some(Self::ByWords { extract: proved(wires::Wide::extracts)?, insert: proved(wires::Wide::inserts)? })
    }
}
