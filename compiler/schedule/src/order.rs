//! The topological orders of a block that a plan can start from.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::graph::Graph;
use crate::region::NodeId;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Order {
    Source,
    /// Each result just before its first reader, which keeps few values live.
    DepthFirst,
    /// The longest path first.
    Critical,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::Source, Self::DepthFirst, Self::Critical];

    /// Sorts the nodes of a block, which come in source order and without its `transfer`.
    pub fn sort(self, graph: &Graph, nodes: &[NodeId], transfer: Option<NodeId>) -> Vec<NodeId> {
        match self {
            Self::Source => nodes.to_vec(),
            Self::DepthFirst => depth_first(graph, nodes, transfer),
            Self::Critical => {
                // No node is higher than its predecessors, and the sort is stable.
                let mut nodes = nodes.to_vec();
                nodes.sort_by_key(|&node| -graph.height(node));
                nodes
            }
        }
    }
}

/// A post-order walk from the sinks. The deepest predecessor goes first, so that no short chain's
/// result has to wait in a register for a long chain.
fn depth_first(graph: &Graph, nodes: &[NodeId], transfer: Option<NodeId>) -> Vec<NodeId> {
    enum Visit {
        Enter(NodeId),
        Leave(NodeId),
    }
    let mut depth: FxHashMap<NodeId, u32> = FxHashMap::default();
    for &node in nodes {
        let deepest = graph.predecessors(node).iter().map(|from| depth[from] + 1).max();
        depth.insert(node, deepest.unwrap_or(0));
    }
    let is_sink = |&node: &NodeId| graph.successors(node).iter().all(|&next| Some(next) == transfer);
    let sinks = nodes.iter().copied().filter(is_sink);
    let mut stack: Vec<_> = sinks.rev().map(Visit::Enter).collect();
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(visit) = stack.pop() {
        match visit {
            Visit::Leave(node) => order.push(node),
            Visit::Enter(node) if seen.insert(node) => {
                stack.push(Visit::Leave(node));
                let mut before = SmallVec::<[_; 4]>::from_slice(graph.predecessors(node));
                before.sort_by_key(|from| depth[from]);
                stack.extend(before.iter().copied().map(Visit::Enter));
            }
            Visit::Enter(_) => {}
        }
    }
    order
}
