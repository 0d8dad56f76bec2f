//! A transport-triggered processor as data: the model, ADF files, validation, edits and the diagram.
//!
//! This crate knows operations by name only, and nothing of the tools that use a machine.
//!
//! ```
//! use tram_adf::{Machine, Signature};
//!
//! let mut machine = tram_adf::shipped("minimal").unwrap();
//! machine.add_bus("B2");
//! let unit = machine.add_unit("MUL");
//! machine.add_operation(unit, &Signature::new("mul", &[32, 32], &[32], 3))?;
//! assert_eq!(machine.validate()[0].diagnostic.message, "bus B2 reaches no port");
//!
//! machine.connect_fully();
//! let (read_back, warnings) = Machine::parse("faster.adf", &machine.to_xml())?;
//! assert!(warnings.is_empty());
//! assert_eq!(read_back, machine);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

pub mod diagram;
mod edit;
mod file;
mod model;
mod query;
mod random;
mod shipped;
mod validate;

pub use edit::{EditError, Kind, MemorySize, Signature, with_lanes_scaled};
pub use index_vec::IndexVec;
pub use model::*;
pub use query::Row;
pub use random::random_machine;
pub use shipped::{shipped, shipped_names};
pub use validate::{Place, Problem};
