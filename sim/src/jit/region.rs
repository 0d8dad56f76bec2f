//! Choosing the blocks that are compiled together.
//!
//! A region has one block per address. Where paths with different things in flight meet, the block is translated again
//! for a shape that accepts them all. Shapes only widen, so this ends.

use rustc_hash::FxHashMap;

use super::Sites;
use super::block::{Block, Target};
use super::flight::{Scratch, Shape};
use crate::interpreter::Core;
use crate::step::Code;

/// A region takes in no new block once it has this many cycles, since Cranelift's time grows faster than its input.
const LARGEST_REGION: u32 = 2048;

/// Nor does it grow or widen once it has followed this many things in flight through a cycle or along an edge. Vectors
/// with long latencies would otherwise make shapes of thousands, a few at a time.
const MOST_WORK: usize = 1 << 19;

pub(super) struct Region {
    pub blocks: Vec<Block>,
    places: FxHashMap<u32, usize>,
}

impl Region {
    /// The block at a hot address, and the warm ones that it leads to and that have no compiled code yet.
    pub fn grow(address: u32, shape: &Shape, core: &Core, code: &Code, sites: &Sites, scratch: &mut Scratch) -> Self {
        let mut region = Self { blocks: Vec::new(), places: FxHashMap::default() };
        let mut arrivals = std::collections::VecDeque::from([(address, shape.clone())]);
        let (mut cycles, mut work) = (0, 0);
        while work < MOST_WORK
            && let Some((address, shape)) = arrivals.pop_front()
        {
            let site = &sites.all[address as usize];
            let shape = match region.places.get(&address).map(|&index| &region.blocks[index].shape) {
                Some(expected) if expected.accepts(&shape) => continue,
                Some(expected) => expected.join(&shape),
                None if site.is_interpreted || cycles >= LARGEST_REGION || sites.version(address, &shape).is_some() => {
                    continue;
                }
                None if cycles > 0 && core.counts.instructions[address as usize] < sites.warm.into() => continue,
                None => site.versions.iter().fold(shape, |shape, (compiled, _)| shape.join(compiled)),
            };
            let block = Block::translate(address, shape, code, &core.memories, sites, scratch);
            for edge in &block.edges {
                let targets = match &edge.target {
                    Target::Fixed(target) => std::slice::from_ref(target),
                    Target::Computed { origin, .. } => &sites.all[*origin as usize].targets,
                };
                work += edge.shape.0.len() * (block.cycles as usize + targets.len());
                let targets = targets.iter().filter(|&&target| sites.may_link(address, target));
                arrivals.extend(targets.map(|&target| (target, edge.shape.clone())));
            }

            let index = *region.places.entry(address).or_insert(region.blocks.len());
            if index == region.blocks.len() {
                cycles += block.cycles;
                region.blocks.push(block);
            } else {
                region.blocks[index] = block;
            }
        }
        region
    }

    /// The index of the block at the address, if it can be entered with that shape.
    pub fn block_for(&self, address: u32, shape: &Shape) -> Option<usize> {
        self.places.get(&address).copied().filter(|&index| self.blocks[index].shape.accepts(shape))
    }
}
