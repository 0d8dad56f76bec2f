//! Loads and stores on a word-wide synchronous memory with a write mask.
//!
//! Lane *k* of a word, counted from its low bits, is the minimum addressable unit (MAU) at offset *k*. Byte order is
//! the operation's affair, so one memory serves both orders.

use tram_osal::{Access, ByteOrder, Primitive};
use tram_program::encoding::index_bits;

use super::Buildable;
use crate::netlist::{Bits, ones};

/// The ports of one data memory. All units that access it agree on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoryShape {
    pub mau_bits: u32,
    /// MAUs in a word: the widest aligned access.
    pub lanes: u32,
    /// Bits of a word's address.
    pub address_bits: u32,
    /// The stage that accesses memory. It is one for all loads and stores, which keeps them in the order of their
    /// triggers. It is 1, which takes memory off the buses' path, where every load has three cycles.
    pub stage: u32,
}

impl MemoryShape {
    /// None if none of the operations accesses memory.
    pub fn new<'a>(mau_bits: u32, max_address: u64, users: impl Iterator<Item = &'a Buildable>) -> Option<Self> {
        let (mut lanes, mut stage) = (None, 1);
        for behaviour in users {
            for node in &behaviour.flat.nodes {
                if let Primitive::Load(access) | Primitive::Store(access) = node.primitive {
                    lanes = lanes.max(Some(piece_maus(access)));
                }
            }
            let mut outputs = behaviour.outputs.iter().enumerate();
            if outputs.any(|(index, output)| behaviour.is_loaded(index) && output.latency < 3) {
                stage = 0;
            }
        }
        let lanes = lanes?;
        let address_bits = index_bits(max_address.saturating_add(1)).min(32).saturating_sub(lanes.ilog2()).max(1);
        Some(Self { mau_bits, lanes, address_bits, stage })
    }

    pub fn word_bits(self) -> u32 {
        self.lanes * self.mau_bits
    }

    fn offset_bits(self) -> u32 {
        self.lanes.ilog2()
    }

    /// The address of each piece of an access, cut to the memory's size.
    pub(super) fn pieces(self, access: Access, address: Bits) -> Vec<Bits> {
        let address = address.resize(self.address_bits + self.offset_bits());
        let offsets = (0..access.maus).step_by(piece_maus(access) as usize);
        offsets.map(|offset| address + address.like(offset.into())).collect()
    }

    pub(super) fn word_address(self, address: Bits) -> Bits {
        address.top(self.address_bits)
    }

    /// The lanes that a piece at this address writes.
    pub(super) fn write_mask(self, access: Access, address: Bits) -> Bits {
        let maus = piece_maus(access);
        let mut mask = address.builder().constant(ones(maus), maus);
        for bit in maus.ilog2()..self.offset_bits() {
            mask = address.bit(bit).mux(mask.padded(mask.width), mask.resize(2 * mask.width)).named("lanes");
        }
        mask
    }

    /// The word that each piece of a store writes: its part of the value, in every place where it could lie.
    pub(super) fn write_data(self, access: Access, value: Bits) -> Vec<Bits> {
        let value = self.in_lane_order(access, value.resize(access.maus * self.mau_bits));
        let (maus, bits) = (piece_maus(access), piece_maus(access) * self.mau_bits);
        let piece = |low| value.builder().concatenate(&vec![value.slice(low, bits); (self.lanes / maus) as usize]);
        (0..value.width).step_by(bits as usize).map(piece).collect()
    }

    /// The loaded value, from the address and the word of each piece.
    pub(super) fn loaded<'a>(self, access: Access, pieces: &[(Bits<'a>, Bits<'a>)]) -> Bits<'a> {
        let select = |&(address, mut word): &(Bits<'a>, Bits<'a>)| {
            for bit in (piece_maus(access).ilog2()..self.offset_bits()).rev() {
                let half = word.width / 2;
                word = address.bit(bit).mux(word.top(half), word.resize(half)).named(format!("loaded_{half}"));
            }
            word
        };
        let parts: Vec<_> = pieces.iter().rev().map(select).collect();
        self.in_lane_order(access, parts[0].builder().concatenate(&parts))
    }

    /// Converts between a value and its MAUs in address order, in either direction.
    fn in_lane_order(self, access: Access, value: Bits) -> Bits {
        if access.order == ByteOrder::Little {
            return value;
        }
        let maus: Vec<_> = (0..access.maus).map(|mau| value.slice(mau * self.mau_bits, self.mau_bits)).collect();
        value.builder().concatenate(&maus)
    }
}

/// An access that may straddle words is made of aligned pieces of this size, each on a port of its own.
fn piece_maus(access: Access) -> u32 {
    access.maus.min(access.alignment).max(1)
}
