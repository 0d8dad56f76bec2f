//! The pass: covers each block in two forms, and keeps the one that promises the fewest cycles.
//!
//! The first form is the block as it stands, so that an operation which was copied from it is always found. In the
//! second, LLVM's own choices are taken apart (`split`) and the terms of sums and bitwise chains are sorted into groups
//! (`regroup`).

use tram_interface::{Hooks, Stage};
use tram_ir::{BlockId, Cfg, Function, Inst, Module, SymbolId};
use tram_target::Target;

use crate::account::Account;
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
    run_on(module, target, hooks, |_, _| true)
}

/// The same, in only some blocks.
pub fn run_on(
    module: &mut Module,
    target: &Target,
    hooks: &Hooks,
    is_wanted: impl Fn(SymbolId, BlockId) -> bool,
) -> Account {
    let catalogue = Catalogue::new(target);
    let mut selector = Selector {
        target,
        catalogue: &catalogue,
        splitter: Splitter::new(&catalogue),
        matcher: Matcher::new(target, &catalogue),
        account: Account::default(),
    };
    let mut symbols = module.functions().map(|(symbol, _)| symbol).collect::<Vec<_>>().into_iter();
    hooks.visit_all(module, Stage::Matches, |function| {
        let symbol = symbols.next().expect("each function is visited once, in order");
        selector.run(function, |id| is_wanted(symbol, id), &|facts, pays| hooks.fuses(facts, pays));
    });
    selector.account.close(selector.matcher.unproved());
    selector.account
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
struct Selector<'a> {
    target: &'a Target<'a>,
    catalogue: &'a Catalogue,
    splitter: Splitter<'a>,
    matcher: Matcher<'a>,
    account: Account,
}

/// One way to write a block.
struct Form {
    name: &'static str,
    insts: Vec<Inst>,
    values: Values,
    /// Whether the target interface ever went against the cycle model.
    is_overruled: bool,
}

impl Selector<'_> {
    fn run(&mut self, function: &mut Function, is_wanted: impl Fn(BlockId) -> bool, decide: Decide) {
        if self.catalogue.patterns.is_empty() || !function.blocks.indices().any(&is_wanted) {
            return;
        }
        let cfg = Cfg::new(function);
        let mut contexts = Contexts::new(function, &cfg, self.catalogue);
        for &id in cfg.order.iter().filter(|&&id| is_wanted(id)) {
            log::trace!("block b{}", id.index());
            let (context, values) = (contexts.of(function, id), Values::of(function));
            if let Some(form) = self.best_form(&function.blocks[id].insts, &context, values, decide) {
                log::debug!("block b{} takes its form {}", id.index(), form.name);
                function.blocks[id].insts = form.insts;
                form.values.declare_in(function);
            }
            contexts.settle(function, id);
        }
    }

    /// Nothing if the block is best left as it is.
    fn best_form(&mut self, insts: &[Inst], context: &BlockContext, values: Values, decide: Decide) -> Option<Form> {
        let mut forms = vec![self.cover("as written", insts, context, values, decide)];
        let mut values = values;
        let split = self.splitter.split(insts, context, &mut values);
        let regrouped = regroup(&mut self.matcher, split.as_deref().unwrap_or(insts), context, &mut values);
        if let Some(reshaped) = regrouped.or(split) {
            forms.push(self.cover("reshaped", &reshaped, context, values, decide));
        }

        // Only the reshaped form puts LLVM's choices to the target interface, so its answers there come first.
        if let Some(overruled) = forms.iter().rposition(|form| form.is_overruled) {
            return Some(forms.swap_remove(overruled));
        }
        forms.retain(|form| form.insts != insts);
        if forms.is_empty() {
            return None;
        }
        let (mut best, mut least) = (None, estimate(self.target, insts, context).cycles);
        for form in forms {
            let cycles = estimate(self.target, &form.insts, context).cycles;
            log::debug!("the form {} takes {cycles:.2} cycles, against {least:.2}", form.name);
            if cycles < least - MARGIN {
                (best, least) = (Some(form), cycles);
            }
        }
        best
    }

    fn cover(
        &mut self,
        name: &'static str,
        insts: &[Inst],
        context: &BlockContext,
        values: Values,
        decide: Decide,
    ) -> Form {
        let graph = Graph::new(self.target, self.catalogue, context, insts);
        let matches = self.matcher.matches(&graph);
        if matches.is_empty() {
            return Form { name, insts: insts.to_vec(), values, is_overruled: false };
        }
        let covered = Cover::new(graph, insts, values).run(&matches, decide);
        for decision in &covered.decisions {
            self.trace(name, decision);
            self.account.note(decision);
        }
        Form { name, insts: covered.graph.into_insts(), values: covered.values, is_overruled: covered.is_overruled }
    }

    fn trace(&self, form: &str, decision: &Decision) {
        let (name, line) = (&self.target.opset.operation(decision.op).name, decision.line.line);
        match decision.obstacle {
            None => {
                log::debug!("{form}: {name} is taken at line {line}, for {:.2} cycles", decision.gain.unwrap_or(0.0))
            }
            Some(obstacle) => log::trace!("{form}: {name} is declined at line {line}: {obstacle}"),
        }
    }
}
