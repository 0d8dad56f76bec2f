//! Makes the copies of an unrolled body share their work.
//!
//! A sum comes from the *anchor* of its terms, the first value that has them, so that a counter is stepped once and not in
//! each copy. A load comes from an earlier access to its address.

use rustc_hash::FxHashMap;
use tram_ir::{Footprint, Inst, Op, Operand};
use tram_osal::BinaryOp;
use tram_target::{Meaning, Target};

use super::streams::plain_access;
use crate::linear::{Linear, Linears, Span, Terms};
use crate::tuning::loops::REUSE_WINDOW;

/// What a load would give.
struct Known {
    load: Op,
    span: Span,
    footprint: Footprint<()>,
    value: Operand,
}

struct Sharer<'a> {
    target: &'a Target<'a>,
    linears: Linears,
    /// Each with its own constant.
    anchors: FxHashMap<Terms, (Operand, i64)>,
    memory: Vec<Known>,
}

/// Every instruction keeps its place. Dead code stays behind.
pub(super) fn run(insts: &mut [Inst], target: &Target) {
    let mut sharer = Sharer { target, linears: Linears::default(), anchors: FxHashMap::default(), memory: Vec::new() };
    for inst in insts {
        for value in inst.operands().filter(|operand| operand.value().is_some()) {
            sharer.anchor(value);
        }
        if let Some(same) = sharer.visit_access(inst) {
            *inst = Inst::new(Op::Copy, &[same], &inst.outputs, inst.line);
        }
        sharer.fold_offset(inst);
        sharer.linears.add(inst, target);
        sharer.restate_sum(inst);
    }
}

impl Sharer<'_> {
    /// The anchor of a value, which may be the value itself, and how far the value is from it.
    fn anchor(&mut self, value: Operand) -> (Operand, i64) {
        let Linear { terms, constant } = self.linears.of(value);
        let (anchor, own) = *self.anchors.entry(terms).or_insert((value, constant));
        (anchor, constant.wrapping_sub(own))
    }

    fn restate_sum(&mut self, inst: &mut Inst) {
        let (&Op::Machine(op), &[output]) = (&inst.op, &inst.outputs[..]) else { return };
        let (anchor, distance) = self.anchor(output.into());
        if anchor != output.into() && self.target.operations[&op].effects.is_harmless() {
            let add = self.target.binary(BinaryOp::Add).expect("the verdict demands addition");
            *inst = Inst::new(Op::Machine(add), &[anchor, self.target.constant(distance)], &[output], inst.line);
        }
    }

    /// An access to a value plus a constant takes the value's distance from its anchor into that constant.
    fn fold_offset(&mut self, inst: &mut Inst) {
        let is_constant = |input: &Operand| matches!(input, Operand::Const(_));
        if let Some(inputs) = Linears::address_inputs(inst, self.target)
            && let Some(&base) = inputs.iter().find(|&&input| inst.inputs[input].value().is_some())
            && let Some(&index) = inputs.iter().find(|&&input| is_constant(&inst.inputs[input]))
            && let Operand::Const(offset) = inst.inputs[index]
        {
            let (anchor, distance) = self.anchor(inst.inputs[base]);
            (inst.inputs[base], inst.inputs[index]) =
                (anchor, self.target.constant(distance.wrapping_add((offset as i32).into())));
        }
    }

    /// Follows what an instruction does to memory. For a load, gives its result if that is known.
    fn visit_access(&mut self, inst: &Inst) -> Option<Operand> {
        let target = self.target;
        let effects = target.operations[&inst.op.operation()?].effects;
        let (Some(footprint), Some(span)) = (plain_access(inst, target), self.linears.span(inst, target)) else {
            // A volatile access may tell of a change that a device has made.
            if effects.is_observable() || inst.access.is_some_and(|access| access.volatile) {
                self.memory.clear();
            }
            return None;
        };
        let (load, value) = if footprint.writes {
            self.memory.retain(|known| known.survives(&footprint, &span));
            let class = target.classes.iter().find(|class| inst.op == Op::Machine(class.store))?;
            (Op::Machine(class.load), inst.inputs[1])
        } else {
            let is_plain = matches!(target.meaning(&inst.op), Meaning::Load(_));
            let is_simple = is_plain || (inst.inputs.len() == 2 && Linears::address_inputs(inst, target).is_some());
            let (&[output], true) = (&inst.outputs[..], is_simple) else { return None };
            let is_same = |known: &&Known| {
                known.load == inst.op
                    && known.span.address == span.address
                    && known.footprint.access.space == footprint.access.space
            };
            if let Some(known) = self.memory.iter().find(is_same) {
                return Some(known.value);
            }
            (inst.op.clone(), output.into())
        };
        if inst.guard.is_none() && value != Operand::Undefined {
            self.memory.drain(..self.memory.len().saturating_sub(REUSE_WINDOW));
            self.memory.push(Known { load, span, footprint, value });
        }
        None
    }
}

impl Known {
    fn survives(&self, store: &Footprint<()>, written: &Span) -> bool {
        match written.address.clone().minus(&self.span.address).as_constant() {
            // No address has more than 32 bits.
            Some(distance) => {
                distance as u32 >= self.span.shape.size && (distance as u32).wrapping_neg() >= written.shape.size
            }
            None => !store.conflicts_with(&self.footprint),
        }
    }
}
