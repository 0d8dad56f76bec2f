//! What a linker makes of a stencil: a table that the runtime copies from. `compilette.c` has the same layout in C.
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
pub struct Sum<Symbol> {
    /// The hole.
    pub hole: usize,
    /// The constant.
    pub addend: u32,
    /// The address of this is added too.
    pub symbol: Option<Symbol>,
    /// Whether the address of the copy is subtracted.
    pub is_relative: bool,
}

/// One way to write a stencil.
#[derive(Clone, Debug)]
pub struct Form<Symbol> {
    /// How many addresses it takes.
    pub length: u32,
    /// Its bits, with zeros for the holes.
    pub words: Vec<u32>,
    /// It serves only if each of these sums is at most its limit.
    pub guards: Vec<(Sum<Symbol>, u32)>,
    /// Each bit of a hole: the sum, its bit, and the bit of `words` that gets it.
    pub bits: Vec<(Sum<Symbol>, u32, usize)>,
}

impl<Symbol: Clone + PartialEq> Form<Symbol> {
    /// Bits that move by the same distance into one word are one patch: its word, sum, rotation and mask.
    fn patches(&self) -> Vec<(usize, &Sum<Symbol>, u32, u32)> {
        let mut bits = Vec::from_iter(&self.bits);
        bits.sort_by_key(|&&(_, _, to)| to / 32);
        let mut patches: Vec<(usize, &Sum<Symbol>, u32, u32)> = Vec::new();
        for (sum, from, to) in bits {
            let (word, to) = (to / 32, (to % 32) as u32);
            let rotation = to.wrapping_sub(*from) % 32;
            let mut own = patches.iter_mut().rev().take_while(|patch| patch.0 == word);
            match own.find(|patch| (patch.1, patch.2) == (sum, rotation)) {
                Some(patch) => patch.3 |= 1 << to,
                None => patches.push((word, sum, rotation, 1 << to)),
            }
        }
        patches
    }
}

/// The words of a stencil's table, each a number and perhaps a symbol to add. The first form that serves is taken.
pub fn table<Symbol: Clone + PartialEq>(forms: &[Form<Symbol>]) -> Vec<(u32, Option<Symbol>)> {
    let sum = |sum: &Sum<Symbol>| {
        [(sum.hole as u32, None), (sum.addend, sum.symbol.clone()), (u32::from(sum.is_relative).wrapping_neg(), None)]
    };
    let mut table = Vec::new();
    for (index, form) in forms.iter().enumerate() {
        let guards = form.guards.iter().flat_map(|(value, limit)| sum(value).into_iter().chain([(*limit, None)]));
        let patches = form.patches().into_iter().flat_map(|(word, value, rotation, mask)| {
            [(word as u32, None), (rotation, None), (mask, None)].into_iter().chain(sum(value))
        });
        let (guards, patches): (Vec<_>, Vec<_>) = (guards.collect(), patches.chain([(u32::MAX, None)]).collect());
        let first_patch = 5 + guards.len();
        let first_word = first_patch + patches.len();
        let next = if index + 1 < forms.len() { first_word + form.words.len() } else { 0 };
        table.extend(
            [form.length as usize, form.words.len(), first_patch, first_word, next].map(|it| (it as u32, None)),
        );
        table.extend(guards.into_iter().chain(patches).chain(form.words.iter().map(|&word| (word, None))));
    }
    table
}
