//! Target interfaces: plugins that override the compiler's decisions. `tram_target.h` is the contract.

#[path = "../tram_target.rs"]
mod abi;
mod hooks;
mod services;

use std::path::{Path, PathBuf};

pub use abi::{Constant, Stage};
pub use hooks::{Hooks, LoopFacts, MatchFacts, Remarks};
use tram_osal::plugin::library::Interface;
use tram_support::Diagnostic;

const TARGET: Interface = Interface {
    title: "target interface",
    symbol: "tram_target",
    build_command: "tram interface build",
    version: abi::VERSION,
    c_header: ("tram_target.h", include_str!("../tram_target.h")),
    rust_module: ("tram_target.rs", include_str!("../tram_target.rs")),
    cxx_headers: &[],
};

/// A plugin that decides which matches are fused, how loops are unrolled and which constants go in the table.
///
/// Compiling with one runs its code, so it must be the user's choice.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TargetInterface {
    /// The shared library.
    pub library: PathBuf,
    /// Names and values for it to read. Of two with one name, the later counts.
    pub options: Vec<(String, String)>,
}

impl TargetInterface {
    /// The library at this path, with no options.
    pub fn new(library: impl Into<PathBuf>) -> Self {
        Self { library: library.into(), options: Vec::new() }
    }

    /// Writes the interface that takes each of the compiler's own answers, as a new `.c` or `.rs` file.
    pub fn write_default(source: &Path) -> Result<(), Diagnostic> {
        let (c, rust) = (include_str!("../default.c"), include_str!("../default.rs.in"));
        TARGET.write_skeleton(source, if is_rust(source) { rust } else { c })
    }

    /// Writes the worked example, which keeps rotated bytes out of the constant table, as a new `.c` file.
    pub fn write_example(source: &Path) -> Result<(), Diagnostic> {
        if is_rust(source) {
            let problem = Diagnostic::error("plugin-language", "the example is written in C");
            return Err(problem.with_remedy(format!("name it {}", source.with_extension("c").display())));
        }
        TARGET.write_skeleton(source, include_str!("../rotated.c"))
    }

    /// Compiles a `.c` or `.rs` file to the library beside it. Gives that, and the compiler's warnings.
    pub fn build(source: &Path) -> Result<(Self, String), Diagnostic> {
        TARGET.build(source).map(|(library, warnings)| (Self::new(library), warnings))
    }
}

fn is_rust(source: &Path) -> bool {
    source.extension().is_some_and(|extension| extension == "rs")
}
