//! The shipped vector set against the host's arithmetic on lanes.

use tram_osal::{Effect, OpId, Operand, Opset, Ports, Primitive, Samples, Testbed, limb_ranges};

/// The lanes of an operand as numbers, bit by bit, so that this shares nothing with the code that packs them.
fn lanes(operand: &Operand, limbs: &[u64], is_signed: bool) -> Vec<i128> {
    let width = operand.element_width as usize;
    let lane = |lane: usize| {
        let bit = |place: usize| i128::from(limbs[(lane * width + place) / 64] >> ((lane * width + place) % 64) & 1);
        (0..width).map(|place| bit(place) << place).sum::<i128>() - if is_signed { bit(width - 1) << width } else { 0 }
    };
    (0..operand.element_count as usize).map(lane).collect()
}

/// A name as its base, the bits of a lane, and the count of lanes.
fn parts(name: &str) -> (&str, u32, usize) {
    let (front, count) = name.rsplit_once('X').unwrap();
    let base = front.trim_end_matches(|c: char| c.is_ascii_digit());
    (base, front[base.len()..].parse().unwrap(), count.parse().unwrap())
}

fn members(opset: &Opset) -> impl Iterator<Item = OpId> {
    opset.all_ids().filter(|&id| opset.family(id).is_some())
}

fn float_lane(base: &str, bits: u32, a: i128, b: i128) -> i128 {
    let value =
        |lane: i128| if bits == 16 { half::f16::from_bits(lane as u16).to_f32() } else { f32::from_bits(lane as u32) };
    let pattern = |value: f32| match (bits, value.is_nan()) {
        (16, true) => 0x7e00,
        (16, false) => half::f16::from_f32(value).to_bits().into(),
        (_, true) => 0x7fc0_0000,
        (_, false) => i128::from(value.to_bits()),
    };
    let (x, y, sign) = (value(a), value(b), 1 << (bits - 1));
    match base {
        "ADDF" => pattern(x + y),
        "SUBF" => pattern(x - y),
        "MULF" => pattern(x * y),
        "DIVF" => pattern(x / y),
        "NEGF" => a ^ sign,
        "ABSF" => a & !sign,
        "MINF" => [b, a][usize::from(x < y)],
        "MAXF" => [b, a][usize::from(x > y)],
        "EQF" => -i128::from(x == y),
        "GTF" => -i128::from(x > y),
        "GEF" => -i128::from(x >= y),
        "CIF" => pattern(a as i32 as f32),
        "CFI" => (x as i32).into(),
        _ => panic!("{base} has no model"),
    }
}

/// The lanes of the output, before they wrap. `read` gives the lanes of an input, signed or not.
fn model(name: &str, read: impl Fn(usize, bool) -> Vec<i128>) -> Vec<i128> {
    let (base, bits, count) = parts(name);
    let (stem, is_signed) = match base.strip_suffix('U') {
        Some(stem) if base != "NARROWSU" => (stem, false),
        _ => (base, true),
    };
    let (a, b, c) = (read(0, is_signed), read(1, is_signed), read(2, is_signed));
    let each = |lane: &dyn Fn(i128, i128) -> i128| (0..count).map(|i| lane(a[i], b[i % b.len()])).collect::<Vec<_>>();
    let clamp = |value: i128, bits: u32, is_signed: bool| match is_signed {
        true => value.clamp(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        false => value.clamp(0, (1 << bits) - 1),
    };
    let (shift, index) = (b[0].rem_euclid(bits.into()), b[0].rem_euclid(count as i128) as usize);
    let total = |lanes: Vec<i128>| vec![lanes.into_iter().sum()];
    match stem {
        "AND" => each(&|a, b| a & b),
        "IOR" => each(&|a, b| a | b),
        "XOR" => each(&|a, b| a ^ b),
        "BITSEL" => (0..count).map(|i| a[i] & b[i] | !a[i] & c[i]).collect(),
        "ADD" => each(&|a, b| a + b),
        "SUB" => each(&|a, b| a - b),
        "ADDS" => each(&|a, b| clamp(a + b, bits, is_signed)),
        "SUBS" => each(&|a, b| clamp(a - b, bits, is_signed)),
        "MIN" => each(&i128::min),
        "MAX" => each(&i128::max),
        "ABS" => each(&|a, _| a.abs()),
        "ABSDIFF" => each(&|a, b| (a - b).abs()),
        "AVG" => each(&|a, b| (a + b + 1) / 2),
        "MUL" => each(&|a, b| a * b),
        "MULH" => each(&|a, b| (a * b) >> bits),
        "MAC" => (0..count).map(|i| a[i] + b[i] * c[i]).collect(),
        "EQ" => each(&|a, b| -i128::from(a == b)),
        "GT" => each(&|a, b| -i128::from(a > b)),
        "SHL" => each(&|a, _| a << shift),
        "SHR" => each(&|a, _| a >> shift),
        "BCAST" => vec![a[0]; count],
        "EXTRACT" => vec![read(0, false)[index]],
        "INSERT" => (0..count).map(|i| if i == index { c[0] } else { a[i] }).collect(),
        "SHUFFLE" => b.iter().map(|&index| if index < 0 { 0 } else { a[index as usize % count] }).collect(),
        "WIDENLO" => a[..count / 2].to_vec(),
        "WIDENHI" => a[count / 2..].to_vec(),
        "MULWLO" => each(&|a, b| a * b)[..count / 2].to_vec(),
        "MULWHI" => each(&|a, b| a * b)[count / 2..].to_vec(),
        "NARROW" => [a, b].concat(),
        "NARROWS" | "NARROWSU" => a.iter().chain(&b).map(|&lane| clamp(lane, bits / 2, stem == "NARROWS")).collect(),
        "SUM" => total(a),
        "DOT" => total(each(&|a, b| a * b)),
        "DOTUS" => total(read(0, false).into_iter().zip(b).map(|(a, b)| a * b).collect()),
        "SAD" => total(each(&|a, b| (a - b).abs())),
        "RMIN" => vec![a.into_iter().min().unwrap()],
        "RMAX" => vec![a.into_iter().max().unwrap()],
        _ => each(&|a, b| float_lane(base, bits, a, b)),
    }
}

#[test]
fn every_member_computes_what_its_name_says() {
    let (opset, mut samples) = (Opset::shipped(), Samples::new(5));
    assert!(members(&opset).count() > 900);
    for id in members(&opset).filter(|&id| opset.operation(id).is_pure()) {
        let (operation, flat) = (opset.operation(id), opset.flatten(id).unwrap());
        let (ports, output) = (Ports::declared(operation), &operation.outputs[0]);
        crate::flat::assert_invariants(&flat);
        for _ in 0..4 + 400 / parts(&operation.name).2 {
            let inputs = samples.inputs(operation, &ports);
            let read = |input: usize, is_signed| match operation.inputs.get(input) {
                Some(operand) => lanes(operand, &inputs[ports.input_limbs(input)], is_signed),
                None => vec![0],
            };
            let wrapped = model(&operation.name, read).into_iter().map(|it| it.rem_euclid(1 << output.element_width));
            let found = lanes(output, &flat.evaluate(&inputs).unwrap(), false);
            assert_eq!(found, wrapped.collect::<Vec<_>>(), "{} {inputs:x?}", operation.name);
        }
    }
}

#[test]
fn every_member_agrees_with_its_claims() {
    let opset = Opset::shipped();
    for id in members(&opset) {
        let problems = opset.check(id);
        assert!(problems.is_empty(), "{problems}");
    }
}

#[test]
fn narrow_lanes_are_computed_in_words() {
    let opset = Opset::shipped();
    for id in members(&opset).filter(|&id| matches!(parts(&opset.operation(id).name), (_, 8 | 16, 8))) {
        let flat = opset.flatten(id).unwrap();
        for node in &flat.nodes {
            use tram_osal::BinaryOp::{Add, Mul, Shr, Sub};
            let is_arithmetic =
                matches!(node.primitive, Primitive::Binary(Add | Sub | Mul | Shr) | Primitive::Compare(_));
            assert!(!is_arithmetic || flat.nodes[node.operands[0]].width == 32, "{}\n{flat}", opset.operation(id).name);
        }
    }
}

#[test]
fn vectors_are_loaded_and_stored_in_memory_order_at_any_alignment() {
    let opset = Opset::shipped();
    for count in [4, 8, 16, 32, 64, 128] {
        let [load, store] = ["LD", "ST"].map(|base| opset.require(&format!("{base}8X{count}")).unwrap());
        let bytes: Vec<u8> = (1..=count).collect();
        let limb = |bytes: &[u8]| bytes.iter().rev().fold(0, |limb, &byte| limb << 8 | u64::from(byte));
        let limbs: Vec<_> = bytes.chunks(8).map(limb).collect();
        let mut testbed = Testbed::new(&opset);
        let stored = testbed.run(&opset.flatten(store).unwrap(), &[&[101], &limbs[..]].concat()).unwrap();
        assert_eq!(stored.effects, (101..).zip(bytes).map(|(at, byte)| Effect::Store(at, byte)).collect::<Vec<_>>());
        assert_eq!(testbed.run(&opset.flatten(load).unwrap(), &[101]).unwrap().outputs, limbs);
        for id in [load, store] {
            let address = &opset.derived(id).inputs[0];
            assert_eq!((address.is_address, address.memory_units), (true, count.into()));
        }
    }
}

#[test]
fn operands_use_the_low_bits_of_wider_ports() {
    let (opset, mut samples) = (Opset::shipped(), Samples::new(1));
    for name in ["SHR16X8", "DOT8X16", "ADD8X4", "EXTRACT32X4", "MIN", "ADDF", "ADD64"] {
        let id = opset.require(name).unwrap();
        let (operation, words) = (opset.operation(id), Ports::words(opset.operation(id)));
        let wide = Ports { inputs: vec![200; 2], outputs: vec![200], mau_bits: 8 };
        let flat = opset.flatten_on(id, &wide).unwrap();
        crate::flat::assert_invariants(&flat);
        for _ in 0..50 {
            let inputs: Vec<_> = wide.all_input_limbs().map(|limb| samples.uniform(limb.width)).collect();
            let low =
                limb_ranges(&words.inputs).enumerate().flat_map(|(input, limbs)| &inputs[4 * input..][..limbs.len()]);
            let mut expected = opset.flatten(id).unwrap().evaluate(&low.copied().collect::<Vec<_>>()).unwrap();
            expected.resize(4, 0);
            assert_eq!(flat.evaluate(&inputs).unwrap(), expected, "{}", operation.name);
        }
    }
}
