//! The static linker: objects to an ELF file, or to bare bytes.
//!
//! It resolves the symbols, drops the sections that nothing reaches, and then lays the rest out until their sizes
//! settle. Every open instruction starts at its least size and only grows, so that ends.

mod layout;
mod symbols;

use tram_support::{Diagnostic, Diagnostics};

use crate::asm::{Flags, Object};
use crate::{Isa, Symbol};
use layout::{Layout, Plan};
use symbols::{Bound, Symbols};

/// The code of the error for a label that is too far from the instruction that names it.
pub const OUT_OF_REACH: &str = "link-reach";

/// A section of the linked program.
pub(crate) struct Linked {
    pub name: String,
    pub flags: Flags,
    pub address: u32,
    pub align: u32,
    pub size: u32,
    /// Empty if it is all zeros.
    pub bytes: Vec<u8>,
    /// Each with whether other objects can see it.
    pub symbols: Vec<(Symbol, bool)>,
}

impl Flags {
    /// Sections that agree in this share a segment.
    pub(crate) fn permissions(self) -> (bool, bool) {
        (self.is_writable, self.is_code)
    }
}

/// Whether the linker defines this name, such as `_end`, when no object does.
pub fn linker_defines(name: &str) -> bool {
    Bound::named(name).is_some()
}

/// A static ELF file that starts at the symbol `entry`, with only the sections that can be reached from there.
pub fn link(isa: &Isa, objects: &[Object], entry: &str) -> Result<Vec<u8>, Diagnostics> {
    let elf = isa.elf.ok_or_else(|| isa.missing_section("elf", "an ELF file"))?;
    let symbols = Symbols::resolve(objects)?;
    let start = symbols.entry(entry).ok_or_else(|| {
        Diagnostic::error("link-entry", format!("nothing defines `{entry}`, where the program starts"))
            .with_remedy(format!("put the label `{entry}:` before its first instruction"))
    })?;
    let plan = Plan { base: elf.base + crate::elf::HEADER_ROOM, page: Some(elf.page) };
    let mut layout = Layout::new(isa, &symbols, &symbols.reached_from(Some(start)), plan)?;
    let sections = layout.finish()?;
    Ok(crate::elf::write(isa, elf, &sections, layout.value(start).number as u32))
}

/// The bytes of all sections from the address `base` up, code first, without any zeros that end them.
pub fn link_bare(isa: &Isa, objects: &[Object], base: u32) -> Result<Vec<u8>, Diagnostics> {
    let symbols = Symbols::resolve(objects)?;
    let sections = Layout::new(isa, &symbols, &symbols.reached_from(None), Plan { base, page: None })?.finish()?;
    let mut bytes = Vec::new();
    for section in sections.iter().filter(|section| section.flags.is_loaded && !section.bytes.is_empty()) {
        bytes.resize((section.address - base) as usize, 0);
        bytes.extend_from_slice(&section.bytes);
    }
    Ok(bytes)
}
