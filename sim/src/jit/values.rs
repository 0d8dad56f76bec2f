//! The values of one block: straight-line code in single-assignment form, simplified as it is built.
//!
//! Every value is an unsigned number with a known bound on its bits, which removes most of the masks that the widths
//! of ports and buses call for. Doing this here, with constants and repeats, lets Cranelift run without its optimiser.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use tram_adf::SpaceId;
use tram_osal::{BinaryOp, Comparison, KnownBits, Rotation, Term};

use crate::lanes::LaneOp;
use crate::step::{Slot, mask};

define_index_type! {
    pub(super) struct Value = u32;
}

/// What can be read and written at a computed place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Bank {
    Memory(SpaceId),
    /// For the indexed arrays among them.
    Slots,
}

/// How a value is made. An operator is 64 bits wide if it is `wide`, and otherwise 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Constant(u64),
    /// The slot's contents when the block starts.
    Slot(Slot),
    /// The vector in this slot and the next when the block starts.
    Slots(Slot),
    /// The vector of two limbs.
    Join {
        low: Value,
        high: Value,
    },
    Limb {
        vector: Value,
        is_high: bool,
    },
    /// As in a [lane form](crate::lanes::Instruction::Lanes).
    Lanes {
        op: LaneOp,
        bits: u8,
        operands: [Value; 3],
    },
    /// A division here can neither be by zero nor overflow.
    Binary {
        op: BinaryOp,
        wide: bool,
        a: Value,
        b: Value,
    },
    RotateLeft {
        wide: bool,
        a: Value,
        count: Value,
    },
    Max {
        a: Value,
        b: Value,
    },
    Compare {
        op: Comparison,
        wide: bool,
        a: Value,
        b: Value,
    },
    Select {
        condition: Value,
        set: Value,
        clear: Value,
    },
    /// From 8, 16 or 32 bits.
    SignExtend {
        from_bits: u8,
        wide: bool,
        a: Value,
    },
    SwapBytes {
        bytes: u8,
        a: Value,
    },
    /// A fused multiply-add of floats with so many bits.
    MulAdd([Value; 3], u8),
    /// An entry of [`Code::functions`](crate::step::Code::functions).
    Function {
        index: u32,
        a: Value,
        b: Value,
    },
    /// Little-endian, at an offset in bytes that lies within the bank. 16 bytes are a vector.
    Read {
        bank: Bank,
        bytes: u8,
        offset: Value,
    },
    Write {
        bank: Bank,
        bytes: u8,
        offset: Value,
        value: Value,
    },
    /// Sets this input of the next call.
    Argument {
        index: u32,
        value: Value,
    },
    /// Gives up if `trouble` is not zero, and otherwise runs an entry of [`Code::calls`](crate::step::Code::calls) if
    /// `when` is 1, in the block's cycle `cycle`. Its value is 1 if the block must then give up.
    Call {
        index: u32,
        cycle: u32,
        when: Value,
        trouble: Value,
    },
    /// This output of the last call.
    Answer {
        index: u32,
    },
}

impl Op {
    pub fn has_effect(self) -> bool {
        matches!(self, Self::Write { .. } | Self::Argument { .. } | Self::Call { .. })
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        let operands = match self {
            Self::Constant(_) | Self::Slot(_) | Self::Slots(_) | Self::Answer { .. } => [None; 3],
            Self::SignExtend { a, .. }
            | Self::SwapBytes { a, .. }
            | Self::Limb { vector: a, .. }
            | Self::Argument { value: a, .. }
            | Self::Read { offset: a, .. } => [Some(a), None, None],
            Self::Binary { a, b, .. }
            | Self::RotateLeft { a, count: b, .. }
            | Self::Max { a, b }
            | Self::Join { low: a, high: b }
            | Self::Compare { a, b, .. }
            | Self::Function { a, b, .. }
            | Self::Call { when: a, trouble: b, .. }
            | Self::Write { offset: a, value: b, .. } => [Some(a), Some(b), None],
            Self::Select { condition, set, clear } => [Some(condition), Some(set), Some(clear)],
            Self::Lanes { operands, .. } | Self::MulAdd(operands, _) => operands.map(Some),
        };
        operands.into_iter().flatten()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub op: Op,
    /// The value is below 2 to this power. It is a vector if that is more than 64.
    pub bits: u8,
}

/// A one-bit value, or its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Truth {
    pub bit: Value,
    pub inverted: bool,
}

impl Truth {
    pub const ALWAYS: Self = Self { bit: ZERO, inverted: true };
    pub const NEVER: Self = Self { bit: ZERO, inverted: false };
}

impl std::ops::Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        Self { inverted: !self.inverted, ..self }
    }
}

pub(super) const ZERO: Value = Value::from_raw_unchecked(0);

pub(super) struct Values {
    /// Each after its operands; reads and writes in the order in which they happen.
    pub nodes: IndexVec<Value, Node>,
    known: FxHashMap<Op, Value>,
    /// What [`join`](Self::join) has made of each two limbs.
    pub joined: FxHashMap<[Value; 2], Value>,
}

impl Values {
    pub fn new() -> Self {
        let mut values = Self { nodes: IndexVec::new(), known: FxHashMap::default(), joined: FxHashMap::default() };
        values.constant(0);
        values
    }

    /// A value that depends on its operands alone.
    pub fn pure(&mut self, op: Op, bits: u8) -> Value {
        *self.known.entry(op).or_insert_with(|| self.nodes.push(Node { op, bits }))
    }

    pub fn access(&mut self, op: Op, bits: u8) -> Value {
        self.nodes.push(Node { op, bits })
    }

    pub fn constant(&mut self, value: u64) -> Value {
        self.pure(Op::Constant(value), (64 - value.leading_zeros()) as u8)
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        if let Op::Constant(number) = self.nodes[value].op { Some(number) } else { None }
    }

    pub fn bits(&self, value: Value) -> u8 {
        self.nodes[value].bits
    }

    /// The low bits of a value.
    pub fn cut(&mut self, value: Value, bits: u8) -> Value {
        if self.bits(value) <= bits { value } else { self.with(BinaryOp::And, 64, value, mask(bits)) }
    }

    /// An operator with a constant second operand.
    pub fn with(&mut self, op: BinaryOp, bits: u8, a: Value, b: u64) -> Value {
        let b = self.constant(b);
        self.binary(op, bits, a, b)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Or, 64, a, b)
    }

    /// The operands have at most `bits` bits. A division needs 32 or 64, and operands for which it is defined.
    pub fn binary(&mut self, op: BinaryOp, bits: u8, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        let (a, mut b) = if op.is_commutative() && self.as_constant(a).is_some() { (b, a) } else { (a, b) };
        if let Some(count) = self.as_constant(b).filter(|_| matches!(op, Shl | Shr | ShrU)) {
            b = self.constant(count % u64::from(bits));
        }
        let (a_bits, b_bits, known) = (self.bits(a), self.bits(b), self.as_constant(b));
        match (op, self.as_constant(a), known) {
            (_, Some(a), Some(b)) => return self.constant(op.compute(bits.into(), a, b).unwrap_or(0)),
            (Add | Sub | Or | Xor | Shl | Shr | ShrU, _, Some(0)) => return a,
            (And, _, Some(kept)) if kept & mask(a_bits) == mask(a_bits) => return a,
            (And, _, Some(kept)) if kept & mask(a_bits) == 0 => return ZERO,
            (ShrU, _, Some(count)) if count >= a_bits.into() => return ZERO,
            (And | Or, ..) if a == b => return a,
            (Add, None, None)
                if bits == 32
                    && let Some(sum) = self.merged_sums(a, b) =>
            {
                return sum;
            }
            _ => {}
        }
        if op == Or
            && let Some(rotation) = self.rotation(a, b)
        {
            return rotation;
        }
        // Bitwise operators give the same at any width, so they take the narrowest that holds their result.
        let is_bitwise = matches!(op, And | Or | Xor);
        let width = if is_bitwise || bits > 32 { 64 } else { 32 };
        let [of_a, of_b] = [a_bits, b_bits].map(|bits| KnownBits::unsigned(bits.into(), width));
        let bound = KnownBits::binary(op, of_a, of_b, known).significant() as u8;
        if bound == 0 {
            return ZERO;
        }
        let wide = if is_bitwise { bound > 32 } else { bits > 32 };
        let value = self.pure(Op::Binary { op, wide, a, b }, bound);
        self.cut(value, bits)
    }

    /// The rotation whose two halves these are, if they are. A machine that cannot rotate spells it in several moves.
    fn rotation(&mut self, one: Value, other: Value) -> Option<Value> {
        let Op::Binary { wide, .. } = self.nodes[one].op else { return None };
        let bits: u8 = if wide { 64 } else { 32 };
        let term = |value: Value| match self.nodes[value].op {
            Op::Constant(number) => Term::Constant(number),
            Op::Binary { op, wide: is_wide, a, b } if is_wide == wide => Term::Binary(op, a, b),
            _ => Term::Other,
        };
        let Rotation { value, left_count, .. } = Rotation::of_halves([one, other], bits.into(), term)?;
        Some(self.pure(Op::RotateLeft { wide, a: value, count: left_count }, bits))
    }

    /// The larger of two unsigned values.
    pub fn max(&mut self, a: Value, b: Value) -> Value {
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => self.constant(a.max(b)),
            (Some(0), _) => b,
            _ if a == b => a,
            _ => self.pure(Op::Max { a, b }, self.bits(a).max(self.bits(b))),
        }
    }

    pub fn sign_extend(&mut self, a: Value, from_bits: u8, bits: u8) -> Value {
        if self.bits(a) < from_bits || from_bits == bits {
            return a;
        }
        let (wide, full) = if bits > 32 { (true, 64) } else { (false, 32) };
        let extended = if matches!(from_bits, 8 | 16 | 32) && self.as_constant(a).is_none() {
            // The extension ignores the high bits, so they need not be cleared first.
            let a = match self.nodes[a].op {
                Op::Binary { op: BinaryOp::And, a, b, .. } if self.as_constant(b) == Some(mask(from_bits)) => a,
                _ => a,
            };
            self.pure(Op::SignExtend { from_bits, wide, a }, full)
        } else {
            let top = self.with(BinaryOp::Shl, full, a, (full - from_bits).into());
            self.with(BinaryOp::Shr, full, top, (full - from_bits).into())
        };
        self.cut(extended, bits)
    }

    /// Compares two values of `bits` bits.
    pub fn compare(&mut self, op: Comparison, bits: u8, mut a: Value, mut b: Value) -> Value {
        if let Some((a, b)) = self.as_constant(a).zip(self.as_constant(b)) {
            return self.constant(op.holds(bits.into(), a, b).into());
        }
        let mut wide = self.bits(a).max(self.bits(b)) > 32;
        if matches!(op, Comparison::Gt | Comparison::Ge) {
            wide = bits > 32;
            [a, b] = [a, b].map(|operand| self.sign_extend(operand, bits, if wide { 64 } else { 32 }));
        }
        self.pure(Op::Compare { op, wide, a, b }, 1)
    }

    /// Compares a value with a constant, both unsigned.
    pub fn holds(&mut self, op: Comparison, a: Value, b: u64) -> Truth {
        let b = self.constant(b);
        let bit = self.compare(op, 64, a, b);
        self.truth(bit)
    }

    /// That a one-bit value is set.
    pub fn truth(&self, bit: Value) -> Truth {
        match self.nodes[bit].op {
            Op::Constant(number) => Truth { bit: ZERO, inverted: number != 0 },
            Op::Binary { op: BinaryOp::Xor, a, b, .. } if self.as_constant(b) == Some(1) => {
                Truth { bit: a, inverted: true }
            }
            _ => Truth { bit, inverted: false },
        }
    }

    /// 1 if it is true, and otherwise 0.
    pub fn number(&mut self, truth: Truth) -> Value {
        self.with(BinaryOp::Xor, 32, truth.bit, truth.inverted.into())
    }

    pub fn both(&mut self, a: Truth, b: Truth) -> Truth {
        match (a, b) {
            (Truth::ALWAYS, other) | (other, Truth::ALWAYS) => other,
            _ if a == b => a,
            _ if a == !b || a == Truth::NEVER || b == Truth::NEVER => Truth::NEVER,
            _ => {
                let (a, b) = (self.number(a), self.number(b));
                let bit = self.binary(BinaryOp::And, 32, a, b);
                self.truth(bit)
            }
        }
    }

    pub fn either(&mut self, a: Truth, b: Truth) -> Truth {
        !self.both(!a, !b)
    }

    /// What is left of `truth` where `fact` is true.
    pub fn given(&self, fact: Truth, truth: Truth) -> Truth {
        let refuted = |part| self.truth(part) == !fact;
        match self.nodes[truth.bit].op {
            _ if truth.bit == ZERO => truth,
            _ if truth.bit == fact.bit => Truth { bit: ZERO, inverted: truth == fact },
            Op::Binary { op: BinaryOp::And, a, b, .. } if refuted(a) || refuted(b) => Truth { bit: ZERO, ..truth },
            _ => truth,
        }
    }

    /// What `value` is where `fact` is true.
    pub fn assuming(&self, fact: Truth, value: Value) -> Value {
        match self.nodes[value].op {
            Op::Select { condition, set, clear } if condition == fact.bit => {
                if fact.inverted {
                    clear
                } else {
                    set
                }
            }
            _ => value,
        }
    }

    pub fn select(&mut self, truth: Truth, then: Value, otherwise: Value) -> Value {
        let (then, otherwise) = (self.assuming(truth, then), self.assuming(!truth, otherwise));
        let (set, clear) = if truth.inverted { (otherwise, then) } else { (then, otherwise) };
        if truth.bit == ZERO || set == clear {
            return clear;
        }
        self.pure(Op::Select { condition: truth.bit, set, clear }, self.bits(set).max(self.bits(clear)))
    }
}
