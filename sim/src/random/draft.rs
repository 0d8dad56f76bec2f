//! A program of random moves in which every instruction is legal.
//!
//! Most moves are chance alone. Those of a jump or a memory access would nearly always fail that way, so they are
//! *errands*: moves that are planned, and then placed in order wherever they fit. Two registers are kept for the
//! errands, one for a data address and one for a jump target, so that these are not always known from the text.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use tram_adf::{BusId, Condition, Direction, Endpoint, Machine, OperationId};
use tram_osal::{Opset, Samples, signed};
use tram_program::{DataBlock, Immediate, Instruction, LongImmediate, Move, Program, Source, assign};

use super::purpose::{Purpose, Usable};

/// Few registers of each file are used, so that most values that are written are also read.
const REGISTERS_USED: u32 = 3;

/// The MAUs at the start of each memory that hold data, and that most accesses go to.
const DATA: u64 = 64;

/// The tries at a random move for one bus, and the instructions for which an errand may wait.
const PATIENCE: u32 = 4;

#[derive(Clone, Copy)]
struct Errand {
    source: Source,
    destination: Endpoint,
    operation: Option<OperationId>,
    guard: Option<Condition>,
}

struct Drafter<'a> {
    machine: &'a Machine,
    rng: Rng,
    samples: Samples,
    is_wild: bool,
    length: u32,
    operations: Vec<Usable>,
    /// The registers that random moves use.
    registers: Vec<Endpoint>,
    /// The registers for a data address and for a jump target.
    kept: [Option<Endpoint>; 2],
    errands: VecDeque<Errand>,
    waited: u32,
    instruction: Instruction,
}

pub(super) fn draft(machine: &Machine, opset: &Opset, seed: u64, is_wild: bool) -> Program {
    let mut rng = Rng::with_seed(seed);
    let files = machine.files.iter_enumerated();
    let roomy = files.clone().filter(|(_, file)| !file.is_immediate() && file.size >= REGISTERS_USED + 2);
    let roomy = roomy.max_by_key(|(_, file)| (!is_vector(file.width), file.width));
    let first =
        files.flat_map(|(id, file)| (0..file.size.min(REGISTERS_USED)).map(move |it| Endpoint::Register(id, it)));
    let mut drafter = Drafter {
        machine,
        length: rng.u32(20..120),
        rng,
        samples: Samples::new(!seed),
        is_wild,
        operations: Usable::all(machine, opset),
        registers: first.collect(),
        kept: [1, 2].map(|back| roomy.map(|(id, file)| Endpoint::Register(id, file.size - back))),
        errands: VecDeque::new(),
        waited: 0,
        instruction: Instruction::default(),
    };
    let instructions = (0..drafter.length).map(|address| drafter.instruction(address)).collect();
    let ports = machine.units.iter().flat_map(|unit| &unit.ports);
    let vector_bytes = ports.map(|port| port.width).filter(|&width| is_vector(width)).max().unwrap_or(0) / 8;
    let data = machine.data_spaces().map(|space| {
        let memory = &machine.spaces[space];
        let size = (DATA + u64::from(vector_bytes)).min((memory.max_address - memory.min_address).saturating_add(1));
        let contents = (0..size).map(|_| drafter.rng.u32(..) >> (32 - memory.width.clamp(1, 32))).collect();
        DataBlock { space, address: memory.min_address, size, contents }
    });
    Program { instructions, data: data.collect(), ..Program::default() }
}

fn is_vector(width: u32) -> bool {
    width > 64
}

impl Drafter<'_> {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn instruction(&mut self, address: u32) -> Instruction {
        if self.errands.is_empty() {
            self.plan(address);
        }
        while !self.machine.has_empty_template() && self.instruction.long_immediates.is_empty() && self.chance(99) {
            let value = self.number();
            self.load_long(value);
        }
        self.run_errands();
        if self.chance(20) {
            let value = self.number();
            self.load_long(value);
        }
        for bus in self.machine.buses.indices() {
            if self.chance(70) {
                (0..PATIENCE).any(|_| self.random_move(bus).is_some_and(|transport| self.add(transport)));
            }
        }
        self.instruction.moves.sort_by_key(|transport| transport.bus);
        std::mem::take(&mut self.instruction)
    }

    fn number(&mut self) -> i64 {
        signed(self.samples.integer(32), 32)
    }

    fn value_for(&mut self, purpose: Purpose, address: u32) -> i64 {
        match purpose {
            Purpose::Data => self.number(),
            Purpose::Address(space) => {
                let space = &self.machine.spaces[space];
                let end = if self.chance(90) { space.min_address } else { space.max_address.saturating_sub(DATA - 1) };
                let alignment = if self.chance(85) { 8 } else { 1 };
                (end.saturating_add(self.rng.u64(..DATA)) / alignment * alignment) as i32 as i64
            }
            Purpose::Target if self.chance(60) => self.rng.u32(address.saturating_sub(24)..=address).into(),
            Purpose::Target => self.rng.u32(address..=self.length).into(),
            Purpose::Count if self.chance(15) => self.rng.i64(-12..=0),
            Purpose::Count => self.rng.i64(1..8),
        }
    }

    /// Queues the errands of one operation, or one that fills a kept register.
    fn plan(&mut self, address: u32) {
        let is_control = self.chance(12) && address > 8;
        // Only a load brings a vector whose lanes differ.
        let is_fetching = !is_control && self.operations.iter().any(|it| it.loads_vector) && self.chance(25);
        let fits = |usable: &Usable| if is_fetching { usable.loads_vector } else { usable.is_control == is_control };
        let fitting = (0..self.operations.len()).filter(|&index| fits(&self.operations[index]));
        let Some(index) = self.rng.choice(fitting.collect::<Vec<_>>()) else { return };
        let Usable { operation, ref inputs, .. } = self.operations[index];
        let inputs = inputs.clone();
        for (place, &(destination, purpose)) in inputs.iter().enumerate() {
            let mut source = Source::Immediate(self.value_for(purpose, address).into());
            match purpose {
                Purpose::Data if self.chance(75) => {
                    source = self.random_source(destination).map_or(source, Source::Endpoint)
                }
                Purpose::Target if self.chance(10) => {
                    source = self.machine.return_address().map_or(source, Source::Endpoint);
                }
                Purpose::Address(_) | Purpose::Target if self.chance(40) => {
                    if let Some(kept) = self.kept[usize::from(purpose == Purpose::Target)] {
                        if self.chance(50) {
                            let guard = self.random_guard(30);
                            self.errands.push_back(Errand { source, destination: kept, operation: None, guard });
                        }
                        source = Source::Endpoint(kept);
                    }
                }
                _ => {}
            }
            let operation = (place + 1 == inputs.len()).then_some(operation);
            let guard = operation.and_then(|_| self.random_guard(if is_control { 75 } else { 20 }));
            self.errands.push_back(Errand { source, destination, operation, guard });
        }
    }

    fn run_errands(&mut self) {
        while let Some(&errand) = self.errands.front() {
            let Errand { source, destination, operation, guard } = errand;
            let mut buses: Vec<_> = self.machine.buses.indices().collect();
            self.rng.shuffle(&mut buses);
            if !buses.into_iter().any(|bus| self.add(Move { operation, guard, ..Move::new(bus, source, destination) }))
            {
                return self.reroute(errand);
            }
            self.errands.pop_front();
            self.waited = 0;
            // What is written now can be read only by the next instruction.
            if self.errands.front().is_some_and(|next| next.source == Source::Endpoint(destination)) {
                return;
            }
        }
    }

    /// Tries a long immediate, or else a way through a register, for an errand that an empty instruction cannot take.
    fn reroute(&mut self, errand: Errand) {
        self.waited += 1;
        if self.waited > 2 * PATIENCE {
            self.waited = 0;
            self.errands.clear();
        } else if self.waited == 1 && !self.instruction.moves.is_empty() {
        } else if let Source::Immediate(immediate) = errand.source
            && let Some(loaded) = self.load_long(immediate.value)
        {
            self.errands[0].source = Source::Endpoint(loaded);
        } else if errand.guard.is_some() && self.chance(50) {
            self.errands[0].guard = self.random_guard(90);
        } else {
            let reaches = |&&it: &&Endpoint| self.machine.buses_between(it, errand.destination).next().is_some();
            let ways: Vec<_> = self.registers.iter().filter(reaches).copied().collect();
            if let Some(way) = self.rng.choice(ways).filter(|&way| way != errand.destination) {
                self.errands[0].source = Source::Endpoint(way);
                self.errands.push_front(Errand { destination: way, operation: None, guard: None, ..errand });
            }
        }
    }

    fn load_long(&mut self, value: i64) -> Option<Endpoint> {
        let units = self.machine.files.iter_enumerated().filter(|(_, file)| file.is_immediate());
        let (unit, file) = self.rng.choice(units.collect::<Vec<_>>())?;
        let (index, value) = (self.rng.u32(..file.size.min(REGISTERS_USED)), Immediate::from(value));
        if !value.fits(file.width, tram_adf::Extension::Zero, file.width) {
            return None;
        }
        self.instruction.long_immediates.push(LongImmediate { unit, index, value });
        if assign(&self.instruction, self.machine).is_err() {
            self.instruction.long_immediates.pop();
            return None;
        }
        Some(Endpoint::Register(unit, index))
    }

    fn random_guard(&mut self, percent: u32) -> Option<Condition> {
        let bus = self.rng.choice(&self.machine.buses.raw)?;
        self.rng.choice(bus.conditions().collect::<Vec<_>>()).filter(|_| self.chance(percent))
    }

    fn random_source(&mut self, destination: Endpoint) -> Option<Endpoint> {
        if is_vector(self.machine.width(destination)) && self.chance(85) {
            let is_fresh = self.chance(50);
            let operations = self.operations.iter().filter(|usable| usable.loads_vector || !is_fresh);
            let sources = operations.flat_map(|usable| &usable.outputs).chain(&self.registers).copied();
            let vectors: BTreeSet<_> = sources.filter(|&source| is_vector(self.machine.width(source))).collect();
            if let Some(vector) = self.rng.choice(vectors) {
                return Some(vector);
            }
        }
        if self.chance(50) {
            return self.rng.choice(&self.registers).copied();
        }
        let outputs = &self.rng.choice(&self.operations)?.outputs;
        self.rng.choice(outputs).copied()
    }

    /// A move that leaves the errands alone, and starts nothing that needs one.
    fn random_move(&mut self, bus: BusId) -> Option<Move> {
        let (destination, operation) = if self.chance(45) {
            let guarded = self.random_guard(30).map(|guard| guard.source).filter(|it| !self.kept.contains(&Some(*it)));
            (guarded.or(self.rng.choice(&self.registers).copied())?, None)
        } else {
            let usable = self.rng.choice(&self.operations)?;
            let is_plain = usable.inputs.iter().all(|input| input.1 == Purpose::Data);
            let is_taken = |it: &Errand| matches!(it.destination, Endpoint::Port(unit, _) if unit == usable.unit);
            if (!is_plain || self.errands.iter().any(is_taken)) && !(self.is_wild && self.rng.u32(..100) == 0) {
                return None;
            }
            let place = self.rng.usize(..usable.inputs.len());
            (usable.inputs[place].0, (place + 1 == usable.inputs.len()).then_some(usable.operation))
        };
        if self.errands.iter().any(|errand| errand.source == Source::Endpoint(destination)) {
            return None;
        }
        let source = match self.chance(25) {
            true => Source::Immediate(self.number().into()),
            false => Source::Endpoint(self.random_source(destination)?),
        };
        Some(Move { operation, guard: self.random_guard(25), ..Move::new(bus, source, destination) })
    }

    /// Adds the move to the instruction, if that stays legal.
    fn add(&mut self, transport: Move) -> bool {
        let (machine, moves) = (self.machine, &mut self.instruction.moves);
        let bus = &machine.buses[transport.bus];
        let is_carried = match transport.source {
            Source::Immediate(value) => value.fits(bus.immediate_width, bus.immediate_extension, bus.width),
            Source::Endpoint(source) => machine.is_connected(source, Direction::Output, transport.bus),
        };
        let clashes = |other: &Move| {
            other.bus == transport.bus
                || !self.is_wild && other.destination == transport.destination && !other.excludes(&transport)
        };
        if !is_carried || transport.guard.is_some_and(|guard| !bus.has_guard(guard)) || moves.iter().any(clashes) {
            return false;
        }
        moves.push(transport);
        let is_legal = assign(&self.instruction, machine).err().is_none_or(|problem| self.is_wild && !problem.fatal);
        if !is_legal {
            self.instruction.moves.pop();
        }
        is_legal
    }
}
