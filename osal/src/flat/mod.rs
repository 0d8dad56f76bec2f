//! The flat form: an operation's definition with every nested DAG expanded, down to primitives.
//!
//! Invariants: a node comes after its operands; effects stand in the order in which they happen; no two nodes compute
//! the same thing; every node is an effect or feeds one or an output; constants are folded and no conversion of width
//! is redundant. Port widths are already applied, so a consumer has no rules of its own to add.

mod builder;
mod compose;
mod evaluate;
mod expand;
mod functions;
mod narrow;
mod value;

use std::fmt;
use std::ops::Range;

pub use evaluate::EvalError;
pub(crate) use expand::{Root, expand};
use index_vec::IndexVec;
use smallvec::SmallVec;

use crate::{Operation, Primitive, Storage, limb_count, limb_widths};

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
    /// The node of each limb of the output ports, exactly as wide as that limb.
    pub outputs: Vec<NodeId>,
}

impl Flat {
    /// Whether the outputs depend on the inputs alone, and nothing else happens.
    pub fn is_pure(&self) -> bool {
        self.nodes.iter().all(|node| node.primitive.is_pure())
    }

    /// The declared state that it reads or writes, each once, in order of name.
    pub fn storage(&self) -> Vec<Storage> {
        let used = |node: &Node| match node.primitive {
            Primitive::ReadStorage(storage) | Primitive::WriteStorage(storage) => Some(storage),
            _ => None,
        };
        let mut storage: Vec<_> = self.nodes.iter().filter_map(used).collect();
        storage.sort();
        storage.dedup();
        storage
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
                Primitive::Lookup(table) => write!(f, "Lookup({:x?})", table.entries())?,
                Primitive::ReadStorage(storage) => write!(f, "Read({storage})")?,
                Primitive::WriteStorage(storage) => write!(f, "Write({storage})")?,
                primitive => write!(f, "{primitive:?}")?,
            }
            node.operands.iter().try_for_each(|operand| write!(f, " n{}", operand.index()))?;
            writeln!(f)?;
        }
        self.outputs.iter().try_for_each(|output| writeln!(f, "output n{}", output.index()))
    }
}

/// Where an operation sits in a machine, as far as that changes its results.
///
/// A flat form counts the limbs of the ports: one for a port of up to 64 bits, and one more for each 64 bits beyond.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ports {
    /// The width of each input's port, 1 to 1,024.
    pub inputs: Vec<u32>,
    /// The width of each output's port, 1 to 1,024.
    pub outputs: Vec<u32>,
    /// Bits in a minimum addressable unit of the unit's address space.
    pub mau_bits: u32,
}

impl Ports {
    /// Ports of exactly the declared widths, and byte-addressed memory.
    pub fn declared(operation: &Operation) -> Self {
        Self::sized(operation, |width| width)
    }

    /// Ports of the declared widths rounded up to whole words of 32 bits, and byte-addressed memory.
    pub fn words(operation: &Operation) -> Self {
        Self::sized(operation, |width| width.next_multiple_of(32))
    }

    /// The indices of [`Primitive::Input`] that an input has.
    pub fn input_limbs(&self, input: usize) -> Range<usize> {
        limbs_of(&self.inputs, input)
    }

    /// The places in [`Flat::outputs`] that an output has.
    pub fn output_limbs(&self, output: usize) -> Range<usize> {
        limbs_of(&self.outputs, output)
    }

    /// For each index of [`Primitive::Input`] in turn, what it is.
    pub fn all_input_limbs(&self) -> impl Iterator<Item = Limb> + Clone {
        all_limbs(&self.inputs)
    }

    fn sized(operation: &Operation, port: fn(u32) -> u32) -> Self {
        Self {
            inputs: operation.inputs.iter().map(|operand| port(operand.width())).collect(),
            outputs: operation.outputs.iter().map(|operand| port(operand.width())).collect(),
            mau_bits: 8,
        }
    }
}

/// Up to 64 bits of one port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limb {
    /// Which input, or which output, counted from 0.
    pub operand: usize,
    /// Its lowest bit in the port, a multiple of 64.
    pub offset: u32,
    /// How many bits it has.
    pub width: u32,
}

fn limbs_of(widths: &[u32], operand: usize) -> Range<usize> {
    let start = widths[..operand].iter().map(|&width| limb_count(width)).sum();
    start..start + limb_count(widths[operand])
}

fn all_limbs(widths: &[u32]) -> impl Iterator<Item = Limb> + Clone {
    widths.iter().enumerate().flat_map(|(operand, &width)| {
        limb_widths(width).zip(0..).map(move |(width, limb)| Limb { operand, offset: 64 * limb, width })
    })
}
