//! Operations: `.opp` files, the DAG language, evaluation and behaviour plugins.

mod flat;
mod operation;
mod primitive;

pub use flat::{Flat, Node, NodeId, Ports};
pub use operation::{Flags, Operand, OperandType, Operation};
pub use primitive::{Access, BinaryOp, ByteOrder, Comparison, FloatComparison, FloatOp, Primitive, StateRegister};

index_vec::define_index_type! {
    /// An operation of one operation set.
    pub struct OpId = u32;
}
