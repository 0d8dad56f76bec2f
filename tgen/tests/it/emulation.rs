//! What stands in for the operations that a machine lacks.

use std::collections::HashMap;

use fastrand::Rng;
use tram_osal::{ByteOrder, Opset, Samples};
use tram_tgen::{Backend, Layout, Selection, Substitute};

use crate::{BASE, backend, opset_with};

fn substitute(backend: &Backend, name: &str) -> Substitute {
    backend.lacks().iter().find(|lack| lack.name == name).expect(name).substitute.clone()
}

/// What the host computes for an operation that an emulation may stand for.
fn on_host(name: &str, a: u32, b: u32) -> Option<u32> {
    let (name, b) = name.split_once(' ').map_or((name, b), |(name, count)| (name, count.parse().unwrap()));
    let (x, y) = (a as i32, b as i32);
    Some(match name {
        "ADD" => a.wrapping_add(b),
        "SUB" => a.wrapping_sub(b),
        "AND" => a & b,
        "IOR" => a | b,
        "XOR" => a ^ b,
        "MUL" => a.wrapping_mul(b),
        "MULHI" => ((i64::from(x) * i64::from(y)) >> 32) as u32,
        "MULHIU" => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        "DIV" => x.checked_div(y)? as u32,
        "DIVU" => a.checked_div(b)?,
        "MOD" => x.checked_rem(y)? as u32,
        "MODU" => a.checked_rem(b)?,
        "SHL" => a.checked_shl(b)?,
        "SHR" => x.checked_shr(b)? as u32,
        "SHRU" => a.checked_shr(b)?,
        "ROTL" => a.rotate_left(b),
        "ROTR" => a.rotate_right(b),
        "MIN" => x.min(y) as u32,
        "MAX" => x.max(y) as u32,
        "MINU" => a.min(b),
        "MAXU" => a.max(b),
        "ABS" => x.unsigned_abs(),
        "SXQW" => a as i8 as u32,
        "SXHW" => a as i16 as u32,
        "EQ" => (a == b).into(),
        "NE" => (a != b).into(),
        "GT" => (x > y).into(),
        "GE" => (x >= y).into(),
        "LT" => (x < y).into(),
        "LE" => (x <= y).into(),
        "GTU" => (a > b).into(),
        "GEU" => (a >= b).into(),
        "LTU" => (a < b).into(),
        "LEU" => (a <= b).into(),
        _ => panic!("{name} is emulated, and not expected to be"),
    })
}

/// Runs a text such as `t0 = EQ(a, b); XOR(t0, 1)`, which may use only the machine's operations.
fn run(steps: &str, opset: &Opset, machine: &[&str], a: u32, b: u32) -> u32 {
    let mut values = HashMap::from([("a".to_owned(), a), ("b".to_owned(), b)]);
    let read = |values: &HashMap<String, u32>, word: &str| match word.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).unwrap(),
        None => word.parse::<i32>().map_or_else(|_| values[word], |number| number as u32),
    };
    for step in steps.split("; ") {
        let (target, call) = step.split_once(" = ").unwrap_or(("result", step));
        let Some((name, arguments)) = call.trim_end_matches(')').split_once('(') else { return read(&values, call) };
        let inputs: Vec<u64> = arguments.split(", ").map(|word| read(&values, word).into()).collect();
        let outputs = if name == "select" {
            vec![inputs[usize::from(inputs[2] == 0)]]
        } else {
            assert!(machine.contains(&name), "{steps} uses {name}");
            opset.flatten(opset.find(name).unwrap()).unwrap().evaluate(&inputs).unwrap()
        };
        values.insert(target.to_owned(), outputs[0] as u32);
        values.extend((1..).zip(&outputs[1..]).map(|(index, &output)| (format!("{target}.{index}"), output as u32)));
    }
    values["result"]
}

#[test]
fn emulations_on_random_machines_compute_what_the_host_does() {
    const POOL: &str = "ADD SUB NEG NOT AND ANDN IOR XOR MUL MAC MULHIU DIV DIVU SHL SHR SHRU SHR1_32 SHRU1_32 SHL1ADD ROTL \
                        ROTR MIN MAXU SXQW EQ NE GT LT GE GTU LEU XOR3 BITSEL MAJ3";
    let opset = Opset::shipped();
    let mut emulations = 0;
    for seed in 0..24 {
        let (mut rng, mut samples) = (Rng::with_seed(seed), Samples::new(!seed));
        let machine: Vec<_> = POOL.split_whitespace().filter(|_| rng.u64(..8) < 2 + seed % 4).collect();
        for lack in backend(&opset, &machine.join(" ")).lacks() {
            let Substitute::Emulation(steps) = &lack.substitute else { continue };
            emulations += 1;
            let mut value = || samples.integer(32) as u32;
            for (a, b) in std::iter::repeat_with(|| (value(), value())).take(24) {
                if let Some(expected) = on_host(&lack.name, a, b) {
                    assert_eq!(
                        run(steps, &opset, &machine, a, b),
                        expected,
                        "{}({a:#x}, {b:#x}) as {steps}",
                        lack.name
                    );
                }
            }
        }
    }
    assert!(emulations > 500, "only {emulations} emulations were tried");
}

#[test]
fn the_cheapest_way_wins_and_the_library_comes_last() {
    let opset = Opset::shipped();
    let small = backend(&opset, &format!("{BASE} EQ GT GTU"));
    assert_eq!(substitute(&small, "LT"), Substitute::Emulation("GT(b, a)".into()));
    assert_eq!(substitute(&small, "SHL 1"), Substitute::Emulation("ADD(a, a)".into()));
    assert_eq!(substitute(&small, "MUL"), Substitute::Library);
    assert_eq!(substitute(&small, "LDU8"), Substitute::Rewrite);
    assert_eq!(small.missing(), [""; 0]);

    let dividing = backend(&opset, &format!("{BASE} EQ GT GTU MAC DIVU"));
    assert!(matches!(substitute(&dividing, "MUL"), Substitute::Emulation(steps) if steps.starts_with("MAC(0, ")));
    assert!(matches!(substitute(&dividing, "MODU"), Substitute::Emulation(steps) if steps.contains("DIVU(a, b)")));
}

#[test]
fn a_custom_operation_stands_in_when_its_other_inputs_are_neutral() {
    let opset = opset_with(&[("SUM3", 3, 1, "{Var t; OP(ADD, IO(1), IO(2), t); OP(ADD, t, IO(3), IO(4));}")]);
    let Substitute::Emulation(steps) = substitute(&backend(&opset, "SUM3"), "ADD") else {
        panic!("ADD is not emulated")
    };
    assert!(!steps.contains(';'), "{steps}");
    assert_eq!(run(&steps, &opset, &["SUM3"], 40, 2), 42);
}

#[test]
fn one_result_of_several_stands_in_unless_another_could_stop_the_run() {
    let opset = opset_with(&[
        ("DIVMOD", 2, 2, "{OP(DIV, IO(1), IO(2), IO(3)); OP(MOD, IO(1), IO(2), IO(4));}"),
        ("MULDIV", 2, 2, "{OP(MUL, IO(1), IO(2), IO(3)); OP(DIVU, IO(1), IO(2), IO(4));}"),
    ]);
    let backend = backend(&opset, &format!("{BASE} EQ GT GTU DIVMOD MULDIV"));
    assert_eq!(substitute(&backend, "DIV"), Substitute::Emulation("DIVMOD(a, b)".into()));
    assert_eq!(substitute(&backend, "MOD"), Substitute::Emulation("t0 = DIVMOD(a, b); t0.1".into()));
    assert_eq!(substitute(&backend, "MUL"), Substitute::Library);
}

#[test]
fn what_cannot_be_derived_is_named() {
    let missing = backend(&Opset::shipped(), "ADD SUB AND IOR XOR EQ GT GTU LD32");
    assert_eq!(missing.missing(), ["ST32"]);
}

#[test]
fn a_recipe_that_differs_on_one_input_emulates_nothing() {
    let emulation = |recipe: &str| {
        let dags = format!("{{OP($mul32, IO(1), IO(2), IO(3));}}{{Var c, p; OP(TIMES, IO(1), IO(2), p); {recipe}}}");
        let times = "{Var p; OP($mul32, IO(1), IO(2), p); OP(XOR, p, 1, IO(3));}";
        let opset = opset_with(&[("MUL", 2, 1, &dags), ("TIMES", 2, 1, times)]);
        substitute(&backend(&opset, &format!("{BASE} EQ NE GT GTU TIMES")), "MUL")
    };
    assert!(matches!(emulation("OP(XOR, p, 1, IO(3));"), Substitute::Emulation(_)));
    assert_eq!(emulation("OP(NE, IO(1), 0x7654321, c); OP(XOR, p, c, IO(3));"), Substitute::Library);
}

#[test]
fn with_64_bit_words_a_narrower_operation_serves_only_where_the_long_one_is_a_routine() {
    let opset = Opset::shipped();
    let generate = |names: &str| {
        let operations = Vec::from_iter(names.split(' ').map(|name| opset.find(name).expect(name)));
        Backend::generate(&opset, &operations, Layout { word_bits: 64, ..ByteOrder::Little.into() })
    };
    let uses_mul = |backend: &Backend| {
        let mul = backend.instructions().iter().find(|each| Some(each.op) == opset.find("MUL")).unwrap();
        matches!(mul.selection, Selection::Automatic(_))
    };
    let base = "ADD64 SUB64 AND64 IOR64 XOR64 EQ64 GT64 SHL64 SHR64 LD64 ST64 MUL";
    let narrow = generate(base);
    assert!(narrow.missing().is_empty() && uses_mul(&narrow));
    assert_eq!(substitute(&narrow, "MUL64"), Substitute::Library);
    assert_eq!(substitute(&narrow, "LT64"), Substitute::Emulation("GT64(b, a)".into()));
    assert!(!uses_mul(&generate(&format!("{base} MUL64"))));
    assert!(generate(&format!("{BASE} EQ GT")).missing().contains(&"ADD64"));
}
