//! The prover, against the evaluator.

use fastrand::Rng;
use tram_osal::prove::{Accesses, Claim, Proof};
use tram_osal::{Flat, Opset, Ports, Samples};

use crate::operation;

fn flat(text: &str) -> Flat {
    let (opset, operation) = (Opset::shipped(), operation("X", 2, 1, &[]));
    let dag =
        opset.parse_dag(&operation, &format!("Var t, u, v; {text}")).unwrap_or_else(|error| panic!("{text}: {error}"));
    opset.flatten_dag(&operation, &dag, &Ports::words(&operation)).unwrap()
}

fn decide(old: &str, new: &str) -> Proof {
    Claim::new(&flat(old), &flat(new)).decide()
}

#[test]
fn real_circuits_settle_what_unknown_products_and_quotients_do_not() {
    assert_eq!(decide("OP(SHRU, IO(1), 3, IO(3));", "OP(DIVU, IO(1), 8, IO(3));"), Proof::Holds);
    assert_ne!(decide("OP(SHR, IO(1), 3, IO(3));", "OP(DIV, IO(1), 8, IO(3));"), Proof::Holds);
    let nearly = "OP(MUL, IO(1), IO(2), t); OP(EQ, t, 123456789, u); OP(ADD, t, u, IO(3));";
    let Proof::Fails(example) = decide("OP(MUL, IO(1), IO(2), IO(3));", nearly) else { panic!("no example") };
    assert_eq!((example.inputs[0] as u32).wrapping_mul(example.inputs[1] as u32), 123_456_789);
}

#[test]
fn the_new_form_may_stop_the_run_only_where_the_old_one_does() {
    let (plain, dividing) = ("IO(3) = 0;", "OP(DIVU, IO(1), IO(2), t); OP(SHRU, t, 16, u); OP(SHRU, u, 16, IO(3));");
    assert_eq!(decide(dividing, plain), Proof::Holds);
    assert!(matches!(decide(plain, dividing), Proof::Fails(example) if example.inputs[1] == 0));
}

#[test]
fn other_accesses_to_the_same_bytes_need_leave() {
    let old = flat("OP(LDU8, IO(1), IO(3));");
    let by_word =
        "OP(AND, IO(1), -4, t); OP(LD32, t, t); OP(SHL, IO(1), 3, u); OP(SHRU, t, u, t); OP(AND, t, 255, IO(3));";
    let (right, wrong) = (flat(by_word), flat(&by_word.replace("LD32", "LDW")));
    let loosely = |new| Claim { accesses: Accesses::Any, ..Claim::new(&old, new) }.decide() == Proof::Holds;
    assert!(loosely(&right) && !loosely(&wrong));
    assert_ne!(Claim::new(&old, &right).decide(), Proof::Holds);
}

/// With its inputs forced to constants by a choice, which the prover cannot fold, an operation has one result. The
/// axioms must allow that one, and the circuits no other.
#[test]
fn circuits_and_axioms_agree_with_the_evaluator() {
    let exact = "EQF NEF GTF GEF LTUF LEUF UORDF NEGF ABSF MUL MULHI MULHIU MULHISU DIV DIVU MOD MODU";
    let (opset, mut samples) = (Opset::shipped(), Samples::new(5));
    for name in exact.split(' ') {
        let operation = opset.operation(opset.require(name).unwrap());
        for _ in 0..12 {
            let mut inputs = samples.inputs(operation, &Ports::words(operation));
            let call = format!("OP({name}, IO(1), {} t);", if inputs.len() == 2 { "IO(2)," } else { "" });
            inputs.resize(2, 0);
            let Ok(result) = flat(&format!("{call} IO(3) = t;")).evaluate(&inputs) else { continue };
            let only_there = format!(
                "OP(EQ, IO(1), {}, u); OP($require, u); OP(EQ, IO(2), {}, v); OP($require, v);",
                inputs[0], inputs[1]
            );
            let old = format!("{only_there} {call} IO(3) = t;");
            assert_eq!(decide(&old, &format!("IO(3) = {};", result[0])), Proof::Holds, "{name} {inputs:x?}");
            assert_ne!(decide(&old, &format!("IO(3) = {};", result[0] ^ 1)), Proof::Holds, "{name} {inputs:x?}");
        }
    }
}

/// Short programs over few operations and constants, so that many pairs are equal.
#[test]
fn what_is_proved_of_floats_and_signed_arithmetic_is_true() {
    let families: [(&[&str], &[&str]); 2] = [
        (
            &["ADDF", "SUBF", "MULF", "NEGF", "CIF", "CIFU", "AND"],
            &["0", "0x80000000", "0x3f800000", "0x47800000", "0xffffff", "0x1ffffff"],
        ),
        (&["DIV", "DIVU", "MOD", "MODU", "MULHI", "MULHIU", "MULHISU", "ABS", "AND"], &["1", "-1", "0x7fffffff"]),
    ];
    let (opset, mut random, mut samples, mut proved) = (Opset::shipped(), Rng::with_seed(3), Samples::new(3), 0);
    let floats = opset.operation(opset.require("ADDF").unwrap());
    for (names, constants) in families {
        let step = |random: &mut Rng| {
            let (name, second) =
                (names[random.usize(..names.len())], constants.get(random.usize(..constants.len() + 2)));
            let is_unary = opset.operation(opset.require(name).unwrap()).inputs.len() == 1;
            format!(
                "OP({name}, t, {} t);",
                if is_unary { String::new() } else { format!("{},", second.unwrap_or(&"IO(2)")) }
            )
        };
        for _ in 0..600 {
            let mut steps: Vec<_> = (0..3).map(|_| step(&mut random)).collect();
            let program = |steps: &[String]| flat(&format!("t = IO(1); {} IO(3) = t;", steps.concat()));
            let old = program(&steps);
            steps[random.usize(..3)] = if random.bool() { step(&mut random) } else { String::new() };
            let new = program(&steps);
            if old == new || Claim::new(&old, &new).prove(50) != Proof::Holds {
                continue;
            }
            proved += 1;
            for _ in 0..300 {
                let inputs = samples.inputs(floats, &Ports::words(floats));
                let expected = old.evaluate(&inputs);
                assert!(expected.is_err() || expected == new.evaluate(&inputs), "{inputs:x?}\n{old}\n{new}");
            }
        }
    }
    assert!(proved > 30, "only {proved} were proved");
}

#[test]
fn a_sum_of_distances_is_proved_symmetric_term_by_term() {
    let term = |shift: u32| {
        let bytes = format!(
            "OP(SHRU, IO(1), {shift}, t); OP(AND, t, 255, t); OP(SHRU, IO(2), {shift}, u); OP(AND, u, 255, u);"
        );
        bytes + "OP(SUB, t, u, t); OP(ABS, t, t); OP(ADD, v, t, v);"
    };
    let sum = flat(&format!("v = 0; {} IO(3) = v;", [0, 8, 16, 24].map(term).concat()));
    let swapped = sum.with_operands_swapped(&Ports::words(&operation("X", 2, 1, &[])), 0, 1).unwrap();
    assert_eq!(Claim::new(&sum, &swapped).decide(), Proof::Holds);
}
