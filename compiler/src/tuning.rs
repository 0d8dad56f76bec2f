//! How far LLVM should unroll and inline for a machine.

use tram_backend::{Pass, Settings};

use crate::frontend::Tuning;
use tram_target::Target;

/// Wider machines and longer jumps need more copies of a loop to hide its ends. Few registers cannot hold what larger
/// loops and functions keep alive.
pub(crate) fn for_target(target: &Target) -> Tuning {
    let idle_operations = target.operations_per_cycle() * (target.control.delay_slots + 3) as f32;
    let (shrink, inline) = match target.registers.len() {
        0..8 => (4, 250),
        8..24 => (1, 350),
        _ => (1, 700),
    };
    let needs = tram_select::Needs::of(target);
    Tuning {
        full_unroll: 1200 / shrink,
        partial_unroll: (220 + 6 * idle_operations.min(32.0) as u32) / shrink,
        runtime_unroll: true,
        inline,
        // If-conversion does the rest, and knows the machine.
        select_folding: if needs.both_arms { Tuning::default().select_folding } else { 2 },
        ..Tuning::default()
    }
}

/// For a program that would not fit the instruction memory otherwise.
pub(crate) fn compact() -> Tuning {
    Tuning { full_unroll: 20, partial_unroll: 0, runtime_unroll: false, inline: 50, ..Tuning::default() }
}

/// Takes out of the thresholds what is to be skipped.
pub(crate) fn restricted(tuning: &Tuning, settings: &Settings) -> Tuning {
    let mut tuning = tuning.clone();
    if !settings.runs(Pass::Unroll) {
        (tuning.full_unroll, tuning.partial_unroll) = (0, 0);
    }
    if !settings.runs(Pass::Inline) {
        tuning.inline = 0;
    }
    tuning
}
