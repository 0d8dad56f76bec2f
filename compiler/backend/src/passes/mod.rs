//! The passes over the IR. None renumbers blocks: one that is removed is left empty.

mod dead;
pub(crate) mod duplicate;
mod emit;
mod fold;
pub(crate) mod hardware_loop;
pub(crate) mod hoist;
pub(crate) mod if_convert;
mod kernel;
pub(crate) mod offsets;
pub(crate) mod overlap;
pub(crate) mod points_to;
pub(crate) mod reassociate;
pub(crate) mod selects;
mod simple_loop;
pub(crate) mod simplify;
#[cfg(test)]
mod tests;
mod tidy;
