//! Tests of the designer, which work it without a display by clicks and keys.

mod conflicts;
mod editing;
mod exploring;
mod journey;
mod manners;
mod monkey;
mod operations;
mod robot;
mod running;
mod vectors;
