//! Places blocks in layers so that wires run downwards, short and with few crossings.
//!
//! A value that skips layers gets one thin slot in each, shared by all its wires, so no wire crosses a block. Each
//! layer is then sorted and placed by where its neighbours pull it, in sweeps down and up.

use rustc_hash::FxHashMap;

use super::MARGIN;
use crate::DagNode;

const GAP: f32 = 16.0;
const LAYER_GAP: f32 = 34.0;
const SWEEPS: usize = 9;

pub(super) struct Block {
    pub node: DagNode,
    pub size: [f32; 2],
}

/// Each end is a block and a distance from its left edge. Wires are sorted by target, which follows its source.
pub(super) struct Wire {
    pub from: (usize, f32),
    pub to: (usize, f32),
    pub output: usize,
}

pub(super) struct Layout {
    pub size: [f32; 2],
    pub positions: Vec<[f32; 2]>,
    /// For each wire, the points at which it leaves and enters layers.
    pub routes: Vec<Vec<[f32; 2]>>,
}

/// A block, or a value passing through a layer.
#[derive(Default)]
struct Slot {
    layer: usize,
    width: f32,
    left: f32,
    /// Neighbours above and below, each with the distance between left edges that makes the wire straight.
    pulls: [Vec<(usize, f32)>; 2],
}

pub(super) fn arrange(blocks: &[Block], wires: &[Wire]) -> Layout {
    let layer_of = assign_layers(blocks, wires);
    let mut slots: Vec<_> = blocks
        .iter()
        .zip(&layer_of)
        .map(|(block, &layer)| Slot { layer, width: block.size[0], ..Slot::default() })
        .collect();
    let paths = thread_wires(&mut slots, wires);

    let mut layers = vec![Vec::new(); layer_of.iter().max().map_or(0, |last| last + 1)];
    slots.iter().enumerate().for_each(|(index, slot)| layers[slot.layer].push(index));
    for sweep in 0..SWEEPS {
        let downwards = sweep % 2 == 0;
        for step in 0..layers.len() {
            let layer = if downwards { step } else { layers.len() - 1 - step };
            place_layer(&mut slots, &mut layers[layer], usize::from(!downwards));
        }
    }
    let leftmost = slots.iter().map(|slot| slot.left).fold(f32::INFINITY, f32::min);
    slots.iter_mut().for_each(|slot| slot.left += MARGIN - leftmost);

    let mut bands = Vec::new();
    let mut top = MARGIN;
    for layer in &layers {
        let height = layer.iter().filter_map(|&slot| blocks.get(slot)).map(|block| block.size[1]).fold(0.0, f32::max);
        bands.push((top, top + height));
        top += height + LAYER_GAP;
    }
    let position = |(block, slot): (&Block, &Slot)| {
        let (top, bottom) = bands[slot.layer];
        [slot.left, (top + bottom - block.size[1]) / 2.0]
    };
    let route = |path: &Vec<(usize, f32)>| {
        let crossing = |&(slot, offset): &(usize, f32)| {
            let (x, (top, bottom)) = (slots[slot].left + offset, bands[slots[slot].layer]);
            [[x, top], [x, bottom]]
        };
        path.iter().flat_map(crossing).skip(1).take(2 * path.len() - 2).collect()
    };
    let right = slots.iter().map(|slot| slot.left + slot.width).fold(MARGIN, f32::max);
    Layout {
        size: [right + MARGIN, bands.last().map_or(MARGIN, |band| band.1) + MARGIN],
        positions: blocks.iter().zip(&slots).map(position).collect(),
        routes: paths.iter().map(route).collect(),
    }
}

/// Inputs first, outputs last, a constant just above its user, and the rest as early as can be.
fn assign_layers(blocks: &[Block], wires: &[Wire]) -> Vec<usize> {
    let is_source = |block: &Block| matches!(block.node, DagNode::Input(_) | DagNode::Constant(_));
    let mut layers: Vec<_> = blocks.iter().map(|block| usize::from(!is_source(block))).collect();
    for wire in wires {
        layers[wire.to.0] = layers[wire.to.0].max(layers[wire.from.0] + 1);
    }
    let is_output = |index: &usize| matches!(blocks[*index].node, DagNode::Output(_));
    let last = (0..blocks.len()).filter(|index| !is_output(index)).map(|index| layers[index] + 1).max().unwrap_or(0);
    (0..blocks.len()).filter(is_output).for_each(|index| layers[index] = last);
    for (index, _) in blocks.iter().enumerate().filter(|(_, block)| matches!(block.node, DagNode::Constant(_))) {
        layers[index] =
            wires.iter().filter(|wire| wire.from.0 == index).map(|wire| layers[wire.to.0] - 1).min().unwrap_or(0);
    }
    layers
}

/// Adds the slots that wires pass through, and gives each wire's slots with its distance from their left edges.
fn thread_wires(slots: &mut Vec<Slot>, wires: &[Wire]) -> Vec<Vec<(usize, f32)>> {
    fn link(slots: &mut [Slot], above: (usize, f32), below: (usize, f32)) {
        slots[below.0].pulls[0].push((above.0, above.1 - below.1));
        slots[above.0].pulls[1].push((below.0, below.1 - above.1));
    }
    let mut passing = FxHashMap::default();
    let mut thread = |wire: &Wire| {
        let mut path = vec![wire.from];
        for layer in slots[wire.from.0].layer + 1..slots[wire.to.0].layer {
            let slot = *passing.entry((wire.from.0, wire.output, layer)).or_insert_with(|| {
                slots.push(Slot { layer, ..Slot::default() });
                let slot = slots.len() - 1;
                link(slots, path[path.len() - 1], (slot, 0.0));
                slot
            });
            path.push((slot, 0.0));
        }
        link(slots, path[path.len() - 1], wire.to);
        path.push(wire.to);
        path
    };
    wires.iter().map(&mut thread).collect()
}

/// Sorts a layer by where its neighbours on one `side` pull, and puts each slot as near there as the others allow.
fn place_layer(slots: &mut [Slot], layer: &mut [usize], side: usize) {
    for &index in layer.iter() {
        let pulls = &slots[index].pulls;
        let pulls = if pulls[side].is_empty() { &pulls[1 - side] } else { &pulls[side] };
        if !pulls.is_empty() {
            slots[index].left =
                pulls.iter().map(|&(other, offset)| slots[other].left + offset).sum::<f32>() / pulls.len() as f32;
        }
    }
    let centre = |index: usize| slots[index].left + slots[index].width / 2.0;
    layer.sort_by(|&a, &b| centre(a).total_cmp(&centre(b)));

    // Less the room that its predecessors need, each wish must not fall below the one before. Runs that do are pooled.
    let mut pools: Vec<(f32, usize)> = Vec::new();
    let mut room = 0.0;
    for &index in layer.iter() {
        let (mut sum, mut count) = (slots[index].left - room, 1);
        while let Some((before, many)) = pools.pop_if(|(before, many)| *before / *many as f32 > sum / count as f32) {
            (sum, count) = (sum + before, count + many);
        }
        pools.push((sum, count));
        room += slots[index].width + GAP;
    }
    let starts = pools.iter().flat_map(|&(sum, count)| std::iter::repeat_n(sum / count as f32, count));
    let mut room = 0.0;
    for (&index, start) in layer.iter().zip(starts) {
        slots[index].left = start + room;
        room += slots[index].width + GAP;
    }
}
