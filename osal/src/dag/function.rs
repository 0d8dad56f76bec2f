//! The functions of the DAG language, as nodes. The types and counts of their lanes are in the DAG's shapes.
//!
//! Unlike `OP`, a function reads each argument as its type: cut to that width, then extended to 64 bits by its sign or
//! by zeros. Its results are extended in the same way.

use super::{DagNode, Element, Intrinsic, Meaning, Shape, Shapes};
use crate::{OpId, Opset, Storage, Table};

/// Each function that has a name, and how it is called.
pub(super) const USAGE: [(&str, &str); 18] = [
    ("reduce", "reduce(OPERATION, v)"),
    ("broadcast", "broadcast(x, COUNT)"),
    ("indices", "indices(COUNT)"),
    ("low", "low(v)"),
    ("high", "high(v)"),
    ("even", "even(v)"),
    ("odd", "odd(v)"),
    ("zip", "zip(a, b)"),
    ("reverse", "reverse(v)"),
    ("cast", "cast(TYPE, v)"),
    ("saturate", "saturate(TYPE, v)"),
    ("split", "split(TYPE, x)"),
    ("pack", "pack(v)"),
    ("load", "load(TYPE, address, COUNT)"),
    ("store", "store(address, v)"),
    ("count", "count(v)"),
    ("bits", "bits(v)"),
    ("type", "type(v)"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    /// Calls once for each lane, from lane 0 up, or once if the arguments are what the callee takes.
    Apply(Callee),
    /// Combines neighbours, then neighbouring results, until one is left.
    Reduce(Callee),
    /// Lanes of the arguments, taken as one list.
    Pick(Pattern),
    /// `[vector, indices]`.
    Index,
    /// `[vector, index, value]`.
    SetLane,
    Indices,
    Cast,
    Saturate,
    /// The same bits in another shape.
    Split,
    Pack,
    /// `[address]`.
    Load,
    /// `[address, value]`.
    Store,
    /// `[indices]`.
    Lookup(Table),
    /// `[indices]`, or `[]` for every entry.
    Read(Storage),
    /// `[value, index]`, or `[values]` for every entry.
    Write(Storage),
}

/// A fixed shuffle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pattern {
    Join,
    Broadcast,
    Low,
    High,
    Even,
    Odd,
    Zip,
    Reverse,
}

impl Pattern {
    /// Where one of the `count` lanes of the result comes from.
    pub fn source(self, lane: usize, count: usize) -> usize {
        match self {
            Self::Join | Self::Low => lane,
            Self::Broadcast => 0,
            Self::High => count + lane,
            Self::Even => 2 * lane,
            Self::Odd => 2 * lane + 1,
            Self::Zip => lane % 2 * (count / 2) + lane / 2,
            Self::Reverse => count - 1 - lane,
        }
    }
}

impl Function {
    pub(super) fn node(self) -> DagNode {
        DagNode::Intrinsic(Intrinsic { name: self.name(), meaning: Meaning::Function(self) })
    }

    pub fn callee(self) -> Option<Callee> {
        if let Self::Apply(callee) | Self::Reduce(callee) = self { Some(callee) } else { None }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Apply(_) => "each",
            Self::Reduce(_) => "reduce",
            Self::Pick(Pattern::Join) => "join",
            Self::Pick(Pattern::Broadcast) => "broadcast",
            Self::Pick(Pattern::Low) => "low",
            Self::Pick(Pattern::High) => "high",
            Self::Pick(Pattern::Even) => "even",
            Self::Pick(Pattern::Odd) => "odd",
            Self::Pick(Pattern::Zip) => "zip",
            Self::Pick(Pattern::Reverse) => "reverse",
            Self::Index => "lane",
            Self::SetLane => "set lane",
            Self::Indices => "indices",
            Self::Cast => "cast",
            Self::Saturate => "saturate",
            Self::Split => "split",
            Self::Pack => "pack",
            Self::Load => "load",
            Self::Store => "store",
            Self::Lookup(_) => "table",
            Self::Read(_) => "read",
            Self::Write(_) => "write",
        }
    }
}

/// What a DAG can call by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callee {
    Operation(OpId),
    Intrinsic(&'static Intrinsic),
}

impl Callee {
    pub(super) fn find(name: &str, opset: &Opset) -> Option<Self> {
        opset.find(name).map(Self::Operation).or_else(|| Intrinsic::find(name).map(Self::Intrinsic))
    }

    /// Its node in an `OP` statement.
    pub(super) fn node(self) -> DagNode {
        match self {
            Self::Operation(id) => DagNode::Call(id),
            Self::Intrinsic(intrinsic) => DagNode::Intrinsic(*intrinsic),
        }
    }

    pub fn name(self, opset: &Opset) -> &str {
        match self {
            Self::Operation(id) => &opset.operation(id).name,
            Self::Intrinsic(intrinsic) => intrinsic.name,
        }
    }

    /// The shapes of its inputs and of its outputs.
    pub fn signature(self, opset: &Opset) -> (Shapes, Shapes) {
        match self {
            Self::Operation(id) => {
                let operation = opset.operation(id);
                (operation.inputs.iter().map(Shape::of).collect(), operation.outputs.iter().map(Shape::of).collect())
            }
            Self::Intrinsic(intrinsic) => {
                let (inputs, result) = intrinsic.signature();
                (
                    Shapes::from_elem(Shape::scalar(Element::LONG), inputs),
                    result.map(Shape::scalar).into_iter().collect(),
                )
            }
        }
    }
}
