//! Memory images: hexadecimal, as Verilog's `$readmemh` and the testbench read it, and Intel's MIF.

use std::collections::BTreeMap;
use std::fmt::Write;

use tram_program::DataBlock;
use tram_program::encoding::Word;

use crate::datapath::MemoryShape;

/// The contents of a memory. Words that it leaves out are zero.
pub(crate) struct Image {
    width: u32,
    depth: u64,
    words: BTreeMap<u64, Word>,
}

impl Image {
    pub fn of_words(words: Vec<Word>, width: u32, address_bits: u32) -> Self {
        Self { width, depth: 1 << address_bits, words: (0..).zip(words).collect() }
    }

    pub fn of_data<'a>(blocks: impl Iterator<Item = &'a DataBlock>, shape: MemoryShape) -> Self {
        let (width, lanes, depth) = (shape.word_bits(), u64::from(shape.lanes), 1u64 << shape.address_bits);
        let mut words = BTreeMap::new();
        for (address, &mau) in blocks.flat_map(|block| (block.address..).zip(&block.contents)) {
            // The core drives only the low bits of an address that lies above 4 GiB.
            let word = words.entry(address / lanes % depth).or_insert_with(|| Word::zero(width));
            word.set((address % lanes) as u32 * shape.mau_bits, shape.mau_bits, mau.into());
        }
        Self { width, depth, words }
    }

    pub fn hex(&self) -> String {
        let (mut text, mut next) = (String::new(), None);
        for (&address, word) in &self.words {
            if next != Some(address) {
                let _ = writeln!(text, "@{address:08X}");
            }
            let _ = writeln!(text, "{word:X}");
            next = Some(address + 1);
        }
        text
    }

    pub fn mif(&self) -> String {
        let Self { width, depth, .. } = self;
        let mut text = format!("WIDTH = {width};\nDEPTH = {depth};\nADDRESS_RADIX = HEX;\nDATA_RADIX = HEX;\n\n");
        text.push_str("CONTENT BEGIN\n");
        let mut next = 0;
        for (address, word) in self.words.iter().map(|(&address, word)| (address, Some(word))).chain([(*depth, None)]) {
            if next < address {
                let _ = writeln!(text, "  [{next:X}..{:X}] : 0;", address - 1);
            }
            if let Some(word) = word {
                let _ = writeln!(text, "  {address:X} : {word:X};");
            }
            next = address + 1;
        }
        text + "END;\n"
    }
}
