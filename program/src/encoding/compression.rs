//! Dictionary compression: an instruction holds, for each bus, only the number of its slot's bits in a table.
//!
//! The layout depends on the machine and the tables' size alone, so the tables are loaded with each program. Entry 0 of
//! each is zero, so a word of zeros still does nothing.

use rustc_hash::FxHashMap;
use tram_adf::{BusId, Machine};
use tram_osal::Opset;
use tram_support::Diagnostic;

use super::{Encoding, Word, index_bits};
use crate::behaviour::writes_instructions;

/// A run of an instruction's bits, and where it lies in the compressed word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The bus whose dictionary holds it; none if it is stored as it is.
    pub dictionary: Option<BusId>,
    /// Its lowest bit in the instruction.
    pub offset: u32,
    /// Its bits there.
    pub width: u32,
    /// Its lowest bit in the compressed word.
    pub stored_offset: u32,
    /// Its bits there.
    pub stored_width: u32,
}

/// The layout of the compressed word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compression {
    /// The bits of a word in the instruction memory.
    pub width: u32,
    /// From the low end.
    pub pieces: Vec<Piece>,
}

/// A program as its memories hold it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compressed {
    /// The instruction memory.
    pub words: Vec<Word>,
    /// The entries in use of each dictionary.
    pub dictionaries: Vec<(BusId, Vec<Word>)>,
}

impl Compression {
    /// With dictionaries of this many entries, rounded up to a power of two, or with none. A slot that is no wider than
    /// an entry's number gets none.
    pub fn new(encoding: &Encoding, entries: Option<u32>) -> Self {
        let bits = entries.map_or(u32::MAX, |entries| index_bits(entries.into()).max(1));
        let (mut pieces, mut offset, mut width) = (Vec::<Piece>::new(), 0u32, 0u32);
        let slots = encoding.slots.iter_enumerated().map(|(bus, slot)| (Some(bus), slot.width));
        let rest = encoding.slots.iter().fold(encoding.width, |rest, slot| rest.saturating_sub(slot.width));
        for (bus, whole) in slots.chain([(None, rest)]).filter(|&(_, whole)| whole > 0) {
            let dictionary = bus.filter(|_| whole > bits);
            let stored_width = if dictionary.is_some() { bits } else { whole };
            match pieces.last_mut().filter(|last| last.dictionary.is_none() && dictionary.is_none()) {
                Some(last) => (last.width, last.stored_width) = [last.width.saturating_add(whole); 2].into(),
                None => pieces.push(Piece { dictionary, offset, width: whole, stored_offset: width, stored_width }),
            }
            (offset, width) = (offset.saturating_add(whole), width.saturating_add(stored_width));
        }
        Self { width, pieces }
    }

    /// The pieces that have a dictionary, each with its bus.
    pub fn dictionaries(&self) -> impl Iterator<Item = (BusId, Piece)> + '_ {
        self.pieces.iter().filter_map(|&piece| Some((piece.dictionary?, piece)))
    }

    /// Fails if the dictionaries cannot be built for the machine.
    pub fn check(&self, machine: &Machine, opset: &Opset) -> Result<(), Diagnostic> {
        let mut operations = machine.units.iter().flat_map(|unit| unit.operations.iter().map(move |it| (unit, it)));
        if self.dictionaries().next().is_none() {
            Ok(())
        } else if let Some((unit, operation)) = operations.find(|(_, it)| writes_instructions(opset, it)) {
            let message = format!(
                "instructions cannot be compressed: unit {} writes them, and dictionaries hold only the program's own",
                unit.name
            );
            let remedy = format!("leave out --dictionary, or remove {}.{}", unit.name, operation.name);
            Err(Diagnostic::error("dictionary", message).with_remedy(remedy))
        } else if machine.delay_slots() == 0 {
            Err(Diagnostic::error(
                "dictionary",
                "reading the dictionaries takes a delay slot, and the machine has none",
            )
            .with_remedy("give the control unit 3 delay slots, or leave out --dictionary"))
        } else {
            Ok(())
        }
    }

    /// Fails if a bus has more different moves than its dictionary has entries.
    pub fn compress(&self, machine: &Machine, instructions: &[Word]) -> Result<Compressed, Diagnostic> {
        let mut words = vec![Word::zero(self.width); instructions.len()];
        let mut dictionaries = Vec::new();
        for piece in &self.pieces {
            let parts = instructions.iter().map(|instruction| instruction.slice(piece.offset, piece.width));
            let Some(bus) = piece.dictionary else {
                words.iter_mut().zip(parts).for_each(|(word, part)| word.copy_from(piece.stored_offset, &part));
                continue;
            };
            let mut entries = vec![Word::zero(piece.width)];
            let mut numbers = FxHashMap::from_iter([(entries[0].clone(), 0)]);
            for (word, part) in words.iter_mut().zip(parts) {
                let number = *numbers.entry(part).or_insert_with_key(|part| {
                    entries.push(part.clone());
                    entries.len() - 1
                });
                word.set(piece.stored_offset, piece.stored_width, number as i128);
            }
            dictionaries.push((bus, entries));
        }
        let fullest = self.dictionaries().zip(&dictionaries).max_by_key(|(_, (_, entries))| entries.len());
        if let Some(((bus, piece), (_, entries))) = fullest.filter(|it| it.1.1.len() > 1 << it.0.1.stored_width) {
            let (name, needed, size) = (&machine.buses[bus].name, entries.len(), 1u64 << piece.stored_width);
            let message =
                format!("the program needs {needed} entries in the dictionary of bus {name}, which has {size}");
            let remedy = format!("use --dictionary {}", needed.next_power_of_two());
            return Err(Diagnostic::error("dictionary", message).with_remedy(remedy));
        }
        Ok(Compressed { words, dictionaries })
    }
}

impl Compressed {
    /// The memory that it fills, rounded up to whole bytes.
    pub fn bytes(&self) -> u64 {
        let entries = self.dictionaries.iter().flat_map(|(_, entries)| entries);
        self.words.iter().chain(entries).map(|word| u64::from(word.width())).sum::<u64>().div_ceil(8)
    }
}
