//! Lets the control unit repeat a loop of one block whose count is known on entry, so that it needs no test or jump.

use tram_interface::{Hooks, LoopFacts};
use tram_ir::{BlockId, Condition, End, Function, Inst, Op, Operand};
use tram_osal::BinaryOp;
use tram_target::cost::LARGEST_LOOP;
use tram_target::{Meaning, Target};

use super::isolate::{ISOLATED, isolate, measure};
use super::simple::{Counter, SimpleLoop, add_preheader};
use crate::effects::UnitState;
use crate::generate::Trial;
use crate::linear::Linears;
use crate::passes::emit::Emitter;
use crate::passes::{dead, fold, tidy};
use crate::tuning::loops::INSTRUCTIONS_PER_OPERATION;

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
        let size = found.block.insts.len();
        let cycles = |alone: Function| {
            let [hardware, jump] =
                [true, false].map(|in_hardware| measure(&alone, ISOLATED, in_hardware, target, trial));
            Some([hardware?.cycles, jump?.cycles])
        };
        let alone =
            (size <= LARGEST_LOOP).then(|| isolate(&found, function, &function.use_counts(), &Linears::default()));
        let pays = alone.and_then(|alone| cycles(alone.function)).is_none_or(|[hardware, jump]| hardware < jump);
        let facts = LoopFacts {
            line: found.block.line,
            operations: size,
            iterations: found.iterations(&Linears::default(), target),
        };
        log::debug!("a hardware loop at line {} {}", facts.line.line, if pays { "pays" } else { "does not pay" });
        if hooks.hardware_loop(&facts, pays) {
            convert(function, id, target);
        }
    }
    // The shape of the graph is final now, since a loop's start must stay just before it.
    tidy::settle_params(function);
    fold::run(function, target);
    dead::remove(function, target);
}

/// A counter that steps over its bound never stops the loop, but the control unit's count would. C lets a compiler
/// assume that a loop ends unless it does input or output, so only such a loop needs a proof.
pub(super) fn is_sure_to_end(function: &Function, found: &SimpleLoop, target: &Target) -> bool {
    let is_visible = |inst: &Inst| {
        let has_state = inst.op.operation().is_some_and(|op| {
            let operation = &target.operations[&op];
            operation.effects.stateful && UnitState::of(target, op, 1).is_none_or(|state| state.is_visible)
        });
        has_state || inst.access.is_some_and(|access| access.volatile)
    };
    let Some(counter) = found.counter(target) else { return false };
    let low_bits = counter.step.unsigned_abs() - 1;
    if low_bits == 0 || !found.block.insts.iter().any(is_visible) {
        return true;
    }
    let residues = Residues { function, target, low_bits };
    let (bound, end) = residues.of(counter.bound, 0);
    let outside = function.blocks.iter_enumerated().filter(|&(from, _)| from != found.id);
    outside.flat_map(|(_, block)| block.end.edges()).filter(|edge| edge.target == found.id).all(|entry| {
        let (base, start) = residues.of(entry.args[counter.param], 0);
        base == bound && end.wrapping_sub(start).wrapping_sub(counter.offset as u32) & low_bits == 0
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
            Some((Meaning::Binary(Shl), &[_, Const(count)]))
                if u64::from(self.low_bits) >> (count % self.target.word_bits) == 0 =>
            {
                (None, 0)
            }
            Some((Meaning::Binary(And | Mul), &[_, Const(word)])) if word & self.low_bits == 0 => (None, 0),
            Some((Meaning::Binary(Add), &[first, second])) => match [first, second].map(|it| self.of(it, depth + 1)) {
                [(None, a), (base, b)] | [(base, a), (None, b)] => (base, a.wrapping_add(b)),
                _ => (Some(operand), 0),
            },
            _ => (Some(operand), 0),
        }
    }
}

/// A counter from which the machine can work out the count.
fn usable_counter(found: &SimpleLoop, target: &Target) -> Option<Counter> {
    let ports = &target.operations[&target.find(Meaning::HardwareLoop)?].bindings[0].inputs;
    let (counter, has) = (found.counter(target)?, |operator| target.binary(operator).is_some());
    let longest = ((found.block.insts.len() * INSTRUCTIONS_PER_OPERATION) as u64).min(target.control.capacity - 1);
    let stride = counter.step.unsigned_abs();
    let can_divide = stride == 1 || (stride.is_power_of_two() && has(BinaryOp::ShrU));
    let can_clamp = counter.is_below.is_none() || (counter.step == 1 && target.control.predicated_buses != 0);
    let fits = ports[0].bits >= target.word_bits && longest >> ports[1].bits == 0;
    (fits && has(BinaryOp::Sub) && can_divide && can_clamp).then_some(counter)
}

pub(super) fn convert(function: &mut Function, id: BlockId, target: &Target) -> Option<()> {
    let found = SimpleLoop::new(function, id, target)?;
    let (counter, estimate) = (usable_counter(&found, target)?, found.trips());
    let preheader = add_preheader(function, id, estimate);
    let (start, line) = (function.blocks[preheader].params[counter.param], function.blocks[id].line);
    let mut emitter = Emitter { target, function, insts: Vec::new(), line };
    let first = emitter.binary(BinaryOp::Add, start.into(), Operand::Const(counter.offset as u32));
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
