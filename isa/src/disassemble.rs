//! The disassembler. What it prints, the assembler reads back as the same bytes.

use std::fmt::Write;

use crate::{Base, Executable, Instruction, Isa};

impl Isa {
    /// Bare bytes as assembly, a statement to a line. What is not an instruction is data.
    pub fn disassemble(&self, bytes: &[u8]) -> String {
        let mut text = String::new();
        self.statements(bytes).for_each(|(_, _, statement)| _ = writeln!(text, "\t{statement}"));
        text
    }

    /// The code of a program, with its labels. Comments give each address, the bytes, and where a jump goes.
    pub fn disassemble_program(&self, program: &Executable) -> String {
        let (mut text, comment) = (String::new(), &self.syntax.comment);
        let mut names = rustc_hash::FxHashSet::default();
        for range in &program.code {
            let first = program.symbols.partition_point(|symbol| symbol.address < range.start);
            let mut symbols = program.symbols[first..].iter().take_while(|it| it.address < range.end).peekable();
            let mut start = range.start;
            while start < range.end {
                while let Some(symbol) = symbols.next_if(|symbol| symbol.address == start) {
                    let is_plain = symbol.name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c))
                        && !symbol.name.starts_with(|c: char| c.is_ascii_digit());
                    _ = match is_plain && names.insert(&symbol.name) {
                        true => writeln!(text, "{}:", symbol.name),
                        false => writeln!(text, "{comment} {}:", symbol.name),
                    };
                }
                // Decoding starts afresh at each label, so that data among the code cannot put it out of step.
                let end = symbols.peek().map_or(range.end, |next| next.address);
                let bytes = program.bytes_at(start).get(..(end - start) as usize).unwrap_or_default();
                for (place, instruction, statement) in self.statements(bytes) {
                    let (address, digits) = (start + place.start as u32, 2 * place.len());
                    _ = write!(
                        text,
                        "\t{statement:<32} {comment} {address:8x}: {:0digits$x}",
                        self.number_in(&bytes[place])
                    );
                    let target = instruction.and_then(|instruction| self.target(&instruction, address));
                    _ = target.map(|target| write!(text, "  -> {}", program.describe(target)));
                    text.push('\n');
                }
                start = end;
            }
        }
        text
    }

    /// The address that a relative or region operand of the instruction at `address` gives.
    pub fn target(&self, instruction: &Instruction, address: u32) -> Option<u32> {
        instruction.arguments.iter().enumerate().find_map(|(index, argument)| {
            let immediate = self.operand(instruction.row, index).immediate().filter(|it| it.base != Base::Absolute)?;
            if let crate::Argument::Number(number) = argument { Some(immediate.value(*number, address)) } else { None }
        })
    }

    fn statements(&self, bytes: &[u8]) -> impl Iterator<Item = (std::ops::Range<usize>, Option<Instruction>, String)> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let rest = bytes.get(start..).filter(|rest| !rest.is_empty())?;
            let instruction = self.decode(rest);
            let least = if rest.len() < self.sizes[0] as usize { 1 } else { self.sizes[0] };
            let size = instruction.as_ref().map_or(least, |instruction| self.size(instruction)) as usize;
            let (word, digits) = (self.number_in(&rest[..size]), 2 * size);
            let statement = match &instruction {
                Some(instruction) if self.reads_back(instruction, word) => self.print(instruction),
                Some(instruction) => {
                    format!("{} {} {}", self.data(&rest[..size]), self.syntax.comment, self.print(instruction))
                }
                None if size == 1 => self.data(&rest[..1]),
                None => format!(".{size}byte 0x{word:0digits$x}"),
            };
            start += size;
            Some((start - size..start, instruction, statement))
        })
    }

    /// Whether the assembler would make this word of the instruction's text. It would not if ignored bits are set, or
    /// if an earlier row of the same syntax takes the same arguments.
    fn reads_back(&self, instruction: &Instruction, word: u64) -> bool {
        let row = &self.rows[instruction.row];
        let shadows = |form: &crate::model::Form| match *form {
            crate::model::Form::Row(other) if other < instruction.row && self.rows[other].syntax == row.syntax => {
                self.encode(&Instruction { row: other, ..instruction.clone() }).is_ok()
            }
            _ => false,
        };
        self.encode(instruction) == Ok(word) && !self.forms[&row.mnemonic].iter().any(shadows)
    }

    fn data(&self, bytes: &[u8]) -> String {
        format!(".byte {}", bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(", "))
    }
}

impl Executable {
    /// An address by the symbol before it, as in `main+0x1c`.
    pub fn describe(&self, address: u32) -> String {
        let before = &self.symbols[..self.symbols.partition_point(|symbol| symbol.address <= address)];
        let nearest = before.last().map(|last| &before[before.partition_point(|it| it.address < last.address)]);
        match nearest.map(|symbol| (symbol, address - symbol.address)) {
            Some((symbol, 0)) => symbol.name.clone(),
            Some((symbol, offset)) if offset < symbol.size || symbol.size == 0 => {
                format!("{}+{offset:#x}", symbol.name)
            }
            _ => format!("{address:#x}"),
        }
    }
}
