//! As much of LLVM's textual IR as vector code needs: reading it as `opt -S` prints it, and editing it by lines.
//!
//! Every value and block has a name (the pass `tram-names`), and only a `switch` takes more than one line. A line that
//! is not understood is left as it is, so reading never fails.

mod edit;
mod function;
mod syntax;

pub use edit::{Edits, Position};
pub use function::{Function, Text};
pub use syntax::{Element, Instruction, Type, Typed, names};
