//! The operations that a scheduler may add to a region's: spills, reloads, arithmetic on known numbers, and copies
//! through a unit.
//!
//! Memory is kept by *cells*: what one load of a class reads. Where a class goes to memory a word at a time, each word
//! of a slot is a cell of the class of words. A vector is then taken apart into [`Fact::Word`]s, and is itself again
//! once all are inserted in order, from the first on.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use tram_osal::BinaryOp;
use tram_target::{ClassId, Meaning, Memory, RegisterClass, Target};

use super::claims::{Claim, ClaimSet, Claims, Fact};
use super::processor::{Symbol, Trigger, UNKNOWN};
use crate::code::SpillSlot;
use crate::region::{Backing, Immediate, Region, Val};

pub(super) struct Inserted<'a> {
    target: &'a Target<'a>,
    /// The values that are each constant.
    constants: FxHashMap<Immediate, SmallVec<[Val; 2]>>,
    /// The cells of the spill slots and of the backings. No node changes these, and none overlaps another.
    memory: FxHashMap<SpillSlot, Symbol>,
    /// Those of the spill slots.
    writable: FxHashSet<SpillSlot>,
    /// This cycle's spills, which this cycle's loads do not see.
    spills: Vec<(SpillSlot, Symbol)>,
}

/// The cells of a register in memory, each with the index of its word unless it holds the whole.
fn cells(target: &Target, (id, address): SpillSlot) -> SmallVec<[(SpillSlot, Option<u32>); 4]> {
    let class = &target.classes[id];
    match class.memory {
        Memory::Whole { .. } => smallvec![((id, address), None)],
        Memory::ByWords { .. } => {
            target.words_of(class, address).map(|(index, address)| ((ClassId::WORDS, address), Some(index))).collect()
        }
    }
}

impl<'a> Inserted<'a> {
    pub fn new(target: &'a Target<'a>, region: &Region, spill_slots: &[SpillSlot], claims: &mut Claims) -> Self {
        let (mut constants, mut memory) = (FxHashMap::<_, SmallVec<_>>::default(), FxHashMap::default());
        for (value, info) in region.values.iter_enumerated() {
            if let Some((immediate, _)) = info.immediate {
                constants.entry(immediate).or_default().push(value);
            }
            match (info.backing, target.find_class(info.ty)) {
                (Some(Backing::Computed(word)), _) => constants.entry(Immediate::Word(word)).or_default().push(value),
                (Some(Backing::Memory { address, .. }), Some(class)) => {
                    for (cell, word) in cells(target, (class, address)) {
                        let fact = word.map_or(Fact::Value(value), |index| Fact::Word(value, index));
                        let held = memory.entry(cell).or_insert(UNKNOWN);
                        *held = claims.add(claims.of(*held).chain([Claim::whole(fact, 0)]).collect());
                    }
                }
                _ => {}
            }
        }
        let writable = spill_slots.iter().flat_map(|&slot| cells(target, slot)).map(|(cell, _)| cell).collect();
        Self { target, constants, memory, writable, spills: Vec::new() }
    }

    /// What is known of the result, if the operation is one of these. It runs only on paths that pass `behind` exits,
    /// and its guard holds on all that pass `past_exits`.
    pub fn run(
        &mut self,
        claims: &mut Claims,
        trigger: &Trigger,
        behind: usize,
        past_exits: usize,
    ) -> Option<ClaimSet> {
        let (target, opcode) = (self.target, trigger.opcode);
        let address = |claims: &Claims| {
            let is_plain = opcode.binding.exact && opcode.binding.space == Some(target.data_space);
            let (address, _) = number(claims, trigger, 0).filter(|&(_, exits)| is_plain && exits <= behind)?;
            u32::try_from(target.unsigned(address)).ok()
        };
        for (id, class) in target.classes.iter_enumerated() {
            match class.memory {
                Memory::Whole { load, .. } if load == opcode.op => {
                    return Some(copy(claims, *self.memory.get(&(id, address(claims)?))?, past_exits));
                }
                Memory::Whole { store, .. } if store == opcode.op => {
                    let cell = Some((id, address(claims)?)).filter(|cell| self.writable.contains(cell))?;
                    let stored = claims.truncate(trigger.inputs[1], class.ty.bits());
                    self.spills.push((cell, claims.add(copy(claims, stored, past_exits))));
                    return Some(ClaimSet::new());
                }
                Memory::ByWords { extract, insert } if [extract, insert].contains(&opcode.op) => {
                    return self.move_word(claims, trigger, class, past_exits);
                }
                _ => {}
            }
        }
        self.compute(claims, trigger, past_exits)
    }

    /// For the extraction or the insertion of a word.
    fn move_word(
        &self,
        claims: &Claims,
        trigger: &Trigger,
        class: &RegisterClass,
        past_exits: usize,
    ) -> Option<ClaimSet> {
        let words = class.ty.bits() / self.target.word_bits;
        let (index, exits) = number(claims, trigger, 1).filter(|_| trigger.opcode.binding.exact)?;
        let (index, past_exits) = (u32::try_from(index).ok().filter(|&it| it < words)?, past_exits.max(exits));
        let vector = || claims.whole(trigger.inputs[0]);
        let extracted = |claim: Claim| match claim.fact {
            Fact::Value(value) => Some(Claim::whole(Fact::Word(value, index), claim.past_exits)),
            _ => None,
        };
        let inserted = |word: Claim| {
            let Fact::Word(value, own) = word.fact else { return None };
            let start = || vector().find(|it| it.fact == Fact::Start(value, index)).map(|it| it.past_exits);
            let exits = if index == 0 { 0 } else { start()? };
            let fact = if index + 1 == words { Fact::Value(value) } else { Fact::Start(value, index + 1) };
            (own == index).then_some(Claim::whole(fact, word.past_exits.max(exits)))
        };
        let result: ClaimSet = match trigger.inputs.get(2) {
            None => vector().filter_map(extracted).collect(),
            Some(&word) => claims.whole(word).filter_map(inserted).collect(),
        };
        (!result.is_empty()).then(|| result.into_iter().map(|claim| claim.past(past_exits)).collect())
    }

    /// For a step of a recipe, or a copy through a unit.
    fn compute(&self, claims: &Claims, trigger: &Trigger, past_exits: usize) -> Option<ClaimSet> {
        let (target, opcode) = (self.target, trigger.opcode);
        let number = |input| number(claims, trigger, input);
        let (operator, numbers) = match opcode.operation.meaning {
            Meaning::Binary(operator) => (operator, [number(0), number(1)]),
            Meaning::WithConstant(operator, constant) => (operator, [number(0), Some((constant.into(), 0))]),
            _ => return None,
        };
        let mut result = ClaimSet::new();
        // A recipe works on known numbers.
        if let [Some((left, left_past)), Some((right, right_past))] = numbers
            && opcode.binding.exact
        {
            let word = operator.compute(target.word_bits, target.unsigned(left), target.unsigned(right))?;
            let (word, exits) = (Immediate::Word(target.wrap(word as i64)), past_exits.max(left_past).max(right_past));
            result.extend(self.constant(word).into_iter().map(|claim| claim.past(exits)));
        }
        // Where only a result port can guard, a value gets there by an operation with zero.
        if matches!(operator, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or | BinaryOp::Xor) {
            for (kept, &symbol) in trigger.inputs.iter().enumerate() {
                if let Some((0, exits)) = numbers[1 - kept]
                    && (kept == 0 || operator.is_commutative())
                {
                    let cut = |claim: Claim| Claim { bits: claim.bits.min(target.word_bits), ..claim };
                    result.extend(copy(claims, symbol, exits.max(past_exits)).into_iter().map(cut));
                }
            }
        }
        Some(result).filter(|result| !result.is_empty())
    }

    pub fn constant(&self, immediate: Immediate) -> ClaimSet {
        let number = if let Immediate::Word(word) = immediate { Some(Fact::Number(word)) } else { None };
        let values = self.constants.get(&immediate).into_iter().flatten().map(|&value| Fact::Value(value));
        number.into_iter().chain(values).map(|fact| Claim::whole(fact, 0)).collect()
    }

    pub fn end_cycle(&mut self) {
        self.memory.extend(self.spills.drain(..));
    }
}

/// If an input is a known number: which, and after how many exits.
fn number(claims: &Claims, trigger: &Trigger, input: usize) -> Option<(i64, usize)> {
    claims.number(trigger.inputs[input], trigger.opcode.binding.inputs[input].bits)
}

/// The claims on a copy that is made only on the paths that pass so many exits.
fn copy(claims: &Claims, symbol: Symbol, past_exits: usize) -> ClaimSet {
    claims.of(symbol).map(|claim| claim.past(past_exits)).collect()
}
