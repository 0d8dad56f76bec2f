//! The passes over the IR. None renumbers blocks: one that is removed is left empty.

mod dead;
pub(crate) mod duplicate;
pub(crate) mod emit;
mod fold;
pub(crate) mod hoist;
pub(crate) mod if_convert;
pub(crate) mod loops;
pub(crate) mod notes;
pub(crate) mod offsets;
pub(crate) mod points_to;
pub(crate) mod reassociate;
pub(crate) mod selects;
pub(crate) mod simplify;
#[cfg(test)]
mod tests;
mod tidy;
pub(crate) mod witnesses;
