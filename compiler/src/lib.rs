//! Compiles C to scheduled moves.

pub mod frontend;
#[doc(hidden)]
pub mod ir;
