//! Packing: one vector from a term for each lane.
//!
//! Only the bits of a term that its lane holds have to be right. That carries down through sums and products. A
//! comparison or a right shift needs exact operands, so unless their ranges fit, it is done in wider lanes and narrowed.

use tram_osal::{Primitive, mask};

use super::terms::{Operator, Range, Term, TermId};
use super::{Instruction, LaneOp, Origin, Place, Recovery, VECTOR};
use crate::step::Function;

/// Lanes of up to so many kinds are packed kind by kind, and then merged.
const MOST_KINDS: usize = 4;

/// What lanes must have in common to be packed together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Constant,
    /// Whole bytes of inputs.
    Bytes,
    /// Any other field of inputs. Its shift counts from the start of its first byte.
    Input(Field),
    Field(Field),
    Binary(Operator),
    /// By this count.
    Shift(Operator, TermId),
    Abs,
    Select,
    Function(Function),
}

/// As much of a field as its lane holds.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Field {
    shift: u32,
    length: u32,
    signed: bool,
}

impl Recovery {
    /// A vector whose first lanes are the low bits of these terms. Any others are undefined.
    pub(super) fn pack(&mut self, terms: &[TermId], bits: u32) -> Option<Place> {
        self.spend(terms.len())?;
        let terms: Vec<_> = terms.iter().map(|&term| self.terms.peel(term, bits)).collect();
        if let Some(&known) = self.packed.get(&(terms.clone(), bits)) {
            return known;
        }
        // A way that leads back here is no way.
        self.packed.insert((terms.clone(), bits), None);
        let kinds: Vec<_> = terms.iter().map(|&term| self.kind(term, bits)).collect();
        let is_repeated = terms.iter().all(|&term| term == terms[0]);
        let vector = if is_repeated && kinds[0] != Kind::Constant {
            self.scalar(terms[0], bits.max(32)).map(|scalar| self.code.lanes(LaneOp::Splat, bits, &[scalar]))
        } else if let (8, Kind::Select | Kind::Shift(..)) = (bits, kinds[0])
            && let Some(picked) = self.pick(&terms)
        {
            Some(picked)
        } else if kinds.iter().all(|&kind| kind == kinds[0]) {
            self.pack_alike(kinds[0], &terms, bits)
        } else {
            self.merge(&terms, &kinds, bits, Self::pack)
        };
        self.packed.insert((terms, bits), vector);
        vector
    }

    /// The input that a term is a field of, and the bit at which it starts.
    pub(super) fn as_input(&self, term: TermId) -> Option<(&Origin, u32)> {
        match self.terms[term] {
            Term::Limb(ref origin, _) => Some((origin, 0)),
            Term::Field { of, shift, .. } if let Term::Limb(origin, _) = &self.terms[of] => Some((origin, shift)),
            _ => None,
        }
    }

    fn kind(&self, term: TermId, lane: u32) -> Kind {
        match self.terms[term] {
            Term::Constant(_) => Kind::Constant,
            Term::Limb(..) => Kind::Bytes,
            Term::Field { shift, bits, signed, .. } => {
                let field = Field { shift, length: bits.min(lane), signed: signed && bits < lane };
                match self.as_input(term) {
                    Some(_) if shift % 8 == 0 && bits >= lane => Kind::Bytes,
                    Some(_) => Kind::Input(Field { shift: shift % 8, ..field }),
                    None => Kind::Field(field),
                }
            }
            Term::Binary(
                op @ (Operator::ShiftLeft | Operator::ShiftRight | Operator::ShiftRightUnsigned),
                _,
                count,
            ) => Kind::Shift(op, count),
            Term::Binary(operator, ..) => Kind::Binary(operator),
            Term::Abs(_) => Kind::Abs,
            Term::Select(_) => Kind::Select,
            Term::Function(function, ..) => Kind::Function(function),
        }
    }

    /// Packs the lanes of each class by themselves, with copies of one of them in place of the others.
    fn merge<C: PartialEq>(
        &mut self,
        terms: &[TermId],
        classes: &[C],
        bits: u32,
        pack: impl Fn(&mut Self, &[TermId], u32) -> Option<Place>,
    ) -> Option<Place> {
        let firsts: Vec<_> = (0..terms.len()).filter(|&lane| !classes[..lane].contains(&classes[lane])).collect();
        let mut merged = None;
        for &first in Some(&firsts).filter(|firsts| firsts.len() <= MOST_KINDS)? {
            let is_own = |lane: usize| classes[lane] == classes[first];
            let own: Vec<_> = (0..terms.len()).map(|lane| terms[if is_own(lane) { lane } else { first }]).collect();
            let (own, taken) = (pack(self, &own, bits)?, (0..terms.len()).map(|lane| -i64::from(is_own(lane))));
            let taken = self.code.vector(bits, taken);
            merged = Some(merged.map_or(own, |rest| self.code.lanes(LaneOp::Blend, bits, &[taken, own, rest])));
        }
        merged
    }

    /// This operand of each term.
    pub(super) fn column(&self, terms: &[TermId], operand: usize) -> Vec<TermId> {
        terms.iter().map(|&term| self.terms[term].operands()[operand]).collect()
    }

    /// An operator on the first two operands of the terms.
    fn apply(&mut self, op: LaneOp, terms: &[TermId], bits: u32) -> Option<Place> {
        let operands = [self.pack(&self.column(terms, 0), bits)?, self.pack(&self.column(terms, 1), bits)?];
        Some(self.code.lanes(op, bits, &operands))
    }

    /// Whether the lanes that hold both operands of the terms exactly are signed; none if there are no such lanes.
    fn operand_signedness(&self, terms: &[TermId], bits: u32) -> Option<bool> {
        self.terms.signedness(&[self.column(terms, 0), self.column(terms, 1)].concat(), bits)
    }

    fn pack_alike(&mut self, kind: Kind, terms: &[TermId], bits: u32) -> Option<Place> {
        match kind {
            Kind::Constant => Some(self.code.vector(bits, terms.iter().filter_map(|&it| self.terms.as_constant(it)))),
            Kind::Bytes => self.gather(terms, bits),
            Kind::Input(field) => self.input_field(terms, bits, field),
            Kind::Field(field) => self.field(terms, bits, field),
            Kind::Binary(Operator::Add) => self.apply(LaneOp::Add, terms, bits),
            Kind::Binary(Operator::Sub) => self.apply(LaneOp::Sub, terms, bits),
            Kind::Binary(Operator::And) => self.apply(LaneOp::And, terms, bits),
            Kind::Binary(Operator::Or) => self.apply(LaneOp::Or, terms, bits),
            Kind::Binary(Operator::Xor) => self.apply(LaneOp::Xor, terms, bits),
            Kind::Binary(Operator::Mul) if bits > 8 => self.apply(LaneOp::Mul, terms, bits),
            Kind::Binary(Operator::Mul) => self.truncated(terms, bits, |this, half, wider| {
                let mut factor = |operand| {
                    let bytes = this.pack(&this.column(half, operand), bits)?;
                    Some(this.widened(bytes, bits, wider, false))
                };
                let factors = [factor(0)?, factor(1)?];
                Some(this.code.lanes(LaneOp::Mul, wider, &factors))
            }),
            Kind::Binary(operator @ (Operator::Min | Operator::Max)) => match self.operand_signedness(terms, bits) {
                Some(signed) => self.apply(extreme(operator, signed), terms, bits),
                None => self.clamp(terms, bits).or_else(|| self.truncated(terms, bits, Self::pack)),
            },
            Kind::Binary(_) | Kind::Function(Function { primitive: Primitive::FloatCompare(_), .. }) => {
                let operands = [self.code.vector(bits, []), self.mask(terms, bits)?];
                Some(self.code.lanes(LaneOp::Sub, bits, &operands))
            }
            Kind::Shift(operator, count) => self.shift(terms, bits, operator, count),
            Kind::Abs if self.terms.all_fit(&self.column(terms, 0), bits, true) => {
                let operand = self.pack(&self.column(terms, 0), bits)?;
                Some(self.code.lanes(LaneOp::Abs, bits, &[operand]))
            }
            Kind::Abs => self.truncated(terms, bits, Self::pack),
            Kind::Select => {
                let [flags, set, clear] = [0, 1, 2].map(|operand| self.column(terms, operand));
                let operands = [self.mask(&flags, bits)?, self.pack(&set, bits)?, self.pack(&clear, bits)?];
                Some(self.code.lanes(LaneOp::Blend, bits, &operands))
            }
            Kind::Function(function) => self.function(terms, bits, function),
        }
    }

    /// The 128 bits of an input that hold a limb, and the byte of them at which it starts.
    pub(super) fn input_vector(&mut self, Origin { slot, port }: &Origin) -> (Place, u32) {
        let half = (slot - port.start) % 2;
        let [low, high] = [slot - half, slot - half + 1].map(|limb| {
            self.code.add(if port.contains(&limb) { Instruction::Slot(limb) } else { Instruction::Constant(0) })
        });
        (self.code.add(Instruction::Join { low, high }), 8 * half)
    }

    /// The bytes of the inputs from those in which the terms start.
    fn gather(&mut self, terms: &[TermId], bits: u32) -> Option<Place> {
        let (mut sources, mut starts) = (Vec::new(), Vec::new());
        for &term in terms {
            let (origin, shift) = self.as_input(term)?;
            let (source, start) = self.input_vector(&origin.clone());
            sources.push(source);
            starts.push(start + shift / 8);
        }
        let (first, second) = (sources[0], sources.iter().copied().find(|&it| it != sources[0]).unwrap_or(sources[0]));
        if sources.iter().any(|source| ![first, second].contains(source)) {
            return self.merge(terms, &sources, bits, Self::gather);
        }
        let starts = starts.iter().zip(&sources).map(|(start, &source)| start + if source == first { 0 } else { 16 });
        let indices: Vec<_> = starts.flat_map(|start| start..start + bits / 8).collect();
        Some(self.code.shuffle(first, second, &indices))
    }

    /// The first lanes of a vector, extended.
    fn widened(&mut self, vector: Place, from_bits: u32, bits: u32, signed: bool) -> Place {
        let widths = (from_bits.ilog2()..bits.ilog2()).map(|logarithm| 1 << logarithm);
        widths.fold(vector, |vector, bits| self.code.lanes(LaneOp::Widen { signed, is_high: false }, bits, &[vector]))
    }

    /// The two vectors that hold the terms at twice the width. They are the same if one has room for all.
    fn halves(
        &mut self,
        terms: &[TermId],
        bits: u32,
        mut pack: impl FnMut(&mut Self, &[TermId], u32) -> Option<Place>,
    ) -> Option<[Place; 2]> {
        let wider = Some(2 * bits).filter(|&wider| wider <= 64)?;
        let mut halves = terms.chunks((VECTOR / wider) as usize).map(|half| pack(self, half, wider));
        let low = halves.next()??;
        Some([low, halves.next().unwrap_or(Some(low))?])
    }

    /// Packs the terms at twice the width, and keeps the low half of each lane.
    fn truncated(
        &mut self,
        terms: &[TermId],
        bits: u32,
        pack: impl FnMut(&mut Self, &[TermId], u32) -> Option<Place>,
    ) -> Option<Place> {
        let ([low, high], bytes) = (self.halves(terms, bits, pack)?, bits / 8);
        let indices: Vec<_> =
            (0..terms.len() as u32).flat_map(|lane| 2 * lane * bytes..(2 * lane + 1) * bytes).collect();
        Some(self.code.shuffle(low, high, &indices))
    }

    fn input_field(&mut self, terms: &[TermId], bits: u32, Field { shift, length, signed }: Field) -> Option<Place> {
        if shift == 0 && matches!(length, 8 | 16 | 32) {
            let narrow = self.gather(terms, length)?;
            Some(self.widened(narrow, length, bits, signed))
        } else if shift + length <= bits {
            let whole = self.gather(terms, bits)?;
            Some(self.extract(whole, bits, shift, length, signed))
        } else {
            self.truncated(terms, bits, Self::pack)
        }
    }

    fn field(&mut self, terms: &[TermId], bits: u32, Field { shift, length, signed }: Field) -> Option<Place> {
        let wholes = self.column(terms, 0);
        if shift == 0 && matches!(length, 8 | 16 | 32) {
            let narrow = self.pack(&wholes, length)?;
            Some(self.widened(narrow, length, bits, signed))
        } else if (shift, length) == (1, bits)
            && let Some(average) = self.average(&wholes, bits)
        {
            Some(average)
        } else if shift + length <= bits {
            let whole = self.pack(&wholes, bits)?;
            Some(self.extract(whole, bits, shift, length, signed))
        } else if self.terms.all_fit(&wholes, bits, true) {
            let whole = self.pack(&wholes, bits)?;
            let shifted = self.shifted(LaneOp::ShiftRight { signed: true }, bits, whole, shift.min(bits - 1));
            Some(if signed && shift + length >= bits {
                shifted
            } else {
                self.extract(shifted, bits, 0, length, signed)
            })
        } else {
            self.truncated(terms, bits, Self::pack)
        }
    }

    /// A field that lies within each lane.
    fn extract(&mut self, vector: Place, bits: u32, shift: u32, length: u32, signed: bool) -> Place {
        let above = bits - shift - length;
        if signed {
            let raised = self.shifted(LaneOp::ShiftLeft, bits, vector, above);
            return self.shifted(LaneOp::ShiftRight { signed }, bits, raised, bits - length);
        }
        let lowered = self.shifted(LaneOp::ShiftRight { signed }, bits, vector, shift);
        let kept = self.code.vector(bits, std::iter::repeat(mask(length) as i64));
        if above == 0 { lowered } else { self.code.lanes(LaneOp::And, bits, &[lowered, kept]) }
    }

    fn shifted(&mut self, op: LaneOp, bits: u32, vector: Place, count: u32) -> Place {
        let operands = [vector, self.code.constant(count.into())];
        if count == 0 { vector } else { self.code.lanes(op, bits, &operands) }
    }

    /// Half of each term, if that is `a + b + 1`.
    fn average(&mut self, terms: &[TermId], bits: u32) -> Option<Place> {
        let pair = |&term: &TermId| {
            let [sum, one] = self.terms.as_binary(term, Operator::Add)?;
            let addends = self.terms.as_binary(sum, Operator::Add)?;
            (self.terms.as_constant(one) == Some(1) && self.terms.all_fit(&addends, bits, false)).then_some(sum)
        };
        let sums: Vec<_> = terms.iter().map(pair).collect::<Option<_>>().filter(|_| bits <= 16)?;
        self.apply(LaneOp::Average, &sums, bits)
    }

    fn shift(&mut self, terms: &[TermId], bits: u32, operator: Operator, count: TermId) -> Option<Place> {
        let values = self.column(terms, 0);
        let op = match operator {
            Operator::ShiftLeft => Some(LaneOp::ShiftLeft),
            Operator::ShiftRight => self.terms.signedness(&values, bits).map(|signed| LaneOp::ShiftRight { signed }),
            _ => (bits == 64).then_some(LaneOp::ShiftRight { signed: false }),
        };
        let Some(op) = op.filter(|_| self.terms.range(count).1 < bits.into()) else {
            return self.truncated(terms, bits, Self::pack);
        };
        let operands = [self.pack(&values, bits)?, self.scalar(count, 32)?];
        Some(self.code.lanes(op, bits, &operands))
    }

    /// Terms that are held between constant bounds, to which the lanes' type can saturate them first.
    fn clamp(&mut self, terms: &[TermId], bits: u32) -> Option<Place> {
        let signed = self.terms.signedness(terms, bits)?;
        let Range(least, most) = Range::of_type(bits, signed);
        let (cores, bounds): (Vec<_>, Vec<_>) = terms.iter().map(|&term| self.unclamped(term)).unzip();
        let mut vector = self.saturated(&cores, bits, signed)?;
        for (op, idle, end) in [(LaneOp::Max { signed }, least, 0), (LaneOp::Min { signed }, most, 1)] {
            let bounds = bounds.iter().map(|bounds: &[i64; 2]| bounds[end].clamp(least, most));
            if bounds.clone().any(|bound| bound != idle) {
                let bounds = self.code.vector(bits, bounds);
                vector = self.code.lanes(op, bits, &[vector, bounds]);
            }
        }
        Some(vector)
    }

    /// What a term clamps, with the lower and the upper bound.
    fn unclamped(&self, term: TermId) -> (TermId, [i64; 2]) {
        match self.terms[term] {
            Term::Binary(operator @ (Operator::Min | Operator::Max), inner, bound)
                if let Some(bound) = self.terms.as_constant(bound) =>
            {
                let (core, bounds) = self.unclamped(inner);
                (core, bounds.map(|end| operator.compute(end, bound)))
            }
            _ => (term, [i64::MIN, i64::MAX]),
        }
    }

    /// Each term, or the nearest value of the lanes' type.
    fn saturated(&mut self, terms: &[TermId], bits: u32, signed: bool) -> Option<Place> {
        let are = |operator| {
            let fits = |&term: &TermId| Some(self.terms.all_fit(&self.terms.as_binary(term, operator)?, bits, signed));
            terms.iter().all(|term| fits(term) == Some(true))
        };
        if self.terms.all_fit(terms, bits, signed) {
            self.pack(terms, bits)
        } else if bits > 16 {
            None
        } else if are(Operator::Add) {
            self.apply(LaneOp::SaturatingAdd { signed }, terms, bits)
        } else if are(Operator::Sub) {
            self.apply(LaneOp::SaturatingSub { signed }, terms, bits)
        } else {
            let halves = self.halves(terms, bits, |this, half, wider| this.saturated(half, wider, true))?;
            Some(self.code.lanes(LaneOp::Narrow { signed }, 2 * bits, &halves))
        }
    }

    /// A lane of ones for each flag that is set.
    fn mask(&mut self, flags: &[TermId], bits: u32) -> Option<Place> {
        self.spend(flags.len())?;
        let kind = self.kind(flags[0], bits);
        let is_alike = flags.iter().all(|&flag| self.kind(flag, bits) == kind);
        match Some(kind).filter(|_| is_alike) {
            Some(Kind::Binary(operator @ (Operator::Equal | Operator::Greater))) => {
                match (operator, self.operand_signedness(flags, bits)) {
                    (_, None) => self.truncated(flags, bits, Self::mask),
                    (Operator::Equal, _) => self.apply(LaneOp::Equal, flags, bits),
                    (_, Some(signed)) => self.apply(LaneOp::Greater { signed }, flags, bits),
                }
            }
            Some(Kind::Function(Function { primitive: Primitive::FloatCompare(wanted), operand_bits, .. })) => {
                if bits < operand_bits.into() {
                    return self.truncated(flags, bits, Self::mask);
                }
                let mask = self.apply(LaneOp::FloatCompare(wanted), flags, operand_bits.into())?;
                Some(self.widened(mask, operand_bits.into(), bits, true))
            }
            _ => {
                // Lanes of several kinds are merged, and each kind comes back here by itself.
                let operands = [self.code.vector(bits, []), self.pack(flags, bits)?];
                Some(self.code.lanes(LaneOp::Sub, bits, &operands))
            }
        }
    }

    fn function(&mut self, terms: &[TermId], bits: u32, function: Function) -> Option<Place> {
        let own_bits = u32::from(function.bits);
        let op = match function.primitive {
            Primitive::Float(op) => LaneOp::Float(op),
            Primitive::IntToFloat { signed } if own_bits == 32 => LaneOp::IntToFloat { signed },
            Primitive::FloatToInt { signed } if own_bits == 32 => LaneOp::FloatToInt { signed },
            _ => return None,
        };
        if bits < own_bits {
            return self.truncated(terms, bits, Self::pack);
        }
        let vector = self.apply(op, terms, own_bits)?;
        Some(self.widened(vector, own_bits, bits, false))
    }
}

/// The vector operator for `Min` or `Max`.
pub(super) fn extreme(operator: Operator, signed: bool) -> LaneOp {
    if operator == Operator::Min { LaneOp::Min { signed } } else { LaneOp::Max { signed } }
}
