//! Known bits, demanded bits, rotations and proofs that rest on them, against the evaluator on random flat forms.

use fastrand::Rng;
use index_vec::IndexVec;
use tram_osal::prove::{Claim, Proof};
use tram_osal::{BinaryOp, BitAnalysis, Comparison, Flat, KnownBits, Node, NodeId, Primitive, Samples, mask};

const INPUTS: usize = 3;

/// Flat forms, values and facts of one width.
struct Generator {
    rng: Rng,
    samples: Samples,
    width: u32,
}

impl Generator {
    fn new(width: u32) -> Self {
        Self { rng: Rng::with_seed(1), samples: Samples::new(2), width }
    }

    fn value(&mut self) -> u64 {
        self.samples.integer(self.width)
    }

    fn facts(&mut self) -> [KnownBits; INPUTS] {
        std::array::from_fn(|_| match self.rng.u32(..3) {
            0 => KnownBits::unknown(self.width),
            1 => KnownBits::constant(self.value(), self.width).within(self.value()),
            _ => KnownBits::new(self.width, 0, self.rng.u32(..self.width)),
        })
    }

    fn inputs(&mut self, facts: [KnownBits; INPUTS]) -> [u64; INPUTS] {
        facts.map(|known| known.impose(self.value()))
    }

    /// A few steps, with every primitive on integers but division.
    fn flat(&mut self) -> Flat {
        use BinaryOp::*;
        use Comparison::*;
        use Primitive::{Binary, Compare, Constant, Input, Select, SignExtend, Truncate, ZeroExtend};

        let Self { rng, samples, width } = self;
        let (width, mut nodes) = (*width, IndexVec::new());
        let mut add =
            |primitive, operands: &[NodeId], width| nodes.push(Node { primitive, operands: operands.into(), width });
        let mut values: Vec<_> = (0..INPUTS).map(|index| add(Input(index), &[], width)).collect();
        for _ in 0..rng.usize(1..5) {
            let a = values[values.len() - 1 - rng.usize(..2)];
            let b = match rng.bool() {
                true => add(Constant(samples.integer(width)), &[], width),
                false => values[rng.usize(..values.len())],
            };
            let operator = [Add, Sub, Mul, And, Or, Xor, Shl, Shr, ShrU][rng.usize(..9)];
            let comparison = [Eq, Ne, Gt, Ge, GtU, GeU][rng.usize(..6)];
            let extension = if rng.bool() { SignExtend } else { ZeroExtend };
            values.push(match rng.u32(..8) {
                0 => {
                    let flag = add(Compare(comparison), &[a, b], 1);
                    add(extension, &[flag], width)
                }
                1 => {
                    let flag = add(Compare(comparison), &[a, b], 1);
                    add(Select, &[flag, b, values[0]], width)
                }
                2 => {
                    let narrow = add(Truncate, &[a], [1, 8, 16][rng.usize(..3)]);
                    add(extension, &[narrow], width)
                }
                3 if width == 32 => {
                    let wide = [a, b].map(|operand| add(extension, &[operand], 64));
                    let whole = add(Binary(operator), &wide, 64);
                    let count = add(Constant(rng.u64(..40)), &[], 64);
                    let shifted = add(Binary(ShrU), &[whole, count], 64);
                    add(Truncate, &[shifted], 32)
                }
                _ => add(Binary(operator), &[a, b], width),
            });
        }
        Flat { nodes, outputs: vec![values[values.len() - 1]] }
    }
}

fn evaluate(flat: &Flat, inputs: &[u64]) -> u64 {
    flat.evaluate(inputs).unwrap()[0]
}

#[test]
fn known_bits_hold_and_ignored_bits_change_nothing() {
    for width in [32, 64] {
        let mut random = Generator::new(width);
        for _ in 0..15_000 {
            let (flat, facts, wanted) = (random.flat(), random.facts(), random.value());
            let analysis = BitAnalysis::new(&flat, |_| None);
            let known = analysis.known(|input| facts[input])[0];
            let demanded = analysis.demanded(INPUTS, |_| wanted);
            for _ in 0..8 {
                let inputs = random.inputs(facts);
                let result = evaluate(&flat, &inputs);
                assert_eq!(known.impose(result), result, "{flat}{facts:x?} {inputs:x?}");

                let changed = result ^ random.samples.uniform(width) & !wanted;
                assert_eq!(known.within(wanted).impose(changed), changed, "{known:x?} {wanted:x}");

                let others: [_; INPUTS] =
                    std::array::from_fn(|input| inputs[input] ^ random.samples.uniform(width) & !demanded[input]);
                assert_eq!(evaluate(&flat, &others) & wanted, result & wanted, "{flat}{inputs:x?} {others:x?}");
            }
        }
    }
}

/// Knowing nothing would pass the test above.
#[test]
fn sums_and_products_of_narrow_values_are_narrow() {
    let (byte, word) = (KnownBits::unsigned(8, 64), KnownBits::unsigned(32, 64));
    assert_eq!(KnownBits::binary(BinaryOp::Add, word, byte, None).significant(), 33);
    assert_eq!(KnownBits::binary(BinaryOp::Mul, word, byte, None).significant(), 40);
    assert_eq!(KnownBits::binary(BinaryOp::Shl, byte, byte, Some(36)).zeros(), !(0xff << 36));
    let signed_byte = KnownBits::new(64, 0, 56);
    assert_eq!(KnownBits::binary(BinaryOp::Mul, signed_byte, signed_byte, None).sign_copies(), 48);
}

/// Each form is put against a copy with one node changed, in a few bits, so that many pairs are equal or nearly so.
#[test]
fn what_is_proved_of_some_bits_is_true_and_a_counterexample_is_one() {
    let (mut random, mut proved, mut refuted) = (Generator::new(32), 0, 0);
    for _ in 0..1500 {
        let (old, facts, demanded) = (random.flat(), random.facts(), random.value().max(1));
        let mut new = old.clone();
        let node = &mut new.nodes[NodeId::new(random.rng.usize(INPUTS..old.nodes.len()))];
        match node.primitive {
            Primitive::Constant(bits) => node.primitive = Primitive::Constant(bits ^ 1 << random.rng.u32(..32)),
            Primitive::SignExtend => node.primitive = Primitive::ZeroExtend,
            Primitive::Binary(BinaryOp::Add) => node.primitive = Primitive::Binary(BinaryOp::Or),
            Primitive::Binary(BinaryOp::Shr) => node.primitive = Primitive::Binary(BinaryOp::ShrU),
            Primitive::Select => node.operands.swap(1, 2),
            _ => node.operands.reverse(),
        }
        let agrees = |inputs: &[u64]| (evaluate(&old, inputs) ^ evaluate(&new, inputs)) & demanded == 0;
        let multiplies = old.nodes.iter().any(|node| node.primitive == Primitive::Binary(BinaryOp::Mul));
        match (Claim { inputs: &facts, demanded, ..Claim::new(&old, &new) }).prove(200) {
            Proof::Holds => {
                proved += 1;
                assert!((0..200).all(|_| agrees(&random.inputs(facts))), "{old}\n{new}");
            }
            // The solver may choose what a product gives.
            Proof::Fails(example) if !multiplies => {
                refuted += 1;
                assert!(!agrees(&example.inputs), "{old}\n{new}");
            }
            _ => {}
        }
    }
    assert!(proved > 300 && refuted > 150, "{proved} proved, {refuted} refuted");
}

#[test]
fn two_shifts_are_taken_for_a_rotation_exactly_if_they_are_one() {
    let dag = |left: &str, right: &str| {
        format!(
            "Var n, l, r; OP(SUB, 32, IO(2), n); OP(SHL, IO(1), {left}, l); OP(SHRU, IO(1), {right}, r); OP(IOR, r, l, IO(3));"
        )
    };
    let cases = [
        ("IO(2)", "n", Some(true)),
        ("n", "IO(2)", Some(false)),
        ("5", "27", Some(true)),
        ("5", "26", None),
        ("IO(2)", "IO(2)", None),
    ];
    for (left, right, goes_left) in cases {
        let opset = crate::opset_with([crate::operation("TURN", 2, 1, &[&dag(left, right)])]);
        let flat = opset.flatten(opset.require("TURN").unwrap()).unwrap();
        let rotation = flat.rotation(flat.outputs[0]);
        assert_eq!(rotation.map(|it| it.goes_left), goes_left, "{flat}");

        let Some(rotation) = rotation else { continue };
        let parts = Flat { outputs: vec![rotation.value, rotation.left_count], ..Flat::clone(&flat) };
        for count in 0..70 {
            let inputs = [0x8123_4567, count];
            let [value, left_count] = parts.evaluate(&inputs).unwrap()[..] else { unreachable!() };
            assert_eq!(evaluate(&flat, &inputs) & mask(32), u64::from((value as u32).rotate_left(left_count as u32)));
        }
    }
}
