//! Matching by meaning: which operands make an operation compute what a cone computes.
//!
//! The candidates for each input are the cone's leaves and constants near its own. Samples dismiss nearly all
//! assignments at the first try, and a survivor must be proved. The answer is kept for every cone of the same shape.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tram_osal::{BinaryOp, Flat, Primitive};

use super::bits::Known;
use super::catalogue::{Catalogue, Part, Traits};
use super::cuts::largest_cone;
use super::expression::{Arg, Evaluator, Expression, slice};
use super::prove::{Claim, Proof};

/// The limits on one cone and one result of one operation.
const MOST_ASSIGNMENTS: u32 = 3000;
const MOST_FAILED_PROOFS: u32 = 4;
const MOST_SOLUTIONS: usize = 24;
const MOST_CONSTANTS: usize = 8;
const SAMPLES: usize = 64;
/// The solver's budget. It is halved for an operation each time that it runs out.
const CONFLICTS: u32 = 16_000;
const FEWEST_CONFLICTS: u32 = 100;

/// A cone, free of the names of its values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub expression: Expression,
    pub leaves: SmallVec<[Known; 4]>,
    pub demanded: u32,
}

/// A proved way to compute a shape.
pub(super) struct Binding {
    pub pattern: usize,
    pub part: usize,
    /// For each input of the operation; those that the part does not read get 0.
    pub args: SmallVec<[Arg; 4]>,
}

/// What an input is used for, which tells what LLVM may have made of a constant there.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Roles {
    count: bool,
    bound: bool,
    addend: bool,
    factor: bool,
    mask: bool,
}

/// How the inputs that a part reads are tried.
struct Plan {
    roles: Vec<Roles>,
    /// For each, an earlier one that it seems to be interchangeable with.
    twins: Vec<Option<usize>>,
}

pub(super) struct Binder<'a> {
    catalogue: &'a Catalogue,
    plans: Vec<Vec<Plan>>,
    budgets: Vec<u32>,
    known: FxHashMap<Shape, Rc<[Binding]>>,
}

/// The search for one shape.
struct Search<'a> {
    shape: &'a Shape,
    flat: Flat,
    constants: Vec<u32>,
    /// Values of the leaves, and the result for them. All but the first are made when first needed.
    samples: Vec<(SmallVec<[u32; 4]>, u32)>,
    evaluator: Evaluator,
    random: fastrand::Rng,
}

/// The search for one part.
struct Attempt<'a> {
    part: &'a Part,
    plan: &'a Plan,
    choices: Vec<Vec<Arg>>,
    /// The choice made for each input of the support so far.
    made: Vec<usize>,
    args: SmallVec<[Arg; 4]>,
    found: Vec<SmallVec<[Arg; 4]>>,
    wanted: usize,
    assignments_left: u32,
    failures_left: u32,
    conflicts: &'a mut u32,
}

impl<'a> Binder<'a> {
    pub fn new(catalogue: &'a Catalogue) -> Self {
        let plans = catalogue.patterns.iter().map(|pattern| {
            pattern.parts.iter().map(|part| Plan::new(part, pattern.input_count, pattern.parts.len() == 1)).collect()
        });
        let budgets = vec![CONFLICTS; catalogue.patterns.len()];
        Self { catalogue, plans: plans.collect(), budgets, known: FxHashMap::default() }
    }

    /// Whether some code passed every sample for the pattern but could not be proved to match it.
    pub fn gave_up(&self, pattern: usize) -> bool {
        self.budgets[pattern] < CONFLICTS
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
        let mut search = Search::new(shape, slice(&self.catalogue.flatten(&shape.expression), 0));
        let traits = search.observed_traits();
        let mut bindings = Vec::new();
        for (index, pattern) in self.catalogue.patterns.iter().enumerate() {
            let is_single = pattern.parts.len() == 1;
            if is_single && shape.expression.steps.len() == 1 {
                continue;
            }
            for (result, part) in pattern.parts.iter().enumerate().filter(|(_, it)| could_match(it, shape, traits)) {
                let plan = &self.plans[index][result];
                let mut attempt = Attempt {
                    part,
                    plan,
                    choices: plan.roles.iter().map(|&roles| search.choices(roles, part.support.len())).collect(),
                    made: Vec::new(),
                    args: smallvec![Arg::Constant(0); pattern.input_count],
                    found: Vec::new(),
                    // Only the other results can tell which of several assignments is of use.
                    wanted: if is_single { 1 } else { MOST_SOLUTIONS },
                    assignments_left: MOST_ASSIGNMENTS,
                    failures_left: MOST_FAILED_PROOFS,
                    conflicts: &mut self.budgets[index],
                };
                attempt.assign(&mut search, (1 << shape.leaves.len()) - 1);
                bindings.extend(attempt.found.into_iter().map(|args| Binding { pattern: index, part: result, args }));
            }
        }
        bindings
    }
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

impl Plan {
    fn new(part: &Part, input_count: usize, prunes_twins: bool) -> Self {
        let (mut evaluator, mut random) = (Evaluator::default(), fastrand::Rng::with_seed(1));
        let roles: Vec<_> = part.support.iter().map(|&input| Roles::of(&part.flat, input)).collect();
        let mut interchange = |first: usize, second: usize| {
            (0..SAMPLES).all(|_| {
                let mut inputs: Vec<_> = (0..input_count).map(|_| sample(&mut random, &[])).collect();
                let straight = evaluator.run(&part.flat, &inputs);
                inputs.swap(part.support[first], part.support[second]);
                straight == evaluator.run(&part.flat, &inputs)
            })
        };
        let twin =
            |at: usize| (0..at).rfind(|&other| prunes_twins && roles[other] == roles[at] && interchange(other, at));
        Self { twins: (0..roles.len()).map(twin).collect(), roles }
    }
}

impl Roles {
    fn of(flat: &Flat, input: usize) -> Self {
        let mut roles = Self::default();
        // The nodes that are the input, or are made from it and constants alone.
        let mut is_derived = Vec::new();
        for node in &flat.nodes {
            let derived = |index: usize| node.operands.get(index).is_some_and(|operand| is_derived[operand.index()]);
            let reads = (0..3).any(derived);
            match node.primitive {
                Primitive::Binary(BinaryOp::Shl | BinaryOp::Shr | BinaryOp::ShrU) => roles.count |= derived(1),
                Primitive::Binary(BinaryOp::Add | BinaryOp::Sub) => roles.addend |= reads,
                Primitive::Binary(BinaryOp::Mul) => roles.factor |= reads,
                Primitive::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) => roles.mask |= reads,
                Primitive::Compare(_) => roles.bound |= reads,
                _ => {}
            }
            let is_fixed = |index: usize| matches!(flat.nodes[node.operands[index]].primitive, Primitive::Constant(_));
            let follows = reads && (0..node.operands.len()).all(|index| derived(index) || is_fixed(index));
            is_derived.push(follows || node.primitive == Primitive::Input(input));
        }
        roles
    }

    /// The constants that may have become `word` in the program.
    fn origins(self, word: u32) -> impl Iterator<Item = u32> {
        let is_count = word < 32;
        let is_field = (word >> (word.trailing_zeros() % 32)).wrapping_add(1).is_power_of_two();
        let origins = [
            (self.addend, word.wrapping_neg()),
            (self.mask, !word),
            (self.bound, word.wrapping_add(1)),
            (self.bound, word.wrapping_sub(1)),
            (self.factor && is_count, 1 << (word % 32)),
            (self.count && is_count, 32_u32.wrapping_sub(word)),
            (self.count && is_field, word.count_ones()),
            (self.count && is_field, word.trailing_zeros()),
        ];
        origins.into_iter().filter_map(|(applies, origin)| applies.then_some(origin))
    }
}

/// A word that is likely to reach the corners of an expression with these constants.
fn sample(random: &mut fastrand::Rng, constants: &[u32]) -> u32 {
    let near = match random.u32(..8) {
        0..3 => return random.u32(..),
        3 | 4 => return (random.i32(..) >> random.u32(..32)) as u32,
        5 => [0, 1 << 31][random.usize(..2)],
        _ => random.choice(constants).copied().unwrap_or(0),
    };
    near.wrapping_add(random.u32(..3)).wrapping_sub(1)
}

impl<'a> Search<'a> {
    fn new(shape: &'a Shape, flat: Flat) -> Self {
        let mut constants = Vec::new();
        for node in flat.nodes.iter().rev() {
            if let Primitive::Constant(bits) = node.primitive
                && constants.len() < MOST_CONSTANTS
                && !constants.contains(&(bits as u32))
            {
                constants.push(bits as u32);
            }
        }
        let (evaluator, random) = (Evaluator::default(), fastrand::Rng::with_seed(1));
        let mut search = Self { shape, flat, constants, samples: Vec::new(), evaluator, random };
        let first = shape.leaves.iter().map(|_| search.random.u32(..)).collect();
        search.add_sample(first);
        search
    }

    /// The leaves made to fit what is known of them, and the result.
    fn evaluate(&mut self, mut leaves: SmallVec<[u32; 4]>) -> (SmallVec<[u32; 4]>, u32) {
        leaves.iter_mut().zip(&self.shape.leaves).for_each(|(word, known)| *word = known.impose(*word));
        let result = self.evaluator.run(&self.flat, &leaves) & self.shape.demanded;
        (leaves, result)
    }

    fn add_sample(&mut self, leaves: SmallVec<[u32; 4]>) {
        let sample = self.evaluate(leaves);
        self.samples.push(sample);
    }

    /// The traits, with carries as they are seen to happen, and with anything that can make a mask as a decision.
    fn observed_traits(&mut self) -> Traits {
        let written = Traits::of(&self.flat);
        let (leaves, result) = self.samples[0].clone();
        let (mut carries_up, mut carries_down) = (false, false);
        for place in [2, 13] {
            let mut flipped = leaves.clone();
            let plain = flipped.iter_mut().zip(&self.shape.leaves).filter(|(_, known)| place + known.copies < 31);
            plain.for_each(|(word, _)| *word ^= 1 << place);
            let changed = self.evaluate(flipped).1 ^ result;
            carries_up |= changed >> place > 1;
            carries_down |= changed.trailing_zeros() < place;
        }
        let spreads = |node: &tram_osal::Node| {
            matches!(node.primitive, Primitive::Binary(BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shr))
                || matches!(node.primitive, Primitive::SignExtend | Primitive::Constant(31 | 0xffff_ffff))
        };
        Traits { carries_up, carries_down, decides: written.decides || self.flat.nodes.iter().any(spreads), ..written }
    }

    /// What to try for one input of a part that reads `count`.
    fn choices(&self, roles: Roles, count: usize) -> Vec<Arg> {
        let mut choices: Vec<_> = (0..self.shape.leaves.len()).map(Arg::Input).collect();
        if count > choices.len() {
            let neutral = [(true, 0), (roles.mask, u32::MAX), (roles.factor, 1)];
            let neutral = neutral.into_iter().filter_map(|(applies, word)| applies.then_some(word));
            let derived = self.constants.iter().flat_map(|&word| roles.origins(word));
            for word in self.constants.iter().copied().chain(neutral).chain(derived) {
                if !choices.contains(&Arg::Constant(word)) {
                    choices.push(Arg::Constant(word));
                }
            }
        }
        choices
    }

    fn passes_samples(&mut self, flat: &Flat, args: &[Arg]) -> bool {
        let mut inputs: SmallVec<[u32; 8]> = SmallVec::new();
        let mut index = 0;
        while index < self.samples.len().max(SAMPLES) {
            if index == self.samples.len() {
                let mut leaves: SmallVec<[u32; 4]> = SmallVec::new();
                for _ in &self.shape.leaves {
                    let near = if self.random.u32(..3) == 0 { &leaves[..] } else { &self.constants };
                    leaves.push(sample(&mut self.random, near));
                }
                self.add_sample(leaves);
            }
            let (leaves, result) = &self.samples[index];
            inputs.clear();
            inputs.extend(args.iter().map(|arg| match *arg {
                Arg::Input(leaf) => leaves[leaf],
                Arg::Constant(word) => word,
                Arg::Result(..) => unreachable!("a binding has no steps"),
            }));
            if self.evaluator.run(flat, &inputs) & self.shape.demanded != *result {
                // A sample that dismisses one assignment tends to dismiss the next.
                self.samples.swap(0, index);
                return false;
            }
            index += 1;
        }
        true
    }
}

impl Attempt<'_> {
    /// Tries every way to complete the assignment that gives each leaf in the set `unused` to some input.
    fn assign(&mut self, search: &mut Search, unused: u32) {
        let at = self.made.len();
        let Some(&input) = self.part.support.get(at) else { return self.judge(search) };
        let remaining = (self.part.support.len() - at - 1) as u32;
        for choice in self.plan.twins[at].map_or(0, |twin| self.made[twin])..self.choices[at].len() {
            if self.found.len() == self.wanted || self.assignments_left == 0 || self.failures_left == 0 {
                return;
            }
            self.args[input] = self.choices[at][choice];
            let unused = if let Arg::Input(leaf) = self.args[input] { unused & !(1 << leaf) } else { unused };
            if unused.count_ones() <= remaining {
                self.made.push(choice);
                self.assign(search, unused);
                self.made.pop();
            }
        }
    }

    fn judge(&mut self, search: &mut Search) {
        self.assignments_left -= 1;
        if !search.passes_samples(&self.part.flat, &self.args) {
            return;
        }
        let Shape { leaves, demanded, .. } = search.shape;
        let claim =
            Claim { old: &search.flat, inputs: leaves, new: &self.part.flat, args: &self.args, demanded: *demanded };
        match claim.prove(*self.conflicts) {
            Proof::Holds => self.found.push(self.args.clone()),
            Proof::Fails(leaves) => {
                self.failures_left -= 1;
                search.add_sample(leaves.into());
            }
            Proof::TooHard => {
                self.failures_left = 0;
                *self.conflicts = FEWEST_CONFLICTS.max(*self.conflicts / 2);
            }
        }
    }
}
