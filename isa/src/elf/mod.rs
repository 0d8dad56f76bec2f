//! Static ELF files of 32 bits.

mod lines;
mod read;
mod write;

use std::path::Path;

use tram_support::{Diagnostic, read_bytes, write_atomic};
pub(crate) use write::{HEADER_ROOM, write};

use crate::Isa;

/// Writes the file that [`link`](crate::link) has made, and lets whoever may read it run it.
pub fn save_program(path: impl AsRef<Path>, elf: &[u8]) -> Result<(), Diagnostic> {
    let path = path.as_ref();
    write_atomic(path, elf)?;
    #[cfg(unix)]
    if let Some(file) = path.metadata().ok().filter(std::fs::Metadata::is_file) {
        use std::os::unix::fs::PermissionsExt;
        let mode = file.permissions().mode();
        // A file system without such permissions has still stored the program.
        _ = std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode | (mode & 0o444) >> 2));
    }
    Ok(())
}

/// A program as it is loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executable {
    /// Where it starts, which is in a segment of code.
    pub entry: u32,
    /// By rising address. None is empty, and no two overlap.
    pub segments: Vec<Segment>,
    /// Where instructions are, by rising address: its sections of code, or else its segments of code.
    pub code: Vec<std::ops::Range<u32>>,
    /// By rising address.
    pub symbols: Vec<Symbol>,
    /// The paths of its source files.
    pub files: Vec<String>,
    /// By rising address. Each holds up to the next.
    pub lines: Vec<Line>,
}

/// A stretch of a program's memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Its first address.
    pub address: u32,
    /// Its length. It ends below 4 GiB.
    pub size: u32,
    /// What it starts with. The rest is zeros.
    pub bytes: Vec<u8>,
    /// Whether the program may store to it.
    pub is_writable: bool,
    /// Whether the program may run it.
    pub is_code: bool,
}

/// A named address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its name.
    pub name: String,
    /// The address.
    pub address: u32,
    /// The bytes of what it names; 0 if that is not known.
    pub size: u32,
    /// What it names.
    pub kind: SymbolKind,
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// A function.
    Function,
    /// A variable or a constant.
    Data,
    /// Anything else, such as a label in assembly.
    Other,
}

/// Where the code of a source line starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// The address.
    pub address: u32,
    /// An index into [`Executable::files`].
    pub file: usize,
    /// Counted from 1. Code that belongs to no line has 0.
    pub number: u32,
}

impl Executable {
    /// Reads a file.
    pub fn load(isa: &Isa, path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        Self::parse(isa, &path.as_ref().display().to_string(), &read_bytes(&path)?)
    }

    /// Reads the contents of a file, which messages call `name`.
    pub fn parse(isa: &Isa, name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        read::read(isa, name, bytes)
    }

    /// Whether a file starts as an ELF file does.
    pub fn is_elf(bytes: &[u8]) -> bool {
        bytes.starts_with(b"\x7fELF")
    }

    /// The bytes from an address to the end of those that its segment has in the file.
    pub fn bytes_at(&self, address: u32) -> &[u8] {
        let own = self
            .segments
            .iter()
            .find_map(|it| it.bytes.get(address.checked_sub(it.address)? as usize..).filter(|it| !it.is_empty()));
        own.unwrap_or_default()
    }
}
