//! The operators that operations share, and what each primitive asks of them.
//!
//! A primitive makes a [`Request`]. The requests of different operations for one operator are merged by choosing each
//! input by the opcode. Where all agree on an input, that choice folds away, and so does the logic of unused modes.

use tram_osal::{BinaryOp, Comparison, FloatOp, Primitive, Rotation};

use super::lanes::Field;
use crate::arithmetic::{Looper, float, integer};
use crate::netlist::{Bits, Gate, Net};

/// A kind of operator, with its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    /// An adder costs no more than choosing its operands would, so only users of the same two operands share one.
    Adder(Net, Net),
    Shifter(u32),
    Multiplier(u32),
    /// Synthesis reduces it to a few adders, which sharing would prevent.
    ConstantMultiplier(Net),
    /// One DSP block, for those that multiply the same two lanes, whatever signs they take them to have.
    SignedMultiplier(Net, Net),
    /// Brings the lanes of a memory's word into the order of their addresses.
    Aligner(Net),
    Divider(u32),
    Float(FloatOp, u32),
    IntToFloat(u32),
    FloatToInt(u32),
}

/// How a primitive's value comes from its operator's outputs.
type Finish<'a> = Box<dyn Fn(&[Bits<'a>]) -> Bits<'a> + 'a>;

/// One use of an operator.
pub(super) struct Request<'a> {
    pub operator: Operator,
    pub inputs: Vec<Bits<'a>>,
    /// Bits of the result that it needs.
    pub width: u32,
    /// The value without any operator, where that is simpler than an operator with one user.
    pub alone: Option<Bits<'a>>,
    pub finish: Finish<'a>,
}

impl<'a> Request<'a> {
    fn new(operator: Operator, inputs: &[Bits<'a>], width: u32) -> Self {
        Self { operator, inputs: inputs.to_vec(), width, alone: None, finish: Box::new(|outputs| outputs[0]) }
    }

    fn or_alone(self, alone: Bits<'a>) -> Self {
        Self { alone: Some(alone), ..self }
    }

    fn then(self, finish: impl Fn(&[Bits<'a>]) -> Bits<'a> + 'a) -> Self {
        Self { finish: Box::new(finish), ..self }
    }
}

/// A pure primitive as logic of its own, or as a use of an operator.
pub(super) enum Logic<'a> {
    Plain(Bits<'a>),
    Shared(Request<'a>),
    Field(Field<'a>),
}

impl<'a> Logic<'a> {
    /// The same with wires after it. It must not be a field.
    pub fn map(self, after: impl Fn(Bits<'a>) -> Bits<'a> + 'a) -> Self {
        match self {
            Self::Plain(value) => Self::Plain(after(value)),
            Self::Shared(Request { alone, finish, operator, inputs, width }) => {
                let alone = alone.map(&after);
                Self::Shared(Request { operator, inputs, width, alone, finish: Box::new(move |it| after(finish(it))) })
            }
            Self::Field(_) => unreachable!("a field finishes itself"),
        }
    }
}

/// The logic of a pure primitive that has operands.
pub(super) fn logic<'a>(primitive: Primitive, operands: &[Bits<'a>], width: u32) -> Logic<'a> {
    use Logic::{Plain, Shared};
    let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
    let bit = |value: bool| a.builder().bit(value);
    match primitive {
        Primitive::Binary(operator) => binary(operator, a, b),
        Primitive::Compare(Comparison::Eq) => Plain(a.equals(b)),
        Primitive::Compare(Comparison::Ne) => Plain(!a.equals(b)),
        Primitive::Compare(comparison) => Shared(order(comparison, a, b)),
        Primitive::Select => Plain(a.mux(b, operands[2])),
        Primitive::Truncate | Primitive::ZeroExtend => Plain(a.resize(width)),
        Primitive::SignExtend => Plain(a.sign_extend(width)),
        Primitive::Lookup(table) => Plain(a.look_up(table)),
        Primitive::Float(FloatOp::Neg) => Plain(float::negate(a)),
        Primitive::Float(FloatOp::Abs) => Plain(float::absolute(a)),
        Primitive::Float(FloatOp::Sub) => {
            let negated = float::negate(b);
            Shared(Request::new(Operator::Float(FloatOp::Add, width), &[a, negated], width))
        }
        Primitive::Float(operator) => Shared(Request::new(Operator::Float(operator, width), operands, width)),
        Primitive::FloatCompare(comparison) => Plain(float::compare(a, b, comparison)),
        Primitive::FloatConvert => Plain(float::convert(a, width)),
        Primitive::IntToFloat { signed } => Shared(Request::new(Operator::IntToFloat(width), &[a, bit(signed)], width)),
        Primitive::FloatToInt { signed } => Shared(Request::new(Operator::FloatToInt(width), &[a, bit(signed)], width)),
        _ => unreachable!("{primitive:?} is not a function of its operands"),
    }
}

fn binary<'a>(operator: BinaryOp, a: Bits<'a>, b: Bits<'a>) -> Logic<'a> {
    let (bit, width) = (|value: bool| a.builder().bit(value), a.width);
    let divider = |signed| Request::new(Operator::Divider(width), &[a, b, bit(signed)], width);
    Logic::Shared(match operator {
        BinaryOp::And => return Logic::Plain(a & b),
        BinaryOp::Or => return Logic::Plain(a | b),
        BinaryOp::Xor => return Logic::Plain(a ^ b),
        BinaryOp::Shl | BinaryOp::Shr | BinaryOp::ShrU => return shift(operator, a, b.resize(width.ilog2())),
        BinaryOp::Add => adder(a, b, false, false).or_alone(a + b),
        BinaryOp::Sub if a.net <= b.net => adder(a, b, true, true).or_alone(a - b),
        BinaryOp::Sub => adder(b, a, true, false).then(|outputs| !outputs[0]).or_alone(a - b),
        BinaryOp::Mul => multiplier(a, b),
        BinaryOp::Div | BinaryOp::DivU => divider(operator == BinaryOp::Div),
        BinaryOp::Rem | BinaryOp::RemU => divider(operator == BinaryOp::Rem).then(|outputs| outputs[1]),
    })
}

/// The sum and the carry of the earlier operand, the later one (inverted or not) and a carry.
fn adder<'a>(a: Bits<'a>, b: Bits<'a>, invert: bool, carry: bool) -> Request<'a> {
    let (a, b) = if a.net <= b.net { (a, b) } else { (b, a) };
    Request::new(Operator::Adder(a.net, b.net), &[a, b, a.builder().bit(invert), a.builder().bit(carry)], a.width)
}

/// An ordering, from the carry of a subtraction.
fn order<'a>(comparison: Comparison, a: Bits<'a>, b: Bits<'a>) -> Request<'a> {
    let or_equal = matches!(comparison, Comparison::Ge | Comparison::GeU);
    let signed = matches!(comparison, Comparison::Gt | Comparison::Ge);
    let by_sign = move |unsigned: Bits<'a>| if signed { unsigned ^ (a.sign() ^ b.sign()) } else { unsigned };
    let request = if a.net <= b.net {
        adder(a, b, true, or_equal).then(move |outputs| by_sign(outputs[1]))
    } else {
        adder(b, a, true, !or_equal).then(move |outputs| by_sign(!outputs[1]))
    };
    request.or_alone(by_sign(if or_equal { !a.less(b) } else { b.less(a) }))
}

fn shift<'a>(operator: BinaryOp, value: Bits<'a>, count: Bits<'a>) -> Logic<'a> {
    let width = value.width;
    if let Some(count) = count.value().map(|count| count as u32) {
        return Logic::Plain(match operator {
            BinaryOp::Shl => value.shift_left_by(count),
            BinaryOp::Shr => value.top(width - count).sign_extend(width),
            _ => value.shift_right_by(count),
        });
    }
    Logic::Shared(match operator {
        BinaryOp::Shl => shifter(value.padded(width - 1), !count).or_alone(value.shift_left(count)),
        BinaryOp::Shr => shifter(value.sign_extend(2 * width - 1), count),
        _ => shifter(value.resize(2 * width - 1), count).or_alone(value.shift_right(count)),
    })
}

/// `operands` are the rotation's value and count.
pub(super) fn rotator<'a>(rotation: Rotation, operands: &[Bits<'a>]) -> Request<'a> {
    let (value, width) = (operands[0], operands[0].width);
    let count = operands[1].resize(width.ilog2());
    if rotation.goes_left {
        shifter(value.above(value.top(width - 1)), !count)
    } else {
        shifter(value.resize(width - 1).above(value), count)
    }
}

/// The window is split where shifts differ, so that the parts on which they agree need no choice.
fn shifter<'a>(window: Bits<'a>, count: Bits<'a>) -> Request<'a> {
    let width = window.width.div_ceil(2);
    let inputs = [window.top(width - 1), window.bit(width - 1), window.resize(width - 1), count];
    Request::new(Operator::Shifter(width), &inputs, width)
}

/// A wide product of extended operands, as in MULHI, needs only a multiplier of the narrow ones.
fn multiplier<'a>(a: Bits<'a>, b: Bits<'a>) -> Request<'a> {
    let width = a.width;
    let significant = |value: Bits<'a>| match value.driver() {
        (Gate::ZeroExtend, inner) => (inner[0].width, false),
        (Gate::SignExtend, inner) => (inner[0].width, true),
        (Gate::Constant(constant), _) => (u128::BITS - constant.leading_zeros(), false),
        _ => (width, false),
    };
    let ((a_bits, a_signed), (b_bits, b_signed)) = (significant(a), significant(b));
    let narrow = a_bits.max(b_bits).next_power_of_two().max(8).min(width);
    let negative =
        |value: Bits<'a>, signed| if signed && narrow < width { value.sign() } else { a.builder().bit(false) };
    let inputs = [a.resize(narrow), b.resize(narrow), negative(a, a_signed), negative(b, b_signed)];
    let operator = b.value().map_or(Operator::Multiplier(narrow), |_| Operator::ConstantMultiplier(inputs[1].net));
    let exact = width.min(2 * narrow);
    Request::new(operator, &inputs, exact).then(move |outputs| {
        let product = outputs[0].resize(exact);
        if a_signed || b_signed { product.sign_extend(width) } else { product.resize(width) }
    })
}

/// The product of two lanes, each of which is extended by a bit: its sign or zero.
pub(super) fn signed_multiplier<'a>([a, b]: [Bits<'a>; 2], extensions: [Bits<'a>; 2], width: u32) -> Logic<'a> {
    let request = Request::new(Operator::SignedMultiplier(a.net, b.net), &[a, b, extensions[0], extensions[1]], width);
    Logic::Shared(request.then(move |outputs| outputs[0].sign_extend(width)))
}

/// The word's lanes, from that at `offset` on.
pub(super) fn aligner<'a>(word: Bits<'a>, offset: Bits<'a>) -> Logic<'a> {
    Logic::Shared(Request::new(Operator::Aligner(word.net), &[word, offset], word.width))
}

impl Operator {
    /// What each input is called.
    pub fn input_names(self) -> &'static [&'static str] {
        match self {
            Self::Adder(..) => &["augend", "addend", "subtract", "carry_in"],
            Self::Shifter(_) => &["window_high", "window_middle", "window_low", "shift_count"],
            Self::Aligner(_) => &["word", "load_offset"],
            Self::Multiplier(_) | Self::ConstantMultiplier(_) | Self::SignedMultiplier(..) => {
                &["multiplicand", "multiplier", "multiplicand_negative", "multiplier_negative"]
            }
            Self::Divider(_) => &["numerator", "denominator", "signed_division"],
            Self::Float(..) => &["float_a", "float_b"],
            Self::IntToFloat(_) | Self::FloatToInt(_) => &["to_convert", "signed_conversion"],
        }
    }

    /// Its outputs. The widest user needs `width` bits.
    pub fn build<'a>(self, inputs: &[Bits<'a>], width: u32, looper: Looper<'_, 'a>) -> Vec<Bits<'a>> {
        let (a, b) = (inputs[0], inputs[inputs.len().min(2) - 1]);
        vec![match self {
            Self::Adder(..) => {
                let addend = b.invert_if(inputs[2]).named("addend");
                let sum = a.resize(width + 1).add_with_carry(addend.resize(width + 1), inputs[3]).named("sum");
                return vec![sum.resize(width), sum.sign()];
            }
            Self::Shifter(_) => {
                integer::funnel(a.builder().concatenate(&inputs[..3]).named("window"), inputs[3], width)
            }
            Self::Multiplier(_) | Self::ConstantMultiplier(_) => {
                integer::correct_signs(integer::multiply(a, b, width), [a, b], [inputs[2], inputs[3]])
            }
            Self::SignedMultiplier(..) => {
                let extended =
                    |value: Bits<'a>, top: Bits<'a>| if top == value.sign() { value } else { top.above(value) };
                let product = extended(a, inputs[2]).multiply_signed(extended(b, inputs[3])).named("lane_product");
                product.resize(product.width.min(a.width + b.width + 1))
            }
            Self::Aligner(_) => integer::rotate_lanes(a, b, false),
            Self::Divider(_) => return integer::divide(a, b, inputs[2], looper).to_vec(),
            Self::Float(FloatOp::Mul, _) => float::multiply(a, b),
            Self::Float(FloatOp::Div, _) => float::divide(a, b, looper),
            Self::Float(FloatOp::Sqrt, _) => float::square_root(a, looper),
            Self::Float(..) => float::add(a, b),
            Self::IntToFloat(_) => float::from_integer(a, b),
            Self::FloatToInt(_) => float::to_integer(a, b),
        }]
    }
}

#[cfg(test)]
mod tests {
    use tram_osal::{Opset, Ports, Primitive, Samples};

    use super::{Logic, logic};
    use crate::datapath::analysis::has_lanes;
    use crate::netlist::Builder;

    /// Folds a primitive's logic on constants, both through its operator and without, and compares with the evaluator.
    fn check(primitive: Primitive, width: u32, operands: &[(u64, u32)], loops: bool) {
        let values = [0, 1, 2].map(|index| operands.get(index).map_or(0, |operand| operand.0));
        let Some(expected) = primitive.compute(width, operands[0].1, values) else { return };
        let builder = Builder::default();
        let inputs: Vec<_> = operands.iter().map(|&(value, width)| builder.constant(value.into(), width)).collect();
        let results = match logic(primitive, &inputs, width) {
            Logic::Plain(value) => [Some(value), None],
            Logic::Shared(it) => {
                let outputs = it.operator.build(&it.inputs, it.width, &mut |recurrence, start, steps| {
                    loops.then(|| recurrence.steps(start, steps))
                });
                [Some((it.finish)(&outputs)), it.alone]
            }
            Logic::Field(_) => unreachable!("only lanes are fields"),
        };
        for result in results.into_iter().flatten() {
            assert_eq!(result.value(), Some(expected.into()), "{primitive:?} of {operands:x?}");
        }
    }

    #[test]
    fn every_shipped_use_of_a_primitive_agrees_with_the_evaluator() {
        let (opset, mut samples, mut rng) = (Opset::shipped(), Samples::new(2), fastrand::Rng::with_seed(2));
        let mut seen = Vec::new();
        for id in opset.ids().filter(|&id| !has_lanes(opset.operation(id))) {
            let (flat, operation) = (opset.flatten(id).unwrap(), opset.operation(id));
            let is_input = |&operand: &_| {
                matches!(flat.nodes.get(operand).map(|it: &tram_osal::Node| it.primitive), Some(Primitive::Input(_)))
            };
            for node in flat.nodes.iter().filter(|node| node.primitive.is_pure() && !node.operands.is_empty()) {
                let widths: Vec<_> = node.operands.iter().map(|&operand| flat.nodes[operand].width).collect();
                let kind = (node.primitive, node.width, widths.clone());
                if !node.operands.iter().all(is_input) || seen.contains(&kind) {
                    continue;
                }
                seen.push(kind);
                for round in 0..1500 {
                    let mut values = samples.inputs(operation, &Ports::words(operation));
                    if round % 3 == 0 {
                        values.fill_with(|| rng.u64(..));
                    }
                    let cut = |(value, &width)| (value & tram_osal::mask(width), width);
                    let operands: Vec<_> = values.into_iter().zip(&widths).map(cut).collect();
                    check(node.primitive, node.width, &operands, round % 2 == 0);
                }
            }
        }
        assert!(seen.len() > 80, "only {} kinds of primitive were tried", seen.len());
    }

    #[test]
    fn half_floats_convert_exactly_in_both_directions() {
        for half in (0..1 << 16).filter(|half| half % 7 == 0 || half & 0x3f0 == 0 || half & 0x3f0 == 0x3f0) {
            check(Primitive::FloatConvert, 32, &[(half, 16)], false);
            let single = Primitive::FloatConvert.compute(32, 16, [half, 0, 0]).unwrap();
            // Just below, at and just above half of the last place.
            for nudge in [0, 0xfff, 0x1000, 0x1001] {
                check(Primitive::FloatConvert, 16, &[(single + nudge, 32)], false);
            }
        }
    }
}
