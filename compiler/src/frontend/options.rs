//! What a user can say about the translation.

use std::path::PathBuf;

use crate::Profiling;

/// The source files of a program, and how to compile them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    /// C files, and LLVM modules named `*.ll` or `*.bc`.
    pub files: Vec<PathBuf>,
    /// How hard to optimise.
    pub level: OptLevel,
    /// Options for clang, such as `-Iinclude`, `-DN=4` or `-std=c99`.
    pub clang_options: Vec<String>,
    /// Global variables to keep as they are written, so that a simulation can load or dump them.
    pub keep: Vec<String>,
    /// More that are only to be dumped. Of these, a constant stays a constant.
    pub dumped: Vec<String>,
    /// Whether to make or to use a profile.
    pub profiling: Profiling,
}

impl Sources {
    /// The variables that must be in memory.
    pub(super) fn observed(&self) -> impl Iterator<Item = &String> {
        self.keep.iter().chain(&self.dumped)
    }
}

/// What to optimise for, as with a C compiler's `-O`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OptLevel {
    /// Nothing: the program's own functions stay as they are written.
    O0,
    /// Speed, without unrolling and with little inlining.
    O1,
    /// Speed.
    O2,
    /// Speed, at more cost in size.
    #[default]
    O3,
    /// Size.
    Os,
}

impl std::str::FromStr for OptLevel {
    type Err = String;

    /// Reads what follows `-O`.
    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "0" => Ok(Self::O0),
            "1" | "g" => Ok(Self::O1),
            "2" => Ok(Self::O2),
            "3" => Ok(Self::O3),
            "s" | "z" => Ok(Self::Os),
            _ => Err("the levels are 0, 1, 2, 3 and s".into()),
        }
    }
}

/// Thresholds of LLVM's optimiser at `-O2` and `-O3`, mostly in LLVM instructions. Changing them rebuilds nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// The size up to which a loop with a known count is unrolled completely.
    pub full_unroll: u32,
    /// The cost up to which a call is inlined, at about 5 for an instruction.
    pub inline: u32,
    /// The size up to which both arms of a branch are computed, and one result selected.
    pub select_folding: u32,
    /// Whether LLVM's vectorisers run.
    pub vectorising: Vectorising,
    /// More options for `opt`, at any level.
    pub opt_options: Vec<String>,
    /// More options for `llc`, at any level.
    pub llc_options: Vec<String>,
}

/// The source's own vectors get the machine's operations in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vectorising {
    Off,
    /// If the machine has operations on lanes.
    On,
    /// Even if it has none, to learn which it should have.
    Insist,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            full_unroll: 300,
            inline: 250,
            select_folding: 8,
            vectorising: Vectorising::On,
            opt_options: Vec::new(),
            llc_options: Vec::new(),
        }
    }
}
