//! Generates the LLVM backend plugin for a machine's operations.
//!
//! Each operation becomes an instruction and each of its DAGs a selection pattern. What LLVM needs and the machine
//! lacks is derived from the DAGs of the whole operation set. The result depends on the operations and the [`Layout`]
//! alone; stock `opt` and `llc` load it. [`table`] does the same for a conventional instruction set, and goes on to
//! assembly.
//!
//! ```
//! use tram_osal::{ByteOrder, Opset};
//! use tram_tgen::{Backend, Substitute};
//!
//! let opset = Opset::shipped();
//! let operations = ["EQ", "XOR"].map(|name| opset.find(name).unwrap());
//! let backend = Backend::generate(&opset, &operations, ByteOrder::Little);
//! let unequal = backend.lacks().iter().find(|lack| lack.name == "NE").unwrap();
//! assert!(matches!(&unequal.substitute, Substitute::Emulation(steps) if steps.contains("EQ(a, b)")));
//! ```

#![warn(missing_docs)]

mod backend;
mod builtins;
mod emit;
mod emulate;
mod expansion;
mod layout;
mod llvm;
mod node;
mod numbers;
mod pattern;
mod plugin;
mod shifts;
pub mod table;

pub use backend::{Backend, Instruction, Lack, Selection, Substitute};
pub use layout::{Layout, WideRegisters};
pub use llvm::{LLVM_VERSION, Llvm, in_parallel};
pub use plugin::Plugin;
