//! The C source of a simulated program, line by line.

use std::collections::HashMap;

use tram_program::{Location, SourceFileId};
use tram_sim::Simulator;
use tram_support::Source;

/// The program's source files, each read when it is first needed.
#[derive(Default)]
pub struct Sources(HashMap<SourceFileId, Option<Source>>);

impl Sources {
    /// The text of a line, if its file is still there.
    pub fn line(&mut self, simulator: &Simulator, location: Location) -> Option<&str> {
        let path = std::path::Path::new(&simulator.program().source_files[location.file]);
        let source = self.0.entry(location.file).or_insert_with(|| path.is_file().then(|| Source::read(path).ok())?);
        source.as_ref()?.text().lines().nth((location.line as usize).checked_sub(1)?)
    }
}
