//! Known and demanded bits of a whole function, through its blocks' parameters.
//!
//! A narrow variable of C often goes round a loop with anything in its upper bits, which nothing ever reads. A block
//! by itself cannot tell.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_ir::{Cfg, Function, Inst, Op, Operand, Value};
use tram_osal::prove::{Claim, Proof};
use tram_osal::{Flat, KnownBits};

use crate::catalogue::{Catalogue, Traits};
use crate::expression::Action;
use crate::graph::may_rewrite;
use crate::tuning::{EXACT_ROUNDS, FEWEST_CONFLICTS, LARGEST_INDUCTION};
use crate::word::Word;

/// The facts stay true while matches change only bits that are not demanded. Of a newer value nothing is known.
#[derive(Clone)]
pub(crate) struct Flow {
    word: Word,
    known: IndexVec<Value, Option<KnownBits>>,
    demanded: IndexVec<Value, u64>,
}

impl Flow {
    pub fn new(function: &Function, cfg: &Cfg, catalogue: &Catalogue) -> Self {
        let count = function.types.len();
        let mut flow = Self { word: catalogue.word, known: index_vec![None; count], demanded: index_vec![0; count] };
        // What still changes after a few rounds is given up, or a counter would take a round for each bit.
        (0..).find(|&round| !flow.go_forward(function, cfg, catalogue, round >= EXACT_ROUNDS));
        (0..).find(|&round| !flow.go_backward(function, cfg, catalogue, round >= EXACT_ROUNDS));
        flow
    }

    /// Proves by induction which parameters of loops are never negative. LLVM knows that of a greatest magnitude, say,
    /// and compares it as unsigned.
    pub fn find_signs(&mut self, function: &Function, cfg: &Cfg, catalogue: &Catalogue) {
        let sign = 1 << (self.word.bits - 1);
        for &id in &cfg.order {
            let block = &function.blocks[id];
            let entries = cfg.predecessors[id].iter().filter(|&&from| from != id);
            let entries = entries.flat_map(|&from| function.blocks[from].end.edges()).filter(|edge| edge.target == id);
            let carried = function.carried(id);
            for (at, &(param, next)) in carried.iter().enumerate().filter(|_| carried.len() == block.params.len()) {
                let is_natural = |operand: Operand| {
                    operand.value().map_or(self.so_far(operand), |it| self.known(it)).zeros() & sign != 0
                };
                if is_natural(param.into())
                    || self.demanded(param) & sign == 0
                    || !entries.clone().all(|edge| is_natural(edge.args[at]))
                {
                    continue;
                }
                let assumed = KnownBits::new(self.word.bits, self.so_far(param.into()).zeros() | sign, 0);
                let old = self.known[param].replace(assumed);
                if !self.is_never_negative(next, &block.insts, function, catalogue) {
                    self.known[param] = old;
                }
            }
        }
    }

    /// Only for a value that some choice among these instructions leads to.
    fn is_never_negative(&self, operand: Operand, insts: &[Inst], function: &Function, catalogue: &Catalogue) -> bool {
        let (mut needed, mut cone) = (vec![operand], Vec::new());
        for inst in insts.iter().rev().filter(|inst| inst.outputs.len() == 1) {
            let is_needed = cone.len() < LARGEST_INDUCTION && needed.contains(&inst.outputs[0].into());
            if let Some(flat) = meaning(inst, function, catalogue).filter(|flat| is_needed && flat.is_pure()) {
                needed.extend(&inst.inputs);
                cone.push((inst, flat));
            }
        }
        let (mut whole, mut nodes, mut inputs) = (Flat::default(), FxHashMap::default(), Vec::new());
        for (inst, flat) in cone.iter().rev() {
            let mut node_of = |&input: &Operand| {
                *nodes.entry(input).or_insert_with(|| match self.word.constant(input) {
                    Some(bits) => self.word.add_constant(&mut whole, bits),
                    None => {
                        inputs.push(input.value().map_or(self.word.unknown(), |value| self.known(value)));
                        self.word.add_input(&mut whole, inputs.len() - 1)
                    }
                })
            };
            let operands: Vec<_> = inst.inputs.iter().map(&mut node_of).collect();
            nodes.insert(inst.outputs[0].into(), whole.add_call(flat, &operands)[0]);
        }
        whole.outputs = Vec::from_iter(nodes.get(&operand).copied());
        let mut zero = Flat::default();
        zero.outputs = vec![self.word.add_constant(&mut zero, 0)];
        let claim = Claim { inputs: &inputs, demanded: 1 << (self.word.bits - 1), ..Claim::new(&whole, &zero) };
        let Traits { decides, divides, .. } = Traits::of(&whole);
        decides && !divides && claim.prove(FEWEST_CONFLICTS) == Proof::Holds
    }

    /// What is known whatever matches do to the bits that are not demanded.
    pub fn known(&self, value: Value) -> KnownBits {
        self.known.get(value).copied().flatten().unwrap_or(self.word.unknown()).within(self.demanded(value))
    }

    pub fn demanded(&self, value: Value) -> u64 {
        self.demanded.get(value).copied().unwrap_or(self.word.ones())
    }

    /// Gives a new value the facts of one that it stands for.
    pub fn inherit(&mut self, new: Value, old: Value) {
        let (known, demanded, count) = (self.known(old), self.demanded(old), self.known.len().max(new.index() + 1));
        self.known.resize(count, None);
        self.demanded.resize(count, self.word.ones());
        (self.known[new], self.demanded[new]) = (Some(known), demanded);
    }

    fn so_far(&self, operand: Operand) -> KnownBits {
        let constant = self.word.constant(operand).map(|bits| KnownBits::constant(bits, self.word.bits));
        constant.or_else(|| self.known[operand.value()?]).unwrap_or(self.word.unknown())
    }

    /// Tells whether anything changed.
    fn go_forward(&mut self, function: &Function, cfg: &Cfg, catalogue: &Catalogue, gives_up: bool) -> bool {
        let mut has_changed = false;
        for &id in &cfg.order {
            let block = &function.blocks[id];
            for inst in &block.insts {
                let Some(flat) = meaning(inst, function, catalogue) else { continue };
                let known = self.word.known(flat, &inst.inputs, |input| self.so_far(inst.inputs[input]));
                inst.outputs.iter().zip(known).for_each(|(&value, known)| self.known[value] = Some(known));
            }
            for edge in block.end.edges() {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let (old, passed) = (self.known[param], self.so_far(arg));
                    let new = old.map_or(passed, |old| old.either(passed));
                    if old != Some(new) {
                        let is_back = cfg.is_retreating(id, edge.target);
                        self.known[param] = Some(if gives_up && is_back { self.word.unknown() } else { new });
                        has_changed |= is_back;
                    }
                }
            }
        }
        has_changed
    }

    fn go_backward(&mut self, function: &Function, cfg: &Cfg, catalogue: &Catalogue, gives_up: bool) -> bool {
        let (word, mut has_changed) = (self.word, false);
        let mut demand = |demanded: &mut IndexVec<Value, u64>, operand: Operand, bits: u64| {
            if let Some(value) = operand.value().filter(|&value| bits & !demanded[value] != 0) {
                demanded[value] |= if gives_up { word.ones() } else { bits };
                has_changed = true;
            }
        };
        for block in cfg.order.iter().rev().map(|&id| &function.blocks[id]) {
            for edge in block.end.edges() {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let bits = self.demanded[param];
                    demand(&mut self.demanded, arg, bits);
                }
            }
            block.end.own_operands().into_iter().for_each(|it| demand(&mut self.demanded, it, word.ones()));
            for inst in block.insts.iter().rev() {
                let outputs: SmallVec<[u64; 2]> = inst.outputs.iter().map(|&it| self.demanded[it]).collect();
                for (operand, bits) in demands(inst, meaning(inst, function, catalogue), &outputs, word) {
                    demand(&mut self.demanded, operand, bits);
                }
            }
        }
        has_changed
    }
}

fn meaning<'a>(inst: &Inst, function: &Function, catalogue: &'a Catalogue) -> Option<&'a Flat> {
    let gives_words = inst.outputs.iter().all(|&value| function.types[value] == tram_ir::Type::WORD);
    catalogue.meaning(Action::of(&inst.op).filter(|_| gives_words && may_rewrite(inst))?)
}

/// Each operand of an instruction with this meaning, and its bits that these bits of the outputs need.
pub(crate) fn demands(
    inst: &Inst,
    meaning: Option<&Flat>,
    outputs: &[u64],
    word: Word,
) -> impl Iterator<Item = (Operand, u64)> {
    let mut inputs = meaning.map(|flat| word.demanded(flat, &inst.inputs, outputs)).unwrap_or_default();
    if inst.op == Op::Select {
        // The condition must stay 0 or 1.
        inputs.truncate(2);
    }
    inst.operands().enumerate().map(move |(index, it)| (it, inputs.get(index).copied().unwrap_or(word.ones())))
}
