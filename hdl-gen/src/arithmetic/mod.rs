//! Arithmetic as small gates, so that pipeline registers can go anywhere inside it.
//!
//! Signed division and shifts are built from unsigned gates here, also because GHDL 2.0 writes their VHDL operators
//! as unsigned Verilog.

pub(crate) mod float;
pub(crate) mod integer;
