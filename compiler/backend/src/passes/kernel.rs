//! Takes a loop out of its function and schedules it, for the passes that choose among its forms.

use rustc_hash::FxHashSet;

use super::simple_loop::SimpleLoop;
use crate::generate::{Measure, Trial};
use crate::tuning::loops::LARGEST_LOOP;
use tram_ir::{Block, BlockId, Edge, End, Function, Operand};
use tram_target::Target;

/// The loop's block in an isolated function.
pub(super) const ISOLATED: BlockId = BlockId::from_raw_unchecked(1);

/// A function with nothing but the loop. What the loop reads from outside becomes its arguments.
pub(super) fn isolate(found: &SimpleLoop, whole: &Function) -> Option<Function> {
    let mut function = Function { types: whole.types.clone(), ..Function::default() };
    let mut block = (found.block.insts.len() <= LARGEST_LOOP).then(|| found.block.clone())?;
    let (back, exit) =
        (Edge { target: ISOLATED, args: found.back.args.clone() }, Edge { target: ISOLATED + 1, args: Vec::new() });
    (block.end, block.frequency) = (End::Branch(found.repeats, 31.0 / 32.0, [back, exit]), 32.0);
    // There is no frame. The offsets must stay, since they decide which accesses a cut may exchange.
    block.rewrite_operands(|operand| {
        if let Operand::Local(_, offset) = *operand {
            *operand = Operand::Const(offset as u32);
        }
    });
    let mut known: FxHashSet<_> = found.definitions().collect();
    let mut params: Vec<_> = block.operands().filter_map(Operand::value).filter(|&value| known.insert(value)).collect();
    let first: Vec<_> = block.params.iter().map(|&param| function.new_value_like(param)).collect();
    params.extend(&first);
    let end = End::Jump(Edge { target: ISOLATED, args: first.into_iter().map(Operand::from).collect() });
    let results = End::Return(found.back.args.clone());
    function.blocks.extend([
        Block { params, end, frequency: 1.0, ..Block::default() },
        block,
        Block { end: results, frequency: 1.0, ..Block::default() },
    ]);
    Some(function)
}

/// Gives nothing if the loop is wanted in hardware and cannot be.
pub(super) fn measure(isolated: &Function, in_hardware: bool, target: &Target, trial: &Trial) -> Option<Measure> {
    let mut function = isolated.clone();
    if in_hardware {
        super::hardware_loop::convert(&mut function, ISOLATED, target)?;
    }
    super::dead::remove(&mut function, target);
    super::offsets::run(&mut function, target);
    super::hoist::run(&mut function, target);
    trial.measure(function)
}
