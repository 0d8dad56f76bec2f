//! Copies the first instructions of a jump's target into what its delay slots leave free, so that it can skip them.
//!
//! The copies then run that many cycles sooner, beside the last moves of the region. So each is checked against those
//! for the cells, units and memory that they share. After a conditional jump the copies take the jump's own guard.

use rustc_hash::FxHashMap;
use tram_adf::{BusId, OperationId, UnitId};

use super::cycle::{Cycle, Wiring};
use super::timeline::MoveId;
use super::{Bundle, Code, Move, Source};
use tram_target::{Binding, CellId, Effects, Target};

/// Stands for the long immediate among a cycle's moves, of which there are fewer.
const LONG_IMMEDIATE: usize = 1 << 16;

pub struct Filler<'a> {
    target: &'a Target<'a>,
    triggers: FxHashMap<(CellId, OperationId), (&'a Binding, Effects)>,
    /// The most cycles for which a move can matter to a later one.
    reach: i32,
}

/// What an instruction does to something that instructions share, and in which cycle.
#[derive(Clone, Copy)]
enum Event {
    Read(CellId),
    /// The first cycle in which the old contents are gone, and the first in which the new are there.
    Write(CellId, i32),
    Reserve(UnitId, u64),
    /// An access to memory or state, and whether it changes anything.
    Effect(bool),
}

impl<'a> Filler<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        let bindings =
            target.operations.values().flat_map(|it| it.bindings.iter().map(|binding| (binding, it.effects)));
        let triggers: FxHashMap<_, _> =
            bindings.map(|it| ((it.0.inputs[it.0.trigger].cell, it.0.operation), it)).collect();
        let delays = target.cells.iter().filter(|cell| cell.guards != [0; 2]).map(|cell| cell.guard_delay);
        let reach =
            triggers.values().map(|(binding, _)| binding.reservations.len() as i32).chain(delays).max().unwrap_or(0);
        Self { target, triggers, reach: reach + 1 }
    }

    fn started(&self, transport: &Move) -> Option<(&'a Binding, Effects)> {
        self.triggers.get(&(transport.destination, transport.trigger?)).copied()
    }

    fn is_transfer(&self, transport: &Move) -> bool {
        self.started(transport).is_some_and(|(binding, _)| self.target.machine.units[binding.unit].control.is_some())
    }

    /// The instructions of a region that may be copied.
    pub fn head<'c>(&self, code: &'c Code) -> &'c [Bundle] {
        let most = (self.target.control.delay_slots as usize).min(code.ends[0].saturating_sub(1));
        let plain =
            code.bundles[..most].iter().take_while(|bundle| !bundle.moves.iter().any(|it| self.is_transfer(it)));
        &code.bundles[..plain.count()]
    }

    /// Gives how many of the instructions the jump at this exit must now skip.
    pub fn fill(&self, code: &mut Code, exit: usize, head: &[Bundle]) -> usize {
        let control = &self.target.control;
        let (end, cycle) = (code.ends[exit], code.ends[exit] as i32 - control.delay_slots - 1);
        let is_jump = |it: &&Move| {
            self.target.operations[&control.jump]
                .bindings
                .iter()
                .any(|jump| self.started(it).is_some_and(|(binding, _)| std::ptr::eq(binding, jump)))
        };
        let Some(&jump) = code.bundles[cycle as usize].moves.iter().find(is_jump) else { return 0 };
        let first = (cycle - self.reach).max(0);
        let own = (first..).zip(&code.bundles[first as usize..end]);
        let own: Vec<_> = own.flat_map(|(cycle, bundle)| self.events(bundle, cycle)).collect();
        for count in (1..=head.len()).rev() {
            let start = end - count;
            let copied: Vec<_> =
                (start as i32..).zip(&head[..count]).flat_map(|(cycle, it)| self.events(it, cycle)).collect();
            let holds_until = |cell: CellId, last: i32| {
                let delay = self.target.cells[cell].guard_delay;
                let changes = |&(at, event): &(i32, Event)| matches!(event, Event::Write(it, _) if it == cell && (cycle - delay + 1..=last - delay).contains(&at));
                !own.iter().chain(&copied).any(changes)
            };
            if jump.guard.is_some_and(|(cell, _)| !holds_until(cell, end as i32 - 1))
                || own.iter().any(|&earlier| copied.iter().any(|&later| clash(earlier, later)))
            {
                continue;
            }
            let merged = (start..).zip(&head[..count]).map(|(at, copy)| self.merge(code, at, copy, jump.guard));
            if let Some(merged) = merged.collect::<Option<Vec<_>>>() {
                code.bundles.splice(start..end, merged);
                return count;
            }
        }
        0
    }

    fn events(&self, bundle: &Bundle, cycle: i32) -> Vec<(i32, Event)> {
        let mut events = Vec::new();
        events.extend(bundle.long_immediate.map(|(_, cell, _)| (cycle + 1, Event::Write(cell, cycle + 1))));
        for transport in &bundle.moves {
            events.extend(
                transport.guard.map(|(cell, _)| (cycle - self.target.cells[cell].guard_delay, Event::Read(cell))),
            );
            if let Source::Cell(cell) = transport.source {
                events.push((cycle, Event::Read(cell)));
            }
            let is_operand = self.target.bank_of(transport.destination).is_port;
            events.push((cycle + i32::from(!is_operand), Event::Write(transport.destination, cycle + 1)));
            let Some((binding, effects)) = self.started(transport) else { continue };
            events.extend(binding.inputs.iter().map(|input| (cycle + input.hold, Event::Read(input.cell))));
            for output in &binding.outputs {
                let lead = if self.target.machine.trigger_invalidates_results { 1 } else { output.latency };
                events.push((cycle + lead, Event::Write(output.cell, cycle + output.latency)));
            }
            events.extend(
                (cycle..).zip(&binding.reservations).map(|(at, &rows)| (at, Event::Reserve(binding.unit, rows))),
            );
            let is_shared = (effects.touches_memory() || effects.stateful) && !self.is_transfer(transport);
            events.extend(is_shared.then_some((cycle, Event::Effect(effects.is_observable()))));
        }
        events
    }

    /// Whether the path that does not jump reads a port or an immediate register as it stands after `cycle`.
    fn is_live(&self, code: &Code, cell: CellId, cycle: usize) -> bool {
        for (at, bundle) in (0..).zip(&code.bundles).skip(cycle) {
            let events = self.events(bundle, at);
            let read =
                events.iter().filter(|(_, event)| matches!(*event, Event::Read(it) if it == cell)).map(|it| it.0).min();
            let is_own = |it: &Move| it.destination == cell && it.guard.is_none();
            let written = bundle.moves.iter().any(is_own).then_some(at);
            let written = written.or(bundle.long_immediate.filter(|it| it.1 == cell).map(|_| at + 1));
            match (read, written) {
                (Some(read), Some(written)) => return read < written,
                (None, None) => {}
                _ => return read.is_some(),
            }
        }
        false
    }

    fn merge(&self, code: &Code, at: usize, copy: &Bundle, guard: Option<(CellId, bool)>) -> Option<Bundle> {
        let (target, mut merged, mut cycle) = (self.target, code.bundles[at].clone(), Cycle::default());
        let is_harmless = |cell| guard.is_none() || !self.is_live(code, cell, at);
        for (_, cell, template) in merged.long_immediate.into_iter().chain(copy.long_immediate) {
            let is_allowed = copy.long_immediate.is_none() || is_harmless(cell);
            (is_allowed && cycle.seat_long(MoveId::new(LONG_IMMEDIATE), target.immediates.templates[template].slots))
                .then_some(())?;
        }
        merged.long_immediate = merged.long_immediate.or(copy.long_immediate);
        merged.moves.iter().enumerate().all(|(index, it)| cycle.seat(index.into(), it.wiring.buses)).then_some(())?;
        for mut transport in copy.moves.iter().copied() {
            let (mut allowed, port) = (transport.wiring.allowed, target.bank_of(transport.destination));
            let is_operand = port.is_port && port.read_buses == 0 && transport.trigger.is_none();
            if let Some((cell, inverted)) = guard.filter(|_| !is_operand || !is_harmless(transport.destination)) {
                transport.guard.replace((cell, inverted)).is_none().then_some(())?;
                allowed &= target.cells[cell].guards[usize::from(inverted)];
            }
            let source = if let Source::Cell(cell) = transport.source { Some(cell) } else { None };
            let choices = Wiring::choices(
                target,
                merged.moves.iter().map(|it| it.wiring),
                (source, transport.destination),
                allowed,
            );
            transport.wiring =
                choices.into_iter().find(|wiring| cycle.seat(merged.moves.len().into(), wiring.buses))?;
            merged.moves.push(Move { is_copy: true, ..transport });
        }
        for seat in &cycle.seats {
            merged
                .moves
                .get_mut(seat.owner.index())
                .into_iter()
                .for_each(|it| it.bus = BusId::from_raw(seat.bus.into()));
        }
        Some(merged)
    }
}

/// Whether two events, the first of which the program has first, are out of order or collide.
fn clash((first, earlier): (i32, Event), (second, later): (i32, Event)) -> bool {
    match (earlier, later) {
        (Event::Write(a, there), Event::Read(b)) => a == b && second < there,
        (Event::Read(a), Event::Write(b, _)) => a == b && second <= first,
        (Event::Write(a, there), Event::Write(b, also)) => a == b && (second <= first || also <= there),
        (Event::Reserve(a, rows), Event::Reserve(b, more)) => a == b && first == second && rows & more != 0,
        (Event::Effect(a), Event::Effect(b)) => (a || b) && second <= first,
        _ => false,
    }
}
