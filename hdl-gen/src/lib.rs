//! VHDL for function units and whole processors, from a machine and its operations' DAGs.
//!
//! A [`Processor`] plans the hardware: each unit's operations become one pipelined netlist, and the connections become
//! an instruction encoding. It gives a [`Design`], a set of files to write, to synthesise, or to run against the
//! simulator. [`estimate`] tells what a machine would cost without writing anything.
//!
//! ```
//! use tram_hdl_gen::{Processor, estimate};
//! use tram_osal::Opset;
//!
//! let (machine, opset) = (tram_adf::shipped("minimal").unwrap(), Opset::shipped());
//! assert!(estimate(&machine, &opset).total.luts < 3000);
//!
//! let design = Processor::new(&machine, &opset, &[])?.design(None)?;
//! let folder = tempfile::tempdir()?;
//! design.write(&folder)?;
//! assert!(folder.path().join("tram_core.vhd").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod arithmetic;
mod control;
mod cosim;
mod datapath;
mod design;
mod estimate;
mod folder;
mod images;
mod netlist;
mod processor;
mod synthesis;
mod tool;
mod vectors;
mod verilog;
mod vhdl;

pub use cosim::{CosimError, CosimOptions, Difference, check_cosim_folder, cosimulate};
pub use datapath::Obstacle;
pub use design::Design;
pub use estimate::{Cost, Estimate, estimate, estimate_operation};
pub use folder::design_folder;
pub use processor::Processor;
pub use synthesis::Synthesis;
