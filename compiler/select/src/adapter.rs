//! One plain instruction beside a match, to undo what LLVM merged into it: an inversion, or part of a shift.

use tram_ir::{Inst, Op, Operand, Value};
use tram_osal::{BinaryOp, OpId};
use tram_target::Target;

use crate::expression::{Action, Arg, Expression};
use crate::word::Word;

/// An operator and a constant, applied to one operand of an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Adapter {
    pub side: Side,
    pub op: OpId,
    operator: BinaryOp,
    pub constant: u64,
    word: Word,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Input(usize),
    Output,
}

impl Adapter {
    /// Nothing if the machine lacks the operator.
    pub fn new(target: &Target, side: Side, operator: BinaryOp, constant: u64) -> Option<Self> {
        Some(Self { side, op: target.binary(operator)?, operator, constant, word: Word::of(target) })
    }

    pub fn compute(self, bits: u64) -> u64 {
        self.operator.compute(self.word.bits, bits, self.constant).unwrap_or(0)
    }

    pub fn operand(self) -> Operand {
        self.word.operand(self.constant)
    }

    pub fn append(self, expression: &mut Expression, arg: Arg) -> Arg {
        Arg::Result(
            expression.push(Action::Machine(self.op), smallvec::smallvec![arg, Arg::Constant(self.constant)]),
            0,
        )
    }

    /// The instruction and the adapter in their order, with the value `link` between them.
    pub fn attach(self, mut inst: Inst, link: Value) -> [Inst; 2] {
        let line = inst.line;
        let own = |input, output| Inst::new(Op::Machine(self.op), &[input, self.operand()], &[output], line);
        match self.side {
            Side::Input(index) => [own(std::mem::replace(&mut inst.inputs[index], link.into()), link), inst],
            Side::Output => {
                let output = std::mem::replace(&mut inst.outputs[0], link);
                [inst, own(link.into(), output)]
            }
        }
    }
}
