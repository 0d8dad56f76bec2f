//! From an instruction's record to the syntax and the encoding of its row.

use std::fmt::Write;

use super::operands::{Declaration, Number, printer};
use super::{Importer, Line};
use crate::features::Role;
use crate::target::records::{Name, Record, Value};
use crate::target::subtarget::Scalar;

/// An operand of an instruction, or a part of an address.
pub struct Slot<'a> {
    pub name: Name,
    /// The name of the address that it is the base or the offset of.
    pub address: Option<Name>,
    pub operand: &'a Record,
    pub is_result: bool,
    /// Whether it is an input that is also a result.
    pub is_tied: bool,
    pub is_register: bool,
    pub scalar: Option<Scalar>,
    /// What assembly and a meaning have for it: an operand of the table, or else its only register.
    pub written: String,
    pub meant: String,
    pub kind: Option<usize>,
}

pub struct Row<'a> {
    pub record: &'a Record,
    /// The results first.
    pub slots: Vec<Slot<'a>>,
    pub size: u32,
}

/// A bit of an encoding.
#[derive(Clone, Copy, PartialEq)]
enum Bit {
    Fixed(bool),
    Ignored,
    /// Of the slot with this index.
    Of(usize, u32),
}

pub enum Piece<'a> {
    Text(char),
    Operand(&'a str),
}

/// Reads an assembly string, taking the first of any variants. Gives the mnemonic and what follows.
pub fn pieces(mut text: &str) -> Result<(String, Vec<Piece<'_>>), String> {
    let (mut pieces, mut variant) = (Vec::new(), None);
    while let Some(first) = text.chars().next() {
        let rest = &text[first.len_utf8()..];
        let (piece, rest) = match (first, rest.chars().next()) {
            ('\\', Some(next)) | ('$', Some(next @ '$')) => (Some(Piece::Text(next)), &rest[next.len_utf8()..]),
            ('$', Some('{')) => {
                let (inside, rest) = rest[1..].split_once('}').ok_or("its assembly string lacks a `}`")?;
                (inside.split(':').next().map(Piece::Operand), rest)
            }
            ('$', _) => {
                let (name, rest) =
                    rest.split_at(rest.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(rest.len()));
                (Some(Piece::Operand(name)), rest)
            }
            ('{' | '|' | '}', _) if first == '{' || variant.is_some() => {
                variant = (first != '}').then_some(first == '{');
                (None, rest)
            }
            _ => (Some(Piece::Text(first)), rest),
        };
        pieces.extend(piece.filter(|_| variant != Some(false)));
        text = rest;
    }
    let is_space = |piece: &Piece| matches!(piece, Piece::Text(each) if each.is_whitespace());
    let mut pieces = pieces.into_iter().skip_while(is_space);
    let letter = |piece| if let Piece::Text(each) = piece { Ok(each) } else { Err("its mnemonic holds an operand") };
    let mnemonic = pieces.by_ref().take_while(|piece| !is_space(piece)).map(letter).collect::<Result<_, _>>()?;
    Ok((mnemonic, pieces.collect()))
}

/// The operands of a row as text. `operand` gives that of each, and is told whether it follows a bracket.
pub fn spell(pieces: &[Piece], mut operand: impl FnMut(&str, bool) -> Option<String>) -> Result<String, String> {
    let mut text = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        match *piece {
            Piece::Text(each) => text.push(each),
            Piece::Operand(name) => {
                // An operand that may be left out prints its own comma.
                if matches!(pieces[..index], [.., Piece::Operand(_)]) {
                    text += ", ";
                }
                let is_bracketed = text.trim_end().ends_with(['(', '[']);
                text += &operand(name, is_bracketed)
                    .ok_or_else(|| format!("its assembly names `${name}`, which is no operand"))?;
            }
        }
    }
    Ok(Vec::from_iter(text.split_whitespace()).join(" "))
}

/// The bytes of an instruction.
pub fn size(record: &Record) -> u32 {
    let size = Some(record.number("Size")).filter(|&size| size > 0).unwrap_or(record.list("Inst").len() as i64 / 8);
    size.clamp(0, 1 << 16) as u32
}

/// What stands for an operand in a pattern.
fn leaf<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    value.dag()?.arguments.iter().find_map(|(value, own)| if **own == *name { Some(value) } else { leaf(value, name) })
}

impl Row<'_> {
    /// The instruction's syntax, with `text` for each slot.
    pub fn spell(&self, text: impl Fn(usize) -> String) -> Result<(String, String), String> {
        let (mnemonic, pieces) = pieces(self.record.text("AsmString"))?;
        let operands = spell(&pieces, |name, is_bracketed| {
            if let Some(base) = self.slots.iter().position(|slot| slot.address.as_deref() == Some(name)) {
                let (base, offset) = if self.slots[base].is_register { (base, base + 1) } else { (base + 1, base) };
                let (base, offset) = (text(base), text(offset));
                return Some(if is_bracketed { format!("{base}+{offset}") } else { format!("{offset}({base})") });
            }
            let index = self.slots.iter().position(|slot| *slot.name == *name)?;
            Some(if is_bare_address(&self.slots[index]) && !is_bracketed {
                format!("({})", text(index))
            } else {
                text(index)
            })
        })?;
        Ok((mnemonic, operands))
    }
}

fn is_bare_address(slot: &Slot) -> bool {
    slot.is_register && slot.operand.text("OperandType") == "OPERAND_MEMORY" && printer(slot.operand).is_some()
}

impl<'a> Importer<'a> {
    /// Fills in what a line needs to be assembled, or says why a table cannot have it.
    pub(super) fn row(&mut self, record: &'a Record, line: &mut Line) -> Result<Row<'a>, String> {
        let mut row = Row { record, slots: self.slots(record)?, size: size(record) };
        if !(1..=8).contains(&row.size) || record.list("Inst").len() < 8 * row.size as usize {
            return Err("its encoding is not 1 to 8 whole bytes".into());
        }
        let owners = ties(&mut row);
        let mut bits = self.bits(&row, &owners)?;
        for index in (0..row.slots.len()).filter(|&index| owners[index] == index) {
            self.declare(&mut row, index, &mut bits, line)?;
        }
        for (index, &owner) in owners.iter().enumerate() {
            let Slot { written, meant, kind, .. } = &row.slots[owner];
            let (written, meant, kind) = (written.clone(), meant.clone(), *kind);
            let slot = &mut row.slots[index];
            (slot.written, slot.meant, slot.kind) = (written, meant, kind);
        }
        (line.mnemonic, line.operands) = row.spell(|index| row.slots[index].written.clone())?;
        line.encoding = self.encoding(&row, &bits);
        line.fixed = bits.iter().rev().fold((0, 0), |(mask, word), &bit| {
            (mask << 1 | u64::from(matches!(bit, Bit::Fixed(_))), word << 1 | u64::from(bit == Bit::Fixed(true)))
        });
        line.size = row.size;
        if row.slots.iter().any(|slot| slot.address.is_some() || is_bare_address(slot)) {
            line.notes.push("LLVM's C++ handles its address, so check how that is written and encoded".into());
        }
        Ok(row)
    }

    fn slots(&self, record: &'a Record) -> Result<Vec<Slot<'a>>, String> {
        let (subtarget, records, mut slots) = (self.subtarget, self.subtarget.records, Vec::new());
        for (list, is_result) in [("OutOperandList", true), ("InOperandList", false)] {
            for (value, name) in record.arguments(list) {
                let whole = value.dag().map(|dag| &*dag.operator).or(value.def()).and_then(|it| records.get(it));
                let Some(whole) = whole.filter(|it| &*it.name != "variable_ops") else { continue };
                let slot = |operand: &'a Record, name: &Name, address: Option<Name>| {
                    let is_register = subtarget.roles(operand).iter().all(|role| role.is_register());
                    // The types of a class that the compiler never uses are only there because it must have one.
                    let class = subtarget.class(operand).filter(|class| class.has("isAllocatable"));
                    let ty = class.and_then(|class| subtarget.types(class).next());
                    let scalar = if is_register { ty.and_then(|ty| subtarget.scalar(ty)) } else { Some(Scalar::WORD) };
                    let (name, written, meant) = (name.clone(), String::new(), String::new());
                    Slot {
                        name,
                        address,
                        operand,
                        is_result,
                        is_tied: false,
                        is_register,
                        scalar,
                        written,
                        meant,
                        kind: None,
                    }
                };
                let parts = whole.arguments("MIOperandInfo");
                if parts.len() < 2 {
                    slots.push(slot(whole, name, None));
                    continue;
                }
                let names = value.dag().map_or(parts, |dag| &dag.arguments).iter().map(|(_, name)| name);
                let parts = parts
                    .iter()
                    .zip(names)
                    .filter_map(|((part, _), own)| Some(slot(records.of(part)?, own, Some(name.clone()))));
                match <[_; 2]>::try_from(Vec::from_iter(parts)) {
                    Ok(parts) if parts[0].is_register != parts[1].is_register => slots.extend(parts),
                    _ => return Err(format!("{} has parts, but is not a base with an offset", whole.name)),
                }
            }
        }
        Ok(slots)
    }

    /// The lowest first.
    fn bits(&mut self, row: &Row<'a>, owners: &[usize]) -> Result<Vec<Bit>, String> {
        let all = &row.record.list("Inst")[..8 * row.size as usize];
        let mut bit = |value: &Value| {
            let (name, index) = match value {
                Value::Number(bit) => return Ok(Bit::Fixed(*bit != 0)),
                Value::Unset => return Ok(Bit::Ignored),
                Value::Bit(name, index) => (name, *index),
                _ => return Err("a bit of its encoding is computed".to_owned()),
            };
            if let Some(slot) = row.slots.iter().position(|slot| slot.name == *name) {
                return Ok(Bit::Of(owners[slot], index));
            }
            let part = |is_base| {
                row.slots.iter().position(|it| it.address.as_ref() == Some(name) && it.is_register == is_base)
            };
            let (Some(base), Some(offset)) = (part(true), part(false)) else { return Ok(Bit::Ignored) };
            // C++ packs the two into one field. By custom the base is on top.
            let class = self.subtarget.class(row.slots[base].operand).ok_or("its base has no register class")?;
            let base_bits = self.registers.choice(class, &mut self.names)?.numbers.len().next_power_of_two().ilog2();
            let used = all.iter().filter_map(|it| {
                if let Value::Bit(own, index) = it { (own == name).then_some(index + 1) } else { None }
            });
            let split = used.max().unwrap_or(0).saturating_sub(base_bits);
            Ok(if index < split { Bit::Of(offset, index) } else { Bit::Of(owners[base], index - split) })
        };
        all.iter().map(&mut bit).collect()
    }

    /// Finds the table's operand for a slot, and renumbers the slot's bits as those of that.
    fn declare(&mut self, row: &mut Row<'a>, index: usize, bits: &mut [Bit], line: &mut Line) -> Result<(), String> {
        let (records, record, slot) = (self.subtarget.records, row.record, &row.slots[index]);
        let own = || {
            bits.iter()
                .filter_map(|&bit| if let Bit::Of(slot, at) = bit { (slot == index).then_some(at) } else { None })
        };
        let stored = own().min().zip(own().max()).map(|(low, high)| low..high + 1);
        let label = if slot.name.is_empty() { if slot.is_register { "base" } else { "offset" } } else { &slot.name };
        let missing = || format!("its encoding does not hold `${label}`");
        let (declaration, doubts) = if slot.is_register {
            let class =
                self.subtarget.class(slot.operand).ok_or_else(|| format!("`${label}` has no register class"))?;
            let choice = self.registers.choice(class, &mut self.names)?;
            match (stored, choice.numbers.first(), slot.operand.text("EncoderMethod")) {
                (None, Some(&only), _) if choice.numbers.len() == 1 => {
                    let (place, slot) = ((choice.file, only), &mut row.slots[index]);
                    (slot.written, slot.meant) = (self.registers.spelling(place), self.registers.name(place));
                    return Ok(());
                }
                (None, ..) => return Err(missing()),
                (Some(stored), _, "") => (Declaration::register(&self.registers, &choice, stored.end)?, Vec::new()),
                (.., method) => return Err(format!("LLVM encodes the register `${label}` by {method}")),
            }
        } else {
            let is_callee = record.has("isCall") && row.slots.iter().filter(|slot| !slot.is_result).count() == 1;
            let number = Number {
                operand: slot.operand,
                leaf: record
                    .list("Pattern")
                    .iter()
                    .find_map(|it| records.of(leaf(it, &slot.name)?))
                    .filter(|_| slot.address.is_none()),
                stored: stored.ok_or_else(missing)?,
                is_target: is_callee || self.subtarget.roles(slot.operand) == [Role::Target],
                is_offset: slot.address.is_some(),
                alignment: self.alignment,
            };
            Declaration::number(records, &number)?
        };
        for bit in bits {
            if let Bit::Of(slot, at) = *bit
                && slot == index
            {
                let at = at + declaration.shift;
                *bit = if at < declaration.code.end { Bit::Of(slot, at) } else { Bit::Fixed(false) };
            }
        }
        let kind = self.kind(label, slot.operand, declaration, doubts, &line.kinds);
        line.kinds.push(kind);
        let (slot, name) = (&mut row.slots[index], &self.kinds[kind].name);
        (slot.written, slot.meant, slot.kind) = (name.clone(), name.clone(), Some(kind));
        Ok(())
    }

    fn encoding(&self, row: &Row, bits: &[Bit]) -> String {
        let from_top: Vec<_> = bits.iter().rev().copied().collect();
        let is_joined = |a: &Bit, b: &Bit| match (a, b) {
            (Bit::Of(a, _), Bit::Of(b, _)) => a == b,
            _ => !matches!(a, Bit::Of(..)) && !matches!(b, Bit::Of(..)),
        };
        let field = |bits: &[Bit]| {
            let Bit::Of(slot, _) = bits[0] else {
                let digits = bits
                    .iter()
                    .map(|bit| if let Bit::Fixed(bit) = bit { char::from(b'0' + u8::from(*bit)) } else { '?' });
                // A spreadsheet would take bits alone for a number.
                return if bits.len() == from_top.len() { "0b" } else { "" }.chars().chain(digits).collect();
            };
            let kind = &self.kinds[row.slots[slot].kind.expect("a slot with bits is declared")];
            let numbers =
                Vec::from_iter(bits.iter().filter_map(|&bit| if let Bit::Of(_, at) = bit { Some(at) } else { None }));
            let mut text = kind.name.clone();
            if !numbers.iter().copied().eq(kind.declaration.code.clone().rev()) {
                let range =
                    |run: &[u32]| if let [high, .., low] = run { format!("{high}:{low}") } else { run[0].to_string() };
                _ = write!(text, "[{}]", Vec::from_iter(numbers.chunk_by(|a, b| *a == b + 1).map(range)).join("|"));
            }
            text
        };
        Vec::from_iter(from_top.chunk_by(is_joined).map(field)).join(" ")
    }
}

/// Marks the inputs that are tied to results. Gives for each slot the one that stands for it: of two that are tied,
/// that which assembly names.
fn ties(row: &mut Row) -> Vec<usize> {
    let mut owners: Vec<_> = (0..row.slots.len()).collect();
    let named = pieces(row.record.text("AsmString")).unwrap_or_default().1;
    for (left, right) in row.record.text("Constraints").split(',').filter_map(|tie| tie.split_once('=')) {
        let find = |name: &str| row.slots.iter().position(|slot| Some(&*slot.name) == name.trim().strip_prefix('$'));
        let (Some(a), Some(b)) = (find(left), find(right)) else { continue };
        let (result, input) = (a.min(b), a.max(b));
        let is_named =
            named.iter().any(|piece| matches!(piece, Piece::Operand(name) if **name == *row.slots[input].name));
        let owner = if is_named { input } else { result };
        (owners[result], owners[input], row.slots[input].is_tied) = (owner, owner, true);
    }
    owners
}
