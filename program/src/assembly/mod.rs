//! OpenASIP's parallel assembly language.
//!
//! What the language cannot say is kept in *notes*: comments that start with `#:`, which other tools skip. They count
//! only after a first note, `#: tram 1`, that gives their version.

mod data;
mod notes;
mod read;
mod record;
mod scanner;
mod source;
mod terms;
mod write;

pub(crate) use read::read;
pub use terms::parse_endpoint;

/// The version of the notes.
const NOTES_VERSION: i128 = 1;

/// Words that cannot be labels.
const KEYWORDS: [&str; 3] = ["CODE", "DATA", "DA"];
