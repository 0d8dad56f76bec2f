//! The dependence graph of a region, cut into blocks.
//!
//! A *block* is the nodes that one exit is the first to need. A node that no exit needs is in none,
//! and is never scheduled. So work that an exit makes pointless sinks below that exit:
//!
//! ```text
//! a = load p          block 0, because the test needs it
//! b = mul a, a        block 1, although it comes before exit 0
//! exit 0 if a
//! exit 1 with b
//! ```
//!
//! Blocks are scheduled in order, each for good, so only the edges within a block are kept.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_target::Target;

use crate::region::{NodeId, Region, Val, Work};
use crate::timing::end_of_transfer;

pub(crate) struct Graph {
    /// In source order, and without the exit's transfer.
    blocks: Vec<Vec<NodeId>>,
    block_of: IndexVec<NodeId, Option<usize>>,
    predecessors: IndexVec<NodeId, SmallVec<[NodeId; 3]>>,
    successors: IndexVec<NodeId, SmallVec<[NodeId; 3]>>,
    height: IndexVec<NodeId, i32>,
}

impl Graph {
    pub fn new(target: &Target, region: &Region) -> Self {
        let dependences = Dependences::new(target, region);
        let count = region.nodes.len();
        let mut graph = Self {
            blocks: vec![Vec::new(); region.exits.len()],
            block_of: assign_blocks(region, &dependences),
            predecessors: index_vec![SmallVec::new(); count],
            successors: index_vec![SmallVec::new(); count],
            height: index_vec![0; count],
        };
        let mut is_bound: IndexVec<Val, bool> = index_vec![false; region.values.len()];
        for &(_, value) in region.exits.iter().flat_map(|exit| &exit.bindings) {
            is_bound[value] = true;
        }
        // Backwards, so that a node's height is final before it is passed on.
        for (id, node) in region.nodes.iter_enumerated().rev() {
            let Some(block) = graph.block_of[id] else { continue };
            if region.exits[block].transfer == Some(id) {
                graph.height[id] = end_of_transfer(target, 0);
            } else {
                graph.blocks[block].push(id);
                // A result that an exit wants needs one more cycle to reach its register.
                let write_back = node.outputs.iter().any(|&value| is_bound[value]);
                let own = latency(target, node.work) + i32::from(write_back);
                graph.height[id] = graph.height[id].max(own);
            }
            for edge in dependences.of(id) {
                if graph.block_of[edge.from] == Some(block) {
                    graph.add_edge(edge, id);
                }
            }
        }
        graph.blocks.iter_mut().for_each(|block| block.reverse());
        graph
    }

    pub fn block(&self, exit: usize) -> &[NodeId] {
        &self.blocks[exit]
    }

    pub fn into_blocks(self) -> Vec<Vec<NodeId>> {
        self.blocks
    }

    pub fn is_needed(&self, node: NodeId) -> bool {
        self.block_of[node].is_some()
    }

    /// One for each edge, so a node may be there twice. The same goes for the successors.
    pub fn predecessors(&self, node: NodeId) -> &[NodeId] {
        &self.predecessors[node]
    }

    pub fn successors(&self, node: NodeId) -> &[NodeId] {
        &self.successors[node]
    }

    /// The fewest cycles from the node's trigger to the end of its block.
    pub fn height(&self, node: NodeId) -> i32 {
        self.height[node]
    }

    fn add_edge(&mut self, edge: &Edge, to: NodeId) {
        debug_assert!(edge.from < to, "a node comes after all that it depends on");
        self.height[edge.from] = self.height[edge.from].max(self.height[to] + edge.delay);
        self.predecessors[to].push(edge.from);
        self.successors[edge.from].push(to);
    }
}

pub(crate) fn latency(target: &Target, work: Work) -> i32 {
    match work {
        Work::Operation(op, _) => target.operations[&op].latency,
        Work::Select => 1,
        Work::Fence => 0,
    }
}

/// That a node must follow `from` by some cycles.
struct Edge {
    from: NodeId,
    delay: i32,
    /// Whether it reads a result, or only keeps an order.
    is_data: bool,
}

/// Every edge of the region, whether its ends are needed or not.
struct Dependences {
    producer: IndexVec<Val, Option<NodeId>>,
    /// Those into node `n` are at `starts[n]..starts[n + 1]`.
    edges: Vec<Edge>,
    starts: Vec<usize>,
}

impl Dependences {
    fn new(target: &Target, region: &Region) -> Self {
        let guard_time = target.guard_time();
        let mut producer = index_vec![None; region.values.len()];
        for (id, node) in region.nodes.iter_enumerated() {
            node.outputs.iter().for_each(|&value| producer[value] = Some(id));
        }
        let (mut edges, mut starts) = (Vec::new(), vec![0]);
        for node in &region.nodes {
            let data = |value: Val, extra: i32| {
                let from: NodeId = producer[value]?;
                let delay = latency(target, region.nodes[from].work) + extra;
                Some(Edge { from, delay, is_data: true })
            };
            edges.extend(node.inputs.iter().filter_map(|&input| data(input, 0)));
            edges.extend(node.guard.and_then(|guard| data(guard.value, guard_time)));
            for &(from, delay) in &node.after {
                edges.push(Edge { from, delay, is_data: false });
            }
            starts.push(edges.len());
        }
        Self { producer, edges, starts }
    }

    fn of(&self, node: NodeId) -> &[Edge] {
        &self.edges[self.starts[node.index()]..self.starts[node.index() + 1]]
    }
}

fn assign_blocks(region: &Region, dependences: &Dependences) -> IndexVec<NodeId, Option<usize>> {
    let mut block_of: IndexVec<NodeId, Option<usize>> = index_vec![None; region.nodes.len()];
    // Backwards, so that the first exit has the last word.
    for (index, exit) in region.exits.iter().enumerate().rev() {
        let bound = exit.bindings.iter().filter_map(|&(_, value)| dependences.producer[value]);
        for node in bound.chain(exit.transfer).chain(exit.effects.iter().copied()) {
            block_of[node] = Some(index);
        }
    }
    // Order alone keeps no node alive. So a first pass along data edges settles what is needed, and
    // a second, along all edges between needed nodes, settles when.
    for is_second_pass in [false, true] {
        for id in region.nodes.indices().rev() {
            let Some(block) = block_of[id] else { continue };
            for edge in dependences.of(id) {
                let known = block_of[edge.from];
                if edge.is_data || (is_second_pass && known.is_some()) {
                    block_of[edge.from] = Some(known.map_or(block, |known| known.min(block)));
                }
            }
        }
    }
    block_of
}
