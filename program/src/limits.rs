//! How large a program in a file may be. The bounds keep what a reader allocates to a few hundred megabytes.

use crate::Program;

const MOST_INSTRUCTIONS: usize = 1 << 20;
const MOST_MOVES: usize = 1 << 21;

/// Labels, procedures and data areas together.
const MOST_NAMES: usize = 1 << 19;

/// Counts a program's moves and long immediates as it grows.
#[derive(Default)]
pub(crate) struct Gauge {
    instructions: usize,
    moves: usize,
}

impl Gauge {
    /// Says which limit the program has passed, if any.
    pub fn check(&mut self, program: &Program) -> Result<(), String> {
        let new = &program.instructions[std::mem::replace(&mut self.instructions, program.instructions.len())..];
        self.moves += new.iter().map(|it| it.moves.len() + it.long_immediates.len()).sum::<usize>();
        let names = program.symbols.len() + program.procedures.len() + program.data.len();
        let counts = [
            (self.instructions, MOST_INSTRUCTIONS, "instructions"),
            (self.moves, MOST_MOVES, "moves"),
            (names, MOST_NAMES, "labels, procedures and data areas"),
        ];
        let passed = counts.into_iter().find(|(count, most, _)| count > most);
        passed.map_or(Ok(()), |(_, most, what)| Err(format!("the program has more than {most} {what}")))
    }
}
