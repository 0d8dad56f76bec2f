//! Keeps LLVM from putting code in a form in which the machine's operations cannot be found.

use tram_osal::{BinaryOp, Flat, Node, Primitive};

use super::catalogue::Traits;
use tram_target::Target;

/// LLVM makes a choice of a branch with this many steps, such as a minimum or a magnitude, whatever its threshold.
const SMALL_CHOICE: usize = 3;

/// What LLVM must do, or leave undone, for the sake of a machine's operations.
pub struct Needs {
    /// It would turn a loop of some operation's steps into a table.
    pub no_tables: bool,
    /// A match lies within one block, so both arms of a short branch must be computed there.
    pub both_arms: bool,
}

impl Needs {
    pub fn of(target: &Target) -> Self {
        let flats = || target.selectable().filter_map(|op| target.operations[&op].flat.as_deref());
        let chooses = |flat: &Flat| flat.nodes.iter().any(|node| node.primitive == Primitive::Select);
        let no_tables = flats().any(is_like_crc_step);
        let both_arms = no_tables || flats().any(|flat| chooses(flat) && Traits::of(flat).size > SMALL_CHOICE);
        Self { no_tables, both_arms }
    }
}

fn is_like_crc_step(flat: &Flat) -> bool {
    let shifts_by_one = |node: &Node| {
        matches!(node.primitive, Primitive::Binary(BinaryOp::Shl | BinaryOp::ShrU))
            && flat.nodes[node.operands[1]].primitive == Primitive::Constant(1)
    };
    flat.nodes.iter().any(shifts_by_one) && flat.nodes.iter().any(|it| it.primitive == Primitive::Binary(BinaryOp::Xor))
}
