//! Which bits of each net synthesis keeps: those that can be 1, and that something reads.
//!
//! A mask is an `i128`, whose sign stands for bit 127 and all above it. Each analysis starts from "all bits" at the
//! registers and narrows that in a few rounds, so it may keep too many but never too few.

use index_vec::{IndexVec, index_vec};

use super::flat::Flat;
use crate::netlist::{Gate, Net, Node, ones};

const ROUNDS: usize = 3;

pub(super) struct LiveBits<'a> {
    flat: &'a Flat,
    varying: IndexVec<Net, i128>,
    demanded: IndexVec<Net, i128>,
}

fn all(width: u32) -> i128 {
    ones(width) as i128
}

fn shifted_up(mask: i128, count: u32) -> i128 {
    let is_lost = mask != 0 && mask.leading_zeros() <= count;
    mask.unbounded_shl(count) | if is_lost { i128::MIN } else { 0 }
}

/// The bits up to the highest of the mask.
fn below(mask: i128) -> i128 {
    all(i128::BITS - mask.leading_zeros())
}

impl<'a> LiveBits<'a> {
    pub fn new(flat: &'a Flat) -> Self {
        let nodes = &flat.netlist.nodes;
        let everything: IndexVec<Net, i128> = nodes.iter().map(|node| all(node.width)).collect();
        let mut live = Self { flat, varying: everything.clone(), demanded: everything };
        for _ in 0..ROUNDS {
            nodes.iter_enumerated().for_each(|(net, node)| live.varying[net] &= live.forward(node));
            flat.registers.iter().for_each(|&(read, register)| live.varying[read] &= live.varying[register.next]);

            let mut demanded = index_vec![0; nodes.len()];
            let writes = flat.memories.iter().flat_map(|(memory, _)| &memory.writes);
            let whole =
                writes.flat_map(|write| [write.enable, write.address, write.data]).chain(flat.outputs.iter().copied());
            whole.for_each(|net| demanded[net] = -1);
            for &(read, register) in flat.registers.iter().filter(|&&(read, _)| live.demanded[read] != 0) {
                demanded[register.next] |= live.demanded[read];
                (demanded[register.enable], demanded[register.clear]) = (1, 1);
            }
            live.demanded = demanded;
            nodes.iter_enumerated().rev().for_each(|(net, node)| live.backward(net, node));
        }
        live
    }

    /// How many bits of the net are kept.
    pub fn count(&self, net: Net) -> u32 {
        self.count_within(net, net)
    }

    /// How many bits of the operand go into the kept bits of a gate that works bit by bit.
    pub fn count_within(&self, operand: Net, gate: Net) -> u32 {
        let node = &self.flat.netlist.nodes[operand];
        let mask = if matches!(node.gate, Gate::Constant(_)) { 0 } else { self.varying[operand] & self.demanded[gate] };
        mask.count_ones() + if mask < 0 { node.width.saturating_sub(i128::BITS) } else { 0 }
    }

    fn forward(&self, node: &Node) -> i128 {
        let (of, width) = (|at: usize| self.varying[node.operands[at]], |net: Net| self.flat.netlist.nodes[net].width);
        let any_of = |operands: &mut dyn Iterator<Item = &Net>| operands.fold(0, |mask, &net| mask | self.varying[net]);
        match node.gate {
            Gate::Constant(value) => value as i128,
            Gate::And => of(0) & of(1),
            Gate::Or | Gate::Xor => of(0) | of(1),
            Gate::ZeroExtend => of(0),
            Gate::Add => shifted_up(below(any_of(&mut node.operands.iter())), 1) | 1,
            Gate::Slice(low) => of(0).unbounded_shr(low),
            Gate::Choose | Gate::AndOr => {
                any_of(&mut node.operands.iter().skip(1).step_by(2).chain(node.operands.last()))
            }
            Gate::Concatenate => {
                node.operands.iter().fold(0, |high, &part| shifted_up(high, width(part)) | self.varying[part])
            }
            _ => -1,
        }
    }

    fn backward(&mut self, net: Net, node: &Node) {
        self.demanded[net] &= all(node.width);
        let (wanted, mut low) = (self.demanded[net], node.width);
        for (at, &operand) in node.operands.iter().enumerate().filter(|_| wanted != 0) {
            let is_select = at % 2 == 0 && at + 1 < node.operands.len();
            self.demanded[operand] |= match node.gate {
                Gate::Choose | Gate::AndOr if is_select => 1,
                Gate::Not | Gate::And | Gate::Or | Gate::Xor | Gate::Choose | Gate::AndOr | Gate::ZeroExtend => wanted,
                Gate::Add | Gate::Subtract | Gate::Multiply | Gate::SignedMultiply => below(wanted),
                Gate::Slice(low) => shifted_up(wanted, low),
                Gate::Concatenate => {
                    low -= self.flat.netlist.nodes[operand].width;
                    wanted.unbounded_shr(low)
                }
                _ => -1,
            };
        }
    }
}
