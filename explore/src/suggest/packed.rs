//! Finds the packed operations that the programs would use.
//!
//! No model says what the vectoriser will do, so it is asked: the programs are run once on the machine with every known
//! operation of its vector width, or of its word if it has no vector registers.

use std::cmp::Reverse;

use tram_adf::{Machine, Signature};
use tram_osal::{Operation, Opset, Ports};

use crate::evaluate::profile;
use crate::install::{load_latency, memory_units, touches_memory};
use crate::{Limits, Monitor, Task};

/// That of all arithmetic in this one run. It is neither the least nor the most that such operations get.
const LATENCY: u32 = 2;
/// An operation that makes up less of all that ran is not worth a trial.
const LEAST_SHARE: f64 = 0.0005;

/// The operations that ran, each with the line where it did so most. The busiest comes first.
pub(crate) fn wanted(
    task: &Task,
    machine: &Machine,
    limits: &Limits,
    cycle_limit: u64,
    monitor: &Monitor,
) -> Vec<(Operation, String)> {
    let lacking = lacking(machine, &task.opset, limits);
    // Without this run, only scalar operations are suggested.
    let Some(run) = complete(machine, &lacking).and_then(|it| profile(task, &it, cycle_limit, monitor).ok()) else {
        return Vec::new();
    };
    let least = LEAST_SHARE * run.usage.operations.values().sum::<u64>() as f64;
    let mut used: Vec<_> = lacking.into_iter().filter(|it| run.usage.of_operation(&it.name) as f64 > least).collect();
    used.sort_by_key(|operation| Reverse(run.usage.of_operation(&operation.name)));
    used.into_iter().map(|operation| (operation.clone(), run.place_of(&operation.name))).collect()
}

fn lacking<'a>(machine: &Machine, opset: &'a Opset, limits: &Limits) -> Vec<&'a Operation> {
    let width = machine.vector_width().unwrap_or(machine.word_width());
    let has_lanes = |it: &Operation| it.operands().any(|operand| operand.element_count > 1 && operand.width() == width);
    let fits = |it: &Operation| has_lanes(it) && it.operands().all(|operand| operand.width() <= width);
    let fitting = opset.all_ids().filter(|&id| fits(opset.operation(id))).map(|id| opset.derived(id));
    fitting
        .filter(|it| !it.has_state() && limits.admit(it, 1) && machine.units_with(&it.name).next().is_none())
        .collect()
}

fn complete(machine: &Machine, operations: &[&Operation]) -> Option<Machine> {
    let memory = *memory_units(machine).first().filter(|_| !operations.is_empty())?;
    let signature = |operation: &&Operation| {
        let Ports { inputs, outputs, .. } = Ports::words(operation);
        let latency = if touches_memory(operation) { load_latency(machine, memory) } else { LATENCY };
        Signature::new(&operation.name, &inputs, &outputs, latency)
    };
    let (accesses, arithmetic): (Vec<_>, Vec<_>) = operations.iter().copied().partition(|it| touches_memory(it));
    let [accesses, arithmetic] = [accesses, arithmetic].map(|all| Vec::from_iter(all.iter().map(signature)));
    let mut machine = machine.clone();
    machine.add_vector_unit("PACKED", &arithmetic, &accesses).ok().map(|_| machine)
}
