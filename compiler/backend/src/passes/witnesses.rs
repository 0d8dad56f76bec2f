//! Finds the loads that cannot fault because an access close to them has been reached: its *witness*.
//!
//! Once `p->length` is read, `p->next` can be read too, before the branch that decides whether it is needed. The address
//! is within memory, since the layout keeps a margin round all that a program uses, and aligned, since the witness's is.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_ir::{Inst, Shape, is_neighbour};
use tram_target::Target;

use crate::linear::{Linears, Terms};
use crate::tuning::passes::MOST_WITNESSES;

/// For instructions along one path. `Mark` is whatever tells where one stands.
pub(crate) struct Witnesses<Mark> {
    linears: Linears,
    /// By the terms of their addresses. Oldest first.
    seen: FxHashMap<Terms, SmallVec<[Witness<Mark>; 2]>>,
}

struct Witness<Mark> {
    /// The constant of its address.
    offset: i64,
    shape: Shape,
    mark: Mark,
}

impl<Mark> Default for Witnesses<Mark> {
    fn default() -> Self {
        Self { linears: Linears::default(), seen: FxHashMap::default() }
    }
}

impl<Mark: Copy> Witnesses<Mark> {
    /// Takes the next instruction. For a plain load, gives the mark of its first witness.
    pub fn visit(&mut self, inst: &Inst, mark: Mark, target: &Target) -> Option<Mark> {
        self.linears.add(inst, target);
        inst.access.filter(|access| access.space == 0 && !access.volatile)?;
        let (span, effects) = (self.linears.span(inst, target)?, target.operations[&inst.op.operation()?].effects);
        let seen = self.seen.entry(span.address.terms).or_default();
        let vouches =
            |it: &&Witness<Mark>| is_neighbour(it.shape, span.address.constant.wrapping_sub(it.offset), span.shape);
        let found = seen.iter().find(vouches).map(|it| it.mark);
        if inst.vouches_for_neighbours() && seen.len() < MOST_WITNESSES {
            seen.push(Witness { offset: span.address.constant, shape: span.shape, mark });
        }
        found.filter(|_| !effects.is_observable() && !effects.traps && inst.guard.is_none())
    }
}
