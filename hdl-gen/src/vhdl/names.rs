//! Turns the ADF's names into identifiers that are legal and distinct in VHDL, and in the Verilog made from it.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_adf::Part;

/// The keywords of both languages, and the names that the libraries and the fixed files declare.
const RESERVED: &str = include_str!("../../vhdl/reserved.txt");

/// A set of identifiers that differ in more than case.
#[derive(Clone)]
pub(crate) struct Names {
    taken: RefCell<FxHashSet<String>>,
    given: RefCell<FxHashMap<(Option<Part>, String), String>>,
}

impl Names {
    pub fn new() -> Self {
        let words = RESERVED.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
        Self { taken: RefCell::new(words.map(String::from).collect()), given: RefCell::default() }
    }

    /// The identifier made of these words. The same owner and words always give the same one.
    pub fn of(&self, owner: impl Into<Option<Part>>, words: &[&str]) -> String {
        let key = (owner.into(), words.join("\0"));
        self.given.borrow_mut().entry(key).or_insert_with(|| self.fresh(&words.join("_"))).clone()
    }

    /// An identifier that has not been given before, as close to `wanted` as can be.
    pub fn fresh(&self, wanted: &str) -> String {
        let stem = identifier(wanted);
        let mut taken = self.taken.borrow_mut();
        let mut candidates = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        candidates.find(|name| taken.insert(name.to_ascii_lowercase())).unwrap_or_default()
    }
}

/// The text's letters and digits, with single underscores for the rest.
pub(crate) fn identifier(text: &str) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("x{name}") }
}
