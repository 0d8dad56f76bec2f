//! The words that a program has put into its machine's instruction memory.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_adf::Machine;
use tram_program::encoding::{Encoding, Word};

use crate::Cause;
use crate::step::Code;

/// A write takes a cycle to leave its unit and one to be stored. The word's fetch then takes at most one more than the
/// delay slots.
const CYCLES_BESIDE_DELAY_SLOTS: u64 = 3;

/// Cycles are counted without wait states here.
#[derive(Clone, Default)]
pub(crate) struct InstructionMemory {
    writable: Range<u32>,
    width: u32,
    /// The cycles from a write until the instruction may run.
    pub(super) delay: u64,
    /// Checkpoints share them until one changes.
    words: Arc<FxHashMap<u32, Entry>>,
    /// How many writes have changed anything.
    pub changes: u64,
    /// The addresses that have changed since they were listed, perhaps more than once.
    pub(super) changed: Vec<u32>,
    /// Those that have steps.
    pub(super) decoded: FxHashSet<u32>,
}

#[derive(Clone)]
struct Entry {
    /// Hardware has anything in a part that has not been written.
    parts: Box<[Option<u32>]>,
    /// The cycle of its last change.
    changed: u64,
}

impl InstructionMemory {
    pub fn new(machine: &Machine, code: &Code) -> Self {
        let Some(room) = code.room else { return Self::default() };
        let (width, delay) = (Encoding::new(machine).width, u64::from(code.delay_slots) + CYCLES_BESIDE_DELAY_SLOTS);
        Self { writable: room.end + 1..code.len(), width, delay, ..Self::default() }
    }

    /// Tells whether it has changed an instruction that is decoded.
    pub fn write(&mut self, address: u32, part: u32, bits: u32, cycle: u64) -> Result<bool, Cause> {
        if !self.writable.contains(&address) {
            return Err(Cause::Unwritable { address, writable: self.writable.clone() });
        }
        let parts = self.width.div_ceil(u32::BITS);
        if part >= parts {
            return Ok(false);
        }
        let bits = Some(bits & tram_osal::mask(self.width_of(part)) as u32);
        let new = || Entry { parts: vec![None; parts as usize].into(), changed: cycle };
        let entry = Arc::make_mut(&mut self.words).entry(address).or_insert_with(new);
        if std::mem::replace(&mut entry.parts[part as usize], bits) == bits {
            return Ok(false);
        }
        (entry.changed, self.changes) = (cycle, self.changes + 1);
        if self.changed.last() != Some(&address) {
            self.changed.push(address);
        }
        Ok(self.decoded.contains(&address))
    }

    fn width_of(&self, part: u32) -> u32 {
        (self.width - part * u32::BITS).min(u32::BITS)
    }

    /// Those that have been written to, in no order.
    pub(super) fn addresses(&self) -> impl Iterator<Item = u32> {
        self.words.keys().copied()
    }

    /// The cycles since an instruction changed; none if it never has.
    pub(super) fn age(&self, address: u32, now: u64) -> Option<u64> {
        Some(now - self.words.get(&address)?.changed)
    }

    /// The word at an address that has been written to, or else the first part that it lacks.
    pub(super) fn word(&self, address: u32) -> Result<Word, u32> {
        let mut word = Word::zero(self.width);
        for (part, bits) in (0..).zip(&self.words[&address].parts) {
            word.set(part * u32::BITS, self.width_of(part), bits.ok_or(part)?.into());
        }
        Ok(word)
    }
}
