//! Schedules a loop on its own, for a pass that wants a measurement rather than an estimate.

use super::build::Piece;
use super::calls::CallGraph;
use super::convention::Convention;
use super::function::{CallContext, Generated, generate};
use super::{Memory, Shared, Stack, code_range, estimate_length, heat};
use crate::tuning::loops::TRIAL_EFFORT;
use tram_ir::{BlockId, Function, Module, SymbolId};
use tram_target::{Range, Target};

pub(crate) struct Trial<'a> {
    target: &'a Target<'a>,
    module: &'a Module,
    memory: &'a Memory,
    code_range: Range,
    calls: CallGraph,
}

/// What a function with a loop takes.
#[derive(Clone, Copy)]
pub(crate) struct Measure {
    /// The cycles of one call, by the frequencies of its blocks.
    pub cycles: f32,
    pub instructions: usize,
    /// The cycles of one iteration of the kernel, and the highest of their lower bounds.
    pub kernel: f32,
    pub bound: f32,
}

impl<'a> Trial<'a> {
    pub fn new(target: &'a Target<'a>, module: &'a Module, memory: &'a Memory) -> Self {
        Self {
            target,
            module,
            memory,
            code_range: code_range(target, estimate_length(module, target)),
            calls: CallGraph::new(module),
        }
    }

    /// How often a function is called in a run.
    pub fn calls(&self, symbol: SymbolId) -> f32 {
        self.calls.groups[self.calls.group_of(Some(symbol))].frequency
    }

    /// The blocks that branch to themselves, the most often run first.
    pub fn loops(&self) -> Vec<(SymbolId, BlockId)> {
        let mut loops = Vec::new();
        for (symbol, function) in self.module.functions() {
            let frequency = self.calls(symbol);
            let repeating = function
                .blocks
                .iter_enumerated()
                .filter(|(id, it)| it.end.edges().iter().any(|edge| edge.target == *id));
            loops.extend(
                repeating.map(|(id, block)| (frequency * block.frequency * block.insts.len() as f32, (symbol, id))),
            );
        }
        loops.sort_by(|a, b| b.0.total_cmp(&a.0));
        loops.into_iter().map(|(_, found)| found).collect()
    }

    /// Measures a function that calls nothing.
    pub fn measure(&self, function: Function, kernel: BlockId) -> Option<Measure> {
        let hottest = function.blocks.iter().map(|block| heat(1.0, block.frequency)).fold(1.0, f32::max);
        let Self { target, module, memory, code_range, .. } = *self;
        let (convention, start) = (&Convention::new(target, None), SymbolId::new(0));
        let mut shared = Shared {
            target,
            module,
            convention,
            sequences: &Default::default(),
            checker: None,
            hooks: Default::default(),
            pool: memory.pool.clone(),
            start,
            stack: Stack { top: target.last_address, ceiling: target.last_address, align: 8 },
            code_range,
            label_count: module.symbols.len(),
            superblocks: true,
            threads_switches: false,
            shares_operands: true,
            fills_slots: true,
            keeps_outlines: false,
            effort: TRIAL_EFFORT / hottest,
        };
        let context = CallContext { clobbers: &|_| 0, first_slot: Some(0), frequency: 1.0 };
        let Generated { pieces, loops, .. } = generate(start, function, context, &mut shared).ok()?;
        let [kernel, bound] = loops
            .iter()
            .find(|it| it.is_innermost && it.header == Some(kernel))
            .map_or([0.0; 2], |it| [it.cycles, it.bound()]);
        let instructions = pieces.iter().map(|piece| piece.code.bundles.len()).sum();
        Some(Measure { cycles: pieces.iter().map(Piece::cycles).sum(), instructions, kernel, bound })
    }
}
