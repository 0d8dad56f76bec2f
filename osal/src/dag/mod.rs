//! The DAG language: an operation written as calls of other operations.
//!
//! A text is parsed straight into a data-flow graph. Variables and assignments leave no trace: each read becomes an
//! edge from whatever was written last. Node indices are in topological order, and calls in the order of the text.

mod family;
mod function;
mod intrinsic;
mod lexer;
mod parser;
mod shape;
mod syntax;
mod typing;

use std::fmt::Write;
use std::ops::Range;

pub(crate) use family::{Family, Member};
pub(crate) use function::{Callee, Function};
pub use intrinsic::Intrinsic;
pub(crate) use intrinsic::{FloatWidth, Meaning};
pub(crate) use parser::parse;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
pub(crate) use shape::{Element, Form, Shape};
use smallvec::SmallVec;

use crate::{OpId, Opset, Storage};

/// One way to perform an operation, as a graph of calls.
#[derive(Clone, Debug)]
pub struct Dag {
    graph: DiGraph<DagNode, DagEdge>,
    /// Of the outputs of each node.
    shapes: Vec<Shapes>,
    /// Its text, if it has functions, whose types and declarations the graph does not spell.
    text: Option<Box<str>>,
}

pub(crate) type Shapes = SmallVec<[Shape; 3]>;

/// A node of a [`Dag`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DagNode {
    /// An input of the operation. Each has a node, used or not.
    Input(usize),
    /// A 64-bit pattern.
    Constant(u64),
    /// A call of an operation, with one edge into each of its inputs.
    Call(OpId),
    /// A call of a primitive or of a function, with one edge into each of its inputs.
    Intrinsic(Intrinsic),
    /// An output of the operation, with one edge into it.
    Output(usize),
}

impl DagNode {
    pub(crate) fn function(self) -> Option<Function> {
        if let Self::Intrinsic(Intrinsic { meaning: Meaning::Function(function), .. }) = self {
            Some(function)
        } else {
            None
        }
    }

    /// The operation that it calls, by `OP` or as a function.
    pub(crate) fn operation(self) -> Option<OpId> {
        match (self, self.function().and_then(Function::callee)) {
            (Self::Call(id), _) | (_, Some(Callee::Operation(id))) => Some(id),
            _ => None,
        }
    }
}

/// A value passed from one node to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DagEdge {
    /// Which output of the source.
    pub output: usize,
    /// Which input of the target.
    pub input: usize,
}

/// What is wrong with a DAG's text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct DagError {
    /// The offending bytes of the text.
    pub span: Range<usize>,
    /// The cause.
    pub message: String,
    /// A remedy.
    pub help: String,
}

impl DagError {
    fn new(span: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: help.into() }
    }
}

impl Dag {
    /// The graph. Its node indices are in topological order.
    pub fn graph(&self) -> &DiGraph<DagNode, DagEdge> {
        &self.graph
    }

    /// What feeds each input of `node`, in order: a node, and which of its outputs.
    pub fn arguments(&self, node: NodeIndex) -> Vec<(NodeIndex, usize)> {
        let mut edges: Vec<_> = self.graph.edges_directed(node, Direction::Incoming).collect();
        edges.sort_by_key(|edge| edge.weight().input);
        edges.iter().map(|edge| (edge.source(), edge.weight().output)).collect()
    }

    /// The operations called, in order, with repeats.
    pub fn calls(&self) -> impl Iterator<Item = OpId> {
        self.graph.node_weights().filter_map(|node| node.operation())
    }

    /// Whether it reads this state as signed numbers. None if it does not read it itself.
    pub fn reads_signed(&self, storage: Storage) -> Option<bool> {
        let read = self.graph.node_indices().find(|&node| self.graph[node].function() == Some(Function::Read(storage)));
        read.map(|node| self.shape((node, 0)).element.is_signed)
    }

    pub(crate) fn shapes(&self, node: NodeIndex) -> &[Shape] {
        &self.shapes[node.index()]
    }

    pub(crate) fn shape(&self, (node, output): (NodeIndex, usize)) -> Shape {
        self.shapes(node)[output]
    }

    /// What a drawing calls a primitive or a function.
    pub(crate) fn label(&self, node: NodeIndex, intrinsic: Intrinsic, opset: &Opset) -> String {
        let (name, result) = (intrinsic.name(), self.shapes(node).first());
        match (self.graph[node].function(), result) {
            (Some(Function::Apply(callee)), result) if result.is_none_or(|it| it.form != Form::Lanes) => {
                callee.name(opset).to_owned()
            }
            (Some(Function::Apply(callee) | Function::Reduce(callee)), _) => format!("{name} {}", callee.name(opset)),
            (Some(Function::Read(storage) | Function::Write(storage)), _) => format!("{name} {}", storage.name()),
            (Some(Function::Cast | Function::Saturate | Function::Split | Function::Lookup(_)), Some(result)) => {
                format!("{name} {}", result.element)
            }
            _ => name.to_owned(),
        }
    }

    /// Whether it calls a primitive directly, or has a function.
    pub(crate) fn has_intrinsics(&self) -> bool {
        self.graph.node_weights().any(|node| matches!(node, DagNode::Intrinsic(_)))
    }

    /// A text that parses to the same graph.
    pub fn to_text(&self, opset: &Opset) -> String {
        if let Some(text) = &self.text {
            return text.to_string();
        }
        let input_count = self.graph.node_weights().filter(|node| matches!(node, DagNode::Input(_))).count();
        let value = |(node, output): (NodeIndex, usize)| match self.graph[node] {
            DagNode::Input(index) => format!("IO({})", index + 1),
            DagNode::Constant(bits) => constant_text(bits),
            _ => format!("v{}_{output}", node.index()),
        };
        let mut text = String::new();
        for node in self.graph.node_indices() {
            let mut arguments: Vec<String> = self.arguments(node).into_iter().map(value).collect();
            let (name, output_count) = match self.graph[node] {
                DagNode::Input(_) | DagNode::Constant(_) => continue,
                DagNode::Output(index) => {
                    let _ = writeln!(text, "IO({}) = {};", input_count + index + 1, arguments[0]);
                    continue;
                }
                DagNode::Call(op) => (opset.operation(op).name.as_str(), opset.operation(op).outputs.len()),
                DagNode::Intrinsic(intrinsic) => (intrinsic.name(), self.shapes(node).len()),
            };
            let results: Vec<String> = (0..output_count).map(|output| value((node, output))).collect();
            if !results.is_empty() {
                let _ = writeln!(text, "Var {};", results.join(", "));
            }
            arguments.insert(0, name.to_owned());
            arguments.extend(results);
            let _ = writeln!(text, "OP({});", arguments.join(", "));
        }
        text
    }
}

/// A constant as the language spells it: decimal when small, else hexadecimal.
pub(crate) fn constant_text(bits: u64) -> String {
    if (bits as i64).unsigned_abs() < 1024 { (bits as i64).to_string() } else { format!("{bits:#x}") }
}
