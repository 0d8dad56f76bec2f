//! The starter machines, embedded from `machines/`.

use crate::Machine;

macro_rules! embed {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../machines/", $name, ".adf")))),*]
    };
}

const FILES: [(&str, &str); 9] =
    embed!["minimal", "fast", "quad", "quad-logic", "big-endian", "clustered", "wide", "vector", "quad-writable"];

/// The names of the shipped machines, the smallest first.
pub fn shipped_names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|&(name, _)| name)
}

/// The shipped machine of that name. Its first comment describes it.
pub fn shipped(name: &str) -> Option<Machine> {
    let &(name, text) = FILES.iter().find(|&&(known, _)| known == name)?;
    Some(Machine::parse(name, text).expect("shipped machines are valid").0)
}
