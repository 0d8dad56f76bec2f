//! Schedules a loop on its own, for a pass that wants a measurement rather than an estimate.

use super::convention::Convention;
use super::function::{Surroundings, generate};
use super::{Memory, Shared, Stack, code_range};
use crate::ir::{Function, Module, SymbolId};
use crate::target::Target;

/// Enough for a few plans.
const EFFORT: f32 = 20.0;

pub(crate) struct Trial<'a> {
    pub target: &'a Target<'a>,
    pub module: &'a Module,
    pub memory: &'a Memory,
}

/// The cycles of one turn, and the highest of their lower bounds.
#[derive(Clone, Copy)]
pub(crate) struct Measure {
    pub cycles: f32,
    pub bound: f32,
}

impl Trial<'_> {
    /// Measures the only loop of a function that calls nothing.
    pub fn measure(&self, function: Function) -> Option<Measure> {
        let Self { target, module, memory } = *self;
        let (convention, start) = (&Convention::new(target, None), SymbolId::new(0));
        let mut shared = Shared {
            target,
            module,
            convention,
            hooks: Default::default(),
            pool: memory.pool.clone(),
            start,
            stack: Stack { top: target.last_address, align: 8 },
            code_range: code_range(target, super::estimate_length(module, target)),
            label_count: module.symbols.len(),
            superblocks: true,
            fills_slots: true,
            effort: EFFORT,
        };
        let surroundings = Surroundings { clobbers: &|_| 0, first_slot: Some(0), frequency: 1.0 };
        generate(start, function, surroundings, &mut shared).ok()?.loops.first().map(|only| only.measure())
    }
}
