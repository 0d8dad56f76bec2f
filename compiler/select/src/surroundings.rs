//! What the rest of a function means to each block, as the blocks are settled in dominance order.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::catalogue::Catalogue;
use super::expression::Action;
use super::graph::Setting;
use tram_ir::{BlockId, Cfg, Function, Inst, Operand, Value};

/// How many instructions deep a block looks into earlier ones.
const EARLIER_DEPTH: u32 = 2;

pub(super) struct Surroundings<'a> {
    cfg: &'a Cfg,
    catalogue: &'a Catalogue,
    /// Whether anything but the instructions of its own block reads a value.
    escapes: IndexVec<Value, bool>,
    /// The pure instructions of the settled blocks, and the place here of each of their values.
    settled: Vec<Inst>,
    sources: FxHashMap<Value, usize>,
}

impl<'a> Surroundings<'a> {
    pub fn new(function: &Function, cfg: &'a Cfg, catalogue: &'a Catalogue) -> Self {
        let mut escapes = index_vec![false; function.types.len()];
        for block in &function.blocks {
            let own: FxHashSet<_> = block.insts.iter().flat_map(|inst| &inst.outputs).collect();
            let inside = block.insts.iter().flat_map(Inst::operands).filter_map(Operand::value);
            let outside = inside.filter(|value| !own.contains(value));
            outside.chain(block.end.operands().filter_map(Operand::value)).for_each(|value| escapes[value] = true);
        }
        Self { cfg, catalogue, escapes, settled: Vec::new(), sources: FxHashMap::default() }
    }

    /// For a block that is not yet settled.
    pub fn setting(&self, function: &Function, id: BlockId) -> Setting {
        let block = &function.blocks[id];
        let outputs = block.insts.iter().flat_map(|inst| &inst.outputs).copied();
        let again = block.end.edges().iter().filter(|edge| edge.target == id);
        let mut setting = Setting {
            earlier: Vec::new(),
            needed: outputs.filter(|&value| self.escapes[value]).collect(),
            carried: again.flat_map(|edge| block.params.iter().copied().zip(edge.args.iter().copied())).collect(),
            repeats: self.cfg.header[id].is_some(),
        };
        let mut found = FxHashSet::default();
        let mut frontier: Vec<_> = block.insts.iter().collect();
        for _ in 0..EARLIER_DEPTH {
            let read = frontier.iter().flat_map(|inst| inst.operands()).filter_map(Operand::value);
            let sources = read.filter_map(|value| self.sources.get(&value)).filter(|&&source| found.insert(source));
            frontier = sources.map(|&index| &self.settled[index]).collect();
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_unstable();
        setting.earlier = found.into_iter().map(|index| self.settled[index].clone()).collect();
        setting
    }

    pub fn settle(&mut self, function: &Function, id: BlockId) {
        for inst in &function.blocks[id].insts {
            let meaning = Action::of(&inst.op).and_then(|action| self.catalogue.meaning(action));
            if meaning.is_some_and(|flat| flat.is_pure()) && inst.guard.is_none() {
                self.sources.extend(inst.outputs.iter().map(|&output| (output, self.settled.len())));
                self.settled.push(inst.clone());
            }
        }
    }
}
