//! What a DAG declares: state that a unit keeps between operations, and constant tables.
//!
//! Both are interned, so a [`Primitive`](crate::Primitive) that names one is still a small value that says all about
//! itself, and nodes can be copied from one flat form to another. Equal declarations are the same handle.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::{KnownBits, mask};

/// A register or a small array that each function unit holds for those of its operations that declare it. All of it
/// starts at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Storage(&'static Shape);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Shape {
    name: String,
    width: u32,
    declared: usize,
}

impl Storage {
    /// The storage of this name, with `entries` of 1 to 64 bits. One entry makes a register.
    pub fn new(name: &str, width: u32, entries: usize) -> Self {
        static KNOWN: Interner<Shape> = Interner::new();
        Self(KNOWN.intern(Shape { name: name.to_owned(), width, declared: entries }))
    }

    /// Its name: letters, digits and `_`. Case matters.
    pub fn name(self) -> &'static str {
        &self.0.name
    }

    /// What a DAG calls the entry with this index, such as `sum` or `taps[3]`.
    pub fn entry_name(self, index: usize) -> String {
        if self.entries() > 1 { format!("{}[{index}]", self.name()) } else { self.name().to_owned() }
    }

    /// Bits in each entry, 1 to 64.
    pub fn width(self) -> u32 {
        self.0.width
    }

    /// How many entries a unit must hold: a power of two, so that no index is out of range. 1 for a register.
    pub fn entries(self) -> usize {
        self.0.declared.next_power_of_two()
    }

    /// How many entries the DAG declares. A flat form never shows what the others hold.
    pub fn declared_entries(self) -> usize {
        self.0.declared
    }

    /// Two of these that have one name and differ, if there are such. No unit can hold both.
    pub fn clash(all: impl IntoIterator<Item = Self>) -> Option<[Self; 2]> {
        let mut all: Vec<_> = all.into_iter().collect();
        all.sort();
        all.windows(2).map(|pair| [pair[0], pair[1]]).find(|[a, b]| a.name() == b.name() && a != b)
    }

    /// Its name and size, such as `taps (8 × 16 bits)`. It has no sign, since each DAG may choose its own.
    pub fn describe(self) -> String {
        let count = if self.entries() > 1 { format!("{} × ", self.declared_entries()) } else { String::new() };
        format!("{} ({count}{} bit{})", self.name(), self.width(), if self.width() == 1 { "" } else { "s" })
    }

    /// The width of an index; 0 for a register, which takes none.
    pub fn index_width(self) -> u32 {
        self.entries().ilog2()
    }
}

impl fmt::Display for Storage {
    /// As a declaration, such as `u32 taps[8]`. The sign is no part of it, since each DAG may choose its own.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "u{} {}", self.width(), self.name())?;
        if self.entries() > 1 { write!(f, "[{}]", self.declared_entries()) } else { Ok(()) }
    }
}

/// A constant table. It has no name: two are equal if their contents are.
#[derive(Clone, Copy, Debug, PartialOrd, Ord)]
pub struct Table(&'static Contents);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Contents {
    /// A hash of the rest, which unlike the address is the same in every run.
    digest: u64,
    width: u32,
    entries: Vec<u64>,
    known: KnownBits,
}

impl Table {
    /// The table of these entries, cut to a width of 1 to 64 bits. Zeros fill it up to a power of two, at least 2.
    pub fn new(width: u32, entries: &[u64]) -> Self {
        static KNOWN: Interner<Contents> = Interner::new();
        let mut entries: Vec<_> = entries.iter().map(|entry| entry & mask(width)).collect();
        entries.resize(entries.len().next_power_of_two().max(2), 0);
        let known = entries.iter().map(|&entry| KnownBits::constant(entry, width)).reduce(KnownBits::either);
        let (digest, known) = (FxBuildHasher.hash_one((width, &entries)), known.expect("there are entries"));
        Self(KNOWN.intern(Contents { digest, width, entries, known }))
    }

    /// What holds for every entry.
    pub fn known(self) -> KnownBits {
        self.0.known
    }

    /// Bits in each entry, 1 to 64.
    pub fn width(self) -> u32 {
        self.0.width
    }

    /// One entry for each value of an index. They stay at this address for good.
    pub fn entries(self) -> &'static [u64] {
        &self.0.entries
    }

    /// The width of an index, at least 1.
    pub fn index_width(self) -> u32 {
        self.entries().len().ilog2()
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.digest.hash(state);
    }
}

/// Keeps one copy of each value until the process ends. The limits on a DAG keep those small.
struct Interner<T: 'static>(Mutex<FxHashSet<&'static T>>);

impl<T: Eq + Hash> Interner<T> {
    const fn new() -> Self {
        Self(Mutex::new(FxHashSet::with_hasher(FxBuildHasher)))
    }

    fn intern(&self, value: T) -> &'static T {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(&value).copied().unwrap_or_else(|| {
            let kept = &*Box::leak(Box::new(value));
            known.insert(kept);
            kept
        })
    }
}
