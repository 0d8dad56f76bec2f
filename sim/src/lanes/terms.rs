//! Terms: signed 64-bit integers with known ranges, simplified as they are built.
//!
//! A term has no width, so the same sum serves lanes of any size, and its range tells which sizes hold it exactly.
//! Arithmetic wraps at 64 bits, and a term that may wrap has the whole range.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use tram_osal::{mask, signed as sign_extend};

use super::Origin;
use crate::step::Function;

define_index_type! {
    pub(super) struct TermId = u32;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Constant(i64),
    /// Zero-extended from this many bits.
    Limb(Origin, u32),
    /// `bits` bits of a term, from bit `shift` on.
    Field {
        of: TermId,
        shift: u32,
        bits: u32,
        signed: bool,
    },
    /// A commutative operator has a constant second.
    Binary(Operator, TermId, TermId),
    Abs(TermId),
    /// `[flag, if_set, if_clear]`. A *flag* is a term that is 0 or 1.
    Select([TermId; 3]),
    /// Of the low bits of its operands. The result is zero-extended.
    Function(Function, TermId, TermId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operator {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Min,
    Max,
    Equal,
    Greater,
    /// Counts are 0 to 63.
    ShiftLeft,
    /// This and the next are by a count that is not constant, since that makes a field.
    ShiftRight,
    /// Of a term that may be negative.
    ShiftRightUnsigned,
}

/// The least and the greatest value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range(pub i64, pub i64);

impl Range {
    const WHOLE: Self = Self(i64::MIN, i64::MAX);

    /// The values of an integer type. One of 64 bits holds every term.
    pub fn of_type(bits: u32, signed: bool) -> Self {
        match (bits, signed) {
            (64.., _) => Self::WHOLE,
            (_, true) => Self(-1 << (bits - 1), mask(bits - 1) as i64),
            (_, false) => Self(0, mask(bits) as i64),
        }
    }

    /// The least range with these values, unless they wrap.
    pub fn spanning<const N: usize>(values: [i128; N]) -> Self {
        let ends = [values.iter().min(), values.iter().max()].map(|end| i64::try_from(*end?).ok());
        ends[0].zip(ends[1]).map_or(Self::WHOLE, |(low, high)| Self(low, high))
    }

    /// Whether a type of that kind holds it. No unsigned one holds a negative value.
    pub fn fits(self, bits: u32, signed: bool) -> bool {
        let Self(low, high) = Self::of_type(bits, signed);
        low <= self.0 && self.1 <= high && (signed || self.0 >= 0)
    }

    fn union(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    /// The bits that may be set.
    fn ones(self) -> u64 {
        if self.0 < 0 { u64::MAX } else { mask(i64::BITS - self.1.leading_zeros()) }
    }
}

struct Entry {
    term: Term,
    range: Range,
    /// The bits that may be set.
    ones: u64,
    depth: u32,
}

#[derive(Default)]
pub(super) struct Terms {
    entries: IndexVec<TermId, Entry>,
    known: FxHashMap<Term, TermId>,
    fields: FxHashMap<(TermId, u32, u32, bool), TermId>,
}

impl std::ops::Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.entries[id].term
    }
}

impl Term {
    pub fn operands(&self) -> smallvec::SmallVec<[TermId; 3]> {
        match *self {
            Self::Constant(_) | Self::Limb(..) => smallvec::smallvec![],
            Self::Field { of, .. } | Self::Abs(of) => smallvec::smallvec![of],
            Self::Binary(_, a, b) | Self::Function(_, a, b) => smallvec::smallvec![a, b],
            Self::Select(operands) => operands.into(),
        }
    }
}

impl Terms {
    pub fn range(&self, id: TermId) -> Range {
        self.entries[id].range
    }

    fn ones(&self, id: TermId) -> u64 {
        self.entries[id].ones
    }

    /// How many low bits may be set.
    pub fn significant(&self, id: TermId) -> u32 {
        u64::BITS - self.ones(id).leading_zeros()
    }

    pub fn depth(&self, id: TermId) -> u32 {
        self.entries[id].depth
    }

    pub fn as_constant(&self, id: TermId) -> Option<i64> {
        if let Term::Constant(value) = self[id] { Some(value) } else { None }
    }

    pub fn as_binary(&self, id: TermId, operator: Operator) -> Option<[TermId; 2]> {
        if let Term::Binary(own, a, b) = self[id] { (own == operator).then_some([a, b]) } else { None }
    }

    /// Whether a type holds all of these.
    pub fn all_fit(&self, ids: &[TermId], bits: u32, signed: bool) -> bool {
        ids.iter().all(|&id| self.range(id).fits(bits, signed))
    }

    /// Whether the type of this width that holds all of these is signed; none if neither does.
    pub fn signedness(&self, ids: &[TermId], bits: u32) -> Option<bool> {
        [true, false].into_iter().find(|&signed| self.all_fit(ids, bits, signed))
    }

    /// The simplest term with the same low bits.
    pub fn peel(&self, id: TermId, low_bits: u32) -> TermId {
        match self[id] {
            Term::Field { of, shift: 0, bits, .. } if bits >= low_bits => self.peel(of, low_bits),
            _ => id,
        }
    }

    fn intern(&mut self, term: Term, range: Range, ones: u64) -> TermId {
        if let Some(&id) = self.known.get(&term) {
            return id;
        }
        let ones = ones & range.ones();
        let range = i64::try_from(ones).map_or(range, |most| Range(range.0.max(0), range.1.min(most)));
        let depth = term.operands().iter().map(|&operand| self.depth(operand) + 1).max().unwrap_or(0);
        let id = self.entries.push(Entry { term: term.clone(), range, ones, depth });
        self.known.insert(term, id);
        id
    }

    pub fn constant(&mut self, value: i64) -> TermId {
        self.intern(Term::Constant(value), Range(value, value), value as u64)
    }

    pub fn limb(&mut self, origin: Origin, bits: u32) -> TermId {
        self.intern(Term::Limb(origin, bits), Range::of_type(bits, false), u64::MAX)
    }

    pub fn function(&mut self, function: Function, a: TermId, b: TermId) -> TermId {
        self.intern(Term::Function(function, a, b), Range::of_type(function.bits.into(), false), u64::MAX)
    }

    /// The low bits of a term, extended.
    pub fn cut(&mut self, of: TermId, bits: u32, signed: bool) -> TermId {
        self.field(of, 0, bits, signed)
    }

    /// The field must end within 64 bits.
    pub fn field(&mut self, of: TermId, shift: u32, bits: u32, signed: bool) -> TermId {
        if bits == 64 || shift == 0 && self.range(of).fits(bits, signed) {
            return of;
        } else if let Some(&field) = self.fields.get(&(of, shift, bits, signed)) {
            return field;
        }
        let ones = self.ones(of) >> shift & mask(bits);
        let field = match u64::BITS - ones.leading_zeros() {
            0 => self.constant(0),
            used if used < bits => self.field(of, shift, used, false),
            _ => self.full_field(of, shift, bits, signed),
        };
        self.fields.insert((of, shift, bits, signed), field);
        field
    }

    /// A field whose top bit may be set.
    fn full_field(&mut self, of: TermId, shift: u32, bits: u32, signed: bool) -> TermId {
        match self[of] {
            Term::Constant(value) => {
                let field = value as u64 >> shift & mask(bits);
                self.constant(if signed { sign_extend(field, bits) } else { field as i64 })
            }
            Term::Field { of, shift: start, bits: length, .. } if shift + bits <= length => {
                self.field(of, start + shift, bits, signed)
            }
            Term::Field { of, shift: start, bits: length, signed: true } if signed => {
                let shift = shift.min(length - 1);
                self.field(of, start + shift, length - shift, true)
            }
            Term::Binary(Operator::ShiftLeft, of, count) if let Some(count) = self.as_constant(count) => {
                let gap = (count as u32).saturating_sub(shift);
                let field = self.field(of, shift + gap - count as u32, bits - gap, signed);
                self.with(Operator::ShiftLeft, field, gap.into())
            }
            Term::Binary(operator @ (Operator::And | Operator::Or | Operator::Xor), a, b) => {
                let [a, b] = [a, b].map(|operand| self.field(operand, shift, bits, signed));
                self.binary(operator, a, b)
            }
            Term::Select([flag, set, clear]) if shift > 0 => {
                let [set, clear] = [set, clear].map(|arm| self.field(arm, shift, bits, signed));
                self.select(flag, set, clear)
            }
            _ => {
                let whole @ Range(low, high) = self.range(of);
                let is_shift = whole.fits(shift + bits, signed);
                let range = if is_shift { Range(low >> shift, high >> shift) } else { Range::of_type(bits, signed) };
                let ones = if signed { u64::MAX } else { self.ones(of) >> shift };
                self.intern(Term::Field { of, shift, bits, signed }, range, ones)
            }
        }
    }

    /// An operator with a constant second operand.
    pub fn with(&mut self, operator: Operator, a: TermId, b: i64) -> TermId {
        let b = self.constant(b);
        self.binary(operator, a, b)
    }

    pub fn binary(&mut self, operator: Operator, a: TermId, b: TermId) -> TermId {
        use Operator::*;
        let commutes = matches!(operator, Add | Mul | And | Or | Xor | Min | Max | Equal);
        let (a, b) = if commutes && self.as_constant(a).is_some() { (b, a) } else { (a, b) };
        let (of_a, of_b) = (self.range(a), self.range(b));
        match (operator, self.as_constant(a), self.as_constant(b)) {
            (_, Some(a), Some(b)) => return self.constant(operator.compute(a, b)),
            (Add | Sub | Or | Xor | ShiftLeft, _, Some(0)) | (Mul, _, Some(1)) | (And, _, Some(-1)) => return a,
            (And | Mul, _, Some(0)) => return b,
            (And, _, Some(kept @ 1..)) if kept & kept.wrapping_add(1) == 0 => {
                return self.cut(a, kept.count_ones(), false);
            }
            (ShiftRight | ShiftRightUnsigned, _, Some(count)) => {
                return self.field(a, count as u32, 64 - count as u32, operator == ShiftRight);
            }
            (ShiftRightUnsigned, ..) if of_a.0 >= 0 => return self.binary(ShiftRight, a, b),
            (Add, ..) if self.ones(a) & self.ones(b) == 0 => return self.binary(Or, a, b),
            (Min | Max, ..) if of_a.1 <= of_b.0 => return if operator == Min { a } else { b },
            (Min | Max, ..) if of_b.1 <= of_a.0 => return if operator == Min { b } else { a },
            _ => {}
        }
        let (ones_a, ones_b) = (self.ones(a), self.ones(b));
        let ones = match (operator, self.as_constant(b)) {
            (And, _) => ones_a & ones_b,
            (Or | Xor | Min | Max, _) => ones_a | ones_b,
            (ShiftLeft, Some(count)) => ones_a << count,
            _ => u64::MAX,
        };
        let range = match (operator, self.as_binary(a, Max), self.as_binary(b, Min)) {
            (Sub, Some([x, y]), Some(pair)) if pair == [x, y] || pair == [y, x] => {
                let Range(low, high) = Sub.range(self.range(x), self.range(y));
                Range::spanning([0, i128::from(low).abs(), i128::from(high).abs()])
            }
            _ => operator.range(of_a, of_b),
        };
        self.intern(Term::Binary(operator, a, b), range, ones)
    }

    /// The distance between two terms, which needs no more bits than they have.
    pub fn distance(&mut self, a: TermId, b: TermId) -> TermId {
        let [high, low] = [Operator::Max, Operator::Min].map(|operator| self.binary(operator, a, b));
        self.binary(Operator::Sub, high, low)
    }

    pub fn abs(&mut self, of: TermId) -> TermId {
        let range @ Range(low, high) = self.range(of);
        match self.as_binary(of, Operator::Sub) {
            _ if low >= 0 => of,
            Some([a, b]) if range != Range::WHOLE => self.distance(a, b),
            _ => self.intern(Term::Abs(of), Range::spanning([0, -i128::from(low), high.max(0).into()]), u64::MAX),
        }
    }

    /// The flag that a flag is the opposite of, if it is written so.
    pub fn as_negation(&self, flag: TermId) -> Option<TermId> {
        let [inner, one] = self.as_binary(flag, Operator::Xor)?;
        (self.as_constant(one) == Some(1) && self.range(inner).fits(1, false)).then_some(inner)
    }

    pub fn select(&mut self, flag: TermId, set: TermId, clear: TermId) -> TermId {
        match (self.as_constant(flag), self.as_negation(flag)) {
            (Some(0), _) => clear,
            (Some(_), _) => set,
            (_, Some(opposite)) => self.select(opposite, clear, set),
            _ if set == clear => set,
            _ => {
                let (range, ones) = (self.range(set).union(self.range(clear)), self.ones(set) | self.ones(clear));
                self.intern(Term::Select([flag, set, clear]), range, ones)
            }
        }
    }
}

impl Operator {
    pub fn compute(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Equal => (a == b).into(),
            Self::Greater => (a > b).into(),
            Self::ShiftLeft => a << b,
            Self::ShiftRight => a >> b,
            Self::ShiftRightUnsigned => (a as u64 >> b) as i64,
        }
    }

    fn range(self, a: Range, b: Range) -> Range {
        // These operators are monotonic in each operand, so their extremes lie at the corners.
        let corners = |apply: fn(i128, i128) -> i128| {
            Range::spanning([(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(a, b)| apply(a.into(), b.into())))
        };
        match self {
            Self::Add => corners(|a, b| a + b),
            Self::Sub => corners(|a, b| a - b),
            Self::Mul => corners(|a, b| a * b),
            Self::Min => corners(i128::min),
            Self::Max => corners(i128::max),
            Self::ShiftLeft => corners(|a, b| a << b),
            Self::ShiftRight => corners(|a, b| a >> b),
            Self::ShiftRightUnsigned => Range::WHOLE,
            Self::Equal | Self::Greater => Range(0, 1),
            Self::And | Self::Or | Self::Xor => {
                let both = a.union(b);
                Range::of_type((1..64).find(|&bits| both.fits(bits, true)).unwrap_or(64), true)
            }
        }
    }
}
