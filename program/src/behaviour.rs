//! What starting an operation means on one machine: its primitives, its ports and latencies, and its conflicts.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tram_adf::{IndexVec, Machine, OperationId, PortId, Row, Unit, UnitId};
use tram_osal::{Flat, Opset, Ports, Primitive};

use crate::{Move, Program, Source};

/// An operation of an operation set, bound to the ports of one unit.
#[derive(Clone, Debug)]
pub struct Behaviour {
    /// What it does, at the widths of those ports.
    pub flat: Flat,
    /// The port of each input.
    pub inputs: Vec<PortId>,
    /// The port and the latency of each output.
    pub outputs: Vec<(PortId, u32)>,
}

impl Behaviour {
    /// Binds the operation, or says why no program can use it.
    pub fn new(machine: &Machine, opset: &Opset, unit: UnitId, operation: OperationId) -> Result<Self, String> {
        let unit = &machine.units[unit];
        let operation = &unit.operations[operation];
        let name = format!("`{}` of `{}`", operation.name, unit.name);
        let id = opset.find(&operation.name).ok_or_else(|| format!("no operation set defines {name}"))?;
        let (input_count, output_count) = (opset.operation(id).inputs.len(), opset.operation(id).outputs.len());
        let port = |index: usize| {
            operation.port(index as u32 + 1).ok_or_else(|| format!("operand {} of {name} has no port", index + 1))
        };
        let latency = |index: usize| match unit.control {
            Some(_) => Ok(1),
            None => operation
                .latency(index as u32 + 1)
                .ok_or_else(|| format!("the pipeline of {name} never writes operand {}", index + 1)),
        };
        let inputs = (0..input_count).map(port).collect::<Result<Vec<_>, _>>()?;
        let outputs = (input_count..input_count + output_count)
            .map(|index| Ok((port(index)?, latency(index)?)))
            .collect::<Result<Vec<_>, String>>()?;

        let memory = unit.space.filter(|&space| Some(space) != machine.instruction_space());
        let mau_bits = memory.map_or(8, |space| machine.spaces[space].width);
        let width = |port: PortId| unit.ports[port].width.min(64);
        let ports = Ports {
            inputs: inputs.iter().map(|&port| width(port)).collect(),
            outputs: outputs.iter().map(|&(port, _)| width(port)).collect(),
            mau_bits: mau_bits.min(32),
        };
        let flat = opset.flatten_on(id, &ports).map_err(|error| format!("{name} cannot run: {error}"))?;
        for node in &flat.nodes {
            let obstacle = match node.primitive {
                Primitive::Load(_) | Primitive::Store(_) if memory.is_none() => {
                    "accesses memory, but its unit has no data address space"
                }
                Primitive::Load(_) | Primitive::Store(_) if mau_bits > 32 => {
                    "accesses a memory whose addressable unit has more than 32 bits"
                }
                Primitive::Jump { .. } | Primitive::HardwareLoop if unit.control.is_none() => {
                    "changes the flow of control, which only the control unit can"
                }
                _ => continue,
            };
            return Err(format!("{name} {obstacle}"));
        }
        Ok(Self { flat, inputs, outputs })
    }

    /// Whether it transfers control whatever its operands are.
    pub(crate) fn always_jumps(&self) -> bool {
        self.flat.nodes.iter().any(|node| matches!(node.primitive, Primitive::Jump { .. }) && node.operands.len() == 1)
    }

    /// Whether it sets the return address.
    pub(crate) fn links(&self) -> bool {
        self.flat.nodes.iter().any(|node| node.primitive == Primitive::Jump { link: true })
    }

    /// The port that holds the absolute target of its jump.
    pub(crate) fn target_port(&self) -> Option<PortId> {
        let nodes = &self.flat.nodes;
        let mut target =
            &nodes[nodes.iter().find(|node| matches!(node.primitive, Primitive::Jump { .. }))?.operands[0]];
        while matches!(target.primitive, Primitive::Truncate | Primitive::ZeroExtend) {
            target = &nodes[target.operands[0]];
        }
        match target.primitive {
            Primitive::Input(index) => Some(self.inputs[index]),
            _ => None,
        }
    }
}

/// The reservation tables of one unit, for asking which triggers conflict.
#[derive(Clone, Debug)]
pub struct Pipelines {
    uses: IndexVec<OperationId, Vec<(Row, Range<u32>)>>,
    reach: IndexVec<OperationId, u32>,
}

impl Pipelines {
    /// The unit's tables. As in OpenASIP, nothing conflicts on the control unit, or on a unit that has no named
    /// resources and only one pipeline length.
    pub fn new(unit: &Unit) -> Self {
        let first_length = unit.operations.first().map(tram_adf::Operation::length);
        let uniform = unit.operations.iter().all(|op| op.resources.is_empty() && Some(op.length()) == first_length);
        let mut earliest = FxHashMap::default();
        let mut uses = IndexVec::new();
        for operation in unit.operations.indices() {
            let cells = if uniform || unit.control.is_some() { Vec::new() } else { unit.reservations(operation) };
            let runs = cells.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1);
            let runs: Vec<_> = runs.map(|run| (run[0].0, run[0].1..run[0].1 + run.len() as u32)).collect();
            for (row, cycles) in &runs {
                let first = earliest.entry(*row).or_insert(cycles.start);
                *first = cycles.start.min(*first);
            }
            uses.push(runs);
        }
        let reach = |runs: &Vec<(Row, Range<u32>)>| runs.iter().map(|(row, run)| run.end - 1 - earliest[row]).max();
        Self { reach: uses.iter().map(|runs| reach(runs).unwrap_or(0)).collect(), uses }
    }

    /// For how many cycles after its trigger the operation can conflict with a later one.
    pub fn reach(&self, operation: OperationId) -> u32 {
        self.reach[operation]
    }

    /// Whether `later`, triggered `distance` cycles after `earlier`, conflicts with it.
    pub fn conflict(&self, earlier: OperationId, later: OperationId, distance: u32) -> bool {
        self.uses[earlier].iter().any(|(row, held)| {
            let wanted = self.uses[later].iter().filter(|(other, _)| other == row).map(|(_, wanted)| wanted);
            wanted.into_iter().any(|wanted| wanted.start + distance < held.end && held.start < wanted.end + distance)
        })
    }
}

/// The addresses of the instructions after which a run ends, in rising order: the first of a procedure named `_exit`
/// or `__exit`, and the last delay slot of each return in the entry procedure. A run also ends when the next address
/// is the one past the last instruction.
pub fn final_addresses(program: &Program, machine: &Machine, opset: &Opset) -> Vec<u32> {
    let is_return = |transport: &Move| {
        let Some((unit, operation)) = transport.trigger() else { return false };
        let reads_link = machine.return_address().is_some_and(|link| transport.source == Source::Endpoint(link));
        (reads_link || transport.marked_return)
            && opset.find(&machine.units[unit].operations[operation].name).is_some_and(|id| {
                let flags = opset.operation(id).flags;
                flags.is_branch && !flags.is_call
            })
    };
    let entry_end = program.procedures.iter().map(|procedure| procedure.start).find(|&start| start > 0);
    let returns = (0..entry_end.unwrap_or(u32::MAX))
        .zip(&program.instructions)
        .filter(|(_, instruction)| instruction.moves.iter().any(is_return))
        .map(|(address, _)| address.saturating_add(machine.delay_slots()));
    let exits = program.procedures.iter().filter(|procedure| matches!(procedure.name.as_str(), "_exit" | "__exit"));
    let mut addresses: Vec<u32> = returns.chain(exits.map(|procedure| procedure.start)).collect();
    addresses.retain(|&address| (address as usize) < program.instructions.len());
    addresses.sort_unstable();
    addresses.dedup();
    addresses
}
