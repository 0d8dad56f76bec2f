//! Loads and stores on a word-wide synchronous memory with a write mask.
//!
//! Lane *k* of a word, counted from its low bits, is the minimum addressable unit (MAU) at offset *k*. Byte order is
//! the operation's affair, so one memory serves both orders.
//!
//! A memory that vectors lie in at any alignment is *banked*: each lane has an address of its own, so one port reaches
//! the end of a word and the start of the next. The unit rotates the lanes into place.

use index_vec::IndexVec;
use tram_osal::limits::PORT_BITS;
use tram_osal::{Access, BinaryOp, ByteOrder, Flat, NodeId, Primitive};
use tram_program::encoding::index_bits;

use super::Buildable;
use super::analysis::Level;
use crate::netlist::{Bits, ones};

/// The ports of one data memory. All units that access it agree on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoryShape {
    pub mau_bits: u32,
    /// MAUs in a word: the widest aligned access, or in a banked memory the widest span.
    pub lanes: u32,
    pub is_banked: bool,
    /// Bits of a word's address.
    pub address_bits: u32,
    /// The stage that accesses memory. It is one for all loads and stores, which keeps them in the order of their
    /// triggers. It is 1, which takes memory off the buses' path, where every load has three cycles.
    pub stage: u32,
    /// Whether some addresses lie outside the memory, where it matters which lanes a load reads.
    pub has_master: bool,
}

/// Loads, or stores, that follow one another in a flat form and in memory, and may together straddle two words.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    /// Each access, with the MAUs before it.
    pub parts: Vec<(NodeId, u32)>,
    pub maus: u32,
}

/// The spans of the nodes that are built.
pub(super) fn spans(flat: &Flat, levels: &IndexVec<NodeId, Option<Level>>) -> Vec<Span> {
    // An address as a base and an offset.
    let place = |mut node: NodeId| {
        let mut offset = 0u64;
        while let (Primitive::Binary(BinaryOp::Add), &[a, b]) =
            (flat.nodes[node].primitive, &flat.nodes[node].operands[..])
        {
            match [a, b].map(|operand| flat.nodes[operand].primitive) {
                [_, Primitive::Constant(step)] => (node, offset) = (a, offset.wrapping_add(step)),
                [Primitive::Constant(step), _] => (node, offset) = (b, offset.wrapping_add(step)),
                _ => break,
            }
        }
        (node, offset)
    };
    let (mut spans, mut expected) = (Vec::<(Span, u32)>::new(), None);
    for (id, node) in flat.nodes.iter_enumerated().filter(|&(id, _)| levels[id].is_some()) {
        let (Primitive::Load(access) | Primitive::Store(access)) = node.primitive else { continue };
        let ((base, offset), stores) = (place(node.operands[0]), node.primitive.has_effect());
        match spans.last_mut().filter(|(span, _)| span.maus + access.maus <= PORT_BITS / 8) {
            Some((span, _)) if expected == Some((base, offset, stores)) => {
                span.parts.push((id, span.maus));
                span.maus += access.maus;
            }
            _ => spans.push((Span { parts: vec![(id, 0)], maus: access.maus }, access.alignment)),
        }
        expected = Some((base, offset.wrapping_add(access.maus.into()), stores));
    }
    spans.into_iter().filter(|(span, alignment)| span.maus > *alignment).map(|(span, _)| span).collect()
}

impl MemoryShape {
    /// None if none of the operations accesses memory.
    pub fn new<'a>(mau_bits: u32, max_address: u64, users: impl Iterator<Item = &'a Buildable>) -> Option<Self> {
        let (mut lanes, mut stage, mut widest_span, mut is_banked) = (None, 1, 1, false);
        for behaviour in users {
            is_banked |= behaviour.has_lanes && !behaviour.spans.is_empty();
            widest_span = behaviour.spans.iter().map(|span| span.maus).fold(widest_span, u32::max);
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
        let lanes = lanes?.max(if is_banked { widest_span.next_power_of_two() } else { 1 });
        let address_bits = index_bits(max_address.saturating_add(1)).min(32).saturating_sub(lanes.ilog2()).max(1);
        Some(Self { mau_bits, lanes, is_banked, address_bits, stage, has_master: false })
    }

    pub fn word_bits(self) -> u32 {
        self.lanes * self.mau_bits
    }

    fn offset_bits(self) -> u32 {
        self.lanes.ilog2()
    }

    /// The bits of an address that the memory has.
    pub(super) fn cut(self, address: Bits) -> Bits {
        address.resize(self.address_bits + self.offset_bits())
    }

    /// The address of each piece of an access, cut to the memory's size.
    pub(super) fn pieces(self, access: Access, address: Bits) -> Vec<Bits> {
        let address = self.cut(address);
        let offsets = (0..access.maus).step_by(piece_maus(access) as usize);
        offsets.map(|offset| address + address.like(offset.into())).collect()
    }

    pub(super) fn word_address(self, address: Bits) -> Bits {
        address.top(self.address_bits)
    }

    /// The span that one port serves this access with, and the MAUs of it that come before.
    pub fn span(self, behaviour: &Buildable, access: NodeId) -> Option<(&Span, u32)> {
        let mut spans = behaviour.spans.iter().filter(|_| self.is_banked);
        spans.find_map(|span| Some((span, span.parts.iter().find(|part| part.0 == access)?.1)))
    }

    /// The lane that an address is in.
    pub(super) fn offset(self, address: Bits) -> Bits {
        address.resize(self.offset_bits())
    }

    /// The lanes that a span from this address finds in the following word.
    pub(super) fn wrap_mask(self, address: Bits) -> Bits {
        !address.builder().constant(ones(self.lanes), self.lanes).shift_left(self.offset(address))
    }

    /// The lanes that a piece at this address covers.
    pub(super) fn lane_mask(self, access: Access, address: Bits) -> Bits {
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
    pub(super) fn in_lane_order(self, access: Access, value: Bits) -> Bits {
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
