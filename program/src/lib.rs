//! Scheduled move programs: the model, assembly text, TPEF, their bits, and a legality checker that knows no scheduler.
//!
//! ```
//! use tram_program::Program;
//!
//! let machine = tram_adf::shipped("minimal").unwrap();
//! let program = Program::parse("idle.tceasm", "CODE ;\nagain: . . . ;\n", &machine)?;
//! assert!(tram_program::check(&program, &machine, &tram_osal::Opset::shipped()).is_empty());
//! assert!(program.to_assembly(&machine).contains("again:"));
//! # Ok::<(), tram_support::Diagnostics>(())
//! ```

#![warn(missing_docs)]

mod assembly;
mod behaviour;
mod check;
pub mod encoding;
mod ending;
mod limits;
mod load;
mod model;
mod pipelines;
mod record;
mod tpef;

pub use assembly::parse_endpoint;
pub use behaviour::{Behaviour, Unusable};
pub use check::{Assignment, MoveSockets, Problem, assign, check, check_to_run};
pub use ending::final_addresses;
pub use model::*;
pub use pipelines::Pipelines;
pub use record::{OutsideAccess, Record};
