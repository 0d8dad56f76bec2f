//! The latencies that operations get when the user names none.

use std::ops::Range;

use tram_adf::{Machine, OperationId, Part, UnitId, Usage};
use tram_hdl_gen::{LoopTiming, estimate, loop_timing, unit_depth};
use tram_osal::Opset;

use super::operation::bind;
use super::ready::plain_arithmetic;
use crate::Limits;
use crate::install::{Clock, MAX_LATENCY, TOLERANCE};

/// With it, a memory has a register on either side, so that no bus is in its cycle.
const LOAD_LATENCY: u32 = 3;

/// So many cycles more that shorten no stage show that the rest of the logic cannot be cut.
const PATIENCE: u32 = 3;

/// The resource that keeps the operations of a divider's loop apart.
const DIVIDER: &str = "divider";

/// What fits into a cycle, in LUT levels.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// A stage of a unit, beside a move.
    stage: f64,
    /// The machine's longest path. It may run from a unit's last stage through a move into what another unit does in
    /// its trigger's cycle, such as a quick load, and then leaves that stage less room.
    path: f64,
}

impl Budget {
    /// What keeps the machine's clock. Every machine will add, so a cycle has room for a plain ALU even before there
    /// is one, unless the machine's additions take several cycles by design.
    pub fn of(machine: &Machine, opset: &Opset) -> Self {
        let clock = Clock::of(machine, opset, &Limits::default());
        let own = Self { stage: clock.logic(), path: clock.longest_path() };
        let arithmetic = plain_arithmetic(machine);
        let additions = machine.units_with(arithmetic[0]).map(|(unit, id)| machine.units[unit].operations[id].length());
        if additions.min().is_some_and(|latency| latency > 1) {
            return own;
        }
        let mut model = machine.clone();
        let alu = model.add_unit("ALU");
        for operation in arithmetic.iter().filter_map(|name| opset.find(name)) {
            _ = bind(&mut model, opset.derived(operation), alu, 1);
        }
        Self {
            stage: own.stage.max(stage_depth(&model, opset, alu) * TOLERANCE),
            path: own.path.max(path_depth(&model, opset, alu) * TOLERANCE),
        }
    }

    /// Gives some new operations of a unit one latency: the least that keeps the clock, or else the one that comes
    /// closest. They are the unit's last, from `first` on.
    pub fn time(self, machine: &mut Machine, opset: &Opset, unit: UnitId, first: OperationId) {
        let mut before = machine.clone();
        let added = before.units[unit].operations.raw.split_off(first.index());
        if added.iter().all(|operation| operation.writes.is_empty()) {
            return;
        }
        let mut least = 1;
        for operation in &mut machine.units[unit].operations.raw[first.index()..] {
            least = least.max(least_of_load(&before, opset, unit, &operation.name).unwrap_or(1));
            if let Some(LoopTiming { latency, interval }) = looped(opset, &operation.name) {
                let dividers = before.units[unit].operations.iter().filter(|it| looped(opset, &it.name).is_some());
                let resource = dividers.flat_map(|it| &it.resources).next().map_or(DIVIDER, |usage| &usage.of);
                operation.resources.push(Usage { of: resource.into(), start: 0, cycles: interval });
                least = least.max(latency);
            }
        }

        // The unit alone is much quicker to estimate, and so narrows the search first.
        let group = first..machine.units[unit].operations.next_idx();
        let stage = self.stage.max(stage_depth(&before, opset, unit));
        let least = least_latency(least, stage, |latency| {
            set_latency(machine, unit, &group, latency);
            stage_depth(machine, opset, unit)
        });
        set_latency(machine, unit, &group, least);
        self.lengthen(machine, opset, unit, &group);
    }

    /// Raises the one latency of some operations, as far as the machine's longest path needs it and gains by it.
    pub fn lengthen(self, machine: &mut Machine, opset: &Opset, unit: UnitId, group: &Range<OperationId>) {
        let writes = machine.units[unit].operations[group.clone()].iter().flat_map(|operation| &operation.writes);
        let Some(least) = writes.map(Usage::end).max() else { return };
        let latency = least_latency(least, self.path, |latency| {
            set_latency(machine, unit, group, latency);
            path_depth(machine, opset, unit)
        });
        set_latency(machine, unit, group, latency);
    }
}

fn set_latency(machine: &mut Machine, unit: UnitId, group: &Range<OperationId>, latency: u32) {
    for operation in machine.units[unit].operations[group.clone()].iter_mut() {
        let outputs = Vec::from_iter(operation.writes.iter().map(|usage| usage.of));
        outputs.into_iter().for_each(|output| operation.set_latency(output, latency));
    }
}

/// The first latency from `least` on whose depth is allowed, or else the one that comes closest.
fn least_latency(least: u32, allowed: f64, mut depth_at: impl FnMut(u32) -> f64) -> u32 {
    let (mut best, mut shallowest) = (least, f64::INFINITY);
    for latency in least..least + MAX_LATENCY {
        let depth = depth_at(latency);
        if depth <= allowed {
            return latency;
        } else if depth * TOLERANCE < shallowest {
            (best, shallowest) = (latency, depth);
        } else if latency >= best + PATIENCE {
            break;
        }
    }
    best
}

fn stage_depth(machine: &Machine, opset: &Opset, unit: UnitId) -> f64 {
    unit_depth(&connected(machine, unit), opset, unit)
}

fn path_depth(machine: &Machine, opset: &Opset, unit: UnitId) -> f64 {
    estimate(&connected(machine, unit), opset).total.depth
}

/// The machine with a bus on each socket of the unit, since no hardware is made for what no move reaches.
fn connected(machine: &Machine, unit: UnitId) -> Machine {
    let mut connected = machine.clone();
    let bus = machine.buses.indices().next().unwrap_or_else(|| connected.add_bus("B1"));
    let sockets = machine.part_sockets(Part::Unit(unit)).into_iter();
    sockets.filter(|&it| machine.sockets[it].connections.is_empty()).for_each(|it| connected.connect(it, bus));
    connected
}

fn looped(opset: &Opset, name: &str) -> Option<LoopTiming> {
    loop_timing(&*opset.flatten(opset.find(name)?).ok()?)
}

/// A load is no quicker than those that its memory has, which would lengthen the memory's path.
fn least_of_load(machine: &Machine, opset: &Opset, unit: UnitId, name: &str) -> Option<u32> {
    let loads = |name: &str| opset.find(name).is_some_and(|id| opset.derived(id).flags.reads_memory);
    let sharers = machine.units.iter().filter(|other| other.space == machine.units[unit].space);
    let others = sharers.flat_map(|other| &other.operations).filter(|other| loads(&other.name));
    let timed = others.filter_map(|other| Some((other.name != name, other.writes.iter().map(Usage::end).min()?)));
    loads(name).then(|| timed.min().map_or(LOAD_LATENCY, |(_, latency)| latency))
}
