//! What a subgraph computes, apart from where it stands.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use tram_osal::{OpId, Opset, Samples};
use tram_select::{Action, Arg, Catalogue, Cone, Evaluator, Expression, Graph, Step, Word};
use tram_target::{Effects, Target};

use super::enumerate::{MAX_NODES, Subgraph};
use crate::install::touches_memory;

const SAMPLES: usize = 32;

/// An expression in which each step has one result, and at most one step touches memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    pub expression: Expression,
    pub inputs: usize,
    pub word: Word,
}

impl Pattern {
    /// The operation by which a DAG does a step.
    pub fn operation_of(&self, step: &Step, opset: &Opset) -> OpId {
        let select = if self.word.bits == u64::BITS { "SELECT64" } else { "SELECT" };
        match step.action {
            Action::Machine(op) | Action::Lookup(op, _) => op,
            Action::Select => opset.find(select).expect("every operation set holds the shipped ones"),
        }
    }

    /// The subgraph's pattern, in which these constants are inputs.
    pub fn of(graph: &Graph, subgraph: &Subgraph, constants: &[u64]) -> Self {
        let cone = Cone::new(graph, &subgraph.roots, &subgraph.inputs(constants, graph.word), MAX_NODES);
        let Cone { expression, leaves, .. } = cone.expect("a subgraph's leaves cut it off");
        Self { expression, inputs: leaves.len(), word: graph.word }
    }

    /// The step that loads or stores, and its operation.
    pub fn access(&self, opset: &Opset) -> Option<(usize, OpId)> {
        let operations = self.expression.steps.iter().map(|step| self.operation_of(step, opset));
        operations.enumerate().find(|&(_, op)| touches_memory(opset.derived(op)))
    }

    /// Those of its access.
    pub fn effects(&self, target: &Target) -> Effects {
        self.access(target.opset).map(|(_, op)| target.operations[&op].effects).unwrap_or_default()
    }

    /// The step of each output. A store has none.
    pub fn outputs(&self, opset: &Opset) -> Vec<usize> {
        let step_of = |result: &Arg| if let Arg::Result(step, _) = result { Some(usize::from(*step)) } else { None };
        let has_output =
            |&step: &usize| !opset.operation(self.operation_of(&self.expression.steps[step], opset)).outputs.is_empty();
        self.expression.results.iter().filter_map(step_of).filter(has_output).collect()
    }

    /// Its different constants.
    pub fn constants(&self) -> Vec<u64> {
        let mut words: Vec<u64> = self.expression.steps.iter().flat_map(constants_of).collect();
        words.sort_unstable();
        words.dedup();
        words
    }

    /// Equal for patterns that give the same results on the samples, in any order of inputs and of outputs.
    ///
    /// A false merge only misleads the estimate: the compiler proves each use for itself.
    pub fn fingerprint(&self, catalogue: &Catalogue, opset: &Opset) -> u64 {
        let mut orders = permutations(self.inputs);
        let mut samples = Samples::new(0);
        // A sample seldom hits the one value that a comparison singles out.
        let is_test = |step: &&Step| {
            opset.operation(self.operation_of(step, opset)).outputs.first().is_some_and(|it| it.width() == 1)
        };
        let tests = self.expression.steps.iter().filter(is_test);
        let tested = tests.flat_map(constants_of).map(hash).fold(0, u64::wrapping_add);
        let mut fingerprint = hash((self.inputs, self.outputs(opset).len(), tested));

        let (flat, mut evaluator) = (catalogue.flatten(&self.expression), Evaluator::default());
        for round in 0..SAMPLES {
            let sample = match round % 2 {
                0 => (0..self.inputs).map(|_| samples.uniform(self.word.bits)).collect(),
                _ => samples.integers(self.inputs, self.word.bits, &[]),
            };
            let digest = |order: &Vec<usize>| {
                let inputs: SmallVec<[u64; 6]> = order.iter().map(|&at| sample[at]).collect();
                evaluator.results(&flat, &inputs).map(hash).fold(0, u64::wrapping_add)
            };
            // Only the orders with the least results so far can give the least sequence of results.
            let results: Vec<u64> = orders.iter().map(digest).collect();
            let least = results.iter().copied().min().unwrap_or_default();
            orders = orders.into_iter().zip(results).filter(|it| it.1 == least).map(|it| it.0).collect();
            fingerprint = hash((fingerprint, least));
        }
        fingerprint
    }
}

fn constants_of(step: &Step) -> impl Iterator<Item = u64> {
    step.args.iter().filter_map(|arg| if let Arg::Constant(word) = arg { Some(*word) } else { None })
}

/// The generator's step spreads the bits, so that sums of hashes do not collide as the sums of their values do.
fn hash(value: impl Hash) -> u64 {
    fastrand::Rng::with_seed(FxBuildHasher.hash_one(value)).u64(..)
}

fn permutations(count: usize) -> Vec<Vec<usize>> {
    (0..count).fold(vec![Vec::new()], |shorter, item| {
        let inserted = |order: &Vec<usize>, at| [&order[..at], &[item], &order[at..]].concat();
        shorter.iter().flat_map(|order| (0..=item).map(move |at| inserted(order, at))).collect()
    })
}
