//! What every tram crate needs at its edges: reading text and XML as people really have them, saying what is wrong
//! with them, and writing files and caches so that neither a crash nor a slip of the user loses anything.
//!
//! ```
//! use tram_support::{Diagnostic, Source, xml};
//!
//! let source = Source::new("tiny.adf", "<bus name=\"B1\">\n  <width> wide </width>\n</bus>\n");
//! let bus = xml::parse(&source)?;
//! let width = bus.child("width").unwrap();
//! assert_eq!(width.text(), "wide");
//!
//! let problem = Diagnostic::error("adf-number", "the width is not a number")
//!     .with_label(width.text_span(), "expected a number of bits")
//!     .with_remedy("write, for example, 32");
//! assert!(problem.to_string().contains("tiny.adf:2:11"));
//! # Ok::<(), Diagnostic>(())
//! ```

#![warn(missing_docs)]

mod activity;
mod atomic;
mod cache;
mod children;
mod demangle;
mod diagnostic;
mod files;
mod folders;
mod kind;
mod makefile;
mod output_folder;
mod precedence;
mod render;
mod scratch;
mod source;
pub mod stored;
mod words;
pub mod xml;

pub use activity::{Activity, output_of};
pub use atomic::{AtomicFile, write_atomic};
pub use cache::{Cache, CacheKey};
pub use children::Children;
pub use demangle::demangle;
pub use diagnostic::{Diagnostic, Diagnostics, Label, Need, Severity};
pub use files::{Files, is_same_file};
pub use folders::user_folder;
pub use kind::OutputKind;
pub use makefile::prerequisites;
pub use output_folder::OutputFolder;
pub use precedence::c_precedence;
pub use scratch::{Leftovers, Scratch};
pub use source::{Source, Span, read_bytes};
pub use words::{did_you_mean, grouped, microseconds, parse_size};
