//! The parts that every match trusts, against osal's evaluator on random flat forms.

use fastrand::Rng;
use tram_osal::prove::{Claim, Proof};
use tram_osal::{BinaryOp, Comparison, Flat, Node, NodeId, Primitive};

use tram_ir::Operand;
use tram_target::bits::{self, Known};

const INPUTS: usize = 3;

fn word(random: &mut Rng) -> u32 {
    let corner = [0, 1, 7, 16, 31, 0xff, 0xffff, 0xff00, 0x7fff_ffff, 1 << 31, u32::MAX][random.usize(..11)];
    [corner, random.u32(..), (random.i32(..) >> random.u32(..32)) as u32][random.usize(..3)]
}

fn random_known(random: &mut Rng) -> Known {
    let signed = Known { zeros: 0, copies: random.u32(..32) };
    [Known::default(), Known::constant(word(random)).within(word(random)), signed][random.usize(..3)]
}

/// A few steps on words, with every primitive on integers but division.
fn random_flat(random: &mut Rng) -> Flat {
    use BinaryOp::*;
    use Primitive::{Binary, Compare, Constant, Input, Select, SignExtend, Truncate, ZeroExtend};
    let mut nodes = index_vec::IndexVec::new();
    let mut add =
        |primitive, operands: &[NodeId], width| nodes.push(Node { primitive, operands: operands.into(), width });
    let mut words: Vec<_> = (0..INPUTS).map(|index| add(Input(index), &[], 32)).collect();
    for _ in 0..random.usize(1..5) {
        let (a, mut b) = (words[words.len() - 1 - random.usize(..2)], words[random.usize(..words.len())]);
        if random.bool() {
            b = add(Constant(word(random).into()), &[], 32);
        }
        let operator = [Add, Sub, Mul, And, Or, Xor, Shl, Shr, ShrU][random.usize(..9)];
        let comparisons =
            [Comparison::Eq, Comparison::Ne, Comparison::Gt, Comparison::Ge, Comparison::GtU, Comparison::GeU];
        let extension = if random.bool() { SignExtend } else { ZeroExtend };
        words.push(match random.u32(..8) {
            kind @ 0..2 => {
                let flag = add(Compare(comparisons[random.usize(..6)]), &[a, b], 1);
                if kind == 0 { add(extension, &[flag], 32) } else { add(Select, &[flag, b, words[0]], 32) }
            }
            2 => {
                let narrow = add(Truncate, &[a], [1, 8, 16][random.usize(..3)]);
                add(extension, &[narrow], 32)
            }
            3 => {
                let wide = [a, b].map(|operand| add(extension, &[operand], 64));
                let (whole, count) = (add(Binary(operator), &wide, 64), add(Constant(random.u64(..40)), &[], 64));
                let shifted = add(Binary(ShrU), &[whole, count], 64);
                add(Truncate, &[shifted], 32)
            }
            _ => add(Binary(operator), &[a, b], 32),
        });
    }
    Flat { nodes, outputs: vec![words[words.len() - 1]] }
}

fn evaluate(flat: &Flat, inputs: [u32; INPUTS]) -> u32 {
    flat.evaluate(&inputs.map(u64::from)).unwrap()[0] as u32
}

#[test]
fn known_bits_hold_and_ignored_bits_change_nothing() {
    let (mut random, unknown) = (Rng::with_seed(1), [Operand::Undefined; INPUTS]);
    for _ in 0..20_000 {
        let (flat, facts) = (random_flat(&mut random), [(); INPUTS].map(|()| random_known(&mut random)));
        let (known, wanted) = (bits::known(&flat, &unknown, |input| facts[input])[0], word(&mut random));
        let demanded = bits::demanded(&flat, &unknown, &[wanted]);
        for _ in 0..8 {
            let inputs = facts.map(|known| known.impose(word(&mut random)));
            let result = evaluate(&flat, inputs);
            assert_eq!(known.impose(result), result, "{flat}{facts:x?} {inputs:x?}");
            let changed = result ^ random.u32(..) & !wanted;
            assert_eq!(known.within(wanted).impose(changed), changed, "{known:x?} {wanted:x}");
            let others = std::array::from_fn(|input| inputs[input] ^ random.u32(..) & !demanded[input]);
            assert_eq!(evaluate(&flat, others) & wanted, result & wanted, "{flat}{inputs:x?} {others:x?}");
        }
    }
}

/// Each form is put against a copy with one node changed, in a few bits, so that many pairs are equal or nearly so.
#[test]
fn what_is_proved_is_true_and_a_counterexample_is_one() {
    let (mut random, mut proved, mut refuted) = (Rng::with_seed(2), 0, 0);
    for _ in 0..1500 {
        let (old, inputs) = (random_flat(&mut random), [(); INPUTS].map(|()| random_known(&mut random)));
        let (mut new, demanded) = (old.clone(), word(&mut random).max(1));
        let node = &mut new.nodes[NodeId::new(random.usize(INPUTS..old.nodes.len()))];
        match node.primitive {
            Primitive::Constant(bits) => node.primitive = Primitive::Constant(bits ^ 1 << random.u32(..32)),
            Primitive::SignExtend => node.primitive = Primitive::ZeroExtend,
            Primitive::Binary(BinaryOp::Add) => node.primitive = Primitive::Binary(BinaryOp::Or),
            Primitive::Binary(BinaryOp::Shr) => node.primitive = Primitive::Binary(BinaryOp::ShrU),
            Primitive::Select => node.operands.swap(1, 2),
            _ => node.operands.reverse(),
        }
        let agrees = |words| (evaluate(&old, words) ^ evaluate(&new, words)) & demanded == 0;
        match (Claim { inputs: &inputs.map(Into::into), demanded: demanded.into(), ..Claim::new(&old, &new) })
            .prove(200)
        {
            Proof::Holds => {
                proved += 1;
                assert!((0..200).all(|_| agrees(inputs.map(|it| it.impose(word(&mut random))))), "{old}\n{new}");
            }
            // The solver may choose what a product gives.
            Proof::Fails(example)
                if old.nodes.iter().all(|node| node.primitive != Primitive::Binary(BinaryOp::Mul)) =>
            {
                refuted += 1;
                assert!(!agrees(std::array::from_fn(|input| example.inputs[input] as u32)), "{old}\n{new}");
            }
            _ => {}
        }
    }
    assert!(proved > 300 && refuted > 150, "{proved} proved, {refuted} refuted");
}
