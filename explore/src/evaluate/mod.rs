//! Finding out what a machine is worth: one job, one result file, and the launchers that run many.

mod archive;
mod job;
mod launch;
mod slurm;
mod workload;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tram_hdl_gen::Cost;

pub(crate) use archive::{Archive, Proposal};
pub use job::Job;
pub use launch::Launcher;
pub(crate) use workload::{Digest, Profile, SLOWEST, Workload, failure, profile, run_to_end};

/// What a machine achieves and costs. Cycles and sizes are measured; the hardware is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Figures {
    /// The cycles of all programs together.
    pub cycles: u64,
    /// The size of all programs together, in instruction words.
    pub instructions: u64,
    /// Look-up tables.
    pub luts: u32,
    /// Flip-flops.
    pub flip_flops: u32,
    /// DSP blocks.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub dsps: u32,
    /// Its longest path, in LUT levels.
    pub depth: f64,
    /// The width of an instruction.
    pub instruction_bits: u32,
    /// The clock, which [follows](Self::microseconds) from the other figures where a file lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub megahertz: Option<f64>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl Figures {
    /// The hardware.
    pub fn cost(&self) -> Cost {
        Cost { luts: self.luts, flip_flops: self.flip_flops, dsps: self.dsps, depth: self.depth, ..Cost::default() }
    }

    /// The time of all programs together.
    pub fn microseconds(&self) -> f64 {
        self.cycles as f64 / self.megahertz.unwrap_or_else(|| self.cost().megahertz())
    }

    /// The logic and the programs' memory as one figure, in LUTs.
    pub fn area(&self) -> u32 {
        self.cost().area(self.code_bytes())
    }

    /// The size of all programs together in the instruction memory.
    pub fn code_bytes(&self) -> u64 {
        self.instructions.saturating_mul(self.instruction_bits.into()).div_ceil(8)
    }

    /// Whether it is no worse in time and in area.
    pub(crate) fn matches_or_beats(&self, other: &Self) -> bool {
        self.microseconds() <= other.microseconds() && self.area() <= other.area()
    }

    /// Less is better. With a weight of 0.2, one per cent of the time is worth five per cent of the area.
    pub(crate) fn score(&self, area_weight: f64) -> f64 {
        self.microseconds().max(f64::MIN_POSITIVE).ln() + area_weight * f64::from(self.area().max(1)).ln()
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
