//! Random expressions, computed by plain arithmetic, against their ranges, their flat forms and their identities.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tram_osal::BinaryOp::{self, *};
use tram_osal::{ByteOrder, Comparison, Samples, mask, signed};

use super::cones::Cuts;
use super::identities::{equal_to, same_total_as};
use crate::graph::{Graph, Id, Kind};
use crate::lane::LaneOp;

const LANES: u32 = 8;

fn compute(op: LaneOp, operands: &[(u64, u32)], bits: u32) -> u64 {
    let number = |at: usize, is_signed: bool| {
        let (value, bits) = operands[at];
        if is_signed { i128::from(signed(value, bits)) } else { i128::from(value) }
    };
    let binary = |op: BinaryOp, a: i128, b: i128| match op {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        Div | DivU => a / b,
        Rem | RemU => a % b,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << (b & i128::from(bits - 1)),
        Shr | ShrU => a >> (b & i128::from(bits - 1)),
    };
    let result = match op {
        LaneOp::Binary(op) => binary(op, number(0, matches!(op, Div | Rem | Shr)), number(1, matches!(op, Div | Rem))),
        LaneOp::Compare(comparison) => comparison.holds(operands[0].1, operands[0].0, operands[1].0).into(),
        LaneOp::Select => number(if operands[0].0 == 1 { 1 } else { 2 }, false),
        LaneOp::Truncate => number(0, false),
        LaneOp::Extend { signed } => number(0, signed),
        LaneOp::Min { signed } => number(0, signed).min(number(1, signed)),
        LaneOp::Max { signed } => number(0, signed).max(number(1, signed)),
        LaneOp::Abs => number(0, true).abs(),
        LaneOp::Saturating { subtracts, signed } => {
            let most = i128::from(mask(bits - u32::from(signed)));
            binary(if subtracts { Sub } else { Add }, number(0, signed), number(1, signed))
                .clamp(if signed { !most } else { 0 }, most)
        }
        _ => unreachable!("no floats are drawn"),
    };
    result as u64 & mask(bits)
}

/// The lanes of every node, each of which must lie in its range.
fn evaluate(graph: &Graph, samples: &mut Samples) -> Vec<Vec<u64>> {
    let mut values: Vec<Vec<u64>> = Vec::new();
    for node in &graph.nodes {
        let operand = |at: usize| &values[node.operands[at].index()];
        let lane = |lane: usize| match &node.kind {
            Kind::Lane(op) => {
                let operands = node.operands.iter().map(|&id| (values[id.index()][lane], graph[id].bits));
                compute(*op, &Vec::from_iter(operands), node.bits)
            }
            Kind::Constant(lanes) => lanes[lane],
            Kind::Shuffle(from) => {
                (0..node.operands.len()).flat_map(operand).copied().nth(from[lane].unwrap() as usize).unwrap()
            }
            Kind::Bitcast => {
                let width = graph[node.operands[0]].bits as usize;
                let bit = |at: usize| operand(0)[at / width] >> (at % width) & 1;
                (0..node.bits as usize).map(|at| bit(lane * node.bits as usize + at) << at).sum()
            }
            _ => samples.integer(node.bits),
        };
        let lanes = Vec::from_iter((0..node.lanes as usize).map(lane));
        for &lane in &lanes {
            let ((low, high), (least, most)) = (node.range.bounds(true), node.range.bounds(false));
            assert!((low..=high).contains(&signed(lane, node.bits).into()), "{lane:#x} in {node:?}");
            assert!(
                (least..=most).contains(&lane.into()) && node.range.known().impose(lane) == lane,
                "{lane:#x} in {node:?}"
            );
        }
        values.push(lanes);
    }
    values
}

/// A step has its kind, two earlier nodes and a number.
fn build(steps: &[(u8, u8, u8, u64)]) -> Graph<'static> {
    let mut graph = Graph::default();
    let mut made = Vec::from([8, 8, 16, 16, 32].map(|bits| graph.push(Kind::Load, &[], bits, LANES)));
    for &(kind, first, second, number) in steps {
        let [a, b] = [first, second].map(|back| made[made.len() - 1 - usize::from(back) % made.len()]);
        let (is_signed, bits) = (number & 1 == 1, [8, 16, 32, 32][number as usize >> 1 & 3]);
        let [a, b] = [a, b].map(|id| graph.resize(id, bits, is_signed));
        let (choice, small) = (number as usize >> 3, (number >> 16 & 0x7f).max(1));
        let constant = graph.constant_like(a, Samples::new(number).integer(bits));
        let b = if second % 3 == 0 { constant } else { b };
        let (least, most) = (LaneOp::Min { signed: is_signed }, LaneOp::Max { signed: true });
        made.push(match kind % 10 {
            0 | 1 => graph.binary([Add, Sub, Mul, And, Or, Xor][choice % 6], a, b),
            2 => graph.with_constant(LaneOp::Binary([Shl, Shr, ShrU][choice % 3]), a, small % u64::from(bits)),
            3 => graph.with_constant(LaneOp::Binary([Div, DivU, Rem, RemU, Mul][choice % 5]), a, small),
            4 => {
                use Comparison::*;
                let condition = graph.lane(LaneOp::Compare([Eq, Ne, Gt, Ge, GtU, GeU][choice % 6]), &[a, b]);
                let (zero, term) = (graph.constant_like(a, 0), graph.binary([Add, Sub, Mul][small as usize % 3], a, b));
                graph.lane(
                    LaneOp::Select,
                    &[[condition, term, zero], [condition, zero, term], [condition, term, a]][choice / 6 % 3],
                )
            }
            5 => graph.lane(
                [least, most, LaneOp::Saturating { subtracts: choice & 4 == 0, signed: is_signed }][choice % 3],
                &[a, b],
            ),
            6 => {
                let difference = graph.binary(Sub, a, b);
                graph.lane(LaneOp::Abs, &[difference])
            }
            7 => {
                let raised = graph.with_constant(most, a, [0, small.wrapping_neg()][choice % 2]);
                graph.with_constant(least, raised, [small, 255][choice / 2 % 2])
            }
            8 => graph.pick(a, (0..LANES).rev()),
            _ => {
                let both = graph.shuffle(&[a, b], (0..2 * LANES).map(|at| Some(at / 2 + at % 2 * LANES)).collect());
                let mixed = graph.with_constant(LaneOp::Binary(Add), both, small);
                graph.pick(mixed, (choice as u32 % 2..2 * LANES).step_by(2))
            }
        });
    }
    graph
}

fn steps() -> impl Strategy<Value = Vec<(u8, u8, u8, u64)>> {
    prop::collection::vec((any::<u8>(), 0..4u8, any::<u8>(), any::<u64>()), 1..6)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn identities_keep_values_and_totals(steps in steps()) {
        let mut graph = build(&steps);
        let (mut equal, mut totals) = (Vec::new(), Vec::new());
        for _generation in 0..2 {
            for id in graph.nodes.indices() {
                equal.extend(equal_to(&mut graph, id, ByteOrder::Little).into_iter().map(|other| (id, other)));
                totals.extend(same_total_as(&mut graph, id).into_iter().map(|other| (id, other)));
            }
        }
        let mut samples = Samples::new(0);
        for _ in 0..4 {
            let values = evaluate(&graph, &mut samples);
            let total = |id: Id| values[id.index()].iter().fold(0, |sum: u64, &it| sum.wrapping_add(it)) & mask(graph[id].bits);
            for &(id, other) in &equal {
                prop_assert_eq!((&values[id.index()], graph[id].bits), (&values[other.index()], graph[other].bits), "{:?}", graph[id]);
            }
            for &(id, other) in &totals {
                prop_assert_eq!(total(id), total(other), "{:?}", graph[id]);
            }
        }
    }

    #[test]
    fn every_cone_computes_its_root(steps in steps()) {
        let (graph, mut cuts) = (build(&steps), Cuts::default());
        let values = evaluate(&graph, &mut Samples::new(0));
        for (root, node) in graph.nodes.iter_enumerated() {
            for cut in cuts.of(&graph, root).iter() {
                let cone = cut.function(&graph, root, node.bits, false);
                for (lane, &value) in values[root.index()].iter().enumerate() {
                    let leaves = Vec::from_iter(cut.leaves.iter().map(|leaf| values[leaf.index()][lane]));
                    prop_assert_eq!(cone.evaluate(&leaves), Ok(vec![value]));
                }
            }
        }
    }
}
