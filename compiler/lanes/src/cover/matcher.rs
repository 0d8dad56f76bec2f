//! Finds the views that compute a cone. Samples propose each match, and the prover decides it.

use std::cell::OnceCell;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_osal::prove::{Claim, Proof};
use tram_osal::{BinaryOp, BitAnalysis, EvalError, Flat, KnownBits, Node, NodeId, Primitive, Samples, mask, signed};

use crate::catalogue::{Callee, Catalogue, Role, Shape, View};
use crate::lane::Builder;
use crate::tuning::*;

/// All that decides the matches of a cone. Unrolled code asks the same again and again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Question {
    /// Its output has the bits that matter.
    pub cone: Flat,
    pub leaves: SmallVec<[Leaf; 3]>,
    /// Of the views to try, with the width of their results.
    pub shape: Shape,
    pub element: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub known: KnownBits,
    /// It is the same in all lanes, so a scalar input can take it.
    pub is_splat: bool,
}

/// One that samples bear out. Most lose to another, so it is proved only when it would be chosen.
pub struct Match {
    pub view: usize,
    /// One for each role.
    pub inputs: Vec<Input>,
    is_proved: OnceLock<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A leaf that is cut or extended to the role, of which so many low bits matter.
    Leaf {
        index: usize,
        signed: bool,
        care: u32,
    },
    Constant(u64),
}

pub struct Matcher<'a> {
    pub catalogue: Catalogue<'a>,
    answers: FxHashMap<Question, Arc<[Match]>>,
    /// What may yet be spent on this web, counted in questions.
    budget: usize,
}

/// The search for the inputs of one view.
struct Trial<'a> {
    question: &'a Question,
    view: &'a View,
    /// Values of the leaves, each with the cone's result.
    samples: &'a [(Vec<u64>, u64)],
    constants: &'a [u64],
    /// How many low bits of each role matter.
    cares: Vec<u32>,
    inputs: Vec<Input>,
    found: Vec<Vec<Input>>,
}

impl<'a> Matcher<'a> {
    pub fn new(catalogue: Catalogue<'a>) -> Self {
        Self { catalogue, answers: FxHashMap::default(), budget: 0 }
    }

    /// Starts on a web of so many nodes.
    pub fn allow(&mut self, nodes: usize) {
        self.budget = QUESTIONS_PER_WEB + QUESTIONS_PER_NODE * nodes;
    }

    /// Whether only the plainest ways are still to be tried.
    pub fn is_spent(&self) -> bool {
        self.budget == 0
    }

    pub fn matches(&mut self, question: &Question) -> Arc<[Match]> {
        if !self.answers.contains_key(question) {
            self.budget = self.budget.saturating_sub(1);
            self.answers.insert(question.clone(), question.answer(&self.catalogue).into());
        }
        self.answers[question].clone()
    }

    pub fn is_proved(&mut self, question: &Question, found: &Match) -> bool {
        let view = &self.catalogue.views[found.view];
        *found.is_proved.get_or_init(|| {
            let proof = question.prove(view, &found.inputs, if self.budget == 0 { LAST_CONFLICTS } else { CONFLICTS });
            self.budget = self.budget.saturating_sub(if proof == Proof::TooHard { HARD_PROOF } else { 1 });
            proof == Proof::Holds && self.catalogue.is_proved(view)
        })
    }
}

impl Question {
    fn care(&self) -> u32 {
        self.cone.nodes[self.cone.outputs[0]].width
    }

    fn answer(&self, catalogue: &Catalogue) -> Vec<Match> {
        let (constants, size) = (self.constants(), steps(&self.cone));
        let (mut matches, mut is_copy, samples) = (Vec::new(), false, OnceCell::new());
        for (index, view) in catalogue.views.iter().enumerate() {
            let layout = view.layout();
            // Nearly every operation can copy, given a neutral constant. Only those that change the width are of use.
            let has_lanes = layout.roles.iter().any(|role| !(role.is_scalar || is_copy && role.bits == self.element));
            if (layout.shape, layout.element) != (self.shape, self.element)
                || layout.roles.len() < self.leaves.len()
                || !has_lanes
                || size > SPELLING * (steps(&view.function) + 1)
            {
                continue;
            }
            let Some(samples) = samples.get_or_init(|| self.samples(&constants)) else { break };
            let demanded =
                BitAnalysis::new(&view.function, |_| None).demanded(layout.roles.len(), |_| mask(self.care()));
            let cares = demanded.iter().map(|bits| (64 - bits.leading_zeros()).max(1)).collect();
            let (inputs, found) = Default::default();
            let mut trial = Trial { question: self, view, samples, constants: &constants, cares, inputs, found };
            trial.extend();
            is_copy |= !trial.found.is_empty() && view.members[0].0 == Callee::Copy;
            let unproved = |inputs| Match { view: index, inputs, is_proved: OnceLock::new() };
            matches.extend(trial.found.into_iter().map(unproved));
        }
        matches
    }

    /// The cone's constants, and those that stand for them in other operations.
    fn constants(&self) -> Vec<u64> {
        let nodes = &self.cone.nodes;
        let (mut own, mut related) = (Vec::new(), Vec::new());
        let analysis = BitAnalysis::new(&self.cone, |_| None);
        let value = |id| analysis.constant(id).map(|bits| signed(bits, nodes[id].width) as u64);
        for (id, node) in nodes.iter_enumerated().take(self.cone.outputs[0].index() + 1) {
            let second = || node.operands.get(1).and_then(|&id| value(id));
            let either = || node.operands.iter().find_map(|&id| value(id));
            match node.primitive {
                Primitive::Constant(bits) => own.extend([bits, signed(bits, node.width) as u64]),
                Primitive::Binary(BinaryOp::Shl) => related.extend(second().map(|count| 1 << (count % 64))),
                Primitive::Binary(BinaryOp::Add | BinaryOp::Sub) => related.extend(second().map(u64::wrapping_neg)),
                Primitive::Compare(_) => {
                    related.extend(either().into_iter().flat_map(|it| [it.wrapping_add(1), it.wrapping_sub(1)]))
                }
                Primitive::Truncate if id != self.cone.outputs[0] => related.push(mask(node.width)),
                _ => {}
            }
        }
        let mut constants = vec![0, 1, u64::MAX];
        own.into_iter().chain(related).for_each(|it| constants.extend(Some(it).filter(|it| !constants.contains(it))));
        constants.truncate(MOST_CONSTANTS);
        constants
    }

    fn prove(&self, view: &View, inputs: &[Input], conflicts: u32) -> Proof {
        let known = Vec::from_iter(self.leaves.iter().map(|leaf| leaf.known));
        let mut builder = Builder::default();
        let value = |(input, role): (&Input, &Role)| match *input {
            Input::Leaf { index, signed, .. } => {
                let leaf = builder.input(index, known[index].width());
                builder.resize(leaf, role.bits, signed)
            }
            Input::Constant(bits) => builder.constant(bits, role.bits),
        };
        let inputs = Vec::from_iter(inputs.iter().zip(&view.layout().roles).map(value));
        let result = builder.call(&view.function, &inputs)[0];
        let result = builder.resize(result, self.care(), false);
        Claim { inputs: &known, ..Claim::new(&self.cone, &builder.finish(vec![result])) }.prove(conflicts)
    }

    /// Nothing if the cone may divide by zero.
    fn samples(&self, constants: &[u64]) -> Option<Vec<(Vec<u64>, u64)>> {
        let mut supply = Samples::new(1);
        let sample = |round| {
            let weighted = supply.integers(self.leaves.len(), 64, constants);
            let value = |(leaf, weighted): (&Leaf, u64)| {
                let used = leaf.known.width() - leaf.known.sign_copies();
                let drawn = match round % 3 {
                    0 => supply.uniform(64),
                    1 => weighted,
                    _ => supply.integer(used),
                };
                leaf.known.impose(drawn)
            };
            let leaves = Vec::from_iter(self.leaves.iter().zip(weighted).map(value));
            self.cone.evaluate(&leaves).map(|results| (leaves, results[0]))
        };
        (0..SAMPLES).map(sample).filter(|it| *it != Err(EvalError::OutOfRange)).collect::<Result<_, _>>().ok()
    }
}

impl Trial<'_> {
    fn roles(&self) -> &[Role] {
        &self.view.layout().roles
    }

    /// Tries each input for the next role.
    fn extend(&mut self) {
        let is_used = |leaf| self.inputs.iter().any(|it| matches!(it, Input::Leaf { index, .. } if *index == leaf));
        let unused = (0..self.question.leaves.len()).filter(|&leaf| !is_used(leaf)).count();
        if unused > self.roles().len() - self.inputs.len() || self.found.len() == MOST_MATCHES {
            return;
        }
        let Some(&role) = self.roles().get(self.inputs.len()) else { return self.decide() };
        let care = self.cares[self.inputs.len()];
        let mut options = Vec::new();
        for (index, leaf) in self.question.leaves.iter().enumerate().filter(|(_, it)| it.is_splat || !role.is_scalar) {
            let width = leaf.known.width();
            options.push(Input::Leaf { index, signed: false, care });
            if care > width && leaf.known.significant() == width {
                options.push(Input::Leaf { index, signed: true, care });
            }
        }
        let has_room = unused < self.roles().len() - self.inputs.len();
        if has_room && self.inputs.iter().filter(|it| matches!(it, Input::Constant(_))).count() < CONSTANT_INPUTS {
            for constant in self.constants.iter().map(|it| Input::Constant(it & mask(role.bits))) {
                options.extend(Some(constant).filter(|it| !options.contains(it)));
            }
        }
        for option in options {
            self.inputs.push(option);
            self.extend();
            self.inputs.pop();
        }
    }

    fn decide(&mut self) {
        let is_right = |(leaves, result): &(Vec<u64>, u64)| {
            let value = |input: &Input| match *input {
                Input::Leaf { index, signed: true, .. } => {
                    signed(leaves[index], self.question.leaves[index].known.width()) as u64
                }
                Input::Leaf { index, .. } => leaves[index],
                Input::Constant(bits) => bits,
            };
            let inputs: SmallVec<[u64; 4]> = self.inputs.iter().map(value).collect();
            self.view.function.evaluate(&inputs).is_ok_and(|it| it[0] & mask(self.question.care()) == *result)
        };
        if self.samples.iter().all(is_right) {
            self.found.push(self.inputs.clone());
        }
    }
}

/// How much a function computes, beside changing widths.
fn steps(function: &Flat) -> usize {
    use Primitive::*;
    let is_constant = |id: &NodeId| matches!(function.nodes[*id].primitive, Constant(_));
    let computes = |node: &&Node| {
        !matches!(node.primitive, Truncate | ZeroExtend | SignExtend) && !node.operands.iter().all(is_constant)
    };
    function.nodes.iter().take(function.outputs[0].index() + 1).filter(computes).count()
}
