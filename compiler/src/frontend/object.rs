//! The file that `tram cc -c` writes: bitcode in the sections of an ELF file for no machine.
//!
//! Bare bitcode would have `ar` and `nm` load whichever plugins of LLVM are installed, and those of other versions
//! fail on it. The ELF symbol table is for such tools. tram reads its own record, and so runs no tool on a member of
//! an archive that it does not link.

use object::read::elf::ElfFile32;
use object::write::{self, StandardSection, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, Object as _, ObjectSection};
use object::{SectionKind, SymbolFlags, SymbolKind, SymbolScope};
use serde::{Deserialize, Serialize};
use tram_support::{CacheKey, Diagnostic};

use super::OptLevel;
use super::library::Symbols;

pub(super) const MAGIC: &[u8] = b"\x7fELF";

/// The option with which the second module is compiled.
pub(super) const MATH_ERRNO: &str = "-fmath-errno";

/// To be raised when old objects would mean something else, as when a type of the C library changes.
const VERSION: u32 = 1;
const RECORD: &str = ".tram.record";
const BITCODE: [&str; 2] = [".tram.bitcode", ".tram.bitcode.errno"];
/// Where an ELF header names the machine.
const MACHINE_FIELD: std::ops::Range<usize> = 18..20;

#[derive(Serialize, Deserialize)]
pub(super) struct Object {
    /// The name of the platform.
    pub platform: String,
    pub level: OptLevel,
    /// The variables whose values clang was kept from using.
    pub kept: Vec<String>,
    /// The usual one. A source that calls `math.h` has a second, for a program that turns out to read `errno`.
    pub modules: Vec<Module>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Module {
    #[serde(skip)]
    pub bitcode: Vec<u8>,
    /// As [`Symbols::parse`] reads them.
    pub symbols: String,
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    version: u32,
    /// Of the bitcode, which LLVM reads without checking it.
    hash: String,
    object: T,
}

impl Object {
    /// The module for a program whose sources would be compiled with these further options.
    pub fn module(&self, options: &[String]) -> &Module {
        let reads_errno = options.iter().any(|option| option == MATH_ERRNO);
        self.modules.get(1).filter(|_| reads_errno).unwrap_or(&self.modules[0])
    }

    fn hash(&self) -> String {
        self.modules.iter().map(|module| &module.bitcode).fold(CacheKey::new(), CacheKey::with).to_string()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, Diagnostic> {
        let failure = |cause: String| Diagnostic::error("object", format!("cannot make the object: {cause}"));
        // The writer must be given some machine.
        let mut file = write::Object::new(BinaryFormat::Elf, Architecture::I386, Endianness::Little);
        let record = serde_json::to_vec(&Record { version: VERSION, hash: self.hash(), object: self });
        let record = record.map_err(|error| failure(error.to_string()))?;
        let bitcode = BITCODE.into_iter().zip(self.modules.iter().map(|module| &module.bitcode));
        for (name, bytes) in bitcode.chain([(RECORD, &record)]) {
            let section = file.add_section(Vec::new(), name.into(), SectionKind::Other);
            file.set_section_data(section, bytes, 4);
        }
        let symbols = Symbols::parse(&self.modules[0].symbols);
        for name in symbols.defined.iter().chain(&symbols.needed) {
            let (kind, section) = match (symbols.defined.contains(name), symbols.functions.contains(name)) {
                (false, _) => (SymbolKind::Unknown, SymbolSection::Undefined),
                (_, true) => (SymbolKind::Text, SymbolSection::Section(file.section_id(StandardSection::Text))),
                (_, false) => (SymbolKind::Data, SymbolSection::Section(file.section_id(StandardSection::Data))),
            };
            let (weak, scope, flags) = (symbols.weak.contains(name), SymbolScope::Dynamic, SymbolFlags::None);
            let name = name.clone().into();
            file.add_symbol(write::Symbol { name, value: 0, size: 0, kind, scope, weak, section, flags });
        }
        let mut bytes = file.write().map_err(|error| failure(error.to_string()))?;
        bytes[MACHINE_FIELD].fill(0);
        Ok(bytes)
    }

    /// Reads a file that starts with [`MAGIC`].
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let refusal = |what: &str, remedy| Diagnostic::error("object", format!("{name} {what}")).with_remedy(remedy);
        let damaged = || refusal("is damaged", "compile its source again");
        if bytes.get(MACHINE_FIELD).ok_or_else(damaged)? != [0, 0] {
            return Err(refusal("holds code for another processor", "compile its source with tram cc -c"));
        }
        let file = ElfFile32::<Endianness>::parse(bytes).map_err(|_| damaged())?;
        let section = |name| file.section_by_name(name).and_then(|section| section.data().ok()).ok_or_else(damaged);
        let record: Record<serde_json::Value> = serde_json::from_slice(section(RECORD)?).map_err(|_| damaged())?;
        if record.version != VERSION {
            return Err(refusal("was made by another version of tram", "compile its source again"));
        }
        let mut object = Self::deserialize(record.object).map_err(|_| damaged())?;
        for (module, name) in object.modules.iter_mut().zip(BITCODE) {
            module.bitcode = section(name)?.to_vec();
        }
        let is_whole = (1..=BITCODE.len()).contains(&object.modules.len()) && object.hash() == record.hash;
        is_whole.then_some(object).ok_or_else(damaged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_read_back_and_no_cut_or_changed_bitcode_is_taken() {
        let module = Module { bitcode: b"the bitcode".to_vec(), symbols: "-------- T f\n         U g\n".into() };
        let object = Object { platform: "any".into(), level: OptLevel::Os, kept: Vec::new(), modules: vec![module] };
        let bytes = object.to_bytes().unwrap();
        let read = Object::parse("a.o", &bytes).unwrap();
        assert_eq!((read.level, &read.modules[0].bitcode[..]), (OptLevel::Os, &b"the bitcode"[..]));
        for at in 0..bytes.len() {
            assert!(Object::parse("a.o", &bytes[..at]).is_err());
            let mut changed = bytes.clone();
            changed[at] ^= 0x41;
            assert!(Object::parse("a.o", &changed).ok().is_none_or(|it| it.modules[0].bitcode == b"the bitcode"));
        }
    }
}
