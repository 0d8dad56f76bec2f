//! Compiles C to scheduled moves.
