//! VHDL for function units and whole processors.
