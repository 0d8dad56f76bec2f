//! What each operation makes of its inputs, as far as a random value would be no good for them.

use tram_adf::{Endpoint, Machine, OperationId, SpaceId, UnitId};
use tram_osal::{Flat, NodeId, Opset, Primitive};
use tram_program::Behaviour;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Data,
    Address(SpaceId),
    /// The address of an instruction.
    Target,
    /// A distance between instructions, or a count of them or of iterations.
    Count,
}

/// An operation that a program can use.
pub(super) struct Usable {
    pub unit: UnitId,
    pub operation: OperationId,
    /// The trigger comes last.
    pub inputs: Vec<(Endpoint, Purpose)>,
    pub outputs: Vec<Endpoint>,
    pub is_control: bool,
    pub loads_vector: bool,
}

impl Usable {
    pub fn all(machine: &Machine, opset: &Opset) -> Vec<Self> {
        let units = machine.units.iter_enumerated();
        let operations = units.flat_map(|(id, unit)| unit.operations.indices().map(move |operation| (id, operation)));
        operations.filter_map(|(unit, operation)| Self::new(machine, opset, unit, operation)).collect()
    }

    fn new(machine: &Machine, opset: &Opset, unit: UnitId, operation: OperationId) -> Option<Self> {
        let behaviour = Behaviour::new(machine, opset, unit, operation).ok()?;
        let ports: Vec<_> = behaviour.input_limbs(&machine.units[unit]).map(|(port, _)| port).collect();
        let Behaviour { flat, inputs, outputs } = behaviour;
        let mut purposes = vec![Purpose::Data; inputs.len()];
        for node in &flat.nodes {
            let (operands, purpose) = match node.primitive {
                Primitive::StreamRead | Primitive::StreamAvailable | Primitive::StreamWrite => return None,
                Primitive::Receive | Primitive::ReceivedLast | Primitive::WriteInstruction => return None,
                Primitive::Load(_) | Primitive::Store(_) => (1, Purpose::Address(machine.units[unit].space?)),
                Primitive::Jump { .. } => (1, Purpose::Target),
                Primitive::HardwareLoop => (2, Purpose::Count),
                _ => continue,
            };
            for &operand in &node.operands[..operands] {
                let sources = sources(&flat, operand);
                let is_relative = sources.contains(&Primitive::ProgramCounter);
                for source in sources {
                    if let Primitive::Input(index) = source {
                        let input = inputs.iter().position(|&port| port == ports[index])?;
                        purposes[input] = if is_relative { Purpose::Count } else { purpose };
                    }
                }
            }
        }
        let trigger = machine.units[unit].trigger_port().filter(|port| inputs.contains(port))?;
        let mut inputs: Vec<_> = inputs.into_iter().map(|port| Endpoint::Port(unit, port)).zip(purposes).collect();
        inputs.sort_by_key(|input| input.0 == Endpoint::Port(unit, trigger));
        let outputs = outputs.into_iter().map(|(port, _)| Endpoint::Port(unit, port)).collect();
        let loads_vector = flat.nodes.iter().filter(|node| matches!(node.primitive, Primitive::Load(_))).count() > 1
            && flat.outputs.len() > 1;
        Some(Self { unit, operation, inputs, outputs, is_control: machine.units[unit].control.is_some(), loads_vector })
    }
}

/// The primitives that the node's value is made from.
fn sources(flat: &Flat, node: NodeId) -> Vec<Primitive> {
    let mut is_used = vec![false; flat.nodes.len()];
    is_used[node.index()] = true;
    let mut found = Vec::new();
    for (id, node) in flat.nodes.iter_enumerated().rev() {
        if is_used[id.index()] {
            node.operands.iter().for_each(|operand| is_used[operand.index()] = true);
            found.push(node.primitive);
        }
    }
    found
}
