//! How far LLVM should unroll and inline for a machine.

use crate::frontend::Tuning;
use crate::target::Target;

pub(crate) fn for_target(_target: &Target) -> Tuning {
    let knob = |name: &str, default: u32| crate::knob(name, default as f32) as u32;
    Tuning {
        full_unroll: knob("FULL", 1200),
        partial_unroll: knob("PART", 200),
        runtime_unroll: knob("RT", 1) == 1,
        max_unroll_count: knob("MAXU", 8),
        inline: knob("INL", 250),
        select_folding: knob("SEL", 8),
        ..Tuning::default()
    }
}
