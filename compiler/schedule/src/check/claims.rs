//! What is known of each symbol, in the region's terms.
//!
//! A symbol has a set of claims, not one, because no move says which node it serves. If two nodes add the same values,
//! one addition gives the results of both, and either's readers may take it. The checker thus never has to guess.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_target::{Range, WORD_BITS};

use super::processor::Symbol;
use crate::region::{Region, Val};

/// Something that a word can be equal to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fact {
    /// A known number. The scheduler's own addresses and recipes are made of these, and appear in no region.
    Number(u32),
    Value(Val),
}

/// On every path that has passed the first `past_exits` exits, the word is the low `bits` bits of `fact`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Claim {
    pub fact: Fact,
    pub past_exits: usize,
    pub bits: u32,
}

pub(super) type ClaimSet = SmallVec<[Claim; 2]>;

impl Claim {
    pub fn whole(fact: Fact, past_exits: usize) -> Self {
        Self { fact, past_exits, bits: WORD_BITS }
    }

    /// The same claim, for no paths but those that have passed so many exits.
    pub fn past(self, exits: usize) -> Self {
        Self { past_exits: self.past_exits.max(exits), ..self }
    }
}

pub(super) struct Claims<'a> {
    region: &'a Region,
    /// Each set is sorted. The first is empty, and belongs to `UNKNOWN`.
    sets: IndexVec<Symbol, ClaimSet>,
}

impl<'a> Claims<'a> {
    pub fn new(region: &'a Region) -> Self {
        Self { region, sets: index_vec![ClaimSet::new()] }
    }

    pub fn add(&mut self, mut set: ClaimSet) -> Symbol {
        set.sort_unstable();
        set.dedup();
        self.sets.push(set)
    }

    pub fn of(&self, symbol: Symbol) -> impl Iterator<Item = Claim> {
        self.sets[symbol].iter().copied()
    }

    /// The values of which the symbol has any bits.
    pub fn values(&self, symbol: Symbol) -> impl Iterator<Item = Val> {
        self.of(symbol).filter_map(|claim| match claim.fact {
            Fact::Value(value) => Some(value),
            Fact::Number(_) => None,
        })
    }

    /// If the symbol serves a reader of the value's low `bits` bits: after how many exits it does.
    pub fn equals(&self, symbol: Symbol, value: Val, bits: u32) -> Option<usize> {
        let (set, fact) = (&self.sets[symbol], Fact::Value(value));
        let needed = bits.min(self.region.values[value].bits);
        let first = set.partition_point(|claim| claim.fact < fact);
        let mut claims = set[first..].iter().take_while(|claim| claim.fact == fact);
        claims.find(|claim| claim.bits >= needed).map(|claim| claim.past_exits)
    }

    /// The number that the symbol is to a reader of its low `bits` bits, and after how many exits.
    pub fn number(&self, symbol: Symbol, bits: u32) -> Option<(u32, usize)> {
        let claim = self.of(symbol).next()?;
        let Fact::Number(number) = claim.fact else { return None };
        (claim.bits >= bits.min(Range::only(number).bits())).then_some((number, claim.past_exits))
    }

    /// The symbol in words, for someone who has passed so many exits.
    pub fn describe(&self, symbol: Symbol, passed: usize) -> String {
        let Some(claim) = self.of(symbol).next() else { return "an unknown word".into() };
        let (mut text, bits) = match claim.fact {
            Fact::Number(number) => ((number as i32).to_string(), Range::only(number).bits()),
            Fact::Value(value) => (self.region.value_name(value), self.region.values[value].bits),
        };
        if claim.bits < bits {
            text = format!("{} bits of {text}", claim.bits);
        }
        if claim.past_exits > passed {
            text += &format!(" only if exit {} is not taken", claim.past_exits - 1);
        }
        text
    }
}
