//! Conventional instruction sets, each described by a table.
//!
//! A [`Table`] is text: a CSV file with a row for each instruction, its companion file, and those that it includes.
//! Building it gives an [`Isa`], in which every row has an [`Encoding`] and a [`Meaning`]. The assembler, the
//! disassembler, the generated back end and the simulator know an instruction set only through that.
//!
//! ```
//! use tram_isa::Isa;
//!
//! let (isa, _warnings) = Isa::load("rv32im", &tram_osal::Opset::shipped())?;
//! let instruction = isa.decode(&[0x33, 0x05, 0xb5, 0x00]).unwrap();
//! assert_eq!(isa.print(&instruction), "add a0, a0, a1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod asm;
mod check;
mod custom;
mod disassemble;
mod elf;
mod encoding;
mod link;
mod meaning;
mod model;
mod operand;
mod platform;
mod read;
mod syntax;

pub use asm::{AssemblyOptions, Object, OpenInstruction, Reference, assemble};
pub use custom::{CUSTOM_HEADER, CustomInstruction, CustomSpace, Extended};
pub use elf::{Executable, Line, Segment, Symbol, SymbolKind, save_program};
pub use encoding::{Encoding, Field, Instruction};
pub use link::{OUT_OF_REACH, link, link_bare, linker_defines};
pub use meaning::{Behaviour, Meaning, Place};
pub use model::{
    Alias, Column, FileId, Isa, KindId, Origin, Piece, Register, RegisterFile, RegisterId, Row, RowId, Short,
};
pub use operand::{Argument, Base, Class, Fill, Immediate, Kind, Operand, Operator};
pub use platform::{Convention, Elf, Syntax, System};
pub use read::{Table, shipped_files, shipped_names};
