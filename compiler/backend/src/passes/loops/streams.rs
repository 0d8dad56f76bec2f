//! Dependences through memory in a loop: which accesses step by a fixed stride, and how far apart they stay.
//!
//! A *stream* is an access whose address is `first + i × stride` in iteration `i`. Two streams of one stride keep their
//! distance. If that is a constant, it says at once whether they meet. If not, it can be tested before the loop, and
//! the test's outcome is a [`Gap`].
//!
//! Regions keep the order of all accesses that they cannot tell apart. So what is learnt here is put into that order:
//! [`Streams::sink_stores`] moves each store below the loads that are proved not to need it.
//!
//! # Example
//!
//! `*to++ = f(*from++)`, unrolled twice, stores to `to` and then loads from `from + 4`. They are `from - to + 4` apart.
//! Given the gap "`from - to` is not within -7 to -1", the load can go first. That holds for a loop that works in
//! place, too.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{Cfg, Footprint, Function, Inst, Operand, Shape, Value};
use tram_target::Target;
use tram_target::cost::{Demand, latency};

use super::simple::SimpleLoop;
use crate::linear::{Linear, Linears, Terms};
use crate::tuning::loops::{LOAD_LEAD, PACE, PACE_LEAD};

/// More than any two addresses differ by.
const FAR: i64 = 1 << 40;

#[derive(Clone)]
struct Stream {
    first: Linear,
    stride: Linear,
    shape: Shape,
}

/// That a sum of values from before the loop is none of some small numbers.
#[derive(Clone, Debug)]
pub(super) struct Gap {
    /// The first factor is positive, so that a distance and its negative are one gap.
    pub terms: Terms,
    pub excluded: RangeInclusive<i64>,
}

impl Gap {
    /// That a form is none of these numbers. Also gives 1 or -1: the form's terms times that are the gap's.
    pub fn of(form: &Linear, excluded: RangeInclusive<i64>) -> (Self, i64) {
        // Two addresses are the same if their low 32 bits are. Beyond any address, nothing is left to test.
        let (low, high) = match if form.terms.is_empty() { (form.constant as i32).into() } else { form.constant } {
            offset if offset.unsigned_abs() <= FAR as u64 => (excluded.start() - offset, excluded.end() - offset),
            _ => (-FAR, FAR),
        };
        let is_negative = form.terms.first().is_some_and(|&(_, factor)| factor < 0);
        let (sign, excluded) = if is_negative { (-1, -high..=-low) } else { (1, low..=high) };
        (Self { terms: form.times(sign).terms, excluded }, sign)
    }

    /// What it takes for `load` to miss `store`, which has the same stride and runs so many iterations before it.
    fn between(store: &Stream, load: &Stream, iterations: u32) -> Self {
        let distance = load.first.clone().minus(&store.first).plus(&load.stride, iterations.into());
        Self::of(&distance, 1 - i64::from(load.shape.size)..=i64::from(store.shape.size) - 1).0
    }

    fn follows_from(&self, known: &[Self]) -> bool {
        let is_within =
            |it: &Self| it.excluded.contains(self.excluded.start()) && it.excluded.contains(self.excluded.end());
        match self.terms.is_empty() {
            true => !self.excluded.contains(&0),
            false => known.iter().any(|it| it.terms == self.terms && is_within(it)),
        }
    }
}

/// For each instruction of a loop, its stream if it has one.
pub(super) struct Streams(Vec<Option<Stream>>);

impl Streams {
    /// `linears` is what is known of the function's arguments. The streams are in the same terms.
    pub fn new(function: &Function, found: &SimpleLoop, mut linears: Linears, target: &Target) -> Self {
        linears.add_function(function, &Cfg::new(function), target);
        let inner: FxHashSet<_> = found.definitions().collect();
        let inductions = inductions(found, &linears, &inner);
        let stream = |inst: &Inst| {
            let span = linears.span(inst, target)?;
            let [first, stride] = progression(&span.address, &inductions, &inner)?;
            Some(Stream { first, stride, shape: span.shape })
        };
        Self(found.block.insts.iter().map(stream).collect())
    }

    fn gap(&self, store: usize, load: usize, iterations: u32) -> Option<Gap> {
        let (store, load) = (self.0[store].as_ref()?, self.0[load].as_ref()?);
        (store.stride == load.stride).then(|| Gap::between(store, load, iterations))
    }

    /// The gaps that would let loads pass the stores of so many iterations before them. None is a constant.
    pub fn wanted_gaps(&self, insts: &[Inst], reach: u32, target: &Target) -> Vec<Gap> {
        let of_kind = |writes| {
            let kinds = insts.iter().map(|inst| plain_access(inst, target)).enumerate();
            kinds.filter_map(move |(index, access)| Some((index, access.filter(|it| it.writes == writes)?)))
        };
        let mut gaps: Vec<Gap> = Vec::new();
        for (store, written) in of_kind(true) {
            for (load, _) in of_kind(false).filter(|(_, read)| read.conflicts_with(&written)) {
                // With a stride that is not a constant, each iteration has a gap of its own.
                let has_fixed_stride = self.0[load].as_ref().is_some_and(|it| it.stride.terms.is_empty());
                let iterations = u32::from(load < store)..=if has_fixed_stride { reach } else { 1 };
                for gap in iterations.filter_map(|it| self.gap(store, load, it)).filter(|it| !it.terms.is_empty()) {
                    let (low, high) = gap.excluded.clone().into_inner();
                    match gaps.iter_mut().find(|it| it.terms == gap.terms) {
                        Some(Gap { excluded, .. }) => {
                            *excluded = low.min(*excluded.start())..=high.max(*excluded.end())
                        }
                        None => gaps.push(gap),
                    }
                }
            }
        }
        gaps
    }

    /// Whether a load cannot fault even in the iteration after the last, since it is close to an access of that one.
    pub fn can_run_ahead(&self, insts: &[Inst], load: usize) -> bool {
        let Some(ahead) = &self.0[load] else { return false };
        let vouches = |(inst, stream): (&Inst, &Option<Stream>)| {
            let witness = stream.as_ref().filter(|it| it.stride == ahead.stride && inst.vouches_for_neighbours())?;
            let distance = ahead.first.clone().plus(&ahead.stride, 1).minus(&witness.first).as_constant()?;
            let spaces = [inst, &insts[load]].map(|it| it.access.map(|access| access.space));
            Some(spaces[0] == spaces[1] && tram_ir::is_neighbour(witness.shape, distance, ahead.shape))
        };
        insts.iter().zip(&self.0).any(|it| vouches(it) == Some(true))
    }

    /// Moves each store below the loads that would otherwise wait for it in vain. `are_independent` says of two
    /// instructions that the source promises that they do not meet.
    pub fn sink_stores(
        &self,
        insts: &mut Vec<Inst>,
        known: &[Gap],
        are_independent: impl Fn(usize, usize) -> bool,
        target: &Target,
    ) {
        let (starts, pace) = (starts(insts, target), pace(insts, target));
        let mut order: Vec<usize> = (0..insts.len()).collect();
        // From the last on, so that each can follow the one after it. No store passes another.
        for store in (0..insts.len()).rev() {
            let Some(written) = plain_access(&insts[store], target).filter(|it| it.writes) else { continue };
            let mut last = store;
            for (place, &other) in order.iter().enumerate().skip(store + 1) {
                let inst = &insts[other];
                if inst.op.operation().is_none_or(|op| target.operations[&op].effects.is_harmless()) {
                    continue;
                }
                let Some(read) = plain_access(inst, target).filter(|it| !it.writes) else { break };
                if !read.conflicts_with(&written) {
                    continue;
                }
                let misses = self.gap(store, other, 0).is_some_and(|gap| gap.follows_from(known));
                let is_due = starts[other] - (latency(target, &inst.op) as f32 + LOAD_LEAD).max(pace) < starts[store];
                if !is_due || !(misses || are_independent(store, other)) {
                    break;
                }
                last = place;
            }
            order[store..=last].rotate_left(1);
        }
        *insts = order.into_iter().map(|index| insts[index].clone()).collect();
    }
}

/// The cycles for each instruction, if only resources limit them.
pub(super) fn pace(insts: &[Inst], target: &Target) -> f32 {
    PACE * Demand::of(target, insts, true).bound() / insts.len() as f32
}

/// Roughly when each instruction would start if memory kept no order.
fn starts(insts: &[Inst], target: &Target) -> Vec<f32> {
    let (pace, mut ready) = (pace(insts, target), FxHashMap::<Value, f32>::default());
    let start = |(index, inst): (usize, &Inst)| {
        let operands = inst.operands().filter_map(|operand| ready.get(&operand.value()?).copied());
        let start = operands.fold(pace * index as f32 - PACE_LEAD, f32::max);
        ready.extend(inst.outputs.iter().map(|&output| (output, start + latency(target, &inst.op) as f32)));
        start
    };
    insts.iter().enumerate().map(start).collect()
}

/// Of an instruction that either loads or stores, and does nothing else that limits its movement.
pub(super) fn plain_access(inst: &Inst, target: &Target) -> Option<Footprint<()>> {
    let (effects, access) = (target.operations[&inst.op.operation()?].effects, inst.access?);
    let is_plain = effects.reads_memory != effects.writes_memory && !effects.stateful && !effects.traps;
    let writes = effects.writes_memory;
    (is_plain && !access.volatile && inst.outputs.is_empty() == writes).then_some(Footprint {
        writes,
        access,
        extent: None,
    })
}

/// A parameter's first value, and what each iteration adds.
type Inductions = FxHashMap<Value, [Linear; 2]>;

/// The parameters that grow by the same amount in each iteration. One may get its next value from another, as in a
/// pipelined loop, so the steps are guessed from the first iteration and then proved by induction.
fn inductions(found: &SimpleLoop, linears: &Linears, inner: &FxHashSet<Value>) -> Inductions {
    let params = &found.block.params;
    let first = |index: usize| match found.entry.map(|entry| entry.args[index]) {
        None | Some(Operand::Undefined) => Linear::opaque(params[index].into()),
        Some(arg) => linears.of(arg),
    };
    let mut all: Inductions =
        (0..params.len()).map(|index| (params[index], [first(index), Linear::default()])).collect();
    let nexts: Vec<_> = params.iter().zip(&found.back.args).map(|(&param, &arg)| (param, linears.of(arg))).collect();
    let guess = |(param, next): &(Value, Linear)| {
        let ([second, _], [first, _]) = (progression(next, &all, inner)?, &all[param]);
        Some((*param, [first.clone(), second.minus(first)]))
    };
    all = nexts.iter().filter_map(guess).collect();
    loop {
        let is_wrong = |(param, next): &&(Value, Linear)| {
            all.get(param).is_some_and(|[_, step]| progression(next, &all, inner).is_none_or(|[_, own]| own != *step))
        };
        match nexts.iter().find(is_wrong) {
            Some((param, _)) => all.remove(param),
            None => return all,
        };
    }
}

/// A form's value in the first iteration and its step, if it has no other terms than inductions and invariants.
fn progression(form: &Linear, inductions: &Inductions, inner: &FxHashSet<Value>) -> Option<[Linear; 2]> {
    let parts = |term: Operand| match term {
        Operand::Value(value) if inner.contains(&value) => inductions.get(&value).cloned(),
        Operand::Undefined => None,
        _ => Some([Linear::opaque(term), Linear::default()]),
    };
    let first = form.substitute(|term| parts(term).map(|[first, _]| first))?;
    let step = Linear { constant: 0, ..form.clone() }.substitute(|term| parts(term).map(|[_, step]| step))?;
    Some([first, step])
}
