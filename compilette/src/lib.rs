//! Compilettes: functions that a program specialises and generates while it runs.
//!
//! [`translate`] turns a `.hl` file into C, and knows no target. Each compilette becomes
//!
//! - *stencils*: ordinary C functions, one for each *variant* of a stretch of the compilette. A variant is a choice of
//!   how to compute, such as a shift for a product. What only the running program knows is a *hole* in it. A stencil
//!   passes on to the next by a tail call, with the variables as arguments.
//! - a *generator*: C that evaluates the late values, picks the variants, and has the runtime copy them to the buffer.
//!
//! So the target's own compiler selects, allocates and schedules, and only copying is left to run time. A linker does not
//! leave a stencil as code, but puts in its place what [writes it](stencil): a function, or on a machine a table.

#![warn(missing_docs)]

mod expression;
mod generator;
mod lexer;
mod parser;
mod plan;
mod specialise;
mod state;
mod statement;
pub mod stencil;
mod syntax;
mod trace;
mod types;

use tram_support::{Diagnostic, Source};

use generator::{LOUD, QUIET, Stencils, line_marker};

/// The file as C. `registers` is how many words a call can pass in registers.
pub fn translate(source: &Source, registers: usize) -> Result<String, Diagnostic> {
    let (text, mut stencils) = (source.text(), Stencils::default());
    let (mut host, mut at) = (String::new(), 0);
    while let Some(start) = lexer::next_compilette(text, at) {
        let (function, end) = parser::parse(source, start)?;
        host += &line_marker(&source.span(at..at));
        host += &text[at..start];
        host += &generator::generate(&function, registers, &mut stencils)?;
        at = end;
    }
    let rest = line_marker(&source.span(at..at)) + &text[at..];
    Ok(format!("#include <compilette.h>{QUIET}\n{}{LOUD}{host}{rest}", stencils.text))
}
