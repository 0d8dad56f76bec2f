//! The state that DAGs declare.
//!
//! All of a unit's operations read and write it in one stage. They pass that stage in the order of their triggers, so
//! each sees what the last has left, even one cycle later, and the logic before and after it is pipelined as any other.

use std::ops::RangeInclusive;

use index_vec::IndexVec;
use tram_adf::OperationId;
use tram_osal::{Flat, NodeId, Primitive, Storage};

use super::analysis::Phase;
use super::{Buildable, MemoryShape, Obstacle, PRINT_STAGE};
use crate::netlist::Net;

/// The write to one entry, at the end of the [stage](super::Datapath::storage_stage).
#[derive(Clone, Copy, Debug)]
pub(crate) struct StorageWrite {
    pub storage: Storage,
    pub entry: usize,
    pub when: Net,
    pub value: Net,
}

/// What the entry's register is called.
pub(crate) fn entry_name(storage: Storage, entry: usize) -> String {
    if storage.entries() == 1 { storage.name().into() } else { format!("{}_{entry}", storage.name()) }
}

/// Whether each node depends on declared state.
pub(super) fn readers(flat: &Flat) -> IndexVec<NodeId, bool> {
    let mut reads: IndexVec<NodeId, bool> = IndexVec::new();
    for node in &flat.nodes {
        reads.push(matches!(node.primitive, Primitive::ReadStorage(_)) || node.operands.iter().any(|&it| reads[it]));
    }
    reads
}

/// The stages that suit all of the operations, which may be none.
pub(super) fn stages(behaviours: &[Buildable], memory: Option<MemoryShape>) -> RangeInclusive<u32> {
    let first = behaviours.iter().map(|behaviour| earliest(behaviour, memory)).max().unwrap_or(0);
    let last = behaviours.iter().filter_map(|behaviour| latest(behaviour, memory)).min();
    let last = last.unwrap_or(first.max(1));
    // Stage 0 shares its cycle with a move.
    first.max(last.min(1))..=last
}

/// Takes out the operations that store a loaded value, if an operation needs the state before that can have come.
pub(super) fn leave_out_misfits(
    behaviours: &mut Vec<Buildable>,
    memory: Option<MemoryShape>,
) -> impl Iterator<Item = (OperationId, Obstacle)> {
    let last = *stages(behaviours, memory).end();
    let remedy = "it puts a loaded value into state that its unit needs sooner; give the results that depend on the state \
        a latency of 3 or more, and let no address, jump or output depend on it";
    let misfits = behaviours.extract_if(.., move |behaviour| earliest(behaviour, memory) > last);
    misfits.map(|behaviour| (behaviour.opcode, Obstacle::Placement(remedy.into())))
}

/// A loaded or received value must have come before it is stored.
fn earliest(behaviour: &Buildable, memory: Option<MemoryShape>) -> u32 {
    let nodes = behaviour.flat.nodes.iter().zip(&behaviour.levels);
    let writes = nodes.filter(|(node, _)| matches!(node.primitive, Primitive::WriteStorage(_)));
    match writes.filter_map(|(_, level)| Some((*level)?.phase)).max() {
        Some(Phase::Effects) => memory.map_or(0, |memory| memory.stage + 1),
        Some(Phase::Received) => 1,
        _ => 0,
    }
}

/// The first stage in which a result or an effect needs the state.
fn latest(behaviour: &Buildable, memory: Option<MemoryShape>) -> Option<u32> {
    let results = behaviour.outputs.iter().enumerate().filter_map(|(index, output)| {
        let reads = behaviour.output_nodes(index).iter().any(|&node| behaviour.reads_storage[node]);
        reads.then_some((output.latency - 1).max(1))
    });
    let nodes = behaviour.flat.nodes.iter_enumerated();
    let built = nodes.filter(|&(id, _)| behaviour.reads_storage[id] && behaviour.levels[id].is_some());
    let effects = built.filter_map(|(_, node)| match node.primitive {
        Primitive::WriteStorage(_) => None,
        Primitive::Load(_) | Primitive::Store(_) => memory.map(|memory| memory.stage),
        Primitive::Print | Primitive::StreamWrite | Primitive::WriteInstruction => Some(PRINT_STAGE),
        primitive => primitive.has_effect().then_some(0),
    });
    results.chain(effects).min()
}
