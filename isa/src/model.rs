//! An instruction set, with every name resolved. All of it has been checked: no two rows share an encoding, every bit
//! of every operand is encoded, and every meaning has a flat form.

use std::fmt;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use tram_osal::{ByteOrder, OpId, Opset};
use tram_support::{Diagnostic, Span};

use crate::encoding::Decoder;
use crate::syntax::Call;
use crate::{Argument, Behaviour, Convention, CustomSpace, Elf, Encoding, Meaning, Operand, Operator, Syntax, System};

index_vec::define_index_type! {
    /// A row of an [`Isa`].
    pub struct RowId = u32;
}

index_vec::define_index_type! {
    /// A register of an [`Isa`]. Those of one file are consecutive.
    pub struct RegisterId = u32;
}

index_vec::define_index_type! {
    /// A register file of an [`Isa`].
    pub struct FileId = u32;
}

index_vec::define_index_type! {
    /// An entry of the companion's `[operands]`.
    pub struct KindId = u32;
}

/// An instruction set with 32-bit addresses of bytes.
#[derive(Clone, Debug)]
pub struct Isa {
    /// The name of its table's file, without folder and extension.
    pub name: String,
    /// Of instructions and of data.
    pub order: ByteOrder,
    /// Whether loads and stores work at any address, whatever their operations ask for.
    pub allows_unaligned: bool,
    /// The sizes that an instruction may have, in bytes, from the least up. Code is aligned to the first.
    pub sizes: Vec<u32>,
    /// The register files. A flag, or a register such as `hi`, is a file of one.
    pub files: IndexVec<FileId, RegisterFile>,
    /// The registers of all files.
    pub registers: IndexVec<RegisterId, Register>,
    /// The operands that rows can name.
    pub kinds: IndexVec<KindId, Operand>,
    /// The relocation operators.
    pub operators: Vec<Operator>,
    /// The instructions, those of included tables first.
    pub rows: IndexVec<RowId, Row>,
    /// The rows that have no encoding, and only stand for others in assembly.
    pub aliases: Vec<Alias>,
    /// How assembly is written.
    pub syntax: Syntax,
    /// The companion's `[calls]`.
    pub calls: Option<Convention>,
    /// The companion's `[elf]`.
    pub elf: Option<Elf>,
    /// The companion's `[system]`.
    pub system: Option<System>,
    /// The companion's `[custom]`.
    pub custom: Option<CustomSpace>,
    /// The operations that the meanings call.
    pub opset: Opset,
    /// The header of the outermost table.
    pub(crate) header: Origin,
    /// By mnemonic, in the order in which the assembler tries them.
    pub(crate) forms: FxHashMap<String, Vec<Form>>,
    /// By every spelling in assembly, in lower case.
    pub(crate) spellings: FxHashMap<String, Vec<RegisterId>>,
    pub(crate) decoder: Decoder,
}

/// What a mnemonic can stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Row(RowId),
    Alias(usize),
}

/// Registers of one width and purpose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterFile {
    /// Its key in `[registers]`.
    pub name: String,
    /// The width of each register, 1 to 64.
    pub bits: u32,
    /// Whether it is meant for floats.
    pub is_float: bool,
    /// Its registers, by number.
    pub registers: Vec<RegisterId>,
}

/// One register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// What meanings call it: its file's name and its number, or that name alone in a file of one.
    pub name: String,
    /// How assembly prints it, with any prefix.
    pub spelling: String,
    /// Its other spellings in assembly.
    pub other_spellings: Vec<String>,
    /// Its file.
    pub file: FileId,
    /// Its number in that file.
    pub number: u32,
    /// Whether it always reads 0.
    pub is_zero: bool,
}

/// One instruction.
#[derive(Clone, Debug)]
pub struct Row {
    /// In lower case. Several rows may share one.
    pub mnemonic: String,
    /// In the order of the syntax. Everything else refers to an operand by its place here.
    pub operands: Vec<KindId>,
    /// What follows the mnemonic in assembly.
    pub syntax: Vec<Piece>,
    /// Its bits.
    pub encoding: Encoding,
    /// The cycles until its results can be used without a stall.
    pub latency: u32,
    /// How many instructions after it still run before its jump takes effect.
    pub delay_slots: u32,
    /// What it does.
    pub behaviour: Behaviour,
    /// The operation, if its meaning is just the name of one. Its outputs are then the first operands.
    pub operation: Option<OpId>,
    /// Where it is written.
    pub origin: Origin,
    /// Its meaning as a DAG, if it has one.
    pub(crate) dag: String,
    /// How many register files its table had. Those that an including table adds must not capture its variables.
    pub(crate) known_files: usize,
}

impl Row {
    /// Its meaning, if that is a DAG of its own.
    pub fn meaning(&self) -> Option<&Meaning> {
        if let Behaviour::Dag(meaning) = &self.behaviour { Some(meaning) } else { None }
    }

    /// What it is short for, if it is a compressed instruction.
    pub fn short_for(&self) -> Option<&Short> {
        if let Behaviour::Short(short) = &self.behaviour { Some(short) } else { None }
    }
}

/// A part of an instruction's syntax.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// The operand with this index.
    Operand(usize),
    /// A register that is written out but not encoded.
    Register(RegisterId),
    /// A word that stands for itself.
    Word(String),
    /// Punctuation.
    Mark(char),
}

/// The row that a compressed instruction is another encoding of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Short {
    /// That row, which is not short itself.
    pub row: RowId,
    /// For each of its operands, a fixed argument, or else the index of the short row's operand that gives it.
    pub arguments: Vec<Result<Argument, usize>>,
}

/// A mnemonic that the assembler replaces by one or more instructions.
#[derive(Clone, Debug)]
pub struct Alias {
    /// In lower case.
    pub mnemonic: String,
    /// In the order of the syntax.
    pub operands: Vec<KindId>,
    /// What follows the mnemonic in assembly.
    pub syntax: Vec<Piece>,
    /// Where it is written.
    pub origin: Origin,
    pub(crate) expansion: Vec<Call>,
}

/// A column of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named as in the header")]
pub enum Column {
    Mnemonic,
    Operands,
    Encoding,
    Latency,
    Delay,
    Meaning,
    Expansion,
}

impl Column {
    /// Every column; `column as usize` is its place here.
    pub const ALL: [Self; 7] =
        [Self::Mnemonic, Self::Operands, Self::Encoding, Self::Latency, Self::Delay, Self::Meaning, Self::Expansion];

    /// Its heading.
    pub fn name(self) -> &'static str {
        ["mnemonic", "operands", "encoding", "latency", "delay", "meaning", "expansion"][self as usize]
    }
}

/// Where a row is written. It displays as `row 12 of mine.csv`.
#[derive(Clone, Debug)]
pub struct Origin {
    /// Its number as a spreadsheet shows it, from 1.
    pub number: usize,
    /// Its whole text.
    pub span: Span,
    /// The index and the text of each [`Column`] that the file has.
    pub(crate) cells: [Option<(usize, Span)>; Column::ALL.len()],
}

impl Origin {
    /// The text of a cell, or of the row if it has no such cell.
    pub fn cell(&self, column: Column) -> Span {
        self.cells[column as usize].as_ref().map_or(&self.span, |(_, span)| span).clone()
    }

    /// A cell as a spreadsheet shows it, as in `row 12, column C (encoding)`.
    pub fn place(&self, column: Column) -> String {
        match &self.cells[column as usize] {
            Some((index, _)) => format!("row {}, column {} ({})", self.number, letters(*index), column.name()),
            None => format!("row {}, column {}", self.number, column.name()),
        }
    }

    /// An error in a cell, which names its row and column.
    pub fn error(&self, column: Column, code: &'static str, message: impl fmt::Display) -> Diagnostic {
        Diagnostic::error(code, format!("{}: {message}", self.place(column))).with_label(self.cell(column), "")
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "row {} of {}", self.number, self.span.source().name())
    }
}

/// A spreadsheet's name for the column with this index.
fn letters(index: usize) -> String {
    let last = char::from(b'A' + (index % 26) as u8);
    if index < 26 { last.into() } else { format!("{}{last}", letters(index / 26 - 1)) }
}

impl Isa {
    /// The register that assembly spells so, or that meanings call so.
    pub fn register(&self, name: &str) -> Option<RegisterId> {
        let spelled = self.spellings.get(&name.to_ascii_lowercase()).map(|all| all[0]);
        spelled.or_else(|| self.registers.position(|register| register.name == name))
    }

    /// A register's width.
    pub fn bits(&self, register: RegisterId) -> u32 {
        self.files[self.registers[register].file].bits
    }

    /// The operand of a row with this index.
    pub fn operand(&self, row: RowId, index: usize) -> &Operand {
        &self.kinds[self.rows[row].operands[index]]
    }

    /// The first row with this mnemonic.
    pub fn row(&self, mnemonic: &str) -> Option<RowId> {
        self.rows.position(|row| row.mnemonic == mnemonic)
    }

    /// An error about a row that the table lacks. It points at the heading of the meanings.
    pub fn missing(&self, code: &'static str, message: impl fmt::Display) -> Diagnostic {
        self.header.error(Column::Meaning, code, message)
    }

    /// The error for a section of the companion, such as `elf`, that is needed for some purpose but is not there.
    pub fn missing_section(&self, section: &str, purpose: &str) -> Diagnostic {
        Diagnostic::error("isa-section", format!("the table `{}` has no [{section}], which {purpose} needs", self.name))
            .with_remedy(format!("add it to {}.toml; `tram isa copy rv32im -o FILE.csv` gives an example", self.name))
    }

    pub(crate) fn form(&self, form: Form) -> (&[KindId], &[Piece]) {
        match form {
            Form::Row(row) => (&self.rows[row].operands, &self.rows[row].syntax),
            Form::Alias(alias) => (&self.aliases[alias].operands, &self.aliases[alias].syntax),
        }
    }
}
