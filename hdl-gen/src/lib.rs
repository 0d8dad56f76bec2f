//! Hardware for function units and whole processors, from a machine and its operations' DAGs.
//!
//! A [`Processor`] plans the hardware: each unit's operations become one pipelined netlist, and the connections become
//! an instruction encoding. From that come modules of register-transfer logic, which are printed as a [`Design`] in
//! either [`Language`], to write, to synthesise, or to run against the simulator. [`estimate`] prices the same modules.
//!
//! ```
//! use tram_hdl_gen::{Additions, Language, Processor, Scope, estimate};
//! use tram_osal::Opset;
//!
//! let (machine, opset) = (tram_adf::shipped("minimal").unwrap(), Opset::shipped());
//! assert!(estimate(&machine, &opset).total.luts < 3000);
//!
//! let design = Processor::new(&machine, &opset, Additions::default())?.design(Scope::Core(None), Language::Verilog)?;
//! let folder = tempfile::tempdir()?;
//! design.write(&folder)?;
//! assert!(folder.path().join("tram_core.v").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod analysis;
mod arithmetic;
mod board;
mod cfu;
mod control;
mod cosim;
mod datapath;
mod design;
mod estimate;
mod fit;
mod folder;
mod ghdl_netlist;
mod host;
mod images;
mod netlist;
mod parts;
mod print;
mod processor;
mod rtl;
mod synthesis;
mod testbench;
mod tool;

pub use board::{Board, Ending, Link};
pub use cfu::{Cfu, cfu_cycles};
pub use cosim::{CosimError, CosimOptions, Difference, HdlSimulator, check_cosim_folder, cosimulate, language_in};
pub use datapath::{LoopTiming, Obstacle, loop_timing};
pub use design::{Design, Scope};
pub use estimate::{Cost, Estimate, estimate, estimate_compressed, estimate_operation, move_depth, unit_depth};
pub use fit::{BoardFit, Device, Family, Fit, FitOptions, PathStep, fitting_memories};
pub use folder::design_folder;
pub use host::{HostArea, HostImage};
pub use parts::HostBus;
pub use print::Language;
pub use processor::{Additions, Processor};
pub use synthesis::Synthesis;
