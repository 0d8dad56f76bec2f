//! Propagates copies and constants, shares equal instructions within a block, and folds negations into conditions.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_osal::{BinaryOp, Comparison};

use tram_ir::{Cfg, Condition, End, Function, Inst, Op, Operand, Value};
use tram_target::{Meaning, Target, bits};

#[derive(Clone, Copy, Default)]
struct Facts {
    replacement: Option<Operand>,
    /// Where it is used as a condition, this may be tested the other way round.
    negation: Option<Operand>,
}

/// The values that are 0 or 1 wherever they are computed, even speculatively.
pub(super) struct Flags(Vec<bool>);

impl Flags {
    pub fn new(function: &Function, cfg: &Cfg, target: &Target) -> Self {
        let mut flags = Self(vec![false; function.types.len()]);
        for inst in cfg.order.iter().flat_map(|&block| &function.blocks[block].insts) {
            let is_flag = |input: usize| flags.contains(inst.inputs[input]);
            // If-conversion guards these, and then they give any word.
            let may_get_guard = inst.op.operation().is_some_and(|op| !target.operations[&op].effects.is_harmless());
            let bitwise =
                bits::of_bitwise(target.meaning(&inst.op), |input| if is_flag(input) { 1 } else { target.word_bits });
            let gives_flag = match (&inst.op, bitwise) {
                _ if inst.guard.is_some() || may_get_guard => false,
                (Op::Select, _) => is_flag(0) && is_flag(1),
                (_, Some(bits)) => bits <= 1,
                (Op::Machine(op), _) => {
                    let operation = &target.operations[op];
                    matches!(operation.bindings[0].outputs[..], [output] if output.bits == 1 && operation.bindings[0].exact)
                }
                _ => false,
            };
            inst.outputs.iter().for_each(|output| flags.0[output.index()] = gives_flag);
        }
        flags
    }

    pub fn contains(&self, operand: Operand) -> bool {
        match operand {
            Operand::Value(value) => self.0.get(value.index()) == Some(&true),
            other => matches!(other, Operand::Const(0 | 1)),
        }
    }
}

struct Folder<'a> {
    target: &'a Target<'a>,
    flags: Flags,
    facts: IndexVec<Value, Facts>,
    /// The values that are wider than a word.
    is_wide: IndexVec<Value, bool>,
}

pub(crate) fn run(function: &mut Function, target: &Target) {
    let cfg = Cfg::new(function);
    let facts = index_vec![Facts::default(); function.types.len()];
    let is_wide = function.types.iter().map(|ty| ty.bits() > target.word_bits).collect();
    let mut folder = Folder { target, flags: Flags::new(function, &cfg, target), facts, is_wide };
    for &id in &cfg.order {
        let block = &mut function.blocks[id];
        let mut seen: FxHashMap<_, SmallVec<[Value; 2]>> = FxHashMap::default();
        block.insts.retain_mut(|inst| {
            folder.rewrite(inst);
            if !folder.is_pure(inst) {
                return true;
            }
            // A constant has no type, and a call or a return would take it for a word.
            let is_wide = inst.outputs.first().is_some_and(|&output| folder.is_wide[output]);
            if let Some(operand) = folder.fold(inst).filter(|it| !is_wide || it.as_number().is_none()) {
                folder.facts[inst.outputs[0]].replacement = Some(operand);
                return false;
            }
            if is_wide
                && inst.op.operation().is_none()
                && inst.inputs.iter().take(2).all(|input| input.value().is_none())
            {
                return true;
            }
            let first = seen.entry((inst.op.clone(), inst.inputs.clone())).or_insert_with(|| inst.outputs.clone());
            for (&output, &same) in inst.outputs.iter().zip(first.iter()).filter(|(output, same)| output != same) {
                folder.facts[output].replacement = Some(same.into());
            }
            *first == inst.outputs
        });
        block.end.rewrite_operands(|operand| folder.replace(operand));
        block.notes.iter_mut().for_each(|note| note.rewrite_operands(|operand| folder.replace(operand)));
        if let End::Branch(condition, ..) = &mut block.end {
            folder.strip_negations(condition);
        }
    }
}

impl Folder<'_> {
    fn facts(&self, operand: Operand) -> Facts {
        operand.value().map_or_else(Facts::default, |value| self.facts[value])
    }

    fn replace(&self, operand: &mut Operand) {
        *operand = self.facts(*operand).replacement.unwrap_or(*operand);
    }

    fn strip_negations(&self, condition: &mut Condition) {
        while let Some(operand) = self.facts(condition.operand).negation {
            *condition = Condition { operand, inverted: !condition.inverted };
        }
    }

    fn rewrite(&self, inst: &mut Inst) {
        inst.operands_mut().for_each(|operand| self.replace(operand));
        inst.guard.iter_mut().for_each(|guard| self.strip_negations(guard));
        if inst.op == Op::Select {
            let mut condition = Condition { operand: inst.inputs[2], inverted: false };
            self.strip_negations(&mut condition);
            inst.inputs[2] = condition.operand;
            inst.inputs.swap(0, usize::from(condition.inverted));
        }
    }

    fn is_pure(&self, inst: &Inst) -> bool {
        match inst.op {
            Op::Machine(op) => inst.guard.is_none() && self.target.operations[&op].effects.is_pure(),
            _ => matches!(inst.op, Op::Copy | Op::Select),
        }
    }

    /// The operand that a pure instruction's only result equals.
    fn fold(&mut self, inst: &Inst) -> Option<Operand> {
        use BinaryOp::{Add, Or, Shl, Shr, ShrU, Sub, Xor};
        use Operand::Const;
        let &[output] = &inst.outputs[..] else { return None };
        match (&inst.op, self.target.meaning(&inst.op), &inst.inputs[..]) {
            (Op::Copy, _, &[only]) => return Some(only),
            (Op::Select, _, &[set, clear, Const(flag)]) => return Some(if flag & 1 == 1 { set } else { clear }),
            (Op::Select, _, &[set, clear, _]) if set == clear => return Some(set),
            (Op::Select, _, &[Const(1), Const(0), flag]) if self.flags.contains(flag) => return Some(flag),
            (_, Meaning::Binary(Add | Sub | Or | Xor | Shl | Shr | ShrU), &[other, Const(0)])
            | (_, Meaning::Binary(Add | Or | Xor), &[Const(0), other]) => return Some(other),
            (_, Meaning::Binary(BinaryOp::And), &[flag, Const(1)]) if self.flags.contains(flag) => return Some(flag),
            (_, Meaning::Binary(Xor), &[other, Const(1)] | &[Const(1), other]) => {
                self.facts[output].negation = Some(other)
            }
            (_, Meaning::Compare(test @ (Comparison::Eq | Comparison::Ne), _), &[flag, Const(word @ 0..=1)])
                if self.flags.contains(flag) =>
            {
                if (test == Comparison::Eq) == (word == 1) {
                    return Some(flag);
                }
                self.facts[output].negation = Some(flag);
            }
            _ => {}
        }
        let word = |input: &Operand| input.as_number().map(|number| self.target.unsigned(number));
        let words: SmallVec<[u64; 3]> = inst.inputs.iter().map(word).collect::<Option<_>>()?;
        let results = self.target.operations[&inst.op.operation()?].flat.as_ref()?.evaluate(&words).ok()?;
        Some(self.target.constant(results[0] as i64))
    }
}
