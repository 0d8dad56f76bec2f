//! What starting an operation means on one machine: its primitives, its ports and its latencies.

use std::fmt;
use std::ops::Range;

use rustc_hash::FxHashSet;
use tram_adf::{Machine, Operation, OperationId, PortId, Unit, UnitId};
use tram_osal::limits::PORT_BITS;
use tram_osal::{Flat, NodeId, OpError, Opset, Ports, Primitive, Storage, limb_count};

use crate::{Move, Program};

/// An operation of an operation set, bound to the ports of one unit.
#[derive(Clone, Debug)]
pub struct Behaviour {
    /// What it does, at the widths of those ports. It counts their [limbs](Self::input_limbs).
    pub flat: Flat,
    /// The port of each input.
    pub inputs: Vec<PortId>,
    /// The port and the latency of each output.
    pub outputs: Vec<(PortId, u32)>,
}

/// Why an operation of a unit cannot run.
#[derive(Clone, Debug)]
pub enum Unusable {
    /// No operation set defines it. The text names it.
    Undefined(String),
    /// It does not fit its unit, for this reason.
    Misfit(String),
    /// What it does is not known, although a program that starts it can be made and listed. The text names it.
    NoBehaviour(String, OpError),
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined(name) => write!(f, "no operation set defines {name}"),
            Self::Misfit(reason) => f.write_str(reason),
            Self::NoBehaviour(name, error) => write!(f, "{name} cannot run: {error}"),
        }
    }
}

impl Behaviour {
    /// Binds the operation, or says why it cannot run.
    pub fn new(machine: &Machine, opset: &Opset, unit: UnitId, operation: OperationId) -> Result<Self, Unusable> {
        let unit = &machine.units[unit];
        let operation = &unit.operations[operation];
        let name = format!("`{}` of `{}`", operation.name, unit.name);
        let id = opset.find(&operation.name).ok_or_else(|| Unusable::Undefined(name.clone()))?;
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
        let inputs = (0..input_count).map(port).collect::<Result<Vec<_>, _>>().map_err(Unusable::Misfit)?;
        let outputs = (input_count..input_count + output_count)
            .map(|index| Ok((port(index)?, latency(index)?)))
            .collect::<Result<Vec<_>, String>>()
            .map_err(Unusable::Misfit)?;

        let memory = unit.space.filter(|&space| Some(space) != machine.instruction_space());
        let mau_bits = memory.map_or(8, |space| machine.spaces[space].width);
        let width = |port: PortId| seen_width(unit, port);
        let ports = Ports {
            inputs: inputs.iter().map(|&port| width(port)).collect(),
            outputs: outputs.iter().map(|&(port, _)| width(port)).collect(),
            mau_bits: mau_bits.min(32),
        };
        let flat = opset.flatten_on(id, &ports).map_err(|error| Unusable::NoBehaviour(name.clone(), error))?;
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
            return Err(Unusable::Misfit(format!("{name} {obstacle}")));
        }
        if let Some([a, b]) = clash(&flat, unit, opset) {
            let cause = format!("{name} has state that its unit's operations declare both as `{a}` and as `{b}`");
            return Err(Unusable::Misfit(cause));
        }
        Ok(Self { flat, inputs, outputs })
    }

    /// For each index of [`Primitive::Input`] in turn: its port, and which 64-bit limb of that it is.
    pub fn input_limbs(&self, unit: &Unit) -> impl Iterator<Item = (PortId, u32)> {
        self.inputs.iter().flat_map(|&port| limbs(unit, port).map(move |limb| (port, limb)))
    }

    /// For each output in turn: its port, its latency, and the nodes of the port's limbs.
    pub fn output_limbs(&self, unit: &Unit) -> impl Iterator<Item = (PortId, u32, &[NodeId])> {
        self.outputs.iter().scan(&self.flat.outputs[..], |rest, &(port, latency)| {
            Some((port, latency, rest.split_off(..limbs(unit, port).len())?))
        })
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
    pub(crate) fn target_port(&self, unit: &Unit) -> Option<PortId> {
        let nodes = &self.flat.nodes;
        let mut target =
            &nodes[nodes.iter().find(|node| matches!(node.primitive, Primitive::Jump { .. }))?.operands[0]];
        while matches!(target.primitive, Primitive::Truncate | Primitive::ZeroExtend) {
            target = &nodes[target.operands[0]];
        }
        match target.primitive {
            Primitive::Input(index) => Some(self.input_limbs(unit).nth(index)?.0),
            _ => None,
        }
    }
}

impl Program {
    /// Whether it may write to the instruction memory, and so run anything that the machine can.
    pub fn writes_instructions(&self, machine: &Machine, opset: &Opset) -> bool {
        let moves = self.instructions.iter().flat_map(|instruction| &instruction.moves);
        let used: FxHashSet<_> = moves.filter_map(Move::trigger).collect();
        used.into_iter().any(|(unit, operation)| writes_instructions(opset, &machine.units[unit].operations[operation]))
    }
}

pub(crate) fn writes_instructions(opset: &Opset, operation: &Operation) -> bool {
    opset.find(&operation.name).is_some_and(|id| opset.flatten(id).is_ok_and(|flat| flat.writes_instructions()))
}

/// State goes by its name, so all operations of the unit must declare that of this one alike.
fn clash(flat: &Flat, unit: &Unit, opset: &Opset) -> Option<[Storage; 2]> {
    let own = Some(flat.storage()).filter(|own| !own.is_empty())?;
    let flats = unit.operations.iter().filter_map(|other| opset.flatten(opset.find(&other.name)?).ok());
    let all = flats.flat_map(|flat| flat.storage());
    Storage::clash(all.filter(|storage| own.iter().any(|it| it.name() == storage.name())))
}

/// An operation sees no more of a port than this, and clears the rest.
fn seen_width(unit: &Unit, port: PortId) -> u32 {
    unit.ports[port].width.min(PORT_BITS)
}

fn limbs(unit: &Unit, port: PortId) -> Range<u32> {
    0..limb_count(seen_width(unit, port)) as u32
}
