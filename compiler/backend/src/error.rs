//! Why the back end gave no program.

use tram_support::{Diagnostic, Diagnostics};

/// A failure, by what a caller can do about it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// More compact code may fit.
    #[error("the program takes {needed} instructions, but the machine can address {capacity}")]
    TooLarge {
        /// The length of the program.
        needed: u64,
        /// The length of the instruction memory, as far as jumps reach.
        capacity: u64,
    },
    /// The program or the machine must change.
    #[error("{}", .0.message)]
    Refused(Diagnostic),
    /// A checker found that a pass went wrong.
    #[error("the compiler has a bug: {0}")]
    Bug(String),
}

impl From<Diagnostic> for Error {
    fn from(problem: Diagnostic) -> Self {
        Self::Refused(problem)
    }
}

impl From<Error> for Diagnostics {
    fn from(error: Error) -> Self {
        let (code, remedy) = match error {
            Error::Refused(problem) => return problem.into(),
            Error::TooLarge { .. } => (
                "program-too-large",
                "compile with -Os, or enlarge the instruction address space and the control unit's ports",
            ),
            Error::Bug(_) => {
                ("compiler-bug", "report it with the machine and the sources; --skip-pass may get round it")
            }
        };
        Diagnostic::error(code, error.to_string()).with_remedy(remedy).into()
    }
}
