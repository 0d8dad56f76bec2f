//! Turns the ADF's names into identifiers that are legal and distinct in VHDL, and in the Verilog made from it.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_adf::Part;

/// The keywords of both languages, the names that the libraries declare, and those of the fixed design units.
const RESERVED: &str = include_str!("../../vhdl/reserved.txt");

/// The names that are declared within the fixed design units.
const DECLARED: &str = include_str!("../../vhdl/declared.txt");

/// A scope: a set of identifiers that differ in more than case.
#[derive(Default)]
pub(crate) struct Names<'a> {
    outer: Option<&'a Names<'a>>,
    taken: RefCell<FxHashSet<String>>,
    given: RefCell<FxHashMap<Key, String>>,
    /// The number that each stem had last, where the search for a free one goes on.
    numbers: RefCell<FxHashMap<String, u32>>,
}

/// An owner and its words.
type Key = (Option<Part>, String);

impl Names<'_> {
    /// The scope of everything that is generated.
    pub fn new() -> Self {
        Self::without(&[RESERVED, DECLARED])
    }

    /// The scope of the users' entities.
    pub fn of_entities() -> Self {
        Self::without(&[RESERVED])
    }

    fn without(lists: &[&str]) -> Self {
        let lines = lists.iter().flat_map(|list| list.lines());
        let words = lines.filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
        Self { taken: RefCell::new(words.map(String::from).collect()), ..Self::default() }
    }

    /// A scope that sees this one's names, and keeps its own to itself.
    pub fn inner(&self) -> Names<'_> {
        Names { outer: Some(self), ..Names::default() }
    }

    /// The identifier made of these words. The same owner and words always give the same one.
    pub fn of(&self, owner: impl Into<Option<Part>>, words: &[&str]) -> String {
        let key = (owner.into(), words.join("\0"));
        self.find(&key).unwrap_or_else(|| {
            let name = self.fresh(&words.join("_"));
            self.given.borrow_mut().insert(key, name.clone());
            name
        })
    }

    /// An identifier that has not been given before, as close to `wanted` as can be.
    pub fn fresh(&self, wanted: &str) -> String {
        let stem = identifier(wanted);
        let mut name = stem.clone();
        while self.is_taken(&name.to_ascii_lowercase()) {
            let mut numbers = self.numbers.borrow_mut();
            let number = numbers.entry(stem.to_ascii_lowercase()).or_insert(1);
            *number += 1;
            name = format!("{stem}_{number}");
        }
        self.taken.borrow_mut().insert(name.to_ascii_lowercase());
        name
    }

    fn find(&self, key: &Key) -> Option<String> {
        self.given.borrow().get(key).cloned().or_else(|| self.outer?.find(key))
    }

    fn is_taken(&self, lower_case: &str) -> bool {
        self.taken.borrow().contains(lower_case) || self.outer.is_some_and(|outer| outer.is_taken(lower_case))
    }
}

/// The text's letters and digits, with single underscores for the rest.
pub(crate) fn identifier(text: &str) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("x{name}") }
}

#[cfg(test)]
mod tests {
    use super::Names;

    #[test]
    fn an_inner_scope_avoids_the_outer_names_and_adds_none() {
        let outer = Names::new();
        assert_eq!([outer.of(None, &["a", "b"]), outer.fresh("sum_3")], ["a_b", "sum_3"]);
        let inner = outer.inner();
        assert_eq!([inner.of(None, &["a", "b"]), inner.of(None, &["a_b"])], ["a_b", "a_b_2"]);
        let fresh = ["sum", "Sum", "sum", "signal"].map(|name| inner.fresh(name));
        assert_eq!(fresh, ["sum", "Sum_2", "sum_4", "signal_2"]);
        assert_eq!(outer.fresh("sum"), "sum");
    }
}
