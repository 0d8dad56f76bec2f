//! The blocks in which the programs spend their time.

use std::collections::HashMap;

use tram_ir::{BlockId, Inst, Module, SymbolId};
use tram_select::{BlockContext, Catalogue};
use tram_target::cost::Carried;

/// Blocks are mined, the hottest first, until they make up this share of the run or have this many instructions.
const HOT_SHARE: f64 = 0.99;
const MAX_HOT_INSTS: usize = 4000;

/// A program's IR, and how often each block ran.
pub(crate) struct Profiled {
    pub module: Module,
    pub counts: HashMap<(SymbolId, BlockId), u64>,
}

/// A block as selection receives it.
pub(super) struct HotBlock {
    pub insts: Vec<Inst>,
    pub context: BlockContext,
    /// If it is a loop, each parameter and its next value.
    pub carried: Vec<Carried>,
    /// How often it ran.
    pub count: u64,
    /// Which of the task's programs it belongs to.
    pub program: usize,
}

impl HotBlock {
    /// The operations that it ran, as a measure of its share in the run.
    fn weight(&self) -> f64 {
        self.count as f64 * self.insts.len() as f64
    }
}

/// The hottest first.
pub(super) fn hot_blocks(programs: &[Profiled], catalogue: &Catalogue) -> Vec<HotBlock> {
    let mut blocks = Vec::new();
    for (program, Profiled { module, counts }) in programs.iter().enumerate() {
        for (symbol, function) in module.functions() {
            for (id, context) in BlockContext::of_all(function, catalogue) {
                if let Some(&count) = counts.get(&(symbol, id)).filter(|&&count| count > 0) {
                    let (insts, carried) = (function.blocks[id].insts.clone(), function.carried(id));
                    blocks.push(HotBlock { insts, carried, context, count, program });
                }
            }
        }
    }
    blocks.sort_by(|a, b| b.weight().total_cmp(&a.weight()));

    let wanted = HOT_SHARE * blocks.iter().map(HotBlock::weight).sum::<f64>();
    let (mut weight, mut insts) = (0.0, 0);
    blocks.retain(|block| {
        let is_hot = weight < wanted && insts < MAX_HOT_INSTS;
        weight += block.weight();
        insts += block.insts.len();
        is_hot
    });
    blocks
}
