//! Which nodes need steps. The host does the up to four nodes of a rotation in one instruction, and the limbs of a wide
//! load or store are one access, which fails as a whole.

use tram_adf::IndexVec;
use tram_osal::{Access, BinaryOp, ByteOrder, Flat, NodeId, Primitive, mask};

use crate::memory::LONGEST;

/// The access to one limb of a vector.
const LIMB: Access = Access { maus: 8, alignment: 1, order: ByteOrder::Little };

/// How a node is computed.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Form {
    Itself,
    /// As the first of these nodes rotated left by the second.
    Rotation([NodeId; 2]),
    /// Together with these accesses to consecutive limbs, of which it is the first load or the last store.
    Run(Vec<NodeId>),
    /// By the run that it is part of.
    InRun,
    /// Not at all, since only rotations and runs use it.
    Unused,
}

/// Only memory that `has_bytes` has runs.
pub(super) fn forms(flat: &Flat, has_bytes: bool) -> IndexVec<NodeId, Form> {
    let mut forms: IndexVec<NodeId, _> = flat.nodes.iter().map(|_| Form::Unused).collect();
    flat.outputs.iter().for_each(|&output| forms[output] = Form::Itself);
    if has_bytes {
        for run in runs(flat, false).into_iter().chain(runs(flat, true)) {
            run.iter().for_each(|&access| forms[access] = Form::InRun);
            let is_store = matches!(flat.nodes[run[0]].primitive, Primitive::Store(_));
            let leader = run[if is_store { run.len() - 1 } else { 0 }];
            forms[leader] = Form::Run(run);
        }
    }
    for (id, node) in flat.nodes.iter_enumerated().rev() {
        let used = match &forms[id] {
            Form::Unused if node.primitive.is_pure() => continue,
            Form::Run(run) => [&flat.nodes[run[0]].operands[..1], &node.operands[1..]].concat(),
            Form::InRun => node.operands[1..].to_vec(),
            _ => {
                let rotation = flat.rotation(id).map(|rotation| [rotation.value, rotation.left_count]);
                forms[id] = rotation.map_or(Form::Itself, Form::Rotation);
                rotation.map_or(node.operands.to_vec(), Vec::from)
            }
        };
        for used in used {
            if forms[used] == Form::Unused {
                forms[used] = Form::Itself;
            }
        }
    }
    forms
}

/// The runs of at least two loads, or stores, that follow one another both in the flat form and in memory.
fn runs(flat: &Flat, of_stores: bool) -> Vec<Vec<NodeId>> {
    let accesses = flat.nodes.iter_enumerated().filter_map(|(id, node)| match node.primitive {
        Primitive::Load(access) if !of_stores => Some((id, access)),
        Primitive::Store(access) if of_stores => Some((id, access)),
        _ => None,
    });
    let address = |access: NodeId| flat.nodes[access].operands[0];
    let (mut runs, mut run) = (Vec::new(), Vec::new());
    for (id, access) in accesses {
        let length = run.len() as u64 * u64::from(LIMB.maus);
        let follows = run.first().is_some_and(|&first| distance(flat, address(first), address(id)) == Some(length));
        if access != LIMB || !follows || length == LONGEST {
            runs.push(std::mem::take(&mut run));
        }
        if access == LIMB {
            run.push(id);
        }
    }
    runs.into_iter().chain([run]).filter(|run| run.len() > 1).collect()
}

/// How far one address lies past another, if that is fixed.
fn distance(flat: &Flat, from: NodeId, to: NodeId) -> Option<u64> {
    let split = |address: NodeId| match (flat.nodes[address].primitive, &flat.nodes[address].operands[..]) {
        (Primitive::Binary(BinaryOp::Add), &[base, offset])
            if let Primitive::Constant(offset) = flat.nodes[offset].primitive =>
        {
            (base, offset)
        }
        _ => (address, 0),
    };
    let ((start_base, start), (base, offset)) = (split(from), split(to));
    let is_widened = flat.nodes[base].primitive == Primitive::ZeroExtend && flat.nodes[base].operands[0] == from;
    if base == from || is_widened {
        return Some(offset);
    }
    (base == start_base).then(|| offset.wrapping_sub(start) & mask(flat.nodes[to].width))
}
