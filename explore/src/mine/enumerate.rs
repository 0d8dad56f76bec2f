//! Finds the subgraphs of a block that one operation could replace.
//!
//! Those with one result are the bounded cuts of technology mapping, built for each node from those of its sources.
//! Constants cost no input. Those with more results are unions of such cones that share an input.

use std::cmp::Reverse;

use smallvec::{SmallVec, smallvec};

use super::Limits;
use super::graph::{Graph, Role, Source};

const MAX_NODES: usize = 20;
const CONES_PER_NODE: usize = 48;
/// How many instructions may lie between two results. Unrolled code would otherwise pair everything with everything.
const RESULT_DISTANCE: usize = 32;
const UNIONS_PER_NODE: usize = 32;

type Indices = SmallVec<[usize; 8]>;

/// Some nodes of a graph. All lists are sorted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subgraph {
    pub members: Indices,
    /// The members whose results it gives; or a store.
    pub roots: SmallVec<[usize; 2]>,
    pub leaves: SmallVec<[Source; 4]>,
    /// The members that are then no longer needed. The others are computed twice.
    pub freed: Indices,
    /// The moves of operands and results that replacing it saves each time.
    pub moves_saved: usize,
}

/// Every subgraph worth a look: it does the work of at least two nodes.
pub fn subgraphs(graph: &Graph, limits: &Limits) -> Vec<Subgraph> {
    let mut cones: Vec<Vec<Subgraph>> = Vec::new();
    for root in 0..graph.nodes.len() {
        cones.push(cones_of(graph, root, &cones, limits));
    }
    let mut found: Vec<Subgraph> = cones.iter().flatten().cloned().collect();
    let mut fewer_results = cones.clone();
    for _ in 1..limits.outputs {
        let extended = |root| unions_of(graph, root, &cones[root], &fewer_results, limits);
        fewer_results = (0..graph.nodes.len()).map(extended).collect();
        found.extend(fewer_results.iter().flatten().cloned());
    }
    found.retain(|subgraph| subgraph.freed.len() > 1 && !subgraph.leaves.is_empty());
    found
}

fn cones_of(graph: &Graph, root: usize, cones: &[Vec<Subgraph>], limits: &Limits) -> Vec<Subgraph> {
    let node = &graph.nodes[root];
    if node.role == Role::Fixed {
        return Vec::new();
    }
    let mut partial: Vec<Indices> = vec![smallvec![root]];
    for producer in node.sources.iter().filter_map(|source| source.node()) {
        let grown = partial.iter().flat_map(|so_far| cones[producer].iter().map(|cone| union(so_far, &cone.members)));
        // An input still to be opened may turn into inputs that the cone has already, so one too many is tolerated.
        let fits = |members: &Indices| members.len() <= MAX_NODES && leaves(graph, members).len() <= limits.inputs + 1;
        let grown: Vec<_> = grown.filter(fits).collect();
        partial.extend(grown);
        partial.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        partial.dedup();
        thin(&mut partial, 4 * CONES_PER_NODE);
    }
    let cone = |members| Subgraph::new(graph, members, smallvec![root], limits);
    let mut found = partial.into_iter().filter_map(cone).collect();
    thin(&mut found, CONES_PER_NODE);
    found
}

/// The subgraphs that add `root` as the last result to one of `earlier`.
fn unions_of(
    graph: &Graph,
    root: usize,
    own: &[Subgraph],
    earlier: &[Vec<Subgraph>],
    limits: &Limits,
) -> Vec<Subgraph> {
    let gives_result = |subgraph: &&Subgraph| !matches!(graph.nodes[subgraph.roots[0]].role, Role::Store(_));
    let mut found = Vec::new();
    for cone in own.iter().filter(gives_result) {
        for other in earlier[root.saturating_sub(RESULT_DISTANCE)..root].iter().flatten().filter(gives_result) {
            let shared = cone.leaves.iter().filter(|leaf| other.leaves.contains(leaf)).count();
            if shared > 0 && cone.leaves.len() + other.leaves.len() - shared <= limits.inputs {
                let roots = other.roots.iter().copied().chain([root]).collect();
                found.extend(Subgraph::new(graph, union(&cone.members, &other.members), roots, limits));
            }
        }
    }
    found.sort_by(|a, b| (a.members.len(), &a.members, &a.roots).cmp(&(b.members.len(), &b.members, &b.roots)));
    found.dedup();
    // Two small operations side by side save one move, and take the sites of operations that would save more.
    found.retain(|subgraph| subgraph.moves_saved > 1);
    found.sort_by_key(|subgraph| Reverse(subgraph.moves_saved));
    thin(&mut found, UNIONS_PER_NODE);
    found
}

/// Keeps at most `count` items, evenly spread, so that every size of subgraph stays represented.
fn thin<T>(items: &mut Vec<T>, count: usize) {
    let (total, mut index) = (items.len(), 0);
    items.retain(|_| {
        index += 1;
        (index - 1) * count % total < count
    });
}

fn union(a: &[usize], b: &[usize]) -> Indices {
    let mut all: Indices = a.iter().chain(b).copied().collect();
    all.sort_unstable();
    all.dedup();
    all
}

fn leaves(graph: &Graph, members: &[usize]) -> SmallVec<[Source; 4]> {
    let mut leaves = SmallVec::new();
    for &source in members.iter().flat_map(|&member| &graph.nodes[member].sources) {
        let is_inner = matches!(source, Source::Constant(_)) || source.node().is_some_and(|it| members.contains(&it));
        if !is_inner && !leaves.contains(&source) {
            leaves.push(source);
        }
    }
    leaves.sort_unstable();
    leaves
}

impl Subgraph {
    fn new(graph: &Graph, members: Indices, roots: SmallVec<[usize; 2]>, limits: &Limits) -> Option<Self> {
        let leaves = leaves(graph, &members);
        if members.len() > MAX_NODES || leaves.len() > limits.inputs {
            return None;
        }
        let mut freed = Indices::new();
        for &member in members.iter().rev() {
            let node = &graph.nodes[member];
            let is_needed = node.escapes || node.users.iter().any(|user| !freed.contains(user));
            match (roots.contains(&member), is_needed) {
                (true, false) if roots.len() > 1 => return None,
                (false, true) if node.role.touches_memory() => return None,
                (false, true) => {}
                _ => freed.push(member),
            }
        }
        freed.reverse();
        let accesses = members.iter().filter(|&&member| graph.nodes[member].role.touches_memory()).count();
        let moves: usize = freed.iter().map(|&member| graph.nodes[member].sources.len() + 1).sum();
        let moves_saved = moves.saturating_sub(leaves.len() + roots.len());
        let subgraph = Self { members, roots, leaves, freed, moves_saved };
        (accesses <= usize::from(limits.memory) && subgraph.is_convex(graph)).then_some(subgraph)
    }

    /// Whether no input waits for one of its own results.
    fn is_convex(&self, graph: &Graph) -> bool {
        let first = self.roots[0];
        let mut pending: Indices = self.leaves.iter().filter_map(|leaf| leaf.node()).filter(|&at| at > first).collect();
        let mut next = 0;
        while let Some(&index) = pending.get(next) {
            next += 1;
            for producer in graph.nodes[index].sources.iter().filter_map(|source| source.node()) {
                if self.roots.contains(&producer) {
                    return false;
                }
                if producer > first && !pending.contains(&producer) {
                    pending.push(producer);
                }
            }
        }
        true
    }
}
