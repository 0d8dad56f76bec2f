//! Vectors among the values of a block.
//!
//! Moves, guards and results in flight all deal in limbs. A limb that is taken out of a vector remembers it, so that
//! where two are joined again the vector is back, and nothing is left of its way through the machine.

use index_vec::IndexVec;
use tram_osal::BinaryOp;

use super::values::{Op, Value, Values};
use crate::lanes::{Instruction, LaneForm, LaneOp, Place};
use crate::step::Function;

/// The [bits](super::values::Node::bits) of a vector.
pub(super) const VECTOR: u8 = 128;

impl Values {
    pub fn limb(&mut self, vector: Value, is_high: bool) -> Value {
        match self.nodes[vector].op {
            Op::Join { low, high } => {
                if is_high {
                    high
                } else {
                    low
                }
            }
            _ => self.pure(Op::Limb { vector, is_high }, 64),
        }
    }

    pub fn join(&mut self, low: Value, high: Value) -> Value {
        if let Some(&known) = self.joined.get(&[low, high]) {
            return known;
        }
        let vector = match (self.nodes[low].op, self.nodes[high].op) {
            (Op::Limb { vector, is_high: false }, Op::Limb { vector: other, is_high: true }) if vector == other => {
                vector
            }
            (Op::Slot(first), Op::Slot(second)) if second == first + 1 => self.pure(Op::Slots(first), VECTOR),
            (Op::Select { condition, .. }, Op::Select { condition: other, .. }) if condition == other => {
                let truth = self.truth(condition);
                let [set, clear] =
                    [truth, !truth].map(|fact| self.join(self.assuming(fact, low), self.assuming(fact, high)));
                self.select(truth, set, clear)
            }
            _ => self.pure(Op::Join { low, high }, VECTOR),
        };
        self.joined.insert([low, high], vector);
        vector
    }

    /// The vector of two limbs, if it is there without putting them together.
    pub fn as_joined(&mut self, low: Value, high: Value) -> Option<Value> {
        let vector = self.join(low, high);
        (!matches!(self.nodes[vector].op, Op::Join { .. }) || self.as_vector(vector).is_some()).then_some(vector)
    }

    /// The bits of a constant vector.
    pub fn as_vector(&self, vector: Value) -> Option<u128> {
        let Op::Join { low, high } = self.nodes[vector].op else { return None };
        Some(u128::from(self.as_constant(high)?) << 64 | u128::from(self.as_constant(low)?))
    }

    pub fn lanes(&mut self, op: LaneOp, bits: u8, operands: [Value; 3]) -> Value {
        self.pure(Op::Lanes { op, bits, operands }, if op.gives_scalar() { bits } else { VECTOR })
    }

    /// The sum of two words that each hold the sum of a vector's lanes. Adding the vectors first leaves one such sum,
    /// which takes the host longer than all the rest of a dot product.
    pub fn merged_sums(&mut self, a: Value, b: Value) -> Option<Value> {
        let ((first, first_rest), (second, second_rest)) = (self.as_sum(a)?, self.as_sum(b)?);
        let vector = self.lanes(LaneOp::Add, 32, [first, second, first]);
        let sum = self.lanes(LaneOp::Sum, 32, [vector; 3]);
        let rest = first_rest.into_iter().chain(second_rest).reduce(|a, b| self.binary(BinaryOp::Add, 32, a, b));
        Some(rest.map_or(sum, |rest| self.pure(Op::Binary { op: BinaryOp::Add, wide: false, a: rest, b: sum }, 32)))
    }

    /// The vector whose lanes a word is the sum of, and what else is added.
    fn as_sum(&self, word: Value) -> Option<(Value, Option<Value>)> {
        let summed = |value: Value| match self.nodes[value].op {
            Op::Lanes { op: LaneOp::Sum, bits: 32, operands } => Some(operands[0]),
            _ => None,
        };
        match self.nodes[word].op {
            Op::Binary { op: BinaryOp::Add, wide: false, a, b } => {
                [(b, a), (a, b)].into_iter().find_map(|(sum, rest)| Some((summed(sum)?, Some(rest))))
            }
            _ => Some((summed(word)?, None)),
        }
    }
}

/// The values of a lane form's results. `slots` has the value of each of its `Slot`s, in order.
pub(super) fn instantiate(values: &mut Values, form: &LaneForm, slots: &[Value], functions: &[Function]) -> Vec<Value> {
    let mut made: IndexVec<Place, Value> = IndexVec::with_capacity(form.instructions.len());
    let mut slots = slots.iter().copied();
    for &instruction in &form.instructions {
        made.push(match instruction {
            Instruction::Slot(_) => slots.next().expect("each has a value"),
            Instruction::Constant(number) => values.constant(number),
            Instruction::Binary { op, bits, a, b } => values.binary(op, bits, made[a], made[b]),
            Instruction::Compare { op, bits, a, b } => values.compare(op, bits, made[a], made[b]),
            Instruction::Select { condition, set, clear } => {
                values.select(values.truth(made[condition]), made[set], made[clear])
            }
            Instruction::SignExtend { from_bits, bits, a } => values.sign_extend(made[a], from_bits, bits),
            Instruction::Function { function, a, b } => {
                let index = functions.iter().position(|&known| known == function).expect("the routine's steps use it");
                values.pure(Op::Function { index: index as u32, a: made[a], b: made[b] }, function.bits)
            }
            Instruction::Join { low, high } => values.join(made[low], made[high]),
            Instruction::Limb { vector, is_high } => values.limb(made[vector], is_high),
            Instruction::Lanes { op, bits, operands } => values.lanes(op, bits, operands.map(|operand| made[operand])),
        });
    }
    form.results.iter().map(|&result| made[result]).collect()
}
