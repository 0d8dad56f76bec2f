//! One block as a graph of values, with the instructions of earlier blocks that feed it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tram_osal::{Flat, KnownBits};

use super::adapter::Adapter;
use super::catalogue::Catalogue;
use super::expression::Action;
use tram_ir::{Inst, Op, Operand, Value};
use tram_target::bits;
use tram_target::{Effects, Target};

/// What lies around a block's instructions, however they are rewritten.
#[derive(Default)]
pub(super) struct Setting {
    /// Pure instructions of other blocks. A match can look through them, as through a hoisted `~mask`.
    pub earlier: Vec<Inst>,
    /// The block's values that its end or other blocks read.
    pub needed: FxHashSet<Value>,
    /// If the block jumps to itself, each parameter and its next value.
    pub carried: Vec<(Value, Operand)>,
    pub repeats: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Earlier,
    Original,
    Fused,
    Removed,
}

pub(super) struct Node<'a> {
    pub inst: Inst,
    pub state: State,
    /// Its meaning, if it may be part of a match.
    pub flat: Option<&'a Flat>,
    pub effects: Effects,
    /// It becomes an instruction of its own at the end, joined to this one by the value.
    pub adapter: Option<(Adapter, Value)>,
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// The node that defines it, and as which output.
    pub source: Option<(usize, usize)>,
    pub uses: u32,
    known: KnownBits,
    /// The bits that a match is free to change.
    pub ignored: u32,
}

pub(super) struct Graph<'a> {
    target: &'a Target<'a>,
    catalogue: &'a Catalogue,
    pub setting: &'a Setting,
    /// Each comes after those that it read when the graph was made.
    pub nodes: Vec<Node<'a>>,
    pub values: FxHashMap<Value, Facts>,
    /// The order in which the block's own nodes run, and each node's place in it.
    pub order: Vec<usize>,
    pub places: Vec<usize>,
}

impl Default for Facts {
    fn default() -> Self {
        Self { source: None, uses: 0, known: bits::ANY_WORD, ignored: 0 }
    }
}

impl Facts {
    /// What is known whatever matches do to the ignored bits.
    pub fn known(&self) -> KnownBits {
        self.known.within((!self.ignored).into())
    }
}

impl<'a> Graph<'a> {
    pub fn new(target: &'a Target, catalogue: &'a Catalogue, setting: &'a Setting, insts: &[Inst]) -> Self {
        let (first, count) = (setting.earlier.len(), setting.earlier.len() + insts.len());
        let mut graph = Self {
            target,
            catalogue,
            setting,
            nodes: Vec::with_capacity(count),
            values: FxHashMap::with_capacity_and_hasher(count, Default::default()),
            order: (first..count).collect(),
            places: (0..count).map(|node| node.saturating_sub(first)).collect(),
        };
        setting.earlier.iter().for_each(|inst| _ = graph.push(inst.clone(), State::Earlier));
        insts.iter().for_each(|inst| _ = graph.push(inst.clone(), State::Original));
        let read = insts.iter().flat_map(Inst::operands).filter_map(Operand::value);
        read.chain(setting.needed.iter().copied()).for_each(|value| graph.values.entry(value).or_default().uses += 1);
        graph.find_ignored_bits();
        graph
    }

    /// Adds a node without counting its uses or giving it a place.
    pub fn push(&mut self, inst: Inst, state: State) -> usize {
        let flat =
            Action::of(&inst.op).and_then(|action| self.catalogue.meaning(action)).filter(|_| may_rewrite(&inst));
        let known = flat.map(|flat| bits::known(flat, &inst.inputs, |input| self.facts(inst.inputs[input]).known));
        for (index, &value) in inst.outputs.iter().enumerate() {
            let known = known.as_ref().map_or(bits::ANY_WORD, |known| known[index]);
            self.values.insert(value, Facts { source: Some((self.nodes.len(), index)), known, ..Facts::default() });
        }
        self.nodes.push(Node { effects: effects(self.target, &inst.op), inst, state, flat, adapter: None });
        self.nodes.len() - 1
    }

    pub fn pop(&mut self) {
        let node = self.nodes.pop().expect("only what was pushed is popped");
        node.inst.outputs.iter().for_each(|value| _ = self.values.remove(value));
    }

    fn find_ignored_bits(&mut self) {
        let mut demanded: FxHashMap<Value, u32> = self.setting.needed.iter().map(|&value| (value, u32::MAX)).collect();
        for node in self.nodes.iter().rev().take_while(|node| node.state == State::Original) {
            let inst = &node.inst;
            let outputs: SmallVec<[u32; 2]> = inst.outputs.iter().map(|it| *demanded.entry(*it).or_default()).collect();
            for (value, bits) in inst.outputs.iter().zip(&outputs) {
                self.values.entry(*value).or_default().ignored = !bits;
            }
            let mut inputs = node.flat.map(|flat| bits::demanded(flat, &inst.inputs, &outputs)).unwrap_or_default();
            if inst.op == Op::Select {
                // The condition must stay 0 or 1.
                inputs.truncate(2);
            }
            for (index, operand) in inst.operands().enumerate() {
                if let Some(value) = operand.value() {
                    *demanded.entry(value).or_default() |= inputs.get(index).copied().unwrap_or(u32::MAX);
                }
            }
        }
    }

    pub fn facts(&self, operand: Operand) -> Facts {
        operand.value().and_then(|value| self.values.get(&value)).copied().unwrap_or_default()
    }

    pub fn source(&self, operand: Operand) -> Option<usize> {
        self.facts(operand).source.map(|(node, _)| node)
    }

    /// The node of an operand and its output, if a match can go on through it.
    pub fn transparent_source(&self, operand: Operand) -> Option<(usize, usize)> {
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

    pub fn into_insts(self) -> Vec<Inst> {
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
    pub fn replace(&mut self, roots: impl Iterator<Item = usize>, anchor: usize, inst: Inst) {
        inst.operands().filter_map(Operand::value).for_each(|value| self.values.entry(value).or_default().uses += 1);
        self.remove(roots.collect());
        for (index, &value) in inst.outputs.iter().enumerate() {
            self.values.entry(value).or_default().source = Some((anchor, index));
        }
        self.nodes[anchor] =
            Node { effects: effects(self.target, &inst.op), inst, state: State::Fused, flat: None, adapter: None };
    }

    fn remove(&mut self, mut pending: Vec<usize>) {
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut self.nodes[node].state, State::Removed) == State::Removed {
                continue;
            }
            for value in self.nodes[node].inst.operands().filter_map(Operand::value) {
                let facts = self.values.entry(value).or_default();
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
pub(super) fn may_rewrite(inst: &Inst) -> bool {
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
