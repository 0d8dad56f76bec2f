//! The pass: covers each block in two forms, and keeps the one that promises the fewest cycles.
//!
//! The first form is the block as it stands, so that an operation which was copied from it is always found. In the
//! second, LLVM's own choices are taken apart (`split`) and the terms of sums and bitwise chains are sorted into groups
//! (`regroup`).

use tram_interface::{Hooks, Stage};
use tram_ir::{BlockId, Cfg, Function, Inst, Module, SymbolId};
use tram_target::Target;

use crate::account::Account;
use crate::accumulate::{self, Threader};
use crate::catalogue::Catalogue;
use crate::context::{BlockContext, Contexts};
use crate::cover::{Cover, Decide, Decision};
use crate::estimate::estimate;
use crate::graph::Graph;
use crate::matcher::Matcher;
use crate::regroup::regroup;
use crate::split::Splitter;
use crate::tuning::MARGIN;
use crate::values::Values;

/// Puts the machine's compound operations where they pay. It leaves dead code behind.
pub fn run(module: &mut Module, target: &Target, hooks: &Hooks) -> Account {
    let catalogue = Catalogue::new(target);
    let (tables, accumulators) =
        (catalogue.for_tables(module, target), accumulate::catalogues(&catalogue, module, target));
    let mut selector = Selector::new(target, &catalogue, tables.as_ref());
    let mut threaders: Vec<_> = accumulators.iter().map(|it| Threader::new(it, module, &selector)).collect();
    visit(module, hooks, |symbol, function, decide| {
        accumulate::run(&mut threaders, symbol, function, &mut selector, decide);
        (0..selector.matchers.len()).for_each(|round| selector.run(round, function, |_| true, decide));
    });
    let matchers = threaders.iter().map(|it| &it.matcher).chain(&selector.matchers);
    selector.account.close(matchers.flat_map(Matcher::unproved));
    selector.account
}

/// Searches some blocks again, for the operations that have no state and stand for no constant array.
pub fn run_on(module: &mut Module, target: &Target, hooks: &Hooks, is_wanted: impl Fn(SymbolId, BlockId) -> bool) {
    let catalogue = Catalogue::new(target);
    let mut selector = Selector::new(target, &catalogue, None);
    visit(module, hooks, |symbol, function, decide| selector.run(0, function, |id| is_wanted(symbol, id), decide));
}

fn visit(module: &mut Module, hooks: &Hooks, mut work: impl FnMut(SymbolId, &mut Function, Decide)) {
    let mut symbols = module.functions().map(|(symbol, _)| symbol).collect::<Vec<_>>().into_iter();
    hooks.visit_all(module, Stage::Matches, |function| {
        let symbol = symbols.next().expect("each function is visited once, in order");
        work(symbol, function, &|facts, pays| hooks.fuses(facts, pays));
    });
}

/// The function with the compound operations of one block taken apart. Nothing if there are none.
pub fn spelled_out(function: &Function, id: BlockId, catalogue: &Catalogue) -> Option<Function> {
    let (cfg, mut values) = (Cfg::new(function), Values::of(function));
    let context = Contexts::new(function, &cfg, catalogue).of(function, id);
    let insts = Splitter::new(catalogue).split(&function.blocks[id].insts, &context, &mut values)?;
    let mut function = function.clone();
    function.blocks[id].insts = insts;
    values.declare_in(&mut function);
    Some(function)
}

/// All that is kept from one function to the next.
pub(crate) struct Selector<'a> {
    pub target: &'a Target<'a>,
    pub catalogue: &'a Catalogue,
    pub splitter: Splitter<'a>,
    /// One for each round: that of the operations with a table if there are any, then that of all.
    matchers: Vec<Matcher<'a>>,
    pub account: Account,
}

/// One way to write a block.
struct Form {
    name: &'static str,
    insts: Vec<Inst>,
    values: Values,
    /// Whether the target interface ever went against the cycle model.
    is_overruled: bool,
    has_match: bool,
}

impl<'a> Selector<'a> {
    fn new(target: &'a Target, catalogue: &'a Catalogue, tables: Option<&'a Catalogue>) -> Self {
        let matchers = tables.into_iter().chain([catalogue]).map(|it| Matcher::new(target, it)).collect();
        Self { target, catalogue, splitter: Splitter::new(catalogue), matchers, account: Account::default() }
    }

    /// What selection would make of a block. Nothing is put on record.
    pub fn preview(&mut self, insts: &[Inst], context: &BlockContext, values: Values) -> Vec<Inst> {
        self.preview_from(0, insts, context, values)
    }

    fn preview_from(&mut self, first: usize, insts: &[Inst], context: &BlockContext, mut values: Values) -> Vec<Inst> {
        let (account, mut insts) = (std::mem::take(&mut self.account), insts.to_vec());
        for round in first..self.matchers.len() {
            if let Some(form) = self.best_form(round, &insts, context, values, &|_, pays| pays) {
                (insts, values) = (form.insts, form.values);
            }
        }
        self.account = account;
        insts
    }

    fn run(&mut self, round: usize, function: &mut Function, is_wanted: impl Fn(BlockId) -> bool, decide: Decide) {
        if self.catalogue.patterns.is_empty() || !function.blocks.indices().any(&is_wanted) {
            return;
        }
        let cfg = Cfg::new(function);
        let mut contexts = Contexts::new(function, &cfg, self.catalogue);
        for &id in cfg.order.iter().filter(|&&id| is_wanted(id)) {
            log::trace!("block b{}", id.index());
            let (context, values) = (contexts.of(function, id), Values::of(function));
            if let Some(form) = self.best_form(round, &function.blocks[id].insts, &context, values, decide) {
                log::debug!("block b{} takes its form {}", id.index(), form.name);
                function.blocks[id].insts = form.insts;
                form.values.declare_in(function);
            }
            contexts.settle(function, id);
        }
    }

    /// Nothing if the block is best left as it is.
    fn best_form(
        &mut self,
        round: usize,
        insts: &[Inst],
        context: &BlockContext,
        values: Values,
        decide: Decide,
    ) -> Option<Form> {
        let mut forms = vec![self.cover((round, "as written"), insts, context, values, decide)];
        let mut values = values;
        let split = self.splitter.split(insts, context, &mut values);
        let regrouped = regroup(&mut self.matchers[round], split.as_deref().unwrap_or(insts), context, &mut values);
        if let Some(reshaped) = regrouped.or(split) {
            forms.push(self.cover((round, "reshaped"), &reshaped, context, values, decide));
        }

        // Only the reshaped form puts LLVM's choices to the target interface, so its answers there come first.
        if let Some(overruled) = forms.iter().rposition(|form| form.is_overruled) {
            return Some(forms.swap_remove(overruled));
        }
        let is_last = round + 1 == self.matchers.len();
        forms.retain(|form| form.insts != insts && (is_last || form.has_match));
        if forms.is_empty() {
            return None;
        }
        // What was taken apart for this round, a later one may put together again.
        let mut price = |insts: &[Inst], values| match is_last {
            true => estimate(self.target, insts, context).cycles,
            false => estimate(self.target, &self.preview_from(round + 1, insts, context, values), context).cycles,
        };
        let (mut best, mut least) = (None, price(insts, values));
        for form in forms {
            let cycles = price(&form.insts, form.values);
            log::debug!("the form {} takes {cycles:.2} cycles, against {least:.2}", form.name);
            if cycles < least - MARGIN {
                (best, least) = (Some(form), cycles);
            }
        }
        best
    }

    fn cover(
        &mut self,
        (round, name): (usize, &'static str),
        insts: &[Inst],
        context: &BlockContext,
        values: Values,
        decide: Decide,
    ) -> Form {
        let graph = Graph::new(self.target, self.matchers[round].catalogue, context, insts);
        let matches = self.matchers[round].matches(&graph);
        if matches.is_empty() {
            return Form { name, insts: insts.to_vec(), values, is_overruled: false, has_match: false };
        }
        let covered = Cover::new(graph, insts, values).run(&matches, decide);
        covered.decisions.iter().for_each(|decision| self.note(name, decision));
        let has_match = covered.decisions.iter().any(|decision| decision.obstacle.is_none());
        Form {
            name,
            has_match,
            insts: covered.graph.into_insts(),
            values: covered.values,
            is_overruled: covered.is_overruled,
        }
    }

    pub fn note(&mut self, form: &str, decision: &Decision) {
        self.account.note(decision);
        let (name, line) = (&self.target.opset.operation(decision.op).name, decision.line.line);
        match decision.obstacle {
            None => {
                log::debug!("{form}: {name} is taken at line {line}, for {:.2} cycles", decision.gain.unwrap_or(0.0))
            }
            Some(obstacle) => log::trace!("{form}: {name} is declined at line {line}: {obstacle}"),
        }
    }
}
