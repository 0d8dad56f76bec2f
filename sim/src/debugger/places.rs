//! From the names of places in a program to the addresses of instructions, and back.

use std::path::Path;

use rustc_hash::FxHashSet;
use tram_program::{Location, Program, SourceFileId};
use tram_source::is_called;
use tram_support::{Diagnostic, demangle};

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
            let length = self.code.room.map_or(program.instructions.len(), |_| self.code.len() as usize);
            let outside = || {
                error(format!("the program has only {length} instructions"))
                    .with_remedy("a number is an instruction's address; for a line, write FILE:LINE")
            };
            if address < length as u64 { Ok(vec![address as u32]) } else { Err(outside()) }
        };
        if let Some(address) = parse_number(text.trim_start_matches('*')) {
            let absent = || error(format!("no instruction of the program's file starts at {address:#x}"));
            return self
                .fixed_at(address)
                .map_or_else(|| instruction_at(address), |it| Ok(vec![it.ok_or_else(absent)?]));
        }
        if let Some((file, files, line)) = self.find_line(text) {
            let locations =
                program.instructions.iter().flat_map(|instruction| &instruction.moves).filter_map(|it| it.location);
            let later = locations.filter(|it| it.line >= line && files.contains(&it.file));
            return match later.min_by_key(|location| location.line) {
                Some(location) => Ok(entries_of_line(program, location)),
                None if !files.is_empty() => Err(error(format!("`{file}` has no code from line {line} on"))),
                None => Err(error(format!("the program has no code from `{file}`"))
                    .with_suggestion(file, &program.source_files)),
            };
        }
        let procedures = program.procedures.iter().map(|procedure| (&procedure.name, procedure.start.into()));
        let labels = program.symbols.iter().filter(|symbol| symbol.space.is_none());
        let names = procedures.chain(labels.map(|symbol| (&symbol.name, symbol.address)));
        if let Some((_, address)) = names.clone().find(|(name, _)| *name == text) {
            let copies = program.procedures.iter().filter(|it| it.name != text && without_number(&it.name) == text);
            return Ok(instruction_at(address)?.into_iter().chain(copies.map(|it| it.start)).collect());
        }
        Some(self.starts_of_function(text)).filter(|starts| !starts.is_empty()).ok_or_else(|| {
            let remedy = match self.isa() {
                Some(_) => "on a table, a function that is inlined or unused has no name; break at FILE:LINE, or compile with -O0",
                None => "a function that nothing calls, or whose work is done when compiling, has no code",
            };
            error(format!("the program has no procedure or label `{text}`"))
                .with_remedy(remedy)
                .with_suggestion(text, names.map(|(name, _)| name))
        })
    }

    /// The first instruction of each procedure and each inlined copy that the source calls so.
    fn starts_of_function(&self, name: &str) -> Vec<u32> {
        let (program, info) = (&self.program, &self.program.source);
        let is_meant = |symbol: &str| {
            [&*demangle(symbol), demangle(symbol).split('(').next().unwrap_or_default()]
                .iter()
                .any(|it| is_called(it, name))
        };
        let mut starts = Vec::from_iter(
            program.procedures.iter().filter(|it| is_meant(without_number(&it.name))).map(|it| it.start),
        );
        let mut seen = FxHashSet::default();
        for (address, instruction) in (0..).zip(&program.instructions) {
            let scopes = instruction.moves.iter().filter_map(|it| it.inlined).flat_map(|it| info.functions_round(it));
            let copies =
                scopes.filter(|&it| info.scopes[it].parent.is_some() && is_called(info.function_name(it), name));
            starts.extend(copies.filter(|&it| seen.insert(it)).map(|_| address));
        }
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// For `file:line`: that file as it is written, the program's files that it may be, and the line.
    pub(super) fn find_line<'t>(&self, text: &'t str) -> Option<(&'t str, Vec<SourceFileId>, u32)> {
        let (file, line) = text.trim_matches('\'').rsplit_once(':')?;
        let (line, given) = (line.parse().ok()?, Path::new(file.trim_end_matches('\'')));
        let real = given.canonicalize().ok();
        let is_meant = |path: &Path| match path.canonicalize() {
            _ if path.ends_with(given) => true,
            Ok(own) => Some(own) == real,
            // It was compiled in another folder.
            Err(_) => given.is_absolute() && given.ends_with(path),
        };
        let files = self.program.source_files.iter_enumerated().filter(|(_, path)| is_meant(Path::new(path)));
        Some((file, files.map(|(id, _)| id).collect(), line))
    }
}

/// Linking tells functions of one name apart by a number, as in `abort.2`.
fn without_number(symbol: &str) -> &str {
    symbol.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(symbol, |(name, _)| name)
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
