//! Profiles: how often each function of the source was entered, and each edge of its branches taken.
//!
//! A program that is to count has a *probe* at each of those places, a store that the compiler neither drops nor merges.
//! It needs no counters in memory, since the simulator knows how often each move was made. `tgen/plugin/Profile.cpp`
//! places the probes, and turns the counts into LLVM's branch weights.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tram_program::Program;
use tram_support::{Diagnostic, stored};

/// What a compilation has to do with profiles.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Profiling {
    /// The compiler estimates how often code runs.
    #[default]
    None,
    /// The program gets probes, which slow it down.
    Probe,
    /// The compiler goes by these counts, wherever they fit the source.
    Use(Profile),
}

/// The counts of one run or the sums of several.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    functions: BTreeMap<String, Counts>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Counts {
    /// A hash of the function's blocks and edges.
    shape: String,
    /// The entry's, and then each edge's.
    counts: Vec<u64>,
}

impl Profile {
    /// Reads some files and adds them up.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self, Diagnostic> {
        let mut total = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            let Self { functions } = stored::read(path, "profile-file", "tram run --profile-out")?;
            if functions.is_empty() {
                let refusal = Diagnostic::error("profile-file", format!("{} has no functions", path.display()));
                return Err(refusal.with_remedy("make it again with tram run --profile-out"));
            }
            for (name, new) in functions {
                let known = total.functions.entry(name.clone()).or_insert(Counts { counts: Vec::new(), ..new.clone() });
                if known.shape != new.shape {
                    let message =
                        format!("{} has another version of `{name}` than the profiles before it", path.display());
                    return Err(Diagnostic::error("profile-file", message).with_remedy("make them all from one source"));
                }
                known.counts.resize(known.counts.len().max(new.counts.len()), 0);
                known.counts.iter_mut().zip(new.counts).for_each(|(sum, count)| *sum = sum.saturating_add(count));
            }
        }
        Ok(total)
    }

    /// As a file for `path` has it.
    pub fn to_json(&self, path: &Path) -> Result<String, Diagnostic> {
        stored::text(path, self)
    }

    /// As the plugin reads it.
    pub(crate) fn to_lines(&self) -> String {
        // LLVM adds counts up, and multiplies them by frequencies.
        const MOST: u64 = 1 << 44;
        let is_word = |shape: &str| !shape.is_empty() && shape.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let line = |(name, Counts { shape, counts }): (&String, &Counts)| {
            let name: String = name.bytes().map(|byte| format!("{byte:02x}")).collect();
            let counts: String = counts.iter().map(|&count| format!(" {}", count.min(MOST))).collect();
            format!("{name} {}{counts}\n", if is_word(shape) { shape } else { "none" })
        };
        self.functions.iter().map(line).collect()
    }
}

/// A function with probes. They are numbered through the whole program.
#[derive(Clone, Debug)]
pub(crate) struct Probed {
    pub name: String,
    pub shape: String,
    pub probes: usize,
}

/// Where the probes of a compiled program are.
#[derive(Clone, Debug, Default)]
pub struct Probes {
    functions: Vec<Probed>,
    /// Each copy of a probe: its number, its instruction and its move there.
    places: Vec<(usize, usize, usize)>,
}

impl Probes {
    /// Up to here a probe is known by its place in the source: it is in the last file, and its line is its number plus 1.
    pub(crate) fn take_from(program: &mut Program, functions: Vec<Probed>) -> Self {
        let mut places = Vec::new();
        if !functions.is_empty() {
            let file = program.source_files.last_idx();
            program.source_files.pop();
            for (address, instruction) in program.instructions.iter_mut().enumerate() {
                for (index, transport) in instruction.moves.iter_mut().enumerate() {
                    let probe =
                        transport.location.take_if(|it| it.file == file).filter(|_| transport.operation.is_some());
                    places.extend(probe.map(|probe| (probe.line as usize - 1, address, index)));
                }
            }
        }
        Self { functions, places }
    }

    /// `moves` says how often each move of each instruction was made.
    pub fn profile(&self, moves: &[Vec<u64>]) -> Profile {
        let mut counts = vec![0; self.functions.iter().map(|function| function.probes).sum()];
        self.places.iter().for_each(|&(probe, address, index)| counts[probe] += moves[address][index]);
        let mut counts = counts.into_iter();
        let own = |Probed { name, shape, probes }: &Probed| {
            (name.clone(), Counts { shape: shape.clone(), counts: counts.by_ref().take(*probes).collect() })
        };
        Profile { functions: self.functions.iter().map(own).collect() }
    }
}
