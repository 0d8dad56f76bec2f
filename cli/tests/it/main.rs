//! Tests of the `tram` binary, run as a user would run it.

mod adf;
mod back_end;
mod bench;
mod command_line;
mod compile;
mod conformance;
mod console;
#[cfg(feature = "designer")]
mod designer;
mod devices;
mod driver;
mod explore;
mod extensions;
mod harness;
mod hdl;
mod interface;
mod library;
mod lost_work;
mod manual;
mod moves;
mod op;
mod opsets;
mod placement;
mod profiles;
mod selection;
mod signals;
mod sim;
mod spaces;
mod stale;
mod surroundings;
mod system;
mod units;
mod vectors;
mod widths;
