//! Orders a function's blocks and cuts them into traces, each of which is scheduled as one region.
//!
//! A trace is a superblock: it is entered only at its top and may be left at any branch. A call ends it. Only at its
//! *entry* does every live value have an agreed place. The traces that one switch leads to share those places, since
//! the switch does not know which it will take.

use index_vec::{IndexVec, index_vec};

use crate::tuning::regions::{EXTENDS_TRACE, FALLS_INTO_JOIN, UNLIKELY_EXIT};
use tram_ir::{Block, BlockId, Cfg, Condition, Edge, End, Function, Inst, Op, Operand};

index_vec::define_index_type! {
    /// A trace of one function, counted in the order of memory.
    pub(super) struct TraceId = u32;
}

pub(super) struct Trace {
    pub blocks: Vec<BlockId>,
    /// The first of the traces that share its entry.
    pub entry: TraceId,
    /// The header of the loop that its entry counts as part of.
    pub loop_header: Option<BlockId>,
    /// For a stub, which only moves values for an unlikely exit: the probability of that exit.
    pub stub: Option<f32>,
}

pub(super) struct Traces {
    pub list: IndexVec<TraceId, Trace>,
    pub trace_of: IndexVec<BlockId, TraceId>,
    /// The block that follows each in memory.
    pub next: IndexVec<BlockId, Option<BlockId>>,
    pub cfg: Cfg,
}

/// The call that ends a block.
pub(super) fn closing_call(block: &Block) -> Option<&Inst> {
    block.insts.last().filter(|inst| inst.is_call())
}

/// How often the hardware loop that follows a block is to run.
pub(super) fn loop_count(block: &Block) -> Option<Operand> {
    block.insts.last().filter(|inst| inst.op == Op::StartLoop).map(|inst| inst.inputs[0])
}

impl Traces {
    /// Adds blocks to the function: after calls, and on edges that need code of their own.
    pub fn new(function: &mut Function, superblocks: bool, threads_switches: bool) -> Self {
        split_at_calls(function);
        split_switch_edges(function);
        if threads_switches {
            super::threading::run(function);
        }
        let mut order = layout(function, &Cfg::new(function));
        let stubs = add_stubs(function, &order);
        order.extend(stubs.iter().map(|&(stub, ..)| stub));
        let (cfg, count) = (Cfg::new(function), function.blocks.len());
        let mut traces = Self {
            list: IndexVec::new(),
            trace_of: index_vec![TraceId::new(0); count],
            next: index_vec![None; count],
            cfg,
        };
        let first_stub = order.len() - stubs.len();
        for (position, &id) in order.iter().enumerate() {
            let before = position.checked_sub(1).map(|before| order[before]).filter(|_| position < first_stub);
            before.into_iter().for_each(|before| traces.next[before] = Some(id));
            let runs_on = before.is_some_and(|before| {
                let block = &function.blocks[before];
                traces.cfg.predecessors[id] == [before]
                    && closing_call(block).is_none()
                    && !matches!(block.end, End::Switch(..))
            });
            if !(runs_on && superblocks) || function.is_stepwise {
                let stub = position.checked_sub(first_stub).map(|index| stubs[index]);
                let loop_header = traces.cfg.header[stub.map_or(id, |(_, source, _)| source)];
                let stub = stub.map(|(.., probability)| probability);
                traces.list.push(Trace { blocks: Vec::new(), entry: traces.list.next_idx(), loop_header, stub });
            }
            traces.trace_of[id] = traces.list.last_idx();
            traces.list[traces.trace_of[id]].blocks.push(id);
        }
        for &id in order.iter().filter(|&&id| matches!(function.blocks[id].end, End::Switch(..))) {
            let cases: Vec<_> =
                function.blocks[id].end.edges().iter().map(|edge| traces.trace_of[edge.target]).collect();
            let Some(&entry) = cases.iter().min() else { continue };
            cases.into_iter().for_each(|case| traces.list[case].entry = entry);
            traces.list[entry].loop_header = traces.cfg.header[id];
        }
        traces
    }

    pub fn entry_of(&self, block: BlockId) -> TraceId {
        self.list[self.trace_of[block]].entry
    }

    /// Whether an edge from a block stays within its trace.
    pub fn runs_on(&self, from: BlockId, to: BlockId) -> bool {
        self.next[from] == Some(to) && self.list[self.trace_of[to]].blocks[0] != to
    }

    /// The edges that leave a trace, each with its block and how often it is taken.
    pub fn exits<'f>(&self, function: &'f Function, trace: TraceId) -> impl Iterator<Item = (BlockId, &'f Edge, f32)> {
        self.list[trace].blocks.iter().flat_map(move |&id| {
            let block = &function.blocks[id];
            let edges = block.end.edges().iter().enumerate().filter(move |(_, edge)| !self.runs_on(id, edge.target));
            edges.map(move |(index, edge)| (id, edge, block.frequency * block.end.probability(index)))
        })
    }
}

/// Which edge of a branch is jumped along: not the one to the next block, or else the likelier.
pub(super) fn jumped_edge(end: &End, next: Option<BlockId>) -> Option<(usize, Condition)> {
    let End::Branch(condition, taken, edges) = end else { return None };
    let is_second = Some(edges[1].target) != next && (Some(edges[0].target) == next || *taken < 0.5);
    Some(if is_second { (1, !*condition) } else { (0, *condition) })
}

fn split_at_calls(function: &mut Function) {
    let ends_block = if function.is_stepwise { Inst::is_cut } else { Inst::is_call };
    for id in function.blocks.indices() {
        let mut end = function.blocks[id].insts.len();
        while let Some(at) = function.blocks[id].insts[..end].iter().rposition(ends_block) {
            let (target, block) = (function.blocks.next_idx(), &mut function.blocks[id]);
            let jump = End::Jump(Edge { target, args: Vec::new() });
            let (insts, rest) = (block.insts.split_off(at + 1), std::mem::replace(&mut block.end, jump));
            let notes = block.split_notes();
            let rest =
                Block { insts, notes, end: rest, line: block.line, frequency: block.frequency, ..Block::default() };
            function.blocks.push(rest);
            end = at;
        }
    }
}

/// Leaves each switch leading only to blocks without parameters that nothing else leads to.
fn split_switch_edges(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &id in &cfg.order {
        let End::Switch(_, edges) = &function.blocks[id].end else { continue };
        for index in 0..edges.len() {
            let edge = &function.blocks[id].end.edges()[index];
            let is_shared = cfg.predecessors.get(edge.target).is_some_and(|all| all.iter().any(|&from| from != id));
            if is_shared || !edge.args.is_empty() {
                function.split_edge(id, index);
            }
        }
    }
}

/// Gives each stub with the block that it leaves and the probability of that.
fn add_stubs(function: &mut Function, order: &[BlockId]) -> Vec<(BlockId, BlockId, f32)> {
    let mut stubs = Vec::new();
    for (position, &id) in order.iter().enumerate() {
        let end = &function.blocks[id].end;
        let Some((index, _)) = jumped_edge(end, order.get(position + 1).copied()) else { continue };
        let probability = end.probability(index);
        if probability < UNLIKELY_EXIT
            && end.edges()[index].target != id
            && Some(&end.edges()[1 - index].target) == order.get(position + 1)
        {
            stubs.push((function.split_edge(id, index), id, probability));
        }
    }
    stubs
}

/// Joins blocks into chains along the edges that gain most from needing no jump, after Pettis and Hansen.
fn layout(function: &Function, cfg: &Cfg) -> Vec<BlockId> {
    let mut edges = Vec::new();
    for &from in &cfg.order {
        let block = &function.blocks[from];
        for (index, edge) in
            block.end.edges().iter().enumerate().filter(|(_, edge)| !cfg.is_retreating(from, edge.target))
        {
            // A branch costs the same whether or not it is taken, so it matters only that one edge needs no jump.
            let probability = block.end.probability(index);
            let extends_trace = if cfg.predecessors[edge.target].len() == 1 { EXTENDS_TRACE } else { FALLS_INTO_JOIN };
            let gain = match block.end {
                _ if closing_call(block).is_some() || loop_count(block).is_some() => f32::INFINITY,
                End::Jump(_) => block.frequency,
                End::Branch(..) => block.frequency * (probability.min(1.0 - probability) + extends_trace * probability),
                _ => continue,
            };
            edges.push((gain, from, edge.target));
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut next: IndexVec<BlockId, Option<BlockId>> = index_vec![None; function.blocks.len()];
    let mut is_follower = index_vec![false; function.blocks.len()];
    for (_, from, to) in edges {
        if next[from].is_none() && !is_follower[to] {
            (next[from], is_follower[to]) = (Some(to), true);
        }
    }
    let heads = cfg.order.iter().filter(|&&block| !is_follower[block]);
    heads.flat_map(|&head| std::iter::successors(Some(head), |&block| next[block])).collect()
}
