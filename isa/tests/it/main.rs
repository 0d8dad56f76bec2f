//! Tables, the assembler and ELF files, against the assemblers of LLVM and GNU.

mod assembly;
mod elf;
mod tables;

use std::path::Path;

use tram_isa::{AssemblyOptions, Isa};
use tram_osal::Opset;
use tram_support::{Diagnostics, Source};

/// A shipped table, or one of `tests/data`.
fn load(name: &str) -> Isa {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name).with_extension("csv");
    let loaded = Isa::load(if own.exists() { &own } else { Path::new(name) }, &Opset::shipped());
    loaded.unwrap_or_else(|problems| panic!("{problems}")).0
}

fn assemble_with(isa: &Isa, text: &str, compress: bool) -> Result<Vec<u8>, Diagnostics> {
    let object = tram_isa::assemble(isa, &Source::new("test.s", text), AssemblyOptions { compress, lines: false })?;
    tram_isa::link_bare(isa, &[object], 0)
}

fn assemble(isa: &Isa, text: &str) -> Vec<u8> {
    assemble_with(isa, text, false).unwrap_or_else(|problems| panic!("{problems}"))
}

#[track_caller]
fn assert_says(problems: impl ToString, parts: &[&str]) {
    let text = problems.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}
