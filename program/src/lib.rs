//! Scheduled move programs: assembly text, TPEF and the legality checker.

mod model;

pub use model::*;
