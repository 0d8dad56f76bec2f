//! Where the instruction for a match goes. It does at one point what its roots, loads and stores did at several, so
//! whatever lay between them must go before it or after it.

use rustc_hash::FxHashSet;

use super::catalogue::Pattern;
use super::graph::{Graph, Node, State};
use super::matches::Match;
use super::values::Values;
use tram_ir::{Access, Footprint, Inst, Object, Op, Operand};

/// Joining work from further apart would hold its values in registers for too long.
const LONGEST_SPAN: usize = 1024;

/// The new order of a stretch of the block.
pub(super) struct Placement {
    start: usize,
    before: Vec<usize>,
    after: Vec<usize>,
}

impl Placement {
    /// Nothing if something would have to go on both sides.
    pub fn find(graph: &Graph, candidate: &Match) -> Option<Self> {
        let is_root = |node: usize| candidate.roots().any(|root| root == node);
        let is_member = |node: usize| {
            let Node { state, effects, .. } = graph.nodes[node];
            let is_bound = state == State::Original && (effects.touches_memory() || effects.traps);
            is_root(node) || is_bound && candidate.nodes.binary_search(&node).is_ok()
        };
        let places = || candidate.nodes.iter().filter(|&&node| is_member(node)).map(|&node| graph.places[node]);
        let (start, end) = (places().min()?, places().max()?);
        let stores = candidate.roots().filter(|&root| graph.nodes[root].effects.writes_memory);
        if end - start > LONGEST_SPAN || !stores.map(|root| graph.places[root]).is_sorted() {
            return None;
        }

        let mut placement = Self { start, before: Vec::new(), after: Vec::new() };
        let mut late_values = FxHashSet::default();
        let (mut members, mut late): (Vec<&Node>, Vec<&Node>) = Default::default();
        for &id in &graph.order[start..=end] {
            let node = &graph.nodes[id];
            let conflicts = |others: &[&Node]| has_effects(node) && others.iter().any(|other| must_follow(node, other));
            let mut is_late = is_root(id) || node.inst.operands().any(|operand| late_values.contains(&operand));
            if node.state == State::Removed {
                is_late = false;
            } else if is_member(id) {
                // The operation's loads see memory as it was before its stores.
                let reads_own_store = |other: &&Node| other.effects.writes_memory && must_follow(node, other);
                if conflicts(&late) || node.effects.reads_memory && members.iter().any(reads_own_store) {
                    return None;
                }
                members.push(node);
            } else if is_late || conflicts(&members) || conflicts(&late) {
                is_late = true;
                late.extend(has_effects(node).then_some(node));
            }
            if is_late {
                late_values.extend(node.inst.outputs.iter().map(|&output| Operand::Value(output)));
            }
            if is_late { &mut placement.after } else { &mut placement.before }.push(id);
        }
        candidate.inputs.iter().flatten().all(|input| !late_values.contains(input)).then_some(placement)
    }

    /// Puts the operation in the node `anchor`, one of the roots, and removes what it makes needless.
    pub fn apply(self, graph: &mut Graph, candidate: &Match, pattern: &Pattern, anchor: usize, values: &mut Values) {
        let output = |root: &Option<usize>| root.map_or_else(|| values.fresh(), |it| graph.nodes[it].inst.outputs[0]);
        let outputs: Vec<_> = candidate.roots[..pattern.output_count].iter().map(output).collect();
        let mut inst =
            Inst::new(Op::Machine(pattern.op), &candidate.operands(), &outputs, graph.nodes[anchor].inst.line);
        let accessing = candidate.nodes.iter().map(|&node| &graph.nodes[node]).filter(|it| it.effects.touches_memory());
        inst.access = accessing.map(|node| node.inst.access.unwrap_or_default()).reduce(common_access);
        graph.replace(candidate.roots(), anchor, inst);
        graph.nodes[anchor].adapter = candidate.adapter.map(|adapter| (adapter, values.fresh()));

        let after = self.after.into_iter().filter(|&node| node != anchor);
        for (place, node) in (self.start..).zip(self.before.into_iter().chain([anchor]).chain(after)) {
            (graph.order[place], graph.places[node]) = (node, place);
        }
    }
}

fn has_effects(node: &Node) -> bool {
    !node.effects.is_harmless()
}

fn must_follow(later: &Node, earlier: &Node) -> bool {
    let (a, b) = (later.effects, earlier.effects);
    let [first, second] = [later, earlier].map(|node| Footprint::<()> {
        access: node.inst.access.unwrap_or_default(),
        ..Footprint::anywhere(node.effects.writes_memory)
    });
    let are_ordered = first.access.volatile || second.access.volatile || first.conflicts_with(&second);
    // A call may end the run before a faulting instruction is reached.
    a.stateful && has_effects(earlier)
        || b.stateful && has_effects(later)
        || a.touches_memory() && b.touches_memory() && are_ordered
}

/// What is true of both.
fn common_access(a: Access, b: Access) -> Access {
    Access {
        object: if a.object == b.object { a.object } else { Object::Unknown },
        class: if a.class == b.class { a.class } else { 0 },
        safe: false,
        ..a
    }
}
