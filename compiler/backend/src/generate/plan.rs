//! What is settled about a function before its regions are built.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use tram_ir::{BlockId, Function, LocalId, Value};
use tram_schedule::Label;
use tram_target::Registers;

use super::allocate::Allocation;
use super::traces::{TraceId, Traces};

/// What the builder of regions reads.
pub(super) struct Plan<'a> {
    pub function: &'a Function,
    pub traces: &'a Traces,
    pub allocation: &'a Allocation,
    pub labels: &'a IndexVec<TraceId, Label>,
    pub constants: &'a FxHashMap<Value, i64>,
    /// For each hardware loop, the label of the instruction after it.
    pub loop_ends: &'a FxHashMap<BlockId, Label>,
    pub link: Value,
    pub frame: Frame,
    pub cheap: Registers,
    pub frequency: f32,
    pub is_start: bool,
    pub has_notes: bool,
}

/// The part of the stack that a recursive function takes. Other functions have none.
#[derive(Default)]
pub(super) struct Frame {
    pub size: u32,
    pub locals: IndexVec<LocalId, u32>,
    /// The stack pointer does not always point to it.
    pub floats: bool,
}
