//! The C source of a simulated program, line by line.

use std::path::Path;

use index_vec::IndexVec;
use tram_program::{Location, Program, SourceFileId};
use tram_support::Source;

/// The lines of a program's source files. Later edits of the files do not show, as they do not in the program.
#[derive(Clone, Debug)]
pub struct SourceLines(IndexVec<SourceFileId, Vec<String>>);

impl SourceLines {
    /// Reads the files. One that is gone or cannot be read has no lines.
    pub fn read(program: &Program) -> Self {
        let lines = |path: &String| {
            // The path may name a pipe, and reading that would never end.
            let source = Path::new(path).is_file().then(|| Source::read(path).ok()).flatten();
            source.iter().flat_map(|source| source.text().lines()).map(String::from).collect()
        };
        Self(program.source_files.iter().map(lines).collect())
    }

    /// All lines of a file.
    pub fn file(&self, file: SourceFileId) -> &[String] {
        &self.0[file]
    }

    /// The text of a line.
    pub fn line(&self, location: Location) -> Option<&str> {
        let index = (location.line as usize).checked_sub(1)?;
        self.0[location.file].get(index).map(String::as_str)
    }
}
