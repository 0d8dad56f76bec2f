//! Memory accesses without branches.
//!
//! An address is masked to its memory's mapping, so the access is safe whatever it is. Whether it was *legal* is
//! gathered for all accesses of one kind in a block, at the price of one operator each, and tested once.

use tram_adf::SpaceId;
use tram_osal::{Access, BinaryOp, ByteOrder, Comparison};

use super::values::{Bank, Op, Truth, Value, Values, ZERO};
use crate::memory::{Geometry, Interior, LONGEST};

/// The accesses of one kind in one block.
#[derive(Clone, Copy)]
pub(super) struct Accessor {
    bank: Bank,
    access: Access,
    geometry: Geometry,
    /// The `or` of all their distances from the memory's origin.
    all_bits: Value,
    /// The greatest of their distances from its first address.
    farthest: Value,
    /// For a memory with an interior: the `or` of the distances from its start, and the last pointers that went in.
    all_inside: Value,
    pointers: [Value; 4],
    /// Not zero if any of them was illegal.
    pub trouble: Value,
}

impl Accessor {
    pub fn new(space: SpaceId, access: Access, geometry: Geometry) -> Self {
        let (bank, pointers) = (Bank::Memory(space), [ZERO; 4]);
        Self { bank, access, geometry, all_bits: ZERO, farthest: ZERO, all_inside: ZERO, pointers, trouble: ZERO }
    }

    /// The address less a base. One below the base wraps round to beyond the memory.
    fn distance(&self, values: &mut Values, address: Value, base: u64) -> Value {
        let is_wide = values.bits(address) > 32 || self.geometry.last >= u32::MAX.into();
        values.with(BinaryOp::Sub, if is_wide { 64 } else { 32 }, address, base)
    }

    /// Notes an access that is made if `when` is true.
    pub fn check(&mut self, values: &mut Values, when: Truth, address: Value) {
        let Geometry { first, last, origin, capacity, .. } = self.geometry;
        let Access { maus, alignment, .. } = self.access;
        let reach = (last - first).checked_sub(u64::from(maus) - 1);
        let is_legal = |address: u64| {
            address.is_multiple_of(alignment.into()) && reach.is_some_and(|reach| address.wrapping_sub(first) <= reach)
        };
        if values.as_constant(address).is_some_and(is_legal) {
            return;
        }
        let from_origin = self.distance(values, address, origin);
        let from_origin = values.select(when, from_origin, ZERO);
        self.all_bits = values.or(self.all_bits, from_origin);
        let misaligned = u64::from(alignment) - 1;
        self.trouble = if let Some(interior) = self.geometry.interior {
            let outside = self.outside(values, when, address, interior);
            let misaligned = values.with(BinaryOp::And, 64, self.all_bits, misaligned);
            values.or(outside, misaligned)
        } else if first == origin && last - first == capacity - 1 && maus == alignment {
            values.with(BinaryOp::And, 64, self.all_bits, !(capacity - 1) | misaligned)
        } else {
            let from_first = self.distance(values, address, first);
            let from_first = values.select(when, from_first, ZERO);
            self.farthest = values.max(self.farthest, from_first);
            let outside = reach.map_or(Truth::ALWAYS, |reach| values.holds(Comparison::GtU, self.farthest, reach));
            let (outside, misaligned) =
                (values.number(outside), values.with(BinaryOp::And, 64, self.all_bits, misaligned));
            values.or(outside, misaligned)
        };
    }

    /// Not zero unless all accesses so far are near the interior. Those at small offsets from one pointer share a test.
    fn outside(&mut self, values: &mut Values, when: Truth, address: Value, interior: Interior) -> Value {
        let is_small =
            |offset| values.as_constant(offset).is_some_and(|it| (it as i32).unsigned_abs() <= interior.margin);
        let pointer = match values.nodes[address].op {
            Op::Binary { op: BinaryOp::Add, wide: false, a, b } if is_small(b) => a,
            _ => address,
        };
        let distance = values.with(BinaryOp::Sub, 32, pointer, interior.start.into());
        let distance = values.select(when, distance, ZERO);
        if !self.pointers.contains(&distance) {
            self.pointers.rotate_right(1);
            (self.pointers[0], self.all_inside) = (distance, values.or(self.all_inside, distance));
        }
        values.with(BinaryOp::ShrU, 32, self.all_inside, interior.size.ilog2().into())
    }

    /// A place in the mapping, in MAUs, that is right if the address is legal.
    fn index(&self, values: &mut Values, address: Value) -> Value {
        let distance = self.distance(values, address, self.geometry.origin);
        values.with(BinaryOp::And, 64, distance, self.geometry.capacity - 1)
    }

    fn offset_of_part(&self, values: &mut Values, index: Value, part: u64) -> Value {
        let index = values.with(BinaryOp::Add, 64, index, part);
        values.with(BinaryOp::Shl, 64, index, self.geometry.mau_shift.into())
    }

    fn in_order(&self, values: &mut Values, value: Value) -> Value {
        let bytes = self.access.maus as u8;
        match self.access.order {
            ByteOrder::Big if bytes > 1 => values.pure(Op::SwapBytes { bytes, a: value }, 8 * bytes),
            _ => value,
        }
    }

    pub fn load(&self, values: &mut Values, address: Value) -> Value {
        let Self { bank, access, geometry, .. } = *self;
        let index = self.index(values, address);
        if geometry.mau_bits == 8 {
            let bytes = access.maus as u8;
            let value = values.access(Op::Read { bank, bytes, offset: index }, 8 * bytes);
            return self.in_order(values, value);
        }
        geometry.parts(access).fold(ZERO, |value, (part, shift)| {
            let offset = self.offset_of_part(values, index, part);
            let mau = values.access(Op::Read { bank, bytes: 1 << geometry.mau_shift, offset }, geometry.mau_bits);
            let mau = values.with(BinaryOp::Shl, 64, mau, shift.into());
            values.or(value, mau)
        })
    }

    /// The limbs of a run.
    pub fn load_run(&self, values: &mut Values, address: Value) -> Vec<Value> {
        let index = self.index(values, address);
        let (mut limbs, bank) = (Vec::new(), self.bank);
        for part in (0..self.access.maus).step_by(16) {
            let offset = self.offset_of_part(values, index, part.into());
            let bytes = (self.access.maus - part).min(16) as u8;
            match values.access(Op::Read { bank, bytes, offset }, 8 * bytes) {
                limb if bytes == 8 => limbs.push(limb),
                vector => limbs.extend([false, true].map(|is_high| values.limb(vector, is_high))),
            }
        }
        limbs
    }

    /// Unless `when` is true, a store goes into the slack after the memory.
    fn store_index(&self, values: &mut Values, when: Truth, address: Value) -> Value {
        let (index, nowhere) = (self.index(values, address), values.constant(self.geometry.capacity + LONGEST));
        values.select(when, index, nowhere)
    }

    pub fn store_run(&self, values: &mut Values, when: Truth, address: Value, limbs: &[Value]) {
        let index = self.store_index(values, when, address);
        for (part, pair) in (0..).step_by(16).zip(limbs.chunks(2)) {
            let value = if let [low, high] = *pair { values.join(low, high) } else { pair[0] };
            let offset = self.offset_of_part(values, index, part);
            values.access(Op::Write { bank: self.bank, bytes: 8 * pair.len() as u8, offset, value }, 0);
        }
    }

    pub fn store(&self, values: &mut Values, when: Truth, address: Value, value: Value) {
        let Self { bank, access, geometry, .. } = *self;
        let index = self.store_index(values, when, address);
        if geometry.mau_bits == 8 {
            let value = self.in_order(values, value);
            values.access(Op::Write { bank, bytes: access.maus as u8, offset: index, value }, 0);
            return;
        }
        for part in 0..access.maus.into() {
            let shift = geometry.parts(access).find(|&(other, _)| other == part).map(|(_, shift)| shift);
            let mau = shift.map_or(ZERO, |shift| values.with(BinaryOp::ShrU, 64, value, shift.into()));
            let (value, offset) = (values.cut(mau, geometry.mau_bits), self.offset_of_part(values, index, part));
            values.access(Op::Write { bank, bytes: 1 << geometry.mau_shift, offset, value }, 0);
        }
    }
}
