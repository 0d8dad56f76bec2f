//! Finds patterns whose results feed their own inputs, round a loop or down a row, and makes accumulators of them.
//!
//! Such inputs and results need no moves if they stay in the unit. The pattern becomes the *step*, and two more
//! operations set and read the state.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tram_ir::Operand;
use tram_osal::{Operation, Opset};
use tram_select::{Cone, Graph, Operands};

use super::blocks::HotBlock;
use super::enumerate::MAX_NODES;
use super::pattern::Pattern;
use super::shapes::{Located, Shape};

/// Each takes a trial of its own.
const MAX_ACCUMULATORS: usize = 4;
/// Of those, how many may be different parts of the same computation.
const MAX_RIVALS: usize = 2;
/// What an input and a result take.
const MOVES_OF_A_WORD: f32 = 1.5;

/// For each result of a pattern, the input that takes it next.
type Feedback = SmallVec<[usize; 2]>;

pub(super) struct Accumulator<'a> {
    pub pattern: &'a Pattern,
    feedback: Feedback,
    /// The subgraph of its hottest step.
    pub subgraph: usize,
}

/// Those that would save the most moves. `shapes` are as they are written, so that all occurrences have one order.
pub(super) fn find<'a>(
    shapes: &'a [Shape],
    graphs: &[Graph],
    blocks: &[HotBlock],
    subgraphs: &[Located],
    opset: &Opset,
) -> Vec<Accumulator<'a>> {
    let mut found = Vec::new();
    for Shape { pattern, occurrences } in shapes.iter().filter(|it| it.pattern.access(opset).is_none()) {
        // The inputs and the results of each occurrence.
        let ends = occurrences.iter().filter_map(|occurrence| {
            let (block, subgraph) = &subgraphs[occurrence.subgraph];
            let (graph, inputs) = (&graphs[*block], subgraph.inputs(&occurrence.constants, pattern.word));
            let results = subgraph.roots.iter().map(|&root| graph.nodes()[root].inst.outputs[0].into());
            Some((
                occurrence.subgraph,
                Cone::new(graph, &subgraph.roots, &inputs, MAX_NODES)?.leaves,
                results.collect(),
            ))
        });
        let ends: Vec<(usize, Operands, Operands)> = ends.collect();
        let mut producers = FxHashMap::<_, &Operands>::default();
        producers.extend(ends.iter().map(|(index, _, results)| ((subgraphs[*index].0, results[0]), results)));

        let mut savings = FxHashMap::<Feedback, (f64, (u64, usize))>::default();
        for (index, inputs, _) in &ends {
            let (block, subgraph) = &subgraphs[*index];
            let HotBlock { carried, count, .. } = &blocks[*block];
            let origin = |input: Operand| carried.iter().find(|it| input == it.0.into()).map_or(input, |it| it.1);
            let fed_by = |results: &&Operands| {
                results.iter().map(|&it| inputs.iter().position(|&input| origin(input) == it)).collect()
            };
            let earlier = inputs.iter().filter_map(|&input| producers.get(&(*block, origin(input))));
            for feedback in earlier.filter_map::<Feedback, _>(fed_by) {
                let moves = subgraph.moves_saved + MOVES_OF_A_WORD * feedback.len() as f32;
                let (saved, hottest) = savings.entry(feedback).or_default();
                (*saved, *hottest) = (*saved + f64::from(moves) * *count as f64, (*hottest).max((*count, *index)));
            }
        }
        let accumulator = |(feedback, (saved, (_, subgraph)))| (saved, Accumulator { pattern, feedback, subgraph });
        found.extend(savings.into_iter().map(accumulator));
    }
    found.sort_by_key(|(saved, it)| (Reverse(*saved as u64), it.subgraph, it.feedback.clone()));

    let (mut rivals, mut seen) = (FxHashMap::<_, usize>::default(), FxHashSet::default());
    let is_fresh = |it: &Accumulator| {
        let (block, subgraph) = &subgraphs[it.subgraph];
        let count = rivals.entry((*block, subgraph.roots.last())).or_default();
        *count += 1;
        *count <= MAX_RIVALS && seen.insert(it.subgraph)
    };
    found.into_iter().map(|it| it.1).filter(is_fresh).take(MAX_ACCUMULATORS).collect()
}

impl Accumulator<'_> {
    /// The step with this name, and the operations that set and read its state.
    pub fn operations(&self, name: &str, opset: &Opset) -> [Operation; 3] {
        let (plain, count) = (self.pattern.operation(opset), self.feedback.len());
        let numbered =
            |stem: &str| (1..=count).map(|it| if count == 1 { stem.into() } else { format!("{stem}{it}") }).collect();
        let (words, shown): (Vec<String>, Vec<String>) =
            (numbered(&format!("{}_value", name.to_lowercase())), numbered("state"));
        let declaration = format!("State u{} {};", self.pattern.word.bits, words.join(", "));
        let operation = |name: String, description: String, inputs: Vec<_>, outputs, statements: Vec<String>| {
            // Only a move can start an operation.
            let inputs = if inputs.is_empty() { vec![self.pattern.integer()] } else { inputs };
            let dag = [declaration.clone()].into_iter().chain(statements).collect::<Vec<_>>().join("\n");
            Operation { name, description, inputs, outputs, dags: vec![dag], ..Operation::default() }
        };

        let own: Vec<_> = (0..self.pattern.inputs).filter(|input| !self.feedback.contains(input)).collect();
        let input = |at: usize, state: &[String], of_own: fn(usize) -> String| match self
            .feedback
            .iter()
            .position(|&it| it == at)
        {
            Some(word) => state[word].clone(),
            None => of_own(own.partition_point(|&it| it < at)),
        };
        let calls = self.pattern.dag_of(
            opset,
            |at| input(at, &words, |own| format!("IO({})", own + 1)),
            |it| format!("next{}", it + 1),
        );
        let next: Vec<_> = (1..=count).map(|it| format!("next{it}")).collect();
        let updates = words.iter().zip(&next).map(|(word, next)| format!("{word} = {next};"));
        let statements = [format!("Var {};", next.join(", ")), calls].into_iter().chain(updates).collect();
        let formula = self.pattern.formula_of(
            opset,
            |at| input(at, &shown, super::describe::letter),
            |it| Some(format!("{}'", shown[it])),
        );
        let step = operation(
            name.into(),
            formula,
            own.iter().map(|&it| plain.inputs[it].clone()).collect(),
            Vec::new(),
            statements,
        );

        let settings = (1..).zip(&words).map(|(at, word)| format!("{word} = IO({at});")).collect();
        let set = operation(
            format!("{name}_SET"),
            format!("Sets the state of {name}."),
            plain.outputs.clone(),
            Vec::new(),
            settings,
        );
        let readings = (2..).zip(&words).map(|(at, word)| format!("IO({at}) = {word};")).collect();
        let get = operation(
            format!("{name}_GET"),
            format!("The state of {name}. The input is ignored."),
            Vec::new(),
            plain.outputs,
            readings,
        );
        [step, set, get]
    }
}
