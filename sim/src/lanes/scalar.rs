//! Scalar terms, and the reductions within them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::FxBuildHasher;
use tram_osal::{BinaryOp, Comparison, mask};

use super::pack::extreme;
use super::terms::{Operator, Range, Term, TermId};
use super::{Instruction, LaneOp, Place, Recovery, VECTOR};

/// Fewer like terms are not worth a reduction.
const FEWEST_LANES: usize = 4;

/// Terms count as alike if they look so down to this depth.
const LIKENESS: u32 = 4;

impl Recovery {
    /// The whole term.
    pub(super) fn unsigned(&mut self, term: TermId) -> Option<Place> {
        self.scalar(term, if self.terms.significant(term) <= 32 { 32 } else { 64 })
    }

    /// The low 32 or 64 bits of the term.
    pub(super) fn scalar(&mut self, term: TermId, bits: u32) -> Option<Place> {
        self.spend(1)?;
        let term = self.terms.peel(term, bits);
        if let Some(&known) = self.scalars.get(&(term, bits)) {
            return Some(known);
        }
        let place = match self.terms[term].clone() {
            Term::Constant(value) => self.code.constant(value as u64 & mask(bits)),
            Term::Limb(origin, length) => {
                let limb = self.code.add(Instruction::Slot(origin.slot));
                if length > bits { self.code.cut(limb, bits) } else { limb }
            }
            Term::Field { of, shift, bits: length, signed } => {
                let length = length.min(bits);
                let field = self.bit_field(of, shift, length)?;
                if signed { self.code.sign_extend(field, length, bits) } else { field }
            }
            Term::Binary(Operator::Add, ..) => self.sum(term, bits)?,
            Term::Binary(operator @ (Operator::Min | Operator::Max), ..) => {
                let leaves = self.leaves(term, operator, 64)?;
                let exact = self.exact_bits(&leaves);
                let extreme = self.extreme(operator, &leaves, exact)?;
                self.resized(extreme, exact, bits)
            }
            Term::Binary(operator, a, b) => self.binary(operator, a, b, bits)?,
            Term::Abs(of) => {
                let (value, zero) = (self.scalar(of, 64)?, self.code.constant(0));
                let negated = self.code.binary(BinaryOp::Sub, 64, zero, value);
                let larger = self.choose(Operator::Max, value, negated, 64);
                self.code.cut(larger, bits)
            }
            Term::Select([flag, set, clear]) => {
                let condition = self.bit_field(flag, 0, 1)?;
                let (set, clear) = (self.scalar(set, bits)?, self.scalar(clear, bits)?);
                self.code.add(Instruction::Select { condition, set, clear })
            }
            Term::Function(function, a, b) => {
                let length = function.operand_bits.into();
                let (a, b) = (self.bit_field(a, 0, length)?, self.bit_field(b, 0, length)?);
                let result = self.code.add(Instruction::Function { function, a, b });
                self.code.cut(result, bits)
            }
        };
        self.scalars.insert((term, bits), place);
        Some(place)
    }

    fn bit_field(&mut self, of: TermId, shift: u32, length: u32) -> Option<Place> {
        let bits = (shift + length).next_multiple_of(32);
        let (mut value, count) = (self.scalar(of, bits)?, self.code.constant(shift.into()));
        if shift > 0 {
            value = self.code.binary(BinaryOp::ShrU, bits, value, count);
        }
        Some(if shift + length < bits { self.code.cut(value, length) } else { value })
    }

    /// The width at which these can be compared as signed numbers.
    fn exact_bits(&self, terms: &[TermId]) -> u32 {
        if self.terms.all_fit(terms, 32, true) { 32 } else { 64 }
    }

    /// A signed value at another width.
    fn resized(&mut self, value: Place, from_bits: u32, bits: u32) -> Place {
        if from_bits > bits { self.code.cut(value, bits) } else { self.code.sign_extend(value, from_bits, bits) }
    }

    fn binary(&mut self, operator: Operator, a: TermId, b: TermId, bits: u32) -> Option<Place> {
        let (op, own_bits) = match operator {
            Operator::Sub => (BinaryOp::Sub, bits),
            Operator::Mul => (BinaryOp::Mul, bits),
            Operator::And => (BinaryOp::And, bits),
            Operator::Or => (BinaryOp::Or, bits),
            Operator::Xor => (BinaryOp::Xor, bits),
            Operator::ShiftLeft if self.terms.range(b).1 < bits.into() => (BinaryOp::Shl, bits),
            Operator::ShiftLeft => (BinaryOp::Shl, 64),
            Operator::ShiftRight => (BinaryOp::Shr, 64),
            Operator::ShiftRightUnsigned => (BinaryOp::ShrU, 64),
            Operator::Equal | Operator::Greater => {
                let op = if operator == Operator::Equal { Comparison::Eq } else { Comparison::Gt };
                let bits = self.exact_bits(&[a, b]);
                let (a, b) = (self.scalar(a, bits)?, self.scalar(b, bits)?);
                return Some(self.code.add(Instruction::Compare { op, bits: bits as u8, a, b }));
            }
            Operator::Add | Operator::Min | Operator::Max => unreachable!("these may be reductions"),
        };
        let (a, b) = (self.scalar(a, own_bits)?, self.scalar(b, own_bits)?);
        let result = self.code.binary(op, own_bits, a, b);
        Some(self.resized(result, own_bits, bits))
    }

    fn choose(&mut self, operator: Operator, a: Place, b: Place, bits: u32) -> Place {
        let condition = self.code.add(Instruction::Compare { op: Comparison::Gt, bits: bits as u8, a, b });
        let (set, clear) = if operator == Operator::Max { (a, b) } else { (b, a) };
        self.code.add(Instruction::Select { condition, set, clear })
    }

    /// What a tree of one operator combines, as far as its low bits go.
    fn leaves(&mut self, root: TermId, operator: Operator, bits: u32) -> Option<Vec<TermId>> {
        let (mut leaves, mut open) = (Vec::new(), vec![root]);
        while let Some(term) = open.pop() {
            self.spend(1)?;
            let term = self.terms.peel(term, bits);
            match self.terms.as_binary(term, operator) {
                Some([a, b]) => open.extend([b, a]),
                None => leaves.push(term),
            }
        }
        Some(leaves)
    }

    /// The terms in groups of like ones, each in the order in which their inputs lie.
    fn groups(&self, terms: &[TermId]) -> Vec<Vec<TermId>> {
        let mut groups: BTreeMap<u64, Vec<_>> = BTreeMap::new();
        for &term in terms {
            let (mut shape, mut start) = (FxBuildHasher.build_hasher(), None);
            self.survey(term, LIKENESS, &mut shape, &mut start);
            groups.entry(shape.finish()).or_default().push((start, term));
        }
        groups.values_mut().for_each(|group| group.sort_by_key(|&(start, _)| start));
        groups.into_values().map(|group| group.into_iter().map(|(_, term)| term).collect()).collect()
    }

    /// Hashes what like terms have in common, and finds the first bit of an input that this one reads.
    fn survey(&self, term: TermId, depth: u32, shape: &mut impl Hasher, start: &mut Option<(u32, u32)>) {
        if let Some((origin, shift)) = self.as_input(term) {
            origin.port.hash(shape);
            start.get_or_insert((origin.slot, shift));
        } else if let Some(depth) = depth.checked_sub(1) {
            std::mem::discriminant(&self.terms[term]).hash(shape);
            if let Term::Binary(operator, ..) = self.terms[term] {
                operator.hash(shape);
            }
            self.terms[term].operands().into_iter().for_each(|operand| self.survey(operand, depth, shape, start));
        }
    }

    /// Combines the leaves, group by group where `reduce` can, and otherwise one by one.
    fn fold(
        &mut self,
        leaves: &[TermId],
        bits: u32,
        mut reduce: impl FnMut(&mut Self, &[TermId]) -> Option<Place>,
        mut combine: impl FnMut(&mut Self, Place, Place) -> Place,
    ) -> Option<Place> {
        let mut parts = Vec::new();
        for group in self.groups(leaves) {
            match (group.len() >= FEWEST_LANES).then(|| reduce(self, &group)).flatten() {
                Some(reduced) => parts.push(reduced),
                None => parts.extend(group.iter().map(|&it| self.scalar(it, bits)).collect::<Option<Vec<_>>>()?),
            }
        }
        parts.into_iter().reduce(|a, b| combine(self, a, b))
    }

    fn sum(&mut self, root: TermId, bits: u32) -> Option<Place> {
        let leaves = self.leaves(root, Operator::Add, bits)?;
        let add = |this: &mut Self, a, b| this.code.binary(BinaryOp::Add, bits, a, b);
        self.fold(&leaves, bits, |this, group| this.sum_of_lanes(group, bits), add)
    }

    fn sum_of_lanes(&mut self, terms: &[TermId], bits: u32) -> Option<Place> {
        let total = |end: fn(Range) -> i64| terms.iter().map(|&it| i128::from(end(self.terms.range(it)))).sum();
        let sum_bits = if Range::spanning([total(|it| it.0), total(|it| it.1)]).fits(32, true) { 32 } else { bits };
        let is_short_product = |&term: &TermId| {
            self.terms.as_binary(term, Operator::Mul).is_some_and(|factors| self.terms.all_fit(&factors, 16, true))
        };
        let mut parts = Vec::new();
        if sum_bits == 32 && terms.iter().all(is_short_product) {
            for chunk in terms.chunks(VECTOR as usize / 16) {
                let factors = [self.padded(&self.column(chunk, 0), 16)?, self.pack(&self.column(chunk, 1), 16)?];
                parts.push(self.code.lanes(LaneOp::PairProduct, 16, &factors));
            }
        } else {
            let narrower = [8, 16, 32].into_iter().filter(|&bits| bits < sum_bits);
            let mut types = narrower.filter_map(|bits| Some((bits, self.terms.signedness(terms, bits)?)));
            let (lane_bits, signed) = types.next().unwrap_or((sum_bits, true));
            for chunk in terms.chunks((VECTOR / lane_bits) as usize) {
                let vector = self.padded(chunk, lane_bits)?;
                parts.push(self.widened_sums(vector, lane_bits, sum_bits, signed));
            }
        }
        let vector = parts.into_iter().reduce(|a, b| self.code.lanes(LaneOp::Add, sum_bits, &[a, b]))?;
        let sum = self.code.lanes(LaneOp::Sum, sum_bits, &[vector]);
        Some(self.resized(sum, sum_bits, bits))
    }

    /// Fewer and wider lanes with the same sum.
    fn widened_sums(&mut self, vector: Place, from_bits: u32, bits: u32, signed: bool) -> Place {
        let sums = match from_bits {
            _ if from_bits == bits => return vector,
            8 | 16 => self.code.lanes(LaneOp::PairSum { signed }, from_bits, &[vector]),
            _ => {
                let halves =
                    [false, true].map(|is_high| self.code.lanes(LaneOp::Widen { signed, is_high }, 32, &[vector]));
                self.code.lanes(LaneOp::Add, 64, &halves)
            }
        };
        // The sum of two lanes leaves room for a sign.
        self.widened_sums(sums, 2 * from_bits, bits, true)
    }

    /// The terms, and then lanes of zeros.
    fn padded(&mut self, terms: &[TermId], bits: u32) -> Option<Place> {
        let operands = [self.pack(terms, bits)?, self.code.vector(bits, terms.iter().map(|_| -1))];
        let is_full = terms.len() as u32 * bits == VECTOR;
        Some(if is_full { operands[0] } else { self.code.lanes(LaneOp::And, bits, &operands) })
    }

    /// The least or the greatest of terms that fit `bits` as signed numbers.
    fn extreme(&mut self, operator: Operator, leaves: &[TermId], bits: u32) -> Option<Place> {
        let reduce = |this: &mut Self, group: &[TermId]| this.extreme_of_lanes(operator, group, bits);
        self.fold(leaves, bits, reduce, |this, a, b| this.choose(operator, a, b, bits))
    }

    fn extreme_of_lanes(&mut self, operator: Operator, terms: &[TermId], bits: u32) -> Option<Place> {
        let (lane_bits, signed) =
            [8, 16, 32].into_iter().find_map(|it| Some((it, self.terms.signedness(terms, it)?)))?;
        let (op, count) =
            (extreme(operator, signed), terms.len().next_power_of_two().min((VECTOR / lane_bits) as usize));
        // A term may be taken twice.
        let filled: Vec<_> = terms.iter().copied().cycle().take(terms.len().next_multiple_of(count)).collect();
        let parts = filled.chunks(count).map(|chunk| self.pack(chunk, lane_bits)).collect::<Option<Vec<_>>>()?;
        let mut vector = parts.into_iter().reduce(|a, b| self.code.lanes(op, lane_bits, &[a, b]))?;
        for step in (0..count.ilog2()).rev() {
            let upper = self.code.shuffle(vector, vector, &[(lane_bits / 8) << step]);
            vector = self.code.lanes(op, lane_bits, &[vector, upper]);
        }
        let first = self.code.lanes(LaneOp::First, lane_bits, &[vector]);
        Some(if signed { self.code.sign_extend(first, lane_bits, bits) } else { first })
    }
}
