//! How far LLVM should unroll and inline for a machine.

use crate::frontend::Tuning;
use crate::target::Target;

/// Wider machines and longer jumps need more copies of a loop to hide its ends; few registers cannot hold them.
pub(crate) fn for_target(target: &Target) -> Tuning {
    let knob = |name: &str, default: u32| crate::knob(name, default as f32) as u32;
    let idle_operations = target.operations_per_cycle() * (target.control.delay_slots + 3) as f32;
    let roomy = if target.registers.len() < 8 { 4 } else { 1 };
    Tuning {
        full_unroll: knob("FULL", 1200) / roomy,
        partial_unroll: (knob("PART", 220) + (knob("PARTW", 6) as f32 * idle_operations.min(32.0)) as u32) / roomy,
        runtime_unroll: knob("RT", 1) == 1,
        max_unroll_count: knob("MAXU", 8),
        inline: knob("INL", 700),
        select_folding: knob("SEL", 2),
        opt_options: std::env::var("OPTS").unwrap_or_default().split_whitespace().map(String::from).collect(),
        llc_options: std::env::var("LLCS").unwrap_or_default().split_whitespace().map(String::from).collect(),
    }
}

/// For a program that would not fit the instruction memory otherwise.
pub(crate) fn compact() -> Tuning {
    Tuning { full_unroll: 20, partial_unroll: 0, runtime_unroll: false, inline: 50, ..Tuning::default() }
}
