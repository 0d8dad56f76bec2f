//! What is known of each symbol, in the region's terms.
//!
//! A symbol has a set of claims, not one, because no move says which node it serves. If two nodes add the same values,
//! one addition gives the results of both, and either's readers may take it. The checker thus never has to guess.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_target::Range;

use super::processor::Symbol;
use crate::region::{Backing, Region, Val};

/// Something that a word can be equal to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fact {
    /// A known number. The scheduler's own addresses and recipes are made of these, and appear in no region.
    Number(i64),
    Value(Val),
    /// The word with this index of a wide value, on its way to or from memory.
    Word(Val, u32),
    /// Something whose first so many words are the value's.
    Start(Val, u32),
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
        Self { fact, past_exits, bits: u32::MAX }
    }

    /// The same claim, for no paths but those that have passed so many exits.
    pub fn past(self, exits: usize) -> Self {
        Self { past_exits: self.past_exits.max(exits), ..self }
    }
}

pub(super) struct Claims<'a> {
    region: &'a Region,
    word_bits: u32,
    /// Each set is sorted. The first is empty, and belongs to `UNKNOWN`.
    sets: IndexVec<Symbol, ClaimSet>,
}

impl<'a> Claims<'a> {
    pub fn new(region: &'a Region, word_bits: u32) -> Self {
        Self { region, word_bits, sets: index_vec![ClaimSet::new()] }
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
            _ => None,
        })
    }

    /// How many low bits can be set.
    fn bits(&self, fact: Fact) -> u32 {
        match fact {
            Fact::Number(number) => Range::only(number).bits(self.word_bits),
            Fact::Value(value) => self.region.values[value].bits,
            Fact::Word(..) => self.word_bits,
            Fact::Start(_, words) => words * self.word_bits,
        }
    }

    /// The claims on a symbol that no narrow bus or cell has cut.
    pub fn whole(&self, symbol: Symbol) -> impl Iterator<Item = Claim> {
        self.of(symbol).filter(|claim| claim.bits >= self.bits(claim.fact))
    }

    /// What is known of the symbol's low bits.
    pub fn truncate(&mut self, symbol: Symbol, bits: u32) -> Symbol {
        if self.of(symbol).all(|claim| claim.bits.min(self.bits(claim.fact)) <= bits) {
            return symbol;
        }
        self.add(self.of(symbol).map(|claim| Claim { bits: claim.bits.min(bits), ..claim }).collect())
    }

    /// If the symbol serves a reader of the value's low `bits` bits: after how many exits it does.
    pub fn equals(&self, symbol: Symbol, value: Val, bits: u32) -> Option<usize> {
        if matches!(self.region.values[value].backing, Some(Backing::Anything)) {
            return Some(0);
        }
        let (set, fact) = (&self.sets[symbol], Fact::Value(value));
        let needed = bits.min(self.region.values[value].bits);
        let first = set.partition_point(|claim| claim.fact < fact);
        let mut claims = set[first..].iter().take_while(|claim| claim.fact == fact);
        claims.find(|claim| claim.bits >= needed).map(|claim| claim.past_exits)
    }

    /// The number that the symbol is to a reader of its low `bits` bits, and after how many exits.
    pub fn number(&self, symbol: Symbol, bits: u32) -> Option<(i64, usize)> {
        let claim = self.of(symbol).next()?;
        let Fact::Number(number) = claim.fact else { return None };
        (claim.bits >= bits.min(self.bits(claim.fact))).then_some((number, claim.past_exits))
    }

    /// The symbol in words, for someone who has passed so many exits.
    pub fn describe(&self, symbol: Symbol, passed: usize) -> String {
        let Some(claim) = self.of(symbol).next() else { return "an unknown word".into() };
        let mut text = match claim.fact {
            Fact::Number(number) => number.to_string(),
            Fact::Value(value) => self.region.value_name(value),
            Fact::Word(value, index) => format!("word {index} of {}", self.region.value_name(value)),
            Fact::Start(value, words) => format!("{words} words of {}", self.region.value_name(value)),
        };
        if claim.bits < self.bits(claim.fact) {
            text = format!("{} bits of {text}", claim.bits);
        }
        if claim.past_exits > passed {
            text += &format!(" only if exit {} is not taken", claim.past_exits - 1);
        }
        text
    }
}
