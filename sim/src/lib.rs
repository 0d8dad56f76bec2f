//! The cycle-exact simulator: an interpreter, a JIT, statistics, traces and a debugger.
//!
//! A program is decoded once into *steps*, which spell out each cycle on one flat array of values. The interpreter
//! runs the steps. The JIT translates those of hot code to host code, and hands whatever is rare back to the
//! interpreter, errors included. So the rules of a cycle are written once, and both engines stop in the same state.
//!
//! For vector operations the JIT recovers a *lane form* from their primitives, and uses the host's vectors.
//!
//! ```
//! use tram_sim::{Engine, Simulator, Stop};
//!
//! let machine = tram_adf::shipped("minimal").unwrap();
//! let text = "CODE ;\n 72 -> IO.stdout.1 ;\n 105 -> IO.stdout.1 ;\n";
//! let program = tram_program::Program::parse("hi.tceasm", text, &machine)?;
//!
//! let mut simulator = Simulator::new(&machine, &tram_osal::Opset::shipped(), &program, Engine::Jit)?;
//! let mut output = Vec::new();
//! assert_eq!(simulator.run(1_000, &mut output)?, Stop::Finished);
//! assert_eq!((output.as_slice(), simulator.statistics().cycles), (b"Hi".as_slice(), 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod area;
mod attend;
mod blame;
mod call_graph;
mod debugger;
mod decode;
mod demand;
mod devices;
mod error;
mod host;
mod interpreter;
mod jit;
mod lanes;
mod memory;
mod number;
mod profile;
mod random;
mod replay;
mod services;
mod simulator;
mod state;
mod statistics;
mod step;
mod table;
mod trace;
mod written;

pub use area::Area;
pub use call_graph::{CallCost, CallGraph, FunctionCost};
pub use debugger::{Breakpoint, Debugger, Motion, NextMove, Pause, Scene, SourceLines, with_condition};
pub use devices::{DeviceKind, DeviceSpec, Transfer, build_device, write_example_device};
pub use error::{Cause, Fault, LoadError};
pub use host::Streams;
pub use number::{Number, Unsigned};
pub use profile::{FunctionProfile, LineProfile, Profile};
pub use random::{Conduct, random_program};
pub use services::Surroundings;
pub use services::request::Dependence;
pub use simulator::{Engine, InFlight, Simulator, Stop};
pub use statistics::Statistics;
pub use trace::{BusTrace, Waveform};
