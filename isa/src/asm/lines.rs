//! `.file` and `.loc`, and the DWARF 5 line table that they make. It is assembled like any other data.

use std::path::Path;

use gimli::constants as dwarf;

use super::directives::quoted;
use super::{Assembler, Contents};
use crate::syntax::{Expression, Misfit, Token};

/// Files have numbers up to this.
const LAST_FILE: i64 = 1 << 16;

/// The start of the code of a source line.
pub(super) struct Line {
    section: usize,
    label: u32,
    file: u32,
    number: u32,
}

impl Assembler<'_> {
    pub(super) fn file(&mut self, tokens: &[Token]) -> Result<(), Misfit> {
        let [number @ Token::Number(_), rest @ ..] = tokens else { return quoted(tokens).map(drop) };
        let number = self.constant(&[*number], 0..=LAST_FILE)? as u32;
        let text = |token| Ok::<_, Misfit>(String::from_utf8_lossy(&quoted(token)?).replace('\0', ""));
        let path = match rest {
            [Token::Text(_), Token::Text(_), ..] => {
                Path::new(&text(&rest[..1])?).join(text(&rest[1..2])?).display().to_string()
            }
            _ => text(rest.get(..1).unwrap_or_default())?,
        };
        if std::mem::take(&mut self.notes_own_lines) {
            (self.lines, self.files) = Default::default();
        }
        self.files.insert(number, path);
        Ok(())
    }

    pub(super) fn location(&mut self, tokens: &[Token]) -> Result<(), Misfit> {
        let [file, number, ..] = tokens else {
            return Err(Misfit::new("`.loc` has no line", "write `.loc FILE LINE`"));
        };
        let file = self.constant(&[*file], 0..=LAST_FILE)? as u32;
        if !self.files.contains_key(&file) {
            return Err(format!("no `.file {file}` comes before this").into());
        }
        let number = self.constant(&[*number], 0..=i32::MAX.into())? as u32;
        self.note_line(file, number);
        Ok(())
    }

    pub(super) fn note_own_line(&mut self) {
        if self.notes_own_lines {
            self.files.entry(0).or_insert_with(|| self.object.source.name().to_owned());
            self.note_line(0, self.object.source.span(self.place.clone()).line() as u32);
        }
    }

    fn note_line(&mut self, file: u32, number: u32) {
        let line = Line { section: self.section, label: self.label(), file, number };
        self.lines.push(line);
    }

    pub(super) fn write_line_table(&mut self) {
        let mut lines = std::mem::take(&mut self.lines);
        lines.sort_by_key(|line| line.section);
        let (Some(&last), Some(first)) = (self.files.keys().last(), self.files.values().next()) else { return };
        // The least length of an instruction, operations in one, is_stmt, line_base, line_range, and the opcodes.
        let mut header = vec![1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
        let formats = [1, dwarf::DW_LNCT_path.0 as u8, dwarf::DW_FORM_string.0 as u8];
        header.extend(formats.into_iter().chain([1, b'.', 0]).chain(formats).chain(leb((last + 1).into(), false, 1)));
        for number in 0..=last {
            header.extend(self.files.get(&number).unwrap_or(first).bytes().chain([0]));
        }

        let mut table = Table(Vec::new());
        table.bytes(
            self.isa.bytes_of(5, 2).chain([4, 0]).chain(self.isa.bytes_of(header.len() as u64, 4)).chain(header),
        );
        for sequence in lines.chunk_by(|a, b| a.section == b.section) {
            self.switch(sequence[0].section);
            table.sequence(sequence, self.label());
        }
        self.enter(".debug_line", None);
        let (start, end) = (self.new_symbol(String::new()), self.new_symbol(String::new()));
        // Nothing here can fail but in a section that the text has declared as zeros, which then needs no table.
        _ = self.push(Contents::Datum { size: 4, value: distance(start, end) });
        self.object.symbols[start as usize].definition = Some(self.here());
        table.0.into_iter().for_each(|contents| _ = self.push(contents));
        self.object.symbols[end as usize].definition = Some(self.here());
    }
}

struct Table(Vec<Contents>);

impl Table {
    fn bytes(&mut self, bytes: impl IntoIterator<Item = u8>) {
        match self.0.last_mut() {
            Some(Contents::Bytes(earlier)) => earlier.extend(bytes),
            _ => self.0.push(Contents::Bytes(bytes.into_iter().collect())),
        }
    }

    fn advance(&mut self, from: u32, to: u32) {
        self.bytes([dwarf::DW_LNS_advance_pc.0]);
        self.0.push(Contents::Leb { is_signed: false, value: distance(from, to) });
    }

    /// The lines of one section, whose end has the label `end`.
    fn sequence(&mut self, lines: &[Line], end: u32) {
        let (mut label, mut file, mut number) = (lines[0].label, 1, 1);
        self.bytes([0, 5, dwarf::DW_LNE_set_address.0]);
        self.0.push(Contents::Datum { size: 4, value: Expression::Symbol(label) });
        for line in lines {
            if line.file != file {
                self.bytes([dwarf::DW_LNS_set_file.0].into_iter().chain(leb(line.file.into(), false, 1)));
            }
            self.bytes([dwarf::DW_LNS_advance_line.0].into_iter().chain(leb(i64::from(line.number) - number, true, 1)));
            self.advance(label, line.label);
            self.bytes([dwarf::DW_LNS_copy.0]);
            (label, file, number) = (line.label, line.file, line.number.into());
        }
        self.advance(label, end);
        self.bytes([0, 1, dwarf::DW_LNE_end_sequence.0]);
    }
}

fn distance(from: u32, to: u32) -> Expression {
    Expression::Binary('-', Box::new([Expression::Symbol(to), Expression::Symbol(from)]))
}

/// A number in LEB128, padded to `least` bytes.
pub(crate) fn leb(number: i64, is_signed: bool, least: u32) -> Vec<u8> {
    let (mut rest, mut bytes) = (if is_signed { i128::from(number) } else { i128::from(number as u64) }, Vec::new());
    loop {
        let byte = (rest & 0x7f) as u8;
        rest >>= 7;
        let is_last = rest == -i128::from(is_signed && byte & 0x40 != 0) && bytes.len() + 1 >= least as usize;
        bytes.push(if is_last { byte } else { byte | 0x80 });
        if is_last {
            return bytes;
        }
    }
}
