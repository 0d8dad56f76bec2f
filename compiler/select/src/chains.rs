//! Trees of one associative operator, as lists of terms that can be joined again in any order.
//!
//! `(a - (b + c)) + d` is the chain +a, -b, -c, +d. An inner result belongs to a chain only if nothing else reads it,
//! so rebuilding a chain never computes anything twice.

use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{Inst, Op, Operand, Value};
use tram_osal::BinaryOp;
use tram_target::cost::{Moment, Time, Timing, latency};
use tram_target::{Meaning, Target};

use crate::context::BlockContext;
use crate::tuning::MOST_TERMS;
use crate::values::Values;

pub(crate) struct Chain {
    /// `Add` also stands for subtraction.
    pub operator: BinaryOp,
    /// The places of its instructions; the root's is last.
    pub places: Vec<usize>,
    /// Each operand, and whether it is subtracted.
    operands: Vec<(Operand, bool)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub operand: Operand,
    pub is_negative: bool,
    pub ready: Moment,
}

/// Makes the instructions of one chain.
pub(crate) struct Joiner<'a> {
    root: &'a Inst,
    plus: Op,
    minus: Option<Op>,
    pub latency: f32,
    /// Of the root as it was.
    pub time: Time,
}

/// The chains of three terms or more, in the order of their roots.
pub(crate) fn find(insts: &[Inst], context: &BlockContext, target: &Target) -> Vec<Chain> {
    let mut uses: FxHashMap<Value, u32> = FxHashMap::default();
    let read = insts.iter().flat_map(Inst::operands).filter_map(Operand::value);
    for value in read.chain(context.live_out.iter().copied()) {
        *uses.entry(value).or_default() += 1;
    }
    // The chains so far, by the value of their root. One leaves when a longer chain takes it in.
    let mut open: FxHashMap<Value, Chain> = FxHashMap::default();
    for (place, inst) in insts.iter().enumerate().filter(|(_, inst)| inst.guard.is_none()) {
        use BinaryOp::{Add, And, Mul, Or, Sub, Xor};
        let (operator, subtracts) = match target.meaning(&inst.op) {
            Meaning::Binary(operator @ (Add | Mul | And | Or | Xor)) => (operator, false),
            Meaning::Binary(Sub) if target.binary(Add).is_some() => (Add, true),
            _ => continue,
        };
        let mut chain = Chain { operator, places: Vec::new(), operands: Vec::new() };
        for (&input, is_negative) in inst.inputs.iter().zip([false, subtracts]) {
            let room = MOST_TERMS.saturating_sub(chain.operands.len());
            let fits = |inner: &Chain| inner.operator == operator && inner.operands.len() < room;
            let inner = input.value().filter(|value| uses[value] == 1 && open.get(value).is_some_and(fits));
            match inner.and_then(|value| open.remove(&value)) {
                Some(inner) => {
                    chain.places.extend(inner.places);
                    chain.operands.extend(inner.operands.iter().map(|&(operand, sign)| (operand, sign != is_negative)));
                }
                None => chain.operands.push((input, is_negative)),
            }
        }
        chain.places.push(place);
        open.insert(inst.outputs[0], chain);
    }
    let mut chains: Vec<_> = open.into_values().filter(|chain| chain.operands.len() > 2).collect();
    chains.sort_by_key(Chain::root);
    chains
}

impl Chain {
    pub fn root(&self) -> usize {
        self.places[self.places.len() - 1]
    }

    /// The terms, earliest first, and what joins them.
    pub fn open<'a>(&self, insts: &'a [Inst], target: &Target, timing: &Timing) -> (Vec<Term>, Joiner<'a>) {
        let root = &insts[self.root()];
        let time = timing.of_inst(root);
        let mut terms = Vec::new();
        for &(operand, is_negative) in &self.operands {
            insert(&mut terms, Term { operand, is_negative, ready: timing.ready(operand, time.recurrence) });
        }
        let plus = Op::Machine(target.binary(self.operator).expect("a chain's operator exists"));
        let minus = target.binary(BinaryOp::Sub).map(Op::Machine);
        (terms, Joiner { root, latency: latency(target, &plus) as f32, plus, minus, time })
    }
}

/// Keeps the terms earliest first. One that is part of the recurrence counts as later than any that is not.
pub(crate) fn insert(terms: &mut Vec<Term>, term: Term) {
    let key = |term: &Term| (term.ready.recurrence, term.ready.path);
    terms.insert(terms.partition_point(|other| key(other) <= key(&term)), term);
}

impl Joiner<'_> {
    pub fn join(&self, a: Term, b: Term, values: &mut Values) -> (Inst, Term) {
        let (op, inputs) = match (a.is_negative, b.is_negative, &self.minus) {
            (false, true, Some(minus)) => (minus, [a.operand, b.operand]),
            (true, false, Some(minus)) => (minus, [b.operand, a.operand]),
            _ if matches!(a.operand, Operand::Const(_)) => (&self.plus, [b.operand, a.operand]),
            _ => (&self.plus, [a.operand, b.operand]),
        };
        let (value, ready) = (values.fresh(), a.ready.max(b.ready).after(self.latency));
        let term = Term { operand: value.into(), is_negative: a.is_negative && b.is_negative, ready };
        (Inst::new(op.clone(), &inputs, &[value], self.root.line), term)
    }

    /// Appends the shallowest tree of the terms. The last instruction gives the root's value, which is never negative
    /// because the first term of a chain is not.
    pub fn finish(&self, mut terms: Vec<Term>, insts: &mut Vec<Inst>, values: &mut Values) {
        while terms.len() > 1 {
            let (inst, term) = self.join(terms.remove(0), terms.remove(0), values);
            insts.push(inst);
            insert(&mut terms, term);
        }
        insts.last_mut().expect("a chain has instructions").outputs[0] = self.root.outputs[0];
    }
}

/// The block with each of these chains made of new instructions, each of which stands just after its last operand.
pub(crate) fn rewrite(insts: &[Inst], rebuilt: Vec<(&Chain, Vec<Inst>)>) -> Vec<Inst> {
    let replaced: FxHashSet<_> = rebuilt.iter().flat_map(|(chain, _)| &chain.places).collect();
    let (mut placed, mut defined_at) = (Vec::new(), FxHashMap::<Value, usize>::default());
    for (place, inst) in insts.iter().enumerate() {
        defined_at.extend(inst.outputs.iter().map(|&output| (output, place)));
        if !replaced.contains(&place) {
            placed.push((place, inst.clone()));
        }
    }
    for (chain, new) in rebuilt {
        let start = chain.places.iter().copied().min().unwrap_or_default();
        for inst in new {
            let operands = inst.inputs.iter().filter_map(|input| defined_at.get(&input.value()?));
            let place = operands.copied().fold(start, usize::max);
            defined_at.insert(inst.outputs[0], place);
            placed.push((place, inst));
        }
    }
    // The sort is stable, so a new instruction follows the one whose place it shares.
    placed.sort_by_key(|&(place, _)| place);
    placed.into_iter().map(|(_, inst)| inst).collect()
}
