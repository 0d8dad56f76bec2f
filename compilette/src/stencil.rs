//! What a linker makes of a stencil: its bits and its holes, from which the runtime can write it anywhere.
//!
//! A hole is an undefined symbol, whose name gives its number. A continuation's hole is only ever jumped to.

/// How the name of a stencil begins. Its [live words](live_words) follow.
pub const PREFIX: &str = "__tram_stencil_";
pub(crate) const HOLE_PREFIX: &str = "__tram_hole_";

/// The hole that is always 0, for an address that the linker knows.
pub const ZERO: usize = 0;
/// The address of the copy.
pub const START: usize = 1;
/// The address after the copy, where the next stencil will lie.
pub const NEXT: usize = 2;
/// Where the stencil branches to.
pub const BRANCH: usize = 3;
/// The first hole for a late value.
pub const FIRST_VALUE: usize = 4;

/// What a linker defines for the runtime: the first address for generated code, and the one after the last.
pub const CODE_BOUNDS: [&str; 2] = ["__tram_code_start", "__tram_code_end"];

/// Ends the name of a hole whose value is seldom small.
pub(crate) const WIDE: &str = "_wide";

/// Whether a hole's value is seldom small.
pub fn is_wide(name: &str) -> bool {
    name.ends_with(WIDE)
}

/// At most how many words a stencil of this name returns or passes on.
pub fn live_words(name: &str) -> usize {
    name.strip_prefix(PREFIX).and_then(|rest| rest.split('_').next()?.parse().ok()).unwrap_or(usize::MAX)
}

/// Whether a name is a hole or a bound, which no source defines.
pub fn is_provided(name: &str) -> bool {
    CODE_BOUNDS.contains(&name) || hole_named(name).is_some()
}

/// The number of the hole that a symbol stands for.
pub fn hole_named(name: &str) -> Option<usize> {
    name.strip_prefix(HOLE_PREFIX)?.split(['_', '.']).next()?.parse().ok()
}

/// A hole's value plus a constant, in 32 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sum {
    /// The hole.
    pub hole: usize,
    /// The constant.
    pub addend: u32,
    /// For [`ZERO`], what to add the address of.
    pub symbol: Option<String>,
    /// Whether the address of the copy is subtracted.
    pub is_relative: bool,
}

/// One way to write a stencil.
#[derive(Clone, Debug)]
pub struct Form {
    /// How many addresses it takes.
    pub length: u32,
    /// Its bits, with zeros for the holes.
    pub words: Vec<u32>,
    /// It serves only if each of these sums is at most its limit.
    pub guards: Vec<(Sum, u32)>,
    /// Each bit of a hole: the sum, its bit, and the bit of `words` that gets it.
    pub bits: Vec<(Sum, u32, usize)>,
}

/// Bits of a sum that move by the same distance into one word.
pub struct Patch<'a> {
    /// The word's index.
    pub word: usize,
    /// The sum.
    pub sum: &'a Sum,
    /// How far they move up.
    pub distance: i32,
    /// Where they arrive.
    pub mask: u32,
}

impl Form {
    /// In the order of their words.
    pub fn patches(&self) -> Vec<Patch<'_>> {
        let mut bits = Vec::from_iter(&self.bits);
        bits.sort_by_key(|&&(_, _, to)| to / 32);
        let mut patches: Vec<Patch> = Vec::new();
        for (sum, from, to) in bits {
            let (word, distance, mask) = (to / 32, (to % 32) as i32 - *from as i32, 1 << (to % 32));
            let mut own = patches.iter_mut().rev().take_while(|patch| patch.word == word);
            match own.find(|patch| (patch.sum, patch.distance) == (sum, distance)) {
                Some(patch) => patch.mask |= mask,
                None => patches.push(Patch { word, sum, distance, mask }),
            }
        }
        patches
    }
}
