//! The resource bound: how long some code keeps the buses and the units busy.
//!
//! Units are counted in *groups*. An operation is charged to every group that holds all the units that can run it, and
//! a group shares its charge evenly. If ALU1 and ALU2 add and only ALU2 shifts, then four additions and two shifts
//! charge {ALU2} 2 / 1 cycles and {ALU1, ALU2} 6 / 2. No assignment of operations to units beats the busiest group.
//!
//! Buses are counted likewise: wide moves need the wide ones, the others those that scalars reach, and all share all.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tram_adf::UnitId;
use tram_ir::{Inst, Op, Operand, Placement};
use tram_osal::{BinaryOp, OpId};

use super::tuning::{
    BLEND_OPERATIONS, LONG_CONSTANT_MOVES, LONG_CONSTANT_MOVES_IN_LOOP, MOVE_WEIGHT, OPERATION_WEIGHT, RESULT_MOVES,
};
use crate::{Binding, Bindings, ClassId, Operation, Target, members};

/// A machine's groups of units, and what each operation takes of them.
#[derive(Default)]
pub(crate) struct UnitGroups {
    /// The units of each group, in rising order.
    groups: Vec<Vec<UnitId>>,
    /// For operations that may run wherever they usually do.
    usual: FxHashMap<OpId, Occupancy>,
}

/// What one run of an operation takes.
#[derive(Clone)]
struct Occupancy {
    /// The units that it may run on.
    bindings: Bindings,
    /// The cycles until the same unit can take the next.
    cycles: f32,
    /// The groups that are charged.
    groups: SmallVec<[usize; 4]>,
    /// How many of its inputs and of its outputs are wider than a word.
    wide_operands: [f32; 2],
}

impl UnitGroups {
    pub fn new(target: &Target) -> Self {
        let usual_bindings = |op| target.placed(op, &Placement::Anywhere);
        let mut groups = Vec::new();
        for (&op, operation) in &target.operations {
            groups.push(units(operation, usual_bindings(op)).collect());
            // A macro can pin the operation to a unit, and an access to the units of its space.
            for binding in &operation.bindings {
                groups.push(vec![binding.unit]);
                groups.extend(binding.space.map(|space| units(operation, operation.automatic(space)).collect()));
            }
        }
        groups.retain(|group| !group.is_empty());
        groups.sort_unstable();
        groups.dedup();

        let mut all = Self { groups, usual: FxHashMap::default() };
        for (&op, operation) in &target.operations {
            all.usual.insert(op, all.occupancy(operation, usual_bindings(op)));
        }
        all
    }

    /// Charges `op` as `like` is charged.
    pub fn assume_like(&mut self, op: OpId, like: OpId) {
        self.usual.insert(op, self.usual[&like].clone());
    }

    /// Charges `op` one cycle of a unit that is in no other group.
    pub fn assume_on(&mut self, op: OpId, unit: UnitId) {
        let group = self.groups.iter().position(|group| *group == [unit]).unwrap_or_else(|| {
            self.groups.push(vec![unit]);
            self.groups.len() - 1
        });
        self.usual
            .insert(op, Occupancy { bindings: 0, cycles: 1.0, groups: smallvec![group], wide_operands: [0.0; 2] });
    }

    fn occupancy(&self, operation: &Operation, bindings: Bindings) -> Occupancy {
        let cycles = members(bindings).map(|index| issue_interval(&operation.bindings[index])).min().unwrap_or(1);
        let holds_all = |&group: &usize| units(operation, bindings).all(|unit| self.groups[group].contains(&unit));
        let Binding { inputs, outputs, .. } = &operation.bindings[0];
        let wide_inputs = inputs.iter().filter(|input| input.class != ClassId::WORDS).count();
        let wide_outputs = outputs.iter().filter(|output| output.class != ClassId::WORDS).count();
        Occupancy {
            bindings,
            cycles: cycles as f32,
            groups: (0..self.groups.len()).filter(holds_all).collect(),
            wide_operands: [wide_inputs as f32, wide_outputs as f32],
        }
    }
}

fn units(operation: &Operation, bindings: Bindings) -> impl Iterator<Item = UnitId> {
    members(bindings).map(|index| operation.bindings[index].unit)
}

/// The cycles for which an operation holds the busiest row of its unit's reservation table.
fn issue_interval(binding: &Binding) -> usize {
    let used_rows = binding.reservations.iter().fold(0, |rows, cycle| rows | cycle);
    let cycles_in = |row: usize| binding.reservations.iter().filter(|&&cycle| cycle >> row & 1 == 1).count();
    members(used_rows).map(cycles_in).max().unwrap_or(1)
}

/// The work in some code. Instructions can be added and taken away again, also in part.
#[derive(Clone)]
pub struct Demand<'a> {
    target: &'a Target<'a>,
    in_loop: bool,
    moves: f32,
    /// Those of them that are wider than a word.
    wide_moves: f32,
    operations: f32,
    /// For each group, the cycles of all its units together.
    unit_cycles: SmallVec<[f32; 16]>,
}

impl<'a> Demand<'a> {
    /// No work yet.
    pub fn new(target: &'a Target, in_loop: bool) -> Self {
        let unit_cycles = smallvec![0.0; target.unit_groups.groups.len()];
        Self { target, in_loop, moves: 0.0, wide_moves: 0.0, operations: 0.0, unit_cycles }
    }

    /// The work of these instructions.
    pub fn of(target: &'a Target, insts: &[Inst], in_loop: bool) -> Self {
        let mut demand = Self::new(target, in_loop);
        for inst in insts {
            demand.add(&inst.op, &inst.inputs, inst.outputs.len(), 1.0);
        }
        demand
    }

    /// Adds an instruction so many `times`, which may be a negative fraction. `results` counts those that are read.
    pub fn add(&mut self, op: &Op, inputs: &[Operand], results: usize, times: f32) {
        let target = self.target;
        let is_long = |input: &&Operand| input.as_number().is_some_and(|word| !target.is_short(word));
        let each_long = if self.in_loop { LONG_CONSTANT_MOVES_IN_LOOP } else { LONG_CONSTANT_MOVES };
        let long_moves = each_long * inputs.iter().filter(is_long).count() as f32;

        let is_blend = *op == Op::Select && target.control.predicated_buses == 0;
        let (operation, count, moves) = if is_blend {
            (target.binary(BinaryOp::Xor), BLEND_OPERATIONS, BLEND_OPERATIONS * (2.0 + RESULT_MOVES))
        } else {
            (op.operation(), 1.0, inputs.len() as f32 + RESULT_MOVES * results as f32)
        };
        self.moves += times * (moves + long_moves);
        self.operations += times * count;
        if let Some(operation) = operation {
            let usual = &target.unit_groups.usual[&operation];
            let [inputs, outputs] = usual.wide_operands;
            self.wide_moves += times * (inputs + RESULT_MOVES * outputs);
            self.charge(usual, times * count);
        }
    }

    /// Adds moves alone.
    pub fn add_moves(&mut self, count: usize) {
        self.moves += count as f32;
    }

    /// Adds an operation that must run on one of these units. The moves of its inputs are to be added apart.
    pub fn add_operation(&mut self, op: OpId, bindings: Bindings) {
        let (target, usual) = (self.target, &self.target.unit_groups.usual[&op]);
        self.operations += 1.0;
        self.wide_moves += usual.wide_operands[0];
        if bindings == usual.bindings {
            self.charge(usual, 1.0);
        } else {
            self.charge(&target.unit_groups.occupancy(&target.operations[&op], bindings), 1.0);
        }
    }

    fn charge(&mut self, occupancy: &Occupancy, times: f32) {
        for &group in &occupancy.groups {
            self.unit_cycles[group] += times * occupancy.cycles;
        }
    }

    /// How many moves it is expected to take.
    pub fn moves(&self) -> f32 {
        self.moves
    }

    fn bus_cycles(&self) -> f32 {
        super::bus_cycles(self.target, self.moves, self.wide_moves)
    }

    /// Each group, with the cycles for which it is needed.
    fn groups(&self) -> impl Iterator<Item = (f32, &'a [UnitId])> {
        let groups = self.target.unit_groups.groups.iter();
        groups.zip(&self.unit_cycles).map(|(units, cycles)| (cycles / units.len() as f32, units.as_slice()))
    }

    /// The group that is needed longest, and for how many cycles. Of two that tie, the smaller says more.
    pub fn busiest_units(&self) -> (f32, &'a [UnitId]) {
        let needed = self.groups().filter(|&(cycles, _)| cycles > 0.0);
        needed.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.len().cmp(&a.1.len()))).unwrap_or_default()
    }

    /// The resource bound: the cycles that the code would take if no instruction depended on another.
    pub fn bound(&self) -> f32 {
        self.busiest_units().0.max(self.bus_cycles())
    }

    /// The figure to minimise, in cycles, for code with this demand and this
    /// [dependence bound](super::dependence_bound).
    ///
    /// No bound is met where several are close, so they are joined by a 4-norm: a maximum that also feels the values
    /// just below it.
    pub fn cycles(&self, dependence_bound: f32) -> f32 {
        let bounds = self.groups().map(|(cycles, _)| cycles).chain([self.bus_cycles(), dependence_bound]);
        let norm = bounds.map(|bound| bound.max(0.0).powi(4)).sum::<f32>().sqrt().sqrt();
        norm + MOVE_WEIGHT * self.bus_cycles() + OPERATION_WEIGHT * self.operations
    }
}
