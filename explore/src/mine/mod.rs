//! Finds candidate operations in the hot blocks of programs, and plans which sets of them deserve a real trial.
//!
//! The miner has no view of the code of its own. It takes the compiler's graph and cuts (`enumerate`), sorts the cones
//! by their expressions (`shapes`), and has the compiler say what it would do with each set (`plan`).
//! Accumulators and packed operations change a block too much for that, so they are only *offered* for a trial.

mod accumulators;
mod blocks;
mod describe;
mod enumerate;
mod pattern;
mod plan;
mod shapes;
#[cfg(test)]
pub(crate) mod tests;

use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use tram_adf::Machine;
use tram_hdl_gen::estimate_operation;
use tram_osal::{Module, OpId, Operation, Opset};
use tram_select::{Catalogue, Graph, Match, Nodes};
use tram_support::{Diagnostic, Diagnostics};
use tram_target::{Effects, Target};

use crate::install::{Clock, MAX_LATENCY, touches_memory};
pub(crate) use blocks::Profiled;
use blocks::{HotBlock, hot_blocks};
use enumerate::Subgraph;
use pattern::Pattern;
pub(crate) use plan::{Planner, Strategy};
use shapes::{Located, Occurrence, Shape};

/// How many sets of packed operations are tried, of different sizes.
const PACKED_OFFERS: usize = 4;

/// What a suggested operation may be like.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// The most inputs, 1 to 6.
    pub inputs: usize,
    /// The most outputs, 1 to 4.
    pub outputs: usize,
    /// The most cycles that its logic may take, 1 to 16.
    pub latency: u32,
    /// The LUT levels that fit in a cycle. None means the machine's longest path, so that its clock is kept.
    pub depth: Option<f64>,
    /// Whether it may hold a load or a store.
    pub memory: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self { inputs: 4, outputs: 2, latency: 5, depth: None, memory: true }
    }
}

impl Limits {
    /// Whether an operation of this latency is within them. An access takes at least as long as its memory.
    pub(crate) fn admit(&self, operation: &Operation, latency: u32) -> bool {
        let is_narrow = operation.inputs.len() <= self.inputs && operation.outputs.len() <= self.outputs;
        is_narrow && if touches_memory(operation) { self.memory } else { latency <= self.latency }
    }

    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        let ranges = [
            ("inputs", self.inputs, 6),
            ("outputs", self.outputs, 4),
            ("latency", self.latency as usize, MAX_LATENCY as usize),
        ];
        if let Some((name, value, most)) = ranges.into_iter().find(|(_, value, most)| !(1..=*most).contains(value)) {
            let error = Diagnostic::error("suggest-limit", format!("the limit on {name} cannot be {value}"));
            return Err(error.with_remedy(format!("choose 1 to {most}")));
        }
        match self.depth.filter(|depth| !(depth.is_finite() && *depth >= 1.0)) {
            Some(depth) => Err(Diagnostic::error("suggest-limit", format!("the logic depth cannot be {depth}"))
                .with_remedy("give the LUT levels of one cycle, such as 20")),
            None => Ok(()),
        }
    }
}

/// An operation, and every place that it could serve.
pub(crate) struct Candidate {
    pub operation: Operation,
    /// The operations without which it is of no use: those that set and read its state.
    pub companions: Vec<Operation>,
    /// The logic of the operation by itself.
    pub luts: u32,
    /// The file and line of its hottest site.
    pub place: String,
    /// What the miner's target knows it as.
    op: OpId,
    latency: u32,
    steps: usize,
    /// In the order of their blocks. One that is only offered has none.
    uses: Vec<Use>,
}

/// A candidate at one site.
struct Use {
    block: usize,
    matched: Match,
    /// The nodes that it makes needless.
    freed: Nodes,
}

impl Candidate {
    /// It and its companions.
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        [&self.operation].into_iter().chain(&self.companions)
    }

    fn uses_in(&self, block: usize) -> &[Use] {
        let rest = &self.uses[self.uses.partition_point(|it| it.block < block)..];
        &rest[..rest.partition_point(|it| it.block == block)]
    }
}

/// The candidates for some programs on a machine.
pub(crate) struct Mine<'a> {
    /// The machine, with every candidate assumed.
    target: Target<'a>,
    catalogue: Catalogue,
    blocks: Vec<HotBlock>,
    pub candidates: Vec<Candidate>,
    /// Sets of candidates that no plan can judge.
    pub offers: Vec<Vec<usize>>,
}

impl<'a> Mine<'a> {
    /// `known` holds the operations of earlier runs of the search. A candidate has one's name only if it is the same.
    pub fn new(
        programs: &[Profiled],
        machine: &'a Machine,
        opset: &'a Opset,
        limits: &Limits,
        known: &[Operation],
    ) -> Result<Self, Diagnostics> {
        let mut target = Target::new(machine, opset)?;
        let catalogue = Catalogue::new(&target);
        let blocks = hot_blocks(programs, &catalogue);
        let graphs: Vec<_> = blocks.iter().map(|it| Graph::new(&target, &catalogue, &it.context, &it.insts)).collect();
        let (subgraphs, shapes) = find_shapes(&blocks, &graphs, &target, limits);
        let mut names = Names { opset, known, taken: FxHashSet::default() };
        let describe = |found: accumulators::Accumulator| {
            let named = |name: &str| found.operations(name, opset);
            let name = names.choose(&format!("ACC_{}", found.pattern.stem(opset)), &named("ACC")[0].description);
            let (block, subgraph) = &subgraphs[found.subgraph];
            (named(&name), place(&programs[blocks[*block].program].module, subgraph))
        };
        let accumulators: Vec<_> =
            accumulators::find(&shapes, &graphs, &blocks, &subgraphs, opset).into_iter().map(describe).collect();
        let shapes = shapes::merge_equivalents(shapes, &catalogue, opset);

        let mut module = Module::new("candidates");
        for operation in shapes.iter().map(|shape| shape.pattern.operation(opset)) {
            module.push(Operation { name: names.choose(&operation.name, &operation.description), ..operation });
        }
        let (extended, clock) = (opset.with_module(module.clone()), Clock::of(machine, opset, limits));
        let cost_of = |operation: &Operation| estimate_operation(&extended, extended.find(&operation.name)?).ok();
        let costs: Vec<_> = module.operations().par_iter().map(cost_of).collect();

        let mut candidates = Vec::new();
        for ((Shape { pattern, occurrences }, operation), cost) in shapes.iter().zip(module.operations()).zip(costs) {
            let Some(cost) = cost else { continue };
            let latency = latency(pattern, clock.latency(cost.depth), &target);
            let Some(latency) = latency.filter(|&latency| latency <= limits.latency) else { continue };
            let op = target.assume_operation(pattern.effects(&target), latency as i32);
            let use_at = |Occurrence { subgraph, constants }: &Occurrence| {
                let (block, subgraph) = &subgraphs[*subgraph];
                let matched = Match::assumed(op, operation.outputs.len(), subgraph.site(constants, catalogue.word));
                Use { block: *block, matched, freed: subgraph.freed.clone() }
            };
            let located = occurrences.iter().map(|it| &subgraphs[it.subgraph]);
            let (block, hottest) = located.max_by_key(|(block, _)| blocks[*block].count).expect("a shape occurs");
            candidates.push(Candidate {
                operation: operation.clone(),
                companions: Vec::new(),
                luts: cost.area(0),
                place: place(&programs[blocks[*block].program].module, hottest),
                op,
                latency,
                steps: pattern.expression.steps.len(),
                uses: occurrences.iter().map(use_at).collect(),
            });
        }
        log::debug!("{} blocks have {} subgraphs and {} candidates", blocks.len(), subgraphs.len(), candidates.len());
        let mut mine = Self { target, catalogue, blocks, candidates, offers: Vec::new() };
        for ([step, set, get], place) in accumulators {
            let candidate = mine.add_unplanned(step, vec![set, get], place);
            mine.offers.push(vec![candidate]);
        }
        Ok(mine)
    }

    /// Offers up to `most` of these packed operations, the first ones first. A loop may need several to gain anything.
    pub fn offer_packed(&mut self, operations: Vec<(Operation, String)>, most: usize) {
        let all: Vec<_> = operations.into_iter().map(|(it, place)| self.add_unplanned(it, Vec::new(), place)).collect();
        let most = most.min(all.len());
        let mut counts: Vec<_> = (1..=PACKED_OFFERS).rev().map(|part| (most * part).div_ceil(PACKED_OFFERS)).collect();
        counts.dedup();
        self.offers.splice(..0, counts.into_iter().filter(|&count| count > 0).map(|count| all[..count].to_vec()));
    }

    /// Whether the operation is in none of the task's sets.
    pub fn is_new(&self, operation: &Operation) -> bool {
        self.target.opset.find(&operation.name).is_none()
    }

    fn add_unplanned(&mut self, operation: Operation, companions: Vec<Operation>, place: String) -> usize {
        let op = self.target.assume_operation(Effects::default(), 1);
        self.candidates.push(Candidate {
            operation,
            companions,
            luts: 0,
            place,
            op,
            latency: 1,
            steps: 1,
            uses: Vec::new(),
        });
        self.candidates.len() - 1
    }
}

fn find_shapes(blocks: &[HotBlock], graphs: &[Graph], target: &Target, limits: &Limits) -> (Vec<Located>, Vec<Shape>) {
    let subgraphs_of =
        |(block, graph)| enumerate::subgraphs(graph, target, limits).into_iter().map(move |it| (block, it));
    let subgraphs: Vec<_> = graphs.par_iter().enumerate().flat_map_iter(subgraphs_of).collect();
    let promising = shapes::most_promising(shapes::shapes(graphs, &subgraphs, limits), blocks, &subgraphs);
    (subgraphs, promising)
}

/// Gives out names that mean nothing else.
struct Names<'a> {
    opset: &'a Opset,
    known: &'a [Operation],
    taken: FxHashSet<String>,
}

impl Names<'_> {
    fn choose(&mut self, stem: &str, description: &str) -> String {
        let means_another = |name: &String| {
            let is_another = |it: &Operation| it.name == *name && it.description != description;
            self.opset.find(name).is_some() || self.known.iter().any(is_another)
        };
        let mut choices = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        choices.find(|name| !means_another(name) && self.taken.insert(name.clone())).unwrap_or_default()
    }
}

/// The cycles of a pattern whose logic takes so many. Nothing if that is too long for its access.
fn latency(pattern: &Pattern, logic: u32, target: &Target) -> Option<u32> {
    let Some((step, access)) = pattern.access(target.opset) else { return Some(logic) };
    // An address, or a word to store, is needed in the cycle of the trigger.
    (step == 0 || logic == 1).then(|| logic.max(target.operations[&access].latency as u32))
}

fn place(module: &tram_ir::Module, subgraph: &Subgraph) -> String {
    let place = subgraph.line.and_then(|line| {
        let file = Path::new(module.files.get(line.file as usize)?).file_name()?;
        Some(format!("{}:{}", file.display(), line.line))
    });
    place.unwrap_or_default()
}
