//! Reads an executable from any linker, and says what is wrong with one that cannot be run.

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{Endianness, elf};
use tram_osal::ByteOrder;
use tram_support::Diagnostic;

use super::{Executable, Segment, Symbol, SymbolKind, lines};
use crate::Isa;
use crate::syntax::Misfit;

pub(super) type Header = elf::FileHeader32<Endianness>;

/// A program has at most this many segments.
const MOST_SEGMENTS: usize = 256;

pub(super) fn read(isa: &Isa, name: &str, bytes: &[u8]) -> Result<Executable, Diagnostic> {
    let details = isa.elf.ok_or_else(|| isa.missing_section("elf", "an ELF file"))?;
    executable(isa, details.machine, bytes)
        .map_err(|misfit| Diagnostic::error("elf-file", format!("{name} {}", misfit.cause)).with_remedy(misfit.remedy))
}

fn damaged(cause: impl std::fmt::Display) -> Misfit {
    Misfit::new(format!("is damaged: {cause}"), "build or copy it again")
}

/// What the library has found wrong with a part of the file.
fn unreadable(part: &'static str) -> impl Fn(object::Error) -> Misfit {
    move |error| damaged(format!("its {part} cannot be read ({})", error.to_string().replace("Invalid ELF", "bad")))
}

fn header<'a>(isa: &Isa, machine: u16, bytes: &'a [u8]) -> Result<(&'a Header, Endianness), Misfit> {
    let table = &isa.name;
    if !Executable::is_elf(bytes) {
        let remedy = format!("make one with `tram cc --isa {table}`, or with `tram isa asm --elf`");
        return Err(Misfit::new("is not an ELF file", remedy));
    } else if bytes.get(4) == Some(&2) {
        return Err(Misfit::new("is a 64-bit program", format!("build it for `{table}`, which has 32 bits")));
    }
    let header = Header::parse(bytes).map_err(unreadable("header"))?;
    let order = header.endian().map_err(unreadable("header"))?;
    let own = header.e_machine(order).0;
    if own != machine {
        let cause = format!("is for ELF machine {own}, but the table `{table}` is machine {machine}");
        return Err(Misfit::new(cause, "name the table that it was built for"));
    } else if header.is_big_endian() != (isa.order == ByteOrder::Big) {
        return Err(Misfit::new(
            format!("does not have the byte order of `{table}`"),
            "name the table that it was built for",
        ));
    }
    match header.e_type(order) {
        elf::ET_EXEC => Ok((header, order)),
        elf::ET_REL => Err(Misfit::new("is an object, not a program", "link it with `-static`")),
        elf::ET_DYN => {
            Err(Misfit::new("is a library or a position-independent program", "link it with `-static -no-pie`"))
        }
        other => Err(damaged(format!("its type is {}, which is not that of a program", other.0))),
    }
}

fn executable(isa: &Isa, machine: u16, bytes: &[u8]) -> Result<Executable, Misfit> {
    let (header, order) = header(isa, machine, bytes)?;
    let segments =
        segments(header.program_headers(order, bytes).map_err(unreadable("program headers"))?, order, bytes)?;
    let is_code = |address: u32| segments.iter().any(|it| it.is_code && address.wrapping_sub(it.address) < it.size);
    let entry = header.e_entry(order);
    if !is_code(entry) || !entry.is_multiple_of(isa.sizes[0]) {
        let cause = format!("starts at {entry:#x}, where it has no instruction");
        return Err(Misfit::new(cause, "if it is not damaged, give it a `_start` and link it again"));
    }
    let sections = header.sections(order, bytes).map_err(unreadable("section headers"))?;
    let range = |start: u32, size: u32| start..start.saturating_add(size);
    let listed = sections
        .iter()
        .filter(|it| it.sh_flags(order).0 & elf::SHF_EXECINSTR.0 != 0 && it.sh_type(order) != elf::SHT_NOBITS);
    let mut code: Vec<_> = listed.map(|it| range(it.sh_addr(order), it.sh_size(order))).collect();
    code.retain(|code| {
        segments
            .iter()
            .any(|it| it.is_code && it.address <= code.start && code.end - it.address <= it.bytes.len() as u32)
    });
    if code.is_empty() {
        code.extend(segments.iter().filter(|it| it.is_code).map(|it| range(it.address, it.bytes.len() as u32)));
    }
    code.sort_by_key(|range| range.start);
    code.dedup_by(|later, earlier| later.start < earlier.end);
    let symbols = symbols(&sections, order, bytes).map_err(unreadable("symbols"))?;
    let (files, lines) = lines::read(&sections, order, bytes, is_code);
    Ok(Executable { entry, segments, code, symbols, files, lines })
}

fn segments(
    headers: &[elf::ProgramHeader32<Endianness>],
    order: Endianness,
    bytes: &[u8],
) -> Result<Vec<Segment>, Misfit> {
    if headers.iter().any(|header| header.p_type(order) == elf::PT_INTERP) {
        return Err(Misfit::new("needs a dynamic linker", "link it with `-static`"));
    }
    let mut loads: Vec<_> =
        headers.iter().filter(|it| it.p_type(order) == elf::PT_LOAD && it.p_memsz(order) > 0).collect();
    loads.sort_by_key(|header| header.p_vaddr(order));
    let stored: u64 = loads.iter().map(|header| u64::from(header.p_filesz(order))).sum();
    if !(1..=MOST_SEGMENTS).contains(&loads.len()) {
        return Err(damaged(format!(
            "it has {} segments to load, where 1 to {MOST_SEGMENTS} are allowed",
            loads.len()
        )));
    }
    let mut segments: Vec<Segment> = Vec::new();
    for header in loads {
        let (address, size, flags) = (header.p_vaddr(order), header.p_memsz(order), header.p_flags(order).0);
        let fault = |cause| damaged(format!("its segment at {address:#x} {cause}"));
        let contents = header.data(order, bytes).ok().filter(|_| stored <= 2 * bytes.len() as u64);
        let contents = contents.ok_or_else(|| fault("reaches past the end of the file"))?;
        if contents.len() > size as usize {
            return Err(fault("holds more bytes than it is long"));
        } else if address.checked_add(size).is_none() {
            return Err(fault("reaches past 4 GiB"));
        } else if segments.last().is_some_and(|last| last.address + last.size > address) {
            return Err(fault("overlaps another"));
        }
        let (is_writable, is_code) = (flags & elf::PF_W.0 != 0, flags & elf::PF_X.0 != 0);
        segments.push(Segment { address, size, bytes: contents.to_vec(), is_writable, is_code });
    }
    Ok(segments)
}

fn symbols(sections: &SectionTable<Header>, order: Endianness, bytes: &[u8]) -> object::Result<Vec<Symbol>> {
    let table = sections.symbols(order, bytes, elf::SHT_SYMTAB)?;
    let (mut symbols, mut room) = (Vec::new(), 4 * bytes.len());
    for symbol in table.iter().filter(|it| ![elf::SHN_UNDEF, elf::SHN_ABS].contains(&it.st_shndx(order))) {
        let kind = match symbol.st_type() {
            elf::STT_FUNC => SymbolKind::Function,
            elf::STT_OBJECT => SymbolKind::Data,
            elf::STT_NOTYPE => SymbolKind::Other,
            _ => continue,
        };
        let name = String::from_utf8_lossy(table.symbol_name(order, symbol)?).replace(char::is_control, "?");
        // Names may share their bytes, and so be far longer together than the file.
        let Some(rest) = room.checked_sub(name.len()) else { break };
        room = rest;
        // Assemblers mark the kind of a section's contents with names that start with `$`.
        if !name.is_empty() && !name.starts_with('$') && !name.starts_with(".L") {
            symbols.push(Symbol { name, address: symbol.st_value(order), size: symbol.st_size(order), kind });
        }
    }
    symbols.sort_by_key(|symbol| (symbol.address, symbol.kind == SymbolKind::Other));
    Ok(symbols)
}
