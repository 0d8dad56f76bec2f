//! Lets the control unit repeat a loop of one block whose count is known on entry, so that it needs no test or jump.

use crate::tuning::loops::INSTRUCTIONS_PER_OPERATION;
use tram_osal::{BinaryOp, Comparison};

use super::emit::Emitter;
use super::kernel::{isolate, measure};
use super::simple_loop::{SimpleLoop, add_preheader, trip_count};
use crate::generate::Trial;
use tram_interface::{Hooks, LoopFacts};
use tram_ir::{BlockId, Condition, End, Function, Inst, Op, Operand};
use tram_target::{Meaning, Target, WORD_BITS};

/// A loop that goes on until, or while below, `bound`. Its test sees `offset` more than a parameter.
struct Counter {
    param: usize,
    offset: u32,
    step: i32,
    bound: Operand,
    /// For a loop that goes on while the counter is below the bound, the operation that says so of (bound, counter).
    is_below: Option<Op>,
}

pub(crate) fn run(function: &mut Function, target: &Target, trial: &Trial, hooks: &Hooks) {
    for id in function.blocks.indices() {
        let Some(found) = SimpleLoop::new(function, id, target).filter(|it| usable_counter(it, target).is_some())
        else {
            continue;
        };
        if !is_sure_to_end(function, &found, target) {
            continue;
        }
        // A jump can be the quicker, since its delay slots overlap one iteration with the next.
        let cycles =
            |alone| Some([measure(&alone, true, target, trial)?.cycles, measure(&alone, false, target, trial)?.cycles]);
        let pays = isolate(&found, function).and_then(cycles).is_none_or(|[hardware, jump]| hardware < jump);
        let facts = LoopFacts {
            line: found.block.line,
            operations: found.block.insts.len(),
            iterations: iterations(function, id, target),
        };
        log::debug!("a hardware loop at line {} {}", facts.line.line, if pays { "pays" } else { "does not pay" });
        if hooks.hardware_loop(&facts, pays) {
            convert(function, id, target);
        }
    }
    // The shape of the graph is final now, since a loop's start must stay just before it.
    super::tidy::settle_params(function);
    super::fold::run(function, target);
    super::dead::remove(function, target);
}

/// A counter that steps over its bound never stops the loop, but the control unit's count would. C lets a compiler
/// assume that a loop ends unless it does input or output, so only such a loop needs a proof.
pub(super) fn is_sure_to_end(function: &Function, found: &SimpleLoop, target: &Target) -> bool {
    let is_visible = |inst: &Inst| {
        let has_state = inst.op.operation().is_some_and(|op| target.operations[&op].effects.stateful);
        has_state || inst.access.is_some_and(|access| access.volatile)
    };
    let Some(counter) = counter(found, target) else { return false };
    let low_bits = counter.step.unsigned_abs() - 1;
    if low_bits == 0 || !found.block.insts.iter().any(is_visible) {
        return true;
    }
    let residues = Residues { function, target, low_bits };
    let (bound, end) = residues.of(counter.bound, 0);
    let outside = function.blocks.iter_enumerated().filter(|&(from, _)| from != found.id);
    outside.flat_map(|(_, block)| block.end.edges()).filter(|edge| edge.target == found.id).all(|entry| {
        let (base, start) = residues.of(entry.args[counter.param], 0);
        base == bound && end.wrapping_sub(start).wrapping_sub(counter.offset) & low_bits == 0
    })
}

/// Follows a value's definition to learn its low bits.
struct Residues<'a> {
    function: &'a Function,
    target: &'a Target<'a>,
    low_bits: u32,
}

impl Residues<'_> {
    /// A bound is seldom more than a start, a scaled count and a constant.
    const DEPTH: u32 = 4;

    /// In its low bits, the operand equals the sum of the two results.
    fn of(&self, operand: Operand, depth: u32) -> (Option<Operand>, u32) {
        use BinaryOp::{Add, And, Mul, Shl};
        use Operand::Const;
        if let Const(word) = operand {
            return (None, word);
        }
        let defines = |inst: &&Inst| inst.guard.is_none() && inst.outputs.iter().any(|&it| operand == it.into());
        let source = self.function.insts().find(defines).filter(|_| depth < Self::DEPTH);
        match source.map(|inst| (self.target.meaning(&inst.op), &inst.inputs[..])) {
            Some((Meaning::Binary(Shl), &[_, Const(count)])) if self.low_bits >> (count % WORD_BITS) == 0 => (None, 0),
            Some((Meaning::Binary(And | Mul), &[_, Const(word)])) if word & self.low_bits == 0 => (None, 0),
            Some((Meaning::Binary(Add), &[first, second])) => match [first, second].map(|it| self.of(it, depth + 1)) {
                [(None, a), (base, b)] | [(base, a), (None, b)] => (base, a.wrapping_add(b)),
                _ => (Some(operand), 0),
            },
            _ => (Some(operand), 0),
        }
    }
}

/// How often a loop of one block runs, if that is a constant.
pub fn iterations(function: &Function, id: BlockId, target: &Target) -> Option<u32> {
    let Counter { param, offset, step, bound, .. } = counter(&SimpleLoop::new(function, id, target)?, target)?;
    let outside = function.blocks.iter_enumerated().filter(|&(from, _)| from != id);
    let mut entries = outside.flat_map(|(_, block)| block.end.edges()).filter(|edge| edge.target == id);
    let distance = match (entries.next()?.args[param], bound, entries.next()) {
        (Operand::Const(start), Operand::Const(end), None) => end.wrapping_sub(start) as i32,
        (Operand::Symbol(a, start), Operand::Symbol(b, end), None) if a == b => end.wrapping_sub(start),
        (Operand::Local(a, start), Operand::Local(b, end), None) if a == b => end.wrapping_sub(start),
        _ => return None,
    };
    let distance = distance.wrapping_sub(offset as i32);
    (distance.checked_rem(step)? == 0).then_some(u32::try_from(distance / step).ok()? + 1)
}

/// A counter from which the machine can work out the count.
fn usable_counter(found: &SimpleLoop, target: &Target) -> Option<Counter> {
    let ports = &target.operations[&target.find(Meaning::HardwareLoop)?].bindings[0].inputs;
    let (counter, has) = (counter(found, target)?, |operator| target.binary(operator).is_some());
    let longest = ((found.block.insts.len() * INSTRUCTIONS_PER_OPERATION) as u64).min(target.control.capacity - 1);
    let stride = counter.step.unsigned_abs();
    let can_divide = stride == 1 || (stride.is_power_of_two() && has(BinaryOp::ShrU));
    let can_clamp = counter.is_below.is_none() || (counter.step == 1 && target.control.predicated_buses != 0);
    let fits = ports[0].bits >= WORD_BITS && longest >> ports[1].bits == 0;
    (fits && has(BinaryOp::Sub) && can_divide && can_clamp).then_some(counter)
}

fn counter(found: &SimpleLoop, target: &Target) -> Option<Counter> {
    let is_test =
        |inst: &&Inst| inst.guard.is_none() && inst.outputs.iter().any(|&it| found.repeats.operand == it.into());
    let test = found.block.insts.iter().find(is_test)?;
    let Meaning::Compare(comparison, swapped) = target.meaning(&test.op) else { return None };
    let orders = match (comparison, found.repeats.inverted, swapped) {
        (Comparison::Eq, true, _) | (Comparison::Ne, false, _) => &[[0, 1], [1, 0]][..],
        (Comparison::Gt | Comparison::GtU, false, false) => &[[0, 1]],
        _ => return None,
    };
    orders.iter().find_map(|order| {
        let [bound, counted] = order.map(|input| test.inputs[input]);
        let (base, offset) =
            found.as_sum(counted).filter(|_| found.definitions().all(|value| bound != value.into()))?;
        let param = found.block.params.iter().position(|&param| Some(param) == base)?;
        let (_, step) = found.as_sum(found.back.args[param]).filter(|&(from, _)| from == base)?;
        Some(Counter {
            param,
            offset,
            step: step as i32,
            bound,
            is_below: (orders.len() == 1).then(|| test.op.clone()),
        })
    })
}

pub(super) fn convert(function: &mut Function, id: BlockId, target: &Target) -> Option<()> {
    let found = SimpleLoop::new(function, id, target)?;
    let (counter, estimate) = (usable_counter(&found, target)?, trip_count(found.probability));
    let preheader = add_preheader(function, id, estimate);
    let (start, line) = (function.blocks[preheader].params[counter.param], function.blocks[id].line);
    let mut emitter = Emitter { target, function, insts: Vec::new(), line };
    let first = emitter.binary(BinaryOp::Add, start.into(), Operand::Const(counter.offset));
    let (from, to) = if counter.step > 0 { (first, counter.bound) } else { (counter.bound, first) };
    let mut repeats = emitter.binary(BinaryOp::Sub, to, from);
    if let shift @ 1.. = counter.step.trailing_zeros() {
        repeats = emitter.binary(BinaryOp::ShrU, repeats, Operand::Const(shift));
    }
    if let Some(is_below) = &counter.is_below {
        let operand = emitter.push(is_below.clone(), &[counter.bound, first]);
        repeats = emitter.select(Condition { operand, inverted: false }, repeats, Operand::Const(0));
    }
    let count = emitter.binary(BinaryOp::Add, repeats, Operand::Const(1));
    emitter.insts.push(Inst::new(Op::StartLoop, &[count], &[], line));
    function.blocks[preheader].insts = emitter.insts;
    if let End::Branch(condition, ..) = &mut function.blocks[id].end {
        condition.operand = Operand::Undefined;
    }
    Some(())
}
