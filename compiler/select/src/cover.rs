//! Chooses among the matches of a block.
//!
//! A forward sweep gives each node a *claim*: what its best match gains, less the claims of the nodes that the match
//! would swallow. On a tree that is the exact dynamic programme. A backward sweep then takes, at each node that is
//! still there, the best match by the same measure. It appraises each anew, so units that fill up and slack that is
//! spent count against the matches that come later.

use rustc_hash::FxHashSet;

use super::Decide;
use super::account::{Account, Obstacle};
use super::appraise::Saving;
use super::catalogue::Catalogue;
use super::cost::{Costs, Load};
use super::graph::{Graph, State};
use super::matches::Match;
use super::place::Placement;
use super::timing::Timing;
use super::values::Values;
use tram_interface::MatchFacts;

/// Gains below this are rounding errors.
const NOISE: f32 = 1e-3;

pub(super) struct Cover<'a, 'g> {
    pub catalogue: &'a Catalogue,
    pub costs: &'a Costs<'a>,
    pub graph: &'a mut Graph<'g>,
    pub timing: Timing,
    pub load: Load,
    pub values: &'a mut Values,
    pub account: &'a mut Account,
    pub decide: Decide<'a>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub has_fused: bool,
    /// Whether `decide` ever went against the costs.
    pub is_overruled: bool,
}

struct Appraisal<'m> {
    candidate: &'m Match,
    saving: Saving,
    delay: f32,
    /// The gain, less the claims that it overrides.
    net: f32,
}

impl Appraisal<'_> {
    fn gain(&self) -> f32 {
        self.saving.cycles - self.delay
    }
}

impl Cover<'_, '_> {
    /// `matches` lists them by their last root.
    pub fn run(mut self, matches: &[Vec<Match>]) -> Outcome {
        let shareable = shareable_nodes(self.graph, matches);
        let mut claims = vec![0.0; matches.len()];
        for (node, candidates) in matches.iter().enumerate() {
            // Paths side by side cannot each shorten the block, so a claim does not count on that.
            let appraisals = self.appraise_all(node, candidates, &claims, &shareable);
            claims[node] = appraisals.iter().map(|it| it.net + it.delay.min(0.0)).fold(0.0, f32::max);
        }
        let mut outcome = Outcome::default();
        for (node, candidates) in matches.iter().enumerate().rev() {
            for appraisal in self.appraise_all(node, candidates, &claims, &shareable) {
                let (candidate, gain) = (appraisal.candidate, appraisal.gain());
                let obstacle = self.attempt(node, appraisal, &mut outcome).err().unwrap_or(Obstacle::Block);
                self.note(node, candidate, obstacle, gain);
            }
            if self.graph.nodes[node].state != State::Removed {
                self.timing.hasten_inputs(&self.graph.nodes[node].inst, self.costs);
            }
        }
        outcome
    }

    fn note(&mut self, node: usize, candidate: &Match, obstacle: Obstacle, gain: f32) {
        let op = self.catalogue.patterns[candidate.pattern].op;
        self.account.note(op, obstacle, (candidate.is_in_earnest(), gain), self.graph.nodes[node].inst.line);
    }

    /// Best first.
    fn appraise_all<'m>(
        &mut self,
        node: usize,
        candidates: &'m [Match],
        claims: &[f32],
        shareable: &[bool],
    ) -> Vec<Appraisal<'m>> {
        let mut appraisals = Vec::new();
        for candidate in candidates {
            match Saving::of(candidate, self.graph, (self.catalogue, self.costs), &self.load, |it| shareable[it]) {
                Ok(saving) => {
                    let swallowed = candidate.nodes.iter().zip(&saving.shares).filter(|&(&other, _)| other != node);
                    let overridden: f32 = swallowed.map(|(&other, share)| share * claims[other]).sum();
                    let delay = self.delay(candidate);
                    appraisals.push(Appraisal { candidate, net: saving.cycles - delay - overridden, saving, delay });
                }
                Err(obstacle) => self.note(node, candidate, obstacle, f32::MIN),
            }
        }
        appraisals.sort_by(|a, b| b.net.total_cmp(&a.net));
        appraisals
    }

    /// For the result that fares worst.
    fn delay(&self, candidate: &Match) -> f32 {
        let latency = candidate.latency(self.catalogue, self.costs);
        let of_root = |root: usize| {
            let time = self.timing.of_inst(&self.graph.nodes[root].inst, self.costs);
            let inputs = candidate.inputs.iter().flatten().copied();
            self.timing.delay(time, self.timing.finish(inputs, latency, time.recurrence))
        };
        candidate.roots().map(of_root).fold(f32::MIN, f32::max)
    }

    fn attempt(&mut self, node: usize, appraisal: Appraisal, outcome: &mut Outcome) -> Result<(), Obstacle> {
        let Appraisal { candidate, ref saving, delay, net } = appraisal;
        let pays = appraisal.gain() > NOISE;
        let loss = if pays { Obstacle::Overlap } else { saving.obstacle(candidate) };
        if self.graph.nodes[node].state != State::Original {
            return Err(loss);
        }
        let placement = Placement::find(self.graph, candidate).ok_or(if pays { Obstacle::Order } else { loss })?;
        let pattern = &self.catalogue.patterns[candidate.pattern];
        let facts = MatchFacts {
            op: pattern.op,
            line: self.graph.nodes[node].inst.line,
            replaced: saving.shares.iter().filter(|&&share| share == 1.0).count() as u32,
            moves_saved: saving.moves,
            cycles_saved: saving.cycles - delay,
            in_loop: self.graph.setting.repeats,
        };
        let proposed = pays && net > -NOISE;
        let decided = (self.decide)(&facts, proposed);
        outcome.is_overruled |= decided != proposed;
        if !decided {
            return Err(if proposed { Obstacle::Interface } else { loss });
        }
        placement.apply(self.graph, candidate, pattern, node, self.values);
        (self.load, outcome.has_fused) = (appraisal.saving.load, true);
        Ok(())
    }
}

/// The nodes that each of their readers can absorb in some match.
fn shareable_nodes(graph: &Graph, matches: &[Vec<Match>]) -> Vec<bool> {
    let mut absorbed = FxHashSet::default();
    for candidate in matches.iter().flatten() {
        for &reader in &candidate.nodes {
            let inputs = graph.nodes[reader].inst.inputs.iter().enumerate();
            let inner = inputs.filter(|(_, input)| !candidate.inputs.contains(&Some(**input)));
            absorbed.extend(inner.filter_map(|(index, &input)| Some((graph.source(input)?, reader, index))));
        }
    }
    let mut counts = vec![0; graph.nodes.len()];
    absorbed.into_iter().for_each(|(source, ..)| counts[source] += 1);
    let uses = |node: &super::graph::Node| node.inst.outputs.iter().map(|&it| graph.facts(it.into()).uses).sum::<u32>();
    graph.nodes.iter().zip(counts).map(|(node, count)| count >= uses(node)).collect()
}
