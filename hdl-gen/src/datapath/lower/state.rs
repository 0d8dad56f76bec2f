//! Reads and writes [declared state](crate::datapath::storage), whose entries are registers.

use std::collections::BTreeMap;

use tram_osal::{Primitive, Storage};

use super::Lowering;
use crate::datapath::{Input, StorageWrite, entry_name};
use crate::netlist::Bits;

impl<'a> Lowering<'a> {
    pub(super) fn read_storage(&mut self, storage: Storage, index: Option<Bits<'a>>) -> Bits<'a> {
        let mut entry = |entry| self.input(Input::Entry(storage, entry), storage.width());
        match index.filter(|index| index.value().is_none()) {
            Some(index) => index.pick(&(0..storage.entries()).map(entry).collect::<Vec<_>>()).named(storage.name()),
            None => entry(index.and_then(Bits::value).unwrap_or(0) as usize),
        }
    }

    /// One write for each entry that any operation may change.
    pub(super) fn storage_writes(&mut self) -> Vec<StorageWrite> {
        // For each entry and each operation: its writes in order, each with whether it goes there.
        let mut entries: BTreeMap<_, BTreeMap<usize, Vec<_>>> = BTreeMap::new();
        for (user, behaviour) in self.behaviours.iter().enumerate() {
            for node in &behaviour.flat.nodes {
                let Primitive::WriteStorage(storage) = node.primitive else { continue };
                let index = node.operands.get(1).map_or(self.builder.bit(false), |&index| self.built(user, index));
                for entry in 0..storage.entries() {
                    let hits = index.equals(index.like(entry as u128));
                    if hits.value() != Some(0) {
                        let writes = entries.entry((storage, entry)).or_default().entry(user).or_default();
                        writes.push((hits, self.built(user, node.operands[0])));
                    }
                }
            }
        }
        let write = |((storage, entry), users): (_, BTreeMap<usize, Vec<(Bits<'a>, Bits<'a>)>>)| {
            let (builder, name) = (self.builder, entry_name(storage, entry));
            let hits: Vec<_> =
                users.iter().map(|(&user, all)| (user, builder.any_of(all.iter().map(|it| it.0)))).collect();
            let values: Vec<_> = users.iter().map(|(&user, all)| (user, builder.last_of(all))).collect();
            let when = (self.is_one_of(users.keys().copied()) & self.by_opcode(&hits)).named(format!("writes_{name}"));
            StorageWrite { storage, entry, when: when.net, value: self.by_opcode(&values).net }
        };
        entries.into_iter().map(write).collect()
    }
}
