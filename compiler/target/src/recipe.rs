//! How the constants that no immediate can carry are computed.

use smallvec::SmallVec;
use tram_osal::{BinaryOp, OpId};

use super::{Meaning, Target};

/// An input of a step of a recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The result of the step before.
    Previous,
    /// A word that immediates can carry.
    Word(i64),
}

/// Operations that compute a word with one temporary. It is empty for a word that immediates can carry.
pub type Recipe = Vec<(OpId, SmallVec<[Source; 2]>)>;

impl Target<'_> {
    /// The shortest computation found for a word.
    pub fn recipe(&self, word: i64) -> Recipe {
        let complement = |operator, left: i64, right: i64| {
            let op = self.binary(operator).filter(|_| self.can_carry(left))?;
            let (mut recipe, source) = self.recipe_by_digits(right)?;
            recipe.push((op, [Source::Word(left), source].into()));
            Some((recipe, Source::Previous))
        };
        let negated = complement(BinaryOp::Sub, 0, self.wrap(word.wrapping_neg()));
        let inverted = complement(BinaryOp::Xor, -1, !word);
        let found = [self.recipe_by_digits(word), negated, inverted].into_iter().flatten();
        found.map(|(recipe, _)| recipe).min_by_key(Vec::len).expect("the verdict demands immediates and addition")
    }

    /// Builds the high digits, shifts them up and adds the lowest.
    fn recipe_by_digits(&self, word: i64) -> Option<(Recipe, Source)> {
        if self.can_carry(word) {
            return Some((Recipe::new(), Source::Word(word)));
        }
        let (word, highest) = (self.unsigned(word), self.immediates.highest() as u64);
        let digit = if word - highest.min(word) <= highest { highest } else { word & highest };
        let rest = self.wrap((word - digit) as i64);
        let count = if self.can_carry(rest) { 0 } else { rest.trailing_zeros() };
        let (signed, unsigned) = (rest >> count, self.wrap((self.unsigned(rest) >> count) as i64));
        let (mut recipe, mut source) = self.recipe_by_digits(if self.can_carry(signed) { signed } else { unsigned })?;
        self.shift_left(&mut recipe, &mut source, count)?;
        if digit != 0 {
            self.add(&mut recipe, source, digit as i64)?;
        }
        Some((recipe, Source::Previous))
    }

    fn add(&self, recipe: &mut Recipe, source: Source, word: i64) -> Option<()> {
        recipe.push((self.binary(BinaryOp::Add)?, [source, Source::Word(word)].into()));
        Some(())
    }

    /// Appends the fewest steps that shift `source` left.
    pub fn shift_left(&self, recipe: &mut Recipe, source: &mut Source, mut count: u32) -> Option<()> {
        while count > 0 {
            let variable = self.binary(BinaryOp::Shl).map(|op| {
                let by = self.immediates.highest().min(count.into());
                (by as u32, op, SmallVec::from([*source, Source::Word(by)]))
            });
            let fixed = (1..=count).rev().find_map(|by| {
                Some((by, self.find(Meaning::WithConstant(BinaryOp::Shl, by))?, SmallVec::from_slice(&[*source])))
            });
            let doubling = self.binary(BinaryOp::Add).map(|op| (1, op, SmallVec::from([*source; 2])));
            let (by, op, inputs) = [doubling, variable, fixed].into_iter().flatten().max_by_key(|&(by, ..)| by)?;
            recipe.push((op, inputs));
            (*source, count) = (Source::Previous, count - by);
        }
        Some(())
    }
}
