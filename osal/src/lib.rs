//! Operations: `.opp` files, the DAG language, evaluation, proofs and behaviour plugins.
//!
//! An [`Operation`] is described once, by a [`Dag`] of calls to other operations. An [`Opset`] resolves those names and
//! expands a definition to its [`Flat`] form, a short list of [`Primitive`]s. That form is all that the simulator, the
//! compiler and the VHDL generator see, so a new operation needs no change to any of them.
//!
//! Vectors are unrolled there, into scalar primitives on the 64-bit [limbs](Limb) of their ports.
//!
//! What a file merely claims is not trusted. Effects are [derived](Opset::derived), and the rest is [proved](prove).
//!
//! ```
//! use tram_osal::{Module, Opset};
//!
//! let (module, _warnings) = Module::parse("mine.opp", r#"
//!     <osal version="0.1">
//!       <operation>
//!         <name>ABSDIFF</name> <inputs>2</inputs> <outputs>1</outputs>
//!         <trigger-semantics>Var d; OP(SUB, IO(1), IO(2), d); OP(ABS, d, IO(3));</trigger-semantics>
//!       </operation>
//!     </osal>"#)?;
//! let opset = Opset::shipped().with_module(module);
//! let flat = opset.flatten(opset.require("absdiff")?)?;
//! assert_eq!(flat.evaluate(&[3, 10])?, [7]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod bits;
mod check;
mod claims;
mod compute;
mod dag;
mod declared;
mod doubts;
pub mod drawing;
mod effects;
mod error;
mod flat;
mod limbs;
pub mod limits;
mod module;
mod operation;
mod opset;
pub mod plugin;
mod primitive;
pub mod prove;
mod rotation;
mod samples;
mod search;
mod testbed;
mod value;

pub use bits::{BitAnalysis, KnownBits};
pub use compute::{mask, signed};
pub use dag::{Dag, DagEdge, DagError, DagNode, Intrinsic};
pub use declared::{Storage, Table};
pub use error::OpError;
pub use flat::{EvalError, Flat, Limb, Node, NodeId, Ports};
pub use limbs::{format_limbs, limb_count, limb_field, limb_ranges, limb_widths, parse_limbs, set_limb_field};
pub use module::Module;
pub use operation::{Flags, Operand, OperandType, Operation};
pub use opset::{OpId, Opset};
pub use plugin::{Host, PluginOp, PluginSnapshot, PluginUnit};
pub use primitive::{Access, BinaryOp, ByteOrder, Comparison, FloatComparison, FloatOp, Primitive, StateRegister};
pub use rotation::{Rotation, Term};
pub use samples::Samples;
pub use search::{Origin, Search};
pub use testbed::{Effect, Outcome, Testbed};
