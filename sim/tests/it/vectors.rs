//! Vector operations on every engine, against the evaluator; and the rules for wide values.

use fastrand::Rng;
use tram_adf::{Extension, Machine};
use tram_osal::{Module, OpId, Opset, Ports, Samples};
use tram_program::parse_endpoint;
use tram_sim::{Cause, Engine, Simulator, Statistics, Stop};

use crate::cases::OPSET;
use crate::lab::{self, add_operation};

const SAMPLES: usize = 24;

/// In memory, each sample has room for three inputs and then the output.
const OPERAND_BYTES: usize = 128;
const SAMPLE_BYTES: usize = 4 * OPERAND_BYTES;

/// The lab's machine with buses of 1,024 bits, a file `WIDE` of 200 bits, and a unit `MEM` for 16 or 128 bytes.
pub fn machine() -> Machine {
    let mut machine = lab::machine();
    machine.buses.iter_mut().for_each(|bus| (bus.width, bus.immediate_width) = (1024, 32));
    machine.add_register_file("WIDE", 4, 200);
    let unit = machine.add_unit("MEM");
    machine.units[unit].space = machine.data_space(0);
    for (name, latency) in [("ld8x128", 2), ("st8x128", 1), ("ld8x16", 2), ("st8x16", 1)] {
        add_operation(&mut machine, &OPSET, unit, name, latency);
    }
    machine.connect_fully();
    machine
}

/// Runs the operation on samples, in a loop that loads its inputs and stores its output.
fn compare_with_evaluator(base: &Machine, opset: &Opset, id: OpId, definition: &str) {
    let (operation, mut machine) = (opset.operation(id), base.clone());
    let (name, ports, unit) = (operation.name.to_lowercase(), Ports::words(operation), machine.add_unit("V"));
    add_operation(&mut machine, opset, unit, &name, 1 + id.index() as u32 % 2);
    machine.connect_fully();
    let (inputs, idle) = (ports.inputs.len(), "...\n...\n");
    let step = |bytes| format!("{bytes} -> ALU1.add.2\nRF.0 -> ALU1.add.1\nALU1.add.3 -> RF.0\n");
    let mut text = String::from("again: ...\n");
    for input in (1..=3).rev() {
        if input <= inputs {
            text += &format!("RF.0 -> MEM.ld8x128.1\n...\nMEM.ld8x128.2 -> V.{name}.{input}\n");
        }
        text += &step(OPERAND_BYTES);
    }
    text += &format!("V.{name}.{} -> MEM.st8x128.2\nRF.0 -> MEM.st8x128.1\n{}", inputs + 1, step(OPERAND_BYTES));
    text += &format!("{} -> ALU1.eq.2\nRF.0 -> ALU1.eq.1\nALU1.eq.3 -> BOOL.0\n", SAMPLES * SAMPLE_BYTES);
    text += &format!("!BOOL.0 again -> GCU.jump.1\n{idle}...");
    let program = lab::program(&machine, &text);

    let (flat, mut samples) = (opset.flatten_on(id, &ports).unwrap(), Samples::new(id.index() as u64));
    let samples: Vec<_> = (0..SAMPLES).map(|_| samples.inputs(operation, &ports)).collect();
    let bytes = |limbs: &[u64]| {
        let bytes = limbs.iter().flat_map(|limb| limb.to_le_bytes());
        bytes.chain(std::iter::repeat(0)).take(OPERAND_BYTES).collect::<Vec<_>>()
    };
    let image = samples.iter().flat_map(|sample| {
        let operand = |input: usize| bytes(if input < inputs { &sample[ports.input_limbs(input)] } else { &[] });
        [2, 1, 0, 3].map(operand).concat()
    });
    let image: Vec<u8> = image.collect();
    for engine in [Engine::Interpreter, Engine::EagerJit] {
        let mut simulator = Simulator::new(&machine, opset, &program, engine).unwrap();
        let area = simulator.find_area(&format!("0,{}", image.len())).unwrap();
        simulator.load(area, &image).unwrap();
        assert_eq!(simulator.run(10_000, &mut std::io::sink()).unwrap(), Stop::Finished);
        for (sample, found) in samples.iter().zip(simulator.dump(area).unwrap().chunks(SAMPLE_BYTES)) {
            let (found, expected) = (&found[3 * OPERAND_BYTES..], bytes(&flat.evaluate(sample).unwrap()));
            assert!(found == expected, "{name} {definition} of {sample:x?} on {engine:?}:\n{found:x?}\n{expected:x?}");
        }
    }
}

#[test]
fn every_shipped_operation_agrees_with_the_evaluator() {
    let (base, mut count) = (machine(), 0);
    for id in OPSET.all_ids().filter(|&id| OPSET.family(id).is_some()) {
        let operation = OPSET.operation(id);
        // The widest take longest, and add little.
        let is_chosen = operation.operands().all(|operand| operand.width() <= 256) || id.index() % 5 == 0;
        let flags = operation.flags;
        if is_chosen && !flags.reads_memory && !flags.writes_memory && !flags.side_effects {
            compare_with_evaluator(&base, &OPSET, id, "");
            count += 1;
        }
    }
    assert!(count > 600, "only {count} operations were tried");
}

/// An expression on lanes, or one that is the same for all.
fn expression(rng: &mut Rng, depth: u32) -> String {
    const BINARY: &str =
        "ADD ADD SUB SUB MUL AND IOR XOR MIN MAX MINU MAXU ADD64 SUB64 MUL64 MIN64 MAX64 XOR64 EQ GT GTU";
    const SHIFTS: [&str; 6] = ["SHL", "SHR", "SHRU", "SHL64", "SHR64", "SHRU64"];
    const TYPES: [&str; 10] = ["s8", "u8", "s16", "u16", "s32", "u32", "s4", "u7", "s12", "u24"];
    const CONSTANTS: [i64; 12] = [0, 1, -1, 2, 15, 127, 128, 255, -128, 32767, 65535, -32768];
    if depth == 0 {
        return rng
            .choice(["IO(1)", "IO(1)", "IO(2)", "IO(2)", "reverse(IO(1))", "indices(count(IO(1)))"])
            .unwrap()
            .into();
    }
    let [a, b] = [depth - 1, rng.u32(..depth)].map(|depth| expression(rng, depth));
    let constant = rng.choice(CONSTANTS).unwrap();
    let b = rng.choice([b.clone(), b.clone(), b, constant.to_string(), "IO(3)".into()]).unwrap();
    let (shift, ty) = (rng.choice(SHIFTS).unwrap(), rng.choice(TYPES).unwrap());
    let test = rng.choice(["GT", "GTU", "GE", "LT", "LEU", "EQ", "NE", "GT64", "GTU64"]).unwrap();
    match rng.u32(..18) {
        0 | 1 => format!("{shift}({a}, {})", rng.choice([1, 1, 3, 7, 8, 15, 16, 31, 33]).unwrap()),
        2 => format!("{shift}({a}, AND(IO(3), {}))", rng.choice([7, 15, 63]).unwrap()),
        3 | 4 => format!("saturate({ty}, {a})"),
        5 | 6 => format!("cast({ty}, {a})"),
        7 => format!("ABS({a})"),
        8 => format!("SELECT({a}, {b}, {test}({a}, {b}))"),
        9 => format!("SELECT(SUB({a}, {b}), SUB({b}, {a}), {test}({a}, {b}))"),
        10 => format!("SELECT({constant}, {}, {test}({a}, {b}))", expression(rng, depth - 1)),
        11 => format!("SHRU(ADD(ADD({a}, {b}), 1), 1)"),
        _ => format!("{}({a}, {b})", rng.choice(BINARY.split(' ').collect::<Vec<_>>()).unwrap()),
    }
}

/// The JIT derives its vector instructions from what an operation computes, so any operation must come out right.
/// `PROPTEST_CASES` says how many are tried.
#[test]
fn random_operations_on_lanes_agree_with_the_evaluator() {
    let base = machine();
    for seed in 0..proptest::test_runner::Config::default().cases.into() {
        let mut rng = Rng::with_seed(seed);
        let count = rng.choice([2, 4, 4, 6, 8, 8, 16, 16]).unwrap();
        let mut operand = |tag: &str, id: u32, count: u32| {
            let ty = if rng.bool() { "SIntWord" } else { "UIntWord" };
            let bits = rng.choice([8, 8, 8, 8, 16, 16, 16, 32, 32, 64, 4, 12]).unwrap();
            format!(r#"<{tag} id="{id}" type="{ty}" element-width="{bits}" element-count="{count}"/>"#)
        };
        let is_reduction = seed % 3 == 0;
        let operands =
            [operand("in", 1, count), operand("in", 2, count), operand("out", 4, if is_reduction { 1 } else { count })];
        let depth = rng.u32(1..4);
        let mut body = expression(&mut rng, depth);
        if is_reduction {
            body = format!("reduce({}, {body})", rng.choice(["ADD", "ADD", "ADD64", "MIN", "MAXU", "MAX64"]).unwrap());
        }
        compare_definition(&base, &operands.concat(), &body);
    }
}

/// Input 3 is a word.
fn compare_definition(base: &Machine, operands: &str, body: &str) {
    let definition = format!("{operands} <trigger-semantics>IO(4) = {body};</trigger-semantics>");
    let text = format!(
        r#"<osal version="0.1"><operation><name>TRIED</name><inputs>3</inputs><outputs>1</outputs>
             <in id="3" type="SIntWord"/>{definition}</operation></osal>"#
    );
    let opset = OPSET.clone().with_module(Module::parse("tried.opp", &text).unwrap().0);
    compare_with_evaluator(base, &opset, opset.require("tried").unwrap(), &definition);
}

#[test]
fn a_field_is_gathered_from_many_vectors() {
    let operands = r#"<in id="1" type="UIntWord" element-width="32" element-count="16"/>
                      <out id="4" type="UIntWord" element-width="8" element-count="16"/>"#;
    compare_definition(&machine(), operands, "AND(SHRU(IO(1), 19), 7)");
}

fn limbs(simulator: &Simulator, name: &str) -> Vec<u64> {
    simulator.number(parse_endpoint(name, simulator.machine()).unwrap()).limbs().to_vec()
}

#[test]
fn only_immediates_are_sign_extended() {
    let mut machine = machine();
    machine.buses.iter_mut().for_each(|bus| bus.immediate_extension = Extension::Sign);
    machine.buses[1].width = 96;
    let text = "-2 -> WIDE.0
                ..., -2 -> WIDE.1
                WIDE.0 -> RF.0
                RF.0 -> WIDE.2
                ?BOOL.0 WIDE.0 -> WIDE.2
                !BOOL.0 WIDE.1 -> WIDE.3";
    let run = lab::run_on(&machine, &OPSET, text);
    let cut = vec![u64::MAX - 1, 0xffff_ffff, 0, 0];
    let expected = [vec![u64::MAX - 1, u64::MAX, u64::MAX, 0xff], cut.clone(), vec![0xffff_fffe, 0, 0, 0], cut];
    assert_eq!([0, 1, 2, 3].map(|index| limbs(&run.simulator, &format!("WIDE.{index}"))), expected);

    // 2 to the 200, less 2.
    let json = serde_json::to_string(&run.simulator.statistics()).unwrap();
    assert!(json.contains(r#""WIDE":[1606938044258990275541962092341162602522202993782792835301374,"#), "{json}");
    assert_eq!(serde_json::from_str::<Statistics>(&json).unwrap(), run.simulator.statistics());
}

#[test]
fn a_wide_store_that_ends_outside_the_memory_stores_nothing() {
    let mut machine = machine();
    let space = machine.data_space(0).unwrap();
    machine.spaces[space].max_address = 0xfff;
    let text = "3 -> RF.0
                again: RF.0 -> MEM.ld8x16.1
                RF.0 -> MEM.st8x16.2
                RF.0 -> ALU1.add.2
                0 -> ALU1.add.1
                ALU1.add.3 -> MEM.st8x16.1
                again -> GCU.jump.1
                16 -> ALU1.add.1
                ALU1.add.3 -> RF.0";
    for (text, cycle) in [(text.to_owned(), 1), (text.replace("RF.0 -> MEM.ld8x16.1", "..."), 5)] {
        let run = lab::run_on(&machine, &OPSET, &text);
        let fault = run.fault.unwrap();
        assert!(matches!(fault.cause, Cause::OutOfRange { address: 0xff3, size: 16, .. }), "{fault:?}");
        assert_eq!(fault.cycle, 255 * 8 + cycle);
        let end = run.simulator.dump(run.simulator.find_area("0xfe3,29").unwrap()).unwrap();
        assert_eq!(end, [&[0xe3, 0x0f][..], &[0; 27]].concat());
    }
}
