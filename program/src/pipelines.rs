//! Which triggers of one unit conflict.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tram_adf::{IndexVec, OperationId, Row, Unit};

/// The reservation tables of one unit, for asking which triggers conflict.
#[derive(Clone, Debug)]
pub struct Pipelines {
    uses: IndexVec<OperationId, Vec<(Row, Range<u32>)>>,
    reach: IndexVec<OperationId, u32>,
}

impl Pipelines {
    /// The unit's tables. As in OpenASIP, nothing conflicts on the control unit, or on a unit that has no named
    /// resources and only one pipeline length.
    pub fn new(unit: &Unit) -> Self {
        let first_length = unit.operations.first().map(tram_adf::Operation::length);
        let uniform = unit.operations.iter().all(|op| op.resources.is_empty() && Some(op.length()) == first_length);
        let mut earliest = FxHashMap::default();
        let mut uses = IndexVec::new();
        for operation in unit.operations.indices() {
            let cells = if uniform || unit.control.is_some() { Vec::new() } else { unit.reservations(operation) };
            let runs = cells.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1);
            let runs: Vec<_> = runs.map(|run| (run[0].0, run[0].1..run[0].1 + run.len() as u32)).collect();
            for (row, cycles) in &runs {
                let first = earliest.entry(*row).or_insert(cycles.start);
                *first = cycles.start.min(*first);
            }
            uses.push(runs);
        }
        let reach = |runs: &Vec<(Row, Range<u32>)>| runs.iter().map(|(row, run)| run.end - 1 - earliest[row]).max();
        Self { reach: uses.iter().map(|runs| reach(runs).unwrap_or(0)).collect(), uses }
    }

    /// For how many cycles after its trigger the operation can conflict with a later one.
    pub fn reach(&self, operation: OperationId) -> u32 {
        self.reach[operation]
    }

    /// Whether `later`, triggered `distance` cycles after `earlier`, conflicts with it.
    pub fn conflict(&self, earlier: OperationId, later: OperationId, distance: u32) -> bool {
        self.uses[earlier].iter().any(|(row, held)| {
            let wanted = self.uses[later].iter().filter(|(other, _)| other == row).map(|(_, wanted)| wanted);
            wanted.into_iter().any(|wanted| wanted.start + distance < held.end && held.start < wanted.end + distance)
        })
    }
}
