//! Which loops have vectors, and why the others have none.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use tram_lanes::{Outcome, Place};

/// Starts the line of a listing that holds the report.
const TAG: &str = "vectors ";

/// A part of a remark of LLVM's loop vectoriser, what it means, and what helps.
const REMARKS: [(&str, &str, &str); 12] = [
    (
        "unsafe dependent memory",
        "an iteration uses what an earlier one stores",
        "if none does, add restrict or #pragma clang loop vectorize(assume_safety)",
    ),
    ("array bounds", "the data decides where it loads or stores", ""),
    (
        "reorder floating-point",
        "it would add floats in another order",
        "allow that with #pragma clang fp reassociate(on)",
    ),
    ("reorder memory", "it has too many pointers that may overlap", "add restrict"),
    ("number of loop iterations", "its count is not known when it starts", ""),
    ("early exit", "it may end early", ""),
    ("identified as reduction", "a value goes from one iteration to the next, and is no sum, minimum or maximum", ""),
    ("call", "it calls a function or a macro", ""),
    ("volatile", "it has a volatile access", ""),
    ("switch", "it has a switch", ""),
    ("not beneficial", "it has too few independent iterations for a vector, or its elements are not neighbours", ""),
    ("trip count", "it is shorter than a vector", ""),
];

/// What became of the loops of the source, on a machine with operations on lanes. Print it to read it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VectorReport {
    /// By file and line. A loop that was unrolled into another is part of that one.
    pub loops: Vec<LoopVectors>,
    /// The user's own operations on lanes that were chosen nowhere.
    pub unused: BTreeSet<String>,
}

/// One loop of the source. Of inlined copies that fared differently, there is one for each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LoopVectors {
    /// Its file.
    pub file: String,
    /// Where it starts.
    pub line: u32,
    /// How many iterations run at once; 1 if it is scalar.
    pub lanes: u32,
    /// The operations on lanes that it uses.
    pub operations: BTreeSet<String>,
    /// What keeps it scalar, or some of its instructions.
    pub obstacles: BTreeSet<Obstacle>,
    /// The operations that would remove those.
    pub advice: BTreeSet<String>,
}

/// What stands between a loop and vectors.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Obstacle {
    /// A pragma forbids them.
    Pragma,
    /// LLVM's vectoriser made this remark.
    Remark(String),
    /// No operation does this instruction.
    Lacks(String),
    /// An access is not known to be aligned as the machine needs.
    Unaligned,
    /// Moving single lanes about would cost more than is gained.
    NoGain,
}

/// A line that `tgen/plugin/Vectorise.cpp` prints.
struct Seen<'a> {
    kind: &'a str,
    lanes: u32,
    place: (&'a str, u32),
    accesses: BTreeSet<Place>,
}

impl<'a> Seen<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let [kind, lanes, start, accesses, file] =
            line.strip_prefix("tram-loop ")?.splitn(5, ' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let accesses = accesses.split(',').filter_map(Place::parse).collect();
        Some(Self { kind, lanes: lanes.parse().ok()?, place: (file, start.parse().ok()?), accesses })
    }
}

/// By the start of each loop: its lanes, or why it has none. A reason names its instruction, and so comes first.
fn verdicts(remarks: &str) -> BTreeMap<(&str, u32), Result<u32, &str>> {
    let (mut verdicts, mut reason) = (BTreeMap::new(), None);
    for (place, text) in remarks.lines().filter_map(|line| line.strip_prefix("remark: ")?.split_once(": ")) {
        let mut parts = place.rsplitn(3, ':').skip(1);
        let Some((Ok(line), file)) = parts.next().map(str::parse).zip(parts.next()) else { continue };
        let lanes = text
            .strip_prefix("vectorized loop (vectorization width: ")
            .and_then(|rest| rest.split(',').next()?.parse().ok());
        if let Some(lanes) = lanes {
            verdicts.insert((file, line), Ok(lanes));
            reason = None;
        } else if text.contains("explicitly disabled") || text.contains("interleaving") {
            continue;
        } else if let Some(cause) = text.strip_prefix("loop not vectorized: ") {
            reason = reason.or(Some(cause));
        } else {
            verdicts.entry((file, line)).or_insert(Err(reason.take().unwrap_or(text)));
        }
    }
    verdicts
}

impl VectorReport {
    /// From what `opt` said in its last run, the webs that got operations then, and those that were ever declined.
    pub(crate) fn new(remarks: &str, selected: &[Outcome], declined: &[Outcome], mut own: BTreeSet<String>) -> Self {
        let (verdicts, seen) = (verdicts(remarks), Vec::from_iter(remarks.lines().filter_map(Seen::parse)));
        let is_in_nest = |it: &Seen| {
            it.kind == "inner" && seen.iter().any(|nest| nest.kind == "outer" && it.accesses.is_subset(&nest.accesses))
        };
        let mut loops = BTreeSet::new();
        for it in seen.iter().filter(|it| !is_in_nest(it)) {
            let (lanes, obstacle) = match (it.kind, verdicts.get(&it.place)) {
                ("outer", _) => (it.lanes, None),
                ("disabled", _) => (1, Some(Obstacle::Pragma)),
                ("declined", _) => (1, None),
                (_, Some(&Ok(lanes))) => (lanes, None),
                (_, Some(&Err(remark))) => (1, Some(Obstacle::Remark(remark.to_owned()))),
                (_, None) => continue,
            };
            let (operations, obstacles, advice) = (BTreeSet::new(), BTreeSet::from_iter(obstacle), BTreeSet::new());
            let mut entry =
                LoopVectors { file: it.place.0.to_owned(), line: it.place.1, lanes, operations, obstacles, advice };
            let webs = if lanes > 1 {
                selected
            } else if it.kind == "declined" {
                declined
            } else {
                &[]
            };
            webs.iter()
                .filter(|web| !web.accesses.is_disjoint(&it.accesses) || !web.code.is_disjoint(&it.accesses))
                .for_each(|web| entry.include(web));
            if entry.lanes == 1 && entry.obstacles.is_empty() {
                entry.obstacles.insert(Obstacle::NoGain);
            }
            loops.insert(entry);
        }
        own.retain(|name| selected.iter().all(|web| !web.operations.contains(name)));
        Self { loops: loops.into_iter().collect(), unused: own }
    }

    /// As it is kept, at the start of a listing.
    pub(crate) fn to_line(&self) -> String {
        format!("{TAG}{}\n", serde_json::to_string(self).expect("the report is plain data"))
    }

    pub(crate) fn from_line(listing: &str) -> Self {
        let line = listing.lines().next().and_then(|line| line.strip_prefix(TAG));
        line.and_then(|line| serde_json::from_str(line).ok()).unwrap_or_default()
    }
}

impl LoopVectors {
    fn include(&mut self, web: &Outcome) {
        self.obstacles.extend(web.lacks.iter().cloned().map(Obstacle::Lacks));
        self.obstacles.extend(web.is_unaligned.then_some(Obstacle::Unaligned));
        self.advice.extend(web.advice.iter().cloned());
        if web.is_selected {
            self.operations.extend(web.operations.iter().cloned());
        }
    }
}

impl fmt::Display for VectorReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let label = |it: &LoopVectors| format!("{}:{}", it.file.rsplit('/').next().unwrap_or(&it.file), it.line);
        let Some(width) = self.loops.iter().map(|it| label(it).chars().count()).max() else { return Ok(()) };
        writeln!(f, "\nVectors")?;
        self.loops.iter().try_for_each(|it| writeln!(f, "{:width$}  {it}", label(it)))?;
        let reason = "no vectorised code is proved to compute what it does, or others do that for less";
        self.unused.iter().try_for_each(|name| writeln!(f, "{name} was never chosen: {reason}"))
    }
}

impl fmt::Display for LoopVectors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().map(String::as_str)).join(", ");
        let lacks = self
            .obstacles
            .iter()
            .filter_map(|it| if let Obstacle::Lacks(what) = it { Some(what.clone()) } else { None });
        let lacks = Some(BTreeSet::from_iter(lacks)).filter(|it| !it.is_empty()).map(|it| Obstacle::Lacks(list(&it)));
        let others = self.obstacles.iter().filter(|it| !matches!(it, Obstacle::Lacks(_)));
        let obstacles = Vec::from_iter(lacks.iter().chain(others).map(Obstacle::to_string)).join("; ");
        match self.lanes {
            1 => write!(f, "scalar: {obstacles}")?,
            lanes if self.operations.is_empty() => write!(f, "{lanes} lanes")?,
            lanes => write!(f, "{lanes} lanes, with {}", list(&self.operations))?,
        }
        if self.lanes > 1 && !obstacles.is_empty() {
            write!(f, "; but {obstacles}")?;
        }
        if self.advice.is_empty() { Ok(()) } else { write!(f, "; add {}", list(&self.advice)) }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pragma => f.write_str("a pragma says so"),
            Self::Remark(remark) => match REMARKS.iter().find(|(part, ..)| remark.contains(part)) {
                Some((_, cause, "")) => f.write_str(cause),
                Some((_, cause, remedy)) => write!(f, "{cause}; {remedy}"),
                None => f.write_str(remark),
            },
            Self::Lacks(what) => write!(f, "no operation does {what}"),
            Self::Unaligned => f.write_str("an access may not be aligned; use __builtin_assume_aligned if it is"),
            Self::NoGain => f.write_str("moving single lanes would cost more than vectors gain"),
        }
    }
}
