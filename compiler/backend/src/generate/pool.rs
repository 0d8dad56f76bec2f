//! The memory that the back end itself needs, handed out in the order in which it is first asked for.

use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use tram_schedule::Immediate;
use tram_target::{ClassId, MOST_CLASSES, Target};

/// What a register's worth of memory is for. Equal purposes share it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Constant(Immediate),
    /// A wide value of all zeros.
    Zeros(ClassId),
    /// An argument or a result for which there is no register.
    Overflow(ClassId, usize),
    /// The home of a value between regions.
    Slot(ClassId, usize),
    /// The home of a value within a region.
    Spill(ClassId, usize),
}

#[derive(Clone)]
pub(super) struct Pool {
    /// What is left of the low addresses, which only words get.
    low: Range<u64>,
    /// Where the pool goes on once those are gone. It is a multiple of a word.
    pub end: u64,
    /// The bytes of a register of each class.
    sizes: IndexVec<ClassId, u64>,
    addresses: FxHashMap<Purpose, u32>,
    tables: FxHashMap<Vec<Immediate>, u32>,
    spill_counts: [usize; MOST_CLASSES],
    /// The words that have contents at the start.
    pub contents: Vec<(u32, Immediate)>,
}

impl Pool {
    pub fn new(target: &Target, low: Range<u64>, end: u64) -> Self {
        Self {
            low,
            end,
            sizes: target.classes.iter().map(|class| class.bytes().into()).collect(),
            addresses: FxHashMap::default(),
            tables: FxHashMap::default(),
            spill_counts: [0; MOST_CLASSES],
            contents: Vec::new(),
        }
    }

    /// The first of the low addresses that is still free.
    pub fn low_end(&self) -> u64 {
        self.low.start
    }

    fn word(&self) -> u64 {
        self.sizes[ClassId::WORDS]
    }

    pub fn address(&mut self, purpose: Purpose) -> u32 {
        if let Some(&address) = self.addresses.get(&purpose) {
            return address;
        }
        let (class, word) = match purpose {
            Purpose::Constant(immediate) => (ClassId::WORDS, Some(immediate)),
            Purpose::Zeros(class) => (class, Some(Immediate::Word(0))),
            Purpose::Overflow(class, _) | Purpose::Slot(class, _) | Purpose::Spill(class, _) => (class, None),
        };
        let (address, size) = (self.upcoming(class, 0), self.sizes[class]);
        *(if class == ClassId::WORDS && !self.low.is_empty() { &mut self.low.start } else { &mut self.end }) =
            address + size;
        self.addresses.insert(purpose, address as u32);
        let words = (address..address + size).step_by(self.word() as usize);
        self.contents.extend(words.filter_map(|address| Some((address as u32, word?))));
        address as u32
    }

    /// The address that a constant word has, or would get now.
    pub fn peek(&self, constant: Immediate) -> u32 {
        let known = self.addresses.get(&Purpose::Constant(constant));
        known.copied().unwrap_or_else(|| self.upcoming(ClassId::WORDS, 0) as u32)
    }

    /// The address of a run of constant words. Equal runs share it.
    pub fn table(&mut self, words: Vec<Immediate>) -> u32 {
        let size = self.word();
        *self.tables.entry(words).or_insert_with_key(|words| {
            let start = self.end as u32;
            for &word in words {
                self.contents.push((self.end as u32, word));
                self.end += size;
            }
            start
        })
    }

    /// The address of so many bytes, whose contents are the caller's to write.
    pub fn reserve(&mut self, bytes: u64) -> u32 {
        let start = self.end;
        self.end += bytes.next_multiple_of(self.word());
        start as u32
    }

    /// The address that a spill slot has. For a new one it is a guess, which [`Self::keep_spills`] may confirm.
    pub fn spill_address(&self, class: ClassId, slot: usize) -> u32 {
        let guess = || self.upcoming(class, slot - self.spill_counts[class.index()]) as u32;
        self.addresses.get(&Purpose::Spill(class, slot)).copied().unwrap_or_else(guess)
    }

    /// Sets aside so many spill slots of each class, and says whether all are where they were guessed to be. That is
    /// so unless several classes grow at once.
    pub fn keep_spills(&mut self, counts: [usize; MOST_CLASSES]) -> bool {
        let new = self
            .sizes
            .indices()
            .flat_map(|class| (self.spill_counts[class.index()]..counts[class.index()]).map(move |slot| (class, slot)));
        let guesses: Vec<_> = new.map(|(class, slot)| (class, slot, self.spill_address(class, slot))).collect();
        let mut is_confirmed = true;
        for (class, slot, guess) in guesses {
            is_confirmed &= self.address(Purpose::Spill(class, slot)) == guess;
            self.spill_counts[class.index()] = slot + 1;
        }
        is_confirmed
    }

    fn upcoming(&self, class: ClassId, skipped: usize) -> u64 {
        let (size, skipped) = (self.sizes[class], skipped as u64);
        if class != ClassId::WORDS {
            let align = size.next_power_of_two();
            return self.end.next_multiple_of(align) + align * skipped;
        }
        let address = self.low.start + size * skipped;
        if address < self.low.end { address } else { self.end + address - self.low.end }
    }
}
