//! An instruction's bits. A *word* is all the bytes of one instruction, read as one number in the table's byte order.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_osal::{ByteOrder, mask};

use crate::{Argument, Isa, RowId};

/// The word of a row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Encoding {
    /// Its bytes, at most 8.
    pub size: u32,
    /// Which bits are fixed. One that is neither fixed nor in a field is ignored, and written as 0.
    pub mask: u64,
    /// Their values.
    pub bits: u64,
    /// Where the codes of its operands are, as written from left to right.
    pub fields: Vec<Field>,
}

/// Consecutive bits of an operand's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The operand's index in its row.
    pub operand: usize,
    /// The lowest of the bits in the code.
    pub from: u32,
    /// The lowest of them in the word.
    pub at: u32,
    /// How many there are.
    pub width: u32,
}

impl Encoding {
    /// The bits of a word that hold this code of an operand.
    pub fn scatter(&self, operand: usize, code: u64) -> u64 {
        let fields = self.fields.iter().filter(|field| field.operand == operand);
        fields.fold(0, |word, field| word | (code >> field.from & mask(field.width)) << field.at)
    }

    /// The code of an operand in a word.
    pub fn gather(&self, operand: usize, word: u64) -> u64 {
        let fields = self.fields.iter().filter(|field| field.operand == operand);
        fields.fold(0, |code, field| code | (word >> field.at & mask(field.width)) << field.from)
    }

    /// The bits that are neither fixed nor in a field.
    pub fn ignored(&self) -> u64 {
        self.fields.iter().fold(mask(8 * self.size) & !self.mask, |rest, it| rest & !(mask(it.width) << it.at))
    }
}

/// A row with an argument for each of its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// The row.
    pub row: RowId,
    /// In the order of the row's operands.
    pub arguments: SmallVec<[Argument; 4]>,
}

/// For each size, the rows by the bits that all of that size fix.
#[derive(Clone, Debug, Default)]
pub(crate) struct Decoder(BTreeMap<u32, (u64, FxHashMap<u64, Vec<RowId>>)>);

impl Decoder {
    pub fn new(isa: &Isa) -> Self {
        let mut sizes = Self::default().0;
        for row in &isa.rows {
            sizes.entry(row.encoding.size).or_insert((u64::MAX, FxHashMap::default())).0 &= row.encoding.mask;
        }
        for (id, row) in isa.rows.iter_enumerated() {
            let (common, rows) = sizes.get_mut(&row.encoding.size).expect("every size was entered");
            rows.entry(row.encoding.bits & *common).or_default().push(id);
        }
        Self(sizes)
    }
}

impl Isa {
    /// The instruction that these bytes start with, if any.
    pub fn decode(&self, bytes: &[u8]) -> Option<Instruction> {
        self.decoder.0.iter().find_map(|(&size, (common, rows))| {
            let word = self.number_in(bytes.get(..size as usize)?);
            rows.get(&(word & common))?.iter().find_map(|&row| self.decode_as(row, word))
        })
    }

    fn decode_as(&self, row: RowId, word: u64) -> Option<Instruction> {
        let encoding = &self.rows[row].encoding;
        if word & encoding.mask != encoding.bits {
            return None;
        }
        let argument = |index| {
            // An operand may be encoded twice, and then both must agree.
            let code = encoding.gather(index, word);
            let agrees = encoding.scatter(index, code) == word & encoding.scatter(index, u64::MAX);
            self.operand(row, index).argument(code).filter(|_| agrees)
        };
        Some(Instruction { row, arguments: (0..self.rows[row].operands.len()).map(argument).collect::<Option<_>>()? })
    }

    /// The word of an instruction, or the index of an operand that cannot be what it is given.
    pub fn encode(&self, instruction: &Instruction) -> Result<u64, usize> {
        let encoding = &self.rows[instruction.row].encoding;
        instruction.arguments.iter().enumerate().try_fold(encoding.bits, |word, (index, &argument)| {
            let code = self.operand(instruction.row, index).code(argument).ok_or(index)?;
            Ok(word | encoding.scatter(index, code))
        })
    }

    /// The bytes of an instruction.
    pub fn size(&self, instruction: &Instruction) -> u32 {
        self.rows[instruction.row].encoding.size
    }

    /// The instruction that a compressed one is short for. Any other stands for itself.
    pub fn expand(&self, instruction: &Instruction) -> Instruction {
        let Some(short) = self.rows[instruction.row].short_for() else { return instruction.clone() };
        let arguments = short.arguments.iter().map(|given| given.unwrap_or_else(|own| instruction.arguments[own]));
        Instruction { row: short.row, arguments: arguments.collect() }
    }

    /// The instruction of the row `short` that [expands](Self::expand) to this one, if there is one.
    pub fn compress(&self, instruction: &Instruction, short: RowId) -> Option<Instruction> {
        let long = self.rows[short].short_for().filter(|long| long.row == instruction.row)?;
        let argument = |own| Some(instruction.arguments[long.arguments.iter().position(|&given| given == Err(own))?]);
        let arguments = (0..self.rows[short].operands.len()).map(argument).collect::<Option<_>>()?;
        let compressed = Instruction { row: short, arguments };
        (self.encode(&compressed).is_ok() && self.expand(&compressed) == *instruction).then_some(compressed)
    }

    /// Up to eight bytes as a number, in the table's byte order.
    pub fn number_in(&self, bytes: &[u8]) -> u64 {
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        match self.order {
            ByteOrder::Big => bytes.iter().fold(0, push),
            ByteOrder::Little => bytes.iter().rfold(0, push),
        }
    }

    /// The low `size` bytes of a number, in the table's byte order.
    pub fn bytes_of(&self, number: u64, size: u32) -> impl Iterator<Item = u8> + use<> {
        let is_big = self.order == ByteOrder::Big;
        (0..size).map(move |index| (number >> (8 * if is_big { size - 1 - index } else { index })) as u8)
    }
}
