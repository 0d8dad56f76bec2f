//! One block as a data-flow graph, with the instructions of earlier blocks that feed it.
//!
//! A node is an instruction of the IR, and is named by its index. The graph adds what the list of instructions does
//! not say: which node defines each value, how often it is read, and which of its bits are known or ignored.
//!
//! # Example
//!
//! ```text
//! node 0   m = XOR(k, -1)     Earlier     hoisted out of the loop
//! node 1   t = AND(a, m)      Original    1 use; bits 8 to 31 are ignored
//! node 2   ST8(p, t)          Original
//! ```
//!
//! A match of ANDN(a, k) covers nodes 0 and 1, and need hold only in the low byte. Taking it makes node 1 `Fused`.
//! Node 0 stays as it is, since it belongs to another block.
//!
//! # Invariants
//!
//! - Nodes are never renumbered, and each comes after those that it read when the graph was made. The order in which
//!   they run is kept apart, because placing a match changes it.
//! - The count of uses is exact: the reads by the block's nodes that are not removed, and one more if the value is
//!   live out. A pure node of the block is removed when its last use goes.
//! - Known and ignored bits are worked out once. They stay true, because a match changes only ignored bits and nothing
//!   is taken as known of those.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_ir::{Access, Inst, Op, Operand, Value};
use tram_osal::{Flat, KnownBits};
use tram_target::{Effects, Target};

use crate::adapter::Adapter;
use crate::catalogue::Catalogue;
use crate::context::BlockContext;
use crate::expression::Action;
use crate::flow::demands;
use crate::lookups::Lookup;
use crate::word::Word;

/// Where a node comes from, and what has become of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It belongs to another block. A match can look through it, but does not remove it.
    Earlier,
    /// It is the block's own, as it was.
    Original,
    /// It has become the instruction of a match.
    Fused,
    /// Matches have made it needless.
    Removed,
}

/// An instruction of a [`Graph`].
#[derive(Clone)]
pub struct Node<'a> {
    /// The instruction.
    pub inst: Inst,
    /// What has become of it.
    pub state: State,
    /// Its meaning, with its stores as results, if it may be part of a match.
    pub flat: Option<&'a Flat>,
    /// What limits its movement.
    pub effects: Effects,
    /// It becomes an instruction of its own at the end, joined to this one by the value.
    pub(crate) adapter: Option<(Adapter, Value)>,
    /// For a load from a constant array, if the catalogue sees into that. `flat` then takes its arguments.
    pub(crate) lookup: Option<Box<Lookup>>,
}

impl Node<'_> {
    /// What it does, as a step of an expression.
    pub(crate) fn action(&self) -> Option<Action> {
        self.lookup.as_ref().map(|lookup| lookup.action).or_else(|| Action::of(&self.inst.op))
    }

    /// What that step reads.
    pub(crate) fn args(&self) -> &[Operand] {
        self.lookup.as_ref().map_or(&self.inst.inputs, |lookup| &lookup.args)
    }

    pub(crate) fn defines(&self, operand: Operand) -> bool {
        operand.value().is_some_and(|value| self.inst.outputs.contains(&value))
    }
}

/// What the graph knows of a value.
#[derive(Clone, Copy)]
pub(crate) struct Facts {
    /// The node that defines it, and as which output.
    pub source: Option<(usize, usize)>,
    pub uses: u32,
    known: KnownBits,
    /// The bits that a match is free to change.
    pub ignored: u64,
}

impl Facts {
    fn none(word: Word) -> Self {
        Self { source: None, uses: 0, known: word.unknown(), ignored: 0 }
    }

    /// What is known whatever matches do to the ignored bits.
    pub fn known(&self) -> KnownBits {
        self.known.within(!self.ignored)
    }
}

/// The data-flow graph of one block.
#[derive(Clone)]
pub struct Graph<'a> {
    pub(crate) target: &'a Target<'a>,
    catalogue: &'a Catalogue,
    /// The machine's word.
    pub word: Word,
    pub(crate) context: &'a BlockContext,
    pub(crate) nodes: Vec<Node<'a>>,
    pub(crate) values: FxHashMap<Value, Facts>,
    /// The order in which the block's own nodes run.
    pub(crate) order: Vec<usize>,
    /// Each node's place in that order.
    pub(crate) places: Vec<usize>,
}

impl<'a> Graph<'a> {
    /// The graph of a block with these instructions.
    pub fn new(target: &'a Target, catalogue: &'a Catalogue, context: &'a BlockContext, insts: &[Inst]) -> Self {
        let (first, count) = (context.earlier.len(), context.earlier.len() + insts.len());
        let mut graph = Self {
            target,
            catalogue,
            word: catalogue.word,
            context,
            nodes: Vec::with_capacity(count),
            values: FxHashMap::with_capacity_and_hasher(count, Default::default()),
            order: (first..count).collect(),
            places: (0..count).map(|node| node.saturating_sub(first)).collect(),
        };
        for inst in &context.earlier {
            graph.push(inst.clone(), State::Earlier);
        }
        for &(value, known) in &context.known {
            graph.facts_mut(value).known = known;
        }
        for inst in insts {
            graph.push(inst.clone(), State::Original);
        }
        let read = insts.iter().flat_map(Inst::operands).filter_map(Operand::value);
        for value in read.chain(context.live_out.iter().copied()) {
            graph.facts_mut(value).uses += 1;
        }
        graph.find_ignored_bits();
        graph
    }

    /// Those of earlier blocks, then the block's own.
    pub fn nodes(&self) -> &[Node<'a>] {
        &self.nodes
    }

    /// How often the results of a node are read. Being live out counts once.
    pub fn uses(&self, node: usize) -> u32 {
        self.nodes[node].inst.outputs.iter().map(|&output| self.facts(output.into()).uses).sum()
    }

    /// How many inputs of `reader` are results of `node`.
    pub fn reads(&self, reader: usize, node: usize) -> u32 {
        self.nodes[reader].inst.inputs.iter().filter(|&&input| self.nodes[node].defines(input)).count() as u32
    }

    /// The accesses to memory that these nodes make.
    pub fn accesses(&self, nodes: &[usize]) -> impl Iterator<Item = Access> {
        let accessing = nodes.iter().map(|&node| &self.nodes[node]).filter(|node| node.effects.touches_memory());
        accessing.map(|node| node.inst.access.unwrap_or_default())
    }

    /// Adds a node without counting its uses or giving it a place.
    pub(crate) fn push(&mut self, inst: Inst, state: State) -> usize {
        let gives_words = inst.outputs.iter().all(|value| !self.context.non_words.contains(value));
        let action = Action::of(&inst.op).filter(|_| gives_words && may_rewrite(&inst));
        let (mut flat, mut effects) =
            (action.and_then(|it| self.catalogue.meaning(it)), effects(self.target, &inst.op));
        let lookup = Lookup::of(self, &inst).filter(|it| self.catalogue.meaning(it.action).is_some()).map(Box::new);
        if let Some(lookup) = &lookup {
            // No store changes it, but it must not get ahead of what guards its index.
            (flat, effects) = (self.catalogue.meaning(lookup.action), Effects { traps: true, ..Effects::default() });
        }
        let node = Node { effects, inst, state, flat, adapter: None, lookup };
        let known = flat.map(|flat| self.word.known(flat, node.args(), |input| self.facts(node.args()[input]).known));
        for (index, &value) in node.inst.outputs.iter().enumerate() {
            let known = known.as_ref().map_or(self.word.unknown(), |known| known[index]);
            self.values.insert(value, Facts { source: Some((self.nodes.len(), index)), known, uses: 0, ignored: 0 });
        }
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub(crate) fn pop(&mut self) {
        let node = self.nodes.pop().expect("only what was pushed is popped");
        node.inst.outputs.iter().for_each(|value| _ = self.values.remove(value));
    }

    /// A backward pass: a node demands of its inputs what it needs for the demanded bits of its outputs.
    fn find_ignored_bits(&mut self) {
        let (word, context) = (self.word, self.context);
        let outside = |value: &Value| (*value, context.demanded.get(value).copied().unwrap_or(word.ones()));
        let mut demanded: FxHashMap<Value, u64> = context.live_out.iter().map(outside).collect();
        for node in self.nodes.iter().rev().take_while(|node| node.state == State::Original) {
            let inst = &node.inst;
            let outputs: SmallVec<[u64; 2]> = inst.outputs.iter().map(|it| *demanded.entry(*it).or_default()).collect();
            for (value, bits) in inst.outputs.iter().zip(&outputs) {
                self.values.get_mut(value).expect("a node's outputs have facts").ignored = !bits & word.ones();
            }
            for (operand, bits) in demands(inst, node.flat.filter(|_| node.lookup.is_none()), &outputs, word) {
                if let Some(value) = operand.value() {
                    *demanded.entry(value).or_default() |= bits;
                }
            }
        }
    }

    pub(crate) fn facts(&self, operand: Operand) -> Facts {
        operand.value().and_then(|value| self.values.get(&value)).copied().unwrap_or(Facts::none(self.word))
    }

    pub(crate) fn facts_mut(&mut self, value: Value) -> &mut Facts {
        self.values.entry(value).or_insert(Facts::none(self.word))
    }

    /// The node that defines an operand.
    pub fn source(&self, operand: Operand) -> Option<usize> {
        self.facts(operand).source.map(|(node, _)| node)
    }

    /// The node of an operand and its output, if a match can go on through it.
    pub(crate) fn transparent_source(&self, operand: Operand) -> Option<(usize, usize)> {
        self.facts(operand).source.filter(|&(node, _)| self.nodes[node].flat.is_some() && !self.writes(node))
    }

    fn writes(&self, node: usize) -> bool {
        self.nodes[node].effects.writes_memory
    }

    /// Whether a match can end in the node: it is the block's own, and gives one value or makes one store.
    pub fn is_root(&self, node: usize) -> bool {
        let node = &self.nodes[node];
        node.state == State::Original && node.flat.is_some_and(|flat| flat.outputs.len() == 1)
    }

    pub(crate) fn into_insts(self) -> Vec<Inst> {
        let mut insts = Vec::with_capacity(self.order.len());
        for node in self.order.iter().map(|&node| &self.nodes[node]).filter(|node| node.state != State::Removed) {
            match node.adapter {
                Some((adapter, link)) => insts.extend(adapter.attach(node.inst.clone(), link)),
                None => insts.push(node.inst.clone()),
            }
        }
        insts
    }

    /// Puts `inst` in the node `anchor`, in place of the roots and of all that only they needed.
    pub(crate) fn replace(&mut self, roots: impl Iterator<Item = usize>, anchor: usize, inst: Inst) {
        inst.operands().filter_map(Operand::value).for_each(|value| self.facts_mut(value).uses += 1);
        self.remove(roots.collect());
        for (index, &value) in inst.outputs.iter().enumerate() {
            self.facts_mut(value).source = Some((anchor, index));
        }
        self.nodes[anchor] = Node {
            effects: effects(self.target, &inst.op),
            inst,
            state: State::Fused,
            flat: None,
            adapter: None,
            lookup: None,
        };
    }

    fn remove(&mut self, mut pending: Vec<usize>) {
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut self.nodes[node].state, State::Removed) == State::Removed {
                continue;
            }
            for value in self.nodes[node].inst.operands().filter_map(Operand::value) {
                let facts = self.values.get_mut(&value).expect("what is read is counted");
                facts.uses -= 1;
                pending.extend(facts.source.map(|(source, _)| source).filter(|&source| self.is_dead(source)));
            }
        }
    }

    fn is_dead(&self, node: usize) -> bool {
        let Node { inst, state, flat, effects, .. } = &self.nodes[node];
        *state == State::Original
            && flat.is_some()
            && !effects.is_observable()
            && inst.outputs.iter().all(|value| self.values[value].uses == 0)
    }
}

/// Whether the instruction means no more and no less than its operation's flat form.
pub(crate) fn may_rewrite(inst: &Inst) -> bool {
    inst.guard.is_none()
        && inst.access.is_none_or(|access| !access.volatile)
        && !inst.inputs.contains(&Operand::Undefined)
}

fn effects(target: &Target, op: &Op) -> Effects {
    match (op, op.operation()) {
        (_, Some(id)) => target.operations[&id].effects,
        (Op::Copy | Op::Select, _) => Effects::default(),
        _ => Effects { reads_memory: true, writes_memory: true, stateful: true, traps: true },
    }
}
