//! Compiles C to scheduled moves.

#[doc(hidden)]
pub mod ir;
