//! The notes that describe a program's source to the debugger. Their contents are JSON.

use std::fmt::{self, Write};

use tram_source::{SourceInfo, When};
use tram_support::Diagnostic;

use super::read::Reader;
use super::scanner::{Result, Scanner};

pub(super) fn write_entries(out: &mut String, info: &SourceInfo) -> fmt::Result {
    info.entries().try_for_each(|entry| writeln!(out, "#: source {entry}"))
}

/// They follow their instruction, and so stay with it when the text is edited.
pub(super) fn write_actions(out: &mut String, info: &SourceInfo, address: u64) -> fmt::Result {
    for (when, word) in When::WORDS {
        if let Some(actions) = info.actions.get(&(address, when)) {
            writeln!(out, "        #: {word} {}", serde_json::to_string(actions).map_err(|_| fmt::Error)?)?;
        }
    }
    Ok(())
}

const REMEDY: &str = "compile the program again";

impl Reader<'_> {
    /// Applies a note that starts with this word, if it is one of these.
    pub fn describe_source(&mut self, word: &str, note: &mut Scanner, start: usize) -> Result<()> {
        let when =
            When::WORDS.into_iter().find(|it| it.1 == word && (note.sees("[{") || note.sees("[\"") || note.sees("[]")));
        let outcome = match (when, self.instruction_before(start)) {
            _ if word == "source" && note.sees("{\"") => self.program.source.add_entry(note.rest()),
            (Some((when, _)), Some(address)) => serde_json::from_str::<Vec<_>>(note.rest())
                .map(|actions| self.program.source.actions.entry((address as u64, when)).or_default().extend(actions)),
            _ => Ok(()),
        };
        outcome.map_err(|cause| {
            note.error("asm-note", start, format!("this note is malformed: {cause}")).with_remedy(REMEDY)
        })
    }

    /// Once all notes have been applied.
    pub fn check_source(&self) -> Result<()> {
        let (program, mut moves) = (&self.program, self.program.instructions.iter().flat_map(|it| &it.moves));
        let outcome = match moves.find_map(|it| it.inlined.filter(|&scope| scope >= program.source.scopes.len())) {
            Some(scope) => Err(format!("scope {} is not there", scope.index())),
            None => program.source.check(program.source_files.len()),
        };
        let error =
            |cause| Diagnostic::error("asm-note", format!("{}: in the notes on the source, {cause}", self.text.name()));
        outcome.map_err(|cause| error(cause).with_remedy(REMEDY))
    }
}
