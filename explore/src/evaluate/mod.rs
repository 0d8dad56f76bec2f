//! Finding out what a machine is worth: one job, one result file, and the launchers that run many.

mod archive;
mod job;
mod launch;
mod slurm;
mod workload;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use archive::{Archive, Proposal};
pub use job::Job;
pub use launch::Launcher;
pub(crate) use workload::{Profile, Workload, profile};

/// What a machine achieves and costs. Cycles and sizes are measured; the hardware is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Figures {
    /// The cycles of all programs together.
    pub cycles: u64,
    /// The size of all programs together, in instruction words.
    pub instructions: u64,
    /// Look-up tables of the core.
    pub luts: u32,
    /// Flip-flops of the core.
    pub flip_flops: u32,
    /// Its longest path, in LUT levels.
    pub depth: f64,
    /// The width of an instruction.
    pub instruction_bits: u32,
}

impl Figures {
    /// Whether it is no worse in cycles, area and instruction width.
    pub(crate) fn matches_or_beats(&self, other: &Self) -> bool {
        self.cycles <= other.cycles && self.luts <= other.luts && self.instruction_bits <= other.instruction_bits
    }

    /// Less is better. With a weight of 0.2, one per cent of the cycles is worth five per cent of that quantity.
    pub(crate) fn score(&self, area_weight: f64, width_weight: f64) -> f64 {
        let log = |value: f64| value.max(1.0).ln();
        log(self.cycles as f64) + area_weight * log(self.luts.into()) + width_weight * log(self.instruction_bits.into())
    }
}

type Counts = BTreeMap<String, u64>;

/// How much the programs used each part. Parts go by name, which edits keep.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// Runs, by upper-case name.
    pub operations: Counts,
    pub units: Counts,
    pub buses: Counts,
    /// The moves through each socket, by bus.
    pub connections: BTreeMap<String, Counts>,
    /// How many registers of each file are written.
    pub registers: Counts,
}

impl Usage {
    pub fn of_operation(&self, name: &str) -> u64 {
        count(&self.operations, &name.to_uppercase())
    }

    pub fn of_socket(&self, name: &str) -> u64 {
        self.connections.get(name).map_or(0, |buses| buses.values().sum())
    }
}

pub(crate) fn count(counts: &Counts, name: &str) -> u64 {
    counts.get(name).copied().unwrap_or(0)
}

/// The contents of a result file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "lowercase")]
pub(crate) enum Outcome {
    /// Every program gave the right output.
    Passed {
        figures: Figures,
        usage: Usage,
    },
    Failed {
        cause: String,
    },
}
