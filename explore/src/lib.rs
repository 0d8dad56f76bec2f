//! Lets tram propose the operations and the machine.
//!
//! [`suggest`] mines the hot code of programs for custom operations, and [`explore`] searches for machines. Both trust
//! models only to choose what to try: every cycle count comes from compiling the programs, simulating them and checking
//! their output. [`advise`] does the same for single edits, loop by loop, and [`differences`] and [`Measurement`] compare
//! two designs.
//!
//! ```no_run
//! use tram_compiler::Sources;
//! use tram_explore::{Monitor, SuggestOptions, Suggestions, Task, suggest};
//!
//! let sources = Sources { files: vec!["sha.c".into()], ..Sources::default() };
//! let task = Task::new(tram_adf::shipped("quad").unwrap(), tram_osal::Opset::shipped(), vec![sources]);
//! let mut folder = Suggestions::folder(&task, "suggested".as_ref(), false)?;
//! let found = suggest(&task, &SuggestOptions::default(), &Monitor::default())?;
//! for suggestion in &found.ranked {
//!     println!("{} saves {} cycles", suggestion.operation.description, suggestion.cycles_saved);
//! }
//! found.write(&mut folder)?;
//! # Ok::<(), tram_support::Diagnostics>(())
//! ```

#![warn(missing_docs)]

mod advise;
mod compare;
pub mod edit;
mod evaluate;
mod install;
mod mine;
mod monitor;
mod report;
mod search;
mod stored;
mod suggest;
mod task;
#[cfg(test)]
mod testing;

pub use advise::{Advice, AdviseOptions, Bench, Edit, Effect, Extent, advise};
pub use compare::{Difference, HotLoop, Measurement, Site, differences};
pub use evaluate::{Figures, Job, Launcher};
pub use install::install;
pub use mine::Limits;
pub use monitor::{Monitor, Progress};
pub use report::{Exploration, Point};
pub use search::{ExploreOptions, explore, resize_vectors};
pub use suggest::table::{TableFigures, TableSuggestions, TableTask, suggest_for_table};
pub use suggest::{SuggestOptions, Suggestion, Suggestions, suggest};
pub use task::{Stimulus, Task};
