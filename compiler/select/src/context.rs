//! What the rest of a function means to each of its blocks.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{BlockId, Cfg, Function, Inst, Operand, Type, Value};
use tram_osal::KnownBits;
use tram_target::cost::{Carried, LARGEST_LOOP};

use crate::catalogue::Catalogue;
use crate::expression::Action;
use crate::flow::Flow;
use crate::tuning::EARLIER_DEPTH;

/// What lies around a block's instructions, however they are rewritten.
#[derive(Default)]
pub struct BlockContext {
    /// Pure instructions of dominating blocks. A match can look through them, as through a hoisted `~mask`.
    pub(crate) earlier: Vec<Inst>,
    /// The block's values that its end or other blocks read.
    pub(crate) live_out: FxHashSet<Value>,
    /// The block's values that are not words. The prover knows words alone, so no match holds one.
    pub(crate) non_words: FxHashSet<Value>,
    /// If the block is a loop whose iterations can overlap, each parameter and its next value.
    pub(crate) carried: Vec<Carried>,
    /// Whether the block is part of any loop.
    pub(crate) in_loop: bool,
    /// What is known of the values that it reads from elsewhere, if the whole function was looked at.
    pub(crate) known: Vec<(Value, KnownBits)>,
    /// Likewise, which bits of its live-out values are read.
    pub(crate) demanded: FxHashMap<Value, u64>,
}

impl BlockContext {
    /// The context of each block that can be reached, with the function as it stands.
    pub fn of_all(function: &Function, catalogue: &Catalogue) -> Vec<(BlockId, Self)> {
        let cfg = Cfg::new(function);
        let mut contexts = Contexts::new(function, &cfg, catalogue);
        let next = |&id: &BlockId| {
            let context = contexts.of(function, id);
            contexts.settle(function, id);
            (id, context)
        };
        cfg.order.iter().map(next).collect()
    }

    /// Adds what the whole function says of the bits of a block's values.
    pub(crate) fn informed(mut self, insts: &[Inst], flow: &Flow) -> Self {
        let read = self.earlier.iter().chain(insts).flat_map(Inst::operands).filter_map(Operand::value);
        self.known = read.map(|value| (value, flow.known(value))).collect();
        self.demanded = self.live_out.iter().map(|&value| (value, flow.demanded(value))).collect();
        self
    }
}

/// Makes the contexts of a function whose blocks are rewritten in dominance order. A block is *settled* once it will
/// change no more, and only then may later blocks look into it.
pub(crate) struct Contexts<'a> {
    cfg: &'a Cfg,
    catalogue: &'a Catalogue,
    /// Whether anything but the instructions of its own block reads a value.
    is_live_out: IndexVec<Value, bool>,
    /// The pure instructions of the settled blocks.
    settled: Vec<Inst>,
    /// For each of their values, its place in `settled`.
    definitions: FxHashMap<Value, usize>,
    /// In a long word, every `int` has bits to spare.
    flow: Option<Flow>,
}

impl<'a> Contexts<'a> {
    pub fn new(function: &Function, cfg: &'a Cfg, catalogue: &'a Catalogue) -> Self {
        let flow = (catalogue.word.bits > Type::WORD.bits()).then(|| Flow::new(function, cfg, catalogue));
        Self { flow, ..Self::blind(function, cfg, catalogue) }
    }

    /// These say nothing of bits.
    pub fn blind(function: &Function, cfg: &'a Cfg, catalogue: &'a Catalogue) -> Self {
        let mut is_live_out = index_vec![false; function.types.len()];
        for block in &function.blocks {
            let own: FxHashSet<_> = block.insts.iter().flat_map(|inst| &inst.outputs).collect();
            let read = block.insts.iter().flat_map(Inst::operands).filter_map(Operand::value);
            let from_elsewhere = read.filter(|value| !own.contains(value));
            for value in from_elsewhere.chain(block.end.operands().filter_map(Operand::value)) {
                is_live_out[value] = true;
            }
        }
        Self { cfg, catalogue, is_live_out, settled: Vec::new(), definitions: FxHashMap::default(), flow: None }
    }

    /// For a block that is not yet settled.
    pub fn of(&self, function: &Function, id: BlockId) -> BlockContext {
        let block = &function.blocks[id];
        let outputs = block.insts.iter().flat_map(|inst| &inst.outputs).copied();
        let context = BlockContext {
            earlier: self.feeding(&block.insts),
            non_words: outputs.clone().filter(|&value| function.types[value] != Type::WORD).collect(),
            live_out: outputs.filter(|&value| self.is_live_out[value]).collect(),
            carried: if block.insts.len() <= LARGEST_LOOP { function.carried(id) } else { Vec::new() },
            in_loop: self.cfg.header[id].is_some(),
            ..BlockContext::default()
        };
        self.flow.iter().fold(context, |context, flow| context.informed(&block.insts, flow))
    }

    /// The settled instructions that these read, and so on to a small depth, in their order.
    fn feeding(&self, insts: &[Inst]) -> Vec<Inst> {
        let mut found = FxHashSet::default();
        let mut frontier: Vec<_> = insts.iter().collect();
        for _ in 0..EARLIER_DEPTH {
            let read = frontier.iter().flat_map(|inst| inst.operands()).filter_map(Operand::value);
            let definitions = read.filter_map(|value| self.definitions.get(&value).copied());
            frontier = definitions.filter(|&index| found.insert(index)).map(|index| &self.settled[index]).collect();
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_unstable();
        found.into_iter().map(|index| self.settled[index].clone()).collect()
    }

    pub fn settle(&mut self, function: &Function, id: BlockId) {
        for inst in &function.blocks[id].insts {
            let meaning = Action::of(&inst.op).and_then(|action| self.catalogue.meaning(action));
            let gives_words = inst.outputs.iter().all(|&value| function.types[value] == Type::WORD);
            if meaning.is_some_and(|flat| flat.is_pure()) && inst.guard.is_none() && gives_words {
                self.definitions.extend(inst.outputs.iter().map(|&output| (output, self.settled.len())));
                self.settled.push(inst.clone());
            }
        }
    }
}
