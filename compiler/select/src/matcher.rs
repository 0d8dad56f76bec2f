//! Finds every place in a block where an operation could stand.
//!
//! Each result of an operation is matched on its own, at each node in turn. For an operation with several results that
//! gives *partial* matches, which are joined with earlier ones wherever they agree on the inputs.
//!
//! # Example
//!
//! ```text
//! node 0:  s = ADD(a, b)     ADDSUB's result 0, with the inputs (a, b) or (b, a)
//! node 1:  d = SUB(a, b)     ADDSUB's result 1, with the inputs (a, b)
//! ```
//!
//! Node 1 finds node 0's first partial match under the key "result 0, input 0 is `a`", and the two make one match with
//! both roots. Each also stays a match by itself, in case an operation pays with a result to spare.
//!
//! # Invariants
//!
//! - Every match is proved, for the values that can occur and in the bits that are used.
//! - A match is found at its last root, so each is found once.
//! - Whether it can be placed, and whether it pays, is not decided here.

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use tram_ir::Operand;
use tram_osal::OpId;
use tram_target::Target;

use crate::bind::{Binder, Shape};
use crate::catalogue::{Catalogue, Pattern};
use crate::cuts::{Cone, CutLimits, Cuts};
use crate::expression::Arg;
use crate::graph::{Graph, State};
use crate::site::{Inputs, Match, Nodes, Site};
use crate::spelled;
use crate::tuning::{MOST_JOINS, MOST_PARTNERS, PARTNERS_SEARCHED};

pub(crate) struct Matcher<'a> {
    pub target: &'a Target<'a>,
    pub catalogue: &'a Catalogue,
    limits: CutLimits,
    binder: Binder<'a>,
}

impl<'a> Matcher<'a> {
    pub fn new(target: &'a Target, catalogue: &'a Catalogue) -> Self {
        Self { target, catalogue, limits: CutLimits::for_patterns(catalogue), binder: Binder::new(target, catalogue) }
    }

    pub fn restore_budgets(&mut self) {
        self.binder.restore_budgets();
    }

    /// The operations for which some code passed every sample, but could not be proved to match.
    pub fn unproved(&self) -> impl Iterator<Item = OpId> {
        let patterns = self.catalogue.patterns.iter().enumerate();
        patterns.filter(|&(index, _)| self.binder.gave_up(index)).map(|(_, pattern)| pattern.op)
    }

    pub fn cuts(&self, graph: &Graph) -> Cuts {
        Cuts::new(graph, self.limits)
    }

    /// In the order of their last roots.
    pub fn matches(&mut self, graph: &Graph) -> Vec<Match> {
        let cuts = self.cuts(graph);
        let (mut found, mut partials) = (Vec::new(), Partials::default());
        for node in 0..graph.nodes.len() {
            let singles = self.single_results(graph, &cuts, node).into_iter();
            let (whole, partial): (Vec<_>, Vec<_>) = singles.partition(|single| single.site.roots.len() == 1);
            found.extend(whole);
            for single in &partial {
                let pattern = self.catalogue.pattern(single.op);
                let can_run = |it: &Match| may_leave_unmatched(pattern, &it.site) && has_unit(it, graph);
                found.extend(partials.joins(pattern, single).into_iter().filter(can_run));
            }
            partial.into_iter().for_each(|single| partials.insert(single));
        }
        found
    }

    /// The matches of one result each at a node.
    pub fn single_results(&mut self, graph: &Graph, cuts: &Cuts, root: usize) -> Vec<Match> {
        let mut found: Vec<Match> = Vec::new();
        if !graph.is_root(root) {
            return found;
        }
        for new in self.by_spelling(graph, root).into_iter().chain(self.by_meaning(graph, cuts, root)) {
            // With one result, any binding of the same nodes is as good as another. With more, the joins decide.
            let is_same = |old: &Match| match old.site.roots.len() {
                1 if !self.catalogue.pattern(old.op).has_state => old.op == new.op && old.site.nodes == new.site.nodes,
                _ => *old == new,
            };
            if !found.iter().any(is_same) && has_unit(&new, graph) {
                found.push(new);
            }
        }
        found
    }

    fn by_spelling(&self, graph: &Graph, root: usize) -> Vec<Match> {
        let mut found = Vec::new();
        for pattern in &self.catalogue.patterns {
            let Some(spelling) = &pattern.spelling else { continue };
            for result in 0..pattern.parts.len() {
                let ways = spelled::find(self.target, graph, (spelling, pattern.input_count), result, root);
                found.extend(ways.into_iter().map(|(inputs, nodes)| single(pattern, result, root, inputs, nodes)));
            }
        }
        found
    }

    fn by_meaning(&mut self, graph: &Graph, cuts: &Cuts, root: usize) -> Vec<Match> {
        let mut found = Vec::new();
        let inst = &graph.nodes[root].inst;
        let demanded = graph.word.ones() & !inst.outputs.first().map_or(0, |&it| graph.facts(it.into()).ignored);
        if demanded == 0 {
            return found;
        }
        // One instruction is worth replacing only as one of several results, or by something quicker.
        let is_slow = inst.op.operation().is_some_and(|op| self.target.operations[&op].latency > 1);
        let has_several = self.catalogue.patterns.iter().any(Pattern::wants_every_binding);
        let fewest_nodes = if is_slow || has_several { 1 } else { 2 };

        for Cone { expression, leaves, nodes } in cuts.cones(graph, root) {
            if nodes.iter().filter(|&&node| graph.nodes[node].state == State::Original).count() < fewest_nodes {
                continue;
            }
            let known = leaves.iter().map(|&leaf| graph.facts(leaf).known()).collect();
            for binding in self.binder.bindings(Shape { expression, leaves: known, demanded }).iter() {
                let pattern = &self.catalogue.patterns[binding.pattern];
                let operand = |(input, &arg): (usize, &Arg)| match arg {
                    Arg::Input(leaf) => Some(leaves[leaf]),
                    Arg::Constant(bits) if pattern.parts[binding.part].support.contains(&input) => {
                        Some(graph.word.operand(bits))
                    }
                    _ => None,
                };
                let inputs = binding.args.iter().enumerate().map(operand).collect();
                let plain = single(pattern, binding.part, root, inputs, nodes.clone());
                found.push(Match { adapter: binding.adapter, ..plain });
            }
        }
        found
    }
}

/// A match of one of a pattern's results.
fn single(pattern: &Pattern, result: usize, root: usize, inputs: Inputs, nodes: Nodes) -> Match {
    let mut roots = smallvec![None; pattern.parts.len()];
    roots[result] = Some(root);
    Match { op: pattern.op, output_count: pattern.output_count, site: Site { inputs, roots, nodes }, adapter: None }
}

/// Whether all the accesses of a match are in one address space, as its proof assumes, and the operation is there.
fn has_unit(candidate: &Match, graph: &Graph) -> bool {
    let mut accesses = graph.accesses(&candidate.site.nodes);
    let first = accesses.next();
    let is_in_one_space = accesses.all(|other| Some(other.space) == first.map(|first| first.space));
    // A result that is not yet matched may still bring the access.
    let may_get_access = first.is_none() && candidate.site.roots.contains(&None);
    is_in_one_space && (may_get_access || graph.target.automatic(candidate.op, first) != 0)
}

/// Whether the results that nothing reads can be computed all the same. A division can, by a divisor that the matched
/// results divide by too.
fn may_leave_unmatched(pattern: &Pattern, site: &Site) -> bool {
    let parts = |is_matched| {
        let with_roots = pattern.parts.iter().zip(&site.roots);
        with_roots.filter(move |(_, root)| root.is_some() == is_matched).map(|(part, _)| part)
    };
    let is_divisor = |input| parts(true).any(|part| part.divisors().any(|own| own == Some(input)));
    parts(false).all(|part| {
        part.traits.loads == 0 && !part.traits.stores && part.divisors().all(|input| input.is_some_and(is_divisor))
    })
}

/// The matches so far of one result each of operations that have several.
#[derive(Default)]
struct Partials {
    all: Vec<Match>,
    /// Places in `all`, in rising order.
    index: FxHashMap<Key, Vec<usize>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: OpId,
    result: usize,
    /// An input and its operand. Without one, all matches of the result are listed.
    bound: Option<(usize, Operand)>,
}

impl Partials {
    fn insert(&mut self, single: Match) {
        let result = single.site.roots.iter().position(Option::is_some).expect("a site has a root");
        let inputs = single.site.inputs.iter().enumerate().filter_map(|(input, operand)| Some((input, (*operand)?)));
        for bound in inputs.map(Some).chain([None]) {
            self.index.entry(Key { op: single.op, result, bound }).or_default().push(self.all.len());
        }
        self.all.push(single);
    }

    /// The match alone, and with earlier matches of its operation's other results. The fullest come first.
    fn joins(&self, pattern: &Pattern, single: &Match) -> Vec<Match> {
        let mut joined = vec![single.clone()];
        for result in (0..pattern.parts.len()).filter(|&result| single.site.roots[result].is_none()) {
            let mut fuller = Vec::new();
            for so_far in &joined {
                let nearest = self.partners(pattern, result, so_far).iter().rev().take(PARTNERS_SEARCHED);
                fuller.extend(nearest.filter_map(|&partner| join(so_far, &self.all[partner])).take(MOST_PARTNERS));
            }
            fuller.append(&mut joined);
            fuller.truncate(MOST_JOINS);
            joined = fuller;
        }
        joined
    }

    /// The shortest list that holds every match of this result which agrees with `so_far`.
    fn partners(&self, pattern: &Pattern, result: usize, so_far: &Match) -> &[usize] {
        let list = |bound| self.index.get(&Key { op: pattern.op, result, bound }).map_or(&[][..], Vec::as_slice);
        let support = pattern.parts[result].support.iter();
        let bound = support.filter_map(|&input| Some((input, so_far.site.inputs[input]?)));
        bound.map(|bound| list(Some(bound))).min_by_key(|list| list.len()).unwrap_or_else(|| list(None))
    }
}

/// Nothing if the two give one input different operands, or have a root in common.
fn join(first: &Match, second: &Match) -> Option<Match> {
    let (ours, theirs) = (&first.site, &second.site);
    let clashes = ours.inputs.iter().zip(&theirs.inputs).any(|(a, b)| a.is_some() && b.is_some() && a != b);
    if clashes || theirs.roots().any(|root| ours.is_root(root)) {
        return None;
    }
    let mut nodes: Nodes = ours.nodes.iter().chain(&theirs.nodes).copied().collect();
    nodes.sort_unstable();
    nodes.dedup();
    let inputs = ours.inputs.iter().zip(&theirs.inputs).map(|(a, b)| a.or(*b)).collect();
    let roots = ours.roots.iter().zip(&theirs.roots).map(|(a, b)| a.or(*b)).collect();
    Some(Match { site: Site { inputs, roots, nodes }, adapter: None, ..*first })
}
