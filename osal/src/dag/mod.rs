//! The DAG language: an operation written as calls of other operations.
//!
//! A text is parsed straight into a data-flow graph. Variables and assignments leave no trace: each read becomes an
//! edge from whatever was written last. Node indices are in topological order, and calls in the order of the text.

mod intrinsic;
mod lexer;
mod parser;

use std::fmt::Write;
use std::ops::Range;

pub use intrinsic::Intrinsic;
pub(crate) use intrinsic::{FloatWidth, Meaning};
pub(crate) use parser::parse;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::{OpId, Opset};

/// One way to perform an operation, as a graph of calls.
#[derive(Clone, Debug)]
pub struct Dag {
    graph: DiGraph<DagNode, DagEdge>,
}

/// A node of a [`Dag`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DagNode {
    /// An input of the operation. Each has a node, used or not.
    Input(usize),
    /// A 64-bit pattern.
    Constant(u64),
    /// A call of an operation, with one edge into each of its inputs.
    Call(OpId),
    /// A call of a primitive, with one edge into each of its inputs.
    Intrinsic(Intrinsic),
    /// An output of the operation, with one edge into it.
    Output(usize),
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
        self.graph.node_weights().filter_map(|node| if let DagNode::Call(op) = node { Some(*op) } else { None })
    }

    /// Whether it calls a primitive directly.
    pub(crate) fn has_intrinsics(&self) -> bool {
        self.graph.node_weights().any(|node| matches!(node, DagNode::Intrinsic(_)))
    }

    /// A text that parses to the same graph.
    pub fn to_text(&self, opset: &Opset) -> String {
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
                DagNode::Intrinsic(intrinsic) => (intrinsic.name(), intrinsic.arity().1),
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
