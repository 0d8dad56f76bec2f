//! Plans sets of candidates. It only decides which sets get compiled and simulated.
//!
//! What a set saves is asked of the compiler: its [`Preview`] of each hot block covers the block with the set's
//! matches and prices the result. That takes too long for thousands of candidates, so a plan grows in two steps. The
//! gains of single matches, also the compiler's, make a shortlist, and previews choose among the shortlist.

use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tram_select::{Prediction, Preview, Previewer, State};

use super::{Candidate, Mine, Use};
use crate::install::touches_memory;

/// How many candidates each measure of merit puts on the shortlist.
const SHORTLIST: usize = 5;
/// A plan ends after this many shortlists on which nothing pays.
const FRUITLESS_SHORTLISTS: usize = 3;

/// What a plan allows and prefers. Different strategies give different sets, and the trials tell which was right.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strategy {
    /// What a cycle of a block's dependences counts, on top of what the compiler gives it.
    pub path: f32,
    /// Profits count times an operation's steps to this power. Small, common operations otherwise go first, and leave
    /// only scraps for the others.
    pub size: f64,
    /// What a LUT counts, in times its price. Where the area is limited, large operations crowd out better ones.
    pub thrift: f64,
    pub outputs: usize,
    pub latency: u32,
    pub memory: bool,
    /// Whether a site counts for the shortlist if it computes again what other instructions still need.
    pub recomputes: bool,
}

impl Strategy {
    fn admits(&self, candidate: &Candidate) -> bool {
        candidate.operation.outputs.len() <= self.outputs
            && candidate.latency <= self.latency
            && (self.memory || !touches_memory(&candidate.operation))
    }
}

/// A block, and those candidates of a set that match in it, in rising order.
type Question = (usize, Vec<usize>);

pub(crate) struct Planner<'a> {
    mine: &'a Mine<'a>,
    /// One for each block.
    previews: Vec<Preview<'a>>,
    /// For each use of each candidate, the cycles that it alone would save in one run of its block.
    gains: Vec<Vec<f32>>,
    /// Plans share most of their sets, and a candidate changes few blocks.
    answers: Mutex<FxHashMap<Question, Arc<Prediction>>>,
    /// The share of the cycles that a LUT must save to earn its place.
    lut_price: f64,
}

impl<'a> Planner<'a> {
    pub fn new(mine: &'a Mine, lut_price: f64) -> Self {
        let mut previewer = Previewer::new(&mine.target, &mine.catalogue);
        let previews: Vec<_> = mine.blocks.iter().map(|it| previewer.preview(&it.insts, &it.context)).collect();
        let gains_of = |candidate: &Candidate| {
            candidate.uses.iter().map(|it| previews[it.block].gain(&it.matched)).collect::<Vec<_>>()
        };
        let gains = mine.candidates.par_iter().map(gains_of).collect();
        Self { mine, previews, gains, answers: Mutex::default(), lut_price }
    }

    /// The cycles that the compiler's model gives the hot blocks, once it has chosen among these candidates.
    pub fn cycles(&self, set: &[usize]) -> f64 {
        self.cost(&self.predict(set), 0.0)
    }

    /// How often each candidate of the set would run.
    pub fn runs(&self, set: &[usize]) -> Vec<u64> {
        let predictions = self.predict(set);
        let runs_of = |&candidate: &usize| {
            let op = self.mine.candidates[candidate].op;
            let places = predictions.iter().map(|it| it.taken.iter().filter(|&&taken| taken == op).count() as u64);
            places.zip(&self.mine.blocks).map(|(places, block)| places * block.count).sum()
        };
        set.iter().map(runs_of).collect()
    }

    /// Up to `count` candidates that pay when added to `set`, each the best given those before it.
    pub fn extend(
        &self,
        set: &[usize],
        count: usize,
        strategy: Strategy,
        allowed: &dyn Fn(usize) -> bool,
    ) -> Vec<usize> {
        let candidates = &self.mine.candidates;
        let mut open: Vec<_> =
            (0..candidates.len()).filter(|&it| strategy.admits(&candidates[it]) && allowed(it)).collect();
        let (mut all, mut fruitless) = (set.to_vec(), 0);
        while all.len() - set.len() < count && fruitless < FRUITLESS_SHORTLISTS {
            let predictions = self.predict(&all);
            let before = self.cost(&predictions, strategy.path);
            let profit = |candidate: usize, saved: f64| {
                let Candidate { luts, steps, .. } = candidates[candidate];
                (saved - strategy.thrift * self.lut_price * before * f64::from(luts.max(1)))
                    * (steps as f64).powf(strategy.size)
            };

            let promise = |&candidate: &usize| (candidate, self.promise(candidate, &predictions, strategy));
            let mut promising: Vec<_> = open.par_iter().map(promise).filter(|&(_, saved)| saved > 0.0).collect();
            open = promising.iter().map(|&(candidate, _)| candidate).collect();
            promising.iter_mut().for_each(|(candidate, saved)| *saved = profit(*candidate, *saved));

            let previewed = |candidate: usize| {
                let after = self.cost(&self.predict(&[&all[..], &[candidate]].concat()), strategy.path);
                (candidate, profit(candidate, before - after))
            };
            let mut profits: Vec<_> = self.shortlist(promising).into_par_iter().map(previewed).collect();
            profits.sort_by(|a, b| b.1.total_cmp(&a.1));
            let Some(&(best, profit)) = profits.first() else { break };
            // What does not pay now will not when others have taken more of its sites.
            open.retain(|&it| it != best && !profits.iter().any(|&(other, profit)| other == it && profit <= 0.0));
            if profit > 0.0 {
                log::debug!("planned {} for a profit of {profit:.0}", candidates[best].operation.name);
                all.push(best);
            } else {
                fruitless += 1;
            }
        }
        all.split_off(set.len())
    }

    /// The candidates that promise the most profit, outright or for their latency. The slack that single matches
    /// count on is shared among them, so their gains flatter slow operations.
    fn shortlist(&self, mut promising: Vec<(usize, f64)>) -> Vec<usize> {
        promising.retain(|&(_, profit)| profit > 0.0);
        let mut list = Vec::new();
        let handicaps: [fn(&Candidate) -> f64; 2] = [|_| 1.0, |it| it.latency.into()];
        for handicap in handicaps {
            let merit = |&(candidate, profit): &(usize, f64)| profit / handicap(&self.mine.candidates[candidate]);
            promising.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
            list.extend(promising.drain(..SHORTLIST.min(promising.len())).map(|(candidate, _)| candidate));
        }
        list
    }

    /// The gains of as many of a candidate's matches as fit side by side in what the set so far has left.
    fn promise(&self, candidate: usize, predictions: &[Arc<Prediction>], strategy: Strategy) -> f64 {
        let uses = self.mine.candidates[candidate].uses.iter().zip(&self.gains[candidate]);
        let (mut total, mut claimed) = (0.0, FxHashSet::default());
        for (Use { block, matched, freed }, &gain) in uses.rev().filter(|&(_, &gain)| gain > 0.0) {
            let is_free = |&node: &usize| {
                predictions[*block].states[node] == State::Original && !claimed.contains(&(*block, node))
            };
            let fits =
                (strategy.recomputes || freed.len() == matched.site().nodes().len()) && freed.iter().all(is_free);
            if fits {
                claimed.extend(freed.iter().map(|&node| (*block, node)));
                total += f64::from(gain) * self.mine.blocks[*block].count as f64;
            }
        }
        total
    }

    /// What selection makes of each block.
    fn predict(&self, set: &[usize]) -> Vec<Arc<Prediction>> {
        let lock = || self.answers.lock().expect("no thread panics while it holds the lock");
        let predict_block = |(block, preview): (usize, &Preview)| {
            let uses_of = |&candidate: &usize| self.mine.candidates[candidate].uses_in(block);
            let mut present: Vec<_> = set.iter().copied().filter(|it| !uses_of(it).is_empty()).collect();
            present.sort_unstable();
            let question = (block, present);
            if let Some(known) = lock().get(&question) {
                return Arc::clone(known);
            }
            let prediction = Arc::new(preview.select(question.1.iter().flat_map(uses_of).map(|it| &it.matched)));
            lock().insert(question, Arc::clone(&prediction));
            prediction
        };
        self.previews.iter().enumerate().map(predict_block).collect()
    }

    fn cost(&self, predictions: &[Arc<Prediction>], path_weight: f32) -> f64 {
        let each = predictions.iter().map(|it| it.estimate.cycles + path_weight * it.estimate.dependence_bound);
        each.zip(&self.mine.blocks).map(|(cycles, block)| f64::from(cycles) * block.count as f64).sum()
    }
}
