//! From the names of places in a program to the addresses of instructions, and back.

use std::path::Path;

use rustc_hash::FxHashSet;
use tram_program::{Location, Program};
use tram_support::Diagnostic;

use crate::Simulator;
use crate::area::parse_number;

impl Simulator {
    /// The procedures and labels at an instruction.
    pub fn names_at(&self, address: u32) -> Vec<&str> {
        let procedures = self.program.procedures.iter().filter(|procedure| procedure.start == address);
        let symbols = self.program.symbols.iter();
        let labels = symbols.filter(|symbol| symbol.space.is_none() && symbol.address == u64::from(address));
        let mut names: Vec<_> =
            procedures.map(|it| it.name.as_str()).chain(labels.map(|it| it.name.as_str())).collect();
        names.dedup();
        names
    }

    /// The instructions that a text names: an address, a procedure, a label, or `file:line`, where the file may be
    /// the end of its path. A line that has no code stands for the next one that has.
    pub fn find_code(&self, text: &str) -> Result<Vec<u32>, Diagnostic> {
        let program = &self.program;
        let error = |message: String| Diagnostic::error("code-place", message);
        let instruction_at = |address: u64| {
            let length = program.instructions.len();
            let outside = || error(format!("the program has only {length} instructions"));
            if address < length as u64 { Ok(vec![address as u32]) } else { Err(outside()) }
        };
        if let Some(address) = parse_number(text.trim_start_matches('*')) {
            let absent = || error(format!("no instruction of the program's file starts at {address:#x}"));
            return self
                .fixed_at(address)
                .map_or_else(|| instruction_at(address), |it| Ok(vec![it.ok_or_else(absent)?]));
        }
        if let Some((file, line)) =
            text.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)))
        {
            let is_meant = |path: &String| Path::new(path).ends_with(file);
            let locations =
                program.instructions.iter().flat_map(|instruction| &instruction.moves).filter_map(|it| it.location);
            let later = locations.filter(|it| it.line >= line && is_meant(&program.source_files[it.file]));
            return match later.min_by_key(|location| location.line) {
                Some(location) => Ok(entries_of_line(program, location)),
                None if program.source_files.iter().any(is_meant) => {
                    Err(error(format!("`{file}` has no code from line {line} on")))
                }
                None => Err(error(format!("the program has no code from `{file}`"))
                    .with_suggestion(file, &program.source_files)),
            };
        }
        let procedures = program.procedures.iter().map(|procedure| (&procedure.name, procedure.start.into()));
        let labels = program.symbols.iter().filter(|symbol| symbol.space.is_none());
        let names = procedures.chain(labels.map(|symbol| (&symbol.name, symbol.address)));
        let (_, address) = names.clone().find(|(name, _)| *name == text).ok_or_else(|| {
            error(format!("the program has no procedure or label `{text}`"))
                .with_remedy("a C function that was inlined everywhere can be reached by file:line")
                .with_suggestion(text, names.map(|(name, _)| name))
        })?;
        instruction_at(address)
    }
}

/// Where control can come to the line: its instructions that have a label, or follow one with moves of other lines only.
fn entries_of_line(program: &Program, location: Location) -> Vec<u32> {
    let labels = program.symbols.iter().filter(|symbol| symbol.space.is_none()).map(|symbol| symbol.address as u32);
    let labelled: FxHashSet<u32> = labels.chain(program.procedures.iter().map(|procedure| procedure.start)).collect();
    let (mut entries, mut is_within) = (Vec::new(), false);
    for (address, instruction) in (0..).zip(&program.instructions) {
        is_within &= !labelled.contains(&address);
        let has_line = instruction.moves.iter().any(|transport| transport.location == Some(location));
        if has_line && !is_within {
            entries.push(address);
        }
        is_within = has_line || is_within && instruction.location().is_none();
    }
    entries
}
