//! Makes and copies instructions, for passes that rewrite a block.

use rustc_hash::FxHashMap;
use tram_osal::{BinaryOp, Comparison};

use tram_ir::{Condition, Function, Inst, Line, Note, Op, Operand, Type, Value};
use tram_target::{Meaning, Target};

pub(crate) struct Emitter<'a> {
    pub target: &'a Target<'a>,
    pub function: &'a mut Function,
    pub insts: Vec<Inst>,
    pub line: Line,
}

/// Whether the machine has what [`Emitter::both`] and [`Emitter::blend`] use.
pub(crate) fn has_logic(target: &Target) -> bool {
    [BinaryOp::And, BinaryOp::Or, BinaryOp::Xor].into_iter().all(|operator| target.binary(operator).is_some())
}

impl Emitter<'_> {
    pub fn push(&mut self, op: Op, inputs: &[Operand]) -> Operand {
        let ty = match op.operation() {
            Some(op) => Type::of(&self.target.opset.operation(op).outputs[0]),
            None => Type::WORD,
        };
        self.push_typed(op, inputs, ty)
    }

    fn push_typed(&mut self, op: Op, inputs: &[Operand], ty: Type) -> Operand {
        let result = self.function.new_value(ty);
        self.insts.push(Inst::new(op, inputs, &[result], self.line));
        result.into()
    }

    /// The constant word that a number is.
    pub fn constant(&self, number: i64) -> Operand {
        self.target.constant(number)
    }

    /// The caller has checked that the machine has the operator.
    pub fn binary(&mut self, operator: BinaryOp, left: Operand, right: Operand) -> Operand {
        let op = self.target.binary(operator).expect("the machine has the operator");
        self.push(Op::Machine(op), &[left, right])
    }

    pub fn select(&mut self, condition: Condition, holds: Operand, fails: Operand) -> Operand {
        match (holds, fails) {
            _ if holds == fails => holds,
            (Operand::Undefined, other) | (other, Operand::Undefined) => other,
            _ => {
                // Two constants that differ are words.
                let ty = self.function.type_of(holds).or(self.function.type_of(fails)).unwrap_or(Type::WORD);
                let [set, clear] = if condition.inverted { [fails, holds] } else { [holds, fails] };
                self.push_typed(Op::Select, &[set, clear, condition.operand], ty)
            }
        }
    }

    /// That `left` is above `right`, unsigned.
    pub fn above(&mut self, left: Operand, right: Operand) -> Option<Condition> {
        self.compare(Comparison::GtU, [left, right]).or_else(|| Some(!self.compare(Comparison::GeU, [right, left])?))
    }

    pub fn equal(&mut self, left: Operand, right: Operand) -> Option<Condition> {
        self.compare(Comparison::Eq, [left, right]).or_else(|| Some(!self.compare(Comparison::Ne, [left, right])?))
    }

    fn compare(&mut self, comparison: Comparison, [left, right]: [Operand; 2]) -> Option<Condition> {
        let forms = [(false, [left, right]), (true, [right, left])];
        let find = |(swapped, inputs)| Some((self.target.find(Meaning::Compare(comparison, swapped))?, inputs));
        let (op, inputs) = forms.into_iter().find_map(find)?;
        Some(Condition { operand: self.push(Op::Machine(op), &inputs), inverted: false })
    }

    /// A selection by arithmetic alone.
    pub fn blend(&mut self, flag: Operand, set: Operand, clear: Operand) -> Operand {
        let mask = self.binary(BinaryOp::Add, flag, Operand::Const(u32::MAX));
        if set == Operand::Const(0) {
            return self.binary(BinaryOp::And, clear, mask);
        }
        let difference = self.binary(BinaryOp::Xor, set, clear);
        let change = self.binary(BinaryOp::And, difference, mask);
        self.binary(BinaryOp::Xor, set, change)
    }

    /// The condition that holds where both do. Their operands must be 0 or 1 everywhere.
    pub fn both(&mut self, first: Condition, second: Condition) -> Condition {
        let (plain, other) = if first.inverted { (second, first) } else { (first, second) };
        let (left, right) = (plain.operand, other.operand);
        let greater = [Comparison::GtU, Comparison::Gt].map(|it| self.target.find(Meaning::Compare(it, false)));
        let operand = match (plain.inverted, other.inverted, greater[0].or(greater[1])) {
            (true, ..) => self.binary(BinaryOp::Or, left, right),
            (false, false, _) => self.binary(BinaryOp::And, left, right),
            (false, true, Some(greater)) => self.push(Op::Machine(greater), &[left, right]),
            (false, true, None) => {
                let negated = self.binary(BinaryOp::Xor, right, Operand::Const(1));
                self.binary(BinaryOp::And, left, negated)
            }
        };
        Condition { operand, inverted: plain.inverted }
    }
}

/// New names for values, as instructions are copied.
pub(crate) struct Renaming(FxHashMap<Value, Operand>);

impl Renaming {
    pub fn new(old: &[Value], new: impl IntoIterator<Item = Operand>) -> Self {
        Self(old.iter().copied().zip(new).collect())
    }

    pub fn of(&self, operand: Operand) -> Operand {
        operand.value().and_then(|value| self.0.get(&value)).copied().unwrap_or(operand)
    }

    /// The notes of instructions that have been copied.
    pub fn notes(&self, notes: &[Note]) -> Vec<Note> {
        let mut copies = notes.to_vec();
        copies.iter_mut().for_each(|note| note.rewrite_operands(|operand| *operand = self.of(*operand)));
        copies
    }

    pub fn copy(&mut self, insts: &[Inst], function: &mut Function) -> Vec<Inst> {
        let mut copies = insts.to_vec();
        for inst in &mut copies {
            inst.operands_mut().for_each(|operand| *operand = self.of(*operand));
            for output in &mut inst.outputs {
                let old = std::mem::replace(output, function.new_value_like(*output));
                self.0.insert(old, (*output).into());
            }
        }
        copies
    }
}
