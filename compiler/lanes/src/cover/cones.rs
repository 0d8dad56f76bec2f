//! The cones of a node: the instructions that one operation might do, as a function of one lane.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tram_osal::{BinaryOp, Flat, NodeId};

use crate::graph::{Graph, Id};
use crate::lane::{Builder, LaneOp};
use crate::tuning::{LARGEST_CONE, MOST_CUTS, MOST_LEAVES};

/// The values that flow into a cone, in rising order. A constant that is the same in all lanes belongs to the cone.
#[derive(Clone, Debug)]
pub struct Cut {
    pub leaves: SmallVec<[Id; MOST_LEAVES]>,
    /// At least the nodes in the cone.
    size: usize,
}

#[derive(Default)]
pub struct Cuts(FxHashMap<Id, Rc<[Cut]>>);

impl Cut {
    /// The cone of nothing, for an operation that only changes the width of lanes.
    pub fn trivial(node: Id) -> Self {
        Self { leaves: smallvec![node], size: 0 }
    }

    fn join(&self, other: &Self) -> Option<Self> {
        let mut leaves = self.leaves.clone();
        leaves.extend(other.leaves.iter().copied().filter(|leaf| !self.leaves.contains(leaf)));
        leaves.sort_unstable();
        Some(Self { leaves, size: self.size + other.size })
            .filter(|it| it.leaves.len() <= MOST_LEAVES && it.size <= LARGEST_CONE)
    }

    /// The root as a function of the leaves, cut or extended to so many bits. What is assumed follows its output.
    pub fn function(&self, graph: &Graph, root: Id, bits: u32, signed: bool) -> Flat {
        fn value(id: Id, graph: &Graph, builder: &mut Builder, done: &mut Vec<(Id, NodeId)>) -> NodeId {
            if let Some(&(_, value)) = done.iter().find(|(earlier, _)| *earlier == id) {
                return value;
            }
            let node = &graph[id];
            let operands: SmallVec<[_; 3]> = node.operands.iter().map(|&it| value(it, graph, builder, done)).collect();
            let value = match node.op() {
                Some(op) => builder.lane(op, &operands, node.bits),
                None => builder.constant(node.uniform_constant().expect("anything else is a leaf"), node.bits),
            };
            done.push((id, value));
            value
        }
        let mut builder = Builder::default();
        let mut done =
            Vec::from_iter(self.leaves.iter().enumerate().map(|(at, &it)| (it, builder.input(at, graph[it].bits))));
        let result = value(root, graph, &mut builder, &mut done);
        let result = builder.resize(result, bits, signed);
        // The prover knows nothing of a product's size, and LLVM drops the side of a clamp that one cannot reach.
        let clamps = done[self.leaves.len()..]
            .iter()
            .any(|&(id, _)| matches!(graph[id].op(), Some(LaneOp::Min { .. } | LaneOp::Max { .. })));
        for &(id, product) in done[self.leaves.len()..].iter().filter(|_| clamps) {
            if graph[id].op() == Some(LaneOp::Binary(BinaryOp::Mul)) {
                builder.assume_within(product, graph[id].range.bounds(true));
            }
        }
        builder.finish(vec![result])
    }
}

impl Cuts {
    /// All but the trivial one, those with the fewest leaves first.
    pub fn of(&mut self, graph: &Graph, root: Id) -> Rc<[Cut]> {
        if let Some(cuts) = self.0.get(&root) {
            return cuts.clone();
        }
        let is_extension = |id: Id| matches!(graph[id].op(), Some(LaneOp::Extend { .. }));
        let mut cuts = Vec::from_iter(graph[root].op().map(|_| Cut { leaves: SmallVec::new(), size: 1 }));
        for &operand in graph[root]
            .operands
            .iter()
            .filter(|&&it| graph[root].op().is_some() && graph[it].uniform_constant().is_none())
        {
            // An operation's input is extended as it needs, so an extension as a leaf would offer nothing new.
            let is_leaf = !is_extension(operand) || is_extension(root);
            let (below, own) = (self.of(graph, operand), is_leaf.then(|| Cut::trivial(operand)));
            cuts = cuts.iter().flat_map(|cut| own.iter().chain(below.iter()).filter_map(|it| cut.join(it))).collect();
            cuts.sort_by_key(|cut| (cut.leaves.clone(), cut.size));
            cuts.dedup_by(|a, b| a.leaves == b.leaves);
            // The smallest cone must stay, whatever its leaves.
            let smallest = cuts.iter().map(|cut| cut.size).min();
            cuts.sort_by_key(|cut| (Some(cut.size) != smallest, cut.leaves.len(), cut.size));
            cuts.truncate(MOST_CUTS);
        }
        self.0.entry(root).or_insert(cuts.into()).clone()
    }
}
