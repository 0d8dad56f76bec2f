//! The state that a unit's operations declare. Each entry has a slot.

use tram_adf::UnitId;
use tram_osal::{Flat, Node, Primitive, Storage};

use super::{Decoder, allocate, bits};
use crate::step::{Role, Slot, Stored};

/// The entry that a read or a write of storage names, unless it is computed.
pub(super) fn fixed_entry(flat: &Flat, node: &Node) -> Option<Slot> {
    let place = usize::from(matches!(node.primitive, Primitive::WriteStorage(_)));
    match node.operands.get(place).map(|&index| flat.nodes[index].primitive) {
        None => Some(0),
        Some(Primitive::Constant(entry)) => Some(entry as Slot),
        Some(_) => None,
    }
}

impl Decoder<'_> {
    /// Gives slots to what an operation of the unit keeps. All must have been declared before any is decoded.
    pub(super) fn declare_storage(&mut self, unit: UnitId, flat: &Flat) {
        for node in &flat.nodes {
            let (Primitive::ReadStorage(storage) | Primitive::WriteStorage(storage)) = node.primitive else { continue };
            let roles = &mut self.code.roles;
            let stored = self.code.storage.entry((unit, storage)).or_insert_with(|| {
                let first = roles.len() as Slot;
                (0..storage.entries()).for_each(|_| _ = allocate(roles, Role::State(bits(storage.width()))));
                Stored { first, is_indexed: false }
            });
            stored.is_indexed |= fixed_entry(flat, node).is_none();
        }
    }

    pub(super) fn stored(&self, unit: UnitId, storage: Storage) -> Stored {
        self.code.storage[&(unit, storage)]
    }

    /// The slot that a read or a write of storage can use like any other.
    pub(super) fn entry_slot(&self, unit: UnitId, flat: &Flat, node: &Node) -> Option<Slot> {
        let (Primitive::ReadStorage(storage) | Primitive::WriteStorage(storage)) = node.primitive else { return None };
        let Stored { first, is_indexed } = self.stored(unit, storage);
        fixed_entry(flat, node).filter(|_| !is_indexed).map(|entry| first + entry)
    }
}
