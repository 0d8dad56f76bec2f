//! Families: one written operation that stands for its like at other widths of lane and of vector.
//!
//! `Family 8, 16;` opens the first DAG of an operation whose name ends in the width and count of the lanes of its first
//! vector operand, such as ADD8X4. In a *member*, the lanes of all vector operands are scaled alike.

use super::DagError;
use super::lexer::Token;
use super::syntax::Reader;
use crate::{Operand, Operation};

/// The widths of the vector that names a member.
const VECTOR_BITS: [u32; 6] = [32, 64, 128, 256, 512, 1024];

/// The lanes of the vector that names a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    width: u32,
    count: u32,
}

/// An operation that stands for a family.
pub(crate) struct Family<'a> {
    written: &'a Operation,
    /// The name without its lanes.
    base: &'a str,
    own: Member,
    widths: Vec<u32>,
}

impl<'a> Family<'a> {
    /// The family that an operation declares. One that is declared wrongly has none, and an error in its DAG.
    pub fn of(operation: &'a Operation) -> Option<Self> {
        let text = operation.dags.first().filter(|text| text.contains("Family"))?;
        read(&mut Reader::new(text).ok()?, operation).ok()?
    }

    /// All that a family of this name could define, if it has the form of one.
    pub fn possible_names(name: &str) -> Option<Vec<String>> {
        let (front, _) = name.rsplit_once('X').filter(|(_, count)| count.parse::<u32>().is_ok())?;
        let base = front.trim_end_matches(|c: char| c.is_ascii_digit());
        let of_width = |width: u32| VECTOR_BITS.map(|bits| format!("{base}{width}X{}", bits / width));
        Some((0..=6).flat_map(|power| of_width(1 << power)).collect())
    }

    /// Each member but the written one, with its name.
    pub fn members(&self) -> impl Iterator<Item = (String, Member)> {
        let of_width = |&width: &u32| VECTOR_BITS.map(|bits| Member { width, count: bits / width });
        let exists = |&member: &Member| {
            member != self.own && member.count > 1 && self.vectors().all(|it| self.lanes(it, member).is_some())
        };
        self.widths.iter().flat_map(of_width).filter(exists).map(|member| (self.name(member), member))
    }

    /// The operation that one of the [`members`](Self::members) is.
    pub fn operation(&self, member: Member) -> Operation {
        let mut operation = Operation { name: self.name(member), ..self.written.clone() };
        for operand in operation.inputs.iter_mut().chain(&mut operation.outputs) {
            operand.memory_units = scaled(operand.memory_units, member.bits(), self.own.bits()).unwrap_or(0);
            if let Some(lanes) = self.lanes(operand, member).filter(|_| operand.element_count > 1) {
                (operand.element_width, operand.element_count) = (lanes.width, lanes.count);
            }
        }
        operation
    }

    /// What lanes its members have, if `name` is like theirs.
    pub fn advice_for(&self, name: &str) -> Option<String> {
        let (width, count) = name.strip_prefix(self.base)?.split_once('X')?;
        width.parse::<u32>().and(count.parse::<u32>()).ok()?;
        let widths: Vec<_> = self.widths.iter().map(u32::to_string).collect();
        Some(format!("the family of {} has lanes of {} bits", self.written.name, widths.join(" or ")))
    }

    fn name(&self, member: Member) -> String {
        format!("{}{}X{}", self.base, member.width, member.count)
    }

    fn vectors(&self) -> impl Iterator<Item = &Operand> {
        self.written.operands().filter(|operand| operand.element_count > 1)
    }

    /// The lanes that a vector operand has in a member, if they are whole and fit a port.
    fn lanes(&self, operand: &Operand, member: Member) -> Option<Member> {
        let count = scaled(operand.element_count, member.count, self.own.count)?;
        let lanes = Member { width: self.lane_width(operand, member.width)?, count };
        (lanes.width.checked_mul(count)? <= crate::limits::PORT_BITS).then_some(lanes)
    }

    fn lane_width(&self, operand: &Operand, named: u32) -> Option<u32> {
        let suits = |&width: &u32| width <= 64 && (!operand.ty.is_float() || width == operand.element_width);
        scaled(operand.element_width, named, self.own.width).filter(suits)
    }
}

impl Member {
    fn bits(self) -> u32 {
        self.width.saturating_mul(self.count)
    }
}

/// `value * times / over`, if that is whole.
fn scaled(value: u32, times: u32, over: u32) -> Option<u32> {
    value.checked_mul(times).filter(|product| product.is_multiple_of(over))?.checked_div(over)
}

/// Reads the `Family` statement, if there is one here.
pub(super) fn read<'a>(reader: &mut Reader, operation: &'a Operation) -> Result<Option<Family<'a>>, DagError> {
    const HELP: &str = "list the widths of its lanes, as in `Family 8, 16, 32;`";
    if reader.token != Token::Word("Family") || !matches!(reader.peek()?, Token::Number(_) | Token::Mark(';')) {
        return Ok(None);
    }
    let error = |message: String, help: String| DagError::new(reader.span.clone(), message, help);
    let name = &operation.name;
    let Some(first) = operation.operands().find(|operand| operand.element_count > 1) else {
        let help = "give an operand an `element-width` and an `element-count`";
        return Err(error(format!("{name} has no vector operand, so it cannot be a family"), help.into()));
    };
    let own = Member { width: first.element_width, count: first.element_count };
    let ending = format!("{}X{}", own.width, own.count);
    let Some(base) = name.strip_suffix(&ending).filter(|base| !base.is_empty()) else {
        let message = format!("the name of a family ends in the lanes of its first vector, but {name} does not");
        return Err(error(message, format!("end it in {ending}")));
    };
    let mut family = Family { written: operation, base, own, widths: Vec::new() };
    loop {
        reader.advance()?;
        let Token::Number(width) = reader.token else { return Err(reader.unexpected("a width", HELP)) };
        let error = |message: String, help| Err(DagError::new(reader.span.clone(), message, help));
        if !width.is_power_of_two() || width > 64 {
            return error(format!("a family cannot have lanes of {width} bits"), "use a power of two, up to 64");
        }
        if family.vectors().any(|operand| family.lane_width(operand, width as u32).is_none()) {
            let help =
                "all lanes scale alike and must stay 1 to 64 bits; a float has one width, and so a family of its own";
            return error(format!("the operands of this family cannot be scaled to lanes of {width} bits"), help);
        }
        if !family.widths.contains(&(width as u32)) {
            family.widths.push(width as u32);
        }
        reader.advance()?;
        if reader.token != Token::Mark(',') {
            reader.expect(';', HELP)?;
            return Ok(Some(family));
        }
    }
}
