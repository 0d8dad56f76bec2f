//! Writes linked sections as an executable.

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use tram_osal::ByteOrder;

use crate::link::Linked;
use crate::{Elf, Isa, SymbolKind};

/// The bytes that are left before the first section, for the headers.
pub(crate) const HEADER_ROOM: u32 = 0x180;

/// The sections must be in the order of their addresses, with those that are not loaded last.
pub(crate) fn write(isa: &Isa, details: Elf, sections: &[Linked], entry: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let order = if isa.order == ByteOrder::Big { Endianness::Big } else { Endianness::Little };
    let mut writer = Writer::new(order, false, &mut file);
    let loaded = &sections[..sections.partition_point(|section| section.flags.is_loaded)];
    let share = |a: &Linked, b: &Linked| {
        let is_near = b.address - (a.address + a.size) < details.page.max(b.align);
        a.flags.permissions() == b.flags.permissions() && (b.flags.is_zeros || !a.flags.is_zeros && is_near)
    };
    let segments: Vec<_> = loaded.chunk_by(share).collect();
    writer.reserve_file_header();
    writer.reserve_program_headers(segments.len() as u32);

    // A loader maps pages of the file, so an offset and its address must agree within a page.
    let mut offsets = Vec::new();
    for segment in &segments {
        let gap = u64::from(segment[0].address).wrapping_sub(writer.reserved_len()) % u64::from(details.page);
        let start = writer.reserved_len() + gap;
        for section in *segment {
            let offset = start + u64::from(section.address - segment[0].address);
            if section.flags.is_zeros {
                writer.reserve_until(writer.reserved_len().max(start));
                offsets.push(writer.reserved_len());
            } else {
                writer.reserve_until(offset + u64::from(section.size));
                offsets.push(offset);
            }
        }
    }
    offsets.extend(sections[loaded.len()..].iter().map(|section| writer.reserve(section.bytes.len() as u64, 1)));

    writer.reserve_null_section_index();
    let names: Vec<_> = sections
        .iter()
        .map(|it| (writer.reserve_section_index(), writer.add_section_name(it.name.as_bytes())))
        .collect();
    let listed = sections
        .iter()
        .zip(&names)
        .flat_map(|(section, (index, _))| section.symbols.iter().map(move |it| (it, *index)));
    let mut symbols: Vec<_> =
        listed.map(|(listed, index)| (listed, index, writer.add_string(listed.0.name.as_bytes()))).collect();
    symbols.sort_by_key(|((symbol, is_global), ..)| (*is_global, symbol.address));
    writer.reserve_null_symbol_index();
    symbols.iter().for_each(|&(_, index, _)| _ = writer.reserve_symbol_index(Some(index)));
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab().and_then(|()| writer.reserve_shstrtab()).expect("names come from a text of at most 64 MiB");
    writer.reserve_section_headers();

    let (e_machine, e_flags) = (elf::Machine(details.machine), elf::FileFlags(details.flags));
    let header =
        FileHeader { e_type: elf::ET_EXEC, e_machine, e_entry: entry.into(), e_flags, ..FileHeader::default() };
    writer.write_file_header(&header).expect("the file is no larger than the linker's limit");
    writer.write_align_program_headers();
    let mut first = 0;
    for segment in segments {
        writer.write_program_header(&program_header(segment, offsets[first], details.page));
        first += segment.len();
    }
    for (section, &offset) in sections.iter().zip(&offsets) {
        writer.pad_until(offset);
        writer.write(&section.bytes);
    }
    writer.write_null_symbol();
    for &((symbol, is_global), index, name) in &symbols {
        let kind = match symbol.kind {
            SymbolKind::Function => elf::STT_FUNC,
            SymbolKind::Data => elf::STT_OBJECT,
            SymbolKind::Other => elf::STT_NOTYPE,
        };
        writer.write_symbol(&Sym {
            section: Some(index.0),
            st_name: writer.string_offset(Some(name)),
            st_info: elf::SymbolInfo::new(if *is_global { elf::STB_GLOBAL } else { elf::STB_LOCAL }, kind),
            st_other: elf::SymbolOther(0),
            st_shndx: elf::SHN_UNDEF,
            st_value: symbol.address.into(),
            st_size: symbol.size.into(),
        });
    }
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    for ((section, &(_, name)), sh_offset) in sections.iter().zip(&names).zip(offsets) {
        let sh_name = writer.section_name_offset(Some(name));
        writer.write_section_header(&SectionHeader { sh_name, sh_offset, ..section_header(section) });
    }
    writer.write_symtab_section_header(1 + symbols.partition_point(|((_, is_global), ..)| !is_global) as u32);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    file
}

fn program_header(segment: &[Linked], p_offset: u64, page: u32) -> ProgramHeader {
    let (Linked { address, flags, .. }, none) = (&segment[0], elf::ProgramFlags(0));
    let end = |section: &Linked| u64::from(section.address + section.size - address);
    ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R
            | if flags.is_writable { elf::PF_W } else { none }
            | if flags.is_code { elf::PF_X } else { none },
        p_offset,
        p_vaddr: (*address).into(),
        p_paddr: (*address).into(),
        p_filesz: segment.iter().rfind(|section| !section.flags.is_zeros).map_or(0, end),
        p_memsz: segment.last().map_or(0, end),
        p_align: page.into(),
    }
}

fn section_header(section: &Linked) -> SectionHeader {
    let flags = section.flags;
    let set =
        [(flags.is_loaded, elf::SHF_ALLOC), (flags.is_writable, elf::SHF_WRITE), (flags.is_code, elf::SHF_EXECINSTR)];
    SectionHeader {
        sh_type: if flags.is_zeros { elf::SHT_NOBITS } else { elf::SHT_PROGBITS },
        sh_flags: set.into_iter().filter(|it| it.0).fold(elf::SectionFlags(0), |all, (_, flag)| all | flag),
        sh_addr: section.address.into(),
        sh_size: section.size.into(),
        sh_addralign: section.align.into(),
        ..SectionHeader::default()
    }
}
