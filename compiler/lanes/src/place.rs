//! Places in the source, by which the plugin and the selector name instructions to each other across runs of `opt`.

use std::fmt;

/// Written `FILE:LINE:COLUMN`, as `placeOf` in `tgen/plugin/Vectorise.cpp` writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// LLVM's `djbHash` of the file's name, which is one word whatever the name holds.
    pub(crate) file: u32,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl Place {
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(':').map(|number| number.parse().ok());
        Some(Self { file: numbers.next()??, line: numbers.next()??, column: numbers.next()?? })
    }

    /// The number for a name as LLVM prints it, with `\\` for a backslash and `\XX` for other odd bytes.
    pub(crate) fn file_number(mut name: &str) -> Option<u32> {
        let mut hash = 5381u32;
        while !name.is_empty() {
            let (byte, length) = match name.as_bytes() {
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', ..] => (u8::from_str_radix(name.get(1..3)?, 16).ok()?, 3),
                bytes => (bytes[0], 1),
            };
            (hash, name) = (hash.wrapping_mul(33).wrapping_add(byte.into()), name.get(length..)?);
        }
        Some(hash)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
