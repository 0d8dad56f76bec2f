//! Arithmetic as small gates, so that pipeline registers can go anywhere inside it.

pub(crate) mod float;
pub(crate) mod integer;
mod recurrence;

pub(crate) use recurrence::{Looper, Recurrence};
