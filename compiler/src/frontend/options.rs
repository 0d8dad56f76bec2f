//! What a user can say about the translation.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Profiling;

/// The source files of a program, and how to compile them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    /// C and C++ files, LLVM modules, objects and archives, in the order in which a linker is to see them.
    pub files: Vec<PathBuf>,
    /// How the files are read and joined.
    pub linking: Linking,
    /// The text of the file `-`.
    pub standard_input: Option<Vec<u8>>,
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

    pub(super) fn is_standard_input(&self, file: &Path) -> bool {
        self.standard_input.is_some() && file.as_os_str() == "-"
    }

    /// The language that a file is said to be in, or that its name tells.
    pub fn language(&self, file: &Path) -> Option<Language> {
        self.linking.languages.get(file).copied().or_else(|| Language::of(file))
    }
}

/// What a command line says about its files beside their names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Linking {
    /// The files whose names do not tell their language.
    pub languages: BTreeMap<PathBuf, Language>,
    /// The archives of which every member is linked, where they are first named.
    pub whole: Vec<PathBuf>,
    /// Runs of the files, whose archives are searched again until nothing more is found.
    pub groups: Vec<Range<usize>>,
    /// Names that are sought in archives though nothing refers to them.
    pub wanted: Vec<String>,
    /// Where a file uses the first name and does not define it, the second is meant.
    pub renamed: BTreeMap<String, String>,
}

/// What a source is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    /// C.
    C,
    /// C++.
    Cxx,
    /// An LLVM module, as text or bitcode.
    Ir,
    /// Assembly, which can only be preprocessed.
    Assembly,
}

impl Language {
    fn of(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()? {
            "c" | "i" | "hl" => Some(Self::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "ii" => Some(Self::Cxx),
            "ll" => Some(Self::Ir),
            _ => None,
        }
    }

    /// What follows clang's `-x`.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cxx => "c++",
            Self::Ir => "ir",
            Self::Assembly => "assembler-with-cpp",
        }
    }

    /// The same for its preprocessed form.
    pub(super) fn preprocessed(self) -> Option<&'static str> {
        match self {
            Self::C => Some("cpp-output"),
            Self::Cxx => Some("c++-cpp-output"),
            Self::Ir | Self::Assembly => None,
        }
    }
}

impl std::str::FromStr for Language {
    type Err = String;

    /// Reads what follows `-x`.
    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "c" | "cpp-output" => Ok(Self::C),
            "c++" | "c++-cpp-output" => Ok(Self::Cxx),
            "ir" => Ok(Self::Ir),
            "assembler" | "assembler-with-cpp" => Ok(Self::Assembly),
            "c-header" | "c++-header" => Err("headers are not precompiled; to check one, say c or c++".into()),
            _ => Err("the languages are c, c++, cpp-output, c++-cpp-output, ir, assembler-with-cpp and none".into()),
        }
    }
}

/// What to optimise for, as with a C compiler's `-O`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Whether LLVM's vectorisers run. The source's own vectors get the machine's operations in any case.
    pub vectorises: bool,
    /// More options for `opt`, at any level.
    pub opt_options: Vec<String>,
    /// More options for `llc`, at any level.
    pub llc_options: Vec<String>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            full_unroll: 300,
            inline: 250,
            select_folding: 8,
            vectorises: true,
            opt_options: Vec::new(),
            llc_options: Vec::new(),
        }
    }
}
