//! Where a run's cycles went, and which parts of the machine it used.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tram_adf::{BusId, Direction, Endpoint, FileId, PortId, SocketId};
use tram_program::{Location, Move, Source, assign};

use crate::Simulator;
use crate::demand::Demand;

/// The details of a run so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// How often each instruction ran, by address.
    pub instructions: Vec<u64>,
    /// How often each move was made, by address and then in the order of the instruction's moves. Of the instructions
    /// that a program has written to one address, this and what follows from it have only the last.
    pub moves: Vec<Vec<u64>>,
    /// The procedures that ran, the costliest first.
    pub functions: Vec<FunctionProfile>,
    /// The source lines that ran, the costliest first.
    pub lines: Vec<LineProfile>,
    /// How many moves used each connection of a socket to a bus. A connection is listed if any instruction needs it,
    /// even one that never ran, so the program still loads without all the others.
    pub connections: BTreeMap<(SocketId, BusId), u64>,
    /// In how many cycles each port of a register file or an immediate unit was used. Unused ones are left out.
    pub register_ports: BTreeMap<(FileId, PortId), u64>,
}

/// The cost of one procedure.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionProfile {
    /// Its name.
    pub name: String,
    /// The cycles spent in its own instructions.
    pub cycles: u64,
    /// How often its first instruction ran.
    pub entries: u64,
}

/// The cost of one source line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineProfile {
    /// The line.
    pub location: Location,
    /// Its share of the cycles. An instruction's are divided among its moves by how often their work was needed, and an
    /// instruction that has no line counts as the one before it in its procedure.
    pub cycles: u64,
    /// The operations that it ran.
    pub operations: u64,
}

impl Simulator {
    /// The details so far.
    pub fn profile(&self) -> Profile {
        let instructions = (0..).zip(&self.program.instructions);
        let counts = |(address, instruction): (u32, &tram_program::Instruction)| {
            instruction.moves.iter().map(|transport| self.move_count(address, transport)).collect()
        };
        let mut profile = Profile {
            instructions: (0..self.program.instructions.len() as u32).map(|it| self.core.counts.runs_at(it)).collect(),
            moves: instructions.map(counts).collect(),
            ..Profile::default()
        };
        profile.functions = self.functions(&profile.instructions);
        profile.lines = self.lines(&profile);
        self.count_connections(&mut profile);
        profile
    }

    fn functions(&self, counts: &[u64]) -> Vec<FunctionProfile> {
        let procedures = &self.program.procedures;
        let ends = procedures.iter().skip(1).map(|procedure| procedure.start as usize).chain([counts.len()]);
        let mut functions = Vec::new();
        for (procedure, end) in procedures.iter().zip(ends) {
            let own = counts.get(procedure.start as usize..end).unwrap_or_default();
            let waits = self.core.counts.waits.range(procedure.start..(end as u32).max(procedure.start));
            let cycles = own.iter().chain(waits.map(|(_, waits)| waits)).sum();
            if cycles > 0 {
                functions.push(FunctionProfile {
                    name: tram_support::demangle(&procedure.name).into_owned(),
                    cycles,
                    entries: own[0],
                });
            }
        }
        functions.sort_by_key(|function| Reverse(function.cycles));
        functions
    }

    /// Divides the cycles of each instruction that has run among its moves that have a line, by how often each was
    /// [needed](Demand). Those in which none was needed count as the last instruction before it in its procedure that
    /// mostly was.
    pub(crate) fn share_cycles(&self, mut give: impl FnMut(u32, Option<&Move>, u64)) {
        let (counts, mut demand, mut owners) = (&self.core.counts, Demand::new(self), Vec::new());
        for (address, instruction) in (0..).zip(&self.program.instructions) {
            if self.program.procedure_at(address).is_some_and(|it| it.start == address) {
                owners.clear();
            }
            let (runs, waits) = (counts.runs_at(address), *counts.waits.get(&address).unwrap_or(&0));
            if runs == 0 {
                continue;
            }
            let located = instruction.moves.iter().filter(|transport| transport.location.is_some());
            let own = Vec::from_iter(located.map(|it| (it, demand.of(address, it))).filter(|it| it.1 > 0));
            let needed = own.iter().map(|it| it.1).sum::<u64>().min(runs);
            if needed > 0 && (owners.is_empty() || 2 * needed >= runs) {
                owners.clone_from(&own);
            }
            let busy = if own.is_empty() { 0 } else { needed + waits };
            for (moves, cycles) in [(&own, busy), (&owners, runs + waits - busy)].into_iter().filter(|it| it.1 > 0) {
                if moves.is_empty() {
                    give(address, None, cycles);
                }
                let (mut weights, mut rest) = (moves.iter().map(|it| u128::from(it.1)).sum::<u128>(), cycles);
                for &(transport, weight) in moves {
                    let share = (u128::from(rest) * u128::from(weight)).div_ceil(weights) as u64;
                    (weights, rest) = (weights - u128::from(weight), rest - share);
                    give(address, Some(transport), share);
                }
            }
        }
    }

    fn lines(&self, profile: &Profile) -> Vec<LineProfile> {
        let mut totals = BTreeMap::<Location, (u64, u64)>::new();
        self.share_cycles(|_, owner, cycles| {
            owner
                .and_then(|it| it.location)
                .into_iter()
                .for_each(|location| totals.entry(location).or_default().0 += cycles)
        });
        for (address, instruction) in self.program.instructions.iter().enumerate() {
            for (transport, &count) in instruction.moves.iter().zip(&profile.moves[address]) {
                if let Some(location) = transport.location.filter(|_| count > 0 && transport.operation.is_some()) {
                    totals.entry(location).or_default().1 += count;
                }
            }
        }
        let line = |(location, (cycles, operations))| LineProfile { location, cycles, operations };
        let mut lines: Vec<_> = totals.into_iter().map(line).collect();
        lines.sort_by_key(|line| Reverse(line.cycles));
        lines
    }

    fn count_connections(&self, profile: &mut Profile) {
        let machine = &self.machine;
        for (address, instruction) in self.program.instructions.iter().enumerate() {
            let assignment = assign(instruction, machine).ok();
            let mut ports = BTreeMap::<_, u64>::new();
            for (index, (transport, &count)) in instruction.moves.iter().zip(&profile.moves[address]).enumerate() {
                let chosen = assignment.as_ref().map(|assignment| assignment.sockets[index]);
                let source = match transport.source {
                    Source::Endpoint(source) => Some((source, Direction::Output, chosen.and_then(|ends| ends.source))),
                    Source::Immediate(_) => None,
                };
                let destination = (transport.destination, Direction::Input, chosen.map(|ends| ends.destination));
                for (endpoint, direction, chosen) in source.into_iter().chain([destination]) {
                    // Where moves compete for a shared socket there is no assignment, and any socket may be needed.
                    let is_used = |&socket: &SocketId| {
                        chosen.map_or(machine.sockets[socket].touches(transport.bus), |it| it == socket)
                    };
                    for (rank, socket) in machine.sockets_of(endpoint, direction).filter(is_used).enumerate() {
                        let count = if rank == 0 { count } else { 0 };
                        *profile.connections.entry((socket, transport.bus)).or_default() += count;
                        if let Endpoint::Register(file, _) = endpoint
                            && let Some(port) =
                                machine.files[file].ports.position(|port| port.sockets.contains(&socket))
                        {
                            *ports.entry((file, port)).or_default() += count;
                        }
                    }
                }
            }
            for (port, count) in ports.into_iter().filter(|&(_, count)| count > 0) {
                *profile.register_ports.entry(port).or_default() += count.min(profile.instructions[address]);
            }
        }
    }
}
