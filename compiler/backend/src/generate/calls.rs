//! The call graph. It decides which functions need a stack, and the order in which callers learn about callees.

use index_vec::{IndexVec, index_vec};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::tuning::regions::RECURSION_FACTOR;
use tram_ir::{Module, SymbolId};

index_vec::define_index_type! {
    /// Functions that can all call one another, or one function. Callees' groups come before their callers'.
    pub(crate) struct GroupId = u32;
}

#[derive(Default)]
pub(crate) struct Group {
    pub functions: Vec<SymbolId>,
    /// The other groups that it calls.
    pub callees: Vec<GroupId>,
    pub is_recursive: bool,
    /// Estimated calls in one run.
    pub frequency: f32,
}

pub(crate) struct CallGraph {
    pub groups: IndexVec<GroupId, Group>,
    /// By symbol, and lastly for the unknown callee, which calls every function whose address is taken.
    group_of: Vec<GroupId>,
}

impl CallGraph {
    pub fn new(module: &Module) -> Self {
        let graph = edges(module);
        let mut calls = Self { groups: IndexVec::new(), group_of: vec![GroupId::new(0); graph.node_count()] };
        let components = petgraph::algo::kosaraju_scc(&graph);
        for nodes in &components {
            let id = calls.groups.next_idx();
            nodes.iter().for_each(|node| calls.group_of[node.index()] = id);
            let symbols = nodes.iter().map(|node| SymbolId::new(node.index()));
            let functions =
                symbols.filter(|&symbol| symbol < module.symbols.len() && module.function(symbol).is_some());
            let called = nodes.iter().flat_map(|&node| graph.neighbors(node)).map(|node| calls.group_of[node.index()]);
            let (own, callees): (Vec<_>, _) = called.partition(|&group| group == id);
            calls.groups.push(Group {
                functions: functions.collect(),
                callees,
                is_recursive: !own.is_empty(),
                frequency: 0.0,
            });
        }
        let mut entries: IndexVec<GroupId, f32> = index_vec![0.0; calls.groups.len()];
        for (id, group) in calls.groups.iter_mut_enumerated().rev() {
            let frequency = if entries[id] > 0.0 { entries[id] } else { 1.0 };
            let counted = group.functions.iter().filter_map(|&symbol| module.function(symbol)?.calls).reduce(f32::max);
            let estimated = frequency * if group.is_recursive { RECURSION_FACTOR } else { 1.0 };
            group.frequency = counted.unwrap_or(estimated).min(1e15);
            for edge in components[id.index()].iter().flat_map(|&node| graph.edges(node)) {
                entries[calls.group_of[petgraph::visit::EdgeRef::target(&edge).index()]] +=
                    group.frequency * edge.weight();
            }
        }
        calls
    }

    /// The group of a function, or of the unknown callee.
    pub fn group_of(&self, function: Option<SymbolId>) -> GroupId {
        self.group_of[function.map_or(self.group_of.len() - 1, SymbolId::index)]
    }
}

/// An edge for each call, weighted by how often it runs for each call of the caller.
fn edges(module: &Module) -> DiGraph<(), f32> {
    let mut graph = DiGraph::new();
    (0..=module.symbols.len()).for_each(|_| _ = graph.add_node(()));
    let (unknown, node) = (NodeIndex::new(module.symbols.len()), |symbol: SymbolId| NodeIndex::new(symbol.index()));
    for (id, function) in module.functions() {
        for (block, call) in function.blocks.iter().flat_map(|block| block.insts.iter().map(move |inst| (block, inst)))
        {
            if call.is_call() {
                graph.add_edge(node(id), module.callee(call).map_or(unknown, node), block.frequency);
            }
        }
    }
    let taken = module.address_taken();
    taken.iter().for_each(|&symbol| _ = graph.add_edge(unknown, node(symbol), 1.0 / taken.len() as f32));
    graph
}
