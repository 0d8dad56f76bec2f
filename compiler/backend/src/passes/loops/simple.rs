//! Loops of one block, and their counters.

use tram_ir::{Block, BlockId, Condition, Edge, End, Function, Inst, Op, Operand, Value};
use tram_osal::Comparison;
use tram_target::{Meaning, Target};

use crate::linear::{Linear, Linears};

/// A block that branches to itself and calls nothing.
pub(super) struct SimpleLoop<'a> {
    pub id: BlockId,
    pub block: &'a Block,
    pub repeats: Condition,
    pub probability: f32,
    pub back: &'a Edge,
    pub exit: &'a Edge,
    /// The edge from outside, if there is only one.
    pub entry: Option<&'a Edge>,
    /// The block's values, in terms of its parameters and of what it reads from outside.
    pub linears: Linears,
}

/// A loop that goes on until, or while below, `bound`. Its test sees `offset` more than a parameter.
#[derive(Clone)]
pub(super) struct Counter {
    pub param: usize,
    pub offset: i32,
    pub step: i32,
    pub bound: Operand,
    /// For a loop that goes on while the counter is below the bound, the operation that says so of (bound, counter).
    pub is_below: Option<Op>,
}

impl<'a> SimpleLoop<'a> {
    pub fn new(function: &'a Function, id: BlockId, target: &Target) -> Option<Self> {
        let block = &function.blocks[id];
        let End::Branch(condition, _, edges) = &block.end else { return None };
        let index = edges.iter().position(|edge| edge.target == id).filter(|&index| edges[1 - index].target != id)?;
        block.insts.iter().all(|inst| inst.op.is_plain()).then_some(())?;
        let (repeats, probability) = (if index == 0 { *condition } else { !*condition }, block.end.probability(index));

        let outside = function.blocks.iter_enumerated().filter(|&(from, _)| from != id);
        let mut entries = outside.flat_map(|(_, block)| block.end.edges()).filter(|edge| edge.target == id);
        let entry = entries.next().filter(|_| entries.next().is_none());
        let mut linears = Linears::default();
        block.insts.iter().for_each(|inst| linears.add(inst, target));
        Some(Self { id, block, repeats, probability, back: &edges[index], exit: &edges[1 - index], entry, linears })
    }

    /// The parameters and the results of the instructions.
    pub fn definitions(&self) -> impl Iterator<Item = Value> + use<'a> {
        self.block.params.iter().chain(self.block.insts.iter().flat_map(|inst| &inst.outputs)).copied()
    }

    /// The estimated iterations for each entry.
    pub fn trips(&self) -> f32 {
        1.0 / (1.0 - self.probability).max(1e-6)
    }

    pub fn is_test(&self, inst: &Inst) -> bool {
        inst.outputs.iter().any(|&output| self.repeats.operand == output.into())
    }

    pub fn counter(&self, target: &Target) -> Option<Counter> {
        let test = self.block.insts.iter().find(|inst| inst.guard.is_none() && self.is_test(inst))?;
        let Meaning::Compare(comparison, swapped) = target.meaning(&test.op) else { return None };
        let orders = match (comparison, self.repeats.inverted, swapped) {
            (Comparison::Eq, true, _) | (Comparison::Ne, false, _) => &[[0, 1], [1, 0]][..],
            (Comparison::Gt | Comparison::GtU, false, false) => &[[0, 1]],
            _ => return None,
        };
        orders.iter().find_map(|order| {
            let [bound, counted] = order.map(|input| test.inputs[input]);
            self.definitions().all(|value| bound != value.into()).then_some(())?;
            let counted = self.linears.of(counted);
            let param = self.block.params.iter().position(|&param| counted.terms[..] == [(param.into(), 1)])?;
            let next = self.linears.of(self.back.args[param]);
            let is_below = (orders.len() == 1).then(|| test.op.clone());
            let [offset, step] = [counted.constant, next.constant].map(|it| i32::try_from(target.wrap(it)).ok());
            let (offset, step) = (offset?, step?);
            (next.terms == counted.terms && step != 0).then_some(Counter { param, offset, step, bound, is_below })
        })
    }

    /// How often it runs, if that is a constant. `outside` is what is known of the values from before it.
    pub fn iterations(&self, outside: &Linears, target: &Target) -> Option<u32> {
        let Counter { param, offset, step, bound, is_below } = self.counter(target)?;
        let (mut first, bound) = (outside.of(self.entry?.args[param]), outside.of(bound));
        first.constant = first.constant.wrapping_add(offset.into());
        let (step, number) = (i64::from(step), |form: Linear| form.as_constant().map(|it| target.wrap(it)));
        let repeats = if is_below.is_none() {
            let distance = number(bound.minus(&first))?;
            (distance.checked_rem(step)? == 0).then(|| distance / step)?
        } else {
            // Where no number is negative, it does not matter whether the test is signed.
            let natural = |number: i64| (0..=i32::MAX.into()).contains(&number).then_some(number);
            let (first, bound) = (natural(number(first)?)?, natural(number(bound)?)?);
            natural(bound + natural(step)?)?;
            ((bound - first).max(0) + step - 1) / step
        };
        u32::try_from(repeats).ok()?.checked_add(1)
    }
}

/// Adds an empty block through which every edge from outside enters a loop.
pub(super) fn add_preheader(function: &mut Function, header: BlockId, trips: f32) -> BlockId {
    let id = function.blocks.next_idx();
    let outside = function.blocks.iter_mut_enumerated().filter(|&(from, _)| from != header);
    outside
        .flat_map(|(_, block)| block.end.edges_mut())
        .filter(|edge| edge.target == header)
        .for_each(|edge| edge.target = id);
    let params: Vec<_> =
        function.blocks[header].params.clone().into_iter().map(|param| function.new_value_like(param)).collect();
    let end = End::Jump(Edge::passing(header, &params));
    let Block { line, frequency, .. } = function.blocks[header];
    function.blocks.push(Block { params, end, line, frequency: frequency / trips, ..Block::default() })
}
