//! These tests need GHDL, Yosys and Icarus Verilog.

mod common;
mod estimate;
mod netlist;
mod processors;
mod units;
