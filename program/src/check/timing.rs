//! Signs that a program without a [`Record`](crate::Record) was made for other timing.
//!
//! Reading a port early is legal, and gives the result before. So a read proves nothing unless there is no result
//! before. tram's compiler leaves nothing in a port from one stretch of code to the next, and ends each stretch with
//! its last delay slot. That makes the signs certain in its programs, which are refused. Others get a warning.

use rustc_hash::{FxHashMap, FxHashSet};
use tram_adf::{Endpoint, Machine};

use super::{Behaviours, Problem, RECOMPILE};
use crate::{Move, Program, Source};

/// No machine has more delay slots.
const MOST_DELAY_SLOTS: usize = 255;

pub(super) fn check(program: &Program, machine: &Machine, behaviours: &Behaviours) -> Vec<Problem> {
    let jumps: Vec<usize> = (0..program.instructions.len())
        .filter(|&address| program.instructions[address].moves.iter().any(|it| never_returns(it, behaviours)))
        .collect();
    let delay = machine.delay_slots() as usize;
    if !is_from_compiler(program) {
        let entries = program.procedures.iter().map(|procedure| procedure.start as usize).chain([0]).collect();
        let ends = jumps.iter().map(|jump| jump + delay).collect();
        let remedy = "read it later, or check that the program was made for this machine";
        let reads = early_reads(program, machine, behaviours, &entries, &ends);
        return reads.into_iter().map(|(at, message)| Problem::doubt("result-early", message, remedy).at(at)).collect();
    }

    let mut labels: Vec<usize> =
        program.symbols.iter().filter(|it| it.space.is_none()).map(|it| it.address as usize).collect();
    labels.push(program.instructions.len());
    labels.sort_unstable();
    let suits = |delay: usize| jumps.iter().all(|jump| labels.binary_search(&(jump + delay + 1)).is_ok());
    if let Some(other) = (0..=MOST_DELAY_SLOTS).find(|&other| !suits(delay) && suits(other)) {
        let message = format!("the program was compiled for {other} delay slots, and the machine has {delay}");
        return vec![Problem::fatal("program-stale", message, RECOMPILE)];
    }
    // A jump may skip the first instructions of a stretch, which its delay slots repeat. That label starts none.
    let entries = labels.array_windows().filter(|[before, label]| label - before > delay).map(|&[_, label]| label);
    let reads = early_reads(program, machine, behaviours, &entries.chain([0]).collect(), &FxHashSet::default());
    let refuse = |(at, message)| {
        Problem::fatal("program-stale", format!("the program was compiled for other timing: {message}"), RECOMPILE)
            .at(at)
    };
    reads.into_iter().take(1).map(refuse).collect()
}

fn never_returns(transport: &Move, behaviours: &Behaviours) -> bool {
    transport.guard.is_none() && behaviours.of(transport).is_some_and(|it| it.always_jumps() && !it.links())
}

fn is_from_compiler(program: &Program) -> bool {
    let defines = |name: &str| {
        program.procedures.iter().any(|procedure| procedure.name == name)
            && program.symbols.iter().any(|symbol| symbol.name == name && symbol.global)
    };
    program.exit_status.is_some() && defines("_start") && defines("_exit")
}

/// The first result that a stretch of code sends to a port.
struct FirstResult<'a> {
    operation: &'a str,
    trigger: usize,
    latency: usize,
}

/// The reads of a port whose first result is still on its way, from each entry to the next entry or end.
fn early_reads(
    program: &Program,
    machine: &Machine,
    behaviours: &Behaviours,
    entries: &FxHashSet<usize>,
    ends: &FxHashSet<usize>,
) -> Vec<(usize, String)> {
    let mut found = Vec::new();
    let mut stretch: Option<FxHashMap<Endpoint, FirstResult>> = None;
    for (address, instruction) in program.instructions.iter().enumerate() {
        if entries.contains(&address) {
            stretch = Some(FxHashMap::default());
        }
        let Some(results) = &mut stretch else { continue };
        for transport in &instruction.moves {
            if let Source::Endpoint(port) = transport.source
                && let Some(FirstResult { operation, trigger, latency }) = results.get(&port)
                && address < trigger + latency
            {
                let (port, distance) = (machine.endpoint_name(port), address - trigger);
                let message =
                    format!("`{port}` is read in cycle {distance} of `{operation}`, whose latency is {latency}");
                found.push((address, message));
            }
        }
        for transport in &instruction.moves {
            let Some(((unit, id), behaviour)) = transport.trigger().zip(behaviours.of(transport)) else { continue };
            for &(port, latency) in &behaviour.outputs {
                let operation = &machine.units[unit].operations[id].name;
                let (port, latency) = (Endpoint::Port(unit, port), latency as usize);
                if results.get(&port).is_none_or(|first| address + latency < first.trigger + first.latency) {
                    results.insert(port, FirstResult { operation, trigger: address, latency });
                }
            }
        }
        if ends.contains(&address) {
            stretch = None;
        }
    }
    found
}
