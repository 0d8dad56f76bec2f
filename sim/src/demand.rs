//! How often the work of each move was needed, which may be far less often than its instruction ran.
//!
//! The scheduler fills a loop's idle buses and delay slots with moves of the code after it. Such a move is squashed on
//! all passes but the last, or else its value is overwritten unread. It does not make the loop slower, and so must not
//! be charged for it.
//!
//! A value is followed along the paths that the counts show, to the moves that read it. Every figure is an upper bound:
//! where the trail is lost, the value counts as needed.

use rustc_hash::FxHashMap;
use tram_adf::{BusId, Endpoint, UnitId};
use tram_program::Move;

use crate::Simulator;
use crate::step::Departure;

/// One value is followed through at most this many instructions.
const REACH: usize = 256;

/// And its consequences through at most this many moves.
const DEPTH: usize = 48;

pub(crate) struct Demand<'a> {
    simulator: &'a Simulator,
    known: FxHashMap<(u32, BusId), u64>,
    depth: usize,
}

/// A value on its way, at an instruction.
#[derive(Clone, Copy)]
struct Trail {
    address: u32,
    /// How often it came this way, at most.
    count: u64,
    /// The cycles since its move.
    age: u32,
    /// The age at which something else takes its place.
    end: u32,
}

impl<'a> Demand<'a> {
    pub fn new(simulator: &'a Simulator) -> Self {
        Self { simulator, known: FxHashMap::default(), depth: 0 }
    }

    /// How often the move was made, and had an effect or helped one.
    pub fn of(&mut self, address: u32, transport: &Move) -> u64 {
        let (simulator, key) = (self.simulator, (address, transport.bus));
        let made = simulator.move_count(address, transport);
        // A table's moves only stand for its instructions.
        if made == 0 || self.depth == DEPTH || simulator.table.is_some() {
            return made;
        } else if let Some(&known) = self.known.get(&key) {
            return known;
        }
        // What goes round a loop and comes back to this move counts as needed.
        self.known.insert(key, made);
        self.depth += 1;
        let start = Trail { address, count: made, age: 0, end: u32::MAX };
        let needed = match (transport.trigger(), transport.destination) {
            (Some(trigger), _) if !simulator.code.without_effect.contains(&trigger) => made,
            (Some((unit, operation)), _) => {
                let operation = &simulator.machine.units[unit].operations[operation];
                let results =
                    operation.bindings.iter().filter_map(|it| Some((it.port, operation.latency(it.operand)?)));
                results.map(|(port, latency)| self.follow(Endpoint::Port(unit, port), latency, start)).sum()
            }
            (None, place @ Endpoint::Port(..)) => self.follow(place, 0, start),
            (None, place) => self.follow(place, 1, start),
        };
        self.depth -= 1;
        self.known.insert(key, needed.min(made));
        needed.min(made)
    }

    /// How often a value is needed that comes to a place after so many cycles.
    fn follow(&mut self, place: Endpoint, latency: u32, start: Trail) -> u64 {
        let (simulator, mut trails, mut needed) = (self.simulator, vec![start], 0u64);
        let port = if let Endpoint::Port(unit, port) = place { Some((unit, port)) } else { None };
        // The operand that an operation has at the place, if the move starts one that has any.
        let bound = |transport: &Move| {
            let ((unit, port), (started, operation)) = port.zip(transport.trigger())?;
            let operation = &simulator.machine.units[started].operations[operation];
            Some(operation.latency(operation.operand_at(port).filter(|_| started == unit)?))
        };
        for _ in 0..REACH {
            let Some(mut trail) = trails.pop().filter(|_| needed < start.count) else { return needed };
            let Some(instruction) = simulator.program.instructions.get(trail.address as usize) else {
                needed += trail.count;
                continue;
            };
            for transport in instruction.moves.iter().filter(|it| it.guard.is_none()) {
                // An operand is there for a trigger of the same cycle, and anything else for the next.
                let delay = match bound(transport) {
                    Some(Some(latency)) => Some(latency),
                    _ => (transport.destination == place).then_some(port.is_none().into()),
                };
                let landing = delay.map(|delay| trail.age + delay).filter(|&landing| landing > latency);
                trail.end = trail.end.min(landing.unwrap_or(u32::MAX));
            }
            for transport in instruction.moves.iter().filter(|_| (latency..trail.end).contains(&trail.age)) {
                if transport.source == tram_program::Source::Endpoint(place)
                    || transport.guard.is_some_and(|guard| guard.source == place)
                    || bound(transport) == Some(None)
                {
                    needed += self.of(trail.address, transport).min(trail.count);
                }
            }
            if trail.age + 1 < trail.end {
                let lost = self.go_on(trail, &mut trails, port.map(|port| port.0));
                needed += lost;
            }
        }
        trails.iter().fold(needed, |sum, trail| sum + trail.count)
    }

    /// Adds the trails that lead on from an instruction. Gives how often the value went where it cannot be followed.
    fn go_on(&self, trail: Trail, trails: &mut Vec<Trail>, unit: Option<UnitId>) -> u64 {
        let Simulator { program, machine, code, core, .. } = self.simulator;
        let runs = |address: u32| core.counts.instructions.get(address as usize).copied().unwrap_or(0);
        let mut add = |address, count: u64| {
            trails.extend((count > 0).then_some(Trail {
                address,
                count: count.min(trail.count),
                age: trail.age + 1,
                end: trail.end,
            }))
        };
        let site = trail.address.checked_sub(code.delay_slots);
        let transfer = site.and_then(|site| Some((site, self.simulator.calling_move(site)?)));
        let (all, next) = (runs(trail.address), trail.address + 1);
        let mut onward = all.min(runs(next));
        let Some((site, transport)) = transfer else {
            add(next, onward);
            return (all - onward).min(trail.count);
        };
        // Of a branch that compares for itself, the counts tell only how often the next instruction ran.
        let operands = transport.trigger().map_or(0, |(unit, it)| machine.units[unit].operations[it].bindings.len());
        if operands == 1 {
            onward = onward.min(all.saturating_sub(self.simulator.move_count(site, transport)));
        }
        add(next, onward);
        let is_local = |&target: &u32| program.procedure_at(target) == program.procedure_at(site);
        let target = self.simulator.constant_of(site, transport).filter(|it| is_local(it) && runs(*it) > 0);
        match (code.departures[site as usize], target) {
            (Departure::Other, Some(target)) => add(target, all - onward),
            // No function passes a value to another in a function unit.
            (Departure::Call, _) if unit.is_some_and(|unit| machine.units[unit].control.is_none()) => {}
            _ => return (all - onward).min(trail.count),
        }
        0
    }
}
