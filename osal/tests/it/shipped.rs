//! The shipped operations against the host's arithmetic, and their recipes against their definitions.

use std::collections::HashSet;

use tram_osal::{Effect, EvalError, OpId, Opset, Ports, Samples, StateRegister, Testbed, mask};

use crate::evaluate;

#[test]
fn every_operation_has_a_behaviour_and_agrees_with_all_its_claims() {
    let opset = Opset::shipped();
    let written = opset.all_ids().filter(|&id| opset.is_written(id));
    assert_eq!(written.count(), opset.modules().map(|(module, _)| module.operations().len()).sum::<usize>());
    for id in opset.ids() {
        let problems = opset.check(id);
        assert!(problems.is_empty(), "{problems}");
        assert!(!opset.operation(id).description.is_empty());
    }
}

/// Compares an operation of up to three inputs with `model`, wherever that gives a result.
fn agrees(name: &str, model: impl Fn(u64, u64, u64) -> Option<u64>) {
    let opset = Opset::shipped();
    let id = opset.require(name).unwrap();
    let (operation, flat) = (opset.operation(id), opset.flatten(id).unwrap());
    let ports = Ports::words(operation);
    let mut samples = Samples::new(7);
    let mut compared = 0;
    for _ in 0..3000 {
        let mut inputs = samples.inputs(operation, &ports);
        inputs.resize(3, 0);
        if let Some(expected) = model(inputs[0], inputs[1], inputs[2]) {
            assert_eq!(flat.evaluate(&inputs), Ok(vec![expected & mask(ports.outputs[0])]), "{name} {inputs:x?}");
            compared += 1;
        }
    }
    assert!(compared > 50, "{name}");
}

macro_rules! integers {
    ($test:ident, $suffix:literal, $s:ty, $u:ty) => {
        #[test]
        fn $test() {
            let signed: [(&str, fn($s, $s) -> $s); 15] = [
                ("ADD", <$s>::wrapping_add),
                ("SUB", <$s>::wrapping_sub),
                ("MUL", <$s>::wrapping_mul),
                ("NEG", |a, _| a.wrapping_neg()),
                ("ABS", |a, _| a.wrapping_abs()),
                ("MIN", Ord::min),
                ("MAX", Ord::max),
                ("SHR", |a, b| a.wrapping_shr(b as u32)),
                ("SHL2ADD", |a, b| (a << 2).wrapping_add(b)),
                ("EQ", |a, b| (a == b).into()),
                ("NE", |a, b| (a != b).into()),
                ("GT", |a, b| (a > b).into()),
                ("GE", |a, b| (a >= b).into()),
                ("LT", |a, b| (a < b).into()),
                ("LE", |a, b| (a <= b).into()),
            ];
            let unsigned: [(&str, fn($u, $u) -> $u); 14] = [
                ("AND", |a, b| a & b),
                ("IOR", |a, b| a | b),
                ("XOR", |a, b| a ^ b),
                ("NOT", |a, _| !a),
                ("MINU", Ord::min),
                ("MAXU", Ord::max),
                ("SHL", |a, b| a.wrapping_shl(b as u32)),
                ("SHRU", |a, b| a.wrapping_shr(b as u32)),
                ("ROTL", |a, b| a.rotate_left(b as u32)),
                ("ROTR", |a, b| a.rotate_right(b as u32)),
                ("GTU", |a, b| (a > b).into()),
                ("GEU", |a, b| (a >= b).into()),
                ("LTU", |a, b| (a < b).into()),
                ("LEU", |a, b| (a <= b).into()),
            ];
            let named = |name: &str| format!("{name}{}", $suffix);
            for (name, model) in signed {
                agrees(&named(name), |a, b, _| Some(model(a as $s, b as $s) as u64));
            }
            for (name, model) in unsigned {
                agrees(&named(name), |a, b, _| Some(model(a as $u, b as $u).into()));
            }
            agrees(&named("DIV"), |a, b, _| (b != 0).then(|| (a as $s).wrapping_div(b as $s) as u64));
            agrees(&named("MOD"), |a, b, _| (b != 0).then(|| (a as $s).wrapping_rem(b as $s) as u64));
            agrees(&named("DIVU"), |a, b, _| a.checked_div(b));
            agrees(&named("MODU"), |a, b, _| a.checked_rem(b));
            agrees(&named("MAC"), |a, b, c| Some(a.wrapping_add(b.wrapping_mul(c))));
            agrees(&named("SELECT"), |a, b, c| Some(if c & 1 == 1 { a } else { b }));
        }
    };
}
integers!(words_match_the_host, "", i32, u32);
integers!(long_words_match_the_host, "64", i64, u64);

#[test]
fn word_only_operations_match_the_host() {
    let signed = |bits: u64| i64::from(bits as i32);
    agrees("MULHI", |a, b, _| Some(((signed(a) * signed(b)) >> 32) as u64));
    agrees("MULHISU", |a, b, _| Some(((signed(a) * b as i64) >> 32) as u64));
    agrees("MULHIU", |a, b, _| Some((a * b) >> 32));
    agrees("SXQW", |a, _, _| Some(a as i8 as u64));
    agrees("SXHW", |a, _, _| Some(a as i16 as u64));
    agrees("BITSEL", |mask, a, b| Some(mask & a | !mask & b));
    agrees("MAJ3", |a, b, c| {
        Some((0..32).filter(|i| (a >> i & 1) + (b >> i & 1) + (c >> i & 1) > 1).map(|i| 1 << i).sum())
    });
    agrees("LMBD", |a, b, _| match (a, b) {
        (0, 1) => Some(33),
        (_, 1) => Some((a as u32).leading_zeros().into()),
        (_, 0) => Some((a as u32).leading_ones().into()),
        _ => None,
    });
}

macro_rules! floats {
    ($test:ident, $letter:literal, $f:ty, $s:ty, $u:ty, $from_int:literal, $to_int:literal) => {
        #[test]
        fn $test() {
            let value = |bits: u64| <$f>::from_bits(bits as $u);
            let bits = |x: $f| Some(u64::from(if x.is_nan() { <$f>::NAN } else { x }.to_bits()));
            let arithmetic: [(&str, fn($f, $f, $f) -> $f); 7] = [
                ("ADD", |a, b, _| a + b),
                ("SUB", |a, b, _| a - b),
                ("MUL", |a, b, _| a * b),
                ("DIV", |a, b, _| a / b),
                ("SQRT", |a, _, _| a.sqrt()),
                ("MAC", |a, b, c| a + b * c),
                ("MSU", |a, b, c| a - b * c),
            ];
            for (name, model) in arithmetic {
                agrees(&format!("{name}{}", $letter), |a, b, c| bits(model(value(a), value(b), value(c))));
            }
            let relations: [(&str, fn(std::cmp::Ordering) -> bool); 6] = [
                ("EQ", |order| order.is_eq()),
                ("NE", |order| order.is_ne()),
                ("GT", |order| order.is_gt()),
                ("GE", |order| order.is_ge()),
                ("LT", |order| order.is_lt()),
                ("LE", |order| order.is_le()),
            ];
            for (name, holds) in relations {
                let order = |a, b| value(a).partial_cmp(&value(b));
                agrees(&format!("{name}{}", $letter), |a, b, _| Some(order(a, b).is_some_and(holds).into()));
                agrees(&format!("{name}U{}", $letter), |a, b, _| Some(order(a, b).is_none_or(holds).into()));
            }
            agrees($from_int, |a, _, _| bits(a as $s as $f));
            agrees(concat!($from_int, "U"), |a, _, _| bits(a as $u as $f));
            agrees($to_int, |a, _, _| Some(value(a) as $s as u64));
            agrees(concat!($to_int, "U"), |a, _, _| Some((value(a) as $u).into()));
        }
    };
}
floats!(singles_match_the_host, "F", f32, i32, u32, "CIF", "CFI");
floats!(doubles_match_the_host, "D", f64, i64, u64, "CLD", "CDL");

#[test]
fn corner_cases_have_their_documented_results() {
    let cases: [(&str, &[u64], u64); 12] = [
        ("DIV", &[0x8000_0000, 0xffff_ffff], 0x8000_0000),
        ("MOD", &[0x8000_0000, 0xffff_ffff], 0),
        ("REM", &[7, 4], 3),
        ("SHR64", &[1 << 63, 65], 3 << 62),
        ("ABSF", &[0x8000_0000], 0),
        ("CHF", &[0x0001], 0x3380_0000),
        ("CFH", &[0x7f80_0000], 0x7c00),
        ("CFH", &[0x3300_0001], 0x0001),
        ("ADDH", &[0x7c00, 0xfc00], 0x7e00),
        ("INVSQRTH", &[0], 0x7c00),
        ("CHS", &[0xfc00], 0x8000),
        ("CFIU", &[0xc0a0_0000], 0),
    ];
    let opset = Opset::shipped();
    for (name, inputs, expected) in cases {
        assert_eq!(evaluate(&opset, name, inputs), [expected], "{name}");
    }
    let run = |name, inputs: &[u64]| opset.flatten(opset.require(name).unwrap()).unwrap().evaluate(inputs);
    assert_eq!(run("MODU", &[1, 0]), Err(EvalError::DivisionByZero));
    assert_eq!(run("LMBD", &[1, 2]), Err(EvalError::OutOfRange));
    assert_eq!(run("LD32", &[0]), Err(EvalError::NeedsMachine));
}

#[test]
fn memory_control_and_state_do_what_their_names_say() {
    let opset = Opset::shipped();
    let mut testbed = Testbed::new(&opset);
    let mut run = |name, inputs: &[u64]| testbed.run(&opset.flatten(opset.require(name).unwrap()).unwrap(), inputs);
    assert_eq!(run("JUMPR", &[5]).unwrap().effects, [Effect::Jump(5)]);
    assert_eq!(run("CALLR", &[0xffff_ffff]).unwrap().effects, [Effect::Call(0)]);
    assert_eq!(run("BLTR", &[0xffff_ffff, 0, 8]).unwrap().effects, [Effect::Jump(10)]);
    assert_eq!(run("BLTUR", &[0xffff_ffff, 0, 8]).unwrap().effects, []);
    assert_eq!(run("BZ1", &[2, 9]).unwrap().effects, [Effect::Jump(9)]);

    run("STW", &[8, 0x0102_83f4]).unwrap();
    let loads = [("LD32", 8, 0xf483_0201), ("LDH", 10, 0xffff_83f4), ("LDU16", 10, 0xf483), ("LD8", 10, 0xffff_ff83)];
    for (name, address, expected) in loads {
        assert_eq!(run(name, &[address]).unwrap().outputs, [expected], "{name}");
    }
    assert_eq!(run("LDQU4", &[8]).unwrap().outputs, [1, 2, 0x83, 0xf4]);
    assert_eq!(run("LDD", &[4]).unwrap().outputs, [0x0102_83f4]);
    assert!(run("LD64", &[4]).is_err());

    run("ILD_INIT", &[8, 0xfffc]).unwrap();
    run("IST_INIT", &[8, 4]).unwrap();
    let both = run("ILD32_IST32", &[7]).unwrap();
    assert_eq!(both.outputs, [0xf483_0201]);
    assert!(both.effects.contains(&Effect::State(StateRegister::LoadAddress, 4)));
    assert_eq!(run("LD32", &[8]).unwrap().outputs, [7]);

    run("RTC", &[0]).unwrap();
    run("RTIMER", &[5]).unwrap();
    (0..248).for_each(|_| drop(run("LEDS", &[0])));
    assert_eq!(run("RTC", &[1]).unwrap().outputs, [2]);
    assert_eq!(run("RTIMER", &[0]).unwrap().outputs, [2]);
}

/// Those of `wanted` that no chain of recipes reduces to `available`.
fn underivable<'a>(available: &str, wanted: &'a str) -> Vec<&'a str> {
    let opset = Opset::shipped();
    let id = |name| opset.require(name).unwrap();
    let mut known: HashSet<OpId> = available.split_whitespace().map(id).collect();
    loop {
        let derivable =
            |id: &OpId| opset.recipes(*id).iter().any(|dag| dag.calls().all(|callee| known.contains(&callee)));
        let new: Vec<_> = opset.ids().filter(|id| !known.contains(id) && derivable(id)).collect();
        if new.is_empty() {
            return wanted.split_whitespace().filter(|name| !known.contains(&opset.require(name).unwrap())).collect();
        }
        known.extend(new);
    }
}

#[test]
fn one_operation_of_a_family_gives_the_rest() {
    let basics = "ADD SUB NEG NOT AND IOR XOR ANDN EQ NE GT GE LT LE GTU GEU LTU LEU SELECT MIN MAXU ABS SXQW SXHW";
    for comparison in ["GT", "GE", "LT", "LE", "GTU", "GEU", "LTU", "LEU"] {
        for arithmetic in ["SUB AND", "SUB IOR", "ADD XOR AND", "ADD XOR IOR"] {
            assert_eq!(
                underivable(&format!("{comparison} {arithmetic}"), basics),
                [""; 0],
                "{comparison} {arithmetic}"
            );
        }
    }
    let families = [
        ("SHR1_32", "SHL16_32 SHR16_32 SHRU1_32 SHRU8_32 SHL2ADD"),
        ("SHRU1_32", "SHR1_32 SHR4_32"),
        ("SHL SHRU", "SHR ROTL ROTR"),
        ("SHL SHR MUL", "SHRU MAC MULHI MULHIU MULHISU"),
        ("SHL SHR MUL DIVU", "DIV MOD MODU REM"),
        ("SHL LD8", "LDU8 LD16 LDU16 LD32"),
        ("SHL SHRU LD32", "LD8 LDU8 LD16 LDU16"),
        ("SHL SHRU LDW", "LDQ LDQU LDH LDHU"),
        ("LDQU LDHU", "LDQ LDH"),
        ("BNZ", "BNZ1 BZ1 BEQ BLEU"),
        ("ADDF MULF GEF", "SUBF NEGF ABSF MACF MINF EQF NEF LTF NEUF GTUF ORDF UORDF"),
    ];
    for (available, wanted) in families {
        assert_eq!(underivable(&format!("ADD AND XOR GT {available}"), wanted), [""; 0], "{available}");
    }
    assert_eq!(underivable("ADD AND XOR GT", "MUL SHR LD32"), ["MUL", "SHR", "LD32"]);
}
