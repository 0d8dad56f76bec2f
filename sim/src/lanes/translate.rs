//! From primitives to terms. A node's term agrees with it in the node's own bits only, so cutting a value is free, and
//! a term is extended where its exact value matters.

use index_vec::IndexVec;
use tram_osal::{BinaryOp, Comparison, Flat, Node, NodeId, Primitive, signed};

use super::Origin;
use super::terms::{Operator, TermId, Terms};
use crate::step::Function;

/// Terms are walked by recursion. The sum of 128 lanes, one after the other, has about half this depth.
const DEEPEST: u32 = 300;

/// The term of each node. None if a node is neither pure nor has an origin.
pub(super) fn translate(
    flat: &Flat,
    origin: impl Fn(&Node) -> Option<Origin>,
) -> Option<(Terms, IndexVec<NodeId, TermId>)> {
    let (mut terms, mut of_node) = (Terms::default(), IndexVec::<NodeId, TermId>::new());
    for node in &flat.nodes {
        let operands: Vec<_> = node.operands.iter().map(|&operand| of_node[operand]).collect();
        let operand_bits = node.operands.first().map_or(64, |&operand| flat.nodes[operand].width);
        let term = match (node.primitive, &operands[..]) {
            (Primitive::WriteStorage(_), &[value, ..]) | (Primitive::Truncate, &[value]) => value,
            _ if let Some(origin) = origin(node) => terms.limb(origin, node.width),
            (Primitive::Constant(value), _) => terms.constant(signed(value, node.width)),
            (Primitive::ZeroExtend, &[a]) => terms.cut(a, operand_bits, false),
            (Primitive::SignExtend, &[a]) => terms.cut(a, operand_bits, true),
            (Primitive::Binary(op), &[a, b]) => binary(&mut terms, op, node.width, a, b)?,
            (Primitive::Compare(op), &[a, b]) => compare(&mut terms, op, operand_bits, [a, b]),
            (Primitive::Select, &[condition, set, clear]) => select(&mut terms, node.width, condition, [set, clear]),
            (primitive, &[a, ..]) if primitive.is_pure() => {
                let function = Function { primitive, bits: node.width as u8, operand_bits: operand_bits as u8 };
                terms.function(function, a, operands[operands.len() - 1])
            }
            _ => return None,
        };
        of_node.push(Some(term).filter(|&term| terms.depth(term) <= DEEPEST)?);
    }
    Some((terms, of_node))
}

fn binary(terms: &mut Terms, op: BinaryOp, bits: u32, a: TermId, b: TermId) -> Option<TermId> {
    let mut shift = |operator, extension: Option<bool>| {
        let (a, count) = (extension.map_or(a, |signed| terms.cut(a, bits, signed)), terms.cut(b, bits.ilog2(), false));
        Some(terms.binary(operator, a, count))
    };
    let operator = match op {
        BinaryOp::Add => Operator::Add,
        BinaryOp::Sub => Operator::Sub,
        BinaryOp::Mul => Operator::Mul,
        BinaryOp::And => Operator::And,
        BinaryOp::Or => Operator::Or,
        BinaryOp::Xor => Operator::Xor,
        BinaryOp::Shl => return shift(Operator::ShiftLeft, None),
        BinaryOp::Shr => return shift(Operator::ShiftRight, Some(true)),
        BinaryOp::ShrU => return shift(Operator::ShiftRightUnsigned, Some(false)),
        BinaryOp::Div | BinaryOp::DivU | BinaryOp::Rem | BinaryOp::RemU => return None,
    };
    Some(terms.binary(operator, a, b))
}

fn compare(terms: &mut Terms, op: Comparison, bits: u32, operands: [TermId; 2]) -> TermId {
    let is_signed = !matches!(op, Comparison::GtU | Comparison::GeU);
    let mut exact = operands.map(|operand| terms.cut(operand, bits, is_signed));
    if !is_signed && !terms.all_fit(&exact, 64, false) {
        exact = exact.map(|operand| terms.with(Operator::Xor, operand, i64::MIN));
    }
    let [a, b] = exact;
    let (operator, a, b, is_negated) = match op {
        Comparison::Eq | Comparison::Ne => (Operator::Equal, a, b, op == Comparison::Ne),
        Comparison::Gt | Comparison::GtU => (Operator::Greater, a, b, false),
        Comparison::Ge | Comparison::GeU => (Operator::Greater, b, a, true),
    };
    let flag = terms.binary(operator, a, b);
    terms.with(Operator::Xor, flag, is_negated.into())
}

fn select(terms: &mut Terms, bits: u32, condition: TermId, [mut set, mut clear]: [TermId; 2]) -> TermId {
    let mut flag = terms.cut(condition, 1, false);
    while let Some(opposite) = terms.as_negation(flag) {
        (flag, set, clear) = (opposite, clear, set);
    }
    let Some(compared) = terms.as_binary(flag, Operator::Greater) else { return terms.select(flag, set, clear) };
    // The DAG language passes words on as 64 bits, so a choice of that width is often one of two words.
    if bits == 64
        && terms.all_fit(&[set, clear], 32, false)
        && let Some(word) = idiom(terms, 32, compared, [set, clear])
    {
        return terms.cut(word, 32, false);
    }
    idiom(terms, bits, compared, [set, clear]).unwrap_or_else(|| terms.select(flag, set, clear))
}

/// A term with the low bits of `a > b ? set : clear` whose range is better known: a minimum, a maximum or a distance.
fn idiom(terms: &mut Terms, bits: u32, [a, b]: [TermId; 2], arms: [TermId; 2]) -> Option<TermId> {
    use Operator::{Max, Min, Sub};
    let low = |terms: &mut Terms, pair: [TermId; 2]| pair.map(|term| terms.cut(term, bits, true));
    let ([set, clear], [low_a, low_b]) = (low(terms, arms), low(terms, [a, b]));
    let differences = [set, clear].map(|arm| Some(low(terms, terms.as_binary(terms.peel(arm, bits), Sub)?)));
    // One bound of a clamp, where the other has been applied to the value but not to what is compared.
    let clamped = |terms: &Terms, arm, operator, value, bound| {
        let arm = terms.peel(arm, bits);
        let [inner, other] = terms.as_binary(arm, operator)?;
        let (other, bound) = (terms.as_constant(other)?, terms.as_constant(bound)?);
        (inner == value && operator.compute(other, bound) == bound).then_some(arm)
    };
    Some(if [set, clear] == [low_a, low_b] {
        terms.binary(Max, a, b)
    } else if [set, clear] == [low_b, low_a] {
        terms.binary(Min, a, b)
    } else if differences == [Some([low_a, low_b]), Some([low_b, low_a])] {
        terms.distance(a, b)
    } else if set == low_b
        && let Some(raised) = clamped(terms, clear, Max, a, b)
    {
        terms.binary(Min, raised, b)
    } else if set == low_a
        && let Some(lowered) = clamped(terms, clear, Min, b, a)
    {
        terms.binary(Max, lowered, a)
    } else {
        let (value, arms) = match (terms.as_constant(a), terms.as_constant(b)) {
            (Some(0 | 1), _) => (b, [clear, set]),
            (_, Some(-1 | 0)) => (a, [set, clear]),
            _ => return None,
        };
        let zero = terms.constant(0);
        let negated = terms.binary(Sub, zero, value);
        (arms == low(terms, [value, negated])).then(|| terms.abs(value))?
    })
}
