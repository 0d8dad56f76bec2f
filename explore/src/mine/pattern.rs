//! What a subgraph computes, apart from where it stands.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use tram_osal::{OpId, Opset};

use super::enumerate::Subgraph;
use super::graph::{Graph, Role, Source};

const SAMPLES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Input(usize),
    Constant(u32),
    Step(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub op: OpId,
    pub terms: SmallVec<[Term; 3]>,
}

/// Steps and inputs are numbered in the order of a walk from the results, so equal shapes are equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub steps: Vec<Step>,
    pub inputs: usize,
    /// The step of each output. There is none if the last step stores.
    pub outputs: SmallVec<[usize; 2]>,
    /// The step that loads or stores.
    pub access: Option<usize>,
}

struct Walk<'a> {
    graph: &'a Graph,
    members: &'a [usize],
    variable: &'a [u32],
    known: SmallVec<[(Source, Term); 16]>,
    pattern: Pattern,
}

impl Walk<'_> {
    fn term(&mut self, source: Source) -> Term {
        if let Some(&(_, term)) = self.known.iter().find(|known| known.0 == source) {
            return term;
        }
        let member = source.node().filter(|index| self.members.contains(index)).map(|index| &self.graph.nodes[index]);
        let term = match (source, member.and_then(|node| Some((node, node.role.operation()?)))) {
            (Source::Constant(word), _) if !self.variable.contains(&word) => return Term::Constant(word),
            (_, Some((node, op))) => {
                let terms = node.sources.iter().map(|&source| self.term(source)).collect();
                let index = self.pattern.steps.len();
                self.pattern.steps.push(Step { op, terms });
                self.pattern.access = self.pattern.access.or(node.role.touches_memory().then_some(index));
                Term::Step(index)
            }
            _ => {
                self.pattern.inputs += 1;
                Term::Input(self.pattern.inputs - 1)
            }
        };
        self.known.push((source, term));
        term
    }
}

impl Pattern {
    /// The subgraph's pattern, in which the constants of `variable` are inputs.
    pub fn of(graph: &Graph, subgraph: &Subgraph, variable: &[u32]) -> Self {
        let members = &subgraph.members;
        let mut walk = Walk { graph, members, variable, known: SmallVec::new(), pattern: Self::default() };
        for &root in &subgraph.roots {
            match (walk.term(Source::Node(root)), graph.nodes[root].role) {
                (Term::Step(step), Role::Pure(_) | Role::Load(_)) => walk.pattern.outputs.push(step),
                _ => continue,
            }
        }
        walk.pattern
    }

    /// Its different constants.
    pub fn constants(&self) -> Vec<u32> {
        let mut words: Vec<u32> = self.steps.iter().flat_map(Step::constants).collect();
        words.sort_unstable();
        words.dedup();
        words
    }

    /// Equal for patterns that give the same results on the samples, in any order of inputs and of outputs.
    ///
    /// A false merge only misleads the estimate: the compiler proves each use for itself.
    pub fn fingerprint(&self, opset: &Opset) -> u64 {
        let mut orders = permutations(self.inputs);
        let mut random = fastrand::Rng::with_seed(0);
        // A sample seldom hits the one value that a comparison singles out.
        let is_test = |step: &&Step| opset.operation(step.op).outputs.first().is_some_and(|it| it.width() == 1);
        let tested = self.steps.iter().filter(is_test).flat_map(Step::constants).map(hash).fold(0, u64::wrapping_add);
        let mut fingerprint = hash((self.inputs, self.outputs.len(), tested));
        for round in 0..SAMPLES {
            let mut word = || match round % 4 {
                0 | 1 => random.u32(..),
                2 => (random.i32(..) >> random.u32(8..28)) as u32,
                _ => random.i32(-2..3) as u32,
            };
            let sample: Vec<u32> = (0..self.inputs).map(|_| word()).collect();
            // Only the orders with the least results so far can give the least sequence of results.
            let results: Vec<u64> = orders.iter().map(|order| self.digest(opset, |at| sample[order[at]])).collect();
            let least = results.iter().copied().min().unwrap_or_default();
            orders = orders.into_iter().zip(results).filter(|it| it.1 == least).map(|it| it.0).collect();
            fingerprint = hash((fingerprint, least));
        }
        fingerprint
    }

    /// A hash of its results and of what it stores. Memory holds a hash of each address.
    fn digest(&self, opset: &Opset, input: impl Fn(usize) -> u32) -> u64 {
        let mut words: SmallVec<[u32; 24]> = SmallVec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let word = |term: &Term| match *term {
                Term::Input(at) => input(at),
                Term::Constant(word) => word,
                Term::Step(at) => words[at],
            };
            let arguments: SmallVec<[u64; 3]> = step.terms.iter().map(|term| word(term).into()).collect();
            let flat = opset.flatten(step.op).ok().filter(|_| self.access != Some(index));
            let result = flat.and_then(|flat| flat.evaluate(&arguments).ok()?.first().copied());
            words.push(result.unwrap_or_else(|| hash((step.op, &arguments))) as u32);
        }
        let stored = words.last().filter(|_| self.outputs.is_empty());
        self.outputs.iter().map(|&step| &words[step]).chain(stored).map(hash).fold(0, u64::wrapping_add)
    }
}

impl Step {
    fn constants(&self) -> impl Iterator<Item = u32> {
        self.terms.iter().filter_map(|term| if let Term::Constant(word) = term { Some(*word) } else { None })
    }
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
