//! The source lines of a program, from DWARF. A program runs without them, so what cannot be read is left out.

use std::path::PathBuf;

use gimli::{DebugLineOffset, Dwarf, EndianSlice, LineProgramHeader, RunTimeEndian, Section};
use object::Endianness;
use object::read::elf::{SectionHeader, SectionTable};
use rustc_hash::FxHashMap;

use super::Line;
use super::read::Header;

type Slice<'a> = EndianSlice<'a, RunTimeEndian>;

/// A longer path is taken for damage.
const LONGEST_PATH: usize = 4096;

/// The files and the lines. A sequence that does not start in code is of a function that the linker has dropped.
pub(super) fn read(
    sections: &SectionTable<Header>,
    order: Endianness,
    bytes: &[u8],
    is_code: impl Fn(u32) -> bool,
) -> (Vec<String>, Vec<Line>) {
    let endian = if order == Endianness::Big { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let Ok(dwarf) = Dwarf::load(|id| {
        let contents =
            sections.section_by_name(order, id.name().as_bytes()).and_then(|(_, it)| it.data(order, bytes).ok());
        Ok::<_, std::convert::Infallible>(Slice::new(contents.unwrap_or_default(), endian))
    });
    let folders = compilation_folders(&dwarf);
    let (mut files, mut lines, mut offset) = (FxHashMap::default(), Vec::new(), 0);
    while offset < dwarf.debug_line.reader().len()
        && let Ok(program) = dwarf.debug_line.program(DebugLineOffset(offset), 4, folders.get(&offset).copied(), None)
    {
        offset += program.header().unit_length() + usize::from(program.header().format().initial_length_size());
        let (mut rows, mut sequence, mut indices) = (program.rows(), Vec::new(), FxHashMap::default());
        while let Ok(Some((header, row))) = rows.next_row() {
            let file = *indices.entry(row.file_index()).or_insert_with(|| {
                let next = files.len();
                path(&dwarf, header, row.file_index()).map(|path| *files.entry(path).or_insert(next))
            });
            let number =
                row.line().filter(|_| file.is_some() && !row.end_sequence()).map_or(0, |line| line.get() as u32);
            sequence.push(Line { address: row.address() as u32, file: file.unwrap_or(0), number });
            if row.end_sequence() {
                let is_kept = is_code(sequence[0].address);
                lines.extend(sequence.drain(..).filter(|_| is_kept));
            }
        }
    }
    // Of several rows for one address the last holds, unless it only ends another sequence.
    lines.sort_by_key(|line| (line.address, line.number != 0));
    lines.reverse();
    lines.dedup_by_key(|line| line.address);
    lines.reverse();
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_by_key(|&(_, index)| index);
    (files.into_iter().map(|(path, _)| path).collect(), lines)
}

/// By the offset of its line program, the folder in which each unit was compiled. Before DWARF 5, only the unit says.
fn compilation_folders<'a>(dwarf: &Dwarf<Slice<'a>>) -> FxHashMap<usize, Slice<'a>> {
    let (mut headers, mut folders) = (dwarf.units(), FxHashMap::default());
    while let Ok(Some(header)) = headers.next() {
        let unit = (header.version() < 5).then(|| dwarf.unit(header).ok()).flatten();
        folders.extend(unit.and_then(|unit| Some((unit.line_program?.header().offset().0, unit.comp_dir?))));
    }
    folders
}

fn path<'a>(dwarf: &Dwarf<Slice<'a>>, header: &LineProgramHeader<Slice<'a>>, index: u64) -> Option<String> {
    let file = header.file(index)?;
    let own_folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let mut path = PathBuf::new();
    for part in [header.directory(0), own_folder, Some(file.path_name())].into_iter().flatten() {
        let part = dwarf.attr_line_string(part).ok().filter(|part| part.len() <= LONGEST_PATH)?;
        path.push(part.to_string_lossy().replace(char::is_control, "?"));
    }
    Some(path.strip_prefix(".").unwrap_or(&path).display().to_string())
}
