//! The *lane form* of an operation: what it computes, in the 128-bit vector instructions that every host has.
//!
//! A flat form has its lanes unrolled into scalar primitives, and this puts them together again. It goes by the
//! primitives alone, so it serves a user's operations as it does the shipped ones.
//!
//! 1. The primitives become [terms](terms): integers with known ranges, in which the shifts and masks that take lanes
//!    apart have cancelled those that put them together.
//! 2. Each 128 bits of a result are cut into lanes of every width in turn, and like terms are [packed](pack) from the
//!    top down. The cheapest way wins.
//! 3. What is [scalar](scalar) is searched for sums, minima and maxima of like terms, which become reductions.

mod form;
mod pack;
mod pick;
mod scalar;
mod terms;
#[cfg(test)]
mod tests;
mod translate;

use std::ops::Range;

use rustc_hash::FxHashMap;
use tram_osal::{Flat, Node, NodeId, Primitive};

use crate::step::Slot;
use form::Instructions;
pub(crate) use form::{Instruction, LaneOp, Place};
use terms::{TermId, Terms};

/// Bits in a vector of the host.
const VECTOR: u32 = 128;

/// Larger flat forms are left as they are.
const MOST_NODES: usize = 1 << 15;

/// The search gives up after this many steps for each node.
const FUEL_PER_NODE: usize = 64;

/// Straight-line code that computes an operation's results.
pub(crate) struct LaneForm {
    pub instructions: index_vec::IndexVec<Place, Instruction>,
    /// For each limb of the results.
    pub results: Vec<Place>,
}

/// Where the value of an input or of declared state lies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub slot: Slot,
    /// All limbs of the port that it is part of.
    pub port: Range<Slot>,
}

struct Recovery {
    terms: Terms,
    code: Instructions,
    packed: FxHashMap<(Vec<TermId>, u32), Option<Place>>,
    scalars: FxHashMap<(TermId, u32), Place>,
    fuel: usize,
}

impl LaneForm {
    /// The lane form, if there is one that is clearly shorter. Each result is the nodes of its limbs, with none for a
    /// limb of zeros. `origin` tells which nodes are read from slots.
    pub fn recover(
        flat: &Flat,
        results: &[Vec<Option<NodeId>>],
        origin: impl Fn(&Node) -> Option<Origin>,
    ) -> Option<Self> {
        if flat.nodes.len() > MOST_NODES {
            return None;
        }
        let (terms, of_node) = translate::translate(flat, origin)?;
        let (packed, scalars) = Default::default();
        let fuel = FUEL_PER_NODE * flat.nodes.len();
        let mut recovery = Recovery { terms, code: Instructions::default(), packed, scalars, fuel };
        let mut places = Vec::new();
        for pair in results.iter().flat_map(|limbs| limbs.chunks(2)) {
            let terms = &mut recovery.terms;
            let exact = |limb: &Option<NodeId>| match *limb {
                Some(node) => terms.cut(of_node[node], flat.nodes[node].width, false),
                None => terms.constant(0),
            };
            let limbs: Vec<_> = pair.iter().map(exact).collect();
            let best = recovery.cheapest(&limbs)?;
            recovery.code.keep(&best);
            places.extend(best);
        }
        let is_free = |node: &&Node| {
            matches!(node.primitive, Primitive::Input(_) | Primitive::Constant(_) | Primitive::ZeroExtend)
        };
        let (cost, scalar_cost) = (recovery.code.kept_cost(), flat.nodes.iter().filter(|it| !is_free(it)).count());
        let form = recovery.code.finish(&places);
        let has_lanes = form.instructions.iter().any(|it| matches!(it, Instruction::Lanes { .. }));
        (has_lanes && 3 * cost <= 2 * scalar_cost).then_some(form)
    }
}

impl Recovery {
    /// The best way to compute one or two limbs.
    fn cheapest(&mut self, limbs: &[TermId]) -> Option<Vec<Place>> {
        let mut ways: Vec<_> = [8, 16, 32, 64].into_iter().filter_map(|bits| self.in_lanes(limbs, bits)).collect();
        ways.extend(limbs.iter().map(|&limb| self.unsigned(limb)).collect::<Option<Vec<_>>>());
        ways.into_iter().min_by_key(|way| self.code.extra_cost(way))
    }

    fn in_lanes(&mut self, limbs: &[TermId], bits: u32) -> Option<Vec<Place>> {
        let tops = (0..).step_by(64).zip(limbs).map(|(start, &limb)| (start, self.terms.significant(limb)));
        let used = tops.filter(|&(_, top)| top > 0).map(|(start, top)| start + top).max()?.next_multiple_of(bits);
        let lane = |start: u32| self.terms.field(limbs[start as usize / 64], start % 64, bits, false);
        let lanes: Vec<_> = (0..used).step_by(bits as usize).map(lane).collect();
        let vector = self.pack(&lanes, bits).filter(|_| lanes.len() > 1)?;
        let limb = |half: u32| {
            let limb = self.code.add(Instruction::Limb { vector, is_high: half == 1 });
            self.code.cut(limb, used.saturating_sub(64 * half))
        };
        Some((0..limbs.len() as u32).map(limb).collect())
    }

    /// None once the search has gone on for too long.
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(steps)?;
        Some(())
    }
}
