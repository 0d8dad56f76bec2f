//! Edits of a machine that need to know operations, and the words in which a script asks for any edit.
//!
//! ```
//! let (mut machine, opset) = (tram_adf::shipped("minimal").unwrap(), tram_osal::Opset::shipped());
//! tram_explore::edit::apply(&mut machine, &opset, &["add", "unit", "MUL", "mul", "latency=3"])?;
//! assert_eq!(machine.units_with("mul").count(), 1);
//! # Ok::<(), tram_support::Diagnostic>(())
//! ```

mod operation;
mod places;
mod properties;
mod prune;
mod ready;
mod script;
#[cfg(test)]
mod tests;
mod timing;
mod vectors;

pub use operation::add_operation;
pub use prune::{Traffic, prune};
pub use ready::{ReadyUnit, add_ready_unit};
pub use script::{USAGE, apply};
pub use vectors::{VECTOR_WIDTHS, add_vector_units, vector_width_of};
