//! Other ways to compute a value, for machines that lack the operation or have a quicker one.
//!
//! Whatever one operation does to a cone is found by proof, and needs no identity. These only take an instruction
//! apart into several.

use tram_osal::BinaryOp::{self, *};
use tram_osal::{ByteOrder, Comparison, mask};

use crate::graph::{Graph, Id, Kind, Mask};
use crate::lane::LaneOp::{self, Binary};

/// How deep a condition or a reversal is pushed into a sum's term.
const DEEPEST_PUSH: u32 = 6;

/// Nodes with the same value as this one.
pub fn equal_to(graph: &mut Graph, id: Id, order: ByteOrder) -> Vec<Id> {
    let node = graph[id].clone();
    let second = node.operands.get(1).and_then(|&second| graph[second].uniform_constant());
    match (&node.kind, &node.operands[..]) {
        (&Kind::Lane(LaneOp::Compare(comparison)), &[a, b]) => compare(graph, comparison, a, b),
        (Kind::Lane(LaneOp::Select), &[condition, yes, no]) => select(graph, condition, yes, no),
        (&Kind::Lane(op @ (LaneOp::Min { signed } | LaneOp::Max { signed })), &[a, b]) => {
            let is_greater = graph.lane(LaneOp::greater(signed), &[a, b]);
            let [yes, no] = if matches!(op, LaneOp::Max { .. }) { [a, b] } else { [b, a] };
            [graph.lane(LaneOp::Select, &[is_greater, yes, no])].into_iter().chain(clamp_by_halves(graph, id)).collect()
        }
        (Kind::Lane(LaneOp::Abs), &[a]) => magnitude(graph, a),
        (&Kind::Lane(LaneOp::Saturating { subtracts, signed }), &[a, b]) => saturating(graph, subtracts, signed, a, b),
        (&Kind::Lane(Binary(op @ (Shl | Shr | ShrU))), &[a, _]) => {
            second.filter(|&count| count < node.bits.into()).map_or(Vec::new(), |count| shift(graph, op, a, count))
        }
        (&Kind::Lane(Binary(op @ (Div | DivU))), &[a, _]) => {
            Vec::from_iter(second.and_then(|by| quotient(graph, op == Div, a, by)))
        }
        (&Kind::Lane(Binary(op @ (Rem | RemU))), &[a, b]) if second.is_some() => {
            let quotient = graph.binary(if op == Rem { Div } else { DivU }, a, b);
            let whole = graph.binary(Mul, quotient, b);
            vec![graph.binary(Sub, a, whole)]
        }
        (Kind::Lane(Binary(Mul)), &[a, _]) => Vec::from_iter(second.and_then(|factor| product(graph, a, factor))),
        (Kind::Shuffle(mask), operands) if order == ByteOrder::Little && node.bits >= 8 => {
            [blended(graph, id), strided(graph, operands, mask), interleaved(graph, operands, mask)]
                .into_iter()
                .flatten()
                .collect()
        }
        _ => Vec::new(),
    }
}

fn compare(graph: &mut Graph, comparison: Comparison, a: Id, b: Id) -> Vec<Id> {
    use Comparison::*;
    let test = |graph: &mut Graph, comparison, a, b| graph.lane(LaneOp::Compare(comparison), &[a, b]);
    let opposite = opposite(graph, comparison, a, b);
    let mut ways = vec![graph.not(opposite)];
    match comparison {
        Ge | GeU => {
            let greater = graph.lane(LaneOp::Max { signed: comparison == Ge }, &[a, b]);
            ways.push(test(graph, Eq, greater, a));
        }
        Gt | GtU => {
            let [a, b] = [a, b].map(|it| graph.with_constant(Binary(Xor), it, 1 << (graph[it].bits - 1)));
            ways.push(test(graph, if comparison == Gt { GtU } else { Gt }, a, b));
        }
        Ne => {
            let signs =
                [true, false].map(|signed| [[a, b], [b, a]].map(|pair| graph.lane(LaneOp::greater(signed), &pair)));
            ways.extend(signs.map(|[above, below]| graph.binary(Or, above, below)));
        }
        Eq => {}
    }
    ways
}

fn opposite(graph: &mut Graph, comparison: Comparison, a: Id, b: Id) -> Id {
    use Comparison::*;
    let pairs =
        [(Eq, Ne), (Gt, Ge), (GtU, GeU)].into_iter().flat_map(|(first, second)| [(first, second), (second, first)]);
    let other = pairs.filter(|pair| pair.0 == comparison).fold(comparison, |_, pair| pair.1);
    graph.lane(LaneOp::Compare(other), &[b, a])
}

fn select(graph: &mut Graph, condition: Id, yes: Id, no: Id) -> Vec<Id> {
    let taken = graph.resize(condition, graph[yes].bits, true);
    let mut ways = Vec::from_iter([(Xor, Xor), (Sub, Add)].map(|(apart, together)| {
        let difference = graph.binary(apart, yes, no);
        let change = graph.binary(And, difference, taken);
        graph.binary(together, no, change)
    }));
    // A step that is taken or not, as in a count or a conditional sum.
    if let (Some(Binary(op @ (Add | Sub | Or | Xor))), &[base, step]) = (graph[yes].op(), &graph[yes].operands[..])
        && base == no
    {
        let step = graph.binary(And, step, taken);
        ways.push(graph.binary(op, no, step));
    }
    if let (Some(LaneOp::Compare(comparison)), &[a, b]) = (graph[condition].op(), &graph[condition].operands[..]) {
        let opposite = opposite(graph, comparison, a, b);
        ways.push(graph.lane(LaneOp::Select, &[opposite, no, yes]));
    }
    ways
}

/// A clamp to a quarter of a lane is no different after one to half of it, and operations narrow by halves.
fn clamp_by_halves(graph: &mut Graph, id: Id) -> Option<Id> {
    let (outer, inner) = (graph[id].clone(), graph[graph[id].operands[0]].clone());
    let is_signed_clamp = matches!(
        (inner.op()?, outer.op()?),
        (LaneOp::Min { signed: true }, LaneOp::Max { signed: true })
            | (LaneOp::Max { signed: true }, LaneOp::Min { .. })
    );
    let (value, half) = (inner.operands[0], outer.bits / 2);
    let is_bound = |id: Id| graph[id].uniform_constant().is_some() && graph[id].range.fits(half, true);
    let bounds = [*inner.operands.get(1)?, outer.operands[1]];
    let keeps_sign =
        outer.op()? != LaneOp::Min { signed: false } || bounds.iter().all(|&it| !graph[it].range.may_be_negative());
    if half < 16
        || !is_signed_clamp
        || !keeps_sign
        || !bounds.into_iter().all(is_bound)
        || graph[value].range.fits(half, true)
    {
        return None;
    }
    let raised = graph.with_constant(LaneOp::Max { signed: true }, value, !mask(half - 1));
    let halved = graph.with_constant(LaneOp::Min { signed: true }, raised, mask(half - 1));
    let first = graph.lane(inner.op()?, &[halved, bounds[0]]);
    Some(graph.lane(outer.op()?, &[first, bounds[1]]))
}

fn magnitude(graph: &mut Graph, a: Id) -> Vec<Id> {
    let (bits, zero) = (graph[a].bits, graph.constant_like(a, 0));
    let (negated, sign) = (graph.binary(Sub, zero, a), graph.with_constant(Binary(Shr), a, (bits - 1).into()));
    let flipped = graph.binary(Xor, a, sign);
    let mut ways = vec![graph.lane(LaneOp::Max { signed: true }, &[a, negated]), graph.binary(Sub, flipped, sign)];
    if let (Some(Binary(Sub)), &[x, y]) = (graph[a].op(), &graph[a].operands[..])
        && [x, y].iter().all(|&it| bits > 1 && graph[it].range.fits(bits - 1, true))
    {
        let [greater, less] =
            [LaneOp::Max { signed: true }, LaneOp::Min { signed: true }].map(|op| graph.lane(op, &[x, y]));
        ways.push(graph.binary(Sub, greater, less));
    }
    ways
}

fn saturating(graph: &mut Graph, subtracts: bool, signed: bool, a: Id, b: Id) -> Vec<Id> {
    let (bits, op) = (graph[a].bits, if subtracts { Sub } else { Add });
    let [wide_a, wide_b] = [a, b].map(|it| graph.resize(it, 2 * bits, signed));
    let (exact, most) = (graph.binary(op, wide_a, wide_b), mask(bits - u32::from(signed)));
    let raised = graph.with_constant(LaneOp::Max { signed: true }, exact, if signed { !most } else { 0 });
    let clamped = graph.with_constant(LaneOp::Min { signed: true }, raised, most);
    let mut ways = vec![graph.resize(clamped, bits, false)];
    if !signed {
        let room = if subtracts { a } else { graph.not(a) };
        let step = graph.lane(LaneOp::Min { signed }, &[b, room]);
        ways.push(graph.binary(op, a, step));
    }
    ways
}

fn shift(graph: &mut Graph, op: BinaryOp, a: Id, count: u64) -> Vec<Id> {
    let (bits, lanes, mut ways) = (graph[a].bits, graph[a].lanes, Vec::new());
    let kept = if op == Shl { u64::MAX << count } else { mask(bits) >> count };
    if op == Shl && (2..=3).contains(&count) {
        let halved = graph.with_constant(Binary(Shl), a, count - 1);
        ways.push(graph.binary(Add, halved, halved));
    }
    if op == ShrU {
        let shifted = graph.with_constant(Binary(Shr), a, count);
        ways.push(graph.with_constant(Binary(And), shifted, kept));
    }
    // Shifts two lanes as one, and clears what has crossed over.
    if op != Shr && [8, 16].contains(&bits) && lanes.is_multiple_of(2) {
        let pairs = graph.bitcast(a, 2 * bits);
        let shifted = graph.with_constant(Binary(op), pairs, count);
        let shifted = graph.bitcast(shifted, bits);
        ways.push(graph.with_constant(Binary(And), shifted, kept));
    }
    ways
}

/// A factor with two signed digits is two shifts.
fn product(graph: &mut Graph, a: Id, factor: u64) -> Option<Id> {
    let low = factor & factor.wrapping_neg();
    let ways = [(Add, factor - low), (Sub, factor.wrapping_add(low))];
    let (op, high) = ways.into_iter().find(|(_, high)| high.is_power_of_two() && high.ilog2() < graph[a].bits)?;
    let [high, low] =
        [high, low].map(|it| if it == 1 { a } else { graph.with_constant(Binary(Shl), a, it.ilog2().into()) });
    Some(graph.binary(op, high, low))
}

/// Multiplies by the smallest reciprocal that is exact for the dividend's range.
fn quotient(graph: &mut Graph, signed: bool, a: Id, divisor: u64) -> Option<Id> {
    let (bits, (low, high)) = (graph[a].bits, graph[a].range.bounds(signed));
    if bits > 32 || !(2..=mask(bits - u32::from(signed))).contains(&divisor) {
        return None;
    }
    if divisor.is_power_of_two() && low < 0 {
        let sign = graph.with_constant(Binary(Shr), a, (bits - 1).into());
        let bias = graph.with_constant(Binary(And), sign, divisor - 1);
        let biased = graph.binary(Add, a, bias);
        return Some(graph.with_constant(Binary(Shr), biased, divisor.ilog2().into()));
    }
    let (divisor, largest) = (i128::from(divisor), high.max(-low));
    let reciprocal = |shift: u32| (1 << shift) / divisor + 1;
    let shift = (0..64).find(|&shift| largest * (reciprocal(shift) * divisor - (1 << shift)) < 1 << shift)?;
    let room = [16, 32, 64]
        .into_iter()
        .find(|&room| room >= bits && shift < room && largest * reciprocal(shift) < 1 << (room - u32::from(low < 0)))?;
    let wide = graph.resize(a, room, signed);
    let product = graph.with_constant(Binary(Mul), wide, reciprocal(shift) as u64);
    let mut floor = graph.with_constant(Binary(if low < 0 { Shr } else { ShrU }), product, shift.into());
    if low < 0 {
        let sign = graph.with_constant(Binary(Shr), wide, (room - 1).into());
        floor = graph.binary(Sub, floor, sign);
    }
    Some(graph.resize(floor, bits, false))
}

/// A shuffle that moves no lane is a select, which LLVM makes one when its condition is constant.
fn blended(graph: &mut Graph, id: Id) -> Option<Id> {
    let (Kind::Shuffle(mask), &[a, b]) = (graph[id].kind.clone(), &graph[id].operands[..]) else { return None };
    let lanes = graph[a].lanes;
    let is_first = |(lane, from): (u32, &Option<u32>)| {
        from.filter(|from| from % lanes == lane).map(|from| u64::from(from < lanes))
    };
    let is_first: Vec<_> =
        (0..).zip(mask.iter()).map(is_first).collect::<Option<_>>().filter(|_| lanes == graph[id].lanes)?;
    let condition = graph.constants(is_first, 1);
    Some(graph.lane(LaneOp::Select, &[condition, a, b]))
}

/// Every second or fourth lane is a part of a wider one.
fn strided(graph: &mut Graph, operands: &[Id], mask: &Mask) -> Option<Id> {
    let (&[whole], first) = (operands, mask[0]?) else { return None };
    let (bits, stride) = (graph[whole].bits, graph[whole].lanes / mask.len() as u32);
    let is_strided = (0..).zip(mask.iter()).all(|(lane, &from)| from == Some(first + lane * stride));
    if !is_strided
        || first >= stride
        || ![16, 32, 64].contains(&(bits * stride))
        || stride < 2
        || stride * mask.len() as u32 != graph[whole].lanes
    {
        return None;
    }
    let groups = graph.bitcast(whole, bits * stride);
    let shifted = if first == 0 { groups } else { graph.with_constant(Binary(ShrU), groups, (first * bits).into()) };
    Some(graph.resize(shifted, bits, false))
}

/// The reverse of [`strided`].
fn interleaved(graph: &mut Graph, operands: &[Id], mask: &Mask) -> Option<Id> {
    let (bits, lanes) = (graph[operands[0]].bits, mask.len() as u32);
    let is_run = |stride: u32| {
        lanes.is_multiple_of(stride)
            && lanes > stride
            && (stride..lanes).all(|at| {
                mask[at as usize].is_some() && mask[at as usize] == mask[(at - stride) as usize].map(|it| it + 1)
            })
    };
    let stride = [2, 4].into_iter().find(|&stride| [16, 32, 64].contains(&(bits * stride)) && is_run(stride))?;
    let fields = (0..stride).map(|field| {
        let run = graph.shuffle(operands, mask[field as usize..].iter().step_by(stride as usize).copied().collect());
        let wide = graph.resize(run, bits * stride, false);
        if field == 0 { wide } else { graph.with_constant(Binary(Shl), wide, (field * bits).into()) }
    });
    let groups = Vec::from_iter(fields).into_iter().reduce(|a, b| graph.binary(Or, a, b))?;
    Some(graph.bitcast(groups, bits))
}

/// Nodes whose lanes add up to the same.
pub fn same_total_as(graph: &mut Graph, id: Id) -> Vec<Id> {
    let mut others = Vec::new();
    if let (Some(LaneOp::Select), &[condition, yes, no]) = (graph[id].op(), &graph[id].operands[..]) {
        if graph[no].uniform_constant() == Some(0) {
            others.push(only_where(graph, yes, condition, DEEPEST_PUSH));
        } else if graph[yes].uniform_constant() == Some(0) {
            let condition = graph.not(condition);
            others.push(only_where(graph, no, condition, DEEPEST_PUSH));
        }
    }
    if let Some(choice) = blended(graph, id) {
        others.extend(same_total_as(graph, choice));
    }
    // A filter that runs backwards over its samples may as well run backwards over its taps.
    for id in [id].into_iter().chain(others.clone()) {
        if has_reversal(graph, id, DEEPEST_PUSH) {
            others.push(reversed(graph, id, DEEPEST_PUSH));
        }
    }
    others
}

/// The value where the condition holds, and otherwise zero. The choice is made at the inputs of the cone.
fn only_where(graph: &mut Graph, id: Id, condition: Id, depth: u32) -> Id {
    let node = graph[id].clone();
    let chosen: &[usize] = match node.op().filter(|_| depth > 0) {
        Some(LaneOp::Extend { .. } | LaneOp::Abs) => &[0],
        Some(Binary(Sub)) => &[0, 1],
        Some(Binary(Mul)) if node.operands[0] == node.operands[1] => &[0, 1],
        Some(Binary(Mul)) if graph[node.operands[0]].weight < graph[node.operands[1]].weight => &[0],
        Some(Binary(Mul)) => &[1],
        _ => {
            let zero = graph.constant_like(id, 0);
            return graph.lane(LaneOp::Select, &[condition, id, zero]);
        }
    };
    let mut operands = node.operands;
    chosen.iter().for_each(|&at| operands[at] = only_where(graph, operands[at], condition, depth - 1));
    graph.derive(node.kind, &operands, node.bits, node.lanes)
}

fn has_reversal(graph: &Graph, id: Id, depth: u32) -> bool {
    match &graph[id].kind {
        Kind::Shuffle(mask) => (0..).zip(mask.iter().rev()).all(|(lane, &from)| from == Some(lane)),
        Kind::Lane(_) => depth > 0 && graph[id].operands.iter().any(|&it| has_reversal(graph, it, depth - 1)),
        _ => false,
    }
}

fn reversed(graph: &mut Graph, id: Id, depth: u32) -> Id {
    let node = graph[id].clone();
    if node.op().is_none() || depth == 0 {
        return graph.pick(id, (0..node.lanes).rev());
    }
    let operands = Vec::from_iter(node.operands.iter().map(|&operand| reversed(graph, operand, depth - 1)));
    graph.derive(node.kind, &operands, node.bits, node.lanes)
}
