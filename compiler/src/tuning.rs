//! How far LLVM should unroll and inline for a machine.

use tram_backend::{Pass, Settings};

use crate::frontend::{Tuning, placement_options};
use tram_target::Target;

/// Few registers cannot hold what larger blocks and functions keep alive.
pub(crate) fn for_target(target: &Target) -> Tuning {
    let (shrink, inline) = match target.words().count() {
        0..8 => (4, 250),
        8..24 => (1, 350),
        _ => (1, 700),
    };
    let needs = tram_select::Needs::of(target);
    Tuning {
        full_unroll: 1200 / shrink,
        inline,
        // If-conversion does the rest, and knows the machine.
        select_folding: if needs.both_arms { Tuning::default().select_folding } else { 2 },
        ..Tuning::default()
    }
}

/// For an instruction table, where nothing is gained by computing what may not be needed.
pub(crate) fn for_table() -> Tuning {
    Tuning { full_unroll: 400, inline: 350, select_folding: 4, vectorises: false, ..Tuning::default() }
}

/// For a program that would not fit the instruction memory otherwise.
pub(crate) fn compact() -> Tuning {
    Tuning { full_unroll: 20, inline: 50, vectorises: false, ..Tuning::default() }
}

/// Takes out of the thresholds what is to be skipped, and keeps what is to be placed.
pub(crate) fn restricted(tuning: &Tuning, settings: &Settings) -> Tuning {
    let mut tuning = tuning.clone();
    tuning.opt_options.extend(placement_options(&settings.placement));
    if !settings.runs(Pass::Unroll) {
        tuning.full_unroll = 0;
    }
    if !settings.runs(Pass::Vectorise) {
        tuning.vectorises = false;
    }
    if !settings.runs(Pass::Inline) {
        tuning.inline = 0;
    }
    tuning
}
