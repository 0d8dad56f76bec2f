//! Matching by meaning: which operands make an operation compute what a cone computes.
//!
//! The candidates for each input are the cone's leaves and constants near its own. Samples dismiss nearly all
//! assignments at the first try, and a survivor must be proved. The answer is kept for every cone of the same shape.
//!
//! # Example
//!
//! The cone is `AND(SHRU(x, 7), 0xfffff)`, and the operation is `FIELD(a, from, count)`. Its input `count` is used as a
//! shift count, so beside the leaf `x` and the cone's own constants it is offered 20, the number of ones in the mask.
//! Of all assignments only (x, 7, 20) agrees with the cone on the samples, and the prover confirms it.
//!
//! # Invariants
//!
//! - Every leaf goes to some input, and a binding has at most one adapter.
//! - Samples only ever dismiss. A counterexample from the prover becomes a sample, so no mistake is made twice.

mod plan;
mod samples;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tram_osal::prove::{Claim, Proof};
use tram_osal::{BinaryOp, KnownBits};
use tram_target::Target;

use crate::adapter::{Adapter, Side};
use crate::catalogue::{Catalogue, Part, Pattern, Traits};
use crate::expression::{Action, Arg, Expression};
use crate::tuning::{
    CONFLICTS, FEWEST_CONFLICTS, MOST_ADAPTERS, MOST_ASSIGNMENTS, MOST_FAILED_PROOFS, MOST_REFUTED, MOST_SOLUTIONS,
    PLAIN_STEP, largest_cone,
};
use plan::{Plan, Roles};
use samples::Samples;

/// A cone, free of the names of its values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub expression: Expression,
    pub leaves: SmallVec<[KnownBits; 4]>,
    pub demanded: u64,
}

/// A proved way to compute a shape.
pub(crate) struct Binding {
    pub pattern: usize,
    pub part: usize,
    /// For each input of the operation; those that the part does not read get 0.
    pub args: SmallVec<[Arg; 4]>,
    pub adapter: Option<Adapter>,
}

pub(crate) struct Binder<'a> {
    target: &'a Target<'a>,
    catalogue: &'a Catalogue,
    plans: Vec<Vec<Plan>>,
    /// For each pattern, one for each [`Kind`].
    records: Vec<[Record; KINDS]>,
    known: FxHashMap<Shape, Rc<[Binding]>>,
}

/// How the proofs for an operation have gone.
#[derive(Clone, Copy)]
struct Record {
    conflicts: u32,
    was_too_hard: bool,
    /// The square of its size times the proofs that it has failed.
    refuted: usize,
}

/// Bindings whose hard proofs say nothing of those of another kind.
#[derive(Clone, Copy)]
enum Kind {
    Usual,
    /// Each word of an accumulator's state is a leaf of its own. With constants there, nearly any sum is a candidate.
    StepByConstants,
    /// Every input is a leaf of its own.
    Step,
    /// Either of those in a deep cone.
    DeepStep,
}

const KINDS: usize = Kind::DeepStep as usize + 1;

type Choice = (Arg, Option<Adapter>);

/// The search for one result of one operation.
struct Attempt<'a> {
    catalogue: &'a Catalogue,
    pattern: &'a Pattern,
    part: &'a Part,
    plan: &'a Plan,
    choices: Vec<Vec<Choice>>,
    /// What may be done to the result.
    inverter: Option<Adapter>,
    /// The choice made for each input of the support so far.
    made: Vec<usize>,
    binding: Binding,
    found: Vec<Binding>,
    assignments_left: u32,
    failures_left: u32,
    records: [Record; KINDS],
}

impl<'a> Binder<'a> {
    pub fn new(target: &'a Target, catalogue: &'a Catalogue) -> Self {
        let plans = catalogue
            .patterns
            .iter()
            .map(|pattern| pattern.parts.iter().map(|part| Plan::new(part, pattern, catalogue.word)).collect());
        let records =
            vec![[Record { conflicts: CONFLICTS, was_too_hard: false, refuted: 0 }; KINDS]; catalogue.patterns.len()];
        Self { target, catalogue, plans: plans.collect(), records, known: FxHashMap::default() }
    }

    /// Whether some code passed every sample for the pattern but could not be proved to match it.
    pub fn gave_up(&self, pattern: usize) -> bool {
        self.records[pattern].iter().any(|record| record.was_too_hard || record.refuted > MOST_REFUTED)
    }

    /// Gives the solver its whole budget again. The limit on failed proofs still bounds the work of a program.
    pub fn restore_budgets(&mut self) {
        self.records.iter_mut().flatten().for_each(|record| record.conflicts = CONFLICTS);
    }

    pub fn bindings(&mut self, shape: Shape) -> Rc<[Binding]> {
        if let Some(bindings) = self.known.get(&shape) {
            return bindings.clone();
        }
        let bindings: Rc<[Binding]> = self.search(&shape).into();
        self.known.insert(shape, bindings.clone());
        bindings
    }

    fn search(&mut self, shape: &Shape) -> Vec<Binding> {
        let mut samples =
            Samples::new(shape, self.catalogue.result(&shape.expression, shape.demanded), self.catalogue.word);
        let (traits, mut bindings) = (samples.observed_traits(), Vec::new());
        // Nearly any operation can copy a leaf, but that is no use for it.
        if (0..shape.leaves.len()).any(|leaf| samples.difference(|it| it == 0, |_, all| all[leaf]).is_some()) {
            return bindings;
        }
        for (index, pattern) in self.catalogue.patterns.iter().enumerate() {
            if !pattern.has_state && self.records[index][Kind::Usual as usize].refuted > MOST_REFUTED {
                continue;
            }
            let parts = pattern.parts.iter().enumerate().filter(|(_, part)| could_match(part, shape, traits));
            for (result, part) in parts.filter(|_| is_worth_trying(self.target, pattern, &shape.expression)) {
                let plan = &self.plans[index][result];
                // An adapter is one more instruction, so it pays only in place of three.
                let adapts = !pattern.wants_every_binding() && shape.expression.steps.len() > 2;
                let args = smallvec![Arg::Constant(0); pattern.input_count];
                let mut attempt = Attempt {
                    catalogue: self.catalogue,
                    pattern,
                    part,
                    plan,
                    choices: (0..part.support.len())
                        .map(|at| self.choices(&samples, (pattern, part), plan, at, adapts))
                        .collect(),
                    inverter: self.inverter(part).filter(|_| adapts),
                    made: Vec::new(),
                    binding: Binding { pattern: index, part: result, args, adapter: None },
                    found: Vec::new(),
                    assignments_left: MOST_ASSIGNMENTS,
                    failures_left: MOST_FAILED_PROOFS,
                    records: self.records[index],
                };
                attempt.assign(&mut samples, (1 << shape.leaves.len()) - 1);
                self.records[index] = attempt.records;
                bindings.append(&mut attempt.found);
            }
        }
        bindings
    }

    /// What to try for the input at this place of a part's support.
    fn choices(
        &self,
        samples: &Samples,
        (pattern, part): (&Pattern, &Part),
        plan: &Plan,
        at: usize,
        adapts: bool,
    ) -> Vec<Choice> {
        let (leaves, roles, side) = (samples.shape.leaves.len(), &plan.roles[at], Side::Input(part.support[at]));
        let word = self.catalogue.word;
        let mut choices: Vec<_> = (0..leaves).map(|leaf| (Arg::Input(leaf), None)).collect();
        if part.support.len() > leaves && !(pattern.only_reads && part.support[at] >= pattern.first_word) {
            choices.extend(roles.constants(&samples.constants, word).into_iter().map(|it| (Arg::Constant(it), None)));
        }
        let mut steps = Vec::new();
        for leaf in (0..leaves).filter(|_| adapts) {
            steps.extend(part.traits.is_bitwise().then_some((leaf, BinaryOp::Xor, word.ones())));
            if let [own] = roles.shifts[..] {
                let rest = Roles::of(&samples.flat, leaf).shifts.into_iter().map(|merged| merged - own);
                let shift =
                    |by: i32| (leaf, if by > 0 { BinaryOp::Shl } else { BinaryOp::ShrU }, by.unsigned_abs().into());
                steps.extend(rest.filter(|by| (1..word.bits).contains(&by.unsigned_abs())).map(shift));
            }
        }
        let adapted =
            |(leaf, operator, bits)| Some((Arg::Input(leaf), Some(Adapter::new(self.target, side, operator, bits)?)));
        choices.extend(steps.into_iter().filter_map(adapted).take(MOST_ADAPTERS));
        choices
    }

    fn inverter(&self, part: &Part) -> Option<Adapter> {
        let bits = if part.gives_flag { 1 } else { part.traits.is_bitwise().then_some(self.catalogue.word.ones())? };
        Adapter::new(self.target, Side::Output, BinaryOp::Xor, bits)
    }
}

/// One instruction is replaced only by something quicker, or as one of several.
fn is_worth_trying(target: &Target, pattern: &Pattern, cone: &Expression) -> bool {
    let latency = |op| target.operations[&op].latency;
    pattern.wants_every_binding()
        || cone.steps.len() > 1
        || matches!(cone.steps[0].action, Action::Lookup(..))
        || matches!(cone.steps[0].action, Action::Machine(op) if latency(op) > latency(pattern.op))
}

fn could_match(part: &Part, shape: &Shape, cone: Traits) -> bool {
    let own = part.traits;
    (1..=part.support.len()).contains(&shape.leaves.len())
        && shape.expression.steps.len() <= largest_cone(own.size)
        && (own.loads, own.stores, own.divides, own.floats) == (cone.loads, cone.stores, cone.divides, cone.floats)
        && (own.carries_up || !cone.carries_up)
        && (own.carries_down || !cone.carries_down)
        && (cone.decides || !own.decides)
}

impl Attempt<'_> {
    fn is_done(&self) -> bool {
        let is_enough = match self.pattern.wants_every_binding() {
            false => self.found.last().is_some_and(|binding| binding.adapter.is_none()),
            true => self.found.len() == MOST_SOLUTIONS,
        };
        is_enough || self.assignments_left == 0 || self.failures_left == 0
    }

    /// Tries every way to complete the assignment that gives each leaf in the set `unused` to some input.
    fn assign(&mut self, samples: &mut Samples, unused: u32) {
        self.assignments_left -= 1;
        let at = self.made.len();
        let Some(&input) = self.part.support.get(at) else { return self.judge(samples) };
        let (remaining, earlier) = ((self.part.support.len() - at - 1) as u32, self.binding.adapter);
        for choice in self.plan.twins[at].map_or(0, |twin| self.made[twin])..self.choices[at].len() {
            let (arg, adapter) = self.choices[at][choice];
            if self.is_done() || adapter.is_some() && (earlier.is_some() || !self.found.is_empty()) {
                break;
            }
            let unused = if let Arg::Input(leaf) = arg { unused & !(1 << leaf) } else { unused };
            if unused.count_ones() <= remaining {
                (self.binding.args[input], self.binding.adapter) = (arg, adapter.or(earlier));
                self.made.push(choice);
                self.assign(samples, unused);
                self.made.pop();
            }
        }
        self.binding.adapter = earlier;
    }

    fn judge(&mut self, samples: &mut Samples) {
        let (Binding { args, adapter, .. }, shape) = (&self.binding, samples.shape);
        let inverter = self.inverter.filter(|_| adapter.is_none() && self.found.is_empty());
        let allowed = |bits| bits == 0 || inverter.is_some_and(|inverter| inverter.constant & shape.demanded == bits);
        let mut inputs: SmallVec<[u64; 8]> = smallvec![0; args.len()];
        let Some(difference) = samples.difference(allowed, |evaluator, leaves| {
            for (index, (input, arg)) in inputs.iter_mut().zip(args).enumerate() {
                *input = match (*arg, adapter) {
                    (Arg::Constant(word), _) => word,
                    (Arg::Input(leaf), Some(it)) if it.side == Side::Input(index) => it.compute(leaves[leaf]),
                    (Arg::Input(leaf), _) => leaves[leaf],
                    (Arg::Result(..), _) => unreachable!("a binding has no steps"),
                };
            }
            evaluator.run(&self.part.flat, &inputs)
        }) else {
            return;
        };
        let kind = self.kind(shape) as usize;
        if self.pattern.has_state && self.records[kind].refuted > MOST_REFUTED {
            return;
        }
        let binding =
            Binding { args: args.clone(), adapter: if difference == 0 { *adapter } else { inverter }, ..self.binding };
        let new = self.catalogue.result(&self.expression(&binding), shape.demanded);
        let claim = Claim { inputs: &shape.leaves, demanded: shape.demanded, ..Claim::new(&samples.flat, &new) };
        let (record, failures_left) = (&mut self.records[kind], self.failures_left);
        match claim.prove(record.conflicts) {
            Proof::Holds => {
                self.found.retain(|found| found.adapter.is_none());
                self.found.push(binding);
            }
            Proof::Fails(example) => {
                self.failures_left -= 1;
                samples.add(example.inputs.into());
            }
            Proof::TooHard => {
                (self.failures_left, record.was_too_hard) = (0, true);
                record.conflicts = FEWEST_CONFLICTS.max(record.conflicts / 2);
            }
        }
        record.refuted += (failures_left - self.failures_left) as usize * self.part.traits.size.pow(2);
    }

    fn kind(&self, shape: &Shape) -> Kind {
        let args = &self.binding.args;
        let is_own_leaf = |&input: &usize| {
            matches!(args[input], Arg::Input(_)) && args.iter().filter(|&&it| it == args[input]).count() == 1
        };
        let mut words = self.part.support.iter().filter(|&&input| input >= self.pattern.first_word);
        match self.pattern.has_state && words.all(is_own_leaf) {
            true if shape.expression.steps.len() > PLAIN_STEP => Kind::DeepStep,
            true if self.part.support.iter().all(is_own_leaf) => Kind::Step,
            true => Kind::StepByConstants,
            false => Kind::Usual,
        }
    }

    /// The instructions that the binding stands for.
    fn expression(&self, binding: &Binding) -> Expression {
        let (mut expression, mut args) = (Expression::default(), SmallVec::from_slice(&binding.args));
        if let Some(adapter @ Adapter { side: Side::Input(input), .. }) = binding.adapter {
            args[input] = adapter.append(&mut expression, args[input]);
        }
        let mut result = Arg::Result(expression.push(Action::Machine(self.pattern.op), args), binding.part as u16);
        if let Some(adapter @ Adapter { side: Side::Output, .. }) = binding.adapter {
            result = adapter.append(&mut expression, result);
        }
        expression.results.push(result);
        expression
    }
}
