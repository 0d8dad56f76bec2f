//! How long a block keeps the machine's buses and units busy.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tram_adf::UnitId;
use tram_osal::{BinaryOp, OpId};

use tram_ir::{Inst, Op, Operand, Placement};
use tram_target::{Target, members};

/// About half of all results go to a register, and the rest straight to their reader.
const RESULT_MOVES: f32 = 0.5;
/// A constant that fits no bus takes a register in a loop, and elsewhere more slots.
const LONG_CONSTANT_MOVES: [f32; 2] = [1.0, 0.5];
/// Moves and operations that are not the bottleneck still take slots that the scheduler could use.
const MOVE_WEIGHT: f32 = 0.25;
const OPERATION_WEIGHT: f32 = 0.02;
/// What stands for a choice on a machine without guards.
const BLEND_OPERATIONS: f32 = 4.0;

pub(super) struct Costs<'a> {
    target: &'a Target<'a>,
    /// For each operation, the cycles that it takes of each group of units that holds all that can run it.
    occupancy: FxHashMap<OpId, SmallVec<[(usize, f32); 2]>>,
    group_count: usize,
    buses: f32,
}

/// The work in a block.
#[derive(Clone)]
pub(super) struct Load {
    pub moves: f32,
    pub operations: f32,
    groups: SmallVec<[f32; 12]>,
    repeats: bool,
}

/// A maximum that also feels the values just below it.
pub(super) fn soft_maximum(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().map(|value| value.max(0.0).powi(4)).sum::<f32>().sqrt().sqrt()
}

impl<'a> Costs<'a> {
    pub fn new(target: &'a Target) -> Self {
        let needs = target.operations.iter().map(|(&op, operation)| {
            let bindings = || members(target.placed(op, &Placement::Anywhere)).map(|at| &operation.bindings[at]);
            let busy = |rows: &[u64]| (0..64).map(|row| rows.iter().filter(|&&it| it >> row & 1 == 1).count()).max();
            let cycles = bindings().filter_map(|binding| busy(&binding.reservations)).min().unwrap_or(1).max(1);
            (op, bindings().map(|binding| binding.unit).collect(), cycles as f32)
        });
        let needs: Vec<(OpId, Vec<UnitId>, f32)> = needs.collect();
        let mut groups: Vec<_> = needs.iter().map(|(_, units, _)| units).collect();
        groups.sort_unstable();
        groups.dedup();
        let shares = |(op, units, cycles): &(OpId, Vec<UnitId>, f32)| {
            let holding = groups.iter().enumerate().filter(|(_, group)| units.iter().all(|unit| group.contains(unit)));
            (*op, holding.map(|(index, group)| (index, cycles / group.len() as f32)).collect())
        };
        let buses = target.buses_carrying(0).count_ones().max(1) as f32;
        Self { target, occupancy: needs.iter().map(shares).collect(), group_count: groups.len(), buses }
    }

    fn has_guards(&self) -> bool {
        self.target.control.predicated_buses != 0
    }

    pub fn latency(&self, op: &Op) -> f32 {
        match (op, op.operation()) {
            (_, Some(id)) => self.target.operations[&id].latency as f32,
            (Op::Select, _) if self.has_guards() => 2.0,
            (Op::Select, _) => BLEND_OPERATIONS - 1.0,
            _ => 1.0,
        }
    }

    pub fn load<'i>(&self, insts: impl IntoIterator<Item = &'i Inst>, repeats: bool) -> Load {
        let mut load = Load { moves: 0.0, operations: 0.0, groups: smallvec![0.0; self.group_count], repeats };
        insts.into_iter().for_each(|inst| self.add(&mut load, &inst.op, &inst.inputs, inst.outputs.len(), 1.0));
        load
    }

    /// Adds an instruction so many times, which may be a negative fraction.
    pub fn add(&self, load: &mut Load, op: &Op, inputs: &[Operand], results: usize, times: f32) {
        let is_long = |input: &&Operand| matches!(input, Operand::Const(word) if !self.target.is_short(*word));
        let long = inputs.iter().filter(is_long).count() as f32 * LONG_CONSTANT_MOVES[usize::from(load.repeats)];
        let (id, count, moves) = match op {
            // Both arms are moved to one register.
            Op::Select if self.has_guards() => (None, 1.0, inputs.len() as f32 + RESULT_MOVES),
            Op::Select => {
                (self.target.binary(BinaryOp::Xor), BLEND_OPERATIONS, BLEND_OPERATIONS * (2.0 + RESULT_MOVES))
            }
            _ => (op.operation(), 1.0, inputs.len() as f32 + RESULT_MOVES * results as f32),
        };
        load.moves += times * (moves + long);
        load.operations += times * count;
        for &(group, cycles) in id.and_then(|id| self.occupancy.get(&id)).into_iter().flatten() {
            load.groups[group] += times * count * cycles;
        }
    }

    fn demands(&self, load: &Load) -> impl Iterator<Item = f32> {
        load.groups.iter().copied().chain([load.moves / self.buses])
    }

    /// The cycles that the busiest resource is needed for.
    pub fn bound(&self, load: &Load) -> f32 {
        self.demands(load).fold(0.0, f32::max)
    }

    /// The figure to minimise, in cycles, for a block whose dependences take `path` cycles.
    pub fn cycles(&self, load: &Load, path: f32) -> f32 {
        soft_maximum(self.demands(load).chain([path]))
            + MOVE_WEIGHT * load.moves / self.buses
            + OPERATION_WEIGHT * load.operations
    }
}
