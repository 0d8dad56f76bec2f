//! The edits that give a loop more of what it is short of, without a new operation.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tram_adf::{BusId, Direction, Endpoint, Extension, FileId, Machine, OperationId, Part, UnitId};
use tram_compiler::{Limit, LoopReport, Resource};
use tram_program::{Move, Source};

use super::bench::Reference;
use super::{Candidate, Kind, enumerated, in_turns};
use crate::compare::{HotLoop, Site, TIGHT};
use crate::search::{grow, timing};

const MOST_CANDIDATES: usize = 14;
/// The machine is tried after so many steps of [`Focus::widenings`].
const STEPS_TRIED: [usize; 4] = [1, 2, 3, 5];

pub(super) fn candidates(reference: &Reference, loops: &[HotLoop]) -> Vec<Candidate> {
    let mut lists = Vec::from_iter(loops.iter().filter_map(|it| Focus::of(reference, it)).map(|it| it.candidates()));
    // A quicker clock serves every loop, at the price of a cycle here and there.
    let mut machine = reference.machine.clone();
    let change = timing::lengthen(&mut machine, reference.opset);
    let title = change.map(|change| format!("raise the clock with {change}"));
    lists.push(Vec::from_iter(title.map(|title| Candidate::new(Kind::Timing, title, machine))));
    in_turns(lists, MOST_CANDIDATES)
}

/// The code in which a loop spends most of its time: its own, or a routine's.
struct Focus<'a> {
    reference: &'a Reference<'a>,
    machine: &'a Machine,
    site: &'a Site,
    report: &'a LoopReport,
    /// Each with how often it was made.
    moves: Vec<(&'a Move, u64)>,
    /// The long immediates that were loaded.
    constants: Vec<i64>,
}

impl<'a> Focus<'a> {
    fn of(reference: &'a Reference<'a>, hot: &'a HotLoop) -> Option<Self> {
        let routine = hot.routines.first().filter(|_| hot.is_limited_by_routines());
        let in_routine = routine.and_then(|(name, _)| reference.measurement.breakdown.reports_of_routine(name).next());
        let report = in_routine.or(hot.report.as_ref())?;
        let (mut moves, mut constants) = (Vec::new(), Vec::new());
        for address in report.addresses.iter().cloned().flatten().map(|address| address as usize) {
            if reference.profile.instructions[address] > 0 {
                let instruction = &reference.compiled.program.instructions[address];
                moves.extend(instruction.moves.iter().zip(reference.profile.moves[address].iter().copied()));
                constants.extend(instruction.long_immediates.iter().map(|it| it.value.value));
            }
        }
        Some(Self { reference, machine: reference.machine, site: &hot.site, report, moves, constants })
    }

    /// The likeliest first.
    fn candidates(&self) -> Vec<Candidate> {
        let mut widenings = self.widenings().into_iter();
        let mut all = Vec::new();
        let waits = !matches!(&self.report.limit, Limit::Bound(resource) if *resource != Resource::Recurrence);
        if waits || self.report.bounds[3] >= TIGHT * self.report.cycles {
            all.extend(self.quicker_operations());
        }
        all.extend(widenings.next());
        all.extend(self.connections().into_iter().chain(self.registers()).chain(self.immediates()));
        all.extend(widenings.chain(self.others_alone()).chain(self.guards()));
        if waits {
            let mut machine = self.machine.clone();
            let left = timing::change_delay_slots(&mut machine, -1);
            all.extend(left.map(|left| Candidate::new(Kind::Timing, format!("cut the jumps to {left}"), machine)));
        }
        all
    }

    /// The bounds that more parts would lower, the highest first.
    fn bounds(&self) -> Vec<(f32, &'a Resource)> {
        let all = self.report.bounds.into_iter().zip(&self.report.resources);
        let mut bounds: Vec<_> = all.filter(|(_, resource)| **resource != Resource::Recurrence).collect();
        bounds.sort_by(|a, b| b.0.total_cmp(&a.0));
        bounds
    }

    /// Relieving the highest bound soon makes another the highest. So this follows the bounds for some steps, each of
    /// which adds one part, until the recurrence or a resource that cannot grow is in the way.
    fn widenings(&self) -> Vec<Candidate> {
        let (mut machine, mut bounds) = (self.machine.clone(), self.bounds());
        let (mut added, mut all) = (Vec::<(&Resource, usize)>::new(), Vec::new());
        for step in 1..=STEPS_TRIED[STEPS_TRIED.len() - 1] {
            bounds.sort_by(|a, b| b.0.total_cmp(&a.0));
            let (bound, resource) = bounds[0];
            let count = added.iter().find(|it| it.0 == resource).map_or(0, |it| it.1);
            let is_of_use = step == 1 || bound > self.report.bounds[3];
            let Some(had) = is_of_use.then(|| self.grow(&mut machine, resource)).flatten() else { break };
            bounds[0].0 *= (had + count) as f32 / (had + count + 1) as f32;
            match added.iter_mut().find(|it| it.0 == resource) {
                Some(entry) => entry.1 += 1,
                None => added.push((resource, 1)),
            }
            if STEPS_TRIED.contains(&step) {
                let parts: Vec<_> = added.iter().map(|&(resource, count)| self.parts(resource, count)).collect();
                all.push(Candidate::new(Kind::Width, format!("add {}", enumerated(&parts)), machine.clone()));
            }
        }
        all
    }

    fn others_alone(&self) -> Vec<Candidate> {
        let tight = self.bounds().into_iter().skip(1).filter(|&(bound, _)| bound >= TIGHT * self.report.cycles);
        let alone = |(_, resource)| {
            let mut machine = self.machine.clone();
            self.grow(&mut machine, resource)?;
            Some(Candidate::new(Kind::Width, format!("add {}", self.parts(resource, 1)), machine))
        };
        tight.filter_map(alone).collect()
    }

    /// Adds one part to a resource, and gives how many the unedited machine has.
    fn grow(&self, machine: &mut Machine, resource: &Resource) -> Option<usize> {
        match resource {
            Resource::Buses => {
                (machine.buses.len() < grow::MAX_BUSES).then_some(())?;
                let scalar = grow::scalar_buses(self.machine).len();
                let Some(bus) = self.busy_wide_bus() else {
                    grow::add_connected_bus(machine);
                    return Some(scalar);
                };
                machine.duplicate(Part::Bus(bus)).ok().map(|_| self.machine.buses.len() - scalar)
            }
            Resource::Units(names) => {
                let unit = machine.find_unit(self.unit_to_copy(names)?)?;
                grow::has_room_beside(machine, unit).then_some(())?;
                machine.duplicate(Part::Unit(unit)).ok().map(|_| names.len())
            }
            Resource::ReadPorts(name) | Resource::WritePorts(name) => {
                let reads = matches!(resource, Resource::ReadPorts(_));
                let direction = if reads { Direction::Output } else { Direction::Input };
                let file = machine.find_file(name)?;
                (grow::port_count(machine, file, direction) < machine.buses.len()).then_some(())?;
                machine.add_file_port(file, direction);
                Some(grow::port_count(self.machine, self.machine.find_file(name)?, direction))
            }
            Resource::Recurrence => None,
        }
    }

    /// The smallest of these units that would work twice over.
    fn unit_to_copy(&self, names: &[String]) -> Option<&'a str> {
        let units = names.iter().filter_map(|name| self.machine.find_unit(name));
        let plain = units.filter(|&unit| grow::is_stateless(self.machine, self.reference.opset, unit));
        plain.map(|unit| &self.machine.units[unit]).min_by_key(|unit| unit.operations.len()).map(|it| it.name.as_str())
    }

    /// The busiest bus, if that is one for vectors.
    fn busy_wide_bus(&self) -> Option<BusId> {
        let busiest = most_first(self.moves.iter().map(|(transport, count)| (transport.bus, *count))).first().copied();
        busiest.filter(|&bus| self.machine.is_wide(self.machine.buses[bus].width))
    }

    fn parts(&self, resource: &Resource, count: usize) -> String {
        let some = |one: &str, many: &str| if count == 1 { format!("a {one}") } else { format!("{count} {many}") };
        match resource {
            Resource::Units(names) => {
                format!("{} of {}", some("copy", "copies"), self.unit_to_copy(names).unwrap_or_default())
            }
            Resource::ReadPorts(file) => format!("{} of {file}", some("read port", "read ports")),
            Resource::WritePorts(file) => format!("{} of {file}", some("write port", "write ports")),
            _ if self.busy_wide_bus().is_some() => some("vector bus", "vector buses"),
            _ => some("bus", "buses"),
        }
    }

    /// What the moves read and write, each with how often.
    fn endpoints(&self) -> impl Iterator<Item = (Endpoint, u64)> {
        self.moves.iter().flat_map(|&(transport, count)| {
            let source = if let Source::Endpoint(source) = transport.source { Some(source) } else { None };
            source.into_iter().chain([transport.destination]).map(move |endpoint| (endpoint, count))
        })
    }

    /// The busiest part that some bus does not reach, and all such parts of the loop.
    fn connections(&self) -> Vec<Candidate> {
        let connected = |parts: &[Part]| {
            let mut machine = self.machine.clone();
            parts.iter().for_each(|&part| machine.connect_alike(part));
            machine
        };
        let mut sparse = most_first(self.endpoints().map(|(endpoint, count)| (endpoint.owner(), count)));
        sparse.retain(|&part| connected(&[part]) != *self.machine);
        let candidate = |parts: &[Part]| {
            let names: Vec<_> = parts.iter().map(|&part| self.machine.name(part).to_owned()).collect();
            let names = if names.len() > 4 { format!("all parts of {}", self.site) } else { enumerated(&names) };
            Candidate::new(Kind::Connections, format!("connect {names} to every bus"), connected(parts))
        };
        sparse.get(..1).into_iter().chain((sparse.len() > 1).then_some(&sparse[..])).map(candidate).collect()
    }

    fn registers_used(&self, file: FileId) -> u32 {
        let own = self.endpoints().map(|it| it.0).filter(|endpoint| endpoint.owner() == Part::File(file));
        own.collect::<BTreeSet<_>>().len() as u32
    }

    /// A loop that leaves hardly a register alone is likely to spill, or to be unrolled less than it might.
    fn registers(&self) -> Option<Candidate> {
        let size = |file: FileId| self.machine.files[file].size;
        let is_full = |&file: &FileId| 4 * self.registers_used(file) >= 3 * size(file);
        let file = grow::word_files(self.machine).into_iter().filter(is_full).min_by_key(|&file| size(file))?;
        let mut machine = self.machine.clone();
        machine.files[file].size = (2 * size(file)).next_power_of_two().min(grow::MAX_REGISTERS).max(size(file));
        let title = format!("give {} {} registers", machine.files[file].name, machine.files[file].size);
        Some(Candidate::new(Kind::Registers, title, machine))
    }

    /// Another guard lets a choice overlap with the next, and with the loop's own test.
    fn guards(&self) -> Option<Candidate> {
        let is_choice = |it: &Move| it.trigger().is_none_or(|(unit, _)| self.machine.units[unit].control.is_none());
        let guard = self.moves.iter().filter(|it| is_choice(it.0)).find_map(|(transport, _)| transport.guard)?;
        let Endpoint::Register(file, _) = guard.source else { return None };
        let (mut machine, size) = (self.machine.clone(), self.machine.files[file].size);
        (machine.files[file].width == 1 && self.registers_used(file) == size).then_some(())?;
        machine.files[file].size += 1;
        for bus in self.machine.buses.indices().filter(|&bus| self.machine.buses[bus].has_guard(guard)) {
            machine.add_guards(bus, Endpoint::Register(file, size));
        }
        let title = format!("add a guard register to {}", machine.files[file].name);
        Some(Candidate::new(Kind::Registers, title, machine))
    }

    /// A constant that fits no bus takes the slots of a template, or has to be loaded or computed.
    fn immediates(&self) -> Option<Candidate> {
        let buses = grow::scalar_buses(self.machine).into_iter();
        let id = buses.max_by_key(|&bus| self.machine.buses[bus].immediate_width)?;
        let mut machine = self.machine.clone();
        let bus = &mut machine.buses[id];
        let bits = |value: i64| i64::BITS + 1 - (value ^ (value >> 63)).leading_zeros();
        let has_templates = self.machine.templates.iter().any(|template| !template.slots.is_empty());
        let wanted = if has_templates { self.constants.iter().copied().map(bits).max()? } else { u32::BITS };
        let width = wanted.next_multiple_of(4).min(bus.width);
        (width > bus.immediate_width).then_some(())?;
        (bus.immediate_width, bus.immediate_extension) = (width, Extension::Sign);
        let title = format!("give {} {width}-bit immediates", bus.name);
        Some(Candidate::new(Kind::Immediates, title, machine))
    }

    /// A cycle less for the slow operations that run most, in every unit that has them at that latency.
    fn quicker_operations(&self) -> Vec<Candidate> {
        let timed = timing::timed(self.machine, self.reference.opset);
        let slow = self.moves.iter().filter_map(|&(transport, count)| {
            let (unit, id) = transport.trigger()?;
            let &(.., latency) = timed.iter().find(|it| (it.0, it.1) == (unit, id) && it.2 > 1)?;
            Some(((unit, latency), id, count))
        });
        let slow: Vec<_> = slow.collect();
        let name = |unit: UnitId, id: OperationId| self.machine.units[unit].operations[id].name.to_uppercase();
        let candidate = |group @ (unit, latency): (UnitId, u32)| {
            let names: BTreeSet<_> = slow.iter().filter(|it| it.0 == group).map(|it| name(unit, it.1)).collect();
            // Loads share their unit's way to the memory, and so its timing.
            let goes_along = |other: UnitId| other == unit && self.machine.units[unit].space.is_some();
            let chosen =
                timed.iter().filter(|it| it.2 == latency && (goes_along(it.0) || names.contains(&name(it.0, it.1))));
            let mut machine = self.machine.clone();
            timing::shift(&mut machine, &Vec::from_iter(chosen.map(|it| (it.0, it.1))), -1)?;
            let title = format!("cut the latency of {} to {}", enumerated(&Vec::from_iter(names)), latency - 1);
            Some(Candidate::new(Kind::Timing, title, machine))
        };
        most_first(slow.iter().map(|it| (it.0, it.2))).into_iter().take(2).filter_map(candidate).collect()
    }
}

/// The things that were counted, by their falling totals.
fn most_first<T: Ord + Copy>(counts: impl Iterator<Item = (T, u64)>) -> Vec<T> {
    let mut totals = BTreeMap::<T, u64>::new();
    counts.for_each(|(thing, count)| *totals.entry(thing).or_default() += count);
    let mut things: Vec<_> = totals.keys().copied().collect();
    things.sort_by_key(|thing| Reverse(totals[thing]));
    things
}
