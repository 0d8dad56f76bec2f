//! Lanes that each pick one of the same few bytes, by an index that is a byte of an input.
//!
//! However the choices and shifts that do this are arranged, trying every value of the index shows what they pick.

use tram_osal::{mask, signed as sign_extend};

use super::terms::{Operator, Term, TermId};
use super::{LaneOp, Place, Recovery, VECTOR};

/// Larger terms than this are not tried.
const MOST_STEPS: u32 = 256;

/// One value of a lane's index.
struct Trial {
    /// The limb that holds the index, and its lowest bit there. It is the first input that a choice asks for.
    place: Option<(TermId, u32)>,
    value: u8,
    steps: u32,
}

impl Recovery {
    /// Packs terms into bytes, if they are such lanes.
    pub(super) fn pick(&mut self, terms: &[TermId]) -> Option<Place> {
        let (mut indices, mut common) = (Vec::new(), None);
        for &term in terms {
            let (index, choices) = self.choices(term)?;
            indices.push(index);
            (*common.get_or_insert_with(|| choices.clone()) == choices).then_some(())?;
        }
        let (indices, bytes) = (self.pack(&indices, 8)?, VECTOR as usize / 8);
        let mut parts = Vec::new();
        for (first, choices) in (0..).step_by(bytes).zip(common?.chunks(bytes)) {
            // An index below these choices wraps round to beyond them.
            let firsts = self.code.vector(8, std::iter::repeat(first));
            let own = if first == 0 { indices } else { self.code.lanes(LaneOp::Sub, 8, &[indices, firsts]) };
            let choices = self.pack(choices, 8)?;
            parts.push(self.code.lanes(LaneOp::Swizzle, 8, &[choices, own]));
        }
        parts.into_iter().reduce(|a, b| self.code.lanes(LaneOp::Or, 8, &[a, b]))
    }

    /// The 2 to 7 bits of the index that matter, and the byte that each of their values picks.
    fn choices(&mut self, term: TermId) -> Option<(TermId, Vec<TermId>)> {
        let (mut place, mut choices) = (None, Vec::new());
        for value in 0..=u8::MAX {
            let mut trial = Trial { place, value, steps: 0 };
            let (source, start) = self.picked(term, 0, &mut trial)?;
            choices.push(self.terms.field(source, start, 8, false));
            place = trial.place;
        }
        let bits = (0..8).find(|bits| choices.chunks(1 << bits).all(|run| *run == choices[..1 << bits]))?;
        choices.truncate(1 << bits);
        let (limb, start) = place.filter(|_| bits >= 2)?;
        Some((self.terms.field(limb, start, bits, false), choices))
    }

    /// Where the byte of a term that starts at this bit comes from.
    fn picked(&self, term: TermId, start: u32, trial: &mut Trial) -> Option<(TermId, u32)> {
        match self.terms[term] {
            _ if start + 8 > 64 => None,
            Term::Constant(_) | Term::Limb(..) => Some((term, start)),
            Term::Field { of, shift, bits, .. } if start + 8 <= bits => self.picked(of, start + shift, trial),
            Term::Select([flag, set, clear]) => {
                self.picked(if self.evaluate(flag, trial)? == 0 { clear } else { set }, start, trial)
            }
            Term::Binary(Operator::ShiftRight | Operator::ShiftRightUnsigned, of, count) => {
                self.picked(of, start + self.evaluate(count, trial)? as u32, trial)
            }
            _ => None,
        }
    }

    /// The value of a term that depends on the index alone.
    fn evaluate(&self, term: TermId, trial: &mut Trial) -> Option<i64> {
        trial.steps = Some(trial.steps + 1).filter(|&steps| steps <= MOST_STEPS)?;
        match self.terms[term] {
            Term::Constant(value) => Some(value),
            Term::Field { of, shift, bits, signed } => {
                let whole = if let Term::Limb(..) = self.terms[of] {
                    let (limb, start) = *trial.place.get_or_insert((of, shift / 8 * 8));
                    (limb == of && start <= shift && shift + bits <= start + 8)
                        .then(|| u64::from(trial.value) << start)?
                } else {
                    self.evaluate(of, trial)? as u64
                };
                let field = whole >> shift & mask(bits);
                Some(if signed { sign_extend(field, bits) } else { field as i64 })
            }
            Term::Binary(operator, a, b) => Some(operator.compute(self.evaluate(a, trial)?, self.evaluate(b, trial)?)),
            _ => None,
        }
    }
}
