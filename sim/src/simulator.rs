//! The simulator as its users see it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use tram_adf::{BusId, Condition, Endpoint, IndexVec, Machine, UnitId};
use tram_osal::{Opset, limb_count};
use tram_program::{Program, Source};

use crate::decode::{decode, short_immediate};
use crate::host::{Host, Streams};
use crate::interpreter::Core;
use crate::jit::Jit;
use crate::state::{Counts, State};
use crate::step::Code;
use crate::table::Table;
use crate::written::Written;
use crate::{Cause, Fault, LoadError, Number, memory};

/// Output is passed on after at most this many cycles, which bounds what is held back.
const CYCLES_PER_FLUSH: u64 = 1 << 22;

/// How a program is run. The choice changes the speed, and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Compiles code to the host's once it has proved hot, and interprets the rest.
    #[default]
    Jit,
    /// Compiles all code when it is first reached. This is slower than [`Jit`](Self::Jit), and serves to test it.
    EagerJit,
    /// Interprets everything.
    Interpreter,
}

/// Why [`Simulator::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program has ended.
    Finished,
    /// The cycle limit was reached, and the run can go on.
    Limit,
}

/// Something that has been started, and takes effect later.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum InFlight {
    /// A result on its way to a port.
    Result {
        /// The first cycle that can read it.
        cycle: u64,
        /// The port.
        port: Endpoint,
        /// The result.
        value: Number,
    },
    /// A taken transfer.
    Jump {
        /// The cycle that runs the target.
        cycle: u64,
        /// The target's address.
        target: u32,
    },
    /// A hardware loop.
    Loop {
        /// The cycle that follows its next loop-back.
        cycle: u64,
        /// The instructions in its body.
        length: u32,
        /// The loop-backs that are still to come.
        owed: u32,
    },
}

/// One program running on one machine.
pub struct Simulator {
    pub(crate) machine: Machine,
    pub(crate) program: Program,
    pub(crate) code: Code,
    pub(crate) core: Core,
    pub(crate) has_faulted: bool,
    pub(crate) jit: Option<Jit>,
    pub(crate) table: Option<Box<Table>>,
    /// Present if a machine's program writes instructions.
    pub(crate) written: Option<Box<Written>>,
}

impl Simulator {
    /// Checks and loads the program. On a host that Cranelift does not support, every engine interprets.
    pub fn new(machine: &Machine, opset: &Opset, program: &Program, engine: Engine) -> Result<Self, LoadError> {
        Self::with_streams(machine, opset, program, engine, Streams::Among(&mut tram_support::Files::new()))
    }

    /// The same, with a say in which files the stream operations write.
    pub fn with_streams(
        machine: &Machine,
        opset: &Opset,
        program: &Program,
        engine: Engine,
        streams: Streams,
    ) -> Result<Self, LoadError> {
        if let Some(problem) =
            tram_program::check_to_run(program, machine, opset).into_iter().find(|problem| problem.fatal)
        {
            return Err(LoadError::Illegal(problem));
        }
        let (mut code, mut memo) = decode(machine, opset, program, &[])?;
        let host = Host::new(machine, opset, &code, streams)?;
        // Only a plugin that has been started tells whether it has a clock hook.
        if let clocked @ [_, ..] = host.clocked_units().as_slice() {
            (code, memo) = decode(machine, opset, program, clocked)?;
        }
        let core = Core {
            state: State::new(&code),
            memories: memory::load(machine, program)?,
            counts: Counts::new(&code),
            host,
        };
        let jit = match engine {
            Engine::Jit => Jit::new(&code, false),
            Engine::EagerJit => Jit::new(&code, true),
            Engine::Interpreter => None,
        };
        let mut program = program.clone();
        let written = Written::new(machine, opset, &mut program, &code, memo).map(Box::new);
        Ok(Self { machine: machine.clone(), program, code, core, has_faulted: false, jit, table: None, written })
    }

    /// Runs until the program ends or [`cycles`](Self::cycles) reaches `limit`, writing what it prints to `output`.
    /// To show progress or to let the user cancel, call it again and again with a rising limit.
    pub fn run(&mut self, limit: u64, output: &mut (impl Write + ?Sized)) -> Result<Stop, Fault> {
        if self.has_faulted {
            return Err(self.describe(self.pc(), self.cycles(), Cause::AlreadyFaulted));
        }
        while !self.is_finished() && self.cycles() < limit {
            self.run_slice(limit.min(self.cycles().saturating_add(CYCLES_PER_FLUSH)), output)?;
        }
        Ok(if self.is_finished() { Stop::Finished } else { Stop::Limit })
    }

    /// Runs one cycle.
    pub fn step(&mut self, output: &mut (impl Write + ?Sized)) -> Result<Stop, Fault> {
        self.run(self.cycles() + 1, output)
    }

    /// Runs at least one cycle, and then up to the limit, the end or one of the debugger's pauses.
    pub(crate) fn run_slice(&mut self, limit: u64, output: &mut (impl Write + ?Sized)) -> Result<(), Fault> {
        let has_room = limit - self.cycles() > 1;
        let outcome = self.run_engines(limit, output);
        if let Some(jit) = self.jit.as_ref().filter(|_| has_room) {
            jit.settle(&mut self.core);
        }
        self.list_writes();
        let fault = outcome.err().map(|failure| self.stop_at(*failure));
        let flushed = self.core.host.flush(output).map_err(|cause| self.describe(self.pc(), self.cycles(), cause));
        fault.map_or(flushed, Err)
    }

    fn stop_at(&mut self, (address, cause): (u32, Cause)) -> Fault {
        self.has_faulted = true;
        self.core.host.forget_cycle(self.core.state.cycle);
        self.describe(address, self.cycles(), cause)
    }

    fn describe(&self, address: u32, cycle: u64, cause: Cause) -> Fault {
        let bus = self.blame(address, &cause);
        let (instruction, place) = (self.instruction_text(address).into(), self.place_of_move(address, bus).into());
        let bytes = self.table_address(address);
        Fault {
            cycle,
            address: bytes.unwrap_or(address),
            counts_bytes: bytes.is_some(),
            number: address,
            bus: bus.and_then(|bus| bus.index().try_into().ok()),
            instruction,
            place,
            cause,
        }
    }

    /// The procedure and the source line of an instruction, as in `in main at hello.c:3`; empty if neither is known.
    pub fn place(&self, address: u32) -> String {
        self.place_of_move(address, None)
    }

    fn place_of_move(&self, address: u32, bus: Option<BusId>) -> String {
        let procedure = self
            .program
            .procedure_at(address)
            .map(|procedure| format!("in {}", tram_support::demangle(&procedure.name)));
        let line = self.line_of_move(address, bus);
        let line = line.map(|line| format!("at {}:{}", self.program.source_files[line.file], line.line));
        procedure.into_iter().chain(line).collect::<Vec<_>>().join(" ")
    }

    /// The machine that is simulated.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The program that it runs, followed by any instructions that this has written.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The file that the program reads through the unit's stream operations, and the one that it writes, if it does.
    pub fn stream_files(&self, unit: UnitId) -> [Option<&Path>; 2] {
        self.core.host.stream_files(unit)
    }

    /// How many cycles have run, which is also the number of the next.
    pub fn cycles(&self) -> u64 {
        self.core.state.cycle
    }

    /// The address of the next instruction.
    pub fn pc(&self) -> u32 {
        self.core.state.pc
    }

    /// Whether the program has ended normally.
    pub fn is_finished(&self) -> bool {
        self.core.state.finished
    }

    /// The program's exit status, once it has ended normally.
    pub fn exit_code(&self) -> Option<i32> {
        self.is_finished().then(|| self.program.exit_status.map_or(0, |status| self.value(status) as i32))
    }

    /// The contents of a register or a port of the machine, or their low 64 bits.
    pub fn value(&self, endpoint: Endpoint) -> u64 {
        self.limbs(endpoint)[0]
    }

    /// The whole contents of a register or a port.
    pub fn number(&self, endpoint: Endpoint) -> Number {
        Number::from_limbs(self.limbs(endpoint).iter().copied(), self.machine.width(endpoint))
    }

    pub(crate) fn limbs(&self, endpoint: Endpoint) -> &[u64] {
        let slots = self.code.layout.limbs(endpoint);
        &self.core.state.slots[slots.start as usize..slots.end as usize]
    }

    /// What each bus carries in the next cycle; nothing if it is idle or its move is squashed.
    pub fn bus_numbers(&self) -> IndexVec<BusId, Option<Number>> {
        let mut values: IndexVec<BusId, _> = self.machine.buses.iter().map(|_| None).collect();
        for transport in self
            .next_instruction()
            .filter(|_| !self.is_waiting())
            .into_iter()
            .flat_map(|instruction| &instruction.moves)
        {
            let bus = &self.machine.buses[transport.bus];
            values[transport.bus] =
                transport.guard.is_none_or(|guard| self.passes(guard)).then(|| match transport.source {
                    Source::Endpoint(source) => Number::from_limbs(self.limbs(source).iter().copied(), bus.width),
                    Source::Immediate(immediate) => short_immediate(bus, immediate),
                });
        }
        values
    }

    /// Whether a guard of the program passes in the next cycle.
    fn passes(&self, guard: Condition) -> bool {
        let bits = match self.code.delay_lines.iter().find(|line| line.0 == guard.source) {
            // The cycle will shift the line before it tests it.
            Some(&(_, line, delay)) => self.core.state.slots[line as usize] >> (delay - 1),
            None => self.value(guard.source),
        };
        (bits & 1 != 0) != guard.inverted
    }

    /// The results, the transfer and the hardware loop that are under way.
    pub fn in_flight(&self) -> Vec<InFlight> {
        let State { cycle: now, results, jump, hardware_loop, waits, .. } = &self.core.state;
        let mut landings = BTreeMap::new();
        for (wait, slot, value) in results.iter(*now) {
            let (port, limb) = self.code.layout.port_at(slot);
            let zeros = || vec![0; limb_count(self.machine.width(port))];
            landings.entry((now + waits + u64::from(wait) + 1, port)).or_insert_with(zeros)[limb] = value;
        }
        let results = landings.into_iter().map(|((cycle, port), limbs)| InFlight::Result {
            cycle,
            port,
            value: Number::from_limbs(limbs, self.machine.width(port)),
        });
        let jump = jump.map(|jump| InFlight::Jump { cycle: jump.due + waits + 1, target: jump.target });
        let running =
            hardware_loop.map(|it| InFlight::Loop { cycle: it.due + waits + 1, length: it.length, owed: it.owed });
        results.chain(jump).chain(running).collect()
    }
}
