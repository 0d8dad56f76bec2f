//! Cuts: for each instruction, the small sets of operands from which it can be computed.
//!
//! Constants are never leaves. The number and depth of the cuts at a node are bounded by the largest operation of the
//! machine, so the work is linear in the block.

use smallvec::SmallVec;

use super::catalogue::Catalogue;
use super::expression::{Action, Arg, Expression};
use super::graph::Graph;
use tram_ir::Operand;

pub(super) type Operands = SmallVec<[Operand; 4]>;
/// Nodes in rising order.
pub(super) type Nodes = SmallVec<[usize; 8]>;

/// Wider operations are found only as their DAG spells them.
const MOST_LEAVES: usize = 8;
const MOST_CUTS_OF_A_WIDTH: usize = 40;
const LARGEST_CONE: usize = 256;

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Cut {
    /// In rising order.
    pub leaves: Operands,
    /// A bit for each leaf, by a hash. It shows at a glance that most unions are too wide.
    signature: u64,
    depth: usize,
}

impl Cut {
    fn of_leaf(leaf: Operand) -> Self {
        let bit = leaf.value().map_or(0, |value| value.raw() % u64::BITS);
        Self { leaves: smallvec::smallvec![leaf], signature: 1 << bit, depth: 0 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    leaves: usize,
    /// Of instructions in a cone.
    size: usize,
    /// Of cuts with the same number of leaves at one node.
    count: usize,
    has_loads: bool,
}

/// The instructions between a root and a cut.
pub(super) struct Cone {
    /// Its inputs are the leaves.
    pub expression: Expression,
    pub leaves: Operands,
    pub nodes: Nodes,
}

impl Limits {
    pub fn new(catalogue: &Catalogue) -> Self {
        let size = catalogue.parts().map(|part| part.traits.size).max().unwrap_or(0);
        Self {
            leaves: catalogue.parts().map(|part| part.support.len()).max().unwrap_or(0).min(MOST_LEAVES),
            size: largest_cone(size).min(LARGEST_CONE),
            count: (size + 4).min(MOST_CUTS_OF_A_WIDTH),
            has_loads: catalogue.parts().any(|part| part.traits.loads > 0),
        }
    }

    /// The cuts of a node, given those of each operand's source. Operands in `opened` are not taken as leaves.
    pub fn cuts(self, graph: &Graph, known: &[Vec<Cut>], node: usize, opened: Option<Operand>) -> Vec<Cut> {
        let details = &graph.nodes[node];
        if details.flat.is_none() || details.effects.reads_memory && !self.has_loads {
            return Vec::new();
        }
        let mut cuts = vec![Cut::default()];
        for &operand in details.inst.inputs.iter().filter(|operand| !matches!(operand, Operand::Const(_))) {
            let below = graph.transparent_source(operand).map_or(&[][..], |(source, _)| &known[source]);
            let leaf = (opened != Some(operand)).then(|| Cut::of_leaf(operand));
            let choices: Vec<_> = leaf.iter().chain(below.iter().filter(|cut| cut.depth < self.size)).collect();
            for cut in std::mem::take(&mut cuts) {
                let may_fit = |other: &&&Cut| (cut.signature | other.signature).count_ones() as usize <= self.leaves;
                cuts.extend(choices.iter().filter(may_fit).filter_map(|other| self.merge(&cut, other)));
            }
            self.prune(&mut cuts);
        }
        cuts.iter_mut().for_each(|cut| cut.depth += 1);
        cuts
    }

    fn merge(self, first: &Cut, second: &Cut) -> Option<Cut> {
        let mut leaves = Operands::from_slice(&first.leaves);
        for &leaf in &second.leaves {
            if let Err(place) = leaves.binary_search(&leaf) {
                if leaves.len() == self.leaves {
                    return None;
                }
                leaves.insert(place, leaf);
            }
        }
        Some(Cut { leaves, signature: first.signature | second.signature, depth: first.depth.max(second.depth) })
    }

    /// Keeps the shallowest cuts of each width.
    fn prune(self, cuts: &mut Vec<Cut>) {
        cuts.sort_unstable_by(|a, b| (&a.leaves, a.depth).cmp(&(&b.leaves, b.depth)));
        cuts.dedup_by(|a, b| a.leaves == b.leaves);
        if cuts.len() > self.count {
            cuts.sort_by_key(|cut| cut.depth);
            let mut counts = [0; MOST_LEAVES + 1];
            cuts.retain(|cut| {
                counts[cut.leaves.len()] += 1;
                counts[cut.leaves.len()] <= self.count
            });
        }
    }

    /// Nothing if the cone is too large, or if one leaf is needed only to compute another.
    pub fn cone(self, graph: &Graph, root: usize, cut: &Cut) -> Option<Cone> {
        let mut cone = Cone { expression: Expression::default(), leaves: Operands::new(), nodes: Nodes::new() };
        let step = self.visit(graph, root, cut, &mut cone)?;
        cone.expression.results.push(Arg::Result(step, 0));
        cone.nodes.sort_unstable();
        (cone.leaves.len() == cut.leaves.len()).then_some(cone)
    }

    fn visit(self, graph: &Graph, node: usize, cut: &Cut, cone: &mut Cone) -> Option<u16> {
        if let Some(step) = cone.nodes.iter().position(|&seen| seen == node) {
            return Some(step as u16);
        }
        let inst = &graph.nodes[node].inst;
        let mut args = SmallVec::new();
        for &operand in &inst.inputs {
            args.push(match operand {
                Operand::Const(word) => Arg::Constant(word),
                _ if cut.leaves.contains(&operand) => {
                    Arg::Input(cone.leaves.iter().position(|&leaf| leaf == operand).unwrap_or_else(|| {
                        cone.leaves.push(operand);
                        cone.leaves.len() - 1
                    }))
                }
                _ => {
                    let (source, output) = graph.transparent_source(operand)?;
                    Arg::Result(self.visit(graph, source, cut, cone)?, output as u16)
                }
            });
        }
        cone.nodes.push(node);
        (cone.nodes.len() <= self.size).then_some(cone.expression.push(Action::of(&inst.op)?, args))
    }
}

/// How many instructions LLVM or an emulation may have made of an expression of this size.
pub(super) fn largest_cone(size: usize) -> usize {
    2 * size + 3
}
