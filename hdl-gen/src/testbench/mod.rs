//! The testbenches. Their fixed text lives in the crate's `vhdl` and `verilog` folders, under the same names.

mod accesses;
mod program;
mod unit;
mod vectors;

pub(crate) use program::{TESTBENCH, program_testbench};
pub(crate) use unit::unit_testbench;

/// The template of this name in a language.
macro_rules! template {
    ($language:expr, $name:literal) => {
        $language.pick(
            include_str!(concat!("../../vhdl/", $name, ".vhd")),
            include_str!(concat!("../../verilog/", $name, ".sv")),
        )
    };
}
use template;
