//! Finds the subgraphs of a block that one new operation could replace.
//!
//! Those with one result are the cones of the compiler's [`Cuts`]. Those with more are unions of cones that share a
//! leaf: `a + t` and `a - t` make one subgraph with the leaves `a` and `t` and two roots. The compiler also says what
//! each frees and whether it can be placed. It pairs cones by limits of its own, so it may miss a union that is found
//! here; `suggest` therefore compiles to measure.

use smallvec::SmallVec;
use tram_ir::{Line, Op};
use tram_select::{CutLimits, Cuts, Graph, Node, Nodes, Operands, Site, Word};
use tram_target::Target;
use tram_target::cost::Demand;

use super::Limits;

pub(super) const MAX_NODES: usize = 20;
const CONES_PER_NODE: usize = 48;
/// How many instructions may lie between two results. Unrolled code would otherwise pair everything with everything.
const RESULT_DISTANCE: usize = 32;
const UNIONS_PER_NODE: usize = 32;
/// Two small operations side by side save one move, and take the sites of operations that would save more.
const MOVES_OF_A_SHARED_INPUT: f32 = 1.0;

/// Some nodes of a graph. All lists are sorted.
#[derive(Clone, Debug)]
pub(super) struct Subgraph {
    /// The nodes whose results it gives; or a store.
    pub roots: SmallVec<[usize; 2]>,
    pub nodes: Nodes,
    /// What it reads, other than constants.
    pub leaves: Operands,
    /// The nodes that are then no longer needed. The others are computed twice.
    pub freed: Nodes,
    /// What replacing it saves each time.
    pub moves_saved: f32,
    /// That of the last node that has one.
    pub line: Option<Line>,
}

impl Subgraph {
    /// For an operation that takes these constants as inputs too.
    pub fn site(&self, constants: &[u64], word: Word) -> Site {
        Site::new(&self.roots, self.nodes.clone(), &self.inputs(constants, word))
    }

    pub fn inputs(&self, constants: &[u64], word: Word) -> Operands {
        self.leaves.iter().copied().chain(constants.iter().map(|&bits| word.operand(bits))).collect()
    }
}

/// Every subgraph worth a look: it does the work of at least two nodes.
pub(super) fn subgraphs(graph: &Graph, target: &Target, limits: &Limits) -> Vec<Subgraph> {
    let is_eligible = (0..graph.nodes().len()).map(|node| is_eligible(graph, node, target)).collect();
    let finder = Finder { graph, target, limits, is_eligible };
    let cuts = Cuts::new(graph, CutLimits::new(limits.inputs, MAX_NODES, limits.memory.into()));
    let cones: Vec<_> = (0..graph.nodes().len()).map(|root| finder.cones(&cuts, root)).collect();

    let mut found = cones.concat();
    let mut with_fewer_roots = cones.clone();
    for _ in 1..limits.outputs {
        let unions = cones.iter().enumerate().map(|(root, own)| finder.unions(root, own, &with_fewer_roots));
        with_fewer_roots = unions.collect();
        found.extend(with_fewer_roots.iter().flatten().cloned());
    }
    found.retain(|subgraph| subgraph.freed.len() > 1 && !subgraph.leaves.is_empty());
    found
}

/// Whether a candidate's DAG can call what the node does: it is pure, or makes one access to ordinary memory.
fn is_eligible(graph: &Graph, node: usize, target: &Target) -> bool {
    let Node { inst, flat: Some(flat), effects, .. } = &graph.nodes()[node] else { return false };
    let effect_count = flat.nodes.iter().filter(|it| !it.primitive.is_pure()).count();
    graph.is_root(node)
        && inst.op.operation().is_none_or(|op| target.is_selectable(op))
        && inst.access.is_none_or(|access| access.space == 0)
        && effect_count == usize::from(effects.touches_memory())
}

struct Finder<'a> {
    graph: &'a Graph<'a>,
    target: &'a Target<'a>,
    limits: &'a Limits,
    is_eligible: Vec<bool>,
}

impl Finder<'_> {
    fn cones(&self, cuts: &Cuts, root: usize) -> Vec<Subgraph> {
        if !self.is_eligible[root] {
            return Vec::new();
        }
        let cones = cuts.cones(self.graph, root).filter(|cone| cone.nodes.iter().all(|&node| self.is_eligible[node]));
        let mut found: Vec<_> = cones.filter_map(|cone| self.subgraph(&[root], cone.nodes)).collect();
        found.sort_by(|a, b| (a.nodes.len(), &a.nodes).cmp(&(b.nodes.len(), &b.nodes)));
        found.retain(|subgraph| subgraph.site(&[], self.graph.word).is_convex(self.graph));
        thin(&mut found, CONES_PER_NODE);
        found
    }

    /// The subgraphs that add `root`, by one of its `own` cones, as the last result to one of `earlier`.
    fn unions(&self, root: usize, own: &[Subgraph], earlier: &[Vec<Subgraph>]) -> Vec<Subgraph> {
        let gives_result = |subgraph: &&Subgraph| !self.graph.nodes()[subgraph.roots[0]].effects.writes_memory;
        let near = earlier[root.saturating_sub(RESULT_DISTANCE)..root].iter().flatten().filter(gives_result);
        let mut found = Vec::new();
        for cone in own.iter().filter(gives_result) {
            for other in near.clone() {
                let shared = cone.leaves.iter().filter(|leaf| other.leaves.contains(leaf)).count();
                if shared > 0 && cone.leaves.len() + other.leaves.len() - shared <= self.limits.inputs {
                    let roots: SmallVec<[_; 4]> = other.roots.iter().copied().chain([root]).collect();
                    found.extend(self.subgraph(&roots, union(&cone.nodes, &other.nodes)));
                }
            }
        }
        found.retain(|subgraph| subgraph.moves_saved > MOVES_OF_A_SHARED_INPUT);
        found.sort_by(|a, b| (a.nodes.len(), &a.nodes, &a.roots).cmp(&(b.nodes.len(), &b.nodes, &b.roots)));
        found.dedup_by(|a, b| (&a.nodes, &a.roots) == (&b.nodes, &b.roots));
        found.retain(|subgraph| subgraph.site(&[], self.graph.word).is_convex(self.graph));
        found.sort_by(|a, b| b.moves_saved.total_cmp(&a.moves_saved));
        thin(&mut found, UNIONS_PER_NODE);
        found
    }

    /// Nothing if it exceeds the limits, if it would repeat a load, or if nothing needs one of its several results.
    fn subgraph(&self, roots: &[usize], nodes: Nodes) -> Option<Subgraph> {
        let (graph, leaves) = (self.graph, self.leaves(&nodes));
        let is_too_large = nodes.len() > MAX_NODES || leaves.len() > self.limits.inputs;
        if is_too_large || graph.accesses(&nodes).count() > usize::from(self.limits.memory) {
            return None;
        }
        let freed = Site::new(roots, nodes.clone(), &leaves).freed(graph).ok()?;
        let is_needed = |&root: &usize| graph.uses(root) > freed.iter().map(|&reader| graph.reads(reader, root)).sum();
        if roots.len() > 1 && !roots.iter().all(is_needed) {
            return None;
        }

        // The new operation has no unit yet, so it counts as a copy does: by its moves alone.
        let mut saved = Demand::new(self.target, true);
        for inst in freed.iter().map(|&node| &graph.nodes()[node].inst) {
            saved.add(&inst.op, &inst.inputs, inst.outputs.len(), 1.0);
        }
        let results = roots.iter().map(|&root| graph.nodes()[root].inst.outputs.len()).sum();
        saved.add(&Op::Copy, &leaves, results, -1.0);
        let line = nodes.iter().rev().map(|&node| graph.nodes()[node].inst.line).find(|line| line.line != 0);
        Some(Subgraph { roots: roots.into(), nodes, leaves, freed, moves_saved: saved.moves(), line })
    }

    fn leaves(&self, nodes: &[usize]) -> Operands {
        let mut leaves = Operands::new();
        for &input in nodes.iter().flat_map(|&node| &self.graph.nodes()[node].inst.inputs) {
            let is_leaf = self.graph.word.constant(input).is_none()
                && !leaves.contains(&input)
                && self.graph.source(input).is_none_or(|source| !nodes.contains(&source));
            leaves.extend(is_leaf.then_some(input));
        }
        leaves.sort_unstable();
        leaves
    }
}

/// Keeps at most `count` items, evenly spread, so that every size of subgraph stays represented.
fn thin<T>(items: &mut Vec<T>, count: usize) {
    let (total, mut index) = (items.len(), 0);
    items.retain(|_| {
        index += 1;
        (index - 1) * count % total < count
    });
}

fn union(a: &[usize], b: &[usize]) -> Nodes {
    let mut all: Nodes = a.iter().chain(b).copied().collect();
    all.sort_unstable();
    all.dedup();
    all
}
