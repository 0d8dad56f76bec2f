//! Finds every place in a block where an operation could stand. Each result is matched on its own, and the results
//! of one operation are then joined where they agree on its inputs.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::adapter::Adapter;
use super::bind::{Binder, Shape};
use super::catalogue::{Catalogue, Pattern};
use super::cost::Costs;
use super::cuts::{Cut, Limits, Nodes, Operands};
use super::expression::Arg;
use super::graph::{Graph, State};
use super::spelled;
use tram_ir::{Op, Operand};
use tram_target::Target;

/// How many partners are tried for each further result, nearest first, and how many joins are kept at one root.
const MOST_PARTNERS: usize = 6;
const MOST_JOINS: usize = 24;
/// How far back the partners are sought among the matches that share an operand.
const PARTNERS_SEARCHED: usize = 96;

/// The operand of each input that some matched result reads.
pub(super) type Inputs = SmallVec<[Option<Operand>; 4]>;

#[derive(Clone, PartialEq)]
pub(super) struct Match {
    pub pattern: usize,
    pub inputs: Inputs,
    /// For each result, the node that it replaces.
    pub roots: SmallVec<[Option<usize>; 2]>,
    /// The roots, and all between them and the inputs.
    pub nodes: Nodes,
    /// Only for an operation with one result.
    pub adapter: Option<Adapter>,
}

impl Match {
    pub fn operands(&self) -> Operands {
        self.inputs.iter().map(|input| input.unwrap_or(Operand::Const(0))).collect()
    }

    pub fn roots(&self) -> impl Iterator<Item = usize> {
        self.roots.iter().flatten().copied()
    }

    pub fn latency(&self, catalogue: &Catalogue, costs: &Costs) -> f32 {
        let ops = self.adapter.map(|adapter| adapter.op).into_iter().chain([catalogue.patterns[self.pattern].op]);
        ops.map(|op| costs.latency(&Op::Machine(op))).sum()
    }

    /// Whether the operation does here what it was made for, and does not stand in for something simpler.
    pub fn is_in_earnest(&self) -> bool {
        let is_neutral = |input: &Operand| matches!(input, Operand::Const(0 | 1 | u32::MAX));
        let operands = self.operands();
        let is_idle = |(at, input): (usize, &Operand)| is_neutral(input) || operands[..at].contains(input);
        self.adapter.is_none() && self.nodes.len() > 1 && !operands.iter().enumerate().any(is_idle)
    }

    fn join(&self, other: &Self) -> Option<Self> {
        let clashes = self.inputs.iter().zip(&other.inputs).any(|(a, b)| a.is_some() && b.is_some() && a != b);
        if clashes || other.roots().any(|root| self.roots().any(|own| own == root)) {
            return None;
        }
        let mut nodes: Nodes = self.nodes.iter().chain(&other.nodes).copied().collect();
        nodes.sort_unstable();
        nodes.dedup();
        Some(Self {
            pattern: self.pattern,
            inputs: self.inputs.iter().zip(&other.inputs).map(|(a, b)| a.or(*b)).collect(),
            roots: self.roots.iter().zip(&other.roots).map(|(a, b)| a.or(*b)).collect(),
            nodes,
            adapter: None,
        })
    }

    /// Whether all its accesses are in one address space, as a proof assumes, and the operation is there.
    fn has_unit(&self, graph: &Graph, target: &Target, catalogue: &Catalogue) -> bool {
        let accessing = self.nodes.iter().map(|&node| &graph.nodes[node]).filter(|it| it.effects.touches_memory());
        let mut accesses = accessing.map(|node| node.inst.access.unwrap_or_default());
        let (first, op) = (accesses.next(), catalogue.patterns[self.pattern].op);
        // A result that is not yet matched may still bring the access.
        accesses.all(|other| Some(other.space) == first.map(|first| first.space))
            && (first.is_none() && self.roots.contains(&None) || target.automatic(op, first) != 0)
    }

    /// Whether the results that nothing reads can be computed all the same. A division can, by a divisor that the
    /// matched results divide by too.
    fn is_complete_enough(&self, pattern: &Pattern) -> bool {
        let parts = |matched| pattern.parts.iter().zip(&self.roots).filter(move |(_, root)| root.is_some() == matched);
        let divides = |divisor| parts(true).any(|(part, _)| part.divisors().any(|own| own == Some(divisor)));
        parts(false).all(|(part, _)| {
            part.traits.loads == 0 && !part.traits.stores && part.divisors().all(|it| it.is_some_and(divides))
        })
    }
}

pub(super) struct Matcher<'a> {
    target: &'a Target<'a>,
    catalogue: &'a Catalogue,
    pub limits: Limits,
    pub binder: Binder<'a>,
}

/// The matches of single results so far, by pattern, result and one bound input; `None` lists them all.
type Partners = FxHashMap<(usize, usize, Option<(usize, Operand)>), Vec<usize>>;

impl<'a> Matcher<'a> {
    pub fn new(target: &'a Target, catalogue: &'a Catalogue) -> Self {
        Self { target, catalogue, limits: Limits::new(catalogue), binder: Binder::new(target, catalogue) }
    }

    pub fn cuts(&self, graph: &Graph) -> Vec<Vec<Cut>> {
        let mut cuts = Vec::with_capacity(graph.nodes.len());
        (0..graph.nodes.len()).for_each(|node| cuts.push(self.limits.cuts(graph, &cuts, node, None)));
        cuts
    }

    /// For each node, the matches whose last root it is.
    pub fn matches(&mut self, graph: &Graph) -> Vec<Vec<Match>> {
        let cuts = self.cuts(graph);
        let (mut singles, mut partners) = (Vec::new(), Partners::default());
        let at = |(node, cuts): (usize, &Vec<Cut>)| {
            let (mut found, first) = (Vec::new(), singles.len());
            for single in self.single_results(graph, node, cuts) {
                if single.roots.len() == 1 { found.push(single) } else { singles.push(single) }
            }
            for single in &singles[first..] {
                let pattern = &self.catalogue.patterns[single.pattern];
                let joined = joins(pattern, single, &singles, &partners);
                let can_run =
                    |it: &Match| it.is_complete_enough(pattern) && it.has_unit(graph, self.target, self.catalogue);
                found.extend(joined.into_iter().filter(can_run));
            }
            for (index, single) in singles.iter().enumerate().skip(first) {
                let result = single.roots.iter().position(Option::is_some).unwrap_or_default();
                let bound = single.inputs.iter().enumerate().filter_map(|(input, it)| Some((input, (*it)?)));
                for key in bound.map(Some).chain([None]) {
                    partners.entry((single.pattern, result, key)).or_default().push(index);
                }
            }
            found
        };
        cuts.iter().enumerate().map(at).collect()
    }

    /// The matches of one result each at a node.
    pub fn single_results(&mut self, graph: &Graph, root: usize, cuts: &[Cut]) -> Vec<Match> {
        let mut found = Vec::new();
        if !graph.is_root(root) {
            return found;
        }
        let mut add = |index: usize, result: usize, inputs, nodes, adapter| {
            let mut roots = smallvec![None; self.catalogue.patterns[index].parts.len()];
            roots[result] = Some(root);
            let new = Match { pattern: index, inputs, roots, nodes, adapter };
            let is_known =
                |old: &Match| *old == new || old.roots.len() == 1 && (old.pattern, &old.nodes) == (index, &new.nodes);
            if !found.iter().any(is_known) && new.has_unit(graph, self.target, self.catalogue) {
                found.push(new);
            }
        };
        for (index, pattern) in self.catalogue.patterns.iter().enumerate() {
            let Some(spelling) = &pattern.spelling else { continue };
            for result in 0..pattern.parts.len() {
                let spelled = spelled::find(self.target, graph, (spelling, pattern.input_count), result, root);
                spelled.into_iter().for_each(|(inputs, nodes)| add(index, result, inputs, nodes, None));
            }
        }
        let output = graph.nodes[root].inst.outputs.first();
        let demanded = output.map_or(u32::MAX, |&value| !graph.facts(value.into()).ignored);
        let has_several = self.catalogue.patterns.iter().any(|pattern| pattern.parts.len() > 1);
        let is_slow = graph.nodes[root].inst.op.operation().is_some_and(|op| self.target.operations[&op].latency > 1);
        for cone in cuts.iter().filter_map(|cut| self.limits.cone(graph, root, cut)) {
            let own = cone.nodes.iter().filter(|&&node| graph.nodes[node].state == State::Original).count();
            if demanded == 0 || own < 2 && !has_several && !is_slow {
                continue;
            }
            let leaves = cone.leaves.iter().map(|&leaf| graph.facts(leaf).known()).collect();
            for binding in self.binder.bindings(Shape { expression: cone.expression, leaves, demanded }).iter() {
                let support = &self.catalogue.patterns[binding.pattern].parts[binding.part].support;
                let operand = |(input, &arg): (usize, &Arg)| match arg {
                    Arg::Input(leaf) => Some(cone.leaves[leaf]),
                    Arg::Constant(word) if support.contains(&input) => Some(Operand::Const(word)),
                    _ => None,
                };
                let inputs = binding.args.iter().enumerate().map(operand).collect();
                add(binding.pattern, binding.part, inputs, cone.nodes.clone(), binding.adapter);
            }
        }
        found
    }
}

/// The match alone, and with earlier matches of its operation's other results.
fn joins(pattern: &Pattern, single: &Match, singles: &[Match], partners: &Partners) -> Vec<Match> {
    let mut joined = vec![single.clone()];
    for (result, part) in pattern.parts.iter().enumerate().filter(|(result, _)| single.roots[*result].is_none()) {
        let mut longer = Vec::new();
        for partial in &joined {
            let bound = part.support.iter().filter_map(|&input| Some(Some((input, partial.inputs[input]?))));
            let list = |key| partners.get(&(single.pattern, result, key)).map_or(&[][..], Vec::as_slice);
            let fewest = bound.map(list).min_by_key(|list| list.len()).unwrap_or_else(|| list(None));
            let nearest = fewest.iter().rev().take(PARTNERS_SEARCHED);
            longer.extend(nearest.filter_map(|&other| partial.join(&singles[other])).take(MOST_PARTNERS));
        }
        longer.append(&mut joined);
        longer.truncate(MOST_JOINS);
        joined = longer;
    }
    joined
}
