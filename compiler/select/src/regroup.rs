//! Brings together those terms of a chain that one operation can take, so that the matcher sees them as a subtree.
//!
//! The earliest term is tried with the next few in every combination. Each combination is added to the graph for a
//! moment and matched like any other node. The best becomes a single term, and so on until no term has a partner.
//!
//! A *strict* round comes first, for groups in which the operation does more with each term than join it, such as the
//! three products of a majority. Otherwise an operation that takes any terms, such as a wide xor, would scatter them.
//!
//! # Example
//!
//! With MAJ3 and XOR3, the chain `ab ^ x ^ ac ^ y ^ bc` has the strict group {ab, ac, bc}. The second round joins that
//! with `x` and `y`, and the chain is rebuilt as `((ab ^ ac) ^ bc) ^ x ^ y`.
//!
//! # Invariants
//!
//! - Only the order of the joins changes. The result holds plain instructions, and covering decides what is used.
//! - The graph and its cuts are as before once a combination has been tried.

use tram_ir::{Inst, Operand};
use tram_osal::{BinaryOp, Flat, NodeId, Primitive};
use tram_target::cost::{Demand, Moment, Time, Timing};

use crate::appraise::Saving;
use crate::catalogue::Catalogue;
use crate::chains::{self, Joiner, Term, insert};
use crate::context::BlockContext;
use crate::cuts::Cuts;
use crate::estimate::{balanced, timing};
use crate::graph::{Graph, State};
use crate::matcher::Matcher;
use crate::site::Match;
use crate::tuning::{BARE_TERM_BONUS, MOST_COMBINATIONS, WIDEST_GROUP};
use crate::values::Values;

/// The block with its chains regrouped. Nothing if no chain has a group.
pub(crate) fn regroup(
    matcher: &mut Matcher,
    insts: &[Inst],
    context: &BlockContext,
    values: &mut Values,
) -> Option<Vec<Inst>> {
    let (target, catalogue) = (matcher.target, matcher.catalogue);
    let mut chains = chains::find(insts, context, target);
    chains.retain(|chain| widest_group(catalogue, chain.operator) > 1);
    if chains.is_empty() {
        return None;
    }
    let graph = Graph::new(target, catalogue, context, insts);
    let mut regrouper = Regrouper {
        cuts: matcher.cuts(&graph),
        matcher,
        graph,
        timing: timing(target, &balanced(target, insts, context), context),
        demand: Demand::of(target, insts, context.in_loop),
    };
    let mut rebuilt = Vec::new();
    for chain in &chains {
        let (terms, joiner) = chain.open(insts, target, &regrouper.timing);
        let grouped = regrouper.regroup(terms, &joiner, widest_group(catalogue, chain.operator), values);
        rebuilt.extend(grouped.map(|insts| (chain, insts)));
    }
    (!rebuilt.is_empty()).then(|| chains::rewrite(insts, rebuilt))
}

/// The most terms of a chain of this operator that some operation could take.
fn widest_group(catalogue: &Catalogue, operator: BinaryOp) -> usize {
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

struct Regrouper<'a, 'm> {
    matcher: &'a mut Matcher<'m>,
    graph: Graph<'a>,
    cuts: Cuts,
    /// Of the block with its chains balanced.
    timing: Timing<'a>,
    /// Of the block with the groups so far as operations.
    demand: Demand<'a>,
}

/// The search for the best group around one term.
struct Search<'a, 's> {
    joiner: &'s Joiner<'s>,
    terms: &'s [Term],
    /// The terms that may join.
    window: Vec<usize>,
    widest: usize,
    is_strict: bool,
    combinations_left: u32,
    /// The terms of the combination that is being tried.
    members: Vec<usize>,
    best: Option<Group<'a>>,
}

struct Group<'a> {
    members: Vec<usize>,
    score: f32,
    /// When its operation's result is.
    ready: Moment,
    demand: Demand<'a>,
}

impl Group<'_> {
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

impl<'a> Regrouper<'a, '_> {
    /// The chain's new instructions, if some operation could take a group of up to `widest` of its terms.
    fn regroup(
        &mut self,
        mut terms: Vec<Term>,
        joiner: &Joiner,
        widest: usize,
        values: &mut Values,
    ) -> Option<Vec<Inst>> {
        let mut insts = Vec::new();
        for is_strict in [true, false] {
            // A bare term can be in no strict group, so it counts as tried from the start.
            let operands = terms.iter().map(|term| term.operand);
            let mut tried: Vec<_> = operands.filter(|&operand| is_strict && self.is_bare(operand)).collect();
            let mut newest = None;
            while let Some(first) = terms.iter().position(|term| !tried.contains(&term.operand)) {
                // The newest group may join however late it is, so that groups can form a chain of their own.
                let near = first.saturating_sub(2)..terms.len().min(first + widest + 2);
                let is_partner = |&at: &usize| at != first && (near.contains(&at) || Some(terms[at].operand) == newest);
                let mut search = Search {
                    joiner,
                    terms: &terms,
                    window: (0..terms.len()).filter(is_partner).collect(),
                    widest,
                    is_strict,
                    combinations_left: MOST_COMBINATIONS,
                    members: vec![first],
                    best: None,
                };
                self.extend(&mut search, terms[first], 0, *values);
                let Some(group) = search.best else {
                    tried.push(terms[first].operand);
                    continue;
                };
                log::trace!(
                    "{} of {} terms make a group that scores {:.2}",
                    group.members.len(),
                    terms.len(),
                    group.score
                );
                let joined = group.gather(&mut terms, joiner, &mut insts, values)?;
                self.demand = group.demand;
                if is_strict {
                    tried.push(joined);
                } else {
                    newest = Some(joined);
                }
            }
        }
        if insts.is_empty() {
            return None;
        }
        joiner.finish(terms, &mut insts, values);
        Some(insts)
    }

    /// Whether a match can only take the operand as it is.
    fn is_bare(&self, operand: Operand) -> bool {
        self.graph.transparent_source(operand).is_none_or(|(node, _)| !self.cuts.has_any(node))
    }

    /// Tries `sum`, which the members so far make, with each term of the window from `start` on.
    fn extend(&mut self, search: &mut Search<'a, '_>, sum: Term, start: usize, values: Values) {
        for at in start..search.window.len() {
            let Some(left) = search.combinations_left.checked_sub(1) else { return };
            search.combinations_left = left;

            let mut values = values;
            let (inst, longer) = search.joiner.join(sum, search.terms[search.window[at]], &mut values);
            let output = inst.outputs[0];
            let node = self.graph.push(inst, State::Original);
            self.graph.facts_mut(output).uses = 1;
            // A match must take all the members, so the sum of the earlier ones is no leaf.
            self.cuts.push(&self.graph, (search.members.len() > 1).then_some(sum.operand));
            search.members.push(search.window[at]);

            for candidate in self.matcher.single_results(&self.graph, &self.cuts, node) {
                let least = search.best.as_ref().map_or(0.0, |best| best.score);
                if let Some(group) = self.appraise(search, &candidate, node).filter(|group| group.score > least) {
                    search.best = Some(group);
                }
            }
            if search.members.len() < search.widest && self.cuts.has_any(node) {
                self.extend(search, longer, at + 1, values);
            }

            search.members.pop();
            self.cuts.pop();
            self.graph.pop();
        }
    }

    /// Whether a match at `root`, the sum of the members, makes a group of them.
    fn takes_members(&self, search: &Search, candidate: &Match, root: usize) -> bool {
        let site = &candidate.site;
        // The joins of n members are the last n - 1 nodes.
        let first_join = root + 2 - search.members.len();
        let within_terms = || site.nodes.iter().filter(|&&node| node < first_join);
        let is_only_joined = |&member: &usize| {
            let term = search.terms[member].operand;
            site.inputs.contains(&Some(term))
                && !within_terms().any(|&node| self.graph.nodes[node].inst.inputs.contains(&term))
        };
        site.roots.len() == 1
            && site.nodes.contains(&first_join)
            && !(search.is_strict && search.members.iter().any(is_only_joined))
    }

    fn appraise(&self, search: &Search, candidate: &Match, root: usize) -> Option<Group<'a>> {
        if !self.takes_members(search, candidate, root) {
            return None;
        }
        let saving = Saving::of(candidate, &self.graph, &self.demand, |_| false).ok()?;
        let Search { joiner, terms, members, .. } = search;
        let ready_of = |input: Operand| match terms.iter().find(|term| term.operand == input) {
            Some(term) => term.ready,
            None => self.timing.ready(input, joiner.time.recurrence),
        };
        let start = candidate.site.operands().into_iter().map(ready_of).fold(Moment::START, Moment::max);
        let ready = start.after(candidate.latency(self.graph.target));

        // What counts is when the whole chain is done, with the group and without it.
        let others = (0..terms.len()).filter(|at| !members.contains(at)).map(|at| terms[at].ready);
        let with = shallowest_tree(others.chain([ready]), joiner.latency);
        let without = shallowest_tree(terms.iter().map(|term| term.ready), joiner.latency);
        let gain = saving.cycles - self.timing.delay(Time { ready: without, ..joiner.time }, with);

        let bare_terms = members.iter().filter(|&&member| self.is_bare(terms[member].operand)).count();
        let score = gain * (1.0 + BARE_TERM_BONUS * bare_terms as f32);
        Some(Group { members: members.clone(), score, ready, demand: saving.demand })
    }
}

/// When the shallowest tree over terms that are ready at these moments is done, if each join takes `latency`.
fn shallowest_tree(terms: impl Iterator<Item = Moment> + Clone, latency: f32) -> Moment {
    let on_clock = |clock: fn(Moment) -> f32| {
        let times = terms.clone().map(clock);
        let last = times.clone().fold(Moment::UNRELATED, f32::max);
        if last == Moment::UNRELATED {
            return last;
        }
        // By Kraft's inequality, a tree that is done n joins after the last term has room for a weight of 2^n, where a
        // term that is k joins earlier than the last weighs 2^-k.
        let related = times.clone().filter(|&time| time != Moment::UNRELATED);
        let mut weight: f32 = related.map(|time| ((time - last) / latency).exp2()).sum();
        // Terms that are off the recurrence are there long before, but still need a place in the tree.
        if times.clone().any(|time| time == Moment::UNRELATED) {
            weight += 0.01;
        }
        last + latency * weight.log2().ceil()
    };
    Moment { path: on_clock(|it| it.path), recurrence: on_clock(|it| it.recurrence) }
}
