//! Signs that a program without a [`Record`](crate::Record) was made for other timing.
//!
//! Reading a port early is legal, and gives the result before. So a read proves nothing unless there is no result
//! before. tram's compiler leaves nothing in a port from one region of code to the next, passes nothing to a procedure
//! in a one-bit register, and ends each region with its last delay slot. That makes the signs certain in its programs,
//! which are refused. Others get a warning.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tram_adf::{Endpoint, Machine};

use super::{Behaviours, Problem, RECOMPILE};
use crate::{Move, Program, Source};

/// No machine has more delay slots.
const MOST_DELAY_SLOTS: usize = 255;

/// The address of an instruction, and what is wrong with it.
type Sign = (usize, String);

pub(super) fn check(program: &Program, machine: &Machine, behaviours: &Behaviours) -> Vec<Problem> {
    let code = Code::new(program, machine, behaviours);
    if !is_from_compiler(program) {
        let remedy = "wait for longer, or check that the program was made for this machine";
        let signs = code.openings().flat_map(|run| [code.early_reads(run.clone()), code.early_guards(run)]).flatten();
        return signs.map(|(address, message)| Problem::doubt("result-early", message, remedy).at(address)).collect();
    }
    if let Some(other) = code.other_delay_slots() {
        let message = format!("the program was compiled for {other} delay slots, and the machine has {}", code.delay);
        return vec![Problem::fatal("program-stale", message, RECOMPILE)];
    }
    let reads = code.regions().flat_map(|region| code.early_reads(region));
    let first = reads.chain(code.openings().flat_map(|run| code.early_guards(run))).take(1);
    let refuse = |(address, message): Sign| {
        let message = format!("the program was compiled for other timing: {message}");
        Problem::fatal("program-stale", message, RECOMPILE).at(address)
    };
    first.map(refuse).collect()
}

fn is_from_compiler(program: &Program) -> bool {
    let defines = |name: &str| {
        program.procedures.iter().any(|procedure| procedure.name == name)
            && program.symbols.iter().any(|symbol| symbol.name == name && symbol.global)
    };
    program.exit_status.is_some() && defines("_start") && defines("_exit")
}

struct Code<'a> {
    program: &'a Program,
    machine: &'a Machine,
    behaviours: &'a Behaviours,
    delay: usize,
    /// The addresses of the jumps that are always taken and are no calls, in order.
    jumps: Vec<usize>,
    /// The addresses that have a label, and the end of the program, in order.
    labels: Vec<usize>,
}

/// The first result that a run of instructions sends to a port.
struct FirstResult<'a> {
    operation: &'a str,
    trigger: usize,
    latency: usize,
}

impl<'a> Code<'a> {
    fn new(program: &'a Program, machine: &'a Machine, behaviours: &'a Behaviours) -> Self {
        let leaves = |transport: &Move| {
            transport.guard.is_none() && behaviours.of(transport).is_some_and(|it| it.always_jumps() && !it.links())
        };
        let length = program.instructions.len();
        let jumps = (0..length).filter(|&address| program.instructions[address].moves.iter().any(leaves)).collect();
        let labels = program.symbols.iter().filter(|symbol| symbol.space.is_none());
        let mut labels: Vec<_> = labels.map(|symbol| length.min(symbol.address as usize)).chain([length]).collect();
        labels.sort_unstable();
        Self { program, machine, behaviours, delay: machine.delay_slots() as usize, jumps, labels }
    }

    /// The instructions from each of the starts to the next, or to the end of the program.
    fn split_at(&self, starts: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
        let mut starts: Vec<usize> = [0].into_iter().chain(starts).chain([self.program.instructions.len()]).collect();
        starts.dedup();
        (1..starts.len()).map(move |index| starts[index - 1]..starts[index])
    }

    /// Each procedure, as far as control can fall through it.
    fn openings(&self) -> impl Iterator<Item = Range<usize>> {
        self.split_at(self.program.procedures.iter().map(|procedure| procedure.start as usize)).map(|procedure| {
            let jump = self.jumps.get(self.jumps.partition_point(|&jump| jump < procedure.start));
            procedure.start..jump.map_or(procedure.end, |jump| procedure.end.min(jump + self.delay + 1))
        })
    }

    /// A jump may skip the first instructions of a region, which its delay slots repeat. Such a label starts none.
    fn regions(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = self.labels.array_windows().filter(|&&[before, label]| label - before > self.delay);
        self.split_at(starts.map(|&[_, label]| label))
    }

    /// The number of delay slots with which every jump ends a region, if the machine has another.
    fn other_delay_slots(&self) -> Option<usize> {
        let suits = |delay: usize| self.jumps.iter().all(|jump| self.labels.binary_search(&(jump + delay + 1)).is_ok());
        if suits(self.delay) { None } else { (0..=MOST_DELAY_SLOTS).find(|&other| suits(other)) }
    }

    /// The reads of a port whose first result in the run is still on its way.
    fn early_reads(&self, run: Range<usize>) -> Vec<Sign> {
        let (mut signs, mut results) = (Vec::new(), FxHashMap::default());
        for address in run {
            let moves = &self.program.instructions[address].moves;
            for transport in moves {
                if let Source::Endpoint(port) = transport.source
                    && let Some(&FirstResult { operation, trigger, latency }) = results.get(&port)
                    && address < trigger + latency
                {
                    let (port, cycle) = (self.machine.endpoint_name(port), address - trigger);
                    let message =
                        format!("`{port}` is read in cycle {cycle} of `{operation}`, whose latency is {latency}");
                    signs.push((address, message));
                }
            }
            for ((unit, id), behaviour) in moves.iter().filter_map(|it| it.trigger().zip(self.behaviours.of(it))) {
                let operation = &self.machine.units[unit].operations[id].name;
                for &(port, latency) in &behaviour.outputs {
                    let (port, latency) = (Endpoint::Port(unit, port), latency as usize);
                    if results.get(&port).is_none_or(|first| address + latency < first.trigger + first.latency) {
                        results.insert(port, FirstResult { operation, trigger: address, latency });
                    }
                }
            }
        }
        signs
    }

    /// The guards on a one-bit register whose first value in the run has not reached them yet.
    fn early_guards(&self, run: Range<usize>) -> Vec<Sign> {
        let (mut signs, mut first_writes) = (Vec::new(), FxHashMap::default());
        for address in run {
            let moves = &self.program.instructions[address].moves;
            for source in moves.iter().filter_map(|transport| Some(transport.guard?.source)) {
                let latency = self.machine.guard_delay(source) as usize + 1;
                if let Some(cycle) = first_writes.get(&source).map(|write| address - write).filter(|&it| it < latency) {
                    let name = self.machine.endpoint_name(source);
                    let message =
                        format!("`{name}` is tested in cycle {cycle} of its guard latency, which is {latency}");
                    signs.push((address, message));
                }
            }
            for register in moves.iter().map(|transport| transport.destination) {
                if matches!(register, Endpoint::Register(..)) && self.machine.width(register) == 1 {
                    first_writes.entry(register).or_insert(address);
                }
            }
        }
        signs
    }
}
