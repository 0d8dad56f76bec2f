//! The flat form: an operation's definition with every nested DAG expanded, down to primitives.
//!
//! Invariants: a node comes after its operands; effects stand in the order in which they happen; no two nodes compute
//! the same thing; every node is an effect or feeds one or an output; constants are folded and no conversion of width
//! is redundant. Port widths are already applied, so a consumer has no rules of its own to add.

mod builder;
mod compose;
mod evaluate;
mod expand;

use std::fmt;

pub use evaluate::EvalError;
pub(crate) use expand::{Root, expand};
use index_vec::IndexVec;
use smallvec::SmallVec;

use crate::{Operation, Primitive};

index_vec::define_index_type! {
    /// A node of one [`Flat`].
    pub struct NodeId = u32;
}

/// One primitive applied to earlier nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// What it does.
    pub primitive: Primitive,
    /// What it does it to, in the order that the primitive documents.
    pub operands: SmallVec<[NodeId; 3]>,
    /// Bits in the result, 1 to 64; 0 if it has none.
    pub width: u32,
}

/// An operation as a list of primitives. Running the nodes in order performs it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flat {
    /// The nodes. An input that nothing reads has none.
    pub nodes: IndexVec<NodeId, Node>,
    /// The node of each output, exactly as wide as its port.
    pub outputs: Vec<NodeId>,
}

impl Flat {
    /// Whether the outputs depend on the inputs alone, and nothing else happens.
    pub fn is_pure(&self) -> bool {
        self.nodes.iter().all(|node| node.primitive.is_pure())
    }
}

impl fmt::Display for Flat {
    /// One line for each node, such as `n2:32 = Add n0 n1`, then one for each output.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, node) in self.nodes.iter_enumerated() {
            write!(f, "n{}:{} = ", id.index(), node.width)?;
            match node.primitive {
                Primitive::Constant(bits) => write!(f, "{bits:#x}")?,
                Primitive::Binary(op) => write!(f, "{op:?}")?,
                Primitive::Compare(comparison) => write!(f, "{comparison:?}")?,
                Primitive::Load(access) => write!(f, "Load({}, {:?})", access.maus, access.order)?,
                Primitive::Store(access) => write!(f, "Store({}, {:?})", access.maus, access.order)?,
                primitive => write!(f, "{primitive:?}")?,
            }
            node.operands.iter().try_for_each(|operand| write!(f, " n{}", operand.index()))?;
            writeln!(f)?;
        }
        self.outputs.iter().try_for_each(|output| writeln!(f, "output n{}", output.index()))
    }
}

/// Where an operation sits in a machine, as far as that changes its results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ports {
    /// The width of each input's port, 1 to 64.
    pub inputs: Vec<u32>,
    /// The width of each output's port, 1 to 64.
    pub outputs: Vec<u32>,
    /// Bits in a minimum addressable unit of the unit's address space.
    pub mau_bits: u32,
}

impl Ports {
    /// Ports of exactly the declared widths, and byte-addressed memory.
    pub fn declared(operation: &Operation) -> Self {
        Self::sized(operation, |width| width)
    }

    /// Ports of 32 bits, or 64 for an operand declared wider, and byte-addressed memory.
    pub fn words(operation: &Operation) -> Self {
        Self::sized(operation, |width| width.next_multiple_of(32))
    }

    fn sized(operation: &Operation, port: fn(u32) -> u32) -> Self {
        Self {
            inputs: operation.inputs.iter().map(|operand| port(operand.width())).collect(),
            outputs: operation.outputs.iter().map(|operand| port(operand.width())).collect(),
            mau_bits: 8,
        }
    }
}
