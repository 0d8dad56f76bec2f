//! Values that are a constant away from another value, which tells addresses apart and finds a loop's counter.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A base, or none for a constant, and what is added to it.
pub type Sum<Base> = (Option<Base>, u32);

pub struct Sums<Base>(FxHashMap<Base, Sum<Base>>);

impl<Base> Default for Sums<Base> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<Base: Copy + Eq + Hash> Sums<Base> {
    /// A value of which nothing is known is its own base.
    pub fn of(&self, value: Base) -> Sum<Base> {
        self.0.get(&value).copied().unwrap_or((Some(value), 0))
    }

    pub fn note_constant(&mut self, value: Base, word: u32) {
        self.0.insert(value, (None, word));
    }

    pub fn note_addition(&mut self, result: Base, terms: [Sum<Base>; 2]) {
        if let [(base, first), (None, second)] | [(None, first), (base, second)] = terms {
            self.0.insert(result, (base, first.wrapping_add(second)));
        }
    }

    pub fn note_subtraction(&mut self, result: Base, terms: [Sum<Base>; 2]) {
        if let [(base, first), (None, second)] = terms {
            self.0.insert(result, (base, first.wrapping_sub(second)));
        }
    }
}
