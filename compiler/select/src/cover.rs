//! Covering: chooses among the matches of a block.
//!
//! A forward sweep gives each node a *claim*: what its best match gains, less the claims of the nodes that the match
//! would swallow. On a tree that is the exact dynamic programme of tree covering. A backward sweep then takes, at each
//! node that is still there, the best match by the same measure. It appraises each anew, so units that fill up and
//! slack that is spent count against the matches that come later.
//!
//! # Example
//!
//! ```text
//! t = XOR(a, b)
//! u = XOR(t, c)     XOR3(a, b, c) gains 2             claim 2
//! v = AND(u, d)     XOR_AND(t, c, d) gains 1.5        net 1.5 - 2, claim 0
//! ```
//!
//! Going backwards, the match at `v` would gain, but it would swallow `u`, whose own match gains more. So it is
//! declined for its overlap, and XOR3 is taken.
//!
//! # Invariants
//!
//! - `demand` is that of the block with the matches taken so far.
//! - When the backward sweep reaches a node, the due times of its results are final: all their readers came before.

use rustc_hash::FxHashSet;
use tram_interface::MatchFacts;
use tram_ir::{Inst, Line};
use tram_osal::OpId;
use tram_target::cost::{Demand, Moment, Timing};

use crate::appraise::Saving;
use crate::graph::{Graph, State};
use crate::place::Reordering;
use crate::reason::Obstacle;
use crate::site::Match;
use crate::tuning::NOISE;
use crate::values::Values;

/// Has the last word on each match, given whether it pays.
pub(crate) type Decide<'a> = &'a dyn Fn(&MatchFacts, bool) -> bool;

/// A block that is being covered.
#[derive(Clone)]
pub(crate) struct Cover<'a> {
    pub graph: Graph<'a>,
    pub values: Values,
    /// What became of each match.
    pub decisions: Vec<Decision>,
    /// Whether `decide` ever went against the cycle model.
    pub is_overruled: bool,
    timing: Timing<'a>,
    demand: Demand<'a>,
}

/// What became of one match.
#[derive(Clone, Copy)]
pub(crate) struct Decision {
    pub op: OpId,
    pub line: Line,
    pub is_degenerate: bool,
    /// In cycles. None if it could not even be priced.
    pub gain: Option<f32>,
    /// None if it was taken.
    pub obstacle: Option<Obstacle>,
}

struct Appraisal<'a, 'm> {
    candidate: &'m Match,
    saving: Saving<'a>,
    /// The cycles that it adds to the block's dependences.
    delay: f32,
    /// The gain, less the claims that it overrides.
    net: f32,
}

impl Appraisal<'_, '_> {
    fn gain(&self) -> f32 {
        self.saving.cycles - self.delay
    }
}

/// What the forward sweep knows of each node.
struct Rivals {
    claims: Vec<f32>,
    /// Whether each of its readers can absorb it in some match.
    is_shareable: Vec<bool>,
}

impl<'a> Cover<'a> {
    /// `graph` is that of `insts`.
    pub fn new(graph: Graph<'a>, insts: &[Inst], values: Values) -> Self {
        let demand = Demand::of(graph.target, insts, graph.context.in_loop);
        let timing = Timing::new(graph.target, insts, &graph.context.carried, demand.bound());
        Self { graph, values, decisions: Vec::new(), is_overruled: false, timing, demand }
    }

    /// The cycles that a match would gain if it were the only one.
    pub fn gain(&self, candidate: &Match) -> Result<f32, Obstacle> {
        Ok(Saving::of(candidate, &self.graph, &self.demand, |_| false)?.cycles - self.delay(candidate))
    }

    /// Takes the matches that pay.
    pub fn run<'m>(mut self, matches: impl IntoIterator<Item = &'m Match>, decide: Decide) -> Self {
        let mut at_node = vec![Vec::new(); self.graph.nodes.len()];
        for candidate in matches {
            at_node[candidate.site.anchor()].push(candidate);
        }
        let is_shareable = shareable_nodes(&self.graph, at_node.iter().flatten().copied());
        let mut rivals = Rivals { claims: vec![0.0; at_node.len()], is_shareable };

        for (node, candidates) in at_node.iter().enumerate() {
            let appraisals = candidates.iter().filter_map(|candidate| self.appraise(candidate, &rivals).ok());
            // Paths side by side cannot each shorten the block, so a claim does not count on that.
            rivals.claims[node] = appraisals.map(|it| it.net + it.delay.min(0.0)).fold(0.0, f32::max);
        }
        for (node, candidates) in at_node.iter().enumerate().rev() {
            self.choose(candidates, &rivals, decide);
            if self.graph.nodes[node].state != State::Removed {
                self.timing.spend_slack(&self.graph.nodes[node].inst);
            }
        }
        self
    }

    /// Tries the matches at one node, best first.
    fn choose(&mut self, candidates: &[&Match], rivals: &Rivals, decide: Decide) {
        let mut appraisals = Vec::new();
        for candidate in candidates {
            match self.appraise(candidate, rivals) {
                Ok(appraisal) => appraisals.push(appraisal),
                Err(obstacle) => self.record(candidate, None, Some(obstacle)),
            }
        }
        appraisals.sort_by(|a, b| b.net.total_cmp(&a.net));
        for appraisal in appraisals {
            let (candidate, gain) = (appraisal.candidate, appraisal.gain());
            let obstacle = self.attempt(appraisal, decide).err();
            self.record(candidate, Some(gain), obstacle);
        }
    }

    fn record(&mut self, candidate: &Match, gain: Option<f32>, obstacle: Option<Obstacle>) {
        let (line, is_degenerate) = (self.line_of(candidate), candidate.is_degenerate());
        self.decisions.push(Decision { op: candidate.op, line, is_degenerate, gain, obstacle });
    }

    fn line_of(&self, candidate: &Match) -> Line {
        self.graph.nodes[candidate.site.anchor()].inst.line
    }

    fn appraise<'m>(&self, candidate: &'m Match, rivals: &Rivals) -> Result<Appraisal<'a, 'm>, Obstacle> {
        let saving = Saving::of(candidate, &self.graph, &self.demand, |node| rivals.is_shareable[node])?;
        let anchor = candidate.site.anchor();
        let swallowed = candidate.site.nodes.iter().zip(&saving.shares).filter(|&(&node, _)| node != anchor);
        let overridden: f32 = swallowed.map(|(&node, share)| share * rivals.claims[node]).sum();
        let delay = self.delay(candidate);
        Ok(Appraisal { candidate, net: saving.cycles - delay - overridden, saving, delay })
    }

    /// For the result that fares worst. All results wait for all inputs.
    fn delay(&self, candidate: &Match) -> f32 {
        let latency = candidate.latency(self.graph.target);
        let of_root = |root: usize| {
            let time = self.timing.of_inst(&self.graph.nodes[root].inst);
            let inputs = candidate.site.inputs.iter().flatten();
            let start = inputs.map(|&input| self.timing.ready(input, time.recurrence)).fold(Moment::START, Moment::max);
            self.timing.delay(time, start.after(latency))
        };
        candidate.site.roots().map(of_root).fold(f32::MIN, f32::max)
    }

    /// Takes the match, or says why not.
    fn attempt(&mut self, appraisal: Appraisal<'a, '_>, decide: Decide) -> Result<(), Obstacle> {
        let Appraisal { candidate, ref saving, net, .. } = appraisal;
        let pays = appraisal.gain() > NOISE;
        let target = self.graph.target;
        let obstacle = |if_it_pays| if pays { if_it_pays } else { saving.obstacle(candidate, target) };
        if self.graph.nodes[candidate.site.anchor()].state != State::Original {
            return Err(obstacle(Obstacle::Overlap));
        }
        let reordering = Reordering::find(&self.graph, &candidate.site).ok_or_else(|| obstacle(Obstacle::Order))?;

        let facts = MatchFacts {
            op: candidate.op,
            line: self.line_of(candidate),
            replaced: saving.shares.iter().filter(|&&share| share == 1.0).count() as u32,
            moves_saved: saving.moves,
            cycles_saved: appraisal.gain(),
            in_loop: self.graph.context.in_loop,
        };
        let proposed = pays && net > -NOISE;
        let decided = decide(&facts, proposed);
        self.is_overruled |= decided != proposed;
        if !decided {
            return Err(if proposed { Obstacle::Interface } else { obstacle(Obstacle::Overlap) });
        }
        reordering.apply(&mut self.graph, candidate, &mut self.values);
        self.demand = appraisal.saving.demand;
        Ok(())
    }
}

/// For each node, whether each of its readers can absorb it in some match.
fn shareable_nodes<'m>(graph: &Graph, matches: impl Iterator<Item = &'m Match>) -> Vec<bool> {
    // The uses that lie inside some match, each as a reader and one of its inputs.
    let mut absorbed = FxHashSet::default();
    let mut counts = vec![0; graph.nodes.len()];
    for site in matches.map(|candidate| &candidate.site) {
        for &reader in &site.nodes {
            for (index, &input) in graph.nodes[reader].inst.inputs.iter().enumerate() {
                if !site.inputs.contains(&Some(input))
                    && let Some(source) = graph.source(input)
                    && absorbed.insert((reader, index))
                {
                    counts[source] += 1;
                }
            }
        }
    }
    counts.into_iter().enumerate().map(|(node, count)| count > 0 && count >= graph.uses(node)).collect()
}
