//! Proves that filling delay slots changed nothing but the time that a jump takes.
//!
//! This needs no region. The code from before and after filling runs on *terms*: each symbol stands for the expression
//! that made it, and equal expressions get the same symbol. Where a jump skips `k` instructions of its target:
//!
//! - If it is taken, the old code and then those `k` must leave the processor as the new code does alone, results in
//!   flight included. Both then run on a little, because a guard sees what its register held some cycles ago.
//! - If it is not, both must start the same operations, and have the same registers at each later exit. Ports may
//!   differ: a copy may overwrite an operand that nothing reads any more.
//!
//! Memory and the state of units are one term, the *world*. Every operation that is not pure reads it, and those that
//! change something make the next. So two loads may trade places, but nothing may cross a store.
//!
//! Terms ignore widths, because only a region knows which bits matter. Filling may put a move on another bus, though.
//! Where that one is narrower, the move's own region is proved again with the move on it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_adf::{OperationId, UnitId};
use tram_target::CellId;

use super::processor::{Condition, Domain, Processor, Results, Symbol, Trigger, UNKNOWN};
use super::{Checker, Flaw};
use crate::code::{Bundle, Code, Move, SpillSlot};
use crate::region::{Immediate, Region};

/// A region, with its code before and after filling.
#[derive(Clone, Copy)]
pub struct Filled<'a> {
    pub region: &'a Region,
    pub plain: &'a Code,
    pub filled: &'a Code,
    pub spill_slots: &'a [SpillSlot],
}

/// A jump that enters its target late, because its delay slots hold copies of the first instructions.
#[derive(Clone, Copy)]
pub struct Skip<'a> {
    pub exit: usize,
    pub target: Filled<'a>,
    pub skipped: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Term {
    AtEntry(CellId),
    Immediate(Immediate),
    Choice { guard: Condition, written: Symbol, kept: Symbol },
    Start { opcode: (UnitId, OperationId), inputs: SmallVec<[Symbol; 3]>, guard: Option<Condition>, world: Symbol },
    Output { start: Symbol, index: usize },
    World { before: Symbol, start: Symbol },
}

#[derive(Default)]
struct Terms(FxHashMap<Term, Symbol>);

impl Terms {
    fn symbol(&mut self, term: Term) -> Symbol {
        let next = UNKNOWN + 1 + self.0.len();
        *self.0.entry(term).or_insert(next)
    }
}

/// One version of the code, on one path.
#[derive(Clone)]
struct Path<'a> {
    processor: Processor<'a>,
    world: Symbol,
    /// The operations since the paths were last compared.
    started: Vec<Symbol>,
}

/// The domain in which a path goes on.
struct Evaluation<'e> {
    terms: &'e mut Terms,
    /// Known to hold, since it decides the jump ahead.
    assumed: Option<Condition>,
    world: &'e mut Symbol,
    started: &'e mut Vec<Symbol>,
    /// The operations of this cycle that change the world.
    changes: SmallVec<[Symbol; 2]>,
}

impl Path<'_> {
    fn run(&mut self, bundles: &[Bundle], assumed: Option<Condition>, terms: &mut Terms) -> Result<(), Flaw> {
        let (world, started) = (&mut self.world, &mut self.started);
        self.processor.run(bundles, &mut Evaluation { terms, assumed, world, started, changes: SmallVec::new() })
    }
}

/// The code before and after filling, side by side.
#[derive(Clone)]
struct Pair<'a> {
    old: Path<'a>,
    new: Path<'a>,
}

impl Checker<'_> {
    /// Proves that the filled code, with these jumps, does what the plain code does with jumps that skip nothing.
    pub fn check_filling(&self, own: Filled, skips: &[Skip]) -> Result<(), Flaw> {
        if own.plain.ends != own.filled.ends || own.plain.bundles.len() != own.filled.bundles.len() {
            return Err(Flaw::at(0, "filling has moved an exit".into()));
        }
        self.compare_paths(own, skips)?;
        self.check_buses(own, skips)
    }

    /// Each move must be the plain code's or a target's, on a bus that carries what it has to.
    fn check_buses(&self, own: Filled, skips: &[Skip]) -> Result<(), Flaw> {
        let copies = |skip: &Skip| {
            let end = own.filled.ends[skip.exit];
            end - skip.skipped..end
        };
        for (cycle, bundle) in own.filled.bundles.iter().enumerate() {
            let copied = skips.iter().find(|skip| copies(skip).contains(&cycle));
            let copied = copied.map(|skip| &skip.target.plain.bundles[cycle - copies(skip).start]);
            let is_stray = |transport: &&Move| {
                let mut origins = [&own.plain.bundles[cycle]].into_iter().chain(copied);
                origins.all(|origin| counterpart(transport, origin).is_none())
            };
            if let Some(stray) = bundle.moves.iter().find(is_stray) {
                return Err(self.blame(cycle, stray, "neither the region nor the jump's target has it".into()));
            }
        }
        self.check_on_buses_of(own, &own.filled.bundles)?;
        skips.iter().try_for_each(|skip| self.check_on_buses_of(skip.target, &own.filled.bundles[copies(skip)]))
    }

    /// Proves a region again if `bundles`, which hold the moves of its first cycles, have some on narrower buses.
    fn check_on_buses_of(&self, origin: Filled, bundles: &[Bundle]) -> Result<(), Flaw> {
        let width = |transport: &Move| self.target.machine.buses[transport.bus].width.min(self.widest);
        let mut narrowed = None;
        for (cycle, (plain, bundle)) in origin.plain.bundles.iter().zip(bundles).enumerate() {
            for (index, transport) in plain.moves.iter().enumerate() {
                if let Some(moved) = counterpart(transport, bundle).filter(|moved| width(moved) < width(transport)) {
                    narrowed.get_or_insert_with(|| origin.plain.clone()).bundles[cycle].moves[index].bus = moved.bus;
                }
            }
        }
        narrowed.map_or(Ok(()), |code| self.check(origin.region, &code, origin.spill_slots))
    }

    fn compare_paths(&self, Filled { plain, filled, .. }: Filled, skips: &[Skip]) -> Result<(), Flaw> {
        let mut terms = Terms::default();
        let mut processor = Processor::new(self);
        for cell in self.target.cells.indices().filter(|&cell| self.target.outlives_region(cell)) {
            processor.cells[cell] = terms.symbol(Term::AtEntry(cell));
        }
        let path = Path { processor, world: UNKNOWN, started: Vec::new() };
        let mut pair = Pair { old: path.clone(), new: path };

        for (exit, &end) in plain.ends.iter().enumerate() {
            let block = pair.old.processor.cycle..end;
            let (old, new) = (&plain.bundles[block.clone()], &filled.bundles[block]);
            let flaw = |path: &str, cause| Flaw::at(end, format!("where exit {exit} is {path}, {cause}"));

            let mut not_taken = None;
            if let Some(skip) = skips.iter().find(|skip| skip.exit == exit && skip.skipped > 0) {
                let taken = self.jump_guard(&pair.old, old, &mut terms)?;
                let mut jumping = pair.clone();
                jumping.old.run(old, taken, &mut terms)?;
                jumping.new.run(new, taken, &mut terms)?;
                self.enter_target(jumping, skip, taken, &mut terms).map_err(|cause| flaw("taken", cause))?;
                let Some(taken) = taken else { break };
                not_taken = Some(Condition { inverted: !taken.inverted, ..taken });
            }
            pair.old.run(old, not_taken, &mut terms)?;
            pair.new.run(new, not_taken, &mut terms)?;
            let path = if not_taken.is_some() { "not taken" } else { "reached" };
            self.compare(&mut pair, |cell| self.target.outlives_region(cell)).map_err(|cause| flaw(path, cause))?;
        }
        Ok(())
    }

    /// The guard of the jump that ends a block. The block is run once just for this, since work that the jump's
    /// guard shelters can come before the jump itself.
    fn jump_guard(&self, path: &Path, block: &[Bundle], terms: &mut Terms) -> Result<Option<Condition>, Flaw> {
        let control = &self.target.control;
        let no_jump = || Flaw::at(path.processor.cycle + block.len(), "only a jump can skip instructions".into());
        let is_jump = |it: &&Move| self.opcode(it).is_some_and(|opcode| opcode.op == control.jump);

        let cycle = block.len().checked_sub(control.delay_slots as usize + 1).ok_or_else(no_jump)?;
        let jump = block[cycle].moves.iter().find(is_jump).ok_or_else(no_jump)?;
        if jump.guard.is_none() {
            return Ok(None);
        }
        let mut probe = path.clone();
        probe.run(&block[..cycle], None, terms)?;
        Ok(probe.processor.guard(jump))
    }

    /// Lets the old code catch up by running what the new skips, and compares them from there on.
    fn enter_target(
        &self,
        mut pair: Pair,
        skip: &Skip,
        taken: Option<Condition>,
        terms: &mut Terms,
    ) -> Result<(), String> {
        let is_transfer = |it: &Move| {
            self.opcode(it).is_some_and(|opcode| self.target.machine.units[opcode.binding.unit].control.is_some())
        };
        let Code { bundles, ends, .. } = skip.target.filled;
        if skip.skipped >= ends[0] || bundles[..skip.skipped].iter().flat_map(|it| &it.moves).any(is_transfer) {
            return Err("the jump skips an exit of its target".into());
        }
        let (head, rest) = bundles.split_at(skip.skipped);

        // The target is proved to read no port that it has not written, so the others need not agree.
        for cell in self.target.cells.indices().filter(|&cell| !self.target.outlives_region(cell)) {
            pair.old.processor.cells[cell] = UNKNOWN;
        }
        let compare = |pair: &mut Pair| {
            let is_known = pair.old.processor.cells.clone();
            self.compare(pair, |cell| is_known[cell] != UNKNOWN)
        };
        pair.old.run(head, taken, terms).map_err(|flaw| flaw.cause)?;
        compare(&mut pair)?;

        let guard_delays = self.target.cells.iter().filter(|it| it.guards != [0; 2]).map(|it| it.guard_delay);
        for bundle in rest.chunks(1).take(guard_delays.max().unwrap_or(0) as usize) {
            pair.old.run(bundle, taken, terms).map_err(|flaw| flaw.cause)?;
            pair.new.run(bundle, taken, terms).map_err(|flaw| flaw.cause)?;
            compare(&mut pair)?;
        }
        Ok(())
    }

    fn compare(&self, Pair { old, new }: &mut Pair, matters: impl Fn(CellId) -> bool) -> Result<(), String> {
        let differs = |&cell: &CellId| old.processor.cells[cell] != new.processor.cells[cell] && matters(cell);
        if let Some(cell) = self.target.cells.indices().find(differs) {
            return Err(format!("filling has changed what {} holds", self.target.cell_name(cell)));
        }
        old.started.sort_unstable();
        new.started.sort_unstable();
        if !old.started.drain(..).eq(new.started.drain(..)) {
            return Err("filling has changed which operations run, or on what".into());
        }
        if old.world != new.world {
            return Err("filling has changed the order of effects".into());
        }
        if old.processor.in_flight() != new.processor.in_flight() {
            return Err("filling has changed when a result lands".into());
        }
        Ok(())
    }
}

/// The bundle's move between the same two ends.
fn counterpart<'b>(transport: &Move, bundle: &'b Bundle) -> Option<&'b Move> {
    bundle.moves.iter().find(|other| (other.source, other.destination) == (transport.source, transport.destination))
}

impl Domain for Evaluation<'_> {
    fn immediate(&mut self, immediate: Immediate) -> Symbol {
        self.terms.symbol(Term::Immediate(immediate))
    }

    fn truncate(&mut self, symbol: Symbol, _: u32) -> Symbol {
        symbol
    }

    fn decide(&self, condition: Condition) -> Option<bool> {
        let assumed = self.assumed.filter(|assumed| assumed.symbol == condition.symbol)?;
        Some(assumed.inverted == condition.inverted)
    }

    fn choose(&mut self, guard: Condition, written: Symbol, kept: Symbol) -> Result<Symbol, String> {
        Ok(self.terms.symbol(Term::Choice { guard, written, kept }))
    }

    fn start(&mut self, trigger: &Trigger) -> Result<Results, String> {
        let (binding, effects) = (trigger.opcode.binding, trigger.opcode.operation.effects);
        let start = self.terms.symbol(Term::Start {
            opcode: (binding.unit, binding.operation),
            inputs: trigger.inputs.clone(),
            guard: trigger.guard,
            world: if effects.is_pure() { UNKNOWN } else { *self.world },
        });
        self.started.push(start);
        if effects.is_observable() {
            self.changes.push(start);
        }
        Ok((0..binding.outputs.len()).map(|index| self.terms.symbol(Term::Output { start, index })).collect())
    }

    fn end_cycle(&mut self) {
        self.changes.sort_unstable();
        for start in self.changes.drain(..) {
            *self.world = self.terms.symbol(Term::World { before: *self.world, start });
        }
    }
}
