//! Orders memory accesses and other effects within a region, leaving apart those that cannot overlap.

use index_vec::IndexVec;
use tram_ir::{Footprint, Line};
use tram_schedule::{Node, NodeId, Val, Work};

use crate::effects::{Dependence, EffectOrder, UnitState};
use crate::tuning::regions::ALIAS_WINDOW;

#[derive(Default)]
pub(super) struct Ordering(EffectOrder<NodeId, Val>);

type Nodes = IndexVec<NodeId, Node>;

impl Ordering {
    pub fn add_access(&mut self, nodes: &mut Nodes, id: NodeId, footprint: Footprint<Val>) {
        nodes[id].after.extend(self.0.add_access(id, footprint));
    }

    pub fn add_stateful(&mut self, nodes: &mut Nodes, id: NodeId, own: Option<UnitState>) {
        nodes[id].after.extend(self.0.add_stateful(id, own));
    }

    /// Gives a fence if the window is full. It must be among an exit's effects.
    pub fn trim(&mut self, nodes: &mut Nodes) -> Option<NodeId> {
        if self.0.access_count() < ALIAS_WINDOW {
            return None;
        }
        let after = self.0.add_fence(nodes.next_idx(), ALIAS_WINDOW / 4);
        Some(nodes.push(fence(after)))
    }

    /// Gives a fence that nothing with an effect crosses. It must be among an exit's effects.
    pub fn barrier(&mut self, nodes: &mut Nodes) -> NodeId {
        let after = self.0.add_barrier(nodes.next_idx());
        nodes.push(fence(after))
    }
}

fn fence(after: Vec<Dependence<NodeId>>) -> Node {
    Node { after, ..Node::new(Work::Fence, &[], &[], Line::default()) }
}
