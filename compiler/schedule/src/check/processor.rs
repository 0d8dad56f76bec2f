//! A processor that moves symbols in place of words. It knows when things happen; a [`Domain`] says what they mean.
//!
//! A cycle goes as in the simulator: guards are tested, sources are read, destinations are written, operations start,
//! and the results that are due land. It is stricter where hardware promises less than the simulator gives: a port
//! without a register forgets after a cycle, a trigger may spoil old results, and an operand must stay while it is read.
//!
//! Invariant: `cells` holds what a move in cycle `cycle` would read.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_target::{CellId, Range};

use super::{Checker, Flaw, Opcode};
use crate::code::{Bundle, Move, Source};
use crate::region::Immediate;

index_vec::define_index_type! {
    /// Stands for a word. Each domain hands out its own.
    pub(super) struct Symbol = u32;
}

/// In every domain, a word of which nothing is known.
pub(super) const UNKNOWN: Symbol = Symbol::from_raw_unchecked(0);

/// A test of a word's lowest bit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Condition {
    pub symbol: Symbol,
    pub inverted: bool,
}

/// The start of an operation.
pub(super) struct Trigger<'a> {
    pub cycle: usize,
    pub opcode: Opcode<'a>,
    /// What the ports of its inputs hold.
    pub inputs: SmallVec<[Symbol; 3]>,
    pub guard: Option<Condition>,
}

/// One for each output of an operation.
pub(super) type Results = SmallVec<[Symbol; 2]>;

/// What symbols stand for. An error says why the move at hand is wrong.
pub(super) trait Domain {
    fn immediate(&mut self, immediate: Immediate) -> Symbol;

    /// The low bits of a value, which may be all that it has.
    fn truncate(&mut self, symbol: Symbol, bits: u32) -> Symbol;

    /// Whether the condition holds, if the path that is being followed settles that.
    fn decide(&self, condition: Condition) -> Option<bool>;

    /// What a cell holds after a guarded move: `written` if the guard holds, and otherwise `kept`.
    fn choose(&mut self, guard: Condition, written: Symbol, kept: Symbol) -> Result<Symbol, String>;

    /// The results of an operation, which mean nothing where its guard fails.
    fn start(&mut self, trigger: &Trigger) -> Result<Results, String>;

    /// Lets later operations see the effects of those that started in this cycle.
    fn end_cycle(&mut self);
}

/// A cell gets new contents, which a move in `cycle` is the first to read.
#[derive(Clone, Copy)]
struct Change {
    cycle: usize,
    cell: CellId,
    symbol: Symbol,
}

#[derive(Clone)]
pub(super) struct Processor<'a> {
    checker: &'a Checker<'a>,
    pub cycle: usize,
    pub cells: IndexVec<CellId, Symbol>,
    in_flight: Vec<Change>,
    /// The changes that guards do not see yet, oldest first, each with the contents that it replaced.
    unseen: Vec<Change>,
    /// The ports that a running operation still reads, and the last cycle in which it does.
    held: Vec<(CellId, usize)>,
}

impl<'a> Processor<'a> {
    pub fn new(checker: &'a Checker<'a>) -> Self {
        let cells = index_vec![UNKNOWN; checker.target.cells.len()];
        Self { checker, cycle: 0, cells, in_flight: Vec::new(), unseen: Vec::new(), held: Vec::new() }
    }

    /// The results on their way, each with the number of cycles until it lands, in a fixed order.
    pub fn in_flight(&self) -> Vec<(usize, CellId, Symbol)> {
        let results = self.in_flight.iter().filter(|it| it.symbol != UNKNOWN);
        let mut results: Vec<_> = results.map(|it| (it.cycle - self.cycle, it.cell, it.symbol)).collect();
        results.sort_unstable();
        results
    }

    /// What the move's guard would test in this cycle.
    pub fn guard(&self, transport: &Move) -> Option<Condition> {
        let (cell, inverted) = transport.guard?;
        // What a cell held before the region's entry is anyone's guess.
        let symbol = match self.cycle.checked_sub(self.guard_delay(cell)) {
            None => UNKNOWN,
            Some(seen) => {
                let replaced = self.unseen.iter().find(|change| change.cell == cell && change.cycle > seen);
                replaced.map_or(self.cells[cell], |change| change.symbol)
            }
        };
        Some(Condition { symbol, inverted })
    }

    /// Gives a cell a word in time for this cycle's moves.
    pub fn preset(&mut self, cell: CellId, symbol: Symbol, domain: &mut impl Domain) {
        self.cells[cell] = self.fit(symbol, cell, domain);
    }

    pub fn run(&mut self, bundles: &[Bundle], domain: &mut impl Domain) -> Result<(), Flaw> {
        bundles.iter().try_for_each(|bundle| self.step(bundle, domain))
    }

    fn step(&mut self, bundle: &Bundle, domain: &mut impl Domain) -> Result<(), Flaw> {
        let (checker, cycle) = (self.checker, self.cycle);

        let mut transports: SmallVec<[_; 8]> = SmallVec::new();
        for transport in &bundle.moves {
            let guard = self.guard(transport);
            match guard.and_then(|guard| domain.decide(guard)) {
                Some(false) => {}
                Some(true) => transports.push((transport, None, self.read(transport, domain))),
                None => transports.push((transport, guard, self.read(transport, domain))),
            }
        }
        for &(transport, guard, symbol) in &transports {
            self.write(transport, guard, symbol, domain).map_err(|cause| checker.blame(cycle, transport, cause))?;
        }
        for &(transport, guard, _) in transports.iter().filter(|(transport, ..)| transport.trigger.is_some()) {
            self.trigger(transport, guard, domain).map_err(|cause| checker.blame(cycle, transport, cause))?;
        }
        if let Some((immediate, cell, template)) = bundle.long_immediate {
            let fits = |range| checker.target.immediates.templates[template].range.contains(range);
            let symbol = field(immediate, fits, domain);
            let symbol = self.fit(symbol, cell, domain);
            self.land_in(1, cell, symbol);
        }

        domain.end_cycle();
        self.advance();
        Ok(())
    }

    /// What arrives at the move's destination.
    fn read(&self, transport: &Move, domain: &mut impl Domain) -> Symbol {
        let target = self.checker.target;
        let symbol = match transport.source {
            Source::Cell(cell) => self.cells[cell],
            Source::Immediate(immediate) => {
                let fits = |range| target.immediates.short_buses(range) & 1 << transport.bus.index() != 0;
                field(immediate, fits, domain)
            }
        };
        let on_bus = self.cut(symbol, target.machine.buses[transport.bus].width, domain);
        self.fit(on_bus, transport.destination, domain)
    }

    fn write(
        &mut self,
        transport: &Move,
        guard: Option<Condition>,
        mut symbol: Symbol,
        domain: &mut impl Domain,
    ) -> Result<(), String> {
        let (target, cell) = (self.checker.target, transport.destination);
        if let Some((_, last)) = self.held.iter().find(|&&(port, _)| port == cell) {
            return Err(format!("an operation reads {} until cycle {last}", target.cell_name(cell)));
        }
        // An operation starts only if its guard holds, so it sees the written word. Nothing else may count on that.
        let is_guarded_trigger = guard.is_some() && transport.trigger.is_some();
        if let Some(guard) = guard.filter(|_| !is_guarded_trigger) {
            symbol = domain.choose(guard, symbol, self.cells[cell])?;
        }
        self.apply(Change { cycle: self.cycle + 1, cell, symbol });
        if is_guarded_trigger || target.bank_of(cell).transient {
            self.land_in(1, cell, UNKNOWN);
        }
        Ok(())
    }

    fn trigger(&mut self, transport: &Move, guard: Option<Condition>, domain: &mut impl Domain) -> Result<(), String> {
        let target = self.checker.target;
        let opcode = self.checker.opcode(transport).ok_or("the compiler cannot use this operation")?;
        let inputs = opcode.binding.inputs.iter().map(|input| self.cells[input.cell]).collect();
        let results = domain.start(&Trigger { cycle: self.cycle, opcode, inputs, guard })?;

        for input in opcode.binding.inputs.iter().filter(|input| input.hold > 0) {
            self.held.push((input.cell, self.cycle + input.hold as usize));
        }
        for (output, symbol) in opcode.binding.outputs.iter().zip(results) {
            let (cell, latency) = (output.cell, output.latency as usize);
            if target.machine.trigger_invalidates_results {
                self.land_in(1, cell, UNKNOWN);
            }
            let symbol = self.fit(symbol, cell, domain);
            self.land_in(latency, cell, symbol);
            if target.bank_of(cell).transient {
                self.land_in(latency + 1, cell, UNKNOWN);
            }
        }
        if let Some(link) = target.control.return_address.filter(|_| Some(opcode.op) == target.control.call) {
            self.land_in(1, link, UNKNOWN);
            // The callee reads it once the delay slots are over.
            self.held.push((link, self.cycle + target.control.delay_slots as usize));
        }
        Ok(())
    }

    fn land_in(&mut self, cycles: usize, cell: CellId, symbol: Symbol) {
        self.in_flight.push(Change { cycle: self.cycle + cycles, cell, symbol });
    }

    fn advance(&mut self) {
        self.cycle += 1;
        let cycle = self.cycle;

        let mut due: SmallVec<[_; 8]> = self.in_flight.extract_if(.., |change| change.cycle == cycle).collect();
        // A result that lands just as its port forgets the one before is not forgotten with it.
        due.sort_by_key(|change| change.symbol != UNKNOWN);
        due.into_iter().for_each(|change| self.apply(change));

        let cells = &self.checker.target.cells;
        self.unseen.retain(|change| change.cycle + cells[change.cell].guard_delay as usize > cycle);
        self.held.retain(|&(_, last)| last >= cycle);
    }

    fn apply(&mut self, change: Change) {
        let replaced = std::mem::replace(&mut self.cells[change.cell], change.symbol);
        if self.guard_delay(change.cell) > 0 {
            self.unseen.push(Change { symbol: replaced, ..change });
        }
    }

    fn guard_delay(&self, cell: CellId) -> usize {
        self.checker.target.cells[cell].guard_delay as usize
    }

    /// As much of a word as the cell has room for.
    fn fit(&self, symbol: Symbol, cell: CellId, domain: &mut impl Domain) -> Symbol {
        self.cut(symbol, self.checker.target.bank_of(cell).width, domain)
    }

    fn cut(&self, symbol: Symbol, width: u32, domain: &mut impl Domain) -> Symbol {
        if width >= self.checker.widest || symbol == UNKNOWN { symbol } else { domain.truncate(symbol, width) }
    }
}

/// What an immediate field gives. Whether an address fits is known only after linking, and is a matter of legality.
fn field(immediate: Immediate, fits: impl Fn(Range) -> bool, domain: &mut impl Domain) -> Symbol {
    match immediate {
        Immediate::Word(word) if !fits(Range::only(word)) => UNKNOWN,
        _ => domain.immediate(immediate),
    }
}
