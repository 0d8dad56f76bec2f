//! Chooses the members of archives that a program needs.
//!
//! The rules are a Unix linker's. An archive is searched where it stands, for the names that are undefined there, and a
//! group again at its end. A weak reference brings no member in, and a weak definition keeps one out. Where such a
//! linker would stop with a name undefined, all archives are searched once more, so their order is never an error.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::library::Symbols;

/// A file or a member, as far as the choice goes.
pub(super) struct Candidate<'a> {
    pub file: usize,
    pub is_lazy: bool,
    pub symbols: &'a Symbols,
}

struct Choice<'a> {
    candidates: &'a [Candidate<'a>],
    definers: HashMap<&'a str, Vec<usize>>,
    chosen: BTreeSet<usize>,
    defined: HashSet<&'a str>,
    undefined: HashSet<&'a str>,
    /// The members that define a name that was undefined at some time.
    offers: BTreeSet<usize>,
}

/// The candidates to link. They come in the order of their files, to which `groups` refers.
pub(super) fn choose<'a>(
    candidates: &'a [Candidate<'a>],
    groups: &[Range<usize>],
    wanted: impl IntoIterator<Item = &'a str>,
) -> BTreeSet<usize> {
    let mut definers = HashMap::<_, Vec<_>>::new();
    for (index, member) in candidates.iter().enumerate().filter(|(_, candidate)| candidate.is_lazy) {
        member.symbols.defined.iter().for_each(|name| definers.entry(name.as_str()).or_default().push(index));
    }
    let (chosen, defined, undefined, offers) = Default::default();
    let mut choice = Choice { candidates, definers, chosen, defined, undefined, offers };
    wanted.into_iter().for_each(|name| choice.need(name));

    let start = |file| candidates.partition_point(|candidate| candidate.file < file);
    for file in 0..candidates.last().map_or(0, |last| last.file + 1) {
        let own = start(file)..start(file + 1);
        own.clone().filter(|&index| !candidates[index].is_lazy).for_each(|index| choice.take(index));
        choice.search(own);
        for group in groups.iter().filter(|group| group.end == file + 1) {
            choice.search(start(group.start.min(file))..start(group.end));
        }
    }
    choice.search(0..candidates.len());
    choice.chosen
}

impl<'a> Choice<'a> {
    fn need(&mut self, name: &'a str) {
        if !self.defined.contains(name) && self.undefined.insert(name) {
            self.offers.extend(self.definers.get(name).into_iter().flatten());
        }
    }

    fn take(&mut self, index: usize) {
        let symbols = self.candidates[index].symbols;
        self.chosen.insert(index);
        for name in &symbols.defined {
            self.undefined.remove(name.as_str());
            self.defined.insert(name);
        }
        symbols.needed.iter().for_each(|name| self.need(name));
    }

    /// Goes round these candidates until none has more to give.
    fn search(&mut self, among: Range<usize>) {
        let mut from = among.start;
        while let Some(&index) = self.offers.range(from..among.end).chain(self.offers.range(among.clone())).next() {
            self.offers.remove(&index);
            if self.candidates[index].symbols.defined.iter().any(|name| self.undefined.contains(name.as_str())) {
                self.take(index);
            }
            from = index;
        }
    }
}
