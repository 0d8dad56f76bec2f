//! Orders memory accesses and other effects within a region, leaving apart those that cannot overlap.

use index_vec::IndexVec;

use crate::tuning::regions::ALIAS_WINDOW;
use tram_ir::Line;
use tram_schedule::{Node, NodeId, Val, Work};

type Footprint = tram_ir::Footprint<Val>;

#[derive(Default)]
pub(super) struct Ordering {
    accesses: Vec<(NodeId, Footprint)>,
    fence: Option<NodeId>,
    last_stateful: Option<(NodeId, i32)>,
}

type Nodes = IndexVec<NodeId, Node>;

impl Ordering {
    pub fn add_access(&mut self, nodes: &mut Nodes, id: NodeId, footprint: Footprint) {
        let conflicts = |(_, earlier): &&(NodeId, Footprint)| earlier.conflicts_with(&footprint);
        let after = self.accesses.iter().filter(conflicts).map(|&(node, earlier)| (node, i32::from(earlier.writes)));
        nodes[id].after.extend(after.chain(self.fence.map(|fence| (fence, 0))));
        self.accesses.push((id, footprint));
    }

    pub fn add_stateful(&mut self, nodes: &mut Nodes, id: NodeId) {
        nodes[id].after.extend(self.last_stateful.replace((id, 1)));
    }

    /// Gives a fence if the window is full. It must be among an exit's effects.
    pub fn trim(&mut self, nodes: &mut Nodes) -> Option<NodeId> {
        (self.accesses.len() >= ALIAS_WINDOW).then(|| self.fence_off(nodes, ALIAS_WINDOW / 4))
    }

    /// Gives a fence that nothing with an effect crosses. It must be among an exit's effects.
    pub fn barrier(&mut self, nodes: &mut Nodes) -> NodeId {
        let fence = self.fence_off(nodes, self.accesses.len());
        nodes[fence].after.extend(self.last_stateful.replace((fence, 0)));
        fence
    }

    fn fence_off(&mut self, nodes: &mut Nodes, count: usize) -> NodeId {
        let oldest = self.accesses.drain(..count).map(|(node, footprint)| (node, i32::from(footprint.writes)));
        let after = oldest.chain(self.fence.map(|fence| (fence, 0))).collect();
        *self.fence.insert(nodes.push(Node { after, ..Node::new(Work::Fence, &[], &[], Line::default()) }))
    }
}
