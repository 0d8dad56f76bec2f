//! What one operation's loads and stores must show at the unit's memory pins, worked out MAU by MAU.

use fastrand::Rng;
use tram_osal::{Access, ByteOrder, EvalError, NodeId, Primitive, mask};

use super::vectors::bits;
use crate::datapath::{Buildable, MemoryShape, Wire};

/// One memory port in use.
struct Use {
    /// The address of its first MAU.
    start: u64,
    is_span: bool,
    /// For each lane, what the memory answers and what is written.
    lanes: Vec<(u64, Option<u64>)>,
}

/// The accesses of one trigger, so far.
pub(super) struct Accesses<'a> {
    behaviour: &'a Buildable,
    /// Those still to come, the next one last.
    nodes: Vec<NodeId>,
    ports: Vec<Use>,
}

impl<'a> Accesses<'a> {
    pub fn new(behaviour: &'a Buildable) -> Self {
        let nodes = behaviour.flat.nodes.iter_enumerated().rev();
        let nodes = nodes.filter(|(_, node)| matches!(node.primitive, Primitive::Load(_) | Primitive::Store(_)));
        Self { behaviour, nodes: nodes.map(|(id, _)| id).collect(), ports: Vec::new() }
    }

    /// Makes the next access, and returns what it loads from a random word.
    pub fn perform(
        &mut self,
        memory: MemoryShape,
        access: Access,
        address: u64,
        stored: Option<u64>,
        rng: &mut Rng,
    ) -> Result<u64, EvalError> {
        if !address.is_multiple_of(access.alignment.into()) {
            return Err(EvalError::OutOfRange);
        }
        let span = self.nodes.pop().and_then(|node| memory.span(self.behaviour, node));
        let mut loaded = 0;
        for offset in 0..access.maus {
            let at = address.wrapping_add(offset.into());
            if span.map_or(offset % access.alignment == 0, |(_, before)| before + offset == 0) {
                let lanes = (0..memory.lanes).map(|_| (rng.u64(..) & mask(memory.mau_bits), None)).collect();
                self.ports.push(Use { start: at, is_span: span.is_some(), lanes });
            }
            let port = self.ports.last_mut().expect("an access starts with a port");
            let (answer, written) = &mut port.lanes[(at % u64::from(memory.lanes)) as usize];
            let place = if access.order == ByteOrder::Little { offset } else { access.maus - 1 - offset };
            loaded |= answer.checked_shl(place * memory.mau_bits).unwrap_or(0);
            *written = stored.map(|value| value.checked_shr(place * memory.mau_bits).unwrap_or(0));
        }
        Ok(loaded)
    }

    /// Each wire's bits, and how many cycles after the trigger it has them.
    pub fn wires(&self, memory: MemoryShape) -> Vec<(u32, Wire, String)> {
        let MemoryShape { stage, mau_bits, address_bits, .. } = memory;
        let mut wires = Vec::new();
        for (port, Use { start, is_span, lanes }) in self.ports.iter().enumerate() {
            let (word, first) = (start / lanes.len() as u64, (start % lanes.len() as u64) as usize);
            let each = |lane: &dyn Fn(usize) -> String| (0..lanes.len()).rev().map(lane).collect();
            let written = |lane: usize| lanes[lane].1.map_or("-".repeat(mau_bits as usize), |mau| bits(mau, mau_bits));
            wires.extend([
                (stage, Wire::MemoryEnable(port), bits(1, 1)),
                (stage, Wire::MemoryAddress(port), bits(word, address_bits)),
                (stage, Wire::WrapMask(port), each(&|lane| bits((*is_span && lane < first).into(), 1))),
                (stage, Wire::WriteMask(port), each(&|lane| bits(lanes[lane].1.is_some().into(), 1))),
                (stage, Wire::WriteData(port), each(&written)),
                (stage + 1, Wire::ReadData(port), each(&|lane| bits(lanes[lane].0, mau_bits))),
            ]);
            wires.extend(is_span.then(|| (stage, Wire::NextAddress(port), bits(word.wrapping_add(1), address_bits))));
        }
        wires
    }
}
