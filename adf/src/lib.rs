//! The machine description: model, ADF files, validation and edits.

mod model;
mod query;

pub use index_vec::IndexVec;
pub use model::*;
pub use query::Row;
