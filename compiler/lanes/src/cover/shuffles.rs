//! Shuffles, a register of the result at a time.

use tram_osal::BinaryOp;

use super::{Best, Choice, Cover, Goal};
use crate::catalogue::{Byte, Call};
use crate::graph::Kind;
use crate::tuning::LANE_MOVE;

/// How to make one register from those of a shuffle's operands, which are numbered in a row.
#[derive(Clone, Debug)]
pub enum Arrangement {
    Copy(usize),
    /// The bitwise or of these calls, each with the registers that it takes.
    Calls(Vec<(Call, Vec<usize>)>),
    /// LLVM picks these lanes from two registers.
    ByLanes([usize; 2], Vec<Option<u32>>),
}

impl Cover<'_, '_, '_> {
    pub(super) fn arrange(&mut self, goal: Goal, best: &mut Best<Choice>) {
        let node = self.graph[goal.node].clone();
        let Kind::Shuffle(mask) = &node.kind else { return };
        let operands = Vec::from_iter(node.operands.iter().map(|&it| self.goal(it, goal.bits, goal.signed, goal.care)));
        let lanes = (self.register().bits / goal.bits) as usize;
        let Some((costs, arrangements)) =
            mask.chunks(lanes).map(|it| self.arrangement(it, goal.bits)).collect::<Option<(Vec<_>, _)>>()
        else {
            return;
        };
        let inputs: Option<f32> = operands.iter().map(|&operand| self.share(goal.node, operand)).sum();
        best.offer(
            inputs.map(|it| it + node.weight * costs.iter().sum::<f32>()),
            Choice::Arrange(operands, arrangements),
        );
    }

    fn arrangement(&self, mask: &[Option<u32>], bits: u32) -> Option<(f32, Arrangement)> {
        let (register, lanes) = (self.register(), mask.len() as u32);
        let mut sources = Vec::from_iter(mask.iter().flatten().map(|from| (from / lanes) as usize));
        sources.sort_unstable();
        sources.dedup();
        if sources.len() <= 1 && (0..).zip(mask).all(|(lane, from)| from.is_none_or(|from| from % lanes == lane)) {
            return Some((0.0, Arrangement::Copy(sources.first().copied().unwrap_or(0))));
        }
        let call = |taken: &[usize]| {
            let mut bytes = vec![Byte::Any; register.bits as usize / 8];
            for (lane, from) in (0..).zip(mask).filter_map(|(lane, from)| Some((lane, (*from)?))) {
                let source = taken.iter().position(|&it| it == (from / lanes) as usize);
                for byte in 0..bits / 8 {
                    let copy =
                        |source| Byte::From { register: source, byte: register.offset(from % lanes, bits) / 8 + byte };
                    bytes[(register.offset(lane, bits) / 8 + byte) as usize] = source.map_or(Byte::Zero, copy);
                }
            }
            Some((self.catalogue().permutation(&bytes)?, taken.to_vec()))
        };
        let mut best = Best(None);
        let or = self.catalogue().binary(BinaryOp::Or, 8).map(|view| view.cost);
        for at_once in [2, 1] {
            if let Some(calls) = sources.chunks(at_once).map(call).collect::<Option<Vec<_>>>() {
                let merging = if calls.len() == 1 { Some(0.0) } else { or.map(|cost| cost * (calls.len() - 1) as f32) };
                best.offer(
                    merging.map(|it| it + calls.iter().map(|(call, _)| call.cost).sum::<f32>()),
                    Arrangement::Calls(calls),
                );
            }
        }
        if let [first] | [first, _] = sources[..] {
            let pick = |from: &Option<u32>| {
                from.map(|from| from % lanes + if (from / lanes) as usize == first { 0 } else { lanes })
            };
            let by_lanes = Arrangement::ByLanes([first, sources[sources.len() - 1]], mask.iter().map(pick).collect());
            best.offer(Some(2.0 * LANE_MOVE * lanes as f32), by_lanes);
        }
        best.0
    }
}
