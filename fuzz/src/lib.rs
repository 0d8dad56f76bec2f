//! Random testing of the whole toolchain, and of the [`parsers`].
//!
//! A [`Case`] is a Csmith program, a random machine with its address spaces, and random custom operations, all drawn
//! from one seed. A [`Judge`] runs it on the host and with `tram run`, which must agree, and can shrink a case
//! on which they do not.

mod case;
mod judge;
mod operations;
pub mod parsers;
mod process;
mod reduce;
mod spaces;

pub use case::Case;
pub use judge::{Failure, Judge};
pub use reduce::reduce;
