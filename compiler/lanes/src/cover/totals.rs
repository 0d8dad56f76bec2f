//! Sums over lanes.
//!
//! LLVM keeps a sum for each lane, and adds those up after the loop. If nothing else looks at them, only their total
//! matters. That can then be held in a scalar, or in one register of partial sums, and each term is added by whatever
//! operation can: a dot product, a sum of absolute differences, or a plain sum.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_osal::BinaryOp;

use super::{Application, Best, Cover, Goal, Width, identities};
use crate::catalogue::{Shape, TOTAL};
use crate::graph::{Id, Kind, RootKind};
use crate::lane::LaneOp;
use crate::read::Web;
use crate::tuning::SCALAR_STEP;

const ADD: LaneOp = LaneOp::Binary(BinaryOp::Add);
const SUB: LaneOp = LaneOp::Binary(BinaryOp::Sub);

/// How to find the total of a node.
#[derive(Clone, Debug)]
pub enum Term {
    /// From the totals of its operands, or from the scalar or the constant that it is.
    Structure,
    Apply(Application),
    /// Adds the registers of this goal to the partial sums.
    Lanes(Goal),
    /// That of another node.
    Same(Id),
    /// That of a node of 32 bits, which cannot overflow, extended by its sign.
    Extended(Id),
}

/// The totals of one web.
pub struct Sums {
    /// [`Shape::Total`] for scalars, or [`Shape::Partial`].
    pub shape: Shape,
    /// The phis of which only the total matters, and the sums that they feed. None of these gets registers.
    carrying: FxHashSet<Id>,
    terms: FxHashMap<Id, Option<(f32, Rc<Term>)>>,
}

impl Sums {
    pub fn new(cover: &Cover, web: &Web, shape: Shape) -> Self {
        let graph = &*cover.graph;
        let adds = |id: Id| matches!(graph[id].kind, Kind::Phi(_) | Kind::Lane(ADD | SUB));
        let looked_at = web.roots.iter().filter(|root| root.kind != RootKind::Reduce(ADD)).map(|root| root.operand);
        let mut pending = Vec::from_iter(looked_at.chain(web.nodes.iter().copied().filter(|&id| !adds(id))));
        let mut is_looked_at = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if is_looked_at.insert(id) {
                pending.extend(&graph[id].operands);
            }
        }
        let mut carrying = FxHashSet::default();
        for &id in web.nodes.iter().filter(|id| !is_looked_at.contains(id)) {
            if matches!(graph[id].kind, Kind::Phi(_)) || graph[id].operands.iter().any(|it| carrying.contains(it)) {
                carrying.insert(id);
            }
        }
        Self { shape, carrying, terms: FxHashMap::default() }
    }

    pub fn carries(&self, id: Id) -> bool {
        self.carrying.contains(&id)
    }

    pub fn term(&mut self, cover: &mut Cover, id: Id) -> Option<Rc<Term>> {
        self.solve(cover, id).map(|(_, term)| term)
    }

    fn cost(&mut self, cover: &mut Cover, id: Id) -> Option<f32> {
        self.solve(cover, id).map(|(cost, _)| cost)
    }

    fn solve(&mut self, cover: &mut Cover, id: Id) -> Option<(f32, Rc<Term>)> {
        if let Some(known) = self.terms.get(&id) {
            return known.clone();
        }
        self.terms.insert(id, None);
        let best = self.search(cover, id).0.map(|(cost, term)| (cost, Rc::new(term)));
        self.terms.insert(id, best.clone());
        best
    }

    fn search(&mut self, cover: &mut Cover, id: Id) -> Best<Term> {
        let (node, mut best) = (cover.graph[id].clone(), Best(None));
        let step = node.weight * if self.shape == Shape::Total { SCALAR_STEP } else { 1.0 };
        if self.shape == Shape::Partial && node.bits > TOTAL {
            return best;
        }
        match node.kind {
            Kind::Constant(_) | Kind::Single(_) => return Best(Some((0.0, Term::Structure))),
            Kind::Phi(_) if self.carries(id) => return Best(Some((0.0, Term::Structure))),
            Kind::Lane(ADD | SUB) => {
                let operands: Option<f32> = node.operands.iter().map(|&operand| self.cost(cover, operand)).sum();
                best.offer(operands.map(|cost| cost + step), Term::Structure);
            }
            _ => {}
        }
        if self.carries(id) {
            return best;
        }
        if node.bits > TOTAL {
            let ((low, high), lanes) = (node.range.bounds(true), i128::from(node.lanes));
            if i32::try_from(low * lanes).is_ok() && i32::try_from(high * lanes).is_ok() {
                let narrow = cover.graph.resize(id, TOTAL, false);
                best.offer(self.cost(cover, narrow), Term::Extended(narrow));
            }
            return best;
        }
        let goal = Goal { node: id, bits: TOTAL, signed: false, care: node.bits, source: Width::Any };
        cover.apply(goal, self.shape, &mut best, Term::Apply);
        if self.shape == Shape::Partial {
            let (lanes, parts) = (cover.goal(id, TOTAL, false, node.bits), cover.register().parts(node.lanes, TOTAL));
            best.offer(parts.and_then(|parts| Some(cover.cost(lanes)? + step * parts as f32)), Term::Lanes(lanes));
        }
        if node.value.is_some() {
            for other in identities::same_total_as(cover.graph, id) {
                best.offer(self.cost(cover, other), Term::Same(other));
            }
        }
        best
    }
}
