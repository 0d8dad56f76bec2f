//! Cut enumeration, as in technology mapping.
//!
//! A *cut* of a node is a set of operands, its *leaves*, from which the node can be computed. The instructions between
//! the two are the cut's *cone*. A node's cuts are the unions of one choice for each of its operands: the operand as a
//! leaf, or a cut of the node that defines it.
//!
//! # Example
//!
//! ```text
//! t = XOR(a, b)     {a, b}
//! u = SHL(t, 3)     {t}, {a, b}
//! v = ADD(u, a)     {u, a}, {t, a}, {a, b}
//! ```
//!
//! The cone of `v` and {a, b} holds all three instructions, and its expression is `ADD(SHL(XOR(in0, in1), 3), in0)`.
//!
//! # Invariants
//!
//! - A constant is never a leaf, and a node is never its own cut.
//! - A cone holds only nodes whose meaning is known, and a store only as its root.
//! - [`CutLimits`] bound the cuts at each node, so the work is linear in the block.

use smallvec::{SmallVec, smallvec};
use tram_ir::Operand;

use crate::catalogue::Catalogue;
use crate::expression::{Arg, Expression};
use crate::graph::Graph;
use crate::site::{Nodes, Operands};
use crate::tuning::{DEEPEST_CUTS, LARGEST_CONE, MOST_CUTS_OF_A_WIDTH, MOST_LEAVES, cuts_of_a_width, largest_cone};

/// Which cuts are kept.
#[derive(Clone, Copy, Debug)]
pub struct CutLimits {
    leaves: usize,
    /// Of instructions in a cone.
    size: usize,
    /// Of instructions in a cone that read memory.
    loads: usize,
    /// Of cuts with the same number of leaves at one node.
    count: usize,
    /// How many of the deepest are kept besides.
    deepest: usize,
}

impl CutLimits {
    /// For cones with up to so many leaves, instructions and loads.
    pub fn new(leaves: usize, size: usize, loads: usize) -> Self {
        Self {
            leaves: leaves.min(MOST_LEAVES),
            size: size.min(LARGEST_CONE),
            loads,
            count: MOST_CUTS_OF_A_WIDTH,
            deepest: 0,
        }
    }

    /// For all that the machine's operations could match.
    pub(crate) fn for_patterns(catalogue: &Catalogue) -> Self {
        let leaves = catalogue.parts().map(|part| part.support.len()).max().unwrap_or(0);
        let size = catalogue.parts().map(|part| part.traits.size).max().unwrap_or(0);
        let loads = catalogue.parts().map(|part| part.traits.loads).max().unwrap_or(0);
        let deepest = if catalogue.patterns.iter().any(|pattern| pattern.has_state) { DEEPEST_CUTS } else { 0 };
        Self { count: cuts_of_a_width(size), deepest, ..Self::new(leaves, largest_cone(size), loads) }
    }
}

#[derive(Clone, Default)]
struct Cut {
    /// In rising order.
    leaves: Operands,
    /// A bit for each leaf, by a hash. It shows at a glance that most unions are too wide.
    signature: u64,
    /// A bit for each load in the cone, likewise.
    loads: u64,
    /// The longest path through the cone.
    depth: usize,
}

impl Cut {
    fn of_leaf(leaf: Operand) -> Self {
        let signature = hashed_bit(leaf.value().map_or(0, |value| value.index()));
        Self { leaves: smallvec![leaf], signature, ..Self::default() }
    }

    /// Nothing if the union exceeds the limits.
    fn union(&self, other: &Self, limits: CutLimits) -> Option<Self> {
        let (signature, loads) = (self.signature | other.signature, self.loads | other.loads);
        if signature.count_ones() as usize > limits.leaves || loads.count_ones() as usize > limits.loads {
            return None;
        }
        let mut leaves = Operands::from_slice(&self.leaves);
        for &leaf in &other.leaves {
            if let Err(place) = leaves.binary_search(&leaf) {
                if leaves.len() == limits.leaves {
                    return None;
                }
                leaves.insert(place, leaf);
            }
        }
        Some(Self { leaves, signature, loads, depth: self.depth.max(other.depth) })
    }
}

fn hashed_bit(index: usize) -> u64 {
    1 << (index % u64::BITS as usize)
}

/// The cuts of each node of a [`Graph`].
pub struct Cuts {
    limits: CutLimits,
    of_node: Vec<Vec<Cut>>,
}

impl Cuts {
    /// Enumerates them.
    pub fn new(graph: &Graph, limits: CutLimits) -> Self {
        let mut cuts = Self { limits, of_node: Vec::with_capacity(graph.nodes.len()) };
        graph.nodes.iter().for_each(|_| cuts.push(graph, None));
        cuts
    }

    /// Adds the cuts of the graph's next node. The operand `opened` is not taken as a leaf.
    pub(crate) fn push(&mut self, graph: &Graph, opened: Option<Operand>) {
        self.of_node.push(self.enumerate(graph, self.of_node.len(), opened));
    }

    pub(crate) fn pop(&mut self) {
        self.of_node.pop();
    }

    pub(crate) fn has_any(&self, node: usize) -> bool {
        !self.of_node[node].is_empty()
    }

    fn enumerate(&self, graph: &Graph, id: usize, opened: Option<Operand>) -> Vec<Cut> {
        let (node, limits) = (&graph.nodes[id], self.limits);
        if node.flat.is_none() || node.effects.reads_memory && limits.loads == 0 {
            return Vec::new();
        }
        let loads = if node.effects.reads_memory { hashed_bit(id) } else { 0 };
        let mut cuts = vec![Cut { loads, ..Cut::default() }];
        for &operand in node.args().iter().filter(|&&operand| graph.word.constant(operand).is_none()) {
            let as_leaf = (opened != Some(operand)).then(|| Cut::of_leaf(operand));
            let below = graph.transparent_source(operand).map_or(&[][..], |(source, _)| &self.of_node[source]);
            let choices = as_leaf.iter().chain(below.iter().filter(|cut| cut.depth < limits.size));
            for cut in std::mem::take(&mut cuts) {
                cuts.extend(choices.clone().filter_map(|choice| cut.union(choice, limits)));
            }
            prune(&mut cuts, limits);
        }
        cuts.iter_mut().for_each(|cut| cut.depth += 1);
        cuts
    }

    /// The cone of each cut of a node, but for those that are too large or in which one leaf hides another.
    pub fn cones(&self, graph: &Graph, root: usize) -> impl Iterator<Item = Cone> {
        self.of_node[root].iter().filter_map(move |cut| {
            let cone = Cone::new(graph, &[root], &cut.leaves, self.limits.size)?;
            (cone.leaves.len() == cut.leaves.len()).then_some(cone)
        })
    }
}

/// Drops repetitions, and keeps the shallowest and the deepest cuts of each width.
fn prune(cuts: &mut Vec<Cut>, CutLimits { count, deepest, .. }: CutLimits) {
    cuts.sort_unstable_by(|a, b| (&a.leaves, a.depth).cmp(&(&b.leaves, b.depth)));
    cuts.dedup_by(|a, b| a.leaves == b.leaves);
    if cuts.len() > count {
        cuts.sort_by_key(|cut| cut.depth);
        let (mut seen, mut all) = ([0; MOST_LEAVES + 1], [0; MOST_LEAVES + 1]);
        cuts.iter().for_each(|cut| all[cut.leaves.len()] += 1);
        cuts.retain(|cut| {
            seen[cut.leaves.len()] += 1;
            seen[cut.leaves.len()] <= count || seen[cut.leaves.len()] + deepest > all[cut.leaves.len()]
        });
    }
}

/// The instructions between some roots and some leaves.
#[derive(Default)]
pub struct Cone {
    /// What they compute. Steps and inputs are numbered as a walk from the roots meets them, so cones of the same
    /// shape have equal expressions.
    pub expression: Expression,
    /// The operand of each of its inputs.
    pub leaves: Operands,
    /// The instructions.
    pub nodes: Nodes,
}

impl Cone {
    /// A constant among the `leaves` becomes an input too. Nothing if the leaves do not cut the roots off from what is
    /// not understood, or if there are more than `size` instructions between them.
    pub fn new(graph: &Graph, roots: &[usize], leaves: &[Operand], size: usize) -> Option<Self> {
        let mut cone = Self::default();
        for &root in roots {
            let step = cone.visit(graph, root, leaves, size)?;
            cone.expression.results.push(Arg::Result(step, 0));
        }
        let addresses = cone.nodes.iter().filter_map(|&node| Some(graph.nodes[node].lookup.as_ref()?.address));
        cone.nodes.extend(Nodes::from_iter(addresses));
        cone.nodes.sort_unstable();
        cone.nodes.dedup();
        Some(cone)
    }

    /// Gives the node's step. Until the walk is over, `nodes` holds the node of each step.
    fn visit(&mut self, graph: &Graph, node: usize, leaves: &[Operand], size: usize) -> Option<u16> {
        if let Some(step) = self.nodes.iter().position(|&seen| seen == node) {
            return Some(step as u16);
        }
        let mut args = SmallVec::new();
        for &operand in graph.nodes[node].args() {
            args.push(match graph.word.constant(operand) {
                _ if leaves.contains(&operand) => Arg::Input(self.input_for(operand)),
                Some(bits) => Arg::Constant(bits),
                None => {
                    let (source, output) = graph.transparent_source(operand)?;
                    Arg::Result(self.visit(graph, source, leaves, size)?, output as u16)
                }
            });
        }
        self.nodes.push(node);
        (self.nodes.len() <= size).then_some(self.expression.push(graph.nodes[node].action()?, args))
    }

    fn input_for(&mut self, leaf: Operand) -> usize {
        self.leaves.iter().position(|&known| known == leaf).unwrap_or_else(|| {
            self.leaves.push(leaf);
            self.leaves.len() - 1
        })
    }
}
