//! These tests need GHDL, Yosys and Icarus Verilog.

mod common;
mod estimate;
mod processors;
mod state;
mod system;
mod units;
mod vectors;
