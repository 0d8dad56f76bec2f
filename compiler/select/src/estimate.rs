//! A block's cycles by the [cycle model](tram_target::cost), as later passes will leave the block.

use std::borrow::Cow;

use tram_ir::Inst;
use tram_target::Target;
use tram_target::cost::{Demand, Timing, dependence_bound};

use crate::chains;
use crate::context::BlockContext;
use crate::values::Values;

/// What one run of a block is expected to take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The figure that selection minimises.
    pub cycles: f32,
    /// What the dependences alone would take.
    pub dependence_bound: f32,
}

/// Prices the instructions of a block.
pub fn estimate(target: &Target, insts: &[Inst], context: &BlockContext) -> Estimate {
    let dependence_bound = dependence_bound(target, &balanced(target, insts, context), &context.carried);
    Estimate { cycles: Demand::of(target, insts, context.in_loop).cycles(dependence_bound), dependence_bound }
}

pub(crate) fn timing<'a>(target: &'a Target, insts: &[Inst], context: &BlockContext) -> Timing<'a> {
    Timing::new(target, insts, &context.carried, Demand::of(target, insts, context.in_loop).bound())
}

/// The block with each chain as its shallowest tree. A later pass does that to chains that stay plain, so it is what
/// a compound operation has to beat. The result is only for timing: its new values are not the function's.
pub(crate) fn balanced<'i>(target: &Target, insts: &'i [Inst], context: &BlockContext) -> Cow<'i, [Inst]> {
    let chains = chains::find(insts, context, target);
    if chains.is_empty() {
        return insts.into();
    }
    let (timing, mut values) = (timing(target, insts, context), Values::unused_in(insts, context));
    let mut rebuilt = Vec::new();
    for chain in &chains {
        let (terms, joiner) = chain.open(insts, target, &timing);
        let mut tree = Vec::new();
        joiner.finish(terms, &mut tree, &mut values);
        rebuilt.push((chain, tree));
    }
    chains::rewrite(insts, rebuilt).into()
}
