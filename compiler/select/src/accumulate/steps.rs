//! The places in a block where an accumulator's operations compute what the code does, if the state holds the right words.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_ir::{BlockId, Inst, Line, Op, Operand, Value};
use tram_target::Target;
use tram_target::cost::Demand;

use super::views::{Accumulator, Role};
use crate::chains::{self, Term};
use crate::context::BlockContext;
use crate::estimate::timing;
use crate::graph::Graph;
use crate::site::{Match, Nodes, Operands};
use crate::tuning::{LEAST_LONE_SCORE, LEAST_SCORE, SETTING_MOVES};
use crate::values::Values;

/// What the state holds at some time: an operand for each word, which is undefined where that plays no part.
pub(crate) type Version = SmallVec<[Operand; 2]>;

/// A proved match of a step or a reader.
pub(crate) struct Step {
    pub block: BlockId,
    pub view: usize,
    pub inputs: Operands,
    pub needs: Version,
    /// For each word that the block itself computes, the bits of which the proof may have known something.
    pub relied_on: SmallVec<[u64; 2]>,
    /// A reader defines none.
    pub defines: Option<Version>,
    /// The values that the operation's own outputs stand for.
    pub outputs: SmallVec<[Option<Value>; 2]>,
    /// Places in the block, rising: of the instructions that it replaces, and of all that it looks through.
    pub roots: Nodes,
    pub nodes: Nodes,
    pub line: Line,
    /// The moves that it saves by itself.
    pub saving: f32,
    /// Those that it saves with the steps of its block that lead to it.
    pub score: f32,
    /// Whether the state must be set just for it.
    pub is_first: bool,
}

impl Step {
    /// Where the operation goes.
    pub fn anchor(&self) -> usize {
        self.roots[self.roots.len() - 1]
    }

    /// Whether a thread that ends in it deserves a price.
    pub fn is_promising(&self) -> bool {
        self.defines.is_some() && self.score > if self.is_first { LEAST_LONE_SCORE } else { LEAST_SCORE }
    }

    /// Whether the next step does better to go on from this one than to have the state set.
    pub fn is_worth_following(&self) -> bool {
        self.score > -SETTING_MOVES
    }
}

/// The best way to compute each version, and each value that a reader gives.
pub(crate) fn best(
    accumulator: &Accumulator,
    graph: &Graph,
    block: BlockId,
    matches: &[Match],
    is_param: impl Fn(Value) -> bool,
) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut places = FxHashMap::<(Option<Version>, Nodes), usize>::default();
    let mut defining = FxHashMap::<Version, usize>::default();
    for mut step in matches.iter().filter_map(|found| Step::new(accumulator, graph, block, found)) {
        let mut words = step.needs.iter().filter(|&&word| word != Operand::Undefined);
        step.score += match defining.get(&step.needs) {
            Some(&earlier) => steps[earlier].score.max(-SETTING_MOVES),
            // A parameter may come round a loop in the state.
            None if words.all(|word| word.value().is_some_and(&is_param)) => 0.0,
            None => {
                step.is_first = true;
                -SETTING_MOVES
            }
        };
        let place = *places.entry((step.defines.clone(), step.roots.clone())).or_insert(steps.len());
        defining.extend(step.defines.clone().map(|version| (version, place)));
        match steps.get_mut(place) {
            None => steps.push(step),
            Some(known) if known.score < step.score => *known = step,
            Some(_) => {}
        }
    }
    steps
}

impl Step {
    fn new(accumulator: &Accumulator, graph: &Graph, block: BlockId, found: &Match) -> Option<Self> {
        let (index, site) = (accumulator.views.iter().position(|view| view.op == found.op)?, &found.site);
        let view = &accumulator.views[index];
        let inputs = Operands::from_slice(&site.operands()[..view.input_count]);
        let results = site.roots.iter().map(|root| root.map(|root| graph.nodes[root].inst.outputs[0]));
        let (defines, outputs): (_, SmallVec<_>) = match view.role {
            Role::Step => {
                let words = results.map(|word| word.map_or(Operand::Undefined, Operand::Value));
                (Some(words.collect()), smallvec::smallvec![None; view.output_count])
            }
            _ => (None, results.collect()),
        };
        let mut saved = Demand::new(graph.target, graph.context.in_loop);
        for inst in site.freed(graph).ok()?.iter().map(|&node| &graph.nodes[node].inst) {
            saved.add(&inst.op, &inst.inputs, inst.outputs.len(), 1.0);
        }
        saved.add(&Op::Machine(view.op), &inputs, outputs.iter().flatten().count(), -1.0);
        let needs: Version =
            site.inputs[view.input_count..].iter().map(|it| it.unwrap_or(Operand::Undefined)).collect();
        let relied_on = |&word: &Operand| {
            graph
                .source(word)
                .filter(|&node| node >= graph.context.earlier.len())
                .map_or(0, |_| graph.word.ones() & !graph.facts(word).ignored)
        };
        let place = |node: usize| node.checked_sub(graph.context.earlier.len());
        let mut roots: Nodes = site.roots().filter_map(place).collect();
        roots.sort_unstable();
        Some(Self {
            block,
            view: index,
            inputs,
            relied_on: needs.iter().map(relied_on).collect(),
            needs,
            defines,
            outputs,
            roots,
            nodes: site.nodes.iter().filter_map(|&node| place(node)).collect(),
            line: graph.nodes[site.anchor()].inst.line,
            saving: saved.moves(),
            score: saved.moves(),
            is_first: false,
        })
    }
}

/// The block with each chain as a row that takes in one term at a time. The row starts with the term that goes round
/// the loop, or else with those from elsewhere. Nothing if there are no chains.
pub(crate) fn in_rows(
    target: &Target,
    insts: &[Inst],
    context: &BlockContext,
    values: &mut Values,
) -> Option<Vec<Inst>> {
    let chains = Some(chains::find(insts, context, target)).filter(|chains| !chains.is_empty())?;
    let timing = timing(target, insts, context);
    let outputs =
        insts.iter().enumerate().flat_map(|(place, inst)| inst.outputs.iter().map(move |&it| (it.into(), place)));
    let places: FxHashMap<Operand, usize> = outputs.collect();
    let mut rebuilt = Vec::new();
    for chain in &chains {
        let (mut terms, joiner) = chain.open(insts, target, &timing);
        let goes_round = |term: &Term| term.ready.recurrence.is_finite();
        terms.sort_by_key(|term| (!goes_round(term), places.get(&term.operand), term.operand.value().is_none()));
        let mut sum = terms.remove(terms.iter().position(|term| !term.is_negative)?);
        let mut row = Vec::new();
        for term in terms {
            let (inst, longer) = joiner.join(sum, term, values);
            row.push(inst);
            sum = longer;
        }
        row.last_mut()?.outputs[0] = insts[chain.root()].outputs[0];
        rebuilt.push((chain, row));
    }
    Some(chains::rewrite(insts, rebuilt))
}
