//! The options with which a program is compiled and run, and what they do.
//!
//! The command line puts these groups of options into its commands. The designer reads the same words as a [`Launch`],
//! so an option means the same in both.
//!
//! ```
//! let launch = tram_run::Launch::parse(["fir.c", "-Os", "-DTAPS=64", "--max-cycles", "1000", "--", "input.txt"])?;
//! assert_eq!(launch.sources().clang_options, ["-DTAPS=64"]);
//! assert_eq!(launch.max_cycles(), Some(1000));
//! # Ok::<(), tram_support::Diagnostic>(())
//! ```

#![warn(missing_docs)]

mod anchor;
mod compilation;
mod cycles;
mod interface;
mod launch;
mod linker;
mod placement;
mod sources;
mod spelling;
mod subject;
mod surroundings;

pub use anchor::{anchored, anchored_device};
pub use compilation::{COMPILER, CompilerArgs};
pub use cycles::parse_cycles;
pub use launch::Launch;
pub use sources::SourceArgs;
pub use spelling::{respelled, usage};
pub use subject::{Subject, explain, extend_table};
pub use surroundings::{DeviceArgs, LoadArgs, SURROUNDINGS, SurroundingArgs, area_and_file, dependences, refusal};
