//! Constants and addresses. What does not fit one instruction is cut into pieces, each of which a relocation operator
//! must give for a symbol.

use tram_isa::Immediate;
use tram_osal::{BinaryOp, mask, signed};
use tram_support::Diagnostic;

use super::{Plan, Way};
use crate::table::goal::{Goal, In, WORD};
use crate::table::instruction::{Range, Term};
use crate::table::registers::Ty;
use crate::table::search::Found;

/// The field of a word that one instruction carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::table) struct Piece {
    /// What is added first, to make up for the signs of lower pieces.
    pub addend: i64,
    pub shift: u32,
    pub bits: u32,
    pub is_signed: bool,
    /// The relocation operator. A whole word needs none.
    pub operator: Option<String>,
}

impl Piece {
    fn of(&self, value: i64) -> i64 {
        let field = u64::from((value + self.addend) as u32) >> self.shift & mask(self.bits);
        if self.is_signed { signed(field, self.bits) } else { field as i64 }
    }

    /// Whether an operand takes it, and means by it what [`of`](Self::of) does.
    pub fn fits(&self, operand: &Immediate) -> bool {
        let is_signed = operand.is_signed && operand.bits == self.bits;
        operand.zeros == 0 && operand.plus == 0 && operand.bits >= self.bits && is_signed == self.is_signed
    }

    fn is_given(&self) -> bool {
        self.operator.is_some() || self.bits == 32
    }
}

/// The pieces of a word, the highest first, and the way to join them.
type Chain = (Vec<Piece>, Way);

impl Plan<'_> {
    pub(super) fn plan_constants(&mut self) {
        self.section("Constants and addresses");
        let small = self.find_all(&Goal::copy(In::Immediate, Ty::Word));
        for found in &small {
            let (Some(way), Some(range)) = (self.way(found), found.range()) else { continue };
            self.pattern(format!("(i32 {})", self.immediate_leaf(found, "a")), way.clone());
            self.constants.push((range, way));
        }
        let mut chains = self.chains(&small);
        chains.sort_by_key(|(pieces, way)| (!pieces.iter().all(Piece::is_given), way.0.len()));
        let Some((pieces, way)) = chains.into_iter().next() else {
            return self.need("a way to make any constant of 32 bits", "rd = SHL(imm, 16)");
        };
        if let ([upper, _], [first, _]) = (&pieces[..], &way.0[..]) {
            let (upper, first) = (Range { step: 1 << upper.shift, ..Range::WORDS }, Way(vec![first.clone()]));
            self.pattern("(i32 upper_imm:$a)".into(), first.clone());
            self.constants.push((upper, first));
        }
        self.pattern("(i32 imm:$a)".into(), way.clone());
        self.constants.push((Range::WORDS, way.clone()));
        for first in Vec::from_iter(self.constants.iter().map(|(_, way)| way.0[0].instr)) {
            self.instrs[first].flags.extend(["isReMaterializable", "isAsCheapAsAMove"]);
        }
        self.plan_symbols(&pieces, way);
        self.pieces = pieces;
    }

    fn plan_symbols(&mut self, pieces: &[Piece], Way(mut steps): Way) {
        for piece in pieces.iter().filter(|piece| !piece.is_given()) {
            let Piece { addend, shift, bits, .. } = piece;
            let cause = format!(
                "C needs the address of a symbol, but no relocation operator of `{}` gives its bits {shift} to {}",
                self.isa.name,
                shift + bits - 1
            );
            let line = format!("\"%part{shift}\" = {{ add = {addend:#x}, shift = {shift}, bits = {bits} }}");
            self.errors.push(Diagnostic::error("isa-c", cause).with_remedy(format!("add `{line}` to [relocations]")));
        }
        let low = if pieces.len() > 1 { steps.pop() } else { None };
        let given = |term: &mut Term| *term = if let Term::Piece(index) = *term { Term::Given(index) } else { *term };
        steps.iter_mut().flat_map(|step| &mut step.terms).for_each(given);
        let names: Vec<_> = (0..pieces.len().max(2) - 1).map(|index| format!("part{index}")).collect();
        let leaves: Vec<_> = names.iter().map(|name| format!("Symbol:${name}")).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        self.named_pattern(format!("(i32 (address_high {}))", leaves.join(", ")), &names, Way(steps)).is_for_symbols =
            true;
        if let Some(mut low) = low {
            for term in &mut low.terms[1..] {
                *term = match *term {
                    Term::Temporary(_) => Term::Given(0),
                    Term::Piece(_) => Term::Given(1),
                    other => other,
                };
            }
            let source = "(i32 (address_low i32:$high, Symbol:$low))".into();
            self.named_pattern(source, &["high", "low"], Way(vec![low])).is_for_symbols = true;
        }
    }

    /// Every way to make any word. Those that end in an addition come first, since an access can take that over.
    fn chains(&self, small: &[Found]) -> Vec<Chain> {
        let with = |op: BinaryOp, first: In, second: In| {
            self.find_all(
                &Goal::value(&[first, second], Ty::Word, |it, inputs| it.binary(op, inputs[0], inputs[1])).by_itself(),
            )
        };
        let joins = [BinaryOp::Add, BinaryOp::Or, BinaryOp::Xor].into_iter();
        let joins: Vec<_> =
            joins.flat_map(|op| with(op, WORD, In::Immediate).into_iter().map(move |it| (op, it))).collect();
        let uppers = (1..32).flat_map(|shift| {
            with(BinaryOp::Shl, In::Immediate, In::Fixed(shift)).into_iter().map(move |found| (shift as u32, found))
        });
        let uppers: Vec<_> = uppers.collect();

        let mut chains: Vec<_> = small.iter().filter_map(|head| self.chain(head, &[], None)).collect();
        for (op, join) in &joins {
            for (shift, head) in &uppers {
                chains.extend(self.chain(head, &[*shift], Some((*op, join, None))));
            }
            let Some(operand) = self.immediate_slot(join).and_then(|slot| slot.immediate(self.isa)) else { continue };
            let bits = operand.bits - u32::from(operand.is_signed && *op != BinaryOp::Add);
            let Some(shift) = with(BinaryOp::Shl, WORD, In::Fixed(bits.into())).pop().filter(|_| bits > 0) else {
                continue;
            };
            for (head, count) in small.iter().flat_map(|head| (1..=31 / bits).map(move |count| (head, count))) {
                chains.extend(self.chain(head, &vec![bits; count as usize], Some((*op, join, Some(&shift)))));
            }
        }
        chains
    }

    /// The chain in which `head` carries what is left above pieces of these widths. Each of those is joined on by an
    /// operator, after a shift unless the head has made room.
    fn chain(&self, head: &Found, widths: &[u32], join: Option<(BinaryOp, &Found, Option<&Found>)>) -> Option<Chain> {
        let (mut pieces, mut addend, mut shift) = (Vec::new(), 0, 0);
        let carriers = widths.iter().zip(join.iter().cycle()).map(|(&bits, (_, found, _))| (bits, *found));
        for (bits, found) in carriers.chain([(32 - widths.iter().sum::<u32>(), head)]) {
            let operand = self.immediate_slot(found)?.immediate(self.isa)?;
            let is_signed = operand.is_signed && operand.bits == bits;
            let gives = |it: &&tram_isa::Operator| {
                !it.is_relative
                    && !it.is_paired
                    && (it.shift, it.bits) == (shift, bits)
                    && it.add as u32 == addend as u32
            };
            let operator = self.isa.operators.iter().find(gives).map(|operator| operator.name.clone());
            let piece = Piece { addend, shift, bits, is_signed, operator };
            shift += bits;
            let spills = is_signed && shift < 32;
            if !piece.fits(operand) || spills && join?.0 != BinaryOp::Add {
                return None;
            }
            addend += i64::from(spills) << (shift - 1);
            pieces.insert(0, piece);
        }
        let mut way = Way::default();
        let mut value = self.apply(&mut way, head, &[Term::Piece(0)])?;
        for (index, (_, join, shift)) in (1..pieces.len()).zip(join.iter().cycle()) {
            if let Some(shift) = shift {
                value = self.apply(&mut way, shift, &[value])?;
            }
            value = self.apply(&mut way, join, &[value, Term::Piece(index)])?;
        }
        Some((pieces, way))
    }

    /// Adds the steps that make a number in a register.
    pub(super) fn constant(&self, way: &mut Way, number: i64) -> Option<Term> {
        let number = i64::from(number as i32);
        let (_, Way(steps)) = self.constants.iter().find(|(range, _)| range.holds(number))?;
        let mut value = None;
        for step in steps {
            let term = |term: &Term| match *term {
                Term::Given(_) => Some(Term::Number(number)),
                Term::Piece(index) => Some(Term::Number(self.pieces.get(index)?.of(number))),
                Term::Temporary(_) => value,
                other => Some(other),
            };
            let inputs = step.terms[1..].iter().map(term).collect::<Option<_>>()?;
            value = Some(self.push(way, step.instr, inputs));
        }
        value
    }
}
