//! Proves that an operation only moves bits about, and where each goes: a wide load or store, or the taking or setting
//! of one word of a vector.
//!
//! Each bit of each node is traced to its *wire*: a constant, a bit of an input, or a bit of memory. The trace follows
//! changes of width, masks, and shifts and selections that constants decide. Whatever else happens gives no wire, so
//! a proof holds for all inputs.

use std::sync::Arc;

use index_vec::IndexVec;
use tram_osal::{Access, BinaryOp, ByteOrder, Flat, Node, NodeId, Ports, Primitive};

use super::Meaning;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wire {
    Constant(bool),
    Input {
        operand: usize,
        bit: u32,
    },
    /// Counted from the lowest bit of the byte that input 0 points to.
    Memory(u32),
    Unknown,
}

const ZERO: Wire = Wire::Constant(false);
const ONE: Wire = Wire::Constant(true);

/// The flat form of an operation with vector operands, whose inputs and outputs count the limbs of these ports.
#[derive(Clone)]
pub(super) struct Wide {
    pub flat: Arc<Flat>,
    pub ports: Ports,
}

impl Wide {
    /// If it is a plain load or store: that, and what its address must be a multiple of.
    pub fn access(&self, bits: u32) -> Option<(Meaning, u32)> {
        let (mut loads, mut stores, mut align) = (0, Vec::new(), 1);
        for node in &self.flat.nodes {
            let (Primitive::Load(access) | Primitive::Store(access)) = node.primitive else {
                (!node.primitive.has_effect()).then_some(())?;
                continue;
            };
            let offset = self.offset(node.operands[0]).filter(|it| it.is_multiple_of(access.alignment))?;
            (8 * (offset + access.maus) <= bits && access.alignment.is_power_of_two()).then_some(())?;
            align = align.max(access.alignment);
            match node.primitive {
                Primitive::Load(_) => loads += 1,
                _ => stores.push((access, offset, node.operands[1])),
            }
        }
        let meaning = match (self.ports.inputs.len(), self.ports.outputs.len(), loads, stores.len()) {
            (1, 1, 1.., 0) => self.gives(&self.trace(None), bits, Wire::Memory).then_some(Meaning::Load(bits / 8)),
            (2, 0, 0, 1..) => {
                let (wires, mut written) = (self.trace(None), vec![Wire::Unknown; bits as usize]);
                for (access, offset, value) in stores {
                    for (bit, &wire) in (0..8 * access.maus).zip(&wires[value]) {
                        written[place(access, offset, bit) as usize] = wire;
                    }
                }
                let is_in_order = (0..).zip(written).all(|(bit, wire)| wire == Wire::Input { operand: 1, bit });
                is_in_order.then_some(Meaning::Store(bits / 8))
            }
            _ => None,
        };
        Some((meaning?, align))
    }

    /// Whether it gives the word that input 1 counts of input 0, which has so many bits.
    pub fn extracts(&self, bits: u32, word: u32) -> bool {
        let extracts = |index| {
            self.gives(&self.trace(Some(index)), word, |bit| Wire::Input { operand: 0, bit: index * word + bit })
        };
        self.ports.inputs == [bits, word] && self.ports.outputs == [word] && (0..bits / word).all(extracts)
    }

    /// Whether it gives input 0 with input 2 in place of that word.
    pub fn inserts(&self, bits: u32, word: u32) -> bool {
        let inserts = |index| {
            self.gives(&self.trace(Some(index)), bits, |bit| match bit / word == index {
                true => Wire::Input { operand: 2, bit: bit % word },
                false => Wire::Input { operand: 0, bit },
            })
        };
        self.ports.inputs == [bits, word, word] && self.ports.outputs == [bits] && (0..bits / word).all(inserts)
    }

    /// Whether the only output is these wires, with zeros above them.
    fn gives(&self, wires: &IndexVec<NodeId, Vec<Wire>>, bits: u32, wanted: impl Fn(u32) -> Wire) -> bool {
        let found = self.flat.outputs.iter().flat_map(|&limb| &wires[limb]);
        self.ports.outputs[0] >= bits
            && (0..).zip(found).all(|(bit, &wire)| wire == if bit < bits { wanted(bit) } else { ZERO })
    }

    /// How far an address lies beyond input 0.
    fn offset(&self, address: NodeId) -> Option<u32> {
        let node = Some(&self.flat.nodes[address]).filter(|node| node.width >= u32::BITS)?;
        match node.primitive {
            Primitive::Input(0) => Some(0),
            Primitive::Truncate | Primitive::ZeroExtend => self.offset(node.operands[0]),
            Primitive::Binary(BinaryOp::Add) => {
                let Primitive::Constant(step) = self.flat.nodes[node.operands[1]].primitive else { return None };
                Some(self.offset(node.operands[0])? + u32::from(u8::try_from(step).ok()?))
            }
            _ => None,
        }
    }

    /// The wires of every node, lowest first. Input 1 may be given a constant.
    fn trace(&self, index: Option<u32>) -> IndexVec<NodeId, Vec<Wire>> {
        let limbs: Vec<_> = self.ports.all_input_limbs().collect();
        let mut wires: IndexVec<NodeId, Vec<Wire>> = IndexVec::new();
        for node in &self.flat.nodes {
            let each = |wire: &dyn Fn(u32) -> Wire| (0..node.width).map(wire).collect();
            wires.push(match node.primitive {
                Primitive::Constant(bits) => constant(bits, node.width),
                Primitive::Input(limb) => match (&limbs[limb], index) {
                    (limb, Some(index)) if limb.operand == 1 => constant(index.into(), node.width),
                    (limb, _) => each(&|bit| Wire::Input { operand: limb.operand, bit: limb.offset + bit }),
                },
                Primitive::Load(access) => match self.offset(node.operands[0]) {
                    Some(offset) => each(&|bit| Wire::Memory(place(access, offset, bit))),
                    None => each(&|_| Wire::Unknown),
                },
                _ => computed(node, &wires).unwrap_or_else(|| each(&|bit| moved(node, &wires, bit as usize))),
            });
        }
        wires
    }
}

/// Where in memory a bit of an access lies.
fn place(access: Access, offset: u32, bit: u32) -> u32 {
    let byte = if access.order == ByteOrder::Little { bit / 8 } else { access.maus - 1 - bit / 8 };
    8 * (offset + byte) + bit % 8
}

fn constant(bits: u64, width: u32) -> Vec<Wire> {
    (0..width).map(|bit| Wire::Constant(bits >> bit & 1 == 1)).collect()
}

fn as_constant(wires: &[Wire]) -> Option<u64> {
    let add =
        |bits: u64, wire: &Wire| if let Wire::Constant(it) = *wire { Some(bits << 1 | u64::from(it)) } else { None };
    wires.iter().rev().try_fold(0, add)
}

/// For a node whose operands are all constants.
fn computed(node: &Node, wires: &IndexVec<NodeId, Vec<Wire>>) -> Option<Vec<Wire>> {
    let first = node.operands.first().filter(|_| node.primitive.is_pure())?;
    let mut operands = [0; 3];
    for (bits, &operand) in operands.iter_mut().zip(&node.operands) {
        *bits = as_constant(&wires[operand])?;
    }
    Some(constant(node.primitive.compute(node.width, wires[*first].len() as u32, operands)?, node.width))
}

/// One bit of any other node.
fn moved(node: &Node, wires: &IndexVec<NodeId, Vec<Wire>>, bit: usize) -> Wire {
    use BinaryOp::{And, Or, Shl, Shr, ShrU, Xor};
    let operand = |index: usize| &wires[node.operands[index]][..];
    let signed = |bit: usize| operand(0)[bit.min(operand(0).len() - 1)];
    let unsigned = |bit: usize| operand(0).get(bit).copied().unwrap_or(ZERO);
    match node.primitive {
        Primitive::Truncate | Primitive::ZeroExtend => unsigned(bit),
        Primitive::SignExtend => signed(bit),
        Primitive::Select => match operand(0)[0] {
            Wire::Constant(holds) => operand(if holds { 1 } else { 2 })[bit],
            _ => Wire::Unknown,
        },
        Primitive::Binary(operator @ (Shl | Shr | ShrU)) => {
            match (operator, as_constant(operand(1)).map(|count| count % u64::from(node.width))) {
                (_, None) => Wire::Unknown,
                (Shl, Some(count)) => bit.checked_sub(count as usize).map_or(ZERO, unsigned),
                (Shr, Some(count)) => signed(bit + count as usize),
                (_, Some(count)) => unsigned(bit + count as usize),
            }
        }
        Primitive::Binary(operator) => match (operator, operand(0)[bit], operand(1)[bit]) {
            (And, ZERO, _) | (And, _, ZERO) | (Xor, ONE, ONE) => ZERO,
            (Or, ONE, _) | (Or, _, ONE) => ONE,
            (And, ONE, other) | (And, other, ONE) | (Or | Xor, ZERO, other) | (Or | Xor, other, ZERO) => other,
            _ => Wire::Unknown,
        },
        _ => Wire::Unknown,
    }
}
