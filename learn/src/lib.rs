//! What tram can take from a target that LLVM already has.
//!
//! A [`Target`] is a set of `.td` files, both as text and as the records that `llvm-tblgen` resolves them to. No
//! TableGen is evaluated here. From the text come [`Lessons`]: which properties an instruction has, and through which
//! classes and parameters its authors hand them down. [`Lessons::rewrite`] lays out a table's description in the same
//! way. From the records comes a [`Draft`] of a table.
//!
//! The first part follows Geng et al., *Automatic Target Description File Generation* (2023).

#![warn(missing_docs)]

mod features;
mod import;
mod lessons;
mod like;
mod target;
mod template;
mod trace;

pub use import::{Draft, ImportOptions};
pub use lessons::{Lessons, Property, TokenCounts};
pub use like::{Choice, Rewritten};
pub use target::Target;
