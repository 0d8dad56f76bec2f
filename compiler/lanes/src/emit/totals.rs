//! Reductions: sums, and the other ways to combine all lanes.

use tram_osal::{BinaryOp, signed};

use super::{Emitter, Site, arguments};
use crate::catalogue::{Callee, Shape, Slot, TOTAL};
use crate::cover::{Application, Term};
use crate::graph::{Id, Kind, Root};
use crate::lane::LaneOp;
use crate::llvm::Type;
use crate::tuning::{LANE_MOVE, SCALAR_STEP};

const ADD: LaneOp = LaneOp::Binary(BinaryOp::Add);

impl Emitter<'_, '_, '_, '_> {
    fn has_partial_sums(&self) -> bool {
        self.sums.as_ref().is_some_and(|sums| sums.shape == Shape::Partial)
    }

    /// The type that holds a node's total.
    pub(super) fn sum_type(&self, id: Id) -> Type {
        if self.has_partial_sums() {
            self.register_type()
        } else {
            Type::scalar(self.cover.graph[id].bits.next_multiple_of(TOTAL))
        }
    }

    pub(super) fn finish_sum(&mut self, root: &Root, site: Site) -> Option<()> {
        let (mut total, mut ty) = (self.total(root.operand, site)?, self.sum_type(root.operand));
        if self.has_partial_sums() {
            (total, ty) = self.fold_register(&total, ADD, TOTAL, site);
        }
        let result = Type::scalar(self.cover.graph[root.operand].bits);
        let total = self.convert(&total, ty, result, false, site);
        self.redefine(root.line, result, &total, site)
    }

    pub(super) fn total(&mut self, id: Id, here: Site) -> Option<String> {
        let node = &self.cover.graph[id];
        if node.line.is_none() {
            return self.add_to(None, id, here);
        }
        if matches!(node.kind, Kind::Phi(_)) && self.sums.as_ref()?.carries(id) {
            return Some(self.phi(id, 1)[0].clone());
        }
        if let Some(total) = self.totals.get(&id) {
            return Some(total.clone());
        }
        let total = self.add_term(None, id, self.site_of(id, here))?;
        Some(self.totals.entry(id).or_insert(total).clone())
    }

    /// Adds a node's total to a sum so far. An operation that accumulates takes that as an input.
    fn add_to(&mut self, sum: Option<String>, id: Id, site: Site) -> Option<String> {
        let node = &self.cover.graph[id];
        let is_shared = node.uses > 1 || matches!(node.kind, Kind::Phi(_)) || node.weight != site.weight;
        if node.line.is_some() && is_shared {
            let total = self.total(id, site)?;
            return self.combine(sum, BinaryOp::Add, total, id, site);
        }
        self.add_term(sum, id, site)
    }

    fn add_term(&mut self, sum: Option<String>, id: Id, site: Site) -> Option<String> {
        let (node, ty) = (self.cover.graph[id].clone(), self.sum_type(id));
        let total = match (&*self.sums.as_mut()?.term(self.cover, id)?, &node.kind) {
            (Term::Same(other), _) => return self.add_to(sum, *other, site),
            (Term::Apply(application), _) => return self.accumulate(sum, application, id, site),
            (Term::Lanes(goal), _) => {
                let registers = self.registers(*goal, site)?;
                let parts = registers
                    .iter()
                    .try_fold(None, |sum, it| self.combine(sum, BinaryOp::Add, it.clone(), id, site).map(Some));
                parts??
            }
            (Term::Extended(narrow), _) => {
                let total = self.add_to(None, *narrow, site)?;
                self.convert(&total, Type::scalar(TOTAL), ty, true, site)
            }
            (Term::Structure, Kind::Lane(ADD)) => {
                let mut operands = node.operands.clone();
                operands.sort_by_key(|&it| !self.sums.as_ref().is_some_and(|sums| sums.carries(it)));
                let first = self.add_to(sum, operands[0], site)?;
                return self.add_to(Some(first), operands[1], site);
            }
            (Term::Structure, Kind::Lane(_)) => {
                let (first, second) =
                    (self.add_to(sum, node.operands[0], site)?, self.add_to(None, node.operands[1], site)?);
                return self.combine(Some(first), BinaryOp::Sub, second, id, site);
            }
            (Term::Structure, Kind::Constant(lanes)) => {
                let total = lanes.iter().fold(0, |sum: u64, &lane| sum.wrapping_add(lane));
                self.start(&signed(total, ty.element.bits).to_string(), site)
            }
            (Term::Structure, Kind::Single(scalar)) => {
                let value =
                    self.convert(scalar.text, scalar.ty, Type::scalar(node.bits.next_multiple_of(TOTAL)), false, site);
                self.start(&value, site)
            }
            (Term::Structure, _) => return None,
        };
        self.combine(sum, BinaryOp::Add, total, id, site)
    }

    /// A sum that is this scalar.
    fn start(&mut self, value: &str, site: Site) -> String {
        if !self.has_partial_sums() {
            return value.to_owned();
        }
        let lanes = self.cover.register().bits / 32;
        if let Ok(constant) = value.parse::<i64>() {
            return self.constant(
                &Vec::from_iter((0..lanes).map(|lane| if lane == 0 { constant as u64 } else { 0 })),
                32,
                site,
            );
        }
        let ty = Type::vector(32, lanes);
        let single = self.write(
            format!("insertelement {ty} zeroinitializer, i32 {value}, i32 0"),
            LANE_MOVE * lanes as f32,
            site,
        );
        self.convert_to_register(&single, ty, site)
    }

    fn accumulate(&mut self, mut sum: Option<String>, application: &Application, id: Id, site: Site) -> Option<String> {
        let operands = self.operands(application, site)?;
        let (callee, layout) = self.cover.catalogue().views[application.view].members[0].clone();
        let Callee::Operation { index, output } = callee else { return None };
        // A scalar sum may be declared as a word of 64 bits, of which the low half is proved.
        let (operation, ty) = (&self.cover.catalogue().operations[index], self.sum_type(id));
        let accumulator = layout.slots.iter().position(|slot| *slot == Slot::Accumulator);
        let (taken, given) = (
            accumulator.map(|at| self.operand_type(&operation.inputs[at])),
            self.operand_type(&operation.outputs[output]),
        );
        for part in 0..self.cover.register().parts(self.cover.graph[id].lanes, layout.narrowest())? {
            let before = taken.map(|taken| {
                let before = sum.take().unwrap_or_else(|| self.start("0", site));
                self.convert(&before, ty, taken, false, site)
            });
            let result =
                self.call(callee, arguments(&layout, &operands, part as usize, &before.unwrap_or_default()), site);
            let result = self.convert(&result, given, ty, false, site);
            sum = Some(self.combine(sum, BinaryOp::Add, result, id, site)?);
        }
        sum
    }

    fn combine(&mut self, sum: Option<String>, op: BinaryOp, term: String, id: Id, site: Site) -> Option<String> {
        let Some(sum) = sum else { return Some(term) };
        if self.has_partial_sums() {
            return self.binary(op, TOTAL, sum, term, site);
        }
        let opcode = if op == BinaryOp::Add { "add" } else { "sub" };
        Some(self.write(format!("{opcode} {} {sum}, {term}", self.sum_type(id)), SCALAR_STEP, site))
    }

    /// Combines the registers of a value lane by lane, and then the lanes of the last.
    pub(super) fn fold(&mut self, root: &Root, op: LaneOp, site: Site) -> Option<()> {
        let (node, register) = (self.cover.graph[root.operand].clone(), self.cover.register());
        let (graph, lanes) = (&mut *self.cover.graph, register.bits / node.bits);
        let parts = Vec::from_iter(
            (0..node.lanes).step_by(lanes as usize).map(|first| graph.pick(root.operand, first..first + lanes)),
        );
        let merged = parts.into_iter().reduce(|a, b| graph.lane(op, &[a, b]))?;
        let Some(goal) = self.cover.exact(merged).filter(|&goal| self.cover.cost(goal).is_some()) else {
            self.code.cost += site.weight * node.lanes as f32 * (1.0 + LANE_MOVE);
            return self.export(root.operand, false);
        };
        let last = self.registers(goal, site)?;
        let ((value, ty), result) = (self.fold_register(&last[0], op, node.bits, site), Type::scalar(node.bits));
        let value = self.convert(&value, ty, result, false, site);
        self.redefine(root.line, result, &value, site)
    }

    fn fold_register(&mut self, register: &str, op: LaneOp, bits: u32, site: Site) -> (String, Type) {
        if let Some(call) = self.cover.catalogue().fold(op, bits) {
            return (self.call_whole(&call, &[&register.to_owned()], site), Type::scalar(32));
        }
        let name = match op {
            LaneOp::Min { signed } => if signed { "smin" } else { "umin" }.to_owned(),
            LaneOp::Max { signed } => if signed { "smax" } else { "umax" }.to_owned(),
            LaneOp::Binary(op) => format!("{op:?}").to_lowercase(),
            _ => unreachable!("LLVM has no other reductions of integers"),
        };
        let lanes = self.cover.register().bits / bits;
        let vector = self.convert_register(register, Type::vector(bits, lanes), site);
        let call = format!("call i{bits} @llvm.vector.reduce.{name}.v{lanes}i{bits}(<{lanes} x i{bits}> {vector})");
        (self.write(call, lanes as f32 * (1.0 + LANE_MOVE), site), Type::scalar(bits))
    }
}
