//! Keeps LLVM from putting code in a form in which the machine's operations cannot be found.

use tram_osal::{BinaryOp, BitAnalysis, Flat, KnownBits, Node, NodeId, Primitive};
use tram_target::Target;

use crate::catalogue::Traits;
use crate::tuning::SHORT_OPERATION;

/// What the front end should do for the sake of a machine's operations.
pub struct Needs {
    /// A match lies within one block, so both arms of a short branch must be computed there.
    pub both_arms: bool,
    /// Some operation does so much at once that a loop of it may beat a table of the loop's results.
    pub may_beat_tables: bool,
    /// Some such operation shifts by a constant and masks, so it may be a step of a chain that LLVM would merge.
    pub whole_steps: bool,
}

impl Needs {
    /// Only long operations count: LLVM leaves the short ones visible by itself.
    pub fn of(target: &Target) -> Self {
        let flats = target.selectable().filter_map(|op| target.operations[&op].flat.as_deref());
        let long: Vec<_> = flats.filter(|flat| Traits::of(flat).size > SHORT_OPERATION).collect();
        Self {
            both_arms: long.iter().any(|flat| chooses(flat)),
            may_beat_tables: !long.is_empty(),
            whole_steps: long.iter().any(|flat| is_step(flat)),
        }
    }
}

/// LLVM merges only shifts by constants, so a rotation or another operation with a count is safe from it.
fn is_step(flat: &Flat) -> bool {
    use BinaryOp::{And, Or, Shl, Shr, ShrU, Xor};
    let analysis = BitAnalysis::new(flat, |_| None);
    let varying = || flat.nodes.iter_enumerated().filter(|&(id, _)| analysis.constant(id).is_none()).map(|it| it.1);
    let is_fixed_shift = |node: &Node| {
        matches!(node.primitive, Primitive::Binary(Shl | Shr | ShrU)) && analysis.constant(node.operands[1]).is_some()
    };
    varying().any(is_fixed_shift) && varying().any(|node| matches!(node.primitive, Primitive::Binary(And | Or | Xor)))
}

/// Whether C might say with a branch what the operation does: it selects, or it masks with all ones or all zeros, or
/// it multiplies by one or zero.
fn chooses(flat: &Flat) -> bool {
    let every_node = Flat { nodes: flat.nodes.clone(), outputs: flat.nodes.indices().collect() };
    let analysis = BitAnalysis::new(&every_node, |_| None);
    let known = analysis.known(|_| KnownBits::unknown(u64::BITS));
    let varies = |id: NodeId| analysis.constant(id).is_none();
    let is_flag = |&id: &NodeId| varies(id) && known[id.index()].is_flag();
    let is_mask = |&id: &NodeId| match flat.nodes[id].primitive {
        // As `-flag` and `flag - 1` are.
        Primitive::Binary(BinaryOp::Add | BinaryOp::Sub) => {
            varies(id) && flat.nodes[id].operands.iter().all(|operand| is_flag(operand) || !varies(*operand))
        }
        _ => varies(id) && known[id.index()].sign_copies() + 1 == flat.nodes[id].width.max(2),
    };
    flat.nodes.iter().any(|node| match node.primitive {
        Primitive::Select => true,
        Primitive::Binary(BinaryOp::And) => node.operands.iter().any(is_mask),
        Primitive::Binary(BinaryOp::Mul) => node.operands.iter().any(is_flag),
        _ => false,
    })
}
