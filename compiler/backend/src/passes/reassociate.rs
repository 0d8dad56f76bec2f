//! Rebuilds each tree of one associative operation so that its late operands come last.
//!
//! A narrow machine gets a chain, in which every result is bypassed to the next. A wide one gets the shallowest tree.
//! Where latency does not matter, the chain takes its terms as they come, and so keeps none of them waiting.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::tuning::passes::{BUSY, CARRIED_DELAY, MOST_TERMS, MOST_TERMS_IN_ORDER};
use rustc_hash::{FxHashMap, FxHashSet};
use tram_osal::BinaryOp;

use super::notes::Salvage;
use tram_ir::{Function, Inst, Op, Operand, Value};
use tram_target::cost::{Arrivals, Demand, Recurrences, is_wide};
use tram_target::{Meaning, Target};

pub(crate) fn run(function: &mut Function, target: &Target) {
    let (uses, salvage) = (function.use_counts(), Salvage::new(function, target));
    for id in function.blocks.indices() {
        let old = std::mem::take(&mut function.blocks[id].insts);
        let critical_path = Arrivals::new(target, &old).critical_path() as f32;
        let is_busy = !is_wide(target) && Demand::of(target, &old, true).bound() >= BUSY * critical_path;
        let trees =
            gather(&old, |value| uses[value] == 1, if is_busy { MOST_TERMS_IN_ORDER } else { MOST_TERMS }, target);
        let carried = function.carried(id);
        let mut rebuilder = Rebuilder {
            target,
            is_busy,
            recurrences: Recurrences::new(target, &old, &carried),
            function,
            arrivals: Arrivals::default(),
            insts: Vec::new(),
            places: FxHashMap::default(),
        };
        for inst in old {
            let output = inst.outputs.first();
            match output.and_then(|output| trees.terms.get(output)) {
                Some(terms) if terms.len() > 2 => rebuilder.rebuild(&inst, terms),
                _ if output.is_some_and(|output| trees.inner.contains(output)) => {}
                _ => rebuilder.push(inst, usize::MAX),
            }
        }
        let mut insts = rebuilder.insts;
        insts.sort_by_key(|&(place, _)| place);
        function.blocks[id].insts = insts.into_iter().map(|(_, inst)| inst).collect();
    }
    salvage.apply(function);
}

#[derive(Default)]
struct Trees {
    /// The terms of each root.
    terms: FxHashMap<Value, Vec<Operand>>,
    inner: FxHashSet<Value>,
}

fn operator(inst: &Inst, target: &Target) -> Option<BinaryOp> {
    use BinaryOp::{Add, And, Mul, Or, Xor};
    match target.meaning(&inst.op) {
        Meaning::Binary(operator @ (Add | And | Or | Xor | Mul)) if inst.guard.is_none() => Some(operator),
        _ => None,
    }
}

fn gather(insts: &[Inst], has_one_use: impl Fn(Value) -> bool, most: usize, target: &Target) -> Trees {
    let (mut trees, mut ops): (Trees, FxHashMap<Value, &Op>) = Default::default();
    for inst in insts.iter().filter(|inst| operator(inst, target).is_some()) {
        let mut terms = Vec::new();
        for &input in &inst.inputs {
            let fits = |value: &Value| terms.len().max(1) + trees.terms[value].len() <= most;
            match input.value().filter(|value| has_one_use(*value) && ops.get(value) == Some(&&inst.op) && fits(value))
            {
                Some(inner) => {
                    terms.extend(trees.terms.remove(&inner).unwrap_or_default());
                    trees.inner.insert(inner);
                }
                None => terms.push(input),
            }
        }
        trees.terms.insert(inst.outputs[0], terms);
        ops.insert(inst.outputs[0], &inst.op);
    }
    trees
}

struct Rebuilder<'a> {
    target: &'a Target<'a>,
    function: &'a mut Function,
    /// Whether resources, far more than latency, limit the block.
    is_busy: bool,
    arrivals: Arrivals,
    recurrences: Recurrences,
    /// Each with its place in the block. A stable sort by place keeps definitions before uses.
    insts: Vec<(usize, Inst)>,
    places: FxHashMap<Value, usize>,
}

impl Rebuilder<'_> {
    fn push(&mut self, inst: Inst, place: usize) {
        let place = place.min(self.insts.len());
        self.arrivals.add(self.target, &inst);
        self.places.extend(inst.outputs.iter().map(|&output| (output, place)));
        self.insts.push((place, inst));
    }

    fn place(&self, operand: Operand) -> usize {
        operand.value().and_then(|value| self.places.get(&value)).copied().unwrap_or(0)
    }

    fn rebuild(&mut self, root: &Inst, terms: &[Operand]) {
        let operator = operator(root, self.target).expect("a tree has an operator");
        let target = self.target;
        let word = |term: &Operand| term.as_number().map(|number| target.unsigned(number));
        let constant =
            terms.iter().filter_map(word).reduce(|a, b| operator.compute(target.word_bits, a, b).unwrap_or(0));
        let varying = terms.iter().copied().filter(|term| word(term).is_none());
        // A term that the sum itself leads to in the next iteration is later than any other.
        let is_carried = |term| self.recurrences.are_joined(term, root.outputs[0].into());
        let ready = |term| if self.is_busy { 0 } else { self.arrivals.of(term) };
        let arrival = |term| ready(term) + if is_carried(term) { CARRIED_DELAY } else { 0 };
        let mut queue: BinaryHeap<_> = varying.map(|term| Reverse((arrival(term), self.place(term), term))).collect();
        let last_place = terms.iter().map(|&term| self.place(term)).max().unwrap_or(0);
        let first_place = if self.is_busy { 0 } else { last_place.saturating_sub(4 * MOST_TERMS) };
        // A constant goes last unless it is free to go first, since addresses that differ only in it are told apart.
        let mut constant = constant.map(|word| target.constant(word as i64));
        let arrivals = || queue.iter().map(|&Reverse((arrival, ..))| arrival);
        if arrivals().max() > arrivals().min() || queue.len() < 2 {
            queue.extend(constant.take().map(|constant| Reverse((-1, 0, constant))));
        }
        queue.extend(constant.map(|constant| Reverse((i32::MAX, 0, constant))));
        let is_wide = is_wide(self.target);
        while let Some(Reverse((_, _, first))) = queue.pop() {
            let Some(Reverse((_, _, second))) = queue.pop() else {
                return self.push(Inst::new(Op::Copy, &[first], &root.outputs, root.line), usize::MAX);
            };
            let inputs = if word(&first).is_some() { [second, first] } else { [first, second] };
            if queue.is_empty() {
                return self.push(Inst::new(root.op.clone(), &inputs, &root.outputs, root.line), usize::MAX);
            }
            let (sum, place) = (
                self.function.new_value(tram_ir::Type::WORD),
                self.place(first).max(self.place(second)).max(first_place),
            );
            self.push(Inst::new(root.op.clone(), &inputs, &[sum], root.line), place);
            queue.push(Reverse((if is_wide { self.arrivals.of(sum.into()) } else { -1 }, place, sum.into())));
        }
    }
}
