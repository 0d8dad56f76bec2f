//! Finds the machine's compound operations in code that LLVM's tree patterns have been over.
//!
//! Each block is covered in two forms, and the one that promises the fewest cycles is kept. The first is the block as
//! it stands, so that an operation which was copied from it is always found. In the second LLVM's own choices are
//! taken apart ([`split`]) and the terms of sums and bitwise chains are sorted into groups ([`regroup`]).
//!
//! Matches come from an operation's spelling ([`spelled`]) and from its meaning ([`cuts`], [`bind`]), and every one
//! rests on a proof ([`prove`]). [`cover`] chooses among them by [`cost`] and [`timing`]. `docs/selection.md` has the
//! user's view.

mod account;
mod adapter;
mod appraise;
mod bind;
mod catalogue;
mod chains;
mod cost;
mod cover;
mod cuts;
mod expression;
mod graph;
mod matches;
mod place;
mod regroup;
mod spelled;
mod split;
mod surroundings;
mod timing;
mod values;
mod visible;

pub use account::{Account, can_choose};
use catalogue::Catalogue;

use cost::Costs;
use cover::{Cover, Outcome};
use graph::{Graph, Setting};
use matches::Matcher;
use regroup::{Regrouper, widest_group};
use split::Splitter;
use surroundings::Surroundings;
use timing::Timing;
use tram_interface::{Hooks, MatchFacts, Stage};
use tram_ir::{Cfg, Function, Inst, Module};
use tram_target::Target;
use values::Values;
pub use visible::Needs;

/// By how many cycles a later form of a block must beat an earlier one.
const MARGIN: f32 = 0.01;

/// Has the last word on each match, given whether it pays.
type Decide<'a> = &'a dyn Fn(&MatchFacts, bool) -> bool;

/// Leaves dead code behind.
pub fn run(module: &mut Module, target: &Target, hooks: &Hooks) -> Account {
    let catalogue = Catalogue::new(target);
    let mut fuser = Fuser::new(target, &catalogue);
    hooks.visit_all(module, Stage::Matches, |function| fuser.run(function, &|facts, pays| hooks.fuses(facts, pays)));
    fuser.finish()
}

/// All that is kept from one function to the next.
struct Fuser<'a> {
    target: &'a Target<'a>,
    catalogue: &'a Catalogue,
    costs: Costs<'a>,
    splitter: Splitter<'a>,
    matcher: Matcher<'a>,
    account: Account,
}

/// One way to write a block.
struct Form {
    insts: Vec<Inst>,
    values: Values,
    outcome: Outcome,
}

impl<'a> Fuser<'a> {
    fn new(target: &'a Target, catalogue: &'a Catalogue) -> Self {
        let (splitter, matcher) = (Splitter::new(catalogue), Matcher::new(target, catalogue));
        Self { target, catalogue, costs: Costs::new(target), splitter, matcher, account: Account::default() }
    }

    fn run(&mut self, function: &mut Function, decide: Decide) {
        if self.catalogue.patterns.is_empty() {
            return;
        }
        let cfg = Cfg::new(function);
        let mut surroundings = Surroundings::new(function, &cfg, self.catalogue);
        for &id in &cfg.order {
            let setting = surroundings.setting(function, id);
            if let Some(form) =
                self.best_form(&function.blocks[id].insts, &setting, Values(function.types.next_idx().raw()), decide)
            {
                function.blocks[id].insts = form.insts;
                function.types.resize(form.values.0 as usize, tram_ir::Type::WORD);
            }
            surroundings.settle(function, id);
        }
    }

    fn finish(mut self) -> Account {
        self.account.was_searched = true;
        let patterns = self.catalogue.patterns.iter().enumerate();
        self.account.unproved =
            patterns.filter(|(at, _)| self.matcher.binder.gave_up(*at)).map(|(_, it)| it.op).collect();
        self.account
    }

    /// Nothing if the block is best left as it is.
    fn best_form(&mut self, insts: &[Inst], setting: &Setting, mut values: Values, decide: Decide) -> Option<Form> {
        let as_written = self.cover(insts, setting, values, decide);
        let split = self.splitter.split(insts, setting, &mut values);
        let reshaped = self.regroup(split.as_deref().unwrap_or(insts), setting, &mut values).or(split);
        let reshaped = reshaped.map(|insts| self.cover(&insts, setting, values, decide));

        // Only the reshaped form puts LLVM's choices to the target interface, so its answers there come first.
        let mut forms: Vec<_> = [as_written].into_iter().chain(reshaped).collect();
        if let Some(overruled) = forms.iter().rposition(|form| form.outcome.is_overruled) {
            return Some(forms.swap_remove(overruled));
        }
        forms.retain(|form| form.outcome.has_fused || form.insts != insts);
        forms.first()?;
        let mut best = (self.estimate(insts, setting, values), None);
        for form in forms {
            let cycles = self.estimate(&form.insts, setting, form.values);
            if cycles < best.0 - MARGIN {
                best = (cycles, Some(form));
            }
        }
        best.1
    }

    fn cover(&mut self, insts: &[Inst], setting: &Setting, mut values: Values, decide: Decide) -> Form {
        let mut graph = Graph::new(self.target, self.catalogue, setting, insts);
        let matches = self.matcher.matches(&graph);
        let mut outcome = Outcome::default();
        if matches.iter().any(|found| !found.is_empty()) {
            let (timing, load) = (self.timing(insts, setting), self.costs.load(insts, setting.repeats));
            let Self { catalogue, costs, account, .. } = self;
            let (graph, values) = (&mut graph, &mut values);
            outcome = Cover { catalogue, costs, graph, timing, load, values, account, decide }.run(&matches);
        }
        Form { insts: graph.into_insts(), values, outcome }
    }

    /// Nothing if no chain has a group.
    fn regroup(&mut self, insts: &[Inst], setting: &Setting, values: &mut Values) -> Option<Vec<Inst>> {
        let (target, catalogue) = (self.target, self.catalogue);
        let mut chains = chains::find(insts, setting, target);
        chains.retain(|chain| widest_group(catalogue, chain.operator) > 1);
        chains.first()?;
        let timing = &self.balanced_timing(insts, setting, values);
        let (graph, costs) = (Graph::new(target, catalogue, setting, insts), &self.costs);
        let (cuts, load) = (self.matcher.cuts(&graph), costs.load(insts, setting.repeats));
        let mut regrouper = Regrouper { catalogue, costs, matcher: &mut self.matcher, graph, cuts, timing, load };
        let regrouped = chains.iter().filter_map(|chain| {
            let (terms, joiner) = chain.open(insts, target, costs, timing);
            Some((chain, regrouper.regroup(terms, &joiner, widest_group(catalogue, chain.operator), values)?))
        });
        Some(regrouped.collect::<Vec<_>>()).filter(|it| !it.is_empty()).map(|it| chains::rewrite(insts, it))
    }

    fn timing(&self, insts: &[Inst], setting: &Setting) -> Timing {
        Timing::new(insts, setting, &self.costs, self.costs.bound(&self.costs.load(insts, setting.repeats)))
    }

    /// Chains that stay plain are balanced by a later pass, so that is what a fused form has to beat.
    fn balanced_timing(&self, insts: &[Inst], setting: &Setting, values: &mut Values) -> Timing {
        let (timing, chains) = (self.timing(insts, setting), chains::find(insts, setting, self.target));
        if chains.is_empty() {
            return timing;
        }
        let balanced = chains.iter().map(|chain| {
            let ((terms, joiner), mut new) = (chain.open(insts, self.target, &self.costs, &timing), Vec::new());
            joiner.finish(terms, &mut new, values);
            (chain, new)
        });
        self.timing(&chains::rewrite(insts, balanced.collect()), setting)
    }

    fn estimate(&self, insts: &[Inst], setting: &Setting, mut values: Values) -> f32 {
        let length = self.balanced_timing(insts, setting, &mut values).length();
        self.costs.cycles(&self.costs.load(insts, setting.repeats), length)
    }
}
