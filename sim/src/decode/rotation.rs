//! Which nodes need steps, given that the host does the up to four nodes of a rotation in one instruction.

use tram_adf::IndexVec;
use tram_osal::{Flat, NodeId};

/// How a node is computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Itself,
    /// As the first of these nodes rotated left by the second.
    Rotation([NodeId; 2]),
    /// Not at all, since only rotations use it.
    Unused,
}

pub(super) fn forms(flat: &Flat) -> IndexVec<NodeId, Form> {
    let mut forms: IndexVec<NodeId, _> = flat.nodes.iter().map(|_| Form::Unused).collect();
    flat.outputs.iter().for_each(|&output| forms[output] = Form::Itself);
    for (id, node) in flat.nodes.iter_enumerated().rev() {
        if forms[id] == Form::Itself || !node.primitive.is_pure() {
            let rotation = flat.rotation(id).map(|rotation| [rotation.value, rotation.left_count]);
            forms[id] = rotation.map_or(Form::Itself, Form::Rotation);
            rotation.as_ref().map_or(&node.operands[..], |it| it).iter().for_each(|&used| forms[used] = Form::Itself);
        }
    }
    forms
}
