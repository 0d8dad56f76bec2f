//! The search for a set of operations: the model plans whole sets, and trials of their neighbours improve the best.

use std::cmp::Reverse;
use std::time::Instant;

use rustc_hash::FxHashSet;
use tram_adf::{Machine, OperationId, UnitId};
use tram_hdl_gen::estimate;
use tram_osal::{Operation, Opset};
use tram_support::Diagnostic;

use super::{SuggestOptions, Suggestion};
use crate::evaluate::{Archive, Proposal, Usage};
use crate::install::{CUSTOM_UNIT, Installer, touches_memory};
use crate::mine::{Mine, Planner, Strategy};
use crate::{Figures, Limits};

/// Sets tried between two decisions. It is fixed, so that the result does not depend on the number of cores.
const ROUND: usize = 4;
const MAX_UNITS: usize = 8;
/// How often operations that do not pay for their area are dropped before the rest are ranked.
const PRUNINGS: usize = 2;

/// A candidate, and a bit for each new unit that has it.
type Choice = (usize, u8);

/// A set that is tried before the best one is varied.
enum Opening {
    Offer(usize),
    Plan(Strategy),
    /// It adds to the offers that have paid.
    PlanBesideOffers(Strategy),
}

/// Operations, each with its companions and its new units, ready for any machine.
#[derive(Clone, Default)]
pub(crate) struct Kit(pub Vec<(Vec<Operation>, u8)>);

impl Kit {
    /// The machine with those of the operations that fit its clock.
    pub fn installed(&self, machine: &Machine, opset: &Opset, limits: &Limits) -> Machine {
        let names = (1..).map(|number| if number == 1 { CUSTOM_UNIT.into() } else { format!("{CUSTOM_UNIT}{number}") });
        let is_free = |name: &String| machine.parts().all(|part| !machine.name(part).eq_ignore_ascii_case(name));
        let names: Vec<String> = names.filter(is_free).take(MAX_UNITS).collect();
        let (installer, mut changed) = (Installer::new(machine, opset, limits), machine.clone());
        for (unit, name) in names.iter().enumerate() {
            for (operations, _) in self.0.iter().filter(|(_, units)| units >> unit & 1 == 1) {
                let _ = installer.add_together(&mut changed, &Vec::from_iter(operations), name);
            }
        }
        changed
    }
}

pub(crate) struct Trials<'a, 'm> {
    mine: &'a Mine<'a>,
    planner: Planner<'a>,
    archive: &'a mut Archive<'m>,
    options: &'a SuggestOptions,
    base: usize,
    /// The sets that passed, with their entries. The first is empty.
    tried: Vec<(Vec<Choice>, usize)>,
    /// Candidates that the compiler did not use, or that did not fit the clock.
    duds: FxHashSet<usize>,
    random: fastrand::Rng,
}

impl<'a, 'm> Trials<'a, 'm> {
    /// `base` is the entry of the machine that was mined, which has passed.
    pub fn new(mine: &'a Mine<'a>, archive: &'a mut Archive<'m>, base: usize, options: &'a SuggestOptions) -> Self {
        let machine = &archive.entries[base].proposal.machine;
        let lut_price = options.area_weight / f64::from(estimate(machine, &archive.opset).total.area(0).max(1));
        let (planner, random) = (Planner::new(mine, lut_price), fastrand::Rng::with_seed(options.seed));
        Self {
            mine,
            planner,
            archive,
            options,
            base,
            tried: vec![(Vec::new(), base)],
            duds: FxHashSet::default(),
            random,
        }
    }

    /// Tries sets until the trials are used up, or until only the time for ranking is left before `end`. Tells
    /// whether it was the trials.
    pub fn search(&mut self, end: Option<Instant>) -> Result<bool, Diagnostic> {
        let started = Instant::now();
        let (mut openings, mut spent) = (self.openings().into_iter(), 0);
        while spent < self.options.trials && !self.archive.is_stopped() {
            let needed = started.elapsed().mul_f64((ROUND + 2 * self.best().0.len()) as f64 / spent.max(1) as f64);
            if spent > 0 && end.is_some_and(|end| Instant::now() + needed > end) {
                break;
            }
            let count = ROUND.min(self.options.trials - spent);
            let mut sets = Vec::new();
            for _ in 0..4 * ROUND {
                let set = match openings.next() {
                    Some(Opening::Offer(offer)) => self.with_offer(Vec::new(), offer),
                    Some(Opening::Plan(strategy)) => self.extended(&[], usize::MAX, strategy, &[]),
                    Some(Opening::PlanBesideOffers(strategy)) => {
                        self.extended(&self.paying_offers(), usize::MAX, strategy, &[])
                    }
                    None => self.neighbour(),
                };
                let is_new = !sets.contains(&set) && self.tried.iter().all(|(tried, _)| *tried != set);
                sets.extend(is_new.then_some(set));
                if sets.len() == count {
                    break;
                }
            }
            spent += count;
            self.try_all(sets)?;
        }
        Ok(spent >= self.options.trials)
    }

    /// The entry of the best set, and what each of its operations adds to the others. Every one of them is measured to
    /// save cycles: a set that cannot be measured in time gives way to a smaller one. Those that only cost too much
    /// area are no longer pruned after `end`.
    pub fn rank(&mut self, end: Option<Instant>) -> Result<(usize, Vec<Suggestion>), Diagnostic> {
        self.try_all(vec![self.tidy(&self.best().0)])?;
        let ((mut set, mut entry), mut prunings) = (self.best(), 0);
        loop {
            let without = |gone: &[usize]| set.iter().filter(|it| !gone.contains(&it.0)).copied().collect::<Vec<_>>();
            let lesser = self.try_all(set.iter().map(|&(candidate, _)| without(&[candidate])).collect())?;
            self.archive.monitor.check()?;
            let may_prune = prunings < PRUNINGS && end.is_none_or(|end| Instant::now() <= end);
            let (mut ranked, mut idle) = (Vec::new(), Vec::new());
            for (&(candidate, _), lesser) in set.iter().zip(lesser) {
                let Some(lesser) = lesser else { continue };
                let suggestion = self.suggestion(candidate, entry, lesser);
                if suggestion.cycles_saved == 0 || may_prune && self.score(lesser) < self.score(entry) {
                    idle.push(candidate);
                } else {
                    ranked.push(suggestion);
                }
            }
            if ranked.len() == set.len() {
                return Ok((entry, ranked));
            }
            // Idle operations may stand in for each other, so losing all of them competes with losing one.
            self.try_all(vec![without(&idle)])?;
            (set, entry) = self.best_below(set.len());
            prunings += 1;
        }
    }

    /// The best set, and every operation that the compiler used in any trial and that is of use by itself.
    pub fn harvest(&self) -> (Kit, Vec<Operation>) {
        let mut used: Vec<_> =
            self.tried.iter().flat_map(|(set, entry)| self.used(set, *entry)).map(|it| it.0).collect();
        used.sort_unstable();
        used.dedup();
        used.retain(|&candidate| self.mine.candidates[candidate].companions.is_empty());
        let (set, entry) = self.best();
        (self.kit(&self.used(&set, entry)), used.into_iter().map(|it| self.operation(it).clone()).collect())
    }

    fn suggestion(&self, candidate: usize, entry: usize, lesser: usize) -> Suggestion {
        let (operation, machine) = (self.operation(candidate), &self.archive.entries[entry].proposal.machine);
        let ((with, usage), (without, _)) = (self.passed(entry), self.passed(lesser));
        let latency = |(unit, id): (UnitId, OperationId)| machine.units[unit].operations[id].length();
        let all = self.mine.candidates[candidate].operations();
        Suggestion {
            operation: operation.clone(),
            companions: self.mine.candidates[candidate].companions.clone(),
            latency: all.flat_map(|it| machine.units_with(&it.name)).map(latency).max().unwrap_or(1),
            uses: usage.of_operation(&operation.name),
            cycles_saved: without.cycles.saturating_sub(with.cycles),
            luts: with.luts.saturating_sub(without.luts),
            place: self.mine.candidates[candidate].place.clone(),
        }
    }

    fn openings(&self) -> Vec<Opening> {
        let (offers, strategies) = ((0..self.mine.offers.len()).map(Opening::Offer), self.strategies());
        let (early, late) = strategies.split_at(ROUND);
        let beside = early.iter().filter(|_| !self.mine.offers.is_empty()).copied().map(Opening::PlanBesideOffers);
        let [early, late] = [early, late].map(|strategies| strategies.iter().copied().map(Opening::Plan));
        offers.chain(early).chain(beside).chain(late).collect()
    }

    /// The set with an offer before it, and cut to size.
    fn with_offer(&self, mut set: Vec<Choice>, offer: usize) -> Vec<Choice> {
        let offered = &self.mine.offers[offer];
        set.retain(|choice| !offered.contains(&choice.0));
        set.splice(..0, offered.iter().map(|&candidate| (candidate, 1)));
        set.truncate(self.options.operations);
        set
    }

    /// What ran of the offers that beat the machine as it was, the best first.
    fn paying_offers(&self) -> Vec<Choice> {
        let is_offer = |set: &[Choice]| self.mine.offers.iter().any(|offer| set.iter().all(|it| offer.contains(&it.0)));
        let pays = |(set, entry): &&(Vec<Choice>, usize)| is_offer(set) && self.score(*entry) < self.score(self.base);
        let mut paying: Vec<_> = self.tried.iter().filter(pays).collect();
        paying.sort_by(|a, b| self.score(a.1).total_cmp(&self.score(b.1)));
        let mut all: Vec<Choice> = Vec::new();
        for choice in paying.into_iter().flat_map(|(set, entry)| self.used(set, *entry)) {
            all.extend((!all.contains(&choice) && all.len() < self.options.operations).then_some(choice));
        }
        all
    }

    fn strategies(&self) -> [Strategy; 8] {
        let Limits { outputs, latency, .. } = self.options.limits;
        let all = Strategy { path: 0.0, size: 0.0, thrift: 1.0, outputs, latency, memory: true, recomputes: true };
        [
            all,
            Strategy { outputs: 1, ..all },
            Strategy { thrift: 5.0, ..all },
            Strategy { thrift: 5.0, path: 0.75, ..all },
            Strategy { path: 0.75, size: 0.5, ..all },
            Strategy { size: 0.5, outputs: 1, recomputes: false, ..all },
            Strategy { memory: false, recomputes: false, ..all },
            Strategy { latency: 2, ..all },
        ]
    }

    /// The best set so far, changed at random.
    fn neighbour(&mut self) -> Vec<Choice> {
        let mut set = self.tidy(&self.best().0);
        let strategy = self.strategies()[self.random.usize(..self.strategies().len())];
        let (chosen, unit) = (self.random.usize(..set.len().max(1)), 1 << self.random.usize(..self.units()));
        match self.random.usize(..10 + self.mine.offers.len().min(2)) {
            10.. => {
                let offer = self.random.usize(..self.mine.offers.len());
                self.with_offer(set, offer)
            }
            roll if set.is_empty() => self.extended(&set, 1 + roll % 2, strategy, &self.attempted()),
            0 | 1 => self.extended(&set, 1 + chosen % 3, strategy, &[]),
            2 if !touches_memory(self.operation(set[chosen].0)) => {
                set[chosen].1 = if self.random.bool() { unit } else { set[chosen].1 | unit };
                set
            }
            3 => {
                // Whatever served another set may serve this one.
                let (other, entry) = &self.tried[self.random.usize(..self.tried.len())];
                let mut merged: Vec<_> = self.used(other, *entry).into_iter().filter(|_| self.random.bool()).collect();
                set.retain(|choice| merged.iter().all(|it| it.0 != choice.0));
                merged.extend(set);
                merged.truncate(self.options.operations);
                merged
            }
            4 | 5 => {
                let dropped = set.split_off(chosen);
                self.extended(&set, usize::MAX, strategy, &[dropped[0].0])
            }
            _ => {
                let (dropped, _) = set.remove(chosen);
                if !set.is_empty() && self.random.bool() {
                    set.remove(self.random.usize(..set.len()));
                }
                self.extended(&set, 2, strategy, &[dropped])
            }
        }
    }

    /// The set with up to `count` more candidates, the busiest of them first put into the idlest unit.
    fn extended(&self, set: &[Choice], count: usize, strategy: Strategy, banned: &[usize]) -> Vec<Choice> {
        let mut all: Vec<_> = set.iter().map(|choice| choice.0).collect();
        let allowed =
            |candidate| !self.duds.contains(&candidate) && !banned.contains(&candidate) && !all.contains(&candidate);
        let added =
            self.planner.extend(&all, count.min(self.options.operations.saturating_sub(set.len())), strategy, &allowed);
        all.extend(&added);
        let uses = self.planner.runs(&all);
        let mut choices: Vec<Choice> = set.iter().copied().chain(added.into_iter().map(|it| (it, 0))).collect();
        let mut order: Vec<_> = (set.len()..all.len()).collect();
        order.sort_by_key(|&index| Reverse(uses[index]));
        for index in order {
            let is_in = |choice: &Choice, unit| choice.1 >> unit & 1 == 1 && !touches_memory(self.operation(choice.0));
            let load =
                |&unit: &usize| choices.iter().zip(&uses).filter(|it| is_in(it.0, unit)).map(|it| it.1).sum::<u64>();
            choices[index].1 = 1 << (0..self.units()).min_by_key(load).unwrap_or(0);
        }
        choices
    }

    /// Gives the entry of each set that passed.
    fn try_all(&mut self, mut sets: Vec<Vec<Choice>>) -> Result<Vec<Option<usize>>, Diagnostic> {
        let operations = sets.iter().flatten().flat_map(|choice| self.mine.candidates[choice.0].operations());
        self.archive.learn(operations.filter(|operation| self.mine.is_new(operation)));
        let proposals = sets.iter_mut().map(|set| self.proposal(set)).collect();
        let entries = self.archive.evaluate(proposals)?;
        for (set, entry) in sets.into_iter().zip(&entries).filter_map(|(set, entry)| Some((set, (*entry)?))) {
            self.trace(&set, entry);
            let used = self.used(&set, entry);
            self.duds.extend(set.iter().filter(|choice| !used.contains(choice)).map(|choice| choice.0));
            self.tried.push((set, entry));
        }
        Ok(entries)
    }

    fn trace(&self, set: &[Choice], entry: usize) {
        let candidates = || set.iter().map(|choice| choice.0).collect::<Vec<_>>();
        log::debug!(
            "{}: predicted to take {:.3} of the cycles, and takes {:.3}",
            self.archive.entries[entry].proposal.change,
            self.planner.cycles(&candidates()) / self.planner.cycles(&[]),
            self.passed(entry).0.cycles as f64 / self.passed(self.base).0.cycles as f64,
        );
    }

    /// The machine for a set, which loses what does not fit the clock or the area.
    fn proposal(&mut self, set: &mut Vec<Choice>) -> Proposal {
        let (base, opset) = (&self.archive.entries[self.base].proposal.machine, &self.archive.opset);
        let before = self.passed(self.base).0.cost();
        let is_small = |machine: &Machine| match (self.options.max_added_luts, self.options.max_growth) {
            (Some(added), _) => estimate(machine, opset).total.luts <= before.luts.saturating_add(added),
            (_, Some(share)) => {
                let after = estimate(machine, opset).total;
                let sizes = [[before.luts, after.luts], [before.area(0), after.area(0)]];
                sizes.into_iter().all(|[before, after]| f64::from(after) <= (1.0 + share) * f64::from(before))
            }
            _ => true,
        };
        let build = |set: &[Choice]| self.kit(set).installed(base, opset, &self.options.limits);
        let mut machine = build(set);
        let fits = |choice: &Choice| machine.units_with(&self.operation(choice.0).name).next().is_some();
        let slow: Vec<_> = set.extract_if(.., |choice| !fits(choice)).map(|choice| choice.0).collect();
        if !is_small(&machine) {
            // Each stays if there is room for it, be that only on the first unit, whose sockets are paid for.
            let mut kept = Vec::new();
            for &(candidate, units) in set.iter() {
                let has_room = |&choice: &Choice| is_small(&build(&[&kept[..], &[choice]].concat()));
                let first_unit = kept.first().map(|&(_, units)| units).filter(|&first| first != units);
                kept.extend([units].into_iter().chain(first_unit).map(|units| (candidate, units)).find(has_room));
            }
            machine = build(&kept);
            *set = kept;
        }
        let names: Vec<_> = set.iter().map(|choice| self.operation(choice.0).name.as_str()).collect();
        let proposal = Proposal { machine, parent: Some(self.base), change: format!("add {}", names.join(", ")) };
        self.duds.extend(slow);
        proposal
    }

    /// The candidates that have had a trial nearly to themselves.
    fn attempted(&self) -> Vec<usize> {
        self.tried.iter().filter(|(set, _)| set.len() <= 2).flat_map(|(set, _)| set).map(|choice| choice.0).collect()
    }

    fn kit(&self, set: &[Choice]) -> Kit {
        Kit(set
            .iter()
            .map(|&(candidate, units)| (self.mine.candidates[candidate].operations().cloned().collect(), units))
            .collect())
    }

    fn used(&self, set: &[Choice], entry: usize) -> Vec<Choice> {
        let (_, usage) = self.passed(entry);
        set.iter().filter(|choice| usage.of_operation(&self.operation(choice.0).name) > 0).copied().collect()
    }

    /// A set that was tried, without the operations that never ran.
    fn tidy(&self, set: &[Choice]) -> Vec<Choice> {
        self.tried.iter().find(|(tried, _)| tried == set).map_or(set.to_vec(), |(_, entry)| self.used(set, *entry))
    }

    fn best(&self) -> (Vec<Choice>, usize) {
        self.best_below(usize::MAX)
    }

    /// The best of the sets that have fewer operations than `count`.
    fn best_below(&self, count: usize) -> (Vec<Choice>, usize) {
        let smaller = self.tried.iter().filter(|(set, _)| set.len() < count);
        let best = smaller.min_by(|a, b| self.score(a.1).total_cmp(&self.score(b.1)));
        best.cloned().unwrap_or((Vec::new(), self.base))
    }

    fn score(&self, entry: usize) -> f64 {
        self.passed(entry).0.score(self.options.area_weight)
    }

    fn passed(&self, entry: usize) -> (&Figures, &Usage) {
        self.archive.entries[entry].passed().expect("only entries that passed are kept")
    }

    fn operation(&self, candidate: usize) -> &'a Operation {
        &self.mine.candidates[candidate].operation
    }

    fn units(&self) -> usize {
        self.options.units.clamp(1, MAX_UNITS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evaluate::Outcome;
    use crate::mine::tests::mine_with;
    use crate::{Monitor, testing};

    /// Ranks a set of three operations once the time is up, and gives what each that stays saves. `cycles` is told
    /// which of them a machine has, and stands in for its evaluation; none is a failure.
    fn savings(cycles: impl Fn([bool; 3]) -> Option<u64>) -> Vec<u64> {
        let body = "v6 = XOR(v0, v1); v7 = ADD(v6, v2); v8 = AND(v7, v3); v9 = SUB(v8, v4)";
        let mine = mine_with(body, "v9", Limits { inputs: 3, ..Limits::default() }, &[]);
        let operations = || mine.candidates.iter().map(|candidate| &candidate.operation);
        let outcome = |has: [bool; 3]| {
            let Some(cycles) = cycles(has) else { return Outcome::Failed { cause: "it crashed".into() } };
            let usage = Usage { operations: operations().map(|it| (it.name.clone(), 1)).collect(), ..Usage::default() };
            Outcome::Passed { figures: Figures { cycles, luts: 1000, ..Figures::default() }, usage }
        };
        let (folder, monitor) = (tempfile::tempdir().unwrap(), Monitor::default());
        let options = SuggestOptions { max_growth: None, ..SuggestOptions::default() };
        let mut archive = testing::archive(folder.path(), &monitor);
        archive.record(testing::proposal("quad", "the start"), outcome([false; 3])).unwrap();
        archive.learn(operations());

        let mut trials = Trials::new(&mine, &mut archive, 0, &options);
        for bits in 1..8 {
            let has = [0, 1, 2].map(|index| bits >> index & 1 == 1);
            let proposal = trials.proposal(&mut (0..3).filter(|&it| has[it]).map(|it| (it, 1)).collect());
            trials.archive.record(proposal, outcome(has)).unwrap();
        }
        trials.try_all(vec![vec![(0, 1), (1, 1), (2, 1)]]).unwrap();
        let (entry, ranked) = trials.rank(Some(Instant::now())).unwrap();

        let machine = &archive.entries[entry].proposal.machine;
        assert!(
            operations()
                .filter(|it| machine.units_with(&it.name).next().is_some())
                .eq(ranked.iter().map(|it| &it.operation))
        );
        ranked.iter().map(|suggestion| suggestion.cycles_saved).collect()
    }

    fn saving(amounts: [i64; 3], has: [bool; 3]) -> Option<u64> {
        1000_u64.checked_add_signed(-(0..3).filter(|&it| has[it]).map(|it| amounts[it]).sum::<i64>())
    }

    #[test]
    fn only_operations_that_save_cycles_stay() {
        assert_eq!(savings(|has| saving([300, 200, 100], has)), [300, 200, 100]);
        assert_eq!(savings(|has| saving([300, 0, -50], has)), [300]);
    }

    #[test]
    fn one_of_two_operations_that_stand_in_for_each_other_stays() {
        assert_eq!(savings(|[a, b, c]| saving([300, 200, 0], [a, b || c, false])), [300, 200]);
    }

    #[test]
    fn a_set_that_cannot_be_measured_gives_way_to_a_smaller_one() {
        assert_eq!(savings(|has| saving([300, 200, 100], has).filter(|_| has != [false, true, true])), [300, 200]);
    }
}
