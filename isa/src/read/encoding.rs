//! The encoding column: fixed bits and operands, from the highest bit down, as manuals draw them.

use tram_osal::{ByteOrder, mask};

use crate::check::bit_list;
use crate::syntax::Misfit;
use crate::{Encoding, Field, Isa, KindId};

const USAGE: &str = "write bits, operands and parts of operands from the highest bit down, as in \
                     `imm[11:5] rs2 rs1 010 imm[4:0] 0100011`";

/// The encoding of a row with these operands.
pub(super) fn read(isa: &Isa, text: &str, operands: &[KindId]) -> Result<Encoding, Misfit> {
    let mut words = text.split('/').map(|word| Word::read(isa, word, operands)).collect::<Result<Vec<_>, _>>()?;
    let length: u32 = words.iter().map(|word| word.length).sum();
    if !isa.sizes.iter().any(|size| 8 * size == length) || words.iter().any(|word| word.length % 8 != 0) {
        return Err(wrong_length(isa, text, length));
    }
    if isa.order == ByteOrder::Big {
        words.reverse();
    }
    let (mut encoding, mut low) = (Encoding { size: length / 8, ..Encoding::default() }, 0);
    for word in words.into_iter().filter(|word| word.length > 0) {
        encoding.mask |= word.mask << low;
        encoding.bits |= word.bits << low;
        let fields = word.fields.iter().map(|field| Field { at: low + word.length - field.at, ..*field });
        encoding.fields.splice(..0, fields);
        low += word.length;
    }
    for (index, &kind) in operands.iter().enumerate() {
        let (operand, wanted) = (&isa.kinds[kind], isa.kinds[kind].code_bits());
        let lacking = mask(wanted.end) & !mask(wanted.start) & !encoding.gather(index, u64::MAX);
        if lacking != 0 {
            let cause = format!("unused bits: the encoding does not hold {} of `{}`", bit_list(lacking), operand.name);
            return Err(Misfit::new(cause, "add them, or give the operand a narrower `type` or a `scale`"));
        }
    }
    Ok(encoding)
}

fn wrong_length(isa: &Isa, text: &str, length: u32) -> Misfit {
    let nearest = isa.sizes.iter().map(|size| 8 * size).min_by_key(|bits| bits.abs_diff(length)).unwrap_or(32);
    let cause = match nearest.checked_sub(length) {
        Some(0) => "each word between slashes must be whole bytes".to_owned(),
        Some(unused) => {
            format!("unused bits: the encoding has {length} bits, which leaves {unused} of {nearest} unused")
        }
        None => format!("the encoding has {length} bits, but an instruction has {nearest}"),
    };
    match text.bytes().all(|digit| digit.is_ascii_digit()) {
        true => Misfit::new(cause, "if a spreadsheet has dropped its leading zeros, put `0b` before the digits"),
        false => {
            let remedy = "correct the fields or the operands' types, whose bits include those that a `scale` leaves out; \
                          or add the length to `instruction-bits` in the companion file";
            Misfit::new(cause, remedy)
        }
    }
}

/// A part of an encoding that is stored in the table's byte order. Until it is complete, the place of a field is the
/// number of bits up to its end.
#[derive(Default)]
struct Word {
    length: u32,
    mask: u64,
    bits: u64,
    fields: Vec<Field>,
}

impl Word {
    fn read(isa: &Isa, text: &str, operands: &[KindId]) -> Result<Self, Misfit> {
        let (mut word, mut rest) = (Self::default(), text.trim());
        while !rest.is_empty() {
            let (name, after) = rest.split_at(rest.find(|c: char| c.is_whitespace() || c == '[').unwrap_or(rest.len()));
            let (ranges, after) = match after.strip_prefix('[').map(|inside| inside.split_once(']')) {
                Some(None) => return Err(Misfit::new(format!("`{name}[` has no `]`"), USAGE)),
                Some(Some((ranges, after))) => (Some(ranges), after),
                None => (None, after),
            };
            match operands.iter().position(|&kind| isa.kinds[kind].name == name) {
                Some(index) => word.operand(&isa.kinds[operands[index]], index, ranges)?,
                None if ranges.is_none() && name.starts_with(|c: char| c.is_ascii_digit() || c == '?') => {
                    word.fixed(name)?
                }
                None if isa.kinds.iter().any(|kind| kind.name == name) => {
                    let remedy = "add it to the operands, or write fixed bits in its place";
                    return Err(Misfit::new(format!("`{name}` is not among the row's operands"), remedy));
                }
                None => {
                    let remedy = tram_support::did_you_mean(name, isa.kinds.iter().map(|kind| &kind.name)).map_or_else(
                        || "declare it under [operands] in the companion file".to_owned(),
                        |meant| format!("did you mean `{meant}`?"),
                    );
                    return Err(Misfit::new(format!("`{name}` is not an operand"), remedy));
                }
            }
            rest = after.trim_start();
        }
        Ok(word)
    }

    fn push(&mut self, width: u32, mask: u64, bits: u64) {
        self.length = self.length.saturating_add(width).min(1 << 20);
        (self.mask, self.bits) = (self.mask << width | mask, self.bits << width | bits);
    }

    fn fixed(&mut self, text: &str) -> Result<(), Misfit> {
        let (digits, width) = match text.get(..2) {
            Some("0x" | "0X") => (&text[2..], 4),
            Some("0b" | "0B") => (&text[2..], 1),
            _ => (text, 1),
        };
        for digit in digits.chars().filter(|&digit| digit != '_') {
            match digit.to_digit(1 << width) {
                Some(bits) => self.push(width, mask(width), bits.into()),
                None if digit == '?' => self.push(width, 0, 0),
                None if text.contains("E+") || text.contains("e+") => {
                    let cause = format!("a spreadsheet has turned the bits into the number `{text}`");
                    return Err(Misfit::new(cause, "write them again with `0b` before them"));
                }
                None => {
                    let remedy = "write them in binary, or in hexadecimal after `0x`; `?` is a bit that is ignored";
                    return Err(Misfit::new(format!("`{text}` are not bits"), remedy));
                }
            }
        }
        Ok(())
    }

    fn operand(&mut self, operand: &crate::Operand, index: usize, ranges: Option<&str>) -> Result<(), Misfit> {
        let all = operand.code_bits();
        let mut add = |from, width| {
            self.push(width, 0, 0);
            self.fields.extend((width > 0).then_some(Field { operand: index, from, at: self.length, width }));
        };
        let Some(ranges) = ranges else {
            add(all.start, all.end - all.start);
            return Ok(());
        };
        for range in ranges.split(['|', ',']) {
            let (high, low) = range.split_once(':').unwrap_or((range, range));
            match (high.trim().parse::<u32>(), low.trim().parse::<u32>()) {
                (Ok(high), Ok(low)) if low <= high && all.contains(&low) && all.contains(&high) => {
                    add(low, high - low + 1)
                }
                _ => {
                    let cause = format!("`{}` has no bits `{range}` to encode", operand.name);
                    let remedy =
                        format!("its bits are {}:{}, written with the higher first", all.end.max(1) - 1, all.start);
                    return Err(Misfit::new(cause, remedy));
                }
            }
        }
        Ok(())
    }
}
