//! The words of memory that the back end itself needs, handed out in the order in which they are first asked for.

use std::ops::Range;

use rustc_hash::FxHashMap;

use tram_schedule::Immediate;

/// What a word is for. Equal purposes share one word.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Constant(Immediate),
    /// An argument or a result for which there is no register.
    Overflow(usize),
    /// The home of a value between regions.
    Slot(usize),
    /// The home of a value within a region.
    Spill(usize),
}

#[derive(Clone)]
pub(super) struct Pool {
    /// What is left of the low addresses.
    low: Range<u64>,
    /// Where the pool goes on once those are gone.
    pub end: u64,
    addresses: FxHashMap<Purpose, u32>,
    tables: FxHashMap<Vec<Immediate>, u32>,
    spill_count: usize,
    /// The words that have contents at the start.
    pub contents: Vec<(u32, Immediate)>,
}

impl Pool {
    pub fn new(low: Range<u64>, end: u64) -> Self {
        Self {
            low,
            end,
            addresses: FxHashMap::default(),
            tables: FxHashMap::default(),
            spill_count: 0,
            contents: Vec::new(),
        }
    }

    pub fn address(&mut self, purpose: Purpose) -> u32 {
        if let Some(&address) = self.addresses.get(&purpose) {
            return address;
        }
        let address = self.upcoming(0);
        *(if self.low.is_empty() { &mut self.end } else { &mut self.low.start }) += 4;
        self.addresses.insert(purpose, address);
        if let Purpose::Constant(immediate) = purpose {
            self.contents.push((address, immediate));
        }
        address
    }

    /// The address that a word has, or would get now.
    pub fn peek(&self, purpose: Purpose) -> u32 {
        self.addresses.get(&purpose).copied().unwrap_or_else(|| self.upcoming(0))
    }

    /// The address of a run of constant words. Equal runs share it.
    pub fn table(&mut self, words: Vec<Immediate>) -> u32 {
        *self.tables.entry(words).or_insert_with_key(|words| {
            let start = self.end as u32;
            for &word in words {
                self.contents.push((self.end as u32, word));
                self.end += 4;
            }
            start
        })
    }

    /// The address that a spill slot has, or will have if `keep_spills` is the next to take words.
    pub fn spill_address(&self, slot: usize) -> u32 {
        self.addresses.get(&Purpose::Spill(slot)).copied().unwrap_or_else(|| self.upcoming(slot - self.spill_count))
    }

    pub fn keep_spills(&mut self, count: usize) {
        (self.spill_count..count).for_each(|slot| _ = self.address(Purpose::Spill(slot)));
        self.spill_count = self.spill_count.max(count);
    }

    fn upcoming(&self, skipped: usize) -> u32 {
        let address = self.low.start + 4 * skipped as u64;
        (if address < self.low.end { address } else { self.end + address - self.low.end }) as u32
    }
}
