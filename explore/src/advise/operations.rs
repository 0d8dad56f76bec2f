//! The edits that give a loop an operation: one that the compiler now does without, vectors, or a new one.

use std::collections::BTreeSet;

use tram_adf::{Machine, OperationId, UnitId};
use tram_compiler::Limit;
use tram_hdl_gen::{estimate, estimate_operation};
use tram_osal::{Operation, Opset, Origin};

use super::bench::Reference;
use super::{AREA_WEIGHT, Candidate, Kind, PIPELINED, enumerated, extended, in_turns};
use crate::Limits;
use crate::compare::HotLoop;
use crate::edit::{ReadyUnit, add_operation, add_ready_unit, add_vector_units, vector_width_of};
use crate::install::touches_memory;
use crate::mine::{Mine, Planner, Profiled, Strategy};
use crate::search::{grow, lanes, timing};
use crate::suggest::Kit;

/// A lacking operation is tried if it would make up this share of all that run.
const LEAST_SHARE: f64 = 0.001;
/// It must also promise this share of what the best does.
const LEAST_PROMISE: f64 = 0.04;
const MOST_ALONE: usize = 3;
const MOST_TOGETHER: usize = 6;
const VECTOR_WIDTH: u32 = 128;
/// A loop whose recurrence is more than this share of its longest chain has little to do side by side.
const SERIAL: f32 = 0.6;
/// An operation is also tried with more latency if that makes the clock so many times as quick.
const CLOCK_GAIN: f64 = 1.05;
/// In a loop that takes more cycles, the count and the jump hardly matter.
const SHORT_LOOP: f32 = 24.0;
/// Mining takes longer than a trial, so only loops with this share of the cycles are mined.
const MINED_SHARE: f64 = 0.1;
const MOST_CUSTOM: usize = 6;
/// How many new operations are tried as a set.
const SET: usize = 3;

pub(super) fn lacking(reference: &Reference, loops: &[HotLoop]) -> Vec<Candidate> {
    let mut all = with_slower_forms(reference, known(reference));
    all.extend(hardware_loop(reference, loops));
    all.extend(vectors(reference, loops));
    all
}

/// A latency is chosen by its unit's own logic, but a long path may lead into that from elsewhere. Where an operation
/// has so cost clock, it is tried with more latency too. Only measuring tells which is worse.
fn with_slower_forms(reference: &Reference, candidates: Vec<Candidate>) -> Vec<Candidate> {
    let slower = |candidate: &Candidate| {
        let opset = extended(reference.opset, &candidate.operations);
        let clock = |machine: &Machine| estimate(machine, &opset).total.megahertz();
        let (mut best, mut megahertz) = (candidate.clone(), clock(&candidate.machine));
        let is_new = |&(unit, id): &(UnitId, OperationId)| {
            reference.machine.units_with(&candidate.machine.units[unit].operations[id].name).next().is_none()
        };
        let new: Vec<_> =
            timing::timed(&best.machine, &opset).into_iter().map(|it| (it.0, it.1)).filter(is_new).collect();
        while megahertz * CLOCK_GAIN < reference.measurement.megahertz() {
            let mut machine = best.machine.clone();
            timing::shift(&mut machine, &new, 1)?;
            let quicker = clock(&machine);
            if quicker < megahertz * CLOCK_GAIN {
                break;
            }
            (best.machine, megahertz) = (machine, quicker);
        }
        best.title += PIPELINED;
        (best.machine != candidate.machine).then_some(best)
    };
    candidates.into_iter().flat_map(|it| [slower(&it), Some(it)].into_iter().rev().flatten()).collect()
}

/// The machine with these operations: the quick ones in its ALUs, and the others in units of their own.
fn with_operations(machine: &Machine, opset: &Opset, operations: &[Operation]) -> Machine {
    let mut changed = grow::with_standard(machine, opset, operations);
    for operation in operations {
        // What is too deep for any pipeline may still be built as a loop.
        if changed.units_with(&operation.name).next().is_none() && !touches_memory(operation) {
            let _ = add_operation(&mut changed, opset, operation, None, None);
        }
    }
    changed
}

fn adding(reference: &Reference, kind: Kind, operations: &[Operation]) -> Candidate {
    let machine = with_operations(reference.machine, reference.opset, operations);
    let added = operations.iter().filter(|operation| machine.units_with(&operation.name).next().is_some());
    let title = format!("add {}", enumerated(&Vec::from_iter(added.map(|operation| operation.name.clone()))));
    Candidate::new(kind, title, machine)
}

/// No model says what the compiler would do with an operation, so it is asked: the program runs once on a machine with
/// all that C can use, and with the user's own operations.
fn known(reference: &Reference) -> Vec<Candidate> {
    let Reference { machine, opset, .. } = *reference;
    let is_absent = |operation: &Operation| machine.units_with(&operation.name).next().is_none();
    let own = opset.ids().filter(|&id| opset.origin_of(id) != Origin::Shipped && opset.plugin(id).is_none());
    let own = own.filter(|&id| opset.derived(id).is_pure() && estimate_operation(opset, id).is_ok());
    let mut absent = grow::lacking(machine, opset);
    absent
        .extend(own.map(|id| opset.operation(id).clone()).filter(|it| is_absent(it) && vector_width_of(it).is_none()));
    let mut seen = BTreeSet::new();
    absent.retain(|operation| seen.insert(operation.name.clone()));
    let probed = (!absent.is_empty()).then(|| reference.probe(&with_operations(machine, opset, &absent)).ok());
    let Some(statistics) = probed.flatten() else { return Vec::new() };

    let runs = |it: &Operation| statistics.operation_counts.get(&it.name.to_uppercase()).map_or(0.0, |&n| n as f64);
    absent.retain(|operation| runs(operation) > LEAST_SHARE * statistics.operations as f64);
    // A rough guess, since only the order matters: deep logic takes a routine to do without, and shallow logic a step.
    let depth = |it: &Operation| Some(estimate_operation(opset, opset.find(&it.name)?).ok()?.depth);
    let promise = |it: Operation| (runs(&it) * depth(&it).unwrap_or(0.0).max(1.0).powi(2), it);
    let mut ranked: Vec<_> = absent.into_iter().map(promise).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = ranked.first().map_or(0.0, |best| LEAST_PROMISE * best.0);
    let absent: Vec<_> = ranked.into_iter().filter(|it| it.0 >= least).map(|it| it.1).collect();

    let mut all: Vec<_> =
        absent.chunks(1).take(MOST_ALONE).map(|one| adding(reference, Kind::Operation, one)).collect();
    if absent.len() > 1 {
        all.push(adding(reference, Kind::Operation, &absent[..absent.len().min(MOST_TOGETHER)]));
    }
    // A ready-made unit shares its ports and its logic among its operations.
    for ready in ReadyUnit::ALL {
        let (names, mut changed) = (ready.operations(machine), machine.clone());
        let is_wanted = names.iter().any(|name| absent.iter().any(|it| it.name.eq_ignore_ascii_case(name)));
        let is_new = names.iter().all(|name| machine.units_with(name).next().is_none());
        if is_wanted && is_new && add_ready_unit(&mut changed, opset, ready).is_ok() {
            all.push(Candidate::new(Kind::Operation, format!("add a ready-made {}", ready.title()), changed));
        }
    }
    all
}

/// The loops that are still loops, and do their work themselves.
fn plain(loops: &[HotLoop]) -> impl Iterator<Item = (&HotLoop, &tram_compiler::LoopReport)> {
    let reported = loops.iter().filter_map(|hot| Some((hot, hot.report.as_ref()?)));
    reported.filter(|(hot, report)| hot.site.lines.is_some() && report.limit != Limit::Calls)
}

fn hardware_loop(reference: &Reference, loops: &[HotLoop]) -> Option<Candidate> {
    let Reference { machine, opset, .. } = *reference;
    plain(loops).find(|(hot, report)| hot.routines.is_empty() && report.cycles <= SHORT_LOOP)?;
    let (operation, mut changed) = (opset.operation(opset.find("hwloop")?), machine.clone());
    machine.units_with(&operation.name).next().is_none().then_some(())?;
    add_operation(&mut changed, opset, operation, Some(machine.control_unit()?), None).ok()?;
    Some(Candidate::new(Kind::Operation, "add hardware loops".into(), changed))
}

/// Vector units for a machine without any; else more lanes, and the operations that the vectoriser has asked for.
fn vectors(reference: &Reference, loops: &[HotLoop]) -> Vec<Candidate> {
    let Reference { machine, opset, .. } = *reference;
    let mut changed = machine.clone();
    if machine.vector_width().is_none() {
        let may_suit = plain(loops).any(|(_, report)| report.bounds[3] <= SERIAL * report.latency);
        let is_added = may_suit && add_vector_units(&mut changed, opset, VECTOR_WIDTH).is_ok();
        let title = format!("add {VECTOR_WIDTH}-bit vector units");
        return Vec::from_iter(is_added.then(|| Candidate::new(Kind::Vectors, title, changed)));
    }
    let reports = reference.compiled.vectors.loops.iter();
    let reports = reports.filter(|it| loops.iter().any(|hot| hot.site.holds(&it.file, it.line)));
    let wanted: BTreeSet<_> = reports.clone().flat_map(|it| &it.advice).filter_map(|name| opset.find(name)).collect();
    let wanted: Vec<_> = wanted.into_iter().map(|id| opset.operation(id).clone()).collect();
    let mut all = Vec::from_iter((!wanted.is_empty()).then(|| adding(reference, Kind::Vectors, &wanted)));
    if reports.clone().any(|it| it.lanes > 1) {
        let change = lanes::double(&mut changed, opset);
        all.extend(change.map(|change| Candidate::new(Kind::Vectors, format!("widen to {change}"), changed)));
    }
    all
}

/// New operations, mined from each loop by itself.
pub(super) fn custom(reference: &Reference, loops: &[HotLoop], limits: Option<Limits>) -> Vec<Candidate> {
    let Reference { machine, opset, measurement, .. } = reference;
    let is_worth = |hot: &&HotLoop| measurement.share(hot.cycles) >= MINED_SHARE && !hot.is_limited_by_routines();
    let Some(limits) = limits.filter(|_| loops.iter().any(|hot| is_worth(&hot))) else { return Vec::new() };
    let options = reference.bench.options(machine, opset);
    let Ok(module) = options.and_then(|options| tram_compiler::translate_for(machine, opset, &options)) else {
        return Vec::new();
    };
    let (mut program, mut lists) = ([Profiled { module, counts: Default::default() }], Vec::<Vec<Candidate>>::new());
    for hot in loops.iter().filter(is_worth).take_while(|_| !reference.monitor.is_cancelled()) {
        let mut runs = vec![0; reference.profile.instructions.len()];
        for address in measurement.breakdown.reports(&hot.site).flat_map(|it| it.addresses.iter().cloned().flatten()) {
            runs[address as usize] = reference.profile.instructions[address as usize];
        }
        program[0].counts = reference.compiled.block_counts(&runs);
        let named: Vec<_> = lists.iter().flatten().flat_map(|candidate| candidate.operations.clone()).collect();
        if let Ok(mine) = Mine::new(&program, machine, opset, &limits, &named) {
            lists.push(planned(reference, &mine, &limits));
        }
    }
    with_slower_forms(reference, in_turns(lists, MOST_CUSTOM))
}

fn planned(reference: &Reference, mine: &Mine, limits: &Limits) -> Vec<Candidate> {
    let Reference { machine, opset, .. } = *reference;
    let planner = Planner::new(mine, AREA_WEIGHT / f64::from(reference.measurement.area().max(1)));
    let Limits { outputs, latency, .. } = *limits;
    let fewest_moves = Strategy { path: 0.0, size: 0.0, thrift: 1.0, outputs, latency, memory: true, recomputes: true };
    // This one goes for long chains, and so for a recurrence.
    let shortest_path = Strategy { path: 0.75, size: 0.5, ..fewest_moves };
    let plans = [(1, fewest_moves), (1, shortest_path), (SET, fewest_moves)];
    let plans = plans.map(|(count, strategy)| planner.extend(&[], count, strategy, &|_| true));
    let candidate = |set: &Vec<usize>| {
        let members = || set.iter().map(|&index| &mine.candidates[index]);
        let mut operations: Vec<_> = members().flat_map(|it| it.operations()).cloned().collect();
        let kit = Kit(members().map(|it| (it.operations().cloned().collect(), 1)).collect());
        let machine = kit.installed(machine, &extended(opset, &operations), limits);
        let is_in = |operation: &Operation| machine.units_with(&operation.name).next().is_some();
        operations.retain(is_in);
        let names: Vec<_> =
            members().map(|it| &it.operation).filter(|it| is_in(it)).map(|it| it.name.clone()).collect();
        let title = format!("add the new operation{} {}", if names.len() > 1 { "s" } else { "" }, enumerated(&names));
        (!names.is_empty()).then_some(Candidate { title, machine, operations, kind: Kind::Custom })
    };
    plans.iter().chain(mine.offers.first()).filter_map(candidate).collect()
}
