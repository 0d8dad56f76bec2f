//! Random testing of the whole toolchain, and of the [`parsers`].
//!
//! A [`Case`] is a random program, a random machine with its address spaces, and random custom operations, all drawn
//! from one seed for one [`Kind`]. A [`Judge`] runs it on the host and with `tram run`, or QEMU for a table, which must agree, and can
//! shrink a case on which they do not.

mod case;
mod compilettes;
mod judge;
mod long_words;
mod loops;
mod operations;
pub mod parsers;
mod process;
mod reduce;
mod spaces;
mod vectors;

pub use case::{Case, Kind};
pub use compilettes::compilette;
pub use judge::{Failure, Judge};
pub use reduce::reduce;

/// One of the choices. Naming one twice makes it twice as likely.
fn pick<T: Copy>(rng: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
