//! Finds candidate operations in the hot blocks of programs, and guesses which sets of them deserve a real trial.

mod cover;
mod describe;
mod enumerate;
mod graph;
mod pattern;
#[cfg(test)]
pub(crate) mod tests;

use std::cmp::Reverse;
use std::path::Path;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tram_adf::Machine;
use tram_hdl_gen::estimate_operation;
use tram_ir as ir;
use tram_osal::{Module, Operation, Opset};
use tram_support::Diagnostic;

use crate::install::{Clock, MAX_LATENCY, touches_memory};
pub(crate) use cover::{Planner, Taste};
use enumerate::Subgraph;
pub(crate) use graph::BlockCounts;
use graph::Graph;
use pattern::Pattern;

/// Blocks are mined, the hottest first, until they make up this share of the run or have this many nodes.
const HOT_SHARE: f64 = 0.99;
const MAX_HOT_NODES: usize = 4000;
/// The most shapes that are compared and costed.
const MAX_PATTERNS: usize = 3000;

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

/// A program's IR, and how often each block ran.
pub(crate) struct Profiled {
    pub module: ir::Module,
    pub counts: BlockCounts,
}

/// A subgraph of the graph with this index.
type Site = (usize, Subgraph);

/// An operation, and every place that it could serve.
pub(crate) struct Candidate {
    pub operation: Operation,
    /// The logic of the operation by itself.
    pub luts: u32,
    /// The file and line of its hottest site.
    pub place: String,
    latency: u32,
    steps: usize,
    /// Indices of sites, in program order.
    sites: Vec<usize>,
}

pub(crate) struct Mine {
    graphs: Vec<Graph>,
    sites: Vec<Site>,
    pub candidates: Vec<Candidate>,
}

impl Mine {
    /// `known` holds the operations of earlier runs of the search. A candidate has one's name only if it is the same.
    pub fn new(programs: &[Profiled], machine: &Machine, opset: &Opset, limits: &Limits, known: &[Operation]) -> Self {
        let graphs = hot_graphs(programs, machine, opset);
        let sites_in = |(index, graph)| enumerate::subgraphs(graph, limits).into_iter().map(move |it| (index, it));
        let sites = graphs.iter().enumerate().flat_map(sites_in).collect();
        let mut mine = Self { graphs, sites, candidates: Vec::new() };
        let classes = merge_equivalents(mine.promising(mine.shapes(limits)), opset);

        let mut module = Module::new("candidates");
        let mut names = FxHashSet::default();
        for (pattern, _) in &classes {
            let mut operation = pattern.operation(opset);
            let stem = &operation.name;
            let means_another =
                |name: &String| known.iter().any(|it| it.name == *name && it.description != operation.description);
            let mut choices = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
            let name =
                choices.find(|name| opset.find(name).is_none() && !means_another(name) && names.insert(name.clone()));
            operation.name = name.unwrap_or_default();
            module.push(operation);
        }
        let (extended, clock) = (opset.with_module(module.clone()), Clock::of(machine, opset, limits));
        let candidate = |((pattern, sites), operation): ((Pattern, Vec<usize>), &Operation)| {
            let cost = estimate_operation(&extended, extended.find(&operation.name)?).ok()?;
            let (graph, hottest) = sites.iter().map(|&site| mine.site(site)).max_by_key(|(graph, _)| graph.count)?;
            let access = hottest.members.iter().map(|&at| &graph.nodes[at]).find(|node| node.role.touches_memory());
            let latency = clock.latency(cost.depth).max(access.map_or(1, |node| node.latency as u32));
            // An address, or a word to store, is needed in the cycle of the trigger.
            let is_early_enough = pattern.access.is_none_or(|step| step == 0) || clock.latency(cost.depth) == 1;
            let place = place(&programs[graph.program].module, graph, hottest);
            let candidate = Candidate {
                operation: operation.clone(),
                luts: cost.luts,
                place,
                latency,
                steps: pattern.steps.len(),
                sites,
            };
            (latency <= limits.latency && is_early_enough).then_some(candidate)
        };
        mine.candidates = classes.into_par_iter().zip(module.operations()).filter_map(candidate).collect();
        mine
    }

    fn site(&self, index: usize) -> (&Graph, &Subgraph) {
        let (graph, subgraph) = &self.sites[index];
        (&self.graphs[*graph], subgraph)
    }

    /// The sites of each shape. Where sites differ only in constants, a shape that takes those as inputs joins them.
    fn shapes(&self, limits: &Limits) -> Vec<(Pattern, Vec<usize>)> {
        let mut exact = FxHashMap::<Pattern, Vec<usize>>::default();
        for index in 0..self.sites.len() {
            let (graph, subgraph) = self.site(index);
            exact.entry(Pattern::of(graph, subgraph, &[])).or_default().push(index);
        }
        let mut general = FxHashMap::<Pattern, Vec<&[usize]>>::default();
        for (pattern, sites) in &exact {
            let (constants, (graph, subgraph)) = (pattern.constants(), self.site(sites[0]));
            let all = Some(&constants[..]).filter(|all| all.len() != 1);
            let choices = constants.chunks(1).chain(all);
            for variable in choices.filter(|variable| pattern.inputs + variable.len() <= limits.inputs) {
                general.entry(Pattern::of(graph, subgraph, variable)).or_default().push(sites);
            }
        }
        let joined = general.into_iter().filter(|(_, groups)| groups.len() > 1);
        let joined: Vec<_> = joined.map(|(pattern, groups)| (pattern, groups.concat())).collect();
        exact.extend(joined);
        exact.values_mut().for_each(|sites| sites.sort_unstable());
        exact.into_iter().collect()
    }

    /// The shapes that save the most moves. Each size in each block gets its turn, or the many large subgraphs of the
    /// hottest block would crowd out all that has to fill the gaps between them.
    fn promising(&self, shapes: Vec<(Pattern, Vec<usize>)>) -> Vec<(Pattern, Vec<usize>)> {
        let saving = |&site: &usize| {
            let (graph, subgraph) = self.site(site);
            graph.count.saturating_mul(subgraph.moves_saved as u64)
        };
        let with_saving = |shape: (_, Vec<usize>)| (shape.1.iter().map(saving).fold(0, u64::saturating_add), shape);
        let mut shapes: Vec<(u64, (Pattern, _))> = shapes.into_iter().map(with_saving).collect();
        shapes.sort_by_cached_key(|(saved, (pattern, sites))| (Reverse(*saved), sites[0], pattern.constants()));
        let mut seen = FxHashMap::<_, u64>::default();
        let mut ranked = Vec::new();
        for (saved, (pattern, sites)) in shapes {
            let rank = seen.entry((self.sites[sites[0]].0, pattern.steps.len(), pattern.outputs.len())).or_default();
            *rank += 1;
            ranked.push((Reverse(saved / (*rank + 3) / pattern.steps.len() as u64), (pattern, sites)));
        }
        ranked.sort_by_key(|it| it.0);
        ranked.into_iter().take(MAX_PATTERNS).map(|it| it.1).collect()
    }
}

fn hot_graphs(programs: &[Profiled], machine: &Machine, opset: &Opset) -> Vec<Graph> {
    let graphs_of = |(index, it): (_, &Profiled)| Graph::all(&it.module, &it.counts, index, machine, opset);
    let mut graphs: Vec<Graph> = programs.iter().enumerate().flat_map(graphs_of).collect();
    graphs.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
    let wanted = HOT_SHARE * graphs.iter().map(Graph::weight).sum::<f64>();
    let (mut weight, mut nodes) = (0.0, 0);
    graphs.retain(|graph| {
        let is_hot = weight < wanted && nodes < MAX_HOT_NODES;
        (weight, nodes) = (weight + graph.weight(), nodes + graph.nodes.len());
        is_hot
    });
    graphs
}

/// Joins the shapes that compute the same. The one with the fewest steps stands for them.
fn merge_equivalents(shapes: Vec<(Pattern, Vec<usize>)>, opset: &Opset) -> Vec<(Pattern, Vec<usize>)> {
    let mut classes: Vec<(Pattern, Vec<usize>)> = Vec::new();
    let mut known = FxHashMap::default();
    let fingerprints: Vec<_> = shapes.par_iter().map(|(pattern, _)| pattern.fingerprint(opset)).collect();
    for ((pattern, sites), fingerprint) in shapes.into_iter().zip(fingerprints) {
        let index = *known.entry(fingerprint).or_insert(classes.len());
        let Some((simplest, all)) = classes.get_mut(index) else {
            classes.push((pattern, sites));
            continue;
        };
        if pattern.steps.len() < simplest.steps.len() {
            *simplest = pattern;
        }
        all.extend(sites);
        all.sort_unstable();
        all.dedup();
    }
    classes
}

fn place(module: &ir::Module, graph: &Graph, subgraph: &Subgraph) -> String {
    let line = subgraph.members.iter().rev().map(|&member| graph.nodes[member].line).find(|line| line.line != 0);
    let place = line.and_then(|line| {
        let file = Path::new(module.files.get(line.file as usize)?).file_name()?;
        Some(format!("{}:{}", file.display(), line.line))
    });
    place.unwrap_or_default()
}
