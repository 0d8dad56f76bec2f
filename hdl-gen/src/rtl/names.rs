//! Turns the ADF's names into identifiers that are legal and distinct in both languages.

use std::cell::RefCell;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_adf::Part;

type Words = LazyLock<FxHashSet<&'static str>>;

/// The keywords of both languages, the names that the libraries declare, and those of the fixed design units.
static RESERVED: Words = LazyLock::new(|| words(include_str!("reserved.txt")));

/// The names that `tram_pkg` declares.
static HELPERS: Words = LazyLock::new(|| words("clock_mhz sign_extend to_flag to_index to_vector zero_extend rtl"));

/// The fixed ports, and the names that are declared within the testbenches.
static DECLARED: Words = LazyLock::new(|| words(include_str!("declared.txt")));

fn words(list: &'static str) -> FxHashSet<&'static str> {
    list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
}

/// A scope: a set of identifiers that differ in more than case.
#[derive(Default)]
pub(crate) struct Names {
    fixed: Vec<&'static Words>,
    taken: RefCell<FxHashSet<String>>,
    given: RefCell<FxHashMap<Key, String>>,
    /// The number that each stem had last, where the search for a free one goes on.
    numbers: RefCell<FxHashMap<String, u32>>,
}

/// An owner and its words.
type Key = (Option<Part>, String);

impl Names {
    /// The scope of all modules and their ports.
    pub fn of_design() -> Self {
        Self { fixed: vec![&RESERVED, &HELPERS, &DECLARED], ..Self::default() }
    }

    /// The scope within one module.
    pub fn of_module() -> Self {
        Self { fixed: vec![&RESERVED, &HELPERS], ..Self::default() }
    }

    /// The scope of the users' entities.
    pub fn of_entities() -> Self {
        Self { fixed: vec![&RESERVED], ..Self::default() }
    }

    /// Takes an identifier that another scope has given.
    pub fn claim(&self, name: &str) {
        self.taken.borrow_mut().insert(name.to_ascii_lowercase());
    }

    /// The part that each identifier was made for.
    pub fn owners(&self) -> FxHashMap<String, Part> {
        self.given.borrow().iter().filter_map(|((owner, _), name)| Some((name.clone(), (*owner)?))).collect()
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
        self.claim(&name);
        name
    }

    fn find(&self, key: &Key) -> Option<String> {
        self.given.borrow().get(key).cloned()
    }

    fn is_taken(&self, lower_case: &str) -> bool {
        self.taken.borrow().contains(lower_case) || self.fixed.iter().any(|words| words.contains(lower_case))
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
    fn names_differ_in_more_than_case_and_avoid_keywords() {
        let names = Names::of_design();
        names.claim("Sum_3");
        assert_eq!(
            [&["a", "b"][..], &["a_b"], &["a", "b"]].map(|words| names.of(None, words)),
            ["a_b", "a_b_2", "a_b"]
        );
        let fresh = ["sum", "Sum", "sum", "signal", "wire"].map(|name| names.fresh(name));
        assert_eq!(fresh, ["sum", "Sum_2", "sum_4", "signal_2", "wire_2"]);
    }
}
