//! Faults that lie between rows, and doubts about single ones.

use tram_osal::{ByteOrder, Primitive, mask};
use tram_support::{Diagnostic, Diagnostics};

use crate::{Column, Isa, Operand, Place, Row};

/// Of the codes that an operand with gaps may have in a word that two rows share, so many are tried.
const MOST_CODES: usize = 1 << 10;

/// An operand with gaps, in a word that is long enough for two rows.
struct Constraint<'a> {
    row: &'a Row,
    index: usize,
    operand: &'a Operand,
    /// The lowest bit of its row's word there.
    shift: u32,
}

impl Isa {
    /// An error for each row that shares a word with an earlier one.
    pub(crate) fn overlaps(&self) -> impl Iterator<Item = Diagnostic> {
        self.rows.iter().enumerate().filter_map(|(index, row)| {
            let (other, word) = self.rows.raw[..index].iter().find_map(|it| Some((it, self.shared_word(row, it)?)))?;
            let digits = 2 * row.encoding.size.max(other.encoding.size) as usize;
            let message = format!(
                "the encoding of `{}` overlaps that of `{}` in {}: both match 0x{word:0digits$x}",
                row.mnemonic, other.mnemonic, other.origin
            );
            let remedy = "make a fixed bit differ, or keep an operand from those values with `except`; \
                          another name for an instruction has an expansion in place of an encoding";
            let error = row.origin.error(Column::Encoding, "isa-overlap", message);
            Some(error.with_label(other.origin.cell(Column::Encoding), "the other row").with_remedy(remedy))
        })
    }

    /// A word that is, or starts with, an instruction of each row.
    fn shared_word(&self, first: &Row, second: &Row) -> Option<u64> {
        let size = first.encoding.size.max(second.encoding.size);
        let shift = |row: &Row| if self.order == ByteOrder::Big { 8 * (size - row.encoding.size) } else { 0 };
        let fixed = |row: &Row| (row.encoding.mask << shift(row), row.encoding.bits << shift(row));
        let ((mask, bits), (other_mask, other_bits)) = (fixed(first), fixed(second));
        if (bits ^ other_bits) & mask & other_mask != 0 {
            return None;
        }
        let constraints = [first, second].into_iter().flat_map(|row| {
            let operands = row.operands.iter().map(|&kind| &self.kinds[kind]).enumerate();
            operands.map(move |(index, operand)| Constraint { row, index, operand, shift: shift(row) })
        });
        let constraints: Vec<_> = constraints.filter(|constraint| constraint.operand.has_gaps()).collect();
        satisfy(&constraints, mask | other_mask, bits | other_bits, &mut (MOST_CODES * MOST_CODES))
    }

    /// Warnings about what is allowed, but is more often a slip than meant.
    pub fn doubts(&self) -> Diagnostics {
        let mut doubts = Diagnostics::new();
        for row in &self.rows {
            let mut doubt = |column, code, message: String, remedy: &str| {
                doubts.push(row.origin.error(column, code, message).with_remedy(remedy).into_warning());
            };
            let (name, ignored) = (&row.mnemonic, row.encoding.ignored());
            if ignored != 0 {
                let message = format!("`{name}` leaves {} unused", bit_list(ignored));
                doubt(
                    Column::Encoding,
                    "isa-unused-bits",
                    message,
                    "unless the processor ignores them, write 0 for `?`",
                );
            }
            if matches!(row.behaviour, crate::Behaviour::Unknown) {
                let message = format!("`{name}` has no meaning, so it can be assembled but not run");
                doubt(Column::Meaning, "isa-no-meaning", message, "give it an operation or a DAG, or else `trap`");
            }
            let Some(meaning) = row.meaning() else { continue };
            for (index, &kind) in row.operands.iter().enumerate() {
                if !meaning.inputs.iter().chain(&meaning.outputs).any(|&place| place == Place::Operand(index))
                    && self.kinds[kind].immediate().is_none_or(|immediate| immediate.default.is_none())
                {
                    let message = format!("the meaning of `{name}` does not use `{}`", self.kinds[kind].name);
                    doubt(Column::Meaning, "isa-unused-operand", message, "check the names in the meaning");
                }
            }
            let is_reversed = |node: &tram_osal::Node| match node.primitive {
                Primitive::Load(access) | Primitive::Store(access) => access.maus > 1 && access.order != self.order,
                _ => false,
            };
            if meaning.flat.nodes.iter().any(is_reversed) {
                let message = format!("`{name}` accesses memory against the table's byte order");
                let remedy = "LD16, LD32, ST16 and ST32 are little-endian; LDH, LDW, STH and STW are big-endian";
                doubt(Column::Meaning, "isa-byte-order", message, remedy);
            }
        }
        doubts
    }
}

/// A word with these `known` bits in which every constrained operand has an argument.
fn satisfy(constraints: &[Constraint], known: u64, word: u64, budget: &mut usize) -> Option<u64> {
    let [Constraint { row, index, operand, shift }, rest @ ..] = constraints else { return Some(word) };
    let place = |code| row.encoding.scatter(*index, code) << shift;
    let own = place(u64::MAX);
    let codes: Vec<u64> = match operand.immediate().filter(|immediate| immediate.is_named_only) {
        Some(immediate) => immediate.names.iter().filter_map(|&(_, number)| immediate.code(number)).collect(),
        None => {
            let free = own & !known;
            let subsets =
                std::iter::successors(Some(0u64), |&it| Some(it.wrapping_sub(free) & free).filter(|&it| it != 0));
            subsets.take(MOST_CODES).map(|bits| row.encoding.gather(*index, (word | bits) >> shift)).collect()
        }
    };
    codes.into_iter().find_map(|code| {
        *budget = budget.checked_sub(1)?;
        let fits = operand.argument(code).is_some() && (place(code) ^ word) & known & own == 0;
        fits.then(|| satisfy(rest, known | own, word | place(code), budget))?
    })
}

/// The set bits, as in `bits 10:4, 2`.
pub(crate) fn bit_list(mut bits: u64) -> String {
    let noun = if bits.is_power_of_two() { "bit" } else { "bits" };
    let mut runs = Vec::new();
    while bits != 0 {
        let high = bits.ilog2();
        let low = high + 1 - (bits << (63 - high)).leading_ones();
        runs.push(if low == high { high.to_string() } else { format!("{high}:{low}") });
        bits &= mask(low);
    }
    format!("{noun} {}", runs.join(", "))
}
