//! Chooses how to compute each value, in lanes of the width that its user wants.
//!
//! C computes in `int` what would fit in bytes, so a value has no one width. A [`Goal`] asks for it at some width, and
//! says how many bits matter. An operation that meets a goal sets goals for its inputs, and the cheapest way is found
//! from the leaves up. That is exact on trees. A value with several users charges each its share.

mod cones;
mod identities;
mod matcher;
mod shuffles;
#[cfg(test)]
mod tests;
mod totals;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use tram_osal::mask;

use crate::catalogue::{Catalogue, Register, Shape};
use crate::graph::{Graph, Id, Kind, Node};
use crate::lane::LaneOp;
use crate::tuning::{DERIVED_CUTS, GENERATIONS, LANE_MOVE, SCALAR_STEP};
use cones::{Cut, Cuts};
pub use matcher::Matcher;
use matcher::{Input, Leaf, Match, Question};
pub use shuffles::Arrangement;
pub use totals::{Sums, Term};

/// Registers whose lanes hold a value, cut or extended to their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Goal {
    pub node: Id,
    pub bits: u32,
    /// How it is extended. A condition that is extended by its sign is a mask.
    pub signed: bool,
    /// How many low bits of each lane must be right.
    pub care: u32,
    source: Width,
}

/// The widths of the same value from which a goal may be converted. Never turning back keeps the search finite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Width {
    Any,
    Narrower,
    Wider,
}

#[derive(Clone, Debug)]
pub enum Choice {
    /// A constant, a splat, a load or a phi, made from what its node says.
    Source,
    /// The registers of another goal.
    Same(Goal),
    Apply(Application),
    /// From the registers of these goals, one after another.
    Arrange(Vec<Goal>, Vec<Arrangement>),
    /// LLVM computes it, a lane at a time.
    Fallback,
}

/// A view, with what each of its roles is given.
#[derive(Clone, Debug)]
pub struct Application {
    pub view: usize,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Lanes(Goal),
    /// The scalar of a splat, and how it is extended.
    Scalar(Id, bool),
    Constant(u64),
}

/// The cheapest of the ways that have been offered.
pub struct Best<T>(Option<(f32, T)>);

pub struct Cover<'a, 'm, 'o> {
    pub graph: &'m mut Graph<'a>,
    matcher: &'m mut Matcher<'o>,
    cuts: Cuts,
    /// A goal has no way while it is being sought, so that no way needs itself.
    goals: FxHashMap<Goal, Option<(f32, Rc<Choice>)>>,
    /// How many identities it took to derive each node that one did.
    generations: FxHashMap<Id, u8>,
    alternatives: FxHashMap<Id, Rc<[Id]>>,
}

impl<T> Best<T> {
    /// What another way must cost less than.
    fn limit(&self) -> f32 {
        self.0.as_ref().map_or(f32::INFINITY, |(cost, _)| *cost)
    }

    fn offer(&mut self, cost: Option<f32>, way: T) {
        if let Some(cost) = cost.filter(|&cost| cost < self.limit()) {
            self.0 = Some((cost, way));
        }
    }
}

impl<'a, 'm, 'o> Cover<'a, 'm, 'o> {
    pub fn new(graph: &'m mut Graph<'a>, matcher: &'m mut Matcher<'o>) -> Self {
        let (cuts, goals, generations, alternatives) = Default::default();
        Self { graph, matcher, cuts, goals, generations, alternatives }
    }

    pub fn catalogue(&self) -> &Catalogue<'o> {
        &self.matcher.catalogue
    }

    pub fn register(&self) -> Register {
        self.catalogue().register
    }

    /// The goal, as one for the value beneath any casts that it can do without.
    pub fn goal(&self, id: Id, bits: u32, signed: bool, care: u32) -> Goal {
        let node = &self.graph[id];
        let signed = signed && care > node.bits && node.range.may_be_negative();
        let fits = |signed| self.graph[node.operands[0]].range.fits(node.bits, signed);
        let beneath = match node.op() {
            Some(LaneOp::Extend { signed: inner }) => {
                Some(inner).filter(|&inner| !inner || signed || care <= node.bits)
            }
            Some(LaneOp::Truncate) => Some(signed).filter(|&signed| care <= node.bits || fits(signed)),
            _ => None,
        };
        match beneath {
            Some(signed) => self.goal(node.operands[0], bits, signed, care),
            None => Goal { node: id, bits, signed, care, source: Width::Any },
        }
    }

    /// How a value is held where it meets memory, a phi or LLVM's own code: in the narrowest lanes that fill registers.
    pub fn natural(&self, id: Id) -> Option<Goal> {
        let (node, register) = (&self.graph[id], self.register());
        let bits = crate::catalogue::ELEMENTS
            .into_iter()
            .find(|&it| it >= node.bits && register.parts(node.lanes, it).is_some())?;
        Some(Goal { node: id, bits, signed: node.bits == 1, care: bits, source: Width::Any })
    }

    /// The natural goal of a value that fills its lanes.
    pub fn exact(&self, id: Id) -> Option<Goal> {
        self.natural(id).filter(|goal| goal.bits == self.graph[id].bits)
    }

    pub fn choice(&mut self, goal: Goal) -> Option<Rc<Choice>> {
        self.solve(goal).map(|(_, choice)| choice)
    }

    pub fn cost(&mut self, goal: Goal) -> Option<f32> {
        self.solve(goal).map(|(cost, _)| cost)
    }

    /// The part of a goal's cost that one user pays.
    fn share(&mut self, user: Id, goal: Goal) -> Option<f32> {
        let uses = if goal.node == user { 1 } else { self.graph[goal.node].uses.max(1) };
        Some(self.cost(goal)? / uses as f32)
    }

    fn solve(&mut self, goal: Goal) -> Option<(f32, Rc<Choice>)> {
        if let Some(known) = self.goals.get(&goal) {
            return known.clone();
        }
        self.goals.insert(goal, None);
        let parts = self.register().parts(self.graph[goal.node].lanes, goal.bits)?;
        let best = self.search(goal, parts as f32).0.map(|(cost, choice)| (cost, Rc::new(choice)));
        self.goals.insert(goal, best.clone());
        best
    }

    fn search(&mut self, goal: Goal, parts: f32) -> Best<Choice> {
        let (id, node, mut best) = (goal.node, self.graph[goal.node].clone(), Best(None));
        let is_natural = self
            .natural(id)
            .is_some_and(|it| it.bits == goal.bits && (goal.care <= node.bits || it.signed == goal.signed));
        let fills_lanes = goal.bits == node.bits;
        match node.kind {
            Kind::Constant(_) => return Best(Some((SCALAR_STEP, Choice::Source))),
            Kind::Splat(_) => return Best(Some((node.weight, Choice::Source))),
            Kind::Load if fills_lanes => return Best(Some((node.weight * parts, Choice::Source))),
            Kind::Phi(_) if is_natural => return Best(Some((0.0, Choice::Source))),
            Kind::Bitcast if fills_lanes => {
                if let Some(operand) = self.exact(node.operands[0]) {
                    best.offer(self.share(id, operand), Choice::Same(operand));
                }
            }
            Kind::Shuffle(_) => self.arrange(goal, &mut best),
            _ => {}
        }
        let beneath = self.goal(id, goal.bits, goal.signed, goal.care);
        if beneath.node != id {
            best.offer(self.cost(beneath), Choice::Same(beneath));
        } else {
            let is_direct = self.apply(goal, Shape::Map { part: 0 }, &mut best, Choice::Apply);
            for &other in (!is_direct).then(|| self.alternatives(id)).iter().flat_map(|others| others.iter()) {
                let other = self.goal(other, goal.bits, goal.signed, goal.care);
                best.offer(self.cost(other), Choice::Same(other));
            }
        }
        if is_natural && node.value.is_some() {
            best.offer(Some(self.fallback_cost(id)), Choice::Fallback);
        }
        best
    }

    fn fallback_cost(&mut self, id: Id) -> f32 {
        let node = self.graph[id].clone();
        if node.kind == (Kind::Foreign { in_register: true }) {
            return 0.0;
        }
        let operands = Vec::from_iter(node.operands.iter().filter_map(|&operand| self.natural(operand)));
        let moves = LANE_MOVE * (1 + node.operands.len()) as f32;
        node.weight * node.lanes as f32 * (1.0 + moves)
            + operands.into_iter().filter_map(|it| self.share(id, it)).sum::<f32>()
    }

    /// Offers each view of this shape that does a cone of the goal's node. Says whether one does more than convert it.
    fn apply<T>(&mut self, goal: Goal, shape: Shape, best: &mut Best<T>, way: fn(Application) -> T) -> bool {
        let cuts = self.cuts.of(self.graph, goal.node);
        let tried = if self.generations.contains_key(&goal.node) { DERIVED_CUTS } else { cuts.len() };
        let tried = if self.matcher.is_spent() { 1 } else { tried };
        let mut is_direct = false;
        for cut in cuts.iter().take(tried).chain([&Cut::trivial(goal.node)]) {
            let leaf = |&id: &Id| Leaf {
                known: self.graph[id].range.known(),
                is_splat: matches!(self.graph[id].kind, Kind::Splat(_)),
            };
            let cone = cut.function(self.graph, goal.node, goal.care, goal.signed);
            let question = Question { cone, leaves: cut.leaves.iter().map(leaf).collect(), shape, element: goal.bits };
            for found in self.matcher.matches(&question).iter() {
                let Some((cost, application)) = self.application(goal, cut, found, best.limit()) else { continue };
                if self.matcher.is_proved(&question, found) {
                    is_direct |= cut.leaves[..] != [goal.node];
                    best.offer(Some(cost), way(application));
                }
            }
        }
        is_direct
    }

    /// A match with its cost and that of its operands, if that is below the limit.
    fn application(&mut self, goal: Goal, cut: &Cut, found: &Match, limit: f32) -> Option<(f32, Application)> {
        let (view, register) = (&self.catalogue().views[found.view], self.register());
        let (layout, Node { lanes, bits, weight, .. }) = (view.layout().clone(), self.graph[goal.node].clone());
        let is_map = matches!(layout.shape, Shape::Map { .. });
        let mut cost =
            weight * register.parts(lanes, if is_map { goal.bits } else { layout.narrowest() })? as f32 * view.cost;
        let mut operands = Vec::new();
        for (input, role) in found.inputs.iter().zip(layout.roles) {
            if cost >= limit || !role.is_scalar && register.parts(lanes, role.bits).is_none() {
                return None;
            }
            operands.push(match *input {
                Input::Constant(bits) => {
                    cost += SCALAR_STEP;
                    Operand::Constant(bits & mask(role.bits))
                }
                Input::Leaf { index, signed, .. } if role.is_scalar => Operand::Scalar(cut.leaves[index], signed),
                Input::Leaf { index, signed, care } => {
                    let mut wanted = self.goal(cut.leaves[index], role.bits, signed, care);
                    if is_map && wanted.node == goal.node {
                        let source = if role.bits < goal.bits { Width::Narrower } else { Width::Wider };
                        let is_of_use = role.bits != goal.bits && role.bits <= bits.max(32);
                        wanted.source = (is_of_use && [Width::Any, source].contains(&goal.source)).then_some(source)?;
                    }
                    cost += self.share(goal.node, wanted)?;
                    Operand::Lanes(wanted)
                }
            });
        }
        (cost < limit).then_some((cost, Application { view: found.view, operands }))
    }

    /// Other nodes with the same value.
    fn alternatives(&mut self, id: Id) -> Rc<[Id]> {
        if let Some(known) = self.alternatives.get(&id) {
            return known.clone();
        }
        let (generation, first_new) = (self.generations.get(&id).copied().unwrap_or(0), self.graph.nodes.next_idx());
        let order = self.register().order;
        let most = if self.matcher.is_spent() { 1 } else { GENERATIONS };
        let others = if generation < most { identities::equal_to(self.graph, id, order) } else { Vec::new() };
        for &other in others.iter().filter(|&&other| other >= first_new) {
            self.graph.nodes[other].range = self.graph[other].range.both(self.graph[id].range);
        }
        self.generations.extend((first_new.index()..self.graph.nodes.len()).map(|new| (Id::new(new), generation + 1)));
        self.alternatives.entry(id).or_insert(others.into()).clone()
    }
}
