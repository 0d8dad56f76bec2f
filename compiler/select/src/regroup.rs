//! Brings together those terms of a chain that one operation can take, so that the matcher sees them as a subtree.
//!
//! The earliest term is tried with the next few in every combination. Each combination is added to the graph for a
//! moment and matched like any other node. The best becomes a single term, and so on until no term has a partner.
//!
//! A *strict* round comes first, for groups in which the operation does more with each term than join it, such as the
//! three products of a majority. Otherwise an operation that takes any terms, such as a wide xor, would scatter them.

use tram_osal::{BinaryOp, Flat, NodeId, Primitive};

use super::appraise::Saving;
use super::catalogue::Catalogue;
use super::chains::{Joiner, Term, insert};
use super::cost::{Costs, Load};
use super::cuts::Cut;
use super::graph::{Graph, State};
use super::matches::Matcher;
use super::timing::{Moment, Timing};
use super::values::Values;
use tram_ir::{Inst, Operand};

const WIDEST_GROUP: usize = 8;
/// The combinations that are tried for one term.
const MOST_COMBINATIONS: u32 = 96;
/// Of two groups that gain alike, the better uses up terms that could head no match of their own.
const BARE_TERM_BONUS: f32 = 0.1;

/// The most terms of a chain of this operator that some operation could take.
pub(super) fn widest_group(catalogue: &Catalogue, operator: BinaryOp) -> usize {
    use BinaryOp::{Add, And, Or, Xor};
    let singles = catalogue.patterns.iter().filter(|pattern| pattern.parts.len() == 1);
    let widths = singles.map(|pattern| &pattern.parts[0]).map(|part| {
        let terms = |operator| count_terms(&part.flat, part.flat.outputs[0], operator, WIDEST_GROUP);
        // A bitwise function has forms in every bitwise operator, and one of disjoint terms is also a sum.
        let is_bitwise = part.traits.is_bitwise() && part.support.len() > 2;
        match operator {
            And | Or | Xor if is_bitwise => [And, Or, Xor].map(terms).into_iter().max().unwrap_or(0),
            Add if is_bitwise => 2,
            _ => terms(operator),
        }
    });
    widths.max().unwrap_or(0).min(WIDEST_GROUP)
}

fn count_terms(flat: &Flat, node: NodeId, operator: BinaryOp, depth: usize) -> usize {
    let node = &flat.nodes[node];
    let continues = node.primitive == Primitive::Binary(operator)
        || (node.primitive, operator) == (Primitive::Binary(BinaryOp::Sub), BinaryOp::Add);
    match continues && depth > 0 {
        true => node.operands.iter().map(|&operand| count_terms(flat, operand, operator, depth - 1)).sum(),
        false => 1,
    }
}

pub(super) struct Regrouper<'a, 'g, 'm> {
    pub catalogue: &'a Catalogue,
    pub costs: &'a Costs<'a>,
    pub matcher: &'a mut Matcher<'m>,
    pub graph: Graph<'g>,
    pub cuts: Vec<Vec<Cut>>,
    /// Of the block with its chains balanced.
    pub timing: &'a Timing,
    pub load: Load,
}

/// The search for the best group around one term.
struct Search<'a> {
    joiner: &'a Joiner<'a>,
    terms: &'a [Term],
    /// The terms that may join.
    window: Vec<usize>,
    widest: usize,
    is_strict: bool,
    combinations_left: u32,
    members: Vec<usize>,
    best: Option<Group>,
}

struct Group {
    members: Vec<usize>,
    score: f32,
    ready: Moment,
    load: Load,
}

impl Group {
    /// Joins its terms into one, which it gives.
    fn gather(
        &self,
        terms: &mut Vec<Term>,
        joiner: &Joiner,
        insts: &mut Vec<Inst>,
        values: &mut Values,
    ) -> Option<Operand> {
        let joined = self.members.iter().map(|&member| terms[member]).reduce(|sum, term| {
            let (inst, sum) = joiner.join(sum, term, values);
            insts.push(inst);
            sum
        })?;
        let others = terms.iter().enumerate().filter(|(at, _)| !self.members.contains(at));
        *terms = others.map(|(_, &term)| term).collect();
        insert(terms, Term { ready: self.ready, ..joined });
        Some(joined.operand)
    }
}

impl Regrouper<'_, '_, '_> {
    /// The chain's new instructions, if some operation could take a group of up to `widest` of its terms.
    pub fn regroup(
        &mut self,
        mut terms: Vec<Term>,
        joiner: &Joiner,
        widest: usize,
        values: &mut Values,
    ) -> Option<Vec<Inst>> {
        let mut insts = Vec::new();
        for is_strict in [true, false] {
            let mut newest = None;
            let mut tried: Vec<_> =
                terms.iter().map(|term| term.operand).filter(|&it| is_strict && self.is_bare(it)).collect();
            while let Some(first) = terms.iter().position(|term| !tried.contains(&term.operand)) {
                let near = first.saturating_sub(2)..terms.len().min(first + widest + 2);
                let is_partner = |&at: &usize| at != first && (near.contains(&at) || Some(terms[at].operand) == newest);
                let window = (0..terms.len()).filter(is_partner).collect();
                let (combinations_left, members) = (MOST_COMBINATIONS, vec![first]);
                let mut search =
                    Search { joiner, terms: &terms, window, widest, is_strict, combinations_left, members, best: None };
                self.extend(&mut search, terms[first], 0, *values);
                let Some(group) = search.best else {
                    tried.push(terms[first].operand);
                    continue;
                };
                let joined = group.gather(&mut terms, joiner, &mut insts, values)?;
                tried.extend(is_strict.then_some(joined));
                (newest, self.load) = (Some(joined).filter(|_| !is_strict), group.load);
            }
        }
        insts.first()?;
        joiner.finish(terms, &mut insts, values);
        Some(insts)
    }

    /// Whether a match can only take the operand as it is.
    fn is_bare(&self, operand: Operand) -> bool {
        self.graph.transparent_source(operand).is_none_or(|(node, _)| self.cuts[node].is_empty())
    }

    /// Tries `sum`, which the members so far make, with each term of the window from `start` on.
    fn extend(&mut self, search: &mut Search, sum: Term, start: usize, values: Values) {
        for at in start..search.window.len() {
            let Some(left) = search.combinations_left.checked_sub(1) else { return };
            search.combinations_left = left;
            let mut values = values;
            let (inst, longer) = search.joiner.join(sum, search.terms[search.window[at]], &mut values);
            let output = inst.outputs[0];
            let node = self.graph.push(inst, State::Original);
            self.graph.values.entry(output).or_default().uses = 1;
            let opened = (search.members.len() > 1).then_some(sum.operand);
            self.cuts.push(self.matcher.limits.cuts(&self.graph, &self.cuts, node, opened));
            search.members.push(search.window[at]);
            self.judge(search, node);
            if search.members.len() < search.widest && !self.cuts[node].is_empty() {
                self.extend(search, longer, at + 1, values);
            }
            search.members.pop();
            self.cuts.pop();
            self.graph.pop();
        }
    }

    fn judge(&mut self, search: &mut Search, root: usize) {
        let lowest = root + 2 - search.members.len();
        for candidate in self.matcher.single_results(&self.graph, root, &self.cuts[root]) {
            let inner =
                || candidate.nodes.iter().filter(|&&node| node < lowest).map(|&node| &self.graph.nodes[node].inst);
            let is_loose = |&member: &usize| {
                let term = search.terms[member].operand;
                candidate.inputs.contains(&Some(term)) && !inner().any(|inst| inst.inputs.contains(&term))
            };
            let is_too_loose = search.is_strict && search.members.iter().any(is_loose);
            if candidate.roots.len() > 1 || !candidate.nodes.contains(&lowest) || is_too_loose {
                continue;
            }
            let Ok(saving) = Saving::of(&candidate, &self.graph, (self.catalogue, self.costs), &self.load, |_| false)
            else {
                continue;
            };
            let time = search.joiner.time;
            let ready_of = |input: Operand| match search.terms.iter().find(|term| term.operand == input) {
                Some(term) => term.ready,
                None => self.timing.ready(input, time.recurrence),
            };
            let latency = candidate.latency(self.catalogue, self.costs);
            let start =
                candidate.operands().into_iter().map(ready_of).reduce(super::timing::latest).unwrap_or_default();
            let ready = start.map(|start| start + latency);

            let others = (0..search.terms.len()).filter(|at| !search.members.contains(at));
            let with = depth(others.map(|at| search.terms[at].ready).chain([ready]), search.joiner.latency);
            let without = depth(search.terms.iter().map(|term| term.ready), search.joiner.latency);
            let gain = saving.cycles - self.timing.delay(super::timing::Time { ready: without, ..time }, with);
            let is_bare = |&&member: &&usize| self.is_bare(search.terms[member].operand);
            let score = gain * (1.0 + BARE_TERM_BONUS * search.members.iter().filter(is_bare).count() as f32);
            if score > search.best.as_ref().map_or(0.0, |best| best.score) {
                search.best = Some(Group { members: search.members.clone(), score, ready, load: saving.load });
            }
        }
    }
}

/// When the shallowest tree over terms that are ready at these moments is done, by Kraft's inequality.
fn depth(terms: impl Iterator<Item = Moment> + Clone, latency: f32) -> Moment {
    [0, 1].map(|clock| {
        let moments = terms.clone().map(|ready| ready[clock]).filter(|ready| ready.is_finite());
        let last = moments.clone().fold(f32::NEG_INFINITY, f32::max);
        // Terms that are on no recurrence are there early, but still take a step to join.
        let has_early = terms.clone().any(|ready| !ready[clock].is_finite());
        let weight: f32 = moments.map(|ready| ((ready - last) / latency).exp2()).sum();
        last + latency * (weight + if has_early { 0.01 } else { 0.0 }).max(1.0).log2().ceil()
    })
}
