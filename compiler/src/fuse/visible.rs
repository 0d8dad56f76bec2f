//! Keeps LLVM from putting code in a form in which the machine's operations cannot be found.

use tram_osal::{BinaryOp, Flat, Node, Primitive};

use super::catalogue::Traits;
use crate::frontend::Tuning;
use crate::target::Target;

/// LLVM makes a choice of a branch with this many steps, such as a minimum or a magnitude, whatever its threshold.
const SMALL_CHOICE: usize = 3;

pub(crate) fn keep_visible(mut tuning: Tuning, target: &Target) -> Tuning {
    let flats = || target.selectable().filter_map(|op| target.operations[&op].flat.as_deref());
    // It would turn a loop of such steps into a table.
    if flats().any(is_like_crc_step) {
        tuning.opt_options.push("-disable-loop-idiom-hashrecognize".into());
    }
    // A match lies within one block, so both arms of a short branch must be there.
    let chooses = |flat: &Flat| flat.nodes.iter().any(|node| node.primitive == Primitive::Select);
    if flats().any(|flat| chooses(flat) && Traits::of(flat).size > SMALL_CHOICE || is_like_crc_step(flat)) {
        tuning.select_folding = tuning.select_folding.max(Tuning::default().select_folding);
    }
    tuning
}

fn is_like_crc_step(flat: &Flat) -> bool {
    let shifts_by_one = |node: &Node| {
        matches!(node.primitive, Primitive::Binary(BinaryOp::Shl | BinaryOp::ShrU))
            && flat.nodes[node.operands[1]].primitive == Primitive::Constant(1)
    };
    flat.nodes.iter().any(shifts_by_one) && flat.nodes.iter().any(|it| it.primitive == Primitive::Binary(BinaryOp::Xor))
}
