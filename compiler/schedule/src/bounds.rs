//! Lower bounds on the cycles that some nodes take, and what sets them.

use tram_adf::UnitId;

use super::region::{Node, Work};
use tram_target::{Target, members};

#[derive(Clone)]
pub struct Bounds {
    /// The cycles for which the busiest group of like units is needed, and that group.
    pub units: (f32, Vec<UnitId>),
    /// The cycles that one move for each input would take on all the buses.
    pub buses: f32,
}

impl Bounds {
    pub fn new<'a>(target: &Target, nodes: impl Iterator<Item = &'a Node>) -> Self {
        let mut groups: Vec<(Vec<UnitId>, u32)> = Vec::new();
        let mut moves = 0;
        for node in nodes {
            moves += node.inputs.len();
            let Work::Operation(op, bindings) = node.work else { continue };
            let bindings = || members(bindings).map(|binding| &target.operations[&op].bindings[binding]);
            let busy = |rows: &[u64]| (0..64).map(|row| rows.iter().filter(|&&it| it >> row & 1 == 1).count()).max();
            let cycles =
                bindings().filter_map(|it| if it.reservations.len() > 2 { busy(&it.reservations) } else { Some(1) });
            let cycles = cycles.min().unwrap_or(1).max(1) as u32;
            match groups.iter_mut().find(|(units, _)| units.iter().copied().eq(bindings().map(|it| it.unit))) {
                Some((_, load)) => *load += cycles,
                None => groups.push((bindings().map(|it| it.unit).collect(), cycles)),
            }
        }
        let loads = groups.iter().map(|(units, _)| {
            let confined = groups.iter().filter(|(others, _)| others.iter().all(|unit| units.contains(unit)));
            (confined.map(|(_, load)| load).sum::<u32>() as f32 / units.len() as f32, units.clone())
        });
        let units = loads.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        Self { units, buses: moves as f32 / target.buses_carrying(0).count_ones() as f32 }
    }

    pub fn resources(&self) -> f32 {
        self.units.0.max(self.buses)
    }
}
