//! The back end: from the IR to a program of moves.
//!
//! [`compile`] runs the passes, which shape the IR for the machine, and then generates code: it cuts each function into
//! regions, gives values their places between those, has the scheduler turn each region into moves, and links.
//! `pipeline.rs` lists the steps, and `docs/passes.md` describes them.

mod effects;
mod error;
mod estimate;
mod generate;
mod linear;
mod map;
mod pass;
mod passes;
mod pipeline;
mod placement;
mod record;
mod report;
mod settings;
#[cfg(test)]
mod tests;
mod tuning;

pub use error::Error;
pub use estimate::estimate;
pub use generate::Sequence;
pub use map::{Area, Contents, Map, StackFrame};
pub use pass::Pass;
pub use passes::loops::iterations;
pub use pipeline::{Dumps, Output, compile, prepare};
pub use placement::Placement;
pub use report::{Limit, LoopReport, Report, Resource};
pub use settings::{Effort, Settings};
