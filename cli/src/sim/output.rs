//! Standard output, for a simulated program.

use std::io::{self, Write};

/// Knows whether the program has left a line unfinished, which tram must then not write over or into.
#[derive(Default)]
pub struct ProgramOutput {
    pub is_mid_line: bool,
}

impl Write for ProgramOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |&last| last != b'\n');
        io::stdout().write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
