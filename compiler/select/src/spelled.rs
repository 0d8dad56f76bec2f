//! Matching by spelling: finds an operation's own DAG in the block, whatever its size and its constants.
//!
//! The DAG is laid over the graph from the root down. At a commutative step both orders of the operands are tried, by
//! backtracking, so `XOR(SHL(in0, 3), in0)` is found in `x ^ (x << 3)`. An input takes the first operand that it meets,
//! and must meet the same one everywhere else. No proof is needed here: the spelling was proved once, in the catalogue.

use smallvec::smallvec;
use tram_ir::Operand;
use tram_osal::Comparison;
use tram_target::{Meaning, Target};

use crate::expression::{Action, Arg, Expression};
use crate::graph::Graph;
use crate::site::{Inputs, Nodes};
use crate::tuning::MOST_BRANCHES;

/// A match in the making.
#[derive(Clone)]
struct Partial {
    inputs: Inputs,
    /// The node of each step.
    nodes: Vec<Option<usize>>,
    /// Arguments of steps, each with the operand that it has yet to be compared with.
    pending: Vec<(Arg, Operand)>,
}

/// The inputs and the nodes of each way in which `root` is the step that gives this result.
pub(crate) fn find(
    target: &Target,
    graph: &Graph,
    (spelling, input_count): (&Expression, usize),
    result: usize,
    root: usize,
) -> Vec<(Inputs, Nodes)> {
    let Arg::Result(step, 0) = spelling.results[result] else { return Vec::new() };
    if Action::of(&graph.nodes[root].inst.op) != Some(spelling.steps[usize::from(step)].action) {
        return Vec::new();
    }
    let (inputs, nodes) = (smallvec![None; input_count], vec![None; spelling.steps.len()]);
    let mut search = Search { target, graph, spelling, branches_left: MOST_BRANCHES, found: Vec::new() };
    search.place(Partial { inputs, nodes, pending: Vec::new() }, step.into(), root);
    search.found
}

struct Search<'a> {
    target: &'a Target<'a>,
    graph: &'a Graph<'a>,
    spelling: &'a Expression,
    branches_left: u32,
    found: Vec<(Inputs, Nodes)>,
}

impl Search<'_> {
    /// Lays a step on a node, and goes on.
    fn place(&mut self, mut partial: Partial, step: usize, node: usize) {
        let (inst, wanted) = (&self.graph.nodes[node].inst, &self.spelling.steps[step]);
        if Action::of(&inst.op) != Some(wanted.action) {
            return;
        }
        partial.nodes[step] = Some(node);
        let commutes = match self.target.meaning(&inst.op) {
            Meaning::Binary(operator) => operator.is_commutative(),
            meaning => matches!(meaning, Meaning::Compare(Comparison::Eq | Comparison::Ne, _)),
        };
        let exchanged = (commutes && self.branches_left > 0).then(|| partial.clone());
        partial.pending.extend(wanted.args.iter().copied().zip(inst.inputs.iter().copied()));
        self.settle(partial);
        if let Some(mut partial) = exchanged.filter(|_| self.branches_left > 0) {
            self.branches_left -= 1;
            partial.pending.extend(wanted.args.iter().copied().zip(inst.inputs.iter().rev().copied()));
            self.settle(partial);
        }
    }

    /// Compares what is pending, and records the match if all fits.
    fn settle(&mut self, mut partial: Partial) {
        while let Some((arg, operand)) = partial.pending.pop() {
            let fits = match arg {
                Arg::Constant(bits) => self.graph.word.constant(operand) == Some(bits),
                Arg::Input(index) => *partial.inputs[index].get_or_insert(operand) == operand,
                Arg::Result(step, output) => {
                    let source =
                        self.graph.transparent_source(operand).filter(|source| source.1 == usize::from(output));
                    match (source, partial.nodes[usize::from(step)]) {
                        (Some((node, _)), None) => return self.place(partial, step.into(), node),
                        (Some((node, _)), Some(placed)) => node == placed,
                        (None, _) => false,
                    }
                }
            };
            if !fits {
                return;
            }
        }
        let mut nodes: Nodes = partial.nodes.into_iter().flatten().collect();
        nodes.sort_unstable();
        nodes.dedup();
        self.found.push((partial.inputs, nodes));
    }
}
