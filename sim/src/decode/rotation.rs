//! Finding rotations. They are no primitive, so each takes up to four nodes, but the host has one instruction for it.

use tram_adf::IndexVec;
use tram_osal::{BinaryOp, Flat, Node, NodeId, Primitive};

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
            let rotation = rotation(flat, node);
            forms[id] = rotation.map_or(Form::Itself, Form::Rotation);
            rotation.as_ref().map_or(&node.operands[..], |it| it).iter().for_each(|&used| forms[used] = Form::Itself);
        }
    }
    forms
}

fn rotation(flat: &Flat, node: &Node) -> Option<[NodeId; 2]> {
    let operands =
        |node: &Node, op| (node.primitive == Primitive::Binary(op)).then(|| [node.operands[0], node.operands[1]]);
    let constant =
        |id: NodeId| if let Primitive::Constant(value) = flat.nodes[id].primitive { Some(value) } else { None };
    let negates =
        |x: NodeId, y| operands(&flat.nodes[x], BinaryOp::Sub).is_some_and(|[a, b]| constant(a) == Some(0) && b == y);
    let [first, second] = operands(node, BinaryOp::Or)?;
    [[first, second], [second, first]].into_iter().find_map(|[left, right]| {
        let [a, count] = operands(&flat.nodes[left], BinaryOp::Shl)?;
        let [also_a, rest] = operands(&flat.nodes[right], BinaryOp::ShrU)?;
        let sum = constant(count).zip(constant(rest)).map(|(count, rest)| count.wrapping_add(rest));
        (a == also_a && (sum == Some(node.width.into()) || negates(count, rest) || negates(rest, count)))
            .then_some([a, count])
    })
}
