//! Puts loads and stores on the unit's memory ports.

use tram_osal::{Access, NodeId, Primitive};

use super::Lowering;
use crate::arithmetic::integer::rotate_lanes;
use crate::datapath::lanes::{join, segments};
use crate::datapath::operators::{Logic, aligner};
use crate::datapath::{Input, MemoryShape, Wire};
use crate::netlist::{Bits, ones};

/// MAUs in the order of their addresses, still to be rotated into their lanes.
pub(super) struct Store<'a> {
    user: usize,
    port: usize,
    address: Bits<'a>,
    value: Bits<'a>,
}

impl<'a> Lowering<'a> {
    pub(super) fn load(&mut self, user: usize, node: NodeId, access: Access, address: Bits<'a>) -> Logic<'a> {
        let (memory, behaviour) = (self.memory(), &self.behaviours[user]);
        let width = behaviour.flat.nodes[node].width;
        let Some((span, before)) = memory.span(behaviour, node) else {
            let mut pieces = Vec::new();
            for address in memory.pieces(access, address) {
                let port = self.memory_port(user, address);
                if memory.has_master {
                    self.drive(user, Wire::ReadMask(port), memory.stage, memory.lane_mask(access, address));
                }
                pieces.push((address, self.read_data(port)));
            }
            return Logic::Plain(memory.loaded(access, &pieces).resize(width));
        };
        let start = self.built(user, behaviour.flat.nodes[span.parts[0].0].operands[0]);
        let port = if before == 0 { self.span_port(user, start) } else { self.free_port(user, Wire::MemoryEnable) - 1 };
        if memory.has_master && before == 0 {
            let lanes = rotate_lanes(self.builder.constant(ones(span.maus), memory.lanes), memory.offset(start), true);
            self.drive(user, Wire::ReadMask(port), memory.stage, lanes);
        }
        aligner(self.read_data(port), memory.offset(start)).map(move |word| {
            let part = word.slice(before * memory.mau_bits, access.maus * memory.mau_bits);
            memory.in_lane_order(access, part).resize(width)
        })
    }

    pub(super) fn store(&mut self, user: usize, node: NodeId, access: Access, address: Bits<'a>, value: Bits<'a>) {
        let (memory, behaviour) = (self.memory(), &self.behaviours[user]);
        let in_order = || memory.in_lane_order(access, value.resize(access.maus * memory.mau_bits));
        match memory.span(behaviour, node) {
            Some((_, 1..)) => {
                let span = self.stores.last_mut().expect("a span's first part has come");
                span.value = join([span.value, in_order()]);
            }
            Some(_) => {
                let port = self.span_port(user, address);
                self.stores.push(Store { user, port, address, value: in_order() });
            }
            // A rotator that is there anyway costs less than a multiplexer after it.
            None if self.stores_spans() => {
                let port = self.memory_port(user, memory.cut(address));
                self.stores.push(Store { user, port, address, value: in_order() });
            }
            None => {
                let words = memory.write_data(access, value);
                for (address, word) in memory.pieces(access, address).into_iter().zip(words) {
                    let port = self.memory_port(user, address);
                    self.drive(user, Wire::WriteMask(port), memory.stage, memory.lane_mask(access, address));
                    self.drive(user, Wire::WriteData(port), memory.stage, word);
                }
            }
        }
    }

    /// Builds one rotator for each port that has such stores.
    pub(super) fn rotate_stores(&mut self) {
        let mut stores = std::mem::take(&mut self.stores);
        stores.sort_by_key(|store| store.port);
        for stores in stores.chunk_by(|a, b| a.port == b.port) {
            let memory = self.memory();
            let mut chosen = |offer: &dyn Fn(&Store<'a>) -> Option<Bits<'a>>| {
                self.by_opcode(&stores.iter().filter_map(|it| Some((it.user, offer(it)?))).collect::<Vec<_>>())
            };
            let offset = chosen(&|it| Some(memory.offset(it.address))).named("store_offset");
            let lanes = |it: &Store| offset.builder().constant(ones(it.value.width / memory.mau_bits), memory.lanes);
            let mask = rotate_lanes(chosen(&|it| Some(lanes(it))).named("stored_lanes"), offset, true);
            let parts = segments(stores.iter().map(|it| it.value.width).chain([0])).into_iter();
            let value = join(
                parts.map(|(low, width)| chosen(&|it| (low < it.value.width).then(|| it.value.slice(low, width)))),
            );
            let data = rotate_lanes(value.resize(memory.word_bits()).named("stored"), offset, true);
            for &Store { user, port, .. } in stores {
                self.drive(user, Wire::WriteMask(port), memory.stage, mask);
                self.drive(user, Wire::WriteData(port), memory.stage, data);
            }
        }
    }

    fn memory(&self) -> MemoryShape {
        self.context.memory.expect("an operation that accesses memory has one")
    }

    fn stores_spans(&self) -> bool {
        self.memory().is_banked
            && self.behaviours.iter().any(|it| {
                it.spans.iter().any(|span| matches!(it.flat.nodes[span.parts[0].0].primitive, Primitive::Store(_)))
            })
    }

    fn read_data(&mut self, port: usize) -> Bits<'a> {
        self.input(Input::Wire(Wire::ReadData(port)), self.memory().word_bits())
    }

    /// Requests the first memory port that the operation does not use yet.
    fn memory_port(&mut self, user: usize, address: Bits<'a>) -> usize {
        let (memory, port) = (self.memory(), self.free_port(user, Wire::MemoryEnable));
        self.strobe(user, Wire::MemoryEnable(port), memory.stage);
        self.drive(user, Wire::MemoryAddress(port), memory.stage, memory.word_address(address));
        port
    }

    /// The same for an access that may go on into the following word.
    fn span_port(&mut self, user: usize, address: Bits<'a>) -> usize {
        let (memory, address) = (self.memory(), self.memory().cut(address));
        let (port, word) = (self.memory_port(user, address), memory.word_address(address));
        self.drive(user, Wire::NextAddress(port), memory.stage, (word + word.like(1)).named("next_word"));
        self.drive(user, Wire::WrapMask(port), memory.stage, memory.wrap_mask(address));
        port
    }
}
