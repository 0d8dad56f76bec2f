//! Where the instruction for a match goes.
//!
//! It does at one point what its *members*, the roots, loads, stores and divisions of its site, did at several. So each
//! instruction that lay between them must go before it or after it. One goes after if it reads a root, if it must
//! follow a member's effect, or if it depends in either way on one that goes after. All others go before.
//!
//! # Example
//!
//! ```text
//! s = ADD(a, b)     root             y = MUL(a, a)
//! x = SHL(s, 1)     after      =>    s, d = ADDSUB(a, b)
//! y = MUL(a, a)     before           x = SHL(s, 1)
//! d = SUB(a, b)     root
//! ```
//!
//! The site is not *convex*, and cannot be placed, if one of its inputs goes after, or if a member must follow
//! something that does. The other nodes of a site are pure, so they stay where they are for as long as they are read.

use rustc_hash::FxHashSet;
use tram_ir::{Access, Footprint, Inst, Object, Op, Operand};

use crate::graph::{Graph, Node, State};
use crate::site::{Match, Site};
use crate::tuning::LONGEST_SPAN;
use crate::values::Values;

/// The new order of the stretch of a block from the first member of a site to the last.
pub(crate) struct Reordering {
    start: usize,
    before: Vec<usize>,
    after: Vec<usize>,
}

impl Site {
    /// Whether the code between its nodes can be moved out of the way.
    pub fn is_convex(&self, graph: &Graph) -> bool {
        Reordering::find(graph, self).is_some()
    }
}

impl Reordering {
    /// Nothing if something would have to go on both sides.
    pub fn find(graph: &Graph, site: &Site) -> Option<Self> {
        let is_member = |node: usize| {
            let Node { state, effects, .. } = graph.nodes[node];
            let is_pinned = state == State::Original && (effects.touches_memory() || effects.traps);
            site.is_root(node) || is_pinned && site.nodes.binary_search(&node).is_ok()
        };
        let places = || site.nodes.iter().filter(|&&node| is_member(node)).map(|&node| graph.places[node]);
        let (start, end) = (places().min()?, places().max()?);
        // The operation makes its stores in the order of its results.
        let stores = site.roots().filter(|&root| graph.nodes[root].effects.writes_memory);
        if end - start > LONGEST_SPAN || !stores.map(|root| graph.places[root]).is_sorted() {
            return None;
        }

        let mut reordering = Self { start, before: Vec::new(), after: Vec::new() };
        let mut members: Vec<&Node> = Vec::new();
        // What the instructions that go after define, and those of them that have effects.
        let (mut late_values, mut late_effects) = (FxHashSet::default(), Vec::<&Node>::new());
        for &id in &graph.order[start..=end] {
            let node = &graph.nodes[id];
            let follows_any = |others: &[&Node]| has_effects(node) && others.iter().any(|it| must_follow(node, it));
            let reads_late = node.inst.operands().any(|operand| late_values.contains(&operand));
            let goes_after = if node.state == State::Removed {
                false
            } else if is_member(id) {
                // The operation's loads see memory as it was before its stores.
                let is_own_store = |other: &&Node| other.effects.writes_memory && must_follow(node, other);
                if follows_any(&late_effects) || node.effects.reads_memory && members.iter().any(is_own_store) {
                    return None;
                }
                members.push(node);
                site.is_root(id) || reads_late
            } else if reads_late || follows_any(&members) || follows_any(&late_effects) {
                late_effects.extend(has_effects(node).then_some(node));
                true
            } else {
                false
            };
            if goes_after {
                late_values.extend(node.inst.outputs.iter().map(|&output| Operand::Value(output)));
                reordering.after.push(id);
            } else {
                reordering.before.push(id);
            }
        }
        site.inputs.iter().flatten().all(|input| !late_values.contains(input)).then_some(reordering)
    }

    /// Puts the operation in the place of its site, and removes what that makes needless.
    pub fn apply(self, graph: &mut Graph, candidate: &Match, values: &mut Values) {
        let (site, anchor) = (&candidate.site, candidate.site.anchor());
        let output = |root: &Option<usize>| root.map_or_else(|| values.fresh(), |it| graph.nodes[it].inst.outputs[0]);
        let outputs: Vec<_> = site.roots[..candidate.output_count].iter().map(output).collect();
        let mut inst = Inst::new(Op::Machine(candidate.op), &site.operands(), &outputs, graph.nodes[anchor].inst.line);
        inst.access = graph.accesses(&site.nodes).reduce(common_access);
        graph.replace(site.roots(), anchor, inst);
        graph.nodes[anchor].adapter = candidate.adapter.map(|adapter| (adapter, values.fresh()));

        let after = self.after.into_iter().filter(|&node| node != anchor);
        let order = self.before.into_iter().chain([anchor]).chain(after);
        for (place, node) in (self.start..).zip(order) {
            graph.order[place] = node;
            graph.places[node] = place;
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
