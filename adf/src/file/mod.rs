//! ADF files. Reading has three steps: the grammar is checked, the model is built, and the model is validated.

mod directions;
mod grammar;
mod read;
mod write;

use std::path::Path;

use tram_support::{Diagnostic, Diagnostics, Source, write_atomic, xml};

use crate::Machine;

impl Machine {
    /// Reads and validates a file. A valid machine comes with its warnings.
    pub fn load(path: impl AsRef<Path>) -> Result<(Machine, Diagnostics), Diagnostics> {
        Self::from_source(&Source::read(path)?)
    }

    /// Reads and validates the text of a file. `name` stands for the file in messages.
    pub fn parse(name: &str, text: &str) -> Result<(Machine, Diagnostics), Diagnostics> {
        Self::from_source(&Source::new(name, text))
    }

    /// Reads and validates a decoded file.
    pub fn from_source(source: &Source) -> Result<(Machine, Diagnostics), Diagnostics> {
        let root = xml::parse(source)?;
        let ((), mut diagnostics) = grammar::check(&root).into_result(())?;
        let (machine, spans) = read::build(&root, &mut diagnostics);
        if !diagnostics.has_errors() {
            diagnostics.extend(machine.validate().into_iter().map(|problem| {
                let span = |place| spans.get(&place).cloned();
                let diagnostic = problem.diagnostic.with_label(problem.place.and_then(span), "");
                diagnostic.with_label(problem.rival.and_then(span), "the other one")
            }));
        }
        diagnostics.into_result(machine)
    }

    /// The machine as an ADF. If it [validates](Machine::validate) without errors, reading gives it back exactly.
    pub fn to_xml(&self) -> String {
        write::to_xml(self)
    }

    /// Writes the machine to a file, which is replaced atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Diagnostic> {
        write_atomic(path, self.to_xml())
    }
}
