//! Copies the first instructions of a jump's target into what its delay slots leave free, so that
//! the jump can skip them.
//!
//! The copies run that many cycles sooner, beside the last moves of the region. They fit by the
//! scheduler's own rules: both go into one [`ReservationTable`], and in each cell the [`Span`]s of
//! the copies must follow those of the region.
//!
//! # Example
//!
//! With two delay slots, if the first instruction of `loop` fits in the second:
//!
//! ```text
//! ?B.0 loop -> CU.jump             ?B.0 loop+1 -> CU.jump
//! ALU.out -> RF.1            =>    ALU.out -> RF.1
//! ...                              ?B.0 RF.1 -> LSU.t.ld32
//! ```
//!
//! After a conditional jump the copies take the jump's guard. The first two instructions would not
//! fit here, because the load would read `RF.1` too soon.

use log::debug;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_adf::OperationId;
use tram_target::{Binding, CellId, Effects, Target};

use crate::code::{Bundle, Code, Move};
use crate::table::{ReservationTable, Write};
use crate::timing::{FOREVER, Span, guard_sample, transfer_cycle};

pub struct Filler<'a> {
    target: &'a Target<'a>,
    /// What a move starts, by its destination and its opcode.
    triggers: FxHashMap<(CellId, OperationId), (&'a Binding, Effects)>,
    /// The most cycles for which a move can matter to a later one.
    reach: usize,
}

/// What an instruction does to a cell or to memory.
#[derive(Clone, Copy)]
enum Access {
    Read {
        cell: CellId,
        cycle: i32,
    },
    Write {
        cell: CellId,
        span: Span,
    },
    /// On memory or on a unit's state.
    Effect {
        cycle: i32,
        is_observable: bool,
    },
}

/// What the region's own moves leave for the copies to follow.
#[derive(Default)]
struct Tail {
    /// For each cell, one span from its last write to its last use.
    spans: FxHashMap<CellId, Span>,
    last_effect: Option<i32>,
    last_observable: Option<i32>,
}

/// The delay slots of one jump.
struct Slots<'c> {
    /// The code from a little before the jump on. Cycles count from there.
    bundles: &'c [Bundle],
    end: usize,
    guard: Option<(CellId, bool)>,
    has_volatile_loads: bool,
}

impl<'a> Filler<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        let mut triggers = FxHashMap::default();
        let mut reach = 0;
        for operation in target.operations.values() {
            for binding in &operation.bindings {
                let port = binding.inputs[binding.trigger].cell;
                triggers.insert((port, binding.operation), (binding, operation.effects));
                reach = reach.max(binding.reservations.len());
            }
        }
        for guard in target.cells.iter().filter(|cell| cell.guards != [0; 2]) {
            reach = reach.max(guard.guard_delay.max(0) as usize);
        }
        Self { target, triggers, reach: reach + 1 }
    }

    /// The instructions of a region that may be copied. One is always left to jump to.
    pub fn head<'c>(&self, code: &'c Code) -> &'c [Bundle] {
        let slots = self.target.control.delay_slots as usize;
        let head = &code.bundles[..slots.min(code.ends[0].saturating_sub(1))];
        let has_transfer = |bundle: &Bundle| bundle.moves.iter().any(|it| self.is_transfer(it));
        &head[..head.iter().position(has_transfer).unwrap_or(head.len())]
    }

    /// Copies as much of `head` as fits into the delay slots of an exit. Gives how many
    /// instructions its jump must now skip.
    pub fn fill(&self, code: &mut Code, exit: usize, head: &[Bundle]) -> usize {
        let end = code.ends[exit];
        let jump_cycle = transfer_cycle(self.target, end as i32) as usize;
        let mut moves = code.bundles[jump_cycle].moves.iter();
        let Some(jump) = moves.find(|it| self.is_jump(it)) else { return 0 };
        let first = jump_cycle.saturating_sub(self.reach);
        let slots = Slots {
            bundles: &code.bundles[first..],
            end: end - first,
            guard: jump.guard,
            has_volatile_loads: code.has_volatile_loads,
        };

        let Some(filled) = self.fill_slots(&slots, jump_cycle - first, head) else { return 0 };
        let count = filled.len();
        debug!("exit {exit} takes {count} of {} instructions from its target", head.len());
        code.bundles.splice(end - count..end, filled);
        count
    }

    /// The last instructions of the slots, with the longest start of `head` that fits.
    fn fill_slots(&self, slots: &Slots, jump_cycle: usize, head: &[Bundle]) -> Option<Vec<Bundle>> {
        let (mut table, mut tail) = (ReservationTable::new(self.target), Tail::default());
        for (cycle, bundle) in (0..).zip(&slots.bundles[..slots.end]) {
            self.accesses(bundle, cycle).into_iter().for_each(|access| tail.add(access));
            for (binding, _) in bundle.moves.iter().filter_map(|it| self.started(it)) {
                table.reserve_unit(binding, cycle);
            }
        }
        if slots.has_volatile_loads {
            tail.last_observable = tail.last_effect;
        }
        if let Some((cell, _)) = slots.guard {
            // The guard must say in every slot what it said to the jump.
            let first = guard_sample(self.target, cell, jump_cycle as i32);
            let last = guard_sample(self.target, cell, slots.end as i32 - 1);
            if self.is_written(slots, cell, first + 1..last + 1) {
                return None;
            }
            tail.add(Access::Read { cell, cycle: last });
        }
        // The copies must end with the slots, so each length is tried at its own cycles.
        let mark = table.mark();
        (1..=head.len()).rev().find_map(|count| {
            table.undo(mark);
            let copies = (slots.end - count..).zip(&head[..count]);
            for (cycle, copy) in copies.clone() {
                if !self.accesses(copy, cycle as i32).iter().all(|&access| tail.allows(access)) {
                    return None;
                }
            }
            copies.map(|(cycle, copy)| self.merge(&mut table, slots, cycle, copy)).collect()
        })
    }

    /// The slots' instruction in this cycle with a copied one, if buses and units allow.
    fn merge(&self, table: &mut ReservationTable, slots: &Slots, at: usize, copy: &Bundle) -> Option<Bundle> {
        let (own, cycle) = (&slots.bundles[at], at as i32);
        // A long immediate takes no guard.
        if let Some((_, cell, _)) = copy.long_immediate
            && self.fall_through_needs(slots, cell, at)
        {
            return None;
        }
        for &(value, cell, template) in own.long_immediate.iter().chain(&copy.long_immediate) {
            table.add_long_immediate(cycle, value, cell, template)?;
        }
        for &it in &own.moves {
            table.add_wired_move(cycle, it)?;
        }
        for it in &copy.moves {
            self.add_copy(table, slots, at, it)?;
        }
        let mut merged = table.bundle(cycle);
        merged.moves[own.moves.len()..].iter_mut().for_each(|it| it.is_copy = true);
        Some(merged)
    }

    fn add_copy(&self, table: &mut ReservationTable, slots: &Slots, at: usize, copy: &Move) -> Option<()> {
        let Move { source, destination, mut guard, trigger, line, .. } = *copy;
        let mut allowed = copy.wiring.allowed();
        // An operand does nothing by itself, so it can do without the guard and have more buses.
        let bank = self.target.bank_of(destination);
        let is_operand = bank.is_port && bank.read_buses == 0 && trigger.is_none();
        if let Some((cell, inverted)) = slots.guard
            && (!is_operand || self.fall_through_needs(slots, destination, at))
        {
            // A move has room for one guard.
            if guard.is_some() {
                return None;
            }
            guard = slots.guard;
            allowed &= self.target.cells[cell].guards[usize::from(inverted)];
        }
        if let Some((binding, _)) = self.started(copy) {
            if !table.is_unit_free(binding, at as i32) {
                return None;
            }
            table.reserve_unit(binding, at as i32);
        }
        let write = Write { destination, guard, trigger, line };
        table.add_move(at as i32, source, &write, allowed).map(drop)
    }

    /// Whether the path that does not jump reads what an operand port or an immediate register
    /// holds in this cycle.
    fn fall_through_needs(&self, slots: &Slots, cell: CellId, at: usize) -> bool {
        if slots.guard.is_none() {
            return false;
        }
        for (cycle, bundle) in (0..).zip(slots.bundles).skip(at) {
            let always_writes = |it: &Move| it.destination == cell && it.guard.is_none();
            let overwrite = if bundle.moves.iter().any(always_writes) {
                Some(Span::operand(cycle))
            } else if bundle.long_immediate.is_some_and(|(_, loaded, _)| loaded == cell) {
                Some(Span::register(cycle))
            } else {
                None
            };
            let gone = overwrite.map_or(FOREVER, |new| new.claim);
            let reads_old_value = |access: &Access| match *access {
                Access::Read { cell: read, cycle } => read == cell && cycle < gone,
                _ => false,
            };
            if self.accesses(bundle, cycle).iter().any(reads_old_value) {
                return true;
            }
            if overwrite.is_some() {
                break;
            }
        }
        false
    }

    /// Whether the region's own moves change a cell in one of these cycles.
    fn is_written(&self, slots: &Slots, cell: CellId, cycles: std::ops::Range<i32>) -> bool {
        for (cycle, bundle) in (0..).zip(&slots.bundles[..slots.end]) {
            for access in self.accesses(bundle, cycle) {
                if let Access::Write { cell: written, span } = access
                    && written == cell
                    && cycles.contains(&span.claim)
                {
                    return true;
                }
            }
        }
        false
    }

    fn accesses(&self, bundle: &Bundle, cycle: i32) -> SmallVec<[Access; 16]> {
        let target = self.target;
        let mut accesses = SmallVec::new();
        if let Some((_, cell, _)) = bundle.long_immediate {
            accesses.push(Access::Write { cell, span: Span::register(cycle) });
        }
        for it in &bundle.moves {
            if let Some((cell, _)) = it.guard {
                accesses.push(Access::Read { cell, cycle: guard_sample(target, cell, cycle) });
            }
            if let Some(cell) = it.source.cell() {
                accesses.push(Access::Read { cell, cycle });
            }
            let span = match target.bank_of(it.destination).is_port {
                // A port is claimed at once, but a move that reads it sees it as it would a register.
                true => Span { from: Span::register(cycle).from, ..Span::operand(cycle) },
                false => Span::register(cycle),
            };
            accesses.push(Access::Write { cell: it.destination, span });

            let Some((binding, effects)) = self.started(it) else { continue };
            for input in &binding.inputs {
                accesses.push(Access::Read { cell: input.cell, cycle: cycle + input.hold });
            }
            for output in &binding.outputs {
                let span = Span::result(target, output, cycle);
                accesses.push(Access::Write { cell: output.cell, span });
            }
            if (effects.touches_memory() || effects.stateful) && !self.is_transfer(it) {
                accesses.push(Access::Effect { cycle, is_observable: effects.is_observable() });
            }
        }
        accesses
    }

    fn started(&self, it: &Move) -> Option<(&'a Binding, Effects)> {
        self.triggers.get(&(it.destination, it.trigger?)).copied()
    }

    fn is_transfer(&self, it: &Move) -> bool {
        let Some((binding, _)) = self.started(it) else { return false };
        self.target.machine.units[binding.unit].control.is_some()
    }

    fn is_jump(&self, it: &Move) -> bool {
        let Some((binding, _)) = self.started(it) else { return false };
        let jumps = &self.target.operations[&self.target.control.jump].bindings;
        jumps.iter().any(|jump| std::ptr::eq(jump, binding))
    }
}

impl Tail {
    fn add(&mut self, access: Access) {
        match access {
            Access::Read { cell, cycle } => {
                let last = self.span_mut(cell);
                last.until = last.until.max(cycle);
            }
            Access::Write { cell, span } => {
                let last = self.span_mut(cell);
                last.from = last.from.max(span.from);
                last.until = last.until.max(span.until);
            }
            Access::Effect { cycle, is_observable } => {
                self.last_effect = self.last_effect.max(Some(cycle));
                if is_observable {
                    self.last_observable = self.last_observable.max(Some(cycle));
                }
            }
        }
    }

    /// A cell that the tail does not write has held its value all along.
    fn span_mut(&mut self, cell: CellId) -> &mut Span {
        self.spans.entry(cell).or_insert(Span::at(i32::MIN))
    }

    /// Whether a copy's access comes after all of the tail that it has to follow.
    fn allows(&self, access: Access) -> bool {
        let last = |cell| self.spans.get(&cell);
        match access {
            Access::Read { cell, cycle } => last(cell).is_none_or(|last| last.from <= cycle),
            Access::Write { cell, span } => last(cell).is_none_or(|last| last.ends_before(span)),
            // Addresses are no longer known, so only two loads may pass each other.
            Access::Effect { cycle, is_observable: true } => self.last_effect < Some(cycle),
            Access::Effect { cycle, is_observable: false } => self.last_observable < Some(cycle),
        }
    }
}
