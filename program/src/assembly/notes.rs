//! Reading notes, the comments in which tram keeps what the language cannot say. The manual lists them.

use std::ops::Range;

use tram_source::ScopeId;

use super::NOTES_VERSION;
use super::read::Reader;
use super::record::{SLOTS, follow_buses, read_names};
use super::scanner::{Result, Scanner, is_name_char};
use super::terms::term;
use crate::{Location, OutsideAccess, SourceFileId, StackCheck, Symbol};

impl Reader<'_> {
    pub fn apply_notes(&mut self, notes: Vec<Range<usize>>) -> Result<()> {
        let (mut has_version, mut slots) = (false, Vec::new());
        for range in notes {
            let mut note = Scanner::new(self.text, range);
            let start = note.skip();
            if note.keyword("tram") && note.sees_number() {
                let version = note.number()?.value;
                if version != NOTES_VERSION {
                    let message = format!("these notes have version {version}, and this tram reads {NOTES_VERSION}");
                    return Err(note.error("asm-version", start, message).with_remedy("compile the program again"));
                }
                has_version = true;
            } else if has_version {
                self.apply_note(&mut note, &mut slots)?;
                self.check_size()?;
            }
        }
        follow_buses(&mut self.program, self.machine, &slots);
        self.check_source()
    }

    fn apply_note(&mut self, note: &mut Scanner, slots: &mut Vec<String>) -> Result<()> {
        let start = note.skip();
        match note.take_while(is_name_char) {
            "file" => _ = self.program.source_files.push(note.quoted()?),
            "status" => self.program.exit_status = Some(term(note, self.machine)?.0),
            "stack" => {
                self.program.stack = Some(StackCheck { pointer: term(note, self.machine)?.0, lowest: note.unsigned()? })
            }
            "at" => self.locations(note, start)?,
            "label" => {
                let label = self.labels.get(note.name("a label")?);
                let (id, _) = label.ok_or_else(|| note.error("asm-label", start, "this label is not defined"))?;
                let symbol = &mut self.program.symbols[*id];
                (symbol.name, symbol.size) = (note.quoted()?, note.unsigned()?);
            }
            "procedure" => {
                let procedure = self.program.procedures.get_mut(note.unsigned::<usize>()?);
                procedure.ok_or_else(|| note.error("asm-label", start, "there is no such procedure"))?.name =
                    note.quoted()?;
            }
            "symbol" => {
                let (name, address, size) = (note.quoted()?, note.unsigned()?, note.unsigned()?);
                let word = note.take_while(|c| !c.is_whitespace());
                let space = self.machine.data_spaces().find(|&space| self.machine.spaces[space].name == word);
                if space.is_none() && word != "-" {
                    let problem = note.error("asm-name", start, format!("the machine has no data space `{word}`"));
                    return Err(problem.with_remedy("end the note with a data space, or with `-` for code"));
                }
                self.program.symbols.push(Symbol { name, space, address, size, global: false });
            }
            SLOTS if note.sees("\"") => {
                self.record();
                *slots = read_names(note)?;
            }
            "kept" if note.sees("\"") => self.record().kept.extend(read_names(note)?),
            "constant" if note.sees("\"") => self.record().constant.extend(read_names(note)?),
            "outside" if note.sees("\"") => {
                let (space, addresses, place) = (note.quoted()?, note.unsigned()?..=note.unsigned()?, note.quoted()?);
                self.record().outside.push(OutsideAccess { space, addresses, place });
            }
            "relies" => self.facts(note)?,
            // Anything that this does not know is the user's own comment.
            word => self.describe_source(word, note, start)?,
        }
        Ok(())
    }

    pub fn instruction_before(&self, position: usize) -> Option<usize> {
        self.spans.partition_point(|span| span.range().start < position).checked_sub(1)
    }

    /// `file:line`, `file:line@scope` or `-` for each move of the instruction before the note. The last one holds for further moves.
    fn locations(&mut self, note: &mut Scanner, start: usize) -> Result<()> {
        let Some(address) = self.instruction_before(start) else {
            return Ok(());
        };
        let (mut location, mut inlined) = (None, None);
        for transport in &mut self.program.instructions[address].moves {
            if note.eat("-") {
                (location, inlined) = (None, None);
            } else if !note.at_end() {
                let file: usize = note.unsigned()?;
                if file >= self.program.source_files.len() {
                    return Err(note.error("asm-label", start, format!("no `file` note comes before for file {file}")));
                }
                note.expect(":")?;
                location = Some(Location { file: SourceFileId::new(file), line: note.unsigned()? });
                inlined = note.eat("@").then(|| note.unsigned()).transpose()?.map(ScopeId::from_raw);
            }
            (transport.location, transport.inlined) = (location, inlined);
        }
        Ok(())
    }
}
